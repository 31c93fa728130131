// A model on WebGPU. A page downloads this, and its own module, only if it asks for the GPU.
/** @import { Run, Runner, Values } from '../lib/types.js' */
import { Instance, createMemory, importsOf } from '../lib/wasm/instance.js';
import { copyInputs, loadInto } from '../lib/wasm/runner.js';
import { Session, createFlags } from '../lib/wasm/session.js';
import { loadModule } from './host.mjs';
import { WebGpu } from './webgpu.mjs';

/** @implements {Runner} */
class GpuRunner {
  /** @type {Session | undefined} Missing once the model is disposed. */
  #live;

  /** @type {Promise<unknown> | undefined} Settles when the module is no longer suspended. */
  #running;

  #gpu;

  #description;

  /** @param {WebGpu} gpu @param {Instance} instance @param {ReturnType<Runner['describe']>} description */
  constructor(gpu, instance, description) {
    this.#gpu = gpu;
    this.#live = new Session(instance, createFlags(false));
    this.#description = description;
  }

  get #session() {
    if (!this.#live) throw new Error('the model is disposed');
    if (this.#running) throw new Error('the model is running; await predictAsync first');
    return this.#live;
  }

  describe() {
    return this.#description;
  }

  /** @returns {never} */
  predict() {
    throw new Error('a model on the GPU runs only through predictAsync');
  }

  /** @param {Run} run */
  prepare(run) {
    const inputs = copyInputs(run);
    return async () => {
      const session = this.#session;
      const stored = session.locked(() => session.store.putInputs(inputs));
      try {
        this.#running = session.instance.callAsync('predict', stored, run.outputs);
        const outputs = /** @type {any} */ (await this.#running);
        return session.store.take(outputs, run.forTfjs);
      } catch (/** @type {any} */ error) {
        if (!this.#live) throw new Error('the model is disposed');
        throw this.#gpu.failure ? new Error(`the GPU failed: ${this.#gpu.failure}`) : error;
      } finally {
        this.#running = undefined;
        session.locked(() => session.store.release(stored));
      }
    };
  }

  /** @param {number} input @param {number} output */
  bindInPlace(input, output) {
    this.#call('bindInPlace', input, output);
  }

  /** @param {number} position */
  output(position) {
    return this.#session.output(position);
  }

  /** @param {Values[]} outputs @param {object} options */
  async interpret(outputs, options) {
    while (this.#running) await this.#running.catch(() => {});
    return this.#session.interpret(outputs, options);
  }

  /** @returns {never} */
  share() {
    throw new Error('a model on the GPU cannot be shared; load it in each worker');
  }

  reset() {
    this.#call('reset');
  }

  dispose() {
    this.#live = undefined;
    this.#gpu.close();
  }

  /** @param {string} name @param {unknown[]} args */
  #call(name, ...args) {
    const session = this.#session;
    session.locked(() => session.instance.call(name, ...args));
  }
}

export async function startOnGpu() {
  const memory = createMemory(false);
  const gpu = await WebGpu.open(memory);
  try {
    const module = await loadModule(new URL('./tensorite.gpu.wasm', import.meta.url));
    const made = await WebAssembly.instantiate(module, { ...importsOf(memory, () => {}), gpu: gpu.imports() });
    const instance = new Instance(made, memory, { threads: 1 });
    /** @type {(file: Uint8Array, shards: Uint8Array[] | undefined, options: object) => GpuRunner} */
    const open = (file, shards, options) => new GpuRunner(gpu, instance, loadInto(instance, file, shards, options));
    return { open, dismiss: () => gpu.close() };
  } catch (error) {
    gpu.close();
    throw error;
  }
}
