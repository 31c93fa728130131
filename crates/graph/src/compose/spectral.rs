//! Fourier transforms.

use tensorite_buffer::DType;

use super::arguments::axis_of;
use crate::{Builder, Op, Result, Unary, Value, ensure};

impl dyn Builder + '_ {
    /// The transform along the last axis, or its inverse. Real input becomes complex.
    pub fn fft(&self, x: &Value, inverse: bool) -> Result<Value> {
        let double = matches!(x.dtype(), DType::F64 | DType::C128);
        let x = self.cast(x, if double { DType::C128 } else { DType::C64 })?;
        if x.shape().last() == Some(&1) { Ok(x) } else { self.emit(Op::Fft { inverse }, &[&x]) }
    }

    /// The first `length / 2 + 1` terms of the transform of a real last axis, cut or padded to `length`.
    pub fn rfft(&self, x: &Value, length: usize) -> Result<Value> {
        ensure!(length > 0, "a transform cannot have length 0");
        ensure!(!x.dtype().is_complex(), "a real transform cannot take {}", x.dtype());
        self.narrow(&self.fft(&self.fit_axis(x, -1, length)?, false)?, -1, 0, length / 2 + 1)
    }

    /// The inverse of [`rfft`](Self::rfft): `length` reals.
    pub fn irfft(&self, x: &Value, length: usize) -> Result<Value> {
        ensure!(length > 0, "a transform cannot have length 0");
        let half = self.fit_axis(x, -1, length / 2 + 1)?;
        let mirrored = self.conj(&self.reverse(&self.narrow(&half, -1, 1, (length - 1) / 2)?, &[-1])?)?;
        self.unary(Unary::Real, &self.fft(&self.concat(&[half, mirrored], -1)?, true)?)
    }

    /// [`rfft`](Self::rfft) over the last two axes.
    pub fn rfft2d(&self, x: &Value, lengths: [usize; 2]) -> Result<Value> {
        let rows = self.rfft(&self.fit_axis(x, -2, lengths[0])?, lengths[1])?;
        self.along_last(&rows, -2, &|columns| self.fft(columns, false))
    }

    /// The inverse of [`rfft2d`](Self::rfft2d).
    pub fn irfft2d(&self, x: &Value, lengths: [usize; 2]) -> Result<Value> {
        let rows = self.along_last(&self.fit_axis(x, -2, lengths[0])?, -2, &|columns| self.fft(columns, true))?;
        self.irfft(&rows, lengths[1])
    }

    /// Cuts the end of an axis, or pads it with zeros, to `length`.
    pub fn fit_axis(&self, x: &Value, axis: i64, length: usize) -> Result<Value> {
        let position = axis_of(axis, x.rank())?;
        let Some(missing) = length.checked_sub(x.shape()[position]) else { return self.narrow(x, axis, 0, length) };
        let mut amounts = vec![[0; 2]; x.rank()];
        amounts[position][1] = missing;
        self.pad(x, &amounts, None)
    }
}
