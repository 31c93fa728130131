// A new instance of the module, with the workers that it starts.
'use strict';
/** @import { Host, HostWorker } from '../types' */
const { Instance, createMemory, importsOf } = require('./instance');

/** More threads gain little on a model that suits a page, and each is a worker to start. */
const DEFAULT_THREADS = 8;

class Crew {
  /** @type {HostWorker[]} */
  #workers = [];

  /** @param {Host} host @param {WebAssembly.Module} module @param {number} threads */
  constructor(host, module, threads = DEFAULT_THREADS) {
    this.host = host;
    this.module = module;
    this.threads = host.sharesMemory ? Math.min(threads, host.cores) : 1;
    this.memory = createMemory(host.sharesMemory);
    this.imports = importsOf(this.memory, (job, stack) => this.startThread(job, stack));
  }

  instantiateNow() {
    return new Instance(new WebAssembly.Instance(this.module, this.imports), this.memory, { threads: this.threads });
  }

  /** A browser may refuse to do this synchronously. */
  async instantiate() {
    return new Instance(await WebAssembly.instantiate(this.module, this.imports), this.memory, { threads: this.threads });
  }

  /**
   * Gives nothing where workers are forbidden, as by a page's security policy.
   * @param {(message: any) => void} onMessage @param {() => void} onError
   */
  startWorker(onMessage, onError) {
    try {
      this.#workers.push(this.host.startWorker(onMessage, onError));
      return this.#workers.at(-1);
    } catch {
      return undefined;
    }
  }

  /** If a thread never starts, the others do its share. @param {number} job @param {number} stack */
  startThread(job, stack) {
    this.startWorker(() => {}, () => {})?.post({ thread: { module: this.module, memory: this.memory, job, stack } });
  }

  dismiss() {
    for (const worker of this.#workers.splice(0)) worker.terminate();
  }
}

exports.Crew = Crew;
