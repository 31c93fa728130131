//! Ops that give the same elements another shape or order.

use smallvec::SmallVec;

use super::arguments::{axes_of, axis_of, dims_of, joined, resolve_shape, times};
use crate::{
    Builder, Op, Result, Shape, Strided, TensorType, Value, broadcast_shapes, element_count, ensure, strides_of,
};

/// A size and a stride for each axis of a walk over a tensor.
pub(super) type Pattern = SmallVec<[(usize, isize); 8]>;

/// The walk that visits `shape` in order.
pub(super) fn pattern_of(shape: &[usize]) -> Pattern {
    shape.iter().copied().zip(strides_of(shape)).collect()
}

impl dyn Builder + '_ {
    /// The same elements under a shape with as many.
    pub fn with_shape(&self, x: &Value, shape: &[usize]) -> Result<Value> {
        if x.shape() == shape {
            return Ok(x.clone());
        }
        let ty = TensorType::new(x.dtype(), shape)?;
        ensure!(ty.count() == x.count(), "cannot reshape {:?} ({} elements) to {shape:?}", x.shape(), x.count());
        self.emit(Op::Reinterpret(ty), &[x])
    }

    /// [`with_shape`](Self::with_shape), where one size may be -1 for whatever fits.
    pub fn reshape(&self, x: &Value, sizes: &[i64]) -> Result<Value> {
        self.with_shape(x, &resolve_shape(x.shape(), sizes)?)
    }

    /// All elements along one axis.
    pub fn flatten(&self, x: &Value) -> Result<Value> {
        self.with_shape(x, &[x.count()])
    }

    /// The only element, with rank 0.
    pub fn as_scalar(&self, x: &Value) -> Result<Value> {
        ensure!(x.count() == 1, "expected one value, but got {}", x.ty());
        self.with_shape(x, &[])
    }

    /// Drops `axes`, which must have size 1; or every axis of size 1 if none is given.
    pub fn squeeze(&self, x: &Value, axes: &[i64]) -> Result<Value> {
        let axes = axes_of(axes, x.rank())?;
        let mut shape = Shape::new();
        for (axis, &size) in x.shape().iter().enumerate() {
            if axes.contains(&axis) {
                ensure!(size == 1, "cannot squeeze axis {axis} of shape {:?}: its size is not 1", x.shape());
            } else if size != 1 || !axes.is_empty() {
                shape.push(size);
            }
        }
        self.with_shape(x, &shape)
    }

    /// Adds an axis of size 1, which becomes `axis` of the result.
    pub fn expand_dims(&self, x: &Value, axis: i64) -> Result<Value> {
        let mut shape = Shape::from_slice(x.shape());
        shape.insert(axis_of(axis, x.rank() + 1)?, 1);
        self.with_shape(x, &shape)
    }

    /// The elements of `x` on a walk of sizes and strides from `offset`, under `shape`.
    pub fn view(&self, x: &Value, offset: usize, pattern: &[(usize, isize)], shape: &[usize]) -> Result<Value> {
        if element_count(shape)? == 0 {
            return self.zeros(x.dtype(), shape);
        }
        let mut merged = Pattern::new();
        for &(size, stride) in pattern.iter().filter(|axis| axis.0 != 1) {
            match merged.last_mut() {
                Some(outer) if stride.checked_mul(size as isize) == Some(outer.1) => {
                    *outer = (times(outer.0, size)?, stride);
                }
                _ => merged.push((size, stride)),
            }
        }
        if offset == 0 && (merged[..] == [(x.count(), 1)] || (merged.is_empty() && x.count() == 1)) {
            return self.with_shape(x, shape);
        }
        // Where the walk already has the result's shape, one op is enough.
        let direct = pattern.iter().map(|axis| axis.0).eq(shape.iter().copied());
        let walk = if direct { pattern } else { &merged };
        let strides = walk.iter().map(|&(size, stride)| if size == 1 { 0 } else { stride }).collect();
        let strided = Strided { shape: walk.iter().map(|axis| axis.0).collect(), strides, offset };
        let y = self.emit(Op::Strided(strided), &[x])?;
        if direct { Ok(y) } else { self.with_shape(&y, shape) }
    }

    /// [`view`](Self::view) under the walk's own shape.
    pub(super) fn walk(&self, x: &Value, offset: usize, pattern: &[(usize, isize)]) -> Result<Value> {
        self.view(x, offset, pattern, &pattern.iter().map(|axis| axis.0).collect::<Shape>())
    }

    /// Reads `x` as `split`, reorders those axes, and gives the result `shape`.
    pub(super) fn rearrange(&self, x: &Value, split: &[usize], order: &[usize], shape: &[usize]) -> Result<Value> {
        let pattern = pattern_of(split);
        self.view(x, 0, &order.iter().map(|&axis| pattern[axis]).collect::<Pattern>(), shape)
    }

    /// Axis `i` of the result is axis `order[i]` of `x`.
    pub fn transpose(&self, x: &Value, order: &[i64]) -> Result<Value> {
        let complete = order.len() == x.rank() && axes_of(order, x.rank())?.len() == x.rank();
        ensure!(complete, "{order:?} is not an order of the axes of shape {:?}", x.shape());
        let pattern = pattern_of(x.shape());
        let moved = order.iter().map(|&axis| Ok(pattern[axis_of(axis, x.rank())?]));
        self.walk(x, 0, &moved.collect::<Result<Pattern>>()?)
    }

    /// Moves one axis and keeps the order of the others.
    pub fn move_axis(&self, x: &Value, from: i64, to: i64) -> Result<Value> {
        let mut pattern = pattern_of(x.shape());
        let moved = pattern.remove(axis_of(from, x.rank())?);
        pattern.insert(axis_of(to, x.rank())?, moved);
        self.walk(x, 0, &pattern)
    }

    /// Reverses the order along each of `axes`.
    pub fn reverse(&self, x: &Value, axes: &[i64]) -> Result<Value> {
        let (mut pattern, mut offset) = (pattern_of(x.shape()), 0);
        for axis in axes_of(axes, x.rank())? {
            let (size, stride) = pattern[axis];
            offset += size.saturating_sub(1) * stride as usize;
            pattern[axis].1 = -stride;
        }
        self.walk(x, offset, &pattern)
    }

    /// Repeats `x` along its axes of size 1, and along new leading ones, to fill `shape`.
    pub fn broadcast_to(&self, x: &Value, shape: &[usize]) -> Result<Value> {
        let fits = broadcast_shapes(x.shape(), shape).is_ok_and(|both| both[..] == *shape);
        ensure!(fits, "cannot broadcast {:?} to {shape:?}", x.shape());
        let mut pattern: Pattern = shape.iter().map(|&size| (size, 0)).collect();
        for (axis, (size, stride)) in pattern.iter_mut().rev().zip(pattern_of(x.shape()).into_iter().rev()) {
            axis.1 = if size == 1 { 0 } else { stride };
        }
        self.walk(x, 0, &pattern)
    }

    /// Repeats all of `x` a number of times along each axis.
    pub fn tile(&self, x: &Value, repeats: &[usize]) -> Result<Value> {
        ensure!(repeats.len() == x.rank(), "cannot tile shape {:?} by {repeats:?}: the ranks differ", x.shape());
        let shape =
            x.shape().iter().zip(repeats).map(|(&size, &count)| times(size, count)).collect::<Result<Shape>>()?;
        let pattern = pattern_of(x.shape()).into_iter().zip(repeats).flat_map(|(axis, &count)| [(count, 0), axis]);
        self.view(x, 0, &pattern.collect::<Pattern>(), &shape)
    }

    /// Repeats each element `count` times along `axis`.
    pub fn repeat(&self, x: &Value, count: usize, axis: i64) -> Result<Value> {
        let axis = axis_of(axis, x.rank())?;
        let (mut pattern, mut shape) = (pattern_of(x.shape()), Shape::from_slice(x.shape()));
        shape[axis] = times(shape[axis], count)?;
        pattern.insert(axis + 1, (count, 0));
        self.view(x, 0, &pattern, &shape)
    }

    /// Moves each square block of an NHWC tensor into the channels.
    pub fn space_to_depth(&self, x: &Value, block: usize) -> Result<Value> {
        let [n, h, w, c] = dims_of(x, "the input")?;
        let fits = block > 0 && h % block == 0 && w % block == 0;
        ensure!(fits, "block size {block} does not divide the height and width of shape {:?}", x.shape());
        let shape = [n, h / block, w / block, times(times(block, block)?, c)?];
        self.rearrange(x, &[n, h / block, block, w / block, block, c], &[0, 1, 3, 2, 4, 5], &shape)
    }

    /// The inverse of [`space_to_depth`](Self::space_to_depth).
    pub fn depth_to_space(&self, x: &Value, block: usize) -> Result<Value> {
        let [n, h, w, c] = dims_of(x, "the input")?;
        let area = times(block, block)?;
        ensure!(area > 0 && c % area == 0, "the square of block size {block} does not divide {c} channels");
        let shape = [n, times(h, block)?, times(w, block)?, c / area];
        self.rearrange(x, &[n, h, w, block, block, c / area], &[0, 1, 3, 2, 4, 5], &shape)
    }

    /// Pads the axes after the first with `value` or zero, and moves each position within a block to the batch.
    pub fn space_to_batch(
        &self,
        x: &Value,
        block: &[usize],
        padding: &[[usize; 2]],
        value: Option<&Value>,
    ) -> Result<Value> {
        let (spatial, volume) = check_block(x, block, padding)?;
        let mut amounts = vec![[0; 2]; x.rank()];
        amounts[1..=spatial].copy_from_slice(padding);
        let x = self.pad(x, &amounts, value)?;
        let (mut shape, mut outer) = (Shape::from_slice(x.shape()), pattern_of(x.shape()));
        let mut pattern = Pattern::new();
        for (axis, &size) in (1..).zip(block) {
            ensure!(shape[axis] % size == 0, "block {block:?} does not divide the padded shape {:?}", x.shape());
            shape[axis] /= size;
            pattern.push((size, outer[axis].1));
            outer[axis] = (shape[axis], outer[axis].1.saturating_mul(size as isize));
        }
        shape[0] = times(shape[0], volume)?;
        pattern.extend(outer);
        self.view(&x, 0, &pattern, &shape)
    }

    /// The inverse of [`space_to_batch`](Self::space_to_batch), with `crops` cut from the result.
    pub fn batch_to_space(&self, x: &Value, block: &[usize], crops: &[[usize; 2]]) -> Result<Value> {
        let (spatial, volume) = check_block(x, block, crops)?;
        let mut shape = Shape::from_slice(x.shape());
        ensure!(shape[0].is_multiple_of(volume), "block {block:?} does not divide the batch of shape {:?}", x.shape());
        shape[0] /= volume;
        let split = joined(&[block, &shape]);
        let mut order = Shape::from_slice(&[spatial]);
        for axis in 1..x.rank() {
            order.push(spatial + axis);
            if axis <= spatial {
                order.push(axis - 1);
                shape[axis] = times(shape[axis], block[axis - 1])?;
            }
        }
        let whole = self.rearrange(x, &split, &order, &shape)?;
        let mut amounts = vec![[0; 2]; x.rank()];
        amounts[1..=spatial].copy_from_slice(crops);
        self.crop(&whole, &amounts)
    }

    /// Moves axis `i` of `x` to `places[i]`.
    pub fn place_axes(&self, x: &Value, places: &[usize]) -> Result<Value> {
        let mut order: Vec<i64> = (0..places.len() as i64).collect();
        order.sort_by_key(|&axis| places[axis as usize]);
        self.transpose(x, &order)
    }
}

/// The number of axes that `block` covers, and its volume.
fn check_block(x: &Value, block: &[usize], margins: &[[usize; 2]]) -> Result<(usize, usize)> {
    let fits = block.len() < x.rank() && block.len() == margins.len() && !block.contains(&0);
    ensure!(fits, "block {block:?} with margins {margins:?} does not suit shape {:?}", x.shape());
    Ok((block.len(), element_count(block)?))
}
