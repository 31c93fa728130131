//! Casts and quantization.

use tensorite_graph::{Op, bail, infer};

use super::ops;
use crate::{CastMode, DType, Quantization, Result, Tensor};

impl Tensor {
    /// Converts each element as Rust's `as` does: floats truncate and saturate with NaN as 0, and integers wrap.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-1.0, 2.7, 300.0])?.cast(DType::U8)?.as_slice::<u8>()?, [0, 2, 255]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cast(&self, dtype: DType) -> Result<Tensor> {
        self.cast_with(dtype, CastMode::Default)
    }

    /// Converts each element, with `mode` for values that do not fit. [`CastMode::Wrap`] is TF.js's cast.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([300.0])?;
    /// assert_eq!(x.cast_with(DType::U8, CastMode::Wrap)?.item::<u8>()?, 44);
    /// assert!(x.cast_with(DType::U8, CastMode::Checked).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cast_with(&self, dtype: DType, mode: CastMode) -> Result<Tensor> {
        let value = ops().cast_with(self.value()?, dtype, mode)?;
        Ok(Tensor::from_parts(value, self.quantization.clone().filter(|_| dtype == self.dtype())))
    }

    /// Another name for [`cast`](Tensor::cast).
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1])?.as_type(DType::F64)?.dtype(), DType::F64);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_type(&self, dtype: DType) -> Result<Tensor> {
        self.cast(dtype)
    }

    /// [`cast`](Tensor::cast) to `i32`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([-2.7, 3e9])?.to_int()?.as_slice::<i32>()?, [-2, i32::MAX]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_int(&self) -> Result<Tensor> {
        self.cast(DType::I32)
    }

    /// [`cast`](Tensor::cast) to `f32`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([true, false])?.to_float()?.as_slice::<f32>()?, [1.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_float(&self) -> Result<Tensor> {
        self.cast(DType::F32)
    }

    /// Whether each element is not zero.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([0.0, 0.4])?.to_bool()?.as_slice::<bool>()?, [false, true]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_bool(&self) -> Result<Tensor> {
        self.cast(DType::Bool)
    }

    /// Says what the stored integers stand for, or that they are plain integers, without changing them.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([130u8])?.with_quantization(Some(Quantization::per_tensor(0.5, 128)))?;
    /// assert_eq!(x.dequantize()?.item::<f32>()?, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_quantization(&self, quantization: Option<Quantization>) -> Result<Tensor> {
        let value = self.value()?;
        if let Some(quantization) = &quantization {
            infer(&Op::Dequantize(quantization.clone()), &[value.ty()])?;
        }
        Ok(Tensor::from_parts(value.clone(), quantization))
    }

    /// The nearest integers of `dtype` that stand for these reals, marked with `quantization`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1f32, 1000.0])?.quantize(DType::U8, &Quantization::per_tensor(0.5, 128))?;
    /// assert_eq!(x.as_slice::<u8>()?, [130, 255]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantize(&self, dtype: DType, quantization: &Quantization) -> Result<Tensor> {
        if self.quantization.is_some() && self.dtype().is_integer() {
            return self.dequantize()?.quantize(dtype, quantization);
        }
        Ok(Tensor::from_parts(ops().quantize(self.value()?, dtype, quantization)?, Some(quantization.clone())))
    }

    /// The `f32` values that a quantized tensor stands for. A float tensor stays as it is.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1f32, -2.0])?;
    /// assert_eq!(x.quantize(DType::I8, &Quantization::per_tensor(0.5, 0))?.dequantize()?, x);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dequantize(&self) -> Result<Tensor> {
        match (self.value()?, &self.quantization) {
            (value, _) if self.dtype().is_float() => Ok(Tensor::from_value(value.clone())),
            (value, Some(quantization)) => ops().dequantize(value, quantization).map(Tensor::from_value),
            (_, None) => bail!("the {} tensor has no quantization; cast it instead", self.dtype()),
        }
    }
}
