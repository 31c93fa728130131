//! Choices made when a model is loaded, and when an interpreter is made.

use std::fmt;
use std::sync::Arc;

use super::custom::{self, CustomOp};

/// How to load a model.
///
/// ```
/// # use tensorite::*;
/// let options = LoadOptions::default().custom_op("Twice", |inputs: &[Tensor], _: &[u8]| Ok(vec![inputs[0].mul(2)?]));
/// assert!(Model::load_with("tests/models/custom.tflite", &options)?.unsupported_ops().is_empty());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default)]
pub struct LoadOptions {
    pub(super) import: tensorite_tflite::Options,
}

impl LoadOptions {
    /// Supplies the code for the custom op called `name` in a .tflite file, in place of any built-in one.
    ///
    /// ```
    /// # use tensorite::*;
    /// let options = LoadOptions::default().custom_op("Twice", |inputs: &[Tensor], _: &[u8]| Ok(vec![inputs[0].mul(2)?]));
    /// let mut interpreter = Model::load_with("tests/models/custom.tflite", &options)?.interpreter()?;
    /// assert_eq!(interpreter.predict(&[&Tensor::new([1f32, -2.0])?])?[0].to_vec::<f32>()?, [2.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn custom_op(mut self, name: impl Into<String>, op: impl CustomOp) -> LoadOptions {
        let op: Arc<dyn CustomOp> = Arc::new(op);
        self.import
            .custom_ops
            .insert(name.into(), Arc::new(move |options| Ok(custom::recipe(Arc::clone(&op), options))));
        self
    }
}

impl fmt::Debug for LoadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadOptions").field("custom_ops", &self.import.custom_ops.keys()).finish()
    }
}

/// How an interpreter runs.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// let interpreter = Interpreter::new(&model, InterpreterOptions::default().threads(1))?;
/// assert_eq!(interpreter.threads(), 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct InterpreterOptions(pub(super) tensorite_runtime::Options);

impl InterpreterOptions {
    /// The most threads that work on one op; 0, the default, is one per core. It never changes a bit of a result.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// Interpreter::new(&model, InterpreterOptions::default().threads(2))?.run()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn threads(mut self, threads: usize) -> InterpreterOptions {
        self.0.threads = threads;
        self
    }

    /// Keeps every intermediate tensor for [`Interpreter::tensor`](crate::Interpreter::tensor), at a cost in speed.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().keep_all_tensors(true))?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.tensor(3)?.name(), "logits");
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn keep_all_tensors(mut self, keep: bool) -> InterpreterOptions {
        self.0.keep_all = keep;
        self
    }
}
