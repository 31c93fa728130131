// Times this back end and TF.js's wasm one in alternation, on one thread, and checks that they agree.
//
//   node bench/wasm.js [PATTERN]     single ops, and the corpus's race-tfjs models if it is there
'use strict';
process.env.TENSORITE_THREADS = '1';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const tf = require('@tensorflow/tfjs');
require('@tensorflow/tfjs-backend-wasm');
require('tensorite/tfjs');

/**
 * @typedef {() => tf.Tensor | tf.Tensor[]} Work
 * @typedef {[name: string, prepare: () => Work | Promise<Work>]} Case It makes its data on the current back end.
 */

const CORPUS = path.join(__dirname, '../../../../shared/corpus/corpus');
const BACKENDS = ['wasm', 'tensorite'];
const ROUNDS = 9;
const ROUND_MS = 100;
/** As a share of the output's largest value. */
const TOLERANCE = 1e-2;
tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);

/** @type {(op: (...operands: any[]) => tf.Tensor, ...shapes: number[][]) => () => Work} */
const applied = (op, ...shapes) => () => {
  const operands = shapes.map((shape) => tf.randomUniform(shape, -100, 100, 'float32', 1));
  return () => op(...operands);
};

/** @type {Case[]} */
const OPS = [
  ['matMul 512x512', applied(tf.matMul, [512, 512], [512, 512])],
  ['conv2d 3x3, 56x56x64 to 64', applied((x, w) => tf.conv2d(x, w, 1, 'same'), [1, 56, 56, 64], [3, 3, 64, 64])],
  ['toInt 1M', applied((x) => x.toInt(), [1e6])],
  ['add 4', applied(tf.add, [4], [4])],
];

/** @param {string} file @param {tf.DataType} [dtype] */
function readNpy(file, dtype) {
  const bytes = fs.readFileSync(file);
  const start = 10 + bytes.readUInt16LE(8);
  const shape = (bytes.toString('latin1', 10, start).split('(')[1].match(/\d+/g) ?? []).map(Number);
  const Type = dtype === 'int32' ? Int32Array : Float32Array;
  return tf.tensor(new Type(new Uint8Array(bytes.subarray(start)).buffer), shape, dtype);
}

/** @param {string} line A name, a model.json, and NAME=FILE.npy for each input. @returns {Case} */
function modelCase(line) {
  const [name, file, ...inputs] = line.split(' ');
  return [name, async () => {
    const isGraph = Boolean(JSON.parse(fs.readFileSync(file, 'utf8')).modelTopology.node);
    const model = await (isGraph ? tf.loadGraphModel : tf.loadLayersModel)(`file://${file}`);
    const tensors = inputs.map((input, at) => readNpy(input.split('=')[1], model.inputs[at].dtype));
    return () => (model instanceof tf.GraphModel ? model.execute(tensors) : model.predict(tensors));
  }];
}

/**
 * Milliseconds for one call and the disposal of its result.
 * @param {Work} work @param {number} calls
 */
function time(work, calls) {
  const start = performance.now();
  for (let call = 0; call < calls; call++) tf.dispose(work());
  return (performance.now() - start) / calls;
}

/** @param {number[]} values */
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/**
 * Prints a row of the table, and gives the speed-up.
 * @param {Case} raced
 */
async function race([name, prepare]) {
  const runners = [];
  for (const backend of BACKENDS) {
    assert(await tf.setBackend(backend), `${backend} did not start`);
    const work = await prepare();
    const outputs = [work()].flat().map((output) => [...output.dataSync()]);
    let calls = 1;
    while (time(work, calls) * calls < ROUND_MS) calls *= 2;
    runners.push({ backend, work, outputs, calls, times: /** @type {number[]} */ ([]) });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { backend, work, calls, times } of runners) {
      await tf.setBackend(backend);
      times.push(time(work, calls));
    }
  }
  const [theirs, ours] = runners.map(({ times }) => times.sort((a, b) => a - b)[ROUNDS >> 1]);
  const [expected, actual] = runners.map(({ outputs }) => outputs);
  const difference = largest(expected.map((values, index) =>
    largest(values.map((value, at) => value - actual[index][at])) / (largest(values) || 1)));
  const cells = [theirs.toPrecision(3), ours.toPrecision(3), `${(theirs / ours).toFixed(2)}x`, difference.toExponential(0)];
  console.log(`| ${name} | ${cells.join(' | ')} |`);
  assert(difference < TOLERANCE, `the back ends disagree on ${name}`);
  return theirs / ours;
}

async function main() {
  const pattern = new RegExp(process.argv[2] ?? '');
  const listing = fs.existsSync(CORPUS) ? execFileSync(CORPUS, ['show', 'race-tfjs'], { encoding: 'utf8' }) : '';
  const [ops, models] = [OPS, listing.split('\n').filter(Boolean).map(modelCase)]
    .map((cases) => cases.filter(([name]) => pattern.test(name)));
  console.log('| Case | wasm, ms | tensorite, ms | Speed-up | Relative difference |\n|---|---|---|---|---|');
  for (const op of ops) await race(op);
  let product = 1;
  for (const model of models) product *= await race(model);
  if (models.length > 0) console.log(`| ${models.length} models, geometric mean | | | ${(product ** (1 / models.length)).toFixed(2)}x | |`);
}
main();
