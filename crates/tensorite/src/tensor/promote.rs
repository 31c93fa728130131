//! Which type an op works in, and how operands get there.

use std::borrow::Cow;

use tensorite_graph::{Array, Value, bail, ensure};

use super::arguments::Either;
use super::{Operand, ops};
use crate::{Buffer, DType, Result, Scalar, Tensor};

/// The type in which two tensors meet in an op.
///
/// The kinds rank as bool, integer, float, complex, and the operand of the higher kind decides, so `i64` with `f16`
/// gives `f16`. Within a kind the result is the smallest type that holds both; `u64` with a signed integer gives
/// `f64`. Packed integers count as `i8` or `u8`. Strings meet only strings.
///
/// ```
/// # use tensorite::*;
/// assert_eq!(promote(DType::U8, DType::I8)?, DType::I16);
/// assert_eq!(promote(DType::I32, DType::F32)?, DType::F32);
/// assert_eq!(promote(DType::F16, DType::BF16)?, DType::F32);
/// # Ok::<(), Error>(())
/// ```
#[inline]
pub fn promote(a: DType, b: DType) -> Result<DType> {
    if a == b { Ok(unpacked(a)) } else { promote_unlike(unpacked(a), unpacked(b)) }
}

fn promote_unlike(a: DType, b: DType) -> Result<DType> {
    use DType::*;
    ensure!(a != String && b != String, "cannot combine {a} with {b}");
    let (low, high) = if (kind(a), a.bits()) <= (kind(b), b.bits()) { (a, b) } else { (b, a) };
    Ok(match (low, high) {
        (F64, C64) => C128,
        _ if low == high || kind(low) != kind(high) => high,
        (F16 | BF16, F16 | BF16) => F32,
        (F8E4M3 | F8E5M2, F8E4M3 | F8E5M2) => F16,
        _ if low.is_signed() == high.is_signed() || (high.is_signed() && high.bits() > low.bits()) => high,
        _ => match high.bits() {
            8 => I16,
            16 => I32,
            32 => I64,
            _ => F64,
        },
    })
}

fn kind(dtype: DType) -> u8 {
    u8::from(dtype.is_integer()) + 2 * u8::from(dtype.is_float()) + 3 * u8::from(dtype.is_complex())
}

/// The type in which a tensor meets a plain number, which has a kind but no width.
pub(crate) fn promote_number(dtype: DType, number: Scalar) -> Result<DType> {
    let own = match number {
        Scalar::Bool(_) => DType::Bool,
        Scalar::Int(_) | Scalar::UInt(_) => DType::I32,
        Scalar::Float(_) => DType::F32,
        Scalar::Complex(_) => DType::C64,
    };
    if kind(own) <= kind(dtype) && dtype != DType::String { Ok(unpacked(dtype)) } else { promote(dtype, own) }
}

/// Packed integers as bytes; any other type as it is.
#[inline]
pub(super) fn unpacked(dtype: DType) -> DType {
    match dtype {
        DType::I4 | DType::I2 => DType::I8,
        DType::U4 => DType::U8,
        other => other,
    }
}

/// The type for arithmetic: as in TF.js, bools count as `i32`.
#[inline]
pub(super) fn numeric(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::I32 } else { unpacked(dtype) }
}

/// The type for functions whose results have fractions.
#[inline]
pub(super) fn fractional(dtype: DType) -> DType {
    if kind(dtype) >= 2 { dtype } else { DType::F32 }
}

/// The type for sums and products of many elements.
pub(super) fn accumulating(dtype: DType) -> DType {
    match dtype {
        _ if kind(dtype) >= 2 => dtype,
        _ if dtype.is_signed() || dtype == DType::Bool => DType::I64,
        _ => DType::U64,
    }
}

pub(super) fn integer_of(number: Scalar) -> Option<i128> {
    match number {
        Scalar::Int(value) => Some(value.into()),
        Scalar::UInt(value) => Some(value.into()),
        _ => None,
    }
}

/// Whether `dtype` can hold `number`, if both are integers.
pub(super) fn holds(dtype: DType, number: Scalar) -> bool {
    integer_of(number).zip(dtype.integer_range()).is_none_or(|(value, (low, high))| (low..=high).contains(&value))
}

/// A number with rank 0. An integer that the type cannot hold is an error, since wrapping it would go unseen.
pub(crate) fn scalar(number: Scalar, dtype: DType) -> Result<Value> {
    if !holds(dtype, number) {
        bail!("{number} does not fit in {dtype}; cast the tensor to a wider type first");
    }
    let mut buffer = Buffer::zeros(dtype, 1)?;
    match (number, dtype) {
        (Scalar::Float(value), DType::F32) => buffer.as_mut_slice()?[0] = value as f32,
        _ => buffer.put(0, number)?,
    }
    Ok(Array::new(buffer, &[])?.into())
}

impl Tensor {
    /// The data as `dtype`, borrowed if it has that type already.
    #[inline]
    pub(super) fn value_as(&self, dtype: DType) -> Result<Cow<'_, Value>> {
        let value = self.value()?;
        Ok(if value.dtype() == dtype { Cow::Borrowed(value) } else { Cow::Owned(ops().cast(value, dtype)?) })
    }

    /// Applies `op` in the type that `rule` picks for this tensor's.
    #[inline]
    pub(super) fn apply(&self, rule: fn(DType) -> DType, op: impl FnOnce(&Value) -> Result<Value>) -> Result<Tensor> {
        op(&*self.value_as(rule(self.dtype()))?).map(Tensor::from_value)
    }

    /// Applies `op` in the type that `rule` picks for the one where both operands meet.
    #[inline]
    pub(super) fn combine(
        &self,
        other: &Operand<'_>,
        rule: fn(DType) -> DType,
        op: impl FnOnce(&Value, &Value) -> Result<Value>,
    ) -> Result<Tensor> {
        self.value()?;
        self.combine_as(other, rule(other.meet(self.dtype())?), op)
    }

    #[inline]
    pub(super) fn combine_as(
        &self,
        other: &Operand<'_>,
        dtype: DType,
        op: impl FnOnce(&Value, &Value) -> Result<Value>,
    ) -> Result<Tensor> {
        op(&*self.value_as(dtype)?, &*other.value_as(dtype)?).map(Tensor::from_value)
    }

    /// Applies an op that only moves elements, so it keeps even a packed type, and per-tensor quantization.
    pub(super) fn rearrange(&self, op: impl FnOnce(&Value) -> Result<Value>) -> Result<Tensor> {
        self.sibling(op(&*self.value_as(unpacked(self.dtype()))?)?)
    }

    /// A tensor of elements taken from this one.
    pub(super) fn sibling(&self, value: Value) -> Result<Tensor> {
        let value = if value.dtype() == self.dtype() { value } else { ops().cast(&value, self.dtype())? };
        Ok(Tensor::from_parts(value, self.quantization.clone().filter(|quantization| quantization.axis().is_none())))
    }
}

impl Operand<'_> {
    /// The type in which this meets a tensor of `dtype`.
    #[inline]
    pub(super) fn meet(&self, dtype: DType) -> Result<DType> {
        match &self.0 {
            Either::Tensor(tensor) => promote(dtype, tensor.dtype()),
            Either::Number(number) => promote_number(dtype, *number),
        }
    }

    #[inline]
    pub(super) fn value_as(&self, dtype: DType) -> Result<Cow<'_, Value>> {
        match &self.0 {
            Either::Tensor(tensor) => tensor.value_as(dtype),
            Either::Number(number) => scalar(*number, dtype).map(Cow::Owned),
        }
    }
}

/// The tensors' data in the type where they all meet.
pub(super) fn promote_all<'a>(tensors: impl Iterator<Item = &'a Tensor> + Clone) -> Result<Vec<Cow<'a, Value>>> {
    let Some(first) = tensors.clone().next() else { return Ok(Vec::new()) };
    let dtype = tensors.clone().try_fold(first.dtype(), |dtype, tensor| promote(dtype, tensor.dtype()))?;
    tensors.map(|tensor| tensor.value_as(dtype)).collect()
}
