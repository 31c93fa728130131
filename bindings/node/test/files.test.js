'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { pathToFileURL } = require('node:url');
const tf = require('@tensorflow/tfjs');
const { decodeImage, fileSystem } = require('tensorite/tfjs');
const { temporaryFolder } = require('./support');

const dense = () => tf.sequential({ layers: [tf.layers.dense({ units: 3, inputShape: [2] })] });

test('a model is saved and loaded, with its optimizer', async (t) => {
  const [model, folder] = [dense(), path.join(temporaryFolder(t), 'my model')];
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  await model.save(`file://${folder}`, { includeOptimizer: true });
  assert.deepEqual(fs.readdirSync(folder), ['model.json', 'weights.bin']);
  const file = path.join(folder, 'model.json');
  fs.writeFileSync(file, `\ufeff${fs.readFileSync(file)}\r\n`);
  for (const source of [`file://${file}`, `file://${path.relative('.', folder)}`, pathToFileURL(file).href, fileSystem(file)]) {
    const loaded = await tf.loadLayersModel(source);
    assert.deepEqual(loaded.predict(tf.ones([1, 2])).arraySync(), model.predict(tf.ones([1, 2])).arraySync());
    assert.equal(loaded.optimizer.getClassName(), 'Adam');
  }
});

test('a broken model names its file and the cause', async (t) => {
  const folder = temporaryFolder(t);
  const file = path.join(folder, 'model.json');
  await dense().save(`file://${folder}`);
  const json = fs.readFileSync(file, 'utf8');
  for (const [text, message] of [
    [json.replace('weights.bin', 'absent.bin'), /model\.json: ENOENT.*absent\.bin/],
    [json.replace('weights.bin', '../weights.bin'), /outside the model's folder/],
    [json.replace('"shape":[3]', '"shape":[4]'), /need 40 bytes, but \["weights\.bin"\] hold 36/],
    [json.slice(0, 20), /model\.json: .*JSON/],
    ['{}', /not a TF\.js model/],
  ]) {
    fs.writeFileSync(file, text);
    await assert.rejects(tf.loadLayersModel(`file://${file}`), message);
  }
});

/** Two pixels side by side, each as blue, green and red. */
function bmp(pixels) {
  const file = Buffer.alloc(62);
  file.write('BM');
  for (const [at, value] of [[2, 62], [10, 54], [14, 40], [18, 2], [22, 1], [26, 1 | (24 << 16)]]) file.writeInt32LE(value, at);
  file.set(pixels, 54);
  return file;
}

/** Frames of one pixel, each an index into a palette of two colours. */
function gif(indices) {
  const frame = (index) => [0x2c, 0, 0, 0, 0, 1, 0, 1, 0, 0, 2, 2, 0x44 | (index << 3), 1, 0];
  return Buffer.from([...Buffer.from('GIF89a'), 1, 0, 1, 0, 0x80, 0, 0, 1, 2, 3, 4, 5, 6, ...indices.flatMap(frame), 0x3b]);
}

test('images decode to the channels asked for', () => {
  const file = bmp([3, 2, 1, 200, 200, 200]);
  assert.deepEqual(decodeImage(file).arraySync(), [[[1, 2, 3], [200, 200, 200]]]);
  assert.deepEqual(decodeImage(file, 4).arraySync(), [[[1, 2, 3, 255], [200, 200, 200, 255]]]);
  assert.deepEqual(decodeImage(file, 1).arraySync()[0][1], [200]);
  assert.deepEqual(decodeImage(gif([0, 1])).arraySync(), [[[[1, 2, 3]]], [[[4, 5, 6]]]]);
  assert.deepEqual(decodeImage(gif([1, 0]), 3, 'int32', false).arraySync(), [[[4, 5, 6]]]);
});

test('grey is Rec. 601, as in TensorFlow', () => {
  assert.deepEqual(decodeImage(bmp([0, 0, 255, 255, 0, 0]), 1).arraySync(), [[[76], [29]]]);
});

test('uint16 asks for 16 bits', () => {
  assert.deepEqual(decodeImage(bmp([0, 1, 255]), 3, 'uint16').arraySync()[0][0], [65535, 257, 0]);
});

for (const name of ['bands.jpg', 'bands.png', 'bands.webp']) {
  test(`${name} decodes to a red band over a blue one, unless it is cut short`, () => {
    const file = fs.readFileSync(path.join(__dirname, 'images', name));
    const expected = tf.tensor([200, 40, 40, 40, 40, 200], [2, 1, 3]).tile([1, 8 * 24, 1]).reshape([16, 24, 3]);
    const image = decodeImage(file);
    assert.deepEqual([image.dtype, image.shape], ['int32', expected.shape]);
    assert(image.sub(expected).abs().max().arraySync() <= (name.endsWith('jpg') ? 2 : 0));
    assert.throws(() => decodeImage(file.subarray(0, -24)), /cannot decode the image/);
  });
}

test('what is not an image is refused', () => {
  assert.throws(() => decodeImage(Buffer.alloc(0)), /cannot decode the image/);
  assert.throws(() => decodeImage(bmp([]).subarray(0, 55)), /cannot decode the image/);
  const huge = bmp([]);
  [18, 22].forEach((at) => huge.writeInt32LE(20000, at));
  assert.throws(() => decodeImage(huge), /20000, 20000, 3\] is past the limit/);
  assert.throws(() => decodeImage('cat.jpg'), /bytes of a file/);
  assert.throws(() => decodeImage(bmp([]), 2), /channels/);
});
