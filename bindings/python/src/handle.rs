//! The native base of `tensorite.Tensor`.

use std::ffi::c_int;

use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use pyo3::{ffi, intern};
use tensorite::{CastMode, Complex64, DType, Quantization, Scalar, Tensor};
use tensorite_dispatch::{Arg, Op, Output};

use crate::arrays::{self, Incoming};
use crate::error::OrRaise;
use crate::exit::protect_thread;
use crate::gate::released;

/// Scales, zero points and the axis.
pub type Levels = (Vec<f32>, Vec<i32>, Option<usize>);

pub fn levels(quantization: &Quantization) -> Levels {
    (quantization.scales().to_vec(), quantization.zero_points().to_vec(), quantization.axis())
}

#[pyclass(subclass, module = "tensorite._native")]
pub struct Handle {
    tensor: Tensor,
    /// Its memory is that of a read-only array.
    read_only: bool,
}

impl Handle {
    /// A tensor, or anything that NumPy takes for an array, without a copy where that can be.
    pub fn tensor_of(value: &Bound<'_, PyAny>) -> PyResult<Tensor> {
        match value.cast::<Handle>() {
            Ok(handle) => Ok(handle.try_borrow()?.tensor.clone()),
            Err(_) => Incoming::new(value)?.into_tensor(),
        }
    }

    /// An instance of `class`, read-only if the tensor shares memory with an operand that is.
    pub fn wrap<'py>(
        class: &Bound<'py, PyType>,
        tensor: Tensor,
        read_only_operands: &[Tensor],
    ) -> PyResult<Bound<'py, Handle>> {
        let shares = |other: &Tensor| matches!((tensor.buffer(), other.buffer()), (Ok(a), Ok(b)) if a.shares_memory(b));
        let read_only = read_only_operands.iter().any(shares);
        let made = class.call_method1(intern!(class.py(), "__new__"), (class,))?.cast_into::<Handle>()?;
        *made.try_borrow_mut()? = Handle { tensor, read_only };
        Ok(made)
    }

    /// The tensor, which is also noted in `read_only` if it is so.
    pub fn operand(&self, read_only: &mut Vec<Tensor>) -> Tensor {
        read_only.extend(self.read_only.then(|| self.tensor.clone()));
        self.tensor.clone()
    }

    /// The result of `work` on this tensor, computed without the GIL.
    fn derive<'py>(
        slf: &Bound<'py, Self>,
        work: impl FnOnce(&Tensor) -> tensorite::Result<Tensor> + Send,
    ) -> PyResult<Bound<'py, Handle>> {
        let mut read_only = Vec::new();
        let tensor = slf.try_borrow()?.operand(&mut read_only);
        Handle::wrap(&slf.get_type(), released(slf.py(), || work(&tensor)).or_raise()?, &read_only)
    }
}

/// A Python or NumPy number.
pub fn scalar(value: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    if let Ok(truth) = value.cast::<PyBool>() {
        Ok(Scalar::Bool(truth.is_true()))
    } else if value.is_instance_of::<PyInt>() {
        value.extract().map(Scalar::Int).or_else(|_| value.extract().map(Scalar::UInt))
    } else if let Ok(real) = value.cast::<PyFloat>() {
        Ok(Scalar::Float(real.value()))
    } else if let Ok(complex) = value.cast::<PyComplex>() {
        Ok(Scalar::Complex(Complex64::new(complex.real(), complex.imag())))
    } else {
        Handle::tensor_of(value)?.get(&[]).map_err(|_| PyTypeError::new_err(format!("{value:?} is not a number")))
    }
}

fn argument(value: &Bound<'_, PyAny>, read_only: &mut Vec<Tensor>) -> PyResult<Arg> {
    if value.is_none() {
        return Ok(Arg::None);
    } else if let Ok(handle) = value.cast::<Handle>() {
        return Ok(Arg::Tensor(handle.try_borrow()?.operand(read_only)));
    } else if let Ok(text) = value.cast::<PyString>() {
        return Ok(Arg::Text(text.to_str()?.into()));
    } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        return scalar(value).map(Arg::Scalar);
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        if let Ok(ints) = value.extract() {
            return Ok(Arg::Ints(ints));
        } else if let Ok(handles) = value.extract::<Vec<PyRef<'_, Handle>>>() {
            return Ok(Arg::Tensors(handles.iter().map(|handle| handle.operand(read_only)).collect()));
        }
    }
    match Incoming::new(value)?.into_tensor()? {
        number if number.rank() == 0 => number.get(&[]).map(Arg::Scalar).or_raise(),
        ints if ints.dtype().is_integer() => {
            ints.cast_with(DType::I64, CastMode::Checked).and_then(|ints| ints.to_vec()).map(Arg::Ints).or_raise()
        }
        other => Err(PyTypeError::new_err(format!("expected integers, but got {} values", other.dtype()))),
    }
}

#[pymethods]
impl Handle {
    /// A placeholder, for `_assign` or `wrap` to replace.
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(*args, **kwargs)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> PyResult<Handle> {
        protect_thread();
        Ok(Handle { tensor: Tensor::scalar(false).or_raise()?, read_only: false })
    }

    fn _assign(slf: &Bound<'_, Self>, data: &Bound<'_, PyAny>) -> PyResult<()> {
        let new = if let Ok(other) = data.cast::<Handle>() {
            let other = other.try_borrow()?;
            other.tensor.buffer().or_raise()?;
            Handle { tensor: other.tensor.clone(), read_only: other.read_only }
        } else {
            let array = Incoming::new(data)?;
            Handle { read_only: array.is_read_only(), tensor: array.into_tensor()? }
        };
        // Letting go of an array can run Python code, so it happens after the borrow.
        let _old = std::mem::replace(&mut *slf.try_borrow_mut()?, new);
        Ok(())
    }

    #[getter(_dtype)]
    fn dtype(&self) -> &'static str {
        self.tensor.dtype().name()
    }

    /// The size of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.tensor.shape())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.tensor.rank()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.tensor.len()
    }

    /// Whether `dispose` has been called.
    #[getter]
    fn is_disposed(&self) -> bool {
        self.tensor.is_disposed()
    }

    /// Lets go of the data now. Later ops fail, while arrays and tensors that share the data keep it.
    fn dispose(slf: &Bound<'_, Self>) -> PyResult<()> {
        let _held_past_the_borrow = slf.try_borrow()?.tensor.clone();
        slf.try_borrow_mut()?.tensor.dispose();
        Ok(())
    }

    /// An array on the same memory. Strings come as a copy of `bytes` objects, and packed integers as a copy of bytes.
    fn numpy<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (tensor, read_only) = slf.try_borrow().map(|handle| (handle.tensor.clone(), handle.read_only))?;
        arrays::view(slf.py(), tensor.buffer().or_raise()?, tensor.shape(), read_only)
    }

    /// A tensor that shares no memory with this one.
    fn copy<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, Handle>> {
        Handle::derive(slf, |x| {
            Tensor::from_buffer(x.buffer()?.duplicate()?, x.shape())?.with_quantization(x.quantization().cloned())
        })
    }

    fn __str__(&self) -> String {
        self.tensor.to_string()
    }

    fn _reinterpret<'py>(slf: &Bound<'py, Self>, dtype: &str) -> PyResult<Bound<'py, Handle>> {
        Handle::derive(slf, |x| Tensor::from_buffer(x.buffer()?.reinterpret(dtype.parse()?)?, x.shape()))
    }

    fn _levels(&self) -> Option<Levels> {
        self.tensor.quantization().map(levels)
    }

    /// Without a type, it marks the integers as they are.
    fn _quantize<'py>(slf: &Bound<'py, Self>, dtype: Option<&str>, levels: Levels) -> PyResult<Bound<'py, Handle>> {
        Handle::derive(slf, |x| {
            let quantization = match (&levels.0[..], &levels.1[..], levels.2) {
                (&[scale], &[zero_point], None) => Quantization::per_tensor(scale, zero_point),
                (_, _, None) => return Err(tensorite::Error::invalid("several scales or zero points need an axis")),
                (_, _, Some(axis)) => Quantization::per_axis(levels.0, levels.1, axis)?,
            };
            match dtype {
                Some(dtype) => x.quantize(dtype.parse()?, &quantization),
                None => x.with_quantization(Some(quantization)),
            }
        })
    }

    /// A chained op by its TF.js name.
    #[pyo3(signature = (name, *arguments))]
    fn _op<'py>(slf: &Bound<'py, Self>, name: &str, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, Handle>> {
        let results = Handle::_parts(slf, name, arguments)?;
        let [only] = results.try_into().map_err(|_| PyTypeError::new_err(format!("{name} has several results")))?;
        Ok(only)
    }

    /// A chained op with any number of results.
    #[pyo3(signature = (name, *arguments))]
    fn _parts<'py>(
        slf: &Bound<'py, Self>,
        name: &str,
        arguments: &Bound<'py, PyTuple>,
    ) -> PyResult<Vec<Bound<'py, Handle>>> {
        protect_thread();
        let (op, mut read_only) = (Op::find(name).or_raise()?, Vec::new());
        let arguments = arguments.iter().map(|value| argument(&value, &mut read_only));
        let arguments = arguments.collect::<PyResult<Vec<_>>>()?;
        let tensor = slf.try_borrow()?.operand(&mut read_only);
        let results = match released(slf.py(), || op.call(&tensor, &arguments)).or_raise()? {
            Output::One(result) => vec![result],
            Output::Many(results) => results,
        };
        results.into_iter().map(|result| Handle::wrap(&slf.get_type(), result, &read_only)).collect()
    }

    /// Hands the request on to a NumPy view, which then owns the export.
    unsafe fn __getbuffer__(slf: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let dtype = slf.try_borrow()?.tensor.dtype();
        if dtype.size().is_none() || matches!(dtype, DType::BF16 | DType::F8E4M3 | DType::F8E5M2) {
            return Err(PyBufferError::new_err(format!("the buffer protocol has no format for {dtype}")));
        }
        let array = Handle::numpy(&slf)?;
        // SAFETY: Python gave the view, which takes a reference to the array.
        match unsafe { ffi::PyObject_GetBuffer(array.as_ptr(), view, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(slf.py())),
        }
    }
}
