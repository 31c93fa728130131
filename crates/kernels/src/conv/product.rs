//! A layer's GEMM with its weights packed, in pieces that a runner can schedule.

use std::ops::Range;

use tensorite_cpu::Isa;

use super::layer::{Layer, Numbers};
use super::pack::{IntegerPacker, Panel, Stretches, pack_floats};
use super::stage::Stager;
use crate::image::Geometry;
use crate::matmul::encoding::Encoding;
use crate::matmul::epilogue::{Epilogue, swish};
use crate::matmul::hybrid::{ItemScale, Rescaler};
use crate::matmul::quantization::Weights8;
use crate::matmul::requantize::Requantizer;
use crate::matmul::tile::{
    GemmJob, Microkernel, Units, Windows, float_microkernel, integer_microkernel, split_channels,
};
use crate::memory::Aligned;

/// Weights at least this large are unlikely to be in cache, so each panel fetches the next.
const COLD_WEIGHT_BYTES: usize = 32 << 10;

enum Finish {
    Float,
    Requantize(Requantizer),
    Rescale(Rescaler),
}

pub(super) struct Product {
    isa: Isa,
    pub input: Stager,
    microkernel: Box<dyn Microkernel>,
    pub panels: Vec<Panel>,
    pub weight_bytes: usize,
    bias: Aligned,
    finish: Finish,
    epilogue: Epilogue,
    /// [`Product::multiply`] leaves this to its caller.
    pub swish: bool,
    pub residual_channels: usize,
    /// The input's zero point as a `u8`, unless each batch item has its own.
    pub zero_u8: u8,
}

/// Where a product's pixels go.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    /// The first pixel's first channel of the panel.
    pub start: *mut u8,
    /// Bytes from one pixel to the next.
    pub stride: usize,
    pub encoding: Encoding,
    /// The first pixel of the residual.
    pub residual: *const f32,
    /// For hybrid layers: the scale of each pixel, or one for all.
    pub scales: &'a [ItemScale],
}

impl Target<'_> {
    pub fn plain(start: *mut u8, stride: usize, encoding: Encoding) -> Target<'static> {
        Target { start, stride, encoding, residual: std::ptr::null(), scales: &[] }
    }
}

/// A layer's weights as one microkernel reads them.
struct Packed {
    microkernel: Box<dyn Microkernel>,
    panels: Vec<Panel>,
    /// How that microkernel reads activations.
    reads: Encoding,
    /// The sum of each channel's integer weights.
    sums: Vec<i32>,
}

impl Packed {
    fn floats(isa: Isa, g: &Geometry, stretches: &Stretches, weights: &[f32]) -> Packed {
        // Half-empty vectors do no more work than full ones of half the width, and are slower to store.
        let isa = isa.narrowed_to((2 * g.out_channels / g.groups - 1).max(8));
        let microkernel = float_microkernel(isa);
        let split = split_channels(g.out_channels, g.groups, g.out_pixels(), &*microkernel).into_iter();
        let panels = split.map(|channels| pack_floats(weights, stretches, channels, isa.lanes())).collect();
        Packed { microkernel, panels, reads: Encoding::Float, sums: Vec::new() }
    }

    fn integers(isa: Isa, g: &Geometry, stretches: &Stretches, weights: Weights8<'_>) -> Packed {
        let mut packer = IntegerPacker::new(isa, weights, stretches, g.out_channels);
        let storage = packer.choose_storage(g.out_pixels(), isa.lanes());
        let microkernel = integer_microkernel(isa, storage);
        let split = split_channels(g.out_channels, g.groups, g.out_pixels(), &*microkernel).into_iter();
        let panels = split.map(|channels| packer.pack(channels, storage, isa.lanes())).collect();
        Packed { microkernel, panels, reads: storage.activations(), sums: packer.sums }
    }
}

impl Product {
    /// `geometry` is the layer's, or another view of it.
    pub fn new(isa: Isa, layer: &Layer<'_>, geometry: Geometry) -> Product {
        let (g, activation) = (&geometry, &layer.activation);
        let stretches = Stretches::new(g, Stager::row_pixels(g).saturating_mul(g.in_channels));
        let channels = g.out_channels;
        let Packed { microkernel, panels, reads, sums } = match layer.numbers {
            Numbers::Float { weights, .. } => Packed::floats(isa, g, &stretches, weights),
            Numbers::Quantized { weights, .. } | Numbers::Hybrid { weights, .. } => {
                Packed::integers(isa, g, &stretches, weights)
            }
        };
        let (stored, zero_u8) = match layer.numbers {
            Numbers::Float { .. } => (Encoding::Float, 0),
            Numbers::Quantized { input, .. } => (input.encoding(), input.zero_u8()),
            Numbers::Hybrid { .. } => (Encoding::Byte { signed: reads.offset() != 0 }, 0),
        };
        let (bias, finish) = match layer.numbers {
            Numbers::Float { bias, .. } => {
                (Aligned::per_channel(channels, |channel| bias.get(channel).copied().unwrap_or(0.0)), Finish::Float)
            }
            Numbers::Quantized { weights, bias, input, output } => {
                // The tile multiplies stored integers, so the bias takes out the input's zero point.
                let zero = i32::from(zero_u8) - reads.offset();
                let bias =
                    |channel: usize| bias.get(channel).unwrap_or(&0).wrapping_sub(zero.wrapping_mul(sums[channel]));
                let requantizer = Requantizer::new(channels, input, weights, output, activation.clamp);
                (Aligned::per_channel(channels, bias), Finish::Requantize(requantizer))
            }
            Numbers::Hybrid { weights, bias } => {
                (Aligned::per_channel(channels, |_| 0i32), Finish::Rescale(Rescaler::new(weights, &sums, bias, reads)))
            }
        };
        Product {
            isa,
            input: Stager::new(isa, geometry, stored, reads, stretches.len),
            microkernel,
            weight_bytes: panels.iter().map(|panel| panel.weight_bytes).sum(),
            panels,
            bias,
            finish,
            epilogue: Epilogue::new(activation),
            swish: activation.swish,
            residual_channels: activation.residual_channels,
            zero_u8,
        }
    }

    /// Computes one panel for the next `pixels` of `windows`, and gives the windows after them.
    ///
    /// # Safety
    /// The windows come from [`Stager::stage`] or lie over like memory, and `target` is valid for that many pixels.
    pub unsafe fn multiply(&self, index: usize, windows: Windows, pixels: usize, target: Target<'_>) -> Windows {
        let panel = &self.panels[index];
        let (first, channels) = (panel.channels.start, panel.channels.len());
        let next = self.panels.get(index + 1).filter(|_| self.weight_bytes >= COLD_WEIGHT_BYTES);
        let (upcoming, upcoming_bytes) =
            next.map_or((panel.weights.as_ptr(), 0), |next| (next.weights.as_ptr(), next.weight_bytes));
        let mut job = GemmJob {
            windows,
            runs: &panel.runs,
            weights: panel.weights.as_ptr(),
            bias: self.bias.as_ptr::<u8>().wrapping_add(4 * first),
            first,
            channels,
            output: target.start,
            output_stride: target.stride,
            units: match &self.finish {
                Finish::Float => Units::Real,
                Finish::Requantize(requantizer) => Units::Quantized(requantizer, target.encoding),
                Finish::Rescale(rescaler) => Units::Hybrid(rescaler, target.scales),
            },
            epilogue: &self.epilogue,
            residual: target.residual.wrapping_add(first),
            residual_stride: self.residual_channels,
            residual_channels: self.residual_channels.saturating_sub(first).min(channels),
            upcoming: [upcoming, upcoming.wrapping_add(upcoming_bytes)],
        };
        // SAFETY: as the caller vouches.
        unsafe { self.microkernel.multiply(&mut job, pixels) };
        job.windows
    }

    /// Computes some panels for `pixels` of `windows`, into whole output pixels that start at `target`.
    ///
    /// # Safety
    /// As [`Product::multiply`].
    pub unsafe fn multiply_panels(&self, panels: Range<usize>, windows: Windows, pixels: usize, target: Target<'_>) {
        for index in panels.clone() {
            let start = target.start.wrapping_add(self.panels[index].channels.start * target.encoding.bytes());
            // SAFETY: as the caller vouches.
            unsafe { self.multiply(index, windows, pixels, Target { start, ..target }) };
        }
        if self.swish && !panels.is_empty() {
            let channels = self.panels[panels.start].channels.start..self.panels[panels.end - 1].channels.end;
            // SAFETY: those floats were just written.
            unsafe { swish(self.isa, target.start.cast(), pixels, target.stride / 4, channels) };
        }
    }
}
