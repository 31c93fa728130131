//! Resampling and Fourier transforms.

use tensorite_graph::compose::{Sampling, axis_of};

use super::ops;
use super::promote::fractional;
use super::window::batched;
use crate::{Result, Tensor};

/// Where the pixels of a resized image lie in the original.
///
/// ```
/// # use tensorite::*;
/// let y = Tensor::new([[[0.0], [6.0]]])?.resize_bilinear([1, 4], Resampling::HalfPixelCenters)?;
/// assert_eq!(y.to_vec::<f64>()?, [0.0, 1.5, 4.5, 6.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resampling {
    /// The top left pixels line up, as by default in TF.js.
    #[default]
    TopLeft,
    /// The centres of all four corner pixels line up.
    AlignCorners,
    /// The outer edges line up, as in most image libraries.
    HalfPixelCenters,
}

impl Resampling {
    fn flags(self) -> Sampling {
        Sampling { align_corners: self == Self::AlignCorners, half_pixel_centers: self == Self::HalfPixelCenters }
    }
}

impl Tensor {
    /// Resizes an NHWC or HWC tensor to a height and width by blending four pixels. Integers give `f32`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[[0u8], [6]]])?.resize_bilinear([1, 3], Resampling::AlignCorners)?;
    /// assert_eq!(y.as_slice::<f32>()?, [0.0, 3.0, 6.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resize_bilinear(&self, size: [usize; 2], resampling: Resampling) -> Result<Tensor> {
        self.apply(fractional, |x| batched(x, 4, |x| ops().resize_bilinear(x, size, resampling.flags())))
    }

    /// Resizes an NHWC or HWC tensor to a height and width by taking the nearest pixel.
    ///
    /// ```
    /// # use tensorite::*;
    /// let y = Tensor::new([[[0u8], [6]]])?.resize_nearest_neighbor([1, 4], Resampling::TopLeft)?;
    /// assert_eq!(y.as_slice::<u8>()?, [0, 0, 6, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resize_nearest_neighbor(&self, size: [usize; 2], resampling: Resampling) -> Result<Tensor> {
        self.rearrange(|x| batched(x, 4, |x| ops().resize_nearest(x, size, resampling.flags())))
    }

    /// The discrete Fourier transform along the last axis. It is `complex128` for doubles, and else `complex64`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1f32, 1.0, 1.0, 1.0])?.fft()?.real()?.to_vec::<f32>()?, [4.0, 0.0, 0.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fft(&self) -> Result<Tensor> {
        ops().fft(self.value()?, false).map(Tensor::from_value)
    }

    /// The inverse of [`fft`](Tensor::fft).
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([4f32, 0.0, 0.0, 0.0])?.ifft()?.real()?.to_vec::<f32>()?, [1.0; 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn ifft(&self) -> Result<Tensor> {
        ops().fft(self.value()?, true).map(Tensor::from_value)
    }

    /// The first `n / 2 + 1` terms of the transform of a real last axis of size `n`.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([1f32, 1.0, 1.0, 1.0])?.rfft()?.real()?.to_vec::<f32>()?, [4.0, 0.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn rfft(&self) -> Result<Tensor> {
        ops().rfft(self.value()?, self.shape()[axis_of(-1, self.rank())?]).map(Tensor::from_value)
    }

    /// The inverse of [`rfft`](Tensor::rfft): `2 * (n - 1)` reals from a last axis of size `n`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let x = Tensor::new([1f32, 2.0, 3.0, 4.0])?;
    /// assert_eq!(x.rfft()?.irfft()?, x);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn irfft(&self) -> Result<Tensor> {
        let terms = self.value()?.shape()[axis_of(-1, self.rank())?];
        self.apply(fractional, |x| ops().irfft(x, 2 * terms.saturating_sub(1)))
    }
}
