//! Work without the GIL, and how `fork` waits for it.
//!
//! A child process has only the thread that forked, so a lock that another thread held would stay held for ever.
//! The engine takes its locks only inside [`released`], and `fork` waits until no thread is in there.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use pyo3::prelude::*;

use crate::exit::protect_thread;

static WORKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

fn await_zero(count: &AtomicUsize) {
    while count.load(SeqCst) != 0 {
        std::thread::sleep(Duration::from_micros(100));
    }
}

struct Inside;

impl Inside {
    fn enter() -> Inside {
        loop {
            WORKING.fetch_add(1, SeqCst);
            if FORKING.load(SeqCst) == 0 {
                return Inside;
            }
            WORKING.fetch_sub(1, SeqCst);
            await_zero(&FORKING);
        }
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        WORKING.fetch_sub(1, SeqCst);
    }
}

/// Runs `work`, which must not call Python, while other Python threads go on.
pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    protect_thread();
    py.detach(|| {
        let _inside = Inside::enter();
        work()
    })
}

/// Locks from inside [`released`], or else a mutex that is only ever held together with the GIL.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Locks with the GIL held. It never holds one of the two while it waits for the other.
pub fn lock_attached<'a, T: Send>(py: Python<'_>, mutex: &'a Mutex<T>) -> MutexGuard<'a, T> {
    loop {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => released(py, || drop(lock(mutex))),
        }
    }
}

#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    protect_thread();
    FORKING.fetch_add(1, SeqCst);
    py.detach(|| await_zero(&WORKING));
}

#[pyfunction]
pub fn after_fork_in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

#[pyfunction]
pub fn after_fork_in_child() {
    WORKING.store(0, SeqCst);
    FORKING.store(0, SeqCst);
}
