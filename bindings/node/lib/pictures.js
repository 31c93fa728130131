// Image files to tensors, and back.
'use strict';
const { isUint8Array } = require('node:util').types;
const tf = require('@tensorflow/tfjs-core');
const { TensoriteBackend } = require('./backend');
const { addon, store } = require('./native');

/**
 * @param {Uint8Array} contents @param {'int32' | 'uint16'} dtype
 * @returns {any} a tensor of three axes, or of four for an animation
 */
function decodeImage(contents, channels = 0, dtype = 'int32', expandAnimations = true) {
  if (!isUint8Array(contents)) throw new TypeError('decodeImage takes the bytes of a file, as a Buffer or Uint8Array');
  if (![0, 1, 3, 4].includes(channels)) throw new RangeError(`channels must be 0, 1, 3 or 4, but is ${channels}`);
  if (dtype !== 'int32' && dtype !== 'uint16') throw new RangeError(`dtype must be int32 or uint16, but is ${dtype}`);
  const backend = tf.backend();
  const { handle, shape } = addon.decodeImage(contents, channels, dtype === 'uint16', Boolean(expandAnimations));
  if (backend instanceof TensoriteBackend) return tf.engine().makeTensorFromTensorInfo(backend.adopt(handle, shape, 'int32'));
  try {
    return tf.tensor(store.read(handle, 'int32'), shape, 'int32');
  } finally {
    addon.free(handle);
  }
}

/** @param {Uint8Array} contents */
function decodeJpeg(contents, channels = 0, ratio = 1) {
  if (![1, 2, 4, 8].includes(ratio)) throw new RangeError(`ratio must be 1, 2, 4 or 8, but is ${ratio}`);
  return tf.tidy(() => {
    const image = decodeImage(contents, channels, 'int32', false);
    if (ratio === 1) return image;
    const [below, right] = image.shape.map((/** @type {number} */ size) => -size & (ratio - 1));
    const means = tf.avgPool(tf.cast(image, 'float32'), ratio, ratio, [[0, 0], [0, below], [0, right], [0, 0]]);
    return tf.cast(tf.round(means), 'int32');
  });
}

/** @param {Uint8Array} contents @param {'int32' | 'uint16'} dtype */
const decodePng = (contents, channels = 0, dtype = 'int32') => decodeImage(contents, channels, dtype, false);
/** @param {Uint8Array} contents */
const decodeBmp = (contents, channels = 0) => decodeImage(contents, channels, 'int32', false);
/** @param {Uint8Array} contents */
const decodeGif = (contents) => decodeImage(contents, 3);

/**
 * Fractions are cut off as in tfjs-node, but a value outside 0 to 255 stops at the end of that range and does not wrap.
 * @param {tf.Tensor3D} image
 */
async function samplesOf(image) {
  if (image?.rank !== 3) throw new TypeError(`an image has the shape [height, width, channels], but this has ${image?.shape}`);
  const values = await image.data();
  return new Uint8Array(values.length).map((_, at) => Math.min(Math.max(values[at], 0), 255));
}

/** @param {tf.Tensor3D} image */
const encodePng = async (image, compression = 1) => addon.encodePng(await samplesOf(image), image.shape, compression);

const XMP = 'http://ns.adobe.com/xap/1.0/\0';

/**
 * Takes tfjs-node's arguments. The three after `quality` only make its files smaller, and have no effect here.
 * @param {tf.Tensor3D} image @param {any[]} more
 */
async function encodeJpeg(image, format = '', quality = 95, ...more) {
  const [, , , unit = 'in', xDensity = 300, yDensity = 300, xmp = ''] = more;
  const samples = await samplesOf(image);
  if (format !== '' && { grayscale: 1, rgb: 3 }[format] !== image.shape[2]) {
    throw new RangeError(`an image of ${image.shape[2]} channels does not have the format ${JSON.stringify(format)}`);
  }
  const file = addon.encodeJpeg(samples, image.shape, quality, [xDensity, yDensity], unit === 'cm');
  if (xmp === '') return file;
  const segment = Buffer.concat([Buffer.of(0xff, 0xe1, 0, 0), Buffer.from(XMP + xmp)]);
  segment.writeUInt16BE(segment.length - 2, 2);
  // It goes after the start marker and the JFIF segment.
  const at = 4 + (file[4] << 8) + file[5];
  return new Uint8Array(Buffer.concat([file.subarray(0, at), segment, file.subarray(at)]));
}

module.exports = { decodeBmp, decodeGif, decodeImage, decodeJpeg, decodePng, encodeJpeg, encodePng };
