// Takes a model's runs to a worker, one at a time.
'use strict';
/** @import { HostWorker, Run, Values } from '../types' */
/** @import { Crew } from './crew' */
/** @import { Session } from './session' */

class Courier {
  /** @type {((reply: any) => void) | undefined} */
  #settle;

  /** @type {HostWorker | undefined} Missing if it could not start, or has failed. */
  #worker;

  /** @param {Crew} crew @param {Session} session */
  constructor(crew, { instance: { localsAt }, flags }) {
    this.#worker = crew.startWorker(
      (message) => (message.spawn ? crew.startThread(message.spawn[0], message.spawn[1]) : this.#receive(message)),
      () => this.stop(),
    );
    const copy = crew.host.sharesMemory ? undefined : new Uint8Array(crew.memory.buffer).slice();
    this.#worker?.post({ model: { module: crew.module, memory: copy ?? crew.memory, localsAt, flags } }, copy && [copy.buffer]);
  }

  /** @param {any} reply */
  #receive(reply) {
    this.#worker?.setBusy(false);
    this.#settle?.(reply);
    this.#settle = undefined;
  }

  /**
   * Gives nothing if there is no worker.
   * @param {Run} run @returns {Promise<{ outputs: Values[], ms: number, hasState: boolean, error?: Error } | undefined>}
   */
  async send(run) {
    if (!this.#worker) return undefined;
    this.#worker.setBusy(true);
    this.#worker.post({ run });
    return new Promise((resolve) => { this.#settle = resolve; });
  }

  stop() {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#receive(undefined);
  }
}

exports.Courier = Courier;
