//! Ops that put tensors together, or a border round one.

use std::borrow::Borrow;

use smallvec::SmallVec;

use super::arguments::axis_of;
use crate::{Builder, Op, Result, Value, ensure};

impl dyn Builder + '_ {
    /// Joins tensors, given as values or references, along an axis that they have.
    pub fn concat(&self, parts: &[impl Borrow<Value>], axis: i64) -> Result<Value> {
        let parts: SmallVec<[&Value; 4]> = parts.iter().map(Borrow::borrow).collect();
        ensure!(!parts.is_empty(), "there is nothing to join");
        let axis = axis_of(axis, parts[0].rank())?;
        if parts.len() == 1 { Ok(parts[0].clone()) } else { self.emit(Op::Concat { axis }, &parts) }
    }

    /// Joins tensors of one shape along a new axis.
    pub fn stack(&self, parts: &[impl Borrow<Value>], axis: i64) -> Result<Value> {
        let expanded = parts.iter().map(|part| {
            let (first, shape) = (parts[0].borrow().shape(), part.borrow().shape());
            ensure!(first == shape, "cannot stack shapes {first:?} and {shape:?}");
            self.expand_dims(part.borrow(), axis)
        });
        self.concat(&expanded.collect::<Result<Vec<_>>>()?, axis)
    }

    /// Adds the amounts before and after each axis, filled with the only element of `value`, or with zero.
    pub fn pad(&self, x: &Value, amounts: &[[usize; 2]], value: Option<&Value>) -> Result<Value> {
        ensure!(amounts.len() == x.rank(), "cannot pad shape {:?} by {amounts:?}: the ranks differ", x.shape());
        if amounts.iter().all(|amount| *amount == [0, 0]) {
            return Ok(x.clone());
        }
        let value = value.map_or_else(|| self.zeros(x.dtype(), &[]), |value| self.as_scalar(value))?;
        self.emit(Op::Pad(amounts.into()), &[x, &value])
    }

    /// Pads with a mirror image. A `symmetric` one repeats the edge; otherwise the edge is the mirror.
    pub fn mirror_pad(&self, x: &Value, amounts: &[[usize; 2]], symmetric: bool) -> Result<Value> {
        ensure!(amounts.len() == x.rank(), "cannot pad shape {:?} by {amounts:?}: the ranks differ", x.shape());
        let skip = usize::from(!symmetric);
        let mut y = x.clone();
        for (axis, (&size, &[before, after])) in (0..).zip(x.shape().iter().zip(amounts)) {
            if before == 0 && after == 0 {
                continue;
            }
            let most = size.saturating_sub(skip);
            ensure!(
                before.max(after) <= most,
                "axis {axis} of shape {:?} can be mirrored by {most} at most",
                x.shape()
            );
            let mirror = |start, length| self.reverse(&self.narrow(&y, axis, start, length)?, &[axis]);
            y = self.concat(&[&mirror(skip, before)?, &y, &mirror(most - after, after)?], axis)?;
        }
        Ok(y)
    }

    /// Puts `factor - 1` copies of the only element of `value`, or zeros, between neighbours along each axis.
    pub fn dilate(&self, x: &Value, factors: &[usize], value: Option<&Value>) -> Result<Value> {
        let valid = factors.len() == x.rank() && !factors.contains(&0);
        ensure!(valid, "cannot dilate shape {:?} by {factors:?}", x.shape());
        let mut y = x.clone();
        for (axis, &factor) in factors.iter().enumerate().filter(|&(axis, &factor)| factor > 1 && x.shape()[axis] > 1) {
            let mut shape = crate::Shape::from_slice(y.shape());
            let rows =
                self.with_shape(&y, &[shape[..=axis].iter().product(), 1, shape[axis + 1..].iter().product()])?;
            let spaced = self.pad(&rows, &[[0, 0], [0, factor - 1], [0, 0]], value)?;
            shape[axis] = super::arguments::times(shape[axis], factor)?;
            y = self.narrow(&self.with_shape(&spaced, &shape)?, axis as i64, 0, shape[axis] - (factor - 1))?;
        }
        Ok(y)
    }
}
