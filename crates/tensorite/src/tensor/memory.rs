//! Counts of what is alive.

use std::sync::atomic::{AtomicUsize, Ordering};

static TENSORS: AtomicUsize = AtomicUsize::new(0);

/// One unit in the count of live tensors.
pub(super) struct Counted(());

impl Counted {
    #[inline]
    pub fn new() -> Counted {
        TENSORS.fetch_add(1, Ordering::Relaxed);
        Counted(())
    }
}

impl Clone for Counted {
    #[inline]
    fn clone(&self) -> Counted {
        Counted::new()
    }
}

impl Drop for Counted {
    #[inline]
    fn drop(&mut self) {
        TENSORS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What [`memory`] reports.
///
/// ```
/// # use tensorite::*;
/// let Memory { tensors, bytes, .. } = memory();
/// println!("{tensors} tensors, {bytes} bytes");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// Tensors that are neither dropped nor disposed. Each clone counts.
    pub tensors: usize,
    /// The bytes of all live buffers, those inside models too. Shared data counts once; mapped files and foreign
    /// memory do not count.
    pub bytes: usize,
}

/// The live tensors and bytes in this process, for finding leaks.
///
/// ```
/// # use tensorite::*;
/// let x = Tensor::zeros(&[1000], DType::F32)?;
/// assert!(memory().tensors >= 1 && memory().bytes >= 4000);
/// # Ok::<(), Error>(())
/// ```
pub fn memory() -> Memory {
    Memory { tensors: TENSORS.load(Ordering::Relaxed), bytes: tensorite_buffer::live_bytes() }
}
