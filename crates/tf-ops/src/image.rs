//! Resampling images.

use tensorite_buffer::DType;
use tensorite_graph::compose::{Sampling, dims_of};
use tensorite_graph::{Array, Result, TensorType, Value, bail, ensure};

use crate::{Definition, OpCall, one, op};

pub const OPS: &[Definition] = &[
    op("ResizeBilinear", &[], |c| resize(c, &c.b.cast(c.input(0)?, DType::F32)?, true)),
    op("ResizeNearestNeighbor", &[], |c| resize(c, c.input(0)?, false)),
    op("CropAndResize", &[], |c| {
        let (bilinear, outside) = (c.attrs.word("method") != "nearest", c.attrs.real("extrapolation_value", 0.0));
        one(c.b.crop_and_resize(c.input(0)?, c.input(1)?, c.input(2)?, c.extent(3)?, bilinear, outside))
    }),
    op("ImageProjectiveTransformV3", &[], |c| transform(c, f64::round)),
];

fn resize(c: &OpCall, x: &Value, bilinear: bool) -> Result<Vec<Value>> {
    let sampling = Sampling {
        align_corners: c.attrs.flag("align_corners"),
        half_pixel_centers: c.attrs.flag("half_pixel_centers"),
    };
    if x.rank() == 3 {
        return one(c.b.squeeze(&c.b.resize(&c.b.expand_dims(x, 0)?, bilinear, c.extent(1)?, sampling)?, &[0]));
    }
    one(c.b.resize(x, bilinear, c.extent(1)?, sampling))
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

/// Applies projective transforms. `round` finds the nearest pixel.
pub fn transform(c: &OpCall, round: fn(f64) -> f64) -> Result<Vec<Value>> {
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
            (_, true) => read(round(y), round(x)),
            _ => blend(y, &|y| blend(x, &|x| read(y, x))),
        };
        *element = (value as f32).to_ne_bytes();
    }
    one(c.b.cast(&output.into(), c.input(0)?.dtype()))
}
