// The JavaScript arrays that hold each type.
'use strict';
/** @import { ArrayType } from './types' */

/**
 * Bits for narrow floats, and pairs for complex numbers.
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

/** @param {ArrayBufferView} view */
const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/** @param {any} value @param {string} what What the value should be, for the error. */
function toBytes(value, what) {
  if (ArrayBuffer.isView(value)) return bytesOf(value);
  // `instanceof` would miss the buffers of another realm.
  if (/^(Shared)?ArrayBuffer$/.test(value?.[Symbol.toStringTag])) return new Uint8Array(value);
  throw new TypeError(`${what}, but got ${value === null ? 'null' : value?.[Symbol.toStringTag] ?? typeof value}`);
}

/** @param {Uint8Array[]} parts */
function joinBytes(parts) {
  if (parts.length === 1) return parts[0];
  const joined = new Uint8Array(parts.reduce((total, part) => total + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

/**
 * A count, one more offset than that, and then the bytes.
 * @param {ArrayLike<string | Uint8Array | undefined>} strings
 */
function packStrings(strings) {
  const offsets = new Int32Array(strings.length + 2);
  offsets.set([strings.length, offsets.byteLength]);
  const encoder = new TextEncoder();
  const parts = Array.from(strings, (text = '') => (typeof text === 'string' ? encoder.encode(text) : text ?? new Uint8Array()));
  parts.forEach((part, index) => { offsets[index + 2] = offsets[index + 1] + part.length; });
  return joinBytes([bytesOf(offsets), ...parts]);
}

/** @param {Uint8Array} bytes */
function unpackStrings(bytes) {
  const offsets = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
  return Array.from({ length: offsets[0] }, (_, index) => bytes.slice(offsets[index + 1], offsets[index + 2]));
}

module.exports = { ARRAYS, arrayOf, bytesOf, joinBytes, packStrings, toBytes, unpackStrings };
