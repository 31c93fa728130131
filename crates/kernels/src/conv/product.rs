//! A layer's GEMM with its weights packed, in pieces that a runner can schedule.

use std::ops::Range;
use std::sync::Arc;

use tensorite_cpu::Isa;

use super::balance::Balance;
use super::layer::{Layer, Numbers};
use super::pack::Stretches;
use super::panels::Panels;
use super::stage::Stager;
use crate::image::Geometry;
use crate::matmul::encoding::Encoding;
use crate::matmul::epilogue::{Activation, Epilogue, swish};
use crate::matmul::hybrid::{ItemScale, Rescaler};
use crate::matmul::requantize::Requantizer;
use crate::matmul::tile::{GemmJob, Run, Units, Windows};
use crate::memory::Aligned;
use crate::weights::Refusal;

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
    pub packed: Arc<Panels>,
    /// Where each panel's steps meet a window: ranges of `runs`, which neighbours share if they can.
    panel_runs: Vec<Range<usize>>,
    runs: Vec<Run>,
    /// Where the steps of a balanced row lie in its window. Its own one run then stands in `runs`.
    window_runs: Vec<Run>,
    /// The channels of a panel that can join its neighbour.
    joined_widths: Range<usize>,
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

impl Product {
    /// `geometry` is the layer's, or another view of it.
    pub fn new(isa: Isa, layer: &Layer<'_>, geometry: Geometry) -> Result<Product, Refusal> {
        Ok(Product::with_panels(isa, Panels::of(isa, layer, &geometry)?, geometry, layer.numbers, &layer.activation))
    }

    /// The panels are packed for this geometry and these numbers.
    pub fn with_panels(
        isa: Isa,
        packed: Arc<Panels>,
        geometry: Geometry,
        numbers: Numbers<'_>,
        activation: &Activation,
    ) -> Product {
        let (stretches, channels) = (Stretches::of(&geometry), geometry.out_channels);
        let (reads, sums) = (packed.reads(), &packed.sums);
        let (mut runs, mut panel_runs) = (Vec::new(), Vec::<Range<usize>>::with_capacity(packed.list.len()));
        for (index, panel) in packed.list.iter().enumerate() {
            let starts_group = panel.channels.start.is_multiple_of(channels / geometry.groups);
            panel_runs.push(match !starts_group && packed.list[index - 1].extra_steps == panel.extra_steps {
                true => panel_runs[index - 1].clone(),
                false => {
                    let start = runs.len();
                    stretches.add_runs(panel.channels.start, &panel.extra_steps, packed.storage, &mut runs);
                    start..runs.len()
                }
            });
        }
        let mut window_runs = Vec::new();
        if packed.balance().is_some() {
            window_runs = std::mem::replace(&mut runs, vec![Run { start: 0, end: 4 * geometry.depth() }]);
            panel_runs.fill(0..1);
        }
        let (stored, zero_u8) = match numbers {
            Numbers::Float { .. } => (Encoding::Float, 0),
            Numbers::Quantized { input, .. } => (input.encoding(), input.zero_u8()),
            Numbers::Hybrid { .. } => (Encoding::Byte { signed: reads.offset() != 0 }, 0),
        };
        let (bias, finish) = match numbers {
            Numbers::Float { bias } => {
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
                (Aligned::per_channel(channels, |_| 0i32), Finish::Rescale(Rescaler::new(weights, sums, bias, reads)))
            }
        };
        let lanes = if packed.microkernel.joins_panels() { packed.microkernel.lanes() } else { 0 };
        Product {
            isa,
            joined_widths: lanes + 1..2 * lanes + 1,
            input: Stager::new(isa, geometry, stored, reads, stretches.len),
            packed,
            panel_runs,
            runs,
            window_runs,
            bias,
            finish,
            epilogue: Epilogue::new(activation),
            swish: activation.swish,
            residual_channels: activation.residual_channels,
            zero_u8,
        }
    }

    pub fn panels(&self) -> usize {
        self.packed.list.len()
    }

    pub fn weight_bytes(&self) -> usize {
        self.packed.weight_bytes()
    }

    /// The scratch that [`Product::balance`] needs for each pixel.
    pub fn balanced_bytes(&self) -> usize {
        self.packed.balance().map_or(0, Balance::row_bytes)
    }

    /// Gives the next `pixels` of `windows` as the panels meet them: in `scratch`, if they must be scaled.
    ///
    /// # Safety
    /// The windows come from [`Stager::stage`] or lie over like memory. `scratch` is aligned and has room for the pixels.
    /// It may be where they are.
    pub unsafe fn balance(&self, windows: &mut Windows, pixels: usize, scratch: *mut u8) -> Windows {
        match self.packed.balance() {
            // SAFETY: as the caller vouches.
            Some(balance) => unsafe { balance.scale_rows(windows, &self.window_runs, pixels, scratch) },
            None => *windows,
        }
    }

    /// Computes one panel for the next `pixels` of `windows`, and gives the windows after them.
    ///
    /// # Safety
    /// The windows come from [`Product::balance`], and `target` is valid for that many pixels.
    pub unsafe fn multiply(&self, index: usize, windows: Windows, pixels: usize, target: Target<'_>) -> Windows {
        // SAFETY: as the caller vouches.
        unsafe { self.multiply_joined([index; 2], windows, pixels, target) }
    }

    /// Whether a lone pixel takes this panel and the next at once.
    #[inline]
    fn joins_next(&self, index: usize) -> bool {
        self.panel_runs[index] == self.panel_runs[index + 1]
            && self.packed.list[index..=index + 1]
                .iter()
                .all(|panel| self.joined_widths.contains(&panel.channels.len()))
    }

    /// As [`Product::multiply`], where `last` is `index`, or the next panel if [`Product::joins_next`] holds.
    #[inline(always)]
    unsafe fn multiply_joined(
        &self,
        [index, last]: [usize; 2],
        windows: Windows,
        pixels: usize,
        target: Target<'_>,
    ) -> Windows {
        let (packed, panel) = (&*self.packed, &self.packed.list[index]);
        let (first, channels) = (panel.channels.start, packed.list[last].channels.end - panel.channels.start);
        let next = packed.list.get(last + 1).filter(|_| packed.weight_bytes() >= COLD_WEIGHT_BYTES);
        let (upcoming, upcoming_bytes) =
            next.map_or((packed.weights(panel), 0), |next| (packed.weights(next), next.bytes.len()));
        let mut job = GemmJob {
            windows,
            runs: &self.runs[self.panel_runs[index].clone()],
            weights: packed.weights(panel),
            second_panel: packed.list[last].bytes.start - panel.bytes.start,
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
        unsafe { packed.microkernel.multiply(&mut job, pixels) };
        job.windows
    }

    /// Computes some panels for `pixels` of `windows`, into whole output pixels that start at `target`.
    ///
    /// # Safety
    /// As [`Product::multiply`].
    pub unsafe fn multiply_panels(&self, panels: Range<usize>, windows: Windows, pixels: usize, target: Target<'_>) {
        let (list, mut index) = (&self.packed.list, panels.start);
        while index < panels.end {
            let last = index + usize::from(pixels == 1 && index + 1 < panels.end && self.joins_next(index));
            let start = target.start.wrapping_add(list[index].channels.start * target.encoding.bytes());
            // SAFETY: as the caller vouches.
            unsafe { self.multiply_joined([index, last], windows, pixels, Target { start, ..target }) };
            index = last + 1;
        }
        if self.swish && !panels.is_empty() {
            let channels = list[panels.start].channels.start..list[panels.end - 1].channels.end;
            // SAFETY: those floats were just written.
            unsafe { swish(self.isa, target.start.cast(), pixels, target.stride / 4, channels) };
        }
    }
}
