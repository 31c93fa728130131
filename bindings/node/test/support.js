'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

/** Numbers must agree within `tolerance`, relative where they are above 1. */
function assertClose(actual, expected, tolerance = 1e-4) {
  assert.equal(actual.length, expected.length);
  for (let at = 0; at < expected.length; at++) {
    const near = Math.abs(actual[at] - expected[at]) <= tolerance * Math.max(1, Math.abs(expected[at]));
    if (!Object.is(actual[at], expected[at]) && !(near && Number.isFinite(expected[at]))) {
      assert.fail(`element ${at} is ${actual[at]}, not ${expected[at]}`);
    }
  }
}

function temporaryFolder(test) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tensorite-'));
  test.after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

const fixture = (name) => path.join(__dirname, '../../../crates/tensorite/tests/models', `${name}.tflite`);

module.exports = { assertClose, fixture, temporaryFolder };
