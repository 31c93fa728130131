//! NumPy arrays, in and out. Only the buffer protocol touches their memory, so no NumPy ABI is built in.

use std::ffi::c_int;
use std::ptr::NonNull;

use pyo3::exceptions::{PyImportError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};
use pyo3::{ffi, intern};
use tensorite::{Buffer, CastMode, DType, Tensor};

use crate::error::OrRaise;
use crate::exit::protect_thread;

struct NumPy {
    module: Py<PyModule>,
    ndarray: Py<PyAny>,
    /// The types that NumPy has by itself, with its one instance of each.
    dtypes: Vec<(DType, Py<PyAny>)>,
}

fn numpy(py: Python<'_>) -> PyResult<&NumPy> {
    static NUMPY: PyOnceLock<NumPy> = PyOnceLock::new();
    protect_thread();
    NUMPY.get_or_try_init(py, || {
        use DType::*;
        let module = py.import("numpy")?;
        let dtypes = [F32, I8, U8, I32, I64, Bool, F64, F16, I16, U16, U32, U64, C64, C128].into_iter();
        let dtypes = dtypes.map(|dtype| Ok((dtype, module.call_method1("dtype", (dtype.name(),))?.unbind())));
        Ok(NumPy {
            dtypes: dtypes.collect::<PyResult<_>>()?,
            ndarray: module.getattr("ndarray")?.unbind(),
            module: module.unbind(),
        })
    })
}

/// The type that NumPy sees: it has a byte for each element of a packed one.
pub fn unpacked(dtype: DType) -> DType {
    match dtype {
        DType::I4 | DType::I2 => DType::I8,
        DType::U4 => DType::U8,
        other => other,
    }
}

fn descriptor(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyAny>> {
    if let Some((_, known)) = numpy(py)?.dtypes.iter().find(|(own, _)| *own == dtype) {
        return Ok(known.bind(py).clone());
    }
    let missing = |_| PyImportError::new_err(format!("NumPy has no {dtype}; install ml_dtypes, or cast to float32"));
    py.import("ml_dtypes").map_err(missing)?.getattr(dtype.name())
}

/// The memory of an `ndarray`, which stays where it is for as long as the array lives.
struct Span {
    data: NonNull<u8>,
    len: usize,
    shape: Vec<usize>,
    read_only: bool,
}

impl Span {
    /// Fails unless the array is in C order.
    fn of(array: &Bound<'_, PyAny>) -> PyResult<Span> {
        let mut view = ffi::Py_buffer::new();
        // SAFETY: the view is read only after it was filled, and is released once. It then has `ndim` sizes.
        unsafe {
            if ffi::PyObject_GetBuffer(array.as_ptr(), &raw mut view, ffi::PyBUF_C_CONTIGUOUS) != 0 {
                return Err(PyErr::fetch(array.py()));
            }
            let span = Span {
                data: NonNull::new(view.buf.cast()).unwrap_or(NonNull::dangling()),
                len: view.len as usize,
                shape: (0..view.ndim as usize).map(|axis| *view.shape.add(axis) as usize).collect(),
                read_only: view.readonly != 0,
            };
            ffi::PyBuffer_Release(&raw mut view);
            Ok(span)
        }
    }
}

/// The memory of a read-only array, which the engine copies before any write.
struct ReadOnly {
    data: NonNull<u8>,
    len: usize,
    _array: Py<PyAny>,
}

// SAFETY: the bytes are only read.
unsafe impl Send for ReadOnly {}
// SAFETY: as above.
unsafe impl Sync for ReadOnly {}

impl AsRef<[u8]> for ReadOnly {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the array keeps its memory.
        unsafe { std::slice::from_raw_parts(self.data.as_ptr(), self.len) }
    }
}

/// Anything that NumPy takes for an array, in C order and native byte order: the same memory if it was so already.
pub struct Incoming<'py> {
    array: Bound<'py, PyAny>,
    span: Span,
    pub dtype: DType,
}

impl<'py> Incoming<'py> {
    pub fn new(value: &Bound<'py, PyAny>) -> PyResult<Incoming<'py>> {
        let py = value.py();
        let NumPy { module, ndarray, dtypes } = numpy(py)?;
        if value.get_type().is(ndarray) {
            let given = value.getattr(intern!(py, "dtype"))?;
            if let Some(&(dtype, _)) = dtypes.iter().find(|(_, known)| given.is(known))
                && let Ok(span) = Span::of(value)
            {
                return Ok(Incoming { array: value.clone(), span, dtype });
            }
        }
        let asarray = module.bind(py).getattr(intern!(py, "asarray"))?;
        let array = asarray.call1((value,))?;
        let given = array.getattr(intern!(py, "dtype"))?;
        let (dtype, layout) = if "SUOT".contains(given.getattr(intern!(py, "kind"))?.extract::<char>()?) {
            (DType::String, "object".into_pyobject(py)?.into_any())
        } else {
            let unknown = |_| PyTypeError::new_err(format!("a tensor cannot hold NumPy's {given}"));
            let dtype = unpacked(given.getattr(intern!(py, "name"))?.extract::<String>()?.parse().map_err(unknown)?);
            (dtype, descriptor(py, dtype)?)
        };
        // Strings start again from the value, since NumPy's own string types drop trailing zero bytes.
        let array = asarray.call1((if dtype == DType::String { value } else { &array }, layout, "C"))?;
        Ok(Incoming { span: Span::of(&array)?, array, dtype })
    }

    pub fn shape(&self) -> &[usize] {
        &self.span.shape
    }

    pub fn is_read_only(&self) -> bool {
        self.span.read_only
    }

    /// Copies numbers to a target of the same size, which may be this very memory.
    pub fn copy_to(&self, target: &mut [u8]) {
        // SAFETY: the array is alive, and neither side is shorter than the count.
        unsafe { target.as_mut_ptr().copy_from(self.span.data.as_ptr(), self.span.len.min(target.len())) }
    }

    /// A tensor on the same memory. Strings and misaligned numbers are copied.
    pub fn into_tensor(self) -> PyResult<Tensor> {
        let Incoming { array, span, dtype } = self;
        if dtype == DType::String {
            let strings = array.getattr("flat")?.try_iter()?.map(|item| text(&item?));
            return Tensor::from_strings(strings.collect::<PyResult<Vec<_>>>()?, &span.shape).or_raise();
        }
        let bytes = if span.read_only {
            Buffer::from_owner(DType::U8, ReadOnly { data: span.data, len: span.len, _array: array.unbind() })
        } else {
            // SAFETY: the array keeps its memory, which is writable. As between any two threads that share an array,
            // Python code must not write to it during an op.
            unsafe { Buffer::from_raw_parts(DType::U8, span.data, span.len, array.unbind()) }
        };
        Tensor::from_buffer(bytes.and_then(|bytes| bytes.reinterpret(dtype)).or_raise()?, &span.shape).or_raise()
    }
}

fn text(item: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    match (item.cast::<PyBytes>(), item.cast::<PyString>()) {
        (Ok(bytes), _) => Ok(bytes.as_bytes().to_vec()),
        (_, Ok(string)) => Ok(string.to_str()?.as_bytes().to_vec()),
        _ => Err(PyTypeError::new_err(format!(
            "a tensor holds only strings or only numbers of up to 64 bits, but got this {}",
            item.get_type().name()?
        ))),
    }
}

/// The base of a NumPy view: some bytes, and whatever keeps them valid.
#[pyclass(frozen, module = "tensorite._native")]
struct Memory {
    address: usize,
    len: usize,
    read_only: bool,
    _owner: Box<dyn Send + Sync>,
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(slf: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let &Memory { address, len, read_only, .. } = slf.get();
        let data = std::ptr::with_exposed_provenance_mut(address);
        // SAFETY: Python gave the view, which takes a reference to this object and so to the owner of the bytes.
        match unsafe { ffi::PyBuffer_FillInfo(view, slf.as_ptr(), data, len as isize, read_only.into(), flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(slf.py())),
        }
    }
}

/// An array on the buffer's own memory, valid whatever becomes of the buffer.
///
/// Packed types are copied to a byte each, and strings to `bytes` objects.
pub fn view<'py>(py: Python<'py>, buffer: &Buffer, shape: &[usize], read_only: bool) -> PyResult<Bound<'py, PyAny>> {
    let (dtype, numpy) = (buffer.dtype(), numpy(py)?);
    if dtype.is_packed() {
        return view(py, &buffer.cast(unpacked(dtype), CastMode::Default).or_raise()?, shape, false);
    }
    let shape = PyTuple::new(py, shape)?;
    if dtype == DType::String {
        let strings = PyList::new(py, buffer.strings().or_raise()?.map(|string| PyBytes::new(py, string)))?;
        return numpy.module.bind(py).call_method1("array", (strings, "object"))?.call_method1("reshape", (shape,));
    }
    owned_view(buffer, shape, read_only, Box::new(buffer.keep_alive()))
}

/// An array on a buffer of plain numbers, which drops `owner` when the last view of it goes. That must keep the memory.
pub fn owned_view<'py>(
    buffer: &Buffer,
    shape: Bound<'py, PyTuple>,
    read_only: bool,
    owner: Box<dyn Send + Sync>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, address, len) = (shape.py(), buffer.as_ptr().expose_provenance(), buffer.as_bytes().len());
    let memory = Memory { address, len, read_only, _owner: owner };
    numpy(py)?.ndarray.bind(py).call1((shape, descriptor(py, buffer.dtype())?, memory))
}
