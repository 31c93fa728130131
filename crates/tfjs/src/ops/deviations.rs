//! Where TF.js's ops differ from TensorFlow's by more than promotion.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Error, Result, Value, bail};
use tensorite_tf_ops::Operand::{Float, Number};
use tensorite_tf_ops::random::Stream;
use tensorite_tf_ops::{self as tf_ops, Definition, OpCall, Overlap, one, op, valid_utf8};

use super::{apply, cast, promote};

pub const OPS: &[Definition] = &[
    op("Cast", &[], |c| match c.attrs.dtype("DstT") {
        Some(dtype) => one(cast(c.b, c.input(0)?, dtype)),
        None => bail!("TF.js has no type for its DstT attribute"),
    }),
    op("Div RealDiv", &[Number, Number], |c| {
        let kind = if c.input(0)?.dtype().is_integer() { Binary::FloorDiv } else { Binary::Div };
        one(c.b.binary(kind, c.input(0)?, c.input(1)?))
    }),
    op("Mod", &[], |c| standard("FloorMod", c)),
    // The bounds do not promote the input.
    op("ClipByValue", &[Number], |c| {
        let (x, low, high) = (c.input(0)?, c.input(1)?, c.input(2)?);
        if [low, high].iter().all(|bound| bound.is_known() && bound.count() == 1) {
            return one(c.b.clamp(x, low.item()?, high.item()?));
        }
        one(c.b.clip(x, &cast(c.b, low, x.dtype())?, &cast(c.b, high, x.dtype())?))
    }),
    op("Range", &[], |c| {
        let dtype = c.attrs.dtype("Tidx").unwrap_or(c.input(0)?.dtype());
        if (c.real(1)? - c.real(0)?) * c.real(2)? < 0.0 {
            return one(c.b.zeros(dtype, &[0]));
        }
        let operand = |index| cast(c.b, c.input(index)?, dtype);
        one(c.b.range(&operand(0)?, &operand(1)?, &operand(2)?))
    }),
    // These read attributes that TensorFlow's lack.
    op("RandomUniform", &[], |c| {
        let (low, high) = (c.attrs.real("minval", 0.0), c.attrs.real("maxval", 1.0));
        rescale(c, &Stream::of(c).uniform(c.b, &c.sizes(0)?)?, high - low, low)
    }),
    op("TruncatedNormal", &[], |c| {
        let x = Stream::of(c).truncated_normal(c.b, &c.sizes(0)?)?;
        rescale(c, &x, c.attrs.real("stddev", 1.0), c.attrs.real("means", 0.0))
    }),
    op("RandomUniformInt", &[], |c| {
        let bound = |index, name| if c.inputs.len() > 2 { c.int(index) } else { Ok(c.attrs.int(name, 0)) };
        let range = bound(1, "minval")?..bound(2, "maxval")?;
        one(Stream::of(c).integers(c.b, &c.sizes(0)?, range, DType::I32))
    }),
    op("Pad PadV2", &[], |c| {
        let x = c.input(0)?;
        let value = match (c.inputs.get(2), c.attrs.real("constant_value", 0.0)) {
            (Some(value), _) => Some(cast(c.b, value, x.dtype())?),
            (None, 0.0) => None,
            (None, value) => Some(c.b.scalar(value, x.dtype())?),
        };
        one(c.b.pad(x, &c.margins(1)?, value.as_ref()))
    }),
    op("Tile", &[], |c| as_text("Tile", c)),
    op("Gather", &[], |c| as_text("Gather", c)),
    op("GatherV2", &[], |c| as_text("GatherV2", c)),
    op("GatherNd", &[], |c| as_text("GatherNd", c)),
    op("Concat", &[], |c| concat(c, counted(c, c.rest(1)), 0)),
    op("ConcatV2", &[], |c| {
        let parts = counted(c, c.inputs.split_last().map_or(&[], |(_, parts)| parts));
        concat(c, parts, parts.len())
    }),
    op("Pack", &[], |c| {
        // The parts may differ in axes of size 1.
        let shape = c.input(0)?.shape();
        let squeezed = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
        let conform = |part: Value| {
            if squeezed(part.shape()) == squeezed(shape) { c.b.with_shape(&part, shape) } else { Ok(part) }
        };
        let parts: Vec<Value> = promote(c.b, counted(c, c.inputs))?.into_iter().map(conform).collect::<Result<_>>()?;
        one(c.b.stack(&parts, c.attrs.int("axis", 0)))
    }),
    op("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", &[Float; 5], |c| {
        one(tf_ops::batch_norm(c, c.input(3)?, c.input(4)?, c.attrs.real("epsilon", 0.001)))
    }),
    op("ImageProjectiveTransformV3", &[], |c| tf_ops::transform(c, |at| (at + 0.5).floor())),
    op("NonMaxSuppressionV2", &[], |c| tf_ops::suppress(c, 2, Overlap::DropsAtThreshold)),
    op("NonMaxSuppressionV3", &[], |c| tf_ops::suppress(c, 3, Overlap::DropsAtThreshold)),
    op("NonMaxSuppressionV4", &[], |c| tf_ops::suppress(c, 4, Overlap::DropsAtThreshold)),
    op("NonMaxSuppressionV5", &[], |c| tf_ops::suppress(c, 5, Overlap::DropsAtThreshold)),
    op("StaticRegexReplace", &[], |c| tf_ops::regex_replace(c, b"\\$")),
];

/// Runs TensorFlow's op of this name, with promotion.
fn standard(name: &str, c: &OpCall) -> Result<Vec<Value>> {
    apply(tf_ops::all().get(name).ok_or_else(|| Error::unsupported(name))?, c)
}

/// TF.js moves strings as text in some ops.
fn as_text(name: &str, c: &OpCall) -> Result<Vec<Value>> {
    standard(name, c)?.into_iter().map(valid_utf8).collect()
}

fn rescale(c: &OpCall, x: &Value, scale: f64, offset: f64) -> Result<Vec<Value>> {
    one(cast(c.b, &c.b.add_scalar(&c.b.mul_scalar(x, scale)?, offset)?, c.dtype("dtype")))
}

/// Joins `parts` along the axis that operand `axis` gives.
fn concat(c: &OpCall, parts: &[Value], axis: usize) -> Result<Vec<Value>> {
    let joined = c.b.concat(&promote(c.b, parts)?, c.int(axis)?)?;
    if parts.iter().filter(|part| part.count() > 0).count() > 1 { one(valid_utf8(joined)) } else { Ok(vec![joined]) }
}

/// The first `N` of `parts`. The rest are control inputs that lost their mark.
fn counted<'a>(c: &OpCall, parts: &'a [Value]) -> &'a [Value] {
    usize::try_from(c.attrs.int("N", -1)).ok().and_then(|count| parts.get(..count)).unwrap_or(parts)
}
