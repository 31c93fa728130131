// Reads a model from a URL, from files or from bytes.
/** @import { LoadOptions } from '../browser.js' */
import { joinBytes, toBytes } from '../lib/arrays.js';
import { isJson, shardPaths } from '../lib/manifest.js';

/** The longest buffer that the engine can hold. */
const MOST_BYTES = 2 ** 31 - 1;

/** @typedef {{ file: Uint8Array, shards?: Uint8Array[] }} Contents */

/** @param {any} value @returns {value is File} */
const isBlob = (value) => /^(Blob|File)$/.test(value?.[Symbol.toStringTag]);

/** @param {any} source @returns {source is string | URL} */
const isUrl = (source) => typeof source === 'string' || source instanceof URL;

/** @param {any} source @returns {File[] | undefined} */
const filesOf = (source) => (Array.isArray(source) || source?.[Symbol.toStringTag] === 'FileList' ? [...source] : undefined);

/** @param {File[]} files */
function mainFile(files) {
  if (!files.every(isBlob)) throw new TypeError('a list must hold files: a model.json and its shards');
  const models = files.length === 1 ? files : files.filter(({ name }) => /\.(tflite|json)$/i.test(name));
  const main = models.length === 1 ? models[0] : models.find(({ name }) => /^model\.json$/i.test(name));
  if (!main) throw new TypeError(`one of the files must be a .tflite file or a model.json, but they are ${JSON.stringify(files.map(({ name }) => name))}`);
  return main;
}

/** What errors call the model. A query is left out, since it may hold a key. @param {any} source @returns {string | undefined} */
export function nameOf(source) {
  if (isUrl(source)) return `${source}`.split(/[?#]/)[0].replace(/^(data:).*/s, '$1');
  const files = filesOf(source);
  return (files ? mainFile(files) : source)?.name;
}

class Reader {
  #bytes = 0;

  /** @param {LoadOptions} options */
  constructor(options) {
    this.options = options;
    this.most = Math.min(options.limits?.memory ?? Infinity, MOST_BYTES);
    /** It stops the other downloads when one fails. */
    this.stopper = new AbortController();
  }

  /** @param {number} bytes */
  #afford(bytes) {
    if (this.#bytes + bytes > this.most) throw new RangeError(`it is over the memory limit of ${this.most} bytes`);
  }

  /** @param {unknown} value @param {string} what */
  async read(value, what) {
    if (!isBlob(value)) return toBytes(value, what).slice();
    this.#afford(value.size);
    this.#bytes += value.size;
    return new Uint8Array(await value.arrayBuffer());
  }

  /** @param {URL} url @param {(fraction: number, bytes: number, start: Uint8Array) => void} report */
  async download(url, report) {
    const response = await fetch(url, { ...this.options.requestInit, signal: this.stopper.signal });
    if (!response.ok) throw new Error(`the server answered ${response.status} ${response.statusText}`.trim());
    // That of a compressed answer is too small.
    const total = response.headers.has('Content-Encoding') ? 0 : Number(response.headers.get('Content-Length'));
    this.#afford(total);
    const parts = [];
    let loaded = 0;
    for (const body = response.body?.getReader(); body;) {
      const { value } = await body.read();
      if (!value) break;
      this.#afford(value.length);
      this.#bytes += value.length;
      loaded += value.length;
      parts.push(value);
      report(total ? Math.min(loaded / total, 1) : 0, this.#bytes, parts[0]);
    }
    const bytes = joinBytes(parts);
    if (/^\s*<(!doctype html|html)/i.test(new TextDecoder().decode(bytes.subarray(0, 64)))) {
      throw new Error('the server answered with a web page; check the URL');
    }
    return bytes;
  }

  /** @param {string | URL} source @returns {Promise<Contents>} */
  async fromUrl(source) {
    const url = new URL(source, globalThis.document?.baseURI ?? globalThis.location?.href);
    const { onProgress } = this.options;
    const file = await this.download(url, (fraction, bytes, start) => onProgress?.(isJson(start) ? 0 : fraction, bytes));
    if (!isJson(file) || this.options.weights) return { file };
    const paths = shardPaths(file);
    if (paths.length > 0 && /^(blob|data):/.test(url.href)) throw new Error('this URL has no folder for shards, so it needs the option "weights"');
    const fractions = paths.map(() => 0);
    const shards = await Promise.all(paths.map(async (path, index) => {
      try {
        // As in TF.js, a shard's URL has the model's query.
        const shard = new URL(`./${path}${url.search}`, url);
        if (!shard.href.startsWith(new URL('.', url).href)) throw new Error("its path leaves the model's folder");
        const bytes = await this.download(shard, (fraction, loaded) => {
          fractions[index] = fraction;
          onProgress?.(fractions.reduce((sum, part) => sum + part) / paths.length, loaded);
        });
        fractions[index] = 1;
        return bytes;
      } catch (/** @type {any} */ error) {
        throw new Error(`shard ${JSON.stringify(path)}: ${error.message}`);
      }
    }));
    return { file, shards };
  }

  /** @param {File[]} files @returns {Promise<Contents>} */
  async fromFiles(files) {
    const file = await this.read(mainFile(files), '');
    if (!isJson(file) || this.options.weights) return { file };
    const shards = shardPaths(file).map((path) => {
      const shard = files.find(({ name }) => name === path.split('/').at(-1));
      if (!shard) throw new Error(`shard ${JSON.stringify(path)} is missing; give a model.json together with its shards`);
      return shard;
    });
    return { file, shards: await Promise.all(shards.map((shard) => this.read(shard, ''))) };
  }

  /** @param {unknown} source @returns {Promise<Contents>} */
  async contentsOf(source) {
    const { weights, onProgress } = this.options;
    const files = isBlob(source) ? [source] : filesOf(source);
    // Bytes are copied before the first wait, so that the caller may reuse them.
    const given = weights && Promise.all((filesOf(weights) ?? [weights]).map((shard) => this.read(shard, 'weights are bytes or files')));
    const own = isUrl(source) ? this.fromUrl(source) : files ? this.fromFiles(files)
      : this.read(source, 'a model is a URL, a file or bytes').then((file) => ({ file, shards: undefined }));
    const [{ file, shards: found }, named] = await Promise.all([own, given]);
    const shards = named ?? found;
    if (isJson(file) && !shards) throw new TypeError('the bytes of a model.json need the option "weights"');
    onProgress?.(1, this.#bytes);
    return { file, shards };
  }
}

/** @param {unknown} source @param {LoadOptions} options */
export async function readModel(source, options) {
  const reader = new Reader(options);
  const stop = () => reader.stopper.abort();
  options.signal?.addEventListener('abort', stop);
  try {
    return await reader.contentsOf(source);
  } finally {
    options.signal?.removeEventListener('abort', stop);
    stop();
  }
}
