//! Ops that take a regular part of a tensor.

use super::arguments::{axis_of, plus};
use super::layout::{Pattern, pattern_of};
use crate::{Builder, Error, Result, Shape, Value, ensure};

/// The masks of TensorFlow's strided slice. Bit `i` applies to entry `i` of the begins, ends and strides.
///
/// ```
/// # use tensorite_graph::compose::SliceMasks;
/// // x[:, 3] takes all of the first axis, and drops the second.
/// let masks = SliceMasks { begin: 0b01, end: 0b01, shrink_axis: 0b10, ..SliceMasks::default() };
/// assert_eq!(masks.ellipsis, 0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SliceMasks {
    /// Starts at the first element, whatever the entry's begin is.
    pub begin: u64,
    /// Goes on to the last element, whatever the entry's end is.
    pub end: u64,
    /// Stands for all the axes that no other entry takes.
    pub ellipsis: u64,
    /// Adds an axis of size 1.
    pub new_axis: u64,
    /// Takes the one element at the entry's begin, and drops the axis.
    pub shrink_axis: u64,
}

impl dyn Builder + '_ {
    /// `size` elements from `begin` along each axis. A size of -1 goes to the end, and axes left out are whole.
    pub fn slice(&self, x: &Value, begin: &[i64], size: &[i64]) -> Result<Value> {
        let outside =
            || Error::invalid(format_args!("a slice of {size:?} at {begin:?} is outside shape {:?}", x.shape()));
        if begin.len().max(size.len()) > x.rank() {
            return Err(outside());
        }
        let (mut pattern, mut offset) = (pattern_of(x.shape()), 0);
        for (axis, (length, stride)) in pattern.iter_mut().enumerate() {
            let start = usize::try_from(begin.get(axis).copied().unwrap_or(0)).map_err(|_| outside())?;
            let rest = length.checked_sub(start).ok_or_else(outside)?;
            *length = match size.get(axis).copied().unwrap_or(-1) {
                -1 => rest,
                size => usize::try_from(size).ok().filter(|&size| size <= rest).ok_or_else(outside)?,
            };
            offset += start * *stride as usize;
        }
        self.walk(x, offset, &pattern)
    }

    /// `length` elements from `start` along one axis.
    pub fn narrow(&self, x: &Value, axis: i64, start: usize, length: usize) -> Result<Value> {
        let (axis, mut pattern) = (axis_of(axis, x.rank())?, pattern_of(x.shape()));
        let fits = plus(start, length)? <= pattern[axis].0;
        ensure!(fits, "{length} elements from {start} are outside axis {axis} of shape {:?}", x.shape());
        pattern[axis].0 = length;
        self.walk(x, start * pattern[axis].1 as usize, &pattern)
    }

    /// The part at `index` along `axis`, which is dropped.
    pub fn index(&self, x: &Value, axis: i64, index: usize) -> Result<Value> {
        let (axis, mut pattern) = (axis_of(axis, x.rank())?, pattern_of(x.shape()));
        let (size, stride) = pattern.remove(axis);
        ensure!(index < size, "index {index} is outside axis {axis} of shape {:?}", x.shape());
        self.walk(x, index * stride as usize, &pattern)
    }

    /// Cuts the amounts before and after each axis.
    pub fn crop(&self, x: &Value, amounts: &[[usize; 2]]) -> Result<Value> {
        ensure!(amounts.len() == x.rank(), "cannot crop {amounts:?} from shape {:?}: the ranks differ", x.shape());
        let (mut pattern, mut offset) = (pattern_of(x.shape()), 0);
        for ((size, stride), &[before, after]) in pattern.iter_mut().zip(amounts) {
            ensure!(plus(before, after)? <= *size, "cannot crop {amounts:?} from shape {:?}", x.shape());
            *size -= before + after;
            offset += before * *stride as usize;
        }
        self.walk(x, offset, &pattern)
    }

    /// NumPy's `x[begin:end:stride, ...]`, in TensorFlow's encoding.
    pub fn strided_slice(
        &self,
        x: &Value,
        begin: &[i64],
        end: &[i64],
        strides: &[i64],
        masks: SliceMasks,
    ) -> Result<Value> {
        let entries = begin.len();
        let matched = end.len() == entries && strides.len() == entries && entries <= 64;
        ensure!(matched, "begin, end and strides must be as long as each other, and no longer than 64");
        let has = |mask: u64, entry: usize| mask >> entry & 1 == 1;
        ensure!((0..entries).filter(|&entry| has(masks.ellipsis, entry)).count() <= 1, "there are several ellipses");
        let taken = (0..entries).filter(|&entry| !has(masks.ellipsis | masks.new_axis, entry)).count();
        ensure!(taken <= x.rank(), "cannot slice {taken} axes of shape {:?}", x.shape());

        let whole = pattern_of(x.shape());
        let (mut pattern, mut axis, mut offset) = (Pattern::new(), 0, 0);
        for entry in 0..entries {
            if has(masks.ellipsis, entry) {
                pattern.extend_from_slice(&whole[axis..axis + x.rank() - taken]);
                axis += x.rank() - taken;
                continue;
            }
            if has(masks.new_axis, entry) {
                pattern.push((1, 0));
                continue;
            }
            let (size, stride, step) = (whole[axis].0 as i64, whole[axis].1, strides[entry]);
            ensure!(step != 0, "the stride along axis {axis} is 0");
            let absolute = |position: i64| if position < 0 { position + size } else { position };
            let first = if has(masks.shrink_axis, entry) {
                let index = if has(masks.begin, entry) { 0 } else { absolute(begin[entry]) };
                let inside = (0..size).contains(&index);
                ensure!(inside, "index {} is outside axis {axis} of shape {:?}", begin[entry], x.shape());
                index
            } else {
                let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
                let (from, to) = if step > 0 { (low, high) } else { (high, low) };
                let first = if has(masks.begin, entry) { from } else { absolute(begin[entry]).clamp(low, high) };
                let stop = if has(masks.end, entry) { to } else { absolute(end[entry]).clamp(low, high) };
                let count = (((stop - first) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs());
                pattern.push((count as usize, if count > 1 { stride * step as isize } else { 0 }));
                first.max(0)
            };
            offset += first as usize * stride as usize;
            axis += 1;
        }
        pattern.extend_from_slice(&whole[axis..]);
        self.walk(x, offset, &pattern)
    }

    /// `count` equal parts along `axis`.
    pub fn split(&self, x: &Value, count: usize, axis: i64) -> Result<Vec<Value>> {
        let size = x.shape()[axis_of(axis, x.rank())?];
        let divides = count > 0 && size.is_multiple_of(count);
        ensure!(divides, "cannot split axis {axis} of shape {:?} into {count} equal parts", x.shape());
        check_parts(count)?;
        (0..count).map(|part| self.narrow(x, axis, part * (size / count), size / count)).collect()
    }

    /// Parts of the given sizes along `axis`. One size may be -1 for the rest.
    pub fn split_sizes(&self, x: &Value, sizes: &[i64], axis: i64) -> Result<Vec<Value>> {
        let total = x.shape()[axis_of(axis, x.rank())?];
        let wrong = || Error::invalid(format_args!("cannot split axis {axis} of shape {:?} into {sizes:?}", x.shape()));
        check_parts(sizes.len())?;
        let open = sizes.iter().position(|&size| size == -1);
        let given = sizes.iter().enumerate().map(|(part, &size)| if Some(part) == open { 0 } else { size });
        let mut lengths = given.map(|size| usize::try_from(size).map_err(|_| wrong())).collect::<Result<Shape>>()?;
        match (open, lengths.iter().try_fold(total, |rest, &length| rest.checked_sub(length))) {
            (Some(part), Some(rest)) => lengths[part] = rest,
            (None, Some(0)) => {}
            _ => return Err(wrong()),
        }
        let mut end = 0;
        let parts = lengths.into_iter().map(|length| {
            end += length;
            self.narrow(x, axis, end - length, length)
        });
        parts.collect()
    }

    /// Every part along `axis`, which is dropped.
    pub fn unstack(&self, x: &Value, axis: i64) -> Result<Vec<Value>> {
        let count = x.shape()[axis_of(axis, x.rank())?];
        check_parts(count)?;
        (0..count).map(|index| self.index(x, axis, index)).collect()
    }

    /// Windows of `length` elements, `step` apart, along the last axis, which becomes two.
    pub fn frames(&self, x: &Value, length: usize, step: usize) -> Result<Value> {
        ensure!(step > 0, "the step between frames is 0");
        let mut pattern = pattern_of(x.shape());
        let (size, _) = pattern.remove(axis_of(-1, x.rank())?);
        let count = size.checked_sub(length).map_or(0, |spare| spare / step + 1);
        pattern.extend([(count, step.min(size) as isize), (length, 1)]);
        self.walk(x, 0, &pattern)
    }

    /// As `slice`, from a start that is a tensor. Needs its data only if a size is -1.
    pub fn dynamic_slice(&self, x: &Value, begin: &Value, sizes: &[i64]) -> Result<Value> {
        if begin.is_known() || sizes.contains(&-1) || begin.shape() != [x.rank()] || sizes.len() != x.rank() {
            return self.slice(x, &begin.to_vec()?, sizes);
        }
        let mut part = x.clone();
        for (axis, &size) in super::sizes_of(sizes)?.iter().enumerate().filter(|&(axis, &size)| size != x.shape()[axis])
        {
            let positions = self.add(&self.iota(size, begin.dtype())?, &self.index(begin, 0, axis)?)?;
            part = self.gather(&part, &positions, axis as i64, 0)?;
        }
        Ok(part)
    }
}

/// What one of many parts takes besides its data, as it goes from list to list.
pub(super) const PART_BYTES: usize = 4 * size_of::<Value>();

/// An empty tensor can have an axis of any size, so memory alone does not bound the number of its parts.
fn check_parts(count: usize) -> Result<()> {
    const MOST: usize = 1 << 22;
    if count > MOST {
        return Err(Error::new(crate::ErrorKind::Limit, format_args!("{count} parts are past the limit of {MOST}")));
    }
    Ok(tensorite_buffer::afford(count, PART_BYTES)?)
}
