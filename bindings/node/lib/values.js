// The forms that a model's inputs and outputs take in JavaScript.
'use strict';
/** @import { Input, Port, Shaped, TensorLike } from '../index' */
/** @import { DataType, Values } from './types' */
const { arrayOf } = require('./arrays');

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
  return value?.dtype ?? (Array.isArray(data) ? 'string' : held);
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

/**
 * Checks an input against its port. The data is not copied.
 * @param {Input} value @param {Port} port @returns {Values}
 */
function valuesOf(value, port) {
  const { name } = port;
  if (isTensor(value)) {
    const { dtype = value.dtype } = port;
    if (tfjsType(dtype) !== value.dtype) throw new TypeError(`it takes ${tfjsType(dtype)} tensors, but got ${value.dtype}`);
    return { name, data: value.dataSync(), held: value.dtype, dtype, shape: value.shape };
  }
  if (!isInput(value)) throw new TypeError('expected a typed array, {data, shape} or a TF.js tensor');
  const data = isShaped(value) ? value.data : value;
  const dtype = port.dtype ?? 'float32';
  checkArray(data, dtype, port);
  const shape = isShaped(value) ? [...value.shape] : impliedShape(port.shape, elementCount(data, dtype));
  const valid = shape.every((size) => Number.isSafeInteger(size) && size >= 0);
  if (!valid || shape.reduce((product, size) => product * size, 1) !== elementCount(data, dtype)) {
    throw new RangeError(`shape [${shape}] does not suit ${elementCount(data, dtype)} values`);
  }
  return { name, data, dtype, shape };
}

/** @param {Values} output */
const toArray = ({ data, dtype }) =>
  (dtype === 'string' ? data.map((/** @type {Uint8Array} */ bytes) => new TextDecoder().decode(bytes)) : data);

/** @param {Values} output */
const toShaped = (output) => ({ data: toArray(output), shape: output.shape, dtype: output.dtype });

/** @param {Values} output In a type that TF.js has. */
function toTensor({ data, dtype, shape }) {
  // Every copy of TF.js shares this engine, so a program without TF.js needs none to be bundled.
  const engine = Reflect.get(globalThis, '_tfengine');
  if (dtype !== 'complex64') return engine.makeTensor(data, shape, dtype);
  return engine.tidy(() => {
    const [real, imag] = [0, 1].map((part) => Float32Array.from({ length: data.length / 2 }, (_, at) => data[2 * at + part]));
    return engine.runKernel('Complex', { real: engine.makeTensor(real, shape), imag: engine.makeTensor(imag, shape) });
  });
}

/**
 * What turns an output into the form that `input` has.
 * @param {unknown} input @returns {(output: Values) => any}
 */
function converterLike(input) {
  if (isTensor(input)) return toTensor;
  return ArrayBuffer.isView(input) ? toArray : toShaped;
}

module.exports = { converterLike, isInput, isTensor, ownType, tfjsType, valuesOf };
