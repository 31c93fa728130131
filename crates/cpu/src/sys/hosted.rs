//! WebAssembly has no clock, threads or randomness of its own, so the program that embeds it lends them.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// What the embedder lends. Until it does, there is one thread, the clock stands still and seeds repeat.
pub struct Host {
    /// Milliseconds since a moment that may differ between threads.
    pub now: fn() -> f64,
    pub cores: usize,
    /// Runs some work on a new thread, which may start much later or never.
    pub spawn: fn(Box<dyn FnOnce() + Send>),
    pub seed: u64,
}

static HOST: OnceLock<Host> = OnceLock::new();

/// Only the first call counts.
pub fn set_host(host: Host) {
    _ = HOST.set(host);
}

static THREAD_IS_LOST: AtomicBool = AtomicBool::new(false);

/// Tells of a thread that trapped. Its work is never finished, so whoever waits for it traps too.
pub fn lose_thread() {
    THREAD_IS_LOST.store(true, Relaxed);
}

pub(crate) fn yield_now() {
    assert!(!THREAD_IS_LOST.load(Relaxed));
}

/// A browser starts a worker only once its maker has returned to the event loop.
pub(crate) const THREADS_START_ALONE: bool = false;

pub(crate) fn process_id() -> u32 {
    0
}

pub(crate) fn cores() -> usize {
    HOST.get().map_or(1, |host| host.cores.max(1))
}

pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> bool {
    HOST.get().map(|host| (host.spawn)(Box::new(work))).is_some()
}

/// Bits that differ from call to call and from instance to instance, for seeds.
pub fn entropy() -> u64 {
    RandomState::new().hash_one(HOST.get().map(|host| host.seed))
}

/// A reading of the host's monotonic clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(Duration);

impl Instant {
    pub fn now() -> Instant {
        Instant(HOST.get().map_or(Duration::ZERO, |host| Duration::from_nanos(((host.now)() * 1e6) as u64)))
    }

    pub fn elapsed(&self) -> Duration {
        Instant::now().0.saturating_sub(self.0)
    }

    pub fn checked_add(&self, duration: Duration) -> Option<Instant> {
        self.0.checked_add(duration).map(Instant)
    }
}
