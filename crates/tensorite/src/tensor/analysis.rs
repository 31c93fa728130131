//! Ops for describing data: spread, order, masks and diagonals.

use tensorite_graph::compose::axes_of;
use tensorite_graph::{Op, Reduce, Shape, Strided, Unary, Value, ensure, strides_of};

use super::promote::{accumulating, unpacked};
use super::{Axes, ops};
use crate::{DType, Result, Tensor};

impl Tensor {
    /// Applies `op` to floats, or to integers as `f64`, since `f32` cannot even hold a timestamp.
    fn statistic(&self, op: &dyn Fn(&Value) -> Result<Value>) -> Result<Tensor> {
        ensure!(!self.dtype().is_complex(), "expected real numbers, but got {}", self.dtype());
        let rule = |dtype: DType| if dtype.is_float() { dtype } else { DType::F64 };
        self.apply(rule, |x| ops().widened(x, op))
    }

    /// The sum of squared distances from the mean along `axes`, over their number less `ddof`.
    ///
    /// A `ddof` of 0 describes the elements themselves, and 1 estimates the population that they are a sample of.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1.0, 2.0, 6.0])?;
    /// assert_eq!(x.variance(.., false, 1)?.item::<f64>()?, 7.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "var")]
    pub fn variance(&self, axes: impl Into<Axes>, keep_dims: bool, ddof: usize) -> Result<Tensor> {
        let axes = axes.into().among(self.rank());
        self.statistic(&|x| variance(x, &axes, keep_dims, ddof))
    }

    /// The standard deviation: the root of [`variance`](Tensor::variance).
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 5], [2, 2]])?.std(1, false, 0)?, Tensor::new([2.0, 0.0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn std(&self, axes: impl Into<Axes>, keep_dims: bool, ddof: usize) -> Result<Tensor> {
        let axes = axes.into().among(self.rank());
        self.statistic(&|x| ops().sqrt(&variance(x, &axes, keep_dims, ddof)?))
    }

    /// The middle element along `axes`, or the mean of the middle two; NaN if any is, or if there is none.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([9, 1, 4, 2])?.median(.., false)?.item::<f64>()?, 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn median(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.quantile(0.5, axes, keep_dims)
    }

    /// The value that a `share` of the way through the sorted elements has, interpolated linearly as in NumPy.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([30.0, 10.0, 20.0])?.quantile(0.25, .., false)?.item::<f64>()?, 15.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantile(&self, share: f64, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        ensure!((0.0..=1.0).contains(&share), "a quantile lies from 0 to 1, but is {share}");
        let (shape, axes) = (self.shape(), axes_of(&axes.into().among(self.rank()), self.rank())?);
        let size = |axis| if axes.contains(&axis) { keep_dims.then_some(1) } else { Some(shape[axis]) };
        let (result, len): (Shape, usize) =
            ((0..shape.len()).filter_map(size).collect(), axes.iter().map(|&axis| shape[axis]).product());
        let order = (0..shape.len()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied());
        let order: Vec<i64> = order.map(|axis| axis as i64).collect();
        self.statistic(&|x| {
            if x.count() == 0 {
                return ops().full(f64::NAN, x.dtype(), &result);
            }
            let rows = ops().with_shape(&ops().transpose(x, &order)?, &[x.count() / len, len])?;
            let (sorted, place) = (ops().emit(Op::Sort { descending: false }, &[&rows])?, share * (len - 1) as f64);
            let (mut value, last) = (ops().index(&sorted, 1, place as usize)?, ops().index(&sorted, 1, len - 1)?);
            if place.fract() > 0.0 {
                let next = ops().index(&sorted, 1, place as usize + 1)?;
                let between = ops()
                    .add(&ops().mul_scalar(&value, 1.0 - place.fract())?, &ops().mul_scalar(&next, place.fract())?)?;
                value = ops().select(&ops().equal(&value, &next)?, &value, &between)?;
            }
            ops().with_shape(&ops().select(&ops().unary(Unary::IsNan, &last)?, &last, &value)?, &result)
        })
    }

    /// The elements in order along `axis`. NaN is above every number.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[3, 1], [2, 4]])?.sort(0, false)?, Tensor::new([[2, 1], [3, 4]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort(&self, axis: isize, descending: bool) -> Result<Tensor> {
        self.rearrange(|x| ops().along_last(x, axis as i64, &|x| ops().emit(Op::Sort { descending }, &[x])))
    }

    /// The `i64` positions that would [`sort`](Tensor::sort) the elements. Equal ones keep their order.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([5, 9, 5])?.arg_sort(-1, true)?.to_vec::<i64>()?, [1, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "argsort")]
    pub fn arg_sort(&self, axis: isize, descending: bool) -> Result<Tensor> {
        let positions =
            |x: &Value| ops().emit(Op::ArgSort { largest: descending, count: x.shape()[x.rank() - 1] }, &[x]);
        self.apply(unpacked, |x| ops().along_last(x, axis as i64, &positions))
    }

    /// The `i64` coordinates of the elements that are true or not zero, one row for each.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[0, 7], [8, 0]])?.nonzero()?, Tensor::new([[0i64, 1], [1, 0]])?);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "argwhere")]
    pub fn nonzero(&self) -> Result<Tensor> {
        self.apply(unpacked, |x| ops().nonzero(x))
    }

    /// The parts where `mask`, which has this tensor's leading axes, is true or not zero: NumPy's `x[mask]`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([[1, -2], [-3, 4]])?;
    /// assert_eq!(x.boolean_mask(&x.greater(0)?)?, Tensor::new([1, 4])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn boolean_mask(&self, mask: &Tensor) -> Result<Tensor> {
        let Some(part) = self.shape().strip_prefix(mask.shape()) else {
            tensorite_graph::bail!("a mask of shape {:?} does not suit shape {:?}", mask.shape(), self.shape());
        };
        self.reshape([&[mask.len()], part].concat())?.gather(&mask.flatten()?.nonzero()?.flatten()?, 0)
    }

    /// A diagonal of each matrix in the last two axes: the main one, or one `offset` places above it.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.diagonal(-1)?, Tensor::new([3])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn diagonal(&self, offset: isize) -> Result<Tensor> {
        let whole = Strided { shape: self.shape().into(), strides: strides_of(self.shape()), offset: 0 };
        self.rearrange(|x| ops().emit(Op::Strided(whole.diagonal(offset)?), &[x]))
    }

    /// Square matrices with the last axis on their diagonals, and zeros elsewhere.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.diag()?, Tensor::new([[1, 0], [0, 2]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn diag(&self) -> Result<Tensor> {
        self.apply(unpacked, |x| ops().matrix_diag(x))
    }

    /// The [`sum`](Tensor::sum) of a [`diagonal`](Tensor::diagonal).
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.trace(0)?.item::<i64>()?, 5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn trace(&self, offset: isize) -> Result<Tensor> {
        self.diagonal(offset)?.apply(accumulating, |x| ops().reduce(Reduce::Sum, x, &[-1], false))
    }
}

/// Two passes, since the difference of two sums would cancel.
fn variance(x: &Value, axes: &[i64], keep_dims: bool, ddof: usize) -> Result<Value> {
    let count: usize = axes_of(axes, x.rank())?.iter().map(|&axis| x.shape()[axis]).product();
    let mean = ops().reduce(Reduce::Mean, x, axes, true)?;
    let squares = ops().binary(tensorite_graph::Binary::SquaredDifference, x, &mean)?;
    let sums = ops().reduce(Reduce::Sum, &squares, axes, keep_dims)?;
    ops().binary_scalar(tensorite_graph::Binary::Div, &sums, count.saturating_sub(ddof) as f64)
}
