//! Each function, under TensorFlow's and Keras's names for it, in any letter case.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Sampling, SliceMasks, axis_of, size_of, sizes_of};
use tensorite_graph::{Binary, Error, Reduce, Result, Shape, Unary, Value, bail, ensure};

use super::arguments::{Argument, Call};
use crate::ops::{cast, one, promote};

pub type Run = fn(&Call) -> Result<Vec<Value>>;

/// Elementwise functions: the TensorFlow op, then its other names. Commas separate them.
pub const OPS: &str = "Add, Sub subtract, Mul multiply, FloorDiv floordivide, FloorMod mod, Pow power, Maximum, Minimum, \
    SquaredDifference, DivNoNan dividenonan, Atan2 arctan2, Equal eq, NotEqual ne, Less, LessEqual, Greater, GreaterEqual, \
    LogicalAnd, LogicalOr, LogicalNot, Abs absolute, Neg negative, Sign, Square, Sqrt, Rsqrt, Reciprocal, Floor, Ceil, Exp, \
    Expm1, Log, Log1p, Sin, Cos, Tan, Asin arcsin, Acos arccos, Atan arctan, Sinh, Cosh, Tanh, Erf, Sigmoid, Softplus, \
    Softsign, Relu, Relu6, Selu, IsNan, IsInf, IsFinite, Identity stopgradient copy";

pub const OWN: &[(&str, Run)] = &[
    ("Divide truediv truedivide realdiv", |c| one(c.b.div(&c.float()?, &c.b.cast(&c.tensor(1, "y x2")?, DType::F32)?))),
    ("Round", |c| {
        let (x, scale) = (c.x()?, 10f64.powf(c.real(1, "decimals", 0.0)?));
        let rounded = c.b.unary(Unary::Round, &c.b.mul_scalar(&c.float()?, scale)?)?;
        one(c.b.cast(&c.b.binary_scalar(Binary::Div, &rounded, scale)?, x.dtype()))
    }),
    ("Clip clipbyvalue", |c| {
        let given =
            promote(c.b, &[c.x()?, c.tensor(1, "clip_value_min x_min")?, c.tensor(2, "clip_value_max x_max")?])?;
        one(c.b.clip(&given[0], &given[1], &given[2]))
    }),
    ("Where", |c| {
        let sides = promote(c.b, &[c.tensor(1, "x x1")?, c.tensor(2, "y x2")?])?;
        one(c.b.select(&c.b.cast(&c.tensor(0, "condition")?, DType::Bool)?, &sides[0], &sides[1]))
    }),
    ("Cast converttotensor", |c| one(typed(c, &c.x()?))),
    ("ZerosLike", |c| one(typed(c, &c.b.zeros_like(&c.x()?)?))),
    ("OnesLike", |c| one(typed(c, &c.b.ones_like(&c.x()?)?))),
    ("Elu", |c| one(c.b.elu(&c.float()?, c.real(1, "alpha", 1.0)?))),
    ("LeakyRelu", |c| one(c.b.leaky_relu(&c.float()?, c.real(1, "alpha negative_slope", 0.2)?))),
    ("Gelu", |c| one(c.b.gelu(&c.float()?, c.flag("approximate", !c.arguments.is_tensorflow)?))),
    ("Silu swish", |c| {
        let x = c.float()?;
        one(c.b.mul(&x, &c.b.sigmoid(&c.b.mul_scalar(&x, c.real(1, "beta", 1.0)?)?)?))
    }),
    ("HardSigmoid", |c| one(c.b.hard_sigmoid(&c.float()?, 1.0 / 6.0))),
    ("HardSilu", |c| one(c.b.unary(Unary::HardSwish, &c.float()?))),
    ("Softmax", |c| one(c.b.softmax(&c.float()?, c.int(1, "axis", -1)?))),
    ("LogSoftmax", |c| one(c.b.log_softmax(&c.float()?, c.int(1, "axis", -1)?))),
    ("L2Normalize", |c| one(c.b.l2_normalize(&c.float()?, &c.axes()?, c.real(2, "epsilon", 1e-12)?))),
    ("Sum reducesum", |c| reduce(c, Reduce::Sum, &c.x()?)),
    ("Prod reduceprod", |c| reduce(c, Reduce::Product, &c.x()?)),
    ("Mean reducemean", |c| reduce(c, Reduce::Mean, &if c.arguments.is_tensorflow { c.x()? } else { c.float()? })),
    ("Max reducemax amax", |c| reduce(c, Reduce::Max, &c.x()?)),
    ("Min reducemin amin", |c| reduce(c, Reduce::Min, &c.x()?)),
    ("Any reduceany", |c| reduce(c, Reduce::Max, &c.b.cast(&c.x()?, DType::Bool)?)),
    ("All reduceall", |c| reduce(c, Reduce::Min, &c.b.cast(&c.x()?, DType::Bool)?)),
    ("Var reducevariance", variance),
    ("Std reducestd", |c| one(c.b.sqrt(&variance(c)?[0]))),
    ("Argmax", |c| position(c, &|x, axis| c.b.arg_max(x, axis))),
    ("Argmin", |c| position(c, &|x, axis| c.b.arg_min(x, axis))),
    ("Cumsum", |c| {
        let (x, axis) = along_axis(c)?;
        one(typed(c, &c.b.cumsum(&x, axis, c.flag("exclusive", false)?, c.flag("reverse", false)?)?))
    }),
    ("Matmul", |c| {
        let both = promote(c.b, &[c.x()?, c.tensor(1, "b x2")?])?;
        let flag = |side: &str| {
            Ok::<_, Error>(c.flag(&format!("transpose_{side}"), false)? || c.flag(&format!("adjoint_{side}"), false)?)
        };
        let (row, column) = (both[0].rank() == 1, both[1].rank() == 1);
        let left = if row { c.b.expand_dims(&both[0], 0)? } else { both[0].clone() };
        let right = if column { c.b.expand_dims(&both[1], 1)? } else { both[1].clone() };
        let added: Vec<i64> = [row.then_some(-2), column.then_some(-1)].into_iter().flatten().collect();
        let product = c.b.matmul(&left, &right, flag("a")?, flag("b")?)?;
        one(if added.is_empty() { Ok(product) } else { c.b.squeeze(&product, &added) })
    }),
    ("Shape", |c| one(c.b.shape_of(&c.x()?, DType::I32))),
    ("Reshape", |c| one(c.b.reshape(&c.x()?, &c.tensor(1, "shape newshape")?.to_vec()?))),
    ("ExpandDims", |c| {
        let (x, axes) = (c.x()?, c.tensor(1, "axis")?.to_vec::<i64>()?);
        let axes = tensorite_graph::compose::axes_of(&axes, x.rank() + axes.len())?;
        one(axes.into_iter().try_fold(x, |x, axis| c.b.expand_dims(&x, axis as i64)))
    }),
    ("Squeeze", |c| one(c.b.squeeze(&c.x()?, &c.ints(1, "axis squeeze_dims")?.unwrap_or_default()))),
    ("Transpose", |c| {
        let x = c.x()?;
        one(c.b.transpose(&x, &c.ints(1, "perm axes")?.unwrap_or((0..x.rank() as i64).rev().collect())))
    }),
    ("Swapaxes", |c| {
        let x = c.x()?;
        let mut order: Vec<i64> = (0..x.rank() as i64).collect();
        order.swap(axis_of(c.int(1, "axis1", 0)?, x.rank())?, axis_of(c.int(2, "axis2", 0)?, x.rank())?);
        one(c.b.transpose(&x, &order))
    }),
    ("Flip reverse", |c| one(c.b.reverse(&c.x()?, &c.axes()?))),
    ("BroadcastTo", |c| one(c.b.broadcast_to(&c.x()?, &sizes(c, "shape")?))),
    ("Tile", |c| {
        let (x, repeats) = (c.x()?, sizes(c, "multiples repeats")?);
        let widen = |sizes: &[usize]| [&vec![1; x.rank().max(repeats.len()) - sizes.len()], sizes].concat();
        one(c.b.tile(&c.b.with_shape(&x, &widen(x.shape()))?, &widen(&repeats)))
    }),
    ("Repeat", |c| {
        let (x, count) = (c.x()?, size_of(c.tensor(1, "repeats")?.item()?)?);
        let x = if c.get(2, "axis").is_some() { x } else { c.b.flatten(&x)? };
        one(c.b.repeat(&x, count, c.int(2, "axis", 0)?))
    }),
    ("Concatenate concat", |c| one(c.b.concat(&c.parts_of(c.require(0, "xs")?)?, c.int(1, "axis", 0)?))),
    ("Stack", |c| one(c.b.stack(&c.parts_of(c.require(0, "x")?)?, c.int(1, "axis", 0)?))),
    ("Unstack", |c| c.b.unstack(&c.x()?, c.int(2, "axis", 0)?)),
    ("Split", split),
    ("Pad", pad),
    ("Take gather", |c| {
        let (x, indices) = (c.x()?, c.tensor(1, "indices")?);
        let x = if c.arguments.is_tensorflow || c.get(2, "axis").is_some() { x } else { c.b.flatten(&x)? };
        let batch_dims = c.int(usize::MAX, "batch_dims", 0)?;
        let axis = c.int(2, "axis", batch_dims)?;
        one(c.b.gather(&x, &from_the_start(c, &indices, x.shape()[axis_of(axis, x.rank())?])?, axis, batch_dims))
    }),
    ("GetItem", subscript),
    ("DepthToSpace", |c| one(c.b.depth_to_space(&c.x()?, block_size(c)?))),
    ("SpaceToDepth", |c| one(c.b.space_to_depth(&c.x()?, block_size(c)?))),
    ("Resize", resize),
];

fn typed(c: &Call, x: &Value) -> Result<Value> {
    cast(c.b, x, c.dtype(1).unwrap_or(x.dtype()))
}

fn sizes(c: &Call, names: &str) -> Result<Shape> {
    sizes_of(&c.tensor(1, names)?.to_vec()?)
}

fn reduce(c: &Call, kind: Reduce, x: &Value) -> Result<Vec<Value>> {
    one(c.b.reduce(kind, x, &c.axes()?, c.flag("keepdims", false)?))
}

fn variance(c: &Call) -> Result<Vec<Value>> {
    let x = c.float()?;
    reduce(c, Reduce::Mean, &c.b.square(&c.b.sub(&x, &c.b.reduce(Reduce::Mean, &x, &c.axes()?, true)?)?)?)
}

/// With no axis, TensorFlow takes the first, and Keras flattens.
fn along_axis(c: &Call) -> Result<(Value, i64)> {
    let keeps_shape = c.arguments.is_tensorflow || c.get(1, "axis").is_some();
    Ok((if keeps_shape { c.x()? } else { c.b.flatten(&c.x()?)? }, c.int(1, "axis", 0)?))
}

fn position(c: &Call, find: &dyn Fn(&Value, i64) -> Result<Value>) -> Result<Vec<Value>> {
    let (x, axis) = along_axis(c)?;
    let found = c.b.cast(&find(&x, axis)?, DType::I32)?;
    one(match (c.flag("keepdims", false)?, c.get(1, "axis")) {
        (false, _) => Ok(found),
        (true, Some(_)) => c.b.expand_dims(&found, axis),
        (true, None) => c.b.with_shape(&found, &vec![1; c.x()?.rank()]),
    })
}

/// Indices with the negative ones counted from the end.
fn from_the_start(c: &Call, indices: &Value, size: usize) -> Result<Value> {
    let indices = cast(c.b, indices, DType::I32)?;
    c.b.select(&c.b.binary_scalar(Binary::Less, &indices, 0.0)?, &c.b.add_scalar(&indices, size as f64)?, &indices)
}

/// A list is the parts' sizes in TensorFlow, and the places to cut in Keras.
fn split(c: &Call) -> Result<Vec<Value>> {
    let (x, how, axis) = (c.x()?, c.tensor(1, "num_or_size_splits indices_or_sections")?, c.int(2, "axis", 0)?);
    if how.rank() == 0 {
        return c.b.split(&x, size_of(how.item()?)?, axis);
    }
    let (mut sizes, whole) = (how.to_vec::<i64>()?, x.shape()[axis_of(axis, x.rank())?] as i64);
    if !c.arguments.is_tensorflow {
        let cuts = sizes.iter().map(|&cut| (if cut < 0 { cut + whole } else { cut }).clamp(0, whole));
        let edges: Vec<i64> = [0].into_iter().chain(cuts).chain([whole]).collect();
        ensure!(edges.is_sorted(), "the places to split at, {sizes:?}, do not ascend");
        sizes = edges.windows(2).map(|ends| ends[1] - ends[0]).collect();
    }
    c.b.split_sizes(&x, &sizes, axis)
}

fn pad(c: &Call) -> Result<Vec<Value>> {
    let x = c.x()?;
    let amounts = sizes_of(&c.b.broadcast_to(&c.tensor(1, "paddings pad_width")?, &[x.rank(), 2])?.to_vec()?)?;
    let amounts = amounts.as_chunks().0;
    one(match c.word(2, "mode").as_str() {
        "" | "constant" => c.b.pad(&x, amounts, Some(&c.b.scalar(c.real(3, "constant_values", 0.0)?, x.dtype())?)),
        mode @ ("reflect" | "symmetric") => c.b.mirror_pad(&x, amounts, mode == "symmetric"),
        other => Err(Error::unsupported(format_args!("the padding mode {other:?} is not supported"))),
    })
}

/// Python's `x[...]`, with numbers, slices, `None` and an ellipsis.
fn subscript(c: &Call) -> Result<Vec<Value>> {
    let key = c.get(1, "slice_spec key").unwrap_or(&Argument::None);
    let entries = if let Argument::List(entries) = key { &entries[..] } else { std::slice::from_ref(key) };
    ensure!(entries.len() < 64, "it has {} subscripts", entries.len());
    let (mut masks, mut bounds) = (SliceMasks::default(), [0, 0, 1].map(|default| vec![default; entries.len()]));
    for (at, entry) in entries.iter().enumerate() {
        let mut set = |part: usize, argument| {
            bounds[part][at] = c.value_of(argument)?.item()?;
            Ok::<_, Error>(())
        };
        match entry {
            Argument::None => masks.new_axis |= 1 << at,
            Argument::Ellipsis => masks.ellipsis |= 1 << at,
            Argument::Slice(parts) => {
                for (part, (argument, mask)) in parts.iter().zip([&mut masks.begin, &mut masks.end, &mut 0]).enumerate()
                {
                    if let Argument::None = argument { *mask |= 1 << at } else { set(part, argument)? }
                }
            }
            index => {
                masks.shrink_axis |= 1 << at;
                set(0, index)?;
            }
        }
    }
    one(c.b.strided_slice(&c.x()?, &bounds[0], &bounds[1], &bounds[2], masks))
}

fn require_channels_last(c: &Call) -> Result<()> {
    match c.word(usize::MAX, "data_format").as_str() {
        "" | "nhwc" | "channels_last" => Ok(()),
        other => Err(Error::unsupported(format_args!("the data format {other:?} is not supported"))),
    }
}

fn block_size(c: &Call) -> Result<usize> {
    require_channels_last(c)?;
    size_of(c.tensor(1, "block_size")?.item()?)
}

fn resize(c: &Call) -> Result<Vec<Value>> {
    require_channels_last(c)?;
    for option in ["antialias", "preserve_aspect_ratio", "crop_to_aspect_ratio", "pad_to_aspect_ratio", "align_corners"]
    {
        if c.flag(option, false)? {
            return Err(Error::unsupported(format_args!("resizing with {option} is not supported")));
        }
    }
    let [height, width] = sizes(c, "size")?[..] else { bail!("the size must be a height and a width") };
    let sampling = Sampling { align_corners: false, half_pixel_centers: true };
    one(match c.word(2, "method interpolation").as_str() {
        "" | "bilinear" => c.b.resize_bilinear(&c.float()?, [height, width], sampling),
        "nearest" => c.b.resize_nearest(&c.x()?, [height, width], sampling),
        other => Err(Error::unsupported(format_args!("{other:?} resizing is not supported"))),
    })
}
