//! Conversions between a tensor's stored form and the reals that it stands for.
//!
//! `f32` holds 24 bits, which is enough only where both ends have 8, or one end is `f32` and the other has 16.

use tensorite_buffer::{DType, Quantization};
use tensorite_graph::{Builder, Result, Shape, Unary, Value, ensure};

use crate::tensor::Tensor;

/// Packed integers as bytes.
pub fn unpack(b: &dyn Builder, x: &Value) -> Result<Value> {
    match x.dtype() {
        dtype if dtype.is_packed() => b.cast(x, if dtype.is_signed() { DType::I8 } else { DType::U8 }),
        _ => Ok(x.clone()),
    }
}

/// `value` in the type of `tensor`: reals are quantized if it says how.
pub fn store(b: &dyn Builder, value: &Value, tensor: &Tensor) -> Result<Value> {
    match (tensor.dtype, &tensor.quantization) {
        (Some(dtype), Some(quantization)) if dtype.is_integer() && value.dtype().is_float() => {
            if value.dtype().bits() <= 32 && dtype.bits() <= 16 {
                return b.quantize(value, dtype, quantization);
            }
            let [scales, zero_points] = parameters(b, quantization, value)?;
            let steps = b.div(&b.cast(value, DType::F64)?, &scales)?;
            nearest_level(b, &steps, Some(&zero_points), dtype, value.shape())
        }
        (Some(dtype), _) if dtype != value.dtype() && !matches!(value, Value::Object(_) | Value::Absent) => {
            b.cast(value, dtype)
        }
        _ => Ok(value.clone()),
    }
}

/// The reals that `x` stands for, precise enough to be stored as `target` with one rounding.
pub fn dequantize_for(b: &dyn Builder, x: &Value, quantization: &Quantization, target: DType) -> Result<Value> {
    let bits = x.dtype().bits();
    let is_enough = if target.is_float() { bits <= 16 && target.bits() <= 32 } else { bits.max(target.bits()) <= 8 };
    if is_enough {
        return b.dequantize(x, quantization);
    }
    let [scales, zero_points] = parameters(b, quantization, x)?;
    b.mul(&b.sub(&b.cast(x, DType::F64)?, &zero_points)?, &scales)
}

/// Rounds `steps` of a scale to even, adds the zero points, and saturates to a tensor of this type and shape.
pub fn nearest_level(
    b: &dyn Builder,
    steps: &Value,
    zero_points: Option<&Value>,
    dtype: DType,
    shape: &[usize],
) -> Result<Value> {
    let (low, high) = dtype.integer_range().unwrap_or_default();
    let levels = b.add_bias(&b.unary(Unary::Round, steps)?, zero_points)?;
    b.cast(&b.with_shape(&b.clamp(&levels, low as f64, high as f64)?, shape)?, dtype)
}

/// The scales and the zero points in `f64`, shaped to broadcast against `x`.
fn parameters(b: &dyn Builder, quantization: &Quantization, x: &Value) -> Result<[Value; 2]> {
    let mut shape = Shape::new();
    if let Some(axis) = quantization.axis() {
        let count = quantization.scales().len();
        ensure!(x.shape().get(axis) == Some(&count), "{count} scales do not fit axis {axis} of {}", x.ty());
        shape.push(count);
        shape.resize(x.rank() - axis, 1);
    }
    Ok([
        b.constant(quantization.scales().iter().copied().map(f64::from).collect(), &shape)?,
        b.constant(quantization.zero_points().iter().copied().map(f64::from).collect(), &shape)?,
    ])
}
