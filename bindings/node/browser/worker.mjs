// A worker's script. The build turns it into the text WORKER_SOURCE.
import { serve } from '../lib/wasm/worker.js';

const handle = serve((message, transfer) => postMessage(message, { transfer }));
addEventListener('message', ({ data }) => handle(data));
