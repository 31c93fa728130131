//! `TfLiteTensor`, whose fields callers read and write directly.

mod functions;
mod strings;

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null_mut};

use tensorite::{Buffer, ByteOrder, DType, Error, Quantization, Result, Tensor, TensorInfo};

use crate::array::{Array, allocate, shape_of};
use crate::boundary::{Handle, Reporter, c_string, int, items};

/// Values of `TfLiteAllocationType`. Only a dynamic tensor owns its data, which is from `malloc`.
pub const READ_ONLY: c_int = 1;
pub const ARENA: c_int = 2;
const PERSISTENT_ARENA: c_int = 3;
pub const DYNAMIC: c_int = 4;

const AFFINE: c_int = 1;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct QuantizationParams {
    scale: f32,
    zero_point: i32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct RawQuantization {
    kind: c_int,
    params: Option<NonNull<Affine>>,
}

#[repr(C)]
struct Affine {
    scale: Array<f32>,
    zero_point: Array<c_int>,
    quantized_dimension: i32,
}

impl RawQuantization {
    fn new(quantization: &Quantization) -> Result<RawQuantization> {
        let affine = Affine {
            scale: Array::new(quantization.scales())?,
            zero_point: Array::new(quantization.zero_points())?,
            quantized_dimension: int(quantization.axis().unwrap_or(0))?,
        };
        let params = allocate(size_of::<Affine>())?.cast();
        // SAFETY: the memory was just allocated for this.
        unsafe { params.write(affine) };
        Ok(RawQuantization { kind: AFFINE, params: Some(params) })
    }
}

/// `TfLiteTensor`. Its `data` is null, or points to `bytes` bytes.
#[derive(Default)]
#[repr(C)]
pub struct RawTensor {
    kind: c_int,
    /// `TfLitePtrUnion`, whose members are all pointers.
    pub data: *mut u8,
    pub dims: Array<c_int>,
    params: QuantizationParams,
    pub allocation_type: c_int,
    pub bytes: usize,
    /// TFLite's `allocation`, which is private to the runtime.
    reporter: Option<Box<Reporter>>,
    name: *mut c_char,
    delegate: *mut c_void,
    buffer_handle: c_int,
    data_is_stale: bool,
    is_variable: bool,
    quantization: RawQuantization,
    sparsity: *mut c_void,
    /// Empty unless some size is left open.
    pub dims_signature: Array<c_int>,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<RawTensor>() == 112);
#[cfg(target_pointer_width = "32")]
const _: () = assert!(size_of::<RawTensor>() == 64);

impl Handle for RawTensor {
    const NAME: &str = "tensor";

    fn reporter(&self) -> Reporter {
        self.reporter.as_deref().copied().unwrap_or_default()
    }
}

impl RawTensor {
    /// A dynamic tensor with no type, shape or data.
    pub fn blank(reporter: Reporter) -> RawTensor {
        let mut tensor = RawTensor::default();
        (tensor.allocation_type, tensor.buffer_handle, tensor.reporter) = (DYNAMIC, -1, Some(Box::new(reporter)));
        tensor
    }

    /// A tensor as the file declares it, with no data. Strings are dynamic whatever `allocation_type` is.
    pub fn declared(info: &TensorInfo, allocation_type: c_int, reporter: Reporter) -> Result<RawTensor> {
        let mut tensor = RawTensor::blank(reporter);
        tensor.name = c_string(&info.name).into_raw();
        tensor.kind = info.dtype.map_or(0, DType::tflite_type);
        tensor.set_shape(&info.shape)?;
        tensor.bytes = tensor.needed_bytes()?.unwrap_or(0);
        if !tensor.holds_strings() {
            tensor.allocation_type = allocation_type;
        }
        let signature = info.shape_signature.iter().filter(|sizes| sizes.contains(&None)).flatten();
        let signature = signature.map(|size| size.map_or(Ok(-1), int)).collect::<Result<Vec<_>>>()?;
        tensor.dims_signature = Array::new(&signature)?;
        if let Some(quantization) = &info.quantization {
            tensor.quantization = RawQuantization::new(quantization)?;
            if let (&[scale], &[zero_point]) = (quantization.scales(), quantization.zero_points()) {
                tensor.params = QuantizationParams { scale, zero_point };
            }
        }
        Ok(tensor)
    }

    pub fn holds_strings(&self) -> bool {
        self.kind == DType::String.tflite_type()
    }

    /// An error that names this tensor.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        // SAFETY: a name is null or a C string.
        let name = if self.name.is_null() { c"" } else { unsafe { std::ffi::CStr::from_ptr(self.name) } };
        Error::invalid(format_args!("tensor {name:?} {cause}"))
    }

    pub fn has_shape(&self, shape: &[usize]) -> bool {
        let dims = self.dims.as_slice().iter().map(|&size| usize::try_from(size).ok());
        !self.dims.is_null() && dims.eq(shape.iter().copied().map(Some))
    }

    /// Keeps the address of `dims` unless the rank changes.
    pub fn set_shape(&mut self, shape: &[usize]) -> Result<()> {
        if self.has_shape(shape) {
            return Ok(());
        }
        let dims = shape.iter().copied().map(int).collect::<Result<Vec<_>>>()?;
        match self.dims.as_mut_slice() {
            own if own.len() == dims.len() && !dims.is_empty() => own.copy_from_slice(&dims),
            _ => self.dims = Array::new(&dims)?,
        }
        Ok(())
    }

    fn count(&self) -> Result<usize> {
        let count = shape_of(self.dims.as_slice())?.into_iter().try_fold(1, usize::checked_mul);
        count.ok_or_else(|| self.error(format_args!("cannot have the shape {:?}", self.dims.as_slice())))
    }

    /// The size that its type and shape ask for, if they fix one.
    pub fn needed_bytes(&self) -> Result<Option<usize>> {
        let Some(dtype) = DType::from_tflite_type(self.kind).filter(|_| !self.holds_strings()) else { return Ok(None) };
        dtype.byte_len(self.count()?).ok_or_else(|| self.error("is too large")).map(Some)
    }

    pub fn contents(&self) -> Result<&[u8]> {
        if self.data.is_null() && self.bytes > 0 {
            return Err(self.error("has no data; allocate tensors first (intermediate tensors never have any)"));
        }
        // SAFETY: by the invariant of `data`.
        unsafe { items(self.data, self.bytes, "data") }
    }

    /// Overwrites the data with as many bytes as it has.
    pub fn overwrite(&mut self, bytes: &[u8]) -> Result<()> {
        self.check_size(bytes.len())?;
        if self.allocation_type == READ_ONLY {
            return Err(self.error("is read-only"));
        }
        if !self.contents()?.is_empty() {
            // SAFETY: both sides have that many bytes, and `copy_from` lets them overlap.
            unsafe { self.data.copy_from(bytes.as_ptr(), bytes.len()) };
        }
        Ok(())
    }

    pub fn check_size(&self, size: usize) -> Result<()> {
        match size == self.bytes {
            true => Ok(()),
            false => Err(self.error(format_args!("has {} bytes, but the buffer has {size}", self.bytes))),
        }
    }

    /// Makes the tensor dynamic, with `size` bytes that start with as much of its old data as fits.
    pub fn reallocate(&mut self, size: usize) -> Result<()> {
        if self.owns(size) {
            return Ok(());
        }
        let kept = self.contents().unwrap_or_default().to_vec();
        self.replace(size, &kept)
    }

    fn owns(&self, size: usize) -> bool {
        self.allocation_type == DYNAMIC && !self.data.is_null() && self.bytes == size
    }

    /// The old data goes last, since `start` may lie in it.
    fn replace(&mut self, size: usize, start: &[u8]) -> Result<()> {
        let memory = allocate(size)?.as_ptr();
        // SAFETY: both sides have at least that many bytes.
        unsafe { memory.copy_from_nonoverlapping(start.as_ptr(), start.len().min(size)) };
        self.release();
        (self.data, self.bytes, self.allocation_type) = (memory, size, DYNAMIC);
        Ok(())
    }

    /// Ops mark their temporaries as the arena's, but that memory is from `malloc` and stays ours to free.
    pub fn reclaim(&mut self) {
        if matches!(self.allocation_type, ARENA | PERSISTENT_ARENA) {
            self.allocation_type = DYNAMIC;
        }
    }

    /// Lets go of the data.
    pub fn release(&mut self) {
        let data = std::mem::replace(&mut self.data, null_mut());
        if self.allocation_type == DYNAMIC {
            // SAFETY: a dynamic tensor's data is null or from `malloc`.
            unsafe { libc::free(data.cast()) };
        }
    }

    /// Makes the tensor a dynamic copy of `bytes`.
    pub fn store(&mut self, bytes: &[u8]) -> Result<()> {
        if self.owns(bytes.len()) { self.overwrite(bytes) } else { self.replace(bytes.len(), bytes) }
    }

    /// Takes on the type and shape of some data, and points to it. A dynamic tensor copies it instead.
    pub fn show(&mut self, buffer: &Buffer, shape: &[usize]) -> Result<()> {
        self.kind = buffer.dtype().tflite_type();
        self.set_shape(shape)?;
        if self.allocation_type == DYNAMIC {
            return self.store(buffer.as_bytes());
        }
        (self.data, self.bytes) = (buffer.as_ptr(), buffer.as_bytes().len());
        Ok(())
    }

    /// A copy of what the caller has written, checked against the type and shape.
    pub fn to_tensor(&self) -> Result<Tensor> {
        if self.holds_strings() {
            return self.to_string_tensor();
        }
        let (Some(dtype), Some(size)) = (DType::from_tflite_type(self.kind), self.needed_bytes()?) else {
            return Err(self.error(format_args!("has type {}, which holds no numbers", self.kind)));
        };
        let bytes = self.contents()?.get(..size);
        let bytes = bytes.ok_or_else(|| self.error(format_args!("has {} bytes, but needs {size}", self.bytes)))?;
        let mut buffer = Buffer::zeros(dtype, self.count()?)?;
        buffer.as_bytes_mut()?.copy_from_slice(bytes);
        Tensor::from_buffer(buffer, &shape_of(self.dims.as_slice())?)
    }

    fn to_string_tensor(&self) -> Result<Tensor> {
        let shape = shape_of(self.dims.as_slice())?;
        if self.data.is_null() {
            return Tensor::zeros(&shape, DType::String);
        }
        let buffer = Buffer::from_bytes(DType::String, self.contents()?, ByteOrder::Little);
        let buffer = buffer.map_err(|error| self.error(format_args!("does not hold strings: {error}")))?;
        let count = buffer.len();
        // Writers of a plain list, such as go-tflite's, do not keep `dims` in step with it.
        let shape = if count != self.count()? && shape.len() <= 1 { vec![count] } else { shape };
        Tensor::from_buffer(buffer, &shape).map_err(|error| self.error(format_args!("holds {count} strings: {error}")))
    }
}

impl Drop for RawTensor {
    fn drop(&mut self) {
        self.release();
        if !self.name.is_null() {
            // SAFETY: the name came from `into_raw`.
            drop(unsafe { CString::from_raw(self.name) });
        }
        if let RawQuantization { kind: AFFINE, params: Some(params) } = self.quantization {
            // SAFETY: the tensor owns its parameters, which are from `malloc`.
            unsafe {
                params.drop_in_place();
                libc::free(params.as_ptr().cast());
            }
        }
    }
}

/// Tensors at fixed addresses, which C may read and write between our calls.
pub struct Tensors(NonNull<[RawTensor]>);

// SAFETY: the tensors own what they point to, or borrow it from the interpreter that they move with.
unsafe impl Send for Tensors {}

impl Tensors {
    pub fn new(tensors: Vec<RawTensor>) -> Tensors {
        Tensors(Box::leak(tensors.into_boxed_slice()).into())
    }

    /// The address that C gets for a tensor.
    pub fn pointer(&self, index: usize) -> *mut RawTensor {
        self.0.cast::<RawTensor>().as_ptr().wrapping_add(index)
    }

    pub fn all(&mut self) -> &mut [RawTensor] {
        // SAFETY: C leaves the tensors alone during our calls, and no borrow is held over a callback that gets them.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Tensors {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
