// Loads the addon, or else WebAssembly in its place.
'use strict';
const fs = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const { isMainThread } = require('node:worker_threads');
const { adapt } = require('./addon');
const { addonName } = require('./platform');
const { Store } = require('./store');
const { moduleName, standIn } = require('./wasm/node');

/**
 * In a bundle this code has left its package, so the addon may lie beside the bundle or in the installed package.
 * @returns {import('./types').Addon}
 */
function loadAddon() {
  const name = addonName();
  const here = typeof __dirname === 'string' ? __dirname : path.dirname(process.argv[1]);
  const load = createRequire(path.join(here, name));
  const installed = (load.resolve.paths('tensorite') ?? []).map((folder) => path.join(folder, 'tensorite'));
  /** @param {string} file */
  const find = (file) => [path.dirname(here), here, ...installed].map((folder) => path.join(folder, file)).find(fs.existsSync);
  const addon = find(name);
  if (addon) return adapt(load(addon));
  const wasm = find(path.join('web', moduleName()));
  if (!wasm) {
    throw new Error(
      `${name} is missing: run "npm run build" in Tensorite's bindings/node on this platform, add that target to ` +
      `scripts/dist's arguments, or copy the file beside the bundle in ${here}`,
    );
  }
  if (isMainThread) process.emitWarning(`Tensorite has no ${name}, so it runs in WebAssembly, which is slower`);
  return standIn(wasm);
}

const addon = loadAddon();

module.exports = { addon, store: new Store(addon) };
