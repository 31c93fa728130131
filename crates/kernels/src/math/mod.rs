//! Functions of one `f32` with no branches or calls, so that loops over them vectorise. The common ones take vectors too.
//!
//! Each states its largest error in units in the last place (ulp), and follows IEEE for zeros, infinities and NaN.
//! The polynomials are minimax fits, lowest power first.

mod common;
pub mod lanes;

use std::f32::consts::FRAC_PI_2;

use tensorite_cpu::{Isa, Simd, dispatch};

pub use self::common::{
    cos, elu, exp, exp_of_negative, expm1, log, normal_distribution, sigmoid, sin, swish, tan, tanh,
};
use self::common::{polynomial, power_of_two, shifted_exp, split_exp, split_log};

/// Adding 1.5 · 2²³ rounds a small number to an integer, which is left in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;
/// The same for `f64`: 1.5 · 2⁵².
pub(crate) const WIDE_ROUNDER: f64 = 6_755_399_441_055_744.0;
/// The largest magnitude for which [`sin`] and [`cos`] hold their bound.
pub const TRIGONOMETRIC_LIMIT: f32 = 131_072.0;

/// `x` raised to `low`; a NaN in `x` stays.
#[inline(always)]
pub fn at_least<T: PartialOrd>(x: T, low: T) -> T {
    if low > x { low } else { x }
}

/// `x` lowered to `high`; a NaN in `x` stays.
#[inline(always)]
pub fn at_most<T: PartialOrd>(x: T, high: T) -> T {
    if high < x { high } else { x }
}

/// `x` limited to a range; a NaN in `x` stays.
#[inline(always)]
pub fn clamp<T: PartialOrd>(x: T, low: T, high: T) -> T {
    at_most(at_least(x, low), high)
}

/// The larger number, or NaN if either is.
#[inline(always)]
pub fn max<T: PartialOrd + Copy>(a: T, b: T) -> T {
    if is_nan(b) { b } else { at_least(a, b) }
}

/// [`max`] or [`min`] with no choice left for the compiler to turn into a masked store, which is slow on AMD's processors.
#[inline(always)]
pub fn extreme<const LARGEST: bool>(a: f32, b: f32) -> f32 {
    let number = if LARGEST { at_least(a, b) } else { at_most(a, b) };
    f32::from_bits(number.to_bits() | if b.is_nan() { f32::NAN.to_bits() } else { 0 })
}

/// The smaller number, or NaN if either is.
#[inline(always)]
pub fn min<T: PartialOrd + Copy>(a: T, b: T) -> T {
    if is_nan(b) { b } else { at_most(a, b) }
}

#[inline(always)]
fn is_nan<T: PartialOrd>(x: T) -> bool {
    x.partial_cmp(&x).is_none()
}

/// The nearest integer, ties to even. `x` must lie within ±2²².
#[inline(always)]
pub fn round_small(x: f32) -> i32 {
    (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// The hyperbolic sine, within 4 ulp.
#[inline(always)]
pub fn sinh(simd: impl Simd, x: f32) -> f32 {
    let grown = expm1(simd, at_most(x.abs(), 20.0));
    let near = 0.5 * (grown + grown / (grown + 1.0));
    (if x.abs() > 20.0 { shifted_exp(simd, x.abs(), -1) } else { near }).copysign(x)
}

/// The hyperbolic cosine, within 3 ulp.
#[inline(always)]
pub fn cosh(simd: impl Simd, x: f32) -> f32 {
    let half = shifted_exp(simd, x.abs(), -1);
    half + 0.25 / half
}

/// ln(1 + x), within 3 ulp.
#[inline(always)]
pub fn log1p(simd: impl Simd, x: f32) -> f32 {
    let sum = 1.0 + x;
    let lost = (x - (sum - 1.0)) / sum;
    let result = log(simd, sum) + if lost.abs() < 1.0 { lost } else { 0.0 };
    if x == 0.0 { x } else { result }
}

/// ln(1 + eˣ), within 4 ulp.
#[inline(always)]
pub fn softplus(simd: impl Simd, x: f32) -> f32 {
    at_least(x, 0.0) + log1p(simd, exp(simd, -x.abs()))
}

/// The inverse hyperbolic sine, within 4 ulp.
#[inline(always)]
pub fn asinh(simd: impl Simd, x: f32) -> f32 {
    let (a, huge) = (x.abs(), x.abs() > 1e9);
    let near = a + a * a / (1.0 + simd.fma(a, a, 1.0).sqrt());
    (log1p(simd, if huge { a } else { near }) + if huge { std::f32::consts::LN_2 } else { 0.0 }).copysign(x)
}

/// The inverse hyperbolic cosine, within 4 ulp.
#[inline(always)]
pub fn acosh(simd: impl Simd, x: f32) -> f32 {
    let (excess, huge) = (x - 1.0, x > 1e9);
    let near = excess + (excess * (x + 1.0)).sqrt();
    let result = log1p(simd, if huge { x } else { near }) + if huge { std::f32::consts::LN_2 } else { 0.0 };
    if x < 1.0 { f32::NAN } else { result }
}

/// The inverse hyperbolic tangent, within 4 ulp.
#[inline(always)]
pub fn atanh(simd: impl Simd, x: f32) -> f32 {
    (0.5 * log1p(simd, 2.0 * x.abs() / (1.0 - x.abs()))).copysign(x)
}

/// The error function, within 3 ulp.
#[inline(always)]
pub fn erf(simd: impl Simd, x: f32) -> f32 {
    let a = at_most(x.abs(), 4.0);
    let series = [0.128_379_15, -0.376_125_07, 0.112_819_26, -0.026_770_188, 0.004_997_933, -0.000_601_303_65];
    let near = simd.fma(polynomial(simd, a * a, series), a, a);
    let log_of_rest = [
        -0.000_207_008_5,
        -1.127_627_4,
        -0.637_265_74,
        -0.103_856_38,
        0.022_189_777,
        -0.003_033_692_5,
        0.000_194_946_76,
    ];
    let (q, n) = split_exp(simd, polynomial(simd, a, log_of_rest));
    let scale = power_of_two(simd, n, 0);
    (if a < 0.92 { near } else { 1.0 - simd.fma(q, scale, scale) }).copysign(x)
}

/// The angle of the point `(x, y)`, within 4 ulp.
#[inline(always)]
pub fn atan2(simd: impl Simd, y: f32, x: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (low, high) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Two zeros, or two infinities, have no quotient.
    let slope = if low == high { f32::from(u8::from(high != 0.0)) } else { low / high };
    let coefficients = [
        -0.333_331_67,
        0.199_941_37,
        -0.142_142_06,
        0.106_789_29,
        -0.075_805_53,
        0.043_553_24,
        -0.016_580_997,
        0.002_974_543_3,
    ];
    let angle = simd.fma(polynomial(simd, slope * slope, coefficients) * slope, slope * slope, slope);
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    (if x.is_sign_negative() { 2.0 * FRAC_PI_2 - angle } else { angle }).copysign(y)
}

/// The inverse sine, within 4 ulp.
#[inline(always)]
pub fn asin(simd: impl Simd, x: f32) -> f32 {
    atan2(simd, x, ((1.0 - x) * (1.0 + x)).sqrt())
}

/// The inverse cosine, within 4 ulp.
#[inline(always)]
pub fn acos(simd: impl Simd, x: f32) -> f32 {
    atan2(simd, ((1.0 - x) * (1.0 + x)).sqrt(), x)
}

#[inline(always)]
fn wide_polynomial<S: Simd, const N: usize>(_: S, x: f64, coefficients: [f64; N]) -> f64 {
    let (mut sum, mut power) = (coefficients[N - 1], N - 1);
    while power > 0 {
        power -= 1;
        sum = if S::FUSED { sum.mul_add(x, coefficients[power]) } else { sum * x + coefficients[power] };
    }
    sum
}

/// `base` to a power, within 1 ulp. It works in `f64`, with Taylor series, so a result that fits is exact.
#[inline(always)]
pub fn pow(simd: impl Simd, base: f32, exponent: f32) -> f32 {
    let (size, (f, n)) = (base.abs(), split_log(simd, base.abs()));
    let n = if size < f32::INFINITY { n } else { size };
    let n = if size == 0.0 { f32::NEG_INFINITY } else { n };
    let s = f64::from(f) / (f64::from(f) + 2.0);
    let atanh = s * wide_polynomial(simd, s * s, const { reciprocals([1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0]) });
    let log = f64::from(n) + atanh * (2.0 * std::f64::consts::LOG2_E);
    let twos = clamp(f64::from(exponent) * log, -200.0, 200.0);
    let rounded = twos + WIDE_ROUNDER;
    let rest = (twos - (rounded - WIDE_ROUNDER)) * std::f64::consts::LN_2;
    let series = const { reciprocals([1.0, 1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5040.0, 40320.0]) };
    let scale = f64::from_bits((rounded.to_bits() << 52).wrapping_add(1f64.to_bits()));
    let result = (wide_polynomial(simd, rest, series) * scale) as f32;
    let result = if (exponent == 0.0) | ((size == 1.0) & !is_nan(exponent)) | (base == 1.0) { 1.0 } else { result };
    let (whole, even) = (exponent.trunc() == exponent, (exponent * 0.5).trunc() * 2.0 == exponent);
    let result = if whole & !even { result.copysign(base) } else { result };
    if (base < 0.0) & (size < f32::INFINITY) & !whole { f32::NAN } else { result }
}

const fn reciprocals<const N: usize>(mut values: [f64; N]) -> [f64; N] {
    let mut index = 0;
    while index < N {
        values[index] = 1.0 / values[index];
        index += 1;
    }
    values
}

/// Sets each of `output` to `1 / sqrt(x)`, within 1.5 ulp.
#[inline(always)]
pub fn inverse_roots<S: Simd>(simd: S, input: &[f32], output: &mut [f32]) {
    for (input, output) in input.chunks(256).zip(output.chunks_mut(256)) {
        // A root and a quotient would take turns in one slow unit.
        let is_estimated = refine_inverse_roots(simd, input, output).is_some();
        let distance = |x: &f32| x.to_bits().wrapping_sub(f32::MIN_POSITIVE.to_bits());
        let is_rare = |distance: u32| !is_estimated || distance > f32::MAX.to_bits() - f32::MIN_POSITIVE.to_bits();
        if is_rare(input.iter().map(distance).fold(0, u32::max)) {
            output.iter_mut().zip(input).for_each(|(y, x)| *y = if is_rare(distance(x)) { 1.0 / x.sqrt() } else { *y });
        }
    }
}

#[inline(always)]
fn refine_inverse_roots<S: Simd>(simd: S, input: &[f32], output: &mut [f32]) -> Option<()> {
    let (len, mut at) = (input.len().min(output.len()), 0);
    while at < len {
        let count = S::LANES.min(len - at);
        // SAFETY: the lanes lie within both slices.
        unsafe {
            let x = simd.load_first(input.as_ptr().add(at), count);
            let y = simd.estimate_inverse_root(x)?;
            let excess = simd.mul_add(simd.mul(x, y), y, simd.splat(-1.0));
            let change = simd.mul(simd.mul_add(excess, simd.splat(0.375), simd.splat(-0.5)), excess);
            simd.store_first(output.as_mut_ptr().add(at), simd.mul_add(change, y, y), count);
        }
        at += count;
    }
    Some(())
}

pub(crate) fn all_finite(isa: Isa, values: &[f32]) -> bool {
    dispatch!(isa, _ => values.iter().fold(0, |most, x| x.abs().to_bits().max(most))) < f32::INFINITY.to_bits()
}
