//! The gradients of a convolution, a few images at a time, so that their windows stay in cache.

use tensorite_graph::compose::dims_of;
use tensorite_graph::{Builder, Result, Value, ensure};

use crate::geometry::Geometry;

/// The floats in the windows of one group of images, unless the filter is so large that more are needed to repay it.
const GROUP_FLOATS: usize = 1 << 18;

/// The first image and the size of each group, for a filter with `depth` input channels. There is at least one.
fn groups(dy: &Value, depth: usize, g: &Geometry<2>) -> Result<impl Iterator<Item = (usize, usize)> + use<>> {
    let [batch, rows, columns, channels] = dims_of(dy, "the gradient")?;
    let window = g.size.into_iter().fold(depth, usize::saturating_mul);
    let floats = GROUP_FLOATS.max(window.saturating_mul(channels).saturating_mul(4));
    let step = (floats / window.saturating_mul(rows * columns).max(1)).max(1);
    Ok((0..batch.max(1)).step_by(step).map(move |first| (first, step.min(batch - first))))
}

pub fn input_gradient(b: &dyn Builder, dy: &Value, filter: &Value, g: &Geometry<2>) -> Result<Value> {
    let [_, _, depth, _] = dims_of(filter, "the filter")?;
    let of_group =
        |(first, count)| b.conv2d_transpose(&b.narrow(dy, 0, first, count)?, filter, None, g.input, g.sliding);
    b.concat(&groups(dy, depth, g)?.map(of_group).collect::<Result<Vec<_>>>()?, 0)
}

pub fn filter_gradient(b: &dyn Builder, x: &Value, dy: &Value, g: &Geometry<2>) -> Result<Value> {
    let [batch, _, _, depth] = dims_of(x, "the input")?;
    ensure!(dy.shape().first() == Some(&batch), "the gradient {} does not suit the input {}", dy.ty(), x.ty());
    let mut sum = b.zeros(x.dtype(), &[])?;
    for (first, count) in groups(dy, depth, g)? {
        let (x, dy) = (b.narrow(x, 0, first, count)?, b.narrow(dy, 0, first, count)?);
        sum = b.add(&sum, &b.conv2d_filter_gradient(&x, &dy, g.size, g.sliding)?)?;
    }
    Ok(sum)
}
