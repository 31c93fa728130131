//! An allocator that counts. The counts are process-wide.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// The calls so far.
pub static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
/// The bytes now allocated.
pub static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static MAIN_COUNTS: AtomicBool = AtomicBool::new(true);

thread_local!(static IS_MAIN: Cell<bool> = const { Cell::new(false) });

/// Stops counting the main thread, where the test harness does its bookkeeping while a test runs.
pub fn ignore_main_thread() {
    MAIN_COUNTS.store(false, Relaxed);
}

fn this_thread_counts() -> bool {
    // No other thread can exist before the first allocation.
    if ALLOCATIONS.load(Relaxed) == 0 {
        IS_MAIN.set(true);
    }
    !IS_MAIN.get() || MAIN_COUNTS.load(Relaxed)
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if this_thread_counts() {
            ALLOCATIONS.fetch_add(1, Relaxed);
            PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        }
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        if this_thread_counts() {
            LIVE.fetch_sub(layout.size(), Relaxed);
        }
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The result of `work`, and the most bytes that it had allocated at one time.
pub fn peak_of<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    (work(), PEAK.load(Relaxed) - before)
}
