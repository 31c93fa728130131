//! Softmax of `f32` rows.

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Simd, dispatch, prefetch};

use super::combine::accumulate;
use crate::{copy, map_lanes, math};

/// The most elements that are added without the help of `f64`.
const PART: usize = 4096;

/// The elements of working memory that [`softmax`] needs for some rows.
pub fn scratch_len(rows: usize, len: usize, log: bool) -> usize {
    if len < MAX_LANES { rows * (len + 2) } else { rows * len * usize::from(log) }
}

/// Softmax, or its logarithm, of each row of `len` elements. The rows should fit the first-level cache.
pub fn softmax(isa: Isa, input: &[f32], output: &mut [f32], len: usize, log: bool, scratch: &mut [f32]) {
    if len >= MAX_LANES {
        return dispatch!(isa, simd => of_rows(simd, input, output, len, log, scratch));
    }
    if input.len() == len {
        return dispatch!(isa, simd => of_short_row(simd, input, output, log));
    }
    // Shorter rows would waste most of each vector, so they are turned into columns.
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
        subtract_peak(simd, row, shifted);
    }
    let powers = if log { &mut scratch[..input.len()] } else { &mut [] };
    if log {
        powers.copy_from_slice(output);
    }
    // The next rows arrive while the exponentials keep the processor busy.
    for (piece, source) in (if log { &mut *powers } else { &mut *output }).chunks_mut(128).zip(input.chunks(128)) {
        prefetch::ahead_of(cast_slice(source), size_of_val(input));
        prefetch::ahead_of(cast_slice(piece), size_of_val(input));
        map_lanes!(simd, None, piece, |x| math::exp_of_negative(simd, x));
    }
    for (index, row) in output.chunks_exact_mut(len).enumerate() {
        let mut total = 0.0;
        for part in (if log { &powers[index * len..][..len] } else { &*row }).chunks(PART) {
            total += f64::from(sum(simd, part));
        }
        let (scale, shift) = if log { (1.0, -math::log(simd, total as f32)) } else { (1.0 / total as f32, 0.0) };
        scale_and_shift(simd, row, scale, shift);
    }
}

/// The largest of a vector of floats or more. A NaN that this misses still reaches their sum.
#[inline(always)]
pub(crate) fn peak<S: Simd>(simd: S, row: &[f32]) -> f32 {
    let (last, from) = (row.len().checked_sub(S::LANES).expect("a vector"), row.as_ptr());
    // SAFETY: no vector starts after `last`.
    unsafe {
        let (mut peak, mut at) = (simd.load(from.add(last)), 0);
        while at + 3 * S::LANES <= last {
            let [a, b, c, d] = four(simd, from.add(at));
            (peak, at) =
                (simd.at_least(peak, simd.at_least(simd.at_least(a, b), simd.at_least(c, d))), at + 4 * S::LANES);
        }
        while at < last {
            (peak, at) = (simd.at_least(peak, simd.load(from.add(at))), at + S::LANES);
        }
        simd.peak(peak)
    }
}

#[inline(always)]
unsafe fn four<S: Simd>(simd: S, from: *const f32) -> [S::F; 4] {
    // SAFETY: the caller vouches for four vectors.
    unsafe {
        let (a, b) = (simd.load(from), simd.load(from.add(S::LANES)));
        [a, b, simd.load(from.add(2 * S::LANES)), simd.load(from.add(3 * S::LANES))]
    }
}

/// Rows are at least a vector long, so the last vector overlaps the one before instead of being partial.
#[inline(always)]
fn subtract_peak<S: Simd>(simd: S, row: &[f32], shifted: &mut [f32]) {
    assert!(row.len() >= S::LANES && shifted.len() == row.len());
    let (last, from, to) = (row.len() - S::LANES, row.as_ptr(), shifted.as_mut_ptr());
    let (peak, mut at) = (simd.splat(peak(simd, row)), 0);
    // SAFETY: no vector starts after `last`.
    unsafe {
        while at < last {
            simd.store(to.add(at), simd.sub(simd.load(from.add(at)), peak));
            at += S::LANES;
        }
        simd.store(to.add(last), simd.sub(simd.load(from.add(last)), peak));
    }
}

/// The sum of some floats, in an order that depends only on their number.
#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (mut total, len, from, mut at) = (simd.splat(-0.0), values.len(), values.as_ptr(), 0);
    // SAFETY: each vector lies within `values`.
    unsafe {
        while at + 4 * S::LANES <= len {
            let [a, b, c, d] = four(simd, from.add(at));
            (total, at) = (simd.add(total, simd.add(simd.add(a, b), simd.add(c, d))), at + 4 * S::LANES);
        }
        while at < len {
            (total, at) = (simd.add(total, simd.load_first(from.add(at), S::LANES.min(len - at))), at + S::LANES);
        }
    }
    simd.sum(total)
}

#[inline(always)]
fn scale_and_shift<S: Simd>(simd: S, row: &mut [f32], scale: f32, shift: f32) {
    assert!(row.len() >= S::LANES);
    let (last, row, scale, shift) = (row.len() - S::LANES, row.as_mut_ptr(), simd.splat(scale), simd.splat(shift));
    // SAFETY: no vector starts after `last`.
    unsafe {
        let (end, mut at) = (simd.load(row.add(last)), 0);
        while at < last {
            simd.store(row.add(at), simd.mul_add(simd.load(row.add(at)), scale, shift));
            at += S::LANES;
        }
        simd.store(row.add(last), simd.mul_add(end, scale, shift));
    }
}

/// Gives the bits that [`of_columns`] would.
#[inline(always)]
fn of_short_row(simd: impl Simd, row: &[f32], output: &mut [f32], log: bool) {
    let peak = row.iter().fold(f32::NEG_INFINITY, |peak, &x| math::at_least(peak, x));
    let mut total = 0.0;
    for (y, x) in output.iter_mut().zip(row) {
        let power = math::exp_of_negative(simd, x - peak);
        total += power;
        *y = if log { x - peak } else { power };
    }
    let total = if log { math::log(simd, total) } else { 1.0 / total };
    output.iter_mut().for_each(|y| *y = if log { *y - total } else { *y * total });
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

/// Softmax, or its logarithm, of each row of `len` doubles.
pub fn softmax_f64(rows: &[f64], results: &mut [f64], len: usize, log: bool) {
    for (row, results) in rows.chunks_exact(len).zip(results.chunks_exact_mut(len)) {
        let peak = row.iter().copied().fold(f64::NEG_INFINITY, crate::math::max);
        let total: f64 = row.iter().map(|x| (x - peak).exp()).sum();
        for (y, x) in results.iter_mut().zip(row) {
            *y = if log { x - peak - total.ln() } else { (x - peak).exp() / total };
        }
    }
}
