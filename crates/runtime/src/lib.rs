//! Traces programs into graphs for a [`Backend`], and runs them in sessions.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![forbid(unsafe_code)]

mod backend;
mod entry;
mod executor;
mod frame;
mod interrupts;
mod journal;
pub mod offsets;
mod plan_cache;
mod program;
mod resident;
mod segment;
mod session;
mod trace;
mod tracer;

pub use backend::{Backend, Executable, Launch, Placement, SHARED_THREADS, Timing, Workspace};
pub use interrupts::{Canceller, Interrupts};
pub use journal::Journal;
pub use program::LoadedProgram;
pub use resident::{Resident, Side};
pub use session::{InferenceSession, Options};
