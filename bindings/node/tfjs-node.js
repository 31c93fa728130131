// All of TF.js on Tensorite, in the shape of @tensorflow/tfjs-node.
'use strict';
const tf = require('@tensorflow/tfjs');
const { fileSystem } = require('./tfjs');
const { store } = require('./lib/native');
const pictures = require('./lib/pictures');
const { register } = require('./lib/register');
const { summaryFileWriter } = require('./lib/tfjs-node/events');
const { ProgressBar } = require('./lib/tfjs-node/progress');
const { tensorBoard } = require('./lib/tfjs-node/tensorboard');

// Programs look for this name, and for a version here, before they settle for the cpu back end.
const binding = { TF_Version: `tensorite ${require('./package.json').version}`, isUsingGpuDevice: () => false };
register(store, 'tensorflow', 3, { binding, isUsingGpuDevice: false });
tf.setBackend('tensorflow');
tf.registerCallbackConstructor(1, ProgressBar);

/** @param {string} folder */
async function refuseSavedModel(folder) {
  throw new Error(`${folder}: Tensorite does not run SavedModels; convert it to a TF.js graph model or to .tflite`);
}

const node = {
  ...pictures, summaryFileWriter, tensorBoard,
  loadSavedModel: refuseSavedModel, getMetaGraphsFromSavedModel: refuseSavedModel, getNumOfSavedModels: () => 0,
};
const io = { ...tf.io, fileSystem, nodeHTTPRequest: tf.io.http };
const version = { ...tf.version, 'tfjs-node': tf.version.tfjs };

// Node reads the names for `import` from this line's form.
module.exports = { ...require('@tensorflow/tfjs'), io, node, version };
