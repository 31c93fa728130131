//! The native half of the Node package. JavaScript holds tensors by handle, and frees them itself.

mod backend;
mod convolution;
mod extremes;
mod gradients;
mod image;
mod kernels;
mod model;
mod store;

/// Turns any error into a JavaScript exception.
fn thrown(error: impl std::fmt::Display) -> napi::Error {
    napi::Error::from_reason(error.to_string())
}
