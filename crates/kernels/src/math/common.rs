//! The functions that models apply to whole tensors, written for [`Lanes`].

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

use tensorite_cpu::Simd;

use super::ROUNDER;
use super::lanes::Lanes;

/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
const LN_2_PARTS: [f32; 2] = [0.693_145_75, 1.428_606_8e-6];
/// Rounds as [`ROUNDER`] does, and adds an exponent's bias, so that one shift makes the power of two.
const BIASED_ROUNDER: f32 = ROUNDER + 127.0;
/// `exp(r)` is about `1 + r + r² · P(r)` for this `P`, up to half of ln 2.
const EXP_TAIL: [f32; 5] = [0.499_999_97, 0.166_665_43, 0.041_667_2, 0.008_366_538, 0.001_388_251_5];

#[inline(always)]
pub(super) fn polynomial<S: Simd, L: Lanes<S>, const N: usize>(simd: S, x: L, coefficients: [f32; N]) -> L {
    let (mut sum, mut power) = (x.splat(coefficients[N - 1]), N - 1);
    while power > 0 {
        power -= 1;
        sum = sum.fma(simd, x, x.splat(coefficients[power]));
    }
    sum
}

/// The float with these bits in every lane.
#[inline(always)]
fn bits<S: Simd, L: Lanes<S>>(_: S, like: L, bits: u32) -> L {
    like.splat(f32::from_bits(bits))
}

/// Gives `q` and `n` such that `exp(x) = (1 + q) · 2ⁿ`; `n` is in the low bits.
#[inline(always)]
pub(super) fn split_exp<S: Simd, L: Lanes<S>>(simd: S, x: L) -> (L, L) {
    let rounded = x.scale_add(simd, LOG2_E, x.splat(ROUNDER));
    let n = rounded - ROUNDER;
    let r = n.scale_add(simd, -LN_2_PARTS[1], n.scale_add(simd, -LN_2_PARTS[0], x));
    (polynomial(simd, r, EXP_TAIL).fma(simd, r * r, r), rounded)
}

/// `2^(n + shift)` where that is a normal number, for `n` in the low bits.
#[inline(always)]
pub(super) fn power_of_two<S: Simd, L: Lanes<S>>(simd: S, n: L, shift: i32) -> L {
    n.shift_left(23).add_bits(bits(simd, n, ((127 + shift) << 23) as u32))
}

/// `exp(x) · 2^shift` for any `x` and a small shift.
#[inline(always)]
pub(super) fn shifted_exp<S: Simd, L: Lanes<S>>(simd: S, x: L, shift: i32) -> L {
    // Underflow is slow on many processors, so what must become zero skips it.
    let (least, zero) = (x.splat(-104.0), x.splat(0.0));
    let (q, n) = split_exp(simd, x.if_less(least, zero, x.at_most(x.splat(90.0))));
    // Two factors, because 2ⁿ itself may be out of range where the result is not.
    let first = power_of_two(simd, n.shift_right(1), shift);
    let second = power_of_two(simd, n.add_bits(bits(simd, n, 1)).shift_right(1), 0);
    x.if_less(least, zero, q.fma(simd, first, first) * second)
}

/// eˣ, within 2 ulp.
#[inline(always)]
pub fn exp<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    shifted_exp(simd, x, 0)
}

/// eˣ for a softmax, whose `x <= 0` is a rounded difference: within 4 ulp, and one more for each 20 of its size.
/// Results under 2 · 10⁻³⁸ may be zero.
#[inline(always)]
pub fn exp_of_negative<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    // At this limit the scale is zero.
    let x = x.at_least(x.splat(-88.0));
    let rounded = x.scale_add(simd, LOG2_E, x.splat(BIASED_ROUNDER));
    let (n, scale) = (rounded - BIASED_ROUNDER, rounded.shift_left(23));
    // Unless it is fused, the product must be exact.
    let r = match S::FUSED {
        true => n.scale_add(simd, -LN_2, x),
        false => n.scale_add(simd, -LN_2_PARTS[1], n.scale_add(simd, -LN_2_PARTS[0], x)),
    };
    polynomial(simd, r, [1.0, 0.999_999_7, 0.499_991_45, 0.166_676_4, 0.041_898_392, 0.008_290_229]) * scale
}

/// eˣ - 1, within 3 ulp.
#[inline(always)]
pub fn expm1<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    let (q, n) = split_exp(simd, x.within(-20.0, 89.0));
    let half_scale = power_of_two(simd, n, -1);
    let half = q.fma(simd, half_scale, half_scale - 0.5);
    x.size().if_less(x.splat(1e-10), x, half + half)
}

/// `x` where it is positive, else eˣ - 1, within 3 ulp.
#[inline(always)]
pub fn elu<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    let (q, n) = split_exp(simd, x.at_least(x.splat(-20.0)));
    let scale = power_of_two(simd, n, 0);
    x.if_less(x.splat(-1e-10), q.fma(simd, scale, scale - 1.0), x)
}

/// The logistic function, within 4 ulp, except that results under 2 · 10⁻³⁸ may be zero.
#[inline(always)]
pub fn sigmoid<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    // At the lower limit the scale is infinite.
    let x = x.within(-88.5, 20.0);
    let rounded = x.scale_add(simd, -LOG2_E, x.splat(BIASED_ROUNDER));
    let n = rounded - BIASED_ROUNDER;
    let r = n.scale_add(simd, LN_2_PARTS[1], n.scale_add(simd, LN_2_PARTS[0], x));
    // `exp(-r)` is Padé's `below / above`, which costs no second division.
    let (even, odd) = (polynomial(simd, r * r, [1.0, 0.1]), polynomial(simd, r * r, [0.5, 1.0 / 120.0]) * r);
    let (above, below) = (even + odd, even - odd);
    above / below.fma(simd, rounded.shift_left(23), above)
}

/// `x * sigmoid(x)`.
#[inline(always)]
pub fn swish<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    x * sigmoid(simd, x)
}

/// The hyperbolic tangent, within 4 ulp.
#[inline(always)]
pub fn tanh<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    let size = x.size().at_most(x.splat(10.0));
    let rounded = size.scale_add(simd, -2.0 * LOG2_E, x.splat(BIASED_ROUNDER));
    let (r, scale) = ((rounded - BIASED_ROUNDER).scale_add(simd, LN_2 / 2.0, size), rounded.shift_left(23));
    // As in `sigmoid`, `exp(-2x)` is `scale · (even - odd) / (even + odd)`. No sum here cancels for a small `x`.
    let odd = polynomial(simd, r * r, [1.0, 1.0 / 15.0]) * r;
    let sum = polynomial(simd, r * r, [1.0, 0.4]) + odd;
    let above = sum.fma(simd, x.splat(1.0) - scale, (odd + odd) * scale);
    (above / (sum + sum - above)).times_sign(x)
}

/// Gives `f` and `n` such that a positive `x` is `(1 + f) · 2ⁿ`, with the factor between √½ and √2.
#[inline(always)]
pub(super) fn split_log<S: Simd, L: Lanes<S>>(simd: S, x: L) -> (L, L) {
    const LEAST_FACTOR: u32 = FRAC_1_SQRT_2.to_bits();
    let least_normal = x.splat(f32::MIN_POSITIVE);
    let normal = x.if_less(least_normal, x * 8_388_608.0, x);
    let above = normal.add_bits(bits(simd, x, LEAST_FACTOR.wrapping_neg()));
    let factor = above.and_bits((1 << 23) - 1).add_bits(bits(simd, x, LEAST_FACTOR));
    (factor - 1.0, above.shift_right(23).integer_value() - x.if_less(least_normal, x.splat(23.0), x.splat(0.0)))
}

/// The natural logarithm, within 2 ulp.
#[inline(always)]
pub fn log<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    let (f, n) = split_log(simd, x);
    // Two halves, since a lone vector would wait for one long chain.
    let low = polynomial(simd, f, [-0.499_999_9, 0.333_339_5, -0.250_017_52, 0.199_620_43]);
    let high = polynomial(simd, f, [-0.165_706_08, 0.149_184_39, -0.143_068_76, 0.087_324_95]);
    let small = high.fma(simd, (f * f) * (f * f), low).fma(simd, f * f, n * LN_2_PARTS[1]);
    // The maximum passes infinity and NaN on.
    let result = (x - f32::MAX).at_least(n.scale_add(simd, LN_2_PARTS[0], small + f));
    let undefined = x.if_less(x.splat(0.0), x.splat(f32::NAN), x.splat(f32::NEG_INFINITY));
    x.if_less(bits(simd, x, 1), undefined, result)
}

/// The standard normal distribution function, within 3 · 10⁻⁷. As one quotient it is much quicker than `erf`.
#[inline(always)]
pub fn normal_distribution<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    const LIMIT: f32 = 5.3;
    let near = x.within(-LIMIT, LIMIT);
    let above = [0.398_941_8, 0.052_070_543, 0.005_699_408, 0.000_341_623_9, 6.264_828e-6];
    let below = [1.0, 0.297_180_83, 0.038_829_833, 0.002_863_487_2, 0.000_122_534_11, 5.298_279e-7];
    let excess = near * polynomial(simd, near * near, above) / polynomial(simd, near * near, below);
    x.splat(LIMIT).if_less(x.size(), x.splat(0.5).times_sign(x), excess) + 0.5
}

/// `sin(x + quarter_turns · π/2)` for no turn or one.
#[inline(always)]
fn turned_sin<S: Simd, L: Lanes<S>>(simd: S, x: L, quarter_turns: f32) -> L {
    let rounded = x.scale_add(simd, FRAC_1_PI, x.splat(0.5 * quarter_turns)) + ROUNDER;
    let n = (rounded - ROUNDER) - 0.5 * quarter_turns;
    // Products with π's parts must not round, so they are fused, or taken in `f64` from a first part of 31 bits.
    let r = if S::FUSED {
        n.scale_add(simd, 3.430_249e-15, n.scale_add(simd, 8.742_278e-8, n.scale_add(simd, -PI, x)))
    } else {
        x.less_wide_products(n, [1_686_629_713.0 / 536_870_912.0, 1.215_420_101_301_238_4e-10])
    };
    let rest = polynomial(simd, r * r, [-0.166_666_6, 0.008_333_066, -0.000_198_095_35, 2.605_622_7e-6]);
    (rest * r).fma(simd, r * r, r).within(-1.0, 1.0).xor_bits(rounded.shift_left(31))
}

/// The sine, within 3 ulp up to [`TRIGONOMETRIC_LIMIT`](super::TRIGONOMETRIC_LIMIT).
#[inline(always)]
pub fn sin<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    x.size().if_less(x.splat(1e-4), x, turned_sin(simd, x, 0.0))
}

/// The cosine, within 3 ulp up to [`TRIGONOMETRIC_LIMIT`](super::TRIGONOMETRIC_LIMIT).
#[inline(always)]
pub fn cos<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    x.size().if_less(x.splat(1e-4), x.splat(1.0), turned_sin(simd, x, 1.0))
}

/// The tangent, within 5 ulp up to [`TRIGONOMETRIC_LIMIT`](super::TRIGONOMETRIC_LIMIT).
#[inline(always)]
pub fn tan<S: Simd, L: Lanes<S>>(simd: S, x: L) -> L {
    sin(simd, x) / cos(simd, x)
}

#[cfg(test)]
mod tests {
    use tensorite_cpu::{Isa, dispatch};

    use super::*;
    use crate::map_lanes;

    #[test]
    fn a_softmax_s_exponential_keeps_its_bound_and_vanishes() {
        let mut input: Vec<f32> = (0..8701).map(|step| step as f32 * -0.01).collect();
        input.extend([-88.0, -1e30, f32::NEG_INFINITY, f32::NAN]);
        for isa in Isa::available() {
            let mut output = input.clone();
            dispatch!(isa, simd => map_lanes!(simd, None, &mut output, |x| exp_of_negative(simd, x)));
            let (ordinary, ends) = output.split_at(8701);
            for (&x, &y) in input.iter().zip(ordinary) {
                let error = (f64::from(y) - f64::from(x).exp()).abs() / f64::from(y.next_up() - y);
                assert!(error <= 4.0 - f64::from(x) / 20.0, "{isa}: {error} ulp at {x}");
            }
            assert_eq!(format!("{} {ends:?}", ordinary[0]), "1 [0.0, 0.0, 0.0, NaN]", "{isa}");
        }
    }
}
