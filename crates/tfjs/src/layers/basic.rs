//! Dense, reshaping, masking and normalizing layers.

use tensorite_buffer::DType;
use tensorite_graph::compose::{axis_of, dims_of};
use tensorite_graph::{Binary, Builder, Reduce, Result, Value, bail, element_count, ensure};

use super::class::{BIAS, Class, KERNEL, LayerCall, Masking, Weight};
use crate::ops::cast;

const GAMMA: Weight =
    Weight { names: "gamma", is_used: |config| config.flag("scale", true) || config.flag("rms_scaling", false) };
const BETA: Weight =
    Weight { names: "beta", is_used: |config| config.flag("center", true) && !config.flag("rms_scaling", false) };

pub const CLASSES: &[Class] = &[
    Class::pointwise("Dense", |c| c.activate(&dense(c.b, &c.float()?, &c.weights[0], c.weights[1].present())?))
        .weights(&[KERNEL, BIAS]),
    Class::new("Embedding", |c| c.b.gather(&c.weights[0], &cast(c.b, c.input(), DType::I32)?, 0, 0))
        .weights(&[Weight::always("embeddings")])
        .masking(Masking::Makes(|config| config.flag("mask_zero", false), |c| c.b.cast(c.input(), DType::Bool))),
    Class::new("Masking", |c| c.b.mul(&c.float()?, &c.b.cast(&c.b.expand_dims(&steps_in_use(c)?, -1)?, DType::F32)?))
        .masking(Masking::Makes(|_| true, steps_in_use)),
    Class::pointwise(
        "Identity Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise \
         ActivityRegularization",
        |c| Ok(c.input().clone()),
    ),
    Class::new("Flatten", |c| {
        let x = if c.config.channels_first() && c.input().rank() > 1 {
            c.b.move_axis(c.input(), 1, -1)?
        } else {
            c.input().clone()
        };
        let (batch, rest) = split_batch(&x)?;
        c.b.with_shape(&x, &[batch, element_count(rest)?])
    }),
    Class::new("Reshape", |c| {
        let target =
            super::config::sequence(c.config.get("target_shape")).iter().map(|size| size.as_i64().unwrap_or(-1));
        let (batch, rest) = split_batch(c.input())?;
        let target = tensorite_graph::compose::resolve_shape(rest, &target.collect::<Vec<_>>())?;
        c.b.with_shape(c.input(), &[&[batch], &target[..]].concat())
    }),
    Class::new("Permute", |c| c.b.transpose(c.input(), &[vec![0], c.config.ints("dims", &[])?].concat())),
    Class::new("RepeatVector", |c| c.b.repeat(&c.b.expand_dims(c.input(), 1)?, c.config.size("n")?, 1)),
    Class::pointwise("BatchNormalization", |c| {
        let axes = c.config.ints("axis", &[-1])?;
        let spread = |index: usize| c.spread(&c.weights[index], &axes);
        let (mean, variance) = (spread(2)?.unwrap_or_default(), spread(3)?.unwrap_or_default());
        c.b.batch_norm(&c.float()?, &mean, &variance, spread(1)?.as_ref(), spread(0)?.as_ref(), epsilon(c)?)
    })
    .weights(&[GAMMA, BETA, Weight::always("moving_mean"), Weight::always("moving_variance")]),
    Class::pointwise("LayerNormalization", |c| {
        let (x, axes) = (c.float()?, c.config.ints("axis", &[-1])?);
        let (scale, offset) = (c.spread(&c.weights[0], &axes)?, c.spread(&c.weights[1], &axes)?);
        if !c.config.flag("rms_scaling", false) {
            return c.b.layer_norm(&x, &axes, offset.as_ref(), scale.as_ref(), epsilon(c)?);
        }
        // Keras divides by the deviation here too, but leaves the mean in.
        let centered = c.b.sub(&x, &c.b.reduce(Reduce::Mean, &x, &axes, true)?)?;
        c.b.mul(&c.b.mul(&x, &inverse_rms(c, &centered, &axes)?)?, &scale.unwrap_or_default())
    })
    .weights(&[GAMMA, BETA]),
    Class::pointwise("RMSNormalization", |c| {
        let (x, axes) = (c.float()?, c.config.ints("axis", &[-1])?);
        c.b.mul(&c.b.mul(&x, &inverse_rms(c, &x, &axes)?)?, &c.spread(&c.weights[0], &axes)?.unwrap_or_default())
    })
    .weights(&[Weight::always("scale")]),
    Class::pointwise("GroupNormalization", group_normalization).weights(&[GAMMA, BETA]),
    Class::pointwise("UnitNormalization", |c| c.b.l2_normalize(&c.float()?, &c.config.ints("axis", &[-1])?, 1e-12)),
];

/// `x · kernel + bias` along the last axis, with Keras's `[in, out]` kernel.
pub fn dense(b: &dyn Builder, x: &Value, kernel: &Value, bias: Option<&Value>) -> Result<Value> {
    dims_of::<2>(kernel, "the kernel")?;
    b.fully_connected(x, &b.transpose(kernel, &[1, 0])?, bias)
}

fn split_batch(x: &Value) -> Result<(usize, &[usize])> {
    let [batch, rest @ ..] = x.shape() else { bail!("a scalar has no batch axis") };
    Ok((*batch, rest))
}

fn steps_in_use(c: &LayerCall) -> Result<Value> {
    let differs = c.b.binary_scalar(Binary::NotEqual, &c.float()?, c.config.real("mask_value", 0.0)?)?;
    c.b.reduce(Reduce::Max, &differs, &[-1], false)
}

fn epsilon(c: &LayerCall) -> Result<f64> {
    c.config.real("epsilon", 1e-3)
}

fn inverse_rms(c: &LayerCall, x: &Value, axes: &[i64]) -> Result<Value> {
    c.b.rsqrt(&c.b.add_scalar(&c.b.reduce(Reduce::Mean, &c.b.square(x)?, axes, true)?, epsilon(c)?)?)
}

fn group_normalization(c: &LayerCall) -> Result<Value> {
    let (x, axis) = (c.float()?, c.config.int("axis", -1)?);
    let (shape, at) = (x.shape(), axis_of(axis, x.rank())?);
    let groups = usize::try_from(c.config.int("groups", 32)?).unwrap_or(shape[at]);
    ensure!(at > 0 && groups > 0 && shape[at] % groups == 0, "axis {axis} of {} does not make {groups} groups", x.ty());
    let after = shape[at] / groups * element_count(&shape[at + 1..])?;
    let grouped = c.b.with_shape(&x, &[shape[0], element_count(&shape[1..at])?, groups, after])?;
    let y = c.b.with_shape(&c.b.layer_norm(&grouped, &[1, 3], None, None, epsilon(c)?)?, shape)?;
    let y = c.spread(&c.weights[0], &[axis])?.map_or(Ok(y.clone()), |scale| c.b.mul(&y, &scale))?;
    c.b.add_bias(&y, c.spread(&c.weights[1], &[axis])?.as_ref())
}
