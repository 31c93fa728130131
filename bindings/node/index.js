// Whole models, each run as one optimised graph.
'use strict';
const { joinBytes, toBytes } = require('./lib/arrays');
const { loadLanguageModel } = require('./lib/chat');
const { isJson } = require('./lib/manifest');
const { Model, checkOptions } = require('./lib/model');
const { addon } = require('./lib/native');
const { ops } = require('./lib/ops');
const { pathOf } = require('./lib/paths');

/** @param {any} source @param {import('./index').LoadOptions} given */
function loadModel(source, given = {}) {
  const [options, { weights }] = [checkOptions(given, ['weights']), given];
  if (typeof source?.sharedModel === 'number') {
    if (options.limits || options.device) throw new TypeError('a shared model keeps the limits and the device that it was loaded with');
    return new Model(addon.openShared(source.sharedModel, options));
  }
  if (typeof source === 'string' || source instanceof URL) {
    if (/^https?:\/\//.test(`${source}`)) throw new TypeError(`${source}: fetch the model first, and pass its bytes`);
    return new Model(addon.openPath(pathOf(`${source}`), options));
  }
  const bytes = toBytes(source, 'a model is a path or bytes');
  if (isJson(bytes) && weights === undefined) throw new TypeError('the bytes of a model.json need the option "weights"');
  const shards = weights && joinBytes([weights].flat().map((shard) => toBytes(shard, 'weights are bytes')));
  return new Model(addon.openBytes(bytes, shards, options));
}

exports.loadLanguageModel = loadLanguageModel;
exports.loadModel = loadModel;
exports.ops = ops;
