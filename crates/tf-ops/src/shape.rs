//! Ops that describe, rearrange or pick elements.

use tensorite_graph::compose::{SliceMasks, size_of};
use tensorite_graph::{Reduce, Result, Value, bail, broadcast_shapes, ensure};

use crate::Operand::{Any, Index, Number};
use crate::{Definition, OpCall, channels_last, one, op};

/// The ops whose results are their operands.
pub const IDENTITIES: &str = "Identity IdentityN Snapshot StopGradient PreventGradient CheckNumerics Print";

pub const OPS: &[Definition] = &[
    op(IDENTITIES, &[], |c| Ok(c.inputs.to_vec())),
    op("Shape ShapeN", &[], |c| c.inputs.iter().map(|x| c.counts(x.shape().iter().copied(), &[x.rank()])).collect()),
    op("Size", &[], |c| c.count(c.input(0)?.count())),
    op("Rank", &[], |c| c.count(c.input(0)?.rank())),
    op("Reshape", &[], |c| one(c.b.reshape(c.input(0)?, &c.ints(1)?))),
    op("ExpandDims", &[], |c| one(c.b.expand_dims(c.input(0)?, c.int(1)?))),
    op("Squeeze", &[], |c| {
        one(c.b.squeeze(c.input(0)?, &[c.attrs.ints("squeeze_dims"), c.attrs.ints("axis")].concat()))
    }),
    op("EnsureShape", &[], ensure_shape),
    op("Transpose", &[], |c| one(c.b.transpose(c.input(0)?, &c.ints(1)?))),
    op("BroadcastTo", &[], |c| one(c.b.broadcast_to(c.input(0)?, &c.sizes(1)?))),
    op("BroadcastArgs", &[], |c| {
        broadcast_shapes(&c.sizes(0)?, &c.sizes(1)?).and_then(|shape| one(c.counts(shape.clone(), &[shape.len()])))
    }),
    op("Tile", &[], |c| one(c.b.tile(c.input(0)?, &c.sizes(1)?))),
    op("Reverse", &[], |c| {
        let axes: Vec<i64> =
            (0..).zip(c.ints(1)?).filter(|(_, reversed)| *reversed != 0).map(|(axis, _)| axis).collect();
        one(c.b.reverse(c.input(0)?, &axes))
    }),
    op("ReverseV2", &[], |c| one(c.b.reverse(c.input(0)?, &c.ints(1)?))),
    op("ReverseSequence", &[], |c| {
        one(c.b.reverse_sequence(c.input(0)?, c.input(1)?, c.attrs.int("seq_dim", 0), c.attrs.int("batch_dim", 0)))
    }),
    op("Roll", &[], roll),
    op("Pad PadV2", &[], |c| {
        let x = c.input(0)?;
        let value = c.inputs.get(2).map(|value| c.b.cast(value, x.dtype())).transpose()?;
        one(c.b.pad(x, &c.margins(1)?, value.as_ref()))
    }),
    op("MirrorPad", &[], |c| one(c.b.mirror_pad(c.input(0)?, &c.margins(1)?, c.attrs.word("mode") == "symmetric"))),
    op("SpaceToBatchND", &[], |c| one(c.b.space_to_batch(c.input(0)?, &c.sizes(1)?, &c.margins(2)?, None))),
    op("BatchToSpaceND", &[], |c| one(c.b.batch_to_space(c.input(0)?, &c.sizes(1)?, &c.margins(2)?))),
    op("DepthToSpace", &[], |c| one(channels_last(c, c.input(0)?, &|x| c.b.depth_to_space(x, block_size(c)?)))),
    op("SpaceToDepth", &[], |c| one(channels_last(c, c.input(0)?, &|x| c.b.space_to_depth(x, block_size(c)?)))),
    op("Concat", &[], |c| one(c.b.concat(c.rest(1), c.int(0)?))),
    op("ConcatV2", &[], |c| {
        let Some((axis, parts)) = c.inputs.split_last() else { bail!("it has no inputs") };
        one(c.b.concat(parts, axis.item()?))
    }),
    op("Pack", &[], |c| one(c.b.stack(c.inputs, c.attrs.int("axis", 0)))),
    op("Unpack", &[], |c| c.b.unstack(c.input(0)?, c.attrs.int("axis", 0))),
    op("Split", &[], |c| c.b.split(c.input(1)?, size_of(c.attrs.int("num_split", 1))?, c.int(0)?)),
    op("SplitV", &[], |c| c.b.split_sizes(c.input(0)?, &c.ints(1)?, c.int(2)?)),
    op("Slice", &[], |c| one(c.b.dynamic_slice(c.input(0)?, c.input(1)?, &c.ints(2)?))),
    op("StridedSlice", &[], |c| one(strided_slice(c, c.input(0)?))),
    op("Gather", &[Any, Index], |c| one(c.b.gather(c.input(0)?, c.input(1)?, 0, 0))),
    op("GatherV2", &[Any, Index], |c| {
        one(c.b.gather(c.input(0)?, c.input(1)?, c.int(2)?, c.attrs.int("batch_dims", 0)))
    }),
    op("GatherNd", &[Any, Index], |c| one(c.b.gather_nd(c.input(0)?, c.input(1)?))),
    op("ScatterNd", &[Index], |c| one(c.b.scatter_nd(&coordinates(c, 0)?, c.input(1)?, &c.sizes(2)?))),
    op("TensorScatterUpdate", &[Any, Index], |c| scatter_into(c, None)),
    op("TensorScatterAdd", &[Number, Index, Number], |c| scatter_into(c, Some(Reduce::Sum))),
    op("Where", &[], |c| one(c.positions(&c.b.nonzero(c.input(0)?)?))),
];

/// Slices `x` by the operands after the first.
pub(crate) fn strided_slice(c: &OpCall, x: &Value) -> Result<Value> {
    let mask = |name| c.attrs.int(name, 0) as u64;
    let masks = SliceMasks {
        begin: mask("begin_mask"),
        end: mask("end_mask"),
        ellipsis: mask("ellipsis_mask"),
        new_axis: mask("new_axis_mask"),
        shrink_axis: mask("shrink_axis_mask"),
    };
    c.b.strided_slice(x, &c.ints(1)?, &c.ints(2)?, &c.ints(3)?, masks)
}

fn ensure_shape(c: &OpCall) -> Result<Vec<Value>> {
    let x = c.input(0)?;
    let given = c.inputs.get(1).map(|shape| shape.to_vec::<i64>()).transpose()?;
    let given = given.map(|sizes| sizes.into_iter().map(|size| usize::try_from(size).ok()).collect());
    if let Some(expected) = given.or_else(|| c.attrs.shape("shape")) {
        let fits = expected.len() == x.rank() && expected.iter().zip(x.shape()).all(|(a, b)| a.is_none_or(|a| a == *b));
        let expected: Vec<i64> = expected.iter().map(|size| size.map_or(-1, |size| size as i64)).collect();
        ensure!(fits, "expected shape {expected:?}, but got {:?}", x.shape());
    }
    Ok(vec![x.clone()])
}

fn roll(c: &OpCall) -> Result<Vec<Value>> {
    let (mut x, shifts, axes) = (c.input(0)?.clone(), c.ints(1)?, c.ints(2)?);
    ensure!(shifts.len() == axes.len(), "the shifts {shifts:?} do not suit the axes {axes:?}");
    for (shift, axis) in shifts.into_iter().zip(axes) {
        let len = x.shape()[tensorite_graph::compose::axis_of(axis, x.rank())?] as i64;
        let mut parts = c.b.split_sizes(&x, &[-1, shift.checked_rem_euclid(len).unwrap_or(0)], axis)?;
        parts.reverse();
        x = c.b.concat(&parts, axis)?;
    }
    Ok(vec![x])
}

fn block_size(c: &OpCall) -> Result<usize> {
    size_of(c.attrs.int("block_size", 0))
}

/// A scatter takes a vector as positions along the first axis.
fn coordinates(c: &OpCall, index: usize) -> Result<Value> {
    let indices = c.input(index)?;
    if indices.rank() == 1 { c.b.expand_dims(indices, 1) } else { Ok(indices.clone()) }
}

fn scatter_into(c: &OpCall, combine: Option<Reduce>) -> Result<Vec<Value>> {
    one(c.b.scatter_into(c.input(0)?, &coordinates(c, 1)?, c.input(2)?, combine))
}
