//! `TfLiteIntArray` and `TfLiteFloatArray`. They come from `malloc`, because clients `free` them.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use tensorite::{Error, ErrorKind, Result};

use crate::boundary::{Reporter, int, items};

/// Zeroed memory for `free`.
pub fn allocate(bytes: usize) -> Result<NonNull<u8>> {
    let memory = NonNull::new(malloc(bytes.max(1)).cast::<u8>());
    let memory = memory.ok_or_else(|| Error::new(ErrorKind::Limit, format_args!("cannot allocate {bytes} bytes")))?;
    // SAFETY: that many bytes were just allocated.
    unsafe { memory.write_bytes(0, bytes) };
    Ok(memory)
}

/// Aligned as TFLite aligns tensors.
#[cfg(unix)]
fn malloc(bytes: usize) -> *mut c_void {
    let mut memory = std::ptr::null_mut();
    // SAFETY: the alignment is a power of two and a multiple of a pointer's size.
    let failed = unsafe { libc::posix_memalign(&raw mut memory, 64, bytes) } != 0;
    if failed { std::ptr::null_mut() } else { memory }
}

/// Aligned for any element, but no further, since `free` on Windows does not take over-aligned memory.
#[cfg(not(unix))]
fn malloc(bytes: usize) -> *mut c_void {
    // SAFETY: the call has no requirements.
    unsafe { libc::malloc(bytes) }
}

#[repr(C)]
struct Header<T> {
    size: c_int,
    data: [T; 0],
}

/// An owning pointer to an array, or null.
#[repr(transparent)]
pub struct Array<T>(*mut Header<T>);

impl<T: Copy> Array<T> {
    pub fn new(values: &[T]) -> Result<Array<T>> {
        let mut array = Array::zeros(values.len())?;
        array.as_mut_slice().copy_from_slice(values);
        Ok(array)
    }

    fn zeros(count: usize) -> Result<Array<T>> {
        let size = int(count)?;
        let header = allocate(size_of::<T>().saturating_mul(count).saturating_add(size_of::<Header<T>>()))?.cast();
        // SAFETY: the memory has room for a header.
        unsafe { header.write(Header { size, data: [] }) };
        Ok(Array(header.as_ptr()))
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn is_same(&self, other: &Array<T>) -> bool {
        self.0 == other.0
    }

    fn elements(&self) -> *mut [T] {
        if self.is_null() {
            return std::ptr::slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0);
        }
        // SAFETY: the pointer is to a header, which its elements follow.
        let (data, size) = unsafe { (&raw mut (*self.0).data, (*self.0).size) };
        std::ptr::slice_from_raw_parts_mut(data.cast(), size.max(0) as usize)
    }

    pub fn as_slice(&self) -> &[T] {
        // SAFETY: the array owns its elements.
        unsafe { &*self.elements() }
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: the array owns its elements.
        unsafe { &mut *self.elements() }
    }
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Array(std::ptr::null_mut())
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or from `malloc`.
        unsafe { libc::free(self.0.cast()) };
    }
}

/// An array that C still owns.
type Borrowed<T> = std::mem::ManuallyDrop<Array<T>>;

pub fn shape_of(dims: &[c_int]) -> Result<Vec<usize>> {
    let sizes = dims.iter().map(|&size| usize::try_from(size)).collect::<Result<_, _>>();
    sizes.map_err(|_| Error::invalid(format_args!("the shape {dims:?} has a negative size")))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteIntArrayCreate(size: c_int) -> Array<c_int> {
    Reporter::default().guard("TfLiteIntArrayCreate", || Array::zeros(shape_of(&[size])?[0])).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteIntArrayCopy(array: Borrowed<c_int>) -> Array<c_int> {
    if array.is_null() {
        return Array::default();
    }
    Reporter::default().guard("TfLiteIntArrayCopy", || Array::new(array.as_slice())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteIntArrayEqual(a: Borrowed<c_int>, b: Borrowed<c_int>) -> c_int {
    (a.is_null() == b.is_null() && a.as_slice() == b.as_slice()).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteIntArrayEqualsArray(a: Borrowed<c_int>, size: c_int, data: *const c_int) -> c_int {
    // SAFETY: the caller passes that many numbers.
    unsafe { items(data, size, "array") }.is_ok_and(|b| a.as_slice() == b).into()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteIntArrayFree(array: Array<c_int>) {
    drop(array);
}
