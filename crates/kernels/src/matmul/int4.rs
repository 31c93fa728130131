//! Float rows, quantized on each run, times int4 weights with a scale for each block.
//!
//! Language models are mostly such weights, so they are never expanded. Fixed ones are packed once; any others
//! panel by panel, as each is needed.
//!
//! They are multiplied as the numbers 0 to 15, and each block's sums start from what takes the added 8 out again.
//! A row of ones goes before the others, since its results are what takes out their zero points.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Pool, Simd, dispatch, prefetch};

use super::dot::{self, Dot, Floats, FromDot, Storage};
use super::encoding::Encoding;
use super::hybrid::{ItemScale, quantize};
use super::sizes::Sizes;
use super::tile::STEP;
use crate::copy::transpose_apart;
use crate::memory::{Aligned, LINE, opaque, product};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::weights::{Form, Refusal, WeightStore, form_of};

/// The weights in a 32-bit word.
const WORD: usize = 8;
/// The vectors of output channels in a panel.
const VECTORS: usize = 2;

/// `[rows, depth]` floats times the transpose of `[channels, depth]` weights, two to a byte and the low one first.
pub struct Int4MatMul {
    isa: Isa,
    microkernel: Box<dyn Int4Microkernel>,
    encoding: Encoding,
    sizes: Sizes,
    blocks: usize,
    /// Every panel's weights and its scales, if they are packed beforehand.
    kept: Option<[Arc<WordPanels>; 2]>,
}

/// How a matrix of 32-bit words, with a row for each channel, is cut into panels whose channels lie side by side.
#[derive(Clone, Copy, PartialEq)]
struct WordLayout {
    channels: usize,
    words: usize,
    width: usize,
}

impl WordLayout {
    fn panel_bytes(self) -> usize {
        (4 * self.words * self.width).next_multiple_of(LINE)
    }

    fn panels(self) -> usize {
        self.channels.div_ceil(self.width)
    }

    /// Where a panel's rows start in the matrix, in bytes, and how many there are.
    fn rows(self, panel: usize) -> (usize, usize) {
        (4 * panel * self.width * self.words, self.width.min(self.channels - panel * self.width))
    }

    fn pack(self, panel: usize, matrix: &[u8], packed: &mut [u8]) {
        let (start, count) = self.rows(panel);
        if count < self.width {
            // Those lanes are never stored, but stale denormals there would be slow.
            packed.fill(0);
        }
        transpose_apart(&matrix[start..], packed, [count, self.words], [self.words, self.width], 4);
    }
}

struct WordPanels {
    layout: WordLayout,
    data: Aligned,
}

impl WordPanels {
    fn of(store: &dyn WeightStore, layout: WordLayout) -> Result<Arc<WordPanels>, Refusal> {
        assert_eq!(store.byte_len(), product([4, layout.channels, layout.words]));
        let room = layout.panels() * layout.panel_bytes();
        let pack = |matrix: &[u8]| {
            let mut data = Aligned::with_room(room, 0);
            (0..layout.panels()).for_each(|panel| layout.pack(panel, matrix, data.append(layout.panel_bytes())));
            WordPanels { layout, data }
        };
        form_of(store, room, |panels: &WordPanels| panels.layout == layout, pack)
    }

    fn panel(&self, index: usize) -> &[u8] {
        &self.data.as_bytes()[index * self.layout.panel_bytes()..][..self.layout.panel_bytes()]
    }
}

impl Form for WordPanels {
    fn bytes(&self) -> usize {
        self.data.as_bytes().len()
    }

    fn is_lossless(&self) -> bool {
        true
    }

    fn unpack(&self, original: &mut [u8]) {
        let WordLayout { words, width, .. } = self.layout;
        for index in 0..self.layout.panels() {
            let (start, count) = self.layout.rows(index);
            transpose_apart(self.panel(index), &mut original[start..], [words, count], [width, words], 4);
        }
    }
}

impl Int4MatMul {
    /// No size is zero. Each of a channel's `blocks` has a multiple of 8 weights.
    pub fn new(isa: Isa, sizes: Sizes, blocks: usize) -> Int4MatMul {
        assert!(!sizes.is_empty());
        assert!(blocks <= sizes.depth / WORD && sizes.depth.is_multiple_of(WORD * blocks), "the blocks are uneven");
        let storage = Storage::bytes_for(isa).map_or(Storage::words_for(isa), |(storage, _)| storage);
        let (microkernel, encoding) = (dot::of_integers(isa, storage), storage.activations());
        Int4MatMul { isa, microkernel, encoding, sizes, blocks, kept: None }
    }

    /// A quantized row has its scale, the start of each block's sums, and its values. These are their bytes.
    fn row_parts(&self) -> [usize; 3] {
        [size_of::<ItemScale>(), 4 * self.blocks, self.sizes.depth * self.encoding.bytes()]
    }

    /// An odd number of lines, so that rows fall in different cache sets. A load of four steps may pass the last two.
    fn row_bytes(&self) -> usize {
        ((self.row_parts().iter().sum::<usize>() + 2 * STEP).div_ceil(LINE) | 1) * LINE
    }

    /// Those of the weights and of the scales.
    fn layouts(&self) -> [WordLayout; 2] {
        let (channels, width) = (self.sizes.columns, VECTORS * self.isa.lanes());
        [self.sizes.depth / WORD, self.blocks].map(|words| WordLayout { channels, words, width })
    }

    /// One thread's bytes for a panel's weights, and for its scales. A row's values pass through the first.
    fn panel_parts(&self) -> [usize; 2] {
        self.layouts().map(WordLayout::panel_bytes)
    }

    /// Fixes the weights and scales of every later run, which then ignores those that it is given.
    pub fn keep_panels(&mut self, weights: &dyn WeightStore, scales: &dyn WeightStore) -> Result<(), Refusal> {
        let layouts = self.layouts();
        self.kept = Some([WordPanels::of(weights, layouts[0])?, WordPanels::of(scales, layouts[1])?]);
        Ok(())
    }

    /// The working memory that a run on this many threads needs.
    pub fn scratch_bytes(&self, threads: usize) -> usize {
        let rows = (self.sizes.rows + 1).saturating_mul(self.row_bytes());
        rows.saturating_add(threads.saturating_mul(self.panel_parts().iter().sum()))
    }

    /// `scales` is `[channels, blocks]`, and `scratch` is aligned to 64.
    ///
    /// # Panics
    /// If a slice does not have the size that was stated.
    pub fn run(&self, pool: &Pool, x: &[f32], weights: &[u8], scales: &[f32], output: &mut [f32], scratch: &mut [u8]) {
        let (Sizes { rows, depth, columns: channels }, blocks) = (self.sizes, self.blocks);
        let fits = x.len() == product([rows, depth]) && output.len() == product([rows, channels]);
        assert!(fits, "the input or the output has the wrong size");
        assert!(scratch.len() >= self.scratch_bytes(pool.threads()));
        let row_bytes = self.row_bytes();
        let (quantized, scratch) = scratch.split_at_mut((rows + 1) * row_bytes);
        let scratch = Shares::new(scratch, pool);
        let shared = SharedOutput::new(quantized);
        pool.run_ranges(rows + 1, (16 << 10) / depth + 2, &|range, thread| {
            for row in range {
                // SAFETY: each thread has its own part of the scratch, and each row its own part of `quantized`.
                let (bytes, quantized) = unsafe {
                    (
                        &mut scratch.of(thread)[..depth],
                        std::slice::from_raw_parts_mut(shared.at(row * row_bytes), row_bytes),
                    )
                };
                let values = row.checked_sub(1).map(|row| &x[row * depth..][..depth]);
                dispatch!(self.isa, simd => self.quantize_row(simd, values, bytes, quantized));
            }
        });

        let (quantized, output, width) = (&*quantized, SharedOutput::new(output), VECTORS * self.isa.lanes());
        let (weight_bytes, panel_bytes) = (self.panel_parts()[0], self.panel_parts().iter().sum());
        let grain = PARALLEL_WORK / (rows + 1).saturating_mul(depth * width) + 1;
        pool.run_ranges(channels.div_ceil(width), grain, &|panels, thread| {
            // SAFETY: each thread has its own part of the scratch.
            let own = &mut unsafe { scratch.of(thread) }[..panel_bytes];
            for index in panels {
                let (first, next) = (index * width, (index + 1) * width);
                let (packed, upcoming) = match &self.kept {
                    Some(kept) => {
                        let packed = kept.each_ref().map(|kept| kept.panel(index));
                        (packed, packed.map(|panel| panel.as_ptr_range().end))
                    }
                    None => {
                        let ((own_weights, own_scales), layouts) = (own.split_at_mut(weight_bytes), self.layouts());
                        layouts[0].pack(index, weights, own_weights);
                        layouts[1].pack(index, cast_slice(scales), own_scales);
                        let scales = scales.as_ptr().wrapping_add(next * blocks).cast();
                        ([&*own_weights, own_scales], [weights.as_ptr().wrapping_add(next * depth / 2), scales])
                    }
                };
                let panel = Int4Panel {
                    product: self,
                    quantized,
                    weights: packed[0],
                    scales: cast_slice(packed[1]),
                    channels: width.min(channels - first),
                    output: output.at(4 * first).cast(),
                    upcoming,
                };
                // SAFETY: the rows are quantized for this microkernel, and no other task has these channels.
                unsafe { self.microkernel.multiply(&panel) };
            }
        });
    }

    /// Fills `quantized` for a row, or for the row of ones. `bytes` is working memory.
    #[inline(always)]
    fn quantize_row(&self, simd: impl Simd, values: Option<&[f32]>, bytes: &mut [u8], quantized: &mut [u8]) {
        let ([scale_bytes, start_bytes, _], offset) = (self.row_parts(), self.encoding.offset());
        let (scale, rest) = quantized.split_at_mut(scale_bytes);
        let (starts, ordered) = rest.split_at_mut(start_bytes);
        match values {
            Some(values) => scale.copy_from_slice(bytemuck::bytes_of(&quantize(simd, values, None, bytes, offset))),
            None => bytes.fill(1),
        }
        let flip = offset as u8;
        for (start, block) in cast_slice_mut::<u8, i32>(starts).iter_mut().zip(bytes.chunks(bytes.len() / self.blocks))
        {
            let sum = block.iter().fold(0i32, |sum, byte| sum.wrapping_add(i32::from(byte ^ flip) - offset));
            *start = sum.wrapping_mul(-8);
        }
        // Values go in the order in which `Dot::unpack_int4` gives their weights.
        let eights = bytes.as_chunks::<WORD>().0;
        if self.encoding == Encoding::Word {
            for (to, eight) in cast_slice_mut::<u8, i16>(ordered).as_chunks_mut().0.iter_mut().zip(eights) {
                *to = [0, 4, 1, 5, 2, 6, 3, 7].map(|at| i16::from(eight[at]));
            }
        } else {
            for (to, eight) in ordered.as_chunks_mut().0.iter_mut().zip(eights) {
                *to = [0, 2, 4, 6, 1, 3, 5, 7].map(|at| eight[at]);
            }
        }
    }
}

trait Int4Microkernel: Send + Sync {
    /// # Safety
    /// As [`Int4Panel::multiply`].
    unsafe fn multiply(&self, panel: &Int4Panel<'_>);
}

impl<D: Dot> Int4Microkernel for D {
    unsafe fn multiply(&self, panel: &Int4Panel<'_>) {
        assert!(D::INT4_STEPS > 0);
        if const { D::INT4_STEPS > 0 } {
            // SAFETY: as the caller vouches.
            unsafe { panel.multiply(*self) }
        }
    }
}

impl FromDot for Box<dyn Int4Microkernel> {
    fn from_dot<D: Dot>(dot: D) -> Self {
        Box::new(dot)
    }
}

/// Some channels' weights and scales, with the channels side by side.
struct Int4Panel<'a> {
    product: &'a Int4MatMul,
    quantized: &'a [u8],
    weights: &'a [u8],
    scales: &'a [f32],
    channels: usize,
    /// The first row's first channel of the panel.
    output: *mut f32,
    /// The next panel's weights and scales.
    upcoming: [*const u8; 2],
}

impl Int4Panel<'_> {
    /// # Safety
    /// The rows are quantized for `dot`, and the output is writable for these channels of every row.
    #[inline(always)]
    pub unsafe fn multiply<D: Dot>(&self, dot: D) {
        dot.enter(
            #[inline(always)]
            move || {
                let (rows, mut first) = (self.product.sizes.rows + 1, 0);
                let mut ones = [dot.simd().splat(0.0); VECTORS];
                while first < rows {
                    // SAFETY: as the caller vouches.
                    first += unsafe {
                        match rows - first {
                            ..=2 => self.tile::<D, 2>(dot, first, &mut ones),
                            _ if const { D::Simd::REGISTERS < 32 || D::HEIGHTS[VECTORS - 1] < 8 } => {
                                self.tile::<D, 3>(dot, first, &mut ones)
                            }
                            _ => self.tile::<D, 6>(dot, first, &mut ones),
                        }
                    };
                }
            },
        );
    }

    /// Computes `ROWS` quantized rows from `first` on, or as many as are left, and gives `ROWS`.
    #[inline(always)]
    unsafe fn tile<D: Dot, const ROWS: usize>(&self, dot: D, first: usize, ones: &mut [Floats<D>; VECTORS]) -> usize {
        let (simd, lanes, product) = (dot.simd(), D::Simd::LANES, self.product);
        let (Sizes { rows: last, depth, columns: channels }, [scale_bytes, start_bytes, _]) =
            (product.sizes, product.row_parts());
        let (row_bytes, words) = (product.row_bytes(), depth / WORD / product.blocks);
        let rows: [_; ROWS] = std::array::from_fn(|row| self.quantized[last.min(first + row) * row_bytes..].as_ptr());
        let (mut weights, mut at) = (self.weights.as_ptr(), scale_bytes + start_bytes);
        let mut totals = [[simd.splat(0.0); VECTORS]; ROWS];
        // SAFETY: every quantized row and both parts of the panel are whole, and the caller vouches for the output.
        unsafe {
            for block in 0..product.blocks {
                let mut sums = [[dot.sums_of(0); VECTORS]; ROWS];
                for row in 0..ROWS {
                    sums[row] = [dot.sums_of(rows[row].add(scale_bytes).cast::<i32>().add(block).read()); VECTORS];
                }
                for _ in 0..words {
                    // On Arm, a branch here costs more than asking again.
                    if first == 0 || cfg!(target_arch = "aarch64") {
                        let done = weights.offset_from_unsigned(self.weights.as_ptr());
                        prefetch::span(self.upcoming[0].wrapping_add(done), VECTORS * D::WEIGHT_BYTES);
                    }
                    let packed = [dot.weights(weights), dot.weights(weights.add(D::WEIGHT_BYTES))];
                    if const { D::BY_LANE } {
                        let steps = rows.map(|row| dot.weights(row.add(at)));
                        unroll!(step < D::INT4_STEPS, among [0 1 2 3] => {
                            for (vector, packed) in packed.into_iter().enumerate() {
                                let unpacked = dot.unpack_int4(packed, step);
                                for row in 0..ROWS {
                                    sums[row][vector] = dot.accumulate_lane(sums[row][vector], steps[row], step, unpacked);
                                }
                            }
                        });
                        at = opaque(at + D::INT4_STEPS * STEP);
                    } else {
                        for step in 0..D::INT4_STEPS {
                            let unpacked = [dot.unpack_int4(packed[0], step), dot.unpack_int4(packed[1], step)];
                            for row in 0..ROWS {
                                let activations = dot.broadcast(rows[row].add(at).cast::<i32>().read());
                                for vector in 0..VECTORS {
                                    sums[row][vector] =
                                        dot.accumulate(sums[row][vector], activations, unpacked[vector]);
                                }
                            }
                            at += STEP;
                        }
                    }
                    weights = weights.add(VECTORS * D::WEIGHT_BYTES);
                }
                for vector in 0..VECTORS {
                    let place = (block * VECTORS + vector) * lanes;
                    prefetch::line::<false>(self.upcoming[1].wrapping_add(4 * place));
                    let scales = simd.load(self.scales.as_ptr().add(place));
                    for row in 0..ROWS {
                        totals[row][vector] = simd.mul_add(dot.floats(sums[row][vector]), scales, totals[row][vector]);
                    }
                }
            }
            unroll!(row < ROWS, among [0 1 2 3 4 5] => {
                if first + row == 0 {
                    *ones = totals[row];
                } else if first + row <= last {
                    let item = rows[row].cast::<ItemScale>().read();
                    let shift = simd.splat(product.encoding.offset() as f32 - item.zero_u8);
                    for vector in 0..VECTORS {
                        let result = simd.mul(simd.mul_add(ones[vector], shift, totals[row][vector]), simd.splat(item.scale));
                        if let count @ 1.. = self.channels.saturating_sub(vector * lanes).min(lanes) {
                            simd.store_first(self.output.add((first + row - 1) * channels + vector * lanes), result, count);
                        }
                    }
                }
            });
        }
        ROWS
    }
}
