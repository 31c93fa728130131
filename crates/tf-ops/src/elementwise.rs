//! Functions of single elements.

use tensorite_graph::{Binary, Result, Unary, Value, bail};

use crate::Operand::{Bool, Float, Number, Numbers, Same};
use crate::{Definition, OpCall, one, op, per_channel};

pub const OPS: &[Definition] = &[
    op("Abs ComplexAbs", &[Number], |c| unary(c, Unary::Abs)),
    op("Neg", &[Number], |c| unary(c, Unary::Neg)),
    op("Sign", &[Number], |c| unary(c, Unary::Sign)),
    op("Square", &[Number], |c| unary(c, Unary::Square)),
    op("Ceil", &[Number], |c| round(c, Unary::Ceil)),
    op("Floor", &[Number], |c| round(c, Unary::Floor)),
    op("Round Rint", &[Number], |c| round(c, Unary::Round)),
    op("Acos", &[Float], |c| unary(c, Unary::Acos)),
    op("Acosh", &[Float], |c| unary(c, Unary::Acosh)),
    op("Asin", &[Float], |c| unary(c, Unary::Asin)),
    op("Asinh", &[Float], |c| unary(c, Unary::Asinh)),
    op("Atan", &[Float], |c| unary(c, Unary::Atan)),
    op("Atanh", &[Float], |c| unary(c, Unary::Atanh)),
    op("Cos", &[Float], |c| unary(c, Unary::Cos)),
    op("Cosh", &[Float], |c| unary(c, Unary::Cosh)),
    op("Elu", &[Float], |c| unary(c, Unary::Elu)),
    op("Erf", &[Float], |c| unary(c, Unary::Erf)),
    op("Exp", &[Float], |c| unary(c, Unary::Exp)),
    op("Expm1", &[Float], |c| unary(c, Unary::Expm1)),
    op("Log", &[Float], |c| unary(c, Unary::Log)),
    op("Log1p", &[Float], |c| unary(c, Unary::Log1p)),
    op("Reciprocal", &[Float], |c| unary(c, Unary::Reciprocal)),
    op("Rsqrt", &[Float], |c| unary(c, Unary::Rsqrt)),
    op("Sigmoid", &[Float], |c| unary(c, Unary::Sigmoid)),
    op("Sin", &[Float], |c| unary(c, Unary::Sin)),
    op("Sinh", &[Float], |c| unary(c, Unary::Sinh)),
    op("Softplus", &[Float], |c| unary(c, Unary::Softplus)),
    op("Sqrt", &[Float], |c| unary(c, Unary::Sqrt)),
    op("Tan", &[Float], |c| unary(c, Unary::Tan)),
    op("Tanh", &[Float], |c| unary(c, Unary::Tanh)),
    op("IsNan", &[Float], |c| unary(c, Unary::IsNan)),
    op("IsInf", &[Float], |c| unary(c, Unary::IsInf)),
    op("IsFinite", &[Float], |c| unary(c, Unary::IsFinite)),
    op("Erfc", &[Float], |c| one(c.b.add_scalar(&c.b.neg(&c.b.unary(Unary::Erf, c.input(0)?)?)?, 1.0))),
    op("Real", &[Float], |c| unary(c, Unary::Real)),
    op("Imag", &[Float], |c| unary(c, Unary::Imag)),
    op("Conj", &[], |c| one(c.b.conj(c.input(0)?))),
    op("Relu", &[Number], |c| one(c.b.relu(c.input(0)?))),
    op("Relu6", &[Number], |c| one(c.b.relu6(c.input(0)?))),
    op("LeakyRelu", &[Float], |c| one(c.b.leaky_relu(c.input(0)?, c.attrs.real("alpha", 0.2)))),
    op("Selu", &[Float], |c| one(c.b.selu(c.input(0)?))),
    op("Softsign", &[Float], |c| one(c.b.softsign(c.input(0)?))),
    op("ClipByValue", &[Numbers], |c| one(c.b.clip(c.input(0)?, c.input(1)?, c.input(2)?))),
    op("Cast", &[], |c| one(c.b.cast(c.input(0)?, result_type(c, "DstT")?))),
    op("Bitcast", &[], |c| one(c.b.bitcast(c.input(0)?, result_type(c, "type")?))),
    op("AddN", &[Numbers], |c| one(c.b.add_n(c.inputs))),
    op("BiasAdd", &[Number, Number], |c| one(c.b.add(c.input(0)?, &per_channel(c, c.input(1)?)?))),
    op("DivNoNan", &[Float, Float], |c| one(c.b.div_no_nan(c.input(0)?, c.input(1)?))),
    op("Add AddV2", &[Number, Number], |c| binary(c, Binary::Add)),
    op("Sub", &[Number, Number], |c| binary(c, Binary::Sub)),
    op("Mul", &[Number, Number], |c| binary(c, Binary::Mul)),
    op("Div RealDiv", &[Number, Number], |c| binary(c, Binary::Div)),
    op("FloorDiv", &[Number, Number], |c| binary(c, Binary::FloorDiv)),
    op("FloorMod", &[Number, Number], |c| binary(c, Binary::FloorMod)),
    op("Mod", &[Number, Number], |c| binary(c, Binary::Rem)),
    op("Pow", &[Number, Number], |c| binary(c, Binary::Pow)),
    op("Maximum", &[Number, Number], |c| binary(c, Binary::Max)),
    op("Minimum", &[Number, Number], |c| binary(c, Binary::Min)),
    op("SquaredDifference", &[Number, Number], |c| binary(c, Binary::SquaredDifference)),
    op("BitwiseAnd", &[Number, Number], |c| binary(c, Binary::And)),
    op("BitwiseOr", &[Number, Number], |c| binary(c, Binary::Or)),
    op("BitwiseXor", &[Number, Number], |c| binary(c, Binary::Xor)),
    op("LeftShift", &[Number, Number], |c| binary(c, Binary::ShiftLeft)),
    op("RightShift", &[Number, Number], |c| binary(c, Binary::ShiftRight)),
    op("Less", &[Number, Number], |c| binary(c, Binary::Less)),
    op("LessEqual", &[Number, Number], |c| binary(c, Binary::LessEqual)),
    op("Greater", &[Number, Number], |c| one(c.b.greater(c.input(0)?, c.input(1)?))),
    op("GreaterEqual", &[Number, Number], |c| one(c.b.greater_equal(c.input(0)?, c.input(1)?))),
    op("Equal", &[Same, Same], |c| binary(c, Binary::Equal)),
    op("NotEqual", &[Same, Same], |c| binary(c, Binary::NotEqual)),
    op("Atan2", &[Float, Float], |c| binary(c, Binary::Atan2)),
    op("Complex", &[Float, Float], |c| binary(c, Binary::Complex)),
    op("LogicalAnd", &[Bool, Bool], |c| binary(c, Binary::And)),
    op("LogicalOr", &[Bool, Bool], |c| binary(c, Binary::Or)),
    op("LogicalNot", &[Bool], |c| unary(c, Unary::Not)),
    op("Select", &[Bool, Same, Same], |c| {
        let (condition, a, b) = (c.input(0)?, c.input(1)?, c.input(2)?);
        let by_rows = a.shape().first().is_some_and(|&rows| condition.shape() == [rows]) && a.shape() == b.shape();
        one(if by_rows { c.b.select_rows(condition, a, b) } else { c.b.select(condition, a, b) })
    }),
    op("SelectV2", &[Bool, Same, Same], |c| one(c.b.select(c.input(0)?, c.input(1)?, c.input(2)?))),
];

fn unary(c: &OpCall, kind: Unary) -> Result<Vec<Value>> {
    one(c.b.unary(kind, c.input(0)?))
}

fn round(c: &OpCall, kind: Unary) -> Result<Vec<Value>> {
    if c.input(0)?.dtype().is_float() { unary(c, kind) } else { one(c.input(0).cloned()) }
}

fn binary(c: &OpCall, kind: Binary) -> Result<Vec<Value>> {
    one(c.b.binary(kind, c.input(0)?, c.input(1)?))
}

fn result_type(c: &OpCall, name: &str) -> Result<tensorite_buffer::DType> {
    let Some(dtype) = c.attrs.dtype(name) else { bail!("its {name} attribute is not a supported type") };
    Ok(dtype)
}
