//! Ops that combine or order the elements along an axis.

use tensorite_buffer::DType;

use super::arguments::{axes_of, axis_of};
use crate::{Binary, Builder, Op, Reduce, Result, Shape, Unary, Value, ensure};

impl dyn Builder + '_ {
    /// Combines the elements along `axes`, which may repeat. No axes means no change.
    pub fn reduce(&self, kind: Reduce, x: &Value, axes: &[i64], keep_dims: bool) -> Result<Value> {
        let axes = axes_of(axes, x.rank())?;
        if axes.is_empty() {
            return Ok(x.clone());
        }
        if !keep_dims {
            return self.emit(Op::Reduce(kind, axes), &[x]);
        }
        let mut shape = Shape::from_slice(x.shape());
        axes.iter().for_each(|&axis| shape[axis] = 1);
        self.with_shape(&self.emit(Op::Reduce(kind, axes), &[x])?, &shape)
    }

    /// The `i64` position of the first largest element along `axis`.
    pub fn arg_max(&self, x: &Value, axis: i64) -> Result<Value> {
        self.emit(Op::ArgReduce { largest: true, axis: axis_of(axis, x.rank())? }, &[x])
    }

    /// The `i64` position of the first smallest element along `axis`.
    pub fn arg_min(&self, x: &Value, axis: i64) -> Result<Value> {
        self.emit(Op::ArgReduce { largest: false, axis: axis_of(axis, x.rank())? }, &[x])
    }

    /// The `count` largest elements along the last axis, largest first, and their `i64` positions.
    pub fn top_k(&self, x: &Value, count: usize) -> Result<(Value, Value)> {
        let last = axis_of(-1, x.rank())?;
        ensure!(count <= x.shape()[last], "cannot take the top {count} along the last axis of shape {:?}", x.shape());
        let positions = self.emit(Op::ArgSort { largest: true, count }, &[x])?;
        Ok((self.emit(Op::Gather { axis: last, batch_dims: last }, &[x, &positions])?, positions))
    }

    /// A running sum or product. An `exclusive` one leaves each element out of its own result.
    pub fn scan(&self, kind: Reduce, x: &Value, axis: i64, exclusive: bool, reverse: bool) -> Result<Value> {
        self.emit(Op::Scan { kind, axis: axis_of(axis, x.rank())?, exclusive, reverse }, &[x])
    }

    /// A running sum.
    pub fn cumsum(&self, x: &Value, axis: i64, exclusive: bool, reverse: bool) -> Result<Value> {
        self.scan(Reduce::Sum, x, axis, exclusive, reverse)
    }

    /// `log(sum(exp(x)))`, without overflow.
    pub fn log_sum_exp(&self, x: &Value, axes: &[i64], keep_dims: bool) -> Result<Value> {
        self.widened(x, &|x| {
            let largest = self.reduce(Reduce::Max, x, axes, true)?;
            // Shifting by an infinity would give NaN.
            let shift = self.select(&self.unary(Unary::IsFinite, &largest)?, &largest, &self.zeros(x.dtype(), &[])?)?;
            let sum = self.reduce(Reduce::Sum, &self.exp(&self.sub(x, &shift)?)?, axes, keep_dims)?;
            self.add(&self.log(&sum)?, &self.with_shape(&shift, sum.shape())?)
        })
    }

    /// The vector norm `sum(|x|^order)^(1 / order)` over `axes`; infinite orders give the extreme magnitudes.
    pub fn norm(&self, x: &Value, order: f64, axes: &[i64], keep_dims: bool) -> Result<Value> {
        ensure!(order.abs() > 0.0, "a norm cannot have order {order}");
        self.widened(x, &|x| {
            let reduce = |kind, x: &Value| self.reduce(kind, x, axes, keep_dims);
            if order == 2.0 && !x.dtype().is_complex() {
                return self.sqrt(&reduce(Reduce::Sum, &self.square(x)?)?);
            }
            let magnitudes = self.abs(x)?;
            match order {
                1.0 => reduce(Reduce::Sum, &magnitudes),
                f64::INFINITY => reduce(Reduce::Max, &magnitudes),
                f64::NEG_INFINITY => reduce(Reduce::Min, &magnitudes),
                _ => {
                    let sum = reduce(Reduce::Sum, &self.binary_scalar(Binary::Pow, &magnitudes, order)?)?;
                    self.binary_scalar(Binary::Pow, &sum, order.recip())
                }
            }
        })
    }

    /// The scalar that leaves any other unchanged under `kind`.
    pub(super) fn identity(&self, kind: Reduce, dtype: DType) -> Result<Value> {
        // Infinities saturate to an integer type's limits.
        let value = match kind {
            Reduce::Max if dtype == DType::Bool => 0.0,
            Reduce::Sum | Reduce::Mean => 0.0,
            Reduce::Product => 1.0,
            Reduce::Max => f64::NEG_INFINITY,
            Reduce::Min => f64::INFINITY,
        };
        self.scalar(value, dtype)
    }
}
