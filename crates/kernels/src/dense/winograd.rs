//! Dense 3x3 float layers by Winograd's F(2x2, 3x3), which makes 16 products where four windows make 36.
//!
//! Each 4x4 patch of the input and each filter is transformed to 16 points. At each point, patches times filters is a
//! matrix product for the ordinary tile. The 16 sums then transform back to 2x2 pixels.

use std::ops::Range;

use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::dot::float_multiplier;
use super::epilogue::Epilogue;
use super::memory::{Aligned, Extents, LINE, Shared};
use super::pack::{split_channels, transpose_into};
use super::stage::WHOLE_TILES;
use super::tile::{Job, Multiplier, Windows};
use super::{Convolution, Geometry, Layer, Numbers};

const POINTS: usize = 16;
/// Patches that are transformed together. Their points stay in L2 beside the weights.
const BLOCK: usize = WHOLE_TILES;
/// With fewer channels the transforms cost what the products save.
const FEWEST_CHANNELS: usize = 16;
const _: () = assert!(FEWEST_CHANNELS >= MAX_LANES);
/// With fewer patches, the weights take too long to transform for what a run saves.
const FEWEST_PATCHES: usize = 4 * BLOCK;

pub(super) struct Winograd {
    isa: Isa,
    geometry: Geometry,
    extents: Extents,
    multiplier: Box<dyn Multiplier>,
    /// Output channels, and their weights as `[point, input channel, whole vectors of channels]`.
    panels: Vec<(Range<usize>, Aligned)>,
    bias: Aligned,
    /// A pixel of the padding.
    zeros: Aligned,
    epilogue: Epilogue,
}

/// Patches down and across one image.
fn grid(g: &Geometry) -> [usize; 2] {
    g.output.map(|size| size.div_ceil(2))
}

fn patch_count(g: &Geometry) -> usize {
    g.batch * grid(g)[0] * grid(g)[1]
}

#[inline(always)]
fn spread_taps<S: Simd>(simd: S, [a, b, c]: [S::F; 3]) -> [S::F; 4] {
    let (ends, half) = (simd.add(a, c), simd.splat(0.5));
    [a, simd.mul(simd.add(ends, b), half), simd.mul(simd.sub(ends, b), half), c]
}

/// Turns nine matrices of whole vectors, one for each tap, into a plane for each point.
#[inline(always)]
fn transform_filter<S: Simd>(simd: S, taps: &[f32], points: &mut [f32]) {
    let (len, plane) = (taps.len() / 9, points.len() / POINTS);
    for at in (0..len).step_by(S::LANES) {
        let mut rows = [[simd.splat(0.0); 4]; 3];
        for (y, row) in rows.iter_mut().enumerate() {
            for x in 0..3 {
                // SAFETY: the slice is a whole vector.
                row[x] = unsafe { simd.load(taps[(3 * y + x) * len + at..][..S::LANES].as_ptr()) };
            }
            *row = spread_taps(simd, [row[0], row[1], row[2]]);
        }
        for x in 0..4 {
            for (y, value) in spread_taps(simd, [rows[0][x], rows[1][x], rows[2][x]]).into_iter().enumerate() {
                // SAFETY: the slice is a whole vector.
                unsafe { simd.store(points[(4 * y + x) * plane + at..][..S::LANES].as_mut_ptr(), value) };
            }
        }
    }
}

#[inline(always)]
fn to_points<S: Simd>(simd: S, [a, b, c, d]: [S::F; 4]) -> [S::F; 4] {
    [simd.sub(a, c), simd.add(b, c), simd.sub(c, b), simd.sub(b, d)]
}

#[inline(always)]
fn to_pixels<S: Simd>(simd: S, [a, b, c, d]: [S::F; 4]) -> [S::F; 2] {
    [simd.add(simd.add(a, b), c), simd.sub(simd.sub(b, c), d)]
}

impl Winograd {
    /// `None` unless the method suits the layer and pays.
    pub fn new(isa: Isa, layer: &Layer<'_>) -> Option<Winograd> {
        let (g, Numbers::Float { weights, bias }) = (layer.geometry, layer.numbers) else { return None };
        let suits = (g.size, g.stride, g.dilation, g.groups) == ([3, 3], [1, 1], [1, 1], 1);
        let pays = g.in_channels.min(g.out_channels) >= FEWEST_CHANNELS && patch_count(&g) >= FEWEST_PATCHES;
        if !suits || !pays || layer.activation.residual_channels > 0 {
            return None;
        }
        let (multiplier, depth) = (float_multiplier(isa), g.in_channels);
        let pack = |channels: Range<usize>| {
            let width = channels.len().next_multiple_of(multiplier.lanes());
            let mut taps = vec![0.0; 9 * depth * width];
            transpose_into(&weights[9 * depth * channels.start..9 * depth * channels.end], 9 * depth, &mut taps, width);
            let mut packed = Aligned::zeros(4 * POINTS * plane(depth, width));
            dispatch!(isa, simd => transform_filter(simd, &taps, packed.as_mut_slice()));
            (channels, packed)
        };
        Some(Winograd {
            isa,
            geometry: g,
            extents: Extents::of(layer, layer),
            panels: split_channels(g.out_channels, 1, &*multiplier).into_iter().map(pack).collect(),
            multiplier,
            bias: Aligned::per_channel(g.out_channels, |channel| bias.get(channel).copied().unwrap_or(0.0)),
            zeros: Aligned::zeros(4 * depth),
            epilogue: Epilogue::new(&layer.activation),
        })
    }

    /// The floats that one patch has at one point: of the input, and of a panel's sums.
    fn widths(&self) -> [usize; 2] {
        let lanes = self.multiplier.lanes();
        [self.geometry.in_channels.next_multiple_of(lanes), self.multiplier.widest() * lanes]
    }

    /// The batch item of a patch, and the row and column of its first output pixel.
    #[inline(always)]
    fn place(&self, patch: usize) -> [usize; 3] {
        let [down, across] = grid(&self.geometry);
        [patch / across / down, patch / across % down * 2, patch % across * 2]
    }

    /// Computes the pixels of at most [`BLOCK`] patches.
    ///
    /// # Safety
    /// `input` and `output` are the layer's, no other thread has these patches, and `scratch` is one thread's share.
    unsafe fn run_block(&self, patches: Range<usize>, input: *const f32, output: *mut f32, scratch: *mut f32) {
        let ([in_width, sum_width], depth) = (self.widths(), self.geometry.in_channels);
        let (points, sums) = (scratch, scratch.wrapping_add(POINTS * plane(BLOCK, in_width)));
        let mut places = [[0; 3]; BLOCK];
        places.iter_mut().zip(patches.clone()).for_each(|(place, patch)| *place = self.place(patch));
        let places = &places[..patches.len()];
        // SAFETY: as the caller vouches.
        dispatch!(self.isa, simd => unsafe { self.transform_input(simd, places, input, points) });
        for (channels, weights) in &self.panels {
            let width = channels.len().next_multiple_of(self.multiplier.lanes());
            let weights_at = |point: usize| weights.as_ptr::<u8>().wrapping_add(4 * point * plane(depth, width));
            for point in 0..POINTS {
                let mut job = Job {
                    windows: Windows::evenly(points.wrapping_add(point * plane(BLOCK, in_width)).cast(), 4 * in_width),
                    runs: &[[0, 4 * depth]],
                    weights: weights_at(point),
                    bias: const { &[0f32; 4 * MAX_LANES] }.as_ptr().cast(),
                    first: 0,
                    channels: width,
                    output: sums.wrapping_add(point * plane(BLOCK, sum_width)),
                    output_stride: sum_width,
                    epilogue: const { &Epilogue::NONE },
                    residual: std::ptr::null(),
                    residual_stride: 0,
                    residual_channels: 0,
                    upcoming: [weights_at(point + 1), weights_at(POINTS.min(point + 2))],
                };
                // SAFETY: the points were just written, and the sums lie within the scratch.
                unsafe { self.multiplier.multiply(&mut job, places.len()) };
            }
            // SAFETY: the sums were just written, and the caller vouches for the output.
            dispatch!(self.isa, simd => unsafe { self.transform_sums(simd, places, channels, sums, output) });
        }
    }

    #[inline(always)]
    unsafe fn transform_input<S: Simd>(&self, simd: S, places: &[[usize; 3]], input: *const f32, points: *mut f32) {
        let (g, [width, _]) = (&self.geometry, self.widths());
        for (index, &[item, top, left]) in places.iter().enumerate() {
            let mut pixels = [[self.zeros.as_ptr::<f32>(); 4]; 4];
            for (dy, row) in pixels.iter_mut().enumerate() {
                for (dx, pixel) in row.iter_mut().enumerate() {
                    let (y, x) = ((top + dy).wrapping_sub(g.padding[0]), (left + dx).wrapping_sub(g.padding[1]));
                    if y < g.input[0] && x < g.input[1] {
                        *pixel = input.wrapping_add(((item * g.input[0] + y) * g.input[1] + x) * g.in_channels);
                    }
                }
            }
            for channel in (0..g.in_channels).step_by(S::LANES) {
                // The last vector overlaps the one before. No level has more lanes than the layer has channels.
                let channel = channel.min(g.in_channels - S::LANES);
                let mut rows = [[simd.splat(0.0); 4]; 4];
                for y in 0..4 {
                    for x in 0..4 {
                        // SAFETY: the lanes lie within a pixel of the input, or within the zeros.
                        rows[y][x] = unsafe { simd.load(pixels[y][x].add(channel)) };
                    }
                    rows[y] = to_points(simd, rows[y]);
                }
                for x in 0..4 {
                    let column = to_points(simd, [rows[0][x], rows[1][x], rows[2][x], rows[3][x]]);
                    for (y, value) in column.into_iter().enumerate() {
                        let at = (4 * y + x) * plane(BLOCK, width) + index * width + channel;
                        // SAFETY: each plane has room for a block of patches.
                        unsafe { simd.store(points.add(at), value) };
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn transform_sums<S: Simd>(
        &self,
        simd: S,
        places: &[[usize; 3]],
        channels: &Range<usize>,
        sums: *const f32,
        output: *mut f32,
    ) {
        let (g, [_, width]) = (&self.geometry, self.widths());
        for (index, &[item, top, left]) in places.iter().enumerate() {
            for channel in channels.clone().step_by(S::LANES) {
                let (sums, zero) = (sums.wrapping_add(index * width + channel - channels.start), simd.splat(0.0));
                let (mut rows, mut pixels) = ([[zero; 2]; 4], [[zero; 1]; 4]);
                for (y, row) in rows.iter_mut().enumerate() {
                    let mut points = [zero; 4];
                    for (x, point) in points.iter_mut().enumerate() {
                        // SAFETY: the products wrote whole vectors.
                        *point = unsafe { simd.load(sums.add((4 * y + x) * plane(BLOCK, width))) };
                    }
                    *row = to_pixels(simd, points);
                }
                // SAFETY: per-channel values can be read a whole vector at a time.
                let bias = unsafe { simd.load(self.bias.as_ptr::<f32>().add(channel)) };
                for x in 0..2 {
                    let [upper, lower] = to_pixels(simd, [rows[0][x], rows[1][x], rows[2][x], rows[3][x]]);
                    (pixels[x], pixels[2 + x]) = ([simd.add(upper, bias)], [simd.add(lower, bias)]);
                }
                // SAFETY: the vector starts at one of the layer's channels.
                unsafe { self.epilogue.apply(simd, &mut pixels, channel) };
                for (corner, [value]) in pixels.into_iter().enumerate() {
                    let (y, x) = (top + corner / 2, left + corner % 2);
                    if y < g.output[0] && x < g.output[1] {
                        let at = ((item * g.output[0] + y) * g.output[1] + x) * g.out_channels + channel;
                        // SAFETY: the pixel lies within the output, and only the panel's channels are written.
                        unsafe { simd.store_first(output.add(at), value, S::LANES.min(channels.end - channel)) };
                    }
                }
            }
        }
    }
}

/// The floats from one point's matrix to the next. An odd number of lines keeps them in different sets of the cache.
#[inline(always)]
fn plane(rows: usize, width: usize) -> usize {
    ((rows * width).div_ceil(LINE / 4) | 1) * (LINE / 4)
}

impl Convolution for Winograd {
    fn scratch_bytes(&self, threads: usize) -> usize {
        threads.saturating_mul(self.widths().map(|width| 4 * POINTS * plane(BLOCK, width)).iter().sum())
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let (output, scratch, patches) = (Shared::new(output), Shared::new(scratch), patch_count(&self.geometry));
        pool.run(patches.div_ceil(BLOCK), &|block, thread| {
            let (own, patches) =
                (scratch.at(self.scratch_bytes(thread)), block * BLOCK..patches.min((block + 1) * BLOCK));
            // SAFETY: the sizes were just checked, and each block and each thread has its own part.
            unsafe { self.run_block(patches, input.as_ptr().cast(), output.at(0).cast(), own.cast()) };
        });
    }
}
