// The chained ops of every binding, as functions. The addon lists them, so this file names none.
'use strict';
/** @import { Stored } from './types' */
const { addon } = require('./native');
const { converterLike, isInput, ownType, release, store } = require('./values');

/** @param {string} name @param {any} x @param {unknown[]} args */
function call(name, x, args) {
  /** @type {Stored[]} */
  const held = [];
  /** @param {any} value */
  const hold = (value) => {
    held.push(store(value, { name, dtype: ownType(value) }));
    return held[held.length - 1];
  };
  /** @param {unknown} value */
  const argument = (value) => {
    if (value == null || ['boolean', 'number', 'string'].includes(typeof value)) return value;
    if (isInput(value)) return hold(value);
    const items = Array.isArray(value) ? value.flat() : [undefined];
    if (items.every(Number.isSafeInteger)) return items;
    if (items.every(isInput)) return items.map(hold);
    throw new TypeError(`${name}: an argument is a number, a boolean, a string, a tensor, or a list of integers or of tensors`);
  };
  try {
    const { tensors, isList } = addon.callOp(name, hold(x), args.map(argument));
    tensors.forEach((tensor) => held.push(tensor));
    const results = tensors.map(converterLike(x));
    return isList ? results : results[0];
  } finally {
    release(held);
  }
}

/** @type {(name: string) => (x: unknown, ...args: unknown[]) => unknown} */
const op = (name) => (x, ...args) => call(name, x, args);

module.exports = { ops: Object.freeze(Object.fromEntries(addon.opNames().map((name) => [name, op(name)]))) };
