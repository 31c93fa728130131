//! Seeded data for the inputs that no file fills.

use anyhow::Result;
use tensorite::{Buffer, CastMode, DType, Tensor};
use tensorite_media::Port;
use tensorite_media::picture::Options;

/// The shape of an input of four axes for pictures of `size`.
pub fn sized(port: &Port, size: Option<[u32; 2]>) -> Option<Vec<usize>> {
    let (mut shape, [width, height]) = (port.info.shape.clone(), size.filter(|_| port.info.shape.len() == 4)?);
    let is_planar = Options::default().frame(port, [width, height]).is_some_and(|frame| frame.is_planar);
    shape[1 + usize::from(is_planar)..][..2].copy_from_slice(&[height as usize, width as usize]);
    Some(shape)
}

/// Floats in 0..1 and levels over their whole range. Other integers may be indices or counts, so they are 0 or 1.
pub fn input(port: &Port, shape: &[usize], random: &mut fastrand::Rng) -> Result<Tensor> {
    let (dtype, count) = (port.dtype(), shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size)));
    let mut data = Buffer::zeros(dtype, count)?;
    if dtype.is_integer() && (port.info.quantization.is_some() || dtype.bits() <= 8) {
        random.fill(data.as_bytes_mut()?);
    } else if dtype != DType::String {
        let mut reals = Buffer::zeros(DType::F32, count)?;
        let is_real = dtype.is_float() || dtype.is_complex();
        reals.as_mut_slice::<f32>()?.fill_with(|| if is_real { random.f32() } else { random.f32().round() });
        reals.cast_into(&mut data, CastMode::Default)?;
    }
    Ok(Tensor::from_buffer(data, shape)?)
}
