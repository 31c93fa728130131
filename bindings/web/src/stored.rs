//! Tensors as JSON: `{handle, dtype, shape}`.

use serde_json::{Value as Json, json};
use tensorite::tfjs_backend::Backend;
use tensorite::{Buffer, Result, Tensor};

pub fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// A position, size or handle. One that is too large for this target stays too large.
pub fn index(json: &Json) -> usize {
    json.as_f64().map_or(usize::MAX, |number| number as usize)
}

pub fn buffer(backend: &Backend, handle: &Json) -> Result<Buffer> {
    backend.get(index(handle) as u32)
}

pub fn tensor(backend: &Backend, stored: &Json) -> Result<Tensor> {
    let shape: Vec<_> = list(&stored["shape"]).iter().map(index).collect();
    Tensor::from_buffer(buffer(backend, &stored["handle"])?, &shape)
}

pub fn store(backend: &mut Backend, buffer: &Buffer, shape: &[usize]) -> Json {
    json!({"handle": backend.insert(buffer.clone()), "dtype": buffer.dtype().name(), "shape": shape})
}
