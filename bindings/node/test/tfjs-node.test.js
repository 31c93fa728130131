'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const zlib = require('node:zlib');
const tf = require('../tfjs-node');
const { assertClose, temporaryFolder } = require('./support');

const gradient = () => tf.range(0, 16 * 24).reshape([16, 24, 1]).div(2).tile([1, 1, 3]).toInt();

/** Each record's bytes, without its length and checksums. */
function records(folder) {
  const [found, bytes] = [[], fs.readFileSync(path.join(folder, fs.readdirSync(folder)[0]))];
  for (let at = 0; at < bytes.length; at += 16 + found.at(-1).length) found.push(bytes.subarray(at + 12, at + 12 + bytes.readUInt32LE(at)));
  return found;
}

test('it is our back end under the name that programs look for', () => {
  assert.equal(tf.getBackend(), 'tensorflow');
  assert.match(tf.backend().binding.TF_Version, /^tensorite/);
  assert(tf.scalar(1).dataSync() && tf.memory().numNativeBytes > 0);
  return assert.rejects(tf.node.loadSavedModel('folder'), /does not run SavedModels/);
});

test('a PNG keeps its pixels, as zlib reads them too', async () => {
  const png = Buffer.from(await tf.node.encodePng(gradient()));
  assert.deepEqual(tf.node.decodePng(png).arraySync(), gradient().arraySync());
  const one = Buffer.from(await tf.node.encodePng(tf.tensor3d([300, 7, -1], [1, 1, 3], 'int32')));
  const data = one.indexOf('IDAT');
  assert.deepEqual([...zlib.inflateSync(one.subarray(data + 4, data + 4 + one.readUInt32BE(data - 4))).subarray(1)], [255, 7, 0]);
});

test('a JPEG keeps a smooth picture, and shrinks by a ratio', async () => {
  const jpeg = await tf.node.encodeJpeg(gradient(), 'rgb', 100, false, false, true, 'in', 72, 72, '<xmp/>');
  assert(tf.node.decodeJpeg(jpeg).sub(gradient()).abs().max().arraySync() <= 2);
  assert(Buffer.from(jpeg).includes('<xmp/>'));
  assert.deepEqual(tf.node.decodeJpeg(jpeg, 1, 8).shape, [2, 3, 1]);
  await assert.rejects(tf.node.encodeJpeg(gradient(), 'grayscale'), /3 channels/);
  await assert.rejects(tf.node.encodePng(tf.zeros([2, 2, 5])), /channels/);
});

test('fit prints its progress and logs for TensorBoard, and the model saves to a folder', async (t) => {
  const [folder, log] = [temporaryFolder(t), t.mock.method(console, 'log', () => {})];
  const model = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [2] })] });
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  const [x, callbacks] = [tf.randomUniform([8, 2], 0, 1, 'float32', 1), tf.node.tensorBoard(folder)];
  const { history } = await model.fit(x, x.sum(1), { epochs: 2, validationSplit: 0.25, callbacks });
  const printed = log.mock.calls.map((call) => call.arguments[0]).join('\n');
  assert.match(printed, /^Epoch 1 \/ 2\n\d+ms \d+us\/step - loss=\S+ val_loss=\S+ \nEpoch 2/);
  for (const [run, key] of [['train', 'loss'], ['val', 'val_loss']]) {
    const losses = records(path.join(folder, run)).filter((record) => record.includes('epoch_loss'));
    assertClose(losses.map((record) => record.readFloatLE(record.length - 4)), history[key]);
  }
  await model.save(tf.io.fileSystem(path.join(folder, 'saved')));
  const loaded = await tf.loadLayersModel(`file://${folder}/saved/model.json`);
  assert.deepEqual(loaded.predict(x).arraySync(), model.predict(x).arraySync());
});
