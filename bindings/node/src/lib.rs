//! The native half of the Node package. JavaScript holds tensors by handle, and frees them itself.

mod backend;
#[cfg(feature = "chat")]
mod chat;
mod error;
mod image;
mod model;
mod ops;
