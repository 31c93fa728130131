// Answers requests for tfjs-node with tensorite/tfjs-node, whether or not it is installed.
'use strict';
const Module = require('node:module');
const path = require('node:path');
const { pathToFileURL } = require('node:url');

const TFJS_NODE = /^@tensorflow\/tfjs-node(-gpu)?(\/dist(\/index(\.js)?)?)?$/;
const target = () => path.join(__dirname, '..', '..', 'tfjs-node.js');

/**
 * Node's hook for `import`.
 * @param {string} specifier @param {object} context @param {(specifier: string, context: object) => unknown} next
 */
const resolve = (specifier, context, next) =>
  TFJS_NODE.test(specifier) ? { url: pathToFileURL(target()).href, shortCircuit: true } : next(specifier, context);

/** @param {boolean} isPreloaded */
function redirect(isPreloaded) {
  const loader = /** @type {any} */ (Module);
  const resolveFilename = loader._resolveFilename;
  loader._resolveFilename = (/** @type {string} */ request, /** @type {unknown[]} */ ...rest) =>
    TFJS_NODE.test(request) ? target() : resolveFilename.call(loader, request, ...rest);
  // Imports are resolved before a module's own code runs, so only a preload can catch them.
  if (!isPreloaded) return;
  if (loader.registerHooks) loader.registerHooks({ resolve });
  else loader.register?.(pathToFileURL(__filename));
}

module.exports = { redirect, resolve };
