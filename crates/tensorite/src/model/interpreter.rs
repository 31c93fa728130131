//! One thread's way to run a model.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tensorite_graph::ensure;
use tensorite_runtime::InferenceSession;

use super::{InterpreterOptions, Key, Model, ModelFormat, Signature, TensorView, input};
use crate::{Buffer, DType, Element, Error, Result, Tensor};

/// Runs a [`Model`]. It holds the inputs, outputs, working memory and state; the weights stay with the model.
///
/// Inputs survive a run, and inputs and outputs keep their addresses until their shapes change. After its first
/// run, a model whose shapes do not depend on data allocates nothing.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// let mut interpreter = model.interpreter()?;
/// interpreter.set_input(0, &Tensor::new([[1f32, 1.0]])?)?;
/// interpreter.run()?;
/// assert_eq!(interpreter.output(0)?.to_vec::<f32>()?, [3.5, 7.5, 11.5]);
/// # Ok::<(), Error>(())
/// ```
pub struct Interpreter {
    pub(super) model: Model,
    pub(super) session: InferenceSession,
    /// A position among the model's signatures; `None` for the main graph.
    selected: Option<usize>,
}

/// Stops an interpreter's run from another thread.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// # let mut interpreter = model.interpreter()?;
/// let canceller = interpreter.canceller();
/// std::thread::spawn(move || canceller.cancel()).join().unwrap();
/// interpreter.run()?; // Nothing was running, so nothing was cancelled.
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(tensorite_runtime::Canceller);

impl Canceller {
    /// Makes the run in progress, if any, fail with [`ErrorKind::Cancelled`](crate::ErrorKind) before its next op.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.canceller().cancel();
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

/// The cost of one kernel in a profiled run. A kernel may be part of an op, or several ops fused.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// # let mut interpreter = model.interpreter()?;
/// let profile = interpreter.profile()?;
/// assert_eq!((profile[0].op.as_str(), profile[0].multiply_adds), ("FULLY_CONNECTED", 6));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpProfile {
    /// The position of the op in its subgraph; for fused ops, of the main one.
    pub index: usize,
    /// That op's name in the model's format.
    pub op: String,
    /// What ran, for people to read.
    pub kernel: String,
    /// The shape of the result.
    pub shape: Vec<usize>,
    /// Zero for kernels that are not products.
    pub multiply_adds: u64,
    /// How long it took.
    pub time: Duration,
}

impl Interpreter {
    /// An interpreter with zeros in its inputs. Fails, naming them all, if every entry point has ops that cannot run.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// Interpreter::new(&model, InterpreterOptions::default().threads(1))?.run()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(model: &Model, options: InterpreterOptions) -> Result<Interpreter> {
        let session = InferenceSession::new(Arc::clone(&model.0.loaded), options.0)?;
        Ok(Interpreter { model: model.clone(), session, selected: None })
    }

    /// The model that it runs.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.model().inputs().len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The most threads that work on one op.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert!(interpreter.threads() >= 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn threads(&self) -> usize {
        self.session.threads()
    }

    /// Chooses the entry point that the other methods address: a signature, or `None` for the main graph, which is
    /// the choice at first. This costs nothing. Entry points keep their own tensors and share variables.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.select_signature(Some("serving_default"))?;
    /// assert!(interpreter.select_signature(Some("train")).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn select_signature(&mut self, name: Option<&str>) -> Result<()> {
        self.selected = name.map(|name| self.model.signature_position(name)).transpose()?;
        Ok(())
    }

    /// The chosen entry point.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.signature().input_names(), ["x"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn signature(&self) -> &Signature {
        self.selected.map_or(&self.model.0.main, |position| &self.model.0.signatures[position])
    }

    pub(super) fn function(&self) -> usize {
        self.signature().function
    }

    /// Copies a tensor into an input, which takes its shape.
    ///
    /// Another element type or number of axes is an error, and so is an image with its channels on the wrong side.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.set_input("x", &Tensor::ones(&[5, 2], DType::F32)?)?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.output("y")?.shape(), [5, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_input<'k>(&mut self, key: impl Into<Key<'k>>, tensor: &Tensor) -> Result<()> {
        let info = self.signature().input(key)?;
        // Keras declares tokens as floats, and TF.js converts the integers that it is given.
        let is_tokens =
            (self.model.format(), info.dtype, tensor.dtype()) == (ModelFormat::Tfjs, Some(DType::F32), DType::I32);
        let converted = is_tokens.then(|| tensor.to_float()).transpose()?;
        let array = converted.as_ref().unwrap_or(tensor).array()?;
        input::check(info, self.view(info.index)?.array, array)?;
        self.session.set_input(self.function(), info.index, array)
    }

    /// Gives an input any other shape, filled with zeros. A shape that the model cannot take fails at the next
    /// [`allocate`](Self::allocate) or [`run`](Self::run).
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.resize_input(0, &[4, 2])?;
    /// assert_eq!(interpreter.input_view(0)?.shape(), [4, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resize_input<'k>(&mut self, key: impl Into<Key<'k>>, shape: &[usize]) -> Result<()> {
        let index = self.signature().input(key)?.index;
        self.session.resize_input(self.function(), index, shape)
    }

    /// An input's own memory, to write in place.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.input_bytes_mut(0)?[..4].copy_from_slice(&1f32.to_le_bytes());
    /// assert_eq!(interpreter.input_view(0)?.as_slice::<f32>()?, [1.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn input_bytes_mut<'k>(&mut self, key: impl Into<Key<'k>>) -> Result<&mut [u8]> {
        let index = self.signature().input(key)?.index;
        self.session.bytes_mut(self.function(), index)
    }

    /// An input's own elements, which must be numbers of type `T`, to write in place.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.input_slice_mut::<f32>(0)?.fill(1.0);
    /// assert!(interpreter.input_slice_mut::<i32>(0).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn input_slice_mut<'k, T: Element + bytemuck::Pod>(&mut self, key: impl Into<Key<'k>>) -> Result<&mut [T]> {
        let key = key.into();
        let input = self.view(self.signature().input(key)?.index)?;
        ensure!(input.dtype() == T::DTYPE, "input {:?} holds {}, not {}", input.name(), input.dtype(), T::DTYPE);
        bytemuck::try_cast_slice_mut(self.input_bytes_mut(key)?).map_err(Error::invalid)
    }

    /// Plans for the present input shapes and sizes the outputs, as far as shapes do not depend on data.
    ///
    /// A run does this by itself. Call it to pay the cost, or to meet an error, beforehand.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.resize_input(0, &[4, 2])?;
    /// interpreter.allocate()?;
    /// assert_eq!(interpreter.output_view(0)?.shape(), [4, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn allocate(&mut self) -> Result<()> {
        self.session.allocate(self.function()).map_err(|error| self.blame_input(error))
    }

    fn blame_input(&self, error: Error) -> Error {
        let inputs = self.signature().inputs().iter();
        input::blame(error, inputs.filter_map(|info| Some((info, self.view(info.index).ok()?.array.shape()))))
    }

    /// Computes the outputs from the inputs.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.output(0)?.to_vec::<f32>()?, [0.5; 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run(&mut self) -> Result<()> {
        self.session.run(self.function()).map_err(|error| self.blame_input(error))
    }

    /// Sets every input in order, runs, and copies out every output.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// let outputs = interpreter.predict(&[&Tensor::new([[1f32, 0.0]])?])?;
    /// assert_eq!(outputs[0].to_vec::<f32>()?, [1.5, 3.5, 5.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn predict(&mut self, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let names = self.signature().input_names();
        ensure!(inputs.len() == names.len(), "the model takes the inputs {names:?}, but got {}", inputs.len());
        inputs.iter().enumerate().try_for_each(|(position, input)| self.set_input(position, input))?;
        self.run()?;
        self.outputs()
    }

    /// Runs once, and times each kernel.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// let total: std::time::Duration = interpreter.profile()?.iter().map(|op| op.time).sum();
    /// # Ok::<(), Error>(())
    /// ```
    pub fn profile(&mut self) -> Result<Vec<OpProfile>> {
        let timings = self.session.profile(self.function())?;
        let steps = &self.model.program().functions[self.function()].steps;
        let profile = timings.into_iter().map(|timing| OpProfile {
            index: timing.step,
            op: steps.get(timing.step).map(|step| step.kind.clone()).unwrap_or_default(),
            kernel: timing.kernel,
            shape: timing.shape.to_vec(),
            multiply_adds: timing.multiply_adds,
            time: timing.time,
        });
        Ok(profile.collect())
    }

    /// A copy of an output, with its quantization.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.output("scores")?.shape(), [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn output<'k>(&self, key: impl Into<Key<'k>>) -> Result<Tensor> {
        self.output_view(key)?.to_tensor()
    }

    /// A copy of every output, in order.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.outputs()?.len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn outputs(&self) -> Result<Vec<Tensor>> {
        let positions = 0..self.signature().outputs().len();
        // A file may list one large tensor any number of times.
        let bytes = |position| self.output_view(position).map_or(0, |view| view.buffer().as_bytes().len());
        self.session.budget().check(positions.clone().map(bytes).fold(0, usize::saturating_add))?;
        positions.map(|position| self.output(position)).collect()
    }

    /// An input, in place.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.input_view("x")?.shape(), [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn input_view<'k>(&self, key: impl Into<Key<'k>>) -> Result<TensorView<'_>> {
        self.tensor(self.signature().input(key)?.index)
    }

    /// An output, in place.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.output_view("y")?.as_slice::<f32>()?, [0.5; 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn output_view<'k>(&self, key: impl Into<Key<'k>>) -> Result<TensorView<'_>> {
        self.tensor(self.signature().output(key)?.index)
    }

    /// The tensor with this index in the entry point's subgraph: an input, output or constant, one that has been
    /// [exposed](Self::expose), or any other after a run with [`InterpreterOptions::keep_all_tensors`].
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.tensor(1)?.shape(), [3, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tensor(&self, index: usize) -> Result<TensorView<'_>> {
        let (view, is_away) = (self.view(index)?, self.session.is_on_device(self.function(), index));
        ensure!(!is_away, "tensor {index} {:?} is kept on the GPU; fetch it first", view.name());
        Ok(view)
    }

    /// Its elements may be stale.
    fn view(&self, index: usize) -> Result<TensorView<'_>> {
        let slots = &self.model.program().functions[self.function()].slots;
        ensure!(index < slots.len(), "there is no tensor {index}; the subgraph has {}", slots.len());
        let (slot, array) = (&slots[index], self.session.tensor(self.function(), index));
        array.map(|array| TensorView { array, slot }).ok_or_else(|| {
            let cause = match self.session.keeps(self.function(), index) {
                true => "no run has set it, or it is a list or a handle",
                false => "an intermediate tensor is kept only once it is exposed",
            };
            Error::invalid(format_args!("tensor {index} {:?} has no data: {cause}", slot.name))
        })
    }

    /// Makes an intermediate tensor readable through [`tensor`](Self::tensor), as one more output from now on.
    ///
    /// After a run it has that run's value at once: the ops before it run again, and no state advances. That fails
    /// if the inputs have been changed since, and the next run then gives the value.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.predict(&[&Tensor::new([[1f32, 1.0]])?])?;
    /// interpreter.expose(3)?;
    /// assert_eq!(interpreter.tensor(3)?.name(), "logits");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn expose(&mut self, index: usize) -> Result<()> {
        self.session.expose(self.function(), index)
    }

    /// Makes an input and an output one buffer, so that each run leaves the output's value in the input.
    ///
    /// Where the model replaces part of that input, as with a cache of keys and values, a run writes only that part.
    /// A run that fails leaves the buffer as it was. The types must match; the input takes the output's shape.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut interpreter = Model::load("tests/models/cache.tflite")?.interpreter()?;
    /// interpreter.bind_in_place("cache", "updated")?;
    /// for position in [0, 2] {
    ///     interpreter.set_input("row", &Tensor::new([[1f32, 2.0]])?)?;
    ///     interpreter.set_input("start", &Tensor::new([position, 0])?)?;
    ///     interpreter.run()?;
    /// }
    /// assert_eq!(interpreter.output("updated")?.to_vec::<f32>()?, [1.0, 2.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bind_in_place<'k>(&mut self, input: impl Into<Key<'k>>, output: impl Into<Key<'k>>) -> Result<()> {
        let (input, output) = (self.signature().input(input)?.index, self.signature().output(output)?.index);
        self.session.bind_in_place(self.function(), input, output)
    }

    /// Undoes every [`bind_in_place`](Self::bind_in_place) of the entry point. The inputs keep their values.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut interpreter = Model::load("tests/models/cache.tflite")?.interpreter()?;
    /// interpreter.bind_in_place("cache", "updated")?;
    /// interpreter.unbind()?;
    /// interpreter.set_input("row", &Tensor::new([[1f32, 2.0]])?)?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.output_view("updated")?.as_slice::<f32>()?[0], 1.0);
    /// assert_eq!(interpreter.input_view("cache")?.as_slice::<f32>()?[0], 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unbind(&mut self) -> Result<()> {
        self.session.unbind(self.function())
    }

    /// Exchanges an input's memory with a buffer of the same type and length, without a copy.
    ///
    /// That is how signatures share a cache: it is swapped in before a run, and out again afterwards.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut interpreter = Model::load("tests/models/cache.tflite")?.interpreter()?;
    /// let mut cache = Buffer::from_vec(vec![9f32; 8]);
    /// interpreter.bind_in_place("cache", "updated")?;
    /// interpreter.swap_input("cache", &mut cache)?;
    /// interpreter.run()?;
    /// interpreter.swap_input("cache", &mut cache)?;
    /// assert_eq!(cache.to_vec::<f32>()?[..3], [0.0, 0.0, 9.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn swap_input<'k>(&mut self, key: impl Into<Key<'k>>, buffer: &mut Buffer) -> Result<()> {
        let index = self.signature().input(key)?.index;
        self.session.swap(self.function(), index, buffer)
    }

    /// [`swap_input`](Self::swap_input) for an output, so that a run writes into the caller's buffer.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut interpreter = Model::load("tests/models/dense.tflite")?.interpreter()?;
    /// let mut result = Buffer::zeros(DType::F32, 3)?;
    /// interpreter.run()?;
    /// interpreter.swap_output(0, &mut result)?;
    /// assert_eq!(result.to_vec::<f32>()?, [0.5; 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn swap_output<'k>(&mut self, key: impl Into<Key<'k>>, buffer: &mut Buffer) -> Result<()> {
        let index = self.signature().output(key)?.index;
        self.session.swap(self.function(), index, buffer)
    }

    /// Each tensor that [`tensor`](Self::tensor) can give, with its index, apart from constants.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().keep_all_tensors(true))?;
    /// interpreter.run()?;
    /// assert_eq!(interpreter.tensors().map(|(_, view)| view.name()).collect::<Vec<_>>(), ["features", "logits", "scores"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tensors(&self) -> impl Iterator<Item = (usize, TensorView<'_>)> {
        let slots = self.model.program().functions[self.function()].slots.iter().enumerate();
        let computed = slots.filter(|(_, slot)| slot.constant.is_none());
        computed.filter_map(|(index, _)| Some((index, self.tensor(index).ok()?)))
    }

    /// Puts variables, tables and recurrent state back as they were before the first run.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.run()?;
    /// interpreter.reset()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reset(&mut self) -> Result<()> {
        self.session.reset()
    }

    /// Clears the state of the entry point's recurrent layers, and leaves variables and tables as they are.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.run()?;
    /// interpreter.reset_recurrent_state()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reset_recurrent_state(&mut self) -> Result<()> {
        self.session.reset_recurrent_state(self.function())
    }

    /// A handle that stops this interpreter's runs from another thread.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// let canceller = interpreter.canceller();
    /// std::thread::spawn(move || canceller.cancel());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn canceller(&self) -> Canceller {
        Canceller(self.session.canceller())
    }

    /// The multiply-adds in the plans of the last run or allocation, without those inside branches and loops.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.predict(&[&Tensor::ones(&[10, 2], DType::F32)?])?;
    /// assert_eq!(interpreter.multiply_adds(), 60);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn multiply_adds(&self) -> u64 {
        self.session.multiply_adds(self.function())
    }

    /// The bytes of working memory that it holds for intermediate tensors.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// interpreter.allocate()?;
    /// assert!(interpreter.arena_bytes() < 1 << 20);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn arena_bytes(&self) -> usize {
        self.session.arena_bytes()
    }

    /// The instruction set that its kernels use, such as `avx2`. `TENSORITE_ISA` can hold it down.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert!(!interpreter.isa().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn isa(&self) -> &'static str {
        self.model.0.loaded.backend().name()
    }

    /// Whether the runs so far may have left something that changes later ones.
    #[doc(hidden)]
    pub fn has_state(&self) -> bool {
        self.session.has_state()
    }

    /// Whether the model has branches or loops, so that one run's time says little of the next.
    #[doc(hidden)]
    pub fn has_control_flow(&self) -> bool {
        let program = self.model.program();
        program.functions.len() > program.signatures.len().max(1)
    }
}

impl fmt::Debug for Interpreter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interpreter")
            .field("model", &self.model)
            .field("threads", &self.threads())
            .finish_non_exhaustive()
    }
}
