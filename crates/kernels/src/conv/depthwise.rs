//! Depthwise convolution in `f32`: a strip of pixels stays in registers while the window slides over it.

use std::ops::Range;

use tensorite_cpu::{Isa, Simd, dispatch};

use super::layer::MOST_ROWS;
use crate::image::Geometry;
use crate::matmul::encoding::Encoding;
use crate::matmul::epilogue::Epilogue;
use crate::matmul::requantize::{Requantizer, TileOutput};
use crate::memory::Aligned;

/// Input rows, which may be a ring of the most recent ones.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub start: *const f32,
    /// Row `y` is at position `y % count`.
    pub count: usize,
    /// Floats from one pixel to the next; rows follow each other without a gap.
    pub stride: usize,
}

/// Some consecutive channels of a depthwise layer.
pub(super) struct Depthwise {
    pub isa: Isa,
    pub channels: Range<usize>,
    /// The vectors in a block of channels: one, or two where [`Simd::PAIRED`] holds.
    pub vectors: usize,
    /// For each block: the bias, then each tap.
    pub weights: Aligned,
}

/// How sums are finished and written.
#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Float(&'a Epilogue),
    Quantized(&'a Requantizer, Encoding),
}

/// One output row's work.
struct Row<'a> {
    /// The input rows under the window that are not padding.
    inputs: &'a [*const f32],
    /// The first of those rows' weights, in taps from a channel block's start.
    first_tap: usize,
    in_stride: usize,
    output: *mut u8,
    out_stride: usize,
}

/// One row, or one phase of a dilated row, as if it were dense.
#[derive(Clone, Copy)]
struct Lattice {
    outputs: usize,
    /// Bytes to the first output, and between outputs.
    out_start: usize,
    out_step: usize,
    /// Columns, counted from the first window's first tap, that are not padding.
    inside: [usize; 2],
    /// Floats to column 0, and between columns.
    in_start: isize,
    in_step: usize,
}

impl Depthwise {
    /// Computes whole output rows. `input` and `output` point at this object's first channel.
    ///
    /// # Safety
    /// `input` holds every row that `rows` read, and `output` has room for their pixels, `out_stride` bytes apart.
    pub unsafe fn run(
        &self,
        g: &Geometry,
        ending: Ending<'_>,
        input: Rows,
        rows: Range<usize>,
        output: *mut u8,
        out_stride: usize,
    ) {
        // A strip tests only the columns at its ends, so padding must be narrower than the window.
        let after = g.reach(1, g.output[1]).saturating_sub(g.padding[1] + g.input[1]);
        let padding_fits = g.padding[1].max(after) < g.span(1);
        let has_strips = padding_fits && (g.dilation[1] == 1 || g.stride[1] == 1);
        macro_rules! run {
            ($width:literal, $stride:literal) => {
                // SAFETY: as the caller vouches.
                dispatch!(self.isa, simd => unsafe {
                    self.blocks::<_, $width, $stride>(simd, g, ending, input, rows, output, out_stride)
                })
            };
        }
        match (has_strips, g.size[1], g.stride[1]) {
            (true, 1, 1) => run!(1, 1),
            (true, 3, 1) => run!(3, 1),
            (true, 3, 2) => run!(3, 2),
            (true, 5, 1) => run!(5, 1),
            (true, 5, 2) => run!(5, 2),
            (true, 7, 1) => run!(7, 1),
            _ => run!(0, 0),
        }
    }

    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    unsafe fn blocks<S: Simd, const WIDTH: usize, const STRIDE: usize>(
        &self,
        simd: S,
        g: &Geometry,
        ending: Ending<'_>,
        input: Rows,
        rows: Range<usize>,
        output: *mut u8,
        out_stride: usize,
    ) {
        // SAFETY: as the caller vouches.
        unsafe {
            #[allow(clippy::collapsible_if, reason = "a lone constant keeps the branch from being compiled")]
            if const { S::PAIRED } {
                if self.vectors == 2 {
                    return self.rows::<S, 2, WIDTH, STRIDE>(simd, g, ending, input, rows, output, out_stride);
                }
            }
            self.rows::<S, 1, WIDTH, STRIDE>(simd, g, ending, input, rows, output, out_stride);
        }
    }

    /// `WIDTH` is 0 for any window that has no sliding form.
    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    unsafe fn rows<S: Simd, const VECTORS: usize, const WIDTH: usize, const STRIDE: usize>(
        &self,
        simd: S,
        g: &Geometry,
        ending: Ending<'_>,
        input: Rows,
        rows: Range<usize>,
        mut output: *mut u8,
        out_stride: usize,
    ) {
        let mut inputs = [std::ptr::null(); MOST_ROWS];
        // A multiple of the ring's size at or below every row still to be read: it saves a division per row.
        let mut lap = g.input_rows(&rows).start / input.count * input.count;
        let ends = [g.output[1], g.padding[1], g.padding[1] + g.input[1]];
        let ends =
            ends.map(|end| if g.dilation[1] == 1 { [end, 0] } else { [end / g.dilation[1], end % g.dilation[1]] });
        for y in rows {
            let top = y * g.stride[0];
            while lap + input.count + g.padding[0] <= top {
                lap += input.count;
            }
            let (mut first, mut count) = (0, 0);
            for tap in 0..g.size[0] {
                match (top + tap * g.dilation[0]).checked_sub(g.padding[0]) {
                    None => first += 1,
                    Some(row) if row < g.input[0] => {
                        let position = if row - lap < input.count { row - lap } else { row - lap - input.count };
                        inputs[count] = input.start.wrapping_add(position * g.input[1] * input.stride);
                        count += 1;
                    }
                    Some(_) => break,
                }
            }
            let row = Row {
                inputs: &inputs[..count],
                first_tap: 1 + first * g.size[1],
                in_stride: input.stride,
                output,
                out_stride,
            };
            // SAFETY: as the caller vouches.
            unsafe {
                if const { WIDTH == 0 } {
                    self.any_row::<S, VECTORS>(simd, g, ending, &row);
                } else {
                    for phase in 0..g.dilation[1].min(g.output[1]) {
                        self.sliding_row::<S, VECTORS, WIDTH, STRIDE>(
                            simd,
                            g,
                            ending,
                            &row,
                            Lattice::new(g, &row, ends, phase),
                        );
                    }
                }
            }
            output = output.wrapping_add(g.output[1] * out_stride);
        }
    }

    #[inline(always)]
    unsafe fn sliding_row<S: Simd, const VECTORS: usize, const WIDTH: usize, const STRIDE: usize>(
        &self,
        simd: S,
        g: &Geometry,
        ending: Ending<'_>,
        row: &Row<'_>,
        lattice: Lattice,
    ) {
        let (mut done, outputs) = (0, lattice.outputs);
        if const { cfg!(target_arch = "x86_64") && S::FUSED && STRIDE == 1 && (WIDTH == 3 || WIDTH == 5) } {
            // Eight sums keep the multipliers busy, and most images are a multiple of seven or eight wide.
            while outputs - done >= 8 && !(outputs - done).is_multiple_of(7) {
                // SAFETY: as the caller vouches; the strip lies within the row.
                done = unsafe { self.strip::<S, VECTORS, WIDTH, STRIDE, 8>(simd, g, ending, row, lattice, done) };
            }
        }
        // A last strip that would stick out is moved back, and computes some pixels again.
        while done < outputs {
            let left = outputs - done;
            // SAFETY: as the caller vouches; each strip lies within the row.
            done = unsafe {
                if const { VECTORS * STRIDE > 2 } && left >= 4 {
                    // The inputs of more would not stay in registers.
                    self.strip::<S, VECTORS, WIDTH, STRIDE, 4>(simd, g, ending, row, lattice, done)
                } else if const { VECTORS * STRIDE <= 2 } && outputs >= 7 && left > 4 {
                    self.strip::<S, VECTORS, WIDTH, STRIDE, 7>(simd, g, ending, row, lattice, done.min(outputs - 7))
                } else if outputs >= 3 && left > 1 {
                    self.strip::<S, VECTORS, WIDTH, STRIDE, 3>(simd, g, ending, row, lattice, done.min(outputs - 3))
                } else {
                    self.strip::<S, VECTORS, WIDTH, STRIDE, 1>(simd, g, ending, row, lattice, done)
                }
            };
        }
    }

    /// Computes `PIXELS` outputs from `x` on, loading each input once per row of the window. Gives the next `x`.
    #[inline(always)]
    unsafe fn strip<S: Simd, const VECTORS: usize, const WIDTH: usize, const STRIDE: usize, const PIXELS: usize>(
        &self,
        simd: S,
        g: &Geometry,
        ending: Ending<'_>,
        row: &Row<'_>,
        lattice: Lattice,
        x: usize,
    ) -> usize {
        let columns = (PIXELS - 1) * STRIDE + WIDTH;
        let [first_inside, end_inside] = lattice.inside.map(|column| column.saturating_sub(x * STRIDE));
        let start = lattice.in_start + (x * STRIDE * lattice.in_step) as isize;
        let output = row.output.wrapping_add(lattice.out_start + x * lattice.out_step);
        let lanes = VECTORS * S::LANES;
        let (channels, block_len) = (self.channels.end - self.channels.start, (1 + g.size[0] * WIDTH) * lanes);
        let (mut packed, last, mut block) = (self.weights.as_ptr::<f32>(), channels - lanes, 0);
        while block < channels {
            let channel = block.min(last);
            // SAFETY: as the caller vouches; columns of padding, which only the window's ends can be, are not read.
            unsafe {
                let mut sums = [load::<S, VECTORS>(simd, packed); PIXELS];
                let mut taps = packed.add(row.first_tap * lanes);
                for input in row.inputs {
                    let mut weights = [[simd.splat(0.0); VECTORS]; WIDTH];
                    for (tap, weight) in weights.iter_mut().enumerate() {
                        *weight = load(simd, taps.add(tap * lanes));
                    }
                    let input = input.wrapping_offset(start).wrapping_add(channel);
                    unroll!(column < (PIXELS - 1) * STRIDE + WIDTH, among [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18] => {
                        let before = column + 1 < WIDTH && column < first_inside;
                        let after = column + WIDTH > columns && column >= end_inside;
                        if !before && !after {
                            let value = load(simd, input.wrapping_add(column * lattice.in_step));
                            for (tap, &weight) in weights.iter().enumerate() {
                                let pixel = column.wrapping_sub(tap) / STRIDE;
                                if column.wrapping_sub(tap) % STRIDE == 0 && pixel < PIXELS {
                                    add_products(simd, &mut sums[pixel], value, weight);
                                }
                            }
                        }
                    });
                    taps = taps.add(WIDTH * lanes);
                }
                self.finish(simd, ending, sums, channel, output, lattice.out_step);
                packed = packed.add(block_len);
            }
            block += lanes;
        }
        x + PIXELS
    }

    #[inline(always)]
    unsafe fn any_row<S: Simd, const VECTORS: usize>(&self, simd: S, g: &Geometry, ending: Ending<'_>, row: &Row<'_>) {
        const PIXELS: usize = 6;
        let mut x = 0;
        while x < g.output[1] {
            let inside = x * g.stride[1] >= g.padding[1] && g.reach(1, x + PIXELS) <= g.padding[1] + g.input[1];
            // SAFETY: as the caller vouches; several pixels go together only where none of them meets padding.
            x += unsafe {
                if inside && x + PIXELS <= g.output[1] {
                    self.gather::<S, VECTORS, PIXELS>(simd, g, ending, row, x)
                } else {
                    self.gather::<S, VECTORS, 1>(simd, g, ending, row, x)
                }
            };
        }
    }

    /// Computes `PIXELS` outputs from `x` on, tap by tap. Gives their number.
    #[inline(always)]
    unsafe fn gather<S: Simd, const VECTORS: usize, const PIXELS: usize>(
        &self,
        simd: S,
        g: &Geometry,
        ending: Ending<'_>,
        row: &Row<'_>,
        x: usize,
    ) -> usize {
        let lanes = VECTORS * S::LANES;
        let (mut packed, last) = (self.weights.as_ptr::<f32>(), self.channels.len() - lanes);
        for channel in (0..self.channels.len()).step_by(lanes).map(|channel| channel.min(last)) {
            // SAFETY: as the caller vouches; columns of padding are not read.
            unsafe {
                let mut sums = [load::<S, VECTORS>(simd, packed); PIXELS];
                let mut taps = packed.add(row.first_tap * lanes);
                for input in row.inputs {
                    for tap in 0..g.size[1] {
                        let column = (x * g.stride[1] + tap * g.dilation[1]).wrapping_sub(g.padding[1]);
                        if column < g.input[1] {
                            let weight = load(simd, taps);
                            for (pixel, sum) in sums.iter_mut().enumerate() {
                                let value =
                                    load(simd, input.add((column + pixel * g.stride[1]) * row.in_stride + channel));
                                add_products(simd, sum, value, weight);
                            }
                        }
                        taps = taps.add(lanes);
                    }
                }
                self.finish(simd, ending, sums, channel, row.output.add(x * row.out_stride), row.out_stride);
                packed = packed.add((1 + g.size[0] * g.size[1]) * lanes);
            }
        }
        PIXELS
    }

    /// Writes the block at `channel` of pixels that lie `stride` bytes apart.
    #[inline(always)]
    unsafe fn finish<S: Simd, const VECTORS: usize, const PIXELS: usize>(
        &self,
        simd: S,
        ending: Ending<'_>,
        mut sums: [[S::F; VECTORS]; PIXELS],
        channel: usize,
        output: *mut u8,
        stride: usize,
    ) {
        // SAFETY: as the caller vouches.
        unsafe {
            match ending {
                Ending::Float(epilogue) => {
                    epilogue.apply(simd, &mut sums, self.channels.start + channel);
                    for (pixel, sums) in sums.into_iter().enumerate() {
                        for (vector, sum) in sums.into_iter().enumerate() {
                            simd.store(output.add(pixel * stride + 4 * (channel + vector * S::LANES)).cast(), sum);
                        }
                    }
                }
                Ending::Quantized(requantizer, encoding) => {
                    let start = output.add(channel * encoding.bytes());
                    let spot = TileOutput { start, stride, encoding, pixels: PIXELS, last_lanes: S::LANES };
                    requantizer.write(simd, &sums, self.channels.start + channel, spot);
                }
            }
        }
    }
}

/// Reads a block of channels.
#[inline(always)]
unsafe fn load<S: Simd, const VECTORS: usize>(simd: S, from: *const f32) -> [S::F; VECTORS] {
    let mut block = [simd.splat(0.0); VECTORS];
    for (vector, x) in block.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the block.
        *x = unsafe { simd.load(from.add(vector * S::LANES)) };
    }
    block
}

#[inline(always)]
fn add_products<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: &mut [S::F; VECTORS],
    a: [S::F; VECTORS],
    b: [S::F; VECTORS],
) {
    for vector in 0..VECTORS {
        sums[vector] = simd.mul_add(a[vector], b[vector], sums[vector]);
    }
}

impl Lattice {
    /// The outputs at `phase`, `phase + dilation` and so on read only every `dilation`-th input.
    ///
    /// `ends` are where the outputs end and where the inputs start and end, each divided by the dilation with its rest.
    #[inline(always)]
    fn new(g: &Geometry, row: &Row<'_>, ends: [[usize; 2]; 3], phase: usize) -> Lattice {
        let (dilation, padding) = (g.dilation[1], g.padding[1]);
        let below = |end: usize| ends[end][0] + usize::from(phase < ends[end][1]);
        Lattice {
            outputs: below(0),
            out_start: phase * row.out_stride,
            out_step: dilation * row.out_stride,
            inside: [below(1), below(2)],
            in_start: (phase as isize - padding as isize) * row.in_stride as isize,
            in_step: dilation * row.in_stride,
        }
    }
}
