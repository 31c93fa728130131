//! The TF.js back end's entry points, and the buffers that JavaScript holds by handle.

use std::cell::RefCell;

use napi::bindgen_prelude::{Float64ArraySlice, Uint8ArraySlice};
use napi_derive::napi;
use tensorite::tfjs_backend::Backend;
use tensorite::tfjs_backend::message::dtype_of;
use tensorite::{Buffer, DType, Result, Tensor};

use crate::error::thrown;

thread_local! {
    /// Each thread has its own, which goes when it ends.
    static BACKEND: RefCell<Backend> = RefCell::default();
}

/// A tensor whose data is held by handle.
#[napi(object)]
pub struct Stored {
    pub handle: u32,
    pub dtype: String,
    pub shape: Vec<f64>,
}

impl Stored {
    pub fn new(buffer: Buffer, shape: &[usize]) -> Stored {
        let (dtype, shape) = (buffer.dtype().name().into(), shape.iter().map(|&size| size as f64).collect());
        Stored { dtype, shape, handle: BACKEND.with_borrow_mut(|backend| backend.insert(buffer)) }
    }

    /// Gives handles to all of the tensors, or to none.
    pub fn all(tensors: &[Tensor]) -> Result<Vec<Stored>> {
        let buffers: Vec<_> = tensors.iter().map(|tensor| tensor.buffer().cloned()).collect::<Result<_>>()?;
        Ok(buffers.into_iter().zip(tensors).map(|(buffer, tensor)| Stored::new(buffer, tensor.shape())).collect())
    }

    pub fn tensor(&self) -> Result<Tensor> {
        let shape: Vec<_> = self.shape.iter().map(|&size| size as usize).collect();
        Tensor::from_buffer(BACKEND.with_borrow(|backend| backend.get(self.handle))?, &shape)
    }
}

#[napi(catch_unwind)]
pub fn find_kernel(name: String) -> napi::Result<u32> {
    BACKEND.with_borrow_mut(|backend| backend.find_kernel(&name)).map_err(thrown)
}

/// Runs the call in the first `length` numbers of `message`, with attributes as JSON, and then does as [`reply`].
#[napi(catch_unwind)]
pub fn run(message: Float64ArraySlice, length: u32, attrs: Option<String>) -> napi::Result<u32> {
    let call = message.get(..length as usize).unwrap_or_default();
    BACKEND.with_borrow_mut(|backend| backend.run(call, attrs.as_deref())).map_err(thrown)?;
    Ok(reply(message))
}

/// Gives the length of the last reply, and copies it to `message` if it fits.
#[napi(catch_unwind)]
pub fn reply(mut message: Float64ArraySlice) -> u32 {
    // SAFETY: no JavaScript runs during this call, and the package does not share the message between threads.
    let target = unsafe { message.as_mut() };
    BACKEND.with_borrow(|backend| copy_if_it_fits(backend.reply(), target)) as u32
}

fn copy_if_it_fits<T: Copy>(source: &[T], target: &mut [T]) -> usize {
    if let Some(target) = target.get_mut(..source.len()) {
        target.copy_from_slice(source);
    }
    source.len()
}

/// JavaScript names a type by its position here.
#[napi]
pub fn dtype_names() -> Vec<&'static str> {
    DType::ALL.map(DType::name).into()
}

/// Copies the first `length` bytes into a new buffer.
#[napi(catch_unwind)]
pub fn write(dtype: u32, bytes: Uint8ArraySlice, length: f64) -> napi::Result<u32> {
    let bytes = bytes.get(..length as usize).ok_or_else(|| thrown("there are too few bytes"))?;
    BACKEND.with_borrow_mut(|backend| backend.write(dtype_of(dtype as usize)?, bytes)).map_err(thrown)
}

/// Gives a buffer's length in bytes, and copies them to `target` if they fit.
#[napi(catch_unwind)]
pub fn read(handle: u32, mut target: Uint8ArraySlice) -> napi::Result<f64> {
    let buffer = BACKEND.with_borrow(|backend| backend.get(handle)).map_err(thrown)?;
    // SAFETY: no JavaScript runs during this call, and the package passes only arrays that it does not share.
    Ok(copy_if_it_fits(buffer.as_bytes(), unsafe { target.as_mut() }) as f64)
}

#[napi(catch_unwind)]
pub fn convert(handle: u32, dtype: u32) -> napi::Result<()> {
    BACKEND.with_borrow_mut(|backend| backend.convert(handle, dtype_of(dtype as usize)?)).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn free(handle: u32) {
    BACKEND.with_borrow_mut(|backend| backend.free(handle));
}

#[napi(catch_unwind)]
pub fn forget_filters() {
    BACKEND.with_borrow_mut(Backend::forget_filters);
}

/// The bytes in all of the process's buffers.
#[napi]
pub fn live_bytes() -> f64 {
    tensorite::memory().bytes as f64
}
