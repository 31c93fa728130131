//! Conversions to and from `ndarray`.

use ndarray::{ArrayBase, ArrayD, ArrayViewD, Data, Dimension};

use crate::{Element, Error, Result, Tensor};

impl Tensor {
    /// Takes an array in any layout. An owned, row-major one that fills its allocation is not copied.
    ///
    /// ```
    /// # use tensorite::*;
    /// let array = ndarray::array![[1, 2], [3, 4]];
    /// assert_eq!(Tensor::from_ndarray(array.t())?, Tensor::new([[1, 3], [2, 4]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_ndarray<T: Element, S: Data<Elem = T>, D: Dimension>(array: ArrayBase<S, D>) -> Result<Tensor> {
        let (shape, count) = (array.shape().to_vec(), array.len());
        if !array.is_standard_layout() {
            return Tensor::from_vec(array.iter().copied().collect(), &shape);
        }
        let (mut elements, offset) = array.into_owned().into_raw_vec_and_offset();
        elements.drain(..offset.unwrap_or(0));
        elements.truncate(count);
        Tensor::from_vec(elements, &shape)
    }

    /// A view of the elements, which must have type `T`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.as_ndarray::<i32>()?[[1, 0]], 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        ArrayViewD::from_shape(self.shape(), self.as_slice()?).map_err(Error::invalid)
    }

    /// A copy of the elements, converted to `T`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1, 2])?.to_ndarray::<f64>()?, ndarray::array![1.0, 2.0].into_dyn());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?).map_err(Error::invalid)
    }
}
