//! A fork-join pool for jobs that last microseconds.
//!
//! The caller works too and, once the workers have started, never waits for one that has not joined the job.
//! So a parked or descheduled worker costs nothing, and a child process finishes its jobs alone after `fork`.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::sys::{self, Instant};

/// How long an idle worker spins before it parks: longer than the gaps between a model's ops.
const SPIN_TIME: Duration = Duration::from_micros(400);

type Task<'a> = dyn Fn(usize, usize) + Sync + 'a;

/// A set of threads, started on first use.
pub struct Pool {
    threads: usize,
    crew: OnceLock<Crew>,
}

struct Crew {
    board: Arc<JobBoard>,
    /// The process that has the workers.
    process: u32,
}

#[derive(Default)]
#[repr(align(128))]
struct Seat {
    /// The next task of this thread's share. Others take from it once their own share is done.
    next: AtomicUsize,
    parked: AtomicBool,
    /// Set by the worker before it first parks.
    worker: OnceLock<Thread>,
}

impl Seat {
    fn wake(&self) {
        if self.parked.load(SeqCst) {
            self.worker.get().inspect(|worker| worker.unpark());
        }
    }
}

struct JobBoard {
    /// Odd while a job is open.
    epoch: AtomicUsize,
    job: UnsafeCell<(*const Task<'static>, usize)>,
    started: AtomicUsize,
    joined: AtomicUsize,
    in_use: AtomicBool,
    panicked: AtomicBool,
    closed: AtomicBool,
    seats: Box<[Seat]>,
}

// SAFETY: `job` is written only by the holder of `in_use` while no job is open, and points to a `Sync` closure.
unsafe impl Sync for JobBoard {}
// SAFETY: as above.
unsafe impl Send for JobBoard {}

impl Pool {
    /// A pool of `threads`, counting the caller. Zero, or more than there are cores, means one per core.
    pub fn new(threads: usize) -> Pool {
        if threads == 1 {
            return Pool::with_exactly(1);
        }
        let cores = sys::cores();
        Pool::with_exactly(if threads == 0 { cores } else { threads.min(cores) })
    }

    /// A pool that ignores the core count, so that tests can split work in many ways.
    pub const fn with_exactly(threads: usize) -> Pool {
        Pool { threads: if threads == 0 { 1 } else { threads }, crew: OnceLock::new() }
    }

    /// The pool that runs everything on the caller.
    pub fn serial() -> &'static Pool {
        static SERIAL: Pool = Pool::with_exactly(1);
        &SERIAL
    }

    /// The pool of casts and eager ops: one thread per core, or `TENSORITE_THREADS`.
    pub fn global() -> &'static Pool {
        static GLOBAL: OnceLock<Pool> = OnceLock::new();
        GLOBAL.get_or_init(|| {
            Pool::new(std::env::var("TENSORITE_THREADS").ok().and_then(|n| n.parse().ok()).unwrap_or(0))
        })
    }

    /// The most threads that work on one job.
    #[inline]
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `task(index, thread)` once for each index below `count`.
    ///
    /// `thread` is below [`Pool::threads`], and no two tasks of this job run at once with the same one.
    /// Each thread starts on its own contiguous share, so consecutive jobs find their data in its cache.
    /// If the pool is busy, the caller does the whole job.
    pub fn run(&self, count: usize, task: &Task<'_>) {
        if self.threads > 1 && count > 1 {
            let crew = self.crew.get_or_init(|| Crew::start(self.threads));
            if !crew.board.in_use.swap(true, Acquire) {
                return crew.run(count, task);
            }
        }
        (0..count).for_each(|index| task(index, 0));
    }

    /// Splits `0..count` into ranges of at least `grain` and calls `task(range, thread)` on each.
    #[inline]
    pub fn run_ranges(&self, count: usize, grain: usize, task: &(dyn Fn(Range<usize>, usize) + Sync)) {
        if self.threads == 1 || count / 2 < grain {
            return task(0..count, 0);
        }
        let parts = (count / grain.max(1)).min(self.threads * 4);
        let parts = if parts > self.threads { parts - parts % self.threads } else { parts };
        self.run(parts, &|part, thread| task(share(count, parts, part), thread));
    }

    /// Splits `data` between rows of `row_len`, at least `grain` rows a part, and calls `task(first_row, rows)`.
    #[inline]
    pub fn run_rows<T: Send>(
        &self,
        data: &mut [T],
        row_len: usize,
        grain: usize,
        task: &(dyn Fn(usize, &mut [T]) + Sync),
    ) {
        if data.is_empty() {
            return;
        }
        let (address, len, row_len) = (data.as_mut_ptr().expose_provenance(), data.len(), row_len.max(1));
        self.run_ranges(len.div_ceil(row_len), grain, &|rows, _| {
            let (start, end) = (rows.start * row_len, (rows.end * row_len).min(len));
            let base = std::ptr::with_exposed_provenance_mut::<T>(address);
            // SAFETY: the ranges are disjoint and lie within `data`, which is borrowed for the whole job.
            task(rows.start, unsafe { std::slice::from_raw_parts_mut(base.add(start), end - start) });
        });
    }
}

/// The `part`-th of `parts` nearly equal ranges of `0..count`.
fn share(count: usize, parts: usize, part: usize) -> Range<usize> {
    let start = |part: usize| count / parts * part + (count % parts).min(part);
    start(part)..start(part + 1)
}

impl Crew {
    fn start(threads: usize) -> Crew {
        let idle: &'static Task<'static> = &|_, _| {};
        let board = Arc::new(JobBoard {
            epoch: AtomicUsize::new(0),
            job: UnsafeCell::new((idle, 0)),
            started: AtomicUsize::new(0),
            joined: AtomicUsize::new(0),
            in_use: AtomicBool::new(false),
            panicked: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            seats: (0..threads).map(|_| Seat::default()).collect(),
        });
        let spawn = |&seat: &usize| {
            let board = Arc::clone(&board);
            sys::spawn(move || board.serve(seat))
        };
        // A thread that the system refuses is not an error: the others take its share.
        let workers = (1..threads).take_while(spawn).count();
        // A thread allocates as it starts, which must not spill into a later, steady run.
        while sys::THREADS_START_ALONE && board.started.load(Acquire) < workers {
            thread::yield_now();
        }
        Crew { board, process: sys::process_id() }
    }

    fn run(&self, count: usize, task: &Task<'_>) {
        let board = &*self.board;
        for (index, seat) in board.seats.iter().enumerate() {
            seat.next.store(share(count, board.seats.len(), index).start, Relaxed);
        }
        // SAFETY: no job is open, and this call outlasts every use of the closure whose lifetime is erased.
        unsafe { *board.job.get() = (std::mem::transmute::<&Task<'_>, &Task<'static>>(task), count) };
        board.epoch.fetch_add(1, SeqCst);
        board.seats[1..].iter().for_each(Seat::wake);
        let outcome = catch_unwind(AssertUnwindSafe(|| board.work(0, count, task)));
        board.epoch.fetch_add(1, SeqCst);
        let mut spins = 0u32;
        while board.joined.load(SeqCst) != 0 {
            spins = spins.saturating_add(1);
            match spins {
                ..2000 => std::hint::spin_loop(),
                // A fork copies the count, but not the workers.
                2000 if sys::process_id() != self.process => board.joined.store(0, SeqCst),
                _ => sys::yield_now(),
            }
        }
        let worker_panicked = board.panicked.swap(false, Relaxed);
        board.in_use.store(false, Release);
        if let Err(panic) = outcome {
            resume_unwind(panic);
        }
        assert!(!worker_panicked, "a task panicked on a worker thread");
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.board.closed.store(true, SeqCst);
        self.board.seats.iter().for_each(Seat::wake);
    }
}

impl JobBoard {
    fn work(&self, thread: usize, count: usize, task: &Task<'_>) {
        let seats = self.seats.len();
        for owner in (thread..seats).chain(0..thread) {
            let (next, end) = (&self.seats[owner].next, share(count, seats, owner).end);
            while next.load(Relaxed) < end {
                let index = next.fetch_add(1, Relaxed);
                if index < end {
                    task(index, thread);
                }
            }
        }
    }

    fn serve(&self, thread: usize) {
        self.seats[thread].worker.get_or_init(thread::current);
        self.started.fetch_add(1, Release);
        let mut last = 0;
        while let Some(epoch) = self.await_job(thread, last) {
            last = epoch;
            self.joined.fetch_add(1, SeqCst);
            if self.epoch.load(SeqCst) == epoch {
                // SAFETY: the job was still open after this thread joined, so its caller waits for us.
                let (task, count) = unsafe { (&*(*self.job.get()).0, (*self.job.get()).1) };
                if catch_unwind(AssertUnwindSafe(|| self.work(thread, count, task))).is_err() {
                    self.panicked.store(true, Relaxed);
                }
            }
            self.joined.fetch_sub(1, SeqCst);
        }
    }

    /// Waits for an open job other than `last`; `None` once the pool is dropped.
    fn await_job(&self, thread: usize, last: usize) -> Option<usize> {
        let open = || Some(self.epoch.load(SeqCst)).filter(|&epoch| epoch % 2 == 1 && epoch != last);
        let mut idle_since = Instant::now();
        while !self.closed.load(SeqCst) {
            for _ in 0..64 {
                if let Some(epoch) = open() {
                    return Some(epoch);
                }
                std::hint::spin_loop();
            }
            if idle_since.elapsed() > SPIN_TIME {
                self.seats[thread].parked.store(true, SeqCst);
                if open().is_none() && !self.closed.load(SeqCst) {
                    thread::park();
                }
                self.seats[thread].parked.store(false, SeqCst);
                idle_since = Instant::now();
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_visited_once() {
        for threads in 1..5 {
            let pool = Pool::with_exactly(threads);
            for len in [0, 1, 7, 100, 1001] {
                let mut data = vec![0; len];
                pool.run_rows(&mut data, 3, 2, &|first, rows| {
                    rows.iter_mut().enumerate().for_each(|(i, x)| *x += first * 3 + i + 1);
                });
                assert_eq!(data, (1..=len).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn a_nested_job_runs_on_its_caller() {
        let (pool, total) = (Pool::with_exactly(3), AtomicUsize::new(0));
        pool.run(8, &|_, _| pool.run(5, &|index, _| _ = total.fetch_add(index, Relaxed)));
        assert_eq!(total.into_inner(), 80);
    }

    #[test]
    #[cfg(panic = "unwind")]
    fn a_panic_reaches_the_caller_and_the_pool_survives() {
        let (pool, total) = (Pool::with_exactly(2), AtomicUsize::new(0));
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(64, &|index, _| assert_ne!(index, 40)))).is_err());
        pool.run(64, &|_, _| _ = total.fetch_add(1, Relaxed));
        assert_eq!(total.into_inner(), 64);
    }
}
