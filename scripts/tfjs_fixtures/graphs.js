// Records TF.js's answers for small graph models that use each op of the converter.
'use strict';
const { tf, floats: f, ints: n, record } = require('./record');
const { Graph, shapeOf } = require('./graph_builder');

console.warn = () => {};
const cases = [];
const graph = (name, build, more) => cases.push([name, () => { const g = new Graph(); return g.run(build(g), more); }]);
const ports = (node, count) => Array.from({ length: count }, (_, index) => `${node}:${index}`);
/** One case for each of the ops that spaces separate. */
function op(names, operands, attrs = {}, results = 1) {
  for (const name of names.split(' ')) graph(`${name} #${cases.length}`, (g) => ports(g.op(name, operands, attrs), results));
}
const fixed = (tensor) => (g) => g.constant(tensor);
const i32 = (values, shape) => tf.tensor(values, shape, 'int32');
const flags = (shape) => n(shape, 0, 2).cast('bool');
const complex = (shape) => (g) => g.op('Complex', [f(shape), f(shape)]);
const [FLOAT, INT] = ['DT_FLOAT', 'DT_INT32'];

// Elementwise
op('Abs Atan Asinh Ceil Cos Cosh Elu Erf Exp Expm1 Floor Neg Relu Round Selu Sigmoid Sign Sin Sinh Softplus Square Tanh', [f([2, 5], -4, 4)]);
op('Acos Asin Atanh Tan', [f([7], -0.9, 0.9)]);
op('Acosh Log Log1p Reciprocal Rsqrt Sqrt', [f([7], 1, 9)]);
op('Round Relu6', [tf.tensor([-1.5, -0.5, 0.5, 1.5, 2.5, 7.5])]);
op('Abs Neg Square Relu', [n([6])]);
op('IsNan IsInf IsFinite', [tf.tensor([1, NaN, Infinity, -Infinity])]);
op('LeakyRelu', [f([6])]);
op('LeakyRelu', [f([6])], { alpha: 0.05 });
op('Prelu', [f([2, 3]), fixed(f([3]))]);
op('ClipByValue', [f([8]), -0.5, 0.75]);
op('ClipByValue', [f([8]), tf.scalar(-1), tf.scalar(0.5)]);
op('ComplexAbs Real Imag FFT IFFT', [complex([2, 6])]);
op('RFFT', [f([2, 8]), [8]]);
op('IRFFT', [complex([2, 5]), [8]]);
op('Cast', [tf.tensor([NaN, Infinity, 3e9, -3e9, 2147483000, -0.9, 2.5, 300.7])], { DstT: INT });
op('Cast', [f([5], -300, 300)], { DstT: 'DT_UINT8' });
op('Cast', [tf.tensor([0, 0.2, -1, NaN])], { DstT: 'DT_BOOL' });
op('Cast', [flags([5])], { DstT: 'DT_HALF' });
op('Cast', [complex([3])], { DstT: FLOAT });
op('Cast', [n([3])], { DstT: 'DT_COMPLEX64' });
const comparisons = 'Equal NotEqual Greater GreaterEqual Less LessEqual';
const arithmetic = 'Add AddV2 Sub Mul Div RealDiv Mod FloorMod Maximum Minimum SquaredDifference';
op(`${arithmetic} DivNoNan Atan2 ${comparisons}`, [f([2, 1, 3]), tf.tensor([[1.5], [-0.75]])]);
op(`${arithmetic} FloorDiv ${comparisons}`, [n([2, 4], -4, 5), i32([2, -3, 1, 4])]);
op('Add Mul Div Less', [n([4]), f([4], 1, 2)]);
op('Add', [flags([4]), n([4])]);
op('DivNoNan', [f([3]), tf.tensor([0, 2, 0])]);
op('Pow', [f([5], 0.1, 3), f([5])]);
op('Pow', [n([5], -3, 4), 3]);
op('BiasAdd', [f([1, 2, 2, 3]), fixed(f([3]))]);
op('AddN', [f([3]), f([3]), f([3])]);
op('LogicalAnd LogicalOr', [flags([2, 4]), flags([4])]);
op('LogicalNot', [flags([4])]);
op('Select', [flags([2, 3]), f([2, 3]), f([2, 3])]);
op('SelectV2', [flags([3]), f([2, 3]), 0.5]);

// Reductions and matrices
op('Sum Prod Mean Max Min', [f([2, 3, 4]), [0, -1]]);
op('Sum Prod Mean Max Min', [n([2, 3]), 1], { keep_dims: true });
op('Sum', [f([2, 3]), fixed(i32([]))]);
op('EuclideanNorm', [f([2, 3]), [1]]);
op('Any All', [flags([4, 2]), [1]]);
op('ArgMax ArgMin', [n([3, 6], 0, 3), -1]);
op('Cumsum Cumprod', [f([2, 4]), 1], { exclusive: true, reverse: true });
op('Cumsum', [n([3, 2]), 0]);
op('TopKV2', [n([2, 9], 0, 5), 4], {}, 2);
op('MatMul', [f([2, 3]), fixed(f([3, 4]))]);
op('MatMul', [f([2, 3]), fixed(f([4, 3]))], { transpose_b: true });
op('MatMul', [f([3, 2]), f([4, 3])], { transpose_a: true, transpose_b: true });
op('BatchMatMul BatchMatMulV2', [f([2, 3, 4]), f([2, 5, 4])], { adj_y: true });
op('BatchMatMulV2', [f([2, 3, 4]), fixed(f([4, 2]))]);
op('Einsum', [f([2, 3, 4]), f([4, 5])], { equation: 'abc,cd->abd' });
op('MatrixBandPart', [f([2, 4, 4]), 1, 1]);

// Convolution and its kin
const image = () => f([2, 7, 6, 3]);
const sliding = (padding, stride = 1, dilation = 1) =>
  ({ padding, strides: [1, stride, stride, 1], dilations: [1, dilation, dilation, 1], data_format: 'NHWC' });
const explicit = { ...sliding('EXPLICIT', 2), explicit_paddings: [0, 0, 1, 2, 0, 1, 0, 0] };
for (const attrs of [sliding('SAME', 2), sliding('VALID'), sliding('SAME', 1, 2), explicit]) {
  op('Conv2D DepthwiseConv2d DepthwiseConv2dNative', [image(), fixed(f([3, 2, 3, 2]))], attrs);
}
op('Conv2D', [image(), f([1, 1, 3, 4])], sliding('SAME'));
op('Conv2D', [f([1, 3, 5, 4]), fixed(f([2, 2, 3, 2]))], { ...sliding('SAME'), data_format: 'NCHW' });
for (const activation of [[], ['Relu'], ['Relu6'], ['Elu'], ['Sigmoid'], ['LeakyRelu'], ['Prelu']]) {
  const extra = (size) => (activation[0] === 'Prelu' ? [fixed(f([size])), fixed(f([size]))] : [fixed(f([size]))]);
  const fused = { fused_ops: ['BiasAdd', ...activation], num_args: extra(1).length, leakyrelu_alpha: 0.2 };
  op('_FusedConv2D', [f([1, 4, 4, 3]), fixed(f([2, 2, 3, 4])), ...extra(4)], { ...sliding('SAME', 2), ...fused });
  op('_FusedMatMul', [f([2, 3]), fixed(f([3, 4])), ...extra(4)], fused);
  if (activation[0] === 'LeakyRelu') continue;
  op('FusedDepthwiseConv2dNative', [f([1, 4, 4, 3]), fixed(f([2, 2, 3, 1])), ...extra(3)], { ...sliding('VALID'), ...fused });
}
op('_FusedConv2D', [f([1, 3, 3, 2]), fixed(f([1, 1, 2, 2])), fixed(f([2]))], { ...sliding('SAME'), fused_ops: ['NoOp', 'Prelu'], num_args: 1 });
op('Conv1D', [f([2, 8, 3]), fixed(f([3, 3, 2]))], { stride: 2, padding: 'SAME' });
op('Conv2DBackpropInput', [[1, 6, 5, 2], fixed(f([3, 3, 2, 4])), f([1, 3, 3, 4])], sliding('SAME', 2));
op('Conv2DBackpropInput', [[1, 8, 7, 2], fixed(f([3, 3, 2, 4])), f([1, 3, 3, 4])], sliding('VALID', 2));
op('Conv3D', [f([1, 4, 4, 3, 2]), fixed(f([2, 3, 2, 2, 3]))], { padding: 'SAME', strides: [1, 2, 1, 2, 1], dilations: [1, 1, 1, 1, 1], data_format: 'NDHWC' });
for (const padding of ['SAME', 'VALID']) {
  op('AvgPool MaxPool', [image()], { ksize: [1, 3, 2, 1], strides: [1, 2, 2, 1], padding });
  op('AvgPool3D MaxPool3D', [f([1, 4, 5, 3, 2])], { ksize: [1, 3, 2, 2, 1], strides: [1, 2, 2, 1, 1], padding });
  op('Dilation2D', [f([1, 5, 5, 2]), f([2, 2, 2])], { strides: [1, 1, 1, 1], rates: [1, 2, 2, 1], padding });
  op('MaxPoolWithArgmax', [f([2, 4, 5, 2])], { ksize: [1, 2, 2, 1], strides: [1, 2, 2, 1], padding, include_batch_in_index: padding === 'SAME' }, 2);
}
for (const [padding, crops] of [[[[2, 3], [2, 2]], [[0, 1], [0, 0]]], [[[0, 1], [0, 0]], [[1, 0], [0, 1]]]]) {
  graph(`dilated convolution ${crops}`, (g) => {
    const blocks = g.op('SpaceToBatchND', [image(), [2, 2], padding]);
    return ['Conv2D', 'DepthwiseConv2dNative'].map((conv) =>
      g.op('BatchToSpaceND', [g.op(conv, [blocks, fixed(f([3, 2, 3, 2]))], sliding('VALID')), [2, 2], crops]));
  });
}
op('FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3', [f([1, 2, 2, 3]), ...[f([3]), f([3]), f([3]), f([3], 0.1, 2)].map(fixed)], { epsilon: 0.01 });
op('LRN', [f([1, 2, 2, 6])], { depth_radius: 2, bias: 1.5, alpha: 0.3, beta: 0.75 });
op('Softmax LogSoftmax', [f([2, 5])]);

// Images and boxes
for (const attrs of [{}, { align_corners: true }, { half_pixel_centers: true }]) {
  op('ResizeBilinear ResizeNearestNeighbor', [f([1, 4, 5, 2]), [7, 3]], attrs);
}
op('ResizeBilinear', [n([1, 2, 2, 1]), i32([3, 3])]);
for (const method of ['bilinear', 'nearest']) {
  const boxes = tf.tensor([[0.11, 0.23, 0.92, 0.74], [-0.3, 0.61, 0.6, 1.3]]);
  op('CropAndResize', [f([2, 5, 6, 2]), boxes, i32([1, 0]), [3, 4]], { method, extrapolation_value: 0.5 });
  for (const mode of ['CONSTANT', 'NEAREST', 'REFLECT', 'WRAP']) {
    const transform = tf.tensor([[1.75, 0.375, -3.125, -0.25, 1.625, -2.1875, 0.015625, 0.03125]]);
    op('ImageProjectiveTransformV3', [f([1, 4, 5, 2]), transform, [7, 8], 0.25], { interpolation: method.toUpperCase(), fill_mode: mode });
  }
}
const candidates = [f([24, 4], 0, 1), f([24], 0, 1)];
op('NonMaxSuppressionV2', [...candidates, 10, 0.3]);
op('NonMaxSuppressionV3', [...candidates, 30, 0.2, 0.4]);
op('NonMaxSuppressionV3', [...candidates, 30, 0.2, 1.5]);
op('NonMaxSuppressionV4', [...candidates, 20, 0.1, 0.3], { pad_to_max_output_size: true }, 2);
op('NonMaxSuppressionV5', [...candidates, 20, 0.6, 0.2, 0.25], {}, 2);

// Shapes
op('Identity Snapshot StopGradient FakeQuantWithMinMaxVars Shape Size Rank ZerosLike OnesLike Squeeze', [f([2, 1, 3])]);
op('IdentityN', [f([2]), n([3])], {}, 2);
graph('ShapeN', (g) => ports(g.op('ShapeN', [f([2, 3]), n([4])]), 2).map((shape) => g.op('Cast', [shape], { DstT: INT })));
op('Print', [f([2])], { message: '' });
op('Reshape', [f([2, 6]), [3, -1, 2]]);
op('Reshape', [f([2, 6]), i32([4, 3])]);
op('EnsureShape', [f([2, 3]), [2, 3]]);
op('ExpandDims', [f([2, 3]), -1]);
op('Squeeze', [f([1, 2, 1])], { squeeze_dims: [2] });
op('Transpose', [f([2, 3, 4]), [2, 0, 1]]);
op('BroadcastTo', [f([3, 1]), [2, 3, 2]]);
op('BroadcastArgs', [[2, 1, 3], [4, 1]]);
op('Tile', [n([2, 2]), [2, 3]]);
op('Reverse', [f([2, 3]), fixed(tf.tensor([false, true]))]);
op('ReverseV2', [f([2, 3, 2]), [0, -1]]);
op('Pad', [f([2, 3]), [[1, 0], [2, 1]]]);
op('PadV2', [f([2, 3]), [[0, 1], [1, 1]], 1.5]);
for (const mode of ['REFLECT', 'SYMMETRIC']) op('MirrorPad', [f([3, 4]), [[2, 1], [0, 3]]], { mode });
op('SpaceToBatchND', [f([1, 4, 3, 2]), [2, 2], [[0, 0], [1, 0]]]);
op('BatchToSpaceND', [f([4, 2, 2, 1]), [2, 2], [[1, 0], [0, 1]]]);
op('DepthToSpace', [f([1, 2, 2, 8])], { block_size: 2, data_format: 'NHWC' });
op('Concat', [1, f([2, 1]), f([2, 3])], { N: 2 });
op('ConcatV2', [f([2, 1]), f([2, 0]), f([2, 3]), -1], { N: 3 });
op('Pack', [f([2, 3]), f([2, 1, 3])], { axis: 1 });
op('Unpack', [f([2, 3])], { axis: 1, num: 3 }, 3);
op('Split', [1, f([2, 6])], { num_split: 3 }, 3);
op('SplitV', [f([6, 2]), [1, -1, 2], 0], {}, 3);
op('Slice', [f([3, 4]), [1, 1], [-1, 2]]);
op('StridedSlice', [f([4, 5, 3]), [3, 0, 1], [0, 9, 2], [-2, 2, 1]], { end_mask: 1 });
op('StridedSlice', [f([2, 3, 4]), [0, -3], [0, 0], [1, 1]], { ellipsis_mask: 1, end_mask: 2 });
op('Gather', [f([4, 2]), n([2, 3], 0, 4)]);
op('GatherV2', [f([2, 4, 2]), n([2, 3], 0, 4), 1], { batch_dims: 1 });
op('GatherV2', [f([2, 4]), tf.tensor([3, 0]), 1]);
op('GatherNd', [f([3, 3, 2]), n([4, 2], 0, 3)]);
op('ScatterNd', [i32([[1], [3], [1]]), f([3, 2]), [4, 2]]);
op('TensorScatterUpdate', [f([3, 3]), i32([[0, 1], [2, 2]]), f([2])]);
op('Where', [flags([3, 4])]);
op('Fill', [[2, 3], tf.scalar(1.5)], { T: FLOAT });
op('Zeros Ones', [[2, 3]], { T: INT });
op('LinSpace', [0.5, 2.5, 5]);
op('Range', [7, -2, -3], { Tidx: INT });
op('Range', [0.5, 2, 0.25], { Tidx: FLOAT });
op('Range', [1, 5, -1], { Tidx: INT });
op('OneHot', [i32([[0, 2], [-1, 3]]), 4, 2.5, -0.5], { T: FLOAT });

// Sparse tensors, sets and strings
const entries = () => i32([[0, 1], [3, 0], [0, 2], [3, 2]]);
op('SparseToDense', [entries(), [4, 3], f([4]), 0.5]);
op('SparseFillEmptyRows', [entries(), f([4]), [5, 3], 0.5], {}, 4);
op('SparseReshape', [entries(), [4, 3], [2, -1, 2]], {}, 2);
op('SparseSegmentSum SparseSegmentMean', [f([4, 2]), i32([3, 0, 0, 1]), i32([0, 0, 2, 3])]);
op('Bincount', [n([12], 0, 7), 5, fixed(i32([]))]);
op('Bincount', [n([6], 0, 4), 4, f([6])]);
for (const binary of [false, true]) op('DenseBincount', [n([2, 6], 0, 5), 4, fixed(tf.tensor([]))], { binary_output: binary });
op('Unique', [n([10], 0, 4)], {}, 2);
op('UniqueV2', [i32([[1, 2, 1], [3, 4, 3]]), [1]], {}, 2);
op('ListDiff', [n([8], 0, 6), i32([1, 3])], {}, 2);
op('LowerBound UpperBound', [i32([[0, 2, 2, 5], [1, 1, 3, 9]]), i32([[2, 6, -1], [1, 3, 4]])]);
const texts = tf.tensor(['a b  c', '', ' é,x ']);
for (const delimiter of [' ', ' ,']) for (const skip of [true, false]) op('StringSplit', [texts, tf.scalar(delimiter)], { skip_empty: skip }, 3);
op('StringSplit', [tf.tensor(['ab', 'c']), tf.scalar('')], { skip_empty: true }, 3);
for (const [widths, padding, short] of [[[2], 0, false], [[1, 3], -1, false], [[3], 1, false], [[5], 0, true]]) {
  const attrs = { separator: '|', ngram_widths: widths, left_pad: '<', right_pad: '>', pad_width: padding, preserve_short_sequences: short };
  op('StringNGrams', [tf.tensor([...'abcdef']), i32([0, 4, 4, 6])], attrs, 2);
}
const lengths = [0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 200];
op('StringToHashBucketFast', [tf.tensor(lengths.map((length) => 'tensorité'.repeat(30).slice(0, length)))], { num_buckets: 1000003 });
for (const all of [true, false]) op('StaticRegexReplace', [texts], { pattern: '([a-c]) +', rewrite: '<$1>', replace_global: all });
op('Equal NotEqual', [texts, fixed(tf.scalar(''))]);

// Tables
const table = (g, kind) => g.op(kind, [], { key_dtype: 'DT_STRING', value_dtype: INT }, 'table');
for (const [version, filler] of [['', 'LookupTableImport'], ['V2', 'LookupTableImportV2'], ['', 'InitializeTable'], ['V2', 'InitializeTableV2']]) {
  graph(filler, (g) => {
    const initializer = new Graph(g.weights, 'init');
    initializer.op(filler, [table(initializer, `HashTable${version}`), fixed(tf.tensor(['a', 'b', 'c', 'a'])), [1, 2, 3, 4]]);
    g.extras.modelInitializer = { node: initializer.nodes };
    const handle = table(g, `HashTable${version}`);
    return [g.op(`LookupTableFind${version}`, [handle, tf.tensor(['c', 'z', 'a']), -1]), g.op(`LookupTableSize${version}`, [handle])];
  }, [[tf.tensor(['q', 'q', 'q'])]]);
}

// Lists and arrays
const element = { element_dtype: FLOAT };
const stack = (g, list) => g.op('TensorListStack', [list, [2]], { ...element, num_elements: -1 });
graph('list updates', (g) => {
  const list = g.op('TensorListSetItem', [g.op('TensorListFromTensor', [f([3, 2]), [2]], element), 1, f([2])], element);
  const gathered = g.op('TensorListGather', [list, [2, 0], [2]], element);
  const length = g.op('TensorListLength', [list]);
  return [stack(g, list), g.op('TensorListGetItem', [list, tf.scalar(1, 'int32'), [2]], element), gathered, length,
    stack(g, g.op('TensorListResize', [list, 2]))];
});
graph('list pushes', (g) => {
  const push = (list) => g.op('TensorListPushBack', [list, f([2])], element);
  return stack(g, push(push(g.op('EmptyTensorList', [[2], 5], element))));
});
graph('list scatters', (g) => [
  stack(g, g.op('TensorListScatter', [f([3, 2]), [2, 0, 1], [2]], element)),
  stack(g, g.op('TensorListScatterV2', [f([2, 2]), [1, 0], [2], 2], element)),
]);
for (const concat of ['TensorListConcat', 'TensorListConcatV2']) {
  graph(concat, (g) => g.op(concat, [g.op('TensorListFromTensor', [f([2, 2, 3]), [2, 3]], element)], { ...element, element_shape: { shape: shapeOf([2, 3]) } }));
}
graph('array splits', (g) => {
  const array = g.op('TensorArrayV3', [2], { dtype: FLOAT, element_shape: { shape: shapeOf([2, 3]) } });
  const flow = g.op('TensorArraySplitV3', [array, f([4, 3]), [2, 2], `${array}:1`]);
  return [g.op('TensorArrayConcatV3', [array, flow], { dtype: FLOAT }), g.op('TensorArraySizeV3', [array, flow])];
});

// Control flow
const both = (x) => [[tf.scalar(false), x], [tf.scalar(true), x]];
for (const name of ['If', 'StatelessIf']) {
  graph(name, (g) => g.op(name, [tf.scalar(true), f([3])], {
    then_branch: g.func('yes', 1, (h, x) => [h.op('Exp', [x])]),
    else_branch: g.func('no', 1, (h, x) => [h.op('Tile', [x, [2]])]),
  }), both(f([3])));
}
for (const name of ['While', 'StatelessWhile']) {
  for (const limit of [3, tf.scalar(4, 'int32')]) {
    graph(`${name} ${cases.length}`, (g) => ports(g.op(name, [0, limit, f([2])], {
      cond: g.func('cond', 3, (h, i, end) => [h.op('Less', [i, end])]),
      body: g.func('body', 3, (h, i, end, x) => [h.op('AddV2', [i, 1]), end, h.op('ConcatV2', [h.op('Sin', [x]), [0.5], 0])]),
    }), 3));
  }
}
graph('Switch and Merge', (g) => {
  const choice = g.operand(tf.scalar(true));
  const sides = g.op('Switch', [f([3]), choice]);
  return g.op('Merge', [g.op('Neg', [`${sides}:0`]), g.op('Exp', [`${sides}:1`])]);
}, both(f([3])));
graph('loop over arrays', (g) => {
  const enter = (value, constant) => g.op('Enter', [value], { frame_name: 'loop', is_constant: constant });
  const array = () => g.op('TensorArrayV3', [4], { dtype: FLOAT, element_shape: { shape: shapeOf([2]) } });
  const [source, target] = [array(), array()];
  const filled = g.op('TensorArrayScatterV3', [source, [0, 1, 2, 3], f([4, 2]), `${source}:1`]);
  const merges = [0, `${target}:1`].map((first, index) => g.op('Merge', [enter(first, false), `next${index}`]));
  const test = g.op('LoopCond', [g.op('Less', [merges[0], enter(4, true)])]);
  const [i, flow] = merges.map((merge) => g.op('Switch', [merge, test]));
  const item = g.op('TensorArrayReadV3', [enter(source, true), `${i}:1`, enter(filled, true)]);
  g.op('NextIteration', [g.op('AddV2', [`${i}:1`, enter(1, true)])], {}, 'next0');
  g.op('NextIteration', [g.op('TensorArrayWriteV3', [enter(target, true), `${i}:1`, g.op('Tanh', [item]), `${flow}:1`])], {}, 'next1');
  return g.op('TensorArrayGatherV3', [target, [3, 2, 1, 0], g.op('Exit', [flow])], { dtype: FLOAT });
});

// Quantized weights
cases.push(['quantized weights', async () => {
  const stored = [
    ['float32', { dtype: 'uint8', scale: 0.013, min: -1.7 }, Uint8Array.of(0, 7, 255)],
    ['float32', { dtype: 'uint16', scale: 0.0007, min: -9.1 }, Uint16Array.of(0, 777, 65535)],
    ['int32', { dtype: 'uint8', scale: 0.5, min: -1.5 }, Uint8Array.of(0, 2, 8)],
    ['float32', { dtype: 'float16' }, Uint16Array.of(0x3c01, 0x8001, 0x7c00)],
  ];
  const weights = new Uint8Array(Buffer.concat(stored.map(([, , data]) => Buffer.from(data.buffer)))).buffer;
  const specs = stored.map(([dtype, quantization], index) => ({ name: `w${index}`, shape: [3], dtype, quantization }));
  const model = { modelTopology: { node: specs.map(({ name }) => ({ name, op: 'Const' })) }, weightsManifest: [{ paths: [], weights: specs }] };
  return { model, weights, runs: [{ inputs: [], outputs: Object.values(tf.io.decodeWeights(weights, specs)) }] };
}]);

record('graphs.jsonl.gz', cases);
