//! The most memory that this process has had resident, in bytes, where the system tells it.

/// `getrusage` would count the parent's memory from before `exec`.
#[cfg(target_os = "linux")]
pub fn peak() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

#[cfg(all(unix, not(target_os = "linux")))]
pub fn peak() -> Option<u64> {
    use nix::sys::resource::{UsageWho, getrusage};
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    Some(u64::try_from(getrusage(UsageWho::RUSAGE_SELF).ok()?.max_rss()).ok()? * unit)
}

#[cfg(windows)]
pub fn peak() -> Option<u64> {
    Some(winsafe::HPROCESS::GetCurrentProcess().GetProcessMemoryInfo().ok()?.PeakWorkingSetSize as u64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_peak_counts_bytes_that_were_touched() {
        drop(std::hint::black_box(vec![1u8; 64 << 20]));
        assert!((64 << 20..4 << 30).contains(&super::peak().unwrap()));
    }
}
