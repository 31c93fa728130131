//! Integer dot products for AArch64.

use std::arch::aarch64::*;
use std::arch::asm;

use tensorite_cpu::Simd;
use tensorite_cpu::simd::Neon;

use super::{Dot, FromDot, Storage};

const WORDS: u8 = 0;
const NARROW_WORDS: u8 = 1;
const BYTES: u8 = 2;

/// Made with `BYTES` only where the processor has `sdot`.
#[derive(Clone, Copy)]
struct Integer<const STORAGE: u8>(Neon);

pub(super) fn choose<T: FromDot>(simd: Neon, storage: Storage, has_sdot: bool) -> T {
    match storage {
        Storage::Words => T::from_dot(Integer::<WORDS>(simd)),
        Storage::NarrowWords => T::from_dot(Integer::<NARROW_WORDS>(simd)),
        _ => {
            assert!(has_sdot && storage == Storage::SignedBytes);
            T::from_dot(Integer::<BYTES>(simd))
        }
    }
}

/// The intrinsic for this instruction is not stable.
#[target_feature(enable = "dotprod")]
#[inline]
fn sdot(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) sum, in(vreg) a, in(vreg) b, options(pure, nomem, nostack));
    }
    sum
}

impl<const STORAGE: u8> Dot for Integer<STORAGE> {
    type Simd = Neon;
    type Operand = int32x4_t;
    type Sum = int32x4_t;
    const WEIGHT_BYTES: usize = if STORAGE == NARROW_WORDS { 8 } else { 16 };
    const INT4_STEPS: usize = match STORAGE {
        BYTES => 2,
        WORDS => 4,
        _ => 0,
    };

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "dotprod")]
        #[inline(never)]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: this value proves the instruction.
        if STORAGE == BYTES { unsafe { enabled(body) } } else { self.0.enter(body) }
    }

    #[inline(always)]
    unsafe fn bias(self, from: *const u8) -> int32x4_t {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.0.load_int(from.cast()) }
    }

    #[inline(always)]
    unsafe fn weights(self, from: *const u8) -> int32x4_t {
        // SAFETY: the caller vouches for the pointer.
        unsafe {
            if STORAGE == NARROW_WORDS {
                vreinterpretq_s32_s16(vmovl_s8(vld1_s8(from.cast())))
            } else {
                self.bias(from)
            }
        }
    }

    #[inline(always)]
    fn broadcast(self, step: i32) -> int32x4_t {
        self.0.splat_int(step)
    }

    #[inline(always)]
    fn accumulate(self, sum: int32x4_t, activations: int32x4_t, weights: int32x4_t) -> int32x4_t {
        // SAFETY: this value proves the instructions.
        unsafe {
            if STORAGE == BYTES {
                return sdot(sum, activations, weights);
            }
            let (a, b) = (vreinterpretq_s16_s32(activations), vreinterpretq_s16_s32(weights));
            vaddq_s32(sum, vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)))
        }
    }

    #[inline(always)]
    fn floats(self, sum: int32x4_t) -> float32x4_t {
        self.0.to_float(sum)
    }

    #[inline(always)]
    fn unpack_int4(self, packed: int32x4_t, step: usize) -> int32x4_t {
        let raised = self.0.xor_int(packed, self.0.splat_int(0x8888_8888u32 as i32));
        let mask = self.0.splat_int(if STORAGE == BYTES { 0x0f0f_0f0f } else { 0x000f_000f });
        // SAFETY: this value proves the instructions.
        unsafe { vandq_s32(vshlq_s32(raised, self.0.splat_int(-4 * step as i32)), mask) }
    }
}
