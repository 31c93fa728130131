// Registers the TF.js back end "tensorite" and the file:// scheme, and answers for tfjs-node.
'use strict';
const { isMainThread, parentPort } = require('node:worker_threads');

/** @returns {any} Nothing if the program has only TF.js's core. */
function findGraphModel() {
  try {
    return require('@tensorflow/tfjs-converter').GraphModel;
  } catch {
    return undefined;
  }
}

// Node also preloads modules in the thread of its import hooks, which runs no program.
if (isMainThread || parentPort) {
  const tf = require('@tensorflow/tfjs-core');
  const files = require('./lib/files');
  const { addon, store } = require('./lib/native');

  require('./lib/register').registerAsDefault(store);
  const GraphModel = findGraphModel();
  // WebAssembly gives each model an instance of its own, which cannot read the back end's tensors.
  if (GraphModel && 'Runner' in addon) require('./lib/whole_graph').runGraphsWhole(/** @type {any} */ (addon), GraphModel);

  // TF.js refuses a URL that two handlers claim, as they would if tfjs-node had been loaded first.
  if (tf.io.getSaveHandlers('file://model').length === 0) {
    tf.io.registerLoadRouter(files.route);
    tf.io.registerSaveRouter(files.route);
  }

  const flags = [...process.execArgv, process.env.NODE_OPTIONS].join(' ');
  require('./lib/tfjs-node/redirect').redirect(Reflect.get(module, 'isPreloading') || flags.includes('--import'));

  exports.decodeImage = require('./lib/pictures').decodeImage;
  exports.fileSystem = files.fileSystem;
}
