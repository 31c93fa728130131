//! Half precision with x86's conversion instructions. Tails use the portable loop, which gives the same bits.

use std::arch::x86_64::*;

use super::loops::{Run, soft_narrow_half, soft_widen_half};

macro_rules! half_loop {
    ($name:ident, $feature:literal, $lanes:literal, $from:ty => $to:ty, $convert:expr, $tail:ident) => {
        /// The processor must have the feature, and `run` must keep its contract.
        #[target_feature(enable = $feature)]
        pub(super) unsafe fn $name(run: &Run) {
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

half_loop!(widen_8, "avx,f16c", 8, __m128i => __m256, _mm256_cvtph_ps, soft_widen_half);
half_loop!(narrow_8, "avx,f16c", 8, __m256 => __m128i, _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>, soft_narrow_half);
half_loop!(widen_16, "avx512f", 16, __m256i => __m512, _mm512_cvtph_ps, soft_widen_half);
half_loop!(narrow_16, "avx512f", 16, __m512 => __m256i, _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>, soft_narrow_half);
