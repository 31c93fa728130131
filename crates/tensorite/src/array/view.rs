//! Other views of the same elements.

use tensorite_graph::compose::{axes_of, axis_of, resolve_shape};
use tensorite_graph::{Strided, bail, element_count, ensure};

use super::{Array, Index, Order, layout};
use crate::{Dims, Result};

impl Array {
    /// NumPy's basic indexing. Axes left out are whole.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([[1, 2, 3], [4, 5, 6]])?)?;
    /// assert_eq!(x.slice(&[(..).into(), (..2).into()])?.to_tensor()?, Tensor::new([[1, 2], [4, 5]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn slice(&self, indices: &[Index]) -> Result<Array> {
        let (shape, mut axis) = (self.shape(), 0);
        let mut view = Strided { shape: Default::default(), strides: Default::default(), offset: self.view.offset };
        for &index in indices {
            let (size, stride) = match shape.get(axis) {
                _ if index == Index::NewAxis => (1, 0),
                Some(&size) => (size as isize, self.strides()[axis]),
                None => bail!("cannot slice more than {axis} axes of shape {shape:?}"),
            };
            let absolute = |position: isize| if position < 0 { position + size } else { position };
            let (first, kept) = match index {
                Index::NewAxis => (0, Some((1, 0))),
                Index::At(at) if (0..size).contains(&absolute(at)) => (absolute(at), None),
                Index::At(at) => bail!("index {at} is outside axis {axis} of shape {shape:?}"),
                Index::Range { step: 0, .. } => bail!("the step along axis {axis} is 0"),
                Index::Range { start, end, step } => {
                    let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
                    let place = |position: Option<isize>, or| position.map_or(or, |at| absolute(at).clamp(low, high));
                    let (from, to) = if step > 0 { (low, high) } else { (high, low) };
                    let (first, stop) = (place(start, from), place(end, to));
                    let count = (((stop - first) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs());
                    (if count > 0 { first } else { 0 }, Some((count, if count > 1 { stride * step } else { stride })))
                }
            };
            view.offset = view.offset.wrapping_add_signed(first * stride);
            view.shape.extend(kept.map(|kept| kept.0));
            view.strides.extend(kept.map(|kept| kept.1));
            axis += usize::from(index != Index::NewAxis);
        }
        view.shape.extend_from_slice(&shape[axis..]);
        view.strides.extend_from_slice(&self.strides()[axis..]);
        element_count(&view.shape)?;
        Ok(self.with(view))
    }

    /// The part at one position of an axis, without that axis.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([[1, 2], [3, 4]])?)?;
    /// assert_eq!(x.index_axis(1, -1)?.to_tensor()?, Tensor::new([2, 4])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_axis(&self, axis: isize, position: isize) -> Result<Array> {
        let mut indices =
            smallvec::SmallVec::<[Index; 4]>::from_elem((..).into(), axis_of(axis as i64, self.shape().len())?);
        indices.push(position.into());
        self.slice(&indices)
    }

    /// The axes in reverse.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::new(Tensor::new([[1, 2]])?)?.transpose().to_tensor()?, Tensor::new([[1], [2]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn transpose(&self) -> Array {
        self.with(layout::reversed(&self.view))
    }

    /// Axis `i` of the view is axis `axes[i]` of this array.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::zeros(&[2, 3, 4], DType::F32, Order::C)?.permute([2, 0, 1])?.strides(), [1, 12, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn permute(&self, axes: impl Into<Dims>) -> Result<Array> {
        let (axes, rank) = (axes.into(), self.shape().len());
        let complete = axes.len() == rank && axes_of(&axes, rank)?.len() == rank;
        ensure!(complete, "{:?} is not an order of the axes of shape {:?}", &*axes, self.shape());
        Ok(self.with(layout::permuted(&self.view, axes.iter().map(|&axis| axis.rem_euclid(rank as i64) as usize))))
    }

    /// Repeats the elements to fill a shape. Such a view can be read, but not written.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let rows = Array::new(Tensor::new([1, 2])?)?.broadcast_to(&[3, 2])?;
    /// assert_eq!(rows.strides(), [0, 1]);
    /// assert!(rows.assign(0).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Array> {
        element_count(shape)?;
        ensure!(layout::stretches(self.shape(), shape), "cannot broadcast shape {:?} to {shape:?}", self.shape());
        let own = self.shape().iter().zip(self.strides()).map(|(&size, &stride)| if size == 1 { 0 } else { stride });
        let strides = std::iter::repeat_n(0, shape.len() - self.shape().len()).chain(own).collect();
        Ok(self.with(Strided { shape: shape.into(), strides, offset: self.view.offset }))
    }

    /// The elements, read and laid down in `order`, under a shape in which one size may be -1.
    ///
    /// It is a view if strides can give that, and otherwise a copy.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([[1, 2], [3, 4]])?)?;
    /// assert!(x.reshape(-1, Order::C)?.shares_memory(&x));
    /// assert_eq!(x.reshape(-1, Order::F)?.to_tensor()?, Tensor::new([1, 3, 2, 4])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reshape(&self, shape: impl Into<Dims>, order: Order) -> Result<Array> {
        let mut shape = resolve_shape(self.shape(), &shape.into())?;
        if order == Order::F {
            shape.reverse();
            return Ok(self.transpose().reshape(&shape[..], Order::C)?.transpose());
        }
        match if self.is_empty() { None } else { layout::reshaped(&self.view, &shape) } {
            Some(view) => Ok(self.with(view)),
            None => Ok(self.copy(Order::C)?.with(layout::dense(&shape, Order::C))),
        }
    }

    /// A diagonal of each matrix in the last two axes: the main one, or one `offset` places above it.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::zeros(&[2, 3], DType::I32, Order::C)?;
    /// x.diagonal(1)?.assign(7)?;
    /// assert_eq!(x.to_tensor()?, Tensor::new([[0, 7, 0], [0, 0, 7]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn diagonal(&self, offset: isize) -> Result<Array> {
        Ok(self.with(self.view.diagonal(offset)?))
    }

    /// Any view of this array's memory, as [`from_buffer`](Array::from_buffer) takes one.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let windows = Array::new(Tensor::new([1, 2, 3])?)?.as_strided(&[2, 2], &[1, 1], 0)?;
    /// assert_eq!(windows.to_tensor()?, Tensor::new([[1, 2], [2, 3]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_strided(&self, shape: &[usize], strides: &[isize], offset: usize) -> Result<Array> {
        let len = self.lock().len();
        Ok(self.with(layout::checked(shape, strides, offset, len)?))
    }
}
