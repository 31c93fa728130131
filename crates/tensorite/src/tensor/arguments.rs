//! The flexible arguments of tensor ops.

use std::borrow::Cow;
use std::ops::{Deref, RangeFull};

use smallvec::SmallVec;

use crate::{Element, Scalar, Tensor};

/// A tensor or a number, as the other operand of an op. A number takes the tensor's type where its kind allows.
///
/// ```
/// # use tensorite::*;
/// let x = Tensor::new([1u8, 2])?;
/// assert_eq!(x.add(&x)?, x.mul(2)?);
/// assert_eq!(x.mul(0.5)?.dtype(), DType::F32);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Operand<'a>(pub(super) Either<'a>);

#[derive(Clone, Debug)]
pub(super) enum Either<'a> {
    Tensor(Cow<'a, Tensor>),
    Number(Scalar),
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    #[inline]
    fn from(tensor: &'a Tensor) -> Self {
        Operand(Either::Tensor(Cow::Borrowed(tensor)))
    }
}

impl From<Tensor> for Operand<'_> {
    #[inline]
    fn from(tensor: Tensor) -> Self {
        Operand(Either::Tensor(Cow::Owned(tensor)))
    }
}

impl From<Scalar> for Operand<'_> {
    #[inline]
    fn from(number: Scalar) -> Self {
        Operand(Either::Number(number))
    }
}

/// Calls a macro with every Rust type that is an [`Element`].
macro_rules! with_elements {
    ($callback:ident) => {
        $callback!(
            bool,
            i8,
            i16,
            i32,
            i64,
            u8,
            u16,
            u32,
            u64,
            f32,
            f64,
            crate::f16,
            crate::bf16,
            crate::F8E4M3,
            crate::F8E5M2,
            crate::Complex32,
            crate::Complex64
        );
    };
}
pub(crate) use with_elements;

macro_rules! number_operands {
    ($($number:ty),*) => {$(
        impl From<$number> for Operand<'_> {
            #[inline]
            fn from(number: $number) -> Self {
                Operand::number(number)
            }
        }
    )*};
}
with_elements!(number_operands);

impl Operand<'_> {
    #[inline]
    fn number(number: impl Element) -> Self {
        Operand(Either::Number(number.into()))
    }
}

/// Sizes or positions that may be negative: one integer, or an array, slice or vector of `i32`, `i64`, `isize` or `usize`.
///
/// ```
/// # use tensorite::*;
/// let x = Tensor::new([1, 2, 3, 4])?;
/// assert_eq!(x.reshape([2, -1])?.shape(), [2, 2]);
/// assert_eq!(x.reshape(x.shape())?, x);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dims(SmallVec<[i64; 4]>);

impl Dims {
    pub(super) fn reversed(rank: usize) -> Dims {
        Dims((0..rank as i64).rev().collect())
    }
}

impl Deref for Dims {
    type Target = [i64];

    fn deref(&self) -> &[i64] {
        &self.0
    }
}

/// Some axes, given as [`Dims`] are, or `..` for all of them.
///
/// ```
/// # use tensorite::*;
/// let x = Tensor::ones(&[2, 3, 4], DType::F32)?;
/// assert_eq!(x.sum(-1, false)?.shape(), [2, 3]);
/// assert_eq!(x.sum([0, 2], false)?.shape(), [3]);
/// assert_eq!(x.sum(.., false)?.rank(), 0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes(pub(super) Option<Dims>);

impl Axes {
    pub(crate) fn among(self, rank: usize) -> Dims {
        self.0.unwrap_or_else(|| Dims((0..rank as i64).collect()))
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Axes {
        Axes(None)
    }
}

impl<T: Into<Dims>> From<T> for Axes {
    fn from(axes: T) -> Axes {
        Axes(Some(axes.into()))
    }
}

macro_rules! dims_from {
    ($($integer:ty),*) => {$(
        impl From<&[$integer]> for Dims {
            #[inline]
            #[allow(clippy::useless_conversion, reason = "one of the types is i64")]
            fn from(values: &[$integer]) -> Dims {
                Dims(values.iter().map(|&value| value.try_into().unwrap_or(i64::MAX)).collect())
            }
        }
        impl From<$integer> for Dims {
            fn from(value: $integer) -> Dims {
                [value].into()
            }
        }
        impl<const N: usize> From<[$integer; N]> for Dims {
            fn from(values: [$integer; N]) -> Dims {
                values.as_slice().into()
            }
        }
        impl<const N: usize> From<&[$integer; N]> for Dims {
            fn from(values: &[$integer; N]) -> Dims {
                values.as_slice().into()
            }
        }
        impl From<Vec<$integer>> for Dims {
            fn from(values: Vec<$integer>) -> Dims {
                values.as_slice().into()
            }
        }
        impl From<&Vec<$integer>> for Dims {
            fn from(values: &Vec<$integer>) -> Dims {
                values.as_slice().into()
            }
        }
    )*};
}
dims_from!(i32, i64, isize, usize);
