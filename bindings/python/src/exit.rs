//! Lets Python exit while a daemon thread is in a call.
//!
//! Before 3.14, Python ends such a thread with `pthread_exit` wherever it next takes the GIL: when the engine's work is
//! done, or inside NumPy or an argument's own method. glibc then unwinds the stack, so Rust would drop Python objects
//! without the GIL and abort at its panic guard. Here the thread waits for the process to end, as it does from 3.14 on.

/// Call before anything that may let go of the GIL. It lasts for the life of the thread.
pub fn protect_thread() {
    // The other C libraries end a thread without unwinding.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::CLEANUP.try_with(|_| ()).unwrap_or_default();
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::{c_int, c_void};

    /// `struct _pthread_cleanup_buffer`.
    type Record = [usize; 4];

    unsafe extern "C" {
        fn _pthread_cleanup_push(record: *mut Record, handler: extern "C" fn(*mut c_void), argument: *mut c_void);
        fn _pthread_cleanup_pop(record: *mut Record, execute: c_int);
    }

    /// glibc runs a cleanup handler once unwinding has passed its record: at once, for a record outside the stack.
    pub struct Cleanup(*mut Record);

    thread_local! {
        pub static CLEANUP: Cleanup = {
            let record = Box::into_raw(Box::default());
            // SAFETY: the record stays in place until it is popped.
            unsafe { _pthread_cleanup_push(record, wait_for_exit, std::ptr::null_mut()) };
            Cleanup(record)
        };
    }

    impl Drop for Cleanup {
        fn drop(&mut self) {
            // SAFETY: this thread pushed the record, which came from a box.
            unsafe {
                _pthread_cleanup_pop(self.0, 0);
                drop(Box::from_raw(self.0));
            }
        }
    }

    extern "C" fn wait_for_exit(_: *mut c_void) {
        // SAFETY: this needs no GIL. It turns false as Python starts to end its threads.
        if unsafe { pyo3::ffi::Py_IsInitialized() } == 0 {
            loop {
                std::thread::park();
            }
        }
    }
}
