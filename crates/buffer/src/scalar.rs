//! One number of any type.

use std::fmt;

use bytemuck::pod_read_unaligned;
use tensorite_cpu::{Isa, Pool};

use crate::{CastMode, Complex32, Complex64, DType, Element, F8E4M3, F8E5M2, bf16, cast_bytes, element, f16};

/// One element, in the widest type of its kind, so that nothing is lost.
///
/// ```
/// # use tensorite_buffer::Scalar;
/// assert_eq!(Scalar::from(i64::MAX).to::<i64>(), i64::MAX);
/// assert_eq!(Scalar::from(300.7).to::<u8>(), 255);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// A real number.
    Float(f64),
    /// A complex number.
    Complex(Complex64),
}

impl Scalar {
    /// This number as a `T`, by the rules of [`CastMode::Default`].
    pub fn to<T: Element>(self) -> T {
        let mut value = [T::default()];
        // SAFETY: a cast to bool writes 0 or 1.
        unsafe { element::bytes_mut(&mut value) }.copy_from_slice(&self.encode(T::DTYPE)[..size_of::<T>()]);
        value[0]
    }

    /// The bytes of this number as a numeric `dtype`, followed by zeros.
    pub(crate) fn encode(self, dtype: DType) -> [u8; 16] {
        let (from, source) = match &self {
            Scalar::Bool(value) => (DType::Bool, bytemuck::bytes_of(value)),
            Scalar::Int(value) => (DType::I64, bytemuck::bytes_of(value)),
            Scalar::UInt(value) => (DType::U64, bytemuck::bytes_of(value)),
            Scalar::Float(value) => (DType::F64, bytemuck::bytes_of(value)),
            Scalar::Complex(value) => (DType::C128, bytemuck::bytes_of(value)),
        };
        let mut bytes = [0; 16];
        let target = &mut bytes[..dtype.bits().div_ceil(8)];
        cast_bytes(Isa::PORTABLE, Pool::serial(), from, source, dtype, target, 1, CastMode::Default)
            .expect("a default cast between numeric types cannot fail");
        bytes
    }

    /// Element `index` of `bytes`, which must hold it; `None` for strings.
    pub(crate) fn decode(dtype: DType, bytes: &[u8], index: usize) -> Option<Scalar> {
        fn read<T: bytemuck::Pod + Element>(bytes: &[u8], index: usize) -> Scalar {
            pod_read_unaligned::<T>(&bytes[index * size_of::<T>()..][..size_of::<T>()]).into()
        }
        Some(match dtype {
            DType::Bool => Scalar::Bool(bytes[index] != 0),
            DType::I8 => read::<i8>(bytes, index),
            DType::I16 => read::<i16>(bytes, index),
            DType::I32 => read::<i32>(bytes, index),
            DType::I64 => read::<i64>(bytes, index),
            DType::U8 => read::<u8>(bytes, index),
            DType::U16 => read::<u16>(bytes, index),
            DType::U32 => read::<u32>(bytes, index),
            DType::U64 => read::<u64>(bytes, index),
            DType::F16 => read::<f16>(bytes, index),
            DType::BF16 => read::<bf16>(bytes, index),
            DType::F32 => read::<f32>(bytes, index),
            DType::F64 => read::<f64>(bytes, index),
            DType::C64 => read::<Complex32>(bytes, index),
            DType::C128 => read::<Complex64>(bytes, index),
            DType::F8E4M3 => read::<F8E4M3>(bytes, index),
            DType::F8E5M2 => read::<F8E5M2>(bytes, index),
            DType::I4 => ((bytes[index / 2] << (4 - index % 2 * 4)) as i8 >> 4).into(),
            DType::U4 => (bytes[index / 2] >> (index % 2 * 4) & 15).into(),
            DType::I2 => ((bytes[index / 4] << (6 - index % 4 * 2)) as i8 >> 6).into(),
            DType::String => return None,
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Bool(value) => value.fmt(f),
            Scalar::Int(value) => value.fmt(f),
            Scalar::UInt(value) => value.fmt(f),
            // Debug uses an exponent where Display would print hundreds of digits.
            Scalar::Float(value) => fmt::Debug::fmt(&value, f),
            Scalar::Complex(value) => write!(f, "{:?}{:+?}j", value.re, value.im),
        }
    }
}
