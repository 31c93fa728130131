//! What stops a run early: another thread, or the clock.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tensorite_cpu::sys::Instant;
use tensorite_graph::{Error, ErrorKind, Result};

/// Stops a session's run from another thread.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Makes the run in progress, if any, fail before its next op. Later runs are not affected.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Asked before each op whether the run may go on.
pub struct Interrupts {
    pub(crate) canceller: Canceller,
    timeout: Option<Duration>,
    deadline: Cell<Option<Instant>>,
}

impl Interrupts {
    pub(crate) fn new(timeout: Option<Duration>) -> Interrupts {
        Interrupts { canceller: Canceller::default(), timeout, deadline: Cell::new(None) }
    }

    /// Marks the start of a run.
    pub(crate) fn start(&self) {
        self.canceller.0.store(false, Ordering::Relaxed);
        self.deadline.set(self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    }

    /// Fails if the run has been cancelled, or is past its time.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.canceller.0.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "the run was cancelled"));
        }
        if self.deadline.get().is_some_and(|deadline| Instant::now() >= deadline) {
            let seconds = self.timeout.unwrap_or_default().as_secs_f64();
            return Err(Error::new(
                ErrorKind::Limit,
                format_args!("the run is past the limit of {seconds} s (--timeout or TENSORITE_TIMEOUT)"),
            ));
        }
        Ok(())
    }
}
