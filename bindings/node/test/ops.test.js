'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const tf = require('@tensorflow/tfjs');
const { ops } = require('tensorite');
const { addon } = require('../lib/native');

test('results take the form and keep the type of the first argument', () => {
  assert.deepEqual(ops.mul(Float64Array.of(0.1, -2), 3), Float64Array.of(0.1 * 3, -6));
  assert.deepEqual(ops.add(BigInt64Array.of(2n ** 60n), 1), BigInt64Array.of(2n ** 60n + 1n));
  const flags = ops.greater({ data: Int8Array.of(1, 5), shape: [2, 1] }, 2);
  assert.deepEqual(flags, { data: Uint8Array.of(0, 1), shape: [2, 1], dtype: 'bool' });
  assert.deepEqual(ops.logicalNot(flags).data, Uint8Array.of(1, 0));
});

test('every kind of argument is read as TF.js reads it', () => {
  const x = tf.tensor([[1, -2, 3], [4, 5, -6]]);
  const values = (result) => [result].flat().map((tensor) => tensor.arraySync());
  for (const [name, ...args] of [
    ['abs'], ['sum', 1, true], ['sum', undefined, true], ['pad', [[0, 1], [1, 0]], 0.5], ['cast', 'int32'],
    ['matMul', x, false, true], ['concat', [x, x], 1], ['split', 1], ['unstack', 1],
  ]) {
    const [ours, theirs] = [ops[name](x, ...args), x[name](...args)];
    assert.deepEqual([Array.isArray(ours), values(ours)], [Array.isArray(theirs), values(theirs)], name);
  }
});

test('a mistake is an error that names the op, and nothing is left held', () => {
  const [before, x] = [addon.liveBytes(), new Float32Array(6)];
  assert.throws(() => ops.reshape(x, [4]), /reshape/);
  assert.throws(() => ops.add(x, [0.5]), /add: an argument is/);
  assert.throws(() => ops.abs([1, 2]), /expected a typed array/);
  assert.equal(ops.split(x, 2).length, 2);
  assert.equal(addon.liveBytes(), before);
});
