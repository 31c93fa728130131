use std::arch::x86_64::*;

use super::Simd;

/// Eight lanes.
#[derive(Clone, Copy)]
pub struct Avx2(pub(super) ());

impl Simd for Avx2 {
    const LANES: usize = 8;
    const REGISTERS: usize = 16;
    const FUSED: bool = true;
    type F = __m256;
    type I = __m256i;

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi2,popcnt")]
        #[inline(never)]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the token proves the instructions.
        unsafe { enabled(body) }
    }

    intrinsics! {
        fn splat(x: f32) -> Self::F { _mm256_set1_ps(x) }
        fn add(a: Self::F, b: Self::F) -> Self::F { _mm256_add_ps(a, b) }
        fn sub(a: Self::F, b: Self::F) -> Self::F { _mm256_sub_ps(a, b) }
        fn mul(a: Self::F, b: Self::F) -> Self::F { _mm256_mul_ps(a, b) }
        fn div(a: Self::F, b: Self::F) -> Self::F { _mm256_div_ps(a, b) }
        fn mul_add(a: Self::F, b: Self::F, c: Self::F) -> Self::F { _mm256_fmadd_ps(a, b, c) }
        // These two return their second operand when either is NaN.
        fn at_least(x: Self::F, low: Self::F) -> Self::F { _mm256_max_ps(low, x) }
        fn at_most(x: Self::F, high: Self::F) -> Self::F { _mm256_min_ps(high, x) }
        fn leak(x: Self::F, slope: Self::F) -> Self::F { _mm256_blendv_ps(x, _mm256_mul_ps(x, slope), x) }
        fn sum(x: Self::F) -> f32 {
            let four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps::<1>(x));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }
        fn peak(x: Self::F) -> f32 {
            let four = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps::<1>(x));
            let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
        }
        fn equal_lanes(a: Self::F, b: Self::F) -> u32 { _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_EQ_OQ>(a, b)) as u32 }
        fn splat_int(x: i32) -> Self::I { _mm256_set1_epi32(x) }
        fn add_int(a: Self::I, b: Self::I) -> Self::I { _mm256_add_epi32(a, b) }
        fn xor_int(a: Self::I, b: Self::I) -> Self::I { _mm256_xor_si256(a, b) }
        fn float_of_bits(x: Self::I) -> Self::F { _mm256_castsi256_ps(x) }
        fn to_float(x: Self::I) -> Self::F { _mm256_cvtepi32_ps(x) }
        fn round(x: Self::F) -> Self::I { _mm256_cvtps_epi32(x) }
    }

    intrinsics! { unsafe {
        fn load(from: *const f32) -> Self::F { _mm256_loadu_ps(from) }
        fn store(to: *mut f32, x: Self::F) { _mm256_storeu_ps(to, x) }
        fn load_first(from: *const f32, count: usize) -> Self::F {
            if count == 8 { _mm256_loadu_ps(from) } else {
                let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
                _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), lanes))
            }
        }
        // A masked store takes AMD's processors a dozen cycles.
        fn store_first(to: *mut f32, x: Self::F, count: usize) {
            if count == 8 {
                return _mm256_storeu_ps(to, x);
            }
            let mut rest = _mm256_castps256_ps128(x);
            if count & 4 != 0 {
                _mm_storeu_ps(to, rest);
                rest = _mm256_extractf128_ps::<1>(x);
            }
            if count & 2 != 0 {
                _mm_storel_epi64(to.add(count & 4).cast(), _mm_castps_si128(rest));
                rest = _mm_movehl_ps(rest, rest);
            }
            if count & 1 != 0 {
                _mm_store_ss(to.add(count & 6), rest);
            }
        }
        fn load_int(from: *const i32) -> Self::I { _mm256_loadu_si256(from.cast()) }
        fn load_bytes(from: *const u8) -> Self::I { _mm256_cvtepu8_epi32(_mm_loadl_epi64(from.cast())) }
        fn store_words(to: *mut i16, x: Self::I) {
            _mm_storeu_si128(to.cast(), _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256::<1>(x)))
        }
        fn store_bytes(to: *mut u8, x: Self::I) {
            let low_bytes = _mm256_shuffle_epi8(x, _mm256_set1_epi32(0x0c08_0400));
            let both = _mm_unpacklo_epi32(_mm256_castsi256_si128(low_bytes), _mm256_extracti128_si256::<1>(low_bytes));
            _mm_storel_epi64(to.cast(), both)
        }
    }}
}
