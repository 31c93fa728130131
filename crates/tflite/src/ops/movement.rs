//! Ops that make, rearrange and pick elements.

use tensorite_buffer::DType;
use tensorite_graph::compose::{SliceMasks, size_of};
use tensorite_graph::{Builder, Error, Op, Result, Value, broadcast_shapes};

use super::elementwise::Activation;
use super::{Definition, many, raw, stored};
use crate::invocation::Invocation;
use crate::quantization::store;
use crate::schema::{
    concatenation, depth_to_space, gather, mirror_pad, one_hot, pack, reshape, reverse_sequence, space_to_depth,
    squeeze, strided_slice, unpack,
};

const SYMMETRIC: i8 = 1;

pub const OPS: &[Definition] = &[
    stored(77, "SHAPE", |b, c| b.shape_of(&c[0], c.output_type(0)?)),
    stored(110, "RANK", |b, c| b.scalar(c[0].rank() as f64, DType::I32)),
    raw(145, "BROADCAST_ARGS", broadcast_args),
    raw(93, "ZEROS_LIKE", |b, c| b.zeros_like(&c[0])),
    raw(94, "FILL", |b, c| b.fill(&c[1], &c.sizes(0)?)).up_to(5),
    raw(96, "RANGE", |b, c| b.range(&c[0], &c[1], &c[2])).up_to(2),
    raw(85, "ONE_HOT", |b, c| b.one_hot(&c[0], size_of(c.int(1)?)?, &c[2], &c[3], c.option(one_hot::AXIS))),
    raw(22, "RESHAPE", reshape),
    raw(43, "SQUEEZE", |b, c| {
        b.squeeze(&c[0], &c.options.numbers(squeeze::SQUEEZE_DIMS)?.map(i64::from).collect::<Vec<_>>())
    })
    .up_to(2),
    raw(70, "EXPAND_DIMS", |b, c| b.expand_dims(&c[0], c.int(1)?)),
    raw(39, "TRANSPOSE", |b, c| b.transpose(&c[0], &c.ints(1)?)).up_to(9),
    raw(105, "REVERSE_V2", |b, c| b.reverse(&c[0], &c.ints(1)?)).up_to(4),
    raw(112, "REVERSE_SEQUENCE", |b, c| {
        b.reverse_sequence(&c[0], &c[1], c.option(reverse_sequence::SEQ_DIM), c.option(reverse_sequence::BATCH_DIM))
    }),
    raw(130, "BROADCAST_TO", |b, c| b.broadcast_to(&c[0], &c.sizes(1)?)).up_to(5),
    raw(69, "TILE", |b, c| b.tile(&c[0], &c.sizes(1)?)).up_to(3),
    raw(26, "SPACE_TO_DEPTH", |b, c| b.space_to_depth(&c[0], c.size_option(space_to_depth::BLOCK_SIZE)?)).up_to(2),
    raw(5, "DEPTH_TO_SPACE", |b, c| b.depth_to_space(&c[0], c.size_option(depth_to_space::BLOCK_SIZE)?)).up_to(2),
    raw(38, "SPACE_TO_BATCH_ND", |b, c| {
        b.space_to_batch(&c[0], &c.sizes(1)?, &c.pairs(2)?, c.stored_zero(b)?.as_ref())
    })
    .up_to(4),
    raw(37, "BATCH_TO_SPACE_ND", |b, c| b.batch_to_space(&c[0], &c.sizes(1)?, &c.pairs(2)?)).up_to(4),
    raw(65, "SLICE", |b, c| b.dynamic_slice(&c[0], &c[1], &c.ints(2)?)).up_to(8),
    raw(45, "STRIDED_SLICE", strided_slice).up_to(8),
    many(49, "SPLIT", |b, c| b.split(&c[1], c.node.outputs.len(), c.int(0)?)).up_to(5),
    many(102, "SPLIT_V", |b, c| b.split_sizes(&c[0], &c.ints(1)?, c.int(2)?)).up_to(3),
    many(88, "UNPACK", |b, c| b.unstack(&c[0], c.option(unpack::AXIS))).up_to(6),
    raw(2, "CONCATENATION", concatenation).up_to(7),
    raw(83, "PACK", |b, c| b.stack(c.from(0), c.option(pack::AXIS))).up_to(5),
    raw(34, "PAD", pad).up_to(6),
    raw(60, "PADV2", pad).up_to(6),
    raw(100, "MIRROR_PAD", |b, c| b.mirror_pad(&c[0], &c.pairs(1)?, c.options.get(mirror_pad::MODE) == SYMMETRIC))
        .up_to(3),
    raw(203, "DILATE", |b, c| b.dilate(&c[0], &c.sizes(1)?, c[2].present())),
    raw(113, "MATRIX_DIAG", |b, c| b.matrix_diag(&c[0])),
    raw(115, "MATRIX_SET_DIAG", |b, c| b.matrix_set_diag(&c[0], &c[1])),
    raw(36, "GATHER", |b, c| b.gather(&c[0], &c[1], c.option(gather::AXIS), c.option(gather::BATCH_DIMS))).up_to(8),
    raw(107, "GATHER_ND", |b, c| b.gather_nd(&c[0], &c[1])).up_to(6),
    raw(122, "SCATTER_ND", |b, c| b.scatter_nd(&c[0], &c[1], &c.sizes(2)?)),
    raw(68, "SPARSE_TO_DENSE", |b, c| b.sparse_to_dense(&c[0], &c[2], &c[3], &c.sizes(1)?)).up_to(3),
    raw(151, "DYNAMIC_UPDATE_SLICE", dynamic_update_slice).up_to(6),
    raw(109, "WHERE", |b, c| b.nonzero(&c[0])).up_to(2),
    many(103, "UNIQUE", |b, c| Ok(<[Value; 2]>::from(b.unique(&c[0], 0)?).into())),
];

fn broadcast_args(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let shape = broadcast_shapes(&c.sizes(0)?, &c.sizes(1)?)?;
    b.constant(shape.iter().map(|&size| size as i64).collect(), &[shape.len()])
}

fn reshape(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    if c.has(1) && c[1].rank() == 1 {
        return b.reshape(&c[0], &c.ints(1)?);
    }
    let sizes: Vec<i64> = c.options.numbers(reshape::NEW_SHAPE)?.map(i64::from).collect();
    // Old converters wrote a scalar's shape as [0].
    let result = b.reshape(&c[0], if sizes == [0] && c[0].count() == 1 { &[] } else { &sizes });
    result.map_err(|error| Error::invalid(format_args!("{error}, a shape fixed when the model was converted")))
}

fn strided_slice(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use strided_slice::*;
    let fields = [BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_AXIS_MASK];
    let [begin, end, ellipsis, new_axis, shrink_axis] = fields.map(|field| c.options.get(field).cast_unsigned().into());
    let (starts, mut ends) = (c.ints(1)?, c.ints(2)?);
    if c.options.get(OFFSET) {
        ends.iter_mut().zip(&starts).for_each(|(length, start)| *length = length.saturating_add(*start));
    }
    b.strided_slice(&c[0], &starts, &ends, &c.ints(3)?, SliceMasks { begin, end, ellipsis, new_axis, shrink_axis })
}

/// Parts that are quantized otherwise than the result are converted first.
fn concatenation(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (dtype, target) = (c.output_type(0)?, &c.output(0).quantization);
    let part = |index: usize| match (&c.input(index).quantization, target) {
        (Some(own), Some(target)) if own != target && dtype.is_integer() => {
            store(b, &c.real_for_output(b, index)?, c.output(0))
        }
        _ => Ok(c[index].clone()),
    };
    let joined =
        b.concat(&(0..c.from(0).len()).map(part).collect::<Result<Vec<_>>>()?, c.option(concatenation::AXIS))?;
    match (Activation::of(c, concatenation::FUSED_ACTIVATION_FUNCTION)?, target) {
        (activation, Some(target)) if activation != Activation::NONE => {
            activation.apply(b, &b.dequantize(&joined, target)?)
        }
        (activation, _) => activation.apply(b, &joined),
    }
}

fn pad(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    b.pad(&c[0], &c.pairs(1)?, c[2].present().or(c.stored_zero(b)?.as_ref()))
}

/// The start moves back as far as it must for the update to fit.
fn dynamic_update_slice(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let starts = if c[2].dtype() == DType::I32 { c[2].clone() } else { b.cast(&c[2], DType::I64)? };
    b.emit(Op::UpdateSlice, &[&c[0], &c[1], &starts])
}
