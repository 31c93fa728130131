// Registers the back end and its kernels with TF.js.
'use strict';
const tf = require('@tensorflow/tfjs-core');
const { TensoriteBackend } = require('./backend');

const kernels = {
  ...require('./kernels/image').kernels,
  ...require('./kernels/irregular').kernels,
  ...require('./kernels/math').kernels,
  ...require('./kernels/shape').kernels,
  ...require('./kernels/window').kernels,
};

/**
 * Does nothing if the name is taken.
 * @param {import('./store').Store} store @param {string} backendName @param {number} priority
 * @param {object} [properties] What the back end has besides.
 */
function register(store, backendName, priority, properties) {
  if (tf.findBackendFactory(backendName)) return;
  tf.registerBackend(backendName, () => Object.assign(new TensoriteBackend(store), properties), priority);
  for (const [kernelName, kernel] of Object.entries(kernels)) {
    /** @type {(call: any) => ReturnType<tf.KernelFunc>} */
    const kernelFunc = ({ backend, inputs, attrs }) => kernel(backend, inputs, attrs ?? {});
    tf.registerKernel({ kernelName, backendName, kernelFunc });
  }
}

/**
 * Registers the back end `tensorite` above those of TF.js, and chooses it unless an op has already run on another.
 * @param {import('./store').Store} store
 */
function registerAsDefault(store) {
  register(store, 'tensorite', 4);
  if (!tf.getBackend()) tf.setBackend('tensorite');
}

module.exports = { register, registerAsDefault };
