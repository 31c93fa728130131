//! Functions of one `f32` with no branches or calls, so that loops over them vectorise.
//!
//! Each states its largest error in units in the last place (ulp), and follows IEEE for zeros, infinities and NaN.
//! The polynomials are minimax fits, lowest power first.

use std::f32::consts::{FRAC_1_PI, FRAC_PI_2, LOG2_E, PI};

use tensorite_cpu::{Isa, Simd, dispatch};

/// Adding 1.5 · 2²³ rounds a small number to an integer, which is left in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;
/// The same for `f64`: 1.5 · 2⁵².
pub(crate) const WIDE_ROUNDER: f64 = 6_755_399_441_055_744.0;
/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
const LN_2_PARTS: [f32; 2] = [0.693_145_75, 1.428_606_8e-6];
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

#[inline(always)]
fn polynomial<const N: usize>(simd: impl Simd, x: f32, coefficients: [f32; N]) -> f32 {
    let (mut sum, mut power) = (coefficients[N - 1], N - 1);
    while power > 0 {
        power -= 1;
        sum = simd.fma(sum, x, coefficients[power]);
    }
    sum
}

/// Estrin's scheme: three steps deep where Horner's is seven, for a function that waits on its latency.
#[inline(always)]
fn shallow_polynomial(simd: impl Simd, x: f32, [a, b, c, d, e, f, g, h]: [f32; 8]) -> f32 {
    let square = x * x;
    let low = simd.fma(simd.fma(d, x, c), square, simd.fma(b, x, a));
    let high = simd.fma(simd.fma(h, x, g), square, simd.fma(f, x, e));
    simd.fma(high, square * square, low)
}

/// Gives `q` and `n` such that `exp(x) = (1 + q) · 2ⁿ`; `n` is in the low bits.
#[inline(always)]
fn split_exp(simd: impl Simd, x: f32) -> (f32, u32) {
    let rounded = simd.fma(x, LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = simd.fma(n, -LN_2_PARTS[1], simd.fma(n, -LN_2_PARTS[0], x));
    let rest = polynomial(simd, r, [0.499_999_97, 0.166_665_43, 0.041_667_2, 0.008_366_538, 0.001_388_251_5]);
    (simd.fma(rest, r * r, r), rounded.to_bits())
}

/// 2ⁿ for the exponent of a normal number, taken from the low bits.
#[inline(always)]
fn power_of_two(n: u32) -> f32 {
    f32::from_bits((n << 23).wrapping_add(1f32.to_bits()))
}

/// `exp(x) · 2^shift` for any `x` and a small shift.
#[inline(always)]
fn shifted_exp(simd: impl Simd, x: f32, shift: i32) -> f32 {
    // Underflow is slow on many processors, so what must become zero skips it.
    let vanishes = x < -104.0;
    let (q, n) = split_exp(simd, if vanishes { 0.0 } else { at_most(x, 90.0) });
    // Two factors, because 2ⁿ itself may be out of range where the result is not.
    let n = (n.wrapping_sub(ROUNDER.to_bits()) as i32).wrapping_add(shift);
    let first = power_of_two((n >> 1) as u32);
    let result = simd.fma(q, first, first) * power_of_two(n.wrapping_sub(n >> 1) as u32);
    if vanishes { 0.0 } else { result }
}

/// eˣ, within 2 ulp.
#[inline(always)]
pub fn exp(simd: impl Simd, x: f32) -> f32 {
    shifted_exp(simd, x, 0)
}

/// eˣ for `x <= 0`, within 2 ulp, except that results under 2 · 10⁻³⁸ are zero.
#[inline(always)]
pub fn exp_of_negative(simd: impl Simd, x: f32) -> f32 {
    let (q, n) = split_exp(simd, at_least(x, -87.0));
    let scale = power_of_two(n);
    if x < -87.0 { 0.0 } else { simd.fma(q, scale, scale) }
}

/// eˣ - 1, within 3 ulp.
#[inline(always)]
pub fn expm1(simd: impl Simd, x: f32) -> f32 {
    let (q, n) = split_exp(simd, clamp(x, -20.0, 89.0));
    let half_scale = power_of_two(n.wrapping_sub(1));
    if x.abs() < 1e-10 { x } else { 2.0 * simd.fma(q, half_scale, half_scale - 0.5) }
}

/// Gives `even`, `odd` and `scale` such that `exp(-x) = scale · (even - odd) / (even + odd)`.
///
/// A function that divides anyway gets this short approximation, Padé's, for no second division.
#[inline(always)]
fn exp_as_quotient(simd: impl Simd, x: f32) -> [f32; 3] {
    // With the exponent's bias added, one shift makes the power of two.
    const BIASED: f32 = ROUNDER + 127.0;
    let rounded = simd.fma(x, -LOG2_E, BIASED);
    let n = rounded - BIASED;
    let r = simd.fma(n, LN_2_PARTS[1], simd.fma(n, LN_2_PARTS[0], x));
    [simd.fma(r * r, 0.1, 1.0), simd.fma(r * r, 1.0 / 120.0, 0.5) * r, f32::from_bits(rounded.to_bits() << 23)]
}

/// The logistic function, within 4 ulp, except that results under 2 · 10⁻³⁸ may be zero.
#[inline(always)]
pub fn sigmoid(simd: impl Simd, x: f32) -> f32 {
    // At the lower limit the scale is infinite.
    let [even, odd, scale] = exp_as_quotient(simd, clamp(x, -88.5, 20.0));
    let (above, below) = (even + odd, even - odd);
    above / simd.fma(below, scale, above)
}

/// `x * sigmoid(x)`.
#[inline(always)]
pub fn swish(simd: impl Simd, x: f32) -> f32 {
    x * sigmoid(simd, x)
}

/// The hyperbolic tangent, within 4 ulp.
#[inline(always)]
pub fn tanh(simd: impl Simd, x: f32) -> f32 {
    let [even, odd, scale] = exp_as_quotient(simd, 2.0 * at_most(x.abs(), 10.0));
    let (more, less) = (1.0 + scale, 1.0 - scale);
    (simd.fma(odd, more, even * less) / simd.fma(odd, less, even * more)).copysign(x)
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

/// Gives `f` and `n` such that a positive `x` is `(1 + f) · 2ⁿ`, with the factor between √½ and √2.
#[inline(always)]
fn split_log(x: f32) -> (f32, f32) {
    let subnormal = x < f32::MIN_POSITIVE;
    let bits = (x * if subnormal { 8_388_608.0 } else { 1.0 }).to_bits();
    let exponent = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let factor = f32::from_bits(bits.wrapping_sub((exponent as u32) << 23));
    (factor - 1.0, exponent as f32 - if subnormal { 23.0 } else { 0.0 })
}

/// The natural logarithm, within 2 ulp.
#[inline(always)]
pub fn log(simd: impl Simd, x: f32) -> f32 {
    let (f, n) = split_log(x);
    let coefficients = [
        -0.499_999_9,
        0.333_339_5,
        -0.250_017_52,
        0.199_620_43,
        -0.165_706_08,
        0.149_184_39,
        -0.143_068_76,
        0.087_324_95,
    ];
    let small = simd.fma(shallow_polynomial(simd, f, coefficients), f * f, n * LN_2_PARTS[1]);
    let result = simd.fma(n, LN_2_PARTS[0], small + f);
    // Passes infinity and NaN on. A third comparison of `x` would compile to a dozen integer instructions.
    let result = at_least(x - f32::MAX, result);
    let result = if x == 0.0 { f32::NEG_INFINITY } else { result };
    if x < 0.0 { f32::NAN } else { result }
}

/// ln(1 + x), within 3 ulp.
#[inline(always)]
pub fn log1p(simd: impl Simd, x: f32) -> f32 {
    let sum = 1.0 + x;
    let lost = (x - (sum - 1.0)) / sum;
    let result = log(simd, sum) + if lost.abs() < 1.0 { lost } else { 0.0 };
    if x == 0.0 { x } else { result }
}

/// ln(1 + eˣ), within 4 ulp, except that results under 2 · 10⁻³⁸ are zero.
#[inline(always)]
pub fn softplus(simd: impl Simd, x: f32) -> f32 {
    at_least(x, 0.0) + log1p(simd, exp_of_negative(simd, -x.abs()))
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
    let scale = power_of_two(n);
    (if a < 0.92 { near } else { 1.0 - simd.fma(q, scale, scale) }).copysign(x)
}

/// The standard normal distribution function, within 3 · 10⁻⁷. As one quotient it is much quicker than [`erf`].
#[inline(always)]
pub fn normal_distribution(simd: impl Simd, x: f32) -> f32 {
    const LIMIT: f32 = 5.3;
    let near = clamp(x, -LIMIT, LIMIT);
    let above = [0.398_941_8, 0.052_070_543, 0.005_699_408, 0.000_341_623_9, 6.264_828e-6];
    let below = [1.0, 0.297_180_83, 0.038_829_833, 0.002_863_487_2, 0.000_122_534_11, 5.298_279e-7];
    let excess = near * polynomial(simd, near * near, above) / polynomial(simd, near * near, below);
    0.5 + if x.abs() > LIMIT { 0.5f32.copysign(x) } else { excess }
}

/// `sin(x + quarter_turns · π/2)` for no turn or one.
#[inline(always)]
fn turned_sin<S: Simd>(simd: S, x: f32, quarter_turns: f32) -> f32 {
    let rounded = simd.fma(x, FRAC_1_PI, 0.5 * quarter_turns) + ROUNDER;
    let n = (rounded - ROUNDER) - 0.5 * quarter_turns;
    // Products with π's parts must not round, so they are fused, or taken in `f64` from a first part of 31 bits.
    let r = if S::FUSED {
        simd.fma(n, 3.430_249e-15, simd.fma(n, 8.742_278e-8, simd.fma(n, -PI, x)))
    } else {
        const PI_PARTS: [f64; 2] = [1_686_629_713.0 / 536_870_912.0, 1.215_420_101_301_238_4e-10];
        ((f64::from(x) - f64::from(n) * PI_PARTS[0]) - f64::from(n) * PI_PARTS[1]) as f32
    };
    let rest = polynomial(simd, r * r, [-0.166_666_6, 0.008_333_066, -0.000_198_095_35, 2.605_622_7e-6]);
    let sine = at_most(simd.fma(rest * r, r * r, r).abs(), 1.0).copysign(r);
    f32::from_bits(sine.to_bits() ^ rounded.to_bits() << 31)
}

/// The sine, within 3 ulp up to [`TRIGONOMETRIC_LIMIT`].
#[inline(always)]
pub fn sin(simd: impl Simd, x: f32) -> f32 {
    if x == 0.0 { x } else { turned_sin(simd, x, 0.0) }
}

/// The cosine, within 3 ulp up to [`TRIGONOMETRIC_LIMIT`].
#[inline(always)]
pub fn cos(simd: impl Simd, x: f32) -> f32 {
    if x.abs() < 1e-4 { 1.0 } else { turned_sin(simd, x, 1.0) }
}

/// The tangent, within 5 ulp up to [`TRIGONOMETRIC_LIMIT`].
#[inline(always)]
pub fn tan(simd: impl Simd, x: f32) -> f32 {
    sin(simd, x) / cos(simd, x)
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
    let (size, (f, n)) = (base.abs(), split_log(base.abs()));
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

pub(crate) fn all_finite(isa: Isa, values: &[f32]) -> bool {
    dispatch!(isa, _ => values.iter().fold(0, |most, x| x.abs().to_bits().max(most))) < f32::INFINITY.to_bits()
}
