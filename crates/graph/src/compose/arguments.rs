//! Checks on axes and sizes.

use crate::{Error, ErrorKind, Result, Shape, Value, bail, element_count, ensure};

/// The position of `axis` among `rank` axes.
#[inline]
pub fn axis_of(axis: i64, rank: usize) -> Result<usize> {
    let position = if axis < 0 { axis + rank as i64 } else { axis };
    ensure!((0..rank as i64).contains(&position), "axis {axis} is out of range for rank {rank}");
    Ok(position as usize)
}

/// The positions of `axes`, ascending and without repeats.
pub fn axes_of(axes: &[i64], rank: usize) -> Result<Shape> {
    let mut positions = axes.iter().map(|&axis| axis_of(axis, rank)).collect::<Result<Shape>>()?;
    positions.sort_unstable();
    positions.dedup();
    Ok(positions)
}

/// Refuses a negative size.
pub fn size_of(size: i64) -> Result<usize> {
    usize::try_from(size).map_err(|_| Error::invalid(format_args!("expected a size of 0 or more, but got {size}")))
}

/// Refuses negative sizes.
pub fn sizes_of(sizes: &[i64]) -> Result<Shape> {
    sizes.iter().map(|&size| size_of(size)).collect()
}

/// The shape of `x`, which must have rank `N`; `what` names it in the error.
pub fn dims_of<const N: usize>(x: &Value, what: &str) -> Result<[usize; N]> {
    x.shape().try_into().map_err(|_| Error::invalid(format_args!("{what} must have rank {N}, but is {}", x.ty())))
}

/// `sizes`, with one -1 at most replaced so that it has as many elements as `from`.
pub fn resolve_shape(from: &[usize], sizes: &[i64]) -> Result<Shape> {
    let open = sizes.iter().position(|&size| size == -1);
    let mut shape = Shape::new();
    for (axis, &size) in sizes.iter().enumerate() {
        match usize::try_from(size) {
            Ok(size) => shape.push(size),
            Err(_) if Some(axis) == open => shape.push(1),
            Err(_) => bail!("cannot reshape {from:?} to {sizes:?}: only one size may be -1, and none lower"),
        }
    }
    let (count, given) = (element_count(from)?, element_count(&shape)?);
    if let Some(axis) = open {
        // TensorFlow leaves empty axes out on both sides when they make the answer ambiguous.
        let filled = |shape: &[usize]| shape.iter().filter(|&&size| size > 0).product::<usize>();
        shape[axis] = count.checked_div(given).unwrap_or_else(|| filled(from) / filled(&shape));
    }
    ensure!(element_count(&shape)? == count, "cannot reshape {from:?} ({count} elements) to {sizes:?}");
    Ok(shape)
}

fn bounded(size: Option<usize>) -> Result<usize> {
    size.filter(|&size| element_count(&[size]).is_ok())
        .ok_or_else(|| Error::new(ErrorKind::Limit, "a size is past the limit on elements"))
}

/// A sum of sizes that is itself a valid size.
pub(super) fn plus(a: usize, b: usize) -> Result<usize> {
    bounded(a.checked_add(b))
}

/// A product of sizes that is itself a valid size.
pub(super) fn times(a: usize, b: usize) -> Result<usize> {
    bounded(a.checked_mul(b))
}

/// Shapes laid end to end.
pub(super) fn joined(parts: &[&[usize]]) -> Shape {
    parts.iter().flat_map(|part| part.iter().copied()).collect()
}
