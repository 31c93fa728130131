use std::arch::aarch64::*;

use super::Simd;

/// Four lanes on AArch64.
#[derive(Clone, Copy)]
pub struct Neon(pub(super) ());

impl Simd for Neon {
    const LANES: usize = 4;
    const REGISTERS: usize = 32;
    const FUSED: bool = true;
    const PAIRED: bool = true;
    type F = float32x4_t;
    type I = int32x4_t;

    #[inline(never)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    intrinsics! {
        fn splat(x: f32) -> Self::F { vdupq_n_f32(x) }
        fn add(a: Self::F, b: Self::F) -> Self::F { vaddq_f32(a, b) }
        fn sub(a: Self::F, b: Self::F) -> Self::F { vsubq_f32(a, b) }
        fn mul(a: Self::F, b: Self::F) -> Self::F { vmulq_f32(a, b) }
        fn div(a: Self::F, b: Self::F) -> Self::F { vdivq_f32(a, b) }
        fn mul_add(a: Self::F, b: Self::F, c: Self::F) -> Self::F { vfmaq_f32(c, a, b) }
        fn at_least(x: Self::F, low: Self::F) -> Self::F { vmaxq_f32(x, low) }
        fn at_most(x: Self::F, high: Self::F) -> Self::F { vminq_f32(x, high) }
        fn leak(x: Self::F, slope: Self::F) -> Self::F { vbslq_f32(vcltzq_f32(x), vmulq_f32(x, slope), x) }
        fn zero_nans(x: Self::F) -> Self::F { vbslq_f32(vceqq_f32(x, x), x, vdupq_n_f32(0.0)) }
        fn sum(x: Self::F) -> f32 { vaddvq_f32(x) }
        fn peak(x: Self::F) -> f32 { vmaxvq_f32(x) }
        fn equal_lanes(a: Self::F, b: Self::F) -> u32 {
            vaddvq_u32(vandq_u32(vceqq_f32(a, b), vld1q_u32([1, 2, 4, 8].as_ptr())))
        }
        fn splat_int(x: i32) -> Self::I { vdupq_n_s32(x) }
        fn add_int(a: Self::I, b: Self::I) -> Self::I { vaddq_s32(a, b) }
        fn xor_int(a: Self::I, b: Self::I) -> Self::I { veorq_s32(a, b) }
        fn if_less(a: Self::F, b: Self::F, then: Self::F, otherwise: Self::F) -> Self::F {
            vbslq_f32(vcltq_f32(a, b), then, otherwise)
        }
        fn and_int(a: Self::I, b: Self::I) -> Self::I { vandq_s32(a, b) }
        fn shift_left(x: Self::I, count: u32) -> Self::I { vshlq_s32(x, vdupq_n_s32(count as i32)) }
        fn shift_right(x: Self::I, count: u32) -> Self::I { vshlq_s32(x, vdupq_n_s32(-(count as i32))) }
        fn bits_of(x: Self::F) -> Self::I { vreinterpretq_s32_f32(x) }
        fn float_of_bits(x: Self::I) -> Self::F { vreinterpretq_f32_s32(x) }
        fn to_float(x: Self::I) -> Self::F { vcvtq_f32_s32(x) }
        fn round(x: Self::F) -> Self::I { vcvtnq_s32_f32(x) }
    }

    intrinsics! { unsafe {
        fn load(from: *const f32) -> Self::F { vld1q_f32(from) }
        fn store(to: *mut f32, x: Self::F) { vst1q_f32(to, x) }
        fn load_int(from: *const i32) -> Self::I { vreinterpretq_s32_u8(vld1q_u8(from.cast())) }
        fn load_bytes(from: *const u8) -> Self::I {
            let bytes = vcreate_u8(from.cast::<u32>().read_unaligned().into());
            vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))))
        }
        fn store_words(to: *mut i16, x: Self::I) { vst1_s16(to, vmovn_s32(x)) }
        fn store_bytes(to: *mut u8, x: Self::I) {
            let halves = vmovn_s32(x);
            let bytes = vmovn_s16(vcombine_s16(halves, halves));
            to.cast::<u32>().write_unaligned(vget_lane_u32::<0>(vreinterpret_u32_s8(bytes)))
        }
    }}

    #[inline(always)]
    unsafe fn store_rounded<const N: usize>(self, to: *mut u8, x: [Self::F; N], zero: Self::I) {
        // SAFETY: the token proves the instructions, and the caller vouches for the pointer.
        unsafe {
            // Adding 1.5 * 2^23 leaves the integer in the low bits, at a quarter of the cost of a conversion.
            let rounded =
                |index: usize| vreinterpretq_u16_f32(vaddq_f32(x[index.min(N - 1)], vdupq_n_f32(12_582_912.0)));
            let halves = |first: usize| vreinterpretq_u8_u16(vuzp1q_u16(rounded(first), rounded(first + 1)));
            let bytes = vuzp1q_u8(halves(0), halves(if N > 2 { 2 } else { 0 }));
            let bytes = vaddq_u8(bytes, vdupq_laneq_u8::<0>(vreinterpretq_u8_s32(zero)));
            to.copy_from_nonoverlapping((&raw const bytes).cast(), 4 * N.min(4));
        }
    }
}
