'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { demo, listen } = require('../../scripts/serve');
const { fixture } = require('../support');
const { launch } = require('./support');

const MARKUP = '<img src=x onerror=alert(1)>';

test('the demo page', async (t) => {
  const [browser, { server, origin }] = await Promise.all([launch(), listen(demo)]);
  t.after(() => Promise.all([browser.close(), server.close()]));
  const [page, requests] = [await browser.newPage({ viewport: { width: 360, height: 740 } }), []];
  page.on('request', (request) => requests.push(request));
  await page.goto(origin);
  const give = (files) => page.setInputFiles('#files', Object.entries(files).map(([name, bytes]) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(bytes) })));
  const shown = async (selector, text) => (await page.waitForSelector(`${selector}:has-text(${JSON.stringify(text)})`)).innerText();

  await t.test('runs the example', async () => {
    await page.click('#example');
    assert.match(await shown('#findings', 'star'), /^star\s+0\.969/);
    assert.match(await page.innerText('#time'), /\d ms a run/);
    assert.match(await page.innerText('#ports'), /input\s+image\s+float32\s+[1?] × 32 × 32 × 3/);
  });

  await t.test('names a damaged file, and goes on', async () => {
    await give({ 'broken.tflite': 'no model' });
    assert.match(await shown('#error', 'broken'), /^broken\.tflite: /);
    assert(await page.isHidden('#result'));
  });

  await t.test('shows boxes, with names as text', async () => {
    await give({ [`${MARKUP}.tflite`]: fs.readFileSync(fixture('detector')), 'labels.txt': Array(3).fill(MARKUP).join('\r\n') });
    assert.match(await shown('#findings', MARKUP), /0\.\d{3}/);
    assert.equal(await page.innerText('#model-name'), `${MARKUP}.tflite`);
    assert.equal(await page.locator('img').count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  });

  await t.test('sends nothing, and serves only its own folders', async () => {
    assert.deepEqual(requests.filter((request) => request.method() !== 'GET' || !request.url().replace('blob:', '').startsWith(origin)), []);
    for (const url of ['/demo/%2e%2e%2fpackage.json', '/demo/..%5cpackage.json', '/constructor/x', '/demo/%']) {
      assert.equal((await fetch(origin + url)).status, 404, url);
    }
  });
});
