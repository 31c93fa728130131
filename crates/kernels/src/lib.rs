//! Numeric kernels on plain slices. They know nothing of tensors or graphs.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.
