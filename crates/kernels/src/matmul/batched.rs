//! Batched float matrix products whose operands both change from run to run.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Pool, Simd, dispatch, prefetch};

use super::matvec::{self, ROWS_AHEAD};
use super::sizes::Sizes;
use super::tile::{GemmJob, Microkernel, Run, WHOLE_TILES, float_microkernel, split_channels};
use crate::copy::transpose_apart;
use crate::memory::{LINE, product, reach, whole_lines};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};

/// How a matrix lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stored {
    /// Whether it is stored column by column.
    pub transposed: bool,
    /// The elements from the start of one stored row to the next.
    pub stride: usize,
}

impl Stored {
    /// A `[rows, columns]` matrix with no gaps.
    pub fn densely([rows, columns]: [usize; 2], transposed: bool) -> Stored {
        Stored { transposed, stride: if transposed { rows } else { columns } }
    }

    /// The elements that a `[rows, columns]` matrix spans.
    fn reach(self, [rows, columns]: [usize; 2]) -> usize {
        if self.transposed { reach(columns, self.stride, rows) } else { reach(rows, self.stride, columns) }
    }
}

/// `[rows, depth]` times `[depth, columns]`, for each of a list of pairs.
pub struct MatMul {
    isa: Isa,
    microkernel: Box<dyn Microkernel>,
    sizes: Sizes,
    stored: [Stored; 2],
    factor: f32,
    pairs: Vec<[usize; 2]>,
    panels: Vec<Range<usize>>,
}

impl MatMul {
    /// No size is zero. `pairs` gives, for each result, the element of each operand at
    /// which its matrix starts. The right-hand elements are multiplied by `factor` as they are read.
    pub fn new(isa: Isa, sizes: Sizes, stored: [Stored; 2], factor: f32, pairs: Vec<[usize; 2]>) -> MatMul {
        assert!(!sizes.is_empty());
        let microkernel = float_microkernel(isa);
        let panels = split_channels(sizes.columns, 1, &*microkernel);
        MatMul { isa, microkernel, sizes, stored, factor, pairs, panels }
    }

    /// The floats in the widest packed panel, and a line more, so that panels start in different cache sets.
    fn panel_len(&self) -> usize {
        let width = self.panels[0].len().next_multiple_of(self.microkernel.lanes());
        whole_lines(product([4, self.sizes.depth, width])) / 4 + LINE / 4
    }

    /// The most panels that are packed together, to meet each block of rows while it is in cache.
    fn panels_at_once(&self) -> usize {
        // Half of the cache is left for the rows that stream past.
        (self.isa.l2_bytes() / 2 / 4 / (self.panel_len() - LINE / 4)).clamp(1, self.panels.len())
    }

    /// One thread's floats for packed panels, and for the left matrix if it is stored transposed.
    fn parts(&self) -> [usize; 2] {
        let row_major = if self.stored[0].transposed { product([4, self.sizes.rows, self.sizes.depth]) } else { 0 };
        [self.panels_at_once() * self.panel_len(), whole_lines(row_major) / 4]
    }

    /// The working memory that a run on this many threads needs.
    pub fn scratch_bytes(&self, threads: usize) -> usize {
        let [packed, row_major] = self.parts();
        product([threads, 4, packed.saturating_add(row_major)])
    }

    /// # Panics
    /// If a slice is too short. `scratch` must be aligned for floats.
    pub fn run(&self, pool: &Pool, a: &[f32], b: &[f32], output: &mut [f32], scratch: &mut [u8]) {
        let Sizes { rows, depth, columns } = self.sizes;
        assert!(output.len() == product([self.pairs.len(), rows, columns]), "the output has the wrong size");
        assert!(scratch.len() >= self.scratch_bytes(pool.threads()), "the scratch is too short");
        let needed = [self.stored[0].reach([rows, depth]), self.stored[1].reach([depth, columns])];
        let (output, scratch) = (SharedOutput::new(output), Shares::new(scratch, pool));
        // Each product is cut by columns first, since parts cut by rows pack the same panels again.
        let (panels, wanted) = (self.panels.len(), pool.threads().div_ceil(self.pairs.len().max(1)));
        let groups = panels.div_ceil(self.panels_at_once()).next_multiple_of(wanted).min(panels);
        let splits = wanted.div_ceil(groups).min(rows.div_ceil(WHOLE_TILES));
        let work = (rows / splits).max(8).saturating_mul(depth * (columns / groups).max(MAX_LANES));
        pool.run_ranges(self.pairs.len() * groups * splits, PARALLEL_WORK / work + 1, &|tasks, thread| {
            // SAFETY: each thread has its own part of the scratch.
            let own = unsafe { scratch.of(thread) };
            let (packed, row_major) = cast_slice_mut::<u8, f32>(own).split_at_mut(self.parts()[0]);
            let mut row_major_holds = None;
            for task in tasks {
                let share = |count: usize, part: usize, parts: usize| count * part / parts..count * (part + 1) / parts;
                let (pair, own_panels, own_rows) = match groups * splits {
                    1 => (task, 0..panels, 0..rows),
                    parts => {
                        (task / parts, share(panels, task % parts / splits, groups), share(rows, task % splits, splits))
                    }
                };
                let [left, right] = self.pairs[pair];
                let (mut a, mut stride, b) = (&a[left..], self.stored[0].stride, &b[right..]);
                assert!(a.len() >= needed[0] && b.len() >= needed[1], "a matrix reaches past its slice");
                if self.stored[0].transposed {
                    if row_major_holds.replace(left) != Some(left) {
                        transpose_apart(cast_slice(a), cast_slice_mut(row_major), [depth, rows], [stride, depth], 4);
                    }
                    (a, stride) = (&*row_major, depth);
                }
                let output = output.at(4 * (pair * rows + own_rows.start) * columns).cast();
                let (a, panels) = (&a[own_rows.start * stride..], &self.panels[own_panels]);
                // SAFETY: the rows lie within the output, and no other task has these rows and columns.
                unsafe {
                    if !self.multiply_unpacked(a, b, panels, output) {
                        dispatch!(self.isa, simd => self.pack(simd, b, panels, packed));
                        self.multiply(a, [own_rows.len(), stride], panels, packed, output);
                    }
                }
            }
        });
    }

    /// The floats that [`MatMul::pack_right`] writes.
    pub fn packed_len(&self) -> usize {
        self.panels.len().saturating_mul(self.panel_len())
    }

    /// Where the matrices of one result start.
    pub fn pair(&self, index: usize) -> [usize; 2] {
        self.pairs[index]
    }

    /// Packs the right-hand matrix that starts `b`, for any number of calls to [`MatMul::run_rows`].
    pub fn pack_right(&self, b: &[f32], packed: &mut [f32]) {
        let needed = self.stored[1].reach([self.sizes.depth, self.sizes.columns]);
        assert!(b.len() >= needed && packed.len() >= self.packed_len(), "a matrix reaches past its slice");
        dispatch!(self.isa, simd => self.pack(simd, b, &self.panels, packed));
    }

    /// Fills some rows of a result, from row `first` on. The left-hand matrix starts `a`, and is not transposed.
    pub fn run_rows(&self, a: &[f32], first: usize, packed: &[f32], output: &mut [f32]) {
        let Stored { transposed, stride } = self.stored[0];
        assert!(!transposed && packed.len() >= self.packed_len());
        let rows = output.len() / self.sizes.columns;
        let needed = reach(first.saturating_add(rows.max(1)), stride, self.sizes.depth);
        assert!(a.len() >= needed, "a matrix reaches past its slice");
        // SAFETY: `a` and `output` have these rows.
        unsafe { self.multiply(&a[first * stride..], [rows, stride], &self.panels, packed, output.as_mut_ptr()) }
    }

    /// Computes some panels of a product of one row, which starts at `output`, unless it is better packed.
    unsafe fn multiply_unpacked(&self, a: &[f32], b: &[f32], panels: &[Range<usize>], output: *mut f32) -> bool {
        let (Sizes { rows, depth, .. }, Stored { transposed, stride }, factor) =
            (self.sizes, self.stored[1], self.factor);
        let [Range { start, .. }, ..] = *panels else { return true };
        let len = panels[panels.len() - 1].end - start;
        if rows > 1 || if transposed { depth } else { len } < self.isa.lanes() {
            return false;
        }
        // SAFETY: the caller vouches for these columns of the row.
        let (row, results) = (&a[..depth], unsafe { std::slice::from_raw_parts_mut(output.add(start), len) });
        match transposed {
            true => {
                dispatch!(self.isa, simd => matvec::with_rows(simd, row, &b[start * stride..], stride, factor, results))
            }
            false => dispatch!(self.isa, simd => matvec::with_columns(simd, row, &b[start..], stride, factor, results)),
        }
        true
    }

    /// Computes some packed panels of `rows` rows, which lie within `a` and whose results start at `output`.
    unsafe fn multiply(
        &self,
        a: &[f32],
        [rows, stride]: [usize; 2],
        panels: &[Range<usize>],
        packed: &[f32],
        output: *mut f32,
    ) {
        let (Sizes { depth, columns, .. }, panel_len) = (self.sizes, self.panel_len());
        let mut first = 0;
        while first < rows {
            let end = rows.min(first + WHOLE_TILES);
            let next_rows = if stride == depth { WHOLE_TILES.min(rows - end) } else { 0 };
            let mut upcoming = [end, end + next_rows].map(|row| a.as_ptr().wrapping_add(row * stride).cast());
            for (index, channels) in panels.iter().enumerate() {
                let (runs, panel) = ([Run { start: 0, end: 4 * depth }], &packed[index * panel_len..]);
                let (rows, output) =
                    (a[first * stride..].as_ptr(), output.wrapping_add(first * columns + channels.start));
                let mut job = GemmJob {
                    upcoming,
                    ..GemmJob::of_floats((rows, stride), &runs, panel, channels.len(), (output, columns))
                };
                // SAFETY: as the caller vouches.
                unsafe { self.microkernel.multiply(&mut job, end - first) };
                upcoming = job.upcoming;
            }
            first = end;
        }
    }

    #[inline(always)]
    fn pack<S: Simd>(&self, simd: S, b: &[f32], panels: &[Range<usize>], packed: &mut [f32]) {
        let (depth, panel_len, Stored { transposed, stride }) = (self.sizes.depth, self.panel_len(), self.stored[1]);
        if transposed {
            for (index, channels) in panels.iter().enumerate() {
                let width = channels.len().next_multiple_of(S::LANES);
                let (from, packed) = (&b[channels.start * stride..], &mut packed[index * panel_len..][..depth * width]);
                // Lanes past the last column are never stored, but stale denormals there would be slow.
                if width != channels.len() {
                    packed.fill(0.0);
                }
                transpose_apart(cast_slice(from), cast_slice_mut(packed), [channels.len(), depth], [stride, width], 4);
                if self.factor != 1.0 {
                    packed.iter_mut().for_each(|x| *x *= self.factor);
                }
            }
            return;
        }
        let factors = simd.splat(self.factor);
        for step in 0..depth {
            let row = &b[step * stride..];
            for (index, channels) in panels.iter().enumerate() {
                let width = channels.len().next_multiple_of(S::LANES);
                let (from, to) = (&row[channels.clone()], &mut packed[index * panel_len + step * width..][..width]);
                for start in (0..from.len()).step_by(S::LANES) {
                    prefetch::line::<false>(from.as_ptr().wrapping_add(ROWS_AHEAD * stride + start).cast());
                    // SAFETY: the lanes read lie within `from`, and `to` is that rounded up to whole vectors.
                    unsafe {
                        let values = simd.load_first(from.as_ptr().add(start), S::LANES.min(from.len() - start));
                        simd.store(to.as_mut_ptr().add(start), simd.mul(values, factors));
                    }
                }
            }
        }
    }
}
