//! Moving data that is too large for the caches.

/// Asks for `len` bytes a little past `position`.
#[inline(always)]
pub(super) fn prefetch_after(position: *const u8, len: usize) {
    tensorite_cpu::prefetch::span(position.wrapping_add(2048), len);
}

/// Whether [`write`] can fill a target that starts here.
#[inline(always)]
pub(super) fn suits(target: &[u8]) -> bool {
    cfg!(target_arch = "x86_64") && target.as_ptr().addr().is_multiple_of(16)
}

/// Copies without first reading the target's lines into the cache.
///
/// # Safety
/// Both ends are aligned to 16 and hold `len` bytes, a multiple of 16. A [`Fence`] drops before the target is used again.
#[inline(always)]
pub(super) unsafe fn write(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: by this function's contract; SSE2 is part of the baseline.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        for offset in (0..len).step_by(16) {
            std::arch::x86_64::_mm_stream_si128(to.add(offset).cast(), *from.add(offset).cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        to.copy_from_nonoverlapping(from, len);
    }
}

/// Makes this thread's streamed writes visible when it drops.
#[derive(Default)]
pub(super) struct Fence;

impl Drop for Fence {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of the baseline.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}
