//! What happens to float sums while they are still in registers, or in cache.

use std::ops::Range;

use tensorite_cpu::{Isa, Simd, dispatch};

use crate::memory::Aligned;
use crate::{map_lanes, math};

/// What follows the bias, in the order of the fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Activation {
    /// Adds a second input with this many channels, no more than the output's. Zero for none.
    pub residual_channels: usize,
    /// Multiplies negative values: empty, or one per output channel.
    pub slopes: Vec<f32>,
    pub hard_swish: bool,
    pub clamp: [f32; 2],
    /// `x * sigmoid(x)`.
    pub swish: bool,
}

impl Activation {
    /// Only a clamp.
    pub fn clamp(clamp: [f32; 2]) -> Activation {
        Activation { residual_channels: 0, slopes: Vec::new(), hard_swish: false, clamp, swish: false }
    }
}

/// The activation of a float layer, apart from its residual and [`swish`].
pub(crate) struct Epilogue {
    slopes: Option<Aligned>,
    hard_swish: bool,
    clamp: Option<[f32; 2]>,
    has_high: bool,
}

impl Epilogue {
    pub const NONE: Epilogue = Epilogue { slopes: None, hard_swish: false, clamp: None, has_high: false };

    pub fn new(activation: &Activation) -> Epilogue {
        let Activation { slopes, hard_swish, clamp, .. } = activation;
        Epilogue {
            slopes: (!slopes.is_empty()).then(|| Aligned::per_channel(slopes.len(), |channel| slopes[channel])),
            hard_swish: *hard_swish,
            clamp: (*clamp != [f32::NEG_INFINITY, f32::INFINITY]).then_some(*clamp),
            has_high: clamp[1] != f32::INFINITY,
        }
    }

    /// Finishes `ROWS` pixels of `VECTORS` vectors that start at `channel`.
    ///
    /// # Safety
    /// Each vector starts at one of the layer's channels.
    #[inline(always)]
    pub unsafe fn apply<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        sums: &mut [[S::F; VECTORS]; ROWS],
        channel: usize,
    ) {
        if let Some(slopes) = &self.slopes {
            for vector in 0..VECTORS {
                // SAFETY: per-channel values can be read a whole vector at a time.
                let slope = unsafe { simd.load(slopes.as_ptr::<f32>().add(channel + vector * S::LANES)) };
                for row in sums.iter_mut() {
                    row[vector] = simd.leak(row[vector], slope);
                }
            }
        }
        if self.hard_swish {
            let [sixth, half, zero, one] = [simd.splat(1.0 / 6.0), simd.splat(0.5), simd.splat(0.0), simd.splat(1.0)];
            for x in sums.as_flattened_mut() {
                *x = simd.mul(*x, simd.at_most(simd.at_least(simd.mul_add(*x, sixth, half), zero), one));
            }
        }
        if let Some([low, high]) = self.clamp {
            let (low, high) = (simd.splat(low), simd.splat(high));
            // Comparisons take the multipliers' turns, and a ReLU needs only one.
            if S::FUSED && !self.has_high {
                for x in sums.as_flattened_mut() {
                    *x = simd.in_order(simd.at_least(*x, low));
                }
                return;
            }
            for x in sums.as_flattened_mut() {
                *x = simd.at_most(simd.at_least(*x, low), high);
            }
        }
    }
}

/// Applies swish to some channels of pixels that are `stride` floats apart. It needs too many registers for a tile.
///
/// # Safety
/// Those floats are initialised, and nothing else uses them meanwhile.
pub(crate) unsafe fn swish(isa: Isa, start: *mut f32, pixels: usize, stride: usize, channels: Range<usize>) {
    let (rows, len) = if channels.len() == stride { (1, pixels * stride) } else { (pixels, channels.len()) };
    dispatch!(isa, simd => for row in 0..rows {
        // SAFETY: as the caller vouches.
        let values = unsafe { std::slice::from_raw_parts_mut(start.add(row * stride + channels.start), len) };
        map_lanes!(simd, None, values, |x| math::swish(simd, x));
    })
}
