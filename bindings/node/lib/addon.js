// Gives the addon's exports the shape that the rest of the package uses.
'use strict';
/** @import { Addon, ArrayType, NativeExports, NativeRunner, Runner } from './types' */
const { ARRAYS, bytesOf } = require('./arrays');
const { Store } = require('./store');

// V8 keeps a small typed array on its own heap until native code looks at it, which is slow. So those are copied.
const staging = new Uint8Array(256);
const stagingViews = new Map(Object.values(ARRAYS).map((Type) => [Type, new Type(staging.buffer)]));
/** @type {(Type: any) => any} */
const stagingView = (Type) => stagingViews.get(Type);

/** @param {NativeRunner} native @param {Store} store @returns {Runner} */
function adaptRunner(native, store) {
  return {
    describe: () => native.describe(),
    predict({ inputs, outputs, forTfjs }) {
      const stored = store.putInputs(inputs);
      try {
        return store.take(native.predict(stored, outputs), forTfjs);
      } finally {
        store.release(stored);
      }
    },
    prepare({ inputs, outputs, forTfjs }) {
      const stored = store.putInputs(inputs);
      return async () => {
        try {
          return store.take(await native.predictAsync(stored, outputs), forTfjs);
        } finally {
          store.release(stored);
        }
      };
    },
    bindInPlace: (input, output) => native.bindInPlace(input, output),
    output: (position) => store.take(native.output(position), false)[0],
    share: () => native.share(),
    reset: () => native.reset(),
    dispose: () => native.dispose(),
  };
}

/** @param {NativeExports} native */
function adapt(native) {
  /** @type {Addon} */
  const addon = {
    ...native,
    writeArray(dtype, array) {
      const view = array.byteLength <= staging.length && stagingView(array.constructor);
      if (view) view.set(array);
      return native.write(dtype, view ? staging : bytesOf(array), array.byteLength);
    },
    /** @param {number} handle @param {ArrayType} Type */
    readArray(handle, Type) {
      const byteLength = native.read(handle, staging);
      if (byteLength <= staging.length) return stagingView(Type).slice(0, byteLength / Type.BYTES_PER_ELEMENT);
      const array = new Type(Buffer.allocUnsafeSlow(byteLength).buffer);
      native.read(handle, bytesOf(array));
      return array;
    },
    openPath: (path, options) => adaptRunner(native.Runner.fromPath(path, options), store),
    openBytes: (bytes, weights, options) => adaptRunner(native.Runner.fromBytes(bytes, weights, options), store),
    openShared: (id, options) => adaptRunner(native.Runner.fromShared(id, options), store),
  };
  const store = new Store(addon);
  return addon;
}

module.exports = { adapt };
