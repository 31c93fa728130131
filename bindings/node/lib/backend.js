// The TF.js back end: it counts references to an engine's buffers, and sends kernel calls to it.
'use strict';
/** @import { Attrs, DataType, Operand, TensorInfo } from './types' */
/** @import { Store } from './store' */
const tf = require('@tensorflow/tfjs-core');

const ABSENT = -1;
// A call and then its reply, laid out as crates/tfjs-backend/src/message.rs says.
let message = new Float64Array(1024);

/** @param {number} length */
function reserve(length) {
  if (length <= message.length) return;
  const longer = new Float64Array(2 * length);
  longer.set(message);
  message = longer;
}

/** @param {number} start @param {number} tag @param {number[]} shape @param {readonly number[]} values */
function putOperand(start, tag, shape, values) {
  reserve(start + 2 + shape.length + values.length);
  let at = start;
  message[at++] = tag;
  message[at++] = shape.length;
  for (let axis = 0; axis < shape.length; axis++) message[at++] = shape[axis];
  for (let index = 0; index < values.length; index++) message[at++] = values[index];
  return at;
}

/** @type {number[]} */
const NONE = [];

class TensoriteBackend extends tf.KernelBackend {
  /** @type {tf.DataStorage<{ handle: number, dtype: DataType, refCount: number }>} */
  data = new tf.DataStorage(this, tf.engine());

  /**
   * By handle, whether the buffer is this back end's to free.
   * @type {boolean[]}
   */
  owns = [];

  /** @type {Map<string, number>} */
  kernelNumbers = new Map();

  /** @param {Store} store */
  constructor(store) {
    super();
    this.store = store;
  }

  /** @param {object} dataId @param {number} handle @param {DataType} dtype @param {number} refCount */
  keep(dataId, handle, dtype, refCount) {
    this.data.set(dataId, { handle, dtype, refCount });
    this.owns[handle] = true;
  }

  /** @param {object} dataId */
  handleOf(dataId) {
    const { handle } = this.data.get(dataId);
    if (!this.owns[handle]) throw new Error('the tensor was freed when its back end was removed');
    return handle;
  }

  /**
   * Takes over a native buffer.
   * @param {number} handle @param {number[]} shape @param {DataType} dtype @returns {TensorInfo}
   */
  adopt(handle, shape, dtype) {
    const dataId = {};
    this.keep(dataId, handle, dtype, 1);
    return { dataId, shape, dtype };
  }

  /**
   * The same data under a shape.
   * @param {TensorInfo} x @returns {TensorInfo}
   */
  share(x, shape = x.shape) {
    this.incRef(x.dataId);
    return { dataId: x.dataId, shape, dtype: x.dtype };
  }

  /**
   * Runs a native kernel and gives its results, the first converted to `dtype` if that is given.
   * An operand is a tensor, a number, a flat array, `{values, shape, dtype}`, or missing.
   * @param {string} kernel @param {Operand[]} operands @param {DataType | null} [dtype] @param {Attrs} [attrs]
   */
  runAll(kernel, operands, dtype, attrs) {
    const { kernelNumbers, store: { engine, dtypeCodes, dtypeNames } } = this;
    if (!kernelNumbers.has(kernel)) kernelNumbers.set(kernel, engine.findKernel(kernel));
    message[0] = /** @type {number} */ (kernelNumbers.get(kernel));
    message[1] = dtype == null ? ABSENT : dtypeCodes[dtype];
    let length = 2;
    for (const operand of operands) length = this.put(length, operand);

    length = engine.run(message, length, attrs && JSON.stringify(attrs));
    if (length > message.length) {
      reserve(length);
      engine.reply(message);
    }
    const results = [];
    for (let at = 0; at < length; at += 3 + message[at + 2]) {
      const shape = [];
      for (let axis = 0; axis < message[at + 2]; axis++) shape.push(message[at + 3 + axis]);
      results.push(this.adopt(message[at], shape, /** @type {DataType} */ (dtypeNames[message[at + 1]])));
    }
    return results;
  }

  /**
   * `runAll` for a kernel with one result.
   * @param {string} kernel @param {Operand[]} operands @param {DataType | null} [dtype] @param {Attrs} [attrs]
   */
  run(kernel, operands, dtype, attrs) {
    return this.runAll(kernel, operands, dtype, attrs)[0];
  }

  /** @param {string} dtype */
  literalTag(dtype) {
    return -2 - this.store.dtypeCodes[dtype];
  }

  /** @param {number} at @param {Operand} operand */
  put(at, operand) {
    if (operand == null) {
      reserve(at + 1);
      message[at] = ABSENT;
      return at + 1;
    }
    if (typeof operand !== 'object') return putOperand(at, this.literalTag('float64'), NONE, [Number(operand)]);
    if ('dataId' in operand) return putOperand(at, this.handleOf(operand.dataId), operand.shape, NONE);
    if ('dtype' in operand) return putOperand(at, this.literalTag(operand.dtype), operand.shape, operand.values);
    return putOperand(at, this.literalTag('float64'), [operand.length], operand);
  }

  /**
   * Gives `use(x)`, and then drops one reference to `x`.
   * @template T
   * @param {TensorInfo} x @param {(x: TensorInfo) => T} use
   */
  using(x, use) {
    try {
      return use(x);
    } finally {
      this.disposeData(x.dataId);
    }
  }

  /** @param {number[]} shape @param {DataType} dtype @param {unknown} values */
  makeTensorInfo(shape, dtype, values) {
    return this.adopt(this.store.write(values, dtype), shape, dtype);
  }

  /** @param {unknown} values @param {number[]} shape @param {DataType} dtype */
  write(values, shape, dtype) {
    return this.makeTensorInfo(shape, dtype, values).dataId;
  }

  /** @param {object} dataId @param {unknown} values @param {number[]} shape @param {DataType} dtype @param {number} refCount */
  move(dataId, values, shape, dtype, refCount) {
    this.keep(dataId, this.store.write(values, dtype), dtype, refCount);
  }

  /** @param {object} dataId */
  readSync(dataId) {
    return this.store.read(this.handleOf(dataId), this.data.get(dataId).dtype);
  }

  /** @param {object} dataId */
  async read(dataId) {
    return this.readSync(dataId);
  }

  /** @param {object} dataId */
  refCount(dataId) {
    return this.data.has(dataId) ? this.data.get(dataId).refCount : 0;
  }

  /** @param {object} dataId */
  incRef(dataId) {
    this.data.get(dataId).refCount++;
  }

  /** @param {object} dataId */
  disposeData(dataId, force = false) {
    if (!this.data.has(dataId)) return true;
    const entry = this.data.get(dataId);
    if (--entry.refCount > 0 && !force) return false;
    if (this.owns[entry.handle]) this.store.engine.free(entry.handle);
    this.owns[entry.handle] = false;
    this.data.delete(dataId);
    return true;
  }

  numDataIds() {
    return this.data.numDataIds();
  }

  memory() {
    return { unreliable: false, numNativeBytes: this.store.engine.liveBytes() };
  }

  /** @param {() => void} work */
  async time(work) {
    const start = tf.util.now();
    work();
    return { kernelMs: tf.util.now() - start };
  }

  /** @returns {32} */
  floatPrecision() {
    return 32;
  }

  /** TF.js calls this when it removes the back end, and leaves the remaining tensors to it. */
  dispose() {
    this.owns.forEach((owned, handle) => owned && this.store.engine.free(handle));
    this.owns = [];
  }
}

module.exports = { TensoriteBackend };
