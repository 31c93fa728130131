//! Whole models: loading, describing and running them.

mod bundle;
mod checkpoint;
mod custom;
mod device;
mod info;
mod input;
mod interpreter;
mod load;
mod options;
mod view;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use bundle::{Bundle, Section, SectionKind};
pub use custom::{CustomNode, CustomOp};
pub use device::{Device, GpuUsage};
pub use info::{Key, OpInfo, Signature, TensorInfo};
pub use interpreter::{Canceller, Interpreter, OpProfile};
pub use options::{InterpreterOptions, LoadOptions};
use tensorite_backend_cpu::CpuBackend;
use tensorite_graph::{Program, Value};
use tensorite_runtime::{InferenceSession, LoadedProgram};
use tensorite_tflite::Contents;
pub use view::TensorView;

use crate::{Error, Metadata, Result, Tensor};

/// The kind of file that a model came from.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// assert_eq!(model.format(), ModelFormat::Tflite);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelFormat {
    /// A LiteRT (TensorFlow Lite) FlatBuffer.
    Tflite,
    /// A TensorFlow.js graph or layers model.
    Tfjs,
}

/// A loaded model. It never changes, is cheap to clone, and serves any number of interpreters on any threads.
///
/// ```
/// # use tensorite::*;
/// let model = Model::load("tests/models/dense.tflite")?;
/// let outputs = model.interpreter()?.predict(&[&Tensor::new([[1f32, 1.0]])?])?;
/// assert_eq!(outputs[0].shape(), [1, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Model(Arc<LoadedModel>);

struct LoadedModel {
    loaded: Arc<LoadedProgram>,
    /// Those of a .tflite file.
    contents: Option<Contents>,
    main: Signature,
    signatures: Vec<Signature>,
}

impl Model {
    fn from_program(program: Program, contents: Option<Contents>, options: &LoadOptions) -> Result<Model> {
        let backend = options.backend.map_or_else(CpuBackend::requested, Ok)?;
        let device = options.device.map_or_else(Device::from_env, Ok)?;
        let loaded = device.load(program, backend, options.limits_in_force()?)?;
        let program = loaded.program();
        info::afford_signatures(program)?;
        let signatures = program.signatures.iter().map(|signature| Signature::named(program, signature)).collect();
        Ok(Model(Arc::new(LoadedModel { main: Signature::main(program), signatures, loaded, contents })))
    }

    fn program(&self) -> &Program {
        self.0.loaded.program()
    }

    /// An interpreter with the default options. Fails, naming them all, if the model has ops that cannot run.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// model.interpreter()?.run()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn interpreter(&self) -> Result<Interpreter> {
        Interpreter::new(self, InterpreterOptions::default())
    }

    /// The same model on a device, sharing its weights and keeping its limits. It plans anew.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert!(model.on_device(Device::Cpu)?.interpreter()?.gpu_usage().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn on_device(&self, device: Device) -> Result<Model> {
        let options = LoadOptions::default().limits(*self.0.loaded.limits()).device(device);
        Model::from_program(self.program().clone(), self.0.contents.clone(), &options)
    }

    /// The kind of file that it came from.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.format(), ModelFormat::Tflite);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn format(&self) -> ModelFormat {
        if self.0.contents.is_some() { ModelFormat::Tflite } else { ModelFormat::Tfjs }
    }

    /// The inputs of the main graph, in order.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.inputs()[0].name, "features");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inputs(&self) -> &[TensorInfo] {
        self.0.main.inputs()
    }

    /// The outputs of the main graph, in order.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.outputs()[0].shape, [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn outputs(&self) -> &[TensorInfo] {
        self.0.main.outputs()
    }

    /// Every tensor of the main graph, by index. Those of a .tflite file come first, under the file's own indices.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.tensors()[1].name, "weights");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tensors(&self) -> Vec<TensorInfo> {
        self.subgraphs().next().unwrap_or_default()
    }

    /// The tensors of each subgraph, as [`Model::tensors`] gives those of the first.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Model::load("tests/models/counter.tflite")?.subgraphs().len(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn subgraphs(&self) -> impl ExactSizeIterator<Item = Vec<TensorInfo>> {
        let functions = self.program().functions.iter();
        functions.map(|function| (0..function.slots.len()).map(|index| TensorInfo::of(function, index)).collect())
    }

    /// The ops of the main graph, in running order.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.ops()[0].name, "FULLY_CONNECTED");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn ops(&self) -> Vec<OpInfo> {
        self.subgraph_ops(0).collect()
    }

    /// The ops of a subgraph, in running order; none if there is no such subgraph.
    ///
    /// ```
    /// # use tensorite::*;
    /// let model = Model::load("tests/models/dense.tflite")?;
    /// let op = model.subgraph_ops(0).next().unwrap();
    /// assert!(op.attributes.contains(&("keep_num_dims".into(), "false".into())));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn subgraph_ops(&self, subgraph: usize) -> impl Iterator<Item = OpInfo> {
        self.program().functions.get(subgraph).into_iter().flat_map(|function| &function.steps).map(OpInfo::of)
    }

    /// A subgraph's tensor by its index, if it is a constant.
    ///
    /// ```
    /// # use tensorite::*;
    /// let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.constant(0, 2).unwrap().to_vec::<f32>()?, [0.5; 3]);
    /// assert!(model.constant(0, 0).is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn constant(&self, subgraph: usize, index: usize) -> Option<Tensor> {
        let slot = self.program().functions.get(subgraph)?.slots.get(index)?;
        let value = slot.constant.as_ref().filter(|value| value.is_known())?;
        Some(Tensor::from_parts(value.clone(), slot.quantization.clone()))
    }

    /// The named entry points.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].name(), "serving_default");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn signatures(&self) -> &[Signature] {
        &self.0.signatures
    }

    /// The entry point called `name`.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signature("serving_default")?.inputs()[0].name, "features");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn signature(&self, name: &str) -> Result<&Signature> {
        self.signature_position(name).map(|position| &self.0.signatures[position])
    }

    fn signature_position(&self, name: &str) -> Result<usize> {
        self.signatures().iter().position(|signature| signature.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.signatures().iter().map(Signature::name).collect();
            Error::invalid(format_args!("there is no signature {name:?}; the model has {names:?}"))
        })
    }

    /// What the file says about itself: descriptions, labels and how to normalize inputs.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.metadata().author, None);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn metadata(&self) -> &Metadata {
        &self.program().metadata
    }

    /// How often each op appears, over all subgraphs, under its name in the model's format.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.op_counts()["FULLY_CONNECTED"], 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn op_counts(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for step in self.program().functions.iter().flat_map(|function| &function.steps) {
            *counts.entry(step.kind.as_str()).or_default() += 1;
        }
        counts
    }

    /// How often each composite op occurs, by its name. Each runs as the simpler ops that the file gives for it.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!(Model::load("tests/models/dense.tflite")?.composite_counts().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn composite_counts(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        self.program().composites.iter().for_each(|name| *counts.entry(name.as_str()).or_default() += 1);
        counts
    }

    /// The elements of all constants, and their bytes. Data that several tensors share counts once.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Model::load("tests/models/dense.tflite")?.weight_size(), (9, 36));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn weight_size(&self) -> (u64, u64) {
        let (mut seen, mut total) = (std::collections::HashSet::new(), (0, 0));
        let slots = self.program().functions.iter().flat_map(|function| &function.slots);
        for value in slots.filter_map(|slot| slot.constant.as_ref()) {
            let (address, bytes) = match value {
                Value::Constant(constant) => (constant.address(), constant.ty().byte_len()),
                Value::Known(array) => (array.bytes().as_ptr().addr(), array.bytes().len()),
                _ => continue,
            };
            if seen.insert((address, bytes)) {
                total = (total.0 + value.count() as u64, total.1 + bytes as u64);
            }
        }
        total
    }

    /// The indices of the main graph's tensors that hold recurrent state, which TFLite calls variable tensors.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.state_tensors().count(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn state_tensors(&self) -> impl Iterator<Item = usize> {
        let carried = self.program().functions[0].carried.iter();
        carried.filter(|carried| carried.variable.is_none()).map(|carried| carried.read)
    }

    /// Each op that cannot run, with the reason. A signature that needs one is refused, and the others run.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert!(model.unsupported_ops().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unsupported_ops(&self) -> &[String] {
        &self.program().unsupported
    }

    /// The multiply-adds in one run at the default input shapes, up to the first op whose shape depends on data.
    ///
    /// This plans the model, so it fails where running it would. See also [`Interpreter::multiply_adds`].
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.multiply_adds()?, 6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn multiply_adds(&self) -> Result<u64> {
        let options = tensorite_runtime::Options { threads: 1, ..Default::default() };
        let mut session = InferenceSession::new(Arc::clone(&self.0.loaded), options)?;
        session.allocate(0)?;
        Ok(session.multiply_adds(0))
    }

    /// The constant tensors of all subgraphs, with their quantization and under distinct names.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// let weights = model.weights();
    /// assert_eq!((weights[0].0.as_str(), weights[0].1.shape()), ("weights", &[3, 2][..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn weights(&self) -> Vec<(String, Tensor)> {
        let mut taken = std::collections::HashSet::new();
        let mut weights = Vec::new();
        for (subgraph, function) in self.program().functions.iter().enumerate() {
            for (index, slot) in function.slots.iter().enumerate() {
                let Some(value) = slot.constant.as_ref().filter(|value| value.is_known()) else { continue };
                let mut name = slot.name.clone();
                while name.is_empty() || !taken.insert(name.clone()) {
                    name += &format!("#{subgraph}.{index}");
                }
                // Without the memory to unpack it now, a tensor tries again when it is read.
                let loaded = if let Value::Constant(constant) = value { constant.load().ok() } else { None };
                weights.push((
                    name,
                    Tensor::from_parts(loaded.map_or(value.clone(), Value::from), slot.quantization.clone()),
                ));
            }
        }
        weights
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields.field("format", &self.format()).field("inputs", &self.inputs()).field("outputs", &self.outputs());
        fields.finish_non_exhaustive()
    }
}
