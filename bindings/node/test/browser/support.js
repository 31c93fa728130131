'use strict';
const path = require('node:path');
const { launch } = require('../../scripts/chromium');
const { ISOLATION, filesIn, listen } = require('../../scripts/serve');

const root = path.join(__dirname, '../..');
const FOLDERS = {
  web: path.join(root, 'web'),
  npm: path.join(root, 'node_modules'),
  examples: path.join(root, '../../examples'),
  models: path.join(root, '../../crates/tensorite/tests/models'),
};

/**
 * Opens an empty page on a server of its own. `routes` has handlers by path, and `plain` hides relaxed SIMD.
 * Any error that the page does not catch fails the test.
 */
async function openPage(t, browser, { isolated = true, plain = false, headers = {}, folders = {}, routes = {} } = {}) {
  const all = { ...(isolated ? ISOLATION : {}), ...headers };
  const [files, requests, errors] = [filesIn({ ...FOLDERS, ...folders }, all), [], []];
  const { server, origin } = await listen((request, response) => {
    requests.push(request.url);
    if (request.url === '/') response.writeHead(200, { 'Content-Type': 'text/html', ...all }).end('<!doctype html><link rel=icon href=data:,>');
    else (routes[request.url] ?? files)(request, response);
  });
  const page = await browser.newPage();
  page.on('pageerror', (error) => errors.push(error));
  t.after(async () => {
    await page.close();
    server.close().closeAllConnections();
    if (errors.length > 0) throw errors[0];
  });
  if (plain) await page.addInitScript(() => { WebAssembly.validate = () => false; });
  await page.addInitScript(() => {
    globalThis.load = async (...args) => (await import('/web/index.js')).loadModel(...args);
    globalThis.failure = (work) => Promise.resolve().then(work).then(() => 'no error', (error) => `${error.name}: ${error.message}`);
  });
  await page.goto(origin);
  return { page, requests };
}

module.exports = { launch, openPage };
