//! The GEMM microkernel, a register tile: a few pixels times a few vectors of output channels.

use std::ops::Range;

use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Simd, prefetch};

use super::dot::{self, Dot, Floats, FromDot, Storage};
use super::encoding::Encoding;
use super::epilogue::Epilogue;
use super::hybrid::{ItemScale, Rescaler};
use super::requantize::{Requantizer, TileOutput};
use crate::memory::{LINE, opaque};

/// A number of pixels that every tile's height divides.
pub(crate) const WHOLE_TILES: usize = 24;

/// Bytes of activations in one step.
pub(crate) const STEP: usize = 4;

/// Consecutive bytes of a window that meet consecutive steps of weights, counted from the window's start.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub start: usize,
    pub end: usize,
}

/// The start of each output pixel's window, in turn.
#[derive(Clone, Copy)]
pub(crate) struct Windows {
    pub next: *const u8,
    /// Bytes from a window to its right-hand neighbour.
    pub step: usize,
    /// Windows left in this row, and in a whole one.
    pub left: usize,
    pub width: usize,
    /// What to add at the end of a row, after `step`.
    pub row_gap: isize,
}

impl Windows {
    /// Windows at even distances.
    pub fn evenly(first: *const u8, step: usize) -> Windows {
        Windows { next: first, step, left: usize::MAX, width: usize::MAX, row_gap: 0 }
    }

    /// Windows in rows of `width`, which lie `row_step` bytes apart.
    pub fn in_rows(first: *const u8, step: usize, width: usize, row_step: usize) -> Windows {
        match row_step as isize - (width * step) as isize {
            _ if width == 1 => Windows::evenly(first, row_step),
            0 => Windows::evenly(first, step),
            row_gap => Windows { next: first, step, left: width, width, row_gap },
        }
    }

    /// The next `count` windows; the last is repeated to make up `N`.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self, count: usize) -> [*const u8; N] {
        let mut starts = [self.next; N];
        if count == N && self.left > N {
            for start in &mut starts {
                *start = self.next;
                self.next = self.next.wrapping_add(self.step);
            }
            self.left -= N;
            return starts;
        }
        let mut last = self.next;
        for (index, start) in starts.iter_mut().enumerate() {
            if index < count {
                last = self.next;
                self.next = self.next.wrapping_add(self.step);
                self.left -= 1;
                if self.left == 0 {
                    (self.next, self.left) = (self.next.wrapping_offset(self.row_gap), self.width);
                }
            }
            *start = last;
        }
        starts
    }
}

/// What a sum stands for.
#[derive(Clone, Copy)]
pub(crate) enum Units<'a> {
    Real,
    /// A real once rescaled. There is a scale for each pixel, or one for all.
    Hybrid(&'a Rescaler, &'a [ItemScale]),
    /// An 8-bit value once requantized, which takes the place of residual and epilogue.
    Quantized(&'a Requantizer, Encoding),
}

/// One panel of weights times some pixels. Pointers move on as pixels are done.
pub(crate) struct GemmJob<'a> {
    pub windows: Windows,
    pub runs: &'a [Run],
    /// For each step of each run, the panel's vectors.
    pub weights: *const u8,
    /// Where [`Microkernel::joins_panels`] holds and there are four vectors: the bytes on to the panel of the last two.
    pub second_panel: usize,
    /// Whole vectors of initial sums.
    pub bias: *const u8,
    /// The panel's first output channel, and how many it has.
    pub first: usize,
    pub channels: usize,
    pub output: *mut u8,
    /// Bytes from one pixel to the next.
    pub output_stride: usize,
    pub units: Units<'a>,
    pub epilogue: &'a Epilogue,
    /// Floats to add to the first `residual_channels` of the panel.
    pub residual: *const f32,
    pub residual_stride: usize,
    pub residual_channels: usize,
    /// Memory that will be needed next, fetched a line per step until it ends.
    pub upcoming: [*const u8; 2],
}

impl<'a> GemmJob<'a> {
    /// A bare float product with one panel. The rows and the output each come with the floats between their rows.
    #[inline]
    pub fn of_floats(
        rows: (*const f32, usize),
        runs: &'a [Run],
        panel: &[f32],
        channels: usize,
        output: (*mut f32, usize),
    ) -> GemmJob<'a> {
        GemmJob {
            windows: Windows::evenly(rows.0.cast(), 4 * rows.1),
            runs,
            weights: panel.as_ptr().cast(),
            second_panel: 0,
            bias: const { &[0f32; 4 * MAX_LANES] }.as_ptr().cast(),
            first: 0,
            channels,
            output: output.0.cast(),
            output_stride: 4 * output.1,
            units: Units::Real,
            epilogue: const { &Epilogue::NONE },
            residual: std::ptr::null(),
            residual_stride: 0,
            residual_channels: 0,
            upcoming: [panel.as_ptr().cast(); 2],
        }
    }
}

/// The tiles of one [`Dot`].
pub(crate) trait Microkernel: Send + Sync {
    fn lanes(&self) -> usize;

    /// The number of panels for this many vectors of output channels.
    fn panels(&self, vectors: usize) -> usize;

    /// Whether a lone pixel should take two panels of two vectors at once, to have enough sums in flight.
    fn joins_panels(&self) -> bool;

    /// Computes the next `pixels` pixels of `job`.
    ///
    /// # Safety
    /// Every run of those windows is readable, and the job's other pointers are valid as their docs say.
    unsafe fn multiply(&self, job: &mut GemmJob<'_>, pixels: usize);
}

impl FromDot for Box<dyn Microkernel> {
    fn from_dot<D: Dot>(dot: D) -> Self {
        Box::new(dot)
    }
}

pub(crate) fn float_microkernel(isa: Isa) -> Box<dyn Microkernel> {
    dot::of_floats(isa)
}

pub(crate) fn integer_microkernel(isa: Isa, storage: Storage) -> Box<dyn Microkernel> {
    dot::of_integers(isa, storage)
}

/// Splits each group's output channels into panels of nearly equal width.
pub(crate) fn split_channels(channels: usize, groups: usize, microkernel: &dyn Microkernel) -> Vec<Range<usize>> {
    let (per_group, lanes) = (channels / groups, microkernel.lanes());
    let vectors = per_group.div_ceil(lanes);
    let count = microkernel.panels(vectors);
    let edge = move |panel: usize| ((vectors * panel).div_ceil(count) * lanes).min(per_group);
    let of_group =
        |group| (0..count).map(move |panel| group * per_group + edge(panel)..group * per_group + edge(panel + 1));
    (0..groups).flat_map(of_group).collect()
}

impl<D: Dot> Microkernel for D {
    fn lanes(&self) -> usize {
        D::Simd::LANES
    }

    fn joins_panels(&self) -> bool {
        D::Simd::REGISTERS < 32
    }

    fn panels(&self, vectors: usize) -> usize {
        match (D::Simd::REGISTERS == 32, D::FLOAT) {
            (true, _) => vectors.div_ceil(4),
            // An odd vector joins a panel, since alone it would need a load for each product.
            (_, true) => (vectors / 2).max(1),
            _ => vectors.div_ceil(2),
        }
    }

    unsafe fn multiply(&self, job: &mut GemmJob<'_>, pixels: usize) {
        let (dot, vectors) = (*self, job.channels.div_ceil(D::Simd::LANES));
        // SAFETY: as the caller vouches. Tiles leave registers for weights, activations and partial products.
        unsafe {
            if const { D::Simd::REGISTERS == 32 } {
                match vectors {
                    1 => cover::<D, 1, 8, 4>(dot, job, pixels),
                    2 => cover::<D, 2, 8, 4>(dot, job, pixels),
                    3 => cover::<D, 3, 8, 4>(dot, job, pixels),
                    _ => cover::<D, 4, 6, 3>(dot, job, pixels),
                }
            } else if vectors == 1 {
                cover::<D, 1, 8, 4>(dot, job, pixels);
            } else if vectors == 4 {
                tiles::<D, 1, 4>(dot, job, pixels);
            } else if const { D::FLOAT } {
                match vectors {
                    2 => cover::<D, 2, 6, 3>(dot, job, pixels),
                    _ => cover::<D, 3, 3, 2>(dot, job, pixels),
                }
            } else if const { D::TEMPORARIES <= 1 } {
                cover::<D, 2, 6, 3>(dot, job, pixels);
            } else {
                cover::<D, 2, 4, 2>(dot, job, pixels);
            }
        }
    }
}

/// Covers the pixels with tall tiles, and what is left with the shortest that will do.
#[inline(always)]
unsafe fn cover<D: Dot, const VECTORS: usize, const TALL: usize, const SHORT: usize>(
    dot: D,
    job: &mut GemmJob<'_>,
    pixels: usize,
) {
    let left = Some(pixels % TALL).filter(|&left| left <= SHORT).unwrap_or(0);
    // SAFETY: as the caller vouches.
    unsafe {
        if pixels > left {
            tiles::<D, TALL, VECTORS>(dot, job, pixels - left);
        }
        match left {
            0 => {}
            1 => tiles::<D, 1, VECTORS>(dot, job, 1),
            _ => tiles::<D, SHORT, VECTORS>(dot, job, left),
        }
    }
}

#[inline(always)]
unsafe fn tiles<D: Dot, const ROWS: usize, const VECTORS: usize>(dot: D, job: &mut GemmJob<'_>, mut pixels: usize) {
    dot.enter(
        #[inline(always)]
        move || {
            while pixels > 0 {
                let rows = pixels.min(ROWS);
                // SAFETY: as the caller vouches.
                unsafe {
                    let mut sums = accumulate::<D, ROWS, VECTORS>(dot, job, rows);
                    finish::<D, ROWS, VECTORS>(dot.simd(), job, &mut sums, rows);
                }
                pixels -= rows;
            }
        },
    );
}

#[inline(always)]
unsafe fn accumulate<D: Dot, const ROWS: usize, const VECTORS: usize>(
    dot: D,
    job: &mut GemmJob<'_>,
    rows: usize,
) -> [[Floats<D>; VECTORS]; ROWS] {
    let windows = job.windows.take::<ROWS>(rows);
    // SAFETY: as the caller vouches.
    unsafe {
        let mut bias = [dot.bias(job.bias); VECTORS];
        for (vector, bias) in bias.iter_mut().enumerate() {
            *bias = dot.bias(job.bias.add(vector * 4 * D::Simd::LANES));
        }
        let mut sums = [bias; ROWS];
        let (mut packed, mut upcoming) = (job.weights, job.upcoming[0]);
        let ahead = if upcoming < job.upcoming[1] { LINE } else { 0 };
        let joined = const { D::Simd::REGISTERS < 32 && VECTORS == 4 };
        let (per_panel, second_panel) = if joined { (2, job.second_panel) } else { (VECTORS, 0) };
        macro_rules! step {
            ($offset:expr) => {
                step!(windows, $offset)
            };
            ($windows:ident, $offset:expr) => {
                let mut weights = [dot.weights(packed); VECTORS];
                for (vector, weights) in weights.iter_mut().enumerate() {
                    *weights = dot
                        .weights(packed.add(vector % per_panel * D::WEIGHT_BYTES + vector / per_panel * second_panel));
                }
                for row in 0..ROWS {
                    let activations = dot.broadcast($windows[row].add($offset).cast::<i32>().read_unaligned());
                    for vector in 0..VECTORS {
                        sums[row][vector] = dot.accumulate(sums[row][vector], activations, weights[vector]);
                    }
                }
                packed = packed.add(per_panel * D::WEIGHT_BYTES);
            };
        }
        // Small tiles are bound by the instructions around their products, so they take two steps a turn.
        let paired = const { ROWS >= 3 && ROWS * VECTORS <= 16 && (D::FLOAT || D::Simd::REGISTERS == 16) };
        for &Run { start: mut offset, end } in job.runs {
            if cfg!(target_family = "wasm") && ROWS > 1 {
                // An address there is one pointer and a constant. The exits between the steps keep the compiler from
                // mixing them, which would take more registers than there are.
                let mut at = windows.map(|window| window.add(offset));
                let mut left = (end - offset) / STEP;
                'run: while left > 0 {
                    unroll!(turn < 4, among [0 1 2 3] => {
                        step!(at, turn * STEP);
                        if left == turn + 1 {
                            break 'run;
                        }
                    });
                    (at, left) = (at.map(|at| at.add(4 * STEP)), left - 4);
                }
                continue;
            }
            if paired && !(end - offset).is_multiple_of(2 * STEP) {
                step!(offset);
                offset += STEP;
            }
            while offset != end {
                if VECTORS > 1 && ROWS > 1 {
                    prefetch::line::<false>(upcoming);
                    upcoming = upcoming.wrapping_add(ahead);
                }
                step!(offset);
                if paired {
                    step!(offset + STEP);
                }
                offset = opaque(offset + if paired { 2 * STEP } else { STEP });
            }
        }
        job.upcoming[0] = upcoming;
        let mut floats = [[dot.simd().splat(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                floats[row][vector] = dot.floats(sums[row][vector]);
            }
        }
        floats
    }
}

#[inline(always)]
unsafe fn finish<D: Dot, const ROWS: usize, const VECTORS: usize>(
    simd: D::Simd,
    job: &mut GemmJob<'_>,
    sums: &mut [[Floats<D>; VECTORS]; ROWS],
    rows: usize,
) {
    let lanes = D::Simd::LANES;
    let last = (VECTORS - 1) * lanes;
    let (output, stride, tail) = (job.output, job.output_stride, job.channels - last);
    job.output = output.wrapping_add(rows * stride);
    // SAFETY: as the caller vouches; rows past `rows` and lanes past the channels are left alone.
    unsafe {
        match &mut job.units {
            _ if const { D::FLOAT } => {}
            Units::Real => {}
            Units::Hybrid(rescaler, scales) => {
                rescaler.apply(simd, sums, job.first, scales);
                *scales = &scales[rows.min(scales.len() - 1)..];
            }
            &mut Units::Quantized(requantizer, encoding) => {
                let spot = TileOutput { start: output, stride, encoding, pixels: rows, last_lanes: tail };
                return requantizer.write(simd, sums, job.first, spot);
            }
        }
        if job.residual_channels > 0 {
            unroll!(vector < VECTORS, among [0 1 2 3] => {
                let count = job.residual_channels.saturating_sub(vector * lanes).min(lanes);
                unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
                    let from = job.residual.wrapping_add(row.min(rows - 1) * job.residual_stride + vector * lanes);
                    sums[row][vector] = simd.add(sums[row][vector], simd.load_first(from, count));
                });
            });
            job.residual = job.residual.wrapping_add(rows * job.residual_stride);
        }
        job.epilogue.apply(simd, sums, job.first);
        unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
            if row < rows {
                let to = output.add(row * stride).cast::<f32>();
                for (vector, &sum) in sums[row][..VECTORS - 1].iter().enumerate() {
                    simd.store(to.add(vector * lanes), sum);
                }
                simd.store_first(to.add(last), sums[row][VECTORS - 1], tail);
            }
        });
    }
}
