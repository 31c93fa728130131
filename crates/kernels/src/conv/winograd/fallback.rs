//! Direct sums for the patches that Winograd's method would spoil.
//!
//! They need no second copy of the weights. Along one axis, the first and last points' weights are the first and last
//! taps, and the middle tap is in the difference of two points. Only the centre of the window is kept apart: the
//! difference of differences would not give a zero exactly.

use std::ops::Range;

use tensorite_cpu::{Isa, Simd};

use super::super::panels::{Panel, Panels};
use super::patch::Patch;
use super::points::middle_tap_factor;
use crate::copy::transpose_apart;
use crate::image::Geometry;
use crate::memory::Aligned;

/// The outputs that share each load of weights.
const PIXELS: usize = 8;

/// Where one tap's weights are.
#[derive(Clone, Copy)]
enum Source {
    Centre,
    Point(usize),
    /// The first point's weights less the second's, times the factor.
    Difference(usize, usize, f32),
}

pub(super) struct Fallback {
    /// Each tap's row and column in the window, and its source.
    taps: Vec<([usize; 2], Source)>,
    /// The centre's weights, `[in, out]`, in rows of whole vectors.
    centre: Aligned,
    centre_stride: usize,
    points: usize,
}

impl Fallback {
    pub fn new(isa: Isa, g: &Geometry, points: [usize; 2], weights: &[f32]) -> Fallback {
        let (ins, outs, count) = (g.in_channels, g.out_channels, g.size[0] * g.size[1]);
        let centre_stride = outs.next_multiple_of(isa.lanes());
        let mut centre = Aligned::zeros(4 * ins * centre_stride);
        let from = bytemuck::cast_slice(&weights[count / 2 * ins..]);
        transpose_apart(from, centre.as_mut_slice(), [outs, ins], [count * ins, centre_stride], 4);
        let end = |axis: usize, tap: usize| tap / 2 * (points[axis] - 1);
        let point = |y: usize, x: usize| y * points[1] + x;
        let source = |tap: usize| match [tap / g.size[1], tap % g.size[1]] {
            at if tap == count / 2 => (at, Source::Centre),
            [1, x] => {
                ([1, x], Source::Difference(point(1, end(1, x)), point(2, end(1, x)), middle_tap_factor(points[0])))
            }
            [y, 1] => {
                ([y, 1], Source::Difference(point(end(0, y), 1), point(end(0, y), 2), middle_tap_factor(points[1])))
            }
            [y, x] => ([y, x], Source::Point(point(end(0, y), end(1, x)))),
        };
        Fallback { taps: (0..count).map(source).collect(), centre, centre_stride, points: points[0] * points[1] }
    }

    pub fn bytes(&self) -> usize {
        self.centre.as_bytes().len()
    }

    /// Calls `finish(row, column, channels, sums)` for each vector of each output of a patch. `packed` holds the
    /// weights of each point in turn, split alike.
    ///
    /// # Safety
    /// The patch is readable, and the panels are this layer's, packed for `S`.
    #[inline(always)]
    pub unsafe fn compute<S: Simd>(
        &self,
        simd: S,
        packed: &Panels,
        patch: &Patch,
        finish: impl Fn(usize, usize, Range<usize>, S::F),
    ) {
        let panels = &packed.list;
        let ([rows, columns], per_point) = (patch.outputs, panels.len() / self.points);
        for (index, Panel { channels, .. }) in panels[..per_point].iter().enumerate() {
            let width = channels.len().next_multiple_of(S::LANES);
            for channel in channels.clone().step_by(S::LANES) {
                let of_point = |point: usize| {
                    packed
                        .weights(&panels[point * per_point + index])
                        .cast::<f32>()
                        .wrapping_add(channel - channels.start)
                };
                for first in (0..rows * columns).step_by(PIXELS) {
                    let count = PIXELS.min(rows * columns - first);
                    let outputs: [_; PIXELS] = std::array::from_fn(|pixel| first + pixel.min(count - 1));
                    let outputs = outputs.map(|pixel| [pixel / columns, pixel % columns]);
                    let mut sums = [simd.splat(0.0); PIXELS];
                    for &([down, across], source) in &self.taps {
                        let inputs = outputs.map(|[y, x]| patch.pixel(y + down, x + across));
                        macro_rules! add {
                            (|$step:ident| $weights:expr) => {
                                for $step in 0..patch.channels {
                                    // SAFETY: panels have a row of whole vectors for each of the pixels' channels.
                                    unsafe {
                                        let weights = $weights;
                                        for (sum, input) in sums.iter_mut().zip(inputs) {
                                            *sum = simd.mul_add(simd.splat(input.add($step).read()), weights, *sum);
                                        }
                                    }
                                }
                            };
                        }
                        match source {
                            Source::Centre => {
                                let centre = self.centre.as_ptr::<f32>().wrapping_add(channel);
                                add!(|step| simd.load(centre.add(step * self.centre_stride)))
                            }
                            Source::Point(point) => {
                                let point = of_point(point);
                                add!(|step| simd.load(point.add(step * width)))
                            }
                            Source::Difference(a, b, factor) => {
                                let (a, b, factor) = (of_point(a), of_point(b), simd.splat(factor));
                                add!(|step| {
                                    let (a, b) = (simd.load(a.add(step * width)), simd.load(b.add(step * width)));
                                    simd.mul(simd.sub(a, b), factor)
                                })
                            }
                        }
                    }
                    for ([y, x], sum) in outputs.into_iter().zip(sums).take(count) {
                        finish(y, x, channel..channels.end.min(channel + S::LANES), sum);
                    }
                }
            }
        }
    }
}
