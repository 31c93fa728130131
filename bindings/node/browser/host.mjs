// The module and the workers, as a browser gives them.
/** @import { Host } from '../lib/types.js' */
import { hasRelaxedSimd } from '../lib/wasm/variant.js';

/** @type {string | undefined} */
let workerUrl;

/** @type {Host} */
export const host = {
  sharesMemory: globalThis.crossOriginIsolated === true,
  cores: globalThis.navigator?.hardwareConcurrency ?? 1,
  startWorker(onMessage, onError) {
    // A worker's script must have the page's origin, which a file of this package may not have.
    workerUrl ??= URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' }));
    const worker = new Worker(workerUrl, { name: 'tensorite' });
    worker.onmessage = ({ data }) => onMessage(data);
    worker.onerror = (event) => {
      event.preventDefault();
      onError();
    };
    return { post: (message, transfer = []) => worker.postMessage(message, transfer), setBusy() {}, terminate: () => worker.terminate() };
  },
  // Timers are held back by 4 ms, or by a second in a hidden tab.
  yieldToEvents: () => new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  }),
};

/** Bundlers find the files by these literal URLs. */
function moduleUrl() {
  if (hasRelaxedSimd()) {
    if (host.sharesMemory) return new URL('./tensorite.relaxed.threads.wasm', import.meta.url);
    return new URL('./tensorite.relaxed.wasm', import.meta.url);
  }
  if (host.sharesMemory) return new URL('./tensorite.plain.threads.wasm', import.meta.url);
  return new URL('./tensorite.plain.wasm', import.meta.url);
}

/** @param {URL} url */
async function compile(url) {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    // Compiling while it downloads takes the right type, which not every server gives.
    if (response.headers.get('Content-Type') === 'application/wasm') return await WebAssembly.compileStreaming(response);
    return await WebAssembly.compile(await response.arrayBuffer());
  } catch (/** @type {any} */ cause) {
    throw new Error(`Tensorite's engine did not load from ${url}: ${cause.message}`, { cause });
  }
}

/** @type {Map<string, Promise<WebAssembly.Module>>} */
const compiled = new Map();

/** A module is downloaded once, unless that fails. */
export function loadModule(url = moduleUrl()) {
  const module = compiled.get(url.href) ?? compile(url).catch((error) => {
    compiled.delete(url.href);
    throw error;
  });
  compiled.set(url.href, module);
  return module;
}
