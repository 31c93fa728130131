//! Reductions, scans and softmax.

pub mod bytes;
pub mod combine;
pub mod extreme;
pub mod order;
pub mod softmax;
