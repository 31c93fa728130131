//! Shapes and strides that come from a file.

use tensorite_buffer::{Buffer, DType};

use crate::error::bail;
use crate::{Error, Result};

/// NumPy's own limit.
const MAX_RANK: usize = 64;

/// The number of elements. Even the sizes beside a zero must multiply without overflow, so that strides do.
pub(crate) fn element_count(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(Error::limit(format_args!("rank {} is over the limit of {MAX_RANK}", shape.len())));
    }
    match shape.iter().try_fold(1isize, |count, &size| count.checked_mul(size.max(1).try_into().ok()?)) {
        Some(_) if shape.contains(&0) => Ok(0),
        Some(count) => Ok(count as usize),
        None => bail!("shape {shape:?} has too many elements"),
    }
}

pub(crate) fn byte_count(dtype: DType, shape: &[usize]) -> Result<usize> {
    dtype.byte_len(element_count(shape)?).ok_or_else(|| Error::new(format!("shape {shape:?} has too many elements")))
}

/// The strides when the first index varies fastest. The shape must have passed [`element_count`].
pub(crate) fn fortran_strides(shape: impl Iterator<Item = usize>) -> Vec<usize> {
    shape.scan(1, |stride, size| Some(std::mem::replace(stride, *stride * size.max(1)))).collect()
}

/// The strides when the last index varies fastest. The shape must have passed [`element_count`].
pub(crate) fn c_strides(shape: &[usize]) -> Vec<usize> {
    fortran_strides(shape.iter().rev().copied()).into_iter().rev().collect()
}

/// Whether these strides visit the elements in C order.
pub(crate) fn is_c_order(shape: &[usize], strides: &[usize]) -> bool {
    let agrees = |((&size, &stride), expected): ((&usize, &usize), usize)| size == 1 || stride == expected;
    shape.contains(&0) || shape.iter().zip(strides).zip(c_strides(shape)).all(agrees)
}

/// The elements that `strides` pick from `data`, in C order. The type must not be packed.
pub(crate) fn to_c_order(data: &Buffer, shape: &[usize], strides: &[usize]) -> Result<Buffer> {
    let count = element_count(shape)?;
    if count == 0 {
        return Ok(data.zeros_like(0)?);
    }
    let axes: Vec<_> = shape.iter().copied().zip(strides.iter().copied()).filter(|&(size, _)| size > 1).collect();
    let last = axes.iter().try_fold(0usize, |last, (size, stride)| last.checked_add((size - 1).checked_mul(*stride)?));
    if count > data.len() || last.is_none_or(|last| last >= data.len()) {
        bail!("shape {shape:?} with strides {strides:?} needs more than the {} elements stored", data.len());
    }
    let positions = Positions { index: vec![0; axes.len()], axes, position: 0 }.take(count);
    let Some(size) = data.dtype().size() else {
        let strings = data.strings()?;
        return Ok(Buffer::from_strings(positions.filter_map(|position| strings.get(position)))?);
    };
    fn gather<const SIZE: usize>(source: &[u8], target: &mut [u8], positions: impl Iterator<Item = usize>) {
        let (source, target) = (source.as_chunks::<SIZE>().0, target.as_chunks_mut().0);
        target.iter_mut().zip(positions).for_each(|(element, position)| *element = source[position]);
    }
    let mut ordered = data.zeros_like(count)?;
    let (source, target) = (data.as_bytes(), ordered.as_bytes_mut()?);
    match size {
        1 => gather::<1>(source, target, positions),
        2 => gather::<2>(source, target, positions),
        4 => gather::<4>(source, target, positions),
        8 => gather::<8>(source, target, positions),
        _ => gather::<16>(source, target, positions),
    }
    Ok(ordered)
}

/// An odometer over sizes and strides, which starts again after its last position.
struct Positions {
    axes: Vec<(usize, usize)>,
    index: Vec<usize>,
    position: usize,
}

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let current = self.position;
        for (index, &(size, stride)) in self.index.iter_mut().zip(&self.axes).rev() {
            if *index + 1 < size {
                *index += 1;
                self.position += stride;
                break;
            }
            self.position -= std::mem::take(index) * stride;
        }
        Some(current)
    }
}
