//! Ops whose result has one element for each position of their broadcast operands.

use tensorite_buffer::{DType, Quantization};

use super::{BOOL, COMPLEX, FLOAT, INTEGER, NUMBER, ORDERED, REAL, STRING, family, require, same_dtype};
use crate::{Binary, Result, Shape, TensorType, Unary, bail, ensure};

/// The shape that two shapes stretch to, as in NumPy.
pub fn broadcast_shapes(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (size, &other) in shape[long.len() - short.len()..].iter_mut().zip(short) {
        ensure!(*size == other || *size == 1 || other == 1, "shapes {a:?} and {b:?} do not broadcast");
        if *size == 1 {
            *size = other;
        }
    }
    Ok(shape)
}

#[inline]
pub(super) fn unary(kind: Unary, [x]: [&TensorType; 1]) -> Result<TensorType> {
    use Unary::*;
    let families = match kind {
        Abs | Neg | Sign | Square | Real | Imag => NUMBER,
        Floor | Ceil | Round | Clamp(..) => REAL,
        Sqrt | Rsqrt | Reciprocal | Exp | Log | Sin | Cos | Tan | Sinh | Cosh | Tanh => FLOAT | COMPLEX,
        Not => BOOL | INTEGER,
        IsNan | IsInf | IsFinite => ORDERED,
        _ => FLOAT,
    };
    require(x, families)?;
    if let Clamp(low, high) = kind {
        ensure!(low <= high, "the lower limit {low} is not below the upper limit {high}");
    }
    Ok(x.with_dtype(match (kind, x.dtype()) {
        (IsNan | IsInf | IsFinite, _) => DType::Bool,
        (Abs | Real | Imag, DType::C64) => DType::F32,
        (Abs | Real | Imag, DType::C128) => DType::F64,
        (_, dtype) => dtype,
    }))
}

#[inline]
pub(super) fn binary(kind: Binary, [a, b]: [&TensorType; 2]) -> Result<TensorType> {
    use Binary::*;
    same_dtype(a, b)?;
    let families = match kind {
        Add | Sub | Mul | Div | Pow => NUMBER,
        FloorDiv | FloorMod | Rem | SquaredDifference | Prelu => REAL,
        Max | Min | Less | LessEqual => ORDERED,
        And | Or | Xor => BOOL | INTEGER,
        ShiftLeft | ShiftRight => INTEGER,
        Equal | NotEqual => BOOL | NUMBER | STRING,
        _ => FLOAT,
    };
    require(a, families)?;
    let dtype = match (kind, a.dtype()) {
        (Equal | NotEqual | Less | LessEqual, _) => DType::Bool,
        (Complex, DType::F32) => DType::C64,
        (Complex, DType::F64) => DType::C128,
        (Complex, other) => bail!("no complex type has parts of {other}"),
        (_, dtype) => dtype,
    };
    if a.shape() == b.shape() || b.shape().is_empty() {
        return Ok(a.with_dtype(dtype));
    }
    TensorType::new(dtype, &broadcast_shapes(a.shape(), b.shape())?)
}

pub(super) fn select([condition, a, b]: [&TensorType; 3]) -> Result<TensorType> {
    require(condition, BOOL)?;
    same_dtype(a, b)?;
    TensorType::new(a.dtype(), &broadcast_shapes(condition.shape(), &broadcast_shapes(a.shape(), b.shape())?)?)
}

pub(super) fn cast(dtype: DType, [x]: [&TensorType; 1]) -> Result<TensorType> {
    ensure!((dtype == DType::String) == (x.dtype() == DType::String), "cannot cast {} to {dtype}", x.dtype());
    Ok(x.with_dtype(dtype))
}

/// Checks that there is one scale, or one for each index along the quantized axis.
pub(super) fn fits(quantization: &Quantization, shape: &[usize]) -> Result<()> {
    if let (Some(axis), count @ 2..) = (quantization.axis(), quantization.scales().len()) {
        ensure!(shape.get(axis) == Some(&count), "{count} scales do not fit axis {axis} of shape {shape:?}");
    }
    Ok(())
}

pub(super) fn quantize(dtype: DType, quantization: &Quantization, [x]: [&TensorType; 1]) -> Result<TensorType> {
    ensure!(x.dtype() == DType::F32, "expected float32, but got {x}");
    ensure!(family(dtype) == INTEGER, "{dtype} is not an integer type");
    fits(quantization, x.shape())?;
    Ok(x.with_dtype(dtype))
}

pub(super) fn dequantize(quantization: &Quantization, [x]: [&TensorType; 1]) -> Result<TensorType> {
    require(x, INTEGER)?;
    fits(quantization, x.shape())?;
    Ok(x.with_dtype(DType::F32))
}
