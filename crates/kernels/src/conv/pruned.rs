//! A pointwise float layer most of whose weights are zero.
//!
//! Vectors run along pixels, so that one weight at a time can be skipped. A tile of pixels is transposed on its way in,
//! and its results on their way out.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::layer::{Layer, Numbers};
use super::panels::{Layout, Panels};
use super::prepared::{Convolution, Extents};
use super::sparse::{BLOCK, GROUP, SparseWeights};
use crate::copy::transpose_apart;
use crate::math::all_finite;
use crate::matmul::epilogue::{Epilogue, swish};
use crate::memory::{product, whole_lines};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::weights::{Form, Refusal};

/// The vectors of pixels in a tile: enough sums to hide the latency of a multiply-add. One of them wastes little.
const VECTORS: [usize; 2] = [7, 9];

/// The output channels that are transposed at a time.
const PIECE: usize = 32;

pub(super) struct Pruned {
    isa: Isa,
    extents: Extents,
    weights: Arc<SparseWeights>,
    pixels: usize,
    tile_pixels: usize,
    /// One for each output channel.
    bias: Vec<f32>,
    epilogue: Epilogue,
    swish: bool,
    residual_channels: usize,
}

impl Pruned {
    /// Nothing unless skipping the zeros is the faster way. The weights may then have been packed for a dense kernel.
    pub fn new(isa: Isa, layer: &Layer<'_>) -> Result<Option<Pruned>, Refusal> {
        let g = &layer.geometry;
        let (Numbers::Float { bias }, Some(most)) = (layer.numbers, most_weights(isa, layer)) else { return Ok(None) };
        let (layout, depth) = (Layout::new(isa, layer.numbers, g), g.in_channels);
        let fits = |form: &dyn Form| match (form as &dyn Any).downcast_ref::<SparseWeights>() {
            Some(sparse) => sparse.depth == depth,
            None => (form as &dyn Any).downcast_ref().is_some_and(|panels: &Panels| panels.layout == layout),
        };
        // Reading the original may mean expanding it, so a dense layer is packed while it is at hand.
        let form = layer.weights.form(2 * layout.room(), &fits, &mut |original| {
            assert_eq!(original.len(), layer.weights.byte_len());
            match SparseWeights::new(cast_slice(original), depth, most) {
                Some(sparse) => Arc::new(sparse),
                None => Arc::new(Panels::pack(layout.clone(), original, false)),
            }
        })?;
        assert!(fits(&*form), "the store gave another form");
        Ok((form as Arc<dyn Any + Send + Sync>).downcast().ok().map(|weights| Pruned {
            isa,
            extents: Extents::of(layer, layer),
            weights,
            pixels: g.out_pixels(),
            tile_pixels: tiling(isa, g.out_pixels()).0,
            bias: (0..g.out_channels).map(|channel| bias.get(channel).copied().unwrap_or(0.0)).collect(),
            epilogue: Epilogue::new(&layer.activation),
            swish: layer.activation.swish,
            residual_channels: layer.activation.residual_channels,
        }))
    }

    /// Computes some groups of channels of at most a tile of pixels. The slices and `output` start at its first pixel.
    ///
    /// # Safety
    /// `output` is writable for those channels of as many pixels as `input` has, and nothing else uses them meanwhile.
    unsafe fn tile(&self, [input, residual]: [&[f32]; 2], groups: Range<usize>, output: *mut f32, scratch: &mut [f32]) {
        let (depth, width, stride) = (self.weights.depth, self.tile_pixels, self.bias.len());
        let (pixels, (columns, scratch)) = (input.len() / depth, scratch.split_at_mut(depth * width));
        let (sums, results) = scratch.split_at_mut(GROUP * width);
        let mut is_finite = true;
        for group in groups.clone() {
            let channels = group * GROUP..stride.min((group + 1) * GROUP);
            for (block, first) in (0..depth).step_by(BLOCK).enumerate() {
                let count = BLOCK.min(depth - first);
                // A lone group needs each block only once.
                let columns = &mut columns[if groups.len() == 1 { 0 } else { first * width }..][..count * width];
                if group == groups.start {
                    if pixels < width {
                        columns.fill(0.0);
                    }
                    let from = cast_slice(&input[first..]);
                    transpose_apart(from, cast_slice_mut(columns), [pixels, count], [depth, width], 4);
                    is_finite &= all_finite(self.isa, columns);
                }
                let bias = (block == 0).then(|| &self.bias[channels.clone()]);
                match width / self.isa.lanes() == VECTORS[0] {
                    true => self.weights.accumulate::<{ VECTORS[0] }>(self.isa, [group, block], bias, columns, sums),
                    false => self.weights.accumulate::<{ VECTORS[1] }>(self.isa, [group, block], bias, columns, sums),
                }
            }
            if !is_finite {
                self.weights.multiply_by_zeros(group, input, sums, width);
            }
            for (first, sums) in channels.clone().step_by(PIECE).zip(sums.chunks(PIECE * width)) {
                let piece = first..channels.end.min(first + PIECE);
                transpose_apart(cast_slice(sums), cast_slice_mut(results), [piece.len(), pixels], [width, PIECE], 4);
                // SAFETY: as the caller vouches.
                unsafe {
                    dispatch!(self.isa, simd => self.finish(simd, [results, residual], pixels, piece.clone(), output));
                    if self.swish {
                        swish(self.isa, output, pixels, stride, piece);
                    }
                }
            }
        }
    }

    /// Adds the residual to sums in rows of [`PIECE`], and writes them with their activation.
    #[inline(always)]
    unsafe fn finish<S: Simd>(
        &self,
        simd: S,
        [sums, residual]: [&[f32]; 2],
        pixels: usize,
        group: Range<usize>,
        output: *mut f32,
    ) {
        const WIDE: usize = 4;
        let residual_stride = self.residual_channels;
        for pixel in 0..pixels {
            let (mut channel, to) = (group.start, output.wrapping_add(pixel * self.bias.len()));
            let sums = sums[pixel * PIECE..].as_ptr().wrapping_sub(group.start);
            let residual = residual.as_ptr().wrapping_add(pixel * residual_stride);
            let whole = if residual_stride > channel { group.end.min(residual_stride) } else { group.end };
            // SAFETY: as the caller vouches; a row of sums holds whole vectors.
            unsafe {
                while channel + WIDE * S::LANES <= whole {
                    let (sums, residual) = (sums.wrapping_add(channel), residual.wrapping_add(channel));
                    let mut values = [[simd.splat(0.0); WIDE]];
                    unroll!(vector < WIDE, among [0 1 2 3] => { values[0][vector] = simd.load(sums.add(vector * S::LANES)); });
                    if residual_stride > channel {
                        unroll!(vector < WIDE, among [0 1 2 3] => {
                            values[0][vector] = simd.add(values[0][vector], simd.load(residual.add(vector * S::LANES)));
                        });
                    }
                    self.epilogue.apply(simd, &mut values, channel);
                    unroll!(vector < WIDE, among [0 1 2 3] => {
                        simd.store(to.add(channel).add(vector * S::LANES), values[0][vector]);
                    });
                    channel += WIDE * S::LANES;
                }
                for channel in (channel..group.end).step_by(S::LANES) {
                    let count = (group.end - channel).min(S::LANES);
                    let added = residual_stride.saturating_sub(channel).min(count);
                    let sum = simd.load(sums.wrapping_add(channel));
                    let mut value = [[simd.add(sum, simd.load_first(residual.wrapping_add(channel), added))]];
                    self.epilogue.apply(simd, &mut value, channel);
                    simd.store_first(to.add(channel), value[0][0], count);
                }
            }
        }
    }
}

/// The most weights that may be other than zero for this kernel to win, if it can run the layer at all.
fn most_weights(isa: Isa, layer: &Layer<'_>) -> Option<usize> {
    let (g, lanes) = (&layer.geometry, isa.lanes());
    // With wider vectors a tile's input is too large for the first-level cache to pass on.
    if !g.is_pointwise() || g.groups != 1 || lanes > 8 {
        return None;
    }
    // In dense multiply-adds for each pixel: a skipped-to weight costs one and a half, and moving a channel two vectors.
    let dense = product([g.in_channels, g.out_channels]) as f64;
    let moving = 2.0 * lanes as f64 * (g.in_channels as f64 + g.out_channels as f64);
    let most = (dense - moving) * tiling(isa, g.out_pixels()).1 / 1.5;
    // So that looking is rarely in vain, and small layers keep their own kernels.
    (most >= dense / 5.0).then_some(most as usize)
}

/// The pixels in a tile, and the share of all tiles' pixels that are real.
fn tiling(isa: Isa, pixels: usize) -> (usize, f64) {
    let [narrow, wide] = VECTORS.map(|vectors| vectors * isa.lanes());
    let covered = |width: usize| pixels.div_ceil(width) as f64 * width as f64;
    // The wider tile is the faster by about a tenth.
    let width = if covered(wide) <= 1.1 * covered(narrow) { wide } else { narrow };
    (width, pixels as f64 / covered(width))
}

impl Convolution for Pruned {
    fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(whole_lines(product([self.weights.depth + GROUP + PIECE, self.tile_pixels, 4])))
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let (output, scratch) = (SharedOutput::new(output), Shares::new(scratch, pool));
        let pool = if product([self.pixels, self.weights.count()]) < PARALLEL_WORK { Pool::serial() } else { pool };
        let (width, depth, channels) = (self.tile_pixels, self.weights.depth, self.bias.len());
        let (tiles, threads) = (self.pixels.div_ceil(width), pool.threads());
        // Where tiles are too few to share evenly, each thread takes some channels of each.
        let groups = channels.div_ceil(GROUP);
        let parts = if tiles >= 3 * threads || tiles.is_multiple_of(threads) { 1 } else { threads.min(groups) };
        let edge = |part: usize| groups * part / parts;
        pool.run(parts * tiles, &|task, thread| {
            let (part, first) = (task / tiles, task % tiles * width);
            let input = &cast_slice(input)[first * depth..self.pixels.min(first + width) * depth];
            let residual =
                if residual.is_empty() { &[] } else { &cast_slice(residual)[first * self.residual_channels..] };
            // SAFETY: the sizes were checked; tasks have disjoint pixels or channels, and threads disjoint scratch.
            unsafe {
                let (output, scratch) = (output.at(4 * first * channels).cast(), cast_slice_mut(scratch.of(thread)));
                self.tile([input, residual], edge(part)..edge(part + 1), output, scratch);
            }
        });
    }
}
