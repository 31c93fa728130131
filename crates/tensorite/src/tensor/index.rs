//! Ops that pick elements.

use tensorite_graph::compose::SliceMasks;

use super::promote::{scalar, unpacked};
use super::{Dims, ops};
use crate::{DType, Element, Result, Tensor};

impl Tensor {
    /// `size` elements from `begin` along each axis. A size of -1 goes to the end, and axes left out are whole.
    ///
    /// A slice whose elements are contiguous shares this tensor's data.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([[1, 2, 3], [4, 5, 6]])?;
    /// assert_eq!(x.slice([0, 1], [-1, 2])?, Tensor::new([[2, 3], [5, 6]])?);
    /// assert!(x.slice(1, 1)?.buffer()?.shares_memory(x.buffer()?));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn slice(&self, begin: impl Into<Dims>, size: impl Into<Dims>) -> Result<Tensor> {
        self.rearrange(|x| ops().slice(x, &begin.into(), &size.into()))
    }

    /// NumPy's `x[begin:end:stride, ...]`. Negative positions count from the end, and those outside are clamped.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4, 5])?.strided_slice(-1, 0, -2)?, Tensor::new([5, 3])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn strided_slice(
        &self,
        begin: impl Into<Dims>,
        end: impl Into<Dims>,
        strides: impl Into<Dims>,
    ) -> Result<Tensor> {
        self.strided_slice_masked(begin, end, strides, SliceMasks::default())
    }

    /// [`strided_slice`](Tensor::strided_slice) with TensorFlow's masks.
    ///
    /// ```
    /// # use tensorite::*;
    /// // x[..., 1]
    /// let masks = SliceMasks { ellipsis: 0b01, shrink_axis: 0b10, ..SliceMasks::default() };
    /// let y = Tensor::new([[1, 2], [3, 4]])?.strided_slice_masked([0, 1], [0, 2], [1, 1], masks)?;
    /// assert_eq!(y, Tensor::new([2, 4])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn strided_slice_masked(
        &self,
        begin: impl Into<Dims>,
        end: impl Into<Dims>,
        strides: impl Into<Dims>,
        masks: SliceMasks,
    ) -> Result<Tensor> {
        self.rearrange(|x| ops().strided_slice(x, &begin.into(), &end.into(), &strides.into(), masks))
    }

    /// The parts at `indices` along `axis`. An index out of range is an error.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([10, 20, 30])?.gather(&Tensor::new([2, 0])?, 0)?, Tensor::new([30, 10])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gather(&self, indices: &Tensor, axis: isize) -> Result<Tensor> {
        self.gather_batched(indices, axis, 0)
    }

    /// [`gather`](Tensor::gather) with the first `batch_dims` axes of both tensors matched up.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[1, 2], [3, 4]])?.gather_batched(&Tensor::new([1, 0])?, 1, 1)?;
    /// assert_eq!(y, Tensor::new([2, 3])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gather_batched(&self, indices: &Tensor, axis: isize, batch_dims: isize) -> Result<Tensor> {
        self.rearrange(|x| ops().gather(x, indices.value()?, axis as i64, batch_dims as i64))
    }

    /// The parts whose leading coordinates lie along the last axis of `indices`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[1, 2], [3, 4]])?.gather_nd(&Tensor::new([[1, 0], [0, 1]])?)?;
    /// assert_eq!(y, Tensor::new([3, 2])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gather_nd(&self, indices: &Tensor) -> Result<Tensor> {
        self.rearrange(|x| ops().gather_nd(x, indices.value()?))
    }

    /// Turns each index into `depth` values of `i32`: 1 at that index and 0 elsewhere. Others are all 0.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([2, -1])?.one_hot(3)?, Tensor::new([[0, 0, 1], [0, 0, 0]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn one_hot(&self, depth: usize) -> Result<Tensor> {
        self.one_hot_with(depth, 1, 0)
    }

    /// [`one_hot`](Tensor::one_hot) with other values, whose type the result has.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1])?.one_hot_with(2, 0.9f32, 0.1)?, Tensor::new([[0.1f32, 0.9]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn one_hot_with<T: Element>(&self, depth: usize, on: T, off: T) -> Result<Tensor> {
        let (on, off) = (scalar(on.into(), T::DTYPE)?, scalar(off.into(), T::DTYPE)?);
        let rule = |dtype| if dtype == DType::Bool { DType::I32 } else { dtype };
        self.apply(rule, |indices| ops().one_hot(indices, depth, &on, &off, -1))
    }

    /// The distinct parts along `axis` in order of first appearance, and each part's `i64` position among them.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (values, positions) = Tensor::new([7, 3, 7])?.unique(0)?;
    /// assert_eq!((values.to_vec::<i32>()?, positions.to_vec::<i64>()?), (vec![7, 3], vec![0, 1, 0]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique(&self, axis: isize) -> Result<(Tensor, Tensor)> {
        let (values, positions) = ops().unique(&*self.value_as(unpacked(self.dtype()))?, axis as i64)?;
        Ok((self.sibling(values)?, Tensor::from_value(positions)))
    }
}
