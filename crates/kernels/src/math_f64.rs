//! The commonest functions of one `f64`, with no branches or calls, so that loops over them vectorise.
//!
//! As in [`math`](crate::math), each states its largest error and follows IEEE. The polynomials are Taylor series.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use tensorite_cpu::Simd;

use crate::math::{WIDE_ROUNDER, at_most, clamp};

/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
const LN_2_PARTS: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

#[inline(always)]
fn fma<S: Simd>(_: S, a: f64, b: f64, c: f64) -> f64 {
    if S::FUSED { a.mul_add(b, c) } else { a * b + c }
}

/// The even and the odd powers are summed side by side, which halves the wait.
#[inline(always)]
fn polynomial<const N: usize>(simd: impl Simd, x: f64, coefficients: [f64; N]) -> f64 {
    let (mut even, mut odd, mut power) = (coefficients[N - 2], coefficients[N - 1], N - 2);
    while power > 0 {
        power -= 2;
        (even, odd) = (fma(simd, even, x * x, coefficients[power]), fma(simd, odd, x * x, coefficients[power + 1]));
    }
    fma(simd, odd, x, even)
}

/// Gives `q` and `n` such that `exp(x) = (1 + q) · 2ⁿ`.
#[inline(always)]
fn split_exp(simd: impl Simd, x: f64) -> (f64, f64) {
    const INVERSE_FACTORIALS: [f64; 12] = {
        let (mut terms, mut index, mut factorial) = ([0.0; 12], 0, 1.0);
        while index < terms.len() {
            factorial *= (index + 2) as f64;
            (terms[index], index) = (1.0 / factorial, index + 1);
        }
        terms
    };
    let n = fma(simd, x, LOG2_E, WIDE_ROUNDER) - WIDE_ROUNDER;
    let rest = fma(simd, n, -LN_2_PARTS[1], fma(simd, n, -LN_2_PARTS[0], x));
    (fma(simd, rest * rest, polynomial(simd, rest, INVERSE_FACTORIALS), rest), n)
}

/// 2 to the power of the integer nearest `n`, which must be a normal exponent.
#[inline(always)]
fn power_of_two(n: f64) -> f64 {
    f64::from_bits((n + (WIDE_ROUNDER + 1023.0)).to_bits() << 52)
}

/// Within 1 ulp.
#[inline(always)]
pub fn exp(simd: impl Simd, x: f64) -> f64 {
    let (q, n) = split_exp(simd, clamp(x, -746.0, 710.0));
    // Two factors reach the subnormal numbers and infinity.
    let half = fma(simd, n, 0.5, WIDE_ROUNDER) - WIDE_ROUNDER;
    (1.0 + q) * power_of_two(half) * power_of_two(n - half)
}

/// Within 3 ulp.
#[inline(always)]
pub fn tanh(simd: impl Simd, x: f64) -> f64 {
    let (q, n) = split_exp(simd, 2.0 * at_most(x.abs(), 20.0));
    let less_one = fma(simd, q, power_of_two(n), power_of_two(n) - 1.0);
    (less_one / (less_one + 2.0)).copysign(x)
}

/// Within 3 ulp.
#[inline(always)]
pub fn sigmoid(simd: impl Simd, x: f64) -> f64 {
    let small = exp(simd, -x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// Within 1 ulp.
#[inline(always)]
pub fn log(simd: impl Simd, x: f64) -> f64 {
    /// `2 atanh(s) = 2s + s³ · (2/3 + 2/5 s² + ...)`.
    const SERIES: [f64; 10] = {
        let (mut terms, mut index) = ([0.0; 10], 0);
        while index < terms.len() {
            (terms[index], index) = (2.0 / (2 * index + 3) as f64, index + 1);
        }
        terms
    };
    let (normal, bias) = if x < f64::MIN_POSITIVE { (x * (1u64 << 54) as f64, 1077.0) } else { (x, 1023.0) };
    // `normal` is `(1 + f) · 2ⁿ`, with `1 + f` between the roots of a half and of two.
    let biased = normal.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let f = f64::from_bits((biased & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let n = f64::from_bits(WIDE_ROUNDER.to_bits() | biased >> 52) - (WIDE_ROUNDER + bias);
    let (s, half_square) = (f / (2.0 + f), 0.5 * f * f);
    let rest = fma(simd, s, fma(simd, s * s, polynomial(simd, s * s, SERIES), half_square), n * LN_2_PARTS[1]);
    let result = fma(simd, n, LN_2_PARTS[0], f - (half_square - rest));
    let edge = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let result = if x > 0.0 { result } else { edge };
    if x == f64::INFINITY { x } else { result }
}
