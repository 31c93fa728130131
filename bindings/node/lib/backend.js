// The TF.js back end: it counts references to native buffers, and sends kernel calls to the addon.
'use strict';
const tf = require('@tensorflow/tfjs-core');
const { addon, DTYPE_CODES, DTYPE_NAMES, read, write } = require('./native');

const ABSENT = -1;
const kernelNumbers = new Map();
// A call and then its reply, laid out as src/backend.rs says.
let message = new Float64Array(1024);

function reserve(length) {
  if (length <= message.length) return;
  const longer = new Float64Array(2 * length);
  longer.set(message);
  message = longer;
}

function putOperand(start, tag, shape, values) {
  reserve(start + 2 + shape.length + values.length);
  let at = start;
  message[at++] = tag;
  message[at++] = shape.length;
  for (let axis = 0; axis < shape.length; axis++) message[at++] = shape[axis];
  for (let index = 0; index < values.length; index++) message[at++] = values[index];
  return at;
}

const NONE = [];
const literalTag = (dtype) => -2 - DTYPE_CODES[dtype];

class TensoriteBackend extends tf.KernelBackend {
  data = new tf.DataStorage(this, tf.engine());

  /** Takes over a native buffer. */
  adopt(handle, shape, dtype) {
    const dataId = {};
    this.data.set(dataId, { handle, dtype, refCount: 1 });
    return { dataId, shape, dtype };
  }

  /** The same data under a shape. */
  share(x, shape = x.shape) {
    this.incRef(x.dataId);
    return { dataId: x.dataId, shape, dtype: x.dtype };
  }

  /**
   * Runs a native kernel and gives its results, the first converted to `dtype` if that is given.
   * An operand is a tensor, a number, a flat array, `{values, shape, dtype}`, or missing.
   */
  runAll(kernel, operands, dtype, attrs) {
    if (!kernelNumbers.has(kernel)) kernelNumbers.set(kernel, addon.findKernel(kernel));
    message[0] = kernelNumbers.get(kernel);
    message[1] = dtype == null ? ABSENT : DTYPE_CODES[dtype];
    let length = 2;
    for (const operand of operands) length = this.put(length, operand);

    length = addon.run(message, length, attrs && JSON.stringify(attrs));
    if (length > message.length) {
      reserve(length);
      addon.reply(message);
    }
    const results = [];
    for (let at = 0; at < length; at += 3 + message[at + 2]) {
      const shape = [];
      for (let axis = 0; axis < message[at + 2]; axis++) shape.push(message[at + 3 + axis]);
      results.push(this.adopt(message[at], shape, DTYPE_NAMES[message[at + 1]]));
    }
    return results;
  }

  /** `runAll` for a kernel with one result. */
  run(kernel, operands, dtype, attrs) {
    return this.runAll(kernel, operands, dtype, attrs)[0];
  }

  put(at, operand) {
    if (operand == null) {
      reserve(at + 1);
      message[at] = ABSENT;
      return at + 1;
    }
    if (typeof operand !== 'object') return putOperand(at, literalTag('float64'), NONE, [operand]);
    if (operand.dataId) return putOperand(at, this.data.get(operand.dataId).handle, operand.shape, NONE);
    if (operand.dtype) return putOperand(at, literalTag(operand.dtype), operand.shape, operand.values);
    return putOperand(at, literalTag('float64'), [operand.length], operand);
  }

  /** Gives `use(x)`, and then drops one reference to `x`. */
  using(x, use) {
    try {
      return use(x);
    } finally {
      this.disposeData(x.dataId);
    }
  }

  makeTensorInfo(shape, dtype, values) {
    return this.adopt(write(values, dtype), shape, dtype);
  }

  write(values, shape, dtype) {
    return this.makeTensorInfo(shape, dtype, values).dataId;
  }

  move(dataId, values, shape, dtype, refCount) {
    this.data.set(dataId, { handle: write(values, dtype), dtype, refCount });
  }

  readSync(dataId) {
    const { handle, dtype } = this.data.get(dataId);
    return read(handle, dtype);
  }

  async read(dataId) {
    return this.readSync(dataId);
  }

  refCount(dataId) {
    return this.data.has(dataId) ? this.data.get(dataId).refCount : 0;
  }

  incRef(dataId) {
    this.data.get(dataId).refCount++;
  }

  disposeData(dataId, force = false) {
    if (!this.data.has(dataId)) return true;
    const entry = this.data.get(dataId);
    if (--entry.refCount > 0 && !force) return false;
    addon.free(entry.handle);
    this.data.delete(dataId);
    return true;
  }

  numDataIds() {
    return this.data.numDataIds();
  }

  memory() {
    return { unreliable: false, numNativeBytes: addon.liveBytes() };
  }

  async time(work) {
    const start = tf.util.now();
    work();
    return { kernelMs: tf.util.now() - start };
  }

  floatPrecision() {
    return 32;
  }

  /** Each buffer goes with its tensor, and there is nothing else to free. */
  dispose() {}
}

module.exports = { TensoriteBackend };
