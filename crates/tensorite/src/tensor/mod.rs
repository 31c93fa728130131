//! Eager tensors: the handle, its data and its lifetime. The ops are in the modules below.

mod activation;
mod analysis;
mod arguments;
mod arithmetic;
mod convert;
mod create;
mod index;
#[cfg(feature = "linalg")]
mod linalg;
mod math;
mod memory;
#[cfg(feature = "ndarray")]
mod ndarray;
mod nested;
mod operators;
mod print;
mod promote;
mod random;
mod reduce;
mod shape;
mod signal;
mod window;

pub(crate) use arguments::with_elements;
pub use arguments::{Axes, Dims, Operand};
pub use memory::{Memory, memory};
pub use nested::Nested;
pub use promote::promote;
pub(crate) use promote::{promote_number, scalar};
pub use shape::Mirror;
pub use signal::Resampling;
pub use tensorite_graph::compose::SliceMasks;
use tensorite_graph::{Array, Builder, TensorType, Value};
pub use window::{Pooling, Sliding};

use crate::{Buffer, DType, Element, Error, ErrorKind, Quantization, Result, Scalar};

/// A [`Buffer`] with a shape, in row-major order, and optionally a [`Quantization`].
///
/// Ops run at once, broadcast as in NumPy, count negative axes from the end, and mix types as [`promote`] says.
/// They see the stored integers of a quantized tensor: [`dequantize`](Tensor::dequantize) it to work on the reals.
/// A clone shares the data, and so do reshapes and contiguous slices; writing to shared data copies it first.
///
/// ```
/// # use tensorite::*;
/// let x = Tensor::new([[1, 2], [3, 4]])?;
/// assert_eq!(x.mul(10)?.sum(-1, false)?.to_vec::<i32>()?, [30, 70]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor {
    data: Data,
    quantization: Option<Quantization>,
}

#[derive(Clone)]
enum Data {
    /// Always a known value, kept in the form that ops take.
    Live(Value, memory::Counted),
    Disposed(TensorType),
}

/// The builder that runs each op at once.
#[inline]
pub(crate) fn ops() -> &'static dyn Builder {
    &tensorite_backend_cpu::Eager
}

impl Tensor {
    #[inline]
    pub(crate) fn from_parts(value: Value, quantization: Option<Quantization>) -> Tensor {
        Tensor { data: Data::Live(value, memory::Counted::new()), quantization }
    }

    #[inline]
    fn from_value(value: Value) -> Tensor {
        Tensor::from_parts(value, None)
    }

    #[inline]
    fn ty(&self) -> &TensorType {
        match &self.data {
            Data::Live(value, _) => value.ty(),
            Data::Disposed(ty) => ty,
        }
    }

    #[inline]
    pub(crate) fn value(&self) -> Result<&Value> {
        if let Data::Live(value, _) = &self.data { Ok(value) } else { Err(disposed()) }
    }

    pub(crate) fn array(&self) -> Result<&Array> {
        self.value()?.array()
    }

    /// Gives a buffer a shape, without a copy.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::from_buffer(Buffer::zeros(DType::I4, 6)?, &[2, 3])?;
    /// assert_eq!((x.dtype(), x.shape()), (DType::I4, &[2, 3][..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_buffer(buffer: Buffer, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::from_value(Array::new(buffer, shape)?.into()))
    }

    /// The element type.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1u8, 2])?.dtype(), DType::U8);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn dtype(&self) -> DType {
        self.ty().dtype()
    }

    /// The size of each axis.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2, 3]])?.shape(), [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.ty().shape()
    }

    /// The number of axes.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2, 3]])?.rank(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.len(), 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn len(&self) -> usize {
        self.ty().count()
    }

    /// Whether it has no elements.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!(Tensor::zeros(&[3, 0], DType::F32)?.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How its integers stand for reals.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!(Tensor::new([1u8, 2])?.quantization().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantization(&self) -> Option<&Quantization> {
        self.quantization.as_ref()
    }

    /// The data.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1u16, 2])?.buffer()?.as_bytes(), [1, 0, 2, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn buffer(&self) -> Result<&Buffer> {
        Ok(self.array()?.buffer())
    }

    /// The data without the shape.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.into_buffer()?.len(), 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn into_buffer(self) -> Result<Buffer> {
        if let Data::Live(Value::Known(array), _) = self.data { Ok(array.into_buffer()) } else { Err(disposed()) }
    }

    /// The elements, which must have type `T`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1, 2])?;
    /// assert_eq!(x.as_slice::<i32>()?, [1, 2]);
    /// assert!(x.as_slice::<f32>().is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        Ok(self.buffer()?.as_slice()?)
    }

    /// The elements, which must have type `T`, to write. Shared data is copied first.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1, 2])?;
    /// let mut y = x.clone();
    /// y.as_mut_slice::<i32>()?[0] = 9;
    /// assert_eq!((x.as_slice::<i32>()?, y.as_slice::<i32>()?), (&[1, 2][..], &[9, 2][..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        if let Data::Live(Value::Known(array), _) = &mut self.data { array.as_mut_slice() } else { Err(disposed()) }
    }

    /// The elements in row-major order, converted to `T` as [`cast`](Tensor::cast) does.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1.5], [2.5]])?.to_vec::<u8>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        Ok(self.buffer()?.to_vec()?)
    }

    /// The only element, converted to `T`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[7]])?.item::<f64>()?, 7.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn item<T: Element>(&self) -> Result<T> {
        self.value()?.item()
    }

    /// The element at these coordinates.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [3, 4]])?.get(&[1, 0])?, Scalar::Int(3));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get(&self, coordinates: &[usize]) -> Result<Scalar> {
        let (buffer, shape) = (self.buffer()?, self.shape());
        let inside = coordinates.len() == shape.len() && coordinates.iter().zip(shape).all(|(at, size)| at < size);
        tensorite_graph::ensure!(inside, "there is no element {coordinates:?} in shape {shape:?}");
        Ok(buffer.get(coordinates.iter().zip(shape).fold(0, |index, (at, size)| index * size + at))?)
    }

    /// Lets go of the data now, rather than when the tensor is dropped. Twice is harmless.
    ///
    /// Any later op fails with "Tensor is disposed.", while the shape and type stay readable. Clones live on.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut x = Tensor::new([1, 2])?;
    /// x.dispose();
    /// assert_eq!(x.to_int().unwrap_err().to_string(), "Tensor is disposed.");
    /// assert_eq!(x.shape(), [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dispose(&mut self) {
        self.data = Data::Disposed(self.ty().clone());
    }

    /// Whether [`dispose`](Tensor::dispose) has been called.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert!(!Tensor::new([1, 2])?.is_disposed());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_disposed(&self) -> bool {
        matches!(self.data, Data::Disposed(_))
    }
}

#[cold]
fn disposed() -> Error {
    Error::new(ErrorKind::Disposed, "Tensor is disposed.")
}

/// Equal in type, shape, quantization and data. A disposed tensor equals nothing.
impl PartialEq for Tensor {
    fn eq(&self, other: &Tensor) -> bool {
        self.ty() == other.ty()
            && self.quantization == other.quantization
            && matches!((self.buffer(), other.buffer()), (Ok(own), Ok(other)) if own == other)
    }
}

/// A vector of the buffer's elements.
impl TryFrom<Buffer> for Tensor {
    type Error = Error;

    fn try_from(buffer: Buffer) -> Result<Tensor> {
        let shape = [buffer.len()];
        Tensor::from_buffer(buffer, &shape)
    }
}
