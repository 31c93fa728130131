//! Layers that work along one, two or three spatial axes.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Padding, Sampling, Sliding};
use tensorite_graph::{Error, Reduce, Result, Value, ensure};

use super::class::{BIAS, Class, KERNEL, LayerCall, Weight};
use super::config::sequence;

const DEPTHWISE: Weight = Weight::always("depthwise_kernel kernel");

pub const CLASSES: &[Class] = &[
    Class::new("Conv1D Conv2D Conv3D", |c| {
        activated(c, &|x| convolve(c, x, &c.weights[0], c.weights[1].present(), &Movement::of(c, &c.weights[0])?))
    })
    .weights(&[KERNEL, BIAS]),
    Class::new("DepthwiseConv1D DepthwiseConv2D", |c| {
        let mut movement = Movement::of(c, &c.weights[0])?;
        if !c.dialect.is_keras() && c.axes == 2 {
            // TF.js does not read this layer's dilation.
            movement.dilation.fill(1);
        }
        activated(c, &|x| convolve(c, x, &as_groups(c, &c.weights[0])?, c.weights[1].present(), &movement))
    })
    .weights(&[DEPTHWISE, BIAS]),
    Class::new("SeparableConv1D SeparableConv2D", |c| {
        activated(c, &|x| {
            let y = convolve(c, x, &as_groups(c, &c.weights[0])?, None, &Movement::of(c, &c.weights[0])?)?;
            convolve(c, &y, &c.weights[1], c.weights[2].present(), &Movement::same(c.axes))
        })
    })
    .weights(&[DEPTHWISE, Weight::always("pointwise_kernel"), BIAS]),
    Class::new("Conv1DTranspose Conv2DTranspose Conv3DTranspose", |c| activated(c, &|x| transpose(c, x)))
        .weights(&[KERNEL, BIAS]),
    Class::new("MaxPooling1D MaxPooling2D MaxPooling3D", |c| pool(c, false)),
    Class::new("AveragePooling1D AveragePooling2D AveragePooling3D", |c| pool(c, true)),
    Class::new("GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D", |c| {
        pool_globally(c, Reduce::Max, &c.float()?)
    }),
    Class::new("GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", |c| {
        let Some(mask) = c.masks[0].present().filter(|_| c.dialect.is_keras() && c.axes == 1) else {
            return pool_globally(c, Reduce::Mean, &c.float()?);
        };
        let mask = c.b.expand_dims(&c.b.cast(mask, DType::F32)?, if c.config.channels_first() { 1 } else { 2 })?;
        c.b.div(&pool_globally(c, Reduce::Sum, &c.b.mul(&c.float()?, &mask)?)?, &pool_globally(c, Reduce::Sum, &mask)?)
    }),
    Class::new("ZeroPadding1D ZeroPadding2D ZeroPadding3D", |c| c.b.pad(c.input(), &margins(c, "padding", 1)?, None)),
    Class::new("Cropping1D Cropping2D Cropping3D", |c| c.b.crop(c.input(), &margins(c, "cropping", 0)?)),
    Class::new("UpSampling1D UpSampling2D UpSampling3D", |c| c.channels_last(c.input(), &|x| upsample(c, x))),
];

/// How a window moves along each spatial axis.
pub struct Movement {
    stride: Vec<usize>,
    dilation: Vec<usize>,
    same: bool,
    /// What causal padding puts before the first axis.
    lead: usize,
}

impl Movement {
    /// One step at a time, keeping the size.
    pub fn same(axes: usize) -> Movement {
        Movement { stride: vec![1; axes], dilation: vec![1; axes], same: true, lead: 0 }
    }

    /// That of a convolution layer with this kernel.
    pub fn of(c: &LayerCall, kernel: &Value) -> Result<Movement> {
        ensure!(kernel.rank() == c.axes + 2, "the kernel must have rank {}, but is {}", c.axes + 2, kernel.ty());
        let (stride, dilation) =
            (c.config.sizes("strides", c.axes, &[1])?, c.config.sizes("dilation_rate", c.axes, &[1])?);
        let causal = c.axes == 1 && c.config.word("padding") == "causal";
        let lead = if causal { dilation[0].saturating_mul(kernel.shape()[0].saturating_sub(1)) } else { 0 };
        Ok(Movement { stride, dilation, same: !causal && is_same(c)?, lead })
    }

    /// `N` must be the number of axes, or one more, which adds a first axis of size 1.
    fn sliding<const N: usize>(&self) -> Sliding<N> {
        let mut amounts = [[0; 2]; N];
        amounts[N - self.stride.len()][0] = self.lead;
        let padding = if self.same { Padding::Same } else { Padding::Explicit(amounts) };
        Sliding { stride: widen(&self.stride), dilation: widen(&self.dilation), padding }
    }
}

/// Puts ones before `sizes` to make `N`.
fn widen<const N: usize>(sizes: &[usize]) -> [usize; N] {
    let mut all = [1; N];
    all[N - sizes.len()..].copy_from_slice(sizes);
    all
}

fn is_same(c: &LayerCall) -> Result<bool> {
    match &*c.config.word("padding") {
        "" | "valid" => Ok(false),
        "same" => Ok(true),
        _ => Err(c.config.invalid("padding", "valid or same")),
    }
}

/// Convolves a channels-last tensor.
pub fn convolve(c: &LayerCall, x: &Value, kernel: &Value, bias: Option<&Value>, movement: &Movement) -> Result<Value> {
    match c.axes {
        1 => c.b.conv1d(x, kernel, bias, movement.sliding()),
        2 => c.b.conv2d_hwio(x, kernel, bias, movement.sliding()),
        _ => c.b.conv3d(x, kernel, bias, movement.sliding()),
    }
}

fn activated(c: &LayerCall, op: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
    c.activate(&c.channels_last(&c.float()?, op)?)
}

/// A depthwise kernel as that of a convolution with one channel in each group.
fn as_groups(c: &LayerCall, kernel: &Value) -> Result<Value> {
    ensure!(kernel.rank() == c.axes + 2, "the kernel must have rank {}, but is {}", c.axes + 2, kernel.ty());
    let (window, channels) = kernel.shape().split_at(c.axes);
    c.b.with_shape(kernel, &[window, &[1, channels[0] * channels[1]]].concat())
}

fn transpose(c: &LayerCall, x: &Value) -> Result<Value> {
    let (kernel, bias) = (&c.weights[0], c.weights[1].present());
    let movement = Movement::of(c, kernel)?;
    let extra = if c.dialect.is_keras() { sequence(c.config.get("output_padding")) } else { &[] };
    let (mut size, mut amounts) = (Vec::new(), vec![[0; 2]; usize::from(c.axes == 1)]);
    for axis in 0..c.axes {
        let [length, taps, stride, dilation] =
            [x.shape()[axis + 1], kernel.shape()[axis], movement.stride[axis], movement.dilation[axis]]
                .map(|size| size as i128);
        let span = (taps - 1) * dilation + 1;
        let full = (length - 1) * stride + span;
        let wanted = match (extra.get(axis).or(extra.first()).and_then(|extra| extra.as_i64()), movement.same) {
            (None, true) => length * stride,
            (None, false) => full.max(length * stride),
            (Some(extra), same) => full + i128::from(extra) - if same { span / 2 * 2 } else { 0 },
        };
        let fit = |size: i128| {
            usize::try_from(size).map_err(|_| Error::invalid(format_args!("it cannot enlarge {}", x.ty())))
        };
        let cut = fit((full - wanted).max(0))?;
        size.push(fit(wanted)?);
        amounts.push([cut / 2, cut - cut / 2]);
    }
    fn padded<const N: usize>(movement: &Movement, amounts: &[[usize; 2]]) -> Sliding<N> {
        Sliding { padding: Padding::Explicit(std::array::from_fn(|axis| amounts[axis])), ..movement.sliding() }
    }
    match c.axes {
        1 => {
            let (x, kernel) = (c.b.expand_dims(x, 1)?, c.b.expand_dims(kernel, 0)?);
            c.b.squeeze(&c.b.conv2d_transpose(&x, &kernel, bias, widen(&size), padded(&movement, &amounts))?, &[1])
        }
        2 => c.b.conv2d_transpose(x, kernel, bias, widen(&size), padded(&movement, &amounts)),
        _ => c.b.conv3d_transpose(x, kernel, bias, widen(&size), padded(&movement, &amounts)),
    }
}

fn pool(c: &LayerCall, average: bool) -> Result<Value> {
    let size = c.config.sizes("pool_size", c.axes, &[2])?;
    let movement =
        Movement { stride: c.config.sizes("strides", c.axes, &size)?, same: is_same(c)?, ..Movement::same(c.axes) };
    c.channels_last(&c.float()?, &|x| match c.axes {
        1 => c.b.pool1d(x, average, size[0], movement.sliding()),
        2 => c.b.pool(x, average, widen(&size), movement.sliding()),
        _ => c.b.pool3d(x, average, widen(&size), movement.sliding()),
    })
}

fn pool_globally(c: &LayerCall, kind: Reduce, x: &Value) -> Result<Value> {
    let first = 1 + i64::from(c.config.channels_first());
    c.b.reduce(kind, x, &(first..first + c.axes as i64).collect::<Vec<_>>(), c.config.flag("keepdims", false))
}

/// The amounts that an option gives for the spatial axes, with none for the batch and the channels.
fn margins(c: &LayerCall, key: &str, default: usize) -> Result<Vec<[usize; 2]>> {
    let mut all = c.config.margins(key, c.axes, default)?;
    all.insert(0, [0; 2]);
    all.insert(if c.config.channels_first() { 1 } else { all.len() }, [0; 2]);
    Ok(all)
}

fn upsample(c: &LayerCall, x: &Value) -> Result<Value> {
    let factors = c.config.sizes("size", c.axes, &[2])?;
    if c.axes != 2 {
        return (1..).zip(factors).try_fold(x.clone(), |x, (axis, factor)| c.b.repeat(&x, factor, axis));
    }
    let size = [0, 1].map(|axis| x.shape()[axis + 1].saturating_mul(factors[axis]));
    match &*c.config.word("interpolation") {
        "" | "nearest" => c.b.resize_nearest(x, size, Sampling::default()),
        "bilinear" => c.b.resize_bilinear(
            &c.b.cast(x, DType::F32)?,
            size,
            Sampling { align_corners: false, half_pixel_centers: c.dialect.is_keras3() },
        ),
        _ => Err(c.config.invalid("interpolation", "nearest or bilinear")),
    }
}
