//! Batched float matrix products whose operands both change from run to run.

use std::ops::Range;

use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Pool, Simd, dispatch, l2_bytes, prefetch};

use super::dot::float_multiplier;
use super::epilogue::Epilogue;
use super::memory::{LINE, Shared};
use super::pack::{split_channels, transpose_into};
use super::single::PARALLEL_WORK;
use super::stage::WHOLE_TILES;
use super::tile::{Job, Multiplier, Units, Windows};
use crate::parallel::Shares;

/// `[rows, depth]` times `[depth, columns]`, either perhaps stored transposed, for each of a list of pairs.
pub struct MatMul {
    isa: Isa,
    multiplier: Box<dyn Multiplier>,
    sizes: [usize; 3],
    transposed: [bool; 2],
    pairs: Vec<[usize; 2]>,
    panels: Vec<Range<usize>>,
}

impl MatMul {
    /// `sizes` is rows, depth and columns, none zero. `pairs` gives, for each result, which matrix of each operand it takes.
    pub fn new(isa: Isa, sizes: [usize; 3], transposed: [bool; 2], pairs: Vec<[usize; 2]>) -> MatMul {
        assert!(!sizes.contains(&0));
        let multiplier = float_multiplier(isa);
        MatMul {
            isa,
            panels: split_channels(sizes[2], 1, sizes[0], &*multiplier),
            multiplier,
            sizes,
            transposed,
            pairs,
        }
    }

    /// The floats in the widest packed panel, and a line more, so that panels start in different cache sets.
    fn panel_len(&self) -> usize {
        (self.sizes[1] * self.panels[0].len().next_multiple_of(self.multiplier.lanes())).next_multiple_of(LINE / 4)
            + LINE / 4
    }

    /// The most panels that are packed together, to meet each block of rows while it is in cache.
    fn panels_at_once(&self) -> usize {
        // Half of the cache is left for the rows that stream past.
        (l2_bytes() / 2 / 4 / (self.panel_len() - LINE / 4)).clamp(1, self.panels.len())
    }

    /// One thread's floats for packed panels, and for the left matrix if it is stored transposed.
    fn parts(&self) -> [usize; 2] {
        let upright = if self.transposed[0] { self.sizes[0] * self.sizes[1] } else { 0 };
        [self.panels_at_once() * self.panel_len(), upright.next_multiple_of(LINE / 4)]
    }

    /// The working memory that a run on this many threads needs.
    pub fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(4 * self.parts().iter().sum::<usize>())
    }

    /// # Panics
    /// If a slice is too short. `scratch` must be aligned for floats.
    pub fn run(&self, pool: &Pool, a: &[f32], b: &[f32], output: &mut [f32], scratch: &mut [u8]) {
        let ([rows, depth, columns], own_bytes) = (self.sizes, self.scratch_bytes(1));
        assert!(output.len() == self.pairs.len() * rows * columns && scratch.len() >= pool.threads() * own_bytes);
        let (output, scratch) = (Shared::new(output), Shares::new(scratch, pool));
        // Each product is cut by columns first, since parts cut by rows pack the same panels again.
        let (panels, wanted) = (self.panels.len(), pool.threads().div_ceil(self.pairs.len().max(1)));
        let groups = panels.div_ceil(self.panels_at_once()).next_multiple_of(wanted).min(panels);
        let splits = wanted.div_ceil(groups).min(rows.div_ceil(WHOLE_TILES));
        let work = (rows / splits).max(8).saturating_mul(depth * (columns / groups).max(MAX_LANES));
        pool.run_ranges(self.pairs.len() * groups * splits, PARALLEL_WORK / work + 1, &|tasks, thread| {
            // SAFETY: each thread has its own part of the scratch.
            let own = unsafe { scratch.of(thread) };
            let (packed, upright) = bytemuck::cast_slice_mut::<u8, f32>(own).split_at_mut(self.parts()[0]);
            let mut upright_holds = None;
            for task in tasks {
                let share = |count: usize, part: usize, parts: usize| count * part / parts..count * (part + 1) / parts;
                let (pair, own_panels, own_rows) = match groups * splits {
                    1 => (task, 0..panels, 0..rows),
                    parts => {
                        (task / parts, share(panels, task % parts / splits, groups), share(rows, task % splits, splits))
                    }
                };
                let [left, right] = self.pairs[pair];
                let (mut a, b) =
                    (&a[left * rows * depth..][..rows * depth], &b[right * depth * columns..][..depth * columns]);
                if self.transposed[0] {
                    if upright_holds.replace(left) != Some(left) {
                        transpose_into(a, rows, upright, depth);
                    }
                    a = upright;
                }
                let output = output.at(4 * (pair * rows + own_rows.start) * columns).cast();
                let a = &a[own_rows.start * depth..own_rows.end * depth];
                // SAFETY: the rows lie within the output, and no other task has these rows and columns.
                unsafe { self.multiply(a, own_rows.len(), b, &self.panels[own_panels], packed, output) };
            }
        });
    }

    /// Computes some panels of `rows` rows, whose results start at `output`.
    unsafe fn multiply(
        &self,
        a: &[f32],
        rows: usize,
        b: &[f32],
        panels: &[Range<usize>],
        packed: &mut [f32],
        output: *mut f32,
    ) {
        let ([_, depth, columns], panel_len) = (self.sizes, self.panel_len());
        if self.sizes[0] == 1 && self.transposed[1] && depth >= self.isa.lanes() {
            for channels in panels {
                // SAFETY: the caller vouches for these columns of the one row.
                let results = unsafe { std::slice::from_raw_parts_mut(output.add(channels.start), channels.len()) };
                let columns = &b[channels.start * depth..channels.end * depth];
                dispatch!(self.isa, simd => dot_products(simd, a, columns, results));
            }
            return;
        }
        dispatch!(self.isa, simd => self.pack(simd, b, panels, packed));
        let mut first = 0;
        while first < rows {
            let end = rows.min(first + WHOLE_TILES);
            let next_block = a[end * depth..rows.min(end + WHOLE_TILES) * depth].as_ptr_range();
            let mut upcoming = [next_block.start.cast(), next_block.end.cast()];
            for (index, channels) in panels.iter().enumerate() {
                let mut job = Job {
                    windows: Windows::evenly(a[first * depth..].as_ptr().cast(), 4 * depth),
                    runs: &[[0, 4 * depth]],
                    weights: packed[index * panel_len..].as_ptr().cast(),
                    bias: const { &[0f32; 4 * MAX_LANES] }.as_ptr().cast(),
                    first: 0,
                    channels: channels.len(),
                    output: output.wrapping_add(first * columns + channels.start).cast(),
                    output_stride: 4 * columns,
                    units: Units::Real,
                    epilogue: const { &Epilogue::NONE },
                    residual: std::ptr::null(),
                    residual_stride: 0,
                    residual_channels: 0,
                    upcoming,
                };
                // SAFETY: the rows lie within `a`, and the caller vouches for the output.
                unsafe { self.multiplier.multiply(&mut job, end - first) };
                upcoming = job.upcoming;
            }
            first = end;
        }
    }

    #[inline(always)]
    fn pack<S: Simd>(&self, simd: S, b: &[f32], panels: &[Range<usize>], packed: &mut [f32]) {
        /// Rows are too far apart for the processor to see the pattern.
        const ROWS_AHEAD: usize = 8;
        let ([_, depth, columns], panel_len) = (self.sizes, self.panel_len());
        if self.transposed[1] {
            for (channels, packed) in panels.iter().zip(packed.chunks_mut(panel_len)) {
                let width = channels.len().next_multiple_of(S::LANES);
                // Lanes past the last column are never stored, but stale denormals there would be slow.
                if width != channels.len() {
                    packed[..depth * width].fill(0.0);
                }
                transpose_into(&b[channels.start * depth..channels.end * depth], depth, packed, width);
            }
            return;
        }
        for (step, row) in b.chunks_exact(columns).enumerate() {
            for (index, channels) in panels.iter().enumerate() {
                let width = channels.len().next_multiple_of(S::LANES);
                let (from, to) = (&row[channels.clone()], &mut packed[index * panel_len + step * width..][..width]);
                for start in (0..from.len()).step_by(S::LANES) {
                    prefetch::line::<false>(from.as_ptr().wrapping_add(ROWS_AHEAD * columns + start).cast());
                    // SAFETY: the lanes read lie within `from`, and `to` is that rounded up to whole vectors.
                    unsafe {
                        let values = simd.load_first(from.as_ptr().add(start), S::LANES.min(from.len() - start));
                        simd.store(to.as_mut_ptr().add(start), values);
                    }
                }
            }
        }
    }
}

/// One row against each of `others`, which are read once and so are not worth packing: a query against its keys.
#[inline(always)]
fn dot_products<S: Simd>(simd: S, row: &[f32], others: &[f32], results: &mut [f32]) {
    const ABREAST: usize = 4;
    let (depth, whole) = (row.len(), row.len() / S::LANES * S::LANES);
    for (results, others) in results.chunks_mut(ABREAST).zip(others.chunks(ABREAST * depth)) {
        let others: [_; ABREAST] =
            std::array::from_fn(|at| others[at.min(results.len() - 1) * depth..][..depth].as_ptr());
        let mut sums = [simd.splat(0.0); ABREAST];
        // SAFETY: every lane that is read lies within a row.
        unsafe {
            for start in (0..whole).step_by(S::LANES) {
                let x = simd.load(row.as_ptr().add(start));
                for (sum, other) in sums.iter_mut().zip(others) {
                    *sum = simd.mul_add(x, simd.load(other.add(start)), *sum);
                }
            }
            if whole < depth {
                let x = simd.load_first(row.as_ptr().add(whole), depth - whole);
                for (sum, other) in sums.iter_mut().zip(others) {
                    *sum = simd.mul_add(x, simd.load_first(other.add(whole), depth - whole), *sum);
                }
            }
        }
        for (result, sum) in results.iter_mut().zip(sums) {
            *result = simd.sum(sum);
        }
    }
}
