//! What a tile is asked to compute: where its pixels, weights and results lie.

use tensorite_cpu::simd::MAX_LANES;

use crate::matmul::encoding::Encoding;
use crate::matmul::epilogue::Epilogue;
use crate::matmul::hybrid::{ItemScale, Rescaler};
use crate::matmul::requantize::Requantizer;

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
