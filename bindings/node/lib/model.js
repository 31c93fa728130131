// A whole model as a program sees it, whichever engine runs it.
'use strict';
/** @import { LoadOptions, Port } from '../index' */
/** @import { Run, Runner, Values } from './types' */
const { converterLike, isInput, isTensor, valuesOf } = require('./values');

const MAX_THREADS = 1024;
const LIMITS = ['memory', 'rank', 'nesting', 'jsonDepth', 'timeoutMs'];

/** @param {string} name @param {Port[]} ports @param {string} what */
function positionOf(name, ports, what) {
  const names = ports.map((port) => port.name);
  if (!names.includes(name)) throw new TypeError(`the model's ${what} are ${JSON.stringify(names)}, not ${JSON.stringify(name)}`);
  return names.indexOf(name);
}

function ignore() {}

class Model {
  #runner;

  /** Settles when the asynchronous runs so far have. They take turns, since a model may keep state. */
  #idle = Promise.resolve();

  /** @type {Map<number, number>} The position of each input that is bound in place, and that of its output. */
  #bound = new Map();

  #pictures;

  /**
   * @param {Runner} runner
   * @param {{ isPicture(value: unknown): boolean, pixelsOf(picture: any): Values }} [pictures] Where inputs may be pictures.
   */
  constructor(runner, pictures) {
    this.#runner = runner;
    this.#pictures = pictures;
    const { inputs, outputs, signatures } = runner.describe();
    this.inputs = inputs;
    this.outputs = outputs;
    this.signatures = signatures;
  }

  /** @param {any} inputs */
  predict(inputs) {
    const { run, finish } = this.#begin(inputs);
    return finish(this.#runner.predict(run));
  }

  /** @param {any} inputs */
  async predictAsync(inputs) {
    const { run, finish } = this.#begin(inputs);
    const outputs = this.#idle.then(this.#runner.prepare(run));
    this.#idle = outputs.then(ignore, ignore);
    return finish(await outputs);
  }

  /** @param {string} input @param {string} output */
  bindInPlace(input, output) {
    const [from, to] = [positionOf(input, this.inputs, 'inputs'), positionOf(output, this.outputs, 'outputs')];
    this.#runner.bindInPlace(from, to);
    this.#bound.set(from, to);
  }

  /** @param {string} name */
  output(name) {
    return converterLike(undefined)(this.#runner.output(positionOf(name, this.outputs, 'outputs')));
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
   * Checks the inputs, and gives a function that shapes the outputs to match.
   * @param {any} inputs
   */
  #begin(inputs) {
    const names = this.inputs.map(({ name }) => name);
    // A picture, a promise or a file has a tag of its own.
    const named = Object.prototype.toString.call(inputs) === '[object Object]' && !isInput(inputs);
    const list = named ? [] : [inputs ?? []].flat();
    /** @type {(name: string, index: number) => boolean} */
    const isGiven = (name, index) => !this.#bound.has(index) || (named ? name in inputs : list.length === names.length);
    const given = names.filter(isGiven);
    if (named && (Object.keys(inputs).length !== given.length || !given.every((name) => name in inputs))) {
      throw new TypeError(`the model takes the inputs ${JSON.stringify(given)}, but got ${JSON.stringify(Object.keys(inputs))}`);
    }
    const values = named ? given.map((name) => inputs[name]) : list;
    if (typeof values[0] === 'number') throw new TypeError('numbers go in a typed array, such as Float32Array.of(1, 2)');
    if (values.length !== given.length) {
      throw new TypeError(`the model takes the inputs ${JSON.stringify(given)}, but got ${values.length} values`);
    }

    let next = 0;
    const checked = this.inputs.map((port, index) => (isGiven(port.name, index) ? this.#valuesOf(values[next++], port) : null));
    // A copy of a bound output would cost what binding it saves.
    const kept = new Set(this.#bound.values());
    const wanted = [...this.outputs.keys()].filter((position) => !kept.has(position));
    /** @param {Values[]} outputs */
    const finish = (outputs) => {
      // A TF.js file may leave an output's type unsaid.
      outputs.forEach(({ dtype }, index) => { this.outputs[wanted[index]].dtype ??= dtype; });
      const results = outputs.map(converterLike(values[0]));
      if (named) return Object.fromEntries(wanted.map((position, index) => [this.outputs[position].name, results[index]]));
      return results.length === 1 ? results[0] : results;
    };
    /** @type {Run} */
    const run = { inputs: checked, outputs: wanted, forTfjs: isTensor(values[0]) };
    return { run, finish };
  }

  /** @param {any} value @param {Port} port */
  #valuesOf(value, port) {
    try {
      if (this.#pictures?.isPicture(value)) return this.#pictures.pixelsOf(value);
      if (!this.#pictures || isInput(value)) return valuesOf(value, port);
      throw new TypeError(`expected a picture, a typed array, {data, shape} or a TF.js tensor, but got ${value?.[Symbol.toStringTag] ?? typeof value}`);
    } catch (/** @type {any} */ error) {
      const Kind = error instanceof TypeError || error instanceof RangeError ? /** @type {any} */ (error.constructor) : Error;
      throw new Kind(`input ${JSON.stringify(port.name)}: ${error.message}`);
    }
  }
}

/** @param {unknown} device */
function checkDevice(device = 'cpu') {
  if (device !== 'cpu' && device !== 'gpu') throw new RangeError(`the devices are "cpu" and "gpu", not ${JSON.stringify(device)}`);
}

/**
 * Checks the options of `loadModel` that every engine has.
 * @param {LoadOptions} options @param {string[]} others The names of the other options.
 */
function checkOptions(options, others) {
  const known = ['threads', 'signature', 'limits', 'device', ...others];
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray) throw new TypeError(`the options are ${known.join(', ')}, not ${JSON.stringify(stray)}`);
  const { threads, signature, limits, device } = options;
  checkDevice(device);
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS)) {
    throw new RangeError(`threads must be an integer from 1 to ${MAX_THREADS}, but is ${threads}`);
  }
  if (signature != null && typeof signature !== 'string') throw new TypeError(`a signature is a name, but got ${typeof signature}`);
  for (const [name, value = 0] of Object.entries(limits ?? {})) {
    if (!LIMITS.includes(name)) throw new TypeError(`the limits are ${LIMITS.join(', ')}, not ${JSON.stringify(name)}`);
    if (typeof value !== 'number' || !(value >= 0)) throw new RangeError(`limits.${name} must be 0 or more, but is ${value}`);
  }
  return { threads, signature, limits, device };
}

module.exports = { Model, checkDevice, checkOptions };
