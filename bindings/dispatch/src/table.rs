//! Every chained op: its name in TF.js, its typed parameters with their defaults, its doc, and what it calls.

use crate::op::{Kind, Op, Parameter, Results};
#[cfg(feature = "call")]
use crate::{
    adapt,
    argument::{Arg, Output},
    read,
};

ops! {
    /// TF.js's chained ops, and a few more.
    OPS if "call": |x|

    // Each element by itself
    abs() "The magnitude of each element." => x.abs();
    acos() "The inverse cosine." => x.acos();
    acosh() "The inverse hyperbolic cosine." => x.acosh();
    asin() "The inverse sine." => x.asin();
    asinh() "The inverse hyperbolic sine." => x.asinh();
    atan() "The inverse tangent." => x.atan();
    atanh() "The inverse hyperbolic tangent." => x.atanh();
    ceil() "Rounds up." => x.ceil();
    cos() "The cosine." => x.cos();
    cosh() "The hyperbolic cosine." => x.cosh();
    elu() "`x` where it is positive, and `exp(x) - 1` elsewhere." => x.elu();
    erf() "The error function." => x.erf();
    exp() "The exponential." => x.exp();
    expm1() "`exp(x) - 1`, accurate near zero." => x.expm1();
    floor() "Rounds down." => x.floor();
    imag() "The imaginary part." => x.imag();
    isFinite() "Whether each element is neither infinite nor NaN." => x.is_finite();
    isInf() "Whether each element is infinite." => x.is_inf();
    isNaN() "Whether each element is NaN." => x.is_nan();
    log() "The natural logarithm." => x.log();
    log1p() "`log(1 + x)`, accurate near zero." => x.log1p();
    logSigmoid() "The logarithm of `sigmoid`." => x.log_sigmoid();
    logicalNot() "Whether each element is false." => x.logical_not();
    neg() "The negative." => x.neg();
    real() "The real part." => x.real();
    reciprocal() "`1 / x`." => x.reciprocal();
    relu() "`max(x, 0)`." => x.relu();
    relu6() "`min(max(x, 0), 6)`." => x.relu6();
    round() "Rounds to the nearest whole number, and halves to the even one." => x.round();
    rsqrt() "`1 / sqrt(x)`." => x.rsqrt();
    selu() "The scaled exponential linear unit." => x.selu();
    sigmoid() "`1 / (1 + exp(-x))`." => x.sigmoid();
    sign() "-1, 0 or 1." => x.sign();
    sin() "The sine." => x.sin();
    sinh() "The hyperbolic sine." => x.sinh();
    softplus() "`log(1 + exp(x))`." => x.softplus();
    sqrt() "The square root." => x.sqrt();
    square() "`x * x`." => x.square();
    tan() "The tangent." => x.tan();
    tanh() "The hyperbolic tangent." => x.tanh();
    clipByValue(low: Number, high: Number) "Each element, brought within the bounds." => x.clip_by_value(low, high);
    gelu(approximate: Flag = false) "The Gaussian error linear unit, exactly or through tanh." => x.gelu(approximate);
    leakyRelu(alpha: Real = 0.2) "Scales the negative elements by `alpha`." => x.leaky_relu(alpha);
    step(alpha: Real = 0.0) "1 for positive elements, and `alpha` for the others." => x.step(alpha);

    // With a number, or a tensor that broadcasts
    add(other: Operand) "`x + other`." => x.add(other);
    atan2(other: Operand) "The angle of the point `(other, x)`." => x.atan2(other);
    div(other: Operand) "`x / other`, rounded down between two integer tensors." => x.div(other);
    divNoNan(other: Operand) "`div`, but 0 where `other` is 0." => x.div_no_nan(other);
    equal(other: Operand) "`x == other`." => x.equal(other);
    floorDiv(other: Operand) "`x / other`, rounded down." => x.floor_div(other);
    greater(other: Operand) "`x > other`." => x.greater(other);
    greaterEqual(other: Operand) "`x >= other`." => x.greater_equal(other);
    less(other: Operand) "`x < other`." => x.less(other);
    lessEqual(other: Operand) "`x <= other`." => x.less_equal(other);
    logicalAnd(other: Operand) "Whether both are true." => x.logical_and(other);
    logicalOr(other: Operand) "Whether either is true." => x.logical_or(other);
    logicalXor(other: Operand) "Whether just one is true." => x.logical_xor(other);
    maximum(other: Operand) "The greater of each pair." => x.maximum(other);
    minimum(other: Operand) "The lesser of each pair." => x.minimum(other);
    mod(other: Operand) "The remainder, with the sign of `other`." => x.modulo(other);
    mul(other: Operand) "`x * other`." => x.mul(other);
    notEqual(other: Operand) "`x != other`." => x.not_equal(other);
    pow(exponent: Operand) "Each element to the power of `exponent`." => x.pow(exponent);
    prelu(alpha: Operand) "Scales the negative elements by `alpha`, which broadcasts." => x.prelu(alpha);
    squaredDifference(other: Operand) "The square of `x - other`." => x.squared_difference(other);
    sub(other: Operand) "`x - other`." => x.sub(other);
    where(condition: Tensor, other: Operand) "This tensor where the condition holds, and `other` elsewhere."
        => x.where_cond(&condition, other);

    // Types
    asType(dtype: DType) "`cast` in its default mode." => x.as_type(dtype);
    cast(dtype: DType, mode: CastMode = "default")
        "Converts each element. `mode` decides about values that the type cannot hold: by default floats saturate and \
         integers wrap, `wrap` is TF.js's cast, and `checked` fails."
        => x.cast_with(dtype, mode);
    dequantize() "The float32 values that a quantized tensor stands for. A float tensor stays as it is."
        => x.dequantize();
    onesLike() "Ones of the same type and shape." => x.ones_like();
    toBool() "Whether each element is not zero." => x.to_bool();
    toFloat() "`cast` to float32." => x.to_float();
    toInt() "`cast` to int32." => x.to_int();
    zerosLike() "Zeros of the same type and shape." => x.zeros_like();

    // Along axes
    all(axis: Axes = None, keepdims: Flag = false) "Whether every element is true." => x.all(axis, keepdims);
    any(axis: Axes = None, keepdims: Flag = false) "Whether some element is true." => x.any(axis, keepdims);
    euclideanNorm(axis: Axes = None, keepdims: Flag = false) "The root of the sum of squares."
        => x.euclidean_norm(axis, keepdims);
    logSumExp(axis: Axes = None, keepdims: Flag = false) "The logarithm of the sum of exponentials, without overflow."
        => x.log_sum_exp(axis, keepdims);
    max(axis: Axes = None, keepdims: Flag = false) "The greatest element." => x.max(axis, keepdims);
    mean(axis: Axes = None, keepdims: Flag = false) "The average." => x.mean(axis, keepdims);
    min(axis: Axes = None, keepdims: Flag = false) "The least element." => x.min(axis, keepdims);
    prod(axis: Axes = None, keepdims: Flag = false) "The product; 64 bits wide for integers." => x.prod(axis, keepdims);
    sum(axis: Axes = None, keepdims: Flag = false) "The sum; 64 bits wide for integers." => x.sum(axis, keepdims);
    norm(order: NormOrder = "euclidean", axis: Axes = None, keepdims: Flag = false)
        "A vector or matrix norm, whose order may be infinite." => x.norm(order, axis, keepdims);
    argMax(axis: Int = 0) "The position of the first greatest element." => x.arg_max(axis);
    argMin(axis: Int = 0) "The position of the first least element." => x.arg_min(axis);
    cumprod(axis: Int = 0, exclusive: Flag = false, reverse: Flag = false) "Running products."
        => x.cumprod(axis, exclusive, reverse);
    cumsum(axis: Int = 0, exclusive: Flag = false, reverse: Flag = false) "Running sums."
        => x.cumsum(axis, exclusive, reverse);
    logSoftmax(axis: Int = -1) "The logarithm of `softmax`." => x.log_softmax(axis);
    softmax(axis: Int = -1) "Exponentials that sum to 1." => x.softmax(axis);
    topk(k: Size = 1, sorted: Flag = true) -> Two
        "The `k` greatest values along the last axis, always in order, and their positions." => x.topk(k);
    unique(axis: Int = 0) -> Two
        "The distinct slices in order of appearance, and the position of each slice among them." => x.unique(axis);
    unsortedSegmentSum(segment_ids: Indices, num_segments: Size) "The sum of the rows that have each id."
        => x.unsorted_segment_sum(&segment_ids, num_segments);

    // Shapes and indices
    as1D() "`reshape` to one axis." => x.as_1d();
    as2D(rows: Int, columns: Int) "`reshape` to two axes." => x.as_2d(rows, columns);
    as3D(rows: Int, columns: Int, depth: Int) "`reshape` to three axes." => x.as_3d(rows, columns, depth);
    as4D(rows: Int, columns: Int, depth: Int, depth2: Int) "`reshape` to four axes."
        => x.as_4d(rows, columns, depth, depth2);
    as5D(rows: Int, columns: Int, depth: Int, depth2: Int, depth3: Int) "`reshape` to five axes."
        => x.as_5d(rows, columns, depth, depth2, depth3);
    asScalar() "`reshape` to no axes." => x.as_scalar();
    batchToSpaceND(block_shape: Sizes, crops: Pairs) "Spreads the batch over blocks of pixels, then crops."
        => x.batch_to_space_nd(&block_shape, &crops);
    broadcastTo(shape: Extents) "Repeats the elements to fill a shape." => x.broadcast_to(&shape);
    concat(others: Tensors, axis: Int = 0) "Joins one tensor, or a list of them, to this one along an axis."
        => x.concat(&others, axis);
    depthToSpace(block_size: Size, data_format: Layout = None) "Spreads channels over blocks of pixels."
        => x.depth_to_space(block_size);
    expandDims(axis: Int = 0) "Adds an axis of size 1." => x.expand_dims(axis);
    flatten() "`reshape` to one axis." => x.flatten();
    gather(indices: Indices, axis: Int = 0, batch_dims: Int = 0) "The slices at `indices` along an axis."
        => x.gather_batched(&indices, axis, batch_dims);
    gatherND(indices: Tensor) "The slices at the coordinates in the last axis of `indices`." => x.gather_nd(&indices);
    mirrorPad(paddings: Pairs, mode: Mirror)
        "Pads with a mirror image, which repeats the edge in the mode `symmetric` and not in `reflect`."
        => x.mirror_pad(&paddings, mode);
    oneHot(depth: Size, on: Number = 1, off: Number = 0) "A new last axis that is `on` at each index, else `off`."
        => adapt::one_hot(x, depth, on, off);
    pad(paddings: Pairs, value: Number = false) "Adds amounts of a value, zero by default, before and after each axis."
        => x.pad(&paddings, value);
    reshape(shape: Shape) "The same elements in another shape, where one size may be -1." => x.reshape(shape);
    reshapeAs(other: Tensor) "`reshape` to the shape of `other`." => x.reshape_as(&other);
    reverse(axis: Axes = None) "Reverses the elements along axes." => x.reverse(axis);
    slice(begin: Ints, size: MaybeInts = None) "A block. A size of -1 goes to the end, and axes left out are whole."
        => adapt::slice(x, begin, size.unwrap_or_default());
    spaceToBatchND(block_shape: Sizes, paddings: Pairs) "Pads, then folds blocks of pixels into the batch."
        => x.space_to_batch_nd(&block_shape, &paddings);
    spaceToDepth(block_size: Size) "Folds blocks of pixels into channels." => x.space_to_depth(block_size);
    split(count_or_sizes: Parts, axis: Int = 0) -> Many "Equal parts, or parts of given sizes."
        => adapt::split(x, count_or_sizes, axis);
    squeeze(axis: Axes = None) "Removes axes of size 1." => x.squeeze(axis);
    stack(others: Tensors, axis: Int = 0) "Joins one tensor, or a list of them, to this one along a new axis."
        => x.stack(&others, axis);
    stridedSlice(
        begin: Ints, end: Ints, strides: MaybeInts = None, begin_mask: Size = 0, end_mask: Size = 0,
        ellipsis_mask: Size = 0, new_axis_mask: Size = 0, shrink_axis_mask: Size = 0,
    ) "As `begin:end:stride` in NumPy, with TensorFlow's masks." => x.strided_slice_masked(
        &begin,
        end,
        strides.unwrap_or_else(|| vec![1; begin.len()]),
        adapt::slice_masks([begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask]),
    );
    tile(repeats: Extents) "Repeats the whole tensor along each axis." => x.tile(&repeats);
    transpose(order: Axes = None) "Puts the axes in another order; by default the reverse." => x.transpose(order);
    unstack(axis: Int = 0) -> Many "The slices along an axis, without it." => x.unstack(axis);

    // Products and signals
    dot(other: Tensor) "The product of vectors or matrices." => x.dot(&other);
    matMul(other: Tensor, transpose_a: Flag = false, transpose_b: Flag = false)
        "The product of the matrices in the last two axes." => x.mat_mul_transposed(&other, transpose_a, transpose_b);
    fft() "The Fourier transform along the last axis." => x.fft();
    ifft() "The inverse of `fft`." => x.ifft();
    rfft() "The half of `fft` that describes a real signal." => x.rfft();
    irfft() "The inverse of `rfft`." => x.irfft();

    // Images
    avgPool(window: Pair, strides: Pair = 1, pad: Padding = "valid") "The average of each window."
        => x.avg_pool(window, pad.stride(strides));
    maxPool(window: Pair, strides: Pair = 1, pad: Padding = "valid") "The greatest element of each window."
        => x.max_pool(window, pad.stride(strides));
    pool(window: Pair, kind: Pooling, pad: Padding = "valid", dilations: Pair = 1, strides: Pair = 1)
        "Pooling of the kind `avg` or `max`, with dilation."
        => x.pool(window, kind, pad.stride(strides).dilation(dilations));
    conv1d(filter: Tensor, stride: Size = 1, pad: Padding = "valid", data_format: Layout = None, dilation: Size = 1)
        "Convolves sequences with a filter of shape [width, in, out]."
        => x.conv1d(&filter, pad.stride([stride; 2]).dilation([dilation; 2]));
    conv2d(filter: Tensor, strides: Pair = 1, pad: Padding = "valid", data_format: Layout = None, dilations: Pair = 1)
        "Convolves images with a filter of shape [height, width, in, out]."
        => x.conv2d(&filter, pad.stride(strides).dilation(dilations));
    conv2dTranspose(filter: Tensor, output_shape: Sizes, strides: Pair = 1, pad: Padding = "valid")
        "The transpose of `conv2d`, with a filter of shape [height, width, out, in]."
        => adapt::conv2d_transpose(x, &filter, &output_shape, pad.stride(strides));
    depthwiseConv2d(
        filter: Tensor, strides: Pair = 1, pad: Padding = "valid", data_format: Layout = None, dilations: Pair = 1,
    ) "Convolves each channel by itself, with a filter of shape [height, width, in, multiplier]."
        => x.depthwise_conv2d(&filter, pad.stride(strides).dilation(dilations));
    separableConv2d(
        depthwise: Tensor, pointwise: Tensor, strides: Pair = 1, pad: Padding = "valid", dilations: Pair = 1,
        data_format: Layout = None,
    ) "A depthwise convolution, then a 1 by 1 one."
        => x.separable_conv2d(&depthwise, &pointwise, pad.stride(strides).dilation(dilations));
    dilation2d(
        filter: Tensor, strides: Pair = 1, pad: Padding = "valid", dilations: Pair = 1, data_format: Layout = None,
    ) "Greyscale dilation, with a filter of shape [height, width, channels]."
        => x.dilation2d(&filter, pad.stride(strides).dilation(dilations));
    batchNorm(
        mean: Statistic, variance: Statistic, offset: MaybeStatistic = None, scale: MaybeStatistic = None,
        epsilon: Real = 0.001,
    ) "`(x - mean) / sqrt(variance + epsilon) * scale + offset`, where the last two may be absent."
        => x.batch_norm(&mean, &variance, offset.as_deref(), scale.as_deref(), epsilon);
    localResponseNormalization(depth_radius: Size = 5, bias: Real = 1.0, alpha: Real = 1.0, beta: Real = 0.5)
        "Divides by a power of the sum of squares in nearby channels."
        => x.local_response_normalization(depth_radius, bias, alpha, beta);
    resizeBilinear(size: ImageSize, align_corners: Flag = false, half_pixel_centers: Flag = false)
        "Interpolates to a height and width."
        => x.resize_bilinear(size, adapt::resampling(align_corners, half_pixel_centers)?);
    resizeNearestNeighbor(size: ImageSize, align_corners: Flag = false, half_pixel_centers: Flag = false)
        "Picks pixels for a height and width."
        => x.resize_nearest_neighbor(size, adapt::resampling(align_corners, half_pixel_centers)?);
}
