//! The tile of Arm's `smmla`, which multiplies two pixels by two channels over eight bytes.

use std::arch::aarch64::*;
use std::arch::asm;

use tensorite_cpu::simd::{Neon, Token};
use tensorite_cpu::{Isa, Simd, prefetch};

use super::{GemmJob, Run, Tile};
use crate::memory::{LINE, opaque};

/// Bytes of activations in one step.
const OCTET: usize = 8;

/// The pairs of pixels in the tallest tile.
const PAIRS: usize = 4;

/// Made only where the processor has the instruction.
#[derive(Clone, Copy)]
pub(super) struct Octets(Neon);

impl Octets {
    pub fn new(isa: Isa) -> Octets {
        match Token::of(isa) {
            Token::Neon(simd) if isa.has_byte_matrix() => Octets(simd),
            _ => unreachable!("{isa} cannot multiply octets"),
        }
    }
}

/// The intrinsic for this instruction is not stable. The sums are the first pixel's two channels, then the second's.
#[target_feature(enable = "i8mm")]
#[inline]
fn smmla(mut sums: int64x2_t, pixels: int64x2_t, channels: int64x2_t) -> int64x2_t {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!("smmla {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) sums, in(vreg) pixels, in(vreg) channels,
            options(nomem, nostack, preserves_flags));
    }
    sums
}

impl Tile for Octets {
    type Simd = Neon;
    const FLOAT: bool = false;
    const TEMPORARIES: usize = 0;
    const HEIGHTS: [usize; 4] = [8, 8, 6, 4];

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(always)]
    fn enter(self, body: impl FnOnce()) {
        #[target_feature(enable = "i8mm")]
        #[inline(never)]
        fn enabled(body: impl FnOnce()) {
            body();
        }
        // SAFETY: this value proves the instruction.
        unsafe { enabled(body) }
    }

    #[inline(always)]
    unsafe fn sums<const ROWS: usize, const VECTORS: usize>(
        self,
        job: &mut GemmJob<'_>,
        rows: usize,
    ) -> [[float32x4_t; VECTORS]; ROWS] {
        let windows = job.windows.take::<ROWS>(rows);
        // SAFETY: as the caller vouches; runs are whole octets, and this value proves the instructions.
        unsafe {
            let load = |from: *const u8| vreinterpretq_s64_u8(vld1q_u8(from));
            let mut sums = [[[vdupq_n_s64(0); 2]; VECTORS]; PAIRS];
            for vector in 0..VECTORS {
                let bias = load(job.bias.add(16 * vector));
                sums.iter_mut().for_each(|sums| sums[vector] = [vzip1q_s64(bias, bias), vzip2q_s64(bias, bias)]);
            }
            let (mut packed, mut upcoming) = (job.weights, job.upcoming[0]);
            let ahead = if upcoming < job.upcoming[1] { LINE } else { 0 };
            // `$zip` takes an octet from each of two pixels.
            macro_rules! pairs {
                ($pixels:ident, $zip:ident) => {
                    [0, 2, 4, 6].map(|row: usize| $zip($pixels[row.min(ROWS - 1)], $pixels[(row + 1).min(ROWS - 1)]))
                };
            }
            macro_rules! step {
                ($pairs:expr) => {
                    for vector in 0..VECTORS {
                        for half in 0..2 {
                            let channels = load(packed.add(32 * vector + 16 * half));
                            for pair in 0..ROWS.div_ceil(2) {
                                sums[pair][vector][half] = smmla(sums[pair][vector][half], $pairs[pair], channels);
                            }
                        }
                    }
                    packed = packed.add(32 * VECTORS);
                };
            }
            for &Run { start: mut offset, end } in job.runs {
                let whole_end = end - (end - offset) % (2 * OCTET);
                while offset != whole_end {
                    if VECTORS > 1 && ROWS > 1 {
                        prefetch::line::<false>(upcoming);
                        upcoming = upcoming.with_addr(opaque(upcoming.addr().wrapping_add(ahead)));
                    }
                    let pixels = windows.map(|window| load(window.add(offset)));
                    let (first, second) = (pairs!(pixels, vzip1q_s64), pairs!(pixels, vzip2q_s64));
                    step!(first);
                    step!(second);
                    offset = opaque(offset + 2 * OCTET);
                }
                if offset != end {
                    let pixels = windows.map(|window| vreinterpret_s64_u8(vld1_u8(window.add(offset))));
                    let last = pairs!(pixels, vcombine_s64);
                    step!(last);
                }
            }
            job.upcoming[0] = upcoming;
            let mut floats = [[self.0.splat(0.0); VECTORS]; ROWS];
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    let [low, high] = sums[row / 2][vector];
                    let own = if row % 2 == 0 { vzip1q_s64(low, high) } else { vzip2q_s64(low, high) };
                    floats[row][vector] = self.0.to_float(vreinterpretq_s32_s64(own));
                }
            }
            floats
        }
    }
}
