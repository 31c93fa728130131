//! Pictures and sound, in and out.

mod drawing;
mod picture;
mod sound;
mod wav;

use anyhow::Result;
pub use drawing::draw;
pub use picture::Picture;
pub use sound::Sound;
use tensorite::{Buffer, CastMode, DType, Quantization, Tensor};

use crate::runner::Port;

/// The sizes of an input, with `None` where the data decides; `None` if even the rank is open.
fn sizes(port: &Port) -> Option<Vec<Option<usize>>> {
    let declared = port.info.shape_signature.as_ref().filter(|declared| !declared.is_empty())?;
    // A size that may change, but has a real default, is best left at that default.
    let size = |(declared, &default): (&Option<usize>, &usize)| declared.or((default > 1).then_some(default));
    Some(declared.iter().zip(&port.info.shape).map(size).collect())
}

/// Real values in the type of an input: quantized if it is, and rounded if it holds plain integers.
fn encode(mut reals: Vec<f32>, shape: &[usize], dtype: DType, quantization: Option<&Quantization>) -> Result<Tensor> {
    let quantization = quantization.filter(|_| dtype.is_integer());
    if dtype.is_integer() && quantization.is_none() {
        reals.iter_mut().for_each(|real| *real = real.round());
    }
    let data = match quantization {
        Some(quantization) => Buffer::from_vec(reals).quantize(dtype, shape, quantization)?,
        None => Buffer::from_vec(reals).cast(dtype, CastMode::Saturate)?,
    };
    Ok(Tensor::from_buffer(data, shape)?)
}
