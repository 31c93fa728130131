//! Reductions, scans and softmax.

pub mod combine;
pub mod extreme;
pub mod softmax;
