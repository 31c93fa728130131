//! The forms that 8-bit activations take between kernels, and the one requantization rule.
//!
//! A *code* is an 8-bit value counted from the type's minimum, so that `i8` and `u8` share every kernel.

use tensorite_cpu::{Isa, Simd, dispatch};

use super::memory::Aligned;
use super::{Scaling, Weights8};
use crate::math::ROUNDER;

/// How an element is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    /// An `f32`: the real value, or for quantized data the integer less its zero point.
    Float,
    /// The code in an `i16`.
    Word,
    /// The code in a `u8`, or the code less 128 in an `i8`.
    Byte { signed: bool },
}

impl Encoding {
    pub fn bytes(self) -> usize {
        match self {
            Encoding::Float => 4,
            Encoding::Word => 2,
            Encoding::Byte { .. } => 1,
        }
    }

    /// What to subtract from a code to get the stored integer.
    pub fn offset(self) -> i32 {
        if self == (Encoding::Byte { signed: true }) { 128 } else { 0 }
    }

    /// Fills `to` with the element that means zero, given its code.
    pub fn fill_zero(self, to: &mut [u8], zero_code: u8) {
        match self {
            Encoding::Float => to.fill(0),
            Encoding::Word => bytemuck::cast_slice_mut(to).fill(i16::from(zero_code)),
            Encoding::Byte { .. } => to.fill(zero_code ^ self.offset() as u8),
        }
    }
}

impl Scaling {
    pub(super) fn encoding(self) -> Encoding {
        Encoding::Byte { signed: self.signed }
    }

    pub(super) fn zero_code(self) -> u8 {
        self.zero_point.saturating_add(self.encoding().offset()).clamp(0, 255) as u8
    }
}

/// Rewrites a tensor's own elements (bytes or floats) in the encoding that a dense product reads.
#[inline(always)]
pub(super) fn recode(from: &[u8], stored: Encoding, to: &mut [u8], wanted: Encoding) {
    let flip = (stored.offset() ^ wanted.offset()) as u8;
    match wanted {
        Encoding::Word => by_blocks(from, bytemuck::cast_slice_mut(to), move |byte| i16::from(byte ^ flip)),
        // Even with nothing to flip: `memcpy` takes `rep movsb` for rows, which is slow on AMD's processors.
        _ => by_blocks(from, to, move |byte| byte ^ flip),
    }
}

/// Maps in whole vectors, the last overlapping the one before, since rows are often too short for a loop's own tail.
#[inline(always)]
fn by_blocks<T: Copy + Default>(from: &[u8], to: &mut [T], map: impl Fn(u8) -> T + Copy) {
    const BLOCK: usize = 32;
    let (Some(&last), end) = (from.last_chunk::<BLOCK>(), from.len()) else {
        return to.iter_mut().zip(from).for_each(|(to, &byte)| *to = map(byte));
    };
    // Each block is made in a local, so that no store can seem to change what the next byte needs.
    #[inline(always)]
    fn block<T: Copy + Default>(from: [u8; BLOCK], map: impl Fn(u8) -> T) -> [T; BLOCK] {
        let mut to = [T::default(); BLOCK];
        for index in 0..BLOCK {
            to[index] = map(from[index]);
        }
        to
    }
    for (&from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
        *to = block(from, map);
    }
    to[end - BLOCK..end].copy_from_slice(&block(last, map));
}

/// Some channels of consecutive pixels, in a source and in a target.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub pixels: usize,
    pub channels: usize,
    pub from: *const u8,
    /// Bytes from one pixel to the next.
    pub from_stride: usize,
    pub to: *mut u8,
    pub to_stride: usize,
}

impl Block {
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

/// Turns a tensor's bytes into [`Encoding::Float`].
///
/// # Safety
/// The block is readable and writable, and has at least four channels.
pub(super) unsafe fn centre(isa: Isa, mut block: Block, scaling: Scaling) {
    #[inline(always)]
    fn body<S: Simd>(simd: S, block: Block, scaling: Scaling) {
        // A byte in the low bits of the rounder makes a float that is the rounder plus the byte.
        let bits = simd.splat_int(ROUNDER.to_bits() as i32 | scaling.encoding().offset());
        let zero = simd.splat(ROUNDER + f32::from(scaling.zero_code()));
        block.each_vector(
            S::LANES,
            [1, 4],
            #[inline(always)]
            // SAFETY: the vector lies within the block.
            |from, to, _| unsafe {
                simd.store(to.cast(), simd.sub(simd.float_of_bits(simd.xor_int(simd.load_bytes(from), bits)), zero));
            },
        );
    }
    let lanes = isa.lanes();
    if block.from_stride == block.channels
        && block.to_stride == 4 * block.channels
        && block.pixels * block.channels >= lanes
    {
        // Dense on both sides: the pixels' borders do not matter.
        let (len, whole) = (block.pixels * block.channels, block);
        let vectors = Block { pixels: len / lanes, channels: lanes, from_stride: lanes, to_stride: 4 * lanes, ..block };
        dispatch!(isa, simd => body(simd, vectors, scaling));
        let last = len - lanes;
        block =
            Block { pixels: 1, from: whole.from.wrapping_add(last), to: whole.to.wrapping_add(4 * last), ..vectors };
    }
    dispatch!(isa.narrowed_to(block.channels), simd => body(simd, block, scaling));
}

/// Scales sums in `f32`, clamps them, and rounds to nearest even.
pub(super) struct Requantizer {
    scales: Aligned,
    /// The limits of the result, less its zero point.
    limits: [f32; 2],
    zero_code: i32,
}

impl Requantizer {
    pub fn new(
        channels: usize,
        input: Scaling,
        weights: Weights8<'_>,
        output: Scaling,
        clamp: [f32; 2],
    ) -> Requantizer {
        let zero_code = i32::from(output.zero_code());
        let (lowest, highest) = (-zero_code as f32, (255 - zero_code) as f32);
        // Sums are finite, so with finite scales nothing is ever NaN.
        let scale = |channel| Some(input.scale * weights.scale(channel) / output.scale).filter(|x| x.is_finite());
        Requantizer {
            scales: Aligned::per_channel(channels, |channel| scale(channel).unwrap_or(0.0)),
            limits: clamp.map(|limit| (limit / output.scale).round().max(lowest).min(highest)),
            zero_code,
        }
    }

    /// Writes the sums of `ROWS` pixels, whose first vector starts at `channel`.
    ///
    /// # Safety
    /// Each vector starts at one of the layer's channels, and `to` is writable. Words go in whole vectors.
    #[inline(always)]
    pub unsafe fn write<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        sums: &[[S::F; VECTORS]; ROWS],
        channel: usize,
        to: Spot,
    ) {
        let (low, high) = (simd.splat(self.limits[0]), simd.splat(self.limits[1]));
        let (rounder, zero) = (simd.splat(ROUNDER), simd.splat_int(self.zero_code - to.encoding.offset()));
        let scales = self.scales.as_ptr::<f32>().wrapping_add(channel);
        macro_rules! each_vector {
            ($type:ty, |$at:ident, $x:ident, $count:pat_param| $store:expr) => {
                unroll!(vector < VECTORS, among [0 1 2 3] => {
                    let scale = simd.load(scales.add(vector * S::LANES));
                    let $count = if vector + 1 < VECTORS { S::LANES } else { to.last_lanes };
                    unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
                        if row < to.pixels {
                            let $at = to.start.add(row * to.stride).cast::<$type>().add(vector * S::LANES);
                            let $x = simd.at_most(simd.at_least(simd.mul(sums[row][vector], scale), low), high);
                            $store;
                        }
                    });
                })
            };
        }
        // SAFETY: per-channel values can be read a whole vector at a time; the caller vouches for the rest.
        unsafe {
            match to.encoding {
                Encoding::Float => {
                    each_vector!(f32, |at, x, count| simd.store_first(
                        at,
                        simd.sub(simd.add(x, rounder), rounder),
                        count
                    ))
                }
                Encoding::Word => each_vector!(i16, |at, x, _| simd.store_words(at, simd.add_int(simd.round(x), zero))),
                Encoding::Byte { .. } => {
                    each_vector!(u8, |at, x, count| simd.store_first_bytes(
                        at,
                        simd.add_int(simd.round(x), zero),
                        count
                    ))
                }
            }
        }
    }
}

/// Where a few vectors of a few pixels go.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub start: *mut u8,
    /// Bytes from one pixel to the next.
    pub stride: usize,
    pub encoding: Encoding,
    pub pixels: usize,
    /// The channels in each pixel's last vector.
    pub last_lanes: usize,
}
