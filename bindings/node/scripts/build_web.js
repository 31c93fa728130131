// Writes the browser build to web/. --no-wasm keeps the WebAssembly that is there.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { gzipSync } = require('node:zlib');
const esbuild = require('esbuild');
const { compile } = require('./compile_wasm');

const root = path.join(__dirname, '..');
const web = path.join(root, 'web');

/**
 * A page that is not isolated has no shared memory. The same code runs on an unshared one, so only its import differs.
 * @param {Buffer} module
 */
function unshared(module) {
  const entry = Buffer.from('\x03env\x06memory\x02');
  const flags = module.indexOf(entry) + entry.length;
  assert.equal(module[flags], 3, 'the module imports a shared memory with a maximum');
  return Buffer.from(module).fill(1, flags, flags + 1);
}

function buildWasm() {
  for (const simd of /** @type {const} */ (['relaxed', 'plain'])) {
    const module = compile(simd);
    fs.writeFileSync(path.join(web, `tensorite.${simd}.threads.wasm`), module);
    fs.writeFileSync(path.join(web, `tensorite.${simd}.wasm`), unshared(module));
    console.log(`the ${simd} module is ${gzipSync(module).length} bytes gzipped`);
  }
  const module = unshared(compile('plain', 'gpu'));
  fs.writeFileSync(path.join(web, 'tensorite.gpu.wasm'), module);
  console.log(`the module for WebGPU is ${gzipSync(module).length} bytes gzipped`);
}

/**
 * Answers `require('@tensorflow/tfjs-core')` with `contents`, since esbuild cannot turn that into an import.
 * @param {string} contents @returns {esbuild.Plugin}
 */
const tfjsFrom = (contents) => ({
  name: 'tfjs',
  setup(build) {
    build.onResolve({ filter: /^@tensorflow\/tfjs-core$/ }, ({ path: name, namespace }) =>
      (namespace === 'tfjs' ? { path: name, external: true } : { path: name, namespace: 'tfjs' }));
    build.onLoad({ filter: /./, namespace: 'tfjs' }, () => ({ contents }));
  },
});

async function buildScripts() {
  const common = { absWorkingDir: root, bundle: true, target: 'es2022' };
  const worker = await esbuild.build({ ...common, entryPoints: ['browser/worker.mjs'], minify: true, write: false });
  const module = { ...common, format: /** @type {const} */ ('esm'), outdir: web };
  // It stays a file of its own, so that a page which uses both entry points loads the engine once.
  await esbuild.build({ ...module, entryPoints: ['browser/host.mjs'], define: { WORKER_SOURCE: JSON.stringify(worker.outputFiles[0].text) } });
  /** A page downloads gpu.js only if it asks for the GPU. @param {esbuild.OnResolveArgs} found */
  const apart = ({ kind, path: name }) => (kind === 'entry-point' ? undefined : { path: name.replace('.mjs', '.js'), external: true });
  /** @type {esbuild.Plugin} */
  const hostApart = { name: 'host', setup: (build) => build.onResolve({ filter: /\/(host|gpu)\.mjs$/ }, apart) };
  await esbuild.build({
    ...module, entryPoints: ['browser/index.mjs', 'browser/gpu.mjs', 'browser/tfjs.mjs'], plugins: [hostApart, tfjsFrom("export * from '@tensorflow/tfjs-core';")],
  });
  const global = "if (!globalThis.tf) throw new Error('load TF.js before tfjs.global.js'); module.exports = globalThis.tf;";
  await esbuild.build({ ...module, entryPoints: { 'tfjs.global': 'browser/tfjs.mjs' }, plugins: [hostApart, tfjsFrom(global)] });
  fs.writeFileSync(path.join(web, 'package.json'), '{ "type": "module" }\n');
}

fs.mkdirSync(web, { recursive: true });
fs.copyFileSync(path.join(root, '../../LICENSE'), path.join(root, 'LICENSE'));
buildScripts().then(() => process.argv.includes('--no-wasm') || buildWasm());
