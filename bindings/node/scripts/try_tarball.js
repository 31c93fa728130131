// Installs the packed package outside the checkout. It must run a model without TF.js, and then the README's example.
'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const root = path.join(__dirname, '..');
const project = fs.mkdtempSync(path.join(os.tmpdir(), 'tensorite-'));
const run = (command, args, cwd = project) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', env: { ...process.env, NODE_PATH: '' } });
const install = (name) => run('npm', ['install', '--prefer-offline', '--ignore-scripts', '--no-audit', '--no-fund', name]);
const block = (language) =>
  fs.readFileSync(path.join(root, 'README.md'), 'utf8').match(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``))[1];

try {
  const [{ filename, size }] = JSON.parse(run('npm', ['pack', '--json', '--pack-destination', project], root));
  fs.writeFileSync(path.join(project, 'package.json'), '{}');
  install(`./${filename}`);
  assert(!fs.existsSync(path.join(project, 'node_modules', '@tensorflow')));
  const model = path.join(root, '../../crates/tensorite/tests/models/dense.tflite');
  const alone = `import { loadModel } from 'tensorite';
    console.log(loadModel(process.argv[1]).predict(Float32Array.of(1, 1)).join());`;
  assert.equal(run('node', ['--input-type=module', '--eval', alone, model]), '3.5,7.5,11.5\n');

  install(`@tensorflow/tfjs@${require('../package.json').devDependencies['@tensorflow/tfjs']}`);
  fs.writeFileSync(path.join(project, 'example.js'), block('js'));
  const printed = run('node', ['example.js']);
  assert.equal(printed, block('text'));
  console.log(`${filename} (${(size / 1e6).toFixed(1)} MB) ran the README's example:\n${printed}`);
} finally {
  fs.rmSync(project, { recursive: true });
}
