// Loads and saves TF.js models at file:// URLs.
'use strict';
const fs = require('node:fs/promises');
const path = require('node:path');
const { randomUUID } = require('node:crypto');
const { existsSync } = require('node:fs');
const { fileURLToPath } = require('node:url');
const { io } = require('@tensorflow/tfjs-core');

const SCHEME = 'file://';

async function writeAtomically(file, contents) {
  const temporary = `${file}.${randomUUID()}.tmp`;
  try {
    await fs.writeFile(temporary, contents);
    await fs.rename(temporary, file);
  } finally {
    await fs.rm(temporary, { force: true });
  }
}

async function readShards(folder, manifest) {
  const files = manifest.flatMap((group) => group.paths).map((name) => {
    const file = path.resolve(folder, name);
    if (path.relative(folder, file).split(path.sep)[0] === '..') {
      throw new Error(`the weights ${JSON.stringify(name)} are outside the model's folder`);
    }
    return file;
  });
  const bytes = Buffer.concat(await Promise.all(files.map((file) => fs.readFile(file))));
  return [io.getWeightSpecs(manifest), new Uint8Array(bytes).buffer];
}

async function load(location) {
  const file = (await fs.stat(location)).isDirectory() ? path.join(location, 'model.json') : location;
  try {
    const json = JSON.parse(new TextDecoder().decode(await fs.readFile(file)));
    if (!json?.modelTopology) throw new Error('this is not a TF.js model: it has no "modelTopology"');
    return await io.getModelArtifactsForJSON(json, (manifest) => readShards(path.dirname(file), manifest));
  } catch (cause) {
    throw new Error(`${file}: ${cause.message}`, { cause });
  }
}

async function save(folder, artifacts) {
  const { weightSpecs, weightData, ...json } = artifacts;
  if (json.modelTopology instanceof ArrayBuffer) throw new Error('a model with a binary topology cannot be saved');
  await fs.mkdir(folder, { recursive: true });
  if (weightSpecs) {
    json.weightsManifest = [{ paths: ['weights.bin'], weights: weightSpecs }];
    await writeAtomically(path.join(folder, 'weights.bin'), [weightData].flat().map((part) => new Uint8Array(part)));
  }
  await writeAtomically(path.join(folder, 'model.json'), JSON.stringify(json));
  return { modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts) };
}

/** A handler that loads a model.json or its folder, and saves into a folder. */
function fileSystem(location) {
  const absolute = path.resolve(location);
  return { load: () => load(absolute), save: (artifacts) => save(absolute, artifacts) };
}

/** As in tfjs-node, a plain path follows the scheme. A URL with escapes works too, unless that path exists. */
function route(url) {
  if (typeof url !== 'string' || !url.startsWith(SCHEME)) return null;
  const plain = url.slice(SCHEME.length);
  const isUrl = /^\/([a-z]:\/|.*%[0-9a-f]{2})/i.test(plain) && !existsSync(plain);
  return fileSystem(isUrl ? fileURLToPath(url) : plain);
}

module.exports = { fileSystem, route };
