//! Element types, with their names and codes in NumPy, TFLite, ND4J and TF.js.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The type of a buffer's elements. It prints and parses as NumPy's name.
///
/// ```
/// # use tensorite_buffer::DType;
/// let dtype: DType = "int32".parse()?;
/// assert_eq!(dtype, DType::I32);
/// assert_eq!((dtype.size(), dtype.tflite_type(), dtype.nd4j_name()), (Some(4), 2, Some("INT")));
/// assert_eq!(DType::I4.byte_len(5), Some(3));
/// # Ok::<(), tensorite_buffer::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DType {
    /// One byte; anything but zero is true.
    Bool,
    /// Signed 8-bit integer.
    I8,
    /// Signed 16-bit integer.
    I16,
    /// Signed 32-bit integer.
    I32,
    /// Signed 64-bit integer.
    I64,
    /// Unsigned 8-bit integer.
    U8,
    /// Unsigned 16-bit integer.
    U16,
    /// Unsigned 32-bit integer.
    U32,
    /// Unsigned 64-bit integer.
    U64,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// Two `f32`, the real part first.
    C64,
    /// Two `f64`, the real part first.
    C128,
    /// 8-bit float with 4 exponent bits and no infinities.
    F8E4M3,
    /// 8-bit float with 5 exponent bits.
    F8E5M2,
    /// Signed 4-bit integer, two to a byte, the first in the low bits.
    I4,
    /// Unsigned 4-bit integer, two to a byte, the first in the low bits.
    U4,
    /// Signed 2-bit integer, four to a byte, the first in the low bits.
    I2,
    /// Byte strings of any length.
    String,
}

/// Name, bits, `TfLiteType`, the schema's `TensorType`, and ND4J's name and extras bits.
struct Facts(&'static str, u8, u8, u8, Option<(&'static str, u32)>);

const ND4J_UNSIGNED: u32 = 1 << 23;
const ND4J_TYPE_BITS: u32 = ((1 << 21) - (1 << 11)) | ND4J_UNSIGNED;

/// In the order of the variants.
const FACTS: [Facts; 21] = [
    Facts("bool", 8, 6, 6, Some(("BOOL", 1 << 19))),
    Facts("int8", 8, 9, 9, Some(("BYTE", 1 << 15))),
    Facts("int16", 16, 7, 7, Some(("SHORT", 1 << 16))),
    Facts("int32", 32, 2, 2, Some(("INT", 1 << 17))),
    Facts("int64", 64, 4, 4, Some(("LONG", 1 << 18))),
    Facts("uint8", 8, 3, 3, Some(("UBYTE", 1 << 15 | ND4J_UNSIGNED))),
    Facts("uint16", 16, 17, 16, Some(("UINT16", 1 << 16 | ND4J_UNSIGNED))),
    Facts("uint32", 32, 16, 15, Some(("UINT32", 1 << 17 | ND4J_UNSIGNED))),
    Facts("uint64", 64, 13, 12, Some(("UINT64", 1 << 18 | ND4J_UNSIGNED))),
    Facts("float16", 16, 10, 1, Some(("HALF", 1 << 12))),
    Facts("bfloat16", 16, 19, 18, Some(("BFLOAT16", 1 << 11))),
    Facts("float32", 32, 1, 0, Some(("FLOAT", 1 << 13))),
    Facts("float64", 64, 11, 10, Some(("DOUBLE", 1 << 14))),
    Facts("complex64", 64, 8, 8, None),
    Facts("complex128", 128, 12, 11, None),
    Facts("float8_e4m3fn", 8, 22, 21, None),
    Facts("float8_e5m2", 8, 23, 22, None),
    Facts("int4", 4, 18, 17, None),
    Facts("uint4", 4, 21, 20, None),
    Facts("int2", 2, 20, 19, None),
    Facts("string", 0, 5, 5, Some(("UTF8", 1 << 20))),
];

impl DType {
    /// Every type.
    #[rustfmt::skip]
    pub const ALL: [DType; 21] = {
        use DType::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128, F8E4M3, F8E5M2, I4, U4, I2, String]
    };

    #[inline]
    const fn facts(self) -> &'static Facts {
        &FACTS[self as usize]
    }

    /// The name in NumPy, or in `ml_dtypes` for the types that NumPy lacks.
    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    /// The bits of one element; 0 for strings.
    #[inline]
    pub const fn bits(self) -> usize {
        self.facts().1 as usize
    }

    /// The bytes of one element; `None` for packed types and strings.
    #[inline]
    pub const fn size(self) -> Option<usize> {
        if self.bits() >= 8 { Some(self.bits() / 8) } else { None }
    }

    /// The bytes that `count` elements take; `None` for strings and on overflow.
    #[inline]
    pub const fn byte_len(self, count: usize) -> Option<usize> {
        match self.bits() {
            0 => None,
            2 => Some(count.div_ceil(4)),
            4 => Some(count.div_ceil(2)),
            bits => count.checked_mul(bits / 8),
        }
    }

    /// What an element's address must be a multiple of.
    #[inline]
    pub const fn alignment(self) -> usize {
        match self.size() {
            Some(size) if self.is_complex() => size / 2,
            Some(size) => size,
            None => 1,
        }
    }

    /// Whether this is a real floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, DType::F16 | DType::BF16 | DType::F32 | DType::F64 | DType::F8E4M3 | DType::F8E5M2)
    }

    /// Whether this is an integer type, packed or not. Bool is not one.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !(self.is_float() || self.is_complex() || matches!(self, DType::Bool | DType::String))
    }

    /// Whether the type holds negative numbers: signed integers, floats and complex numbers.
    #[inline]
    pub const fn is_signed(self) -> bool {
        use DType::*;
        !matches!(self, Bool | U8 | U16 | U32 | U64 | U4 | String)
    }

    /// Whether this is a complex type.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, DType::C64 | DType::C128)
    }

    /// Whether several elements share a byte.
    #[inline]
    pub const fn is_packed(self) -> bool {
        matches!(self, DType::I4 | DType::U4 | DType::I2)
    }

    /// The least and the greatest value of an integer type.
    #[inline]
    pub const fn integer_range(self) -> Option<(i128, i128)> {
        if !self.is_integer() {
            return None;
        }
        let span = 1i128 << self.bits();
        Some(if self.is_signed() { (-span / 2, span / 2 - 1) } else { (0, span - 1) })
    }

    /// The `TfLiteType` code of TFLite's C API.
    pub const fn tflite_type(self) -> i32 {
        self.facts().2 as i32
    }

    /// The type with this `TfLiteType` code.
    pub fn from_tflite_type(code: i32) -> Option<DType> {
        DType::ALL.into_iter().find(|dtype| dtype.tflite_type() == code)
    }

    /// The `TensorType` code in a .tflite file.
    pub const fn tensor_type(self) -> i32 {
        self.facts().3 as i32
    }

    /// The type with this `TensorType` code.
    pub fn from_tensor_type(code: i32) -> Option<DType> {
        DType::ALL.into_iter().find(|dtype| dtype.tensor_type() == code)
    }

    /// The name of ND4J's `DataType`, if it has this type.
    pub fn nd4j_name(self) -> Option<&'static str> {
        self.facts().4.map(|(name, _)| name)
    }

    /// The type with this ND4J name or alias.
    pub fn from_nd4j_name(name: &str) -> Option<DType> {
        match name {
            "INT8" | "INT16" | "INT32" | "INT64" | "UINT8" | "FLOAT16" => name.parse().ok(),
            _ => DType::ALL.into_iter().find(|dtype| dtype.nd4j_name() == Some(name)),
        }
    }

    /// The bits that mark this type in the extras of an ND4J shape descriptor.
    pub fn nd4j_extras(self) -> Option<i64> {
        self.facts().4.map(|(_, bits)| bits.into())
    }

    /// The type that ND4J's extras mark; flags that are not about the type are ignored.
    pub fn from_nd4j_extras(extras: i64) -> Option<DType> {
        DType::ALL.into_iter().find(|dtype| dtype.nd4j_extras() == Some(extras & i64::from(ND4J_TYPE_BITS)))
    }

    /// The name in TF.js, if its tensors can have this type.
    pub fn tfjs_name(self) -> Option<&'static str> {
        matches!(self, DType::F32 | DType::I32 | DType::Bool | DType::C64 | DType::String).then(|| self.name())
    }

    /// The type with this TF.js name, including those that only its stored weights have.
    pub fn from_tfjs_name(name: &str) -> Option<DType> {
        let stored = |dtype: &DType| matches!(dtype, DType::U8 | DType::U16 | DType::F16);
        DType::ALL.into_iter().find(|dtype| dtype.name() == name && (dtype.tfjs_name().is_some() || stored(dtype)))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    /// Parses a name in any letter case. `f32`, `bf16` and the like also do, but not `i8`, `u8`, `i4`, `u4` or `i2`,
    /// which count bytes in NumPy and bits in Rust.
    fn from_str(text: &str) -> Result<DType, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let name = match lower.as_str() {
            "half" | "f16" | "fp16" => "float16",
            "bf16" => "bfloat16",
            "single" | "f32" | "fp32" => "float32",
            "double" | "f64" | "fp64" => "float64",
            "i16" => "int16",
            "i32" => "int32",
            "i64" => "int64",
            "u16" => "uint16",
            "u32" => "uint32",
            "u64" => "uint64",
            "str" => "string",
            name => name,
        };
        DType::ALL.into_iter().find(|dtype| dtype.name() == name).ok_or_else(|| Error::UnknownDType(text.into()))
    }
}
