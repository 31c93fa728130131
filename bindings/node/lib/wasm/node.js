// WebAssembly in the addon's place, on a machine that has none.
'use strict';
/** @import { Addon, Host, RunnerOptions } from '../types' */
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { setImmediate } = require('node:timers/promises');
const { Worker } = require('node:worker_threads');
const { isJson, shardPaths } = require('../manifest');
const { Crew } = require('./crew');
const { WasmRunner } = require('./runner');
const { hasRelaxedSimd } = require('./variant');

const moduleName = () => `tensorite.${hasRelaxedSimd() ? 'relaxed' : 'plain'}.threads.wasm`;

/** @param {string} workerFile @returns {Host} */
const hostWith = (workerFile) => ({
  sharesMemory: true,
  cores: os.availableParallelism(),
  startWorker(onMessage, onError) {
    const source = `const { parentPort: port } = require('node:worker_threads');
      port.on('message', require(${JSON.stringify(workerFile)}).serve((...args) => port.postMessage(...args)));`;
    // The program's own preloads have no business there.
    const worker = new Worker(source, { eval: true, execArgv: [], env: {} }).on('message', onMessage).on('error', onError);
    worker.unref();
    return {
      post: (message, transfer) => worker.postMessage(message, transfer),
      setBusy: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
      terminate: () => worker.terminate(),
    };
  },
  yieldToEvents: setImmediate,
});

/** @param {string} location A model's file, or the folder of a model.json. */
function readModel(location) {
  const file = fs.statSync(location).isDirectory() ? path.join(location, 'model.json') : location;
  const bytes = fs.readFileSync(file);
  if (!isJson(bytes)) return { bytes };
  const homes = [fs.realpathSync(path.dirname(file)), path.dirname(fs.realpathSync(file))];
  const shards = shardPaths(bytes).map((name) => {
    const real = fs.realpathSync(path.join(homes[0], name));
    if (homes.some((home) => real.startsWith(path.join(home, path.sep)))) return fs.readFileSync(real);
    throw new Error(`shard ${JSON.stringify(name)}: it is a link that leaves the model's folder`);
  });
  return { bytes, shards };
}

/** @param {string} what @returns {any} */
const lacking = (what) => function refuse() {
  throw new Error(`${what} takes Tensorite's native addon; run "npm run build" in its bindings/node on this platform`);
};

/** @param {string} file The module, in the package's folder `web`. @returns {Addon} */
function standIn(file) {
  const module = new WebAssembly.Module(fs.readFileSync(file));
  const host = hostWith(path.join(file, '../../lib/wasm/worker.js'));
  /** @param {Uint8Array} bytes @param {Uint8Array[] | undefined} shards @param {RunnerOptions} options */
  const open = (bytes, shards, options) => {
    const crew = new Crew(host, module, options.threads);
    return new WasmRunner(crew, crew.instantiateNow(), bytes, shards, options);
  };
  return Object.assign(new Crew(host, module, Number(process.env.TENSORITE_THREADS) || undefined).instantiateNow(), {
    /** @type {Addon['openPath']} */
    openPath(location, options) {
      try {
        const { bytes, shards } = readModel(location);
        return open(bytes, shards, options);
      } catch (/** @type {any} */ error) {
        throw new Error(`${location}: ${error.message}`);
      }
    },
    /** @type {Addon['openBytes']} */
    openBytes: (bytes, weights, options) => open(bytes, weights && [weights], options),
    openShared: lacking('a shared model'),
    LanguageModel: lacking('a language model'),
    decodeImage: lacking('decoding an image'),
    encodePng: lacking('encoding an image'),
    encodeJpeg: lacking('encoding an image'),
  });
}

module.exports = { moduleName, standIn };
