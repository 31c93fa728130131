//! Ops that the TF.js converter makes, and the convolutions that this importer fuses.

use tensorite_graph::compose::{Padding, Sliding, size_of};
use tensorite_graph::{Error, Result, Unary, Value, bail};
use tensorite_tf_ops::Operand::{Float, Number};
use tensorite_tf_ops::{Definition, OpCall, channels_last, matmul, one, op, padding, per_channel, sliding};

use super::Promoting;

/// The attribute of a convolution that stands for `SpaceToBatchND`, itself and `BatchToSpaceND`.
/// Its last three operands are the block, the padding and the crops.
pub const BLOCKED: &str = "_blocked";

pub const OPS: &[Definition] = &[
    op("Zeros", &[], |c| one(c.b.zeros(c.dtype("T"), &c.sizes(0)?))),
    op("Ones", &[], |c| one(c.b.full(1.0, c.dtype("T"), &c.sizes(0)?))),
    op("Prelu", &[Float, Float], |c| one(c.b.prelu(c.input(0)?, c.input(1)?))),
    op("Conv1D", &[Float, Float], |c| {
        let step = |name| size_of(c.attrs.int(name, 1)).map(|step| [step]);
        let sliding = Sliding { stride: step("stride")?, dilation: step("dilation")?, padding: padding(c)? };
        one(channels_last(c, c.input(0)?, &|x| c.b.conv1d(x, c.input(1)?, None, sliding)))
    }),
    op("_FusedMatMul", &[Number, Number], |c| fused(c, &|bias| matmul(c, bias))),
    op("_FusedConv2D", &[], conv2d),
    op("DepthwiseConv2d FusedDepthwiseConv2dNative", &[], depthwise),
];

/// TensorFlow's, which may be [`BLOCKED`] too.
pub const CONVOLUTIONS: &[Definition] = &[op("Conv2D", &[], conv2d), op("DepthwiseConv2dNative", &[], depthwise)];

fn conv2d(c: &OpCall) -> Result<Vec<Value>> {
    fused(c, &|bias| convolve(c, &|x, filter, sliding| c.b.conv2d_hwio(x, filter, bias, sliding)))
}

fn depthwise(c: &OpCall) -> Result<Vec<Value>> {
    fused(c, &|bias| convolve(c, &|x, filter, sliding| c.b.depthwise_conv2d(x, filter, bias, sliding)))
}

fn convolve(c: &OpCall, conv: &dyn Fn(&Value, &Value, Sliding) -> Result<Value>) -> Result<Value> {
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
fn fused(c: &OpCall, product: &dyn Fn(Option<&Value>) -> Result<Value>) -> Result<Vec<Value>> {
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
