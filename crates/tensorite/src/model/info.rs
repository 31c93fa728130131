//! Descriptions of a model's parts.

use tensorite_graph::{Function, Program, Step};

use crate::{DType, Error, Quantization, Result};

/// What a model file declares about one tensor.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// let input = &model.inputs()[0];
/// assert_eq!((input.index, input.dtype), (0, Some(DType::F32)));
/// assert_eq!(input.shape_signature, Some(vec![None, Some(2)]));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TensorInfo {
    /// Its index among the tensors of its subgraph, as in the .tflite file.
    pub index: usize,
    /// Its name in the file.
    pub name: String,
    /// The element type. Every input has one; resources, and many tensors of TensorFlow.js models, do not.
    pub dtype: Option<DType>,
    /// The default shape, with 1 for sizes left open.
    pub shape: Vec<usize>,
    /// The shape with `None` for sizes left open; `None` if even the rank is open.
    pub shape_signature: Option<Vec<Option<usize>>>,
    /// How its integers stand for reals.
    pub quantization: Option<Quantization>,
}

impl TensorInfo {
    pub(super) fn of(function: &Function, index: usize) -> TensorInfo {
        let slot = &function.slots[index];
        TensorInfo {
            index,
            name: slot.name.clone(),
            dtype: slot.dtype,
            shape: slot.shape.to_vec(),
            shape_signature: slot.shape_signature.clone(),
            quantization: slot.quantization.clone(),
        }
    }
}

/// One op of a model file.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// let op = &model.ops()[0];
/// assert_eq!((op.name.as_str(), &op.outputs[..]), ("FULLY_CONNECTED", &[3][..]));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpInfo {
    /// Its name in the model's format.
    pub name: String,
    /// The indices of the tensors that it reads.
    pub inputs: Vec<usize>,
    /// The indices of the tensors that it writes.
    pub outputs: Vec<usize>,
    /// Its options, each as a name and a value in JSON. Long lists and texts are cut short.
    pub attributes: Vec<(String, String)>,
}

impl OpInfo {
    pub(super) fn of(step: &Step) -> OpInfo {
        let attributes = step.attributes.as_ref().map_or(Vec::new(), |describe| describe());
        OpInfo { name: step.kind.clone(), inputs: step.inputs.clone(), outputs: step.outputs.clone(), attributes }
    }
}

/// Picks an input or output: by position, by its name in a signature, or by its tensor's name.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// # let mut interpreter = model.interpreter()?;
/// let x = Tensor::new([[1f32, 2.0]])?;
/// interpreter.set_input(0, &x)?;
/// interpreter.set_input("x", &x)?;
/// interpreter.set_input("features", &x)?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<'a> {
    /// The position among the inputs or outputs.
    Position(usize),
    /// The name in a signature or, failing that, the tensor's.
    Name(&'a str),
}

impl From<usize> for Key<'_> {
    fn from(position: usize) -> Self {
        Key::Position(position)
    }
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Self {
        Key::Name(name)
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(name: &'a String) -> Self {
        Key::Name(name)
    }
}

/// The inputs or the outputs of an entry point.
#[derive(Clone, Debug)]
struct Ports {
    role: &'static str,
    names: Vec<String>,
    tensors: Vec<TensorInfo>,
}

impl Ports {
    fn new(role: &'static str, function: &Function, named: impl Iterator<Item = (String, usize)>) -> Ports {
        let (names, tensors) = named.map(|(name, index)| (name, TensorInfo::of(function, index))).unzip();
        Ports { role, names, tensors }
    }

    fn find(&self, key: Key<'_>) -> Result<&TensorInfo> {
        let Ports { role, names, tensors } = self;
        match key {
            Key::Position(position) => tensors.get(position).ok_or_else(|| {
                Error::invalid(format_args!("there is no {role} {position}; the model has {}", tensors.len()))
            }),
            Key::Name(name) => {
                let named = names.iter().position(|own| own == name).map(|position| &tensors[position]);
                let found = named.or_else(|| tensors.iter().find(|tensor| tensor.name == name));
                found
                    .ok_or_else(|| Error::invalid(format_args!("there is no {role} {name:?}; the model has {names:?}")))
            }
        }
    }
}

/// Checks that there is room to describe every entry point. A file may list one long-named tensor any number of times.
pub(super) fn afford_signatures(program: &Program) -> Result<()> {
    let (main, mut charge) = (&program.functions[0], tensorite_buffer::Charge::default());
    let mut describe =
        |function: &Function, slot: usize| charge.add(4, size_of::<TensorInfo>() + function.slots[slot].name.len());
    main.inputs.iter().chain(&main.outputs).try_for_each(|&slot| describe(main, slot))?;
    for signature in &program.signatures {
        let function = &program.functions[signature.function];
        signature.inputs.iter().chain(&signature.outputs).try_for_each(|&(_, slot)| describe(function, slot))?;
    }
    Ok(())
}

/// An entry point of a model, with named inputs and outputs.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// let signature = model.signature("serving_default")?;
/// assert_eq!((signature.input_names(), signature.output_names()), (&["x".into()][..], &["y".into()][..]));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Signature {
    name: String,
    pub(super) function: usize,
    inputs: Ports,
    outputs: Ports,
}

impl Signature {
    pub(super) fn named(program: &Program, signature: &tensorite_graph::Signature) -> Signature {
        let function = &program.functions[signature.function];
        Signature {
            name: signature.name.clone(),
            function: signature.function,
            inputs: Ports::new("input", function, signature.inputs.iter().cloned()),
            outputs: Ports::new("output", function, signature.outputs.iter().cloned()),
        }
    }

    /// The main graph in the file's order, under the names of its first signature if it has one.
    pub(super) fn main(program: &Program) -> Signature {
        let function = &program.functions[0];
        let signature = program.signatures.iter().find(|signature| signature.function == 0);
        let ports = |role, slots: &[usize], aliases: Option<&Vec<(String, usize)>>| {
            let aliases: std::collections::HashMap<_, _> =
                aliases.into_iter().flatten().rev().map(|(name, slot)| (*slot, name)).collect();
            let name = |slot: usize| aliases.get(&slot).copied().unwrap_or(&function.slots[slot].name).clone();
            Ports::new(role, function, slots.iter().map(|&slot| (name(slot), slot)))
        };
        Signature {
            name: String::new(),
            function: 0,
            inputs: ports("input", &function.inputs, signature.map(|signature| &signature.inputs)),
            outputs: ports("output", &function.outputs, signature.map(|signature| &signature.outputs)),
        }
    }

    /// Its key; empty for the main graph.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].name(), "serving_default");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The index of the subgraph that it runs; 0 is the main graph. Entry points of one subgraph share its tensors.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Model::load("tests/models/counter.tflite")?.signature("times")?.subgraph(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn subgraph(&self) -> usize {
        self.function
    }

    /// Its inputs, in order.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].inputs()[0].shape, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inputs(&self) -> &[TensorInfo] {
        &self.inputs.tensors
    }

    /// Its outputs, in order.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].outputs()[0].name, "scores");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn outputs(&self) -> &[TensorInfo] {
        &self.outputs.tensors
    }

    /// Its own name for each input.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].input_names(), ["x"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn input_names(&self) -> &[String] {
        &self.inputs.names
    }

    /// Its own name for each output.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].output_names(), ["y"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn output_names(&self) -> &[String] {
        &self.outputs.names
    }

    /// One input. The error lists those that there are.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].input("x")?.name, "features");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn input<'k>(&self, key: impl Into<Key<'k>>) -> Result<&TensorInfo> {
        self.inputs.find(key.into())
    }

    /// One output. The error lists those that there are.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// assert_eq!(model.signatures()[0].output("y")?.index, 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn output<'k>(&self, key: impl Into<Key<'k>>) -> Result<&TensorInfo> {
        self.outputs.find(key.into())
    }
}
