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
use crate::copy::transpose_apart;
use crate::math::all_finite;
use crate::matmul::epilogue::{Epilogue, swish};
use crate::memory::{product, whole_lines};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::weights::{Form, Refusal};

/// The vectors of pixels in a tile: enough sums to hide the latency of a multiply-add.
const VECTORS: usize = 8;

/// The output channels that are transposed at a time.
const GROUP: usize = 64;

/// The weights that are not zero, by output channel.
struct SparseRows {
    /// Where each channel's entries start, and then where the last one's end.
    starts: Vec<usize>,
    /// An input channel and its weight.
    entries: Vec<(u32, f32)>,
    depth: usize,
    has_negative_zeros: bool,
}

impl SparseRows {
    /// Nothing if more than `most` weights are not zero.
    fn new(weights: &[f32], depth: usize, most: usize) -> Option<SparseRows> {
        let mut counts = weights.chunks_exact(depth).map(|row| row.iter().filter(|&&weight| weight != 0.0).count());
        let count = counts.try_fold(0, |total, count| Some(total + count).filter(|&total| total <= most))?;
        let (mut starts, mut entries) = (vec![0], Vec::with_capacity(count));
        for row in weights.chunks_exact(depth) {
            entries.extend((0..).zip(row.iter().copied()).filter(|&(_, weight)| weight != 0.0));
            starts.push(entries.len());
        }
        let has_negative_zeros = weights.iter().any(|weight| weight.to_bits() == 1 << 31);
        Some(SparseRows { starts, entries, depth, has_negative_zeros })
    }

    #[inline(always)]
    fn row(&self, channel: usize) -> &[(u32, f32)] {
        &self.entries[self.starts[channel]..self.starts[channel + 1]]
    }

    /// A row with its zeros.
    fn whole_row(&self, channel: usize) -> impl Iterator<Item = (u32, f32)> {
        let mut kept = self.row(channel).iter().copied().peekable();
        (0..self.depth as u32).map(move |index| kept.next_if(|&(own, _)| own == index).unwrap_or((index, 0.0)))
    }
}

impl Form for SparseRows {
    fn bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.entries[..])
    }

    fn is_lossless(&self) -> bool {
        !self.has_negative_zeros
    }

    fn unpack(&self, original: &mut [u8]) {
        let weights = (0..self.starts.len() - 1).flat_map(|channel| self.whole_row(channel));
        original.as_chunks_mut().0.iter_mut().zip(weights).for_each(|(to, (_, weight))| *to = weight.to_ne_bytes());
    }
}

pub(super) struct Pruned {
    isa: Isa,
    extents: Extents,
    rows: Arc<SparseRows>,
    pixels: usize,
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
        let fits = |form: &dyn Form| match (form as &dyn Any).downcast_ref::<SparseRows>() {
            Some(rows) => rows.depth == depth && rows.starts.len() == g.out_channels + 1,
            None => (form as &dyn Any).downcast_ref().is_some_and(|panels: &Panels| panels.layout == layout),
        };
        // Reading the original may mean expanding it, so a dense layer is packed while it is at hand.
        let form = layer.weights.form(2 * layout.room(), &fits, &mut |original| {
            assert_eq!(original.len(), layer.weights.byte_len());
            match SparseRows::new(cast_slice(original), depth, most) {
                Some(rows) => Arc::new(rows),
                None => Arc::new(Panels::pack(layout.clone(), original, false)),
            }
        })?;
        assert!(fits(&*form), "the store gave another form");
        Ok((form as Arc<dyn Any + Send + Sync>).downcast().ok().map(|rows| Pruned {
            isa,
            extents: Extents::of(layer, layer),
            rows,
            pixels: g.out_pixels(),
            bias: (0..g.out_channels).map(|channel| bias.get(channel).copied().unwrap_or(0.0)).collect(),
            epilogue: Epilogue::new(&layer.activation),
            swish: layer.activation.swish,
            residual_channels: layer.activation.residual_channels,
        }))
    }

    fn tile_pixels(&self) -> usize {
        VECTORS * self.isa.lanes()
    }

    /// Computes some channels of at most a tile of pixels. The slices and `output` start at its first pixel.
    ///
    /// # Safety
    /// `output` is writable for those channels of as many pixels as `input` has, and nothing else uses them meanwhile.
    unsafe fn tile(
        &self,
        [input, residual]: [&[f32]; 2],
        channels: Range<usize>,
        output: *mut f32,
        scratch: &mut [f32],
    ) {
        let (depth, width, stride) = (self.rows.depth, self.tile_pixels(), self.bias.len());
        let (pixels, (columns, scratch)) = (input.len() / depth, scratch.split_at_mut(depth * width));
        let (sums, results) = scratch.split_at_mut(GROUP * width);
        if pixels < width {
            columns.fill(0.0);
        }
        transpose_apart(cast_slice(input), cast_slice_mut(columns), [pixels, depth], [depth, width], 4);
        // Zero times an infinity or a NaN is NaN, so those need the zeros.
        let is_finite = all_finite(self.isa, input);
        for first in channels.clone().step_by(GROUP) {
            let group = first..channels.end.min(first + GROUP);
            dispatch!(self.isa, simd => for (channel, sums) in group.clone().zip(sums.chunks_exact_mut(width)) {
                let bias = self.bias[channel];
                // SAFETY: each entry's input channel has a tile of pixels in `columns`, and `sums` has room for one.
                unsafe {
                    match is_finite {
                        true => accumulate(simd, bias, self.rows.row(channel).iter().copied(), columns, sums),
                        false => accumulate(simd, bias, self.rows.whole_row(channel), columns, sums),
                    }
                }
            });
            transpose_apart(cast_slice(sums), cast_slice_mut(results), [group.len(), pixels], [width, GROUP], 4);
            // SAFETY: as the caller vouches.
            unsafe {
                dispatch!(self.isa, simd => self.finish(simd, [results, residual], pixels, group.clone(), output));
                if self.swish {
                    swish(self.isa, output, pixels, stride, group);
                }
            }
        }
    }

    /// Adds the residual to sums in rows of [`GROUP`], and writes them with their activation.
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
            let sums = sums[pixel * GROUP..].as_ptr().wrapping_sub(group.start);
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
    if !g.is_pointwise() || g.groups != 1 || lanes > 8 || g.in_channels > u32::MAX as usize {
        return None;
    }
    // In dense multiply-adds for each pixel: a skipped-to weight costs one and a half, and moving a channel two vectors.
    let dense = product([g.in_channels, g.out_channels]) as f64;
    let moving = 2.0 * lanes as f64 * (g.in_channels as f64 + g.out_channels as f64);
    let filled = g.out_pixels() as f64 / (g.out_pixels().div_ceil(VECTORS * lanes) as f64 * (VECTORS * lanes) as f64);
    let most = (dense - moving) * filled / 1.5;
    // So that looking is rarely in vain, and small layers keep their own kernels.
    (most >= dense / 5.0).then_some(most as usize)
}

/// One output channel of a tile of pixels.
///
/// # Safety
/// `columns` has a tile for each entry's input channel, and `sums` holds one.
#[inline(always)]
unsafe fn accumulate<S: Simd>(
    simd: S,
    bias: f32,
    entries: impl Iterator<Item = (u32, f32)>,
    columns: &[f32],
    sums: &mut [f32],
) {
    let mut vectors = [simd.splat(bias); VECTORS];
    // SAFETY: as the caller vouches.
    unsafe {
        for (index, weight) in entries {
            let (column, weight) = (columns.as_ptr().add(index as usize * VECTORS * S::LANES), simd.splat(weight));
            for (vector, sum) in vectors.iter_mut().enumerate() {
                *sum = simd.mul_add(simd.load(column.add(vector * S::LANES)), weight, *sum);
            }
        }
        for (vector, sum) in vectors.into_iter().enumerate() {
            simd.store(sums.as_mut_ptr().add(vector * S::LANES), sum);
        }
    }
}

impl Convolution for Pruned {
    fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(whole_lines(product([self.rows.depth + 2 * GROUP, self.tile_pixels(), 4])))
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let (output, scratch) = (SharedOutput::new(output), Shares::new(scratch, pool));
        let pool = if product([self.pixels, self.rows.entries.len()]) < PARALLEL_WORK { Pool::serial() } else { pool };
        let (width, depth, channels) = (self.tile_pixels(), self.rows.depth, self.bias.len());
        let (tiles, threads) = (self.pixels.div_ceil(width), pool.threads());
        // Where tiles are too few to share evenly, each thread takes some channels of each.
        let parts = if tiles >= 3 * threads || tiles.is_multiple_of(threads) { 1 } else { threads };
        let edge = |part: usize| (channels.div_ceil(16) * part / parts * 16).min(channels);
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
