//! The CPU back end: fuses graphs into kernels over one arena, and runs eager ops.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![deny(unsafe_code)]

mod backend;
mod batch;
pub mod eager;
mod fuse;
mod kernel;
mod lower;
mod memory;
mod packed_conv;
#[cfg(test)]
mod test_graph;
pub mod views;
mod weights;

pub use backend::CpuBackend;
pub use eager::Eager;
use kernel::{Context, Kernel};
pub use packed_conv::PackedConv;
