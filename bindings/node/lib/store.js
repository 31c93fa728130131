// Moves data in and out of the buffers that an engine holds by handle.
'use strict';
/** @import { Engine, Stored, Values } from './types' */
const { arrayOf, packStrings, unpackStrings } = require('./arrays');
const { tfjsType } = require('./values');

class Store {
  /** @param {Engine} engine */
  constructor(engine) {
    this.engine = engine;
    this.dtypeNames = engine.dtypeNames();
    this.dtypeCodes = Object.fromEntries(this.dtypeNames.map((name, code) => [name, code]));
  }

  /**
   * Copies values into a new buffer, and gives its handle. Strings may be text or bytes.
   * @param {any} values @param {string} dtype
   */
  write(values, dtype) {
    const Type = arrayOf(dtype);
    const array = dtype === 'string' ? packStrings(values) : values;
    return this.engine.writeArray(this.dtypeCodes[dtype], array instanceof Type ? array : new Type(array));
  }

  /**
   * A copy of a buffer's values. Strings are bytes.
   * @param {number} handle @param {string} dtype @returns {any}
   */
  read(handle, dtype) {
    const array = this.engine.readArray(handle, arrayOf(dtype));
    return dtype === 'string' ? unpackStrings(/** @type {Uint8Array} */ (array)) : array;
  }

  /**
   * Copies values into a buffer, which the caller must release.
   * @param {Values} values @returns {Stored}
   */
  put({ data, dtype, shape, held = dtype, picture }) {
    const handle = this.write(data, held);
    try {
      if (held !== dtype) this.engine.convert(handle, this.dtypeCodes[dtype]);
    } catch (error) {
      this.engine.free(handle);
      throw error;
    }
    return { handle, dtype, shape, picture };
  }

  /**
   * Puts a model's inputs, all or none.
   * @param {(Values | null)[]} inputs
   */
  putInputs(inputs) {
    /** @type {(Stored | null)[]} */
    const stored = [];
    try {
      for (const input of inputs) stored.push(input && this.put(input));
      return stored;
    } catch (/** @type {any} */ error) {
      this.release(stored);
      throw new error.constructor(`input ${JSON.stringify(inputs[stored.length]?.name)}: ${error.message}`);
    }
  }

  /**
   * Copies the values out, and releases the buffers.
   * @param {Stored[]} stored @param {boolean} forTfjs Whether to give the types that TF.js has. @returns {Values[]}
   */
  take(stored, forTfjs) {
    try {
      return stored.map((tensor) => {
        const dtype = forTfjs ? this.convertForTfjs(tensor) : tensor.dtype;
        return { data: this.read(tensor.handle, dtype), dtype, shape: tensor.shape };
      });
    } finally {
      this.release(stored);
    }
  }

  /** Converts a buffer in place to a type that TF.js has, and gives that type. @param {Stored} stored */
  convertForTfjs({ handle, dtype: own }) {
    const dtype = tfjsType(own);
    if (dtype !== own) this.engine.convert(handle, this.dtypeCodes[dtype]);
    return dtype;
  }

  /** @param {(Stored | null)[]} stored */
  release(stored) {
    for (const tensor of stored) if (tensor) this.engine.free(tensor.handle);
  }
}

exports.Store = Store;
