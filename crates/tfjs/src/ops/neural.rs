//! Convolution, pooling, normalization, and the converter's fused ops.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Padding, Sliding, dims_of, size_of, sizes_of};
use tensorite_graph::{Error, Result, Unary, Value, bail, ensure};

use super::{Call, Table, one};

/// The attribute of a convolution that stands for `SpaceToBatchND`, itself and `BatchToSpaceND`.
/// Its last three operands are the block, the padding and the crops.
pub const BLOCKED: &str = "_blocked";

pub const OPS: Table = &[
    ("Conv1D", |c| {
        let step = |name| size_of(c.attrs.int(name, 1)).map(|step| [step]);
        let sliding = Sliding { stride: step("stride")?, dilation: step("dilation")?, padding: padding(c)? };
        one(channels_last(c, &c.float(0)?, &|x| c.b.conv1d(x, &c.float(1)?, None, sliding)))
    }),
    ("Conv2D _FusedConv2D", |c| {
        fused(c, &|bias| convolve(c, &|x, filter, sliding| c.b.conv2d_hwio(x, filter, bias, sliding)))
    }),
    ("DepthwiseConv2d DepthwiseConv2dNative FusedDepthwiseConv2dNative", |c| {
        fused(c, &|bias| convolve(c, &|x, filter, sliding| c.b.depthwise_conv2d(x, filter, bias, sliding)))
    }),
    ("Conv2DBackpropInput", |c| {
        let size = spatial(c, &c.ints(0)?, "the output's shape")?;
        one(channels_last(c, &c.float(2)?, &|x| c.b.conv2d_transpose(x, &c.float(1)?, None, size, sliding(c)?)))
    }),
    ("Conv3D", |c| one(channels_last(c, &c.float(0)?, &|x| c.b.conv3d(x, &c.float(1)?, None, sliding(c)?)))),
    ("Conv3DBackpropInputV2", |c| {
        let size = spatial(c, &c.ints(0)?, "the output's shape")?;
        one(channels_last(c, &c.float(2)?, &|x| c.b.conv3d_transpose(x, &c.float(1)?, None, size, sliding(c)?)))
    }),
    ("Dilation2D", |c| {
        let sliding = Sliding { dilation: steps(c, "rates")?, ..sliding(c)? };
        one(c.b.dilation2d(&c.float(0)?, &c.float(1)?, sliding))
    }),
    ("AvgPool", |c| one(channels_last(c, &c.float(0)?, &|x| c.b.avg_pool(x, steps(c, "ksize")?, sliding(c)?)))),
    ("MaxPool", |c| one(channels_last(c, c.input(0)?, &|x| c.b.max_pool(x, steps(c, "ksize")?, sliding(c)?)))),
    ("AvgPool3D", |c| one(channels_last(c, &c.float(0)?, &|x| c.b.pool3d(x, true, steps(c, "ksize")?, sliding(c)?)))),
    ("MaxPool3D", |c| one(channels_last(c, c.input(0)?, &|x| c.b.pool3d(x, false, steps(c, "ksize")?, sliding(c)?)))),
    ("MaxPoolWithArgmax", max_pool_with_argmax),
    ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", |c| {
        let operand = |index| per_channel(c, &c.float(index)?);
        let (scale, offset, epsilon) = (operand(1)?, operand(2)?, c.attrs.real("epsilon", 0.001));
        one(c.b.batch_norm(&c.float(0)?, &operand(3)?, &operand(4)?, Some(&offset), Some(&scale), epsilon))
    }),
    ("LRN", |c| {
        let (radius, real) = (size_of(c.attrs.int("depth_radius", 5))?, |name, default| c.attrs.real(name, default));
        one(c.b.local_response_normalization(
            &c.float(0)?,
            radius,
            real("bias", 1.0),
            real("alpha", 1.0),
            real("beta", 0.5),
        ))
    }),
    ("Softmax", |c| one(c.b.softmax(&c.float(0)?, -1))),
    ("LogSoftmax", |c| one(c.b.log_softmax(&c.float(0)?, -1))),
];

fn is_channels_first(c: &Call) -> bool {
    c.attrs.word("data_format").starts_with("nc")
}

/// Applies an op for channels-last tensors to `x`, which is in the node's data format.
pub fn channels_last(c: &Call, x: &Value, op: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
    if is_channels_first(c) { c.b.move_axis(&op(&c.b.move_axis(x, 1, -1)?)?, -1, 1) } else { op(x) }
}

/// Shapes a vector so that it broadcasts along the channels of the first operand.
pub fn per_channel(c: &Call, vector: &Value) -> Result<Value> {
    let rank = c.input(0)?.rank();
    if !is_channels_first(c) || vector.rank() != 1 || rank < 3 {
        return Ok(vector.clone());
    }
    c.b.with_shape(vector, &[vector.shape(), &vec![1; rank - 2]].concat())
}

/// The entries for the spatial axes, out of a list that has them for the batch and the channels too.
fn spatial<const N: usize>(c: &Call, all: &[i64], what: &str) -> Result<[usize; N]> {
    ensure!(all.len() == N + 2, "{what} must have {} entries, but is {all:?}", N + 2);
    let sizes = sizes_of(&all[if is_channels_first(c) { 2 } else { 1 }..][..N])?;
    Ok(std::array::from_fn(|axis| sizes[axis]))
}

fn steps<const N: usize>(c: &Call, name: &str) -> Result<[usize; N]> {
    let all = c.attrs.ints(name);
    if all.is_empty() { Ok([1; N]) } else { spatial(c, &all, name) }
}

fn padding<const N: usize>(c: &Call) -> Result<Padding<N>> {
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

fn sliding<const N: usize>(c: &Call) -> Result<Sliding<N>> {
    Ok(Sliding { stride: steps(c, "strides")?, dilation: steps(c, "dilations")?, padding: padding(c)? })
}

fn convolve(c: &Call, conv: &dyn Fn(&Value, &Value, Sliding) -> Result<Value>) -> Result<Value> {
    let (x, filter) = (c.float(0)?, c.float(1)?);
    if !c.attrs.flag(BLOCKED) {
        return channels_last(c, &x, &|x| conv(x, &filter, sliding(c)?));
    }
    let first = c.inputs.len().saturating_sub(3);
    let (&[rows, columns], &[top_bottom, left_right]) = (&c.margins(first + 1)?[..], &c.margins(first + 2)?[..]) else {
        bail!("the padding and the crops must each have shape [2, 2]");
    };
    // Padding that only feeds outputs to be cropped is left out.
    let (mut amounts, mut crops) = ([rows, columns], [top_bottom, left_right]);
    for (amount, crop) in amounts.as_flattened_mut().iter_mut().zip(crops.as_flattened_mut()) {
        (*amount, *crop) = (amount.saturating_sub(*crop), crop.saturating_sub(*amount));
    }
    let y =
        conv(&x, &filter, Sliding { stride: [1; 2], dilation: c.extent(first)?, padding: Padding::Explicit(amounts) })?;
    c.b.crop(&y, &[[0; 2], crops[0], crops[1], [0; 2]])
}

/// Computes `product`, giving it the bias if `fused_ops` has one, and applies the other ops listed there.
pub fn fused(c: &Call, product: &dyn Fn(Option<&Value>) -> Result<Value>) -> Result<Vec<Value>> {
    let ops = c.attrs.words("fused_ops");
    let mut arguments = (2..).map(|index| c.float(index));
    let mut argument = || arguments.next().unwrap_or(Ok(Value::Absent));
    let bias = (ops.first().is_some_and(|op| op == "biasadd")).then(&mut argument).transpose()?;
    let mut y = match &bias {
        Some(bias) if bias.rank() != 1 || bias.count() == 1 => c.b.add(&product(None)?, bias)?,
        _ => product(bias.as_ref())?,
    };
    for op in &ops[usize::from(bias.is_some())..] {
        y = match op.as_str() {
            "noop" | "linear" | "identity" => y,
            "relu" => c.b.relu(&y)?,
            "relu6" => c.b.relu6(&y)?,
            "elu" => c.b.unary(Unary::Elu, &y)?,
            "sigmoid" => c.b.sigmoid(&y)?,
            "tanh" => c.b.tanh(&y)?,
            "leakyrelu" => c.b.leaky_relu(&y, c.attrs.real("leakyrelu_alpha", 0.2))?,
            "geluapproximate" | "geluexact" => c.b.gelu(&y, op == "geluapproximate")?,
            "prelu" => c.b.prelu(&y, &per_channel(c, &argument()?)?)?,
            "add" => c.b.add(&y, &argument()?)?,
            "fusedbatchnorm" => {
                let mut next = || per_channel(c, &argument()?);
                let (scale, offset, mean, variance) = (next()?, next()?, next()?, next()?);
                c.b.batch_norm(&y, &mean, &variance, Some(&offset), Some(&scale), c.attrs.real("epsilon", 0.0001))?
            }
            _ => return Err(Error::unsupported(format_args!("fused op {op:?} is not supported"))),
        };
    }
    Ok(vec![y])
}

fn max_pool_with_argmax(c: &Call) -> Result<Vec<Value>> {
    let (x, size, sliding) = (c.input(0)?, steps(c, "ksize")?, sliding(c)?);
    let [n, h, w, channels] = dims_of(x, "the input")?;
    // Each window lies along the last axis.
    let windows = |x: &Value, outside: &Value| {
        let patches = c.b.move_axis(&c.b.patches(x, size, sliding, Some(outside))?, 5, 3)?;
        c.b.with_shape(&patches, &[&patches.shape()[..4], &[size[0] * size[1]]].concat())
    };
    let best = c.b.arg_max(&windows(&c.float(0)?, &c.b.scalar(f64::NEG_INFINITY, DType::F32)?)?, -1)?;
    let counted = if c.attrs.flag("include_batch_in_index") { n } else { 1 };
    let positions = c.b.with_shape(&c.b.iota(counted * h * w * channels, DType::I32)?, &[counted, h, w, channels])?;
    let positions = windows(&c.b.broadcast_to(&positions, x.shape())?, &c.b.scalar(-1.0, DType::I32)?)?;
    Ok(vec![c.b.max_pool(x, size, sliding)?, c.b.gather(&positions, &best, 4, 4)?])
}
