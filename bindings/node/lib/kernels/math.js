// Elementwise kernels, reductions and products. Result types are those of TF.js's cpu back end.
'use strict';
/** @import { Attrs, Backend, Kernel, Kernels, Operand, TensorInfo, Tensors } from './types' */
const { backend_util: backendUtil, util } = require('@tensorflow/tfjs-core');

/** @param {string} names @param {(name: string) => Kernel} make */
const named = (names, make) => Object.fromEntries(names.split(' ').map((name) => [name, make(name)]));

/** In the order of crates/tfjs-backend/src/activation.rs. */
const ACTIVATIONS = ['linear', 'relu', 'relu6', 'prelu', 'leakyrelu', 'elu', 'sigmoid'];

/**
 * The bias, activation and slopes of a fused kernel. `align` shapes what has a value for each channel.
 * @param {Tensors} inputs @param {Attrs} attrs @param {(x: TensorInfo) => TensorInfo} align @returns {Operand[]}
 */
function epilogue({ bias, preluActivationWeights }, { activation, leakyreluAlpha }, align = (x) => x) {
  const code = ACTIVATIONS.indexOf(activation ?? 'linear');
  if (code < 0) throw new Error(`Activation ${activation} has not been implemented for the tensorite backend.`);
  /** @type {Operand} */
  const leak = activation === 'leakyrelu' ? { values: [leakyreluAlpha ?? 0.2], shape: [], dtype: 'float32' } : null;
  return [bias && align(bias), code, activation === 'prelu' ? align(preluActivationWeights) : leak];
}

/** @type {(op: string) => Kernel} */
const binary = (op) => (backend, { a, b }) => backend.run(op, [a, b], b.dtype === 'complex64' ? b.dtype : a.dtype);

/** @type {(op: string, integerOp: string) => Kernel} */
const floatOr = (op, integerOp) => (backend, { a, b }) =>
  backend.run(a.dtype === 'float32' ? op : integerOp, [a, b], a.dtype);

/** @type {(op: string, dtype?: 'float32') => Kernel} */
const reduction = (op, dtype) => (backend, { x }, { axis, reductionIndices, keepDims }) =>
  backend.run(op, [x, util.parseAxisParam(axis ?? reductionIndices, x.shape)], dtype, { keep_dims: keepDims });

/**
 * Stands each string in by its place in JavaScript's order, which is not that of its bytes.
 * @param {Backend} backend @param {TensorInfo[]} tensors @returns {Operand[]}
 */
function ranks(backend, tensors) {
  const texts = tensors.map(({ dataId }) => backendUtil.fromUint8ToStringArray(backend.readSync(dataId)));
  const places = new Map(texts.flat().sort().map((text, place) => [text, place]));
  return tensors.map(({ shape }, at) => ({ values: texts[at].map((text) => Number(places.get(text))), shape, dtype: 'int32' }));
}

/** @type {Kernel} */
const matMul = (backend, inputs, attrs) => backend.run(
  'matMul', [inputs.a, inputs.b, Boolean(attrs.transposeA), Boolean(attrs.transposeB), ...epilogue(inputs, attrs)],
);

/** @type {Kernels} */
const kernels = {
  ...named(
    'Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Expm1 Floor Log Log1p Neg Reciprocal Relu Relu6 '
      + 'Round Rsqrt Selu Sigmoid Sin Sinh Softplus Sqrt Square Tanh',
    (op) => (backend, { x }) => backend.run(op, [x], op === 'Abs' && x.dtype === 'complex64' ? null : x.dtype),
  ),
  ...named('ComplexAbs Exp IsFinite IsInf IsNan LogicalNot', (op) => (backend, { x }) => backend.run(op, [x])),
  ...named('Real Imag FFT IFFT', (op) => (backend, { input }) => backend.run(op, [input])),
  Complex: (backend, { real, imag }) => backend.run('Complex', [real, imag]),
  Cast: (backend, { x }, { dtype }) => (x.dtype === dtype ? backend.share(x) : backend.run('Identity', [x], dtype)),
  Tan: (backend, { x }) => backend.run('tan', [x], x.dtype),
  Sign: (backend, { x }) => backend.run('sign', [x], x.dtype),
  Step: (backend, { x }, { alpha }) => backend.run('step', [x, alpha], x.dtype),
  LeakyRelu: (backend, { x }, { alpha }) => backend.run('Prelu', [x, alpha]),
  Prelu: (backend, { x, alpha }) => backend.run('Prelu', [x, alpha]),
  EluGrad: (backend, { y, dy }) => backend.run('eluGradient', [y, dy]),
  ClipByValue: (backend, { x }, { clipValueMin, clipValueMax }) =>
    backend.run('ClipByValue', [x, clipValueMin, clipValueMax], x.dtype),

  ...named('Add Sub Atan2 BitwiseAnd Maximum Minimum SquaredDifference', binary),
  ...named('Equal NotEqual LogicalAnd LogicalOr', (op) => (backend, { a, b }) => backend.run(op, [a, b])),
  ...named('Greater GreaterEqual Less LessEqual', (op) => (backend, { a, b }) =>
    backend.run(op, a.dtype === 'string' ? ranks(backend, [a, b]) : [a, b])),
  Multiply: binary('Mul'),
  RealDiv: binary('realDiv'),
  FloorDiv: (backend, { a, b }) => backend.run('floorDiv', [a, b], 'int32'),
  Mod: floatOr('Mod', 'integerMod'),
  Pow: floatOr('Pow', 'integerPow'),
  AddN: (backend, tensors) => backend.run('AddN', Object.values(tensors), tensors[0].dtype),
  Select: (backend, { condition, t, e }) => backend.run('Select', [condition, t, e]),

  ...named('All Any Max Min Prod Sum', reduction),
  // The cpu back end divides before it adds, so its mean of nothing is 0.
  Mean: (backend, inputs, attrs) => reduction(inputs.x.shape.includes(0) ? 'Sum' : 'Mean', 'float32')(backend, inputs, attrs),
  ArgMax: (backend, { x }, { axis }) => backend.run('argMax', [x, util.parseAxisParam(axis, x.shape)[0]]),
  ArgMin: (backend, { x }, { axis }) => backend.run('argMin', [x, util.parseAxisParam(axis, x.shape)[0]]),
  ...named('Cumsum Cumprod', (op) => (backend, { x }, { axis, exclusive, reverse }) =>
    backend.run(op, [x, axis], null, { exclusive: Boolean(exclusive), reverse: Boolean(reverse) })),
  TopK: (backend, { x }, { k }) => backend.runAll('TopKV2', [x, k]),
  Softmax(backend, { logits }, { dim }) {
    const rank = logits.shape.length;
    util.assert(dim === -1 || dim === rank - 1, () => `Softmax needs the last axis, but got ${dim} for rank ${rank}`);
    return backend.run('Softmax', [logits]);
  },

  BatchMatMul: matMul,
  _FusedMatMul: matMul,
  Einsum(backend, inputs, { equation }) {
    const tensors = /** @type {import('@tensorflow/tfjs-core').Tensor[]} */ (Object.values(inputs));
    const { allDims, idDims } = backendUtil.decodeEinsumEquation(equation, tensors.length);
    backendUtil.checkEinsumDimSizes(allDims.length, idDims, tensors);
    return backend.run('Einsum', tensors, null, { equation });
  },
  FusedBatchNorm(backend, { x, mean, variance, offset, scale }, { varianceEpsilon }) {
    for (const other of [variance, offset, scale]) {
      util.assert(!other || other.shape.length === mean.shape.length, () =>
        'Batch normalization needs mean, variance, offset and scale of equal ranks.');
    }
    return backend.run('batchNorm', [x, mean, variance, offset, scale, varianceEpsilon ?? 0.001], x.dtype);
  },
  LRN: (backend, { x }, { depthRadius, bias, alpha, beta }) =>
    backend.run('LRN', [x], x.dtype, { depth_radius: depthRadius, bias, alpha, beta }),
  LRNGrad: (backend, { x, y, dy }, { depthRadius, bias, alpha, beta }) =>
    backend.run('lrnGradient', [x, y, dy, depthRadius, bias, alpha, beta], x.dtype),
};

module.exports = { epilogue, kernels };
