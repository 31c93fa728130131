// Draws a picture with its boxes, keypoints or mask.
/** @import { Class, Findings } from '../browser.js' */

/** The longer side of the drawing, so that lines and text have one size on any picture. */
const SIDE = 720;

const PALETTE = [[0, 114, 178], [213, 94, 0], [0, 138, 100], [184, 90, 145], [150, 110, 0], [110, 80, 200], [200, 40, 60]];

/** @param {number} index */
const rgbOf = (index) => PALETTE[index % PALETTE.length];

/** @param {number} index */
export const colourOf = (index) => `rgb(${rgbOf(index).join(' ')})`;

/** @param {Class} found */
export const labelOf = ({ label, index }) => label ?? `class ${index}`;

/** Class 0 is the background, and stays clear. @param {NonNullable<Findings['mask']>} mask */
function overlayOf({ data, shape: [height, width] }) {
  const pixels = new ImageData(width, height);
  data.forEach((index, at) => index && pixels.data.set([...rgbOf(index), 150], 4 * at));
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext('2d')?.putImageData(pixels, 0, 0);
  return canvas;
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} picture @param {Findings} findings */
export function draw(canvas, picture, { mask, detections = [], keypoints = [] } = {}) {
  const scale = SIDE / Math.max(picture.width, picture.height);
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(side * scale));
  const context = /** @type {CanvasRenderingContext2D} */ (Object.assign(canvas, { width, height }).getContext('2d'));
  context.drawImage(picture, 0, 0, width, height);
  if (mask) context.drawImage(overlayOf(mask), 0, 0, width, height);
  Object.assign(context, { lineWidth: 4, font: 'bold 22px system-ui, sans-serif', textBaseline: 'top' });
  context.fillStyle = colourOf(1);
  for (const { x, y, score = 1 } of [...keypoints, ...detections.flatMap((found) => found.keypoints ?? [])]) {
    if (score >= 0.2) context.fillRect(x * scale - 4, y * scale - 4, 8, 8);
  }
  for (const found of detections.toReversed()) {
    const [left, top, right, bottom] = [found.box.left, found.box.top, found.box.right, found.box.bottom].map((edge) => edge * scale);
    const text = `${labelOf(found)} ${found.score.toFixed(2)}`;
    const room = context.measureText(text).width + 12;
    const [x, y] = [Math.max(Math.min(left, width - room), 0), Math.max(top, 0)];
    context.strokeStyle = context.fillStyle = colourOf(found.index);
    context.strokeRect(left, top, right - left, bottom - top);
    context.fillRect(x, y, room, 30);
    context.fillStyle = 'white';
    context.fillText(text, x + 6, y + 5);
  }
}
