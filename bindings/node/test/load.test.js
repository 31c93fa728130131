// Memory stays flat and answers stay the same under load. This file runs in a process of its own.
'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const { test } = require('node:test');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');
const { loadModel } = require('tensorite');
const { addon } = require('../lib/native');
const { fixture } = require('./support');

const WORKERS = 8;
const FILE = fixture('classifier_i8');
const IMAGES = [3, 7, 11].map((step) => Int8Array.from({ length: 768 }, (_, at) => at * step));

/** Runs `cycles` a tenth as often to warm up, and then in full. */
async function assertFlat(t, count, mostMiB, cycles) {
  const after = async (runs) => {
    await cycles(runs);
    return { resident: process.memoryUsage.rss() / 2 ** 20, native: addon.liveBytes() };
  };
  const [warm, end] = [await after(count / 10), await after(count)];
  t.diagnostic(`${warm.resident.toFixed(1)} MiB after a warm-up, ${end.resident.toFixed(1)} MiB after ${count} more`);
  assert.equal(end.native, warm.native);
  assert(end.resident - warm.resident < mostMiB);
}

function serve({ shared, expected }) {
  const model = loadModel(shared, { threads: 1 });
  parentPort.on('message', (runs) => {
    for (let run = 0; run < runs; run++) assert.deepEqual(model.predict(IMAGES[run % 3]), expected[run % 3]);
    parentPort.postMessage(runs);
  });
}

if (isMainThread) {
  test('1,000 cycles of load, run and dispose', async (t) => {
    // Padding makes a model that is not freed cost a megabyte.
    const padded = Buffer.concat([fs.readFileSync(FILE), Buffer.alloc(2 ** 20, 1)]);
    await assertFlat(t, 1000, 16, (count) => {
      for (let cycle = 0; cycle < count; cycle++) {
        const model = loadModel(cycle % 2 ? FILE : padded);
        model.share();
        model.predict(IMAGES[0]);
        model.dispose();
      }
    });
  });

  test('eight workers run one shared model 100,000 times', async (t) => {
    const model = loadModel(FILE);
    const data = { shared: model.share(), expected: IMAGES.map((image) => model.predict(image)) };
    assert.notDeepEqual(data.expected[0], data.expected[1]);
    // A small young generation fills during the warm-up, so that its growth is not taken for a leak.
    const options = { workerData: data, resourceLimits: { maxYoungGenerationSizeMb: 1 } };
    const workers = Array.from({ length: WORKERS }, () => new Worker(__filename, options));
    t.after(() => Promise.all(workers.map((worker) => worker.terminate())));
    await assertFlat(t, 100000, 32, (count) => Promise.all(workers.map((worker) => {
      worker.postMessage(count / WORKERS);
      return once(worker, 'message');
    })));
  });

  test('a million synchronous cycles of create, compute and dispose', async (t) => {
    const tf = require('@tensorflow/tfjs-core');
    require('tensorite/tfjs');
    // A leak of the data would be two gigabytes.
    const values = new Float32Array(256);
    await assertFlat(t, 1e6, 24, (count) => {
      for (let cycle = 0; cycle < count; cycle++) {
        const x = tf.tensor1d(values);
        tf.neg(x).dispose();
        x.dispose();
      }
    });
  });
} else {
  serve(workerData);
}
