//! Steps that read or write integers quantized per tensor.

use tensorite_buffer::{DType, Quantization};
use tensorite_cpu::{Simd, dispatch};
use tensorite_graph::Binary;
use tensorite_kernels::elementwise::levels::Levels;
use tensorite_kernels::elementwise::map::view;
use tensorite_kernels::math;

use super::Step;

/// Limits that let every number through.
pub(crate) const UNLIMITED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// Whether the steps here serve this type and these parameters.
pub(crate) fn has_loops(dtype: DType, quantization: &Quantization) -> bool {
    matches!(dtype, DType::I8 | DType::U8 | DType::I16)
        && matches!(quantization.scales(), [scale] if *scale > 0.0 && scale.is_normal())
        && quantization.zero_points()[0].unsigned_abs() <= if dtype == DType::I16 { 1 << 16 } else { 1 << 13 }
}

/// The scale and the zero point.
fn parameters(quantization: &Quantization) -> [f32; 2] {
    [quantization.scales()[0], quantization.zero_points()[0] as f32]
}

/// Gives the same bits as the buffer's conversion, and so does [`quantize`].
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
        Step::with([inverse, zero, low, high], |call, output| {
            let [inverse, zero, low, high, ..] = *call.constants;
            let (levels, values) = (Levels { low, high, zero: zero as i32 }, view(call.inputs[0]));
            dispatch!(call.isa, simd => levels.of_floats::<_, true>(simd, values, inverse, output));
            Ok(())
        })
    }
}

#[inline(always)]
fn level(steps: f32, zero: f32, low: f32, high: f32) -> i32 {
    math::round_small(math::clamp(if steps.is_nan() { 0.0 } else { steps }, low, high)).wrapping_add(zero as i32)
}

/// Dequantizes two operands of one 8-bit type, adds, subtracts or multiplies them, clamps, and quantizes to `to`.
///
/// The scales are combined beforehand, so a result all but halfway between two levels may round the other way.
pub(crate) fn binary(
    kind: Binary,
    from: DType,
    [a, b]: [&Quantization; 2],
    to: DType,
    quantization: &Quantization,
    limits: [f32; 2],
) -> Option<Step> {
    let ([scale_a, zero_a], [scale_b, zero_b], [scale, zero]) =
        (parameters(a), parameters(b), parameters(quantization));
    // An `i8` is read as the `u8` that is this much greater.
    let raise = if from == DType::I8 { 128.0 } else { 0.0 };
    let ([low, high], [zero_a, zero_b]) = (reach(to, quantization, limits), [zero_a + raise, zero_b + raise]);
    let (gain, gain_a) = (scale_a * scale_b / scale, scale_a / scale);
    let gain_b = if kind == Binary::Sub { -scale_b } else { scale_b } / scale;
    let shift = -(f64::from(zero_a) * f64::from(gain_a) + f64::from(zero_b) * f64::from(gain_b)) as f32;
    // Past this, the terms of a sum would cancel with too few bits left.
    if to.bits() != 8 || from.bits() != 8 || [gain, gain_a, gain_b].iter().any(|gain| gain.abs() > 1024.0) {
        return None;
    }
    macro_rules! of {
        ([$($constant:ident),*], $simd:ident, |$a:ident, $b:ident| $steps:expr) => {
            Step::with([zero, low, high, raise, $($constant),*], |call, output| {
                let [zero, low, high, raise, $($constant,)* ..] = *call.constants;
                let (levels, operands) = (Levels { low, high, zero: zero as i32 }, [call.inputs[0], call.inputs[1]]);
                dispatch!(call.isa, $simd => {
                    $(let $constant = $simd.splat($constant);)*
                    levels.of_bytes($simd, operands, raise as u8, output, #[inline(always)] |$a, $b| $steps)
                });
                Ok(())
            })
        };
    }
    Some(match kind {
        Binary::Add | Binary::Sub => {
            of!([gain_a, gain_b, shift], simd, |a, b| simd.mul_add(a, gain_a, simd.mul_add(b, gain_b, shift)))
        }
        Binary::Mul => {
            of!([zero_a, zero_b, gain], simd, |a, b| simd.mul(simd.mul(simd.sub(a, zero_a), simd.sub(b, zero_b)), gain))
        }
        _ => return None,
    })
}

/// Maps bytes through a table.
pub(crate) fn lookup(table: [u8; 256]) -> Step {
    // Tables that only change signedness, or nothing, are common.
    if (0..=255).zip(table).all(|(index, entry)| entry == index ^ table[0]) {
        let mask = f32::from(table[0]);
        return vector!([mask], |x: u8| x ^ mask as u8);
    }
    Step::Lookup(table.into())
}
