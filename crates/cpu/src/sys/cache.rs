//! The size of the second-level cache.

use std::sync::OnceLock;

/// One core's share of it, kept within the sizes that kernels are tuned for.
pub(crate) fn l2_bytes() -> usize {
    /// A Raspberry Pi 3 has that little. An x86 with less than 512 KiB has a fast third level behind it.
    const LEAST: usize = if cfg!(target_arch = "x86_64") { 512 } else { 128 };
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(|| if cfg!(miri) { None } else { kibibytes() }.unwrap_or(512).clamp(LEAST, 1024) << 10)
}

#[cfg(target_arch = "x86_64")]
fn kibibytes() -> Option<usize> {
    Some(std::arch::x86_64::__cpuid(0x8000_0006).ecx as usize >> 16)
}

/// Where cores differ, the large ones are numbered last.
#[cfg(all(not(target_arch = "x86_64"), any(target_os = "linux", target_os = "android")))]
fn kibibytes() -> Option<usize> {
    // SAFETY: the call has no requirements.
    let last = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) } - 1;
    let read = |name| std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{last}/cache/index2/{name}")).ok();
    share(&read("size")?, &read("shared_cpu_map")?)
}

#[cfg(all(not(target_arch = "x86_64"), target_vendor = "apple"))]
fn kibibytes() -> Option<usize> {
    let read = |name: &std::ffi::CStr| {
        let (mut value, mut len) = (0usize, size_of::<usize>());
        // SAFETY: the name ends in a zero, and at most `len` bytes are written.
        let status =
            unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut len, std::ptr::null_mut(), 0) };
        (status == 0).then_some(value)
    };
    (read(c"hw.perflevel0.l2cachesize")? >> 10).checked_div(read(c"hw.perflevel0.cpusperl2")?)
}

#[cfg(not(any(target_arch = "x86_64", target_os = "linux", target_os = "android", target_vendor = "apple")))]
fn kibibytes() -> Option<usize> {
    None
}

/// From Linux's text for a cache's size, and its mask of the cores that share it.
#[cfg(any(test, all(not(target_arch = "x86_64"), any(target_os = "linux", target_os = "android"))))]
fn share(size: &str, cores: &str) -> Option<usize> {
    let count: u32 = cores.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    size.trim().strip_suffix('K')?.parse::<usize>().ok()?.checked_div(count as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_that_share_a_cache_divide_it() {
        assert_eq!(share("1024K\n", "f\n"), Some(256));
        assert_eq!(share("1024K\n", "8000,00000000\n"), Some(1024));
        assert_eq!([share("", "1"), share("512K", "0")], [None, None]);
    }
}
