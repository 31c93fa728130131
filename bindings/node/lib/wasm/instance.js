// An instance of the WebAssembly module as an engine. bindings/web/src/exports.rs is the other half.
'use strict';
/** @import { TypedArray } from '../../index' */
/** @import { ArrayType, Engine, Stored } from '../types' */
const { bytesOf } = require('../arrays');

/** The pages of 64 KiB that the module starts with, which hold its stack and its constants. */
const FIRST_PAGES = 48;

/** @param {boolean} shared */
function createMemory(shared, initial = FIRST_PAGES) {
  // A phone may refuse to set aside all 4 GiB of addresses.
  for (let maximum = 65536; ; maximum /= 2) {
    try {
      return new WebAssembly.Memory({ initial, maximum, shared });
    } catch (cause) {
      if (maximum <= Math.max(4096, initial)) throw new RangeError('there is no memory left for another model', { cause });
    }
  }
}

/** @param {WebAssembly.Memory} memory @param {(job: number, stack: number) => void} spawn */
const importsOf = (memory, spawn) => ({ env: { memory, spawn, now: () => performance.now() } });

/** A float travels as text, since JSON lacks infinities and NaN. Minus zero stays a float. @param {unknown} value */
function encodeArgument(value) {
  if (typeof value !== 'number' || (Number.isInteger(value) && Math.abs(value) < 2 ** 63 && !Object.is(value, -0))) return value;
  return { float: Object.is(value, -0) ? '-0' : `${value}` };
}

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/** @implements {Engine} */
class Instance {
  /** @type {any} */
  #exports;

  #stackTop;

  #answerAt;

  #inbox = { at: 0, length: 0 };

  /** Whether a call ended in a trap, after which a model's state is unknown. */
  hasTrapped = false;

  /**
   * @param {WebAssembly.Instance} instance @param {WebAssembly.Memory} memory
   * @param {{ threads: number } | { localsAt: number }} origin A new engine, or one that another thread made.
   */
  constructor({ exports }, memory, origin) {
    this.#exports = exports;
    this.memory = memory;
    this.#stackTop = this.#exports.__stack_pointer.value;
    if ('threads' in origin) this.#exports.start(origin.threads, this.#exports.__tls_size.value, Math.random());
    else this.#exports.__tls_base.value = origin.localsAt;
    /** @type {number} The address of the thread-local data, which goes with the engine from thread to thread. */
    this.localsAt = this.#exports.__tls_base.value;
    this.#answerAt = this.#exports.answer();
  }

  /** @param {(a?: number, b?: number) => number} entry @param {number} [a] @param {number} [b] */
  #enter(entry, a, b) {
    let outcome;
    try {
      outcome = entry(a, b);
    } catch (cause) {
      this.#trapped(cause);
    }
    return this.#checked(outcome);
  }

  /** @param {unknown} cause @returns {never} */
  #trapped(cause) {
    this.hasTrapped = true;
    this.#exports.__stack_pointer.value = this.#stackTop;
    throw new Error('the engine ran out of memory, or met an internal error', { cause });
  }

  /** @param {any} outcome @returns {number} */
  #checked(outcome) {
    if (outcome < 0) throw new Error(this.#answerText());
    return outcome;
  }

  /** Valid until the next call. */
  #answer() {
    const { buffer } = this.memory;
    const place = new Uint32Array(buffer, this.#answerAt, 2);
    return new Uint8Array(buffer, place[0], place[1]);
  }

  /** The decoder refuses shared memory, hence the copy. */
  #answerText() {
    return decoder.decode(this.#answer().slice());
  }

  /** Another thread has used the engine, and may have moved the inbox. */
  forgetInbox() {
    this.#inbox.length = 0;
  }

  /** @param {number} length @returns {number} the address */
  #reserve(length) {
    if (length > this.#inbox.length) {
      const room = Math.max(2 * length, 1024);
      this.#inbox = { at: this.#enter(this.#exports.inbox, room), length: room };
    }
    return this.#inbox.at;
  }

  /** @param {unknown[]} call @returns {number} its length in the inbox */
  #post(call) {
    const text = encoder.encode(JSON.stringify(call));
    const at = this.#reserve(text.length);
    new Uint8Array(this.memory.buffer, at, text.length).set(text);
    return text.length;
  }

  /** @param {string} name @param {unknown[]} args @returns {any} */
  call(name, ...args) {
    this.#enter(this.#exports.call, this.#post([name, ...args]));
    return JSON.parse(this.#answerText());
  }

  /** A call that an import may suspend. No other may be made meanwhile. @param {string} name @param {unknown[]} args */
  async callAsync(name, ...args) {
    const entry = /** @type {any} */ (WebAssembly).promising(this.#exports.call);
    this.#checked(await entry(this.#post([name, ...args])).catch((/** @type {unknown} */ cause) => this.#trapped(cause)));
    return JSON.parse(this.#answerText());
  }

  /** Joins bytes into one buffer, and gives its handle. @param {Uint8Array[]} parts */
  writeBytes(parts) {
    const handle = this.#enter(this.#exports.allocate, parts.reduce((total, part) => total + part.length, 0));
    const target = this.#answer();
    let at = 0;
    for (const part of parts) {
      target.set(part, at);
      at += part.length;
    }
    return handle;
  }

  /** @param {number} dtype @param {TypedArray} array */
  writeArray(dtype, array) {
    return this.#enter(this.#exports.seal, this.writeBytes([bytesOf(array)]), dtype);
  }

  /** @param {number} handle @param {ArrayType} Type */
  readArray(handle, Type) {
    this.#enter(this.#exports.read, handle);
    return new Type(this.#answer().slice().buffer);
  }

  /** @param {number} handle @param {number} dtype */
  convert(handle, dtype) {
    this.#enter(this.#exports.convert, handle, dtype);
  }

  /** @param {number} handle */
  free(handle) {
    this.#enter(this.#exports.release, handle);
  }

  /** @param {Float64Array} message @param {number} length @param {string} [attrs] */
  run(message, length, attrs) {
    const text = attrs === undefined ? undefined : encoder.encode(attrs);
    const at = this.#reserve(8 * length + (text?.length ?? 0));
    const { buffer } = this.memory;
    const numbers = new Float64Array(buffer, at, length);
    for (let index = 0; index < length; index++) numbers[index] = message[index];
    if (text) new Uint8Array(buffer, at + 8 * length).set(text);
    this.#enter(this.#exports.run, length, text?.length ?? 0);
    return this.reply(message);
  }

  /** @param {Float64Array} message */
  reply(message) {
    const { buffer, byteOffset, length } = this.#answer();
    if (length <= message.byteLength) message.set(new Float64Array(buffer, byteOffset, length / 8));
    return length / 8;
  }

  dtypeNames() {
    return this.call('dtypeNames');
  }

  liveBytes() {
    return this.call('liveBytes');
  }

  /** @param {string} name */
  findKernel(name) {
    return this.call('findKernel', name);
  }

  opNames() {
    return this.call('opNames');
  }

  /** @param {string} name @param {Stored} x @param {unknown[]} args */
  callOp(name, x, args) {
    return this.call('callOp', name, x, args.map(encodeArgument));
  }
}

exports.Instance = Instance;
exports.createMemory = createMemory;
exports.importsOf = importsOf;
