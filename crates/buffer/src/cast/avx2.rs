//! Casts that the compiler does badly on AVX2, which converts no 64-bit integers and narrows only with saturation.
//!
//! Most take a short way that is right for ordinary numbers, and notice when it was not. That block is then done again.

use std::arch::x86_64::*;

use super::loops::{Loop, Run, nearest_float, odd_f32, resize_integer, saturate_float};
use crate::DType::{self, *};

/// Elements that are done again together.
const BLOCK: usize = 256;
/// Elements in one turn of a loop.
const TURN: usize = 32;
/// Adding this to a whole number under 2⁵¹ in size adds that number to its bits.
const SHIFTER: f64 = 6_755_399_441_055_744.0;

/// Calls `quick` on each block's whole turns, and `exact` on a block for which that returns false, and on the rest.
#[inline(always)]
unsafe fn by_blocks(run: &Run, sizes: [usize; 2], exact: Loop, quick: impl Fn(*const u8, *mut u8, usize) -> bool) {
    let mut done = 0;
    while done < run.count {
        let (from, to, left) =
            (run.from.wrapping_add(done * sizes[0]), run.to.wrapping_add(done * sizes[1]), run.count - done);
        let count = if left < TURN { left } else { BLOCK.min(left / TURN * TURN) };
        if count < TURN || !quick(from, to, count) {
            // SAFETY: the block is a part of the run.
            unsafe { exact(&Run { from, to, count, ..*run }) };
        }
        done += count;
    }
}

/// Stores 32 integers as `SIZE` bytes each, with saturation.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn store_saturated<const SIZE: usize, const SIGNED: bool>(to: *mut u8, [a, b, c, d]: [__m256i; 4]) {
    // SAFETY: the caller vouches for the pointer.
    let store = |index: usize, x| unsafe { _mm256_storeu_si256(to.cast::<__m256i>().add(index), x) };
    let words = |a, b| if SIGNED || SIZE == 1 { _mm256_packs_epi32(a, b) } else { _mm256_packus_epi32(a, b) };
    // Packing works within halves of a vector, so pieces must be put back in order.
    match SIZE {
        1 => {
            let (low, high) = (words(a, b), words(c, d));
            let bytes = if SIGNED { _mm256_packs_epi16(low, high) } else { _mm256_packus_epi16(low, high) };
            store(0, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
        }
        2 => {
            store(0, _mm256_permute4x64_epi64::<0b11_01_10_00>(words(a, b)));
            store(1, _mm256_permute4x64_epi64::<0b11_01_10_00>(words(c, d)));
        }
        _ => [a, b, c, d].into_iter().enumerate().for_each(|(index, x)| store(index, x)),
    }
}

/// Truncates floats of `FROM` bytes. What `i32` cannot hold, NaN included, converts to its least value.
#[target_feature(enable = "avx2")]
unsafe fn truncate<const FROM: usize, const SIZE: usize, const SIGNED: bool>(run: &Run) {
    let to = [[U8, U16, U32], [I8, I16, I32]][usize::from(SIGNED)][SIZE / 2];
    let quick = |from: *const u8, to: *mut u8, count| {
        let mut least = _mm256_setzero_si256();
        for start in (0..count).step_by(TURN) {
            // SAFETY: the turn lies within the run.
            unsafe {
                let eight = |index: usize| {
                    let from = from.add((start + 8 * index) * FROM);
                    let four = |offset| _mm256_cvttpd_epi32(_mm256_loadu_pd(from.add(offset).cast()));
                    if FROM == 4 {
                        _mm256_cvttps_epi32(_mm256_loadu_ps(from.cast()))
                    } else {
                        _mm256_set_m128i(four(32), four(0))
                    }
                };
                let [a, b, c, d] = [eight(0), eight(1), eight(2), eight(3)];
                least = _mm256_min_epi32(least, _mm256_min_epi32(_mm256_min_epi32(a, b), _mm256_min_epi32(c, d)));
                store_saturated::<SIZE, SIGNED>(to.add(start * SIZE), [a, b, c, d]);
            }
        }
        _mm256_movemask_epi8(_mm256_cmpeq_epi32(least, _mm256_set1_epi32(i32::MIN))) == 0
    };
    // SAFETY: by the contract of `Run`.
    unsafe { by_blocks(run, [FROM, SIZE], saturate_float(if FROM == 4 { F32 } else { F64 }, to), quick) }
}

/// Converts four elements at a time through [`SHIFTER`]. `convert` gives the shifted sums, whose sign and exponent
/// are the shifter's own if the numbers were small enough.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn shifted(run: &Run, sizes: [usize; 2], exact: Loop, convert: impl Fn(*const u8, *mut u8) -> __m256i) {
    let quick = |from: *const u8, to: *mut u8, count| {
        let (shifter, mut changed) = (_mm256_set1_epi64x(SHIFTER.to_bits() as i64), _mm256_setzero_si256());
        for start in (0..count).step_by(TURN) {
            for at in (0..TURN / 4).map(|index| start + 4 * index) {
                let sums = convert(from.wrapping_add(at * sizes[0]), to.wrapping_add(at * sizes[1]));
                changed = _mm256_or_si256(changed, _mm256_xor_si256(sums, shifter));
            }
        }
        _mm256_testz_si256(changed, _mm256_set1_epi64x(-1 << 52)) != 0
    };
    // SAFETY: by the contract of `Run`.
    unsafe { by_blocks(run, sizes, exact, quick) }
}

#[target_feature(enable = "avx2")]
unsafe fn truncate_to_i64<const FROM: usize>(run: &Run) {
    let shifter = _mm256_set1_pd(SHIFTER);
    // SAFETY: by the contract of `Run`.
    unsafe {
        shifted(run, [FROM, 8], saturate_float(if FROM == 4 { F32 } else { F64 }, I64), |from, to| {
            let x = if FROM == 4 { _mm256_cvtps_pd(_mm_loadu_ps(from.cast())) } else { _mm256_loadu_pd(from.cast()) };
            let whole = _mm256_round_pd::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(x);
            let sums = _mm256_castpd_si256(_mm256_add_pd(whole, shifter));
            _mm256_storeu_si256(to.cast(), _mm256_sub_epi64(sums, _mm256_castpd_si256(shifter)));
            sums
        })
    }
}

/// To the nearest float of `SIZE` bytes.
#[target_feature(enable = "avx2")]
unsafe fn from_i64<const SIZE: usize>(run: &Run) {
    let shifter = _mm256_set1_pd(SHIFTER);
    // SAFETY: by the contract of `Run`.
    unsafe {
        shifted(run, [8, SIZE], nearest_float(I64, if SIZE == 4 { F32 } else { F64 }), |from, to| {
            let sums = _mm256_add_epi64(_mm256_loadu_si256(from.cast()), _mm256_castpd_si256(shifter));
            let x = _mm256_sub_pd(_mm256_castsi256_pd(sums), shifter);
            if SIZE == 4 {
                _mm_storeu_ps(to.cast(), _mm256_cvtpd_ps(x))
            } else {
                _mm256_storeu_pd(to.cast(), x)
            }
            sums
        })
    }
}

/// As a step toward bfloat16, which needs no rounding to odd from numbers that `f32` holds exactly.
#[target_feature(enable = "avx2")]
unsafe fn odd_f32_from_i64(run: &Run) {
    let quick = |from: *const u8, to: *mut u8, count| {
        let (limit, mut bits) = (_mm256_set1_epi64x(1 << 24), _mm256_setzero_si256());
        for at in (0..count).step_by(8) {
            // SAFETY: the eight elements lie within the run.
            unsafe {
                let (a, b) =
                    (_mm256_loadu_si256(from.add(8 * at).cast()), _mm256_loadu_si256(from.add(8 * at + 32).cast()));
                bits = _mm256_or_si256(bits, _mm256_or_si256(_mm256_add_epi64(a, limit), _mm256_add_epi64(b, limit)));
                _mm256_storeu_ps(to.add(4 * at).cast(), _mm256_cvtepi32_ps(low_halves(from.add(8 * at))));
            }
        }
        _mm256_testz_si256(bits, _mm256_set1_epi64x(-1 << 25)) != 0
    };
    // SAFETY: by the contract of `Run`.
    unsafe { by_blocks(run, [8, 4], odd_f32(I64), quick) }
}

/// The low halves of eight 64-bit integers.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn low_halves(from: *const u8) -> __m256i {
    // SAFETY: the caller vouches for the pointer.
    let (a, b) = unsafe { (_mm256_loadu_ps(from.cast()), _mm256_loadu_ps(from.add(32).cast())) };
    _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(a, b)))
}

/// Keeps the low `SIZE` bytes of integers of `FROM` bytes.
#[target_feature(enable = "avx2")]
unsafe fn low_bytes<const FROM: usize, const SIZE: usize>(run: &Run) {
    let quick = |from: *const u8, to: *mut u8, count| {
        for start in (0..count).step_by(TURN) {
            // SAFETY: the turn lies within the run.
            unsafe {
                let eight = |index: usize| {
                    let from = from.add((start + 8 * index) * FROM);
                    let x = if FROM == 4 { _mm256_loadu_si256(from.cast()) } else { low_halves(from) };
                    _mm256_and_si256(x, _mm256_set1_epi32((1 << (8 * SIZE)) - 1))
                };
                store_saturated::<SIZE, false>(to.add(start * SIZE), [eight(0), eight(1), eight(2), eight(3)]);
            }
        }
        true
    };
    // SAFETY: by the contract of `Run`.
    unsafe { by_blocks(run, [FROM, SIZE], resize_integer(if FROM == 4 { U32 } else { U64 }, 8 * SIZE), quick) }
}

/// The loop from one machine type to another, if one here is better. Toward bfloat16, it gives `f32` rounded to odd.
pub(super) fn convert(from: DType, to: DType) -> Option<Loop> {
    macro_rules! from_float {
        ($from:literal) => {
            match to {
                U8 => truncate::<$from, 1, false>,
                I8 => truncate::<$from, 1, true>,
                U16 => truncate::<$from, 2, false>,
                I16 => truncate::<$from, 2, true>,
                I32 => truncate::<$from, 4, true>,
                I64 => truncate_to_i64::<$from>,
                _ => return None,
            }
        };
    }
    Some(match (from, to) {
        (F32, _) => from_float!(4),
        (F64, _) => from_float!(8),
        (I64, F32) => from_i64::<4>,
        (I64, F64) => from_i64::<8>,
        (I64, BF16) => odd_f32_from_i64,
        (I32 | U32, I8 | U8) => low_bytes::<4, 1>,
        (I64 | U64, I8 | U8) => low_bytes::<8, 1>,
        (I64 | U64, I16 | U16) => low_bytes::<8, 2>,
        _ => return None,
    })
}
