//! The window of a convolution or a pool, as JavaScript describes it.

use tensorite_graph::compose::{Padding, Sliding};
use tensorite_graph::{Builder, Result, Value, ensure};
use tensorite_tfjs::ops::{OpCall, Promoting, one};

/// A window that slides over `N` axes.
pub struct Geometry<const N: usize> {
    pub channels_first: bool,
    /// The extent of the forward op's input.
    pub input: [usize; N],
    pub size: [usize; N],
    pub sliding: Sliding<N>,
}

impl<const N: usize> Geometry<N> {
    /// The operand says whether channels come first, and then for each axis gives the input's extent, the window's
    /// size, stride and dilation, and the padding before and after.
    pub fn of(c: &OpCall, index: usize) -> Result<Self> {
        let numbers = c.sizes(index)?;
        ensure!(numbers.len() == 1 + 6 * N, "a window must slide over {N} axes");
        let field = |field: usize| std::array::from_fn::<_, N, _>(|axis| numbers[1 + 6 * axis + field]);
        let padding = Padding::Explicit(std::array::from_fn(|axis| [field(4)[axis], field(5)[axis]]));
        let sliding = Sliding { stride: field(2), dilation: field(3), padding };
        Ok(Geometry { channels_first: numbers[0] != 0, input: field(0), size: field(1), sliding })
    }

    pub fn channels_last(&self, b: &dyn Builder, x: &Value) -> Result<Value> {
        if self.channels_first { b.move_axis(x, 1, -1) } else { Ok(x.clone()) }
    }

    pub fn own_format(&self, b: &dyn Builder, y: &Value) -> Result<Value> {
        if self.channels_first { b.move_axis(y, -1, 1) } else { Ok(y.clone()) }
    }

    /// A gradient without the rows and columns that have no window. TF.js passes some when it forgets a rounding mode.
    pub fn cropped(&self, b: &dyn Builder, dy: &Value) -> Result<Value> {
        ensure!(dy.rank() == N + 2, "the gradient must have rank {}, but is {}", N + 2, dy.ty());
        let (_, windows) = self.sliding.resolve(self.input, self.size)?;
        (0..N)
            .try_fold(dy.clone(), |dy, axis| b.narrow(&dy, axis as i64 + 1, 0, windows[axis].min(dy.shape()[axis + 1])))
    }

    /// The gradient in operand 2 over the window's size. TF.js counts padding here, though not in the mean itself.
    pub fn shared_out(&self, c: &OpCall) -> Result<Value> {
        c.b.mul_scalar(&c.float(2)?, self.size.iter().map(|&size| size as f64).product::<f64>().recip())
    }
}

/// Applies `op` to operand 0, with its channels last, and to the geometry in operand 1.
pub fn windowed<const N: usize>(c: &OpCall, op: impl Fn(&Value, &Geometry<N>) -> Result<Value>) -> Result<Vec<Value>> {
    let geometry = Geometry::of(c, 1)?;
    one(geometry.own_format(c.b, &op(&geometry.channels_last(c.b, &c.float(0)?)?, &geometry)?))
}
