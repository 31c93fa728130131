//! Functions that make, read and write tensors. Each takes the class of the tensors that it is to give.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyType;
use tensorite::io::{ReadOptions, StoredTensor, TensorFile};
use tensorite::{DType, Error, Result, Tensor};

use crate::error::OrRaise;
use crate::gate::released;
use crate::handle::{Handle, scalar};

type Class<'py> = Bound<'py, PyType>;
type Made<'py> = PyResult<Bound<'py, Handle>>;

fn make<'py>(class: &Class<'py>, dtype: &str, work: impl FnOnce(DType) -> Result<Tensor> + Send) -> Made<'py> {
    Handle::wrap(class, released(class.py(), || work(dtype.parse()?)).or_raise()?, &[])
}

/// Zeros, or empty strings, without a value.
#[pyfunction]
pub fn fill<'py>(cls: &Class<'py>, shape: Vec<usize>, value: Option<&Bound<'py, PyAny>>, dtype: &str) -> Made<'py> {
    match value.map(scalar).transpose()? {
        Some(value) => make(cls, dtype, |dtype| Tensor::fill(&shape, value, dtype)),
        None => make(cls, dtype, |dtype| Tensor::zeros(&shape, dtype)),
    }
}

#[pyfunction]
pub fn eye<'py>(cls: &Class<'py>, rows: usize, columns: usize, dtype: &str) -> Made<'py> {
    make(cls, dtype, |dtype| Tensor::eye(rows, columns, dtype))
}

#[pyfunction]
pub fn steps<'py>(cls: &Class<'py>, bounds: [Bound<'py, PyAny>; 3], dtype: &str) -> Made<'py> {
    let (start, stop, step) = (scalar(&bounds[0])?, scalar(&bounds[1])?, scalar(&bounds[2])?);
    make(cls, dtype, |dtype| Tensor::range(start, stop, step, dtype))
}

#[pyfunction]
pub fn linspace<'py>(cls: &Class<'py>, start: f64, stop: f64, count: usize, dtype: &str) -> Made<'py> {
    make(cls, dtype, |dtype| Tensor::linspace(start, stop, count, dtype))
}

/// `parameters` are the bounds of a uniform distribution, or else the mean and the deviation.
#[pyfunction]
pub fn random<'py>(
    cls: &Class<'py>,
    distribution: &str,
    shape: Vec<usize>,
    parameters: (f64, f64),
    dtype: &str,
    seed: u64,
) -> Made<'py> {
    let draw = match distribution {
        "uniform" => Tensor::random_uniform,
        "normal" => Tensor::random_normal,
        "truncated" => Tensor::truncated_normal,
        _ => return Err(Error::invalid(format_args!("there is no distribution {distribution:?}"))).or_raise(),
    };
    make(cls, dtype, |dtype| draw(&shape, parameters.0, parameters.1, dtype, seed))
}

#[pyfunction]
pub fn contract<'py>(cls: &Class<'py>, equation: &str, operands: Vec<PyRef<'py, Handle>>) -> Made<'py> {
    let mut read_only = Vec::new();
    let tensors: Vec<_> = operands.into_iter().map(|handle| handle.operand(&mut read_only)).collect();
    let result = released(cls.py(), || Tensor::einsum(equation, &tensors.iter().collect::<Vec<_>>()));
    Handle::wrap(cls, result.or_raise()?, &read_only)
}

/// Copies mapped data, so that the tensor can be written and its file replaced.
fn read_whole(stored: &StoredTensor) -> Result<Tensor> {
    let tensor = stored.load()?;
    if tensor.buffer()?.is_unique() {
        return Ok(tensor);
    }
    Tensor::from_buffer(tensor.buffer()?.duplicate()?, tensor.shape())?
        .with_quantization(tensor.quantization().cloned())
}

/// The tensors of a file with their names, or only the one called `name`.
#[pyfunction]
pub fn read_file<'py>(
    cls: &Class<'py>,
    path: PathBuf,
    name: Option<&str>,
    dtype: Option<&str>,
    shape: Option<Vec<usize>>,
) -> PyResult<Vec<(String, Bound<'py, Handle>)>> {
    let read = || -> Result<Vec<_>> {
        let mut options = ReadOptions::default();
        (options.dtype, options.shape) = (dtype.map(str::parse).transpose()?, shape);
        options.limits = tensorite::Limits::from_env()?;
        let file = TensorFile::open_with(&path, &options)?;
        let chosen = match name {
            Some(name) => std::slice::from_ref(file.get(name).map_err(|error| error.within(path.display()))?),
            None => &file.tensors,
        };
        chosen.iter().map(|stored| Ok((stored.name().to_owned(), read_whole(stored)?))).collect()
    };
    let tensors = released(cls.py(), read).or_raise()?;
    tensors.into_iter().map(|(name, tensor)| Ok((name, Handle::wrap(cls, tensor, &[])?))).collect()
}

#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, tensors: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<()> {
    let tensors = tensors.iter().map(|(name, value)| Ok((name, Handle::tensor_of(value)?)));
    let tensors = tensors.collect::<PyResult<Vec<_>>>()?;
    released(py, || tensorite::io::save(path, tensors.iter().map(|(name, tensor)| (name, tensor)))).or_raise()
}

/// The live tensors and bytes.
#[pyfunction]
pub fn live_memory() -> (usize, usize) {
    let memory = tensorite::memory();
    (memory.tensors, memory.bytes)
}

/// The TF.js name of each chained op.
#[pyfunction]
pub fn operations() -> Vec<&'static str> {
    tensorite_dispatch::all().map(|op| op.name).collect()
}
