//! Elements and tensors out of a view.

use std::fmt;

use tensorite_graph::compose::axes_of;
use tensorite_graph::{Shape, ensure};

use super::{Array, Order, layout};
use crate::tensor::ops;
use crate::{Axes, Buffer, Result, Scalar, Tensor};

impl Array {
    pub(super) fn position(&self, coordinates: &[usize]) -> Result<usize> {
        let shape = self.shape();
        let inside = coordinates.len() == shape.len() && coordinates.iter().zip(shape).all(|(at, size)| at < size);
        ensure!(inside, "there is no element {coordinates:?} in shape {shape:?}");
        let steps = coordinates.iter().zip(self.strides()).map(|(&at, stride)| at as isize * stride);
        Ok(self.view.offset.wrapping_add_signed(steps.sum()))
    }

    /// The element at these coordinates.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::new(Tensor::new([[1, 2], [3, 4]])?)?.transpose().get(&[0, 1])?, Scalar::Int(3));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get(&self, coordinates: &[usize]) -> Result<Scalar> {
        Ok(self.lock().get(self.position(coordinates)?)?)
    }

    /// The elements as they are now, for any op of [`Tensor`]. Later writes do not show in it.
    ///
    /// A view in C order of most of its memory is not copied, unless it is written while the tensor lives.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([[1, 2], [3, 4]])?)?;
    /// assert_eq!(x.transpose().to_tensor()?.cumsum(1, false, false)?.to_vec::<i32>()?, [1, 4, 2, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_tensor(&self) -> Result<Tensor> {
        let memory = self.lock().clone();
        let tensor = self.read(&memory)?;
        // Otherwise a loop that keeps one row while it writes the next would copy every row each time.
        if 2 * self.len() < memory.len() && tensor.buffer()?.shares_memory(&memory) {
            return Tensor::from_buffer(tensor.buffer()?.duplicate()?, self.shape());
        }
        Ok(tensor)
    }

    /// The view of `memory`, which it shares if it can.
    fn read(&self, memory: &Buffer) -> Result<Tensor> {
        if !self.is_empty() && self.view.is_contiguous() {
            return Tensor::from_buffer(memory.slice(self.view.offset..self.view.offset + self.len())?, self.shape());
        }
        let pattern: smallvec::SmallVec<[_; 4]> =
            self.shape().iter().copied().zip(self.strides().iter().copied()).collect();
        let whole = Tensor::try_from(memory.clone())?;
        Ok(Tensor::from_parts(ops().view(whole.value()?, self.view.offset, &pattern, self.shape())?, None))
    }

    /// The elements in new memory.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([[1, 2], [3, 4]])?)?.copy(Order::F)?;
    /// assert_eq!((x.strides(), x.get(&[0, 1])?), (&[1, 2][..], Scalar::Int(2)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn copy(&self, order: Order) -> Result<Array> {
        let copy = Array::over(Buffer::for_overwrite(self.dtype, self.len())?, layout::dense(self.shape(), order))?;
        copy.assign(self)?;
        Ok(copy)
    }

    /// Runs a reduction in the order of the memory, so that a transposed view is not copied.
    ///
    /// `reduction` gets the elements with their axes in that order, and the axes to reduce, which it must keep.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([[1.0, 2.0], [3.0, 4.0]])?)?.transpose();
    /// assert_eq!(x.reduce(1, false, |x, axes| x.sum(axes, true))?, Tensor::new([4.0, 6.0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reduce(
        &self,
        axes: impl Into<Axes>,
        keep_dims: bool,
        reduction: impl FnOnce(&Tensor, &[usize]) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let (rank, order) = (self.shape().len(), layout::memory_order(&self.view));
        let listed = axes.into().among(rank);
        let axes = axes_of(&listed, rank)?;
        let mut places = Shape::from_elem(0, rank);
        order.iter().enumerate().for_each(|(place, &axis)| places[axis] = place);
        // The order in which they were listed matters to a matrix norm.
        let moved: Shape = listed.iter().map(|&axis| places[axis.rem_euclid(rank as i64) as usize]).collect();
        let memory = self.lock().clone();
        let mut result =
            reduction(&self.with(layout::permuted(&self.view, order.iter().copied())).read(&memory)?, &moved)?;
        if !places.is_sorted() {
            result = result.transpose(&places[..])?;
        }
        if keep_dims || axes.is_empty() { Ok(result) } else { result.squeeze(&axes[..]) }
    }
}

/// As a [`Tensor`] prints.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_tensor() {
            Ok(tensor) => fmt::Display::fmt(&tensor, f),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({}{:?}, strides {:?}, {self})", self.dtype, self.shape(), self.strides())
    }
}
