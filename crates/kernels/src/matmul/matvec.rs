//! One row times a matrix, which is read once and so is not worth packing: a decoder's query against its keys, and
//! its weights against its values.
//!
//! Each element of the matrix is multiplied by `factor` as it is read.

use tensorite_cpu::{Simd, prefetch};

use crate::memory::reach;

/// The sums that are built side by side.
const ABREAST: usize = 4;
/// Rows may be too far apart for the processor to see the pattern.
pub(super) const ROWS_AHEAD: usize = 8;

/// The longest piece of a row that is summed in `f32`. The error of a longer sum would grow with its length.
const PIECE: usize = 1 << 14;

/// Result `i` is the product of `row` and the elements from `matrix[i * stride]` on.
#[inline(always)]
pub(crate) fn with_rows<S: Simd>(
    simd: S,
    row: &[f32],
    matrix: &[f32],
    stride: usize,
    factor: f32,
    results: &mut [f32],
) {
    let (depth, factors) = (row.len(), simd.splat(factor));
    for (first, results) in (0..).step_by(ABREAST).zip(results.chunks_mut(ABREAST)) {
        let (mut others, mut sums) = ([matrix.as_ptr(); ABREAST], [simd.splat(0.0); ABREAST]);
        let (mut earlier, mut done) = ([-0.0f64; ABREAST], 0);
        for (index, other) in others.iter_mut().enumerate() {
            *other = matrix[(first + index.min(results.len() - 1)) * stride..][..depth].as_ptr();
        }
        macro_rules! step {
            ($start:expr, $count:expr) => {
                // SAFETY: the lanes that are read lie within each row.
                unsafe {
                    let x = simd.load_first(row.as_ptr().add($start), $count);
                    for (sum, other) in sums.iter_mut().zip(others) {
                        prefetch::line::<false>(other.wrapping_add(ROWS_AHEAD * stride + $start).cast());
                        *sum = simd.mul_add(x, simd.mul(simd.load_first(other.add($start), $count), factors), *sum);
                    }
                }
            };
        }
        while depth - done > PIECE {
            for start in (done..done + PIECE).step_by(S::LANES) {
                step!(start, S::LANES);
            }
            for (total, sum) in earlier.iter_mut().zip(&mut sums) {
                *total += f64::from(simd.sum(std::mem::replace(sum, simd.splat(0.0))));
            }
            done += PIECE;
        }
        for vector in done / S::LANES..depth / S::LANES {
            step!(vector * S::LANES, S::LANES);
        }
        if let rest @ 1.. = depth % S::LANES {
            step!(depth - rest, rest);
        }
        for ((result, sum), total) in results.iter_mut().zip(sums).zip(earlier) {
            *result = if done == 0 { simd.sum(sum) } else { (total + f64::from(simd.sum(sum))) as f32 };
        }
    }
}

/// Result `i` is the product of `row` and every `stride`-th element from `matrix[i]` on. There is a vector of results
/// or more.
#[inline(always)]
pub(crate) fn with_columns<S: Simd>(
    simd: S,
    row: &[f32],
    matrix: &[f32],
    stride: usize,
    factor: f32,
    results: &mut [f32],
) {
    assert!(results.len() >= S::LANES && reach(row.len(), stride, results.len()) <= matrix.len());
    let (last, factors) = (results.len() - S::LANES, simd.splat(factor));
    for first in (0..results.len()).step_by(ABREAST * S::LANES) {
        // A vector that would not fit is moved back to overlap its neighbour.
        let starts: [usize; ABREAST] = std::array::from_fn(|vector| last.min(first + vector * S::LANES));
        let mut sums = [simd.splat(0.0); ABREAST];
        for (step, &x) in row.iter().enumerate() {
            for (sum, start) in sums.iter_mut().zip(starts) {
                let from = matrix.as_ptr().wrapping_add(step * stride + start);
                prefetch::line::<false>(from.wrapping_add(ROWS_AHEAD * stride).cast());
                // SAFETY: the vector lies within the matrix.
                *sum = simd.mul_add(simd.splat(x), simd.mul(unsafe { simd.load(from) }, factors), *sum);
            }
        }
        for (sum, start) in sums.into_iter().zip(starts) {
            // SAFETY: no vector starts after `last`.
            unsafe { simd.store(results.as_mut_ptr().add(start), sum) };
        }
    }
}
