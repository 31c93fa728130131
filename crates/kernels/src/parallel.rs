//! Sharing an output among threads that each need working memory.

use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use tensorite_cpu::Pool;

/// Less work than this, in multiply-adds, is done before a second thread could start on it.
pub(crate) const PARALLEL_WORK: usize = 48 << 10;

/// The start of memory whose disjoint parts several threads write.
#[derive(Clone, Copy)]
pub(crate) struct SharedOutput(*mut u8);

// SAFETY: it is only an address; each use of it states why the threads' parts are disjoint.
unsafe impl Sync for SharedOutput {}

impl SharedOutput {
    pub fn new<T>(memory: &mut [T]) -> SharedOutput {
        SharedOutput(memory.as_mut_ptr().cast())
    }

    #[inline(always)]
    pub fn at(self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

/// Working memory in equal shares, one for each thread.
///
/// A share's place depends on the whole and not on a kernel's need, so it stays in one core's cache from kernel to kernel.
#[derive(Clone, Copy)]
pub(crate) struct Shares<'a> {
    address: usize,
    len: usize,
    memory: PhantomData<&'a mut [u8]>,
}

impl<'a> Shares<'a> {
    /// Each share is whole cache lines.
    pub fn new(scratch: &'a mut [u8], pool: &Pool) -> Shares<'a> {
        let (address, len) = (scratch.as_mut_ptr().expose_provenance(), scratch.len() / pool.threads() / 64 * 64);
        Shares { address, len, memory: PhantomData }
    }

    /// # Safety
    /// `thread` is that of a running task of the pool, which holds its share only once at a time.
    pub unsafe fn of(self, thread: usize) -> &'a mut [u8] {
        let start = std::ptr::with_exposed_provenance_mut(self.address + thread * self.len);
        // SAFETY: no two tasks run at once as the same thread.
        unsafe { std::slice::from_raw_parts_mut(start, self.len) }
    }
}

/// How an output is cut into parts.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// Parts start at multiples of this many bytes.
    pub row_bytes: usize,
    /// The fewest rows that are worth a thread.
    pub grain: usize,
    /// The working memory of one thread.
    pub scratch_bytes: usize,
}

/// Fills some rows, given the index of the first and working memory.
pub type Task<'a, E> = dyn Fn(usize, &mut [u8], &mut [u8]) -> Result<(), E> + Sync + 'a;

impl Split {
    /// The working memory of all threads together.
    pub fn total_scratch(&self, threads: usize) -> usize {
        self.scratch_bytes.next_multiple_of(64).saturating_mul(threads)
    }

    /// Runs `task` on every part of `output`. If several fail, the error is that of the first part.
    pub fn run<E: Send>(&self, pool: &Pool, output: &mut [u8], scratch: &mut [u8], task: &Task<E>) -> Result<(), E> {
        let (each, len, row_bytes) = (self.total_scratch(1), output.len(), self.row_bytes);
        if pool.threads() == 1 || len / 2 < self.grain.saturating_mul(row_bytes) {
            return task(0, output, &mut scratch[..each]);
        }
        assert!(scratch.len() >= self.total_scratch(pool.threads()));
        let (address, shares) = (output.as_mut_ptr().expose_provenance(), Shares::new(scratch, pool));
        let failure = Mutex::new(None);
        pool.run_ranges(len.div_ceil(row_bytes), self.grain.max(1), &|rows, thread| {
            let output = std::ptr::with_exposed_provenance_mut::<u8>(address);
            let (start, end) = (rows.start * row_bytes, (rows.end * row_bytes).min(len));
            // SAFETY: the ranges are disjoint parts of `output`, and no two tasks run at once as the same thread.
            let (part, scratch) = unsafe {
                (std::slice::from_raw_parts_mut(output.add(start), end - start), &mut shares.of(thread)[..each])
            };
            if let Err(error) = task(rows.start, part, scratch) {
                // A page's own thread may not sleep on a lock.
                let mut failure = loop {
                    if let Ok(failure) = failure.try_lock() {
                        break failure;
                    }
                };
                if failure.as_ref().is_none_or(|&(first, _)| rows.start < first) {
                    *failure = Some((rows.start, error));
                }
            }
        });
        failure.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), |(_, error)| Err(error))
    }
}
