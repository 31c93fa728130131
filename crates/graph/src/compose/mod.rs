//! Ops as users know them, written once in core ops for eager tensors and every importer.
//!
//! Each module adds methods to `dyn Builder`. They check their arguments, which may come from any file, and promote
//! no types. An axis given as `i64` counts from the end if it is negative. Only methods that say so need an operand's
//! data, and so defer while a graph is recorded.

mod activation;
mod arguments;
mod constant;
mod control;
mod conv;
mod detection;
mod einsum;
mod elementwise;
mod gradient;
mod image;
mod index;
mod join;
mod layout;
mod linear;
mod list;
mod lstm;
mod phases;
mod pool;
mod ragged;
mod reduce;
mod slice;
mod spectral;
mod table;
mod warp;
mod window;

pub use arguments::{axes_of, axis_of, dims_of, resolve_shape, size_of, sizes_of};
pub use detection::{ScoredBox, Suppression, Survivors};
pub use image::Sampling;
pub use list::{ItemShape, List};
pub use lstm::{Gate, LstmCell, LstmState, Refinement};
pub use phases::Phases;
pub use ragged::Partition;
pub use slice::SliceMasks;
pub use table::{TableHandle, element_keys};
pub use window::{Padding, Sliding};
