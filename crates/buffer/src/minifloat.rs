//! Floats narrower than `f32`, converted without branches so that loops over them vectorise.

use std::cmp::Ordering;
use std::fmt;

const INFINITY: u32 = 0x7f80_0000;

/// The layout of a float with a narrower exponent than `f32`.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    exponent: u32,
    mantissa: u32,
    /// Whether the top exponent holds numbers, with one NaN and no infinity.
    finite: bool,
}

pub(crate) const HALF: Format = Format { exponent: 5, mantissa: 10, finite: false };
pub(crate) const E4M3: Format = Format { exponent: 4, mantissa: 3, finite: true };
pub(crate) const E5M2: Format = Format { exponent: 5, mantissa: 2, finite: false };

impl Format {
    /// How much lower the exponent's bias is than that of `f32`.
    #[inline(always)]
    const fn rebias(self) -> u32 {
        128 - (1 << (self.exponent - 1))
    }

    /// The first code, without its sign, that is not a number.
    #[inline(always)]
    const fn overflow(self) -> u32 {
        let all = (1 << (self.exponent + self.mantissa)) - 1;
        if self.finite { all } else { all >> self.mantissa << self.mantissa }
    }

    /// The nearest code, ties to even. A half NaN keeps its payload, as the hardware conversion does.
    #[inline(always)]
    pub(crate) const fn encode(self, value: f32) -> u32 {
        let (magnitude, shift) = (value.to_bits() & 0x7fff_ffff, 23 - self.mantissa);
        let rounded = magnitude + ((1 << (shift - 1)) - 1) + (magnitude >> shift & 1);
        let normal = rounded.wrapping_sub(self.rebias() << 23) >> shift;
        let normal = if normal < self.overflow() { normal } else { self.overflow() };
        // Adding a number whose last place is the least subnormal makes the processor do the rounding.
        let magic = (self.rebias() + 1 + shift) << 23;
        let subnormal = (f32::from_bits(magnitude) + f32::from_bits(magic)).to_bits().wrapping_sub(magic);
        let payload = if self.mantissa == 10 { magnitude >> shift & 0x3ff } else { 0 };
        let nan = self.overflow() | 1 << (self.mantissa - 1) | payload;
        let code = if magnitude < (self.rebias() + 1) << 23 { subnormal } else { normal };
        let code = if magnitude > INFINITY { nan } else { code };
        code | value.to_bits() >> 31 << (self.exponent + self.mantissa)
    }

    /// The exact value of a code; a NaN comes out quiet.
    #[inline(always)]
    pub(crate) const fn decode(self, code: u32) -> f32 {
        let width = self.exponent + self.mantissa;
        let magnitude = code & ((1 << width) - 1);
        let shifted = magnitude << (23 - self.mantissa);
        let least = f32::from_bits((self.rebias() + 1 - self.mantissa) << 23);
        let subnormal = (magnitude as i32 as f32 * least).to_bits();
        let quiet = if self.finite || magnitude > self.overflow() { 1 << 22 } else { 0 };
        let special = INFINITY | quiet | if self.mantissa == 10 { shifted } else { 0 };
        let bits = if magnitude < 1 << self.mantissa { subnormal } else { shifted + (self.rebias() << 23) };
        let bits = if magnitude >= self.overflow() { special } else { bits };
        f32::from_bits(bits | code >> width << 31)
    }
}

/// The nearest bfloat16, ties to even.
#[inline(always)]
pub(crate) fn encode_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    (if value.is_nan() { bits | 1 << 22 } else { rounded } >> 16) as u16
}

macro_rules! float8 {
    ($(#[$doc:meta])* $name:ident, $format:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u8);

        // SAFETY: a transparent wrapper of `u8`.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $name {}

        impl $name {
            /// The number with these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The bits of this number.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest number, ties to even.
            pub const fn from_f32(value: f32) -> Self {
                Self($format.encode(value) as u8)
            }

            /// The exact value.
            pub const fn to_f32(self) -> f32 {
                $format.decode(self.0 as u32)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }
    };
}

float8! {
    /// An 8-bit float up to 448. It has no infinity, so overflow gives NaN.
    ///
    /// ```
    /// # use tensorite_buffer::F8E4M3;
    /// assert_eq!(F8E4M3::from_f32(3.3).to_f32(), 3.25);
    /// assert!(F8E4M3::from_f32(500.0).to_f32().is_nan());
    /// ```
    F8E4M3, E4M3
}

float8! {
    /// An 8-bit float up to 57344, with infinities.
    ///
    /// ```
    /// # use tensorite_buffer::F8E5M2;
    /// assert_eq!(F8E5M2::from_f32(3.3).to_f32(), 3.5);
    /// ```
    F8E5M2, E5M2
}
