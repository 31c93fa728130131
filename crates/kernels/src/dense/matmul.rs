//! Batched float matrix products whose operands both change from run to run.

use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::dot::float_multiplier;
use super::epilogue::Epilogue;
use super::memory::{LINE, Shared};
use super::pack::{split_channels, transpose_into};
use super::single::PARALLEL_WORK;
use super::stage::WHOLE_TILES;
use super::tile::{Job, Multiplier, Windows};

/// `[rows, depth]` times `[depth, columns]`, either perhaps stored transposed, for each of a list of pairs.
pub struct MatMul {
    isa: Isa,
    multiplier: Box<dyn Multiplier>,
    sizes: [usize; 3],
    transposed: [bool; 2],
    pairs: Vec<[usize; 2]>,
    panels: Vec<std::ops::Range<usize>>,
}

impl MatMul {
    /// `sizes` is rows, depth and columns, none zero. `pairs` gives, for each result, which matrix of each operand it takes.
    pub fn new(isa: Isa, sizes: [usize; 3], transposed: [bool; 2], pairs: Vec<[usize; 2]>) -> MatMul {
        assert!(!sizes.contains(&0));
        let multiplier = float_multiplier(isa);
        MatMul { isa, panels: split_channels(sizes[2], 1, &*multiplier), multiplier, sizes, transposed, pairs }
    }

    /// One thread's bytes for a packed panel, and for the left matrix if it is stored transposed.
    fn parts(&self) -> [usize; 2] {
        let [rows, depth, _] = self.sizes;
        let width = self.panels[0].len().next_multiple_of(self.multiplier.lanes());
        [width, if self.transposed[0] { rows } else { 0 }].map(|count| (4 * depth * count).next_multiple_of(LINE))
    }

    /// The working memory that a run on this many threads needs.
    pub fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(self.parts().iter().sum())
    }

    /// # Panics
    /// If a slice is too short. `scratch` must be aligned for floats.
    pub fn run(&self, pool: &Pool, a: &[f32], b: &[f32], output: &mut [f32], scratch: &mut [u8]) {
        let ([rows, depth, columns], [panel_bytes, left_bytes]) = (self.sizes, self.parts());
        assert!(
            output.len() == self.pairs.len() * rows * columns && scratch.len() >= self.scratch_bytes(pool.threads())
        );
        let (output, scratch) = (Shared::new(output), Shared::new(scratch));
        let panels = self.panels.len();
        // Rows are split only when there are too few panels to go round, since each part packs its panel again.
        let splits = pool.threads().div_ceil(self.pairs.len().max(1) * panels).min(rows.div_ceil(WHOLE_TILES));
        let work = (rows / splits).max(8).saturating_mul(depth * self.panels[0].len().max(MAX_LANES));
        pool.run_ranges(self.pairs.len() * panels * splits, PARALLEL_WORK / work + 1, &|tasks, thread| {
            // SAFETY: each thread has its own part of the scratch.
            let own = unsafe { std::slice::from_raw_parts_mut(scratch.at(thread * (panel_bytes + left_bytes)), panel_bytes + left_bytes) };
            let (packed, upright) = bytemuck::cast_slice_mut::<u8, f32>(own).split_at_mut(panel_bytes / 4);
            let (mut pair, mut panel, mut split) = (tasks.start / splits / panels, tasks.start / splits % panels, tasks.start % splits);
            let mut upright_holds = None;
            for _ in tasks {
                let ([left, right], channels) = (self.pairs[pair], self.panels[panel].clone());
                let mut a = &a[left * rows * depth..][..rows * depth];
                if self.transposed[0] {
                    if upright_holds.replace(left) != Some(left) {
                        transpose_into(a, rows, upright, depth);
                    }
                    a = upright;
                }
                dispatch!(self.isa, simd => self.pack(simd, &b[right * depth * columns..][..depth * columns], &channels, packed));
                let (first, end) = if splits == 1 { (0, rows) } else { (rows * split / splits, rows * (split + 1) / splits) };
                let mut job = Job {
                    windows: Windows::evenly(a[first * depth..].as_ptr().cast(), 4 * depth),
                    runs: &[[0, 4 * depth]],
                    weights: packed.as_ptr().cast(),
                    bias: const { &[0f32; 4 * MAX_LANES] }.as_ptr().cast(),
                    first: 0,
                    channels: channels.len(),
                    output: output.at(4 * ((pair * rows + first) * columns + channels.start)).cast(),
                    output_stride: columns,
                    epilogue: const { &Epilogue::NONE },
                    residual: std::ptr::null(),
                    residual_stride: 0,
                    residual_channels: 0,
                    upcoming: [packed.as_ptr().cast(); 2],
                };
                // SAFETY: the rows lie within `a` and the output, and no other task has these rows and columns.
                unsafe { self.multiplier.multiply(&mut job, end - first) };
                (pair, panel, split) = match (panel + 1 == panels, split + 1 == splits) {
                    (_, false) => (pair, panel, split + 1),
                    (false, true) => (pair, panel + 1, 0),
                    (true, true) => (pair + 1, 0, 0),
                };
            }
        });
    }

    #[inline(always)]
    fn pack<S: Simd>(&self, simd: S, b: &[f32], channels: &std::ops::Range<usize>, packed: &mut [f32]) {
        let ([_, depth, columns], width) = (self.sizes, channels.len().next_multiple_of(S::LANES));
        let packed = &mut packed[..depth * width];
        if self.transposed[1] {
            // Lanes past the last column are never stored, but stale denormals there would be slow.
            if width != channels.len() {
                packed.fill(0.0);
            }
            return transpose_into(&b[channels.start * depth..channels.end * depth], depth, packed, width);
        }
        for step in 0..depth {
            let (from, to) = (&b[step * columns..][channels.clone()], &mut packed[step * width..][..width]);
            for start in (0..from.len()).step_by(S::LANES) {
                // SAFETY: the lanes read lie within `from`, and `to` is that rounded up to whole vectors.
                unsafe {
                    let values = simd.load_first(from.as_ptr().add(start), S::LANES.min(from.len() - start));
                    simd.store(to.as_mut_ptr().add(start), values);
                }
            }
        }
    }
}
