//! Asks for memory before it is needed.

/// From this many bytes on, a tensor is unlikely to be in the second-level cache.
pub const UNCACHED_BYTES: usize = 512 << 10;

/// Starts loading the bytes `distance` past each of `bytes`, wherever that is.
///
/// The processor's own prefetcher stops at every page, and idles while a kernel works on cached data.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn ahead_of(bytes: &[u8], distance: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.len().div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch never faults, whatever the address, and SSE is part of the baseline.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(distance + 64 * line).cast()) };
    }
}
