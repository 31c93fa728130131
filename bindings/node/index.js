// Whole models, each run as one optimised graph. TF.js is loaded only if a caller passes its tensors.
'use strict';
/** @import { Runner, Stored } from './lib/types' */
const { isAnyArrayBuffer } = require('node:util').types;
const { loadLanguageModel } = require('./lib/chat');
const { addon, bytesOf } = require('./lib/native');
const { ops } = require('./lib/ops');
const { pathOf } = require('./lib/paths');
const { converterLike, isInput, release, store } = require('./lib/values');

const MAX_THREADS = 1024;
const LIMITS = ['memory', 'rank', 'nesting', 'jsonDepth', 'timeoutMs'];

/** @param {string} name @param {import('./index').Port[]} ports @param {string} what */
function positionOf(name, ports, what) {
  const names = ports.map((port) => port.name);
  if (!names.includes(name)) throw new TypeError(`the model's ${what} are ${JSON.stringify(names)}, not ${JSON.stringify(name)}`);
  return names.indexOf(name);
}

class Model {
  #runner;

  /** Settles when the asynchronous runs so far have. They take turns, since a model may keep state. */
  #idle = Promise.resolve();

  /** @type {Map<number, number>} The position of each input that is bound in place, and that of its output. */
  #bound = new Map();

  /** @param {Runner} runner */
  constructor(runner) {
    this.#runner = runner;
    const { inputs, outputs, signatures } = runner.describe();
    this.inputs = inputs;
    this.outputs = outputs;
    this.signatures = signatures;
  }

  /** @param {any} inputs */
  predict(inputs) {
    const { stored, wanted, finish } = this.#begin(inputs);
    try {
      return finish(this.#runner.predict(stored, wanted));
    } finally {
      release(stored);
    }
  }

  /** @param {any} inputs */
  async predictAsync(inputs) {
    const { stored, wanted, finish } = this.#begin(inputs);
    const run = this.#idle.then(() => this.#runner.predictAsync(stored, wanted));
    this.#idle = Promise.allSettled([run]).then(() => {});
    try {
      return finish(await run);
    } finally {
      release(stored);
    }
  }

  /** @param {string} input @param {string} output */
  bindInPlace(input, output) {
    const [from, to] = [positionOf(input, this.inputs, 'inputs'), positionOf(output, this.outputs, 'outputs')];
    this.#runner.bindInPlace(from, to);
    this.#bound.set(from, to);
  }

  /** @param {string} name */
  output(name) {
    const stored = this.#runner.output(positionOf(name, this.outputs, 'outputs'));
    try {
      return converterLike(undefined)(stored[0]);
    } finally {
      release(stored);
    }
  }

  share() {
    return { sharedModel: this.#runner.share() };
  }

  reset() {
    this.#runner.reset();
  }

  dispose() {
    this.#runner.dispose();
  }

  /**
   * Copies the inputs, and gives a function that shapes the outputs to match.
   * @param {any} inputs
   */
  #begin(inputs) {
    const names = this.inputs.map(({ name }) => name);
    const named = typeof inputs === 'object' && inputs !== null && !Array.isArray(inputs) && !isInput(inputs);
    const list = named ? [] : [inputs ?? []].flat();
    /** @type {(name: string, index: number) => boolean} */
    const isGiven = (name, index) => !this.#bound.has(index) || (named ? name in inputs : list.length === names.length);
    const given = names.filter(isGiven);
    if (named && (Object.keys(inputs).length !== given.length || !given.every((name) => name in inputs))) {
      throw new TypeError(`the model takes the inputs ${JSON.stringify(given)}, but got ${JSON.stringify(Object.keys(inputs))}`);
    }
    const values = named ? given.map((name) => inputs[name]) : list;
    if (values.length !== given.length) {
      throw new TypeError(`the model takes the inputs ${JSON.stringify(given)}, but got ${values.length} values`);
    }

    /** @type {(Stored | null)[]} */
    const stored = [];
    try {
      let next = 0;
      this.inputs.forEach((port, index) => stored.push(isGiven(port.name, index) ? store(values[next++], port) : null));
    } catch (/** @type {any} */ error) {
      release(stored);
      throw new error.constructor(`input ${JSON.stringify(names[stored.length])}: ${error.message}`);
    }
    // A copy of a bound output would cost what binding it saves.
    const kept = new Set(this.#bound.values());
    const wanted = [...this.outputs.keys()].filter((position) => !kept.has(position));
    /** @param {Stored[]} outputs */
    const finish = (outputs) => {
      try {
        const results = outputs.map(converterLike(values[0]));
        if (named) return Object.fromEntries(wanted.map((position, index) => [this.outputs[position].name, results[index]]));
        return results.length === 1 ? results[0] : results;
      } finally {
        release(outputs);
      }
    };
    return { stored, wanted, finish };
  }
}

/** @param {unknown} value @param {string} what */
function toBytes(value, what) {
  if (ArrayBuffer.isView(value)) return bytesOf(value);
  if (isAnyArrayBuffer(value)) return new Uint8Array(value);
  throw new TypeError(`${what}, but got ${value === null ? 'null' : typeof value}`);
}

/** @param {any} source @param {import('./index').LoadOptions} options */
function loadModel(source, { threads, signature, weights, limits, ...unknown } = {}) {
  const [stray] = Object.keys(unknown);
  if (stray) throw new TypeError(`the options are threads, signature, weights and limits, not ${JSON.stringify(stray)}`);
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS)) {
    throw new RangeError(`threads must be an integer from 1 to ${MAX_THREADS}, but is ${threads}`);
  }
  for (const [name, value = 0] of Object.entries(limits ?? {})) {
    if (!LIMITS.includes(name)) throw new TypeError(`the limits are ${LIMITS.join(', ')}, not ${JSON.stringify(name)}`);
    if (typeof value !== 'number' || !(value >= 0)) throw new RangeError(`limits.${name} must be 0 or more, but is ${value}`);
  }
  const options = { threads, signature, limits };
  if (typeof source?.sharedModel === 'number') {
    if (limits) throw new TypeError('a shared model keeps the limits that it was loaded with');
    return new Model(addon.Runner.fromShared(source.sharedModel, options));
  }
  if (typeof source === 'string' || source instanceof URL) {
    if (/^https?:\/\//.test(`${source}`)) throw new TypeError(`${source}: fetch the model first, and pass its bytes`);
    return new Model(addon.Runner.fromPath(pathOf(`${source}`), options));
  }
  const bytes = toBytes(source, 'a model is a path or bytes');
  const isJson = /^\s*\{\s*"/.test(new TextDecoder().decode(bytes.subarray(0, 64)));
  if (isJson && weights === undefined) throw new TypeError('the bytes of a model.json need the option "weights"');
  const shards = weights && Buffer.concat([weights].flat().map((shard) => toBytes(shard, 'weights are bytes')));
  return new Model(addon.Runner.fromBytes(bytes, shards, options));
}

exports.loadLanguageModel = loadLanguageModel;
exports.loadModel = loadModel;
exports.ops = ops;
