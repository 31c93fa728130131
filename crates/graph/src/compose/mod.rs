//! Ops as users know them, written once in core ops for eager tensors and every importer.
//!
//! Each module adds methods to `dyn Builder`.
