// What the JavaScript generators share: seeded data, and the fixture format that crates/tfjs/tests reads.
'use strict';
const fs = require('fs');
const path = require('path');
const zlib = require('zlib');
const tf = require('@tensorflow/tfjs');

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const draw = (shape, pick) => Array.from({ length: tf.util.sizeFromShape(shape) }, pick);

/** Multiples of 1/64, which are short in decimal. */
const floats = (shape, low = -2, high = 2) =>
  tf.tensor(draw(shape, () => Math.round((low + random() * (high - low)) * 64) / 64), shape, 'float32');
const ints = (shape, low = -9, high = 10) => tf.tensor(draw(shape, () => low + Math.floor(random() * (high - low))), shape, 'int32');

function describe(tensor) {
  const short = (value) => (Number.isFinite(value) ? Number(value.toPrecision(7)) : String(value));
  const values = Array.from(tensor.dataSync());
  const data = tensor.dtype === 'float32' || tensor.dtype === 'complex64' ? values.map(short) : values;
  return { dtype: tensor.dtype, shape: tensor.shape, data };
}

const manifest = (weights) => [{ paths: ['weights.bin'], weights }];

/** Runs every case, a function that gives `{model, weights, runs}`, and writes one line for each. */
async function record(file, cases) {
  await tf.setBackend('cpu');
  const lines = [];
  for (const [name, make] of cases) {
    try {
      const { model, weights, runs } = await make();
      const described = runs.map(({ inputs, outputs }) => ({ inputs: inputs.map(describe), outputs: outputs.map(describe) }));
      lines.push(JSON.stringify({ name, model, weights: Buffer.from(weights).toString('base64'), runs: described }));
    } catch (error) {
      console.error(`${name}: ${error.message}`);
      process.exitCode = 1;
    }
  }
  fs.writeFileSync(path.join(__dirname, '../../crates/tfjs/tests/fixtures', file), zlib.gzipSync(lines.join('\n'), { level: 9 }));
  console.log(`${file}: ${lines.length} cases`);
}

module.exports = { tf, floats, ints, manifest, record };
