//! The geometry of sliding windows.

use super::arguments::{plus, times};
use super::layout::pattern_of;
use crate::{Builder, Result, Value, Window, ensure};

/// What surrounds the input of a window that slides over `N` axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Padding<const N: usize = 2> {
    /// Nothing: every window lies inside.
    #[default]
    Valid,
    /// Enough for `ceil(size / stride)` windows, with any odd element after.
    Same,
    /// These amounts before and after each axis.
    Explicit([[usize; 2]; N]),
}

/// How a window moves over `N` axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sliding<const N: usize = 2> {
    /// The distance between windows.
    pub stride: [usize; N],
    /// The distance between a window's elements.
    pub dilation: [usize; N],
    /// What surrounds the input.
    pub padding: Padding<N>,
}

impl<const N: usize> Default for Sliding<N> {
    fn default() -> Self {
        Sliding::new([1; N], Padding::Valid)
    }
}

impl<const N: usize> Sliding<N> {
    /// Without dilation.
    pub fn new(stride: [usize; N], padding: Padding<N>) -> Self {
        Sliding { stride, dilation: [1; N], padding }
    }

    /// The amounts of padding, and the number of windows of `size` along each axis of `input`.
    pub fn resolve(&self, input: [usize; N], size: [usize; N]) -> Result<([[usize; 2]; N], [usize; N])> {
        let Sliding { stride, dilation, .. } = self;
        let positive = !(size.contains(&0) || stride.contains(&0) || dilation.contains(&0));
        ensure!(positive, "window {size:?}, stride {stride:?} and dilation {dilation:?} must all be positive");
        let (mut amounts, mut output) = ([[0; 2]; N], [0; N]);
        for axis in 0..N {
            let extent = plus(times(size[axis] - 1, dilation[axis])?, 1)?;
            amounts[axis] = match self.padding {
                Padding::Valid => [0; 2],
                Padding::Explicit(amounts) => amounts[axis],
                Padding::Same if input[axis] == 0 => [0; 2],
                Padding::Same => {
                    let last_start = (input[axis] - 1) / stride[axis] * stride[axis];
                    let total = plus(last_start, extent)?.saturating_sub(input[axis]);
                    [total / 2, total - total / 2]
                }
            };
            let padded = plus(plus(input[axis], amounts[axis][0])?, amounts[axis][1])?;
            output[axis] = padded.checked_sub(extent).map_or(0, |spare| spare / stride[axis] + 1);
        }
        Ok((amounts, output))
    }

    /// The same movement along some of the axes; `None` is an axis along which the window stays put.
    pub fn along<const M: usize>(&self, axes: [Option<usize>; M]) -> Sliding<M> {
        let pick = |values: [usize; N]| axes.map(|axis| axis.map_or(1, |axis| values[axis]));
        let padding = match self.padding {
            Padding::Valid => Padding::Valid,
            Padding::Same => Padding::Same,
            Padding::Explicit(amounts) => Padding::Explicit(axes.map(|axis| axis.map_or([0; 2], |axis| amounts[axis]))),
        };
        Sliding { stride: pick(self.stride), dilation: pick(self.dilation), padding }
    }
}

impl Sliding {
    /// The core window of `size` over an `input` height and width.
    pub fn window(&self, input: [usize; 2], size: [usize; 2]) -> Result<Window> {
        Ok(Window { size, stride: self.stride, dilation: self.dilation, padding: self.resolve(input, size)?.0 })
    }
}

impl dyn Builder + '_ {
    /// The windows of an NHWC tensor as `[n, h, w, window height, window width, c]`, padded with `value` or zero.
    pub fn patches(&self, x: &Value, size: [usize; 2], sliding: Sliding, value: Option<&Value>) -> Result<Value> {
        let [_, h, w, _] = super::dims_of(x, "the input")?;
        let ([rows, columns], output) = sliding.resolve([h, w], size)?;
        let x = self.pad(x, &[[0; 2], rows, columns, [0; 2]], value)?;
        let whole = pattern_of(x.shape());
        // A step that saturates is taken once at most, so it is never used.
        let step = |axis: usize, by: [usize; 2]| whole[axis + 1].1.saturating_mul(by[axis] as isize);
        let outer = |axis: usize| (output[axis], step(axis, sliding.stride));
        let inner = |axis: usize| (size[axis], step(axis, sliding.dilation));
        self.walk(&x, 0, &[whole[0], outer(0), outer(1), inner(0), inner(1), whole[3]])
    }
}
