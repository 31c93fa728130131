// The callback of `fit` that logs for TensorBoard, under tfjs-node's folders and tags.
'use strict';
/** @import { LayersModel, Logs } from '@tensorflow/tfjs' */
const path = require('node:path');
const { CustomCallback } = require('@tensorflow/tfjs');
const { summaryFileWriter } = require('./events');

/** @param {{ updateFreq?: string, histogramFreq?: number }} [options] */
function tensorBoard(logdir = './logs', options) {
  const { updateFreq = 'epoch', histogramFreq = 0 } = options ?? {};
  if (updateFreq !== 'epoch' && updateFreq !== 'batch') throw new RangeError(`updateFreq must be batch or epoch, but is ${updateFreq}`);
  if (!Number.isInteger(histogramFreq) || histogramFreq < 0) throw new RangeError(`histogramFreq must be a count of epochs, but is ${histogramFreq}`);
  /** @type {LayersModel['weights']} */
  let weights = [];
  let batches = 0;
  /** @param {string} run */
  const writer = (run) => summaryFileWriter(path.join(logdir, run));
  /** @param {string} prefix @param {number} step @param {Logs} logs */
  const log = (prefix, step, logs = {}) => {
    for (const [key, value] of Object.entries(logs).filter(([key]) => !['batch', 'size', 'num_steps'].includes(key))) {
      writer(key.startsWith('val_') ? 'val' : 'train').scalar(prefix + key.replace(/^val_/, ''), value, step);
    }
  };
  const callback = new CustomCallback({
    onBatchEnd: updateFreq === 'batch' ? async (_, logs) => log('batch_', ++batches, logs) : undefined,
    onEpochEnd: async (epoch, logs) => {
      log('epoch_', epoch + 1, logs);
      if (epoch % histogramFreq === 0) for (const weight of weights) writer('train').histogram(weight.name, weight.read(), epoch);
    },
  });
  return Object.assign(callback, { logdir, setModel: (/** @type {LayersModel} */ model) => { weights = model.weights; } });
}

module.exports = { tensorBoard };
