// Times this back end and TF.js's wasm one in alternation, on one thread, and checks that they agree.
//
//   node bench/wasm.js                       single ops
//   corpus show race-tfjs | node bench/wasm.js --models      lines of: name, model.json, input=file.npy...
'use strict';
process.env.TENSORITE_THREADS = '1';
const fs = require('node:fs');
const tf = require('@tensorflow/tfjs');
require('@tensorflow/tfjs-backend-wasm');
require('tensorite/tfjs');

const BACKENDS = ['wasm', 'tensorite'];
const ROUNDS = 7;
tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);

const random = (...shape) => tf.randomUniform(shape, -100, 100, 'float32', 1);
const applied = (op, ...shapes) => () => {
  const operands = shapes.map((shape) => random(...shape));
  return () => op(...operands);
};

/** Each case makes its data on the current back end, and gives the function to time. */
const OPS = {
  'matMul 512x512': applied(tf.matMul, [512, 512], [512, 512]),
  'conv2d 3x3, 56x56x64 to 64': applied((x, w) => tf.conv2d(x, w, 1, 'same'), [1, 56, 56, 64], [3, 3, 64, 64]),
  'toInt 1M': applied((x) => x.toInt(), [1e6]),
  'add 4': applied(tf.add, [4], [4]),
};

function readNpy(file, dtype) {
  const bytes = fs.readFileSync(file);
  const start = 10 + bytes.readUInt16LE(8);
  const shape = (bytes.toString('latin1', 10, start).match(/\((.*)\)/)[1].match(/\d+/g) ?? []).map(Number);
  const Type = dtype === 'int32' ? Int32Array : Float32Array;
  return tf.tensor(new Type(new Uint8Array(bytes.subarray(start)).buffer), shape, dtype);
}

function modelCase(line) {
  const [name, file, ...inputs] = line.split(' ');
  return [name, async () => {
    const isGraph = Boolean(JSON.parse(fs.readFileSync(file)).modelTopology.node);
    const model = await (isGraph ? tf.loadGraphModel : tf.loadLayersModel)(`file://${file}`);
    const tensors = inputs.map((input, at) => readNpy(input.split('=')[1], model.inputs[at].dtype));
    return () => (isGraph ? model.execute(tensors) : model.predict(tensors));
  }];
}

/** Milliseconds for one call and the disposal of its result. */
function time(work, calls) {
  const start = performance.now();
  for (let call = 0; call < calls; call++) tf.dispose(work());
  return (performance.now() - start) / calls;
}

async function race(name, prepare) {
  const runners = [];
  for (const backend of BACKENDS) {
    await tf.setBackend(backend);
    const work = await prepare();
    const values = [work()].flat()[0].dataSync().slice();
    let calls = 1;
    while (time(work, calls) * calls < 30) calls *= 2;
    runners.push({ backend, work, values, calls, times: [] });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { backend, work, calls, times } of runners) {
      await tf.setBackend(backend);
      times.push(time(work, calls));
    }
  }
  const [theirs, ours] = runners.map(({ times }) => times.sort((a, b) => a - b)[ROUNDS >> 1]);
  const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const [expected, actual] = runners.map(({ values }) => values);
  const difference = largest(expected.map((value, at) => value - actual[at])) / largest(expected);
  const cells = [theirs.toPrecision(3), ours.toPrecision(3), `${(theirs / ours).toFixed(2)}x`, difference.toExponential(0)];
  console.log(`| ${name} | ${cells.join(' | ')} |`);
  return theirs / ours;
}

async function main() {
  const models = process.argv.includes('--models');
  const cases = models ? fs.readFileSync(0, 'utf8').trim().split('\n').map(modelCase) : Object.entries(OPS);
  console.log('| Case | wasm, ms | tensorite, ms | Speed-up | Relative difference |\n|---|---|---|---|---|');
  let product = 1;
  for (const [name, prepare] of cases) product *= await race(name, prepare);
  if (models) console.log(`geometric mean ${(product ** (1 / cases.length)).toFixed(2)}x`);
}
main();
