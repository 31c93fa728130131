//! Choices made when a model is loaded, and when an interpreter is made.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tensorite_backend_cpu::CpuBackend;
use tensorite_runtime::SHARED_THREADS;
use tensorite_tflite::CustomUse;

use super::checkpoint;
use super::custom::{self, CustomNode, CustomOp};
use crate::{Device, Limits, Result, Tensor};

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
    pub(super) backend: Option<CpuBackend>,
    pub(super) device: Option<Device>,
    pub(super) part: Option<String>,
    limits: Option<Limits>,
    checkpoints: Option<PathBuf>,
}

impl LoadOptions {
    /// What the model may take as it loads, and what each of its interpreters may, in place of [`Limits::from_env`].
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut limits = Limits::default();
    /// limits.memory = 1 << 20;
    /// let model = Model::load_with("tests/models/dense.tflite", &LoadOptions::default().limits(limits))?;
    /// assert_eq!(model.interpreter()?.resize_input(0, &[1 << 20, 2]).unwrap_err().kind(), ErrorKind::Limit);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> LoadOptions {
        self.limits = Some(limits);
        self
    }

    /// What the model runs on, in place of the variable `TENSORITE_DEVICE`. With neither, it is the CPU.
    ///
    /// [`Device::Gpu`] needs the Cargo feature `gpu`. Loading fails where there is no GPU.
    ///
    /// ```
    /// # use tensorite::*;
    /// let on = |device| Model::load_with("tests/models/dense.tflite", &LoadOptions::default().device(device));
    /// on(Device::Gpu).or_else(|_| on(Device::Cpu))?.interpreter()?.run()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn device(mut self, device: Device) -> LoadOptions {
        self.device = Some(device);
        self
    }

    /// [`device`](Self::device) by its name, if a binding was given one.
    #[doc(hidden)]
    pub fn device_named(self, name: Option<&str>) -> Result<LoadOptions> {
        Ok(name.map(str::parse).transpose()?.into_iter().fold(self, LoadOptions::device))
    }

    /// Which model of a .task bundle or a .litertlm file to load, by its name there, with or without `.tflite`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let part = |name| Model::load_with("tests/models/pair.task", &LoadOptions::default().part(name));
    /// assert_eq!(part("dense")?.inputs()[0].name, "features");
    /// assert!(part("sparse").unwrap_err().to_string().contains("dense.tflite"));
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn part(mut self, name: impl Into<String>) -> LoadOptions {
        self.part = Some(name.into());
        self
    }

    /// Plans for another instruction set or size of cache than this processor's, for tests.
    #[doc(hidden)]
    #[must_use]
    pub fn backend(mut self, backend: CpuBackend) -> LoadOptions {
        self.backend = Some(backend);
        self
    }

    /// Lets a model that trains save and restore checkpoints in this folder, and touch no other file.
    ///
    /// The default is the variable `TENSORITE_CHECKPOINTS`. With neither, signatures that need a file are refused.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!(!Model::load("tests/models/trainable.tflite")?.unsupported_ops().is_empty());
    /// let options = LoadOptions::default().checkpoints(std::env::temp_dir());
    /// assert!(Model::load_with("tests/models/trainable.tflite", &options)?.unsupported_ops().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn checkpoints(mut self, folder: impl Into<PathBuf>) -> LoadOptions {
        self.checkpoints = Some(folder.into());
        self
    }

    pub(super) fn for_import(&self) -> tensorite_tflite::Options {
        let named = || std::env::var_os("TENSORITE_CHECKPOINTS").filter(|name| !name.is_empty()).map(PathBuf::from);
        self.checkpoints.clone().or_else(named).into_iter().fold(self.clone(), checkpoint::allow).import
    }

    pub(super) fn limits_in_force(&self) -> Result<Limits> {
        Ok(self.limits.map_or_else(Limits::from_env, Ok)?)
    }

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
    pub fn custom_op(self, name: impl Into<String>, op: impl CustomOp) -> LoadOptions {
        let op = Arc::new(op);
        self.custom_op_with(name, move |_| {
            let op = Arc::clone(&op);
            Ok(move |inputs: &[Tensor], options: &[u8]| op.run(inputs, options))
        })
    }

    /// Like [`custom_op`](Self::custom_op), but `make` is called at load for each use of the op, and may refuse it.
    ///
    /// ```
    /// # use tensorite::*;
    /// let options = LoadOptions::default().custom_op_with("Twice", |node: &CustomNode| {
    ///     let dtype = node.outputs[0].dtype.ok_or_else(|| Error::invalid("the output has no type"))?;
    ///     Ok(move |inputs: &[Tensor], _: &[u8]| Ok(vec![inputs[0].mul(2)?.cast(dtype)?]))
    /// });
    /// Model::load_with("tests/models/custom.tflite", &options)?.interpreter()?.run()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn custom_op_with<Op: CustomOp>(
        mut self,
        name: impl Into<String>,
        make: impl Fn(&CustomNode) -> Result<Op> + Send + Sync + 'static,
    ) -> LoadOptions {
        let recipe = move |custom: CustomUse<'_>| {
            let node = CustomNode::of(custom);
            Ok(custom::recipe(make(&node)?, node.options))
        };
        self.import.custom_ops.insert(name.into(), Arc::new(recipe));
        self
    }
}

impl fmt::Debug for LoadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadOptions")
            .field("custom_ops", &self.import.custom_ops.keys())
            .field("device", &self.device)
            .field("part", &self.part)
            .field("limits", &self.limits)
            .field("checkpoints", &self.checkpoints)
            .finish()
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
        self.0.threads = threads.min(SHARED_THREADS - 1);
        self
    }

    /// Runs on the threads of eager ops, for a program that takes turns between those and many models.
    #[doc(hidden)]
    #[must_use]
    pub fn shared_threads(mut self) -> InterpreterOptions {
        self.0.threads = SHARED_THREADS;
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

    /// Follows LiteRT, where giving an input another shape clears the state of recurrent layers. Variables last.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// Interpreter::new(&model, InterpreterOptions::default().resize_clears_state(true))?.resize_input(0, &[2, 2])?;
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn resize_clears_state(mut self, clears: bool) -> InterpreterOptions {
        self.0.resize_clears_state = clears;
        self
    }
}
