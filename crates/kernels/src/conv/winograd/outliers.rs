//! Finds the patches that Winograd's method would spoil.
//!
//! Its rounding errors follow the size of the whole patch, where a direct sum's follow the size of one window. So it
//! suits a patch only if no window is far smaller than the patch. Size is *energy*: the sum of the squared inputs, each
//! channel counting as much as its weights do. An infinity, a NaN or a value near overflow gives no finite energy.

use tensorite_cpu::{Isa, Simd, dispatch};

use super::patch::{Patch, vectors};
use crate::image::Geometry;
use crate::memory::Aligned;

/// The most energy in a patch, in units of its least window's. Even data has 4; at this, errors reach 2e-4 of a
/// typical output.
const MOST_RATIO: f32 = 64.0 * 64.0;

/// Sums of squares start from this, which keeps them clear of the slow denormals.
pub(super) const LEAST_ENERGY: f32 = 1e-32;

pub(super) struct OutlierTest {
    isa: Isa,
    size: [usize; 2],
    gains: Aligned,
    /// The energy of a window that adds as much as a typical bias. No window counts for less.
    floor: f32,
}

/// What the test needs to know of a layer's weights.
pub(super) struct Gains {
    /// Each input channel's share of the squared weights, per tap.
    shares: Aligned,
    /// The sum of the squared weights.
    total: f32,
}

impl Gains {
    /// `None` if the weights have no finite energy themselves.
    pub fn new(isa: Isa, g: &Geometry, weights: &[f32]) -> Option<Gains> {
        let mut squares = vec![f32::MIN_POSITIVE; g.in_channels];
        dispatch!(isa, simd => for tap in weights.chunks_exact(g.in_channels) {
            squares.iter_mut().zip(tap).for_each(|(sum, &weight)| *sum = simd.fma(weight, weight, *sum));
        });
        let total = Some(squares.iter().sum::<f32>()).filter(|total| total.is_finite())?;
        let taps = (g.size[0] * g.size[1]) as f32;
        // A gain is never 0, so that the square of a value near overflow always counts.
        let share = |channel: usize| (squares[channel] / total / taps).max(1e-30);
        Some(Gains { shares: Aligned::per_channel(g.in_channels, share), total })
    }
}

impl OutlierTest {
    pub fn new(isa: Isa, g: &Geometry, gains: &Gains, bias: &[f32]) -> OutlierTest {
        let mut biases: Vec<_> = bias.iter().map(|bias| bias * bias).filter(|square| square.is_finite()).collect();
        biases.sort_unstable_by(f32::total_cmp);
        let median = biases.get(biases.len().saturating_sub(1) / 2).unwrap_or(&0.0);
        OutlierTest {
            isa,
            size: g.size,
            gains: gains.shares.clone(),
            floor: median / gains.total * g.out_channels as f32,
        }
    }

    /// Adds the squares of a vector of channels to `energy`.
    ///
    /// # Safety
    /// `channel` is one of the input's.
    #[inline(always)]
    pub unsafe fn add<S: Simd>(&self, simd: S, energy: S::F, squares: S::F, channel: usize) -> S::F {
        // SAFETY: per-channel values can be read a whole vector at a time.
        simd.mul_add(squares, unsafe { simd.load(self.gains.as_ptr::<f32>().add(channel)) }, energy)
    }

    /// Whether Winograd's method suits a patch of `ROWS` by `COLUMNS` pixels, whose energy is the sum of these lanes.
    ///
    /// # Safety
    /// The patch is readable.
    #[inline(always)]
    pub unsafe fn passes<S: Simd, const ROWS: usize, const COLUMNS: usize>(
        &self,
        simd: S,
        patch: &Patch,
        energy: S::F,
    ) -> bool {
        let energy = simd.sum(energy);
        let needed = energy / MOST_RATIO - self.floor;
        if !energy.is_finite() || needed <= 0.0 {
            return energy.is_finite();
        }
        // Every window holds one of the middle pixels, and on most data one lane of each has enough by itself.
        let middle = |points: usize, axis: usize, index: usize| ((points - 1) / 2 + index).min(patch.outputs[axis]);
        let (mut pixels, mut lanes) = ([patch.start; 4], [simd.splat(LEAST_ENERGY); 4]);
        let (down, across) = (if ROWS == 6 { 2 } else { 1 }, if COLUMNS == 6 { 2 } else { 1 });
        for (index, pixel) in pixels[..down * across].iter_mut().enumerate() {
            *pixel = patch.pixel(middle(ROWS, 0, index / across), middle(COLUMNS, 1, index % across));
        }
        for channel in vectors(patch.channels, S::LANES) {
            for (lanes, pixel) in lanes[..down * across].iter_mut().zip(pixels) {
                // SAFETY: the pixel lies within the patch.
                *lanes = unsafe { self.add_pixel(simd, *lanes, pixel, channel) };
            }
        }
        let mut enough = true;
        for &lanes in &lanes[..down * across] {
            enough &= simd.equal_lanes(simd.at_least(lanes, simd.splat(needed)), lanes) != 0;
        }
        // SAFETY: as the caller vouches.
        enough || needed <= unsafe { self.least_window(patch) }
    }

    #[inline(always)]
    unsafe fn add_pixel<S: Simd>(&self, simd: S, energy: S::F, pixel: *const f32, channel: usize) -> S::F {
        // SAFETY: the caller vouches for a vector from that channel.
        unsafe {
            let x = simd.load(pixel.add(channel));
            self.add(simd, energy, simd.mul_add(x, x, simd.splat(LEAST_ENERGY)), channel)
        }
    }

    /// The least energy of any window of a readable patch.
    #[inline(never)]
    unsafe fn least_window(&self, patch: &Patch) -> f32 {
        let ([height, width], [rows, columns]) = (self.size, patch.outputs);
        let (mut pixels, vector_len) = ([[0.0; 6]; 6], self.isa.lanes());
        dispatch!(self.isa, simd => for (y, row) in pixels[..rows + height - 1].iter_mut().enumerate() {
            for (x, energy) in row[..columns + width - 1].iter_mut().enumerate() {
                let mut lanes = simd.splat(LEAST_ENERGY);
                for channel in vectors(patch.channels, vector_len) {
                    // SAFETY: the pixel lies within the patch.
                    lanes = unsafe { self.add_pixel(simd, lanes, patch.pixel(y, x), channel) };
                }
                *energy = simd.sum(lanes);
            }
        });
        let window = |y: usize, x: usize| pixels[y..y + height].iter().flat_map(|row| &row[x..x + width]).sum::<f32>();
        (0..rows).flat_map(|y| (0..columns).map(move |x| window(y, x))).fold(f32::INFINITY, f32::min)
    }
}
