// What `fit` prints at verbosity 1, laid out as tfjs-node does for the programs that read it.
'use strict';
/** @import { Logs } from '@tensorflow/tfjs' */
const { CustomCallback } = require('@tensorflow/tfjs');

const REDRAW_MS = 50;

/**
 * Three significant digits below 1, and two decimals above.
 * @param {number} value
 */
function briefly(value) {
  const size = Math.abs(value);
  if (!(size > 0 && size <= 1)) return value.toFixed(2);
  return size < 0.01 ? value.toExponential(2) : value.toFixed(2 - Math.floor(Math.log10(size)));
}

/** @param {Logs} logs */
const metrics = (logs) =>
  Object.keys(logs).filter((key) => key !== 'batch' && key !== 'size').sort().map((key) => `${key}=${briefly(logs[key])} `).join('');

/** @param {number} share @param {number} elapsedMs @param {Logs} logs */
function draw(share, elapsedMs, logs) {
  const { stderr } = process;
  const width = Math.floor(stderr.columns / 2);
  const bar = share > 0 ? `eta=${((elapsedMs / share - elapsedMs) / 1e3).toFixed(1)} ${'>'.padStart(share * width, '=').padEnd(width, '-')} ` : '';
  stderr.write(`\r${(bar + metrics(logs)).slice(0, stderr.columns - 1)}\x1b[K`);
}

class ProgressBar extends CustomCallback {
  constructor() {
    let [started, drawn, batches] = [0, 0, 0];
    const counts = () => /** @type {Record<string, number>} */ (this.params);
    super({
      onEpochBegin: async (epoch) => {
        console.log(`Epoch ${epoch + 1} / ${counts().epochs}`);
        [started, drawn, batches] = [performance.now(), -Infinity, 0];
      },
      onBatchEnd: async (_, logs = {}) => {
        batches++;
        const [{ samples, batchSize, steps }, now] = [counts(), performance.now()];
        if (!process.stderr.isTTY || now - drawn < REDRAW_MS) return;
        // A dataset may not know its length.
        draw(batches / (samples == null ? steps ?? Infinity : Math.ceil(samples / batchSize)), now - started, logs);
        drawn = now;
      },
      onEpochEnd: async (_, logs = {}) => {
        const elapsedMs = performance.now() - started;
        if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
        const stepUs = (1e3 * elapsedMs) / (counts().samples ?? batches);
        console.log(`${elapsedMs.toFixed(0)}ms ${stepUs.toFixed(0)}us/step - ${metrics(logs)}`);
      },
    });
  }
}

module.exports = { ProgressBar };
