//! Brings weights and inputs to one size for the fast inner product, by powers of two, which lose no bit.
//!
//! That method's rounding errors follow a row's size times a column's, where a plain sum's follow each product. So each
//! input channel, output channel and row of inputs gets a scale of its own. Weights or rows in which a few values far
//! outweigh the rest are summed plainly.

use std::ops::Range;

use tensorite_cpu::simd::MAX_LANES;
use tensorite_cpu::{Isa, Simd, dispatch};

use crate::image::Geometry;
use crate::matmul::tile::fast_inner::{GROUP, PANEL_TRAILER, RowTrailer};
use crate::matmul::tile::{Run, Windows};
use crate::memory::{Aligned, LINE, whole_lines};

/// Scaling an input costs what the method saves on this many output channels, and a sum's ending on this many steps.
const COSTS: [f32; 2] = [70.0, 50.0];

/// Once scaled to a mean of 1 or more, a value counts fully from this size on.
const FULL_SIZE: f32 = 0.5;

/// The least that a row's values may count on average. At this, errors reach 1e-4 of what the smaller ones contribute.
const LEAST_ROW_SHARE: f32 = 1.0 / 64.0;

/// The same for weights. Normal ones have 0.85; pruned, diagonal and banded ones far less.
const LEAST_WEIGHT_SHARE: f32 = 0.7;

/// The same for any one output channel, whose ordinary weights would be lost beside a few huge ones.
const LEAST_CHANNEL_SHARE: f32 = 0.25;

/// No scale lies further from 1, so that a product of two is a normal number.
const MOST_SCALE: f32 = (1u64 << 60) as f32;

/// The scales of a layer's input channels.
pub(super) struct Balance {
    isa: Isa,
    depth: usize,
    /// What multiplies each step's input, and divides its weights. Signs alternate, so that `Σ x₀x₁` stays small.
    gains: Aligned,
    /// Whether no weight was too small to be scaled exactly.
    pub is_lossless: bool,
    /// What the weights packed so far count, and would if all were full.
    counted: [f64; 2],
    has_uneven_channel: bool,
}

/// The power of two at or below a size, within the limits.
#[inline(always)]
fn scale_of(size: f32) -> f32 {
    f32::from_bits(size.to_bits() & f32::INFINITY.to_bits()).clamp(1.0 / MOST_SCALE, MOST_SCALE)
}

/// The inverse of such a power.
#[inline(always)]
fn inverse(scale: f32) -> f32 {
    f32::from_bits(2 * 1f32.to_bits() - scale.to_bits())
}

/// Calls `$body` for each vector of `$len` floats, with its start and length.
macro_rules! each_vector {
    ($len:expr, $lanes:expr, |$at:ident, $count:ident| $body:block) => {{
        let (len, mut $at) = ($len, 0);
        while $at + $lanes <= len {
            let $count = $lanes;
            $body
            $at += $lanes;
        }
        if $at < len {
            let $count = len - $at;
            $body
        }
    }};
}

impl Balance {
    /// Whether the method is faster for a float layer of this shape, whatever the size of its input.
    pub fn pays(isa: Isa, g: &Geometry) -> bool {
        let [per_input, per_sum] = COSTS.map(|cost| cost * (isa.lanes() as f32 / 8.0).sqrt());
        let cost = per_input / g.out_channels as f32 + per_sum / g.depth() as f32;
        isa.has_spare_adders() && g.groups == 1 && g.in_channels.is_multiple_of(GROUP) && cost < 0.75
    }

    /// `None` unless the weights, in rows of `depth`, are finite and of ordinary size.
    pub fn new(isa: Isa, weights: &[f32], depth: usize) -> Option<Balance> {
        let (mut sizes, mut is_ordinary) = (vec![0f32; depth], true);
        dispatch!(isa, simd => for row in weights.chunks_exact(depth) {
            // SAFETY: the row has that many floats.
            let size = unsafe { weighted_size(simd, row.as_ptr(), None, depth) };
            is_ordinary &= size < MOST_SCALE;
            let factor = inverse(scale_of(size / depth as f32));
            sizes.iter_mut().zip(row).for_each(|(size, weight)| *size = simd.fma(weight.abs(), factor, *size));
        });
        let rows = (weights.len() / depth) as f32;
        let gain = |step: usize| {
            // An input that meets no weight must not set its row's scale, however large it is.
            if sizes[step] == 0.0 {
                return 0.0;
            }
            let gain = scale_of(sizes[step] / rows);
            if step.is_multiple_of(GROUP) && (step / GROUP).count_ones() % 2 == 1 { -gain } else { gain }
        };
        let gains = Aligned::per_channel(depth, gain);
        is_ordinary.then_some(Balance {
            isa,
            depth,
            gains,
            is_lossless: true,
            counted: [0.0; 2],
            has_uneven_channel: false,
        })
    }

    fn gains(&self) -> &[f32] {
        &bytemuck::cast_slice(self.gains.as_bytes())[..self.depth]
    }

    pub fn bytes(&self) -> usize {
        self.gains.as_bytes().len()
    }

    /// What multiplies each step's weights.
    pub fn weight_factors(&self) -> Vec<f32> {
        self.gains().iter().map(|&gain| if gain == 0.0 { 1.0 } else { gain.recip() }).collect()
    }

    /// Scales some output channels' weights by [`Balance::weight_factors`], into rows that each end with a panel's trailer.
    pub fn scale_weights(&mut self, weights: &[f32], factors: &[f32], scaled: &mut Vec<f32>) {
        let (depth, factors) = (self.depth, &factors[..self.depth]);
        scaled.resize(weights.len() / depth * (depth + PANEL_TRAILER), 0.0);
        let rows = weights.chunks_exact(depth).zip(scaled.chunks_exact_mut(depth + PANEL_TRAILER));
        dispatch!(self.isa, simd => for (row, to) in rows {
            let mut sums = RowSums::new(simd);
            // SAFETY: all three have that many floats.
            let size = unsafe { weighted_size(simd, row.as_ptr(), Some(factors.as_ptr()), depth) };
            let scale = scale_of(size / depth as f32);
            // SAFETY: as above.
            unsafe { sums.scale(simd, [row.as_ptr(), factors.as_ptr()], inverse(scale), to.as_mut_ptr(), depth) };
            let restored = to.iter().zip(self.gains()).map(|(scaled, gain)| (scaled * gain * scale).to_bits());
            self.is_lossless &= restored.zip(row).fold(0, |lost, (bits, weight)| lost | (bits ^ weight.to_bits())) == 0;
            // A channel with no weights gives exactly its bias.
            to[depth..].copy_from_slice(&[-sums.own_products(simd), if size == 0.0 { 0.0 } else { scale }]);
            if scale > 1.0 / MOST_SCALE {
                let (counted, full) = (simd.sum(sums.counted), FULL_SIZE * depth as f32);
                self.counted[0] += f64::from(counted);
                self.counted[1] += f64::from(full);
                self.has_uneven_channel |= counted < LEAST_CHANNEL_SHARE * full;
            }
        });
    }

    /// Whether the weights that were scaled are even enough for the method.
    pub fn suits_weights(&self) -> bool {
        !self.has_uneven_channel && self.counted[0] > f64::from(LEAST_WEIGHT_SHARE) * self.counted[1]
    }

    /// The reverse of [`Balance::scale_weights`], if that was lossless.
    pub fn restore_weights(&self, scaled: &[f32], weights: &mut [u8]) {
        let rows = scaled.chunks_exact(self.depth + PANEL_TRAILER).zip(weights.chunks_exact_mut(4 * self.depth));
        for (scaled, row) in rows {
            for ((to, weight), gain) in row.as_chunks_mut().0.iter_mut().zip(scaled).zip(self.gains()) {
                *to = (weight * gain * scaled[self.depth + 1]).to_ne_bytes();
            }
        }
    }

    /// The bytes from one scaled row to the next. An odd number of lines spreads rows over the cache's sets.
    pub fn row_bytes(&self) -> usize {
        whole_lines(4 * self.depth + size_of::<RowTrailer>()) | LINE
    }

    /// Scales the next `pixels` of `windows` into rows at `to`, which may be where they are, and gives those.
    ///
    /// # Safety
    /// The runs of those windows are readable and make up a row. `to` is aligned, with room for the rows.
    pub unsafe fn scale_rows(&self, windows: &mut Windows, runs: &[Run], pixels: usize, to: *mut u8) -> Windows {
        let (depth, stride) = (self.depth as f32, self.row_bytes());
        // SAFETY: as the caller vouches.
        dispatch!(self.isa, simd => unsafe {
            // Each row waits for its size, so the sizes of several are found first.
            for Range { start, end } in (0..pixels).step_by(8).map(|first| first..pixels.min(first + 8)) {
                let (starts, mut means) = (windows.take::<8>(end - start), [0.0; 8]);
                for (window, mean) in starts.into_iter().zip(&mut means[..end - start]) {
                    let mut gains = self.gains.as_ptr::<f32>();
                    for run in runs {
                        let len = (run.end - run.start) / 4;
                        *mean += weighted_size(simd, window.add(run.start).cast(), Some(gains), len) * depth.recip();
                        gains = gains.add(len);
                    }
                }
                for (pixel, (window, mean)) in (start..end).zip(starts.into_iter().zip(means)) {
                    let (mut gains, mut to) = (self.gains.as_ptr::<f32>(), to.add(pixel * stride).cast::<f32>());
                    let (scale, mut sums) = (scale_of(mean), RowSums::new(simd));
                    for run in runs {
                        let len = (run.end - run.start) / 4;
                        sums.scale(simd, [window.add(run.start).cast(), gains], inverse(scale), to, len);
                        (gains, to) = (gains.add(len), to.add(len));
                    }
                    // An infinity or a NaN fails the first test.
                    let is_paired = mean < MOST_SCALE && simd.sum(sums.counted) >= LEAST_ROW_SHARE * FULL_SIZE * depth;
                    to.cast::<RowTrailer>().write(RowTrailer { own_products: sums.own_products(simd), scale, is_paired });
                }
            }
        });
        Windows::evenly(to, stride)
    }
}

/// The sum of the sizes of `len` values, each times its factor if there are any.
#[inline(always)]
unsafe fn weighted_size<S: Simd>(simd: S, values: *const f32, factors: Option<*const f32>, len: usize) -> f32 {
    let (mut even, mut odd) = (simd.splat(0.0), simd.splat(0.0));
    each_vector!(len, S::LANES, |at, count| {
        // SAFETY: the caller vouches for both.
        unsafe {
            let mut x = simd.load_first(values.add(at), count);
            if let Some(factors) = factors {
                x = simd.mul(x, simd.load_first(factors.add(at), count));
            }
            (even, odd) = (odd, simd.add(even, simd.abs(x)));
        }
    });
    simd.sum(simd.add(even, odd))
}

/// What is summed, lane by lane, while a row is scaled.
struct RowSums<S: Simd> {
    neighbours: [S::F; 2],
    counted: S::F,
}

impl<S: Simd> RowSums<S> {
    #[inline(always)]
    fn new(simd: S) -> RowSums<S> {
        RowSums { neighbours: [simd.splat(0.0); 2], counted: simd.splat(0.0) }
    }

    /// Writes whole groups of values, each times `factor` and its own.
    #[inline(always)]
    unsafe fn scale(&mut self, simd: S, [values, factors]: [*const f32; 2], factor: f32, to: *mut f32, len: usize) {
        let (factor, full) = (simd.splat(factor), simd.splat(FULL_SIZE));
        let ([mut even, mut odd], mut counts) = (self.neighbours, [self.counted, simd.splat(0.0)]);
        each_vector!(len, S::LANES, |at, count| {
            // SAFETY: the caller vouches for `len` floats of each.
            unsafe {
                let own = simd.mul(simd.load_first(factors.add(at), count), factor);
                let x = simd.mul(simd.load_first(values.add(at), count), own);
                simd.store_first(to.add(at), x, count);
                (even, odd) = (odd, simd.mul_add(x, simd.swap_neighbours(x), even));
                counts = [counts[1], simd.add(counts[0], simd.at_most(simd.abs(x), full))];
            }
        });
        (self.neighbours, self.counted) = ([even, odd], simd.add(counts[0], counts[1]));
    }

    /// `Σ x₀x₁`.
    #[inline(always)]
    fn own_products(&self, simd: S) -> f32 {
        let mut lanes = [0.0; MAX_LANES];
        // SAFETY: the array holds a vector.
        unsafe { simd.store(lanes.as_mut_ptr(), simd.add(self.neighbours[0], self.neighbours[1])) };
        lanes[..S::LANES].iter().step_by(GROUP).sum()
    }
}
