// Without a GPU it is refused. .ci/run makes sure of that case by naming no Vulkan driver.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { loadLanguageModel, loadModel } = require('tensorite');
const { fixture } = require('./support');

async function worksOrIsRefused(use) {
  const error = await use().catch((thrown) => thrown);
  if (error) assert.match(error.message, /a GPU was asked for, but none can be used/);
  else assert.notEqual(process.env.VK_ICD_FILENAMES, 'none');
}

test('the option device chooses the GPU', async () => {
  await worksOrIsRefused(async () => {
    assert.deepEqual([...await loadModel(fixture('dense'), { device: 'gpu' }).predictAsync(Float32Array.of(1, 1))], [3.5, 7.5, 11.5]);
  });
  await worksOrIsRefused(async () => loadLanguageModel(path.join(__dirname, '../../../crates/chat/tests/models/tiny.litertlm'), { device: 'gpu' }).dispose());
  assert.throws(() => loadModel(fixture('dense'), { device: 'cuda' }), /the devices are "cpu" and "gpu"/);
  assert.throws(() => loadModel(loadModel(fixture('dense')).share(), { device: 'gpu' }), /a shared model keeps/);
});
