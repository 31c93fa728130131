//! Runs ops at once, and programs through cached plans.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

mod kernel;

pub use kernel::{Context, Kernel};
