// Runs programs built on other people's packages twice: on cpu, and with Tensorite preloaded. Needs `npm ci` here.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const execFile = require('node:util').promisify(require('node:child_process').execFile);
const { decodeImage } = require('../../tfjs');
const { assertClose, temporaryFolder } = require('../support');

const photograph = path.join(__dirname, 'node_modules/@vladmandic/face-api/demo/sample1.jpg');
const thinned = (items) => items.filter((_, at) => at % 3 === 0);

for (const name of ['nsfwjs', 'face-api']) {
  test(`${name} gives the same answers as on cpu`, async (t) => {
    const image = path.join(temporaryFolder(t), 'image.json');
    fs.writeFileSync(image, JSON.stringify(thinned(decodeImage(fs.readFileSync(photograph)).arraySync()).map(thinned)));
    const run = async (before, after) => {
      const { stdout } = await execFile(process.execPath, [...before, 'program.js', name, image, ...after], { cwd: __dirname });
      return JSON.parse(stdout.trim().split('\n').at(-1));
    };
    const [expected, actual] = await Promise.all([run([], ['cpu']), run(['--require', '../../tfjs.js'], [])]);
    assert.deepEqual([expected.backend, actual.backend], ['cpu', 'tensorite']);
    assert(expected.labels.length > 0);
    assert.deepEqual(actual.labels, expected.labels);
    assertClose(actual.numbers, expected.numbers);
    const worst = Math.max(...expected.numbers.map((number, at) => Math.abs(number - actual.numbers[at])));
    t.diagnostic(`${actual.labels}: ${actual.numbers.length} numbers differ by ${worst.toExponential(1)} at most`);
  });
}
