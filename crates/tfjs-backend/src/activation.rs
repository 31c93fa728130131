//! The bias and the activation of TF.js's fused kernels.

use tensorite_buffer::DType;
use tensorite_graph::{Builder, Result, Unary, Value, bail};
use tensorite_tfjs::ops::OpCall;

/// What follows a product. JavaScript names each by its position here.
#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    Linear,
    Relu,
    Relu6,
    /// Its slopes are an operand.
    Prelu,
    /// Its slope is an operand.
    LeakyRelu,
    Elu,
    Sigmoid,
}

impl Activation {
    pub fn of(code: usize) -> Result<Activation> {
        use Activation::*;
        let Some(&found) = [Linear, Relu, Relu6, Prelu, LeakyRelu, Elu, Sigmoid].get(code) else {
            bail!("the activation is not supported")
        };
        Ok(found)
    }

    pub fn apply(self, b: &dyn Builder, y: &Value, slopes: &Value) -> Result<Value> {
        match self {
            Activation::Linear => Ok(y.clone()),
            Activation::Relu => b.relu(y),
            Activation::Relu6 => b.relu6(y),
            Activation::Prelu | Activation::LeakyRelu => b.prelu(&b.cast(y, DType::F32)?, &b.cast(slopes, DType::F32)?),
            Activation::Elu => b.unary(Unary::Elu, &b.cast(y, DType::F32)?),
            Activation::Sigmoid => b.sigmoid(&b.cast(y, DType::F32)?),
        }
    }
}

/// Applies the bias, activation and slopes that are the operands from `first` on.
pub fn finish(c: &OpCall, y: &Value, first: usize) -> Result<Value> {
    let bias = c.input(first)?.present().map(|bias| c.b.cast(bias, y.dtype())).transpose()?;
    Activation::of(c.size(first + 1)?)?.apply(c.b, &c.b.add_bias(y, bias.as_ref())?, c.input(first + 2)?)
}
