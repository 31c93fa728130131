// Conversations with language models.
'use strict';
/** @import { ChatOptions, Statistics } from '../index' */
/** @import { NativeConversation, NativeLanguageModel } from './types' */
const { checkDevice } = require('./model');
const { addon } = require('./native');
const { pathOf } = require('./paths');

const COUNTS = ['maxTokens', 'topK', 'seed', 'threads'];
const OPTIONS = ['system', 'temperature', 'topP', ...COUNTS];

class Conversation {
  #native;

  /** Settles when the calls so far have. The event loop must never wait for the native lock. */
  #idle = Promise.resolve();

  /** @type {object | undefined} Stands for the reply in progress. */
  #turn;

  /** @type {Statistics | undefined} */
  statistics;

  /** @param {NativeConversation} native */
  constructor(native) {
    this.#native = native;
    this.context = native.context;
  }

  /** @template T @param {() => T | Promise<T>} call */
  #queue(call) {
    const outcome = this.#idle.then(call);
    this.#idle = Promise.allSettled([outcome]).then(() => {});
    return outcome;
  }

  /** Ends the reply in progress. */
  #interrupt() {
    this.#native.cancel();
    return (this.#turn = {});
  }

  /** @param {string} message @param {{ signal?: AbortSignal }} options */
  async *send(message, { signal } = {}) {
    if (typeof message !== 'string') throw new TypeError(`a message is a string, but got ${typeof message}`);
    signal?.throwIfAborted();
    const turn = this.#interrupt();
    const cancel = () => this.#turn === turn && this.#native.cancel();
    signal?.addEventListener('abort', cancel);
    try {
      await this.#queue(() => this.#native.send(message));
      while (this.#turn === turn && !signal?.aborted) {
        const { piece, statistics } = await this.#queue(() => this.#native.next());
        this.statistics = statistics;
        if (piece === undefined) break;
        yield piece;
      }
      signal?.throwIfAborted();
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  reset() {
    this.#interrupt();
    this.#queue(() => this.#native.reset());
  }

  dispose() {
    this.#interrupt();
    this.#queue(() => this.#native.dispose());
  }
}

class LanguageModel {
  #native;

  /** @param {NativeLanguageModel} native */
  constructor(native) {
    this.#native = native;
  }

  /** @param {ChatOptions} options */
  conversation(options = {}) {
    for (const [name, value] of Object.entries(options)) {
      if (!OPTIONS.includes(name)) throw new TypeError(`the options are ${OPTIONS.join(', ')}, not ${JSON.stringify(name)}`);
      if (COUNTS.includes(name) && value !== undefined && !(Number.isInteger(value) && value >= 0)) {
        throw new RangeError(`${name} must be an integer from 0 up, but is ${value}`);
      }
    }
    return new Conversation(this.#native.conversation(options));
  }

  /** @param {string} text */
  tokenize(text) {
    return this.#native.tokenize(text);
  }

  /** @param {readonly number[]} tokens */
  detokenize(tokens) {
    return this.#native.detokenize(tokens);
  }

  dispose() {
    this.#native.dispose();
  }
}

/** @param {string | URL} path @param {{ device?: 'cpu' | 'gpu' }} options */
function loadLanguageModel(path, { device } = {}) {
  checkDevice(device);
  if (!addon.LanguageModel) throw new Error('this build of Tensorite was made without its feature "chat"');
  return new LanguageModel(new addon.LanguageModel(pathOf(`${path}`), device));
}

module.exports = { loadLanguageModel };
