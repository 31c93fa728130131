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

/** The flag that lets graph models run whole. It exists wherever the back end does, so that any program may set it. */
const WHOLE_GRAPHS = 'TENSORITE_WHOLE_GRAPHS';
tf.env().registerFlag(WHOLE_GRAPHS, () => true);

/** @type {WeakSet<object>} */
const ownKernels = new WeakSet();

/** Whether the program has put a kernel of its own in place of one of ours. */
const hasReplacedKernel = () => Object.keys(kernels).some((name) => !ownKernels.has(tf.getKernel(name, tf.getBackend())?.kernelFunc));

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
    ownKernels.add(kernelFunc);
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

module.exports = { WHOLE_GRAPHS, hasReplacedKernel, register, registerAsDefault };
