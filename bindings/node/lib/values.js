// Converts a model's inputs and outputs between JavaScript's forms and native buffers.
'use strict';
/** @import { Input, Port, Shaped, TensorLike } from '../index' */
/** @import { DataType, Stored } from './types' */
const { addon, DTYPE_CODES, arrayOf, read, write } = require('./native');

/** @param {any} value @returns {value is TensorLike} */
const isTensor = (value) => value?.dataId !== undefined && typeof value.dataSync === 'function';
/** @param {unknown} value */
const isPlain = (value) => ArrayBuffer.isView(value) || Array.isArray(value);
/** @param {any} value @returns {value is Shaped} */
const isShaped = (value) => isPlain(value?.data) && Array.isArray(value.shape);
/** @param {unknown} value @returns {value is Input} */
const isInput = (value) => ArrayBuffer.isView(value) || isTensor(value) || isShaped(value);

/**
 * The type that TF.js holds a type in.
 * @param {string} dtype @returns {DataType}
 */
function tfjsType(dtype) {
  if (/int\d/.test(dtype)) return 'int32';
  if (dtype.includes('float')) return 'float32';
  return dtype === 'complex128' ? 'complex64' : /** @type {DataType} */ (dtype);
}

/**
 * The type that an input states, or else that its array holds.
 * @param {any} value @returns {string | undefined}
 */
function ownType(value) {
  const data = isShaped(value) ? value.data : value;
  const held = data?.[Symbol.toStringTag]?.replace(/Big|Clamped|Array/g, '').toLowerCase();
  const dtype = value?.dtype ?? (Array.isArray(data) ? 'string' : held);
  if (isInput(value) && !Object.hasOwn(DTYPE_CODES, dtype)) throw new TypeError(`there is no type ${dtype}`);
  return dtype;
}

/** @param {Shaped['data']} data @param {string} dtype */
const elementCount = (data, dtype) => (dtype.startsWith('complex') ? data.length / 2 : data.length);

/**
 * The declared shape, with its first open size set so that it has `count` elements and the others 1.
 * @param {number[] | undefined} declared @param {number} count
 */
function impliedShape(declared, count) {
  if (!declared || (declared.length === 0 && count !== 1)) return [count];
  const shape = declared.map(Math.abs);
  const fixed = shape.reduce((product, size) => product * size, 1);
  if (count === fixed) return shape;
  const open = declared.filter((size) => size < 0).length;
  if (open !== 1 || count % fixed !== 0) {
    throw new Error(`it has shape [${declared}], which ${count} values do not determine; pass {data, shape}`);
  }
  shape[declared.indexOf(-1)] = count / fixed;
  return shape;
}

/** @param {Shaped['data']} data @param {string} dtype @param {Port} port */
function checkArray(data, dtype, port) {
  const given = Array.isArray(data) ? 'Array' : data[Symbol.toStringTag];
  const wanted = dtype === 'string' ? 'Array' : arrayOf(dtype).name;
  if (given === 'Array' && wanted === 'Array' && !data.every((text) => typeof text === 'string')) {
    throw new TypeError('it holds strings, but got an array with other values');
  }
  if (given === wanted || (given === 'Uint8ClampedArray' && wanted === 'Uint8Array')) return;
  const advice = port.quantization && given.startsWith('Float') ? '; quantize the values first' : '';
  throw new TypeError(`it holds ${dtype} and takes a ${wanted}, but got a ${given}${advice}`);
}

/** @param {TensorLike} tensor */
function storeTensor(tensor, dtype = tensor.dtype) {
  if (tfjsType(dtype) !== tensor.dtype) throw new TypeError(`it takes ${tfjsType(dtype)} tensors, but got ${tensor.dtype}`);
  const handle = write(tensor.dataSync(), tensor.dtype);
  try {
    addon.convert(handle, DTYPE_CODES[dtype]);
  } catch (error) {
    addon.free(handle);
    throw error;
  }
  return { handle, dtype, shape: tensor.shape };
}

/**
 * Copies an input into a native buffer, which the caller must free.
 * @param {Input} value @param {Port} port @returns {Stored}
 */
function store(value, port) {
  if (isTensor(value)) return storeTensor(value, port.dtype);
  if (!isInput(value)) throw new TypeError('expected a typed array, {data, shape} or a TF.js tensor');
  const data = isShaped(value) ? value.data : value;
  const dtype = port.dtype ?? 'float32';
  checkArray(data, dtype, port);
  const shape = isShaped(value) ? value.shape : impliedShape(port.shape, elementCount(data, dtype));
  const valid = shape.every((size) => Number.isSafeInteger(size) && size >= 0);
  if (!valid || shape.reduce((product, size) => product * size, 1) !== elementCount(data, dtype)) {
    throw new RangeError(`shape [${shape}] does not suit ${elementCount(data, dtype)} values`);
  }
  return { handle: write(data, dtype), dtype, shape };
}

/** @param {Stored} output */
function toArray({ handle, dtype }) {
  const data = read(handle, dtype);
  return dtype === 'string' ? data.map((/** @type {Uint8Array} */ bytes) => new TextDecoder().decode(bytes)) : data;
}

/** @param {Stored} output */
const toShaped = (output) => ({ data: toArray(output), shape: output.shape, dtype: output.dtype });

function requireTfjs() {
  // Bundlers take a `require` within `try` as optional.
  try {
    return require('@tensorflow/tfjs-core');
  } catch (cause) {
    throw new Error('giving tensors back takes @tensorflow/tfjs-core, which is not installed beside Tensorite', { cause });
  }
}

/** @param {Stored} output */
function toTensor({ handle, dtype: own, shape }) {
  const tf = requireTfjs();
  const dtype = tfjsType(own);
  addon.convert(handle, DTYPE_CODES[dtype]);
  const data = read(handle, dtype);
  if (dtype !== 'complex64') return tf.tensor(data, shape, dtype);
  return tf.tidy(() => {
    const [real, imaginary] = tf.unstack(tf.tensor(data, [...shape, 2]), -1);
    return tf.complex(real, imaginary);
  });
}

/**
 * What turns an output into the form that `input` has.
 * @param {Input | undefined} input @returns {(output: Stored) => unknown}
 */
function converterLike(input) {
  if (isTensor(input)) return toTensor;
  return ArrayBuffer.isView(input) ? toArray : toShaped;
}

/** @param {(Stored | null)[]} stored */
const release = (stored) => stored.forEach((tensor) => tensor && addon.free(tensor.handle));

module.exports = { converterLike, isInput, ownType, release, store };
