//! Counts the memory that a model takes, so that too much is an error and never an abort.
//!
//! Buffers charge themselves to the budget that their thread is within. Other memory whose size a file decides is
//! charged by its maker, beforehand: Rust's collections abort when the system refuses, so the system is asked first.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Error, Result};

/// How much may be charged before the system is asked again.
const STEP: usize = 2 << 20;
/// What the system must have left besides: one step, and the small things that nobody counts.
const HEADROOM: usize = 4 * STEP;

thread_local! {
    static CURRENT: RefCell<Option<Budget>> = const { RefCell::new(None) };
}

/// A limit on bytes, and how many are in use.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    limit: usize,
    used: AtomicUsize,
    /// The use up to which the system is known to have room.
    vouched: AtomicUsize,
}

impl Budget {
    /// A budget of `limit` bytes.
    pub fn new(limit: u64) -> Budget {
        let limit = usize::try_from(limit).unwrap_or(usize::MAX).min(isize::MAX as usize);
        Budget(Arc::new(Account { limit, used: AtomicUsize::new(0), vouched: AtomicUsize::new(STEP) }))
    }

    /// Calls `work`, and charges what it makes on this thread to this budget for as long as that lives.
    #[inline]
    pub fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Budget>);
        impl Drop for Restore {
            fn drop(&mut self) {
                _ = CURRENT.try_with(|current| current.replace(self.0.take()));
            }
        }
        let _outer = Restore(CURRENT.try_with(|current| current.replace(Some(self.clone()))).ok().flatten());
        work()
    }

    /// Refuses what could never fit, however little else is in use.
    #[inline]
    pub fn check(&self, needed: usize) -> Result<()> {
        if needed <= self.0.limit { Ok(()) } else { Err(Error::MemoryLimit { needed, limit: self.0.limit }) }
    }

    fn make_room(&self, bytes: usize) -> Result<()> {
        let needed = self.0.used.load(Relaxed).saturating_add(bytes);
        self.check(needed)?;
        if needed > self.0.vouched.load(Relaxed) {
            ask_system(bytes)?;
            self.0.vouched.store(needed + STEP, Relaxed);
        }
        Ok(())
    }
}

/// Maps pages and gives them back untouched, which fails where allocating would, as under `ulimit -v`.
#[cold]
#[cfg(not(target_family = "wasm"))]
fn ask_system(bytes: usize) -> Result<()> {
    let pages = memmap2::MmapOptions::new().len(bytes.saturating_add(HEADROOM)).no_reserve_swap().map_anon();
    pages.map(drop).map_err(|_| Error::OutOfMemory { bytes })
}

/// There are no mappings here, but the allocator keeps the untouched memory for what comes next.
#[cold]
#[cfg(target_family = "wasm")]
fn ask_system(bytes: usize) -> Result<()> {
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes.saturating_add(HEADROOM)).map_err(|_| Error::OutOfMemory { bytes })?;
    std::hint::black_box(room);
    Ok(())
}

/// Bytes that count against a budget until this is dropped.
#[derive(Debug)]
pub struct Charge {
    budget: Option<Budget>,
    bytes: usize,
}

/// No bytes yet, against the budget that the thread is within, if any.
impl Default for Charge {
    #[inline]
    fn default() -> Charge {
        Charge { budget: CURRENT.try_with(|current| current.borrow().clone()).ok().flatten(), bytes: 0 }
    }
}

impl Charge {
    /// Room for `count` things of `size` bytes.
    pub fn new(count: usize, size: usize) -> Result<Charge> {
        let mut charge = Charge::default();
        charge.add(count, size).map(|()| charge)
    }

    /// Adds room for `count` things of `size` bytes, if the budget and the system have it.
    pub fn add(&mut self, count: usize, size: usize) -> Result<()> {
        let bytes = count.saturating_mul(size);
        match &self.budget {
            Some(budget) => budget.make_room(bytes)?,
            None if self.bytes.saturating_add(bytes) / STEP > self.bytes / STEP => ask_system(bytes)?,
            None => {}
        }
        self.record(bytes);
        Ok(())
    }

    /// For a buffer that is about to be allocated. That can fail gracefully, so without a budget nothing is asked.
    #[inline]
    pub(crate) fn before_allocating(bytes: usize) -> Result<Charge> {
        let mut charge = Charge::default();
        if charge.budget.is_some() {
            charge.add(1, bytes)?;
        }
        Ok(charge)
    }

    /// For memory that exists already. The next charge answers for any excess.
    pub(crate) fn after_allocating(bytes: usize) -> Charge {
        let mut charge = Charge::default();
        charge.record(bytes);
        charge
    }

    fn record(&mut self, bytes: usize) {
        self.bytes += bytes;
        if let Some(budget) = &self.budget {
            budget.0.used.fetch_add(bytes, Relaxed);
        }
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        if let Some(budget) = &self.budget {
            budget.0.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}

/// Checks that there is room for `count` things of `size` bytes that will soon be gone again.
#[inline]
pub fn afford(count: usize, size: usize) -> Result<()> {
    const TRIFLE: usize = 64 << 10;
    if count.saturating_mul(size) <= TRIFLE { Ok(()) } else { Charge::new(count, size).map(drop) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Buffer, DType};

    #[test]
    fn live_buffers_count_and_dropped_ones_do_not() {
        let (budget, kilobytes) = (Budget::new(100_000), |count: usize| Buffer::zeros(DType::U8, 1000 * count));
        let first = budget.within(|| kilobytes(60)).unwrap();
        assert!(matches!(budget.within(|| kilobytes(60)), Err(Error::MemoryLimit { limit: 100_000, .. })));
        assert!(budget.within(|| Charge::new(60, 1000)).is_err());
        assert!(kilobytes(600).is_ok(), "the budget ends with the call");
        assert!(budget.within(|| Budget::new(1 << 20).within(|| kilobytes(600))).is_ok());
        std::thread::spawn(|| drop(first)).join().unwrap();
        assert!(budget.within(|| kilobytes(90)).is_ok());
        assert_eq!(budget.0.used.load(Relaxed), 0);
    }

    #[test]
    fn what_the_system_lacks_is_refused_without_a_budget() {
        assert!(matches!(afford(usize::MAX / 2, 1), Err(Error::OutOfMemory { .. })));
        assert!(matches!(afford(usize::MAX, usize::MAX), Err(Error::OutOfMemory { .. })));
    }
}
