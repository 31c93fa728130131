// Kernels for images and boxes.
'use strict';
/** @import { Attrs, Kernel, Kernels, Tensors } from './types' */
const { backend_util: backendUtil, util } = require('@tensorflow/tfjs-core');

/** @type {(bilinear: boolean) => Kernel} */
const resizeGradient = (bilinear) => (backend, { images, dy }, { alignCorners }) =>
  backend.run('resizeGradient', [dy, bilinear, images.shape.slice(1, 3), Boolean(alignCorners)]);

/** @param {Tensors} inputs @param {Attrs} attrs */
const suppression = ({ boxes, scores }, attrs) =>
  [boxes, scores, attrs.maxOutputSize, attrs.iouThreshold, attrs.scoreThreshold];

/**
 * Copies an image to a canvas, such as one from the `canvas` package.
 * @type {Kernel}
 */
function draw(backend, { image }, { canvas, options }) {
  const { contextType = '2d', contextAttributes = {} } = options?.contextOptions ?? {};
  util.assert(contextType === '2d', () => `Context type ${contextType} is not supported by the tensorite backend.`);
  const context = canvas.getContext(contextType, contextAttributes);
  util.assert(context != null, () => `Could not get the context with ${contextType} type.`);

  const [height, width, depth = 1] = image.shape;
  const white = image.dtype === 'float32' ? 1 : 255;
  /** @type {Float32Array | Int32Array} */
  const samples = backend.readSync(image.dataId);
  const stray = samples.find((sample) => sample < 0 || sample > white);
  util.assert(stray === undefined, () =>
    `Tensor values for a ${image.dtype} Tensor must be in the range [0 - ${white}] but encountered ${stray}.`);
  const alpha = options?.imageOptions?.alpha || 1;
  const rgba = Uint8ClampedArray.from({ length: 4 * height * width }, (_, at) => {
    const channel = at % 4;
    const level = channel === 3 && depth < 4 ? alpha : samples[(at >> 2) * depth + (channel % depth)] / white;
    return Math.round(255 * level);
  });
  Object.assign(canvas, { width, height });
  const { ImageData } = /** @type {any} */ (globalThis);
  const pixels = ImageData ? new ImageData(rgba, width, height) : context.createImageData(width, height);
  pixels.data.set(rgba);
  context.putImageData(pixels, 0, 0);
  return image;
}

/** @type {Kernels} */
const kernels = {
  ResizeBilinear: (backend, { images }, { size, alignCorners, halfPixelCenters }) => backend.run(
    'ResizeBilinear', [images, size], null, { align_corners: alignCorners, half_pixel_centers: halfPixelCenters },
  ),
  ResizeNearestNeighbor: (backend, { images }, { size, alignCorners, halfPixelCenters }) =>
    backend.run('resizeNearest', [images, size, Boolean(alignCorners), Boolean(halfPixelCenters)]),
  ResizeBilinearGrad: resizeGradient(true),
  ResizeNearestNeighborGrad: resizeGradient(false),
  CropAndResize: (backend, { image, boxes, boxInd }, { cropSize, method, extrapolationValue }) => backend.run(
    'CropAndResize', [image, boxes, boxInd, cropSize], null, { method, extrapolation_value: extrapolationValue },
  ),
  FlipLeftRight: (backend, { image }) => backend.run('ReverseV2', [image, [2]]),
  RotateWithOffset(backend, { image }, { radians, fillValue, center }) {
    const [, height, width, channels] = image.shape;
    // A colour leaves the fourth channel opaque.
    const colour = (/** @type {number} */ channel) => (channel === 3 ? 255 : fillValue[channel]);
    const values = Array.from({ length: channels }, (_, at) => (typeof fillValue === 'number' ? fillValue : colour(at)));
    const outside = { values, shape: [channels], dtype: image.dtype };
    return backend.run('rotate', [image, radians, ...backendUtil.getImageCenter(center, height, width), outside]);
  },
  Transform: (backend, { image, transforms }, { interpolation, fillMode, fillValue, outputShape }) => backend.run(
    'ImageProjectiveTransformV3', [image, transforms, outputShape ?? image.shape.slice(1, 3), fillValue],
    null, { interpolation, fill_mode: fillMode },
  ),
  Draw: draw,

  NonMaxSuppressionV3(backend, inputs, attrs) {
    const [indices, ...unused] = backend.runAll('NonMaxSuppressionV3', suppression(inputs, attrs));
    unused.forEach(({ dataId }) => backend.disposeData(dataId));
    return indices;
  },
  NonMaxSuppressionV4: (backend, inputs, attrs) => backend.runAll(
    'NonMaxSuppressionV4', suppression(inputs, attrs), null, { pad_to_max_output_size: attrs.padToMaxOutputSize },
  ),
  NonMaxSuppressionV5(backend, inputs, attrs) {
    const operands = [...suppression(inputs, attrs), attrs.softNmsSigma];
    const [indices, scores, count] = backend.runAll('NonMaxSuppressionV5', operands);
    backend.disposeData(count.dataId);
    return [indices, scores];
  },
};

module.exports = { kernels };
