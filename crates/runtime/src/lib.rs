//! Runs ops at once, and programs through cached plans.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![deny(unsafe_code)]

mod dense;
pub mod eager;
mod engine;
mod frame;
mod kernel;
mod lower;
mod machine;
mod mat_mul;
mod packed_conv;
mod plan;
mod segment;
mod session;
mod trace;
mod watch;

pub use eager::Eager;
pub use engine::Engine;
pub use kernel::{Context, Kernel};
pub use machine::Timing;
pub use packed_conv::PackedConv;
pub use session::{Options, Session};
pub use watch::Canceller;
