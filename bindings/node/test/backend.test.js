'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const tf = require('@tensorflow/tfjs');
require('tensorite/tfjs');
const { assertClose } = require('./support');

tf.env().set('PROD', true);

test('requiring the package is enough to select it', () => {
  assert.deepEqual(tf.tensor([1.9, -1.9]).toInt().arraySync(), [1, -1]);
  assert.equal(tf.getBackend(), 'tensorite');
});

test('dispose frees native memory at once', () => {
  const before = tf.memory().numNativeBytes;
  const x = tf.zeros([1000, 1000]);
  const view = x.reshape([-1]);
  x.dispose();
  assert.equal(tf.memory().numNativeBytes, before + 4e6);
  view.dispose();
  assert.equal(tf.memory().numNativeBytes, before);
});

test('removing the back end frees its tensors, and no others', async () => {
  const factory = tf.findBackendFactory('tensorite');
  const orphan = tf.zeros([1000, 1000]);
  const before = tf.memory().numNativeBytes;
  tf.removeBackend('tensorite');
  tf.registerBackend('tensorite', factory);
  await tf.setBackend('tensorite');
  assert(tf.memory().numNativeBytes <= before - 4e6);
  const successors = Array.from({ length: 50 }, (_, value) => tf.scalar(value));
  assert.throws(() => orphan.dataSync(), /removed/);
  orphan.dispose();
  assert.deepEqual(successors.map((scalar) => scalar.arraySync()), [...successors.keys()]);
});

test('tensors move between back ends', async () => {
  await tf.setBackend('cpu');
  const [numbers, texts] = [tf.tensor([1, 2]), tf.tensor(['a', 'é'])];
  await tf.setBackend('tensorite');
  const [sum, tiled] = [numbers.add(1), texts.tile([2])];
  await tf.setBackend('cpu');
  assert.deepEqual([sum.mul(numbers).arraySync(), tiled.slice(1, 2).arraySync()], [[2, 6], ['é', 'a']]);
  await tf.setBackend('tensorite');
});

test('bad calls throw, and leave the back end working', () => {
  assert.throws(() => tf.gather([1, 2], [2]), /2 is not in/);
  assert.throws(() => tf.gather([1, 2], [-1]), /-1 is not in/);
  assert.throws(() => tf.fill([2 ** 30, 2 ** 30], 1), /too many elements/);
  assert.throws(() => tf.add([1, 2], [1, 2, 3]), /broadcast/);
  assert.deepEqual(tf.add([1, 2], 1).arraySync(), [2, 3]);
});

test('a small convolutional net trains to the same loss as on cpu', async (t) => {
  async function losses(backend) {
    await tf.setBackend(backend);
    const seeded = (seed) => tf.initializers.glorotUniform({ seed });
    const model = tf.sequential({
      layers: [
        tf.layers.conv2d({ inputShape: [12, 12, 1], filters: 4, kernelSize: 3, activation: 'relu', kernelInitializer: seeded(1) }),
        tf.layers.maxPooling2d({ poolSize: 2 }),
        tf.layers.depthwiseConv2d({ kernelSize: 3, padding: 'same', useBias: false, depthwiseInitializer: seeded(2) }),
        tf.layers.batchNormalization(),
        tf.layers.conv2d({ filters: 6, kernelSize: 2, activation: 'elu', kernelInitializer: seeded(3) }),
        tf.layers.averagePooling2d({ poolSize: 2 }),
        tf.layers.flatten(),
        tf.layers.dense({ units: 2, activation: 'softmax', kernelInitializer: seeded(4) }),
      ],
    });
    model.compile({ optimizer: tf.train.adam(0.01), loss: 'categoricalCrossentropy' });
    // The class is the brighter half.
    const images = tf.randomUniform([48, 12, 12, 1], 0, 1, 'float32', 5);
    const labels = tf.oneHot(images.reshape([48, 2, -1]).sum(2).argMax(1), 2);
    return (await model.fit(images, labels, { epochs: 8, batchSize: 16, shuffle: false, verbose: 0 })).history.loss;
  }
  const [expected, actual] = [await losses('cpu'), await losses('tensorite')];
  t.diagnostic(`loss from ${actual[0]} to ${actual.at(-1)}; on cpu from ${expected[0]} to ${expected.at(-1)}`);
  assertClose(actual, expected, 1e-4);
  assert(actual.at(-1) < 0.7 * actual[0]);
});
