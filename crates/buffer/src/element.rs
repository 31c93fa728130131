//! The Rust types that a buffer's elements can be borrowed as.

use crate::{Complex32, Complex64, DType, F8E4M3, F8E5M2, Scalar, bf16, f16};

mod sealed {
    pub trait Sealed {}
}

/// A Rust type with the layout of a [`DType`]. The set is closed.
///
/// ```
/// # use tensorite_buffer::{DType, Element};
/// assert_eq!(<i32 as Element>::DTYPE, DType::I32);
/// ```
pub trait Element:
    sealed::Sealed + bytemuck::NoUninit + Default + PartialEq + std::fmt::Debug + Into<Scalar> + Send + Sync
{
    /// The type that this one stands for.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident as $scalar:ident $convert:expr;)*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
        impl From<$rust> for Scalar {
            #[inline]
            fn from(value: $rust) -> Scalar {
                Scalar::$scalar($convert(value))
            }
        }
    )*};
}

elements! {
    bool => Bool as Bool bool::from;
    i8 => I8 as Int i64::from;
    i16 => I16 as Int i64::from;
    i32 => I32 as Int i64::from;
    i64 => I64 as Int i64::from;
    u8 => U8 as UInt u64::from;
    u16 => U16 as UInt u64::from;
    u32 => U32 as UInt u64::from;
    u64 => U64 as UInt u64::from;
    f16 => F16 as Float f64::from;
    bf16 => BF16 as Float f64::from;
    f32 => F32 as Float f64::from;
    f64 => F64 as Float f64::from;
    F8E4M3 => F8E4M3 as Float |x: F8E4M3| x.to_f32().into();
    F8E5M2 => F8E5M2 as Float |x: F8E5M2| x.to_f32().into();
    Complex32 => C64 as Complex |z: Complex32| Complex64::new(z.re.into(), z.im.into());
    Complex64 => C128 as Complex Complex64::from;
}

/// The memory of `values`, to be written.
///
/// # Safety
/// If `T` is `bool`, only 0 and 1 may be written. Every other element type takes any bits.
pub(crate) unsafe fn bytes_mut<T: Element>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: elements have no padding, and the caller keeps them valid.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}
