// The pixels of whatever a canvas can draw.
/** @import { Values } from '../lib/types.js' */

const KINDS = /^(ImageData|ImageBitmap|OffscreenCanvas|VideoFrame|HTML(Image|Canvas|Video)Element)$/;

/** By its tag, since `instanceof` would miss a picture from another frame. @param {any} value */
export const isPicture = (value) => KINDS.test(value?.[Symbol.toStringTag]);

/** The picture's own width and height, whatever size it is shown at. @param {any} picture @returns {number[]} */
export const sizeOf = (picture) => [
  picture.naturalWidth ?? picture.videoWidth ?? picture.displayWidth ?? picture.width,
  picture.naturalHeight ?? picture.videoHeight ?? picture.displayHeight ?? picture.height,
];

/** @type {OffscreenCanvasRenderingContext2D | null | undefined} */
let context;

/** @param {CanvasImageSource} picture @param {number} width @param {number} height */
function draw(picture, width, height) {
  context ??= new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
  if (!context) throw new Error('the browser gave no canvas to read the picture with');
  try {
    Object.assign(context.canvas, { width, height });
    context.drawImage(picture, 0, 0, width, height);
    return context.getImageData(0, 0, width, height).data;
  } catch (error) {
    // A canvas that has held a picture from another origin never gives pixels again.
    context = undefined;
    throw error;
  }
}

/** A copy of the picture's RGBA bytes. @param {any} picture @returns {Values} */
export function pixelsOf(picture) {
  const [width, height] = sizeOf(picture);
  if (!(width > 0 && height > 0) || picture.complete === false || picture.readyState < 2) {
    throw new Error('the picture is empty, or has not loaded yet');
  }
  const isPlain = picture.data?.BYTES_PER_ELEMENT === 1 && picture.colorSpace !== 'display-p3';
  if (picture.data && !isPlain) throw new TypeError('an ImageData must hold bytes in sRGB');
  const data = new Uint8Array((isPlain ? picture.data.slice() : draw(picture, width, height)).buffer);
  return { data, dtype: 'uint8', shape: [height, width, 4], picture: [width, height] };
}
