//! Mutable strided arrays, whose views share memory as NumPy's and ND4J's do.
//!
//! ```
//! use tensorite::array::{Array, Index};
//! use tensorite::Tensor;
//!
//! let x = Array::new(Tensor::new([[1, 2, 3], [4, 5, 6]])?)?;
//! x.slice(&[(..).into(), Index::step(2)])?.mul_assign(10)?;
//! assert_eq!(x.to_tensor()?, Tensor::new([[10, 2, 30], [40, 5, 60]])?);
//! # Ok::<(), tensorite::Error>(())
//! ```

mod index;
mod layout;
mod read;
mod view;
mod write;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use index::Index;
pub use layout::Order;
pub use tensorite_graph::{Binary, Unary};
use tensorite_graph::{Strided, ensure};
pub use write::Source;

use crate::{Buffer, DType, Result, Tensor};

/// A view of a [`Buffer`]: element `i` lies at `offset + i · strides`.
///
/// Clones and views share their elements, so a write through one shows in all, and needs no `&mut`. Writes to the same
/// memory take turns. An operand that overlaps its target gives the result that a copy of it would. A [`Tensor`] or
/// [`Buffer`] never sees a write: the array copies memory that one of those shares before it first writes there.
///
/// Strings and the types that share a byte have no arrays.
///
/// ```
/// # use tensorite::{array::*, *};
/// let x = Array::zeros(&[2, 2], DType::F64, Order::C)?;
/// x.transpose().set(&[0, 1], 7)?;
/// assert_eq!(x.get(&[1, 0])?, Scalar::Float(7.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Array {
    memory: Arc<Mutex<Buffer>>,
    dtype: DType,
    /// Lies within the memory.
    view: Strided,
}

impl Array {
    /// The elements of a tensor, in C order. They are copied only if a write finds them shared.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::new(Tensor::new([[1, 2, 3]])?)?.shape(), [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(tensor: Tensor) -> Result<Array> {
        let view = layout::dense(tensor.shape(), Order::C);
        Array::over(tensor.into_buffer()?, view)
    }

    /// Zeros in new memory.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::zeros(&[2, 3], DType::F32, Order::F)?.strides(), [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zeros(shape: &[usize], dtype: DType, order: Order) -> Result<Array> {
        Array::over(Buffer::zeros(dtype, tensorite_graph::element_count(shape)?)?, layout::dense(shape, order))
    }

    /// Any view of a buffer that lies within it. Strides count elements, and may be zero or negative.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let backwards = Array::from_buffer(Buffer::from_vec(vec![1, 2, 3]), &[3], &[-1], 2)?;
    /// assert_eq!(backwards.to_tensor()?, Tensor::new([3, 2, 1])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_buffer(buffer: Buffer, shape: &[usize], strides: &[isize], offset: usize) -> Result<Array> {
        let view = layout::checked(shape, strides, offset, buffer.len())?;
        Array::over(buffer, view)
    }

    fn over(buffer: Buffer, view: Strided) -> Result<Array> {
        let dtype = buffer.dtype();
        ensure!(dtype.size().is_some(), "an array cannot hold {dtype}; its elements must be whole bytes of one size");
        Ok(Array { memory: Arc::new(Mutex::new(buffer)), dtype, view })
    }

    /// Another view of the same memory.
    fn with(&self, view: Strided) -> Array {
        Array { memory: self.memory.clone(), dtype: self.dtype, view }
    }

    /// Nothing that holds this takes another array's.
    fn lock(&self) -> MutexGuard<'_, Buffer> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The element type.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::new(Tensor::new([1u8])?)?.dtype(), DType::U8);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::zeros(&[2, 3], DType::F32, Order::C)?.transpose().shape(), [3, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        &self.view.shape
    }

    /// The elements of the memory from one position to the next, along each axis.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::zeros(&[2, 3], DType::F32, Order::C)?.strides(), [3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn strides(&self) -> &[isize] {
        &self.view.strides
    }

    /// The number of elements.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert_eq!(Array::zeros(&[2, 3], DType::F32, Order::C)?.len(), 6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether it has no elements.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// assert!(Array::zeros(&[2, 0], DType::F32, Order::C)?.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// Whether its elements are neighbours in memory, in this order.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::zeros(&[2, 3], DType::F32, Order::C)?.transpose();
    /// assert!(x.is_contiguous(Order::F) && !x.is_contiguous(Order::C));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_contiguous(&self, order: Order) -> bool {
        self.is_empty()
            || if order == Order::C { self.view.is_contiguous() } else { self.transpose().view.is_contiguous() }
    }

    /// Whether both are views of one memory, even if of different elements.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::zeros(&[2, 3], DType::F32, Order::C)?;
    /// assert!(x.transpose().shares_memory(&x) && !x.copy(Order::C)?.shares_memory(&x));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shares_memory(&self, other: &Array) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory)
    }
}
