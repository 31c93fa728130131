//! Layers that join several inputs.

use tensorite_buffer::DType;
use tensorite_graph::compose::axis_of;
use tensorite_graph::{Binary, Reduce, Result, Value, bail, element_count, ensure};

use super::class::{Class, Forward, LayerCall, Masking};
use crate::ops::promote;

const fn merging(names: &'static str, run: Forward) -> Class {
    Class::new(names, run).masking(Masking::Combines)
}

pub const CLASSES: &[Class] = &[
    merging("Add", |c| combine(c, Binary::Add, c.inputs)),
    merging("Subtract", |c| combine(c, Binary::Sub, c.inputs)),
    merging("Multiply", |c| combine(c, Binary::Mul, c.inputs)),
    merging("Maximum", |c| combine(c, Binary::Max, c.inputs)),
    merging("Minimum", |c| combine(c, Binary::Min, c.inputs)),
    merging("Average", |c| {
        c.b.mul_scalar(&c.b.cast(&combine(c, Binary::Add, c.inputs)?, DType::F32)?, 1.0 / c.inputs.len() as f64)
    }),
    Class::new("Concatenate", |c| c.b.concat(&promote(c.b, c.inputs)?, c.config.int("axis", -1)?))
        .masking(Masking::Joins),
    Class::new("Dot", dot),
];

/// Operands of lower rank get axes of size 1 after their batch axis.
fn combine(c: &LayerCall, kind: Binary, operands: &[Value]) -> Result<Value> {
    let rank = operands.iter().map(Value::rank).max().unwrap_or(0);
    let mut aligned = promote(c.b, operands)?.into_iter().map(|x| match x.shape() {
        [batch, rest @ ..] => c.b.with_shape(&x, &[&[*batch], &vec![1; rank - x.rank()][..], rest].concat()),
        [] => Ok(x),
    });
    let first = aligned.next().unwrap_or(Ok(Value::Absent))?;
    aligned.try_fold(first, |result, x| c.b.binary(kind, &result, &x?))
}

/// A step counts in Keras 3 if it counts in any input, and otherwise if it counts in all.
pub fn combine_masks(c: &LayerCall) -> Result<Value> {
    let masks: Vec<Value> =
        c.masks.iter().filter_map(Value::present).map(|mask| c.b.cast(mask, DType::Bool)).collect::<Result<_>>()?;
    combine(c, if c.dialect.is_keras3() { Binary::Or } else { Binary::And }, &masks)
}

pub fn join_masks(c: &LayerCall) -> Result<Value> {
    let spread = |(x, mask): (&Value, &Value)| match mask.present() {
        None => c.b.full(1.0, DType::Bool, x.shape()),
        Some(mask) if mask.rank() < x.rank() => {
            c.b.broadcast_to(&c.b.expand_dims(&c.b.cast(mask, DType::Bool)?, -1)?, x.shape())
        }
        Some(mask) => c.b.cast(mask, DType::Bool),
    };
    let masks: Vec<Value> = c.inputs.iter().zip(c.masks).map(spread).collect::<Result<_>>()?;
    let joined = c.b.concat(&masks, c.config.int("axis", -1)?)?;
    c.b.reduce(if c.dialect.is_keras3() { Reduce::Max } else { Reduce::Min }, &joined, &[-1], false)
}

/// Sums products along one axis of each input, separately for each item of the batch.
fn dot(c: &LayerCall) -> Result<Value> {
    let axes = c.config.ints("axes", &[-1])?;
    let ([left, right], Some(&first), Some(&last)) = (c.inputs, axes.first(), axes.last()) else {
        bail!("it needs two inputs and their axes");
    };
    // Gives the operand as `[batch, the other axes, the summed axis]`, and those other axes.
    let matrices = |x: &Value, axis: i64| {
        ensure!(axis_of(axis, x.rank())? > 0, "it cannot sum along the batch axis");
        let mut x = c.b.move_axis(&c.b.cast(x, DType::F32)?, axis, -1)?;
        if c.config.flag("normalize", false) {
            x = c.b.l2_normalize(&x, &[-1], if c.dialect.is_keras3() { 1e-12 } else { 1e-7 })?;
        }
        let (shape, rank) = (x.shape(), x.rank());
        let others = shape[1..rank - 1].to_vec();
        Ok((c.b.with_shape(&x, &[shape[0], element_count(&others)?, shape[rank - 1]])?, others))
    };
    let ((left, rows), (right, columns)) = (matrices(left, first)?, matrices(right, last)?);
    let products = c.b.matmul(&left, &right, false, true)?;
    let others = if rows.is_empty() && columns.is_empty() { vec![1] } else { [rows, columns].concat() };
    c.b.with_shape(&products, &[&products.shape()[..1], &others].concat())
}
