// What JavaScript must know of a model.json to find its shards.
'use strict';

/** @param {Uint8Array} bytes */
const isJson = (bytes) => /^\s*\{\s*"/.test(new TextDecoder().decode(bytes.slice(0, 64)));

/**
 * The shards' paths, relative to the model's folder. A damaged file has none, and the engine then names its fault.
 * @param {Uint8Array} bytes @returns {string[]}
 */
function shardPaths(bytes) {
  /** @type {string[]} */
  let paths;
  try {
    const groups = JSON.parse(new TextDecoder().decode(bytes)).weightsManifest;
    paths = groups.flatMap((/** @type {{ paths: string[] }} */ group) => group.paths.map((path) => path.replaceAll('\\', '/')));
  } catch {
    return [];
  }
  const seen = new Set();
  for (const path of paths) {
    if (/^\/|:\/\/|(^|\/)\.\.(\/|$)/.test(path)) throw new Error(`shard ${JSON.stringify(path)}: its path leaves the model's folder`);
    if (seen.has(path)) throw new Error(`shard ${JSON.stringify(path)}: the manifest lists it twice`);
    seen.add(path);
  }
  return paths;
}

module.exports = { isJson, shardPaths };
