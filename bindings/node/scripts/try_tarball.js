// Installs the packed package outside the checkout. It must run a model without TF.js, and then the docs' examples.
// An argument names a tarball to try in place of a new one.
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
/** @param {string} folder @returns {{ filename: string }} */
const pack = (folder) => JSON.parse(run('npm', ['pack', '--json', '--pack-destination', project], folder))[0];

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

const WHO = 'console.log(tf.getBackend(), tf.backend().binding.TF_Version.split(" ")[0], tf.scalar(2).square().arraySync());';

/** A package that depends on tfjs-node must get ours: by a preload, with or without the real one, and by an override. */
function tryInPlaceOfTfjsNode() {
  /** @param {string} file @param {string} text */
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(project, file)), { recursive: true });
    fs.writeFileSync(path.join(project, file), text);
  };
  write('required.js', `const tf = require('@tensorflow/tfjs-node'); ${WHO}`);
  write('imported.mjs', `import * as tf from '@tensorflow/tfjs-node'; import { node } from '@tensorflow/tfjs-node'; ${WHO}`);
  /** @param {string[]} flags */
  const tryBoth = (...flags) => {
    for (const file of ['required.js', 'imported.mjs']) assert.equal(run('node', [...flags, file]), 'tensorflow tensorite 4\n');
  };
  tryBoth('--require', 'tensorite/tfjs');
  write('node_modules/@tensorflow/tfjs-node/index.js', 'throw new Error("the installed tfjs-node was loaded");');
  tryBoth('--require', 'tensorite/tfjs');
  tryBoth('--import', 'tensorite/tfjs');

  write('user/package.json', JSON.stringify({ name: 'user', version: '1.0.0', dependencies: { '@tensorflow/tfjs-node': '^4.11.0' } }));
  const [user, alias] = [path.join(project, 'user'), path.join(root, 'alias')].map((folder) => path.join(project, pack(folder).filename));
  const manifest = JSON.parse(fs.readFileSync(path.join(project, 'package.json'), 'utf8'));
  write('package.json', JSON.stringify({ ...manifest, overrides: { '@tensorflow/tfjs-node': `file:${alias}` } }));
  install(user);
  tryBoth();
  console.log('it took the place of tfjs-node, by a preload and by an override');
}

function tryBundle() {
  fs.writeFileSync(path.join(project, 'entry.js'), `const tf = require('tensorite/tfjs-node'); ${WHO}`);
  const outfile = path.join(project, 'dist', 'bundle.js');
  require('esbuild').buildSync({ entryPoints: [path.join(project, 'entry.js')], bundle: true, platform: 'node', outfile });
  assert.equal(run('node', [outfile]), 'tensorflow tensorite 4\n');
  console.log('a bundle from esbuild found the addon');
}

try {
  const tarball = process.argv[2] ? path.resolve(process.argv[2]) : path.join(project, pack(root).filename);
  fs.writeFileSync(path.join(project, 'package.json'), '{}');
  install(tarball);
  assert(!fs.existsSync(path.join(project, 'node_modules', '@tensorflow')));
  for (const model of ['tensorite/tests/models/dense.tflite', 'tensorite/tests/models/cache.tflite', 'chat/tests/models/tiny.litertlm']) {
    fs.copyFileSync(path.join(root, '../../crates', model), path.join(project, path.basename(model)));
  }
  const alone = `import { loadModel } from 'tensorite';
    console.log(loadModel('dense.tflite').predict(Float32Array.of(1, 1)).join());`;
  assert.equal(run('node', ['--input-type=module', '--eval', alone]), '3.5,7.5,11.5\n');

  install(`@tensorflow/tfjs@${require('../package.json').devDependencies['@tensorflow/tfjs']}`);
  console.log(`installed ${path.basename(tarball)} (${(fs.statSync(tarball).size / 1e6).toFixed(1)} MB) outside the checkout`);
  runExamples('README.md');
  runExamples('../../README.md');
  runExamples('../../docs/node.md');
  runExamples('../../docs/chat.md');
  tryInPlaceOfTfjsNode();
  tryBundle();
} finally {
  fs.rmSync(project, { recursive: true });
}
