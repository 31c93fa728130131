// One thread's access to the model in an instance.
'use strict';
/** @import { Run, Values } from '../types' */
/** @import { Instance } from './instance' */
const { Store } = require('../store');

const [LOCKED, BROKEN] = [0, 1];

/** The flags that the threads of one model share. @param {boolean} isShared */
const createFlags = (isShared) => new Int32Array(isShared ? new SharedArrayBuffer(8) : new ArrayBuffer(8));

class Session {
  /** @param {Instance} instance @param {Int32Array} flags */
  constructor(instance, flags) {
    this.instance = instance;
    this.flags = flags;
    this.store = new Store(instance);
  }

  /** @template T @param {() => T} use */
  locked(use) {
    return lock(this.flags, () => {
      if (this.flags[BROKEN]) throw new Error('an earlier run of the model ran out of memory or failed; load it again');
      this.instance.forgetInbox();
      try {
        return use();
      } finally {
        if (this.instance.hasTrapped) this.flags[BROKEN] = 1;
      }
    });
  }

  /** @param {Run} run */
  predict({ inputs, stored: ready, outputs, forTfjs }) {
    return this.locked(() => {
      const stored = ready ?? this.store.putInputs(inputs);
      try {
        return this.store.take(this.instance.call('predict', stored, outputs), forTfjs);
      } finally {
        this.store.release(stored);
      }
    });
  }

  /** @param {number} position */
  output(position) {
    return this.locked(() => this.store.take(this.instance.call('outputs', [position]), false)[0]);
  }

  /** @param {Values[]} outputs @param {object} options */
  interpret(outputs, options) {
    return this.locked(() => {
      const stored = this.store.putInputs(outputs);
      try {
        const found = this.instance.call('interpret', stored, options);
        return found.mask ? { ...found, mask: this.store.take([found.mask], false)[0] } : found;
      } finally {
        this.store.release(stored);
      }
    });
  }
}

/** It spins, since a page's own thread may not sleep. @template T @param {Int32Array} flags @param {() => T} use */
function lock(flags, use) {
  while (Atomics.compareExchange(flags, LOCKED, 0, 1) !== 0);
  try {
    return use();
  } finally {
    Atomics.store(flags, LOCKED, 0);
  }
}

exports.Session = Session;
exports.createFlags = createFlags;
exports.lock = lock;
