//! Every chained op, with its parameters and their defaults.

use tensorite::{CastMode, Mirror, Pooling, Result, Scalar, SliceMasks, Tensor};

use crate::{Arg, Args, Op, Output};

impl From<Tensor> for Output {
    fn from(tensor: Tensor) -> Output {
        Output::One(tensor)
    }
}

impl From<(Tensor, Tensor)> for Output {
    fn from((values, indices): (Tensor, Tensor)) -> Output {
        Output::Many(vec![values, indices])
    }
}

impl From<Vec<Tensor>> for Output {
    fn from(parts: Vec<Tensor>) -> Output {
        Output::Many(parts)
    }
}

macro_rules! ops {
    (|$x:ident, $a:ident| $($name:literal($($parameter:ident),*) => $body:expr;)*) => {
        /// TF.js's 137 chained ops, and `dequantize`, `gatherND`, `gelu`, `imag`, `real` and `spaceToDepth`.
        #[allow(unused_variables)]
        pub static OPS: &[Op] = &[$(
            Op { name: $name, parameters: &[$(stringify!($parameter)),*], run: |$x, $a| $body.map(Output::from) }
        ),*];
    };
}

ops! { |x, a|
    // Elementwise
    "abs"() => x.abs();
    "acos"() => x.acos();
    "acosh"() => x.acosh();
    "asin"() => x.asin();
    "asinh"() => x.asinh();
    "atan"() => x.atan();
    "atanh"() => x.atanh();
    "ceil"() => x.ceil();
    "cos"() => x.cos();
    "cosh"() => x.cosh();
    "elu"() => x.elu();
    "erf"() => x.erf();
    "exp"() => x.exp();
    "expm1"() => x.expm1();
    "floor"() => x.floor();
    "imag"() => x.imag();
    "isFinite"() => x.is_finite();
    "isInf"() => x.is_inf();
    "isNaN"() => x.is_nan();
    "log"() => x.log();
    "log1p"() => x.log1p();
    "logSigmoid"() => x.log_sigmoid();
    "logicalNot"() => x.logical_not();
    "neg"() => x.neg();
    "real"() => x.real();
    "reciprocal"() => x.reciprocal();
    "relu"() => x.relu();
    "relu6"() => x.relu6();
    "round"() => x.round();
    "rsqrt"() => x.rsqrt();
    "selu"() => x.selu();
    "sigmoid"() => x.sigmoid();
    "sign"() => x.sign();
    "sin"() => x.sin();
    "sinh"() => x.sinh();
    "softplus"() => x.softplus();
    "sqrt"() => x.sqrt();
    "square"() => x.square();
    "tan"() => x.tan();
    "tanh"() => x.tanh();
    "add"(b) => x.add(a.operand(0)?);
    "atan2"(b) => x.atan2(a.operand(0)?);
    "div"(b) => x.div(a.operand(0)?);
    "divNoNan"(b) => x.div_no_nan(a.operand(0)?);
    "equal"(b) => x.equal(a.operand(0)?);
    "floorDiv"(b) => x.floor_div(a.operand(0)?);
    "greater"(b) => x.greater(a.operand(0)?);
    "greaterEqual"(b) => x.greater_equal(a.operand(0)?);
    "less"(b) => x.less(a.operand(0)?);
    "lessEqual"(b) => x.less_equal(a.operand(0)?);
    "logicalAnd"(b) => x.logical_and(a.operand(0)?);
    "logicalOr"(b) => x.logical_or(a.operand(0)?);
    "logicalXor"(b) => x.logical_xor(a.operand(0)?);
    "maximum"(b) => x.maximum(a.operand(0)?);
    "minimum"(b) => x.minimum(a.operand(0)?);
    "mod"(b) => x.modulo(a.operand(0)?);
    "mul"(b) => x.mul(a.operand(0)?);
    "notEqual"(b) => x.not_equal(a.operand(0)?);
    "pow"(exp) => x.pow(a.operand(0)?);
    "prelu"(alpha) => x.prelu(a.operand(0)?);
    "squaredDifference"(b) => x.squared_difference(a.operand(0)?);
    "sub"(b) => x.sub(a.operand(0)?);
    "clipByValue"(min, max) => x.clip_by_value(a.number(0)?, a.number(1)?);
    "gelu"(approximate) => x.gelu(a.flag(0)?);
    "leakyRelu"(alpha) => x.leaky_relu(a.or(0, Args::real, 0.2)?);
    "step"(alpha) => x.step(a.or(0, Args::real, 0.0)?);
    "where"(condition, x) => x.where_cond(&*a.tensor(0)?, a.operand(1)?);

    // Types
    "asType"(dtype) => x.as_type(a.dtype(0)?);
    "cast"(dtype, mode) => x.cast_with(a.dtype(0)?, a.or(1, Args::cast_mode, CastMode::Default)?);
    "dequantize"() => x.dequantize();
    "onesLike"() => x.ones_like();
    "toBool"() => x.to_bool();
    "toFloat"() => x.to_float();
    "toInt"() => x.to_int();
    "zerosLike"() => x.zeros_like();

    // Reductions
    "all"(axis, keepDims) => x.all(a.axes(0)?, a.flag(1)?);
    "any"(axis, keepDims) => x.any(a.axes(0)?, a.flag(1)?);
    "euclideanNorm"(axis, keepDims) => x.euclidean_norm(a.axes(0)?, a.flag(1)?);
    "logSumExp"(axis, keepDims) => x.log_sum_exp(a.axes(0)?, a.flag(1)?);
    "max"(axis, keepDims) => x.max(a.axes(0)?, a.flag(1)?);
    "mean"(axis, keepDims) => x.mean(a.axes(0)?, a.flag(1)?);
    "min"(axis, keepDims) => x.min(a.axes(0)?, a.flag(1)?);
    "prod"(axis, keepDims) => x.prod(a.axes(0)?, a.flag(1)?);
    "sum"(axis, keepDims) => x.sum(a.axes(0)?, a.flag(1)?);
    "argMax"(axis) => x.arg_max(a.or(0, Args::int, 0)?);
    "argMin"(axis) => x.arg_min(a.or(0, Args::int, 0)?);
    "cumprod"(axis, exclusive, reverse) => x.cumprod(a.or(0, Args::int, 0)?, a.flag(1)?, a.flag(2)?);
    "cumsum"(axis, exclusive, reverse) => x.cumsum(a.or(0, Args::int, 0)?, a.flag(1)?, a.flag(2)?);
    "logSoftmax"(axis) => x.log_softmax(a.or(0, Args::int, -1)?);
    "norm"(ord, axis, keepDims) => x.norm(norm_order(a)?, a.axes(1)?, a.flag(2)?);
    "softmax"(dim) => x.softmax(a.or(0, Args::int, -1)?);
    // Sorted values also serve one who asked for any order.
    "topk"(k, sorted) => a.flag(1).and(x.topk(a.or(0, Args::size, 1)?));
    "unique"(axis) => x.unique(a.or(0, Args::int, 0)?);
    "unsortedSegmentSum"(segmentIds, numSegments) => x.unsorted_segment_sum(&*a.tensor(0)?, a.size(1)?);

    // Shapes and indices
    "as1D"() => x.as_1d();
    "as2D"(rows, columns) => x.as_2d(a.int(0)?, a.int(1)?);
    "as3D"(rows, columns, depth) => x.as_3d(a.int(0)?, a.int(1)?, a.int(2)?);
    "as4D"(rows, columns, depth, depth2) => x.as_4d(a.int(0)?, a.int(1)?, a.int(2)?, a.int(3)?);
    "as5D"(rows, columns, depth, depth2, depth3) => x.as_5d(a.int(0)?, a.int(1)?, a.int(2)?, a.int(3)?, a.int(4)?);
    "asScalar"() => x.as_scalar();
    "batchToSpaceND"(blockShape, crops) => x.batch_to_space_nd(&a.sizes(0)?, &a.pairs(1)?);
    "broadcastTo"(shape) => x.broadcast_to(&a.sizes(0)?);
    "concat"(x, axis) => x.concat(&a.tensors(0)?, a.or(1, Args::int, 0)?);
    "depthToSpace"(blockSize, dataFormat) => x.depth_to_space(a.channels_last(1, "NHWC")?.size(0)?);
    "expandDims"(axis) => x.expand_dims(a.or(0, Args::int, 0)?);
    "flatten"() => x.flatten();
    "gather"(indices, axis, batchDims) =>
        x.gather_batched(&*a.tensor(0)?, a.or(1, Args::int, 0)?, a.or(2, Args::int, 0)?);
    "gatherND"(indices) => x.gather_nd(&*a.tensor(0)?);
    "mirrorPad"(paddings, mode) =>
        x.mirror_pad(&a.pairs(0)?, a.choice(1, &[("reflect", Mirror::Reflect), ("symmetric", Mirror::Symmetric)])?);
    "oneHot"(depth, onValue, offValue) => one_hot(x, a);
    "pad"(paddings, constantValue) => x.pad(&a.pairs(0)?, a.or(1, Args::number, Scalar::Bool(false))?);
    "reshape"(shape) => x.reshape(a.ints(0)?);
    "reshapeAs"(x) => x.reshape_as(&*a.tensor(0)?);
    "reverse"(axis) => x.reverse(a.axes(0)?);
    "slice"(begin, size) => slice(x, a);
    "spaceToBatchND"(blockShape, paddings) => x.space_to_batch_nd(&a.sizes(0)?, &a.pairs(1)?);
    "spaceToDepth"(blockSize) => x.space_to_depth(a.size(0)?);
    "split"(numOrSizeSplits, axis) => split(x, a);
    "squeeze"(axis) => x.squeeze(a.axes(0)?);
    "stack"(x, axis) => x.stack(&a.tensors(0)?, a.or(1, Args::int, 0)?);
    "stridedSlice"(begin, end, strides, beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask) =>
        strided_slice(x, a);
    "tile"(reps) => x.tile(&a.sizes(0)?);
    "transpose"(perm) => x.transpose(a.axes(0)?);
    "unstack"(axis) => x.unstack(a.or(0, Args::int, 0)?);

    // Products, windows and signals
    "avgPool"(filterSize, strides, pad) => x.avg_pool(a.pair(0)?, a.sliding(1, 2, None)?);
    "batchNorm"(mean, variance, offset, scale, varianceEpsilon) => x.batch_norm(
        &*a.tensor(0)?,
        &*a.tensor(1)?,
        a.optional(2, Args::tensor)?.as_deref(),
        a.optional(3, Args::tensor)?.as_deref(),
        a.or(4, Args::real, 0.001)?,
    );
    "conv1d"(filter, stride, pad, dataFormat, dilation) =>
        x.conv1d(&*a.tensor(0)?, a.channels_last(3, "NWC")?.sliding(1, 2, Some(4))?);
    "conv2d"(filter, strides, pad, dataFormat, dilations) =>
        x.conv2d(&*a.tensor(0)?, a.channels_last(3, "NHWC")?.sliding(1, 2, Some(4))?);
    "conv2dTranspose"(filter, outputShape, strides, pad) => conv2d_transpose(x, a);
    "depthwiseConv2d"(filter, strides, pad, dataFormat, dilations) =>
        x.depthwise_conv2d(&*a.tensor(0)?, a.channels_last(3, "NHWC")?.sliding(1, 2, Some(4))?);
    "dilation2d"(filter, strides, pad, dilations, dataFormat) =>
        x.dilation2d(&*a.tensor(0)?, a.channels_last(4, "NHWC")?.sliding(1, 2, Some(3))?);
    "dot"(b) => x.dot(&*a.tensor(0)?);
    "fft"() => x.fft();
    "ifft"() => x.ifft();
    "irfft"() => x.irfft();
    "localResponseNormalization"(depthRadius, bias, alpha, beta) => x.local_response_normalization(
        a.or(0, Args::size, 5)?,
        a.or(1, Args::real, 1.0)?,
        a.or(2, Args::real, 1.0)?,
        a.or(3, Args::real, 0.5)?,
    );
    "matMul"(b, transposeA, transposeB) => x.mat_mul_transposed(&*a.tensor(0)?, a.flag(1)?, a.flag(2)?);
    "maxPool"(filterSize, strides, pad) => x.max_pool(a.pair(0)?, a.sliding(1, 2, None)?);
    "pool"(windowShape, poolingType, padding, dilationRate, strides) =>
        x.pool(a.pair(0)?, a.choice(1, &[("avg", Pooling::Average), ("max", Pooling::Max)])?, a.sliding(4, 2, Some(3))?);
    "resizeBilinear"(newShape2D, alignCorners, halfPixelCenters) => x.resize_bilinear(a.pair(0)?, a.resampling(1)?);
    "resizeNearestNeighbor"(newShape2D, alignCorners, halfPixelCenters) =>
        x.resize_nearest_neighbor(a.pair(0)?, a.resampling(1)?);
    "rfft"() => x.rfft();
    "separableConv2d"(depthwiseFilter, pointwiseFilter, strides, pad, dilation, dataFormat) =>
        x.separable_conv2d(&*a.tensor(0)?, &*a.tensor(1)?, a.channels_last(5, "NHWC")?.sliding(2, 3, Some(4))?);
}

fn norm_order(a: Args<'_>) -> Result<f64> {
    match a.get(0) {
        Arg::Text(_) => a.choice(0, &[("euclidean", 2.0), ("fro", 2.0)]),
        _ => a.or(0, Args::real, 2.0),
    }
}

/// int32 unless a value has another kind.
fn one_hot(x: &Tensor, a: Args<'_>) -> Result<Tensor> {
    match (a.or(1, Args::number, Scalar::Int(1))?, a.or(2, Args::number, Scalar::Int(0))?) {
        (Scalar::Int(on), Scalar::Int(off)) => {
            x.one_hot_with(a.size(0)?, on, off)?.cast_with(tensorite::DType::I32, CastMode::Checked)
        }
        (Scalar::Bool(on), Scalar::Bool(off)) => x.one_hot_with(a.size(0)?, on, off),
        (on, off) => x.one_hot_with::<f32>(a.size(0)?, on.to(), off.to()),
    }
}

/// Missing starts are 0, and missing sizes go to the end.
fn slice(x: &Tensor, a: Args<'_>) -> Result<Tensor> {
    let (mut begin, mut size) = (a.ints(0)?, a.or(1, Args::ints, Vec::new())?);
    let count = begin.len().max(size.len());
    begin.resize(count, 0);
    size.resize(count, -1);
    x.slice(begin, size)
}

fn strided_slice(x: &Tensor, a: Args<'_>) -> Result<Tensor> {
    let mask = |at| a.or(at, Args::size, 0).map(|bits| bits as u64);
    let masks =
        SliceMasks { begin: mask(3)?, end: mask(4)?, ellipsis: mask(5)?, new_axis: mask(6)?, shrink_axis: mask(7)? };
    let begin = a.ints(0)?;
    x.strided_slice_masked(&begin, a.ints(1)?, a.or(2, Args::ints, vec![1; begin.len()])?, masks)
}

fn split(x: &Tensor, a: Args<'_>) -> Result<Vec<Tensor>> {
    let axis = a.or(1, Args::int, 0)?;
    if let Arg::Ints(sizes) = a.get(0) { x.split_sizes(sizes, axis) } else { x.split(a.size(0)?, axis) }
}

fn conv2d_transpose(x: &Tensor, a: Args<'_>) -> Result<Tensor> {
    let shape = a.sizes(1)?;
    let ([height, width] | [height, width, _] | [_, height, width, _]) = shape[..] else {
        return a.wrong(1, "the result's shape, or its height and width");
    };
    let result = x.conv2d_transpose(&*a.tensor(0)?, [height, width], a.sliding(2, 3, None)?)?;
    if shape.len() > 2 && !result.shape().ends_with(&shape) {
        return a.wrong(1, &format!("{:?} for this tensor and filter", result.shape()));
    }
    Ok(result)
}
