//! The buffers that JavaScript holds by handle. Each thread has its own, which go when it ends.

use std::cell::RefCell;

use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;
use tensorite::{Buffer, ByteOrder, CastMode, DType, Error, Result};

use crate::{convolution, thrown};

#[derive(Default)]
struct Store {
    slots: Vec<Option<Buffer>>,
    vacant: Vec<u32>,
}

thread_local! {
    static STORE: RefCell<Store> = RefCell::default();
}

/// Keeps `buffer` until its handle is freed.
pub fn insert(buffer: Buffer) -> u32 {
    STORE.with_borrow_mut(|store| {
        let handle = store.vacant.pop().unwrap_or_else(|| {
            store.slots.push(None);
            store.slots.len() as u32 - 1
        });
        store.slots[handle as usize] = Some(buffer);
        handle
    })
}

pub fn get(handle: u32) -> Result<Buffer> {
    let buffer = STORE.with_borrow(|store| store.slots.get(handle as usize).cloned().flatten());
    buffer.ok_or_else(|| Error::invalid("the tensor is disposed"))
}

/// JavaScript names a type by its position in [`dtype_names`].
pub fn dtype_of(code: usize) -> Result<DType> {
    DType::ALL.get(code).copied().ok_or_else(|| Error::invalid(format_args!("there is no type {code}")))
}

/// A tensor whose data is in the store.
#[napi(object)]
pub struct Stored {
    pub handle: u32,
    pub dtype: String,
    pub shape: Vec<f64>,
}

impl Stored {
    pub fn new(buffer: Buffer, shape: &[usize]) -> Stored {
        let shape = shape.iter().map(|&size| size as f64).collect();
        Stored { dtype: buffer.dtype().name().into(), handle: insert(buffer), shape }
    }
}

#[napi]
pub fn dtype_names() -> Vec<&'static str> {
    DType::ALL.map(DType::name).into()
}

/// Copies the first `length` bytes into a new buffer.
#[napi(catch_unwind)]
pub fn write(dtype: u32, bytes: Uint8ArraySlice, length: f64) -> napi::Result<u32> {
    let bytes = bytes.get(..length as usize).ok_or_else(|| thrown("there are too few bytes"))?;
    let buffer = match dtype_of(dtype as usize).map_err(thrown)? {
        // Any byte but 0 is true.
        DType::Bool => Buffer::from_slice(DType::Bool, bytes),
        dtype => Buffer::from_bytes(dtype, bytes, ByteOrder::Little),
    };
    buffer.map(insert).map_err(thrown)
}

/// Gives a buffer's length in bytes, and copies them to `target` if they fit.
#[napi(catch_unwind)]
pub fn read(handle: u32, mut target: Uint8ArraySlice) -> napi::Result<f64> {
    let buffer = get(handle).map_err(thrown)?;
    let bytes = buffer.as_bytes();
    // SAFETY: no JavaScript runs during this call, and the package passes only arrays that it does not share.
    if let Some(target) = unsafe { target.as_mut() }.get_mut(..bytes.len()) {
        target.copy_from_slice(bytes);
    }
    Ok(bytes.len() as f64)
}

/// Converts a buffer in place. An integer that does not fit is an error.
#[napi(catch_unwind)]
pub fn convert(handle: u32, dtype: u32) -> napi::Result<()> {
    let (buffer, dtype) = (get(handle).map_err(thrown)?, dtype_of(dtype as usize).map_err(thrown)?);
    let mode = if dtype.is_integer() { CastMode::Checked } else { CastMode::Default };
    let converted = buffer.cast(dtype, mode).map_err(thrown)?;
    STORE.with_borrow_mut(|store| store.slots[handle as usize] = Some(converted));
    Ok(())
}

#[napi(catch_unwind)]
pub fn free(handle: u32) {
    STORE.with_borrow_mut(|store| {
        if let Some(buffer) = store.slots.get_mut(handle as usize).and_then(Option::take) {
            convolution::forget(&buffer);
            store.vacant.push(handle);
        }
    });
}

/// The bytes in all of the process's buffers.
#[napi]
pub fn live_bytes() -> f64 {
    tensorite_buffer::live_bytes() as f64
}
