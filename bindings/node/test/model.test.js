'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout } = require('node:timers/promises');
const { pathToFileURL } = require('node:url');
const { Worker } = require('node:worker_threads');
const tf = require('@tensorflow/tfjs');
require('tensorite/tfjs');
const { loadModel } = require('tensorite');
const { assertClose, fixture, temporaryFolder } = require('./support');

const IS_WASM = 'memory' in require('../lib/native').addon;
const ONES = Float32Array.of(1, 1);
const SCORES = Float32Array.of(3.5, 7.5, 11.5);

test('outputs take the form of the inputs', () => {
  const model = loadModel(fixture('dense'));
  assert.deepEqual(model.inputs, [{ name: 'x', dtype: 'float32', shape: [-1, 2] }]);
  assert.deepEqual(model.predict(ONES), SCORES);
  assert.deepEqual(model.predict([Float32Array.of(9, 1, 1, 1, 1).subarray(1)]), Float32Array.of(...SCORES, ...SCORES));
  assert.deepEqual(model.predict({ x: ONES }), { y: SCORES });
  assert.deepEqual(model.predict({ data: ONES, shape: [1, 2] }), { data: SCORES, shape: [1, 3], dtype: 'float32' });
  assert.deepEqual(model.predict(tf.ones([1, 2])).arraySync(), [[...SCORES]]);
});

test('a model keeps its own copy of the bytes', () => {
  const bytes = fs.readFileSync(fixture('dense'));
  const model = loadModel(bytes);
  bytes.fill(0);
  assert.deepEqual(model.predict(ONES), SCORES);
});

test('64-bit and quantized tensors keep their types', () => {
  assert.deepEqual(loadModel(fixture('countdown')).predict(BigInt64Array.of(-(2n ** 60n) - 1n)), BigInt64Array.of(-(2n ** 60n) - 1n));
  const model = loadModel(fixture('classifier_i8'));
  assert.deepEqual(model.outputs[0].quantization, { scales: [1 / 256], zeroPoints: [-128] });
  const image = Int8Array.from({ length: 768 }, (_, at) => at * 7);
  const scores = model.predict(image);
  assert(scores instanceof Int8Array);
  assert.deepEqual(model.predict(tf.tensor([...image], [1, 16, 16, 3], 'int32')).dataSync(), Int32Array.from(scores));
  assert.throws(() => model.predict(new Float32Array(768)), /"image".*Int8Array.*quantize/);
  assert.throws(() => model.predict(tf.fill([1, 16, 16, 3], 200, 'int32')), /"image".*200/);
});

test('asynchronous runs keep their order and their inputs', async () => {
  const model = loadModel(fixture('counter'), { signature: 'add', threads: 1 });
  assert.deepEqual(model.signatures, ['add', 'times']);
  const amount = new Int32Array(1);
  const totals = await Promise.all([1, 2, 3, 4].map((value) => model.predictAsync(amount.fill(value))));
  assert.deepEqual(totals.map(([total]) => total), [101, 103, 106, 110]);
  model.reset();
  assert.deepEqual(model.predict(amount), Int32Array.of(104));
});

test('the event loop turns during an asynchronous run, which dispose stops', async () => {
  const model = loadModel(fixture('countdown'));
  assert.deepEqual(await model.predictAsync(BigInt64Array.of(1000n)), BigInt64Array.of(0n));
  const runs = [10n ** 8n, 1n].map((count) => model.predictAsync(BigInt64Array.of(count)));
  await setTimeout(20);
  model.dispose();
  await Promise.all(runs.map((run) => assert.rejects(run, /cancelled|disposed/)));
});

test('limits stop a run, and leave the model usable', () => {
  const model = loadModel(fixture('countdown'), { limits: { timeoutMs: 500 } });
  assert.throws(() => model.predict(BigInt64Array.of(10n ** 9n)), /limit of 0\.5 s/);
  assert.deepEqual(model.predict(BigInt64Array.of(1n)), BigInt64Array.of(0n));
  const small = loadModel(fixture('dense'), { limits: { memory: 1e6 } });
  assert.throws(() => small.predict(new Float32Array(1e6)), /limit/);
  assert.deepEqual(small.predict(ONES), SCORES);
  assert.throws(() => loadModel(fixture('dense'), { limits: { timeout: 1 } }), /timeoutMs, not "timeout"/);
  assert.throws(() => loadModel(fixture('dense'), { limits: { memory: -1 } }), /limits\.memory/);
});

test('a shared model has its own state, and outlives the one that shared it', { skip: IS_WASM }, () => {
  const first = loadModel(fixture('counter'), { signature: 'add' });
  const token = structuredClone(first.share());
  const second = loadModel(token, { signature: 'add' });
  assert.deepEqual(first.predict(Int32Array.of(5)), Int32Array.of(105));
  first.dispose();
  assert.deepEqual(second.predict(Int32Array.of(1)), Int32Array.of(101));
  assert.throws(() => loadModel(token), /disposed/);
});

test('a TF.js model gives what TF.js does, from a folder or from bytes', async (t) => {
  const folder = temporaryFolder(t);
  const original = tf.sequential({ layers: [tf.layers.conv2d({ inputShape: [6, 6, 2], filters: 3, kernelSize: 3 })] });
  await original.save(`file://${folder}`);
  const [json, weights] = ['model.json', 'weights.bin'].map((name) => fs.readFileSync(path.join(folder, name)));
  const x = tf.randomUniform([2, 6, 6, 2], -1, 1, 'float32', 1);
  for (const model of [...[folder, `file://${folder}`, pathToFileURL(folder)].map((at) => loadModel(at)), loadModel(json, { weights })]) {
    assertClose(model.predict(x.dataSync()), original.predict(x).dataSync());
  }
  assert.throws(() => loadModel(json), /"weights"/);
});

test('models and the back end run in several workers at once', async () => {
  const source = `
    const { parentPort, workerData: [root, file] } = require('node:worker_threads');
    const load = require('node:module').createRequire(root);
    load('tensorite').loadModel(file).predictAsync(Float32Array.of(1, 1)).then((scores) => {
      load('tensorite/tfjs');
      parentPort.postMessage(load('@tensorflow/tfjs-core').add(scores, 1).dataSync());
    });`;
  const run = () => once(new Worker(source, { eval: true, workerData: [__filename, fixture('dense')] }), 'message');
  for (const [scores] of await Promise.all([run(), run()])) assert.deepEqual(scores, SCORES.map((score) => score + 1));
});

test('the package is an ES module too', async () => {
  assert.equal((await import('tensorite')).loadModel, loadModel);
  assert.equal((await import('tensorite/tfjs')).decodeImage, require('tensorite/tfjs').decodeImage);
});

test('mistakes are ordinary exceptions', async () => {
  assert.throws(() => loadModel('absent.tflite'), /absent\.tflite/);
  assert.throws(() => loadModel(Buffer.alloc(0)), Error);
  assert.throws(() => loadModel(fs.readFileSync(fixture('dense')).subarray(0, 200)), Error);
  assert.throws(() => loadModel(7), /path or bytes/);
  assert.throws(() => loadModel(fixture('dense'), { threads: -1 }), /threads/);
  assert.throws(() => loadModel(fixture('dense'), { signature: 'other' }), /serving_default/);
  assert.throws(() => loadModel(fixture('dense'), { numThreads: 1 }), /not "numThreads"/);
  const model = loadModel(fixture('dense'));
  assert.throws(() => model.predict(), /takes the inputs \["x"\]/);
  assert.throws(() => model.predict({ z: ONES }), /\["z"\]/);
  assert.throws(() => model.predict(new Float32Array(3)), /"x".*3 values/);
  assert.throws(() => model.predict({ data: ONES, shape: [-1, -2] }), /does not suit/);
  await assert.rejects(model.predictAsync({ data: ONES, shape: [2] }), /batch axis/);
  assert.deepEqual(await model.predictAsync(ONES), SCORES);
  model.dispose();
  assert.throws(() => model.predict(ONES), /disposed/);
  await assert.rejects(model.predictAsync(ONES), /disposed/);
});

test('an input that is bound to an output is updated from run to run', async () => {
  const model = loadModel(fixture('cache'));
  const write = (position, value) => ({ row: Float32Array.of(value, value), start: Int32Array.of(position, 0) });
  const cache = () => [...model.output('updated').data];
  assert.throws(() => model.predict(write(0, 1)), /takes the inputs/);
  assert.throws(() => model.bindInPlace('cash', 'updated'), /inputs are .*"cache".*, not "cash"/);
  assert.throws(() => model.bindInPlace('start', 'updated'), /int32/);
  model.bindInPlace('cache', 'updated');
  assert(!('updated' in model.predict(write(0, 1))));
  const early = model.output('updated').data;
  await model.predictAsync(model.inputs.flatMap(({ name }) => write(2, 3)[name] ?? []));
  assert.deepEqual([[...early], cache()], [[1, 1, 0, 0, 0, 0, 0, 0], [1, 1, 0, 0, 3, 3, 0, 0]]);

  const start = new Float32Array(8).fill(9);
  model.predict({ cache: start, ...write(1, 5) });
  assert.deepEqual([cache(), start[2]], [[9, 9, 5, 5, 9, 9, 9, 9], 9]);
});
