//! The ops whose TF.js arguments take more than a line to become those of `Tensor`'s method.

use tensorite::{CastMode, DType, Error, Resampling, Result, Scalar, SliceMasks, Sliding, Tensor};

use crate::read::Parts;

/// int32 unless a value has another kind.
pub fn one_hot(x: &Tensor, depth: usize, on: Scalar, off: Scalar) -> Result<Tensor> {
    match (on, off) {
        (Scalar::Int(on), Scalar::Int(off)) => x.one_hot_with(depth, on, off)?.cast_with(DType::I32, CastMode::Checked),
        (Scalar::Bool(on), Scalar::Bool(off)) => x.one_hot_with(depth, on, off),
        (on, off) => x.one_hot_with::<f32>(depth, on.to(), off.to()),
    }
}

/// Missing starts are 0, and missing sizes go to the end.
pub fn slice(x: &Tensor, mut begin: Vec<i64>, mut size: Vec<i64>) -> Result<Tensor> {
    let count = begin.len().max(size.len());
    begin.resize(count, 0);
    size.resize(count, -1);
    x.slice(begin, size)
}

pub fn slice_masks(masks: [usize; 5]) -> SliceMasks {
    let [begin, end, ellipsis, new_axis, shrink_axis] = masks.map(|bits| bits as u64);
    SliceMasks { begin, end, ellipsis, new_axis, shrink_axis }
}

pub fn split(x: &Tensor, parts: Parts<'_>, axis: isize) -> Result<Vec<Tensor>> {
    match parts {
        Parts::Equal(count) => x.split(count, axis),
        Parts::Sized(sizes) => x.split_sizes(sizes, axis),
    }
}

pub fn conv2d_transpose(x: &Tensor, filter: &Tensor, shape: &[usize], sliding: Sliding) -> Result<Tensor> {
    let wrong = |wanted: &str| Err(Error::invalid(format_args!("output_shape must be {wanted}, but is {shape:?}")));
    let ([height, width] | [height, width, _] | [_, height, width, _]) = *shape else {
        return wrong("the result's shape, or its height and width");
    };
    let result = x.conv2d_transpose(filter, [height, width], sliding)?;
    if shape.len() > 2 && !result.shape().ends_with(shape) {
        return wrong(&format!("{:?} for this tensor and filter", result.shape()));
    }
    Ok(result)
}

pub fn resampling(align_corners: bool, half_pixel_centers: bool) -> Result<Resampling> {
    match (align_corners, half_pixel_centers) {
        (false, false) => Ok(Resampling::TopLeft),
        (true, false) => Ok(Resampling::AlignCorners),
        (false, true) => Ok(Resampling::HalfPixelCenters),
        (true, true) => Err(Error::invalid("align_corners must be false with half-pixel centers, but is true")),
    }
}
