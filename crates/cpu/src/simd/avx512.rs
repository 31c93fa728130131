use std::arch::x86_64::*;

use super::Simd;

/// Sixteen lanes, with masked tails.
#[derive(Clone, Copy)]
pub struct Avx512(pub(super) ());

impl Simd for Avx512 {
    const LANES: usize = 16;
    const REGISTERS: usize = 32;
    const FUSED: bool = true;
    type F = __m512;
    type I = __m512i;

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
        #[inline(never)]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the token proves the instructions.
        unsafe { enabled(body) }
    }

    intrinsics! {
        fn splat(x: f32) -> Self::F { _mm512_set1_ps(x) }
        fn add(a: Self::F, b: Self::F) -> Self::F { _mm512_add_ps(a, b) }
        fn sub(a: Self::F, b: Self::F) -> Self::F { _mm512_sub_ps(a, b) }
        fn mul(a: Self::F, b: Self::F) -> Self::F { _mm512_mul_ps(a, b) }
        fn div(a: Self::F, b: Self::F) -> Self::F { _mm512_div_ps(a, b) }
        fn mul_add(a: Self::F, b: Self::F, c: Self::F) -> Self::F { _mm512_fmadd_ps(a, b, c) }
        fn mul_add_in_place(a: Self::F, b: Self::F, sum: Self::F) -> Self::F { mul_add_in_place(a, b, sum) }
        fn in_order(x: Self::F) -> Self::F { in_order(x) }
        // These two return their second operand when either is NaN.
        fn at_least(x: Self::F, low: Self::F) -> Self::F { _mm512_max_ps(low, x) }
        fn at_most(x: Self::F, high: Self::F) -> Self::F { _mm512_min_ps(high, x) }
        fn leak(x: Self::F, slope: Self::F) -> Self::F {
            _mm512_mask_mul_ps(x, _mm512_cmp_ps_mask::<_CMP_LT_OQ>(x, _mm512_setzero_ps()), x, slope)
        }
        fn if_less(a: Self::F, b: Self::F, then: Self::F, otherwise: Self::F) -> Self::F {
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b), otherwise, then)
        }
        fn swap_neighbours(x: Self::F) -> Self::F { _mm512_permute_ps::<0b10_11_00_01>(x) }
        fn estimate_inverse_root(x: Self::F) -> Option<Self::F> { Some(_mm512_rsqrt14_ps(x)) }
        fn zero_nans(x: Self::F) -> Self::F { _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_ORD_Q>(x, x), x) }
        fn sum(x: Self::F) -> f32 { _mm512_reduce_add_ps(x) }
        fn peak(x: Self::F) -> f32 { _mm512_reduce_max_ps(x) }
        fn equal_lanes(a: Self::F, b: Self::F) -> u32 { _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(a, b).into() }
        fn splat_int(x: i32) -> Self::I { _mm512_set1_epi32(x) }
        fn add_int(a: Self::I, b: Self::I) -> Self::I { _mm512_add_epi32(a, b) }
        fn xor_int(a: Self::I, b: Self::I) -> Self::I { _mm512_xor_si512(a, b) }
        fn and_int(a: Self::I, b: Self::I) -> Self::I { _mm512_and_si512(a, b) }
        fn shift_left(x: Self::I, count: u32) -> Self::I { _mm512_sllv_epi32(x, _mm512_set1_epi32(count as i32)) }
        fn shift_right(x: Self::I, count: u32) -> Self::I { _mm512_srav_epi32(x, _mm512_set1_epi32(count as i32)) }
        fn bits_of(x: Self::F) -> Self::I { _mm512_castps_si512(x) }
        fn float_of_bits(x: Self::I) -> Self::F { _mm512_castsi512_ps(x) }
        fn to_float(x: Self::I) -> Self::F { _mm512_cvtepi32_ps(x) }
        fn round(x: Self::F) -> Self::I { _mm512_cvtps_epi32(x) }
    }

    intrinsics! { unsafe {
        fn load(from: *const f32) -> Self::F { _mm512_loadu_ps(from) }
        fn store(to: *mut f32, x: Self::F) { _mm512_storeu_ps(to, x) }
        fn load_int(from: *const i32) -> Self::I { _mm512_loadu_si512(from.cast()) }
        fn load_bytes(from: *const u8) -> Self::I { _mm512_cvtepu8_epi32(_mm_loadu_si128(from.cast())) }
        fn store_words(to: *mut i16, x: Self::I) {
            _mm256_storeu_si256(to.cast(), _mm512_cvtepi32_epi16(x))
        }
        fn store_bytes(to: *mut u8, x: Self::I) { _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(x)) }
        fn load_first(from: *const f32, count: usize) -> Self::F { _mm512_maskz_loadu_ps(first(count), from) }
        fn store_first(to: *mut f32, x: Self::F, count: usize) { _mm512_mask_storeu_ps(to, first(count), x) }
        fn load_first_bytes(from: *const u8, count: usize) -> Self::I {
            _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first(count), from.cast()))
        }
        fn store_first_bytes(to: *mut u8, x: Self::I, count: usize) {
            _mm512_mask_cvtepi32_storeu_epi8(to.cast(), first(count), x)
        }
    }}
}

#[inline(always)]
fn first(count: usize) -> __mmask16 {
    ((1u32 << count) - 1) as __mmask16
}

#[target_feature(enable = "avx512f")]
#[inline]
fn mul_add_in_place(a: __m512, b: __m512, mut sum: __m512) -> __m512 {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        std::arch::asm!(
            "vfmadd231ps {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b,
            options(nomem, nostack, preserves_flags),
        );
    }
    sum
}

#[target_feature(enable = "avx512f")]
#[inline]
fn in_order(mut x: __m512) -> __m512 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(zmm_reg) x, options(nomem, nostack, preserves_flags)) };
    x
}
