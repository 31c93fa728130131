//! What a convolution computes, before any choice of kernel.

use crate::image::Geometry;
use crate::matmul::epilogue::Activation;
use crate::matmul::quantization::{Scaling, Weights8};
use crate::memory::product;
use crate::weights::WeightStore;

/// The narrowest vector. Depthwise channels are covered by whole vectors, the last overlapping the one before.
pub(super) const FEWEST_CHANNELS: usize = 4;

/// The tallest depthwise window.
pub(super) const MOST_ROWS: usize = 64;

/// A layer's number system. A bias is empty, or has one value per output channel.
#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    Float {
        bias: &'a [f32],
    },
    /// 8-bit input and output. Only the activation's clamp applies.
    Quantized {
        weights: Weights8<'a>,
        bias: &'a [i32],
        input: Scaling,
        output: Scaling,
    },
    /// Float input, quantized per batch item on each run, and float output.
    Hybrid {
        weights: Weights8<'a>,
        bias: &'a [f32],
    },
}

impl<'a> Numbers<'a> {
    pub(super) fn weights8(self) -> Option<Weights8<'a>> {
        match self {
            Numbers::Float { .. } => None,
            Numbers::Quantized { weights, .. } | Numbers::Hybrid { weights, .. } => Some(weights),
        }
    }
}

/// One convolution with all that is fused into it. No size is zero.
#[derive(Clone)]
pub struct Layer<'a> {
    pub geometry: Geometry,
    /// `[out, height, width, in / groups]`.
    pub weights: &'a dyn WeightStore,
    pub numbers: Numbers<'a>,
    pub activation: Activation,
}

impl Layer<'_> {
    /// Establishes what the kernels assume.
    pub(super) fn check(&self) {
        let (g, activation) = (&self.geometry, &self.activation);
        g.check();
        assert!(g.in_channels % g.groups == 0 && g.out_channels % g.groups == 0);
        let (weight_bytes, bias) = match self.numbers {
            Numbers::Float { bias } => (4, bias.len()),
            Numbers::Quantized { bias, .. } => (1, bias.len()),
            Numbers::Hybrid { bias, .. } => (1, bias.len()),
        };
        assert_eq!(self.weights.byte_len(), product([g.out_channels, g.depth(), weight_bytes]));
        assert!([bias, activation.slopes.len()].iter().all(|len| [0, g.out_channels].contains(len)));
        assert!(activation.residual_channels <= g.out_channels);
        let Activation { residual_channels, slopes, hard_swish, clamp: _, swish } = activation;
        let only_clamps = *residual_channels == 0 && slopes.is_empty() && !hard_swish && !swish;
        assert!(only_clamps || self.element_bytes() == 4, "an 8-bit layer can only clamp");
    }

    /// About the memory that a kernel takes besides its weights: values for each channel, and the places of taps.
    pub fn table_bytes(&self) -> usize {
        let g = &self.geometry;
        let runs = if self.runs_depthwise() { 0 } else { product([g.groups, g.size[0], g.size[1], 16]) };
        runs.saturating_add(product([g.out_channels + 64, 16]))
    }

    /// The size of one input or output element.
    pub(super) fn element_bytes(&self) -> usize {
        if matches!(self.numbers, Numbers::Quantized { .. }) { 1 } else { 4 }
    }

    /// Whether it runs on the depthwise kernel, which has no residual input.
    pub fn runs_depthwise(&self) -> bool {
        let g = &self.geometry;
        // Sums of up to 256 byte products are exact in `f32`.
        let exact = self.element_bytes() == 4 || g.depth() <= 256;
        let depthwise = g.groups == g.in_channels && g.groups == g.out_channels && g.groups >= FEWEST_CHANNELS;
        depthwise && exact && g.size[0] <= MOST_ROWS && self.activation.residual_channels == 0
    }

    fn can_join(&self, depthwise: &Layer<'_>) -> bool {
        // A hybrid layer must see all of its input before it starts.
        let same_numbers = matches!(
            (self.numbers, depthwise.numbers),
            (Numbers::Float { .. }, Numbers::Float { .. }) | (Numbers::Quantized { .. }, Numbers::Quantized { .. })
        );
        same_numbers && self.geometry.groups == 1 && self.geometry.batch == depthwise.geometry.batch
    }

    /// Whether it can feed `depthwise` within one chain.
    pub fn can_lead(&self, depthwise: &Layer<'_>) -> bool {
        let (g, next) = (&self.geometry, &depthwise.geometry);
        let agree = match (self.numbers, depthwise.numbers) {
            (Numbers::Quantized { output, .. }, Numbers::Quantized { input, .. }) => output == input,
            _ => true,
        };
        let fits =
            g.output == next.input && g.out_channels == next.in_channels && g.out_channels % FEWEST_CHANNELS == 0;
        self.can_join(depthwise) && agree && fits && self.activation.residual_channels == 0
    }

    /// Whether it can take the output of `depthwise` within one chain.
    pub fn can_follow(&self, depthwise: &Layer<'_>) -> bool {
        let (g, previous) = (&self.geometry, &depthwise.geometry);
        let agree = match (depthwise.numbers, self.numbers) {
            (Numbers::Quantized { output, .. }, Numbers::Quantized { input, .. }) => output == input,
            _ => true,
        };
        let fits = g.is_pointwise() && g.input == previous.output && g.in_channels == previous.out_channels;
        self.can_join(depthwise) && agree && fits
    }
}
