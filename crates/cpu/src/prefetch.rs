//! Asks for memory before it is needed. Any address will do.
//!
//! The processor's own prefetcher stops at every page, and idles while a kernel works on cached data.

/// Starts loading the line at `address`, into the first-level cache if `SOON` and else into the second.
#[inline(always)]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused_variables))]
pub fn line<const SOON: bool>(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address, and SSE is part of the baseline.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if SOON { _mm_prefetch::<_MM_HINT_T0>(address.cast()) } else { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, whatever the address, and changes nothing that a program can see.
    unsafe {
        // The hints are `pldl1keep` and `pldl2keep`.
        std::arch::asm!("prfm #{0}, [{1}]", const if SOON { 0 } else { 2 }, in(reg) address.addr(),
            options(nomem, nostack, preserves_flags));
    }
}

/// Starts loading `len` bytes from `start`.
#[inline(always)]
pub fn span(start: *const u8, len: usize) {
    for index in 0..len.div_ceil(64) {
        line::<true>(start.wrapping_add(64 * index));
    }
}

/// Starts loading the bytes `distance` past each of `bytes`.
#[inline(always)]
pub fn ahead_of(bytes: &[u8], distance: usize) {
    span(bytes.as_ptr().wrapping_add(distance), bytes.len());
}
