//! Masked attention that costs what the positions in play cost.
//!
//! A decoder's cache has room for thousands of positions, of which its mask hides all that are not yet written. Their
//! weights are exactly zero, so their keys and values are never read.

mod mask;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use self::mask::Live;
pub use self::mask::Masking;
use crate::copy::transpose_apart;
use crate::math;
use crate::matmul::Stored;
use crate::matmul::matvec::{with_columns, with_rows};
use crate::matmul::tile::{GemmJob, Microkernel, Run, float_microkernel, split_channels};
use crate::memory::{product, whole_lines};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::reduce::{extreme, softmax};

/// The fewest positions, and a multiple of every panel's width.
pub const LEAST_POSITIONS: usize = 64;
/// The queries whose scores are made together.
const BLOCK_ROWS: usize = 32;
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
    /// The mask's row for each query of each head.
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
    pub fn new(isa: Isa, layer: AttentionLayer) -> Attention {
        assert!(
            layer.rows.min(layer.depth).min(layer.width) > 0 && (LEAST_POSITIONS..=1 << 31).contains(&layer.positions)
        );
        assert_eq!(layer.mask_rows.len(), product([layer.heads.len(), layer.rows]));
        let microkernel = float_microkernel(isa);
        let packs = layer.rows >= FEW_ROWS || layer.width < isa.lanes();
        let key_panel = if packs { split_channels(LEAST_POSITIONS, 1, &*microkernel)[0].len() } else { 0 };
        let value_panels = if packs { split_channels(layer.width, 1, &*microkernel) } else { Vec::new() };
        let mask_height = layer.mask_rows.iter().max().map_or(0, |last| last.saturating_add(1));
        Attention { isa, layer, microkernel, key_panel, value_panels, mask_height }
    }

    fn block_rows(&self) -> usize {
        if self.key_panel == 0 { 1 } else { BLOCK_ROWS.min(self.layer.rows) }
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
        pool.run_rows(live, 1, 4 * PARALLEL_WORK / row_bytes + 1, &|first, live| {
            let rows = mask[first * row_bytes..][..live.len() * row_bytes].chunks_exact(row_bytes);
            dispatch!(self.isa, _ => for (live, row) in live.iter_mut().zip(rows) {
                *live = masking.live(row);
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
        let (len, stride, mut factors) = (span.len(), span.len().next_multiple_of(16), [0.0; BLOCK_ROWS]);
        let queries = &head.queries[rows.start * query_stride..][..(rows.len() - 1) * query_stride + depth];
        let weigh = |scores: &mut [f32], factors: &mut [f32]| dispatch!(self.isa, simd => self.weigh(simd, head, rows.clone(), span.clone(), scores.chunks_mut(stride), factors));
        let is_enough;
        if self.key_panel == 0 {
            let scores = &mut workspace.scores[..len];
            dispatch!(self.isa, simd => match keys.transposed {
                true => with_rows(simd, queries, &head.keys[span.start * keys.stride..], keys.stride, 1.0, scores),
                false => with_columns(simd, queries, &head.keys[span.start..], keys.stride, 1.0, scores),
            });
            is_enough = weigh(scores, &mut factors);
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
        for (row, factor) in results.chunks_exact_mut(width).zip(factors) {
            row.iter_mut().for_each(|x| *x *= factor);
        }
        is_enough || len == self.layer.positions
    }

    /// Turns scores into weights but for a factor of each row, and tells whether the other positions would get none.
    #[inline(always)]
    fn weigh<'a>(
        &self,
        simd: impl Simd,
        head: Head<'_>,
        rows: Range<usize>,
        span: Range<usize>,
        scores: impl Iterator<Item = &'a mut [f32]>,
        factors: &mut [f32],
    ) -> bool {
        let (masking, mut is_enough) = (self.layer.masking, true);
        let row_bytes = self.layer.positions * masking.element_bytes();
        for ((scores, factor), &row) in scores.zip(factors).zip(&head.mask_rows[rows]) {
            let scores = &mut scores[..span.len()];
            for &op in &self.layer.score_ops {
                match op {
                    ScoreOp::Multiply(by) => scores.iter_mut().for_each(|x| *x *= by),
                    ScoreOp::Divide(by) => scores.iter_mut().for_each(|x| *x /= by),
                    ScoreOp::Tanh => {
                        for x in scores.iter_mut() {
                            *x = math::tanh(simd, *x);
                        }
                    }
                }
            }
            masking.apply(&head.mask[row * row_bytes..][..row_bytes], span.start, scores);
            let peak = extreme::of_row::<_, true>(simd, scores);
            is_enough &= head.live[row].outweighs_the_rest(peak);
            for x in scores.iter_mut() {
                *x = math::exp_of_negative(simd, *x - peak);
            }
            *factor = self.layer.value_factor / softmax::sum(simd, scores);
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
        // Lanes past the last column are never stored, but stale denormals there would be slow.
        if width != columns.len() {
            panel.fill(0.0);
        }
        if stored.transposed {
            let from = cast_slice(&matrix[columns.start * stored.stride + steps.start..]);
            return transpose_apart(
                from,
                cast_slice_mut(panel),
                [columns.len(), steps.len()],
                [stored.stride, width],
                4,
            );
        }
        for (step, to) in steps.zip(panel.chunks_exact_mut(width)) {
            to[..columns.len()].copy_from_slice(&matrix[step * stored.stride..][columns.clone()]);
        }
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
