//! Aligned storage for packed weights, and sizes that cannot wrap.

use bytemuck::{Pod, Zeroable};
use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::sys;

/// A cache line, and the alignment of scratch memory.
pub(crate) const LINE: usize = 64;

/// From this size on, some huge page lies wholly within an allocation.
const HUGE_BYTES: usize = 4 << 20;

/// A product that saturates. No slice is that long, so a size that overflows passes no check.
#[inline]
pub(crate) fn product<const N: usize>(factors: [usize; N]) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}

/// The elements from the start of the first of some rows to the end of the last. It saturates.
#[inline]
pub(crate) fn reach(rows: usize, stride: usize, len: usize) -> usize {
    rows.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(len))
}

/// Bytes rounded up to whole cache lines. It saturates.
#[inline]
pub(crate) fn whole_lines(bytes: usize) -> usize {
    bytes.div_ceil(LINE).saturating_mul(LINE)
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

// SAFETY: a line is 64 bytes of any value, with no padding.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

/// Bytes that start on a cache line.
#[derive(Clone, Default)]
pub(crate) struct Aligned(Vec<Line>);

impl Aligned {
    pub fn zeros(bytes: usize) -> Aligned {
        let mut zeros = Aligned::with_room(bytes, 0);
        zeros.append(bytes);
        zeros
    }

    /// Empty, and ready for this many bytes. It can grow by `spare` more without moving.
    pub fn with_room(bytes: usize, spare: usize) -> Aligned {
        let mut lines = Vec::<Line>::with_capacity((bytes + spare).div_ceil(LINE));
        if bytes >= HUGE_BYTES {
            sys::prefer_huge_pages(lines.as_ptr().cast(), bytes);
        }
        sys::populate_pages(&mut lines.spare_capacity_mut()[..bytes / LINE]);
        Aligned(lines)
    }

    /// Adds zeros, from the start of a line on, and gives them.
    pub fn append(&mut self, bytes: usize) -> &mut [u8] {
        let start = self.0.len();
        self.0.resize(start + bytes.div_ceil(LINE), Line::zeroed());
        &mut bytemuck::cast_slice_mut(&mut self.0[start..])[..bytes]
    }

    pub fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }

    /// One value per channel, then zeros, so that a whole vector can be read from any channel on.
    pub fn per_channel<T: Pod>(channels: usize, value: impl Fn(usize) -> T) -> Aligned {
        let mut values = Aligned::zeros((channels + MAX_LANES) * size_of::<T>());
        values.as_mut_slice()[..channels].iter_mut().enumerate().for_each(|(channel, to)| *to = value(channel));
        values
    }

    #[inline(always)]
    pub fn as_ptr<T>(&self) -> *const T {
        self.0.as_ptr().cast()
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    pub fn as_mut_slice<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Hides how an index was computed. The compiler otherwise replaces one index by an increment for each pointer.
#[inline(always)]
pub(crate) fn opaque(#[allow(unused_mut)] mut index: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) index, options(pure, nomem, nostack, preserves_flags));
    }
    index
}
