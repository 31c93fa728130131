//! Catches the usual mistakes in an input before they surface as an error deep inside a model.

use tensorite_graph::{Array, bail};

use super::TensorInfo;
use crate::Result;

/// The most channels that an image has.
const MOST_CHANNELS: usize = 4;

/// Checks a tensor that is to replace `present` as `input`.
pub(super) fn check(input: &TensorInfo, present: &Array, given: &Array) -> Result<()> {
    let (name, wanted) = (&input.name, present.dtype());
    if given.dtype() != wanted {
        let remedy = if input.quantization.is_some() && given.dtype().is_float() { "quantize" } else { "cast" };
        bail!("input {name:?} takes {wanted}, but got {}; {remedy} it first", given.dtype());
    }
    // Files often declare a scalar where they mean any rank.
    let declared = input.shape_signature.as_deref().filter(|declared| !declared.is_empty());
    let (Some(declared), shape) = (declared, given.shape()) else { return Ok(()) };
    let fits = |shape: &[usize]| {
        declared.len() == shape.len()
            && declared.iter().zip(shape).all(|(own, size)| own.is_none_or(|own| own == *size))
    };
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
    let sizes: Vec<_> = declared.iter().map(|size| size.map_or("?".into(), |size| size.to_string())).collect();
    bail!("input {name:?} takes shape [{}], but got {shape:?}: {advice}", sizes.join(", "))
}
