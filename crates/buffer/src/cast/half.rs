//! Half precision with the processor's conversions. Tails use the portable loop, which gives the same bits.

use super::loops::{Run, soft_narrow_half, soft_widen_half};

macro_rules! half_loop {
    ($name:ident, $feature:literal, $lanes:literal, $from:ty => $to:ty, $convert:expr, $tail:ident) => {
        /// The processor must have the feature, and `run` must keep its contract.
        #[target_feature(enable = $feature)]
        pub unsafe fn $name(run: &Run) {
            let (from, to, vectors) = (run.from.cast::<$from>(), run.to.cast::<$to>(), run.count / $lanes);
            // SAFETY: whole vectors and the tail together cover `run.count` elements.
            unsafe {
                for index in 0..vectors {
                    to.add(index).write_unaligned($convert(from.add(index).read_unaligned()));
                }
                if let count @ 1.. = run.count % $lanes {
                    $tail(&Run { from: from.add(vectors).cast(), to: to.add(vectors).cast(), count, ..*run });
                }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    half_loop!(widen_8, "avx,f16c", 8, __m128i => __m256, _mm256_cvtph_ps, soft_widen_half);
    half_loop!(narrow_8, "avx,f16c", 8, __m256 => __m128i, _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>, soft_narrow_half);
    half_loop!(widen_16, "avx512f", 16, __m256i => __m512, _mm512_cvtph_ps, soft_widen_half);
    half_loop!(narrow_16, "avx512f", 16, __m512 => __m256i, _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>, soft_narrow_half);
}

/// The intrinsics for these instructions need the `f16` type, which is not stable.
#[cfg(target_arch = "aarch64")]
pub(super) mod neon {
    use std::arch::aarch64::*;
    use std::arch::asm;

    use super::*;

    #[inline(always)]
    fn widened(halves: uint16x8_t) -> [float32x4_t; 2] {
        let (low, high);
        // SAFETY: the instructions touch only these registers.
        unsafe {
            asm!("fcvtl {0:v}.4s, {2:v}.4h", "fcvtl2 {1:v}.4s, {2:v}.8h", out(vreg) low, lateout(vreg) high,
                in(vreg) halves, options(pure, nomem, nostack));
        }
        [low, high]
    }

    #[inline(always)]
    fn narrowed([low, high]: [float32x4_t; 2]) -> uint16x8_t {
        let halves;
        // SAFETY: the instructions touch only these registers.
        unsafe {
            asm!("fcvtn {0:v}.4h, {1:v}.4s", "fcvtn2 {0:v}.8h, {2:v}.4s", out(vreg) halves, in(vreg) low,
                in(vreg) high, options(pure, nomem, nostack));
        }
        halves
    }

    half_loop!(widen, "neon", 8, uint16x8_t => [float32x4_t; 2], widened, soft_widen_half);
    half_loop!(narrow, "neon", 8, [float32x4_t; 2] => uint16x8_t, narrowed, soft_narrow_half);
}
