//! Resampling images, and choosing among boxes.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Sampling, Suppression, dims_of};
use tensorite_graph::{Array, Result, TensorType, Value, bail, ensure};

use super::{Call, Table, cast, one};

pub const OPS: Table = &[
    ("ResizeBilinear", |c| resize(c, &c.float(0)?, true)),
    ("ResizeNearestNeighbor", |c| resize(c, c.input(0)?, false)),
    ("CropAndResize", |c| {
        let (bilinear, outside) = (c.attrs.word("method") != "nearest", c.attrs.real("extrapolation_value", 0.0));
        one(c.b.crop_and_resize(c.input(0)?, c.input(1)?, c.input(2)?, c.extent(3)?, bilinear, outside))
    }),
    ("ImageProjectiveTransformV3", transform),
    ("NonMaxSuppressionV2", |c| suppress(c, f64::NEG_INFINITY, 0.0)),
    ("NonMaxSuppressionV3", |c| suppress(c, c.real(4)?, 0.0)),
    ("NonMaxSuppressionV4", |c| suppress(c, c.real(4)?, 0.0).map(|results| results.into_iter().step_by(2).collect())),
    ("NonMaxSuppressionV5", |c| suppress(c, c.real(4)?, c.real(5)?)),
];

fn resize(c: &Call, x: &Value, bilinear: bool) -> Result<Vec<Value>> {
    let sampling = Sampling {
        align_corners: c.attrs.flag("align_corners"),
        half_pixel_centers: c.attrs.flag("half_pixel_centers"),
    };
    if x.rank() == 3 {
        return one(c.b.squeeze(&c.b.resize(&c.b.expand_dims(x, 0)?, bilinear, c.extent(1)?, sampling)?, &[0]));
    }
    one(c.b.resize(x, bilinear, c.extent(1)?, sampling))
}

/// Gives the indices, the scores and their number.
fn suppress(c: &Call, score_threshold: f64, soft_sigma: f64) -> Result<Vec<Value>> {
    let rule = Suppression {
        limit: c.size(2)?,
        iou_threshold: c.real(3)? as f32,
        score_threshold: score_threshold as f32,
        soft_sigma: soft_sigma as f32,
    };
    Ok(c.b.non_max_suppression(c.input(0)?, c.input(1)?, rule, c.attrs.flag("pad_to_max_output_size"))?.into())
}

/// How a position outside an axis of some length comes back in.
fn fill_mode(name: &str) -> Result<fn(f64, f64) -> f64> {
    Ok(match name {
        "" | "constant" => |at, _| at,
        "nearest" => |at, len| at.min(len - 1.0).max(0.0),
        "reflect" => |at, len| {
            let folded = at.rem_euclid(2.0 * len);
            (if folded >= len { 2.0 * len - folded - 1.0 } else { folded }).min(len - 1.0).max(0.0)
        },
        // TensorFlow counts the periods with one less than the length.
        "wrap" => |at, len| {
            let periods = (at / (len - 1.0)).trunc() - f64::from(at < 0.0);
            (if at < 0.0 || at > len - 1.0 { at - len * periods } else { at }).min(len - 1.0).max(0.0)
        },
        _ => bail!("fill mode {name:?} is not CONSTANT, NEAREST, REFLECT or WRAP"),
    })
}

fn transform(c: &Call) -> Result<Vec<Value>> {
    let ([n, h, w, channels], [count, terms]) =
        (dims_of(c.input(0)?, "the images")?, dims_of(c.input(1)?, "the transforms")?);
    ensure!(
        terms == 8 && (count == 1 || count == n),
        "expected 8 numbers for all {n} images or for each, but got [{count}, {terms}]"
    );
    let (images, transforms) = (c.input(0)?.to_vec::<f32>()?, c.input(1)?.to_vec::<f64>()?);
    let ([height, width], outside) = (c.extent(2)?, c.real(3)?);
    let (bring_in, nearest) = (fill_mode(&c.attrs.word("fill_mode"))?, c.attrs.word("interpolation") == "nearest");

    let mut output = Array::zeros(TensorType::new(DType::F32, &[n, height, width, channels])?)?;
    for (at, element) in output.bytes_mut()?.as_chunks_mut().0.iter_mut().enumerate() {
        let (pixel, channel) = (at / channels, at % channels);
        let (image, row, column) = (pixel / width / height, (pixel / width % height) as f64, (pixel % width) as f64);
        let t = &transforms[image % count * 8..][..8];
        let scale = t[6] * column + t[7] * row + 1.0;
        let x = bring_in((t[0] * column + t[1] * row + t[2]) / scale, w as f64);
        let y = bring_in((t[3] * column + t[4] * row + t[5]) / scale, h as f64);
        let read = |y: f64, x: f64| match (0.0..h as f64).contains(&y) && (0.0..w as f64).contains(&x) {
            true => f64::from(images[((image * h + y as usize) * w + x as usize) * channels + channel]),
            false => outside,
        };
        let blend = |at: f64, read: &dyn Fn(f64) -> f64| {
            let share = at - at.floor();
            (1.0 - share) * read(at.floor()) + share * read(at.floor() + 1.0)
        };
        let value = match (scale == 0.0, nearest) {
            (true, _) => outside,
            (_, true) => read((y + 0.5).floor(), (x + 0.5).floor()),
            _ => blend(y, &|y| blend(x, &|x| read(y, x))),
        };
        *element = (value as f32).to_ne_bytes();
    }
    one(cast(c.b, &output.into(), c.input(0)?.dtype()))
}
