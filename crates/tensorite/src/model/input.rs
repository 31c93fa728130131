//! Catches the usual mistakes in an input before they surface as an error deep inside a model.

use tensorite_graph::{Array, bail};

use super::TensorInfo;
use crate::{DType, Error, ErrorKind, Result};

/// The most channels that an image has.
const MOST_CHANNELS: usize = 4;

/// Checks a tensor that is to replace `present` as `input`.
pub(super) fn check(input: &TensorInfo, present: &Array, given: &Array) -> Result<()> {
    let (name, wanted) = (&input.name, present.dtype());
    if given.dtype() != wanted {
        let remedy = match given.dtype() {
            given if given.is_float() && wanted.is_integer() && input.quantization.is_some() => {
                "quantize reals, or cast levels such as pixels of 0 to 255"
            }
            DType::U8 if wanted.is_float() => "cast it, and scale pixels to the range that the model expects",
            _ => "cast it first",
        };
        bail!("input {name:?} takes {wanted}, but got {}; {remedy}", given.dtype());
    }
    let (Some(declared), shape) = (declared_shape(input), given.shape()) else { return Ok(()) };
    let fits = |shape: &[usize]| fits(declared, shape);
    if shape == present.shape() || fits(shape) {
        return Ok(());
    }
    let channels_at = |axis: usize, count| {
        declared.len() == 4 && declared[axis] == Some(count) && shape[axis] != count && count <= MOST_CHANNELS
    };
    let advice = match *shape {
        [n, c, h, w] if channels_at(3, c) || fits(&[n, h, w, c]) => {
            "that looks like NCHW and the model takes NHWC, so transpose it by [0, 2, 3, 1]"
        }
        [n, h, w, c] if channels_at(1, c) || fits(&[n, c, h, w]) => {
            "that looks like NHWC and the model takes NCHW, so transpose it by [0, 3, 1, 2]"
        }
        _ if shape.len() == declared.len() => return Ok(()),
        _ if fits(&[&[1], shape].concat()) => "add a batch axis in front",
        _ => "the number of axes differs",
    };
    bail!("{}: {advice}", mismatch(input, declared, shape))
}

/// Names the first input that has another shape than the declared one, as the likely cause of a failed plan.
#[cold]
pub(super) fn blame<'a>(error: Error, mut inputs: impl Iterator<Item = (&'a TensorInfo, &'a [usize])>) -> Error {
    let cause = inputs.find_map(|(input, shape)| {
        declared_shape(input).filter(|declared| !fits(declared, shape)).map(|declared| mismatch(input, declared, shape))
    });
    match cause {
        Some(cause) if error.kind() == ErrorKind::Invalid => error.within(cause),
        _ => error,
    }
}

/// Files often declare a scalar where they mean any rank.
fn declared_shape(input: &TensorInfo) -> Option<&[Option<usize>]> {
    input.shape_signature.as_deref().filter(|declared| !declared.is_empty())
}

fn fits(declared: &[Option<usize>], shape: &[usize]) -> bool {
    declared.len() == shape.len() && declared.iter().zip(shape).all(|(own, size)| own.is_none_or(|own| own == *size))
}

fn mismatch(input: &TensorInfo, declared: &[Option<usize>], shape: &[usize]) -> String {
    let sizes: Vec<_> = declared.iter().map(|size| size.map_or("?".into(), |size| size.to_string())).collect();
    format!("input {:?} takes shape [{}], but got {shape:?}", input.name, sizes.join(", "))
}
