//! Ops that change the shape, or join and split tensors.

use std::iter::once;

use tensorite_graph::Value;
use tensorite_graph::compose::resolve_shape;

use super::promote::{promote_all, promote_number, scalar, unpacked};
use super::{Axes, Dims, ops};
use crate::{Result, Scalar, Tensor};

/// How [`Tensor::mirror_pad`] treats the edge.
///
/// ```
/// # use tensorite::*;
/// let x = Tensor::new([1, 2, 3])?;
/// assert_eq!(x.mirror_pad(&[[2, 0]], Mirror::Symmetric)?, Tensor::new([2, 1, 1, 2, 3])?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mirror {
    /// The edge is the mirror, and is not repeated.
    Reflect,
    /// The edge is repeated.
    Symmetric,
}

impl Tensor {
    fn with_shape(&self, shape: &[usize]) -> Result<Tensor> {
        self.sibling(ops().with_shape(self.value()?, shape)?)
    }

    /// The same elements, not copied, under another shape. One size may be -1 for whatever fits.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4])?.reshape([-1, 2])?, Tensor::new([[1, 2], [3, 4]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reshape(&self, shape: impl Into<Dims>) -> Result<Tensor> {
        self.with_shape(&resolve_shape(self.value()?.shape(), &shape.into())?)
    }

    /// [`reshape`](Tensor::reshape) to the shape of `other`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.reshape_as(&Tensor::new([[0.0], [0.0]])?)?.shape(), [2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reshape_as(&self, other: &Tensor) -> Result<Tensor> {
        self.with_shape(other.value()?.shape())
    }

    /// All elements along one axis.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.flatten()?.shape(), [4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn flatten(&self) -> Result<Tensor> {
        self.with_shape(&[self.len()])
    }

    /// The only element, with rank 0.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[7]])?.as_scalar()?, Tensor::scalar(7)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_scalar(&self) -> Result<Tensor> {
        self.with_shape(&[])
    }

    /// Another name for [`flatten`](Tensor::flatten).
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.as_1d()?.shape(), [4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_1d(&self) -> Result<Tensor> {
        self.flatten()
    }

    /// [`reshape`](Tensor::reshape) to two axes.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4])?.as_2d(2, -1)?.shape(), [2, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_2d(&self, rows: isize, columns: isize) -> Result<Tensor> {
        self.reshape([rows, columns])
    }

    /// [`reshape`](Tensor::reshape) to three axes.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4])?.as_3d(2, 1, 2)?.shape(), [2, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_3d(&self, a: isize, b: isize, c: isize) -> Result<Tensor> {
        self.reshape([a, b, c])
    }

    /// [`reshape`](Tensor::reshape) to four axes.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4])?.as_4d(1, 2, 2, 1)?.shape(), [1, 2, 2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_4d(&self, a: isize, b: isize, c: isize, d: isize) -> Result<Tensor> {
        self.reshape([a, b, c, d])
    }

    /// [`reshape`](Tensor::reshape) to five axes.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4])?.as_5d(1, 1, 2, 2, 1)?.shape(), [1, 1, 2, 2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_5d(&self, a: isize, b: isize, c: isize, d: isize, e: isize) -> Result<Tensor> {
        self.reshape([a, b, c, d, e])
    }

    /// Drops `axes`, which must have size 1; `..` drops every axis that has.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::zeros(&[1, 2, 1], DType::F32)?;
    /// assert_eq!((x.squeeze(0)?.shape(), x.squeeze(..)?.shape()), (&[2, 1][..], &[2][..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn squeeze(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.sibling(ops().squeeze(self.value()?, axes.into().0.as_deref().unwrap_or_default())?)
    }

    /// Adds an axis of size 1, which becomes `axis` of the result.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.expand_dims(-1)?.shape(), [2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn expand_dims(&self, axis: isize) -> Result<Tensor> {
        self.sibling(ops().expand_dims(self.value()?, axis as i64)?)
    }

    /// Axis `i` of the result is axis `order[i]` of this tensor; `..` reverses the order.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.transpose(..)?, Tensor::new([[1, 3], [2, 4]])?);
    /// assert_eq!(Tensor::zeros(&[1, 3, 8, 9], DType::U8)?.transpose([0, 2, 3, 1])?.shape(), [1, 8, 9, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn transpose(&self, order: impl Into<Axes>) -> Result<Tensor> {
        let order = order.into().0.unwrap_or_else(|| Dims::reversed(self.rank()));
        self.rearrange(|x| ops().transpose(x, &order))
    }

    /// Reverses the order of the elements along `axes`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.reverse(1)?, Tensor::new([[2, 1], [4, 3]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reverse(&self, axes: impl Into<Axes>) -> Result<Tensor> {
        self.rearrange(|x| ops().reverse(x, &axes.into().among(x.rank())))
    }

    /// Repeats the tensor along its axes of size 1, and along new leading ones, to fill `shape`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.broadcast_to(&[2, 2])?, Tensor::new([[1, 2], [1, 2]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Tensor> {
        self.rearrange(|x| ops().broadcast_to(x, shape))
    }

    /// Repeats the whole tensor a number of times along each axis.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.tile(&[2])?, Tensor::new([1, 2, 1, 2])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tile(&self, repeats: &[usize]) -> Result<Tensor> {
        self.rearrange(|x| ops().tile(x, repeats))
    }

    /// Adds the amounts before and after each axis, filled with `value`. The result is not marked as quantized.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.pad(&[[1, 2]], 0)?, Tensor::new([0, 1, 2, 0, 0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pad(&self, amounts: &[[usize; 2]], value: impl Into<Scalar>) -> Result<Tensor> {
        let value = value.into();
        let dtype = promote_number(self.value()?.dtype(), value)?;
        ops().pad(&*self.value_as(dtype)?, amounts, Some(&scalar(value, dtype)?)).map(Tensor::from_value)
    }

    /// Adds the amounts before and after each axis, filled with a mirror image.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3])?.mirror_pad(&[[2, 1]], Mirror::Reflect)?, Tensor::new([3, 2, 1, 2, 3, 2])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mirror_pad(&self, amounts: &[[usize; 2]], mirror: Mirror) -> Result<Tensor> {
        self.rearrange(|x| ops().mirror_pad(x, amounts, mirror == Mirror::Symmetric))
    }

    /// Joins this tensor and `others` along an axis that they have.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1, 2])?;
    /// assert_eq!(x.concat(&[&x], 0)?, Tensor::new([1, 2, 1, 2])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn concat(&self, others: &[&Tensor], axis: isize) -> Result<Tensor> {
        self.joined(others, ops().concat(&promote_all(once(self).chain(others.iter().copied()))?, axis as i64)?)
    }

    /// Joins this tensor and `others`, which have its shape, along a new axis.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1, 2])?;
    /// assert_eq!(x.stack(&[&x], 1)?, Tensor::new([[1, 1], [2, 2]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stack(&self, others: &[&Tensor], axis: isize) -> Result<Tensor> {
        self.joined(others, ops().stack(&promote_all(once(self).chain(others.iter().copied()))?, axis as i64)?)
    }

    fn joined(&self, others: &[&Tensor], value: Value) -> Result<Tensor> {
        let alike = others.iter().all(|other| other.dtype() == self.dtype() && other.quantization == self.quantization);
        if alike { self.sibling(value) } else { Ok(Tensor::from_value(value)) }
    }

    fn parts(&self, cut: impl FnOnce(&Value) -> Result<Vec<Value>>) -> Result<Vec<Tensor>> {
        cut(&*self.value_as(unpacked(self.dtype()))?)?.into_iter().map(|part| self.sibling(part)).collect()
    }

    /// `count` equal parts along `axis`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4])?.split(2, 0)?[1], Tensor::new([3, 4])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn split(&self, count: usize, axis: isize) -> Result<Vec<Tensor>> {
        self.parts(|x| ops().split(x, count, axis as i64))
    }

    /// Parts of the given sizes along `axis`. One size may be -1 for the rest.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3, 4])?.split_sizes([1, -1], 0)?[1], Tensor::new([2, 3, 4])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn split_sizes(&self, sizes: impl Into<Dims>, axis: isize) -> Result<Vec<Tensor>> {
        self.parts(|x| ops().split_sizes(x, &sizes.into(), axis as i64))
    }

    /// Every part along `axis`, which is dropped.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.unstack(1)?[0], Tensor::new([1, 3])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unstack(&self, axis: isize) -> Result<Vec<Tensor>> {
        self.parts(|x| ops().unstack(x, axis as i64))
    }

    /// Moves each square block of an NHWC tensor into the channels.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::zeros(&[1, 4, 4, 3], DType::F32)?.space_to_depth(2)?.shape(), [1, 2, 2, 12]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn space_to_depth(&self, block: usize) -> Result<Tensor> {
        self.rearrange(|x| ops().space_to_depth(x, block))
    }

    /// Spreads the channels of an NHWC tensor over square blocks.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[[[1, 2, 3, 4]]]])?.depth_to_space(2)?, Tensor::new([[[[1], [2]], [[3], [4]]]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn depth_to_space(&self, block: usize) -> Result<Tensor> {
        self.rearrange(|x| ops().depth_to_space(x, block))
    }

    /// Pads the axes after the first with zeros, and moves each position within a block to the batch.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2, 3]])?.space_to_batch_nd(&[2], &[[0, 1]])?, Tensor::new([[1, 3], [2, 0]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn space_to_batch_nd(&self, block: &[usize], padding: &[[usize; 2]]) -> Result<Tensor> {
        self.rearrange(|x| {
            let zero = self.quantization().map_or(0, |quantization| quantization.zero_points()[0]);
            let zero = (zero != 0).then(|| scalar(zero.into(), x.dtype())).transpose()?;
            ops().space_to_batch(x, block, padding, zero.as_ref())
        })
    }

    /// The inverse of [`space_to_batch_nd`](Tensor::space_to_batch_nd), with `crops` cut from the result.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 3], [2, 0]])?.batch_to_space_nd(&[2], &[[0, 1]])?, Tensor::new([[1, 2, 3]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn batch_to_space_nd(&self, block: &[usize], crops: &[[usize; 2]]) -> Result<Tensor> {
        self.rearrange(|x| ops().batch_to_space(x, block, crops))
    }
}
