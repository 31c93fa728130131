// Convolutions, pools and their gradients. TF.js works out the padding, and so the shapes are its own.
'use strict';
/** @import { Attrs, Kernel, Kernels, TensorInfo } from './types' */
const { backend_util: backendUtil, util } = require('@tensorflow/tfjs-core');
const { epilogue } = require('./math');

/** @typedef {(x: { shape: any }, attrs: Attrs) => number[]} WindowOf TF.js types a shape by its rank. */

/** @type {(...numbers: number[]) => number[]} */
function axisGeometry(input, output, size, stride, dilation, before) {
  const after = (output - 1) * stride + (size - 1) * dilation + 1 - input - before;
  return [input, size, stride, dilation, before, Math.max(0, after)];
}

/**
 * A Conv2DInfo or Conv3DInfo as crates/tfjs-backend/src/geometry.rs reads it.
 * @param {Attrs} i
 */
function geometry(i) {
  const depth = i.inDepth === undefined
    ? [] : axisGeometry(i.inDepth, i.outDepth, i.filterDepth, i.strideDepth, i.dilationDepth, i.padInfo.front);
  return [Number(i.dataFormat === 'channelsFirst')].concat(
    depth,
    axisGeometry(i.inHeight, i.outHeight, i.filterHeight, i.strideHeight, i.dilationHeight, i.padInfo.top),
    axisGeometry(i.inWidth, i.outWidth, i.filterWidth, i.strideWidth, i.dilationWidth, i.padInfo.left),
  );
}

/** @param {any} input @param {any} filter @param {Attrs} attrs */
const conv2d = (input, filter, { strides, dilations, pad, dimRoundingMode, dataFormat }, depthwise = false) =>
  geometry(backendUtil.computeConv2DInfo(
    input, filter, strides, dilations ?? 1, pad, dimRoundingMode, depthwise,
    backendUtil.convertConv2DDataFormat(dataFormat ?? 'NHWC'),
  ));

/** @param {any} input @param {any} filter @param {Attrs} attrs */
const conv3d = (input, filter, { strides, dilations, pad }) =>
  geometry(backendUtil.computeConv3DInfo(input, filter, strides, dilations ?? 1, pad));

/** @param {{ shape: any }} x @param {Attrs} attrs */
const pool2dInfo = (x, { filterSize, strides, pad, dimRoundingMode }) =>
  backendUtil.computePool2DInfo(x.shape, filterSize, strides, 1, pad, dimRoundingMode);

/** @type {WindowOf} */
const pool2d = (x, attrs) => geometry(pool2dInfo(x, attrs));

/** @type {WindowOf} */
const pool3d = (x, { filterSize, strides, pad, dimRoundingMode, dataFormat }) =>
  geometry(backendUtil.computePool3DInfo(x.shape, filterSize, strides, 1, pad, dimRoundingMode, dataFormat));

/** @param {{ shape: any }} x @param {{ shape: any }} filter @param {Attrs} attrs */
const dilation2d = (x, filter, { strides, pad, dilations }) =>
  geometry(backendUtil.computeDilation2DInfo(x.shape, filter.shape, strides, pad, 'NHWC', dilations));

/** @param {TensorInfo} x */
const alongFirstChannels = (x) => (x.shape.length === 1 ? { dataId: x.dataId, dtype: x.dtype, shape: [x.shape[0], 1, 1] } : x);

/** @type {(depthwise: boolean) => Kernel} */
const convolution = (depthwise) => (backend, inputs, attrs) => {
  const { x, filter } = inputs;
  if (depthwise) {
    util.assert(backendUtil.eitherStridesOrDilationsAreOne(attrs.strides, attrs.dilations ?? 1), () =>
      'Error in depthwiseConv2d: Either strides or dilations must be 1. '
      + `Got strides ${attrs.strides} and dilations '${attrs.dilations}'`);
  }
  const rest = epilogue(inputs, attrs, attrs.dataFormat === 'NCHW' ? alongFirstChannels : undefined);
  const window = conv2d(x.shape, filter.shape, attrs, depthwise);
  return backend.run(depthwise ? 'depthwiseConv' : 'conv', [x, filter, window, ...rest], x.dtype);
};

/** @type {(kernel: string) => Kernel} */
const planePool = (kernel) => (backend, { x }, attrs) => {
  const info = pool2dInfo(x, attrs);
  // As on cpu, even where padding and strides cancel out.
  const isIdentity = info.filterHeight === 1 && info.filterWidth === 1 && util.arraysEqual(info.inShape, info.outShape);
  return isIdentity ? backend.share(x) : backend.run(kernel, [x, geometry(info)], x.dtype);
};

/** @type {(kernel: string) => Kernel} */
const volumePool = (kernel) => (backend, { x }, attrs) => backend.run(kernel, [x, pool3d(x, attrs)], x.dtype);

/** @type {(kernel: string, windowOf: WindowOf) => Kernel} */
const poolGradient = (kernel, windowOf) => (backend, { input, dy }, attrs) =>
  backend.run(kernel, [input, windowOf(input, attrs), dy]);

/** @type {(kernel: string) => Kernel} */
const dilation = (kernel) => (backend, { x, filter, dy }, attrs) =>
  backend.run(kernel, [x, dilation2d(x, filter, attrs), filter, dy], x.dtype);

/** @type {Kernels} */
const kernels = {
  Conv2D: convolution(false),
  FusedConv2D: convolution(false),
  DepthwiseConv2dNative: convolution(true),
  FusedDepthwiseConv2D: convolution(true),
  Conv2DBackpropInput: (backend, { dy, filter }, attrs) =>
    backend.run('convInputGradient', [dy, conv2d(attrs.inputShape, filter.shape, attrs), filter]),
  Conv2DBackpropFilter: (backend, { x, dy }, attrs) =>
    backend.run('convFilterGradient', [x, conv2d(x.shape, attrs.filterShape, attrs), dy]),
  DepthwiseConv2dNativeBackpropInput: (backend, { dy, filter }, attrs) =>
    backend.run('depthwiseInputGradient', [dy, conv2d(attrs.inputShape, filter.shape, attrs, true), filter]),
  DepthwiseConv2dNativeBackpropFilter: (backend, { x, dy }, attrs) =>
    backend.run('depthwiseFilterGradient', [x, conv2d(x.shape, attrs.filterShape, attrs, true), dy]),

  Conv3D: (backend, { x, filter }, attrs) =>
    backend.run('conv3d', [x, conv3d(x.shape, filter.shape, attrs), filter], x.dtype),
  Conv3DBackpropInputV2: (backend, { dy, filter }, attrs) =>
    backend.run('conv3dInputGradient', [dy, conv3d(attrs.inputShape, filter.shape, attrs), filter]),
  Conv3DBackpropFilterV2: (backend, { x, dy }, attrs) =>
    backend.run('conv3dFilterGradient', [x, conv3d(x.shape, attrs.filterShape, attrs), dy]),

  Dilation2D: dilation('dilation'),
  Dilation2DBackpropInput: dilation('dilationInputGradient'),
  Dilation2DBackpropFilter: dilation('dilationFilterGradient'),

  AvgPool: planePool('avgPool'),
  MaxPool: planePool('maxPool'),
  AvgPool3D: volumePool('avgPool3d'),
  MaxPool3D: volumePool('maxPool3d'),
  AvgPoolGrad: poolGradient('avgPoolGradient', pool2d),
  MaxPoolGrad: poolGradient('maxPoolGradient', pool2d),
  AvgPool3DGrad: poolGradient('avgPool3dGradient', pool3d),
  MaxPool3DGrad: poolGradient('maxPool3dGradient', pool3d),
  MaxPoolWithArgmax(backend, { x }, attrs) {
    const [, , height, down, , top, bottom, , width, across, , left, right] = pool2d(x, attrs);
    return backend.using(backend.run('nanAsLowest', [x]), (numbers) => backend.runAll('MaxPoolWithArgmax', [numbers], null, {
      ksize: [1, height, width, 1],
      strides: [1, down, across, 1],
      padding: 'explicit',
      explicit_paddings: [0, 0, top, bottom, left, right, 0, 0],
      include_batch_in_index: attrs.includeBatchInIndex,
    }));
  },
};

module.exports = { kernels };
