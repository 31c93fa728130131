//! What differs between platforms: the clock, pages of memory, and the size of the cache.
//!
//! Advice is only that: where the system lacks or refuses it, nothing happens.

use std::sync::OnceLock;

/// The monotonic clock.
pub use std::time::Instant;

/// One core's second-level cache, kept within the sizes that kernels are tuned for; the least of those if unknown.
pub(crate) fn l2_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(|| {
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        let kibibytes = std::arch::x86_64::__cpuid(0x8000_0006).ecx as usize >> 16;
        #[cfg(not(all(target_arch = "x86_64", not(miri))))]
        let kibibytes = 0usize;
        kibibytes.clamp(512, 1024) << 10
    })
}

/// The size of a page of memory.
///
/// ```
/// assert!(tensorite_cpu::sys::page_bytes().is_power_of_two());
/// ```
pub fn page_bytes() -> usize {
    #[cfg(unix)]
    // SAFETY: the call has no requirements.
    if let Ok(bytes @ 1..) = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }) {
        return bytes;
    }
    4096
}

/// Has the system supply the pages of memory that is about to be filled. One call costs a third less than a fault for each.
pub fn populate_pages<T>(memory: &mut [T]) {
    if size_of_val(memory) >= 16 << 10 {
        // SAFETY: this advice changes no contents.
        unsafe { advise(memory.as_ptr().cast(), size_of_val(memory), Advice::Populate) };
    }
}

/// Asks for huge pages behind `len` bytes from `start`, which need not be initialised.
#[expect(clippy::not_unsafe_ptr_arg_deref, reason = "only its address is used")]
pub fn prefer_huge_pages(start: *const u8, len: usize) {
    // SAFETY: this advice changes no contents, whatever the range.
    unsafe { advise(start, len, Advice::Huge) };
}

/// Takes the pages that lie wholly within `memory` out of resident memory.
///
/// # Safety
/// They are an unchanged mapping of a file, so that they come back as they were.
pub unsafe fn release_pages(memory: &[u8]) {
    // SAFETY: as the caller vouches.
    unsafe { advise(memory.as_ptr(), memory.len(), Advice::Release) };
}

enum Advice {
    Populate,
    Huge,
    Release,
}

/// Gives advice on the pages that lie wholly within a range, since the others hold someone else's data too.
#[cfg(all(unix, not(miri)))]
unsafe fn advise(start: *const u8, len: usize, advice: Advice) {
    let advice = match advice {
        Advice::Release => libc::MADV_DONTNEED,
        #[cfg(target_os = "linux")]
        Advice::Populate => libc::MADV_POPULATE_WRITE,
        #[cfg(target_os = "linux")]
        Advice::Huge => libc::MADV_HUGEPAGE,
        #[cfg(not(target_os = "linux"))]
        Advice::Populate | Advice::Huge => return,
    };
    let page = page_bytes();
    let skip = start.addr().wrapping_neg() % page;
    if let len @ 1.. = len.saturating_sub(skip) / page * page {
        // SAFETY: the caller vouches that the advice suits these pages.
        unsafe { libc::madvise(start.wrapping_add(skip).cast_mut().cast(), len, advice) };
    }
}

#[cfg(not(all(unix, not(miri))))]
unsafe fn advise(_start: *const u8, _len: usize, _advice: Advice) {}

#[cfg(all(test, target_os = "linux", not(miri)))]
mod tests {
    use super::*;

    #[test]
    fn advice_reaches_only_the_pages_wholly_within_its_range() {
        let page = page_bytes();
        let mut memory = vec![1u8; 6 * page];
        let first = memory.as_ptr().align_offset(page);
        populate_pages(&mut memory);
        prefer_huge_pages(memory.as_ptr(), memory.len());
        // SAFETY: released pages of the heap come back as zeros, and nothing borrows them.
        unsafe { advise(memory.as_mut_ptr().add(first + 1), 4 * page - 2, Advice::Release) };
        let released = first + page..first + 3 * page;
        assert!(memory.iter().enumerate().all(|(at, &byte)| (byte == 0) == released.contains(&at)));
    }
}
