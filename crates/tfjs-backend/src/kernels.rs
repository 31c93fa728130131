//! The kernels of TF.js that no op of a TensorFlow graph computes, or not with the same results.
//!
//! What TF.js calls attributes arrive here as operands.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Partition, Sampling, dims_of, size_of};
use tensorite_graph::{Binary, Reduce, Result, Unary, Value, bail, ensure};
use tensorite_tfjs::ops::{Lowering, OpCall, Promoting, one};

use crate::activation::finish;
use crate::extremes::{nan_as_lowest, position_of_extreme, skipping_nan};
use crate::geometry::{Geometry, windowed};
use crate::gradients::{filter_gradient, input_gradient};

pub fn find(name: &str) -> Option<Lowering> {
    KERNELS.iter().find(|(own, _)| *own == name).map(|(_, kernel)| *kernel)
}

const KERNELS: &[(&str, Lowering)] = &[
    ("floorDiv", |c| one(c.b.unary(Unary::Floor, &as_doubles(c, Binary::Div)?))),
    ("integerMod", |c| one(as_doubles(c, Binary::FloorMod))),
    ("integerPow", |c| one(as_doubles(c, Binary::Pow))),
    ("realDiv", |c| one(c.b.div(&c.float(0)?, &c.float(1)?))),
    ("sign", |c| {
        let (x, zero) = (c.float(0)?, c.b.zeros(DType::F32, &[])?);
        one(c.b.select(&c.b.unary(Unary::IsNan, &x)?, &zero, &c.b.unary(Unary::Sign, &x)?))
    }),
    ("tan", |c| one(c.b.unary(Unary::Tan, &c.b.cast(c.input(0)?, DType::F64)?))),
    ("argMax", |c| position_of_extreme(c, true)),
    ("argMin", |c| position_of_extreme(c, false)),
    ("step", |c| one(c.b.step(&c.float(0)?, c.real(1)?))),
    ("eluGradient", |c| one(c.b.elu_gradient(&c.float(0)?, &c.float(1)?))),
    ("ramp", |c| one(c.b.add_scalar(&c.b.mul_scalar(&c.b.iota(c.size(2)?, DType::F64)?, c.real(1)?)?, c.real(0)?))),
    ("diag", |c| {
        let x = c.input(0)?;
        one(c.b.with_shape(&c.b.matrix_diag(&c.b.flatten(x)?)?, &x.shape().repeat(2)))
    }),
    ("segmentSum", |c| {
        // TF.js leaves out ids that are too large, as it does negative ones.
        let (ids, count) = (c.indices(1)?, c.size(2)?);
        let inside = c.b.binary_scalar(Binary::Less, &ids, count as f64)?;
        let ids = c.b.select(&inside, &ids, &c.b.scalar(-1.0, DType::I32)?)?;
        one(c.b.segment_reduce(Reduce::Sum, &c.number(0)?, &ids, count))
    }),
    ("batchNorm", |c| {
        let (offset, scale) = (c.input(3)?.present(), c.input(4)?.present());
        one(c.b.batch_norm(&c.float(0)?, c.input(1)?, c.input(2)?, offset, scale, c.real(5)?))
    }),
    ("lrnGradient", |c| {
        let tensors = [&c.float(0)?, &c.float(1)?, &c.float(2)?];
        one(c.b.local_response_gradient(tensors, c.size(3)?, c.real(4)?, c.real(5)?, c.real(6)?))
    }),
    ("matMul", |c| {
        let (a, b) = c.pair(0)?;
        one(finish(c, &c.b.matmul(&a, &b, flag(c, 2)?, flag(c, 3)?)?, 4))
    }),
    ("convInputGradient", |c| windowed(c, |dy, g| input_gradient(c.b, &g.cropped(c.b, dy)?, &c.float(2)?, g))),
    ("convFilterGradient", |c| {
        let g = Geometry::of(c, 1)?;
        let (x, dy) = (g.channels_last(c.b, &c.float(0)?)?, g.channels_last(c.b, &c.float(2)?)?);
        one(filter_gradient(c.b, &x, &g.cropped(c.b, &dy)?, &g))
    }),
    ("depthwiseInputGradient", |c| {
        windowed(c, |dy, g| c.b.depthwise_input_gradient(&g.cropped(c.b, dy)?, &c.float(2)?, g.input, g.sliding))
    }),
    ("depthwiseFilterGradient", |c| {
        windowed(c, |x, g| c.b.depthwise_filter_gradient(x, &g.cropped(c.b, &c.float(2)?)?, g.size, g.sliding))
    }),
    ("conv3d", |c| windowed(c, |x, g| c.b.conv3d(x, &c.float(2)?, None, g.sliding))),
    ("conv3dInputGradient", |c| windowed(c, |dy, g| c.b.conv3d_transpose(dy, &c.float(2)?, None, g.input, g.sliding))),
    ("conv3dFilterGradient", |c| windowed(c, |x, g| c.b.conv3d_filter_gradient(x, &c.float(2)?, g.size, g.sliding))),
    ("dilation", |c| windowed(c, |x, g| c.b.dilation2d(x, &c.float(2)?, g.sliding))),
    ("dilationInputGradient", |c| dilation_gradients(c).map(|[input, _]| vec![input])),
    ("dilationFilterGradient", |c| dilation_gradients(c).map(|[_, filter]| vec![filter])),
    ("maxPool", |c| {
        let g = Geometry::of(c, 1)?;
        one(skipping_nan(c.b, &c.number(0)?, |x| c.b.max_pool(x, g.size, g.sliding)))
    }),
    ("avgPool", |c| windowed(c, |x, g| c.b.avg_pool(x, g.size, g.sliding))),
    ("maxPool3d", |c| windowed(c, |x, g| skipping_nan(c.b, x, |x| c.b.pool3d(x, false, g.size, g.sliding)))),
    ("avgPool3d", |c| windowed(c, |x, g| c.b.pool3d(x, true, g.size, g.sliding))),
    ("maxPoolGradient", |c| {
        windowed(c, |x, g| c.b.pool_gradient(&nan_as_lowest(c.b, x)?, &c.float(2)?, false, g.size, g.sliding))
    }),
    ("avgPoolGradient", |c| windowed(c, |x, g| c.b.pool_gradient(x, &g.shared_out(c)?, true, g.size, g.sliding))),
    ("maxPool3dGradient", |c| {
        windowed(c, |x, g| c.b.pool3d_gradient(&nan_as_lowest(c.b, x)?, &c.float(2)?, false, g.size, g.sliding))
    }),
    ("avgPool3dGradient", |c| windowed(c, |x, g| c.b.pool3d_gradient(x, &g.shared_out(c)?, true, g.size, g.sliding))),
    ("nanAsLowest", |c| one(nan_as_lowest(c.b, c.input(0)?))),
    ("resizeNearest", |c| {
        let sampling = Sampling { align_corners: flag(c, 2)?, half_pixel_centers: flag(c, 3)? };
        one(c.b.resize_nearest_f64(c.input(0)?, c.extent(1)?, sampling))
    }),
    ("resizeGradient", |c| one(c.b.resize_gradient(&c.float(0)?, flag(c, 1)?, c.extent(2)?, flag(c, 3)?))),
    ("rotate", |c| one(c.b.rotate(c.input(0)?, c.real(1)?, [c.real(2)?, c.real(3)?], c.input(4)?))),
    ("cumulativeBounds", |c| {
        // The last class takes whatever the others leave.
        let [_, classes] = dims_of(c.input(0)?, "the probabilities")?;
        one(c.b.narrow(&c.b.cumsum(&c.float(0)?, 1, false, false)?, 1, 0, classes.saturating_sub(1)))
    }),
    ("raggedGather", |c| c.b.ragged_gather(c.rest(2), c.input(0)?, c.input(1)?)),
    ("raggedRange", |c| Ok(c.b.ragged_range(c.input(0)?, c.input(1)?, c.input(2)?)?.into())),
    ("raggedToDense", ragged_to_dense),
];

fn flag(c: &OpCall, index: usize) -> Result<bool> {
    c.input(index)?.item()
}

/// Computes as JavaScript does, where dividing by zero is no error.
fn as_doubles(c: &OpCall, kind: Binary) -> Result<Value> {
    c.b.binary(kind, &c.b.cast(c.input(0)?, DType::F64)?, &c.b.cast(c.input(1)?, DType::F64)?)
}

fn dilation_gradients(c: &OpCall) -> Result<[Value; 2]> {
    c.b.dilation2d_gradients(&c.float(0)?, &c.float(2)?, &c.float(3)?, Geometry::of(c, 1)?.sliding)
}

/// Operands: shape, values, default, and the partitions that the attribute `types` names.
fn ragged_to_dense(c: &OpCall) -> Result<Vec<Value>> {
    let (types, tensors) = (c.attrs.words("types"), c.rest(3));
    ensure!(types.len() == tensors.len(), "there are {} partition types for {} tensors", types.len(), tensors.len());
    let (rows, skipped) = match types.first().map(String::as_str) {
        Some("first_dim_size") => (size_of(tensors[0].item()?)?, 1),
        Some("row_splits") => (tensors[0].count().saturating_sub(1), 0),
        _ => bail!("the first partition must be FIRST_DIM_SIZE or ROW_SPLITS"),
    };
    let partitions = types.iter().zip(tensors).skip(skipped).map(|(name, tensor)| match name.as_str() {
        "row_splits" => Ok(Partition::Splits(tensor)),
        "value_rowids" => Ok(Partition::RowIds(tensor)),
        _ => bail!("partition type {name:?} is not ROW_SPLITS or VALUE_ROWIDS"),
    });
    let mut shape = c.ints(0)?;
    if c.input(0)?.rank() == 0 {
        ensure!(shape == [-1], "a shape that is a scalar must be -1");
        shape.clear();
    }
    let (values, partitions) = (c.input(1)?, partitions.collect::<Result<Vec<_>>>()?);
    one(c.b.ragged_to_dense(rows, &partitions, values, &c.b.cast(c.input(2)?, values.dtype())?, &shape))
}
