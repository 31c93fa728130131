//! TF.js converts operands where TensorFlow would refuse them.

use tensorite_buffer::{CastMode, DType};
use tensorite_graph::{Builder, Result, Unary, Value};
use tensorite_tf_ops::{Definition, OpCall, Operand};

/// Converts as TF.js does: integers wrap, and a complex number loses its imaginary part.
pub fn cast(b: &dyn Builder, x: &Value, dtype: DType) -> Result<Value> {
    if x.dtype().is_complex() && !dtype.is_complex() {
        return cast(b, &b.unary(Unary::Real, x)?, dtype);
    }
    let wraps = x.dtype().is_float() && dtype.is_integer();
    b.cast_with(x, dtype, if wraps { CastMode::Wrap } else { CastMode::Default })
}

/// The widest of some types: bool, then int32, float32 and complex64.
fn widest<'a>(operands: impl IntoIterator<Item = &'a Value>) -> DType {
    let width = |dtype: &DType| (*dtype == DType::String, dtype.is_complex(), dtype.is_float(), dtype.is_integer());
    operands.into_iter().map(Value::dtype).max_by_key(width).unwrap_or(DType::F32)
}

/// Converts tensors to the widest of their types.
pub fn promote<'a>(b: &dyn Builder, operands: impl IntoIterator<Item = &'a Value> + Clone) -> Result<Vec<Value>> {
    let dtype = widest(operands.clone());
    operands.into_iter().map(|x| cast(b, x, dtype)).collect()
}

/// The type for an operand of this kind, whose own type, or else its group's widest, is `dtype`.
fn promoted(kind: Operand, dtype: DType) -> DType {
    match kind {
        Operand::Float if !dtype.is_complex() => DType::F32,
        Operand::Number if dtype == DType::Bool => DType::I32,
        Operand::Index => DType::I32,
        Operand::Bool => DType::Bool,
        _ => dtype,
    }
}

/// Runs an op, after converting its operands to what it needs.
pub fn apply(op: &Definition, c: &OpCall) -> Result<Vec<Value>> {
    let kinds = || c.inputs.iter().enumerate().map(|(index, x)| (op.operand(index), x));
    let common = widest(kinds().filter(|(kind, _)| matches!(kind, Operand::Number | Operand::Same)).map(|(_, x)| x));
    let target = |kind, x: &Value| match kind {
        Operand::Number | Operand::Same => promoted(kind, common),
        _ => promoted(kind, x.dtype()),
    };
    if kinds().all(|(kind, x)| target(kind, x) == x.dtype()) {
        return (op.lower)(c);
    }
    let inputs = kinds().map(|(kind, x)| cast(c.b, x, target(kind, x))).collect::<Result<Vec<_>>>()?;
    (op.lower)(&OpCall { inputs: &inputs, ..*c })
}

/// Single operands, converted as [`apply`] would.
pub trait Promoting {
    /// An operand as `f32`, unless it is complex.
    fn float(&self, index: usize) -> Result<Value>;
    /// An operand with `bool` as `i32`.
    fn number(&self, index: usize) -> Result<Value>;
    /// An operand as `i32`.
    fn indices(&self, index: usize) -> Result<Value>;
    /// Two consecutive operands in their common type.
    fn pair(&self, first: usize) -> Result<(Value, Value)>;
}

fn converted(c: &OpCall, index: usize, kind: Operand) -> Result<Value> {
    let x = c.input(index)?;
    cast(c.b, x, promoted(kind, x.dtype()))
}

impl Promoting for OpCall<'_> {
    fn float(&self, index: usize) -> Result<Value> {
        converted(self, index, Operand::Float)
    }

    fn number(&self, index: usize) -> Result<Value> {
        converted(self, index, Operand::Number)
    }

    fn indices(&self, index: usize) -> Result<Value> {
        converted(self, index, Operand::Index)
    }

    fn pair(&self, first: usize) -> Result<(Value, Value)> {
        let (a, b) = (self.input(first)?, self.input(first + 1)?);
        let dtype = widest([a, b]);
        Ok((cast(self.b, a, dtype)?, cast(self.b, b, dtype)?))
    }
}
