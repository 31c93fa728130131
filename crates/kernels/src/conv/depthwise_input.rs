//! Turns the input of a quantized or hybrid depthwise layer into the floats that its kernel reads.

use tensorite_cpu::{Isa, Simd, dispatch};

use crate::math::ROUNDER;
use crate::matmul::hybrid::ItemScale;
use crate::matmul::quantization::Scaling;

/// Some channels of consecutive pixels, in a source and in a target.
#[derive(Clone, Copy)]
pub(super) struct PixelCopy {
    pub pixels: usize,
    pub channels: usize,
    pub from: *const u8,
    /// Bytes from one pixel to the next.
    pub from_stride: usize,
    pub to: *mut u8,
    pub to_stride: usize,
}

impl PixelCopy {
    /// Calls `step(from, to, channel)` on whole vectors that cover each pixel, the last overlapping the one before.
    #[inline(always)]
    pub fn each_vector(self, lanes: usize, sizes: [usize; 2], step: impl Fn(*const u8, *mut u8, usize)) {
        let last = self.channels - lanes;
        for channel in (0..self.channels).step_by(lanes).map(|channel| channel.min(last)) {
            let (mut from, mut to) =
                (self.from.wrapping_add(channel * sizes[0]), self.to.wrapping_add(channel * sizes[1]));
            for _ in 0..self.pixels {
                step(from, to, channel);
                (from, to) = (from.wrapping_add(self.from_stride), to.wrapping_add(self.to_stride));
            }
        }
    }
}

/// Turns a tensor's bytes into floats, less their zero point.
///
/// # Safety
/// The copy is readable and writable, and has at least four channels.
pub(super) unsafe fn centre(isa: Isa, mut copy: PixelCopy, scaling: Scaling) {
    #[inline(always)]
    fn body<S: Simd>(simd: S, copy: PixelCopy, scaling: Scaling) {
        // A byte in the low bits of the rounder makes a float that is the rounder plus the byte.
        let bits = simd.splat_int(ROUNDER.to_bits() as i32 | scaling.encoding().offset());
        let zero = simd.splat(ROUNDER + f32::from(scaling.zero_u8()));
        copy.each_vector(
            S::LANES,
            [1, 4],
            #[inline(always)]
            // SAFETY: the vector lies within the copy.
            |from, to, _| unsafe {
                simd.store(to.cast(), simd.sub(simd.float_of_bits(simd.xor_int(simd.load_bytes(from), bits)), zero));
            },
        );
    }
    let lanes = isa.lanes();
    if copy.from_stride == copy.channels && copy.to_stride == 4 * copy.channels && copy.pixels * copy.channels >= lanes
    {
        // Dense on both sides: the pixels' borders do not matter.
        let (len, whole) = (copy.pixels * copy.channels, copy);
        let vectors =
            PixelCopy { pixels: len / lanes, channels: lanes, from_stride: lanes, to_stride: 4 * lanes, ..copy };
        dispatch!(isa, simd => body(simd, vectors, scaling));
        let last = len - lanes;
        copy = PixelCopy {
            pixels: 1,
            from: whole.from.wrapping_add(last),
            to: whole.to.wrapping_add(4 * last),
            ..vectors
        };
    }
    dispatch!(isa.narrowed_to(copy.channels), simd => body(simd, copy, scaling));
}

/// Copies floats, rounded as quantizing would. A depthwise layer then runs on them, since it gains nothing from integers.
///
/// # Safety
/// The copy is readable and writable, and has at least four channels.
pub(super) unsafe fn round(isa: Isa, copy: PixelCopy, item: ItemScale) {
    #[inline(always)]
    fn body<S: Simd>(simd: S, copy: PixelCopy, item: ItemScale) {
        let [factor, scale, rounder] = [simd.splat(item.factor), simd.splat(item.scale), simd.splat(ROUNDER)];
        let (lowest, highest) = (simd.splat(-item.zero_u8), simd.splat(255.0 - item.zero_u8));
        copy.each_vector(
            S::LANES,
            [4, 4],
            #[inline(always)]
            // SAFETY: the vector lies within the copy.
            |from, to, _| unsafe {
                let x = simd.at_most(simd.at_least(simd.mul(simd.load(from.cast()), factor), lowest), highest);
                simd.store(to.cast(), simd.mul(simd.sub(simd.add(x, rounder), rounder), scale));
            },
        );
    }
    dispatch!(isa.narrowed_to(copy.channels), simd => body(simd, copy, item));
}
