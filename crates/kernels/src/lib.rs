//! Numeric kernels on plain slices. They know nothing of tensors or graphs.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

pub mod copy;
pub mod dense;
pub mod extreme;
pub mod fft;
pub mod fold;
pub mod lookup;
pub mod map;
pub mod math;
pub mod parallel;
pub mod softmax;
