//! Ops that move elements.

use tensorite_buffer::DType;

use super::{has_axis, reduce, same_dtype};
use crate::{Error, ErrorKind, Reduce, Result, Shape, Strided, TensorType, bail, ensure};

pub(super) fn too_large() -> Error {
    Error::new(ErrorKind::Limit, "the result has too many elements")
}

pub(super) fn reinterpret(to: &TensorType, [x]: [&TensorType; 1]) -> Result<TensorType> {
    let fits = if x.dtype() == DType::String || to.dtype() == DType::String {
        x.dtype() == to.dtype() && x.count() == to.count()
    } else {
        x.count() as u64 * x.dtype().bits() as u64 == to.count() as u64 * to.dtype().bits() as u64
    };
    ensure!(fits, "cannot view {x} as {to}: their sizes differ");
    Ok(to.clone())
}

pub(super) fn strided(pattern: &Strided, [x]: [&TensorType; 1]) -> Result<TensorType> {
    let Strided { shape, strides, offset } = pattern;
    ensure!(shape.len() == strides.len(), "shape {shape:?} and strides {strides:?} differ in rank");
    let ty = TensorType::new(x.dtype(), shape)?;
    if ty.count() > 0 {
        // A checked shape's sizes add up to less than 2⁴⁹, so these sums cannot overflow.
        let reaches = || shape.iter().zip(strides).map(|(&size, &stride)| (size as i128 - 1) * stride as i128);
        let first = *offset as i128 + reaches().filter(|&reach| reach < 0).sum::<i128>();
        let last = *offset as i128 + reaches().filter(|&reach| reach > 0).sum::<i128>();
        ensure!(
            first >= 0 && last < x.count() as i128,
            "shape {shape:?} with strides {strides:?} from {offset} reaches outside {x}"
        );
    }
    Ok(ty)
}

pub(super) fn concat(axis: usize, inputs: &[&TensorType]) -> Result<TensorType> {
    let Some((first, rest)) = inputs.split_first() else { bail!("there is nothing to join") };
    has_axis(first, axis)?;
    let mut shape = Shape::from_slice(first.shape());
    for next in rest {
        same_dtype(first, next)?;
        let (a, b) = (first.shape(), next.shape());
        ensure!(
            a.len() == b.len() && a[..axis] == b[..axis] && a[axis + 1..] == b[axis + 1..],
            "shapes {a:?} and {b:?} must match on every axis but {axis}"
        );
        shape[axis] = shape[axis].checked_add(b[axis]).ok_or_else(too_large)?;
    }
    TensorType::new(first.dtype(), &shape)
}

pub(super) fn pad(amounts: &[[usize; 2]], [x, fill]: [&TensorType; 2]) -> Result<TensorType> {
    same_dtype(x, fill)?;
    ensure!(fill.count() == 1, "expected one value to fill with, but got {fill}");
    ensure!(amounts.len() == x.shape().len(), "{amounts:?} does not give two amounts for each axis of {x}");
    let padded = |(size, [before, after]): (&usize, &[usize; 2])| size.checked_add(*before)?.checked_add(*after);
    let shape: Option<Shape> = x.shape().iter().zip(amounts).map(padded).collect();
    TensorType::new(x.dtype(), &shape.ok_or_else(too_large)?)
}

fn require_indices(indices: &TensorType) -> Result<()> {
    ensure!(matches!(indices.dtype(), DType::I32 | DType::I64), "indices must be int32 or int64, but got {indices}");
    Ok(())
}

pub(super) fn gather(axis: usize, batch_dims: usize, [x, indices]: [&TensorType; 2]) -> Result<TensorType> {
    require_indices(indices)?;
    has_axis(x, axis)?;
    ensure!(batch_dims <= axis, "axis {axis} is one of the {batch_dims} batch axes");
    let (from, picks) = (x.shape(), indices.shape());
    ensure!(picks.starts_with(&from[..batch_dims]), "shapes {from:?} and {picks:?} must share {batch_dims} batch axes");
    let shape: Shape = from[..axis].iter().chain(&picks[batch_dims..]).chain(&from[axis + 1..]).copied().collect();
    TensorType::new(x.dtype(), &shape)
}

pub(super) fn gather_nd([x, indices]: [&TensorType; 2]) -> Result<TensorType> {
    require_indices(indices)?;
    let Some((&depth, leading)) = indices.shape().split_last() else { bail!("the indices cannot be a scalar") };
    ensure!(depth <= x.shape().len(), "indices of shape {:?} address more axes than {x} has", indices.shape());
    TensorType::new(x.dtype(), &leading.iter().chain(&x.shape()[depth..]).copied().collect::<Shape>())
}

pub(super) fn scatter_nd(combine: Option<Reduce>, [x, indices, updates]: [&TensorType; 3]) -> Result<TensorType> {
    same_dtype(x, updates)?;
    if let Some(kind) = combine {
        reduce::require_steps(kind, x)?;
    }
    let addressed = gather_nd([x, indices])?;
    let (wanted, given) = (addressed.shape(), updates.shape());
    ensure!(wanted == given, "the indices address shape {wanted:?}, but the updates have shape {given:?}");
    Ok(x.clone())
}

pub(super) fn update_slice([x, update, starts]: [&TensorType; 3]) -> Result<TensorType> {
    same_dtype(x, update)?;
    let rank = x.shape().len();
    let fits = update.shape().len() == rank && update.shape().iter().zip(x.shape()).all(|(part, whole)| part <= whole);
    let has_starts = starts.count() == rank && matches!(starts.dtype(), DType::I32 | DType::I64);
    ensure!(fits && has_starts, "cannot write {update} into {x} at a start of {starts}");
    Ok(x.clone())
}
