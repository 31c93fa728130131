//! Tensor files: NumPy, safetensors, ND4J, TF.js weights, CSV, raw bytes, and the checkpoints of models that train.
//!
//! Internal to Tensorite: use `tensorite::io` instead.

#![forbid(unsafe_code)]

mod atomic;
pub mod checkpoint;
mod csv;
mod entry;
mod error;
mod file;
mod input;
mod json;
mod layout;
pub mod nd4j;
pub mod npy;
mod npz;
#[cfg(feature = "pictures")]
pub mod picture;
mod protect;
mod safetensors;
pub mod tfjs;
mod tfjs_writer;

pub use atomic::write_atomically;
pub use entry::Entry;
pub use error::{Error, Result};
pub use file::{Contents, Format, ReadOptions, decode_text, read, write};
pub use json::Document;
pub use protect::{holds_model, protect_models};
