//! Hybrid (dynamic-range) arithmetic: floats are quantized on each run, and the integer sums scaled back.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::encoding::Encoding;
use super::quantization::Weights8;
use crate::elementwise::levels::Levels;
use crate::memory::Aligned;

/// How one batch item was quantized.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct ItemScale {
    /// Steps in a real unit, and the reverse.
    pub factor: f32,
    pub scale: f32,
    pub zero_u8: f32,
    /// Makes a cache line hold whole entries.
    _unused: f32,
}

// SAFETY: four floats, with no padding.
unsafe impl Zeroable for ItemScale {}
// SAFETY: as above.
unsafe impl Pod for ItemScale {}

/// Turns integer sums back into floats.
pub(crate) struct Rescaler {
    weight_sums: Aligned,
    weight_scales: Aligned,
    bias: Aligned,
    stored_offset: f32,
}

impl Rescaler {
    pub fn new(weights: Weights8<'_>, sums: &[i32], bias: &[f32], reads: Encoding) -> Rescaler {
        Rescaler {
            weight_sums: Aligned::per_channel(sums.len(), |channel| sums[channel] as f32),
            weight_scales: Aligned::per_channel(sums.len(), |channel| weights.scale(channel)),
            bias: Aligned::per_channel(sums.len(), |channel| bias.get(channel).copied().unwrap_or(0.0)),
            stored_offset: reads.offset() as f32,
        }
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
        let Rescaler { weight_sums: weights, weight_scales: scale, bias, .. } = self;
        let Some(last) = scales.last() else { return };
        unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
            let item = scales.get(row).unwrap_or(last);
            let (shift, item_scale) = (simd.splat(self.stored_offset - item.zero_u8), simd.splat(item.scale));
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

/// The start and length of each vector of a slice.
#[inline(always)]
fn vectors(len: usize, lanes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(lanes).map(move |start| (start, lanes.min(len - start)))
}

impl ItemScale {
    /// Maps the range of `values`, widened to include zero, onto the 256 values of a `u8`.
    #[inline(always)]
    pub fn fit<S: Simd>(simd: S, values: &[f32]) -> ItemScale {
        ItemScale::of_range(ItemScale::range(simd, values))
    }

    /// As [`ItemScale::fit`], on several threads.
    pub fn fit_shared(isa: Isa, pool: &Pool, values: &[f32]) -> ItemScale {
        // The larger of two sizes has the larger bits.
        let sizes = [AtomicU32::new(0), AtomicU32::new(0)];
        pool.run_ranges(values.len(), 32 << 10, &|part, _| {
            for (size, end) in sizes.iter().zip(dispatch!(isa, simd => ItemScale::range(simd, &values[part]))) {
                size.fetch_max(end.abs().to_bits(), Relaxed);
            }
        });
        let [low, high] = sizes.map(|size| f32::from_bits(size.into_inner()));
        ItemScale::of_range([-low, high])
    }

    /// The least and the most of `values` and zero.
    #[inline(always)]
    fn range<S: Simd>(simd: S, values: &[f32]) -> [f32; 2] {
        // Several chains hide the latency of the comparisons.
        let (mut lows, mut highs) = ([simd.splat(0.0); 4], [simd.splat(0.0); 4]);
        let blocks = values.chunks_exact(4 * S::LANES);
        let rest = blocks.remainder();
        // SAFETY: each vector lies within `values`.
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
            [-simd.peak(simd.mul(low, simd.splat(-1.0))), simd.peak(high)]
        }
    }

    #[inline(always)]
    fn of_range([low, high]: [f32; 2]) -> ItemScale {
        // A range too small to divide by is rounded to zero.
        let factor = 255.0 / (high - low);
        let factor = if factor.is_finite() { factor } else { 1.0 };
        ItemScale {
            factor,
            scale: 1.0 / factor,
            zero_u8: (-low * factor).round_ties_even().clamp(0.0, 255.0),
            _unused: 0.0,
        }
    }
}

/// Stores each value as a `u8`, less `offset`. Unless there is a `scale`, that is fitted to the values.
#[inline(always)]
pub(crate) fn quantize<S: Simd>(
    simd: S,
    values: &[f32],
    scale: Option<ItemScale>,
    quantized: &mut [u8],
    offset: i32,
) -> ItemScale {
    let item = match scale {
        Some(scale) => scale,
        None => ItemScale::fit(simd, values),
    };
    let levels = Levels { low: -item.zero_u8, high: 255.0 - item.zero_u8, zero: item.zero_u8 as i32 - offset };
    levels.of_floats::<S, false>(simd, values, item.factor, quantized);
    item
}
