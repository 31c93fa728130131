//! Steps that do several `f32` ops in one pass. Each op still rounds, so the bits are those of separate passes,
//! except where an error is stated.

use tensorite_kernels::math;

use super::Step;

/// `clamp(x * scale + shift)`. Adding -0 changes no number.
pub(crate) fn affine(scale: f32, shift: f32, [low, high]: [f32; 2]) -> Step {
    vector!([scale, shift, low, high], |x: f32| math::clamp(x * scale + shift, low, high))
}

/// `clamp(a + b)`.
pub(crate) fn sum([low, high]: [f32; 2]) -> Step {
    vector!([low, high], |a: f32, b: f32| math::clamp(a + b, low, high))
}

/// `clamp(a * b + c)`.
pub(crate) fn product_sum([low, high]: [f32; 2]) -> Step {
    vector!([low, high], |a: f32, b: f32, c: f32| math::clamp(a * b + c, low, high))
}

/// `x * slope` where `x` is negative, else `x`.
pub(crate) fn leak(slope: f32) -> Step {
    vector!([slope], |x: f32| if x < 0.0 { x * slope } else { x })
}

/// `x * sigmoid(x)`.
pub(crate) fn swish() -> Step {
    interleaved!(simd, |x| math::swish(simd, x))
}

/// `x * (1 + erf(x / √2)) / 2`, within 3 · 10⁻⁷ times `x`.
pub(crate) fn gelu() -> Step {
    interleaved!(simd, |x| x * math::normal_distribution(simd, x))
}

/// A small whole power by multiplying, within 2 ulp of `Pow`.
pub(crate) fn power(exponent: f32) -> Option<Step> {
    match exponent {
        2.0 => Some(vector!(|x: f32| x * x)),
        3.0 => Some(vector!(|x: f32| x * x * x)),
        _ => None,
    }
}
