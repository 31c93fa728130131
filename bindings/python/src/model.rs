//! A loaded model, and one thread's way to call it.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tensorite::{
    CastMode, DType, Error, Interpreter, InterpreterOptions, LoadOptions, Model, ModelFormat, Result, Signature,
    Tensor, TensorInfo, TensorMetadata,
};

use crate::arrays;
use crate::error::OrRaise;
use crate::gate::{lock, released};
use crate::handle::{Handle, Levels, levels};
use crate::interrupt::{Pace, Run};
use crate::media::Ports;

/// What a file declares about a tensor: `_description.Declared`.
#[derive(IntoPyObject)]
struct Declared {
    index: usize,
    name: String,
    dtype: Option<&'static str>,
    shape: Vec<usize>,
    shape_signature: Option<Vec<Option<usize>>>,
    levels: Option<Levels>,
}

impl From<&TensorInfo> for Declared {
    fn from(info: &TensorInfo) -> Declared {
        Declared {
            index: info.index,
            name: info.name.clone(),
            dtype: info.dtype.map(DType::name),
            shape: info.shape.clone(),
            shape_signature: info.shape_signature.clone(),
            levels: info.quantization.as_ref().map(levels),
        }
    }
}

/// `_description.EntryPoint`.
#[derive(IntoPyObject)]
struct EntryPoint {
    subgraph: usize,
    inputs: Vec<(String, Declared)>,
    outputs: Vec<(String, Declared)>,
}

fn named<'a>(names: impl Iterator<Item = &'a String>, tensors: &[TensorInfo]) -> Vec<(String, Declared)> {
    names.cloned().zip(tensors.iter().map(Declared::from)).collect()
}

impl From<&Signature> for EntryPoint {
    fn from(signature: &Signature) -> EntryPoint {
        EntryPoint {
            subgraph: signature.subgraph(),
            inputs: named(signature.input_names().iter(), signature.inputs()),
            outputs: named(signature.output_names().iter(), signature.outputs()),
        }
    }
}

/// A tensor's labels, and the mean and deviation that normalize it.
type Notes = (Vec<String>, Vec<f32>, Vec<f32>);

pub fn on(device: Option<&str>) -> Result<LoadOptions> {
    LoadOptions::default().device_named(device)
}

#[pyclass(frozen, module = "tensorite._native")]
pub struct Loaded(pub Model);

#[pymethods]
impl Loaded {
    #[staticmethod]
    #[pyo3(signature = (path, device=None, part=None))]
    fn from_path(py: Python<'_>, path: PathBuf, device: Option<&str>, part: Option<&str>) -> PyResult<Loaded> {
        released(py, || Model::load_with(path, &part.into_iter().fold(on(device)?, LoadOptions::part)))
            .map(Loaded)
            .or_raise()
    }

    #[staticmethod]
    #[pyo3(signature = (content, device=None, part=None))]
    fn from_tflite(
        py: Python<'_>,
        content: PyBackedBytes,
        device: Option<&str>,
        part: Option<&str>,
    ) -> PyResult<Loaded> {
        released(py, || Model::from_bytes_with(content, &part.into_iter().fold(on(device)?, LoadOptions::part)))
            .map(Loaded)
            .or_raise()
    }

    #[staticmethod]
    fn from_tfjs(py: Python<'_>, json: &[u8], weights: &[u8], device: Option<&str>) -> PyResult<Loaded> {
        released(py, || Model::from_tfjs_with(json, weights, &on(device)?)).map(Loaded).or_raise()
    }

    fn is_tflite(&self) -> bool {
        self.0.format() == ModelFormat::Tflite
    }

    /// The indices of the main graph's inputs and outputs.
    fn ports(&self) -> (Vec<usize>, Vec<usize>) {
        let indices = |tensors: &[TensorInfo]| tensors.iter().map(|info| info.index).collect();
        (indices(self.0.inputs()), indices(self.0.outputs()))
    }

    /// The main graph, with its tensors under their own names.
    fn main(&self) -> EntryPoint {
        let of = |tensors: &[TensorInfo]| named(tensors.iter().map(|info| &info.name), tensors);
        EntryPoint { subgraph: 0, inputs: of(self.0.inputs()), outputs: of(self.0.outputs()) }
    }

    fn subgraphs(&self) -> Vec<Vec<Declared>> {
        self.0.subgraphs().map(|tensors| tensors.iter().map(Declared::from).collect()).collect()
    }

    fn signatures(&self) -> Vec<(&str, EntryPoint)> {
        self.0.signatures().iter().map(|signature| (signature.name(), signature.into())).collect()
    }

    /// The name, inputs and outputs of each op of the main graph.
    fn ops(&self) -> Vec<(String, Vec<usize>, Vec<usize>)> {
        self.0.ops().into_iter().map(|op| (op.name, op.inputs, op.outputs)).collect()
    }

    /// What the metadata says of the main graph's inputs and outputs, if anything.
    fn notes(&self) -> (Vec<Notes>, Vec<Notes>) {
        let notes = |of: &TensorMetadata| (of.labels.clone(), of.mean.clone(), of.std.clone());
        let metadata = self.0.metadata();
        (metadata.inputs.iter().map(notes).collect(), metadata.outputs.iter().map(notes).collect())
    }
}

#[pyclass(frozen, module = "tensorite._native")]
pub struct Runner {
    interpreter: Mutex<Interpreter>,
    pace: Pace,
    quantize: bool,
    dequantize: bool,
    stateful: bool,
}

impl Runner {
    /// Changes the width of numbers, but never their kind: pixels given to a float model need scaling, not a cast.
    fn adapt(&self, given: &Tensor, input: &TensorInfo) -> Result<Tensor> {
        let (from, to) = (given.dtype(), input.dtype.unwrap_or(given.dtype()));
        let converted = match &input.quantization {
            Some(quantization) if from.is_float() && to.is_integer() => match self.quantize {
                true => given.to_float()?.quantize(to, quantization),
                false => Err(Error::invalid(format_args!(
                    "it takes {to}, but got {from}; give pixels as levels, or load with quantize=True to give reals"
                ))),
            },
            _ if [DType::is_float, DType::is_complex, DType::is_integer].iter().any(|is| is(from) && is(to)) => {
                given.cast_with(to, CastMode::Checked)
            }
            _ => Ok(given.clone()),
        };
        converted.map_err(|error| error.within(format_args!("input {:?}", input.name)))
    }

    fn predict(&self, inputs: &[Option<Tensor>], outputs: &[usize], run: Run) -> Result<Vec<Tensor>> {
        let mut interpreter = lock(&self.interpreter);
        let adapt =
            |(given, info): (&Option<Tensor>, _)| given.as_ref().map(|given| self.adapt(given, info)).transpose();
        let inputs = inputs.iter().zip(interpreter.signature().inputs()).map(adapt).collect::<Result<Vec<_>>>()?;
        if !self.stateful {
            interpreter.reset()?;
        }
        for (position, input) in inputs.iter().enumerate() {
            input.iter().try_for_each(|input| interpreter.set_input(position, input))?;
        }
        run(&mut interpreter)?;
        match outputs.len() == interpreter.signature().outputs().len() {
            true => interpreter.outputs()?.into_iter().map(|output| self.finish(output)).collect(),
            false => outputs.iter().map(|&position| self.finish(interpreter.output(position)?)).collect(),
        }
    }

    fn finish(&self, output: Tensor) -> Result<Tensor> {
        if self.dequantize && output.quantization().is_some() { output.dequantize() } else { Ok(output) }
    }
}

fn array<'py>(py: Python<'py>, tensor: &Tensor) -> PyResult<Bound<'py, PyAny>> {
    arrays::view(py, tensor.buffer().or_raise()?, tensor.shape(), false)
}

#[pymethods]
impl Runner {
    #[new]
    fn new(
        model: &Bound<'_, Loaded>,
        signature: Option<&str>,
        threads: usize,
        quantize: bool,
        dequantize: bool,
        stateful: bool,
    ) -> PyResult<Runner> {
        let options = InterpreterOptions::default().threads(threads);
        let mut interpreter = Interpreter::new(&model.get().0, options).or_raise()?;
        interpreter.select_signature(signature).or_raise()?;
        let pace = Pace::default();
        pace.start(interpreter.model());
        Ok(Runner { interpreter: Mutex::new(interpreter), pace, quantize, dequantize, stateful })
    }

    fn entry_point(&self, py: Python<'_>) -> EntryPoint {
        released(py, || lock(&self.interpreter).signature().into())
    }

    fn ports(&self, py: Python<'_>) -> Ports {
        released(py, || Ports(tensorite_media::Port::all(&lock(&self.interpreter))))
    }

    /// One whole inference, which other calls wait for. It sets the inputs that are given, and copies these outputs.
    fn run<'py>(
        &self,
        py: Python<'py>,
        inputs: Vec<Option<Bound<'py, PyAny>>>,
        outputs: Vec<usize>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let inputs = inputs.iter().map(|input| input.as_ref().map(Handle::tensor_of).transpose());
        let inputs = inputs.collect::<PyResult<Vec<_>>>()?;
        let elements = inputs.iter().flatten().map(Tensor::len).sum();
        let outputs = self.pace.interruptible(py, elements, |run| self.predict(&inputs, &outputs, run))?.or_raise()?;
        outputs.iter().map(|output| array(py, output)).collect()
    }

    fn bind_in_place(&self, py: Python<'_>, input: &str, output: &str) -> PyResult<()> {
        released(py, || lock(&self.interpreter).bind_in_place(input, output)).or_raise()
    }

    fn output<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        array(py, &released(py, || self.finish(lock(&self.interpreter).output(name)?)).or_raise()?)
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || lock(&self.interpreter).reset()).or_raise()
    }
}
