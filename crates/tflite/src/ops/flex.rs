//! TensorFlow ops that the converter leaves in a model, for which LiteRT needs all of TensorFlow linked in.

use tensorite_buffer::DType;
use tensorite_graph::compose::{
    ItemShape, List, Padding, Sampling, SliceMasks, Sliding, axis_of, dims_of, size_of, sizes_of,
};
use tensorite_graph::{Binary, Builder, Error, Reduce, Result, Unary, Value, bail, ensure};

use super::movement::reverse_sequence;
use super::{CUSTOM, Definition, Many, One, many, raw, real};
use crate::invocation::Invocation;
use crate::node_def::NodeDef;

/// TensorFlow's names for ops that are a builtin with its default options.
#[rustfmt::skip]
pub const ALIASES: &[(&str, &str)] = &[
    ("Abs", "ABS"), ("Add", "ADD"), ("AddN", "ADD_N"), ("AddV2", "ADD"), ("ArgMax", "ARG_MAX"), ("ArgMin", "ARG_MIN"),
    ("Atan2", "ATAN2"), ("BatchToSpaceND", "BATCH_TO_SPACE_ND"), ("Bitcast", "BITCAST"), ("BitwiseAnd", "LOGICAL_AND"),
    ("BitwiseOr", "LOGICAL_OR"), ("BitwiseXor", "BITWISE_XOR"), ("BroadcastArgs", "BROADCAST_ARGS"),
    ("BroadcastTo", "BROADCAST_TO"), ("Cast", "CAST"), ("Ceil", "CEIL"), ("ComplexAbs", "COMPLEX_ABS"), ("Cos", "COS"),
    ("Div", "DIV"), ("Elu", "ELU"), ("Equal", "EQUAL"), ("Exp", "EXP"), ("ExpandDims", "EXPAND_DIMS"), ("Fill", "FILL"),
    ("Floor", "FLOOR"), ("FloorDiv", "FLOOR_DIV"), ("FloorMod", "FLOOR_MOD"), ("GatherNd", "GATHER_ND"),
    ("Greater", "GREATER"), ("GreaterEqual", "GREATER_EQUAL"), ("Imag", "IMAG"), ("LeftShift", "STABLEHLO_SHIFT_LEFT"),
    ("Less", "LESS"), ("LessEqual", "LESS_EQUAL"), ("Log", "LOG"), ("LogSoftmax", "LOG_SOFTMAX"),
    ("LogicalAnd", "LOGICAL_AND"), ("LogicalNot", "LOGICAL_NOT"), ("LogicalOr", "LOGICAL_OR"),
    ("MatrixDiag", "MATRIX_DIAG"), ("MatrixSetDiag", "MATRIX_SET_DIAG"), ("Maximum", "MAXIMUM"), ("Minimum", "MINIMUM"),
    ("Mul", "MUL"), ("Neg", "NEG"), ("NotEqual", "NOT_EQUAL"), ("Pad", "PAD"), ("PadV2", "PADV2"), ("Pow", "POW"),
    ("RFFT2D", "RFFT2D"), ("Range", "RANGE"), ("Rank", "RANK"), ("Real", "REAL"), ("RealDiv", "DIV"), ("Relu", "RELU"),
    ("Relu6", "RELU6"), ("Reshape", "RESHAPE"), ("ReverseV2", "REVERSE_V2"), ("RightShift", "RIGHT_SHIFT"),
    ("Rint", "ROUND"), ("Round", "ROUND"), ("Rsqrt", "RSQRT"), ("ScatterNd", "SCATTER_ND"),
    ("SegmentSum", "SEGMENT_SUM"), ("Select", "SELECT"), ("SelectV2", "SELECT_V2"), ("Shape", "SHAPE"),
    ("Sigmoid", "LOGISTIC"), ("Sign", "SIGN"), ("Sin", "SIN"), ("Slice", "SLICE"), ("Softmax", "SOFTMAX"),
    ("SpaceToBatchND", "SPACE_TO_BATCH_ND"), ("SparseToDense", "SPARSE_TO_DENSE"), ("Split", "SPLIT"),
    ("SplitV", "SPLIT_V"), ("Sqrt", "SQRT"), ("Square", "SQUARE"), ("SquaredDifference", "SQUARED_DIFFERENCE"),
    ("Sub", "SUB"), ("Tanh", "TANH"), ("Tile", "TILE"), ("TopKV2", "TOPK_V2"), ("Transpose", "TRANSPOSE"),
    ("Unique", "UNIQUE"), ("UnsortedSegmentMax", "UNSORTED_SEGMENT_MAX"),
    ("UnsortedSegmentMin", "UNSORTED_SEGMENT_MIN"), ("UnsortedSegmentProd", "UNSORTED_SEGMENT_PROD"),
    ("UnsortedSegmentSum", "UNSORTED_SEGMENT_SUM"), ("Where", "WHERE"), ("ZerosLike", "ZEROS_LIKE"),
];

const fn math(name: &'static str, kernel: One) -> Definition {
    real(CUSTOM, name, kernel)
}

const fn data(name: &'static str, kernel: One) -> Definition {
    raw(CUSTOM, name, kernel)
}

const fn several(name: &'static str, kernel: Many) -> Definition {
    many(CUSTOM, name, kernel)
}

pub const OPS: &[Definition] = &[
    math("FlexErf", |b, c| b.unary(Unary::Erf, &c[0])),
    math("FlexTan", |b, c| b.unary(Unary::Tan, &c[0])),
    math("FlexAsin", |b, c| b.unary(Unary::Asin, &c[0])),
    math("FlexAcos", |b, c| b.unary(Unary::Acos, &c[0])),
    math("FlexAtan", |b, c| b.unary(Unary::Atan, &c[0])),
    math("FlexSinh", |b, c| b.unary(Unary::Sinh, &c[0])),
    math("FlexCosh", |b, c| b.unary(Unary::Cosh, &c[0])),
    math("FlexAsinh", |b, c| b.unary(Unary::Asinh, &c[0])),
    math("FlexAcosh", |b, c| b.unary(Unary::Acosh, &c[0])),
    math("FlexAtanh", |b, c| b.unary(Unary::Atanh, &c[0])),
    math("FlexExpm1", |b, c| b.unary(Unary::Expm1, &c[0])),
    math("FlexLog1p", |b, c| b.unary(Unary::Log1p, &c[0])),
    math("FlexReciprocal", |b, c| b.unary(Unary::Reciprocal, &c[0])),
    math("FlexSoftplus", |b, c| b.unary(Unary::Softplus, &c[0])),
    math("FlexIsNan", |b, c| b.unary(Unary::IsNan, &c[0])),
    math("FlexIsInf", |b, c| b.unary(Unary::IsInf, &c[0])),
    math("FlexIsFinite", |b, c| b.unary(Unary::IsFinite, &c[0])),
    math("FlexSelu", |b, c| b.selu(&c[0])),
    math("FlexSoftsign", |b, c| b.softsign(&c[0])),
    math("FlexDivNoNan", |b, c| b.div_no_nan(&c[0], &c[1])),
    math("FlexClipByValue", |b, c| b.clip(&c[0], &c[1], &c[2])),
    math("FlexLeakyRelu", |b, c| b.leaky_relu(&c[0], node(c)?.float("alpha").unwrap_or(0.2).into())),
    math("FlexComplex", |b, c| b.binary(Binary::Complex, &c[0], &c[1])),
    math("FlexConj", |b, c| b.conj(&c[0])),
    math("FlexFFT", |b, c| b.fft(&c[0], false)),
    math("FlexIFFT", |b, c| b.fft(&c[0], true)),
    math("FlexRFFT", |b, c| b.rfft(&c[0], size_of(c.int(1)?)?)),
    math("FlexIRFFT", |b, c| b.irfft(&c[0], size_of(c.int(1)?)?)),
    math("FlexIRFFT2D", |b, c| b.irfft2d(&c[0], c.array(1)?)),
    math("FlexSum", |b, c| reduce(b, c, Reduce::Sum)),
    math("FlexMean", |b, c| reduce(b, c, Reduce::Mean)),
    math("FlexProd", |b, c| reduce(b, c, Reduce::Product)),
    math("FlexMax", |b, c| reduce(b, c, Reduce::Max)),
    math("FlexMin", |b, c| reduce(b, c, Reduce::Min)),
    math("FlexAny", |b, c| reduce(b, c, Reduce::Max)),
    math("FlexAll", |b, c| reduce(b, c, Reduce::Min)),
    math("FlexCumsum", |b, c| scan(b, c, Reduce::Sum)),
    math("FlexCumprod", |b, c| scan(b, c, Reduce::Product)),
    math("FlexEinsum", |b, c| b.einsum(&String::from_utf8_lossy(node(c)?.text("equation")), c.from(0))),
    math("FlexMatMul", |b, c| b.matmul(&c[0], &c[1], node(c)?.flag("transpose_a"), node(c)?.flag("transpose_b"))),
    math("FlexBatchMatMul", batch_matmul),
    math("FlexBatchMatMulV2", batch_matmul),
    math("FlexBatchMatMulV3", batch_matmul),
    math("FlexBiasAdd", |b, c| channels_last(c).and_then(|_| b.add(&c[0], &c[1]))),
    math("FlexConv2D", |b, c| b.conv2d_hwio(&c[0], &c[1], None, sliding(c)?)),
    math("FlexDepthwiseConv2dNative", |b, c| b.depthwise_conv2d(&c[0], &c[1], None, sliding(c)?)),
    math("FlexConv3D", |b, c| b.conv3d(&c[0], &c[1], None, sliding(c)?)),
    math("FlexConv2DBackpropInput", |b, c| b.conv2d_transpose(&c[2], &c[1], None, inner(&c.sizes(0)?)?, sliding(c)?)),
    math("FlexConv3DBackpropInputV2", |b, c| b.conv3d_transpose(&c[2], &c[1], None, inner(&c.sizes(0)?)?, sliding(c)?)),
    math("FlexDilation2D", |b, c| b.dilation2d(&c[0], &c[1], sliding_with_rates(c)?)),
    math("FlexLRN", local_response_normalization),
    math("FlexResizeBilinear", |b, c| b.resize_bilinear(&b.cast(&c[0], DType::F32)?, c.array(1)?, sampling(c)?)),
    data("FlexResizeNearestNeighbor", |b, c| b.resize_nearest(&c[0], c.array(1)?, sampling(c)?)),
    math("FlexCropAndResize", crop_and_resize),
    data("FlexExtractImagePatches", image_patches),
    math("FlexMaxPool", |b, c| b.max_pool(&c[0], spatial(c, "ksize")?, sliding(c)?)),
    math("FlexAvgPool", |b, c| b.avg_pool(&c[0], spatial(c, "ksize")?, sliding(c)?)),
    math("FlexMaxPool3D", |b, c| b.pool3d(&c[0], false, spatial(c, "ksize")?, sliding(c)?)),
    math("FlexAvgPool3D", |b, c| b.pool3d(&c[0], true, spatial(c, "ksize")?, sliding(c)?)),
    data("FlexIdentity", |_, c| Ok(c[0].clone())),
    data("FlexSize", |b, c| b.constant(vec![c[0].count() as i64], &[])),
    data("FlexOneHot", |b, c| b.one_hot(&c[0], index(c, 1)?, &c[2], &c[3], node(c)?.int("axis"))),
    data("FlexDepthToSpace", |b, c| b.depth_to_space(&c[0], block_size(c)?)),
    data("FlexSpaceToDepth", |b, c| b.space_to_depth(&c[0], block_size(c)?)),
    data("FlexReverseSequence", |b, c| reverse_sequence(b, c, node(c)?.int("seq_dim"), node(c)?.int("batch_dim"))),
    data("FlexRoll", roll),
    data("FlexSqueeze", |b, c| b.squeeze(&c[0], &node(c)?.ints("squeeze_dims"))),
    data("FlexStridedSlice", strided_slice),
    data("FlexConcatV2", concat),
    data("FlexPack", |b, c| b.stack(c.from(0), node(c)?.int("axis"))),
    several("FlexUnpack", |b, c| b.unstack(&c[0], node(c)?.int("axis"))),
    data("FlexGatherV2", |b, c| b.gather(&c[0], &c[1], c.int(2)?, node(c)?.int("batch_dims"))),
    data("FlexMirrorPad", |b, c| b.mirror_pad(&c[0], &c.pairs(1)?, node(c)?.text("mode") == b"SYMMETRIC")),
    data("FlexMatrixBandPart", |b, c| b.band_part(&c[0], c.int(1)?, c.int(2)?)),
    data("FlexTensorScatterUpdate", |b, c| b.scatter_into(&c[0], &c[1], &c[2], None)),
    data("FlexTensorScatterAdd", |b, c| b.scatter_into(&c[0], &c[1], &c[2], Some(Reduce::Sum))),
    data("FlexEmptyTensorList", |_, c| new_list(c, 0)),
    data("FlexTensorListReserve", |_, c| new_list(c, index(c, 1)?)),
    data("FlexTensorListFromTensor", |b, c| Ok(b.list_from_tensor(&c[0], ItemShape::read(&c[1])?)?.into())),
    data("FlexTensorListScatterV2", scatter_list),
    data("FlexTensorListScatterIntoExistingList", |b, c| Ok(b.list_scatter(list(c)?, &c.sizes(2)?, &c[1])?.into())),
    data("FlexTensorListSplit", split_list),
    data("FlexTensorListLength", |b, c| b.constant(vec![List::of(&c[0])?.len() as i64], &[])),
    data("FlexTensorListElementShape", item_shape),
    data("FlexTensorListResize", |_, c| Ok(list(c)?.resize(index(c, 1)?)?.into())),
    data("FlexTensorListGetItem", |_, c| List::of(&c[0])?.get(index(c, 1)?, &ItemShape::read(&c[2])?)),
    data("FlexTensorListSetItem", |_, c| Ok(list(c)?.set(index(c, 1)?, &c[2])?.into())),
    data("FlexTensorListPushBack", |_, c| Ok(list(c)?.push(&c[1])?.into())),
    several("FlexTensorListPopBack", |_, c| {
        list(c)?.pop(&ItemShape::read(&c[1])?).map(|(rest, last)| vec![rest.into(), last])
    }),
    data("FlexTensorListGather", |b, c| b.list_gather(List::of(&c[0])?, &c.sizes(1)?, &ItemShape::read(&c[2])?)),
    data("FlexTensorListStack", |b, c| b.list_stack(List::of(&c[0])?, &ItemShape::read(&c[1])?)),
    several("FlexTensorListConcatV2", concat_list),
];

pub fn node<'a>(c: &Invocation<'a>) -> Result<NodeDef<'a>> {
    NodeDef::read(c.custom_options())
}

fn reduce(b: &dyn Builder, c: &Invocation, kind: Reduce) -> Result<Value> {
    b.reduce(kind, &c[0], &c.ints(1)?, node(c)?.flag("keep_dims"))
}

fn scan(b: &dyn Builder, c: &Invocation, kind: Reduce) -> Result<Value> {
    b.scan(kind, &c[0], c.int(1)?, node(c)?.flag("exclusive"), node(c)?.flag("reverse"))
}

fn batch_matmul(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let adjoint = [node(c)?.flag("adj_x"), node(c)?.flag("adj_y")];
    let operand = |index: usize| if adjoint[index] { b.conj(&c[index]) } else { Ok(c[index].clone()) };
    b.matmul(&operand(0)?, &operand(1)?, adjoint[0], adjoint[1])
}

fn channels_last(c: &Invocation) -> Result<()> {
    match node(c)?.text("data_format") {
        [] | [.., b'C'] => Ok(()),
        _ => Err(Error::unsupported("only the channels-last data format is supported")),
    }
}

/// The spatial part of an attribute with a number for each axis; ones if it is left out.
fn spatial<const N: usize>(c: &Invocation, name: &str) -> Result<[usize; N]> {
    let numbers = sizes_of(&node(c)?.ints(name))?;
    match &numbers[..] {
        [] => Ok([1; N]),
        [1, .., 1] => inner(&numbers),
        _ => Err(Error::unsupported(format_args!("{name} of {numbers:?} is not supported"))),
    }
}

/// The numbers between the batch's and the channels'.
fn inner<const N: usize>(numbers: &[usize]) -> Result<[usize; N]> {
    ensure!(numbers.len() == N + 2, "expected a number for each of {} axes, but got {numbers:?}", N + 2);
    Ok(std::array::from_fn(|axis| numbers[axis + 1]))
}

fn sliding<const N: usize>(c: &Invocation) -> Result<Sliding<N>> {
    channels_last(c)?;
    let padding = match node(c)?.text("padding") {
        b"SAME" => Padding::Same,
        b"VALID" => Padding::Valid,
        _ => {
            let amounts = sizes_of(&node(c)?.ints("explicit_paddings"))?;
            ensure!(amounts.len() == 2 * N + 4, "explicit padding cannot be {amounts:?}");
            Padding::Explicit(std::array::from_fn(|axis| [amounts[2 * axis + 2], amounts[2 * axis + 3]]))
        }
    };
    Ok(Sliding { stride: spatial(c, "strides")?, dilation: spatial(c, "dilations")?, padding })
}

fn sliding_with_rates(c: &Invocation) -> Result<Sliding> {
    Ok(Sliding { dilation: spatial(c, "rates")?, ..sliding(c)? })
}

fn image_patches(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let patches = b.patches(&c[0], spatial(c, "ksizes")?, sliding_with_rates(c)?, None)?;
    let [batch, height, width, rows, columns, channels] = dims_of(&patches, "the patches")?;
    b.with_shape(&patches, &[batch, height, width, rows * columns * channels])
}

fn local_response_normalization(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let node = node(c)?;
    let [bias, alpha, beta] =
        [("bias", 1.0), ("alpha", 1.0), ("beta", 0.5)].map(|(name, usual)| node.float(name).unwrap_or(usual).into());
    b.local_response_normalization(&c[0], size_of(node.int("depth_radius"))?, bias, alpha, beta)
}

fn sampling(c: &Invocation) -> Result<Sampling> {
    let node = node(c)?;
    Ok(Sampling { align_corners: node.flag("align_corners"), half_pixel_centers: node.flag("half_pixel_centers") })
}

fn crop_and_resize(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (bilinear, outside) = (node(c)?.text("method") != b"nearest", node(c)?.float("extrapolation_value"));
    b.crop_and_resize(&c[0], &c[1], &c[2], c.array(3)?, bilinear, outside.unwrap_or(0.0).into())
}

fn block_size(c: &Invocation) -> Result<usize> {
    channels_last(c)?;
    size_of(node(c)?.int("block_size"))
}

fn roll(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (mut x, shifts, axes) = (c[0].clone(), c.ints(1)?, c.ints(2)?);
    ensure!(shifts.len() == axes.len(), "the shifts {shifts:?} do not suit the axes {axes:?}");
    for (shift, axis) in shifts.into_iter().zip(axes) {
        let len = x.shape()[axis_of(axis, x.rank())?] as i64;
        let mut parts = b.split_sizes(&x, &[-1, shift.checked_rem_euclid(len).unwrap_or(0)], axis)?;
        parts.reverse();
        x = b.concat(&parts, axis)?;
    }
    Ok(x)
}

fn strided_slice(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let (node, names) = (node(c)?, ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]);
    let [begin, end, ellipsis, new_axis, shrink_axis] = names.map(|name| node.int(name) as u64);
    let masks = SliceMasks { begin, end, ellipsis, new_axis, shrink_axis };
    b.strided_slice(&c[0], &c.ints(1)?, &c.ints(2)?, &c.ints(3)?, masks)
}

fn concat(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let Some((axis, parts)) = c.from(0).split_last() else { bail!("it has no inputs") };
    b.concat(parts, axis.item()?)
}

fn index(c: &Invocation, operand: usize) -> Result<usize> {
    size_of(c.int(operand)?)
}

fn list(c: &Invocation) -> Result<List> {
    List::of(&c[0]).cloned()
}

fn new_list(c: &Invocation, len: usize) -> Result<Value> {
    Ok(List::new(node(c)?.dtype("element_dtype")?, ItemShape::read(&c[0])?, len)?.into())
}

fn scatter_list(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let empty = List::new(c[0].dtype(), ItemShape::read(&c[2])?, size_of(c.int(3)?.max(0))?)?;
    Ok(b.list_scatter(empty, &c.sizes(1)?, &c[0])?.into())
}

fn split_list(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    Ok(b.list_split(List::new(c[0].dtype(), ItemShape::read(&c[1])?, 0)?, &c[0], &c.ints(2)?)?.into())
}

fn item_shape(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let shape = List::of(&c[0])?.item_shape();
    b.constant(shape.encode(), shape.0.as_ref().map(Vec::len).as_slice())
}

fn concat_list(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let (joined, lengths) = b.list_concat(List::of(&c[0])?, &ItemShape::read(&c[1])?)?;
    Ok(vec![joined, b.constant(lengths.iter().map(|&length| length as i64).collect(), &[lengths.len()])?])
}
