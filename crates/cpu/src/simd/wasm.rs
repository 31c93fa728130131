use std::arch::wasm32::*;

use super::Simd;

/// Four lanes in WebAssembly. A module cannot ask which instructions it may use, so the build decides on relaxed SIMD.
#[derive(Clone, Copy)]
pub struct Wasm(pub(super) ());

impl Simd for Wasm {
    const LANES: usize = 4;
    /// Those of x86, since the same module runs everywhere.
    const REGISTERS: usize = 16;
    /// There is no scalar multiply-add, and the relaxed one for vectors may round twice.
    const FUSED: bool = false;
    type F = v128;
    type I = v128;

    #[inline(never)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    intrinsics! {
        fn splat(x: f32) -> v128 { f32x4_splat(x) }
        fn add(a: v128, b: v128) -> v128 { f32x4_add(a, b) }
        fn sub(a: v128, b: v128) -> v128 { f32x4_sub(a, b) }
        fn mul(a: v128, b: v128) -> v128 { f32x4_mul(a, b) }
        fn div(a: v128, b: v128) -> v128 { f32x4_div(a, b) }
        fn mul_add(a: v128, b: v128, c: v128) -> v128 {
            if cfg!(target_feature = "relaxed-simd") { f32x4_relaxed_madd(a, b, c) } else { f32x4_add(f32x4_mul(a, b), c) }
        }
        // These two return their first operand when either is NaN, and are one instruction on x86.
        fn at_least(x: v128, low: v128) -> v128 { f32x4_pmax(x, low) }
        fn at_most(x: v128, high: v128) -> v128 { f32x4_pmin(x, high) }
        fn leak(x: v128, slope: v128) -> v128 {
            let (scaled, negative) = (f32x4_mul(x, slope), i32x4_shr(x, 31));
            if cfg!(target_feature = "relaxed-simd") {
                i32x4_relaxed_laneselect(scaled, x, negative)
            } else {
                v128_bitselect(scaled, x, negative)
            }
        }
        fn zero_nans(x: v128) -> v128 { v128_and(x, f32x4_eq(x, x)) }
        fn sum(x: v128) -> f32 {
            let two = f32x4_add(x, i32x4_shuffle::<2, 3, 2, 3>(x, x));
            f32x4_extract_lane::<0>(two) + f32x4_extract_lane::<1>(two)
        }
        fn peak(x: v128) -> f32 {
            let two = f32x4_pmax(x, i32x4_shuffle::<2, 3, 2, 3>(x, x));
            f32x4_extract_lane::<0>(f32x4_pmax(two, i32x4_shuffle::<1, 1, 1, 1>(two, two)))
        }
        fn equal_lanes(a: v128, b: v128) -> u32 { i32x4_bitmask(f32x4_eq(a, b)).into() }
        fn splat_int(x: i32) -> v128 { i32x4_splat(x) }
        fn add_int(a: v128, b: v128) -> v128 { i32x4_add(a, b) }
        fn xor_int(a: v128, b: v128) -> v128 { v128_xor(a, b) }
        fn float_of_bits(x: v128) -> v128 { x }
        fn to_float(x: v128) -> v128 { f32x4_convert_i32x4(x) }
        // Adding 1.5 * 2²³ leaves the integer in the low bits. The instruction that converts is seven on x86.
        fn round(x: v128) -> v128 {
            let shift = f32x4_splat(12_582_912.0);
            i32x4_sub(f32x4_add(x, shift), shift)
        }
    }

    intrinsics! { unsafe {
        fn load(from: *const f32) -> v128 { v128_load(from.cast()) }
        fn store(to: *mut f32, x: v128) { v128_store(to.cast(), x) }
        fn load_first(from: *const f32, count: usize) -> v128 {
            match count {
                4 => v128_load(from.cast()),
                3 => v128_load32_lane::<2>(v128_load64_zero(from.cast()), from.add(2).cast()),
                2 => v128_load64_zero(from.cast()),
                1 => v128_load32_zero(from.cast()),
                _ => f32x4_splat(0.0),
            }
        }
        fn store_first(to: *mut f32, x: v128, count: usize) {
            if count == 4 {
                return v128_store(to.cast(), x);
            }
            let mut rest = x;
            if count & 2 != 0 {
                v128_store64_lane::<0>(x, to.cast());
                rest = i32x4_shuffle::<2, 3, 2, 3>(x, x);
            }
            if count & 1 != 0 {
                v128_store32_lane::<0>(rest, to.add(count & 2).cast());
            }
        }
        fn load_int(from: *const i32) -> v128 { v128_load(from.cast()) }
        fn load_bytes(from: *const u8) -> v128 {
            u32x4_extend_low_u16x8(u16x8_extend_low_u8x16(v128_load32_zero(from.cast())))
        }
        fn store_words(to: *mut i16, x: v128) { v128_store64_lane::<0>(i16x8_narrow_i32x4(x, x), to.cast()) }
        fn store_bytes(to: *mut u8, x: v128) {
            v128_store32_lane::<0>(i8x16_swizzle(x, i32x4_splat(0x0c08_0400)), to.cast())
        }
    }}
}
