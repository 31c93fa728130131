//! Packs a depthwise layer's weights, as floats, in slices of channels.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use tensorite_cpu::Isa;
use tensorite_cpu::simd::MAX_LANES;

use super::depthwise::Depthwise;
use super::layer::{FEWEST_CHANNELS, Layer, Numbers};
use crate::matmul::quantization::Centring;
use crate::memory::{Aligned, product};
use crate::weights::{Form, Refusal, form_of};

/// All that the packed values depend on, besides the weights.
#[derive(Clone, PartialEq)]
struct Recipe {
    isa: Isa,
    ranges: Vec<Range<usize>>,
    /// The bits of each channel's float.
    bias: Vec<u32>,
    /// Quantized weights become their centred integers, so the sums are exact.
    centring: Option<Centring>,
    /// A hybrid layer's become reals, by these factors' bits.
    scales: Vec<u32>,
}

pub(super) struct Slices {
    recipe: Recipe,
    pub list: Vec<Depthwise>,
}

impl Form for Slices {
    fn bytes(&self) -> usize {
        let weights: usize = self.list.iter().map(|slice| slice.weights.as_bytes().len()).sum();
        weights + 4 * (self.recipe.bias.len() + self.recipe.scales.len())
    }
}

impl Slices {
    /// One slice for each range of channels.
    pub fn of(isa: Isa, layer: &Layer<'_>, ranges: Vec<Range<usize>>) -> Result<Arc<Slices>, Refusal> {
        let (bias, scales) = match layer.numbers {
            Numbers::Float { bias } => (cast_slice(bias).to_vec(), Vec::new()),
            Numbers::Quantized { bias, .. } => (bias.iter().map(|&bias| (bias as f32).to_bits()).collect(), Vec::new()),
            Numbers::Hybrid { weights, bias } => (cast_slice(bias).to_vec(), cast_slice(weights.scales).to_vec()),
        };
        let (channels, taps) = (layer.geometry.out_channels, layer.geometry.depth());
        let room = product([4, channels + ranges.len() * MAX_LANES, taps + 1]);
        let recipe = Recipe { isa, ranges, bias, centring: layer.numbers.weights8().map(Centring::of), scales };
        let pack = |weights: &[u8]| {
            let list = recipe.ranges.iter().map(|channels| recipe.pack(weights, taps, channels.clone())).collect();
            Slices { recipe: recipe.clone(), list }
        };
        form_of(layer.weights, room, |slices: &Slices| slices.recipe == recipe, pack)
    }
}

impl Recipe {
    fn pack(&self, weights: &[u8], taps: usize, channels: Range<usize>) -> Depthwise {
        assert!(channels.len() >= FEWEST_CHANNELS);
        let isa = self.isa.narrowed_to(channels.len());
        // The last block overlaps the one before, which a wide one repays only among many.
        let pair = 2 * isa.lanes();
        let pairs = isa.is_paired() && (channels.len().is_multiple_of(pair) || channels.len() > 2 * pair);
        let (vectors, lanes) = if pairs { (2, pair) } else { (1, isa.lanes()) };
        let blocks = channels.len().div_ceil(lanes);
        let (mut data, mut centred) = (Aligned::zeros(4 * blocks * (taps + 1) * lanes), vec![0; taps]);
        for (block, packed) in data.as_mut_slice::<f32>().chunks_exact_mut((taps + 1) * lanes).take(blocks).enumerate()
        {
            let first = channels.start + (block * lanes).min(channels.len() - lanes);
            for (lane, channel) in (first..first + lanes).enumerate() {
                packed[lane] = f32::from_bits(*self.bias.get(channel).unwrap_or(&0));
                let column = packed[lanes + lane..].iter_mut().step_by(lanes);
                if let Some(centring) = &self.centring {
                    centring.centre(channel, &weights[channel * taps..], &mut centred);
                    let scale =
                        self.scales.get(channel).or(self.scales.last()).map_or(1.0, |&bits| f32::from_bits(bits));
                    column.zip(&centred).for_each(|(to, &weight)| *to = f32::from(weight) * scale);
                } else {
                    column
                        .zip(&cast_slice::<u8, f32>(weights)[channel * taps..])
                        .for_each(|(to, &weight)| *to = weight);
                }
            }
        }
        Depthwise { isa, channels, vectors, weights: data }
    }
}
