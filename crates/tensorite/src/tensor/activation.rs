//! Activations and normalizations.

use tensorite_graph::ensure;

use super::ops;
use super::promote::{fractional, integer_of, numeric, promote_number, scalar};
use crate::{DType, Result, Scalar, Tensor};

impl Tensor {
    /// Limits each element to `[low, high]`, keeping NaN.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-5, 2, 9])?.clip_by_value(0, 6)?, Tensor::new([0, 2, 6])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn clip_by_value(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Result<Tensor> {
        self.clip(low.into(), high.into())
    }

    fn clip(&self, low: Scalar, high: Scalar) -> Result<Tensor> {
        let dtype = numeric(promote_number(promote_number(self.value()?.dtype(), low)?, high)?);
        let x = self.value_as(dtype)?;
        let (Some(first), Some(last), Some((least, most))) = (integer_of(low), integer_of(high), dtype.integer_range())
        else {
            return ops().clamp(&x, low.to(), high.to()).map(Tensor::from_value);
        };
        ensure!(first <= last, "the lower limit {low} must not be above the upper limit {high}");
        // A limit beyond the type's range limits nothing.
        let x = if first > least { ops().maximum(&x, &scalar(low, dtype)?)? } else { x.into_owned() };
        Ok(Tensor::from_value(if last < most { ops().minimum(&x, &scalar(high, dtype)?)? } else { x }))
    }

    /// Negative elements become zero.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-1, 2])?.relu()?, Tensor::new([0, 2])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn relu(&self) -> Result<Tensor> {
        self.apply(numeric, |x| ops().relu(x))
    }

    /// Limits each element to `[0, 6]`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-1, 2, 9])?.relu6()?, Tensor::new([0, 2, 6])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn relu6(&self) -> Result<Tensor> {
        self.apply(numeric, |x| ops().relu6(x))
    }

    /// `alpha * x` where `x` is negative, else `x`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-2.0, 2.0])?.leaky_relu(0.25)?, Tensor::new([-0.5, 2.0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn leaky_relu(&self, alpha: f64) -> Result<Tensor> {
        self.apply(fractional, |x| ops().leaky_relu(x, alpha))
    }

    /// The scaled [`elu`](Tensor::elu) of self-normalizing networks.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!((Tensor::new([1.0])?.selu()?.item::<f64>()? - 1.0507).abs() < 1e-4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn selu(&self) -> Result<Tensor> {
        self.apply(fractional, |x| ops().selu(x))
    }

    /// `x` times the normal distribution function of `x`, which `approximate` builds from `tanh`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!((Tensor::new([1.0])?.gelu(false)?.item::<f64>()? - 0.84134).abs() < 1e-4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gelu(&self, approximate: bool) -> Result<Tensor> {
        self.apply(fractional, |x| ops().gelu(x, approximate))
    }

    /// `log(sigmoid(x))`, without underflow.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-1000.0])?.log_sigmoid()?.item::<f64>()?, -1000.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn log_sigmoid(&self) -> Result<Tensor> {
        self.apply(fractional, |x| ops().log_sigmoid(x))
    }

    /// 1 where `x` is positive, NaN where it is NaN, and `alpha` elsewhere. Integers need a whole `alpha` to stay so.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-3, 0, 5])?.step(0.0)?, Tensor::new([0, 0, 1])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn step(&self, alpha: f64) -> Result<Tensor> {
        let range = numeric(self.dtype()).integer_range();
        let whole = alpha.fract() == 0.0 && range.is_some_and(|(low, high)| (low..=high).contains(&(alpha as i128)));
        self.apply(if whole { numeric } else { fractional }, |x| ops().step(x, alpha))
    }

    /// Exponentials that sum to one along `axis`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[3f32, 3.0]])?.softmax(-1)?, Tensor::new([[0.5f32, 0.5]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn softmax(&self, axis: isize) -> Result<Tensor> {
        self.apply(fractional, |x| ops().softmax(x, axis as i64))
    }

    /// The logarithm of [`softmax`](Tensor::softmax), without underflow.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([0f32, 1000.0])?.log_softmax(0)?.to_vec::<f32>()?, [-1000.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn log_softmax(&self, axis: isize) -> Result<Tensor> {
        self.apply(fractional, |x| ops().log_softmax(x, axis as i64))
    }

    /// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, all broadcast, in this tensor's float type.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (mean, variance) = (Tensor::new([1.0])?, Tensor::new([4.0])?);
    /// let y = Tensor::new([3.0, 5.0])?.batch_norm(&mean, &variance, None, None, 0.0)?;
    /// assert_eq!(y, Tensor::new([1.0, 2.0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn batch_norm(
        &self,
        mean: &Tensor,
        variance: &Tensor,
        offset: Option<&Tensor>,
        scale: Option<&Tensor>,
        epsilon: f64,
    ) -> Result<Tensor> {
        let (offset, scale) = (offset.map(Tensor::value).transpose()?, scale.map(Tensor::value).transpose()?);
        self.apply(fractional, |x| {
            ops().widened(x, &|x| {
                // Subtracting first keeps the digits that a large mean would cancel.
                let centred = ops().sub(x, &*mean.value_as(x.dtype())?)?;
                ops().batch_norm(&centred, &ops().zeros(DType::F32, &[])?, variance.value()?, offset, scale, epsilon)
            })
        })
    }

    /// `x / (bias + alpha * sum(x²))^beta`, summing `radius` neighbours on each side along the last axis.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[[3.0, 4.0]]])?.local_response_normalization(1, 0.0, 1.0, 0.5)?;
    /// assert!((y.to_vec::<f64>()?[0] - 0.6).abs() < 1e-9);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn local_response_normalization(&self, radius: usize, bias: f64, alpha: f64, beta: f64) -> Result<Tensor> {
        self.apply(fractional, |x| ops().local_response_normalization(x, radius, bias, alpha, beta))
    }
}
