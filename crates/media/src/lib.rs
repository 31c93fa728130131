//! Pictures as a model's inputs, and its outputs as classes, boxes and masks. The command and the browser share it.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![forbid(unsafe_code)]

mod findings;
mod json;
mod labels;
pub mod picture;
mod port;
mod resize;

pub use findings::{Class, Finding, Rules};
pub use json::findings_json;
pub use labels::LabelFile;
pub use port::{Port, encode, real_data, reals};
