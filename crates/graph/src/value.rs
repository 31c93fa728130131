//! Shapes, types, and the values that recipes pass around.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;
use tensorite_buffer::{Buffer, DType, Element, afford};

use crate::{Constant, Error, ErrorKind, Result, ValueId, ensure};

/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 32;

/// The size of each axis, outermost first.
pub type Shape = SmallVec<[usize; 4]>;

/// The number of elements in `shape`. Refuses shapes so large that sizes derived from them could overflow.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    // On 32 bits, only the size in bytes of the widest type has room.
    const MOST: usize = usize::MAX >> if usize::BITS < 64 { 4 } else { 16 };
    if shape.len() > MAX_RANK {
        return Err(Error::new(ErrorKind::Limit, format_args!("rank {} is past the limit of {MAX_RANK}", shape.len())));
    }
    // Empty axes count as one here, so that the strides of an empty tensor cannot overflow either.
    match shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1))) {
        Some(count) if count <= MOST => Ok(if shape.contains(&0) { 0 } else { count }),
        _ => Err(Error::new(ErrorKind::Limit, format_args!("shape {shape:?} has too many elements"))),
    }
}

/// The row-major strides of `shape`, in elements.
pub fn strides_of(shape: &[usize]) -> SmallVec<[isize; 4]> {
    let mut strides: SmallVec<[isize; 4]> = SmallVec::from_elem(1, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis] as isize);
    }
    strides
}

/// An element type and a concrete shape whose size has been checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    dtype: DType,
    shape: Shape,
    count: usize,
}

impl TensorType {
    /// Fails if the shape is too large.
    #[inline]
    pub fn new(dtype: DType, shape: &[usize]) -> Result<TensorType> {
        Ok(TensorType { dtype, count: element_count(shape)?, shape: Shape::from_slice(shape) })
    }

    /// The same shape with another element type.
    #[inline]
    pub fn with_dtype(&self, dtype: DType) -> TensorType {
        TensorType { dtype, shape: Shape::from_slice(&self.shape), count: self.count }
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The size of the data; 0 for strings, whose size the type does not give.
    #[inline]
    pub fn byte_len(&self) -> usize {
        self.dtype.byte_len(self.count).unwrap_or(0)
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.shape())
    }
}

/// Data with a shape, in row-major order. Cloning shares the data.
#[derive(Clone, Debug)]
pub struct Array {
    ty: TensorType,
    buffer: Buffer,
}

impl Array {
    /// Fails unless `buffer` has exactly as many elements as `shape`.
    #[inline]
    pub fn new(buffer: Buffer, shape: &[usize]) -> Result<Array> {
        let ty = TensorType::new(buffer.dtype(), shape)?;
        ensure!(
            ty.count == buffer.len(),
            "shape {shape:?} needs {} elements, but there are {}",
            ty.count,
            buffer.len()
        );
        Ok(Array { ty, buffer })
    }

    /// An array of zeros, or of empty strings.
    #[inline]
    pub fn zeros(ty: TensorType) -> Result<Array> {
        let buffer = Buffer::zeros(ty.dtype, ty.count).map_err(|error| Error::new(ErrorKind::Limit, error))?;
        Ok(Array { ty, buffer })
    }

    /// An array with arbitrary contents: quicker than zeros when all of it is about to be written.
    #[inline]
    pub fn for_overwrite(ty: TensorType) -> Result<Array> {
        let buffer = Buffer::for_overwrite(ty.dtype, ty.count).map_err(|error| Error::new(ErrorKind::Limit, error))?;
        Ok(Array { ty, buffer })
    }

    /// Takes `values` without a copy.
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[usize]) -> Result<Array> {
        Array::new(Buffer::from_vec(values), shape)
    }

    /// The element type and shape.
    #[inline]
    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.ty.dtype
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.ty.shape
    }

    /// The data.
    #[inline]
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Gives up the shape.
    pub fn into_buffer(self) -> Buffer {
        self.buffer
    }

    /// Exchanges the data for as many elements of the same type.
    pub fn swap_buffer(&mut self, other: &mut Buffer) -> Result<()> {
        let (dtype, len) = (other.dtype(), other.len());
        ensure!(
            (dtype, len) == (self.ty.dtype, self.ty.count),
            "it is {}, but the buffer has {len} of {dtype}",
            self.ty
        );
        std::mem::swap(&mut self.buffer, other);
        Ok(())
    }

    /// The data as bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.buffer.as_bytes()
    }

    /// The data as bytes to write, copied first if it is shared.
    #[inline]
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        Ok(self.buffer.as_bytes_mut()?)
    }

    /// The elements to write, which must have type `T`, copied first if they are shared.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        Ok(self.buffer.as_mut_slice()?)
    }

    /// A copy that shares nothing.
    pub fn duplicate(&self) -> Result<Array> {
        Ok(Array { ty: self.ty.clone(), buffer: self.buffer.duplicate()? })
    }
}

/// An operand or result of a recipe.
#[derive(Clone, Debug, Default)]
pub enum Value {
    /// Data that is here now: a constant while a graph is recorded, any tensor when ops run at once.
    Known(Array),
    /// Weights of a model, or an op on them, whose data is made only if something asks for it.
    Constant(Constant),
    /// A tensor of the graph being recorded.
    Traced(ValueId, TensorType),
    /// Something other than a tensor, such as a tensor list or a table handle. It must hold no traced value.
    Object(Arc<dyn Any + Send + Sync>),
    /// An optional operand that was left out.
    #[default]
    Absent,
}

impl Value {
    /// Fixed data of a model, with an identity if it is large enough to gain from one.
    pub fn weights(array: Array) -> Value {
        if array.ty().byte_len() < Constant::LEAST_BYTES { array.into() } else { Value::Constant(Constant::new(array)) }
    }

    /// The element type and shape. What is not a tensor looks like an empty one, and no op takes it.
    #[inline]
    pub fn ty(&self) -> &TensorType {
        static NOTHING: LazyLock<TensorType> =
            LazyLock::new(|| TensorType { dtype: DType::U8, shape: Shape::from_slice(&[0]), count: 0 });
        match self {
            Value::Known(array) => &array.ty,
            Value::Constant(constant) => constant.ty(),
            Value::Traced(_, ty) => ty,
            Value::Object(_) | Value::Absent => &NOTHING,
        }
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.ty().dtype
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.ty().shape
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.ty().count
    }

    /// `None` for an operand that was left out.
    pub fn present(&self) -> Option<&Value> {
        (!matches!(self, Value::Absent)).then_some(self)
    }

    /// Whether [`Value::known`] would give its data. Asking leaves weights as they are stored.
    pub fn is_known(&self) -> bool {
        matches!(self, Value::Known(_) | Value::Constant(_))
    }

    /// The data, if it is here now.
    #[inline]
    pub fn known(&self) -> Option<&Array> {
        match self {
            Value::Known(array) => Some(array),
            Value::Constant(constant) => constant.array().ok(),
            _ => None,
        }
    }

    /// The data. If it is not here yet, pass the error up: the recipe is then run again when it is.
    #[inline]
    pub fn array(&self) -> Result<&Array> {
        match self {
            Value::Known(array) => Ok(array),
            Value::Constant(constant) => constant.array(),
            Value::Traced(..) => Err(Error::deferred()),
            Value::Object(_) => Err(Error::invalid("expected a tensor, but got a list or a handle")),
            Value::Absent => Err(Error::invalid("a required input is missing")),
        }
    }

    /// The elements converted to `T`, if there is room for them and for a few lists that a recipe derives from them.
    ///
    /// Defers as [`Value::array`] does.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let buffer = &self.array()?.buffer;
        afford(buffer.len(), 6 * size_of::<usize>())?;
        Ok(buffer.to_vec()?)
    }

    /// The only element, converted to `T`. Defers as [`Value::array`] does.
    pub fn item<T: Element>(&self) -> Result<T> {
        ensure!(self.count() == 1, "expected one value, but got {}", self.ty());
        Ok(self.to_vec::<T>()?.swap_remove(0))
    }

    /// The object of type `T` that this is; `what` names that type in the error.
    pub fn object<T: Any>(&self, what: &str) -> Result<&T> {
        let object = if let Value::Object(object) = self { object.downcast_ref() } else { None };
        object.ok_or_else(|| Error::invalid(format_args!("expected {what}")))
    }
}

impl From<Array> for Value {
    #[inline]
    fn from(array: Array) -> Value {
        Value::Known(array)
    }
}
