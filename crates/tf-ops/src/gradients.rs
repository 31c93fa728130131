//! The ops that TensorFlow's differentiation leaves in a model that trains.

use tensorite_graph::compose::{axis_of, dims_of};
use tensorite_graph::{Binary, Reduce, Result, Value, bail, broadcast_shapes, element_count, ensure};

use crate::Operand::{Any, Float, Index, Number};
use crate::neural::{other_axes, spatial, steps};
use crate::shape::strided_slice;
use crate::{Definition, OpCall, channels_last, one, op, per_channel, sliding};

pub const OPS: &[Definition] = &[
    // These take the gradient, then the activation's input or result.
    op("ReluGrad", &[Float, Float], |c| one(where_positive(c, c.input(0)?, &c.b.zeros_like(c.input(0)?)?))),
    op("LeakyReluGrad", &[Float, Float], |c| {
        one(where_positive(c, c.input(0)?, &c.b.mul_scalar(c.input(0)?, c.attrs.real("alpha", 0.2))?))
    }),
    op("Relu6Grad", &[Float, Float], |c| {
        let (below, zeros) = (c.b.binary_scalar(Binary::Less, c.input(1)?, 6.0)?, c.b.zeros_like(c.input(0)?)?);
        one(where_positive(c, &c.b.select(&below, c.input(0)?, &zeros)?, &zeros))
    }),
    op("EluGrad", &[Float, Float], |c| one(c.b.elu_gradient(c.input(1)?, c.input(0)?))),
    op("SeluGrad", &[Float, Float], |c| {
        let (dy, y) = (c.input(0)?, c.input(1)?);
        let negative = c.b.mul(dy, &c.b.add_scalar(y, 1.758_099_340_847_376_6)?)?;
        let positive = c.b.mul_scalar(dy, 1.050_700_987_355_480_5)?;
        one(c.b.select(&c.b.binary_scalar(Binary::Less, y, 0.0)?, &negative, &positive))
    }),
    op("SoftplusGrad", &[Float, Float], |c| one(c.b.mul(c.input(0)?, &c.b.sigmoid(c.input(1)?)?))),
    op("SoftsignGrad", &[Float, Float], |c| {
        one(c.b.div(c.input(0)?, &c.b.square(&c.b.add_scalar(&c.b.abs(c.input(1)?)?, 1.0)?)?))
    }),
    // These take the function's result, then the gradient.
    op("TanhGrad", &[Float, Float], |c| chained(c, &|y| c.b.add_scalar(&c.b.neg(&c.b.square(y)?)?, 1.0))),
    op("SigmoidGrad", &[Float, Float], |c| chained(c, &|y| c.b.sub(y, &c.b.square(y)?))),
    op("SqrtGrad", &[Float, Float], |c| one(c.b.div(&c.b.mul_scalar(c.input(1)?, 0.5)?, c.input(0)?))),
    op("RsqrtGrad", &[Float, Float], |c| chained(c, &|y| c.b.mul_scalar(&c.b.mul(y, &c.b.square(y)?)?, -0.5))),
    op("ReciprocalGrad", &[Float, Float], |c| chained(c, &|y| c.b.neg(&c.b.square(y)?))),
    op("BiasAddGrad", &[Number], |c| one(c.b.reduce(Reduce::Sum, c.input(0)?, &other_axes(c)?, false))),
    op("Conv2DBackpropFilter", &[Float, Any, Float], |c| {
        let [x, dy] = [nhwc(c, 0)?, nhwc(c, 2)?];
        one(c.b.conv2d_filter_gradient(&x, &dy, filter_size(c)?, sliding(c)?))
    }),
    op("DepthwiseConv2dNativeBackpropFilter", &[Float, Any, Float], |c| {
        let [x, dy] = [nhwc(c, 0)?, nhwc(c, 2)?];
        one(c.b.depthwise_filter_gradient(&x, &dy, filter_size(c)?, sliding(c)?))
    }),
    op("DepthwiseConv2dNativeBackpropInput", &[Any, Float, Float], |c| {
        let size = spatial(c, &c.ints(0)?, "the input's shape")?;
        one(channels_last(c, c.input(2)?, &|dy| c.b.depthwise_input_gradient(dy, c.input(1)?, size, sliding(c)?)))
    }),
    op("MaxPoolGrad", &[Float; 3], |c| {
        let (dy, size) = (nhwc(c, 2)?, steps(c, "ksize")?);
        one(channels_last(c, c.input(0)?, &|x| c.b.pool_gradient(x, &dy, false, size, sliding(c)?)))
    }),
    op("AvgPoolGrad", &[Any, Float], average_pool),
    op("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", &[Float; 5], batch_norm),
    op("StridedSliceGrad", &[Any, Any, Any, Any, Number], |c| {
        let (shape, dy) = (c.sizes(0)?, c.input(4)?);
        let count = element_count(&shape)?;
        let places = strided_slice(c, &c.b.with_shape(&c.b.iota(count, c.attrs.index_type())?, &shape)?)?;
        let flat = c.b.scatter_nd(&c.b.with_shape(&places, &[places.count(), 1])?, &c.b.flatten(dy)?, &[count])?;
        one(c.b.with_shape(&flat, &shape))
    }),
    op("SoftmaxCrossEntropyWithLogits", &[Float, Float], |c| cross_entropy(c, c.input(1)?)),
    op("SparseSoftmaxCrossEntropyWithLogits", &[Float, Index], |c| {
        let ([_, classes], dtype) = (dims_of(c.input(0)?, "the logits")?, c.input(0)?.dtype());
        // A gather refuses a label that is no class.
        let labels = c.b.gather(&c.b.iota(classes, c.attrs.index_type())?, c.input(1)?, 0, 0)?;
        cross_entropy(c, &c.b.one_hot(&labels, classes, &c.b.scalar(1.0, dtype)?, &c.b.scalar(0.0, dtype)?, -1)?)
    }),
    op("L2Loss", &[Float], |c| {
        one(c.b.mul_scalar(&c.b.reduce(Reduce::Sum, &c.b.square(&c.b.flatten(c.input(0)?)?)?, &[0], false)?, 0.5))
    }),
    op("MulNoNan", &[Float, Float], |c| one(unless_zero(c, c.input(1)?, &c.b.mul(c.input(0)?, c.input(1)?)?))),
    op("BroadcastGradientArgs", &[], broadcast_axes),
    op("ConcatOffset", &[], concat_offsets),
    op("DynamicStitch", &[], stitch),
    op("InvertPermutation", &[], |c| {
        let order = c.sizes(0)?;
        let mut inverse: Vec<usize> = (0..order.len()).collect();
        inverse.sort_unstable_by_key(|&place| order[place]);
        ensure!(inverse.iter().map(|&place| order[place]).eq(0..order.len()), "{order:?} is not a permutation");
        one(c.counts(inverse, &[order.len()]))
    }),
];

/// Chooses by the sign of the second operand.
fn where_positive(c: &OpCall, positive: &Value, otherwise: &Value) -> Result<Value> {
    c.b.select(&c.b.binary_scalar(Binary::LessEqual, c.input(1)?, 0.0)?, otherwise, positive)
}

/// `product`, but zero wherever `factor` is, even against an infinity.
fn unless_zero(c: &OpCall, factor: &Value, product: &Value) -> Result<Value> {
    c.b.select(&c.b.binary_scalar(Binary::Equal, factor, 0.0)?, &c.b.zeros(product.dtype(), &[])?, product)
}

fn chained(c: &OpCall, slope: &dyn Fn(&Value) -> Result<Value>) -> Result<Vec<Value>> {
    one(c.b.mul(c.input(1)?, &slope(c.input(0)?)?))
}

fn nhwc(c: &OpCall, index: usize) -> Result<Value> {
    let is_planar = c.attrs.word("data_format") == "nchw";
    if is_planar { c.b.move_axis(c.input(index)?, 1, -1) } else { c.input(index).cloned() }
}

fn filter_size(c: &OpCall) -> Result<[usize; 2]> {
    match c.sizes(1)?[..] {
        [height, width, _, _] => Ok([height, width]),
        ref other => bail!("a filter cannot have shape {other:?}"),
    }
}

/// Each window shares its gradient among the pixels that are not padding.
fn average_pool(c: &OpCall) -> Result<Vec<Value>> {
    let (dy, size, sliding) = (nhwc(c, 1)?, steps(c, "ksize")?, sliding(c)?);
    one(channels_last(c, &c.b.zeros(dy.dtype(), &c.sizes(0)?)?, &|x| {
        let [_, height, width, _] = dims_of(x, "the input")?;
        let inside = c.b.patches(&c.b.full(1.0, dy.dtype(), &[1, height, width, 1])?, size, sliding, None)?;
        let shares = c.b.div(&dy, &c.b.reduce(Reduce::Sum, &inside, &[3, 4], false)?)?;
        c.b.pool_gradient(x, &shares, true, size, sliding)
    }))
}

/// The gradients of the input, the scale and the offset, and two empty results.
fn batch_norm(c: &OpCall) -> Result<Vec<Value>> {
    let (dy, x, axes) = (c.input(0)?, c.input(1)?, other_axes(c)?);
    let [scale, mean, variance] = [2, 3, 4].map(|index| per_channel(c, c.input(index)?));
    let inverse = c.b.rsqrt(&c.b.add_scalar(&variance?, c.attrs.real("epsilon", 0.0001))?)?;
    let normal = c.b.mul(&c.b.sub(x, &mean?)?, &inverse)?;
    let weighted = c.b.mul(dy, &normal)?;
    let mut flow = dy.clone();
    if c.attrs.flag_or("is_training", true) {
        let [shift, stretch] = [dy, &weighted].map(|terms| c.b.reduce(Reduce::Mean, terms, &axes, true));
        flow = c.b.sub(&c.b.sub(dy, &shift?)?, &c.b.mul(&normal, &stretch?)?)?;
    }
    let [scales, offsets] = [&weighted, dy].map(|terms| c.b.reduce(Reduce::Sum, terms, &axes, false));
    let empty = c.b.zeros(x.dtype(), &[0])?;
    Ok(vec![c.b.mul(&flow, &c.b.mul(&scale?, &inverse)?)?, scales?, offsets?, empty.clone(), empty])
}

/// Each row's loss, and its gradient.
fn cross_entropy(c: &OpCall, labels: &Value) -> Result<Vec<Value>> {
    let logs = c.b.log_softmax(c.input(0)?, -1)?;
    let terms = unless_zero(c, labels, &c.b.mul(labels, &logs)?)?;
    Ok(vec![c.b.neg(&c.b.reduce(Reduce::Sum, &terms, &[-1], false)?)?, c.b.sub(&c.b.exp(&logs)?, labels)?])
}

/// For each of two shapes, the axes along which it has one element when they are broadcast; none if they are equal.
fn broadcast_axes(c: &OpCall) -> Result<Vec<Value>> {
    let shapes = [c.sizes(0)?, c.sizes(1)?];
    let (rank, differ) = (broadcast_shapes(&shapes[0], &shapes[1])?.len(), shapes[0] != shapes[1]);
    let axes = |shape: &[usize]| {
        let is_single = |axis: &usize| (axis + shape.len()).checked_sub(rank).is_none_or(|own| shape[own] == 1);
        let axes: Vec<usize> = (0..rank).filter(|axis| differ && is_single(axis)).collect();
        c.counts(axes.iter().copied(), &[axes.len()])
    };
    shapes.iter().map(|shape| axes(shape)).collect()
}

/// Where each part starts in a concatenation of the shapes after the first operand, which is the axis.
fn concat_offsets(c: &OpCall) -> Result<Vec<Value>> {
    let mut next = 0usize;
    let offset = |index| {
        let shape = c.sizes(index)?;
        let (axis, start) = (axis_of(c.int(0)?, shape.len())?, next);
        next = next.saturating_add(shape[axis]);
        c.counts((0..shape.len()).map(|other| if other == axis { start } else { 0 }), &[shape.len()])
    };
    (1..c.inputs.len()).map(offset).collect()
}

/// The first half of the operands say which rows of the result the second half are. The last to name a row has it.
fn stitch(c: &OpCall) -> Result<Vec<Value>> {
    let (indices, parts) = c.inputs.split_at(c.inputs.len() / 2);
    let (mut places, mut rows) = (Vec::new(), Vec::new());
    for (at, (index, part)) in indices.iter().zip(parts).enumerate() {
        let Some(row) = part.shape().strip_prefix(index.shape()) else {
            bail!("indices {} do not suit data {}", index.ty(), part.ty())
        };
        places.extend(c.sizes(at)?);
        rows.push(c.b.with_shape(part, &[&[index.count()], row].concat())?);
    }
    let rows = c.b.concat(&rows, 0)?;
    let shape = [&[places.iter().max().map_or(0, |last| last + 1)], &rows.shape()[1..]].concat();
    let places = c.counts(places, &[rows.shape()[0], 1])?;
    one(c.b.scatter_into(&c.b.zeros(rows.dtype(), &shape)?, &places, &rows, None))
}
