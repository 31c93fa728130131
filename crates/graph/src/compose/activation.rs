//! Activations and normalizations.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::arguments::{axis_of, joined};
use crate::{Binary, Builder, Op, Reduce, Result, Unary, Value, ensure};

impl dyn Builder + '_ {
    /// `max(x, 0)`.
    pub fn relu(&self, x: &Value) -> Result<Value> {
        self.clamp(x, 0.0, f64::INFINITY)
    }

    /// `x` limited to `[0, 6]`.
    pub fn relu6(&self, x: &Value) -> Result<Value> {
        self.clamp(x, 0.0, 6.0)
    }

    /// `alpha * x` where `x` is negative, else `x`.
    pub fn leaky_relu(&self, x: &Value, alpha: f64) -> Result<Value> {
        self.widened(x, &|x| self.binary_scalar(Binary::Prelu, x, alpha))
    }

    /// `alpha * (exp(x) - 1)` where `x` is negative, else `x`.
    pub fn elu(&self, x: &Value, alpha: f64) -> Result<Value> {
        self.widened(x, &|x| {
            let y = self.unary(Unary::Elu, x)?;
            if alpha == 1.0 { Ok(y) } else { self.leaky_relu(&y, alpha) }
        })
    }

    /// The scaled ELU of self-normalizing networks.
    pub fn selu(&self, x: &Value) -> Result<Value> {
        self.widened(x, &|x| self.mul_scalar(&self.elu(x, 1.673_263_242_354_377_2)?, 1.050_700_987_355_480_5))
    }

    /// `x` times the normal distribution function of `x`, which `approximate` builds from `tanh`.
    pub fn gelu(&self, x: &Value, approximate: bool) -> Result<Value> {
        self.widened(x, &|x| {
            if approximate {
                // (1 + tanh(z)) / 2 is sigmoid(2z).
                let scale = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
                let factor = self.add_scalar(&self.mul_scalar(&self.square(x)?, 0.044715 * scale)?, scale)?;
                return self.mul(x, &self.sigmoid(&self.mul(x, &factor)?)?);
            }
            let erf = self.unary(Unary::Erf, &self.mul_scalar(x, FRAC_1_SQRT_2)?)?;
            self.mul(x, &self.add_scalar(&self.mul_scalar(&erf, 0.5)?, 0.5)?)
        })
    }

    /// `x * sigmoid(x)`, also called SiLU.
    pub fn swish(&self, x: &Value) -> Result<Value> {
        self.widened(x, &|x| self.mul(x, &self.sigmoid(x)?))
    }

    /// `x * tanh(softplus(x))`.
    pub fn mish(&self, x: &Value) -> Result<Value> {
        self.widened(x, &|x| self.mul(x, &self.tanh(&self.unary(Unary::Softplus, x)?)?))
    }

    /// `slope * x + 0.5` limited to `[0, 1]`. The slope is 0.2 in TF.js and Keras 2, and 1/6 in Keras 3.
    pub fn hard_sigmoid(&self, x: &Value, slope: f64) -> Result<Value> {
        self.widened(x, &|x| self.clamp(&self.add_scalar(&self.mul_scalar(x, slope)?, 0.5)?, 0.0, 1.0))
    }

    /// `x / (|x| + 1)`.
    pub fn softsign(&self, x: &Value) -> Result<Value> {
        self.widened(x, &|x| self.div(x, &self.add_scalar(&self.abs(x)?, 1.0)?))
    }

    /// `log(sigmoid(x))`, without underflow.
    pub fn log_sigmoid(&self, x: &Value) -> Result<Value> {
        self.neg(&self.unary(Unary::Softplus, &self.neg(x)?)?)
    }

    /// 1 where `x` is positive, NaN where it is NaN, and `alpha` elsewhere.
    pub fn step(&self, x: &Value, alpha: f64) -> Result<Value> {
        let number = |value| self.scalar(value, x.dtype());
        let zero = number(0.0)?;
        let rest = self.select(&self.less_equal(x, &zero)?, &number(alpha)?, x)?;
        self.select(&self.greater(x, &zero)?, &number(1.0)?, &rest)
    }

    /// Exponentials that sum to one along `axis`.
    pub fn softmax(&self, x: &Value, axis: i64) -> Result<Value> {
        self.along_last(x, axis, &|x| self.emit(Op::Softmax { log: false }, &[x]))
    }

    /// The logarithm of [`softmax`](Self::softmax).
    pub fn log_softmax(&self, x: &Value, axis: i64) -> Result<Value> {
        self.along_last(x, axis, &|x| self.emit(Op::Softmax { log: true }, &[x]))
    }

    /// Applies an op that works on the last axis to `axis`.
    pub fn along_last(&self, x: &Value, axis: i64, op: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
        if axis_of(axis, x.rank())? + 1 == x.rank() {
            return op(x);
        }
        self.move_axis(&op(&self.move_axis(x, axis, -1)?)?, -1, axis)
    }

    /// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, all broadcast.
    ///
    /// It comes out as one product and one sum, which a convolution before it can absorb.
    pub fn batch_norm(
        &self,
        x: &Value,
        mean: &Value,
        variance: &Value,
        offset: Option<&Value>,
        scale: Option<&Value>,
        epsilon: f64,
    ) -> Result<Value> {
        self.widened(x, &|x| {
            let like_x = |value| self.cast(value, x.dtype());
            let mut factor = self.rsqrt(&self.add_scalar(&like_x(variance)?, epsilon)?)?;
            if let Some(scale) = scale {
                factor = self.mul(&factor, &like_x(scale)?)?;
            }
            let shift = self.neg(&self.mul(&like_x(mean)?, &factor)?)?;
            let shift = self.add_bias(&shift, offset.map(like_x).transpose()?.as_ref())?;
            self.add(&self.mul(x, &factor)?, &shift)
        })
    }

    /// Gives `x` zero mean and unit variance over `axes`, then scales and offsets it.
    pub fn layer_norm(
        &self,
        x: &Value,
        axes: &[i64],
        offset: Option<&Value>,
        scale: Option<&Value>,
        epsilon: f64,
    ) -> Result<Value> {
        self.widened(x, &|x| {
            let like_x = |value| self.cast(value, x.dtype());
            let centred = self.sub(x, &self.reduce(Reduce::Mean, x, axes, true)?)?;
            let variance = self.reduce(Reduce::Mean, &self.square(&centred)?, axes, true)?;
            let mut y = self.mul(&centred, &self.rsqrt(&self.add_scalar(&variance, epsilon)?)?)?;
            if let Some(scale) = scale {
                y = self.mul(&y, &like_x(scale)?)?;
            }
            self.add_bias(&y, offset.map(like_x).transpose()?.as_ref())
        })
    }

    /// `x / sqrt(max(sum(x²), epsilon))` over `axes`.
    pub fn l2_normalize(&self, x: &Value, axes: &[i64], epsilon: f64) -> Result<Value> {
        self.widened(x, &|x| {
            let squares = self.reduce(Reduce::Sum, &self.square(x)?, axes, true)?;
            self.mul(x, &self.rsqrt(&self.binary_scalar(Binary::Max, &squares, epsilon)?)?)
        })
    }

    /// `x / (bias + alpha * sum(x²))^beta`, summing `radius` neighbours on each side along the last axis.
    pub fn local_response_normalization(
        &self,
        x: &Value,
        radius: usize,
        bias: f64,
        alpha: f64,
        beta: f64,
    ) -> Result<Value> {
        ensure!(x.rank() > 0, "local response normalization needs an axis of channels, but got a scalar");
        if x.count() == 0 {
            return Ok(x.clone());
        }
        let channels = x.shape()[x.rank() - 1];
        let (rows, radius) = (x.count() / channels, radius.min(channels - 1));
        self.widened(x, &|x| {
            let squares = self.with_shape(&self.square(x)?, &[rows, channels])?;
            let padded = self.pad(&squares, &[[0, 0], [radius; 2]], None)?;
            let pattern = [(2 * radius + 1, 1), (rows, (channels + 2 * radius) as isize), (channels, 1)];
            let windows = self.view(&padded, 0, &pattern, &joined(&[&[2 * radius + 1], x.shape()]))?;
            let base =
                self.add_scalar(&self.mul_scalar(&self.reduce(Reduce::Sum, &windows, &[0], false)?, alpha)?, bias)?;
            self.mul(x, &if beta == 0.5 { self.rsqrt(&base)? } else { self.binary_scalar(Binary::Pow, &base, -beta)? })
        })
    }
}
