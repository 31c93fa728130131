//! Constructors.

use tensorite_graph::Shape;

use super::nested::Flatten;
use super::promote::{integer_of, scalar, unpacked};
use super::{Nested, ops};
use crate::{Buffer, DType, Element, Result, Scalar, Tensor};

impl Tensor {
    /// Copies a number or nested arrays. The type is that of the elements, so plain literals give `i32` or `f64`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([[1f32, 2.0, 3.0], [4.0, 5.0, 6.0]])?;
    /// assert_eq!((x.dtype(), x.shape()), (DType::F32, &[2, 3][..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new<T: Nested>(data: T) -> Result<Tensor> {
        let (mut shape, mut elements) = (Shape::new(), Vec::new());
        T::measure(Some(&data), &mut shape);
        Flatten::flatten(&data, &shape, &mut elements)?;
        Tensor::from_vec(elements, &shape)
    }

    /// Takes a vector in row-major order, without a copy.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?, Tensor::new([[1, 2], [3, 4]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[usize]) -> Result<Tensor> {
        Tensor::from_buffer(Buffer::from_vec(values), shape)
    }

    /// Copies a slice in row-major order.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::from_slice(&[1, 2], &[2, 1])?, Tensor::new([[1], [2]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_slice<T: Element>(values: &[T], shape: &[usize]) -> Result<Tensor> {
        Tensor::from_buffer(Buffer::from_slice(T::DTYPE, values)?, shape)
    }

    /// A tensor of strings, which may be any bytes.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::from_strings(["a", "bc"], &[2])?.to_string(), "['a' 'bc']");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_strings(strings: impl IntoIterator<Item = impl AsRef<[u8]>>, shape: &[usize]) -> Result<Tensor> {
        Tensor::from_buffer(Buffer::from_strings(strings)?, shape)
    }

    /// One number, with rank 0.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::scalar(2.5f32)?.rank(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scalar<T: Element>(value: T) -> Result<Tensor> {
        Tensor::from_slice(&[value], &[])
    }

    /// Zeros, or empty strings.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::zeros(&[2], DType::U8)?.as_slice::<u8>()?, [0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zeros(shape: &[usize], dtype: DType) -> Result<Tensor> {
        ops().zeros(dtype, shape).map(Tensor::from_value)
    }

    /// Ones.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::ones(&[2], DType::F16)?.to_vec::<f32>()?, [1.0, 1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn ones(shape: &[usize], dtype: DType) -> Result<Tensor> {
        Tensor::fill(shape, 1, dtype)
    }

    /// One value everywhere. An integer that the type cannot hold is an error.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::fill(&[2], 7, DType::I64)?.as_slice::<i64>()?, [7, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill(shape: &[usize], value: impl Into<Scalar>, dtype: DType) -> Result<Tensor> {
        let value = ops().cast(&scalar(value.into(), dtype)?, unpacked(dtype))?;
        ops().cast(&ops().fill(&value, shape)?, dtype).map(Tensor::from_value)
    }

    /// From `start` by `step` up to, but without, `stop`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::range(5, 0, -2, DType::I32)?.as_slice::<i32>()?, [5, 3, 1]);
    /// assert_eq!(Tensor::range(0, 1, 0.25, DType::F32)?.as_slice::<f32>()?, [0.0, 0.25, 0.5, 0.75]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn range(
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Tensor> {
        let bounds = [start.into(), stop.into(), step.into()];
        let wide = if bounds.iter().all(|&bound| integer_of(bound).is_some()) { DType::I64 } else { DType::F64 };
        let [start, stop, step] = bounds.map(Scalar::to::<f64>);
        if (stop - start) * step < 0.0 {
            return Tensor::zeros(&[0], dtype);
        }
        let values = ops().range(&scalar(bounds[0], wide)?, &scalar(bounds[1], wide)?, &scalar(bounds[2], wide)?)?;
        ops().cast_with(&values, dtype, crate::CastMode::Checked).map(Tensor::from_value)
    }

    /// `count` evenly spaced values from `start` to `stop`, both included.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::linspace(0.0, 1.0, 3, DType::F32)?.as_slice::<f32>()?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn linspace(start: f64, stop: f64, count: usize, dtype: DType) -> Result<Tensor> {
        ops().cast(&ops().linspace(start, stop, count, DType::F64)?, dtype).map(Tensor::from_value)
    }

    /// A matrix with ones on its main diagonal and zeros elsewhere.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::eye(2, 3, DType::I32)?, Tensor::new([[1, 0, 0], [0, 1, 0]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn eye(rows: usize, columns: usize, dtype: DType) -> Result<Tensor> {
        ops().eye(rows, columns, dtype).map(Tensor::from_value)
    }

    /// Zeros with this tensor's shape and type.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([3, 4])?.zeros_like()?, Tensor::new([0, 0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zeros_like(&self) -> Result<Tensor> {
        Tensor::zeros(self.value()?.shape(), self.dtype())
    }

    /// Ones with this tensor's shape and type.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([3, 4])?.ones_like()?, Tensor::new([1, 1])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn ones_like(&self) -> Result<Tensor> {
        Tensor::ones(self.value()?.shape(), self.dtype())
    }
}
