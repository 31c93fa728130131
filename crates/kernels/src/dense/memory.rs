//! Aligned storage for packed weights, and raw addresses that threads share.

use bytemuck::{Pod, Zeroable};
use tensorite_cpu::prefetch;
use tensorite_cpu::simd::MAX_LANES;

/// A cache line, and the alignment of scratch memory.
pub(super) const LINE: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

// SAFETY: a line is 64 bytes of any value, with no padding.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

/// Bytes that start on a cache line.
#[derive(Default)]
pub(super) struct Aligned(Vec<Line>);

impl Aligned {
    pub fn zeros(bytes: usize) -> Aligned {
        let mut lines = Vec::with_capacity(bytes.div_ceil(LINE));
        prefetch::pages(lines.spare_capacity_mut());
        lines.resize(bytes.div_ceil(LINE), Line::zeroed());
        Aligned(lines)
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

/// The start of memory whose disjoint parts several threads write.
#[derive(Clone, Copy)]
pub(super) struct Shared(*mut u8);

// SAFETY: it is only an address; each use of it states why the threads' parts are disjoint.
unsafe impl Sync for Shared {}

impl Shared {
    pub fn new<T>(memory: &mut [T]) -> Shared {
        Shared(memory.as_mut_ptr().cast())
    }

    #[inline(always)]
    pub fn at(self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

/// The byte sizes of a convolution's input, residual and output.
#[derive(Clone, Copy)]
pub(super) struct Extents([usize; 3]);

impl Extents {
    pub fn of(first: &super::Layer<'_>, last: &super::Layer<'_>) -> Extents {
        let (pixels, element) = (last.geometry.out_pixels(), last.element_bytes());
        let (residual, output) = (last.activation.residual_channels, last.geometry.out_channels);
        Extents([first.geometry.in_len() * element, pixels * residual * element, pixels * output * element])
    }

    /// Panics unless the slices are what the raw kernels will assume.
    pub fn check(self, operands: [&[u8]; 3], scratch: &[u8], scratch_bytes: usize) {
        assert_eq!(operands.map(<[u8]>::len), self.0);
        assert!(scratch.len() >= scratch_bytes && (scratch_bytes == 0 || scratch.as_ptr().addr().is_multiple_of(LINE)));
    }
}

/// Hides how an index was computed. The compiler otherwise replaces one index by an increment for each pointer.
#[inline(always)]
pub(super) fn opaque(#[allow(unused_mut)] mut index: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) index, options(pure, nomem, nostack, preserves_flags));
    }
    index
}
