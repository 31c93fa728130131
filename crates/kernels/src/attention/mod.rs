//! Attention, a block of queries at a time, at the cost of the positions in play.
//!
//! A decoder's cache has room for thousands of positions, of which its mask hides all that are not yet written. Their
//! weights are exactly zero, so their keys and values are never read.

mod mask;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use self::mask::Live;
pub use self::mask::Masking;
use crate::copy::transpose_apart;
use crate::matmul::Stored;
use crate::matmul::matvec::{with_columns, with_rows};
use crate::matmul::tile::{GemmJob, Microkernel, Run, WHOLE_TILES, float_microkernel, split_channels};
use crate::memory::{product, whole_lines};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::reduce::softmax;
use crate::{map_lanes, math};

/// The fewest positions, and a multiple of every panel's width.
pub const LEAST_POSITIONS: usize = 64;
/// The most queries whose scores are made together.
const BLOCK_ROWS: usize = 2 * WHOLE_TILES;
/// Fewer queries than this do not repay packing the keys and values.
const FEW_ROWS: usize = 8;

/// What happens to each score before its mask.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScoreOp {
    Multiply(f32),
    Divide(f32),
    Tanh,
}

/// For each head, `softmax(mask(queries · keys)) · values`.
pub struct AttentionLayer {
    /// The queries of a head, the size of one, the positions, and the size of a value.
    pub rows: usize,
    pub depth: usize,
    pub positions: usize,
    pub width: usize,
    /// The elements from one query to the next.
    pub query_stride: usize,
    /// How the `[depth, positions]` keys and the `[positions, width]` values lie.
    pub keys: Stored,
    pub values: Stored,
    /// Where each head's queries, keys and values start.
    pub heads: Vec<[usize; 3]>,
    pub score_ops: Vec<ScoreOp>,
    pub masking: Masking,
    /// The mask's row for each query of each head. Where there is no mask, all are 0.
    pub mask_rows: Vec<usize>,
    /// What multiplies the values.
    pub value_factor: f32,
}

/// An [`AttentionLayer`] that is ready to run.
pub struct Attention {
    isa: Isa,
    layer: AttentionLayer,
    microkernel: Box<dyn Microkernel>,
    /// The positions in a panel of keys, and the columns of each panel of values. Both are empty if nothing is packed.
    key_panel: usize,
    value_panels: Vec<Range<usize>>,
    mask_height: usize,
    /// What multiplies the keys as they are packed, in place of a first score op.
    key_factor: f32,
}

/// One head's operands, from its first elements on.
#[derive(Clone, Copy)]
struct Head<'a> {
    queries: &'a [f32],
    keys: &'a [f32],
    values: &'a [f32],
    mask: &'a [u8],
    mask_rows: &'a [usize],
    live: &'a [Live],
}

/// One thread's working memory.
struct Workspace<'a> {
    keys: &'a mut [f32],
    values: &'a mut [f32],
    scores: &'a mut [f32],
    /// Where the keys and values that are packed start, and their positions.
    packed: Option<([*const f32; 2], Range<usize>)>,
}

impl Attention {
    /// No size is zero, and there are from [`LEAST_POSITIONS`] to 2³¹ positions.
    pub fn new(isa: Isa, mut layer: AttentionLayer) -> Attention {
        assert!(
            layer.rows.min(layer.depth).min(layer.width) > 0 && (LEAST_POSITIONS..=1 << 31).contains(&layer.positions)
        );
        assert_eq!(layer.mask_rows.len(), product([layer.heads.len(), layer.rows]));
        let microkernel = float_microkernel(isa);
        let packs = layer.rows >= FEW_ROWS || layer.width < isa.lanes();
        let key_panel = if packs { split_channels(LEAST_POSITIONS, 1, &*microkernel)[0].len() } else { 0 };
        let value_panels = if packs { split_channels(layer.width, 1, &*microkernel) } else { Vec::new() };
        let mask_height = layer.mask_rows.iter().max().map_or(0, |last| last.saturating_add(1));
        let mut key_factor = 1.0;
        // A larger factor could overflow keys whose scores are finite.
        if let (true, Some(&ScoreOp::Multiply(by @ -1.0..=1.0))) = (packs, layer.score_ops.first()) {
            key_factor = by;
            layer.score_ops.remove(0);
        }
        Attention { isa, layer, microkernel, key_panel, value_panels, mask_height, key_factor }
    }

    fn block_rows(&self) -> usize {
        let AttentionLayer { rows, depth, positions, width, .. } = self.layer;
        // Each block reads all keys and values again.
        let are_cached = product([8, positions, depth + width]) <= self.isa.l2_bytes();
        if self.key_panel == 0 { 1 } else { rows.min(if are_cached { WHOLE_TILES } else { BLOCK_ROWS }) }
    }

    /// One thread's bytes for keys, values and scores.
    fn parts(&self) -> [usize; 3] {
        let AttentionLayer { depth, width, positions, .. } = self.layer;
        let (positions, packs) = (positions.next_multiple_of(LEAST_POSITIONS), usize::from(self.key_panel > 0));
        let sizes = [packs * depth, packs * width.next_multiple_of(self.isa.lanes()), self.block_rows()];
        sizes.map(|size| whole_lines(product([4, size, positions])))
    }

    fn live_bytes(&self) -> usize {
        whole_lines(product([self.mask_height, size_of::<Live>()]))
    }

    /// The working memory that a run on this many threads needs.
    pub fn scratch_bytes(&self, threads: usize) -> usize {
        let own = self.parts().into_iter().fold(0, usize::saturating_add);
        own.saturating_mul(threads).saturating_add(self.live_bytes())
    }

    /// `scratch` is aligned to 64.
    ///
    /// # Panics
    /// If a slice is too short.
    pub fn run(
        &self,
        pool: &Pool,
        [queries, keys, values]: [&[f32]; 3],
        mask: &[u8],
        output: &mut [f32],
        scratch: &mut [u8],
    ) {
        let AttentionLayer { rows, depth, positions, width, masking, ref heads, .. } = self.layer;
        assert!(output.len() == product([heads.len(), rows, width]), "the output has the wrong size");
        assert!(scratch.len() >= self.scratch_bytes(pool.threads()), "the scratch is too short");
        let (live, scratch) = scratch.split_at_mut(self.live_bytes());
        let live: &mut [Live] = cast_slice_mut(&mut live[..self.mask_height * size_of::<Live>()]);
        let row_bytes = positions * masking.element_bytes();
        pool.run_rows(live, 1, 4 * PARALLEL_WORK / row_bytes.max(1) + 1, &|first, live| {
            dispatch!(self.isa, _ => for (row, live) in (first..).zip(live) {
                *live = masking.live(&mask[row * row_bytes..][..row_bytes], positions);
            });
        });

        let (live, output, scratch) = (&*live, SharedOutput::new(output), Shares::new(scratch, pool));
        let (height, blocks) = (self.block_rows(), rows.div_ceil(self.block_rows()));
        let work = product([height.max(4), depth + width, live.last().map_or(1, |live| live.range().len())]);
        pool.run_ranges(heads.len() * blocks, PARALLEL_WORK / work + 1, &|tasks, thread| {
            // SAFETY: each thread has its own part of the scratch.
            let own = cast_slice_mut::<u8, f32>(unsafe { scratch.of(thread) });
            let (packed_keys, rest) = own.split_at_mut(self.parts()[0] / 4);
            let (packed_values, scores) = rest.split_at_mut(self.parts()[1] / 4);
            let mut workspace = Workspace { keys: packed_keys, values: packed_values, scores, packed: None };
            for task in tasks {
                let (index, first) = (task / blocks, task % blocks * height);
                let (block, [query, key, value]) = (first..rows.min(first + height), heads[index]);
                let mask_rows = &self.layer.mask_rows[index * rows..][..rows];
                let head = Head {
                    queries: &queries[query..],
                    keys: &keys[key..],
                    values: &values[value..],
                    mask,
                    mask_rows,
                    live,
                };
                let start = output.at(4 * (index * rows + first) * width).cast();
                // SAFETY: the rows lie within the output, and no other task has them.
                let results = unsafe { std::slice::from_raw_parts_mut(start, block.len() * width) };
                if !self.attend(head, block.clone(), self.span(head, block.clone()), &mut workspace, results) {
                    self.attend(head, block, 0..positions, &mut workspace, results);
                }
            }
        });
    }

    /// The positions that are in play for any of some queries, in whole panels, and at least a vector of them.
    fn span(&self, head: Head<'_>, rows: Range<usize>) -> Range<usize> {
        let ranges = head.mask_rows[rows].iter().map(|&row| head.live[row].range());
        let (start, end) =
            ranges.fold((usize::MAX, 0), |(start, end), range| (start.min(range.start), end.max(range.end)));
        let (unit, positions) = (self.key_panel.max(self.isa.lanes()), self.layer.positions);
        start.min(positions - unit) / unit * unit..end.next_multiple_of(unit).min(positions)
    }

    /// Computes some queries' results from a span of positions, and tells whether the others can be left out.
    fn attend(
        &self,
        head: Head<'_>,
        rows: Range<usize>,
        span: Range<usize>,
        workspace: &mut Workspace<'_>,
        results: &mut [f32],
    ) -> bool {
        let AttentionLayer { depth, width, query_stride, keys, values, .. } = self.layer;
        let (len, stride, mut factors) = (span.len(), span.len().next_multiple_of(MAX_LANES), [0.0; BLOCK_ROWS]);
        let queries = &head.queries[rows.start * query_stride..][..(rows.len() - 1) * query_stride + depth];
        let weigh = |scores: &mut [f32], factors: &mut [f32]| dispatch!(self.isa, simd => self.weigh(simd, head, rows.clone(), span.clone(), scores, factors));
        let is_enough;
        if self.key_panel == 0 {
            let scores = &mut workspace.scores[..len];
            dispatch!(self.isa, simd => match keys.transposed {
                true => with_rows(simd, queries, &head.keys[span.start * keys.stride..], keys.stride, 1.0, scores),
                false => with_columns(simd, queries, &head.keys[span.start..], keys.stride, 1.0, scores),
            });
            is_enough = weigh(&mut workspace.scores[..stride], &mut factors);
            let scores = &workspace.scores[..len];
            dispatch!(self.isa, simd => match values.transposed {
                true => with_rows(simd, scores, &head.values[span.start..], values.stride, 1.0, results),
                false => with_columns(simd, scores, &head.values[span.start * values.stride..], values.stride, 1.0, results),
            });
        } else {
            let packed = self.pack(head, &span, workspace);
            let scores = &mut workspace.scores[..rows.len() * stride];
            for start in span.clone().step_by(self.key_panel) {
                let (panel, count) =
                    (&workspace.keys[(start - packed.start) * depth..], self.key_panel.min(span.end - start));
                self.multiply(
                    [rows.len(), depth, count],
                    (queries, query_stride),
                    panel,
                    (&mut scores[start - span.start..], stride),
                );
            }
            is_enough = weigh(scores, &mut factors);
            for columns in &self.value_panels {
                let skipped = (span.start - packed.start) * columns.len().next_multiple_of(self.isa.lanes());
                let panel = &workspace.values[columns.start * packed.len() + skipped..];
                self.multiply(
                    [rows.len(), len, columns.len()],
                    (scores, stride),
                    panel,
                    (&mut results[columns.start..], width),
                );
            }
        }
        dispatch!(self.isa, simd => for (row, factor) in results.chunks_exact_mut(width).zip(factors) {
            map_lanes!(simd, None, row, |x| x * factor);
        });
        is_enough || len == self.layer.positions
    }

    /// Turns scores into weights but for a factor of each row, and tells whether the other positions would get none.
    ///
    /// Each row of `scores` is whole vectors of any level.
    #[inline(always)]
    fn weigh(
        &self,
        simd: impl Simd,
        head: Head<'_>,
        rows: Range<usize>,
        span: Range<usize>,
        scores: &mut [f32],
        factors: &mut [f32],
    ) -> bool {
        let (masking, stride, mut is_enough) = (self.layer.masking, span.len().next_multiple_of(MAX_LANES), true);
        let (row_bytes, mut peaks) = (self.layer.positions * masking.element_bytes(), [0.0; BLOCK_ROWS]);
        // Rows that stay in cache get their peaks first, so that none is waited for.
        let together = (4096 / stride).max(1);
        let groups = scores.chunks_mut(together * stride).zip(factors.chunks_mut(together));
        for ((scores, factors), mask_rows) in groups.zip(head.mask_rows[rows].chunks(together)) {
            for ((padded, peak), &row) in scores.chunks_exact_mut(stride).zip(&mut peaks).zip(mask_rows) {
                let (scores, padding) = padded.split_at_mut(span.len());
                padding.fill(f32::NEG_INFINITY);
                for &op in &self.layer.score_ops {
                    match op {
                        ScoreOp::Multiply(by) => scores.iter_mut().for_each(|x| *x *= by),
                        ScoreOp::Divide(by) => scores.iter_mut().for_each(|x| *x /= by),
                        ScoreOp::Tanh => map_lanes!(simd, None, scores, |x| math::tanh(simd, x)),
                    }
                }
                masking.apply(&head.mask[row * row_bytes..][..row_bytes], span.start, scores);
                *peak = softmax::peak(simd, padded);
                is_enough &= head.live[row].outweighs_the_rest(*peak);
            }
            for ((scores, peak), factor) in scores.chunks_exact_mut(stride).zip(peaks).zip(factors) {
                map_lanes!(simd, None, scores, |x| math::exp_of_negative(simd, x - peak));
                *factor = self.layer.value_factor / softmax::sum(simd, scores);
            }
        }
        is_enough
    }

    /// Makes sure that the head's keys and values are packed for `span`, and gives the positions that are.
    fn pack(&self, head: Head<'_>, span: &Range<usize>, workspace: &mut Workspace<'_>) -> Range<usize> {
        let starts = [head.keys.as_ptr(), head.values.as_ptr()];
        match &workspace.packed {
            Some((own, packed)) if *own == starts && packed.start <= span.start && span.end <= packed.end => {
                return packed.clone();
            }
            _ => {}
        }
        let (all, layer) = (self.span(head, 0..self.layer.rows), &self.layer);
        let packed = all.start.min(span.start)..all.end.max(span.end);
        for start in packed.clone().step_by(self.key_panel) {
            let (columns, panel) = (
                start..packed.end.min(start + self.key_panel),
                &mut workspace.keys[(start - packed.start) * layer.depth..],
            );
            self.pack_panel(head.keys, layer.keys, 0..layer.depth, columns, panel);
        }
        if self.key_factor != 1.0 {
            let keys = &mut workspace.keys[..packed.len().next_multiple_of(self.isa.lanes()) * layer.depth];
            dispatch!(self.isa, _ => keys.iter_mut().for_each(|x| *x *= self.key_factor));
        }
        for columns in &self.value_panels {
            let panel = &mut workspace.values[columns.start * packed.len()..];
            self.pack_panel(head.values, layer.values, packed.clone(), columns.clone(), panel);
        }
        workspace.packed.insert((starts, packed)).1.clone()
    }

    fn pack_panel(
        &self,
        matrix: &[f32],
        stored: Stored,
        steps: Range<usize>,
        columns: Range<usize>,
        panel: &mut [f32],
    ) {
        let width = columns.len().next_multiple_of(self.isa.lanes());
        let panel = &mut panel[..steps.len() * width];
        if stored.transposed {
            // Lanes past the last column are never stored, but stale denormals there would be slow.
            if width != columns.len() {
                panel.fill(0.0);
            }
            let from = cast_slice(&matrix[columns.start * stored.stride + steps.start..]);
            return transpose_apart(
                from,
                cast_slice_mut(panel),
                [columns.len(), steps.len()],
                [stored.stride, width],
                4,
            );
        }
        dispatch!(self.isa, simd => for (step, to) in steps.zip(panel.chunks_exact_mut(width)) {
            copy_row(simd, &matrix[step * stored.stride..][columns.clone()], to);
        });
    }

    /// Rows times one panel. The operand and the output each come with the distance between their rows.
    fn multiply(
        &self,
        [rows, depth, columns]: [usize; 3],
        a: (&[f32], usize),
        panel: &[f32],
        output: (&mut [f32], usize),
    ) {
        assert!((rows - 1) * a.1 + depth <= a.0.len() && (rows - 1) * output.1 + columns <= output.0.len());
        assert!(depth * columns.next_multiple_of(self.isa.lanes()) <= panel.len());
        let runs = [Run { start: 0, end: 4 * depth }];
        let mut job = GemmJob::of_floats((a.0.as_ptr(), a.1), &runs, panel, columns, (output.0.as_mut_ptr(), output.1));
        // SAFETY: the sizes were just checked.
        unsafe { self.microkernel.multiply(&mut job, rows) };
    }
}

/// Copies a short row into whole vectors, with zeros after it.
#[inline(always)]
fn copy_row<S: Simd>(simd: S, from: &[f32], to: &mut [f32]) {
    for (from, to) in from.chunks(S::LANES).zip(to.chunks_exact_mut(S::LANES)) {
        // SAFETY: the lanes lie within both.
        unsafe { simd.store(to.as_mut_ptr(), simd.load_first(from.as_ptr(), from.len())) };
    }
}
