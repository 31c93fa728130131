//! Dynamic-range layers: float activations quantized on each run, to meet 8-bit weights.

use bytemuck::{Pod, Zeroable};
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::codes::{Block, Encoding};
use super::memory::{Aligned, Extents, LINE, Shared};
use super::single::Single;
use super::{Convolution, Geometry, Layer, Weights8};
use crate::math::ROUNDER;

/// How one batch item was quantized.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ItemScale {
    /// Codes in a real unit, and the reverse.
    factor: f32,
    pub scale: f32,
    pub zero_code: f32,
    /// Makes a cache line hold whole entries.
    _unused: f32,
}

// SAFETY: four floats, with no padding.
unsafe impl Zeroable for ItemScale {}
// SAFETY: as above.
unsafe impl Pod for ItemScale {}

/// Turns integer sums back into floats.
pub(super) struct Rescaler {
    /// Per channel: the sum of the weights, their scale, and the bias.
    channels: [Aligned; 3],
    code_offset: f32,
}

impl Rescaler {
    pub fn new(weights: Weights8<'_>, sums: &[i32], bias: &[f32], reads: Encoding) -> Rescaler {
        let channels = [
            Aligned::per_channel(sums.len(), |channel| sums[channel] as f32),
            Aligned::per_channel(sums.len(), |channel| weights.scale(channel)),
            Aligned::per_channel(sums.len(), |channel| bias.get(channel).copied().unwrap_or(0.0)),
        ];
        Rescaler { channels, code_offset: reads.offset() as f32 }
    }

    /// Rescales `ROWS` pixels of `VECTORS` vectors that start at `channel`. The last of `scales` serves later pixels too.
    ///
    /// # Safety
    /// Each vector starts at one of the layer's channels.
    #[inline(always)]
    pub unsafe fn apply<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        sums: &mut [[S::F; VECTORS]; ROWS],
        channel: usize,
        scales: &[ItemScale],
    ) {
        let [weights, scale, bias] = &self.channels;
        let Some(last) = scales.last() else { return };
        unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
            let item = scales.get(row).unwrap_or(last);
            let (shift, item_scale) = (simd.splat(self.code_offset - item.zero_code), simd.splat(item.scale));
            unroll!(vector < VECTORS, among [0 1 2 3] => {
                let at = channel + vector * S::LANES;
                // SAFETY: per-channel values can be read a whole vector at a time.
                unsafe {
                    let centred = simd.mul_add(simd.load(weights.as_ptr::<f32>().add(at)), shift, sums[row][vector]);
                    let (scale, bias) = (simd.load(scale.as_ptr::<f32>().add(at)), simd.load(bias.as_ptr::<f32>().add(at)));
                    sums[row][vector] = simd.mul_add(simd.mul(centred, item_scale), scale, bias);
                }
            });
        });
    }
}

pub(super) struct Dynamic {
    isa: Isa,
    single: Single,
    extents: Extents,
    items: usize,
    item_len: usize,
}

impl Dynamic {
    pub fn new(isa: Isa, layer: &Layer<'_>) -> Dynamic {
        let g = layer.geometry;
        let (items, item_len) = (g.batch, g.in_len() / g.batch);
        // Rows of a flattened layer find their scale by pixel, which needs one pixel an item, or one item.
        let keeps_items = g.is_pointwise() && items > 1 && g.output != [1, 1];
        let pixels = [g.output[0] * g.output[1], 1];
        let geometry = if keeps_items { Geometry { input: pixels, output: pixels, ..g } } else { g.upright() };
        let single = Single::with_geometry(isa, layer, geometry);
        Dynamic { isa, single, extents: Extents::of(layer, layer), items, item_len }
    }

    /// The bytes that the scales and the quantized input take.
    fn own_scratch(&self) -> [usize; 2] {
        [self.items * size_of::<ItemScale>(), self.items * self.item_len].map(|bytes| bytes.next_multiple_of(LINE))
    }
}

impl Convolution for Dynamic {
    fn scratch_bytes(&self, threads: usize) -> usize {
        self.single.scratch_bytes(threads).saturating_add(self.own_scratch().iter().sum())
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let (scales, scratch) = scratch.split_at_mut(self.own_scratch()[0]);
        let (codes, scratch) = scratch.split_at_mut(self.own_scratch()[1]);
        let scales = &mut bytemuck::cast_slice_mut::<u8, ItemScale>(scales)[..self.items];
        let (input, codes) = (bytemuck::cast_slice::<u8, f32>(input), &mut codes[..self.items * self.item_len]);
        let (shared_codes, len, offset) =
            (Shared::new(codes), self.item_len, self.single.product.input.stored.offset());
        pool.run_rows(scales, 1, (16 << 10) / len + 1, &|first, scales| {
            for (item, scale) in (first..).zip(scales) {
                // SAFETY: each item has its own part of `codes`.
                let codes = unsafe { std::slice::from_raw_parts_mut(shared_codes.at(item * len), len) };
                *scale = dispatch!(self.isa, simd => quantize(simd, &input[item * len..][..len], codes, offset));
            }
        });
        // SAFETY: the sizes were checked above, and `codes` is the input with one byte an element.
        unsafe { self.single.run_scaled(pool, [codes, residual], scales, output, scratch) };
    }
}

/// Copies floats, rounded as quantizing would. A depthwise layer then runs on them, since it gains nothing from integers.
///
/// # Safety
/// The block is readable and writable, and has at least four channels.
pub(super) unsafe fn round(isa: Isa, block: Block, item: ItemScale) {
    #[inline(always)]
    fn body<S: Simd>(simd: S, block: Block, item: ItemScale) {
        let [factor, scale, rounder] = [simd.splat(item.factor), simd.splat(item.scale), simd.splat(ROUNDER)];
        let (lowest, highest) = (simd.splat(-item.zero_code), simd.splat(255.0 - item.zero_code));
        block.each_vector(
            S::LANES,
            [4, 4],
            #[inline(always)]
            // SAFETY: the vector lies within the block.
            |from, to, _| unsafe {
                let x = simd.at_most(simd.at_least(simd.mul(simd.load(from.cast()), factor), lowest), highest);
                simd.store(to.cast(), simd.mul(simd.sub(simd.add(x, rounder), rounder), scale));
            },
        );
    }
    dispatch!(isa.narrowed_to(block.channels), simd => body(simd, block, item));
}

/// The start and length of each vector of a slice.
#[inline(always)]
fn vectors(len: usize, lanes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(lanes).map(move |start| (start, lanes.min(len - start)))
}

impl ItemScale {
    /// Maps the range of `values`, widened to include zero, onto the 256 codes.
    #[inline(always)]
    pub fn fit<S: Simd>(simd: S, values: &[f32]) -> ItemScale {
        // Several chains hide the latency of the comparisons.
        let (mut lows, mut highs) = ([simd.splat(0.0); 4], [simd.splat(0.0); 4]);
        let blocks = values.chunks_exact(4 * S::LANES);
        let rest = blocks.remainder();
        // SAFETY: each vector lies within `values`.
        let (low, high) = unsafe {
            for block in blocks {
                for chain in 0..4 {
                    let x = simd.load(block.as_ptr().add(chain * S::LANES));
                    (lows[chain], highs[chain]) = (simd.at_most(lows[chain], x), simd.at_least(highs[chain], x));
                }
            }
            let (mut low, mut high) = (lows[0], highs[0]);
            for chain in 1..4 {
                (low, high) = (simd.at_most(low, lows[chain]), simd.at_least(high, highs[chain]));
            }
            for (start, count) in vectors(rest.len(), S::LANES) {
                let x = simd.load_first(rest.as_ptr().add(start), count);
                (low, high) = (simd.at_most(low, x), simd.at_least(high, x));
            }
            (-simd.peak(simd.mul(low, simd.splat(-1.0))), simd.peak(high))
        };
        let factor = if high > low { 255.0 / (high - low) } else { 1.0 };
        ItemScale {
            factor,
            scale: 1.0 / factor,
            zero_code: (-low * factor).round_ties_even().clamp(0.0, 255.0),
            _unused: 0.0,
        }
    }
}

/// Stores the code of each value, less `offset`.
#[inline(always)]
pub(super) fn quantize<S: Simd>(simd: S, values: &[f32], codes: &mut [u8], offset: i32) -> ItemScale {
    let item @ ItemScale { factor, zero_code, .. } = ItemScale::fit(simd, values);
    let (factors, zero) = (simd.splat(factor), simd.splat_int(zero_code as i32 - offset));
    let (lowest, highest) = (simd.splat(-zero_code), simd.splat(255.0 - zero_code));
    assert_eq!(values.len(), codes.len());
    for (start, count) in vectors(values.len(), S::LANES) {
        // SAFETY: each chunk lies within both slices.
        unsafe {
            let x = simd.mul(simd.load_first(values.as_ptr().add(start), count), factors);
            let code = simd.add_int(simd.round(simd.at_most(simd.at_least(x, lowest), highest)), zero);
            simd.store_first_bytes(codes.as_mut_ptr().add(start), code, count);
        }
    }
    item
}
