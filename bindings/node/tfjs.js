// Registers the TF.js back end "tensorite" and the file:// scheme.
'use strict';
const { isUint8Array } = require('node:util').types;
const tf = require('@tensorflow/tfjs-core');
const { TensoriteBackend } = require('./lib/backend');
const files = require('./lib/files');
const { addon, read } = require('./lib/native');

const NAME = 'tensorite';
// Above cpu and wasm, so that requiring this file is enough.
const PRIORITY = 4;

const kernels = {
  ...require('./lib/kernels/image').kernels,
  ...require('./lib/kernels/irregular').kernels,
  ...require('./lib/kernels/math').kernels,
  ...require('./lib/kernels/shape').kernels,
  ...require('./lib/kernels/window').kernels,
};

if (tf.registerBackend(NAME, () => new TensoriteBackend(), PRIORITY)) {
  for (const [kernelName, kernel] of Object.entries(kernels)) {
    /** @type {(call: any) => ReturnType<tf.KernelFunc>} */
    const kernelFunc = ({ backend, inputs, attrs }) => kernel(backend, inputs, attrs ?? {});
    tf.registerKernel({ kernelName, backendName: NAME, kernelFunc });
  }
}

// TF.js refuses a URL that two handlers claim, as they would if tfjs-node were loaded too.
if (tf.io.getSaveHandlers('file://model').length === 0) {
  tf.io.registerLoadRouter(files.route);
  tf.io.registerSaveRouter(files.route);
}

/** @param {Uint8Array} contents @param {'int32' | 'uint16'} dtype */
function decodeImage(contents, channels = 0, dtype = 'int32', expandAnimations = true) {
  if (!isUint8Array(contents)) throw new TypeError('decodeImage takes the bytes of a file, as a Buffer or Uint8Array');
  if (![0, 1, 3, 4].includes(channels)) throw new RangeError(`channels must be 0, 1, 3 or 4, but is ${channels}`);
  if (dtype !== 'int32' && dtype !== 'uint16') throw new RangeError(`dtype must be int32 or uint16, but is ${dtype}`);
  const backend = tf.backend();
  const { handle, shape } = addon.decodeImage(contents, channels, dtype === 'uint16', Boolean(expandAnimations));
  if (backend instanceof TensoriteBackend) return tf.engine().makeTensorFromTensorInfo(backend.adopt(handle, shape, 'int32'));
  try {
    return tf.tensor(read(handle, 'int32'), shape, 'int32');
  } finally {
    addon.free(handle);
  }
}

exports.decodeImage = decodeImage;
exports.fileSystem = files.fileSystem;
