// Loads and saves TF.js models at file:// URLs.
'use strict';
const fs = require('node:fs/promises');
const path = require('node:path');
const { randomUUID } = require('node:crypto');
const { io, util } = require('@tensorflow/tfjs-core');
const { isFileUrl, pathOf } = require('./paths');

/** @param {string} file @param {string | Uint8Array[]} contents */
async function writeAtomically(file, contents) {
  const temporary = `${file}.${randomUUID()}.tmp`;
  try {
    await fs.writeFile(temporary, contents);
    await fs.rename(temporary, file);
  } finally {
    await fs.rm(temporary, { force: true });
  }
}

/** @type {Record<string, number>} */
const WIDTHS = { bool: 1, uint8: 1, uint16: 2, float16: 2, int32: 4, float32: 4, complex64: 8, string: 4 };

/**
 * The fewest bytes that hold a weight. A string takes four and its text.
 * @param {io.WeightsManifestEntry} weight
 */
const leastBytes = ({ shape, dtype, quantization }) => util.sizeFromShape(shape) * (WIDTHS[quantization?.dtype ?? dtype] ?? 0);

/** @param {string} folder @param {io.WeightsManifestConfig} manifest @returns {Promise<[io.WeightsManifestEntry[], ArrayBuffer]>} */
async function readShards(folder, manifest) {
  const files = manifest.flatMap((group) => group.paths).map((name) => {
    const file = path.resolve(folder, name);
    if (path.relative(folder, file).split(path.sep)[0] === '..') {
      throw new Error(`the weights ${JSON.stringify(name)} are outside the model's folder`);
    }
    return file;
  });
  const bytes = Buffer.concat(await Promise.all(files.map((file) => fs.readFile(file))));
  const weights = io.getWeightSpecs(manifest);
  const needed = weights.reduce((sum, weight) => sum + leastBytes(weight), 0);
  if (bytes.length < needed) {
    const names = JSON.stringify(files.map((file) => path.basename(file)));
    throw new Error(`the weights need ${needed} bytes, but ${names} hold ${bytes.length}; download them again`);
  }
  return [weights, new Uint8Array(bytes).buffer];
}

/** @param {string} location */
async function load(location) {
  const file = (await fs.stat(location)).isDirectory() ? path.join(location, 'model.json') : location;
  try {
    const json = JSON.parse(new TextDecoder().decode(await fs.readFile(file)));
    if (!json?.modelTopology) throw new Error('this is not a TF.js model: it has no "modelTopology"');
    return await io.getModelArtifactsForJSON(json, (manifest) => readShards(path.dirname(file), manifest));
  } catch (cause) {
    throw new Error(`${file}: ${/** @type {Error} */ (cause).message}`, { cause });
  }
}

/** @param {string} folder @param {io.ModelArtifacts} artifacts */
async function save(folder, artifacts) {
  const { weightSpecs, weightData, ...json } = artifacts;
  if (json.modelTopology instanceof ArrayBuffer) throw new Error('a model with a binary topology cannot be saved');
  await fs.mkdir(folder, { recursive: true });
  const weightsManifest = weightSpecs && [{ paths: ['weights.bin'], weights: weightSpecs }];
  if (weightsManifest) {
    await writeAtomically(path.join(folder, 'weights.bin'), [weightData ?? []].flat().map((part) => new Uint8Array(part)));
  }
  await writeAtomically(path.join(folder, 'model.json'), JSON.stringify({ ...json, weightsManifest }));
  return { modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts) };
}

/**
 * A handler that loads a model.json or its folder, and saves into a folder.
 * @param {string} location @returns {Required<io.IOHandler>}
 */
function fileSystem(location) {
  const absolute = path.resolve(location);
  return { load: () => load(absolute), save: (artifacts) => save(absolute, artifacts) };
}

/**
 * TF.js's type for a router leaves out the null that passes a URL on.
 * @type {(url: string | string[]) => any}
 */
const route = (url) => (isFileUrl(url) ? fileSystem(pathOf(url)) : null);

module.exports = { fileSystem, route };
