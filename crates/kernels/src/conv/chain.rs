//! Runs a depthwise layer, with the GEMM layers before and after it, in bands of rows.
//!
//! The expanded tensors on both sides of a depthwise layer are the largest in a mobile network. Here they
//! exist only as a few rows of scratch, in the form that their reader wants, and one slice of channels at a time.

use std::ops::Range;
use std::sync::Arc;

use tensorite_cpu::{Isa, Pool, dispatch};

use super::depthwise::{Depthwise, Ending, Rows};
use super::depthwise_input::{PixelCopy, centre, round};
use super::depthwise_weights::Slices;
use super::layer::{Layer, Numbers};
use super::prepared::{Convolution, Extents};
use super::product::{Product, Target};
use crate::image::Geometry;
use crate::matmul::encoding::Encoding;
use crate::matmul::epilogue::{Epilogue, swish};
use crate::matmul::hybrid::ItemScale;
use crate::matmul::quantization::Scaling;
use crate::matmul::requantize::Requantizer;
use crate::matmul::tile::Windows;
use crate::memory::{LINE, product, reach, whole_lines};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::weights::Refusal;

/// The most channels in a slice, when no GEMM's panels decide it.
const SLICE_CHANNELS: usize = 64;

/// A band is made tall enough for this many pixels, so that GEMM tiles have little left over.
const BAND_PIXELS: usize = 96;

/// An image whose slice takes no more than this is done in one band.
const WHOLE_SLICE_BYTES: usize = 56 << 10;

/// Reading a byte that another core wrote costs as much as this many products.
const SHARED_BYTE_COST: usize = 6;

pub(super) struct Chain {
    isa: Isa,
    extents: Extents,
    head: Option<Product>,
    geometry: Geometry,
    slices: Arc<Slices>,
    epilogue: Epilogue,
    swish: bool,
    /// For a quantized layer: its input, and how its sums are finished.
    quantized: Option<(Scaling, Requantizer)>,
    /// Whether a float input is rounded as quantizing would.
    rounds: bool,
    tail: Option<Product>,
    writes: Encoding,
    work: usize,
    band_rows: usize,
    layout: Scratch,
}

/// One batch item's input, and how it is rounded if it is.
#[derive(Clone, Copy)]
struct Image<'a> {
    bytes: &'a [u8],
    scale: Option<ItemScale>,
}

/// The parts of one thread's scratch: sizes in bytes, in their order.
#[derive(Default)]
struct Scratch {
    staging: usize,
    balanced: usize,
    rings: usize,
    band: usize,
    /// Rows in each slice's ring, and bytes from one ring to the next.
    ring_rows: usize,
    ring_step: usize,
    /// Bytes from one pixel of the band to the next.
    band_stride: usize,
}

impl Scratch {
    fn total(&self) -> usize {
        [self.balanced, self.rings, self.band].into_iter().fold(self.staging, usize::saturating_add)
    }
}

impl Chain {
    pub fn new(
        isa: Isa,
        head: Option<&Layer<'_>>,
        layer: &Layer<'_>,
        tail: Option<&Layer<'_>>,
    ) -> Result<Chain, Refusal> {
        let last = tail.unwrap_or(layer);
        let extents = Extents::of(head.unwrap_or(layer), last);
        let work = head
            .into_iter()
            .chain([layer])
            .chain(tail)
            .fold(0usize, |sum, layer| sum.saturating_add(layer.geometry.multiply_adds()));
        let mut geometry = layer.geometry;
        let is_column = [geometry.input, geometry.output, geometry.size].iter().all(|pair| pair[1] == 1);
        if is_column && geometry.padding[1] == 0 && head.is_none() {
            geometry.transpose();
        }
        let [head, tail] =
            [head, tail].map(|layer| layer.map(|layer| Product::new(isa, layer, layer.geometry)).transpose());
        let (head, tail) = (head?, tail?);
        let (channels, lanes) = (geometry.out_channels, isa.lanes());
        let quantized = match layer.numbers {
            Numbers::Quantized { weights, input, output, .. } => {
                Some((input, Requantizer::new(channels, input, weights, output, layer.activation.clamp)))
            }
            _ => None,
        };
        let rounds = matches!(layer.numbers, Numbers::Hybrid { .. });
        let ranges: Vec<_> = match &head {
            Some(head) => head.packed.list.iter().map(|panel| panel.channels.clone()).collect(),
            None => {
                let count = if quantized.is_some() || rounds { channels.div_ceil(SLICE_CHANNELS) } else { 1 };
                let edge = |slice: usize| ((channels.div_ceil(lanes) * slice).div_ceil(count) * lanes).min(channels);
                (0..count).map(|slice| edge(slice)..edge(slice + 1)).collect()
            }
        };
        let mut chain = Chain {
            isa,
            extents,
            head,
            geometry,
            slices: Slices::of(isa, layer, ranges)?,
            epilogue: Epilogue::new(&layer.activation),
            swish: layer.activation.swish,
            quantized,
            rounds,
            tail,
            writes: if let Numbers::Quantized { output, .. } = last.numbers {
                output.encoding()
            } else {
                Encoding::Float
            },
            work,
            band_rows: 0,
            layout: Scratch::default(),
        };
        chain.plan_scratch();
        Ok(chain)
    }

    fn has_rings(&self) -> bool {
        self.head.is_some() || self.quantized.is_some() || self.rounds
    }

    /// The scratch that all threads share.
    fn scales_bytes(&self) -> usize {
        (usize::from(self.rounds) * self.geometry.batch * size_of::<ItemScale>()).next_multiple_of(LINE)
    }

    /// Floats from one pixel of a slice to the next, in scratch.
    fn slice_stride(&self, slice: &Depthwise) -> usize {
        let channels = slice.channels.len();
        channels.next_multiple_of(self.isa.narrowed_to(channels).lanes())
    }

    fn plan_scratch(&mut self) {
        let g = self.geometry;
        let stride = self.slices.list.iter().map(|slice| self.slice_stride(slice)).max().unwrap_or(0);
        let ring_row = product([4, g.input[1], stride]);
        let whole =
            if self.has_rings() { product([g.input[0], ring_row]) <= WHOLE_SLICE_BYTES } else { self.tail.is_none() };
        let gemm_weights: usize = self.head.iter().chain(&self.tail).map(Product::weight_bytes).sum();
        let pixels = match gemm_weights {
            0 => BAND_PIXELS / 2,
            1..0x1_0000 => BAND_PIXELS,
            _ => 2 * BAND_PIXELS,
        };
        self.band_rows = if whole { g.output[0] } else { pixels.div_ceil(g.output[1]).min(g.output[0]) };

        let mut layout = Scratch { ring_rows: g.reach(0, self.band_rows).min(g.input[0]), ..Scratch::default() };
        if self.has_rings() {
            let ring = whole_lines(product([layout.ring_rows, ring_row]));
            // With one band, nothing in a ring is needed again, so the slices take turns in one.
            layout.ring_step = if self.band_rows == g.output[0] { 0 } else { ring };
            layout.rings = reach(self.slices.list.len(), layout.ring_step, ring);
        }
        if let Some(head) = &self.head {
            layout.staging = head.input.scratch_bytes(layout.ring_rows);
            layout.balanced = product([layout.ring_rows, g.input[1], head.balanced_bytes()]);
        }
        if let Some(tail) = &self.tail {
            let lanes =
                if tail.input.reads == Encoding::Float { self.isa.narrowed_to(g.out_channels) } else { self.isa }
                    .lanes();
            let bytes = g.out_channels.next_multiple_of(lanes) * tail.input.reads.bytes();
            // Rows a large power of two apart would share a few cache sets.
            layout.band_stride = match tail.balanced_bytes() {
                0 if bytes.is_multiple_of(1024) => bytes + LINE,
                0 => bytes,
                in_place => in_place,
            };
            layout.band = whole_lines(product([self.band_rows, g.output[1], layout.band_stride]));
        }
        self.layout = layout;
    }

    /// Computes some output rows of one image. Without a tail, it may be only some slices of them.
    ///
    /// # Safety
    /// `image`, `residual` and `output` are one batch item's; `scratch` is this thread's alone.
    unsafe fn compute(
        &self,
        image: Image<'_>,
        residual: *const f32,
        output: *mut u8,
        rows: Range<usize>,
        slices: Range<usize>,
        scratch: *mut u8,
    ) {
        let (g, layout) = (&self.geometry, &self.layout);
        let balanced = scratch.wrapping_add(layout.staging);
        let rings = balanced.wrapping_add(layout.balanced);
        let band_memory = rings.wrapping_add(layout.rings);
        let out_channels = self.tail.as_ref().map_or(g.out_channels, |tail| tail.input.geometry.out_channels);
        let out_stride = out_channels * self.writes.bytes();
        let mut filled = 0;
        for first in rows.clone().step_by(self.band_rows) {
            let band = first..rows.end.min(first + self.band_rows);
            let needed = g.input_rows(&band);
            let fresh = needed.start.max(filled)..needed.end;
            filled = needed.end;
            let pixel = band.start * g.output[1];
            let result = Target::plain(output.wrapping_add(pixel * out_stride), out_stride, self.writes);
            let target = self
                .tail
                .as_ref()
                .map_or(result, |tail| Target::plain(band_memory, layout.band_stride, tail.input.reads));
            // SAFETY: as the caller vouches; `plan_scratch` sized each part of the scratch for a band.
            unsafe {
                let staging = std::slice::from_raw_parts_mut(scratch, layout.staging);
                let head = self.head.as_ref().filter(|_| !fresh.is_empty());
                let windows = head.map(|head| {
                    let mut windows = head.input.stage(image.bytes, &fresh, head.zero_u8, staging);
                    head.balance(&mut windows, fresh.len() * g.input[1], balanced)
                });
                for index in slices.clone() {
                    let input = self.supply(index, image, windows, fresh.clone(), rings.add(index * layout.ring_step));
                    self.slide(&self.slices.list[index], input, band.clone(), target);
                }
                if self.swish && !slices.is_empty() {
                    let channels =
                        self.slices.list[slices.start].channels.start..self.slices.list[slices.end - 1].channels.end;
                    swish(self.isa, target.start.cast(), band.len() * g.output[1], target.stride / 4, channels);
                }
                if let Some(tail) = &self.tail {
                    let pixels = band.len() * g.output[1];
                    let windows =
                        tail.balance(&mut Windows::evenly(band_memory, layout.band_stride), pixels, band_memory);
                    let residual = residual.wrapping_add(pixel * tail.residual_channels);
                    tail.multiply_panels(0..tail.panels(), windows, pixels, Target { residual, ..result });
                }
            }
        }
    }

    /// Brings the `fresh` input rows of a slice into its ring, if it needs one, and says where its input is.
    unsafe fn supply(
        &self,
        index: usize,
        image: Image<'_>,
        mut windows: Option<Windows>,
        fresh: Range<usize>,
        ring: *mut u8,
    ) -> Rows {
        let (g, slice, count) = (&self.geometry, &self.slices.list[index], self.layout.ring_rows);
        if !self.has_rings() {
            return Rows { start: image.bytes.as_ptr().cast(), count: g.input[0], stride: g.in_channels };
        }
        let stride = self.slice_stride(slice);
        let mut row = fresh.start;
        while row < fresh.end {
            let position = if row < count { row } else { row % count };
            let rows = (fresh.end - row).min(count - position);
            let (pixels, to) = (rows * g.input[1], ring.wrapping_add(4 * position * g.input[1] * stride));
            // SAFETY: the rows lie within the image and the ring.
            unsafe {
                if let (Some(head), Some(windows)) = (&self.head, &mut windows) {
                    *windows = head.multiply(index, *windows, pixels, Target::plain(to, 4 * stride, Encoding::Float));
                    if head.swish {
                        swish(self.isa, to.cast(), pixels, stride, 0..slice.channels.len());
                    }
                } else {
                    let size = if self.rounds { 4 } else { 1 };
                    let from =
                        image.bytes.as_ptr().add(size * (row * g.input[1] * g.in_channels + slice.channels.start));
                    let (channels, from_stride) = (slice.channels.len(), size * g.in_channels);
                    let copy = PixelCopy { pixels, channels, from, from_stride, to, to_stride: 4 * stride };
                    match (&self.quantized, image.scale) {
                        (Some((scaling, _)), _) => centre(self.isa, copy, *scaling),
                        (None, Some(scale)) => round(self.isa, copy, scale),
                        (None, None) => unreachable!("only quantized and rounded inputs need a ring"),
                    }
                }
            }
            row += rows;
        }
        Rows { start: ring.cast(), count, stride }
    }

    /// Computes a slice of a band into `target`, which points at the band's first pixel.
    unsafe fn slide(&self, slice: &Depthwise, input: Rows, band: Range<usize>, target: Target<'_>) {
        let to = target.start.wrapping_add(slice.channels.start * target.encoding.bytes());
        let ending = match &self.quantized {
            Some((_, requantizer)) => Ending::Quantized(requantizer, target.encoding),
            None => Ending::Float(&self.epilogue),
        };
        // SAFETY: as the caller vouches.
        unsafe { slice.run(&self.geometry, ending, input, band, to, target.stride) };
    }
}

impl Convolution for Chain {
    fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(self.layout.total()).saturating_add(self.scales_bytes())
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let (g, slices) = (&self.geometry, self.slices.list.len());
        let [image_bytes, residual_bytes, output_bytes] = [input, residual, output].map(|bytes| bytes.len() / g.batch);
        let (scales, scratch) = scratch.split_at_mut(self.scales_bytes());
        let scales = if self.rounds { &mut bytemuck::cast_slice_mut(scales)[..g.batch] } else { &mut [] };
        for (scale, image) in scales.iter_mut().zip(input.chunks_exact(image_bytes)) {
            *scale = dispatch!(self.isa, simd => ItemScale::fit(simd, bytemuck::cast_slice(image)));
        }
        let (output, scratch) = (SharedOutput::new(output), Shares::new(scratch, pool));
        // A depthwise multiply-add costs several of a GEMM's.
        let pool = if self.work < PARALLEL_WORK / 4 { Pool::serial() } else { pool };
        // Parts of an image either repeat the rows that they share, or each read all of the input.
        let wanted = if g.batch.is_multiple_of(pool.threads()) { 1 } else { pool.threads() };
        let repeated_products = g.out_channels * (g.span(0) - 1) / (2 * g.input[0]);
        let by_slices = (self.tail.is_none() && self.head.is_some() && self.layout.ring_step == 0)
            && (slices >= 2 * wanted && repeated_products > SHARED_BYTE_COST * self.writes.bytes());
        let parts = wanted.min(if by_slices { slices } else { g.output[0] });
        pool.run(g.batch * parts, &|task, thread| {
            let (item, part) = (task / parts, task % parts);
            let share = |count: usize| count * part / parts..count * (part + 1) / parts;
            let (rows, slices) =
                if by_slices { (0..g.output[0], share(slices)) } else { (share(g.output[0]), 0..slices) };
            let image = Image { bytes: &input[item * image_bytes..][..image_bytes], scale: scales.get(item).copied() };
            let residual = &residual[item * residual_bytes..];
            let output = output.at(item * output_bytes);
            // SAFETY: the sizes were checked; tasks have disjoint rows or channels, and threads disjoint scratch.
            unsafe {
                self.compute(image, residual.as_ptr().cast(), output, rows, slices, scratch.of(thread).as_mut_ptr())
            };
        });
    }
}
