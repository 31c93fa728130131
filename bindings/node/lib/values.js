// Converts a model's inputs and outputs between JavaScript's forms and native buffers.
'use strict';
const { addon, DTYPE_CODES, arrayOf, read, write } = require('./native');

const isTensor = (value) => value?.dataId !== undefined && typeof value.dataSync === 'function';
const isPlain = (value) => ArrayBuffer.isView(value) || Array.isArray(value);
const isShaped = (value) => isPlain(value?.data) && Array.isArray(value.shape);
const isInput = (value) => ArrayBuffer.isView(value) || isTensor(value) || isShaped(value);

/** The type that TF.js holds a type in. */
function tfjsType(dtype) {
  if (/int\d/.test(dtype)) return 'int32';
  if (dtype.includes('float')) return 'float32';
  return dtype === 'complex128' ? 'complex64' : dtype;
}

const elementCount = (data, dtype) => (dtype.startsWith('complex') ? data.length / 2 : data.length);

/** The declared shape, with its first open size set so that it has `count` elements and the others 1. */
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

function checkArray(data, port) {
  const { dtype } = port;
  const given = data[Symbol.toStringTag] ?? data.constructor.name;
  const wanted = dtype === 'string' ? 'Array' : arrayOf(dtype).name;
  if (given === wanted || (given === 'Uint8ClampedArray' && wanted === 'Uint8Array')) return;
  const advice = port.quantization && given.startsWith('Float') ? '; quantize the values first' : '';
  throw new TypeError(`it holds ${dtype} and takes a ${wanted}, but got a ${given}${advice}`);
}

function storeTensor(tensor, dtype = tensor.dtype) {
  if (tfjsType(dtype) !== tensor.dtype) throw new TypeError(`it takes ${tfjsType(dtype)} tensors, but got ${tensor.dtype}`);
  const handle = write(dtype === 'string' ? tensor.dataSync().map(String) : tensor.dataSync(), tensor.dtype);
  try {
    addon.convert(handle, DTYPE_CODES[dtype]);
  } catch (error) {
    addon.free(handle);
    throw error;
  }
  return { handle, dtype, shape: tensor.shape };
}

/** Copies an input into a native buffer, which the caller must free. */
function store(value, port) {
  if (isTensor(value)) return storeTensor(value, port.dtype);
  if (!isInput(value)) throw new TypeError('expected a typed array, {data, shape} or a TF.js tensor');
  const data = isShaped(value) ? value.data : value;
  const dtype = port.dtype ?? 'float32';
  checkArray(data, { ...port, dtype });
  const shape = isShaped(value) ? value.shape : impliedShape(port.shape, elementCount(data, dtype));
  const valid = shape.every((size) => Number.isSafeInteger(size) && size >= 0);
  if (!valid || shape.reduce((product, size) => product * size, 1) !== elementCount(data, dtype)) {
    throw new RangeError(`shape [${shape}] does not suit ${elementCount(data, dtype)} values`);
  }
  return { handle: write(data, dtype), dtype, shape };
}

function toArray({ handle, dtype }) {
  const data = read(handle, dtype);
  return dtype === 'string' ? data.map((bytes) => new TextDecoder().decode(bytes)) : data;
}

const toShaped = (output) => ({ data: toArray(output), shape: output.shape, dtype: output.dtype });

function toTensor({ handle, dtype: own, shape }) {
  const tf = require('@tensorflow/tfjs-core');
  const dtype = tfjsType(own);
  addon.convert(handle, DTYPE_CODES[dtype]);
  const data = read(handle, dtype);
  if (dtype !== 'complex64') return tf.tensor(data, shape, dtype);
  return tf.tidy(() => tf.complex(...tf.unstack(tf.tensor(data, [...shape, 2]), -1)));
}

/** What turns an output into the form that `input` has. */
function converterLike(input) {
  if (isTensor(input)) return toTensor;
  return ArrayBuffer.isView(input) ? toArray : toShaped;
}

module.exports = { converterLike, isInput, store };
