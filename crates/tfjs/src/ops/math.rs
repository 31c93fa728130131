//! Arithmetic, reductions, matrices and Fourier transforms.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Reduce, Result, Unary, Value, ensure};

use super::{Call, Table, cast, neural, one, promote};

pub const ELEMENTWISE: Table = &[
    ("Abs ComplexAbs", |c| exact(c, Unary::Abs)),
    ("Neg", |c| exact(c, Unary::Neg)),
    ("Sign", |c| exact(c, Unary::Sign)),
    ("Square", |c| exact(c, Unary::Square)),
    ("Ceil", |c| round(c, Unary::Ceil)),
    ("Floor", |c| round(c, Unary::Floor)),
    ("Round Rint", |c| round(c, Unary::Round)),
    ("Acos", |c| float(c, Unary::Acos)),
    ("Acosh", |c| float(c, Unary::Acosh)),
    ("Asin", |c| float(c, Unary::Asin)),
    ("Asinh", |c| float(c, Unary::Asinh)),
    ("Atan", |c| float(c, Unary::Atan)),
    ("Atanh", |c| float(c, Unary::Atanh)),
    ("Cos", |c| float(c, Unary::Cos)),
    ("Cosh", |c| float(c, Unary::Cosh)),
    ("Elu", |c| float(c, Unary::Elu)),
    ("Erf", |c| float(c, Unary::Erf)),
    ("Erfc", |c| one(c.b.add_scalar(&c.b.neg(&c.b.unary(Unary::Erf, &c.float(0)?)?)?, 1.0))),
    ("Exp", |c| float(c, Unary::Exp)),
    ("Expm1", |c| float(c, Unary::Expm1)),
    ("Log", |c| float(c, Unary::Log)),
    ("Log1p", |c| float(c, Unary::Log1p)),
    ("Reciprocal", |c| float(c, Unary::Reciprocal)),
    ("Rsqrt", |c| float(c, Unary::Rsqrt)),
    ("Sigmoid", |c| float(c, Unary::Sigmoid)),
    ("Sin", |c| float(c, Unary::Sin)),
    ("Sinh", |c| float(c, Unary::Sinh)),
    ("Softplus", |c| float(c, Unary::Softplus)),
    ("Sqrt", |c| float(c, Unary::Sqrt)),
    ("Tan", |c| float(c, Unary::Tan)),
    ("Tanh", |c| float(c, Unary::Tanh)),
    ("IsNan", |c| float(c, Unary::IsNan)),
    ("IsInf", |c| float(c, Unary::IsInf)),
    ("IsFinite", |c| float(c, Unary::IsFinite)),
    ("Real", |c| one(cast(c.b, c.input(0)?, DType::F32))),
    ("Imag", |c| one(c.b.unary(Unary::Imag, &cast(c.b, c.input(0)?, DType::C64)?))),
    ("Complex", |c| one(c.b.binary(Binary::Complex, &c.float(0)?, &c.float(1)?))),
    ("Relu", |c| one(c.b.relu(&c.number(0)?))),
    ("Relu6", |c| one(c.b.relu6(&c.number(0)?))),
    ("LeakyRelu", |c| one(c.b.leaky_relu(&c.float(0)?, c.attrs.real("alpha", 0.2)))),
    ("Prelu", |c| one(c.b.prelu(&c.float(0)?, &c.float(1)?))),
    ("Selu", |c| one(c.b.selu(&c.float(0)?))),
    ("Softsign", |c| one(c.b.softsign(&c.float(0)?))),
    ("ClipByValue", |c| {
        let (x, low, high) = (c.number(0)?, c.input(1)?, c.input(2)?);
        if [low, high].iter().all(|bound| bound.is_known() && bound.count() == 1) {
            return one(c.b.clamp(&x, low.item()?, high.item()?));
        }
        one(c.b.clip(&x, &cast(c.b, low, x.dtype())?, &cast(c.b, high, x.dtype())?))
    }),
    ("Cast", |c| match c.attrs.dtype("DstT") {
        Some(dtype) => one(cast(c.b, c.input(0)?, dtype)),
        None => tensorite_graph::bail!("TF.js has no type for its DstT attribute"),
    }),
    ("Add AddV2", |c| binary(c, Binary::Add)),
    ("AddN", |c| one(c.b.add_n(&promote(c.b, c.inputs)?))),
    ("BiasAdd", |c| {
        let (x, bias) = c.pair(0)?;
        one(c.b.add(&x, &neural::per_channel(c, &bias)?))
    }),
    ("Sub", |c| binary(c, Binary::Sub)),
    ("Mul", |c| binary(c, Binary::Mul)),
    ("Div RealDiv", |c| binary(c, if c.pair(0)?.0.dtype().is_integer() { Binary::FloorDiv } else { Binary::Div })),
    ("DivNoNan", |c| one(c.b.div_no_nan(&c.float(0)?, &c.float(1)?))),
    ("FloorDiv", |c| binary(c, Binary::FloorDiv)),
    ("Mod FloorMod", |c| binary(c, Binary::FloorMod)),
    ("Pow", |c| binary(c, Binary::Pow)),
    ("Maximum", |c| binary(c, Binary::Max)),
    ("Minimum", |c| binary(c, Binary::Min)),
    ("SquaredDifference", |c| binary(c, Binary::SquaredDifference)),
    ("Atan2", |c| one(c.b.binary(Binary::Atan2, &c.float(0)?, &c.float(1)?))),
    ("Equal", |c| binary(c, Binary::Equal)),
    ("NotEqual", |c| binary(c, Binary::NotEqual)),
    ("Less", |c| binary(c, Binary::Less)),
    ("LessEqual", |c| binary(c, Binary::LessEqual)),
    ("Greater", |c| one(c.pair(0).and_then(|(a, b)| c.b.greater(&a, &b)))),
    ("GreaterEqual", |c| one(c.pair(0).and_then(|(a, b)| c.b.greater_equal(&a, &b)))),
    ("LogicalAnd", |c| one(c.b.and(&c.flags(0)?, &c.flags(1)?))),
    ("LogicalOr", |c| one(c.b.or(&c.flags(0)?, &c.flags(1)?))),
    ("LogicalNot", |c| one(c.b.not(&c.flags(0)?))),
    ("BitwiseAnd", |c| binary(c, Binary::And)),
    ("Select", |c| {
        let (condition, (a, b)) = (c.flags(0)?, c.pair(1)?);
        let by_rows = a.shape().first().is_some_and(|&rows| condition.shape() == [rows]) && a.shape() == b.shape();
        one(if by_rows { c.b.select_rows(&condition, &a, &b) } else { c.b.select(&condition, &a, &b) })
    }),
    ("SelectV2", |c| one(c.pair(1).and_then(|(a, b)| c.b.select(&c.flags(0)?, &a, &b)))),
];

pub const AGGREGATES: Table = &[
    ("Sum", |c| reduce(c, Reduce::Sum, &c.number(0)?)),
    ("Prod", |c| reduce(c, Reduce::Product, &c.number(0)?)),
    ("Mean", |c| reduce(c, Reduce::Mean, &c.float(0)?)),
    ("Max", |c| reduce(c, Reduce::Max, c.input(0)?)),
    ("Min", |c| reduce(c, Reduce::Min, c.input(0)?)),
    ("Any", |c| reduce(c, Reduce::Max, &c.flags(0)?)),
    ("All", |c| reduce(c, Reduce::Min, &c.flags(0)?)),
    ("EuclideanNorm", |c| one(c.b.norm(&c.float(0)?, 2.0, &c.ints(1)?, c.attrs.flag("keep_dims")))),
    ("ArgMax", |c| one(c.to_i32(&c.b.arg_max(&c.number(0)?, c.int(1)?)?))),
    ("ArgMin", |c| one(c.to_i32(&c.b.arg_min(&c.number(0)?, c.int(1)?)?))),
    ("Cumsum", |c| scan(c, Reduce::Sum)),
    ("Cumprod", |c| scan(c, Reduce::Product)),
    ("TopKV2", |c| {
        c.b.top_k(c.input(0)?, c.size(1)?).and_then(|(values, indices)| Ok(vec![values, c.to_i32(&indices)?]))
    }),
    ("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", |c| one(matmul(c, None))),
    ("_FusedMatMul", |c| neural::fused(c, &|bias| matmul(c, bias))),
    ("Einsum", |c| one(c.b.einsum(&String::from_utf8_lossy(c.attrs.bytes("equation")), &promote(c.b, c.inputs)?))),
    ("MatrixBandPart", |c| one(c.b.band_part(c.input(0)?, c.int(1)?, c.int(2)?))),
    ("FFT", |c| one(c.b.fft(&c.float(0)?, false))),
    ("IFFT", |c| one(c.b.fft(&c.float(0)?, true))),
    ("RFFT", |c| one(c.b.rfft(&c.float(0)?, fft_length(c, |given| given)?))),
    ("IRFFT", |c| one(c.b.irfft(c.input(0)?, fft_length(c, |given| 2 * given.saturating_sub(1))?))),
];

fn exact(c: &Call, kind: Unary) -> Result<Vec<Value>> {
    one(c.b.unary(kind, &c.number(0)?))
}

fn float(c: &Call, kind: Unary) -> Result<Vec<Value>> {
    one(c.b.unary(kind, &c.float(0)?))
}

fn round(c: &Call, kind: Unary) -> Result<Vec<Value>> {
    if c.input(0)?.dtype().is_float() { float(c, kind) } else { one(c.number(0)) }
}

fn binary(c: &Call, kind: Binary) -> Result<Vec<Value>> {
    let (a, b) = c.pair(0)?;
    if a.dtype() == DType::Bool && !matches!(kind, Binary::Equal | Binary::NotEqual) {
        return one(c.b.binary(kind, &c.number(0)?, &c.number(1)?));
    }
    one(c.b.binary(kind, &a, &b))
}

fn reduce(c: &Call, kind: Reduce, x: &Value) -> Result<Vec<Value>> {
    one(c.b.reduce(kind, x, &c.ints(1)?, c.attrs.flag("keep_dims")))
}

fn scan(c: &Call, kind: Reduce) -> Result<Vec<Value>> {
    one(c.b.scan(kind, &c.number(0)?, c.int(1)?, c.attrs.flag("exclusive"), c.attrs.flag("reverse")))
}

fn matmul(c: &Call, bias: Option<&Value>) -> Result<Value> {
    let (a, b) = c.pair(0)?;
    let transpose_a = c.attrs.flag("transpose_a") || c.attrs.flag("adj_x");
    let transpose_b = c.attrs.flag("transpose_b") || c.attrs.flag("adj_y");
    // Fixed weights make it a fully connected layer, which the planner packs once.
    if !a.is_known() && a.rank() >= 2 && b.is_known() && b.rank() == 2 && !transpose_a {
        let weights = if transpose_b { b } else { c.b.transpose(&b, &[1, 0])? };
        return c.b.fully_connected(&a, &weights, bias);
    }
    c.b.add_bias(&c.b.matmul(&a, &b, transpose_a, transpose_b)?, bias)
}

/// The length that the second operand gives, or the one that the first operand's last axis implies.
fn fft_length(c: &Call, implied: fn(usize) -> usize) -> Result<usize> {
    let shape = c.input(0)?.shape();
    ensure!(!shape.is_empty(), "a scalar has no Fourier transform");
    if c.inputs.len() > 1 { c.size(1) } else { Ok(implied(shape[shape.len() - 1])) }
}
