// TensorBoard's files: records of TensorFlow's `Event` messages.
'use strict';
/** @import { Tensor } from '@tensorflow/tfjs-core' */
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const CRC32C = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/**
 * The bytes, and then their checksum as a record masks it.
 * @param {Uint8Array} bytes
 */
function checked(bytes) {
  const crc = ~bytes.reduce((sum, byte) => CRC32C[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
  const sum = Buffer.alloc(4);
  sum.writeUInt32LE((((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0);
  return Buffer.concat([bytes, sum]);
}

/** @param {number} number @returns {number[]} */
const varint = (number) => (number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))]);
/** @param {Float32Array | Float64Array | BigUint64Array} values */
const raw = (values) => new Uint8Array(values.buffer);
/** @param {number} field @param {number} wireType @param {Uint8Array} bytes */
const tagged = (field, wireType, bytes) => Buffer.concat([Buffer.of(field * 8 + wireType), bytes]);
/** @param {number} field @param {number} value */
const double = (field, value) => tagged(field, 1, raw(Float64Array.of(value)));

/** @param {number} field @param {Uint8Array[]} parts */
function nested(field, ...parts) {
  const bytes = Buffer.concat(parts);
  return tagged(field, 2, Buffer.concat([Buffer.from(varint(bytes.length)), bytes]));
}

/**
 * The fields of a `HistogramProto` with buckets of equal width.
 * @param {ArrayLike<number>} data @param {number} buckets
 */
function histogramOf(data, buckets) {
  const values = Float64Array.from(data).filter(Number.isFinite).sort();
  const [low, high] = [values[0] ?? 0, values.at(-1) ?? 0];
  const counts = new Float64Array(high > low ? buckets : 1);
  for (const value of values) counts[Math.min(counts.length - 1, Math.floor(((value - low) / (high - low)) * buckets) || 0)]++;
  const limits = counts.map((_, bucket) => low + ((high - low) * (bucket + 1)) / counts.length);
  const sums = [1, 2].map((power) => values.reduce((sum, value) => sum + value ** power, 0));
  return [...[low, high, values.length, ...sums].map((value, at) => double(at + 1, value)), nested(6, raw(limits)), nested(7, raw(counts))];
}

/** Each event goes straight to the file, so none is lost when the program ends. */
class SummaryFileWriter {
  #file;

  /** @param {string} folder @param {string} suffix */
  constructor(folder, suffix) {
    fs.mkdirSync(folder, { recursive: true });
    this.#file = path.join(folder, `events.out.tfevents.${Math.floor(Date.now() / 1e3)}.${os.hostname()}.${process.pid}${suffix}`);
    this.#write(nested(3, Buffer.from('brain.Event:2')));
  }

  /** @param {Uint8Array[]} fields */
  #write(...fields) {
    const event = Buffer.concat([double(1, Date.now() / 1e3), ...fields]);
    fs.appendFileSync(this.#file, Buffer.concat([checked(raw(BigUint64Array.of(BigInt(event.length)))), checked(event)]));
  }

  /** @param {string} name @param {number} step @param {Uint8Array} value */
  #summarize(name, step, value) {
    if (!Number.isSafeInteger(step) || step < 0) throw new RangeError(`a step is a whole number from 0 up, but this is ${step}`);
    this.#write(tagged(2, 0, Buffer.from(varint(step))), nested(5, nested(1, nested(1, Buffer.from(name)), value)));
  }

  /** @param {string} name @param {Tensor | number} value @param {number} step */
  scalar(name, value, step) {
    if (typeof value !== 'number' && value?.size !== 1) throw new TypeError(`the value of ${JSON.stringify(name)} is not one number`);
    this.#summarize(name, step, tagged(2, 5, raw(Float32Array.of(typeof value === 'number' ? value : value.dataSync()[0]))));
  }

  /** @param {string} name @param {Tensor} data @param {number} step */
  histogram(name, data, step, buckets = 30) {
    this.#summarize(name, step, nested(5, ...histogramOf(data.dataSync(), buckets)));
  }

  flush() {}
}

/** @type {Map<string, SummaryFileWriter>} */
const writers = new Map();

/**
 * The folder's one writer.
 * @param {string} logdir @param {any[]} more tfjs-node's queue length and interval, which have no use here, and a suffix
 */
function summaryFileWriter(logdir, ...more) {
  if (typeof logdir !== 'string' || logdir === '') throw new TypeError(`logdir must name a folder, but is ${JSON.stringify(logdir)}`);
  const folder = path.resolve(logdir);
  const writer = writers.get(folder) ?? new SummaryFileWriter(folder, more[2] ?? '.v2');
  writers.set(folder, writer);
  return writer;
}

module.exports = { summaryFileWriter };
