// The chained ops of every binding, as functions. The addon lists them, so this file names none.
'use strict';
/** @import { Stored } from './types' */
const { addon, store } = require('./native');
const { converterLike, isInput, isTensor, ownType, valuesOf } = require('./values');

/** @param {string} name @param {any} x @param {unknown[]} args */
function call(name, x, args) {
  /** @type {Stored[]} */
  const held = [];
  /** @param {any} value */
  const hold = (value) => {
    const dtype = ownType(value);
    if (isInput(value) && !store.dtypeNames.includes(`${dtype}`)) throw new TypeError(`there is no type ${dtype}`);
    held.push(store.put(valuesOf(value, { name, dtype })));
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
    const results = store.take(tensors, isTensor(x)).map(converterLike(x));
    return isList ? results : results[0];
  } finally {
    store.release(held);
  }
}

/** @type {(name: string) => (x: unknown, ...args: unknown[]) => unknown} */
const op = (name) => (x, ...args) => call(name, x, args);

module.exports = { ops: Object.freeze(Object.fromEntries(addon.opNames().map((name) => [name, op(name)]))) };
