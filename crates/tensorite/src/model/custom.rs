//! Ops that a user supplies.

use std::sync::Arc;

use tensorite_graph::{Recipe, Value};
use tensorite_tflite::CustomUse;

use super::TensorInfo;
use crate::{Result, Tensor};

/// The code for a custom op in a .tflite file. Any closure with the signature of [`CustomOp::run`] is one.
///
/// ```
/// # use tensorite::*;
/// struct Twice;
/// impl CustomOp for Twice {
///     fn run(&self, inputs: &[Tensor], _options: &[u8]) -> Result<Vec<Tensor>> {
///         Ok(vec![inputs[0].mul(2)?])
///     }
/// }
/// let model = Model::load_with("tests/models/custom.tflite", &LoadOptions::default().custom_op("Twice", Twice))?;
/// model.interpreter()?.run()?;
/// # Ok::<(), Error>(())
/// ```
pub trait CustomOp: Send + Sync + 'static {
    /// Computes the outputs, in any shapes. It is called on every run, by any interpreter's thread.
    ///
    /// `options` are the op's custom options as stored in the file. An input that the file leaves out is empty.
    fn run(&self, inputs: &[Tensor], options: &[u8]) -> Result<Vec<Tensor>>;
}

impl<F: Fn(&[Tensor], &[u8]) -> Result<Vec<Tensor>> + Send + Sync + 'static> CustomOp for F {
    fn run(&self, inputs: &[Tensor], options: &[u8]) -> Result<Vec<Tensor>> {
        self(inputs, options)
    }
}

/// What a file declares about one use of a custom op. See [`LoadOptions::custom_op_with`](super::LoadOptions).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CustomNode {
    /// Its custom options as stored in the file.
    pub options: Vec<u8>,
    /// The version of the op that the file asks for.
    pub version: i32,
    /// Its inputs, with `None` for those that the file leaves out.
    pub inputs: Vec<Option<TensorInfo>>,
    /// Its outputs.
    pub outputs: Vec<TensorInfo>,
}

impl CustomNode {
    pub(super) fn of(CustomUse { options, version, function, inputs, outputs }: CustomUse<'_>) -> CustomNode {
        let info = |&slot: &usize| TensorInfo::of(function, slot);
        let is_given = |&slot: &usize| !matches!(function.slots[slot].constant, Some(Value::Absent));
        let inputs = inputs.iter().map(|slot| is_given(slot).then(|| info(slot))).collect();
        CustomNode { options: options.to_vec(), version, inputs, outputs: outputs.iter().map(info).collect() }
    }
}

pub(super) fn recipe(op: impl CustomOp, options: Vec<u8>) -> Recipe {
    Arc::new(move |builder, inputs| {
        // Only a run has state, so asking for it keeps an op with effects from being folded into a constant.
        drop(builder.state()?);
        let tensors = inputs.iter().map(|input| match input {
            Value::Absent => Tensor::zeros(input.shape(), input.dtype()),
            _ => Ok(Tensor::from_parts(input.array()?.clone().into(), None)),
        });
        let outputs = op.run(&tensors.collect::<Result<Vec<_>>>()?, &options)?;
        outputs.iter().map(|output| output.value().cloned()).collect()
    })
}
