//! Ops that a user supplies.

use std::sync::Arc;

use tensorite_graph::{Recipe, Value};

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

pub(super) fn recipe(op: Arc<dyn CustomOp>, options: &[u8]) -> Recipe {
    let options = options.to_vec();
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
