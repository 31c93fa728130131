//! Runs ops at once, and programs through cached plans.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

pub mod eager;
mod kernel;
mod lower;

pub use kernel::{Context, Kernel};
