//! The one rule that turns integer sums into 8-bit results.

use tensorite_cpu::Simd;

use super::encoding::Encoding;
use super::quantization::{Scaling, Weights8};
use crate::math::ROUNDER;
use crate::memory::Aligned;

/// Scales sums in `f32`, clamps them, and rounds to nearest even.
pub(crate) struct Requantizer {
    scales: Aligned,
    /// The limits of the result, less its zero point.
    limits: [f32; 2],
    zero_u8: i32,
}

impl Requantizer {
    pub fn new(
        channels: usize,
        input: Scaling,
        weights: Weights8<'_>,
        output: Scaling,
        clamp: [f32; 2],
    ) -> Requantizer {
        let zero_u8 = i32::from(output.zero_u8());
        let (lowest, highest) = (-zero_u8 as f32, (255 - zero_u8) as f32);
        // Sums are finite, so with finite scales nothing is ever NaN.
        let scale = |channel| Some(input.scale * weights.scale(channel) / output.scale).filter(|x| x.is_finite());
        Requantizer {
            scales: Aligned::per_channel(channels, |channel| scale(channel).unwrap_or(0.0)),
            limits: clamp.map(|limit| (limit / output.scale).round().max(lowest).min(highest)),
            zero_u8,
        }
    }

    /// Writes the sums of `ROWS` pixels, whose first vector starts at `channel`.
    ///
    /// # Safety
    /// Each vector starts at one of the layer's channels, and `to` is writable. Words go in whole vectors.
    #[inline(always)]
    pub unsafe fn write<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        sums: &[[S::F; VECTORS]; ROWS],
        channel: usize,
        to: TileOutput,
    ) {
        let (low, high) = (simd.splat(self.limits[0]), simd.splat(self.limits[1]));
        let (rounder, zero) = (simd.splat(ROUNDER), simd.splat_int(self.zero_u8 - to.encoding.offset()));
        let scales = self.scales.as_ptr::<f32>().wrapping_add(channel);
        macro_rules! each_vector {
            ($type:ty, |$at:ident, $x:ident, $count:pat_param| $store:expr) => {
                unroll!(vector < VECTORS, among [0 1 2 3] => {
                    let scale = simd.load(scales.add(vector * S::LANES));
                    let $count = if vector + 1 < VECTORS { S::LANES } else { to.last_lanes };
                    unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
                        if row < to.pixels {
                            let $at = to.start.add(row * to.stride).cast::<$type>().add(vector * S::LANES);
                            let $x = simd.at_most(simd.at_least(simd.mul(sums[row][vector], scale), low), high);
                            $store;
                        }
                    });
                })
            };
        }
        macro_rules! each_row {
            (|$at:ident, $row:ident| $store:expr) => {{
                let scales: [_; VECTORS] = std::array::from_fn(|vector| simd.load(scales.add(vector * S::LANES)));
                unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
                    if row >= to.pixels {
                        return;
                    }
                    let ($at, mut $row) = (to.start.add(row * to.stride), sums[row]);
                    for (x, scale) in $row.iter_mut().zip(scales) {
                        *x = simd.at_most(simd.at_least(simd.mul(*x, scale), low), high);
                    }
                    $store;
                })
            }};
        }
        // SAFETY: per-channel values can be read a whole vector at a time; the caller vouches for the rest.
        unsafe {
            match to.encoding {
                Encoding::Float if const { S::PAIRED } && to.last_lanes == S::LANES => each_row!(|at, row| {
                    for (vector, x) in row.into_iter().enumerate() {
                        simd.store(at.cast::<f32>().add(vector * S::LANES), simd.sub(simd.add(x, rounder), rounder));
                    }
                }),
                Encoding::Byte { .. } if const { S::PAIRED } && to.last_lanes == S::LANES => {
                    each_row!(|at, row| simd.store_rounded(at, row, zero))
                }
                Encoding::Float => {
                    each_vector!(f32, |at, x, count| simd.store_first(
                        at,
                        simd.sub(simd.add(x, rounder), rounder),
                        count
                    ))
                }
                Encoding::Word => each_vector!(i16, |at, x, _| simd.store_words(at, simd.add_int(simd.round(x), zero))),
                Encoding::Byte { .. } => {
                    each_vector!(u8, |at, x, count| simd.store_first_bytes(
                        at,
                        simd.add_int(simd.round(x), zero),
                        count
                    ))
                }
            }
        }
    }
}

/// Where a few vectors of a few pixels go.
#[derive(Clone, Copy)]
pub(crate) struct TileOutput {
    pub start: *mut u8,
    /// Bytes from one pixel to the next.
    pub stride: usize,
    pub encoding: Encoding,
    pub pixels: usize,
    /// The channels in each pixel's last vector.
    pub last_lanes: usize,
}
