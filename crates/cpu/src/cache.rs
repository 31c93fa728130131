//! The size of the cache that kernels cut their work to fit.

use std::sync::OnceLock;

/// One core's second-level cache, kept within the sizes that kernels are tuned for; the least of those if unknown.
pub fn l2_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(|| {
        #[cfg(target_arch = "x86_64")]
        let kibibytes = std::arch::x86_64::__cpuid(0x8000_0006).ecx as usize >> 16;
        #[cfg(not(target_arch = "x86_64"))]
        let kibibytes = 0usize;
        kibibytes.clamp(512, 1024) << 10
    })
}
