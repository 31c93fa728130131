//! Convolution and pooling. Images are NHWC, or HWC for a single one.

use tensorite_graph::compose::{self, Padding, dims_of};
use tensorite_graph::{Value, ensure};

use super::ops;
use super::promote::{fractional, numeric, unpacked};
use crate::{Result, Tensor};

/// How a window moves over height and width. Stride and dilation are 1 unless set.
///
/// ```
/// # use tensorite::*;
/// let image = Tensor::ones(&[1, 7, 7, 1], DType::F32)?;
/// assert_eq!(image.max_pool([3, 3], Sliding::same().stride([2, 2]))?.shape(), [1, 4, 4, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sliding(compose::Sliding);

impl Sliding {
    /// No padding: every window lies inside.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::ones(&[5, 5, 1], DType::F32)?.max_pool([3, 3], Sliding::valid())?.shape(), [3, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn valid() -> Sliding {
        Sliding::default()
    }

    /// Enough padding for `ceil(size / stride)` windows, with any odd element after.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::ones(&[5, 5, 1], DType::F32)?.max_pool([3, 3], Sliding::same())?.shape(), [5, 5, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn same() -> Sliding {
        Sliding(compose::Sliding::new([1, 1], Padding::Same))
    }

    /// Padding of `[[top, bottom], [left, right]]`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let sliding = Sliding::padded([[1, 0], [0, 0]]);
    /// assert_eq!(Tensor::ones(&[5, 5, 1], DType::F32)?.max_pool([3, 3], sliding)?.shape(), [4, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn padded(amounts: [[usize; 2]; 2]) -> Sliding {
        Sliding(compose::Sliding::new([1, 1], Padding::Explicit(amounts)))
    }

    /// Sets the distance between windows.
    ///
    /// ```
    /// # use tensorite::*;
    /// let sliding = Sliding::valid().stride([2, 1]);
    /// assert_eq!(Tensor::ones(&[5, 5, 1], DType::F32)?.max_pool([3, 3], sliding)?.shape(), [2, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn stride(self, stride: [usize; 2]) -> Sliding {
        Sliding(compose::Sliding { stride, ..self.0 })
    }

    /// Sets the distance between a window's elements.
    ///
    /// ```
    /// # use tensorite::*;
    /// let sliding = Sliding::valid().dilation([2, 1]);
    /// assert_eq!(Tensor::ones(&[5, 5, 1], DType::F32)?.max_pool([3, 3], sliding)?.shape(), [1, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn dilation(self, dilation: [usize; 2]) -> Sliding {
        Sliding(compose::Sliding { dilation, ..self.0 })
    }
}

/// What [`Tensor::pool`] takes from each window.
///
/// ```
/// # use tensorite::*;
/// let y = Tensor::new([[[1.0], [3.0]]])?.pool([1, 2], Pooling::Average, Sliding::valid())?;
/// assert_eq!(y.item::<f64>()?, 2.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pooling {
    /// The largest element.
    Max,
    /// The mean.
    Average,
}

/// Applies an op on batches of `rank` axes to a batch, or to one item.
pub(super) fn batched(x: &Value, rank: usize, op: impl FnOnce(&Value) -> Result<Value>) -> Result<Value> {
    ensure!(x.rank() == rank || x.rank() + 1 == rank, "expected rank {} or {rank}, but got {}", rank - 1, x.ty());
    if x.rank() == rank { op(x) } else { ops().squeeze(&op(&ops().expand_dims(x, 0)?)?, &[0]) }
}

impl Tensor {
    fn filtered(
        &self,
        filter: &Tensor,
        rank: usize,
        op: impl FnOnce(&Value, &Value) -> Result<Value>,
    ) -> Result<Tensor> {
        self.combine(&filter.into(), numeric, |x, filter| batched(x, rank, |x| op(x, filter)))
    }

    /// Convolves `[n, w, c]` or `[w, c]` with a `[w, in, out]` filter, moving as `sliding` does along the width.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[1], [2], [3]])?.conv1d(&Tensor::new([[[1]], [[10]]])?, Sliding::valid())?;
    /// assert_eq!(y, Tensor::new([[21], [32]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn conv1d(&self, filter: &Tensor, sliding: Sliding) -> Result<Tensor> {
        self.filtered(filter, 3, |x, filter| ops().conv1d(x, filter, None, sliding.0.along([Some(1)])))
    }

    /// Convolves an NHWC or HWC tensor with a `[h, w, in, out]` filter. A filter with fewer inputs than the image
    /// has channels works in groups.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (image, filter) = (Tensor::ones(&[1, 5, 5, 3], DType::F32)?, Tensor::ones(&[3, 3, 3, 8], DType::F32)?);
    /// assert_eq!(image.conv2d(&filter, Sliding::valid())?, Tensor::fill(&[1, 3, 3, 8], 27, DType::F32)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn conv2d(&self, filter: &Tensor, sliding: Sliding) -> Result<Tensor> {
        self.filtered(filter, 4, |x, filter| ops().conv2d_hwio(x, filter, None, sliding.0))
    }

    /// The gradient of a [`conv2d`](Tensor::conv2d) whose input had height and width `size`. The filter is
    /// `[h, w, out, in]`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (image, filter) = (Tensor::ones(&[1, 2, 2, 3], DType::F32)?, Tensor::ones(&[2, 2, 5, 3], DType::F32)?);
    /// let y = image.conv2d_transpose(&filter, [4, 4], Sliding::valid().stride([2, 2]))?;
    /// assert_eq!(y, Tensor::fill(&[1, 4, 4, 5], 3, DType::F32)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn conv2d_transpose(&self, filter: &Tensor, size: [usize; 2], sliding: Sliding) -> Result<Tensor> {
        self.filtered(filter, 4, |x, filter| {
            let [kh, kw, _, _] = dims_of(filter, "the filter")?;
            let (expected, given) = (sliding.0.resolve(size, [kh, kw])?.1, &x.shape()[1..3]);
            ensure!(expected == given, "convolving an image of size {size:?} gives {expected:?}, not {given:?}");
            ops().conv2d_transpose(x, filter, None, size, sliding.0)
        })
    }

    /// Convolves each channel by itself with a `[h, w, in, multiplier]` filter.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (image, filter) = (Tensor::ones(&[1, 3, 3, 4], DType::F32)?, Tensor::ones(&[3, 3, 4, 2], DType::F32)?);
    /// assert_eq!(image.depthwise_conv2d(&filter, Sliding::valid())?, Tensor::fill(&[1, 1, 1, 8], 9, DType::F32)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn depthwise_conv2d(&self, filter: &Tensor, sliding: Sliding) -> Result<Tensor> {
        self.filtered(filter, 4, |x, filter| ops().depthwise_conv2d(x, filter, None, sliding.0))
    }

    /// A [`depthwise_conv2d`](Tensor::depthwise_conv2d), then a convolution with a `[1, 1, in, out]` filter.
    ///
    /// ```
    /// # use tensorite::*;
    /// let ones = |shape: &[usize]| Tensor::ones(shape, DType::F32);
    /// let y = ones(&[3, 3, 4])?.separable_conv2d(&ones(&[3, 3, 4, 1])?, &ones(&[1, 1, 4, 1])?, Sliding::valid())?;
    /// assert_eq!(y.item::<f32>()?, 36.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn separable_conv2d(&self, depthwise: &Tensor, pointwise: &Tensor, sliding: Sliding) -> Result<Tensor> {
        let shape = pointwise.value()?.shape();
        ensure!(shape.starts_with(&[1, 1]), "a pointwise filter must be [1, 1, in, out], but is {shape:?}");
        self.depthwise_conv2d(depthwise, sliding)?.conv2d(pointwise, Sliding::valid())
    }

    /// Grey-scale dilation: the largest sum of each window and a `[h, w, c]` filter.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[[1], [5], [2]]])?.dilation2d(&Tensor::new([[[0], [1]]])?, Sliding::valid())?;
    /// assert_eq!(y, Tensor::new([[[6], [5]]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dilation2d(&self, filter: &Tensor, sliding: Sliding) -> Result<Tensor> {
        self.filtered(filter, 4, |x, filter| ops().dilation2d(x, filter, sliding.0))
    }

    /// The largest element of each window of an NHWC or HWC tensor.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[[1], [5], [2]]])?.max_pool([1, 2], Sliding::same())?;
    /// assert_eq!(y, Tensor::new([[[5], [5], [2]]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn max_pool(&self, size: [usize; 2], sliding: Sliding) -> Result<Tensor> {
        self.apply(unpacked, |x| batched(x, 4, |x| ops().max_pool(x, size, sliding.0)))
    }

    /// The mean of each window of an NHWC or HWC tensor. Padding does not count.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[[1], [5], [2]]])?.avg_pool([1, 2], Sliding::same())?;
    /// assert_eq!(y, Tensor::new([[[3f32], [3.5], [2.0]]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn avg_pool(&self, size: [usize; 2], sliding: Sliding) -> Result<Tensor> {
        self.apply(fractional, |x| batched(x, 4, |x| ops().avg_pool(x, size, sliding.0)))
    }

    /// [`max_pool`](Tensor::max_pool) or [`avg_pool`](Tensor::avg_pool).
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[[1], [5]]])?.pool([1, 2], Pooling::Max, Sliding::valid())?.item::<i32>()?, 5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pool(&self, size: [usize; 2], pooling: Pooling, sliding: Sliding) -> Result<Tensor> {
        match pooling {
            Pooling::Max => self.max_pool(size, sliding),
            Pooling::Average => self.avg_pool(size, sliding),
        }
    }
}
