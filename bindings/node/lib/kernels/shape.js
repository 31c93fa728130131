// Kernels that make, rearrange or pick elements.
'use strict';
/** @import { Backend, DataType, Kernel, Kernels } from './types' */
const tf = require('@tensorflow/tfjs-core');
const { explainGather, explained } = require('./mistakes');

const { backend_util: backendUtil, slice_util: sliceUtil, util } = tf;

/** @param {number} value @param {DataType} dtype */
const scalar = (value, dtype) => ({ values: [value], shape: [], dtype });

/** @param {Backend} backend @param {number[]} shape @param {any} value @param {DataType} dtype */
function fill(backend, shape, value, dtype) {
  if (dtype !== 'string') return backend.run('Fill', [shape, scalar(value, dtype)]);
  return backend.using(backend.makeTensorInfo([], dtype, [value]), (text) => backend.run('Fill', [shape, text]));
}

/** @type {(name: string, value: number) => Kernel} */
const fillLike = (name, value) => (backend, { x }) => {
  util.assert(x.dtype !== 'string', () => `${name} is not supported for string tensors`);
  return fill(backend, x.shape, value, x.dtype);
};

/** @type {Kernels} */
const kernels = {
  Fill: (backend, _, { shape, value, dtype }) => fill(backend, shape, value, dtype ?? util.inferDtype(value)),
  ZerosLike: fillLike('zerosLike', 0),
  OnesLike: fillLike('onesLike', 1),
  LinSpace: (backend, _, { start, stop, num }) =>
    backend.run('ramp', [start, num > 1 ? (stop - start) / (num - 1) : 0, num], 'float32'),
  Range(backend, _, { start, stop, step, dtype }) {
    // TF.js counts down when the default step leads away from the end.
    const stride = stop < start && step === 1 ? -1 : step;
    return backend.run('ramp', [start, stride, Math.max(0, Math.ceil((stop - start) / stride))], dtype ?? 'float32');
  },
  OneHot: (backend, { indices }, { depth, onValue, offValue, dtype }) =>
    backend.run('OneHot', [indices, depth, scalar(onValue, dtype), scalar(offValue, dtype)]),
  Diag: (backend, { x }) => backend.run('diag', [x]),
  Multinomial(backend, { logits }, { numSamples, seed, normalized }) {
    // The draws come from TF.js's generator, so a seed gives the classes that it does on other back ends.
    const draws = tf.randomUniform([1, numSamples], 0, 1, 'float32', seed);
    try {
      return backend.using(normalized ? backend.share(logits) : backend.run('Softmax', [logits]), (probabilities) =>
        backend.using(backend.run('cumulativeBounds', [probabilities]), (bounds) =>
          backend.using(backend.run('Tile', [draws, [logits.shape[0], 1]]), (rows) =>
            backend.run('UpperBound', [bounds, rows]))));
    } finally {
      draws.dispose();
    }
  },

  Identity: (backend, { x }) => backend.share(x),
  Reshape(backend, { x }, { shape }) {
    const resolved = util.inferFromImplicitShape(shape, util.sizeFromShape(x.shape));
    util.assert(util.sizeFromShape(resolved) === util.sizeFromShape(x.shape), () =>
      `cannot reshape [${x.shape}] to [${resolved}]: they must have the same number of elements.`);
    return backend.share(x, resolved);
  },
  ExpandDims(backend, { input }, { dim }) {
    const { shape } = input;
    const axis = dim < 0 ? shape.length + dim + 1 : dim;
    util.assert(axis >= 0, () => `Axis must be in the interval [${-shape.length - 1}, ${shape.length}]`);
    return backend.share(input, [...shape.slice(0, axis), 1, ...shape.slice(axis)]);
  },
  BroadcastArgs(backend, { s0, s1 }) {
    const [first, second] = [s0, s1].map((shape) => [...backend.readSync(shape.dataId)]);
    const shape = backendUtil.assertAndGetBroadcastShape(first, second);
    return backend.makeTensorInfo([shape.length], 'int32', shape);
  },
  Transpose: (backend, { x }, { perm }) => backend.run('Transpose', [x, perm]),
  Reverse: (backend, { x }, { dims }) => backend.run('ReverseV2', [x, util.parseAxisParam(dims, x.shape)]),
  Tile: (backend, { x }, { reps }) => backend.run('Tile', [x, reps]),
  PadV2: (backend, { x }, { paddings, constantValue }) => backend.run('PadV2', [x, paddings.flat(), constantValue]),
  MirrorPad: (backend, { x }, { paddings, mode }) => backend.run('MirrorPad', [x, paddings.flat()], null, { mode }),
  SpaceToBatchND: (backend, { x }, { blockShape, paddings }) =>
    backend.run('SpaceToBatchND', [x, blockShape, paddings.flat()]),
  BatchToSpaceND: (backend, { x }, { blockShape, crops }) =>
    backend.run('BatchToSpaceND', [x, blockShape, crops.flat()]),
  DepthToSpace: (backend, { x }, { blockSize, dataFormat }) =>
    backend.run('DepthToSpace', [x], null, { block_size: blockSize, data_format: dataFormat }),

  Concat(backend, inputs, attrs) {
    const tensors = Object.values(inputs);
    const [axis] = util.parseAxisParam(attrs.axis, tensors[0].shape);
    const shapes = tensors.map((tensor) => tensor.shape);
    backendUtil.assertParamsConsistent(shapes, axis);
    return backend.run('ConcatV2', [...tensors, axis], tensors[0].dtype);
  },
  Pack(backend, inputs, { axis }) {
    const tensors = Object.values(inputs);
    for (const { shape, dtype } of tensors) {
      util.assertShapesMatch(tensors[0].shape, shape, 'All tensors passed to stack must have matching shapes');
      util.assert(dtype === tensors[0].dtype, () => 'All tensors passed to stack must have matching dtypes');
    }
    return backend.run('Pack', tensors, null, { axis });
  },
  Unpack: (backend, { value }, { axis }) => backend.runAll('Unpack', [value], null, { axis }),
  SplitV(backend, { x }, attrs) {
    const [axis] = util.parseAxisParam(attrs.axis, x.shape);
    return backend.runAll('SplitV', [x, backendUtil.prepareSplitSize(x, attrs.numOrSizeSplits, axis), axis]);
  },
  Slice(backend, { x }, attrs) {
    const [begin, size] = sliceUtil.parseSliceParams(x, attrs.begin, attrs.size);
    sliceUtil.assertParamsValid(x, begin, size);
    return backend.run('Slice', [x, begin, size]);
  },
  StridedSlice(backend, { x }, attrs) {
    // TF.js's own reading of the masks differs from TensorFlow's in corners, and gives one range for each axis.
    const { begin, end, strides, finalShape, finalShapeSparse } = sliceUtil.sliceInfo(
      x.shape, attrs.begin, attrs.end, attrs.strides,
      attrs.beginMask, attrs.endMask, attrs.ellipsisMask, attrs.newAxisMask, attrs.shrinkAxisMask,
    );
    if (finalShapeSparse.includes(0)) return fill(backend, finalShape, x.dtype === 'string' ? '' : 0, x.dtype);
    const stops = end.map((stop, axis) => (stop < 0 ? -x.shape[axis] - 1 : stop));
    return backend.using(backend.run('StridedSlice', [x, begin, stops, strides]), (y) => backend.share(y, finalShape));
  },

  GatherV2(backend, { x, indices }, attrs) {
    const [axis] = util.parseAxisParam(attrs.axis, x.shape);
    return explained(
      () => backend.run('GatherV2', [x, indices, axis], null, { batch_dims: attrs.batchDims }),
      () => explainGather(backend, x, indices, axis, attrs.batchDims ?? 0),
    );
  },
  GatherNd(backend, { params, indices }) {
    backendUtil.prepareAndValidate(params, indices);
    return backend.run('GatherNd', [params, indices]);
  },
  ScatterNd: (backend, { indices, updates }, { shape }) => backend.run('ScatterNd', [indices, updates, shape]),
  TensorScatterUpdate: (backend, { tensor, indices, updates }) =>
    backend.run('TensorScatterUpdate', [tensor, indices, updates]),
  UnsortedSegmentSum: (backend, { x, segmentIds }, { numSegments }) =>
    backend.run('segmentSum', [x, segmentIds, numSegments], 'float32'),
  SearchSorted: (backend, { sortedSequence, values }, { side }) =>
    backend.run(side === 'left' ? 'LowerBound' : 'UpperBound', [sortedSequence, values]),
  Unique: (backend, { x }, { axis }) => backend.runAll('UniqueV2', [x, [axis ?? 0]]),
  Bincount: (backend, { x, weights }, { size }) => backend.run('Bincount', [x, size, weights]),
  DenseBincount: (backend, { x, weights }, { size, binaryOutput }) =>
    backend.run('DenseBincount', [x, size, weights], null, { binary_output: binaryOutput }),
};

module.exports = { kernels };
