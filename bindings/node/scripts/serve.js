// Serves the page in demo/ on loopback: `npm run demo [PORT]`.
'use strict';
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');

const root = path.join(__dirname, '..');
const DEMO = { demo: path.join(root, 'demo'), web: path.join(root, 'web'), examples: path.join(root, '../../examples') };

/** @type {Record<string, string>} */
const TYPES = {
  '.html': 'text/html; charset=utf-8', '.css': 'text/css', '.js': 'text/javascript', '.mjs': 'text/javascript',
  '.wasm': 'application/wasm', '.png': 'image/png',
};

/** These let a page use threads. */
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };
/** The browser itself then keeps the page from sending anything elsewhere. */
const POLICY = { 'Content-Security-Policy': "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src blob:; img-src data:" };

/**
 * Answers with the files under some folders.
 * @param {Record<string, string>} folders By the first part of a URL's path. @param {Record<string, string>} headers
 * @returns {http.RequestListener}
 */
const filesIn = (folders, headers) => async (request, response) => {
  try {
    const [, name, ...rest] = path.posix.normalize(decodeURIComponent(`${request.url}`.split('?')[0]).replaceAll('\\', '/')).split('/');
    if (name === '') return void response.writeHead(302, { Location: `/${Object.keys(folders)[0]}/` }).end();
    if (rest.length === 0) return void response.writeHead(302, { Location: `/${encodeURIComponent(name)}/` }).end();
    const file = path.join(folders[name], ...rest, rest.at(-1) === '' ? 'index.html' : '');
    const bytes = await fs.promises.readFile(file);
    response.writeHead(200, { 'Content-Type': TYPES[path.extname(file)] ?? 'application/octet-stream', 'Content-Length': bytes.length, ...headers }).end(bytes);
  } catch {
    response.writeHead(404).end();
  }
};

/** @param {http.RequestListener} listener */
async function listen(listener, port = 0) {
  const server = http.createServer(listener).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return { server, origin: `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}` };
}

const demo = filesIn(DEMO, { ...ISOLATION, ...POLICY });

async function main() {
  if (!fs.existsSync(path.join(DEMO.web, 'tensorite.plain.wasm'))) throw new Error('there is no browser build yet; run "npm run build:web"');
  const { origin } = await listen(demo, Number(process.argv[2] ?? 8080));
  console.log(`Open ${origin}/demo/, and press Ctrl-C here when you are done.`);
}

if (require.main === module) {
  main().catch((error) => {
    console.error(error.code === 'EADDRINUSE' ? `port ${error.port} is taken; give another, as in "npm run demo 8081"` : error.message);
    process.exitCode = 1;
  });
}

module.exports = { ISOLATION, demo, filesIn, listen };
