//! Integer dot products for WebAssembly.
//!
//! Relaxed SIMD multiplies whole bytes as the processor does: an engine picks one of a few meanings, and keeps to it.
//! So the instructions are tried once, and the weights are stored to suit what they turn out to do.

use std::arch::wasm32::*;
use std::hint::black_box;
use std::sync::OnceLock;

use tensorite_cpu::Simd;
use tensorite_cpu::simd::Wasm;

use super::{Dot, FromDot, Storage};

const WORDS: u8 = 0;
const NARROW_WORDS: u8 = 1;
/// Four bytes into a sum at once: `sdot` or VNNI.
const QUADS: u8 = 2;
/// Two bytes into 16 bits, which saturate: x86's `pmaddubsw`.
const PAIRS: u8 = 3;

const RELAXED: bool = cfg!(target_feature = "relaxed-simd");

/// The vector is of 16-bit ones. As a value it stays in a register, where a constant would be loaded for each product.
#[derive(Clone, Copy)]
struct Integer<const STORAGE: u8>(Wasm, v128);

pub(super) fn choose<T: FromDot>(simd: Wasm, storage: Storage) -> T {
    let ones = black_box(i16x8_splat(1));
    match storage {
        Storage::Words => T::from_dot(Integer::<WORDS>(simd, ones)),
        Storage::NarrowWords => T::from_dot(Integer::<NARROW_WORDS>(simd, ones)),
        Storage::Bytes | Storage::SignedBytes if RELAXED => T::from_dot(Integer::<QUADS>(simd, ones)),
        Storage::BoundedBytes if RELAXED => T::from_dot(Integer::<PAIRS>(simd, ones)),
        _ => unreachable!("only relaxed SIMD multiplies bytes"),
    }
}

/// The storage that this engine's byte products are exact for, if any.
pub(super) fn bytes() -> Option<(Storage, f32)> {
    static FOUND: OnceLock<Option<(Storage, f32)>> = OnceLock::new();
    if !RELAXED {
        return None;
    }
    *FOUND.get_or_init(|| {
        // Each pair of these products overflows 16 bits, whether the activations count as signed or not.
        let (lowest, zero) = (black_box(i8x16_splat(-128)), i32x4_splat(0));
        let activations = black_box(u32x4(0x8080_8080, 0xffff_ffff, 0, 0));
        let sums: [i32; 4] = bytemuck::cast(i32x4_relaxed_dot_i8x16_i7x16_add(lowest, activations, zero));
        let pairs = i16x8_relaxed_dot_i8x16_i7x16(black_box(i8x16_splat(-64)), activations);
        match (sums, i16x8_extract_lane::<2>(pairs)) {
            ([65536, 512, ..], _) => Some((Storage::SignedBytes, 2.0)),
            ([-65536, -130560, ..], _) => Some((Storage::Bytes, 2.0)),
            (_, -32640) => Some((Storage::BoundedBytes, 4.0 / 3.0)),
            _ => None,
        }
    })
}

impl<const STORAGE: u8> Dot for Integer<STORAGE> {
    type Simd = Wasm;
    type Operand = v128;
    type Sum = v128;
    const WEIGHT_BYTES: usize = if STORAGE == NARROW_WORDS { 8 } else { 16 };
    const INT4_STEPS: usize = match STORAGE {
        WORDS => 4,
        NARROW_WORDS => 0,
        _ => 2,
    };

    #[inline(always)]
    fn simd(self) -> Wasm {
        self.0
    }

    #[inline(always)]
    unsafe fn bias(self, from: *const u8) -> v128 {
        // SAFETY: the caller vouches for the pointer.
        unsafe { v128_load(from.cast()) }
    }

    #[inline(always)]
    unsafe fn weights(self, from: *const u8) -> v128 {
        // SAFETY: the caller vouches for the pointer.
        unsafe { if STORAGE == NARROW_WORDS { i16x8_load_extend_i8x8(from.cast()) } else { v128_load(from.cast()) } }
    }

    #[inline(always)]
    fn broadcast(self, step: i32) -> v128 {
        i32x4_splat(step)
    }

    #[inline(always)]
    fn accumulate(self, sum: v128, activations: v128, weights: v128) -> v128 {
        match STORAGE {
            QUADS => i32x4_relaxed_dot_i8x16_i7x16_add(weights, activations, sum),
            PAIRS => i32x4_add(sum, i32x4_dot_i16x8(i16x8_relaxed_dot_i8x16_i7x16(weights, activations), self.1)),
            _ => i32x4_add(sum, i32x4_dot_i16x8(activations, weights)),
        }
    }

    #[inline(always)]
    fn floats(self, sum: v128) -> v128 {
        self.0.to_float(sum)
    }

    #[inline(always)]
    fn unpack_int4(self, packed: v128, step: usize) -> v128 {
        let raised = v128_xor(packed, u8x16_splat(0x88));
        v128_and(u32x4_shr(raised, 4 * step as u32), if STORAGE == WORDS { u16x8_splat(15) } else { u8x16_splat(15) })
    }
}
