//! A convolution for eager callers that apply the same weights many times.

use tensorite_cpu::{Isa, Pool};
use tensorite_graph::{Array, Conv, Op, Result, TensorType, ensure, infer};
use tensorite_kernels::conv::prepare_fastest;

use crate::eager::run_prepared;
use crate::lower::window::{Packed, layer};
use crate::weights::{PassingWeights, refused};

/// [`Op::Conv`] with its weights packed for one type of input. Wide 3x3 layers round as Winograd's method does.
pub struct PackedConv {
    kernel: Packed,
    input: TensorType,
    output: TensorType,
}

impl PackedConv {
    /// `None` if the input or the result is empty. `slopes` is empty, or multiplies each channel's negative results.
    pub fn new(
        conv: &Conv,
        input: &TensorType,
        weights: &Array,
        bias: Option<&Array>,
        slopes: Vec<f32>,
    ) -> Result<Option<PackedConv>> {
        let types: Vec<_> = [input, weights.ty()].into_iter().chain(bias.map(Array::ty)).collect();
        let output = infer(&Op::Conv(Box::new(conv.clone())), &types)?;
        ensure!(slopes.is_empty() || slopes.len() == output.shape()[3], "{} slopes do not suit {output}", slopes.len());
        if input.count() == 0 || output.count() == 0 {
            return Ok(None);
        }
        let store = PassingWeights::new(weights.bytes());
        let mut layer = layer(conv, [input, weights.ty(), &output], &store, bias.map_or(&[], Array::bytes));
        layer.activation.slopes = slopes;
        Ok(Some(PackedConv {
            kernel: Packed(prepare_fastest(Isa::current(), &layer).map_err(refused)?),
            input: input.clone(),
            output,
        }))
    }

    /// Convolves `x` on the global pool.
    pub fn run(&self, x: &Array) -> Result<Array> {
        ensure!(*x.ty() == self.input, "the convolution takes {}, but got {}", self.input, x.ty());
        let mut output = Array::for_overwrite(self.output.clone())?;
        run_prepared(&self.kernel, &[x], &mut output, Pool::global()).map(|()| output)
    }
}
