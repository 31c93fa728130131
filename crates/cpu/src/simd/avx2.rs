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
        fn mul_add_in_place(a: Self::F, b: Self::F, sum: Self::F) -> Self::F { mul_add_in_place(a, b, sum) }
        fn in_order(x: Self::F) -> Self::F { in_order(x) }
        // These two return their second operand when either is NaN.
        fn at_least(x: Self::F, low: Self::F) -> Self::F { _mm256_max_ps(low, x) }
        fn at_most(x: Self::F, high: Self::F) -> Self::F { _mm256_min_ps(high, x) }
        fn leak(x: Self::F, slope: Self::F) -> Self::F { _mm256_blendv_ps(x, _mm256_mul_ps(x, slope), x) }
        fn if_less(a: Self::F, b: Self::F, then: Self::F, otherwise: Self::F) -> Self::F {
            _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps::<_CMP_LT_OQ>(a, b))
        }
        fn swap_neighbours(x: Self::F) -> Self::F { _mm256_permute_ps::<0b10_11_00_01>(x) }
        fn estimate_inverse_root(x: Self::F) -> Option<Self::F> { Some(_mm256_rsqrt_ps(x)) }
        fn zero_nans(x: Self::F) -> Self::F { _mm256_and_ps(x, _mm256_cmp_ps::<_CMP_ORD_Q>(x, x)) }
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
        fn and_int(a: Self::I, b: Self::I) -> Self::I { _mm256_and_si256(a, b) }
        fn shift_left(x: Self::I, count: u32) -> Self::I { _mm256_sllv_epi32(x, _mm256_set1_epi32(count as i32)) }
        fn shift_right(x: Self::I, count: u32) -> Self::I { _mm256_srav_epi32(x, _mm256_set1_epi32(count as i32)) }
        fn bits_of(x: Self::F) -> Self::I { _mm256_castps_si256(x) }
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

    #[inline(always)]
    unsafe fn store_rounded<const N: usize>(self, to: *mut u8, x: [Self::F; N], zero: Self::I) {
        // SAFETY: the token proves the instructions, and the caller vouches for the pointer.
        unsafe {
            let (low_bytes, zeros) = (_mm256_set1_epi16(0xff), _mm256_broadcastb_epi8(_mm256_castsi256_si128(zero)));
            macro_rules! halves {
                ($first:literal) => {{
                    let (a, b) = (self.round(x[$first.min(N - 1)]), self.round(x[($first + 1).min(N - 1)]));
                    _mm256_and_si256(_mm256_packs_epi32(a, b), low_bytes)
                }};
            }
            let bytes = _mm256_add_epi8(_mm256_packus_epi16(halves!(0usize), halves!(2usize)), zeros);
            let bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            to.copy_from_nonoverlapping((&raw const bytes).cast(), 8 * N.min(4));
        }
    }
}

#[target_feature(enable = "avx2,fma")]
#[inline]
fn mul_add_in_place(a: __m256, b: __m256, mut sum: __m256) -> __m256 {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        std::arch::asm!(
            "vfmadd231ps {}, {}, {}", inout(ymm_reg) sum, in(ymm_reg) a, in(ymm_reg) b,
            options(nomem, nostack, preserves_flags),
        );
    }
    sum
}

#[target_feature(enable = "avx2")]
#[inline]
fn in_order(mut x: __m256) -> __m256 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) x, options(nomem, nostack, preserves_flags)) };
    x
}
