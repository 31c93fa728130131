//! Ops that combine the elements along an axis.

use tensorite_buffer::DType;

use super::{Families, NUMBER, ORDERED, broadcast_shapes, has_axis, require, same_dtype};
use crate::{Reduce, Result, Shape, TensorType, bail, ensure};

fn families(kind: Reduce) -> Families {
    if matches!(kind, Reduce::Max | Reduce::Min) { ORDERED } else { NUMBER }
}

/// Checks a way of combining that is applied one element at a time.
pub(super) fn require_steps(kind: Reduce, x: &TensorType) -> Result<()> {
    ensure!(kind != Reduce::Mean, "a mean cannot be taken step by step");
    require(x, families(kind))
}

fn without(shape: &[usize], axes: &[usize]) -> Shape {
    shape.iter().enumerate().filter(|(axis, _)| !axes.contains(axis)).map(|(_, &size)| size).collect()
}

pub(super) fn reduce(kind: Reduce, axes: &[usize], [x]: [&TensorType; 1]) -> Result<TensorType> {
    require(x, families(kind))?;
    ensure!(axes.is_sorted_by(|a, b| a < b), "axes {axes:?} are not ascending and distinct");
    axes.last().map_or(Ok(()), |&axis| has_axis(x, axis))?;
    TensorType::new(x.dtype(), &without(x.shape(), axes))
}

pub(super) fn arg_reduce(axis: usize, [x]: [&TensorType; 1]) -> Result<TensorType> {
    require(x, ORDERED)?;
    has_axis(x, axis)?;
    ensure!(x.shape()[axis] > 0, "axis {axis} of {x} is empty");
    TensorType::new(DType::I64, &without(x.shape(), &[axis]))
}

pub(super) fn arg_sort(count: usize, [x]: [&TensorType; 1]) -> Result<TensorType> {
    require(x, ORDERED)?;
    let mut shape = Shape::from_slice(x.shape());
    match shape.last_mut() {
        Some(last) if count <= *last => *last = count,
        _ => bail!("cannot take {count} elements from the last axis of {x}"),
    }
    TensorType::new(DType::I64, &shape)
}

pub(super) fn scan(kind: Reduce, axis: usize, [x]: [&TensorType; 1]) -> Result<TensorType> {
    require_steps(kind, x)?;
    has_axis(x, axis)?;
    Ok(x.clone())
}

pub(super) fn along_last_axis(families: Families, [x]: [&TensorType; 1]) -> Result<TensorType> {
    require(x, families)?;
    ensure!(!x.shape().is_empty(), "expected at least one axis, but got {x}");
    Ok(x.clone())
}

pub(super) fn mat_mul(transposed: [bool; 2], [a, b]: [&TensorType; 2]) -> Result<TensorType> {
    same_dtype(a, b)?;
    require(a, NUMBER)?;
    let (shape_a, shape_b) = (a.shape(), b.shape());
    let (Some((batch_a, &[a0, a1])), Some((batch_b, &[b0, b1]))) =
        (shape_a.split_last_chunk(), shape_b.split_last_chunk())
    else {
        bail!("shapes {shape_a:?} and {shape_b:?} must each have at least two axes")
    };
    let (rows, depth_a) = if transposed[0] { (a1, a0) } else { (a0, a1) };
    let (depth_b, columns) = if transposed[1] { (b1, b0) } else { (b0, b1) };
    ensure!(depth_a == depth_b, "the inner sizes {depth_a} and {depth_b} of shapes {shape_a:?} and {shape_b:?} differ");
    let Ok(mut shape) = broadcast_shapes(batch_a, batch_b) else {
        bail!("the leading axes of shapes {shape_a:?} and {shape_b:?} do not broadcast")
    };
    shape.extend([rows, columns]);
    TensorType::new(a.dtype(), &shape)
}

pub(super) fn int4_mat_mul(inputs @ [x, weights, scales]: [&TensorType; 3]) -> Result<TensorType> {
    match (inputs.map(TensorType::dtype), inputs.map(TensorType::shape)) {
        ([DType::F32, DType::I4, DType::F32], [&[rows, depth], &[out, own_depth], &[scaled, blocks]])
            if (own_depth, scaled) == (depth, out) && depth > 0 && depth.is_multiple_of(blocks.saturating_mul(8)) =>
        {
            TensorType::new(DType::F32, &[rows, out])
        }
        _ => bail!("{x}, weights {weights} and scales {scales} do not go together"),
    }
}
