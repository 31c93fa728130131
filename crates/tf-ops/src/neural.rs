//! Convolution, pooling and normalization.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Padding, Sliding, dims_of, size_of, sizes_of};
use tensorite_graph::{Error, Reduce, Result, Value, bail, ensure};

use crate::Operand::{Any, Float};
use crate::{Definition, OpCall, one, op};

pub const OPS: &[Definition] = &[
    op("Conv2D", &[Float, Float], |c| {
        one(channels_last(c, c.input(0)?, &|x| c.b.conv2d_hwio(x, c.input(1)?, None, sliding(c)?)))
    }),
    op("DepthwiseConv2dNative", &[Float, Float], |c| {
        one(channels_last(c, c.input(0)?, &|x| c.b.depthwise_conv2d(x, c.input(1)?, None, sliding(c)?)))
    }),
    op("Conv2DBackpropInput", &[Any, Float, Float], |c| {
        let size = spatial(c, &c.ints(0)?, "the output's shape")?;
        one(channels_last(c, c.input(2)?, &|x| c.b.conv2d_transpose(x, c.input(1)?, None, size, sliding(c)?)))
    }),
    op("Conv3D", &[Float, Float], |c| {
        one(channels_last(c, c.input(0)?, &|x| c.b.conv3d(x, c.input(1)?, None, sliding(c)?)))
    }),
    op("Conv3DBackpropInputV2", &[Any, Float, Float], |c| {
        let size = spatial(c, &c.ints(0)?, "the output's shape")?;
        one(channels_last(c, c.input(2)?, &|x| c.b.conv3d_transpose(x, c.input(1)?, None, size, sliding(c)?)))
    }),
    op("Dilation2D", &[Float, Float], |c| one(c.b.dilation2d(c.input(0)?, c.input(1)?, sliding_with_rates(c)?))),
    op("ExtractImagePatches", &[], |c| {
        let patches = c.b.patches(c.input(0)?, steps(c, "ksizes")?, sliding_with_rates(c)?, None)?;
        let [batch, height, width, rows, columns, channels] = dims_of(&patches, "the patches")?;
        one(c.b.with_shape(&patches, &[batch, height, width, rows * columns * channels]))
    }),
    op("AvgPool", &[Float], |c| {
        one(channels_last(c, c.input(0)?, &|x| c.b.avg_pool(x, steps(c, "ksize")?, sliding(c)?)))
    }),
    op("MaxPool", &[], |c| one(channels_last(c, c.input(0)?, &|x| c.b.max_pool(x, steps(c, "ksize")?, sliding(c)?)))),
    op("AvgPool3D", &[Float], |c| {
        one(channels_last(c, c.input(0)?, &|x| c.b.pool3d(x, true, steps(c, "ksize")?, sliding(c)?)))
    }),
    op("MaxPool3D", &[], |c| {
        one(channels_last(c, c.input(0)?, &|x| c.b.pool3d(x, false, steps(c, "ksize")?, sliding(c)?)))
    }),
    op("MaxPoolWithArgmax", &[], max_pool_with_argmax),
    op("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", &[Float; 5], fused_batch_norm),
    op("LRN", &[Float], |c| {
        let (radius, real) = (size_of(c.attrs.int("depth_radius", 5))?, |name, default| c.attrs.real(name, default));
        one(c.b.local_response_normalization(
            c.input(0)?,
            radius,
            real("bias", 1.0),
            real("alpha", 1.0),
            real("beta", 0.5),
        ))
    }),
    op("Softmax", &[Float], |c| one(c.b.softmax(c.input(0)?, -1))),
    op("LogSoftmax", &[Float], |c| one(c.b.log_softmax(c.input(0)?, -1))),
];

fn is_channels_first(c: &OpCall) -> bool {
    c.attrs.word("data_format").starts_with("nc")
}

/// Applies an op for channels-last tensors to `x`, which is in the node's data format.
pub fn channels_last(c: &OpCall, x: &Value, op: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
    if is_channels_first(c) { c.b.move_axis(&op(&c.b.move_axis(x, 1, -1)?)?, -1, 1) } else { op(x) }
}

/// Shapes a vector so that it broadcasts along the channels of the first operand.
pub fn per_channel(c: &OpCall, vector: &Value) -> Result<Value> {
    let rank = c.input(0)?.rank();
    if !is_channels_first(c) || vector.rank() != 1 || rank < 3 {
        return Ok(vector.clone());
    }
    c.b.with_shape(vector, &[vector.shape(), &vec![1; rank - 2]].concat())
}

/// The axes of the first operand, but for that of its channels.
pub(crate) fn other_axes(c: &OpCall) -> Result<Vec<i64>> {
    let rank = c.input(0)?.rank() as i64;
    let channels = if is_channels_first(c) { 1 } else { rank - 1 };
    Ok((0..rank).filter(|&axis| axis != channels).collect())
}

/// The entries for the spatial axes, out of a list that has them for the batch and the channels too.
pub(crate) fn spatial<const N: usize>(c: &OpCall, all: &[i64], what: &str) -> Result<[usize; N]> {
    ensure!(all.len() == N + 2, "{what} must have {} entries, but is {all:?}", N + 2);
    let sizes = sizes_of(&all[if is_channels_first(c) { 2 } else { 1 }..][..N])?;
    Ok(std::array::from_fn(|axis| sizes[axis]))
}

pub(crate) fn steps<const N: usize>(c: &OpCall, name: &str) -> Result<[usize; N]> {
    let all = c.attrs.ints(name);
    if all.is_empty() {
        return Ok([1; N]);
    }
    let steps = spatial(c, &all, name)?;
    if all[0] != 1 || all[if is_channels_first(c) { 1 } else { N + 1 }] != 1 {
        return Err(Error::unsupported(format_args!("{name} of {all:?} spans the batch or the channels")));
    }
    Ok(steps)
}

/// How the node pads its input.
pub fn padding<const N: usize>(c: &OpCall) -> Result<Padding<N>> {
    match &*c.attrs.word("padding") {
        "valid" => Ok(Padding::Valid),
        "same" => Ok(Padding::Same),
        "explicit" => {
            let all = c.attrs.ints("explicit_paddings");
            let side = |side| {
                spatial::<N>(c, &all.iter().copied().skip(side).step_by(2).collect::<Vec<_>>(), "explicit_paddings")
            };
            let (before, after) = (side(0)?, side(1)?);
            Ok(Padding::Explicit(std::array::from_fn(|axis| [before[axis], after[axis]])))
        }
        other => bail!("padding {other:?} is not VALID, SAME or EXPLICIT"),
    }
}

/// How the node's window moves.
pub fn sliding<const N: usize>(c: &OpCall) -> Result<Sliding<N>> {
    Ok(Sliding { stride: steps(c, "strides")?, dilation: steps(c, "dilations")?, padding: padding(c)? })
}

fn sliding_with_rates(c: &OpCall) -> Result<Sliding> {
    Ok(Sliding { dilation: steps(c, "rates")?, ..sliding(c)? })
}

/// Normalizes the first operand by a mean and a variance for each channel, and applies the scale and offset after it.
pub fn batch_norm(c: &OpCall, mean: &Value, variance: &Value, epsilon: f64) -> Result<Value> {
    let spread = |vector| per_channel(c, vector);
    let (scale, offset) = (spread(c.input(1)?)?, spread(c.input(2)?)?);
    c.b.batch_norm(c.input(0)?, &spread(mean)?, &spread(variance)?, Some(&offset), Some(&scale), epsilon)
}

/// Also gives the statistics, twice, and a space that only gradients read.
fn fused_batch_norm(c: &OpCall) -> Result<Vec<Value>> {
    let (x, epsilon) = (c.input(0)?, c.attrs.real("epsilon", 0.0001));
    let (mut mean, mut variance) = (c.input(3)?.clone(), c.input(4)?.clone());
    let mut running = [mean.clone(), variance.clone()];
    if c.attrs.flag_or("is_training", true) {
        let axes = other_axes(c)?;
        mean = c.b.reduce(Reduce::Mean, x, &axes, false)?;
        variance = c.b.reduce(Reduce::Mean, &c.b.square(&c.b.sub(x, &per_channel(c, &mean)?)?)?, &axes, false)?;
        let samples = (x.count() / mean.count().max(1)) as f64;
        let unbiased = c.b.mul_scalar(&variance, samples / (samples - 1.0).max(1.0))?;
        let share = c.attrs.real("exponential_avg_factor", 1.0);
        for (old, new) in running.iter_mut().zip([mean.clone(), unbiased]) {
            *old = if share == 1.0 { new } else { c.b.lerp(old, &new, &c.b.scalar(share, new.dtype())?)? };
        }
    }
    let [running_mean, running_variance] = running;
    let y = batch_norm(c, &mean, &variance, epsilon)?;
    Ok(vec![y, running_mean, running_variance, mean, variance, c.b.scalar(0.0, DType::F32)?])
}

fn max_pool_with_argmax(c: &OpCall) -> Result<Vec<Value>> {
    let (x, size, sliding) = (c.input(0)?, steps(c, "ksize")?, sliding(c)?);
    let [n, h, w, channels] = dims_of(x, "the input")?;
    // Each window lies along the last axis.
    let windows = |x: &Value, outside: &Value| {
        let patches = c.b.move_axis(&c.b.patches(x, size, sliding, Some(outside))?, 5, 3)?;
        c.b.with_shape(&patches, &[&patches.shape()[..4], &[size[0] * size[1]]].concat())
    };
    let real = if x.dtype() == DType::F32 { DType::F32 } else { DType::F64 };
    let best = c.b.arg_max(&windows(&c.b.cast(x, real)?, &c.b.scalar(f64::NEG_INFINITY, real)?)?, -1)?;
    let counted = if c.attrs.flag("include_batch_in_index") { n } else { 1 };
    let positions =
        c.b.with_shape(&c.b.iota(counted * h * w * channels, c.attrs.index_type())?, &[counted, h, w, channels])?;
    let positions = windows(&c.b.broadcast_to(&positions, x.shape())?, &c.b.scalar(-1.0, c.attrs.index_type())?)?;
    Ok(vec![c.b.max_pool(x, size, sliding)?, c.b.gather(&positions, &best, 4, 4)?])
}
