//! What picks a part of one axis.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

/// One entry of [`Array::slice`](super::Array::slice), as between NumPy's brackets. Integers and ranges convert to it.
///
/// ```
/// # use tensorite::{array::*, *};
/// let x = Array::new(Tensor::new([[1, 2, 3], [4, 5, 6]])?)?;
/// // x[-1, 1:, None]
/// let part = x.slice(&[(-1).into(), (1..).into(), Index::NewAxis])?;
/// assert_eq!(part.to_tensor()?, Tensor::new([[5], [6]])?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    /// One position, which drops the axis. A negative one counts from the end.
    At(isize),
    /// `start:end:step`. Negative positions count from the end, and those outside are clamped.
    Range {
        /// The first position; by default the end that the step leads away from.
        start: Option<isize>,
        /// The position to stop before; by default past the other end.
        end: Option<isize>,
        /// Not zero.
        step: isize,
    },
    /// Adds an axis of size 1.
    NewAxis,
}

impl Index {
    /// `::step`.
    ///
    /// ```
    /// # use tensorite::{array::*, *};
    /// let x = Array::new(Tensor::new([1, 2, 3])?)?;
    /// assert_eq!(x.slice(&[Index::step(-2)])?.to_tensor()?, Tensor::new([3, 1])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn step(step: isize) -> Index {
        Index::Range { start: None, end: None, step }
    }
}

impl From<isize> for Index {
    fn from(position: isize) -> Index {
        Index::At(position)
    }
}

macro_rules! ranges {
    ($($range:ty: |$value:pat_param| $start:expr, $end:expr;)*) => {$(
        impl From<$range> for Index {
            fn from($value: $range) -> Index {
                Index::Range { start: $start, end: $end, step: 1 }
            }
        }
    )*};
}

ranges! {
    Range<isize>: |range| Some(range.start), Some(range.end);
    RangeFrom<isize>: |range| Some(range.start), None;
    RangeTo<isize>: |range| None, Some(range.end);
    RangeFull: |_| None, None;
}
