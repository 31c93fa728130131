//! Dot products for AArch64, whose multiplies take one operand from a lane and so need no broadcast.

use std::arch::aarch64::*;
use std::arch::asm;

use tensorite_cpu::Simd;
use tensorite_cpu::simd::Neon;

use super::{Dot, FromDot, Storage};

/// Evaluates an expression with `$LANE` as the constant that `$lane` holds.
macro_rules! with_lane {
    ($lane:expr, $LANE:ident => $body:expr) => {
        with_lane!(@ $lane, $LANE, $body, 0 1 2 3)
    };
    (@ $lane:expr, $LANE:ident, $body:expr, $($index:literal)*) => {
        match $lane {
            $($index => { const $LANE: i32 = $index; $body })*
            _ => unreachable!(),
        }
    };
}

#[derive(Clone, Copy)]
pub(super) struct Float(pub Neon);

impl Dot for Float {
    type Simd = Neon;
    type Operand = float32x4_t;
    type Sum = float32x4_t;
    const FLOAT: bool = true;
    const BY_LANE: bool = true;
    const HEIGHTS: [usize; 4] = [8, 8, 6, 6];

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(always)]
    unsafe fn bias(self, from: *const u8) -> float32x4_t {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.0.load(from.cast()) }
    }

    #[inline(always)]
    unsafe fn weights(self, from: *const u8) -> float32x4_t {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.bias(from) }
    }

    #[inline(always)]
    fn broadcast(self, step: i32) -> float32x4_t {
        self.0.splat(f32::from_bits(step as u32))
    }

    #[inline(always)]
    fn accumulate(self, sum: float32x4_t, activations: float32x4_t, weights: float32x4_t) -> float32x4_t {
        self.0.mul_add(activations, weights, sum)
    }

    #[inline(always)]
    fn accumulate_lane(self, sum: float32x4_t, steps: float32x4_t, lane: usize, weights: float32x4_t) -> float32x4_t {
        with_lane!(lane, LANE => fmla::<LANE>(sum, weights, steps))
    }

    #[inline(always)]
    fn floats(self, sum: float32x4_t) -> float32x4_t {
        sum
    }
}

/// The compiler may not reorder these. Left to itself, it loads weights early and then runs out of registers.
#[inline(always)]
fn fmla<const LANE: i32>(mut sum: float32x4_t, a: float32x4_t, b: float32x4_t) -> float32x4_t {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!("fmla {0:v}.4s, {1:v}.4s, {2:v}.s[{3}]", inout(vreg) sum, in(vreg) a, in(vreg) b, const LANE,
            options(nomem, nostack, preserves_flags));
    }
    sum
}

/// The intrinsic for this instruction is not stable.
#[target_feature(enable = "dotprod")]
#[inline]
fn sdot<const LANE: i32>(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[{3}]", inout(vreg) sum, in(vreg) a, in(vreg) b, const LANE,
            options(nomem, nostack, preserves_flags));
    }
    sum
}

const SPLIT_WORDS: u8 = 0;
const SPLIT_BYTES: u8 = 1;
const BYTES: u8 = 2;

/// Made with `BYTES` only where the processor has `sdot`.
#[derive(Clone, Copy)]
struct Integer<const STORAGE: u8>(Neon);

pub(super) fn choose<T: FromDot>(simd: Neon, storage: Storage, has_sdot: bool) -> T {
    match storage {
        Storage::SplitWords => T::from_dot(Integer::<SPLIT_WORDS>(simd)),
        Storage::SplitBytes => T::from_dot(Integer::<SPLIT_BYTES>(simd)),
        _ => {
            assert!(has_sdot && storage == Storage::SignedBytes);
            T::from_dot(Integer::<BYTES>(simd))
        }
    }
}

#[inline(always)]
fn shuffle(x: int32x4_t, bytes: [u8; 16]) -> int32x4_t {
    // SAFETY: every AArch64 processor has these instructions, and the array is a whole vector.
    unsafe { vreinterpretq_s32_u8(vqtbl1q_u8(vreinterpretq_u8_s32(x), vld1q_u8(bytes.as_ptr()))) }
}

impl<const STORAGE: u8> Dot for Integer<STORAGE> {
    type Simd = Neon;
    type Operand = int32x4_t;
    type Sum = int32x4_t;
    const HEIGHTS: [usize; 4] = match STORAGE {
        BYTES => [8, 8, 6, 6],
        // Only the first 16 registers can give a 16-bit lane.
        SPLIT_WORDS => [8, 8, 6, 4],
        // Several products are in flight, and each has a register for its 16-bit sums.
        _ => [8, 6, 4, 4],
    };
    const BY_LANE: bool = STORAGE != SPLIT_BYTES;
    const INT4_STEPS: usize = if STORAGE == SPLIT_WORDS { 0 } else { 2 };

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
        unsafe { self.bias(from) }
    }

    #[inline(always)]
    fn broadcast(self, step: i32) -> int32x4_t {
        // SAFETY: this value proves the instructions.
        let first = unsafe { vsetq_lane_s32::<0>(step, vdupq_n_s32(0)) };
        if Self::BY_LANE { first } else { shuffle(first, [0, 1, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3, 2, 3]) }
    }

    #[inline(always)]
    fn accumulate(self, sum: int32x4_t, activations: int32x4_t, weights: int32x4_t) -> int32x4_t {
        if Self::BY_LANE {
            return self.accumulate_lane(sum, activations, 0, weights);
        }
        // SAFETY: this value proves the instructions.
        unsafe {
            let (a, b) = (vreinterpretq_s8_s32(activations), vreinterpretq_s8_s32(weights));
            vpadalq_s16(sum, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b))
        }
    }

    #[inline(always)]
    fn accumulate_lane(self, sum: int32x4_t, steps: int32x4_t, lane: usize, weights: int32x4_t) -> int32x4_t {
        // SAFETY: this value proves the instructions.
        unsafe {
            if STORAGE == BYTES {
                return with_lane!(lane, LANE => sdot::<LANE>(sum, weights, steps));
            }
            let (steps, weights) = (vreinterpretq_s16_s32(steps), vreinterpretq_s16_s32(weights));
            with_lane!(lane, LANE => {
                let first = vmlal_laneq_s16::<{ 2 * LANE }>(sum, vget_low_s16(weights), steps);
                vmlal_high_laneq_s16::<{ 2 * LANE + 1 }>(first, weights, steps)
            })
        }
    }

    #[inline(always)]
    fn floats(self, sum: int32x4_t) -> float32x4_t {
        self.0.to_float(sum)
    }

    #[inline(always)]
    fn unpack_int4(self, packed: int32x4_t, step: usize) -> int32x4_t {
        let split = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15];
        let packed = if STORAGE == SPLIT_BYTES { shuffle(packed, split) } else { packed };
        // SAFETY: this value proves the instructions.
        unsafe {
            let raised = veorq_u8(vreinterpretq_u8_s32(packed), vdupq_n_u8(0x88));
            vreinterpretq_s32_u8(if step == 0 { vandq_u8(raised, vdupq_n_u8(15)) } else { vshrq_n_u8::<4>(raised) })
        }
    }
}
