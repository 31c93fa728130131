//! Ops that combine or order the elements along axes. `keep_dims` leaves each such axis in place with size 1.

use tensorite_graph::compose::axes_of;
use tensorite_graph::{Reduce, ensure};

use super::promote::{accumulating, fractional, unpacked};
use super::{Axes, ops};
use crate::{DType, Result, Tensor};

impl Tensor {
    fn reduce(&self, kind: Reduce, rule: fn(DType) -> DType, axes: Axes, keep_dims: bool) -> Result<Tensor> {
        self.apply(rule, |x| ops().reduce(kind, x, &axes.among(x.rank()), keep_dims))
    }

    /// The sum along `axes`, which `keep_dims` leaves with size 1. Integers sum exactly, as `i64` or `u64`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([[200u8, 100], [1, 2]])?;
    /// assert_eq!(x.sum(1, false)?, Tensor::new([300u64, 3])?);
    /// assert_eq!(x.sum(.., true)?.shape(), [1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sum(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.reduce(Reduce::Sum, accumulating, axes.into(), keep_dims)
    }

    /// The product along `axes`. Integers multiply as `i64` or `u64`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([2, 3, 4])?.prod(.., false)?.item::<i64>()?, 24);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prod(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.reduce(Reduce::Product, accumulating, axes.into(), keep_dims)
    }

    /// The mean along `axes`. Integers are averaged in `f64` and give `f32`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.mean(0, false)?.item::<f32>()?, 1.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mean(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        let dtype = fractional(self.dtype());
        if dtype == self.dtype() {
            return self.reduce(Reduce::Mean, fractional, axes.into(), keep_dims);
        }
        self.reduce(Reduce::Mean, |_| DType::F64, axes.into(), keep_dims)?.cast(dtype)
    }

    /// The largest element along `axes`; NaN if any is.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 5], [3, 2]])?.max(0, false)?, Tensor::new([3, 5])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn max(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.reduce(Reduce::Max, unpacked, axes.into(), keep_dims)
    }

    /// The smallest element along `axes`; NaN if any is.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 5], [3, 2]])?.min(0, false)?, Tensor::new([1, 2])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn min(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.reduce(Reduce::Min, unpacked, axes.into(), keep_dims)
    }

    /// Whether every element along `axes` is true or not zero.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!(!Tensor::new([true, false])?.all(.., false)?.item::<bool>()?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn all(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.reduce(Reduce::Min, |_| DType::Bool, axes.into(), keep_dims)
    }

    /// Whether any element along `axes` is true or not zero.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!(Tensor::new([true, false])?.any(.., false)?.item::<bool>()?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn any(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.reduce(Reduce::Max, |_| DType::Bool, axes.into(), keep_dims)
    }

    /// `log(sum(exp(x)))` along `axes`, without overflow.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1000.0, 0.0])?.log_sum_exp(.., false)?.item::<f64>()?, 1000.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn log_sum_exp(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        let axes = axes.into().among(self.rank());
        self.apply(fractional, |x| ops().log_sum_exp(x, &axes, keep_dims))
    }

    /// The square root of the sum of squares along `axes`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([3, 4])?.euclidean_norm(.., false)?.item::<f32>()?, 5.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn euclidean_norm(&self, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        self.norm(2.0, axes, keep_dims)
    }

    /// The norm `sum(|x|^order)^(1 / order)` along `axes`; infinite orders give the extreme magnitudes.
    ///
    /// Two listed axes are the rows and columns of matrices, as in TF.js: order 1 is then the largest column sum,
    /// an infinite order the largest or smallest row sum, and 2 the Frobenius norm.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([[1.0, -2.0], [3.0, 4.0]])?;
    /// assert_eq!(x.norm(1.0, .., false)?.item::<f64>()?, 10.0);
    /// assert_eq!(x.norm(1.0, [0, 1], false)?.item::<f64>()?, 6.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn norm(&self, order: f64, axes: impl Into<Axes>, keep_dims: bool) -> Result<Tensor> {
        let axes = axes.into();
        self.apply(fractional, |x| match axes.0.as_deref() {
            Some(&[rows, columns]) if order == 1.0 || order.is_infinite() => {
                ensure!(axes_of(&[rows, columns], x.rank())?.len() == 2, "axes {rows} and {columns} are the same");
                let sums = ops().norm(x, 1.0, &[if order == 1.0 { rows } else { columns }], true)?;
                ops().reduce(if order > 0.0 { Reduce::Max } else { Reduce::Min }, &sums, &[rows, columns], keep_dims)
            }
            _ => ops().norm(x, order, &axes.among(x.rank()), keep_dims),
        })
    }

    /// The `i64` position of the first largest element along `axis`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 7, 7])?.arg_max(0)?.item::<i64>()?, 1);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "argmax")]
    pub fn arg_max(&self, axis: isize) -> Result<Tensor> {
        self.apply(unpacked, |x| ops().arg_max(x, axis as i64))
    }

    /// The `i64` position of the first smallest element along `axis`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([4, 7, 1])?.arg_min(0)?.item::<i64>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "argmin")]
    pub fn arg_min(&self, axis: isize) -> Result<Tensor> {
        self.apply(unpacked, |x| ops().arg_min(x, axis as i64))
    }

    /// The running sum along `axis`, in the type of [`sum`](Tensor::sum). An `exclusive` one leaves each element out
    /// of its own result, and a `reverse` one starts at the end.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2, 3])?.cumsum(0, false, false)?.to_vec::<i32>()?, [1, 3, 6]);
    /// assert_eq!(Tensor::new([1, 2, 3])?.cumsum(0, true, true)?.to_vec::<i32>()?, [5, 3, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumsum(&self, axis: isize, exclusive: bool, reverse: bool) -> Result<Tensor> {
        self.apply(accumulating, |x| ops().scan(Reduce::Sum, x, axis as i64, exclusive, reverse))
    }

    /// As [`cumsum`](Tensor::cumsum), for products.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([2, 3, 4])?.cumprod(0, false, false)?.to_vec::<i32>()?, [2, 6, 24]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumprod(&self, axis: isize, exclusive: bool, reverse: bool) -> Result<Tensor> {
        self.apply(accumulating, |x| ops().scan(Reduce::Product, x, axis as i64, exclusive, reverse))
    }

    /// The `count` largest elements along the last axis, largest first, and their `i64` positions.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (values, positions) = Tensor::new([1, 9, 5])?.topk(2)?;
    /// assert_eq!((values.to_vec::<i32>()?, positions.to_vec::<i64>()?), (vec![9, 5], vec![1, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn topk(&self, count: usize) -> Result<(Tensor, Tensor)> {
        let (values, positions) = ops().top_k(&*self.value_as(unpacked(self.dtype()))?, count)?;
        Ok((self.sibling(values)?, Tensor::from_value(positions)))
    }

    /// Sums the parts that share an id into `count` segments, in the type of [`sum`](Tensor::sum). `ids` has the
    /// leading axes of this tensor, and negative ones are left out.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([1, 2, 3, 4])?.unsorted_segment_sum(&Tensor::new([2, 0, 2, -1])?, 3)?;
    /// assert_eq!(y.to_vec::<i32>()?, [2, 0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unsorted_segment_sum(&self, ids: &Tensor, count: usize) -> Result<Tensor> {
        self.apply(accumulating, |x| ops().segment_reduce(Reduce::Sum, x, ids.value()?, count))
    }
}
