// Compares kernels and their gradients with TF.js's cpu back end, on seeded data and shapes that its specs leave out.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const tf = require('@tensorflow/tfjs');
require('tensorite/tfjs');
const { assertClose } = require('./support');

tf.env().set('PROD', true);
let seed;
const random = (...shape) => tf.randomUniform(shape, -2, 2, 'float32', seed++);
const integers = (low, high, ...shape) => tf.randomUniform(shape, low, high, 'int32', seed++);
const int32 = (values) => tf.tensor(values, undefined, 'int32');

/** The result of `op`, and the gradient of each operand. */
function withGradients(op, ...operands) {
  const y = op(...operands);
  return [y, ...tf.grads(op)(operands, random(...y.shape))];
}

const product = (...lists) => lists.reduce((rows, list) => rows.flatMap((row) => list.map((x) => [...row, x])), [[]]);

function compare(name, variants, compute) {
  test(name, async () => {
    for (const variant of variants) {
      const results = [];
      for (const backend of ['cpu', 'tensorite']) {
        await tf.setBackend(backend);
        seed = 1;
        const ids = tf.backend().numDataIds();
        tf.tidy(() => {
          results.push([compute(...variant)].flat().map((y) => ({ type: [y.dtype, y.shape], data: y.dataSync() })));
        });
        if (backend === 'tensorite') assert.equal(tf.backend().numDataIds(), ids);
      }
      results[0].forEach((expected, index) => {
        try {
          assert.deepEqual(results[1][index].type, expected.type);
          assertClose(results[1][index].data, expected.data);
        } catch (cause) {
          throw new Error(`result ${index} of ${JSON.stringify(variant)}: ${cause.message}`, { cause });
        }
      });
    }
  });
}

test('every kernel of the cpu back end is registered', () => {
  const names = (backend) => tf.getKernelsForBackend(backend).map(({ kernelName }) => kernelName).sort();
  assert.deepEqual(names('tensorite'), names('cpu'));
});

const WINDOWS = [
  ...product([1, 2, [3, 2]], ['same', 'valid'], [undefined]),
  ...product([2, 3], [1, 2], ['floor', 'round', 'ceil']),
];

compare('conv2d', WINDOWS, (strides, pad, rounding) =>
  withGradients((x, w) => tf.conv2d(x, w, strides, pad, 'NHWC', 1, rounding), random(2, 9, 8, 5), random(3, 3, 5, 7)));
// These are wide enough for Winograd's method.
compare('wide 3x3 convolutions', product(['same', 'valid'], ['relu6', 'prelu'], [16, 21]), (pad, activation, depth) =>
  tf.fused.conv2d({
    x: random(2, 17, 20, depth), filter: random(3, 3, depth, 37), bias: random(37), strides: 1, pad, activation,
    preluActivationWeights: random(37),
  }));
compare('a batch whose gradients take several groups', [[]], () =>
  withGradients((x, w) => tf.conv2d(x, w, 1, 'same'), random(5, 32, 32, 12).div(8), random(3, 3, 12, 2)));
compare('conv2d with channels first', product([1, 2], ['same', 'valid']), (strides, pad) =>
  withGradients((x, w) => tf.conv2d(x, w, strides, pad, 'NCHW'), random(2, 3, 7, 6), random(2, 3, 3, 4)));
compare('depthwiseConv2d', product([1, 2], ['same', 'valid'], [1, 3]), (strides, pad, multiplier) =>
  withGradients((x, w) => tf.depthwiseConv2d(x, w, strides, pad), random(2, 7, 6, 5), random(3, 2, 5, multiplier)));
compare('conv3d', product([1, [2, 1, 2]], ['same', 'valid']), (strides, pad) =>
  withGradients((x, w) => tf.conv3d(x, w, strides, pad), random(2, 5, 4, 6, 2), random(3, 2, 3, 2, 3)));
compare('dilation2d', product([1, 2], ['same', 'valid'], [1, 2]), (strides, pad, dilations) =>
  withGradients((x, w) => tf.dilation2d(x, w, strides, pad, dilations), random(2, 7, 8, 3), random(2, 3, 3)));

const ACTIVATIONS = ['linear', 'relu', 'relu6', 'prelu', 'leakyrelu', 'elu', 'sigmoid'];
const FUSED = product(['conv2d', 'depthwiseConv2d'], ACTIVATIONS, [[], [4], [5, 6, 4], [1, 6, 1]]);
compare('fused convolutions', FUSED, (op, activation, shape) => tf.fused[op]({
  x: random(2, 5, 6, 4), filter: random(3, 3, 4, op === 'conv2d' ? 4 : 1), strides: 1, pad: 'same', activation,
  bias: random(...(shape.length < 2 ? shape : [])), preluActivationWeights: random(...shape), leakyreluAlpha: 0.3,
}));
compare('one filter with changing inputs, biases and activations', [[]], () => {
  const [filter, biases] = [random(3, 3, 2, 4), [random(4), random(4), undefined]];
  return product([0, 1], [5, 6], biases, ['relu', 'linear'], [1, 2]).map(([, size, bias, activation, strides]) =>
    tf.fused.conv2d({ x: random(1, size, 5, 2), filter, strides, pad: 'same', bias, activation }));
});
compare('a filter made where a freed one was', [[]], () => Array.from({ length: 8 }, () =>
  tf.tidy(() => tf.conv2d(random(1, 4, 4, 2), random(3, 3, 2, 2), 1, 'same'))));
compare('fused matMul', product(ACTIVATIONS, [false, true], [false, true]), (activation, transposeA, transposeB) =>
  tf.fused.matMul({
    a: random(2, 5, 5), b: random(5, 5), transposeA, transposeB, activation, bias: random(5), preluActivationWeights: random(5),
  }));

// Few distinct values make ties, whose gradient goes to the first.
const tied = (...shape) => integers(0, 4, ...shape).toFloat();
compare('pools', product(['maxPool', 'avgPool'], [2, [3, 2]], [1, 2], ['same', 'valid']), (op, size, strides, pad) =>
  withGradients((x) => tf[op](x, size, strides, pad), tied(2, 7, 6, 3)));
compare('3D pools', product(['maxPool3d', 'avgPool3d'], [1, 2], ['same', 'valid']), (op, strides, pad) =>
  withGradients((x) => tf[op](x, [3, 2, 2], strides, pad), random(2, 5, 6, 4, 2)));
compare('max pools pass over NaN', [[]], () =>
  withGradients((x) => tf.maxPool(x, 2, 1, 'valid'), tf.tensor([NaN, 2, 3, 1, 0, NaN, 7, NaN, 4], [1, 3, 3, 1])));
compare('local response normalization', [[1], [9]], (radius) =>
  withGradients((x) => tf.localResponseNormalization(x, radius, 1.5, 0.3, 0.75), random(2, 3, 2, 6)));

const RESIZES = product(['resizeBilinear', 'resizeNearestNeighbor'], [[3, 3], [49, 49], [1, 1]], [0, 1, 2]);
// The cpu back end's gradient of the nearest pixel reads past its data in a batch.
compare('resizes', RESIZES, (op, size, mode) =>
  withGradients((x) => tf.image[op](x, size, mode === 1, mode === 2), random(op === 'resizeBilinear' ? 2 : 1, 7, 7, 2)));
compare('crops that end at the edge', product(['bilinear', 'nearest'], [2, 3, 7, 11, 14, 23, 31]), (method, size) =>
  tf.image.cropAndResize(random(1, 12, 10, 1), [[0, 0, 1, 1], [0.9, 0.1, 0.1, 1]], [0, 0], [size, size], method));
compare('rotation', product([0.3, Math.PI / 2, -2], [0, [1, 2, 3]]), (radians, fill) =>
  tf.image.rotateWithOffset(random(2, 7, 10, 4), radians, fill));

const SPECIAL = [0, 1, -1, 0.5, -2.5, 3.5, 40, -40, NaN, Infinity, -Infinity];
const UNARY = 'abs acos acosh asin asinh atan atanh ceil cos cosh elu erf exp expm1 floor log log1p neg reciprocal relu '
  + 'relu6 round rsqrt selu sigmoid sign sin sinh softplus sqrt square step tan tanh leakyRelu';
compare('unary ops', product(UNARY.split(' ')), (op) => tf[op](SPECIAL));
compare('casts', product(['int32', 'bool']), (dtype) => tf.cast([...SPECIAL, 3e9, -3e9, 2 ** 32 + 512, 1e30], dtype));
compare('integer arithmetic', product(['add', 'sub', 'mul', 'div', 'floorDiv', 'mod', 'pow', 'maximum']), (op) =>
  tf[op](tf.range(-4, 5, 1, 'int32').expandDims(1), tf.range(-3, 4, 1, 'int32')));
compare('float arithmetic', product(['div', 'floorDiv', 'mod', 'pow', 'atan2', 'minimum', 'less']), (op) =>
  tf[op](tf.tensor([0, 1, -1, 0.5, -2.5, 7], [6, 1]), [0, 2, -1, 0.25, -3]));
compare('reductions', product(['sum', 'mean', 'prod', 'max', 'argMax', 'argMin', 'cumsum'], [0, 1]), (op, axis) =>
  [tf[op](random(3, 5), axis), tf[op](integers(-3, 4, 3, 5), axis), tf[op]([[1, NaN, 3], [NaN, 2, 0]], axis)]);
compare('means of nothing', [[0], [1]], (axis) => tf.mean(tf.zeros([0, 3]), axis));
compare('order of strings', product(['less', 'greaterEqual']), (op) => tf[op]([['b'], ['\uffff']], ['', 'b', '\u{1f600}']));
compare('seeded multinomial', product([false, true]), (normalized) =>
  tf.multinomial(random(3, 6).softmax(), 50, 7, normalized));
compare('segment sums', [[]], () => tf.unsortedSegmentSum(random(6, 3), int32([0, 2, -1, 2, 5, 1]), 4));
compare('strided slices', [...product([1, -1, -2], [0, 1, 3], [0]), [1, 0, 2]], (step, mask, shrink) =>
  tf.stridedSlice(random(5, 4, 3), [step > 0 ? 1 : 4, 1], [step > 0 ? 4 : 0, 3], [step, 1], mask, mask, 0, 0, shrink));
compare('more operands and results than fit the first message', [[]], () => tf.stack(tf.unstack(random(700, 2)), 1));
