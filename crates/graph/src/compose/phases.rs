//! A transposed convolution as ordinary ones, so that it can use any of their arithmetics.
//!
//! Outputs at the same position within a stride, a *phase*, meet every `stride`-th tap, in reverse order.

use super::arguments::{dims_of, times};
use super::layout::pattern_of;
use super::window::{Padding, Sliding};
use crate::{Builder, Result, Value};

/// Each phase is a node, and a file chooses the stride.
const LONGEST_STRIDE: usize = 8;

/// One phase along one axis.
struct Phase {
    last_tap: usize,
    taps: usize,
    padding: [usize; 2],
}

/// The phases of a transposed convolution.
pub struct Phases {
    axes: [Vec<Phase>; 2],
    size: [usize; 2],
}

impl Phases {
    /// For an `input`, a `window` and a result of this height and width, if each phase has taps and needs all its input.
    pub fn new(input: [usize; 2], window: [usize; 2], size: [usize; 2], sliding: Sliding) -> Result<Option<Phases>> {
        let (padding, windows) = sliding.resolve(size, window)?;
        let along = |axis: usize| {
            let stride = Some(sliding.stride[axis]).filter(|&stride| stride <= LONGEST_STRIDE.min(window[axis]))?;
            let phase = |position: usize| {
                let (skipped, first_tap) = (position / stride, position % stride);
                let taps = (window[axis] - first_tap).div_ceil(stride);
                let after = size[axis].div_ceil(stride).checked_add(skipped)?.checked_sub(input[axis])?;
                let padding = [(taps - 1).checked_sub(skipped)?, after];
                Some(Phase { last_tap: first_tap + (taps - 1) * stride, taps, padding })
            };
            (0..stride).map(|index| phase(padding[axis][0].checked_add(index)?)).collect::<Option<Vec<_>>>()
        };
        let plain = sliding.dilation == [1, 1] && windows == input && !input.contains(&0);
        Ok(along(0).zip(along(1)).filter(|_| plain).map(|axes| Phases { axes: axes.into(), size }))
    }

    /// Calls `convolve` with each phase's part of the `[out, h, w, in]` weights, and interleaves the results.
    pub fn apply(
        &self,
        b: &dyn Builder,
        weights: &Value,
        convolve: &dyn Fn(&Value, Sliding) -> Result<Value>,
    ) -> Result<Value> {
        let ([out, _, width, depth], [rows, columns]) = (dims_of(weights, "the filter")?, &self.axes);
        let mut lines = Vec::new();
        for row in rows {
            let mut pixels = Vec::new();
            for column in columns {
                let mut pattern = pattern_of(weights.shape());
                pattern[1] = (row.taps, -pattern[1].1 * rows.len() as isize);
                pattern[2] = (column.taps, -pattern[2].1 * columns.len() as isize);
                let taps = b.walk(weights, (row.last_tap * width + column.last_tap) * depth, &pattern)?;
                pixels.push(convolve(&taps, Sliding::new([1, 1], Padding::Explicit([row.padding, column.padding])))?);
            }
            lines.push(b.concat(&pixels, 3)?);
        }
        let [batch, height, width, _] = dims_of(&lines[0], "the result")?;
        let whole = [batch, times(height, rows.len())?, times(width, columns.len())?, out];
        let y = b.with_shape(&b.concat(&lines, 2)?, &whole)?;
        b.crop(&y, &[[0, 0], [0, whole[1] - self.size[0]], [0, whole[2] - self.size[1]], [0, 0]])
    }
}
