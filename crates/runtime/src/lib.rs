//! Runs ops at once, and programs through cached plans.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

pub mod eager;
mod kernel;
mod lower;
#![deny(unsafe_code)]

mod engine;
mod frame;
mod kernel;
mod machine;
mod plan;
mod segment;
mod session;
mod trace;

pub use engine::Engine;
pub use kernel::{Context, Kernel};
pub use machine::{Canceller, Timing};
pub use session::{Options, Session};
