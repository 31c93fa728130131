//! Steps that read or write integers quantized per tensor. They give the same bits as the buffer's conversions.

use tensorite_buffer::{DType, Quantization};
use tensorite_kernels::math;

use super::Step;

/// Limits that let every number through.
pub(crate) const UNLIMITED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// Whether the steps here serve this type and these parameters.
pub(crate) fn has_loops(dtype: DType, quantization: &Quantization) -> bool {
    matches!(dtype, DType::I8 | DType::U8 | DType::I16)
        && matches!(quantization.scales(), [scale] if *scale > 0.0 && scale.is_normal())
        && quantization.zero_points()[0].unsigned_abs() <= 1 << 16
}

/// The scale and the zero point.
fn parameters(quantization: &Quantization) -> [f32; 2] {
    [quantization.scales()[0], quantization.zero_points()[0] as f32]
}

pub(crate) fn dequantize(from: DType, quantization: &Quantization) -> Step {
    let [scale, zero] = parameters(quantization);
    match from {
        DType::I8 => vector!([scale, zero], |x: i8| (f32::from(x) - zero) * scale),
        DType::U8 => vector!([scale, zero], |x: u8| (f32::from(x) - zero) * scale),
        _ => vector!([scale, zero], |x: i16| (f32::from(x) - zero) * scale),
    }
}

/// How far below and above the zero point a level of `dtype` may be, for real numbers within `limits`.
fn reach(dtype: DType, quantization: &Quantization, limits: [f32; 2]) -> [f32; 2] {
    let [scale, zero] = parameters(quantization);
    let (least, most) = dtype.integer_range().unwrap_or_default();
    limits.map(|limit| math::clamp(limit * (1.0 / scale), least as f32 - zero, most as f32 - zero))
}

/// Quantizes numbers after clamping them to `limits`, which must include zero if a number may be NaN.
pub(crate) fn quantize(to: DType, quantization: &Quantization, limits: [f32; 2]) -> Step {
    let [scale, zero] = parameters(quantization);
    let ([low, high], inverse) = (reach(to, quantization, limits), 1.0 / scale);
    if to == DType::I16 {
        vector!([inverse, zero, low, high], |x: f32| level(x * inverse, zero, low, high) as i16)
    } else {
        vector!([inverse, zero, low, high], |x: f32| level(x * inverse, zero, low, high) as u8)
    }
}

#[inline(always)]
fn level(steps: f32, zero: f32, low: f32, high: f32) -> i32 {
    math::round_small(math::clamp(if steps.is_nan() { 0.0 } else { steps }, low, high)).wrapping_add(zero as i32)
}
