// Whole models in a browser.
/** @import { InterpretOptions, LoadOptions } from '../browser.js' */
/** @import { Runner } from '../lib/types.js' */
import { Model, checkOptions } from '../lib/model.js';
import { valuesOf } from '../lib/values.js';
import { Crew } from '../lib/wasm/crew.js';
import { WasmRunner } from '../lib/wasm/runner.js';
import { host, loadModule } from './host.mjs';
import { isPicture, pixelsOf, sizeOf } from './pictures.mjs';
import { nameOf, readModel } from './sources.mjs';

class BrowserModel extends Model {
  #runner;

  /** @param {Runner & Pick<WasmRunner, 'interpret'>} runner */
  constructor(runner) {
    super(runner, { isPicture, pixelsOf });
    this.#runner = runner;
  }

  /** @param {any} given @param {InterpretOptions} options */
  async interpret(given, options = {}) {
    const { picture, labels, top, threshold } = checkInterpreting(options);
    const isNamed = this.outputs.every(({ name }) => Object.hasOwn(given ?? {}, name)) && !Array.isArray(given?.shape);
    const outputs = isNamed ? this.outputs.map(({ name }) => given[name]) : [given].flat();
    if (outputs.length !== this.outputs.length) throw new TypeError(`the model has ${this.outputs.length} outputs, but got ${outputs.length}`);
    return this.#runner.interpret(outputs.map((output, index) => valuesOf(output, this.outputs[index])), {
      picture: picture && sizeOf(picture), labels: Array.isArray(labels) ? labels.join('\n') : labels, top, threshold,
    });
  }
}

/** @param {InterpretOptions} options */
function checkInterpreting(options) {
  const { picture, labels = '', top = 1, threshold = 0, ...unknown } = options;
  const [stray] = Object.keys(unknown);
  if (stray) throw new TypeError(`the options are picture, labels, top and threshold, not ${JSON.stringify(stray)}`);
  if (picture !== undefined && !isPicture(picture)) throw new TypeError('the option picture is the picture that the model was given');
  if (![labels].flat().every((label) => typeof label === 'string')) throw new TypeError('labels are a list of strings, or the text of a file');
  if (!Number.isInteger(top) || top < 1) throw new RangeError(`top must be a whole number from 1 up, but is ${JSON.stringify(top)}`);
  if (!Number.isFinite(threshold)) throw new RangeError(`threshold must be a number, but is ${JSON.stringify(threshold)}`);
  return options;
}

/** @param {LoadOptions['picture']} picture */
function checkPicture({ range, size, ...unknown } = {}) {
  const [stray] = Object.keys(unknown);
  if (stray) throw new TypeError(`the option picture has range and size, not ${JSON.stringify(stray)}`);
  /** @type {(pair: any, isValid: (value: number) => boolean) => boolean} */
  const isPair = (pair, isValid) => Array.isArray(pair) && pair.length === 2 && pair.every(isValid);
  if (range && !(isPair(range, Number.isFinite) && range[0] !== range[1])) {
    throw new RangeError(`picture.range is the values of black and white, such as [-1, 1], but is ${JSON.stringify(range)}`);
  }
  if (size && !isPair(size, (length) => Number.isInteger(length) && length > 0)) {
    throw new RangeError(`picture.size is a width and a height, such as [320, 240], but is ${JSON.stringify(size)}`);
  }
  return { range, size };
}

/** Rejects as soon as `signal` is aborted. @template T @param {Promise<T>} work @param {AbortSignal} [signal] @returns {Promise<T>} */
const unlessAborted = (work, signal) => new Promise((resolve, reject) => {
  const abort = () => reject(signal?.reason);
  signal?.addEventListener('abort', abort);
  work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
});

/** @param {unknown} source @param {LoadOptions} given */
export async function loadModel(source, given = {}) {
  const common = checkOptions(/** @type {any} */ (given), ['weights', 'picture', 'onProgress', 'signal', 'requestInit']);
  const options = { ...common, picture: checkPicture(given.picture) };
  const signals = [given.signal, given.requestInit?.signal].flatMap((signal) => signal ?? []);
  if (!signals.every((signal) => 'aborted' in signal)) throw new TypeError("a signal is an AbortSignal, such as a controller's .signal");
  const signal = signals.length > 1 ? AbortSignal.any(signals) : signals.at(0);
  signal?.throwIfAborted();
  const name = nameOf(source);
  /** @param {any} error @returns {never} */
  const failAsModel = (error) => {
    throw name === undefined || signal?.aborted ? error : new Error(`${name}: ${error.message}`, { cause: error });
  };
  const start = options.device === 'gpu' ? import('./gpu.mjs').then(({ startOnGpu }) => startOnGpu()) : startOnCpu(options.threads);
  const reading = readModel(source, { ...given, signal }).catch(failAsModel);
  try {
    const [{ open }, { file, shards }] = await unlessAborted(Promise.all([start, reading]), signal);
    return await (async () => new BrowserModel(open(file, shards, options)))().catch(failAsModel);
  } catch (error) {
    start.then(({ dismiss }) => dismiss(), () => {});
    throw error;
  }
}

/** @param {number} [threads] */
async function startOnCpu(threads) {
  const crew = new Crew(host, await loadModule(), threads);
  const instance = await crew.instantiate();
  /** @type {(file: Uint8Array, shards: Uint8Array[] | undefined, options: object) => WasmRunner} */
  const open = (file, shards, options) => new WasmRunner(crew, instance, file, shards, options);
  return { open, dismiss: () => crew.dismiss() };
}
