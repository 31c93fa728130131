//! Float layers with very few output channels: vectors run along the window, not across the channels.

use std::sync::Arc;

use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::layer::{Layer, Numbers};
use super::pack::Stretches;
use super::prepared::{Convolution, Extents};
use super::stage::Stager;
use crate::matmul::epilogue::Activation;
use crate::matmul::tile::Windows;
use crate::memory::Aligned;
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::weights::{Form, Refusal, form_of};

/// Pixels that share each load of weights.
const PIXELS: usize = 8;

pub(super) struct Narrow {
    isa: Isa,
    extents: Extents,
    stager: Stager,
    stretches: Stretches,
    weights: Arc<PaddedStretches>,
    bias: Vec<f32>,
    clamp: [f32; 2],
    band_rows: usize,
}

/// For each channel and stretch, whole vectors.
struct PaddedStretches {
    /// A stretch's length without its padding, and with it.
    lengths: [usize; 2],
    data: Aligned,
}

impl Form for PaddedStretches {
    fn bytes(&self) -> usize {
        self.data.as_bytes().len()
    }
}

impl Narrow {
    pub fn suits(isa: Isa, layer: &Layer<'_>) -> bool {
        let (g, lanes) = (layer.geometry.with_most_rows(), isa.lanes());
        let plain = matches!(layer.numbers, Numbers::Float { .. })
            && layer.activation == Activation::clamp(layer.activation.clamp);
        let stretches = Stretches::of(&g);
        // Unaligned loads cost about three multiply-adds, and summing a vector's lanes about eight.
        let cost = 3 * stretches.starts.len() * stretches.len.div_ceil(lanes) + 8;
        plain && g.groups == 1 && g.out_channels < lanes / 2 && g.out_channels * cost < g.depth()
    }

    pub fn new(isa: Isa, layer: &Layer<'_>) -> Result<Narrow, Refusal> {
        let Numbers::Float { bias } = layer.numbers else { unreachable!("only float layers suit") };
        let g = layer.geometry.with_most_rows();
        let stretches = Stretches::of(&g);
        let lengths @ [len, padded] = [stretches.len, stretches.len.next_multiple_of(isa.lanes())];
        let room = layer.weights.byte_len() / len * padded;
        let pack = |weights: &[u8]| {
            let mut data = Aligned::zeros(room);
            crate::copy::spread_rows(weights, 4 * len, data.as_mut_slice(), 4 * padded);
            PaddedStretches { lengths, data }
        };
        let weights = form_of(layer.weights, room, |form: &PaddedStretches| form.lengths == lengths, pack)?;
        let stager = Stager::floats(isa, g);
        let band_rows = stager.band_rows(32 << 10);
        let bias = if bias.is_empty() { vec![0.0; g.out_channels] } else { bias.to_vec() };
        let (extents, clamp) = (Extents::of(layer, layer), layer.activation.clamp);
        Ok(Narrow { isa, extents, stager, stretches, weights, bias, clamp, band_rows })
    }

    /// # Safety
    /// The windows come from the stager, one for each pixel of `output`.
    #[inline(always)]
    unsafe fn compute<S: Simd>(&self, simd: S, mut windows: Windows, output: &mut [f32]) {
        let (channels, len, [low, high]) = (self.bias.len(), self.stretches.len, self.clamp);
        for output in output.chunks_mut(PIXELS * channels) {
            let count = if output.len() == PIXELS * channels { PIXELS } else { output.len() / channels };
            let starts = windows.take::<PIXELS>(count).map(<*const u8>::cast::<f32>);
            let mut packed = self.weights.data.as_ptr::<f32>();
            for (channel, bias) in self.bias.iter().enumerate() {
                let mut sums = [simd.splat(0.0); PIXELS];
                for &start in &self.stretches.starts {
                    macro_rules! add {
                        ($offset:expr, $count:expr) => {
                            // SAFETY: the elements lie within the stretch, whose weights fill whole vectors.
                            unsafe {
                                let weights = simd.load(packed);
                                for pixel in 0..PIXELS {
                                    let values = simd.load_first(starts[pixel].add(start + $offset), $count);
                                    sums[pixel] = simd.mul_add(values, weights, sums[pixel]);
                                }
                                packed = packed.add(S::LANES);
                            }
                        };
                    }
                    for vector in 0..len / S::LANES {
                        add!(vector * S::LANES, S::LANES);
                    }
                    if !len.is_multiple_of(S::LANES) {
                        add!(len - len % S::LANES, len % S::LANES);
                    }
                }
                for (pixel, sum) in sums.into_iter().enumerate() {
                    if pixel < count {
                        let x = simd.sum(sum) + bias;
                        output[pixel * channels + channel] = if x < low {
                            low
                        } else if x > high {
                            high
                        } else {
                            x
                        };
                    }
                }
            }
        }
    }
}

impl Convolution for Narrow {
    fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(self.stager.scratch_bytes(self.band_rows))
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let g = &self.stager.geometry;
        let (row_len, image_bytes) = (g.output[1] * g.out_channels, input.len() / g.batch);
        let (output, scratch) =
            (SharedOutput::new(bytemuck::cast_slice_mut::<u8, f32>(output)), Shares::new(scratch, pool));
        pool.run_ranges(g.batch * g.output[0], PARALLEL_WORK / 2 / (row_len * g.depth()) + 1, &|rows, thread| {
            for (row, item, band) in g.bands(rows, self.band_rows) {
                // SAFETY: the sizes were checked; tasks have disjoint rows, and threads disjoint scratch.
                unsafe {
                    let staging = scratch.of(thread);
                    let windows = self.stager.stage(&input[item * image_bytes..][..image_bytes], &band, 0, staging);
                    let output =
                        std::slice::from_raw_parts_mut(output.at(4 * row * row_len).cast(), band.len() * row_len);
                    dispatch!(self.isa, simd => self.compute(simd, windows, output));
                }
            }
        });
    }
}
