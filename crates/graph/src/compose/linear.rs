//! Matrices.

use tensorite_buffer::DType;

use super::arguments::joined;
use crate::{Binary, Builder, Op, Result, Value, bail, ensure};

impl dyn Builder + '_ {
    /// Products of the last two axes, either of which may be swapped first, with the leading axes broadcast.
    pub fn matmul(&self, a: &Value, b: &Value, transpose_a: bool, transpose_b: bool) -> Result<Value> {
        self.emit(Op::MatMul { transpose_a, transpose_b }, &[a, b])
    }

    /// NumPy's `matmul`: as [`matmul`](Self::matmul), but either operand may be a vector.
    pub fn dot(&self, a: &Value, b: &Value) -> Result<Value> {
        let inner = b.rank().checked_sub(2).map_or(b.shape().first(), |axis| b.shape().get(axis));
        ensure!(
            inner.is_some() && a.shape().last() == inner,
            "cannot multiply shapes {:?} and {:?}",
            a.shape(),
            b.shape()
        );
        match (a.rank(), b.rank()) {
            (1, _) => self.squeeze(&self.dot(&self.expand_dims(a, 0)?, b)?, &[if b.rank() == 1 { -1 } else { -2 }]),
            (_, 1) => self.squeeze(&self.matmul(a, &self.expand_dims(b, 0)?, false, true)?, &[-1]),
            _ => self.matmul(a, b, false, false),
        }
    }

    /// Keeps `lower` diagonals below the main one and `upper` above it in each matrix; a negative number keeps all.
    pub fn band_part(&self, x: &Value, lower: i64, upper: i64) -> Result<Value> {
        let [rows, columns] = matrix_of(x)?;
        let numbers = self.diagonal_numbers(rows, columns)?;
        let reach = |count: i64| if count < 0 { f64::INFINITY } else { count as f64 };
        let kept = self.equal(&self.clamp(&numbers, -reach(lower), reach(upper))?, &numbers)?;
        self.select(&kept, x, &self.zeros(x.dtype(), &[])?)
    }

    /// Square matrices with the last axis of `x` on their diagonals.
    pub fn matrix_diag(&self, x: &Value) -> Result<Value> {
        let Some(&size) = x.shape().last() else { bail!("a diagonal cannot be a scalar") };
        self.select(&self.eye(size, size, DType::Bool)?, &self.expand_dims(x, -1)?, &self.zeros(x.dtype(), &[])?)
    }

    /// `x` with the main diagonal of each matrix replaced.
    pub fn matrix_set_diag(&self, x: &Value, diagonal: &Value) -> Result<Value> {
        let [rows, columns] = matrix_of(x)?;
        let suits = diagonal.shape() == &joined(&[&x.shape()[..x.rank() - 2], &[rows.min(columns)]])[..];
        ensure!(suits, "a diagonal of shape {:?} does not suit shape {:?}", diagonal.shape(), x.shape());
        let on_diagonal = self.binary_scalar(Binary::Equal, &self.diagonal_numbers(rows, columns)?, 0.0)?;
        self.select(&on_diagonal, &self.expand_dims(diagonal, if rows <= columns { -1 } else { -2 })?, x)
    }
}

fn matrix_of(x: &Value) -> Result<[usize; 2]> {
    match x.shape().last_chunk() {
        Some(&sizes) => Ok(sizes),
        None => bail!("expected matrices, but got shape {:?}", x.shape()),
    }
}
