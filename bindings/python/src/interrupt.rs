//! Lets Ctrl-C stop a run on the main thread.
//!
//! Python's handler only notes the signal, for when the call is over. So for the length of a run, ours stands in for
//! it and also cancels the run. That takes two system calls, which a run that is known to be brief is spared.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tensorite::{Error, ErrorKind, Interpreter, Model, Result};

use crate::exit::protect_thread;
use crate::gate::released;

/// A run that no one could want to stop.
const BRIEF: Duration = Duration::from_millis(10);
const NO_JOB: usize = usize::MAX;

static HEARD: AtomicBool = AtomicBool::new(false);
/// Stops the main thread's run; null between runs.
static TARGET: AtomicPtr<&(dyn Fn() + Sync)> = AtomicPtr::new(std::ptr::null_mut());
/// The handlers that may be using `TARGET`. Any thread can take the signal.
static HANDLING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_MAIN: Cell<Option<bool>> = const { Cell::new(None) };
}

/// The thread that forks is the child's main thread.
#[pyfunction]
pub fn forget_main_thread() {
    IS_MAIN.set(None);
    HANDLING.store(0, SeqCst);
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    if IS_MAIN.get().is_none() {
        let threading = py.import("threading")?;
        let main = threading.call_method0("main_thread")?.getattr("ident")?;
        IS_MAIN.set(Some(main.eq(threading.call_method0("get_ident")?)?));
    }
    Ok(IS_MAIN.get() == Some(true))
}

/// A program's own handler may want the run to finish, so only Python's is taken as a wish to stop.
fn raises_keyboard_interrupt(py: Python<'_>) -> PyResult<bool> {
    static GET: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static DEFAULT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    // `signal.getsignal` wraps this in a microsecond of enum look-ups.
    let present = GET.import(py, "_signal", "getsignal")?.call1((libc::SIGINT,))?;
    Ok(present.is(DEFAULT.import(py, "_signal", "default_int_handler")?))
}

extern "C" fn on_signal(signal: libc::c_int) {
    // SAFETY: this is what Python's own handler does, and may be called from a signal handler.
    unsafe { pyo3::ffi::PyErr_SetInterruptEx(signal) };
    HEARD.store(true, SeqCst);
    HANDLING.fetch_add(1, SeqCst);
    // SAFETY: a canceller is withdrawn, and the handlers are waited for, before it is dropped.
    if let Some(cancel) = unsafe { TARGET.load(SeqCst).as_ref() } {
        cancel();
    }
    HANDLING.fetch_sub(1, SeqCst);
}

/// Holds the action that `on_signal` stands in for.
#[cfg(unix)]
struct Listening(libc::sigaction);

#[cfg(unix)]
impl Listening {
    fn start() -> Listening {
        HEARD.store(false, SeqCst);
        // SAFETY: zeros are a valid action, and the handler does only what a signal handler may.
        unsafe {
            let (mut ours, mut theirs): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            (ours.sa_sigaction, ours.sa_flags) = (on_signal as *const () as usize, libc::SA_ONSTACK);
            libc::sigaction(libc::SIGINT, &raw const ours, &raw mut theirs);
            Listening(theirs)
        }
    }
}

#[cfg(unix)]
impl Drop for Listening {
    fn drop(&mut self) {
        // SAFETY: the system gave this action.
        unsafe { libc::sigaction(libc::SIGINT, &raw const self.0, std::ptr::null_mut()) };
    }
}

#[cfg(not(unix))]
struct Listening(libc::sighandler_t);

#[cfg(not(unix))]
impl Listening {
    fn start() -> Listening {
        HEARD.store(false, SeqCst);
        // SAFETY: the handler does only what a signal handler may.
        Listening(unsafe { libc::signal(libc::SIGINT, on_signal as *const () as usize) })
    }
}

#[cfg(not(unix))]
impl Drop for Listening {
    fn drop(&mut self) {
        // SAFETY: the system gave this handler.
        unsafe { libc::signal(libc::SIGINT, self.0) };
    }
}

/// Withdraws the canceller from the signal handler.
struct Aimed;

impl Drop for Aimed {
    fn drop(&mut self) {
        TARGET.store(std::ptr::null_mut(), SeqCst);
        while HANDLING.load(SeqCst) != 0 {
            std::thread::yield_now();
        }
    }
}

/// Runs an interpreter whose lock the caller has taken, so that Ctrl-C never stops the run of another thread.
pub type Run = fn(&mut Interpreter) -> Result<()>;

/// Does `work`, during which Ctrl-C calls `cancel`. That may do only what a signal handler may.
pub fn aimed_at<T>(mut cancel: &(dyn Fn() + Sync), work: impl FnOnce() -> Result<T>) -> Result<T> {
    TARGET.store((&raw mut cancel).cast(), SeqCst);
    let _aimed = Aimed;
    if HEARD.load(SeqCst) { Err(Error::new(ErrorKind::Cancelled, "the run was interrupted")) } else { work() }
}

fn run_until_interrupted(interpreter: &mut Interpreter) -> Result<()> {
    let canceller = interpreter.canceller();
    aimed_at(&|| canceller.cancel(), || interpreter.run())
}

/// Whether Ctrl-C is meant for this thread's work.
pub fn hears_interrupts(py: Python<'_>) -> PyResult<bool> {
    Ok(is_main_thread(py)? && raises_keyboard_interrupt(py)?)
}

/// Does `work`, which calls [`aimed_at`], without the GIL. It raises `KeyboardInterrupt` if Ctrl-C came meanwhile.
pub fn listening<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    py.check_signals()?;
    let listening = Listening::start();
    let outcome = released(py, work);
    drop(listening);
    py.check_signals().map(|()| outcome)
}

/// What one interpreter's earlier runs say about the length of its next.
#[derive(Default)]
pub struct Pace {
    /// Whether its runs last as long as each other, given the same shapes.
    is_steady: AtomicBool,
    /// The last job, if it was brief.
    brief_job: AtomicUsize,
}

impl Pace {
    pub fn start(&self, model: &Model) {
        let has_loops = model.op_counts().keys().any(|op| op.to_ascii_uppercase().ends_with("WHILE"));
        self.is_steady.store(!has_loops, SeqCst);
        self.forget();
    }

    /// For when a job's shapes have changed.
    pub fn forget(&self) {
        self.brief_job.store(NO_JOB, SeqCst);
    }

    /// Does `work` without the GIL, and raises `KeyboardInterrupt` if Ctrl-C came meanwhile.
    ///
    /// Runs with the same `job` have the same entry point and sizes.
    pub fn interruptible<T: Send>(
        &self,
        py: Python<'_>,
        job: usize,
        work: impl FnOnce(Run) -> Result<T> + Send,
    ) -> PyResult<Result<T>> {
        protect_thread();
        if self.brief_job.load(SeqCst) == job || !hears_interrupts(py)? {
            return Ok(released(py, || work(Interpreter::run)));
        }
        let started = Instant::now();
        let outcome = listening(py, || work(run_until_interrupted))?;
        let is_brief = outcome.is_ok() && self.is_steady.load(SeqCst) && started.elapsed() < BRIEF;
        self.brief_job.store(if is_brief { job } else { NO_JOB }, SeqCst);
        Ok(outcome)
    }
}
