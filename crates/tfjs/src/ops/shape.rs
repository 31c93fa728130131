//! Ops that describe, rearrange or pick elements.

use tensorite_buffer::DType;
use tensorite_graph::compose::{SliceMasks, size_of};
use tensorite_graph::{Result, Value, broadcast_shapes, ensure};

use super::text::decoded;
use super::{Call, Table, cast, neural, one, promote};

pub const OPS: Table = &[
    ("Shape ShapeN", |c| c.inputs.iter().map(|x| c.counts(x.shape().iter().copied(), &[x.rank()])).collect()),
    ("Size", |c| c.count(c.input(0)?.count())),
    ("Rank", |c| c.count(c.input(0)?.rank())),
    ("Reshape", |c| one(c.b.reshape(c.input(0)?, &c.ints(1)?))),
    ("ExpandDims", |c| one(c.b.expand_dims(c.input(0)?, c.int(1)?))),
    ("Squeeze", |c| one(c.b.squeeze(c.input(0)?, &[c.attrs.ints("squeeze_dims"), c.attrs.ints("axis")].concat()))),
    ("EnsureShape", |c| {
        let x = c.input(0)?;
        let given = c.inputs.get(1).map(|shape| shape.to_vec::<i64>()).transpose()?;
        let given = given.map(|sizes| sizes.into_iter().map(|size| usize::try_from(size).ok()).collect());
        if let Some(expected) = given.or_else(|| c.attrs.shape("shape")) {
            let fits =
                expected.len() == x.rank() && expected.iter().zip(x.shape()).all(|(a, b)| a.is_none_or(|a| a == *b));
            let expected: Vec<i64> = expected.iter().map(|size| size.map_or(-1, |size| size as i64)).collect();
            ensure!(fits, "expected shape {expected:?}, but got {:?}", x.shape());
        }
        Ok(vec![x.clone()])
    }),
    ("Transpose", |c| one(c.b.transpose(c.input(0)?, &c.ints(1)?))),
    ("BroadcastTo", |c| one(c.b.broadcast_to(c.input(0)?, &c.sizes(1)?))),
    ("BroadcastArgs", |c| {
        broadcast_shapes(&c.sizes(0)?, &c.sizes(1)?).and_then(|shape| one(c.counts(shape.clone(), &[shape.len()])))
    }),
    ("Tile", |c| one(decoded(c.b.tile(c.input(0)?, &c.sizes(1)?)?))),
    ("Reverse", |c| {
        let axes: Vec<i64> =
            (0..).zip(c.ints(1)?).filter(|(_, reversed)| *reversed != 0).map(|(axis, _)| axis).collect();
        one(c.b.reverse(c.input(0)?, &axes))
    }),
    ("ReverseV2", |c| one(c.b.reverse(c.input(0)?, &c.ints(1)?))),
    ("Pad PadV2", |c| {
        let x = c.input(0)?;
        let value = match c.inputs.get(2) {
            Some(value) => Some(cast(c.b, value, x.dtype())?),
            None => Some(c.attrs.real("constant_value", 0.0))
                .filter(|value| *value != 0.0)
                .map(|value| c.b.scalar(value, x.dtype()))
                .transpose()?,
        };
        one(c.b.pad(x, &c.margins(1)?, value.as_ref()))
    }),
    ("MirrorPad", |c| one(c.b.mirror_pad(c.input(0)?, &c.margins(1)?, c.attrs.word("mode") == "symmetric"))),
    ("SpaceToBatchND", |c| one(c.b.space_to_batch(c.input(0)?, &c.sizes(1)?, &c.margins(2)?, None))),
    ("BatchToSpaceND", |c| one(c.b.batch_to_space(c.input(0)?, &c.sizes(1)?, &c.margins(2)?))),
    ("DepthToSpace", |c| one(neural::channels_last(c, c.input(0)?, &|x| c.b.depth_to_space(x, block_size(c)?)))),
    ("SpaceToDepth", |c| one(neural::channels_last(c, c.input(0)?, &|x| c.b.space_to_depth(x, block_size(c)?)))),
    ("Concat", |c| concat(c, counted(c, c.rest(1)), 0)),
    ("ConcatV2", |c| {
        let parts = counted(c, c.inputs.split_last().map_or(&[], |(_, parts)| parts));
        concat(c, parts, parts.len())
    }),
    ("Pack", |c| {
        // TF.js lets the parts differ in axes of size 1.
        let shape = c.input(0)?.shape();
        let squeezed = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
        let conform = |part: Value| {
            if squeezed(part.shape()) == squeezed(shape) { c.b.with_shape(&part, shape) } else { Ok(part) }
        };
        let parts: Vec<Value> = promote(c.b, counted(c, c.inputs))?.into_iter().map(conform).collect::<Result<_>>()?;
        one(c.b.stack(&parts, c.attrs.int("axis", 0)))
    }),
    ("Unpack", |c| c.b.unstack(c.input(0)?, c.attrs.int("axis", 0))),
    ("Split", |c| c.b.split(c.input(1)?, size_of(c.attrs.int("num_split", 1))?, c.int(0)?)),
    ("SplitV", |c| c.b.split_sizes(c.input(0)?, &c.ints(1)?, c.int(2)?)),
    ("Slice", |c| one(c.b.slice(c.input(0)?, &c.ints(1)?, &c.ints(2)?))),
    ("StridedSlice", |c| {
        let mask = |name| c.attrs.int(name, 0) as u64;
        let masks = SliceMasks {
            begin: mask("begin_mask"),
            end: mask("end_mask"),
            ellipsis: mask("ellipsis_mask"),
            new_axis: mask("new_axis_mask"),
            shrink_axis: mask("shrink_axis_mask"),
        };
        one(c.b.strided_slice(c.input(0)?, &c.ints(1)?, &c.ints(2)?, &c.ints(3)?, masks))
    }),
    ("Gather", |c| one(decoded(c.b.gather(c.input(0)?, &c.indices(1)?, 0, 0)?))),
    ("GatherV2", |c| one(decoded(c.b.gather(c.input(0)?, &c.indices(1)?, c.int(2)?, c.attrs.int("batch_dims", 0))?))),
    ("GatherNd", |c| one(decoded(c.b.gather_nd(c.input(0)?, &c.indices(1)?)?))),
    ("ScatterNd", |c| one(c.b.scatter_nd(&coordinates(c, 0)?, c.input(1)?, &c.sizes(2)?))),
    ("TensorScatterUpdate", |c| one(c.b.scatter_into(c.input(0)?, &coordinates(c, 1)?, c.input(2)?, None))),
    ("Where", |c| one(c.b.cast(&c.b.nonzero(c.input(0)?)?, DType::I32))),
];

/// Joins `parts` along the axis that operand `axis` gives.
fn concat(c: &Call, parts: &[Value], axis: usize) -> Result<Vec<Value>> {
    let joined = c.b.concat(&promote(c.b, parts)?, c.int(axis)?)?;
    if parts.iter().filter(|part| part.count() > 0).count() > 1 { one(decoded(joined)) } else { Ok(vec![joined]) }
}

fn block_size(c: &Call) -> Result<usize> {
    size_of(c.attrs.int("block_size", 0))
}

/// The first `N` of `parts`. The rest are control inputs that lost their mark.
fn counted<'a>(c: &Call, parts: &'a [Value]) -> &'a [Value] {
    usize::try_from(c.attrs.int("N", -1)).ok().and_then(|count| parts.get(..count)).unwrap_or(parts)
}

/// TF.js's scatters take a vector as positions along the first axis.
fn coordinates(c: &Call, index: usize) -> Result<Value> {
    let indices = c.indices(index)?;
    if indices.rank() == 1 { c.b.expand_dims(&indices, 1) } else { Ok(indices) }
}
