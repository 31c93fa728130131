//! Layers that prepare images and categories.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Sampling, dims_of};
use tensorite_graph::{Binary, Error, Result, Value, bail, element_count, ensure};

use super::class::{Class, LayerCall, Masking, Weight};
use super::config::Config;
use crate::ops::{bincount, cast};

pub const CLASSES: &[Class] = &[
    Class::new("Rescaling", |c| {
        let operand = |key, default| {
            let values = if c.config.get(key).is_null() { vec![default] } else { c.config.reals(key)? };
            let shape = [values.len(), 1, 1];
            c.b.cast(&c.b.constant(values, &shape[..if c.config.channels_first() { 3 } else { 1 }])?, DType::F32)
        };
        c.b.add(&c.b.mul(&c.float()?, &operand("scale", 1.0)?)?, &operand("offset", 0.0)?)
    })
    .masking(Masking::KeepsInKeras),
    Class::pointwise("Normalization", normalize)
        .weights(&[Weight { names: "mean", is_used: is_adapted }, Weight { names: "variance", is_used: is_adapted }]),
    Class::new("Resizing", |c| on_images(c, resize)),
    Class::new("CenterCrop", |c| on_images(c, center_crop)),
    Class::new("CategoryEncoding", encode),
    Class::new(
        "RandomWidth RandomHeight RandomFlip RandomRotation RandomTranslation RandomZoom RandomContrast RandomBrightness",
        |c| c.float(),
    ),
];

/// Whether the statistics are weights, rather than options.
fn is_adapted(config: Config) -> bool {
    config.get("mean").is_null()
}

fn normalize(c: &LayerCall) -> Result<Value> {
    let axes = c.config.ints("axis", &[])?;
    let statistic = |index: usize, key| {
        let given = c.config.reals(key)?;
        let count = [given.len()];
        let value =
            c.weights[index].present().map_or_else(|| c.b.constant(given, &count), |weight| Ok(weight.clone()))?;
        let value = c.b.cast(&value, DType::F32)?;
        if value.count() == 1 { c.b.as_scalar(&value) } else { Ok(c.spread(&value, &axes)?.unwrap_or_default()) }
    };
    let (mean, deviation) =
        (statistic(0, "mean")?, c.b.binary_scalar(Binary::Max, &c.b.sqrt(&statistic(1, "variance")?)?, 1e-7)?);
    if c.config.flag("invert", false) {
        return c.b.add(&c.b.mul(&c.float()?, &deviation)?, &mean);
    }
    c.b.div(&c.b.sub(&c.float()?, &mean)?, &deviation)
}

/// Applies `op` to a channels-last batch, with the size that the options ask for.
fn on_images(c: &LayerCall, op: fn(&LayerCall, &Value, [usize; 2]) -> Result<Value>) -> Result<Value> {
    let size = [c.config.size("height")?, c.config.size("width")?];
    let apply = |x: &Value| c.channels_last(x, &|x| dims_of::<4>(x, "the images").and_then(|_| op(c, x, size)));
    if c.input().rank() == 3 {
        c.b.squeeze(&apply(&c.b.expand_dims(&c.float()?, 0)?)?, &[0])
    } else {
        apply(&c.float()?)
    }
}

fn middle(c: &LayerCall, x: &Value, size: [usize; 2]) -> Result<Value> {
    let cut =
        |x: &Value, axis: usize| c.b.narrow(x, axis as i64, (x.shape()[axis] - size[axis - 1]) / 2, size[axis - 1]);
    cut(&cut(x, 1)?, 2)
}

/// Keras's resizing, of the largest middle part that has the target's proportions if `crop` is set.
fn resize_as_keras(c: &LayerCall, x: &Value, bilinear: bool, size: [usize; 2], crop: bool) -> Result<Value> {
    let (h, w) = (x.shape()[1], x.shape()[2]);
    let part =
        [(w.saturating_mul(size[0]) / size[1]).max(1).min(h), (h.saturating_mul(size[1]) / size[0]).max(1).min(w)];
    let x = if crop { middle(c, x, part)? } else { x.clone() };
    c.b.resize(&x, bilinear, size, Sampling { align_corners: false, half_pixel_centers: true })
}

fn resize(c: &LayerCall, x: &Value, size: [usize; 2]) -> Result<Value> {
    let bilinear = match &*c.config.word("interpolation") {
        "" | "bilinear" => true,
        "nearest" => false,
        _ => return Err(c.config.invalid("interpolation", "nearest or bilinear")),
    };
    if let Some(option) = ["pad_to_aspect_ratio", "antialias"].into_iter().find(|key| c.config.flag(key, false)) {
        return Err(Error::unsupported(format_args!("its {option} option is not supported")));
    }
    let crop = c.config.flag("crop_to_aspect_ratio", false);
    if c.dialect.is_keras() {
        return resize_as_keras(c, x, bilinear, size, crop);
    }
    // TF.js passes the negation of this option as `alignCorners`.
    c.b.resize(x, bilinear, size, Sampling { align_corners: !crop, half_pixel_centers: false })
}

fn center_crop(c: &LayerCall, x: &Value, size: [usize; 2]) -> Result<Value> {
    let (count, h, w) = (x.shape()[0], x.shape()[1], x.shape()[2]);
    match (h >= size[0] && w >= size[1], c.dialect.is_keras()) {
        (true, true) => middle(c, x, size),
        (false, true) => resize_as_keras(c, x, true, size, true),
        (false, false) => cast(c.b, &c.b.resize_bilinear(x, size, Sampling::default())?, c.input().dtype()),
        // TF.js samples the nearest pixels of a box, which it shifts when only one column is spare.
        (true, false) => {
            let (top, left) = ((h - size[0]) / 2, ((w - size[1]) / 2).max(usize::from(w > size[1])));
            let corners = [(top, h), (left, w), (top + size[0], h), (left + size[1], w)];
            let corners = c.b.constant(corners.map(|(at, of)| at as f32 / of as f32).to_vec(), &[4])?;
            let (boxes, images) = (c.b.broadcast_to(&corners, &[count, 4])?, c.b.iota(count, DType::I32)?);
            cast(c.b, &c.b.crop_and_resize(x, &boxes, &images, size, false, 0.0)?, c.input().dtype())
        }
    }
}

fn encode(c: &LayerCall) -> Result<Value> {
    let (tokens, mode) = (c.config.size("num_tokens")?, c.config.word("output_mode"));
    let mut x = cast(c.b, c.input(), DType::I32)?;
    if let Some(token) = x.to_vec::<i64>()?.into_iter().find(|token| !(0..tokens as i64).contains(token)) {
        bail!("category {token} is not one of the {tokens} tokens");
    }
    ensure!(
        matches!(&*mode, "" | "onehot" | "multihot" | "count"),
        "output mode {mode:?} is not one_hot, multi_hot or count"
    );
    if x.rank() == 0 || mode == "onehot" && x.shape().last() != Some(&1) {
        x = c.b.expand_dims(&x, -1)?;
    }
    let (leading, last) = x.shape().split_at(x.rank() - 1);
    let rows = c.b.with_shape(&x, &[element_count(leading)?, last[0]])?;
    let counts = bincount(c.b, &rows, &c.b.zeros(DType::F32, &[0])?, tokens, mode != "count")?;
    c.b.with_shape(&counts, &[leading, &[tokens]].concat())
}
