//! The element types of images.

/// An element of an image: `f32`, `i8` or `u8`.
pub trait Pixel: bytemuck::Pod + Send + Sync {
    /// The identity of [`Pixel::larger`].
    const LOWEST: Self;

    /// The larger of two; NaN if either is.
    fn larger(self, other: Self) -> Self;
    /// The value as a float.
    fn real(self) -> f32;
    /// The nearest value to one that lies within this type's range, ties to even.
    fn nearest(real: f32) -> Self;
}

impl Pixel for f32 {
    const LOWEST: f32 = f32::NEG_INFINITY;

    #[inline(always)]
    fn larger(self, other: f32) -> f32 {
        crate::math::extreme::<true>(self, other)
    }

    #[inline(always)]
    fn real(self) -> f32 {
        self
    }

    #[inline(always)]
    fn nearest(real: f32) -> f32 {
        real
    }
}

macro_rules! byte_pixels {
    ($($ty:ty),*) => {$(
        impl Pixel for $ty {
            const LOWEST: $ty = <$ty>::MIN;

            #[inline(always)]
            fn larger(self, other: $ty) -> $ty {
                self.max(other)
            }

            #[inline(always)]
            fn real(self) -> f32 {
                self.into()
            }

            #[inline(always)]
            fn nearest(real: f32) -> $ty {
                (real + crate::math::ROUNDER).to_bits() as $ty
            }
        }
    )*};
}
byte_pixels!(i8, u8);
