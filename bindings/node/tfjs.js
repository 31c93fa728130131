// Registers the TF.js back end "tensorite" and the file:// scheme, and answers for tfjs-node.
'use strict';
const { isMainThread, parentPort } = require('node:worker_threads');

// Node also preloads modules in the thread of its import hooks, which runs no program.
if (isMainThread || parentPort) {
  const tf = require('@tensorflow/tfjs-core');
  const files = require('./lib/files');

  require('./lib/register').registerAsDefault(require('./lib/native').store);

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
