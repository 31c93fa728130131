//! Dynamic-range layers: float activations quantized on each run, to meet 8-bit weights.

use bytemuck::{Pod, Zeroable};
use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::chain::Chain;
use super::codes::{Block, Encoding, ROUNDER};
use super::memory::{Aligned, Extents, LINE, Shared};
use super::single::Single;
use super::{Convolution, Geometry, Layer, Numbers, Weights8};

/// How one batch item was quantized.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ItemScale {
    scale: f32,
    pub zero_code: f32,
}

// SAFETY: two floats, with no padding.
unsafe impl Zeroable for ItemScale {}
// SAFETY: as above.
unsafe impl Pod for ItemScale {}

/// Turns integer sums back into floats.
pub(super) struct Rescaler {
    /// Per channel: the sum of the weights, their scale, and the bias.
    channels: [Aligned; 3],
    clamp: [f32; 2],
    code_offset: f32,
}

impl Rescaler {
    pub fn new(weights: Weights8<'_>, sums: &[i32], bias: &[f32], clamp: [f32; 2], reads: Encoding) -> Rescaler {
        let channels = [
            Aligned::per_channel(sums.len(), |channel| sums[channel] as f32),
            Aligned::per_channel(sums.len(), |channel| weights.scale(channel)),
            Aligned::per_channel(sums.len(), |channel| bias.get(channel).copied().unwrap_or(0.0)),
        ];
        Rescaler { channels, clamp, code_offset: reads.offset() as f32 }
    }

    /// `scales` has an entry per pixel, or one for all.
    ///
    /// # Safety
    /// The block is readable in whole vectors, and writable.
    pub unsafe fn run(&self, isa: Isa, block: Block, first: usize, scales: &[ItemScale]) {
        // SAFETY: as the caller vouches.
        dispatch!(isa, simd => unsafe { self.body(simd, block, first, scales) });
    }

    #[inline(always)]
    unsafe fn body<S: Simd>(&self, simd: S, block: Block, first: usize, scales: &[ItemScale]) {
        let (low, high) = (simd.splat(self.clamp[0]), simd.splat(self.clamp[1]));
        for channel in (0..block.channels).step_by(S::LANES) {
            let count = S::LANES.min(block.channels - channel);
            let [sums, scale, bias] =
                self.channels.each_ref().map(|values| values.as_ptr::<f32>().wrapping_add(first + channel));
            // SAFETY: per-channel values can be read a whole vector at a time; the caller vouches for the block.
            unsafe {
                let (sums, scale, bias) = (simd.load(sums), simd.load(scale), simd.load(bias));
                for pixel in 0..block.pixels {
                    let item = scales[pixel.min(scales.len() - 1)];
                    let raw =
                        simd.to_float(simd.load_int(block.from.add(pixel * block.from_stride + 4 * channel).cast()));
                    let centred = simd.mul_add(sums, simd.splat(self.code_offset - item.zero_code), raw);
                    let real = simd.mul_add(simd.mul(centred, simd.splat(item.scale)), scale, bias);
                    let to = block.to.add(pixel * block.to_stride + 4 * channel).cast();
                    simd.store_first(to, simd.at_most(simd.at_least(real, low), high), count);
                }
            }
        }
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
        unsafe { self.single.run_scaled(pool, [codes, &[]], scales, output, scratch) };
    }
}

/// A depthwise layer gains nothing from integer products. It runs in floats, on an input rounded as quantizing would.
pub(super) struct DynamicDepthwise {
    isa: Isa,
    floats: Chain,
    items: usize,
    input_bytes: usize,
}

impl DynamicDepthwise {
    /// `None` if the layer would not run on the depthwise kernel in floats either.
    pub fn new(isa: Isa, layer: &Layer<'_>, weights: Weights8<'_>, bias: &[f32]) -> Option<DynamicDepthwise> {
        let g = layer.geometry;
        let as_floats = |weights| Layer { numbers: Numbers::Float { weights, bias }, ..layer.clone() };
        if !as_floats(&[]).slides() {
            return None;
        }
        let (mut reals, mut centred) = (Vec::new(), vec![0; g.depth()]);
        for channel in 0..g.out_channels {
            weights.centre(channel, channel * g.depth(), &mut centred);
            reals.extend(centred.iter().map(|&weight| f32::from(weight) * weights.scale(channel)));
        }
        let floats = Chain::new(isa, None, &as_floats(&reals), None);
        Some(DynamicDepthwise { isa, floats, items: g.batch, input_bytes: 4 * g.in_len() })
    }
}

impl Convolution for DynamicDepthwise {
    fn scratch_bytes(&self, threads: usize) -> usize {
        self.floats.scratch_bytes(threads).saturating_add(self.input_bytes.next_multiple_of(LINE))
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        let (rounded, scratch) = scratch.split_at_mut(self.input_bytes.next_multiple_of(LINE));
        let (rounded, len) = (&mut rounded[..self.input_bytes], self.input_bytes / 4 / self.items);
        let items = bytemuck::cast_slice::<u8, f32>(input).chunks_exact(len);
        for (item, rounded) in items.zip(bytemuck::cast_slice_mut::<u8, f32>(rounded).chunks_exact_mut(len)) {
            dispatch!(self.isa, simd => {
                let (factor, zero_code) = fit_codes(simd, item);
                let scale = 1.0 / factor;
                for (to, from) in rounded.iter_mut().zip(item) {
                    *to = ((from * factor).max(-zero_code).min(255.0 - zero_code) + ROUNDER - ROUNDER) * scale;
                }
            });
        }
        self.floats.run(pool, rounded, residual, output, scratch);
    }
}

/// The start and length of each vector of a slice.
#[inline(always)]
fn vectors(len: usize, lanes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(lanes).map(move |start| (start, lanes.min(len - start)))
}

/// The factor and the zero point that map the range of `values`, widened to include zero, onto the 256 codes.
#[inline(always)]
fn fit_codes<S: Simd>(simd: S, values: &[f32]) -> (f32, f32) {
    // Several chains hide the latency of the comparisons.
    let (mut lows, mut highs) = ([simd.splat(0.0); 4], [simd.splat(0.0); 4]);
    let mut lanes = [[0.0; MAX_LANES]; 2];
    let blocks = values.chunks_exact(4 * S::LANES);
    let rest = blocks.remainder();
    // SAFETY: each vector lies within `values`, and each row of `lanes` holds one.
    unsafe {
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
        simd.store(lanes[0].as_mut_ptr(), low);
        simd.store(lanes[1].as_mut_ptr(), high);
    }
    let (low, high) = (lanes[0].into_iter().fold(0.0, f32::min), lanes[1].into_iter().fold(0.0, f32::max));
    let factor = if high > low { 255.0 / (high - low) } else { 1.0 };
    (factor, (-low * factor).round_ties_even().clamp(0.0, 255.0))
}

/// Stores the code of each value, less `offset`.
#[inline(always)]
fn quantize<S: Simd>(simd: S, values: &[f32], codes: &mut [u8], offset: i32) -> ItemScale {
    let (factor, zero_code) = fit_codes(simd, values);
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
    ItemScale { scale: 1.0 / factor, zero_code }
}
