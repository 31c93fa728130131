// Installs the packed package outside the checkout. It must run a model without TF.js, and then the docs' examples.
'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const root = path.join(__dirname, '..');
const project = fs.mkdtempSync(path.join(os.tmpdir(), 'tensorite-'));
/** @param {string} command @param {string[]} args */
const run = (command, args, cwd = project) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', env: { ...process.env, NODE_PATH: '' } });
/** @param {string} name */
const install = (name) => run('npm', ['install', '--prefer-offline', '--ignore-scripts', '--no-audit', '--no-fund', name]);

/**
 * Runs each js block of a page. The text block after it is what it must print.
 * @param {string} page
 */
function runExamples(page) {
  const examples = [...fs.readFileSync(path.join(root, page), 'utf8').matchAll(/```js\n([^]*?)```[^`]*```text\n([^]*?)```/g)];
  assert(examples.length > 0, `${page} has no examples`);
  for (const [, source, printed] of examples) {
    const file = /^import /m.test(source) ? 'example.mjs' : 'example.js';
    fs.writeFileSync(path.join(project, file), source);
    assert.equal(run('node', [file]), printed);
    console.log(`an example of ${path.basename(page)} printed:\n${printed}`);
  }
}

try {
  const [{ filename, size }] = JSON.parse(run('npm', ['pack', '--json', '--pack-destination', project], root));
  fs.writeFileSync(path.join(project, 'package.json'), '{}');
  install(`./${filename}`);
  assert(!fs.existsSync(path.join(project, 'node_modules', '@tensorflow')));
  for (const model of ['tensorite/tests/models/dense.tflite', 'tensorite/tests/models/cache.tflite', 'chat/tests/models/tiny.litertlm']) {
    fs.copyFileSync(path.join(root, '../../crates', model), path.join(project, path.basename(model)));
  }
  const alone = `import { loadModel } from 'tensorite';
    console.log(loadModel('dense.tflite').predict(Float32Array.of(1, 1)).join());`;
  assert.equal(run('node', ['--input-type=module', '--eval', alone]), '3.5,7.5,11.5\n');

  install(`@tensorflow/tfjs@${require('../package.json').devDependencies['@tensorflow/tfjs']}`);
  console.log(`installed ${filename} (${(size / 1e6).toFixed(1)} MB) outside the checkout`);
  runExamples('README.md');
  runExamples('../../docs/node.md');
  runExamples('../../docs/chat.md');
} finally {
  fs.rmSync(project, { recursive: true });
}
