// What a worker does: it is one of the pool's threads, or it takes a model's asynchronous runs.
'use strict';
/** @import { Run } from '../types' */
const { Instance, createMemory, importsOf } = require('./instance');
const { Session, lock } = require('./session');

/** @param {{ module: WebAssembly.Module, memory: WebAssembly.Memory, job: number, stack: number }} thread */
function work({ module, memory, job, stack }) {
  /** @type {any} */
  const { exports } = new WebAssembly.Instance(module, importsOf(memory, () => {}));
  exports.__stack_pointer.value = stack;
  exports.__wasm_init_tls(stack);
  try {
    exports.work(job);
  } catch {
    exports.lose_thread();
  }
}

/**
 * Gives the handler of the worker's messages.
 * @param {(message: unknown, transfer?: ArrayBuffer[]) => void} post
 */
function serve(post) {
  /** @type {Session} */
  let session;

  /**
   * `memory` is the page's own where that can be shared, and otherwise a copy of its bytes.
   * @param {{ module: WebAssembly.Module, memory: WebAssembly.Memory | Uint8Array, localsAt: number, flags: Int32Array }} model
   */
  function adopt({ module, memory: given, localsAt, flags }) {
    const memory = given instanceof Uint8Array ? createMemory(false, given.length / 65536) : given;
    if (given instanceof Uint8Array) new Uint8Array(memory.buffer).set(given);
    const instance = new WebAssembly.Instance(module, importsOf(memory, (job, stack) => post({ spawn: [job, stack] })));
    session = lock(flags, () => new Session(new Instance(instance, memory, { localsAt }), flags));
  }

  /** @param {Run} run */
  function predict(run) {
    const start = performance.now();
    const hasState = () => !session.instance.hasTrapped && session.locked(() => session.instance.call('hasState'));
    try {
      const outputs = session.predict(run);
      const buffers = outputs.flatMap(({ data }) => data.buffer ?? []);
      post({ outputs, ms: performance.now() - start, hasState: hasState() }, buffers);
    } catch (error) {
      post({ error });
    }
  }

  return (/** @type {any} */ { thread, model, run }) => {
    if (thread) work(thread);
    else if (model) adopt(model);
    else predict(run);
  };
}

module.exports = { serve };
