//! Ends the process when `--timeout` is up and the library cannot act on it: in loading, or within one vast op.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;

use crate::terminal::tell;

/// The library checks the time between ops, and its error says more, so it gets this long to give one.
const GRACE: Duration = Duration::from_secs(1);

/// Does `work`, which must write no file, or exits with status 1 soon after `timeout`.
pub fn guard<T>(timeout: Option<Duration>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(timeout) = timeout else { return work() };
    let (_running, finished) = mpsc::channel::<()>();
    std::thread::Builder::new().stack_size(128 << 10).spawn(move || {
        if finished.recv_timeout(timeout.saturating_add(GRACE)) == Err(RecvTimeoutError::Timeout) {
            let seconds = timeout.as_secs_f64();
            tell("error", format_args!("the model is past the limit of {seconds} s (--timeout or TENSORITE_TIMEOUT)"));
            std::process::exit(1);
        }
    })?;
    work()
}
