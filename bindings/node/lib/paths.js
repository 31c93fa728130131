// Reads file:// URLs as people write them for TF.js.
'use strict';
const { existsSync } = require('node:fs');
const { fileURLToPath } = require('node:url');

const SCHEME = 'file://';

/** @param {unknown} value @returns {value is string} */
const isFileUrl = (value) => typeof value === 'string' && value.startsWith(SCHEME);

/**
 * As in tfjs-node, a plain path follows the scheme. A URL with escapes works too, unless that path exists.
 * @param {string} location
 */
function pathOf(location) {
  if (!location.startsWith(SCHEME)) return location;
  const plain = location.slice(SCHEME.length);
  const isUrl = /^\/([a-z]:\/|.*%[0-9a-f]{2})/i.test(plain) && !existsSync(plain);
  return isUrl ? fileURLToPath(location) : plain;
}

module.exports = { isFileUrl, pathOf };
