// Loads the addon, and moves data in and out of the buffers that it holds by handle.
'use strict';
/** @import { TypedArray } from '../index' */
/** @import { Addon } from './types' */
const fs = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');

/**
 * In a bundle this code has left its package, so the addon may lie beside the bundle or in the installed package.
 * @returns {Addon}
 */
function loadAddon() {
  const name = `tensorite.${process.platform}-${process.arch}.node`;
  const here = typeof __dirname === 'string' ? __dirname : path.dirname(process.argv[1]);
  const load = createRequire(path.join(here, name));
  const installed = (load.resolve.paths('tensorite') ?? []).map((folder) => path.join(folder, 'tensorite'));
  const file = [path.dirname(here), here, ...installed].map((folder) => path.join(folder, name)).find(fs.existsSync);
  if (file) return load(file);
  throw new Error(
    `${name} is missing: run "npm run build" in Tensorite's bindings/node on this platform, or copy it beside the bundle in ${here}`,
  );
}

const addon = loadAddon();
const DTYPE_NAMES = addon.dtypeNames();
const DTYPE_CODES = Object.fromEntries(DTYPE_NAMES.map((name, code) => [name, code]));

/** @typedef {{ new (source: any): TypedArray, BYTES_PER_ELEMENT: number }} ArrayType */

/**
 * The array that holds each type: bits for narrow floats, and pairs for complex numbers.
 * @type {Record<string, ArrayType>}
 */
const ARRAYS = {
  bool: Uint8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float16: Uint16Array, bfloat16: Uint16Array, float32: Float32Array, float64: Float64Array,
  complex64: Float32Array, complex128: Float64Array,
};

/**
 * Other types travel as their bytes.
 * @param {string} dtype
 */
const arrayOf = (dtype) => ARRAYS[dtype] ?? Uint8Array;

// V8 keeps a small typed array on its own heap until native code looks at it, which is slow. So those are copied.
const staging = new Uint8Array(256);
const stagingViews = new Map(Object.values(ARRAYS).map((Type) => [Type, new Type(staging.buffer)]));
/** @type {(Type: ArrayType) => any} */
const stagingView = (Type) => stagingViews.get(Type);

/** @param {ArrayBufferView} view */
const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/**
 * A count, one more offset than that, and then the bytes.
 * @param {ArrayLike<string | Uint8Array | undefined>} strings
 */
function packStrings(strings) {
  const offsets = new Int32Array(strings.length + 2);
  offsets.set([strings.length, offsets.byteLength]);
  const parts = Array.from(strings, (text) => (typeof text === 'string' ? Buffer.from(text) : text ?? Buffer.alloc(0)));
  parts.forEach((part, index) => { offsets[index + 2] = offsets[index + 1] + part.length; });
  return Buffer.concat([bytesOf(offsets), ...parts]);
}

/** @param {Uint8Array} bytes */
function unpackStrings(bytes) {
  const offsets = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
  return Array.from({ length: offsets[0] }, (_, index) => bytes.slice(offsets[index + 1], offsets[index + 2]));
}

/**
 * Copies values into a new buffer, and gives its handle. Strings may be text or bytes.
 * @param {any} values @param {string} dtype
 */
function write(values, dtype) {
  const Type = arrayOf(dtype);
  let array = dtype === 'string' ? packStrings(values) : values;
  if (!(array instanceof Type)) array = new Type(array);
  const small = array.byteLength <= staging.length;
  if (small) stagingView(Type).set(array);
  return addon.write(DTYPE_CODES[dtype], small ? staging : bytesOf(array), array.byteLength);
}

/**
 * A copy of a buffer's values. Strings are bytes.
 * @param {number} handle @param {string} dtype @returns {any}
 */
function read(handle, dtype) {
  const Type = arrayOf(dtype);
  const byteLength = addon.read(handle, staging);
  let array;
  if (byteLength <= staging.length) {
    array = stagingView(Type).slice(0, byteLength / Type.BYTES_PER_ELEMENT);
  } else {
    array = new Type(Buffer.allocUnsafeSlow(byteLength).buffer);
    addon.read(handle, bytesOf(array));
  }
  return dtype === 'string' ? unpackStrings(array) : array;
}

module.exports = { addon, DTYPE_CODES, DTYPE_NAMES, arrayOf, bytesOf, read, write };
