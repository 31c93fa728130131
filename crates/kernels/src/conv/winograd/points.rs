//! The linear maps between a patch and its points.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use tensorite_cpu::{Isa, Simd, dispatch};

use crate::image::Geometry;

/// Six points are 0, ±`NEAR`, ±`FAR` and infinity. These lose fewer digits than the usual ±1 and ±2.
const NEAR: f32 = FRAC_1_SQRT_2;
const FAR: f32 = SQRT_2;

/// What each tap of a window adds to each point's weight.
fn weight_map(points: usize) -> Vec<Vec<f32>> {
    let at = |point: f32, divisor: f32| vec![1.0 / divisor, point / divisor, point * point / divisor];
    let (first, last) = (at(0.0, 1.0), vec![0.0, 0.0, 1.0]);
    match points {
        1 => vec![vec![1.0]],
        4 => vec![first, at(1.0, 2.0), at(-1.0, 2.0), last],
        _ => vec![first, at(NEAR, -1.5), at(-NEAR, -1.5), at(FAR, 6.0), at(-FAR, 6.0), last],
    }
}

/// What turns the weight of point 1, less that of point 2, into the middle tap.
pub(super) fn middle_tap_factor(points: usize) -> f32 {
    let map = weight_map(points);
    1.0 / (map[1][1] - map[2][1])
}

/// From `[out, taps, in]` to `[points, out, in]`.
pub(super) fn map_weights(isa: Isa, g: &Geometry, points: [usize; 2], weights: &[f32]) -> Vec<f32> {
    let ([rows, columns], ins) = (points.map(weight_map), g.in_channels);
    let mut mapped = vec![0.0; points[0] * points[1] * g.out_channels * ins];
    let mut row = vec![0.0; g.size[1] * ins];
    dispatch!(isa, simd => {
        for (channel, window) in weights.chunks_exact(g.depth()).enumerate() {
            for (y, factors) in rows.iter().enumerate() {
                combine(simd, factors, window, &mut row);
                for (x, factors) in columns.iter().enumerate() {
                    let start = ((y * points[1] + x) * g.out_channels + channel) * ins;
                    combine(simd, factors, &row, &mut mapped[start..][..ins]);
                }
            }
        }
    });
    mapped
}

/// Sums the one or three parts of `from`, each times its factor.
#[inline(always)]
fn combine(simd: impl Simd, factors: &[f32], from: &[f32], to: &mut [f32]) {
    let &[first, second, third] = factors else { return to.copy_from_slice(from) };
    let (a, b, c) = (from, &from[to.len()..], &from[2 * to.len()..]);
    for (((to, &a), &b), &c) in to.iter_mut().zip(a).zip(b).zip(c) {
        *to = simd.fma(a, first, simd.fma(b, second, c * third));
    }
}

/// Maps the first `N` values to their points.
#[inline(always)]
pub(super) fn to_points<S: Simd, const N: usize>(simd: S, d: [S::F; 6]) -> [S::F; 6] {
    macro_rules! plus {
        ($x:expr, $factor:expr, $y:expr) => {
            simd.mul_add(simd.splat($factor), $y, $x)
        };
    }
    match N {
        1 => d,
        4 => [simd.sub(d[0], d[2]), simd.add(d[2], d[1]), simd.sub(d[2], d[1]), simd.sub(d[3], d[1]), d[4], d[5]],
        _ => {
            let (near_even, near_odd) = (plus!(d[4], -2.0, d[2]), plus!(d[3], -2.0, d[1]));
            let (far_even, far_odd) = (plus!(d[4], -0.5, d[2]), plus!(d[3], -0.5, d[1]));
            [
                plus!(simd.add(d[0], d[4]), -2.5, d[2]),
                plus!(near_even, NEAR, near_odd),
                plus!(near_even, -NEAR, near_odd),
                plus!(far_even, FAR, far_odd),
                plus!(far_even, -FAR, far_odd),
                plus!(simd.add(d[1], d[5]), -2.5, d[3]),
            ]
        }
    }
}

/// Maps the sums at the first `N` points to their outputs.
#[inline(always)]
pub(super) fn from_points<S: Simd, const N: usize>(simd: S, m: [S::F; 6]) -> [S::F; 4] {
    let (near_even, near_odd) = (simd.add(m[1], m[2]), simd.sub(m[1], m[2]));
    let (far_even, far_odd) = (simd.add(m[3], m[4]), simd.sub(m[3], m[4]));
    match N {
        1 => [m[0]; 4],
        4 => [simd.add(m[0], near_even), simd.add(near_odd, m[3]), m[0], m[0]],
        _ => [
            simd.add(simd.add(m[0], near_even), far_even),
            simd.mul_add(near_odd, simd.splat(NEAR), simd.mul(far_odd, simd.splat(FAR))),
            simd.mul_add(near_even, simd.splat(0.5), simd.add(far_even, far_even)),
            simd.mul_add(near_odd, simd.splat(NEAR / 2.0), simd.mul_add(far_odd, simd.splat(2.0 * FAR), m[5])),
        ],
    }
}
