//! Ops that make tensors from a description.

use std::collections::HashMap;
use std::f64::consts::TAU;

use fastrand::Rng;
use tensorite_buffer::DType;
use tensorite_graph::compose::dims_of;
use tensorite_graph::{Array, Reduce, Result, TensorType, Value, ensure};

use super::{Call, Table, cast, one};

pub const OPS: Table = &[
    ("Fill", |c| {
        let value = c.input(1)?;
        one(c.b.fill(&cast(c.b, value, c.attrs.dtype("T").unwrap_or(value.dtype()))?, &c.sizes(0)?))
    }),
    ("Zeros", |c| one(c.b.zeros(c.dtype("T"), &c.sizes(0)?))),
    ("Ones", |c| one(c.b.full(1.0, c.dtype("T"), &c.sizes(0)?))),
    ("ZerosLike", |c| one(c.b.zeros_like(c.input(0)?))),
    ("OnesLike", |c| one(c.b.ones_like(c.input(0)?))),
    ("LinSpace", |c| one(c.b.linspace(c.real(0)?, c.real(1)?, c.size(2)?, DType::F32))),
    ("Range", |c| {
        let dtype = c.attrs.dtype("Tidx").unwrap_or(c.input(0)?.dtype());
        if (c.real(1)? - c.real(0)?) * c.real(2)? < 0.0 {
            return one(c.b.zeros(dtype, &[0]));
        }
        let operand = |index| cast(c.b, c.input(index)?, dtype);
        one(c.b.range(&operand(0)?, &operand(1)?, &operand(2)?))
    }),
    ("OneHot", |c| {
        let value = |index, default| match c.inputs.get(index) {
            Some(value) => cast(c.b, value, c.attrs.dtype("T").unwrap_or(value.dtype())),
            None => c.b.scalar(default, c.attrs.dtype("T").unwrap_or(DType::I32)),
        };
        one(c.b.one_hot(&c.indices(0)?, c.size(1)?, &value(2, 1.0)?, &value(3, 0.0)?, c.attrs.int("axis", -1)))
    }),
    ("RandomUniform", |c| {
        let (low, high) = (c.attrs.real("minval", 0.0), c.attrs.real("maxval", 1.0));
        one(random(c, &c.sizes(0)?, c.dtype("dtype"), &|rng| low + (high - low) * uniform(rng)))
    }),
    ("RandomUniformInt", |c| {
        let bound = |index, name| if c.inputs.len() > 2 { c.int(index) } else { Ok(c.attrs.int(name, 0)) };
        let (low, high) = (bound(1, "minval")?, bound(2, "maxval")?);
        ensure!(low < high, "there are no integers from {low} up to {high}");
        one(random(c, &c.sizes(0)?, DType::I32, &|rng| rng.i64(low..high) as f64))
    }),
    ("RandomStandardNormal", |c| one(random(c, &c.sizes(0)?, c.dtype("dtype"), &normal))),
    ("TruncatedNormal", |c| {
        let (mean, deviation) = (c.attrs.real("means", 0.0), c.attrs.real("stddev", 1.0));
        let truncated =
            |rng: &mut Rng| std::iter::repeat_with(|| normal(rng)).find(|value| value.abs() <= 2.0).unwrap_or(0.0);
        one(random(c, &c.sizes(0)?, c.dtype("dtype"), &|rng| mean + deviation * truncated(rng)))
    }),
    ("Multinomial", |c| {
        let ([rows, classes], samples) = (dims_of(c.input(0)?, "the logits")?, c.size(1)?);
        ensure!(classes > 0, "there are no classes to draw from");
        // A draw is the number of running totals that a uniform number reaches, the last total aside.
        let totals = c.b.cumsum(&c.b.softmax(&c.float(0)?, -1)?, -1, false, false)?;
        let totals = c.b.expand_dims(&c.b.narrow(&totals, 1, 0, classes - 1)?, 1)?;
        let reached = c.b.less_equal(&totals, &random(c, &[rows, samples, 1], DType::F32, &uniform)?)?;
        one(c.b.reduce(Reduce::Sum, &c.to_i32(&reached)?, &[2], false))
    }),
];

/// In `[0, 1)`, even once it is rounded to `f32`.
fn uniform(rng: &mut Rng) -> f64 {
    f64::from(rng.u32(..1 << 24)) / f64::from(1 << 24)
}

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - uniform(rng)).ln()).sqrt() * (TAU * uniform(rng)).cos()
}

/// Ops with a seed give the same numbers after every reset.
fn random(c: &Call, shape: &[usize], dtype: DType, draw: &dyn Fn(&mut Rng) -> f64) -> Result<Value> {
    #[derive(Default)]
    struct Generators(HashMap<u64, Rng>);

    let seed = (c.attrs.int("seed", 0) as u64).rotate_left(32) ^ c.attrs.int("seed2", 0) as u64;
    let mut state = c.b.state()?;
    let start = || if seed == 0 { Rng::new() } else { Rng::with_seed(seed) };
    let rng = state.store::<Generators>().0.entry(seed).or_insert_with(start);
    let mut array = Array::zeros(TensorType::new(DType::F64, shape)?)?;
    array.bytes_mut()?.as_chunks_mut().0.fill_with(|| draw(rng).to_ne_bytes());
    drop(state);
    cast(c.b, &array.into(), dtype)
}
