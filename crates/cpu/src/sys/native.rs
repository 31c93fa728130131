//! What an operating system gives through the standard library.

use std::hash::{BuildHasher, RandomState};
pub(crate) use std::process::id as process_id;
use std::thread;
pub(crate) use std::thread::yield_now;
/// The monotonic clock.
pub use std::time::Instant;

/// Whether a new thread runs without its maker's help, so that its maker may wait for it.
pub(crate) const THREADS_START_ALONE: bool = true;

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `work` on a new thread, unless the system refuses one.
pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> bool {
    thread::Builder::new().name("tensorite".into()).spawn(work).is_ok()
}

/// Bits that differ from call to call and from process to process, for seeds.
///
/// ```
/// assert_ne!(tensorite_cpu::sys::entropy(), tensorite_cpu::sys::entropy());
/// ```
pub fn entropy() -> u64 {
    RandomState::new().hash_one(0)
}
