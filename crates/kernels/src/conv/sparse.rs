//! The weights of a pruned pointwise layer that are not zero, and their products with a tile of pixels.

use std::ops::Range;

use tensorite_cpu::{Isa, Simd, dispatch};

use crate::weights::Form;

/// The input channels whose pixels stay in the first-level cache while every output channel of a group reads them.
pub(super) const BLOCK: usize = 80;

/// The output channels whose sums are kept from one block to the next.
pub(super) const GROUP: usize = 96;

/// One output channel's weights in one block.
#[derive(Clone, Copy)]
struct Row {
    /// Within the group.
    channel: u8,
    count: u8,
}

/// By group, then by block. A block's rows go by their length, so that the processor foresees where each one ends.
pub(super) struct SparseWeights {
    pub depth: usize,
    /// Where each block's rows and weights start, and then where the last one's end.
    starts: Vec<[usize; 2]>,
    rows: Vec<Row>,
    /// Each weight, and its input channel within the block.
    values: Vec<f32>,
    inputs: Vec<u8>,
    has_negative_zeros: bool,
}

impl SparseWeights {
    /// Nothing if more than `most` weights, in rows of `depth`, are not zero.
    pub fn new(weights: &[f32], depth: usize, most: usize) -> Option<SparseWeights> {
        let kept = |row: &[f32]| row.iter().filter(|&&weight| weight != 0.0).count();
        let mut counts = weights.chunks_exact(depth).map(kept);
        let count = counts.try_fold(0, |total, count| Some(total + count).filter(|&total| total <= most))?;
        let (mut starts, mut rows) = (vec![[0; 2]], Vec::<Row>::new());
        // One more, since a zero too is written before it is left behind.
        let (mut values, mut inputs, mut end) = (vec![0.0; count + 1], vec![0; count + 1], 0);
        for group in weights.chunks(GROUP * depth) {
            for first in (0..depth).step_by(BLOCK) {
                let own = |channel: u8| &group[usize::from(channel) * depth..][first..depth.min(first + BLOCK)];
                let start = rows.len();
                for channel in 0..(group.len() / depth) as u8 {
                    let count = kept(own(channel)) as u8;
                    rows.insert(
                        start + rows[start..].partition_point(|row| row.count <= count),
                        Row { channel, count },
                    );
                }
                for (input, &weight) in rows[start..].iter().flat_map(|row| own(row.channel).iter().enumerate()) {
                    (values[end], inputs[end]) = (weight, input as u8);
                    end += usize::from(weight != 0.0);
                }
                starts.push([rows.len(), end]);
            }
        }
        let has_negative_zeros = weights.iter().fold(false, |any, weight| any | (weight.to_bits() == 1 << 31));
        Some(SparseWeights { depth, starts, rows, values, inputs, has_negative_zeros })
    }

    pub fn count(&self) -> usize {
        self.values.len() - 1
    }

    /// Each row of a block: its channel within the group, and its weights' places.
    #[inline(always)]
    fn rows(&self, group: usize, block: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let index = group * self.depth.div_ceil(BLOCK) + block;
        let ([first, mut end], [last, _]) = (self.starts[index], self.starts[index + 1]);
        self.rows[first..last].iter().map(move |row| {
            end += usize::from(row.count);
            (usize::from(row.channel), end - usize::from(row.count)..end)
        })
    }

    /// Visits each weight of a group with its output channel there, and its input channel.
    fn each_weight(&self, group: usize, visit: &mut dyn FnMut(usize, usize, f32)) {
        for block in 0..self.depth.div_ceil(BLOCK) {
            for (channel, places) in self.rows(group, block) {
                places.for_each(|at| visit(channel, block * BLOCK + usize::from(self.inputs[at]), self.values[at]));
            }
        }
    }

    /// Adds a block's products to a group's `bias`, or else to its `sums`. Those and `columns` have a tile to a channel.
    pub fn accumulate<const VECTORS: usize>(
        &self,
        isa: Isa,
        [group, block]: [usize; 2],
        bias: Option<&[f32]>,
        columns: &[f32],
        sums: &mut [f32],
    ) {
        let width = VECTORS * isa.lanes();
        assert!(columns.len() >= BLOCK.min(self.depth - block * BLOCK) * width && sums.len() >= GROUP * width);
        dispatch!(isa, simd => for (channel, places) in self.rows(group, block) {
            let (weights, sums) = ((&self.inputs[places.clone()], &self.values[places]), sums[channel * width..].as_mut_ptr());
            // SAFETY: the sizes were just checked.
            unsafe { add_row::<_, VECTORS>(simd, bias.map(|bias| bias[channel]), weights, columns.as_ptr(), sums) };
        });
    }

    /// Zero times an infinity or a NaN is NaN, so a sum that skipped one becomes that.
    pub fn multiply_by_zeros(&self, group: usize, input: &[f32], sums: &mut [f32], width: usize) {
        for (pixel, values) in input.chunks_exact(self.depth).enumerate() {
            let mut skipped = [values.iter().filter(|x| !x.is_finite()).count(); GROUP];
            if skipped[0] > 0 {
                self.each_weight(group, &mut |channel, input, _| {
                    skipped[channel] -= usize::from(!values[input].is_finite())
                });
                (0..GROUP)
                    .filter(|&channel| skipped[channel] > 0)
                    .for_each(|channel| sums[channel * width + pixel] = f32::NAN);
            }
        }
    }
}

/// # Safety
/// `columns` has a tile for each weight's input channel, and `sums` holds one.
#[inline(always)]
unsafe fn add_row<S: Simd, const VECTORS: usize>(
    simd: S,
    bias: Option<f32>,
    (inputs, weights): (&[u8], &[f32]),
    columns: *const f32,
    sums: *mut f32,
) {
    let mut vectors = [simd.splat(bias.unwrap_or_default()); VECTORS];
    // SAFETY: as the caller vouches.
    unsafe {
        if bias.is_none() {
            for (vector, sum) in vectors.iter_mut().enumerate() {
                *sum = simd.load(sums.add(vector * S::LANES));
            }
        }
        for (&input, &weight) in inputs.iter().zip(weights) {
            let (column, weight) = (columns.add(usize::from(input) * VECTORS * S::LANES), simd.splat(weight));
            for (vector, sum) in vectors.iter_mut().enumerate() {
                *sum = simd.mul_add(simd.load(column.add(vector * S::LANES)), weight, *sum);
            }
        }
        for (vector, sum) in vectors.into_iter().enumerate() {
            simd.store(sums.add(vector * S::LANES), sum);
        }
    }
}

impl Form for SparseWeights {
    fn bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.rows[..]) + size_of_val(&self.values[..]) + self.inputs.len()
    }

    fn is_lossless(&self) -> bool {
        !self.has_negative_zeros
    }

    fn unpack(&self, original: &mut [u8]) {
        original.fill(0);
        for (group, weights) in original.as_chunks_mut().0.chunks_mut(GROUP * self.depth).enumerate() {
            self.each_weight(group, &mut |channel, input, weight| {
                weights[channel * self.depth + input] = weight.to_ne_bytes()
            });
        }
    }
}
