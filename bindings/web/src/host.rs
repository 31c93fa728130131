//! The clock and the threads that JavaScript lends.

use std::alloc::Layout;

use tensorite_cpu::sys::{self, Host};

/// The stack of one of the pool's threads, which run only kernels.
const STACK_BYTES: usize = 512 << 10;

type Work = Box<dyn FnOnce() + Send>;

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    safe fn now() -> f64;
    /// Has a worker set its stack pointer to `memory`, put its thread-local data there too, and call [`work`].
    safe fn spawn(job: *mut u8, memory: *mut u8);
}

/// Comes before any other call. `local_bytes` is the size of a thread's local data.
#[unsafe(no_mangle)]
extern "C" fn start(cores: usize, local_bytes: usize, seed: f64) {
    static LOCAL_BYTES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    fn start_thread(job: Work) {
        let bytes = STACK_BYTES + LOCAL_BYTES.get().unwrap_or(&0);
        let Ok(layout) = Layout::from_size_align(bytes, 64) else { return };
        // SAFETY: the layout is not empty. The memory goes with the instance.
        let memory = unsafe { std::alloc::alloc(layout) };
        if !memory.is_null() {
            spawn(Box::into_raw(Box::new(job)).cast(), memory.wrapping_add(STACK_BYTES));
        }
    }
    LOCAL_BYTES.get_or_init(|| local_bytes);
    sys::set_host(Host { now: || now(), cores, spawn: start_thread, seed: seed.to_bits() });
}

/// # Safety
/// `job` came from `spawn`, and is used once.
#[unsafe(no_mangle)]
unsafe extern "C" fn work(job: *mut Work) {
    // SAFETY: as the caller vouches.
    unsafe { Box::from_raw(job)() }
}

#[unsafe(no_mangle)]
extern "C" fn lose_thread() {
    sys::lose_thread();
}
