//! Float layers whose windows are 3 long, by Winograd's minimal filtering: up to four times fewer products.
//!
//! Along one axis, `N` inputs are mapped to `N` points, each point meets weights of its own, and the sums are mapped
//! back to `N - 2` outputs. The middle step is a grouped pointwise layer, with one group for each point.
//!
//! Any other window that is 3 high is taken as 3x1, with the pixels of each of its rows for channels.
//!
//! A patch with an input far larger than the rest is summed directly, so that it disturbs only its own windows.

mod fallback;
mod outliers;
mod patch;
mod points;
mod weights;

use std::ops::Range;
use std::sync::Arc;

use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use self::outliers::{LEAST_ENERGY, OutlierTest};
use self::patch::{Patch, vectors};
use self::points::{from_points, to_points};
use self::weights::MappedWeights;
use super::layer::{Layer, Numbers};
use super::prepared::{Convolution, Extents};
use super::product::{Product, Target};
use super::stage::Stager;
use crate::image::Geometry;
use crate::matmul::encoding::Encoding;
use crate::matmul::epilogue::{Activation, Epilogue, swish};
use crate::matmul::tile::{WHOLE_TILES, Windows};
use crate::memory::{Aligned, LINE};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::weights::Refusal;

/// Mapped weights may be over twice the size of the originals only up to this many bytes.
const SMALL_WEIGHT_BYTES: usize = 3 << 20;

/// Reading a weight costs as much as multiplying it by this many pixels.
const WEIGHT_COST: usize = 6;

/// Mapping a value to or from a point costs as much as this many products.
const MAPPING_COST: usize = 4;

/// The most patches that are multiplied together.
const MOST_PATCHES: usize = 4 * WHOLE_TILES;

pub(super) struct Winograd {
    isa: Isa,
    extents: Extents,
    geometry: Geometry,
    /// The points along each axis: 4 or 6, or 1 where the window is 1 long.
    points: [usize; 2],
    /// Its "output pixels" are patches, and its windows the inputs that they read.
    patches: Stager,
    product: Product,
    outliers: OutlierTest,
    weights: Arc<MappedWeights>,
    bias: Aligned,
    epilogue: Epilogue,
    swish: bool,
    residual_channels: usize,
    band_rows: usize,
}

const fn outputs(points: usize) -> usize {
    if points == 1 { 1 } else { points - 2 }
}

/// The layer as the method sees it, and its points.
fn choose(isa: Isa, g: &Geometry) -> Option<(Geometry, [usize; 2])> {
    if g.groups != 1 || g.stride[0] != 1 || g.dilation != [1, 1] {
        return None;
    }
    if g.stride[1] == 1 && g.in_channels.min(g.out_channels) >= MAX_LANES && g.size.iter().all(|&size| size <= 3) {
        return choose_points(g).map(|points| (*g, points));
    }
    let rows = Geometry { size: [3, 1], in_channels: g.depth() / 3, ..*g };
    let suits = g.size[0] == 3 && rows.in_channels >= MAX_LANES && g.out_channels >= isa.lanes().max(8);
    suits.then(|| choose_points(&rows))?.map(|points| (rows, points))
}

/// The points that cost the least, if any cost clearly less than the direct way.
fn choose_points(g: &Geometry) -> Option<[usize; 2]> {
    let (ins, outs) = (g.in_channels, g.out_channels);
    let choices: &[[usize; 2]] = match g.size {
        [3, 3] => &[[4, 4], [6, 6]],
        [1, 3] => &[[1, 6]],
        [3, 1] => &[[6, 1]],
        _ => &[],
    };
    let (weights, taps) = ((ins * outs) as f32, g.size[0] * g.size[1]);
    let cost = |&[rows, columns]: &[usize; 2]| {
        let patches = g.output[0].div_ceil(outputs(rows)) * g.output[1].div_ceil(outputs(columns));
        let mapping = patches as f32 * (MAPPING_COST * (ins + outs)) as f32;
        (rows * columns) as f32 * ((patches + WEIGHT_COST) as f32 * weights + mapping)
    };
    let direct = taps as f32 * (g.output[0] * g.output[1] + WEIGHT_COST) as f32 * weights;
    let fits = |[rows, columns]: &[usize; 2]| {
        rows * columns <= 2 * taps || 4 * rows * columns * ins * outs <= SMALL_WEIGHT_BYTES
    };
    let choices = choices.iter().copied().filter(fits).filter(|points| cost(points) < 0.85 * direct);
    choices.min_by(|a, b| cost(a).total_cmp(&cost(b)))
}

/// Whether a float layer of this shape would take the method.
pub(super) fn suits(isa: Isa, g: &Geometry) -> bool {
    choose(isa, &g.with_most_rows()).is_some()
}

impl Winograd {
    /// `None` if the layer has another form, or is too small to gain.
    pub fn new(isa: Isa, layer: &Layer<'_>) -> Result<Option<Winograd>, Refusal> {
        let real = layer.geometry.with_most_rows();
        let (Numbers::Float { bias }, Some((g, points))) = (layer.numbers, choose(isa, &real)) else { return Ok(None) };
        let output = [0, 1].map(|axis| g.output[axis].div_ceil(outputs(points[axis])));
        let stride = [0, 1].map(|axis| real.stride[axis] * outputs(points[axis]));
        let size = [0, 1].map(|axis| real.size[axis] + outputs(points[axis]) - 1);
        let groups = points[0] * points[1];
        let geometry = Geometry {
            groups,
            ..Geometry::pointwise(output[0] * output[1], groups * g.in_channels, groups * g.out_channels)
        };
        let Some(weights) = MappedWeights::of(isa, layer.weights, [&g, &geometry], points)? else { return Ok(None) };
        let (numbers, linear) = (Numbers::Float { bias: &[] }, Activation::clamp([f32::NEG_INFINITY, f32::INFINITY]));
        let product = Product::with_panels(isa, Arc::clone(&weights.panels), geometry, numbers, &linear);
        // Each band reads all the weights, so only weights that stay in cache allow bands that do too.
        let band_patches = if product.weight_bytes() > 256 << 10 { 2 * WHOLE_TILES } else { WHOLE_TILES };
        Ok(Some(Winograd {
            isa,
            extents: Extents::of(layer, layer),
            geometry: g,
            points,
            patches: Stager::floats(isa, Geometry { size, stride, output, ..real }),
            product,
            outliers: OutlierTest::new(isa, &g, &weights.gains, bias),
            weights,
            bias: Aligned::per_channel(g.out_channels, |channel| bias.get(channel).copied().unwrap_or(0.0)),
            epilogue: Epilogue::new(&layer.activation),
            swish: layer.activation.swish,
            residual_channels: layer.activation.residual_channels,
            band_rows: band_patches.div_ceil(output[1]).min(output[0]),
        }))
    }

    /// The bytes of one patch's points, and of its sums. Odd numbers of lines spread patches over the cache's sets.
    fn patch_bytes(&self) -> [usize; 2] {
        let middle = &self.product.input.geometry;
        [middle.in_channels, middle.out_channels].map(|channels| ((4 * channels).div_ceil(LINE) | 1) * LINE)
    }

    fn patches_at_once(&self) -> usize {
        let cached = self.isa.l2_bytes() / 2 / self.patch_bytes()[0] / WHOLE_TILES * WHOLE_TILES;
        let most = if self.points[1] == 1 { cached.clamp(WHOLE_TILES, MOST_PATCHES) } else { MOST_PATCHES };
        (self.band_rows * self.patches.geometry.output[1]).min(most)
    }

    /// Computes some rows of patches of one image.
    ///
    /// # Safety
    /// `image`, `residual` and `output` are one batch item's; `scratch` is this thread's alone.
    #[inline(always)]
    unsafe fn band<S: Simd, const ROWS: usize, const COLUMNS: usize>(
        &self,
        simd: S,
        mut windows: Windows,
        rows: Range<usize>,
        residual: *const f32,
        output: *mut f32,
        points: *mut u8,
    ) {
        let ([in_bytes, out_bytes], across) = (self.patch_bytes(), self.patches.geometry.output[1]);
        let sums = points.wrapping_add(self.patches_at_once() * in_bytes);
        let (mut left, mut corner) = (rows.len() * across, [rows.start * outputs(ROWS), 0]);
        let ([height, width], channels) = (self.geometry.output, self.geometry.in_channels);
        let row_len = Stager::row_pixels(&self.patches.geometry) * self.patches.geometry.in_channels;
        let (at_once, mut corners) = (self.patches_at_once(), [[0; 2]; MOST_PATCHES]);
        while left > 0 {
            let mut count = 0;
            // SAFETY: as the caller vouches; the scratch holds that many patches of points, then of sums.
            unsafe {
                while left > 0 && count < at_once {
                    let outputs = [outputs(ROWS).min(height - corner[0]), outputs(COLUMNS).min(width - corner[1])];
                    let patch = Patch { start: windows.take::<1>(1)[0].cast(), row_len, channels, corner, outputs };
                    let energy = self.map_inputs::<S, ROWS, COLUMNS>(simd, &patch, points.add(count * in_bytes).cast());
                    if self.outliers.passes::<S, ROWS, COLUMNS>(simd, &patch, energy) {
                        corners[count] = corner;
                        count += 1;
                    } else {
                        self.sum_directly(simd, patch, residual, output);
                    }
                    corner[1] += outputs[1];
                    if corner[1] == width {
                        corner = [corner[0] + outputs[0], 0];
                    }
                    left -= 1;
                }
                let (panels, target) = (0..self.product.panels(), Target::plain(sums, out_bytes, Encoding::Float));
                self.product.multiply_panels(panels, Windows::evenly(points, in_bytes), count, target);
                for (patch, &corner) in corners[..count].iter().enumerate() {
                    let sums = sums.add(patch * out_bytes).cast();
                    self.map_sums::<S, ROWS, COLUMNS>(simd, sums, corner, residual, output);
                }
            }
        }
        if self.swish {
            let channels = self.geometry.out_channels;
            let [top, end] = [rows.start, rows.end].map(|row| height.min(row * outputs(ROWS)));
            // SAFETY: those rows were just written.
            unsafe { swish(self.isa, output.add(top * width * channels), (end - top) * width, channels, 0..channels) };
        }
    }

    /// Writes the points of a patch, and gives its energy, lane by lane.
    #[inline(always)]
    unsafe fn map_inputs<S: Simd, const ROWS: usize, const COLUMNS: usize>(
        &self,
        simd: S,
        patch: &Patch,
        points: *mut f32,
    ) -> S::F {
        let (channels, mut energy) = (patch.channels, simd.splat(LEAST_ENERGY));
        for channel in vectors(channels, S::LANES) {
            let (mut columns, mut squares) = ([[simd.splat(0.0); 6]; COLUMNS], [simd.splat(LEAST_ENERGY); 2]);
            // SAFETY: the patch is `ROWS` by `COLUMNS` pixels, and so are its points.
            unsafe {
                unroll!(x < COLUMNS, among [0 1 2 3 4 5] => {
                    for (y, value) in columns[x][..ROWS].iter_mut().enumerate() {
                        *value = simd.load(patch.pixel(y, x).add(channel));
                        squares[(x + y) % 2] = simd.mul_add(*value, *value, squares[(x + y) % 2]);
                    }
                    columns[x] = to_points::<S, ROWS>(simd, columns[x]);
                });
                energy = self.outliers.add(simd, energy, simd.add(squares[0], squares[1]), channel);
                unroll!(y < ROWS, among [0 1 2 3 4 5] => {
                    for (x, &value) in to_points::<S, COLUMNS>(simd, row_of(&columns, y))[..COLUMNS].iter().enumerate() {
                        simd.store(points.add((y * COLUMNS + x) * channels + channel), value);
                    }
                });
            }
        }
        energy
    }

    /// Writes the outputs of a patch without Winograd's method.
    #[inline(never)]
    unsafe fn sum_directly<S: Simd>(&self, simd: S, patch: Patch, residual: *const f32, output: *mut f32) {
        let (g, [top, left]) = (&self.geometry, patch.corner);
        simd.enter(
            #[inline(always)]
            // SAFETY: as the caller vouches; only pixels within the output are touched.
            || unsafe {
                self.weights.fallback.compute(
                    simd,
                    &self.weights.panels,
                    &patch,
                    #[inline(always)]
                    |y, x, channels, sum| {
                        let (pixel, channel) = ((top + y) * g.output[1] + left + x, channels.start);
                        let mut result = [[simd.add(sum, simd.load(self.bias.as_ptr::<f32>().add(channel)))]];
                        if let added @ 1.. = self.residual_channels.saturating_sub(channel).min(S::LANES) {
                            let from = residual.add(pixel * self.residual_channels + channel);
                            result[0][0] = simd.add(result[0][0], simd.load_first(from, added));
                        }
                        self.epilogue.apply(simd, &mut result, channel);
                        simd.store_first(output.add(pixel * g.out_channels + channel), result[0][0], channels.len());
                    },
                )
            },
        );
    }

    /// Writes the part of the patch at `corner` that lies within the output.
    #[inline(always)]
    unsafe fn map_sums<S: Simd, const ROWS: usize, const COLUMNS: usize>(
        &self,
        simd: S,
        sums: *const f32,
        [top, left]: [usize; 2],
        residual: *const f32,
        output: *mut f32,
    ) {
        let (channels, [height, width]) = (self.geometry.out_channels, self.geometry.output);
        for channel in vectors(channels, S::LANES) {
            let mut columns = [[simd.splat(0.0); 4]; COLUMNS];
            let added = self.residual_channels.saturating_sub(channel).min(S::LANES);
            // SAFETY: there is a sum for each point, and only pixels within the output are touched.
            unsafe {
                unroll!(x < COLUMNS, among [0 1 2 3 4 5] => {
                    let mut column = [simd.splat(0.0); 6];
                    for (y, value) in column[..ROWS].iter_mut().enumerate() {
                        *value = simd.load(sums.add((y * COLUMNS + x) * channels + channel));
                    }
                    columns[x] = from_points::<S, ROWS>(simd, column);
                });
                let bias = simd.load(self.bias.as_ptr::<f32>().add(channel));
                // A patch one pixel wide is finished as if it were a row.
                let (lines, step, count) = match COLUMNS {
                    1 => (1, width, outputs(ROWS).min(height - top)),
                    _ => (outputs(ROWS).min(height - top), 1, outputs(COLUMNS).min(width - left)),
                };
                for line in 0..lines {
                    let values =
                        if COLUMNS == 1 { columns[0] } else { from_points::<S, COLUMNS>(simd, row_of(&columns, line)) };
                    let (mut results, first) = ([[bias]; 4], (top + line) * width + left);
                    unroll!(x < 4, among [0 1 2 3] => {
                        results[x][0] = simd.add(values[x], bias);
                        if added > 0 && x < count {
                            let from = residual.add((first + x * step) * self.residual_channels + channel);
                            results[x][0] = simd.add(results[x][0], simd.load_first(from, added));
                        }
                    });
                    self.epilogue.apply(simd, &mut results, channel);
                    for (x, [result]) in results.into_iter().enumerate() {
                        if x < count {
                            simd.store(output.add((first + x * step) * channels + channel), result);
                        }
                    }
                }
            }
        }
    }
}

/// Entry `y` of each column, the last repeated to make up six.
#[inline(always)]
fn row_of<T: Copy, const HEIGHT: usize, const COLUMNS: usize>(columns: &[[T; HEIGHT]; COLUMNS], y: usize) -> [T; 6] {
    let at = |x: usize| columns[x.min(COLUMNS - 1)][y];
    [at(0), at(1), at(2), at(3), at(4), at(5)]
}

impl Convolution for Winograd {
    fn scratch_bytes(&self, threads: usize) -> usize {
        let patches = self.patches_at_once() * self.patch_bytes().iter().sum::<usize>();
        threads.saturating_mul(self.patches.scratch_bytes(self.band_rows).saturating_add(patches))
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let g = &self.patches.geometry;
        let [image_bytes, residual_bytes, output_bytes] = [input, residual, output].map(|bytes| bytes.len() / g.batch);
        let (output, scratch, rows) = (SharedOutput::new(output), Shares::new(scratch, pool), g.batch * g.output[0]);
        let parts = if self.geometry.multiply_adds() < 4 * PARALLEL_WORK { 1 } else { pool.threads().min(rows) };
        pool.run(parts, &|part, thread| {
            // SAFETY: each thread has its own part of the scratch.
            let own = unsafe { scratch.of(thread) };
            let (staging, points) = own.split_at_mut(self.patches.scratch_bytes(self.band_rows));
            for (_, item, band) in g.bands(rows * part / parts..rows * (part + 1) / parts, self.band_rows) {
                let windows = self.patches.stage(&input[item * image_bytes..][..image_bytes], &band, 0, staging);
                let (residual, output) = (residual[item * residual_bytes..].as_ptr(), output.at(item * output_bytes));
                macro_rules! band {
                    ($rows:literal, $columns:literal) => {
                        // SAFETY: the sizes were checked, and no other task has these rows.
                        dispatch!(self.isa, simd => unsafe {
                            self.band::<_, $rows, $columns>(simd, windows, band, residual.cast(), output.cast(), points.as_mut_ptr())
                        })
                    };
                }
                match self.points {
                    [1, _] => band!(1, 6),
                    [_, 1] => band!(6, 1),
                    [4, _] => band!(4, 4),
                    _ => band!(6, 6),
                }
            }
        });
    }
}
