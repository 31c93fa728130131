//! What differs between platforms: the clock, threads, pages of memory, and the size of the cache.
//!
//! Advice is only that: where the system lacks or refuses it, nothing happens.

mod cache;
#[cfg_attr(target_family = "wasm", path = "hosted.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
mod platform;

pub(crate) use cache::l2_bytes;
pub use platform::*;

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
        advise(memory.as_ptr().cast(), size_of_val(memory), Advice::Populate);
    }
}

/// Asks for huge pages behind `len` bytes from `start`, which need not be initialised.
pub fn prefer_huge_pages(start: *const u8, len: usize) {
    advise(start, len, Advice::Huge);
}

/// Asks for small pages, so that writing a byte here and there takes little memory.
pub fn avoid_huge_pages(start: *const u8, len: usize) {
    advise(start, len, Advice::Small);
}

/// None of it changes any contents.
enum Advice {
    Populate,
    Huge,
    Small,
}

/// Gives advice on the pages that lie wholly within a range, since the others hold someone else's data too.
#[cfg(all(target_os = "linux", not(miri)))]
fn advise(start: *const u8, len: usize, advice: Advice) {
    let advice = match advice {
        Advice::Populate => libc::MADV_POPULATE_WRITE,
        Advice::Huge => libc::MADV_HUGEPAGE,
        Advice::Small => libc::MADV_NOHUGEPAGE,
    };
    let page = page_bytes();
    let skip = start.addr().wrapping_neg() % page;
    if let len @ 1.. = len.saturating_sub(skip) / page * page {
        // SAFETY: the advice changes no contents, whatever the range.
        unsafe { libc::madvise(start.wrapping_add(skip).cast_mut().cast(), len, advice) };
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
fn advise(_start: *const u8, _len: usize, _advice: Advice) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_changes_no_contents() {
        let mut memory = vec![1u8; 6 * page_bytes()];
        populate_pages(&mut memory[1..]);
        prefer_huge_pages(memory.as_ptr(), memory.len());
        avoid_huge_pages(memory.as_ptr(), memory.len());
        assert!(memory.iter().all(|&byte| byte == 1));
    }
}
