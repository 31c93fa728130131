/* global load, failure, gc */
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { after, before, describe, test } = require('node:test');
const { gzipSync } = require('node:zlib');
const tf = require('@tensorflow/tfjs');
require('tensorite/tfjs');
const { loadModel } = require('tensorite');
const { assertClose, fixture, temporaryFolder } = require('../support');
const { launch, openPage } = require('./support');

let browser;
before(async () => { browser = await launch(); });
after(() => browser.close());

for (const [isolated, plain] of [[true, false], [false, false], [true, true], [false, true]]) {
  describe(`${isolated ? 'an isolated' : 'an ordinary'} page with ${plain ? 'plain' : 'relaxed'} SIMD`, () => {
    const open = (t) => openPage(t, browser, { isolated, plain });

    test('downloads one module of at most 1.2 MB, and gives the native integers', async (t) => {
      const { page, requests } = await open(t);
      const image = Array.from({ length: 768 }, (_, at) => at * 7);
      const scores = await page.evaluate(async (values) => {
        const model = await load('/models/classifier_i8.tflite');
        await load('/models/dense.tflite');
        return [[...await model.predictAsync(Int8Array.from(values))], [...model.predict(Int8Array.from(values))]];
      }, image);
      assert.deepEqual(scores, Array(2).fill([...loadModel(fixture('classifier_i8')).predict(Int8Array.from(image))]));
      const name = `/web/tensorite.${plain ? 'plain' : 'relaxed'}${isolated ? '.threads' : ''}.wasm`;
      assert.deepEqual(requests.filter((url) => url.endsWith('.wasm')), [name]);
      assert(gzipSync(fs.readFileSync(path.join(__dirname, '../..', name))).length <= 1.2e6);
    });

    test('keeps one state for synchronous and asynchronous runs', async (t) => {
      const { page } = await open(t);
      assert.deepEqual(await page.evaluate(async () => {
        const [model, amount] = [await load('/models/counter.tflite', { signature: 'add' }), new Int32Array(1)];
        const totals = await Promise.all([1, 2, 3].map((value) => model.predictAsync(amount.fill(value))));
        totals.push(model.predict(amount), await model.predictAsync(amount));
        model.reset();
        totals.push(await model.predictAsync(amount));

        const cache = await load('/models/cache.tflite');
        const write = (position) => ({ row: Float32Array.of(1, 2), start: Int32Array.of(position, 0) });
        await cache.predictAsync({ cache: new Float32Array(8), ...write(1) });
        cache.bindInPlace('cache', 'updated');
        await cache.predictAsync({ cache: new Float32Array(8), ...write(0) });
        cache.predict(write(2));
        return [totals.map(([total]) => total), cache.output('updated').data.join('')];
      }), [[101, 103, 106, 109, 112, 103], '12001200']);
    });

    test('shows the outputs of an asynchronous run', async (t) => {
      const { page } = await open(t);
      assert.deepEqual(await page.evaluate(async () => {
        const model = await load('/models/dense.tflite');
        model.predict(Float32Array.of(0, 0));
        await model.predictAsync(Float32Array.of(1, 1));
        return [...model.output('y').data];
      }), [3.5, 7.5, 11.5]);
    });

    test('stays responsive during a long run, which dispose or a limit stops', async (t) => {
      const { page } = await open(t);
      const [stopped, queued, late, after] = await page.evaluate(async () => {
        const model = await load('/models/countdown.tflite');
        for (let run = 0; run < 3; run++) await model.predictAsync(BigInt64Array.of(1n));
        const runs = [10n ** 12n, 1n].map((count) => failure(() => model.predictAsync(BigInt64Array.of(count))));
        const pause = () => new Promise((resolve) => { setTimeout(resolve, 100); });
        await pause();
        const found = failure(() => model.interpret(BigInt64Array.of(0n)));
        await pause();
        model.dispose();
        await found;
        const limited = await load('/models/countdown.tflite', { limits: { timeoutMs: 300 } });
        const late = await failure(() => limited.predictAsync(BigInt64Array.of(10n ** 12n)));
        return [...await Promise.all(runs), late, `${await limited.predictAsync(BigInt64Array.of(2n))}`];
      });
      assert.match(stopped, /disposed/);
      assert.match(queued, /disposed/);
      assert.match(late, /limit of 0\.3 s/);
      assert.equal(after, '0');
    });
  });
}

test('a model comes from a URL, bytes or files, and is resized', async (t) => {
  const folder = temporaryFolder(t);
  const original = tf.sequential({ layers: [tf.layers.conv2d({ inputShape: [6, 6, 2], filters: 3, kernelSize: 3 })] });
  await original.save(`file://${folder}`);
  const x = tf.randomUniform([2, 6, 6, 2], -1, 1, 'float32', 1);
  const { page, requests } = await openPage(t, browser, { folders: { saved: folder } });
  const { results, progress } = await page.evaluate(async (values) => {
    const [json, weights] = await Promise.all(['model.json', 'weights.bin'].map(async (name) => new File([await (await fetch(`/saved/${name}`)).blob()], name)));
    const progress = [];
    const models = [
      await load('/saved/model.json?key=1', { onProgress: (fraction) => progress.push(fraction) }),
      await load([weights, json]),
      await load(json, { weights }),
      await load(await json.arrayBuffer(), { weights: [await weights.arrayBuffer()] }),
    ];
    return { results: models.map((model) => [...model.predict(Float32Array.from(values))]), progress };
  }, [...x.dataSync()]);
  for (const result of results) assertClose(result, original.predict(x).dataSync());
  assert.deepEqual([progress[0], progress.at(-1), progress], [0, 1, progress.toSorted()]);
  assert(requests.includes('/saved/weights.bin?key=1'));
});

test('every kind of picture is scaled as the command does', async (t) => {
  const { page } = await openPage(t, browser);
  const { found, early, shapeless } = await page.evaluate(async () => {
    const model = await load('/examples/shapes.tflite');
    const image = Object.assign(new Image(9, 9), { src: '/examples/star.png' });
    const early = await failure(() => model.predict(new Image()));
    await image.decode();
    const canvas = Object.assign(document.createElement('canvas'), { width: image.naturalWidth, height: image.naturalHeight });
    const context = canvas.getContext('2d');
    context.drawImage(image, 0, 0);
    const pictures = [
      image, canvas, context.getImageData(0, 0, canvas.width, canvas.height), await createImageBitmap(image), new VideoFrame(canvas, { timestamp: 0 }),
    ];
    const found = await Promise.all(pictures.map(async (picture) => (await model.interpret(await model.predictAsync(picture), { top: 1 })).classes[0]));
    pictures.at(-1).close();
    const dense = await load('/models/dense.tflite');
    return { found, early, shapeless: await failure(() => dense.predict(image)) };
  });
  // The README gives the command's score.
  assert.deepEqual(found.map(({ label, score }) => `${label} ${score.toFixed(3)}`), Array(5).fill('star 0.969'));
  assert.match(early, /has not loaded/);
  assert.match(shapeless, /"x".*not a picture/);
});

test('failures are ordinary exceptions, and the module stays usable', async (t) => {
  const send = (text) => (request, response) => response.end(text);
  const manifest = (shard) => JSON.stringify({ modelTopology: {}, weightsManifest: [{ paths: [shard], weights: [] }] });
  const routes = {
    '/app.tflite': send('<!DOCTYPE html><title>An app</title>'),
    '/cut.tflite': send(fs.readFileSync(fixture('dense')).subarray(0, 200)),
    '/empty.tflite': send(''),
    '/slow.tflite': (request, response) => response.writeHead(200, { 'Content-Length': 1000 }).write('half'),
    '/a/lost.json': send(manifest('lost.bin')),
    '/a/up.json': send(manifest('%2e%2e/secret.bin')),
  };
  const { page, requests } = await openPage(t, browser, { routes });
  const messages = await page.evaluate(async () => {
    const [model, controller] = [await load('/models/dense.tflite'), new AbortController()];
    const attempts = [
      ...['/models/absent.tflite?key=secret', '/app.tflite', '/cut.tflite', '/empty.tflite', '/a/lost.json', '/a/up.json', 7].map((source) => () => load(source)),
      () => load('/slow.tflite', { signal: controller.signal, onProgress: () => controller.abort() }),
      () => load('/models/dense.tflite', { requestInit: { signal: AbortSignal.abort() } }),
      () => model.interpret(Float32Array.of(1, 2, 3), { top: '2' }),
      () => model.predict(Promise.resolve()),
      () => load('/examples/shapes.tflite', { limits: { memory: 1000 } }),
      () => load('/models/dense.tflite', { numThreads: 1 }),
      async () => (await load('/models/classifier_f32.tflite', { picture: { size: [2 ** 13, 2 ** 13] } })).predictAsync(new ImageData(1, 1)),
      () => model.predictAsync({ data: Float32Array.of(1, 1), shape: [2] }),
    ];
    const messages = [];
    for (const attempt of attempts) messages.push(await failure(attempt));
    return [...messages, `${await model.predictAsync(Float32Array.of(1, 1))}`];
  });
  const expected = [
    /absent\.tflite: the server answered 404/, /app\.tflite: .*web page/, /cut\.tflite: /, /empty\.tflite: .*empty/, /shard "lost\.bin": .*404/,
    /leaves the model's folder/, /URL, a file or bytes/, /^AbortError/, /^AbortError/, /top must/, /got Promise/,
    /limit of 1000 bytes/, /not "numThreads"/, /memory/, /batch axis/,
    /^3\.5,7\.5,11\.5$/,
  ];
  expected.forEach((pattern, index) => assert.match(messages[index], pattern));
  assert(!requests.includes('/secret.bin'));
});

test('a page that forbids workers runs the model itself', async (t) => {
  const { page } = await openPage(t, browser, { headers: { 'Content-Security-Policy': "worker-src 'none'" } });
  assert.equal(await page.evaluate(async () => `${await (await load('/models/dense.tflite')).predictAsync(Float32Array.of(1, 1))}`), '3.5,7.5,11.5');
});

test('memory is flat over 10,000 frames, and 300 models come and go', async (t) => {
  const { page } = await openPage(t, browser);
  const [warm, end] = await page.evaluate(async () => {
    const memories = [];
    WebAssembly.Memory = new Proxy(WebAssembly.Memory, { construct: (Memory, args) => memories[memories.push(new Memory(...args)) - 1] });
    const [model, frame] = [await load('/examples/shapes.tflite'), new OffscreenCanvas(64, 48)];
    const context = frame.getContext('2d');
    const after = async (frames) => {
      for (let index = 0; index < frames; index++) {
        context.fillRect(index % 64, 0, 9, 9);
        await model.predictAsync(frame);
      }
      gc();
      return [memories[0].buffer.byteLength, performance.memory.usedJSHeapSize];
    };
    const sizes = [await after(1000), await after(10000)];
    for (let index = 0; index < 300; index++) {
      const passing = await load('/models/dense.tflite');
      await passing.predictAsync(Float32Array.of(1, 1));
      passing.dispose();
      memories.length = 0;
    }
    return sizes;
  });
  t.diagnostic(`engine and heap: ${warm} bytes after a warm-up, ${end} after 10,000 more frames`);
  assert.equal(end[0], warm[0]);
  assert(end[1] - warm[1] < 2 ** 20);
});

for (const isolated of [true, false]) {
  test(`the TF.js back end trains and reads pixels on ${isolated ? 'an isolated' : 'an ordinary'} page`, async (t) => {
    const { page, requests } = await openPage(t, browser, { isolated });
    await page.addScriptTag({ url: '/npm/@tensorflow/tfjs/dist/tf.min.js' });
    const found = await page.evaluate(async () => {
      await import('/web/tfjs.global.js');
      const { tf } = globalThis;
      const pixels = tf.browser.fromPixels(new ImageData(Uint8ClampedArray.of(1, 2, 3, 255), 1));
      const line = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [1] })] });
      line.compile({ optimizer: tf.train.sgd(0.1), loss: 'meanSquaredError' });
      await line.fit(tf.tensor([[-1], [0], [1]]), tf.tensor([[-1], [1], [3]]), { epochs: 100 });
      const square = tf.ones([256, 256]);
      return {
        backend: tf.getBackend(),
        pixels: pixels.add(1).arraySync(),
        line: line.predict(tf.tensor([[10]])).dataSync()[0].toFixed(1),
        tooLarge: /memory/.test(await failure(() => tf.tidy(() => Array.from({ length: 9 }, () => tf.fill([2 ** 27], 1))))),
        product: Array.from({ length: 50 }, () => square.matMul(square).mean().arraySync()).at(-1),
        whole: (await (await load('/models/dense.tflite')).predictAsync(tf.ones([1, 2]))).arraySync(),
      };
    });
    assert.deepEqual(found, { backend: 'tensorite', pixels: [[[2, 3, 4]]], line: '21.0', tooLarge: true, product: 256, whole: [[3.5, 7.5, 11.5]] });
    assert.equal(requests.filter((url) => url.endsWith('.wasm')).length, 1);
  });
}
