//! Functions of single elements, activations and conversions.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Builder, Error, Result, Unary, Value, ensure};

use super::{CUSTOM, Definition, raw, real, stored};
use crate::flatbuffer::Field;
use crate::invocation::Invocation;
use crate::schema::{add, bucketize, div, fake_quant, gelu, leaky_relu, mul, sub};

pub const OPS: &[Definition] = &[
    real(0, "ADD", |b, c| fused(b, c, Binary::Add, add::FUSED_ACTIVATION_FUNCTION)).up_to(6),
    real(41, "SUB", |b, c| fused(b, c, Binary::Sub, sub::FUSED_ACTIVATION_FUNCTION)).up_to(5),
    real(18, "MUL", |b, c| fused(b, c, Binary::Mul, mul::FUSED_ACTIVATION_FUNCTION)).up_to(8),
    real(42, "DIV", |b, c| fused(b, c, Binary::Div, div::FUSED_ACTIVATION_FUNCTION)).up_to(2),
    real(90, "FLOOR_DIV", |b, c| b.binary(Binary::FloorDiv, &c[0], &c[1])).up_to(3),
    real(95, "FLOOR_MOD", |b, c| b.binary(Binary::FloorMod, &c[0], &c[1])).up_to(2),
    real(78, "POW", |b, c| b.pow(&c[0], &c[1])),
    real(55, "MAXIMUM", |b, c| b.maximum(&c[0], &c[1])).up_to(4),
    real(57, "MINIMUM", |b, c| b.minimum(&c[0], &c[1])).up_to(4),
    real(99, "SQUARED_DIFFERENCE", |b, c| b.binary(Binary::SquaredDifference, &c[0], &c[1])).up_to(2),
    real(156, "ATAN2", |b, c| b.binary(Binary::Atan2, &c[0], &c[1])),
    real(106, "ADD_N", |b, c| b.add_n(c.from(0))),
    real(71, "EQUAL", |b, c| b.equal(&c[0], &c[1])).up_to(5),
    real(72, "NOT_EQUAL", |b, c| b.not_equal(&c[0], &c[1])).up_to(4),
    real(58, "LESS", |b, c| b.less(&c[0], &c[1])).up_to(3),
    real(63, "LESS_EQUAL", |b, c| b.less_equal(&c[0], &c[1])).up_to(2),
    real(61, "GREATER", |b, c| b.greater(&c[0], &c[1])).up_to(3),
    real(62, "GREATER_EQUAL", |b, c| b.greater_equal(&c[0], &c[1])).up_to(3),
    raw(86, "LOGICAL_AND", |b, c| b.and(&c[0], &c[1])),
    raw(84, "LOGICAL_OR", |b, c| b.or(&c[0], &c[1])),
    raw(87, "LOGICAL_NOT", |b, c| b.not(&c[0])),
    raw(160, "BITWISE_XOR", |b, c| b.binary(Binary::Xor, &c[0], &c[1])),
    raw(161, "RIGHT_SHIFT", |b, c| b.binary(Binary::ShiftRight, &c[0], &c[1])),
    raw(64, "SELECT", |b, c| b.select_rows(&c[0], &c[1], &c[2])).up_to(4),
    raw(123, "SELECT_V2", |b, c| b.select(&c[0], &c[1], &c[2])).up_to(2),
    real(101, "ABS", |b, c| b.abs(&c[0])).up_to(5),
    real(59, "NEG", |b, c| b.neg(&c[0])),
    real(158, "SIGN", |b, c| b.unary(Unary::Sign, &c[0])).up_to(2),
    real(92, "SQUARE", |b, c| b.square(&c[0])),
    real(75, "SQRT", |b, c| b.sqrt(&c[0])).up_to(2),
    real(76, "RSQRT", |b, c| b.rsqrt(&c[0])).up_to(3),
    real(8, "FLOOR", |b, c| b.unary(Unary::Floor, &c[0])),
    real(104, "CEIL", |b, c| b.unary(Unary::Ceil, &c[0])),
    real(116, "ROUND", |b, c| b.unary(Unary::Round, &c[0])),
    real(47, "EXP", |b, c| b.exp(&c[0])).up_to(2),
    real(73, "LOG", |b, c| b.log(&c[0])).up_to(2),
    real(66, "SIN", |b, c| b.unary(Unary::Sin, &c[0])).up_to(2),
    real(108, "COS", |b, c| b.unary(Unary::Cos, &c[0])).up_to(2),
    raw(134, "REAL", |b, c| b.unary(Unary::Real, &c[0])),
    raw(133, "IMAG", |b, c| b.unary(Unary::Imag, &c[0])),
    raw(135, "COMPLEX_ABS", |b, c| b.abs(&c[0])),
    real(14, "LOGISTIC", |b, c| b.sigmoid(&c[0])).up_to(3),
    real(28, "TANH", |b, c| b.tanh(&c[0])).up_to(3),
    real(19, "RELU", |b, c| b.relu(&c[0])).up_to(3),
    real(21, "RELU6", |b, c| b.relu6(&c[0])).up_to(3),
    real(20, "RELU_N1_TO_1", |b, c| b.clamp(&c[0], -1.0, 1.0)),
    real(152, "RELU_0_TO_1", |b, c| b.clamp(&c[0], 0.0, 1.0)),
    real(98, "LEAKY_RELU", |b, c| b.leaky_relu(&c[0], c.options.get(leaky_relu::ALPHA).into())).up_to(2),
    real(54, "PRELU", |b, c| b.prelu(&c[0], &c[1])),
    real(111, "ELU", |b, c| b.unary(Unary::Elu, &c[0])),
    real(117, "HARD_SWISH", |b, c| b.unary(Unary::HardSwish, &c[0])),
    real(150, "GELU", |b, c| b.gelu(&c[0], c.options.get(gelu::APPROXIMATE))).up_to(3),
    raw(147, "BUCKETIZE", bucketize),
    stored(53, "CAST", |b, c| b.cast(&c[0], c.output_type(0)?)).up_to(10),
    stored(159, "BITCAST", |b, c| b.bitcast(&c[0], c.output_type(0)?)),
    stored(6, "DEQUANTIZE", |b, c| c.real_for_output(b, 0)).up_to(10),
    stored(114, "QUANTIZE", |b, c| c.real_for_output(b, 0)).up_to(6),
    real(80, "FAKE_QUANT", fake_quant).up_to(2),
    // Sparse tensors are expanded as they are read.
    stored(124, "DENSIFY", |_, c| Ok(c[0].clone())),
    real(CUSTOM, "NumericVerify", |b, c| b.sub(&c[0], &c[1])),
];

/// The activation fused into an op.
#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    Clamp([f32; 2]),
    Tanh,
}

impl Activation {
    pub const NONE: Activation = Activation::Clamp(Activation::UNLIMITED);
    pub const UNLIMITED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    pub fn from_code(code: i32) -> Result<Activation> {
        match code {
            0 => Ok(Activation::NONE),
            1 => Ok(Activation::Clamp([0.0, f32::INFINITY])),
            2 => Ok(Activation::Clamp([-1.0, 1.0])),
            3 => Ok(Activation::Clamp([0.0, 6.0])),
            4 => Ok(Activation::Tanh),
            _ => Err(Error::unsupported(format_args!("fused activation {code} is not supported"))),
        }
    }

    /// The activation in a field of the options.
    pub fn of(c: &Invocation, field: Field<i8>) -> Result<Activation> {
        Activation::from_code(c.options.get(field).into())
    }

    pub fn apply(self, b: &dyn Builder, x: &Value) -> Result<Value> {
        match self {
            _ if self == Activation::NONE => Ok(x.clone()),
            Activation::Clamp([low, high]) => b.unary(Unary::Clamp(low, high), x),
            Activation::Tanh => b.tanh(x),
        }
    }
}

fn fused(b: &dyn Builder, c: &Invocation, kind: Binary, activation: Field<i8>) -> Result<Value> {
    Activation::of(c, activation)?.apply(b, &b.binary(kind, &c[0], &c[1])?)
}

/// Each element's bucket is the number of boundaries at or below it.
fn bucketize(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let boundaries: Vec<f64> = c.options.numbers(bucketize::BOUNDARIES)?.map(f64::from).collect();
    let count = boundaries.len();
    let above = b.less(&b.expand_dims(&b.cast(&c[0], DType::F64)?, -1)?, &b.constant(boundaries, &[count])?)?;
    b.reduce(tensorite_graph::Reduce::Sum, &b.cast(&b.not(&above)?, DType::I32)?, &[-1], false)
}

/// Rounds to the levels of an integer type, in a range moved so that zero is one of them.
fn fake_quant(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (min, max, bits) =
        (c.options.get(fake_quant::MIN), c.options.get(fake_quant::MAX), c.size_option(fake_quant::NUM_BITS)?);
    ensure!((2..=16).contains(&bits) && min < max, "cannot cover {min} to {max} with {bits} bits");
    let steps = ((1 << bits) - 1 - i32::from(c.options.get(fake_quant::NARROW_RANGE))) as f32;
    let scale = (max - min) / steps;
    let zero = (-min / scale).clamp(0.0, steps).round();
    let (low, high) = (f64::from(-zero * scale), f64::from((steps - zero) * scale));
    let levels = b.mul_scalar(&b.add_scalar(&b.clamp(&c[0], low, high)?, -low)?, (1.0 / scale).into())?;
    let levels = b.unary(Unary::Floor, &b.add_scalar(&levels, 0.5)?)?;
    b.add_scalar(&b.mul_scalar(&levels, scale.into())?, low)
}
