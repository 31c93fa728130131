//! Softmax of `f32` rows.

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Simd, dispatch};

use crate::fold::{self, accumulate};
use crate::{copy, math};

/// Shorter rows would waste most of each vector, so they are turned into columns.
const SHORT: usize = 32;

/// The elements of working memory that [`softmax`] needs for some rows.
pub fn scratch_len(rows: usize, len: usize, log: bool) -> usize {
    if len < SHORT { rows * (len + 2) } else { rows * len * usize::from(log) }
}

/// Softmax, or its logarithm, of each row of `len` elements. The rows should fit the first-level cache.
pub fn softmax(isa: Isa, input: &[f32], output: &mut [f32], len: usize, log: bool, scratch: &mut [f32]) {
    if len >= SHORT {
        return dispatch!(isa, simd => of_rows(simd, input, output, len, log, scratch));
    }
    let (columns, spare) = scratch.split_at_mut(input.len());
    let rows = input.len() / len;
    copy::transpose(cast_slice(input), cast_slice_mut(columns), [rows, len], 4);
    let (peaks, totals) = spare[..2 * rows].split_at_mut(rows);
    dispatch!(isa, simd => of_columns(simd, columns, peaks, totals, log));
    copy::transpose(cast_slice(columns), cast_slice_mut(output), [len, rows], 4);
}

#[inline(always)]
fn of_rows(simd: impl Simd, input: &[f32], output: &mut [f32], len: usize, log: bool, scratch: &mut [f32]) {
    for (row, shifted) in input.chunks_exact(len).zip(output.chunks_exact_mut(len)) {
        // A NaN that this misses still reaches the sum.
        let peak = fold::row(row, math::at_least);
        shifted.iter_mut().zip(row).for_each(|(y, x)| *y = x - peak);
    }
    let powers = if log { &mut scratch[..input.len()] } else { &mut [] };
    if log {
        powers.copy_from_slice(output);
    }
    for x in if log { &mut *powers } else { &mut *output } {
        *x = math::exp_of_negative(simd, *x);
    }
    for (index, row) in output.chunks_exact_mut(len).enumerate() {
        let mut total = 0.0;
        for part in (if log { &powers[index * len..][..len] } else { &*row }).chunks(4096) {
            total += f64::from(fold::row(part, |a, b| a + b));
        }
        let (scale, shift) = if log { (1.0, math::log(simd, total as f32)) } else { (1.0 / total as f32, 0.0) };
        row.iter_mut().for_each(|x| *x = *x * scale - shift);
    }
}

#[inline(always)]
fn of_columns(simd: impl Simd, values: &mut [f32], peaks: &mut [f32], totals: &mut [f32], log: bool) {
    let width = peaks.len();
    peaks.fill(f32::NEG_INFINITY);
    totals.fill(0.0);
    for row in values.chunks_exact(width) {
        accumulate(peaks, row, math::at_least);
    }
    for row in values.chunks_exact_mut(width) {
        for ((x, peak), total) in row.iter_mut().zip(&*peaks).zip(&mut *totals) {
            let power = math::exp_of_negative(simd, *x - peak);
            *total += power;
            *x = if log { *x - peak } else { power };
        }
    }
    for total in &mut *totals {
        *total = if log { math::log(simd, *total) } else { 1.0 / *total };
    }
    for row in values.chunks_exact_mut(width) {
        accumulate(row, totals, |x, total| if log { x - total } else { x * total });
    }
}
