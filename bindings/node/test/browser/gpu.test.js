/* global load, failure */
'use strict';
const assert = require('node:assert/strict');
const { after, before, test } = require('node:test');
const { loadModel } = require('tensorite');
const { fixture } = require('../support');
const { launch, openPage } = require('./support');

let browser;
before(async () => { browser = await launch('--enable-unsafe-webgpu'); });
after(() => browser.close());

for (const isolated of [true, false]) {
  test(`${isolated ? 'an isolated' : 'an ordinary'} page downloads only the GPU's module, and a steady run makes nothing`, async (t) => {
    const { page, requests } = await openPage(t, browser, { isolated });
    const image = Array.from({ length: 768 }, (_, at) => at * 7);
    const { scores, calls } = await page.evaluate(async (values) => {
      const [model, made] = [await load('/models/classifier_i8.tflite', { device: 'gpu' }), []];
      await model.predictAsync(new Int8Array(768));
      for (const [{ prototype }, names] of [[GPUDevice, ['createBuffer', 'createBindGroup', 'createComputePipeline']], [GPUQueue, ['submit']]]) {
        for (const [name, original] of names.map((own) => [own, prototype[own]])) {
          prototype[name] = function count(...args) { return made.push(name) && original.apply(this, args); };
        }
      }
      return { scores: [...await model.predictAsync(Int8Array.from(values))], calls: made };
    }, image);
    assert.deepEqual(scores, [...loadModel(fixture('classifier_i8')).predict(Int8Array.from(image))]);
    assert.deepEqual(calls, ['submit']);
    assert.deepEqual(requests.filter((url) => url.endsWith('.wasm')), ['/web/tensorite.gpu.wasm']);
  });
}

test('runs keep their order, shapes may change, and misuse is refused', async (t) => {
  const { page } = await openPage(t, browser);
  assert.deepEqual(await page.evaluate(async () => {
    const model = await load('/models/dense.tflite', { device: 'gpu' });
    const many = { data: new Float32Array(2000).fill(1), shape: [1000, 2] };
    const runs = [Float32Array.of(1, 1), many, Float32Array.of(0, 0)].map((input) => model.predictAsync(input));
    const [first, large, last] = await Promise.all(runs);
    const results = [[...first], large.data.at(-1), [...last], [...model.output('y').data]];
    const running = failure(() => model.predictAsync(many));
    results.push(await failure(() => model.predict(many)), await failure(() => model.reset()));
    model.dispose();
    return [...results, await running];
  }), [
    [3.5, 7.5, 11.5], 11.5, [0.5, 0.5, 0.5], [0.5, 0.5, 0.5],
    'Error: a model on the GPU runs only through predictAsync', 'Error: the model is running; await predictAsync first',
    'Error: the model is disposed',
  ]);
});

test('a lost device and a missing one are errors, and the CPU downloads nothing of the GPU', async (t) => {
  const { page } = await openPage(t, browser);
  assert.match(await page.evaluate(async () => {
    const { requestDevice } = GPUAdapter.prototype;
    let device;
    GPUAdapter.prototype.requestDevice = async function keep(...args) { return (device = await requestDevice.apply(this, args)); };
    const model = await load('/models/dense.tflite', { device: 'gpu' });
    await model.predictAsync(Float32Array.of(1, 1));
    device.destroy();
    return failure(() => model.predictAsync(Float32Array.of(1, 1)));
  }), /^Error: the GPU failed: /);

  const other = await openPage(t, browser);
  await other.page.evaluate(() => load('/models/dense.tflite').then(() => {}));
  assert.deepEqual(other.requests.filter((url) => url.includes('gpu')), []);
  assert.equal(await other.page.evaluate(() => {
    navigator.gpu.requestAdapter = async () => null;
    return failure(() => load('/models/dense.tflite', { device: 'gpu' }));
  }), 'Error: a GPU was asked for, but none can be used: this page has no WebGPU adapter');
});
