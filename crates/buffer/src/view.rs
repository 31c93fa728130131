//! A buffer's elements as an enum of slices: the safe form of a pointer union.

use crate::{Buffer, Complex32, Complex64, DType, F8E4M3, F8E5M2, Result, Strings, bf16, f16};

macro_rules! views {
    ($($variant:ident: $element:ty),*; packed: $($packed:ident),*) => {
        /// The elements of a buffer, borrowed as their own type.
        ///
        /// ```
        /// # use tensorite_buffer::{Buffer, View};
        /// let buffer = Buffer::from_vec(vec![1.5f32, 2.0]);
        /// let View::F32(values) = buffer.view()? else { unreachable!() };
        /// assert_eq!(values, [1.5, 2.0]);
        /// # Ok::<(), tensorite_buffer::Error>(())
        /// ```
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum View<'a> {
            $(#[doc = concat!("See [`DType::", stringify!($variant), "`].")] $variant(&'a [$element]),)*
            $(#[doc = concat!("The packed bytes of [`DType::", stringify!($packed), "`].")] $packed(&'a [u8]),)*
            /// See [`DType::String`].
            String(Strings<'a>),
        }

        /// The elements of a buffer, mutably borrowed as their own type.
        ///
        /// ```
        /// # use tensorite_buffer::{Buffer, ViewMut};
        /// let mut buffer = Buffer::from_vec(vec![1u8, 2]);
        /// if let ViewMut::U8(values) = buffer.view_mut()? {
        ///     values.reverse();
        /// }
        /// assert_eq!(buffer.as_bytes(), [2, 1]);
        /// # Ok::<(), tensorite_buffer::Error>(())
        /// ```
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum ViewMut<'a> {
            $(#[doc = concat!("See [`DType::", stringify!($variant), "`].")] $variant(&'a mut [$element]),)*
            $(#[doc = concat!("The packed bytes of [`DType::", stringify!($packed), "`].")] $packed(&'a mut [u8]),)*
            /// Strings, which cannot be changed in place.
            String(Strings<'a>),
        }

        impl Buffer {
            /// The elements as their own type. It fails only for bools other than 0 and 1, and damaged strings.
            pub fn view(&self) -> Result<View<'_>> {
                Ok(match self.dtype() {
                    $(DType::$variant => View::$variant(self.as_slice()?),)*
                    $(DType::$packed => View::$packed(self.as_bytes()),)*
                    DType::String => View::String(self.strings()?),
                })
            }

            /// The elements as their own type, to be written. Shared or read-only memory is copied first.
            pub fn view_mut(&mut self) -> Result<ViewMut<'_>> {
                Ok(match self.dtype() {
                    $(DType::$variant => ViewMut::$variant(self.as_mut_slice()?),)*
                    $(DType::$packed => ViewMut::$packed(self.as_bytes_mut()?),)*
                    DType::String => ViewMut::String(self.strings()?),
                })
            }
        }
    };
}

views! {
    Bool: bool, I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
    F16: f16, BF16: bf16, F32: f32, F64: f64, C64: Complex32, C128: Complex64, F8E4M3: F8E4M3, F8E5M2: F8E5M2;
    packed: I4, U4, I2
}
