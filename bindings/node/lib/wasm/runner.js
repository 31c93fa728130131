// A model in an instance of its own, whose asynchronous runs go to a worker.
'use strict';
/** @import { Description, Run, Runner, RunnerOptions, Values } from '../types' */
/** @import { Crew } from './crew' */
/** @import { Instance } from './instance' */
const { Courier } = require('./courier');
const { Session, createFlags } = require('./session');

/** A run shorter than this drops no frame, and a worker would add much to it. */
const QUICK_MS = 4;
/** How long quick runs may keep the event loop from turning. */
const TURN_MS = 12;

/** @type {FinalizationRegistry<Crew>} Workers would keep a forgotten model's memory for good. */
const forgotten = new FinalizationRegistry((crew) => crew.dismiss());

const disposed = () => new Error('the model is disposed');

/** Runs with the same sizes take about as long. @param {Run} run */
const sizesOf = ({ inputs, stored }) => (stored ?? inputs).map((input) => input?.shape).join(';');

/**
 * Gives the model's description.
 * @param {Instance} instance @param {Uint8Array} file @param {Uint8Array[] | undefined} shards @param {object} options
 */
function loadInto(instance, file, shards, options) {
  const handles = { file: instance.writeBytes([file]), weights: shards && instance.writeBytes(shards) };
  const description = instance.call('load', { ...options, ...handles });
  for (const handle of Object.values(handles)) if (handle !== undefined) instance.free(handle);
  return description;
}

/** @implements {Runner} */
class WasmRunner {
  /** @type {{ crew: Crew, session: Session, courier?: Courier } | undefined} Missing once the model is disposed. */
  #live;

  /** @type {Description & { hasControlFlow: boolean }} */
  #description;

  /** @type {string | undefined} The sizes of the last run, if it was quick. */
  #quickSizes;

  #turnEnds = 0;

  /** A worker with a copy of the memory has a copy of the state too, so a model that keeps any runs here. */
  #staysHere = false;

  /** @type {Run | undefined} The last run, if only such a copy has its outputs. */
  #missed;

  /** @type {Promise<unknown> | undefined} Settles when the worker has ended its run. */
  #away;

  /**
   * @param {Crew} crew @param {Instance} instance @param {Uint8Array} file
   * @param {Uint8Array[] | undefined} shards Those of a model.json. @param {RunnerOptions & { picture?: object }} options
   */
  constructor(crew, instance, file, shards, options) {
    this.#description = loadInto(instance, file, shards, options);
    this.#live = { crew, session: new Session(instance, createFlags(crew.host.sharesMemory)) };
    forgotten.register(this, crew, this);
  }

  get #session() {
    if (!this.#live) throw disposed();
    return this.#live.session;
  }

  /** The session, as the last run left it. */
  #caughtUp() {
    if (this.#missed) this.predict(this.#missed);
    return this.#session;
  }

  /** @param {string} name @param {unknown[]} args */
  #call(name, ...args) {
    const session = this.#session;
    return session.locked(() => session.instance.call(name, ...args));
  }

  describe() {
    return this.#description;
  }

  /** @param {Run} run */
  predict(run) {
    this.#missed = undefined;
    return this.#session.predict(run);
  }

  /** @param {Run} given */
  prepare(given) {
    const session = this.#session;
    // While the engine is idle, one copy takes the inputs to where a worker reads them. A message takes four.
    const run = this.#live?.crew.host.sharesMemory && !this.#away
      ? { ...given, inputs: [], stored: session.locked(() => session.store.putInputs(given.inputs)) }
      : { ...given, inputs: copyInputs(given) };
    return () => this.#predictAsync(run);
  }

  /** @param {Run} run */
  async #predictAsync(run) {
    const [live, sizes] = [this.#live, sizesOf(run)];
    if (!live) throw disposed();
    const { host } = live.crew;
    if (sizes !== this.#quickSizes && !this.#staysHere) {
      this.#staysHere = !host.sharesMemory && this.#call('hasState');
      const sent = this.#staysHere ? undefined : (live.courier ??= new Courier(live.crew, live.session)).send(run);
      this.#away = sent;
      const reply = await sent;
      this.#away = undefined;
      if (reply?.error) throw reply.error;
      if (reply && (host.sharesMemory || !reply.hasState)) {
        this.#note(sizes, reply.ms);
        this.#missed = host.sharesMemory ? undefined : run;
        return reply.outputs;
      }
      this.#staysHere = true;
      live.courier?.stop();
    }
    if (performance.now() > this.#turnEnds) {
      await host.yieldToEvents();
      this.#turnEnds = performance.now() + TURN_MS;
    }
    const start = performance.now();
    const outputs = this.predict(run);
    // The first run here may have to plan, and one slow run may be chance.
    this.#note(sizes, (performance.now() - start) / 2);
    return outputs;
  }

  /** @param {string} sizes @param {number} ms */
  #note(sizes, ms) {
    this.#quickSizes = ms < QUICK_MS && !this.#description.hasControlFlow ? sizes : undefined;
  }

  /** @param {number} input @param {number} output */
  bindInPlace(input, output) {
    this.#caughtUp();
    this.#call('bindInPlace', input, output);
  }

  /** @param {number} position */
  output(position) {
    return this.#caughtUp().output(position);
  }

  /**
   * See `Runner::interpret` in bindings/web.
   * @param {Values[]} outputs @param {object} options
   */
  async interpret(outputs, options) {
    // Waiting for the lock would freeze the page.
    while (this.#away) await this.#away;
    return this.#session.interpret(outputs, options);
  }

  /** @returns {never} */
  share() {
    throw new Error('a model in WebAssembly cannot be shared; load it in each worker');
  }

  reset() {
    this.#call('reset');
  }

  dispose() {
    this.#live?.courier?.stop();
    this.#live?.crew.dismiss();
    this.#live = this.#missed = undefined;
    forgotten.unregister(this);
  }
}

/** A `Buffer`'s own `slice` would not copy. @param {any} data */
const copyOf = (data) => (Array.isArray(data) ? [...data] : Object.getPrototypeOf(Int8Array.prototype).slice.call(data));

/** @param {Run} run */
const copyInputs = ({ inputs }) => inputs.map((input) => input && { ...input, data: input.picture ? input.data : copyOf(input.data) });

exports.WasmRunner = WasmRunner;
exports.copyInputs = copyInputs;
exports.loadInto = loadInto;
