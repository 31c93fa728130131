// Node on a machine without the addon.
'use strict';
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const path = require('node:path');
const { test } = require('node:test');
const { fixture } = require('../support');

// A child that inherited this would report to a parent test run, and not print.
const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
const node = (...args) =>
  spawnSync(process.execPath, ['--require', './test/without_addon.js', ...args], { cwd: path.join(__dirname, '../..'), encoding: 'utf8', env });

test('it says so once, names what it lacks, and lets the program end', () => {
  const { status, stdout, stderr } = node('--eval', `
    const { loadModel, loadLanguageModel } = require('tensorite');
    require('tensorite/tfjs');
    try { loadLanguageModel('any.litertlm'); } catch (error) { console.log(error.message); }
    loadModel(${JSON.stringify(fixture('dense'))}).predictAsync(Float32Array.of(1, 1)).then((scores) => console.log(scores.join()));`);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /language model takes Tensorite's native addon.*\n3\.5,7\.5,11\.5\n$/);
  assert.equal(stderr.match(/runs in WebAssembly/g).length, 1);
});

for (const name of ['model', 'ops', 'kernels']) {
  test(`the tests of ${name}.test.js pass`, () => {
    const { status, stdout } = node('--test-reporter=tap', `test/${name}.test.js`);
    assert.equal(status, 0, stdout);
    assert.match(stdout, /# pass [1-9]/);
  });
}
