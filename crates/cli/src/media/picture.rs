//! A picture, resized and scaled for an input.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage, Rgba};
use tensorite::io::picture::jpeg_ends;
use tensorite::{DType, Quantization, Tensor};

use crate::args::Preparation;
use crate::runner::Port;
use crate::terminal::note;

/// The most pixels that a picture is resized to.
const MOST_PIXELS: usize = 1 << 26;

pub struct Picture {
    /// Upright, and without transparency.
    pub original: RgbImage,
    /// The width and height that the model sees.
    pub resized: (u32, u32),
    pub tensor: Tensor,
}

fn decode(path: &Path) -> Result<DynamicImage> {
    let reader = ImageReader::open(path)?.with_guessed_format()?;
    let is_known = reader.format().is_some_and(|format| format.reading_enabled());
    ensure!(is_known, "this is not a JPEG, PNG, BMP, GIF or WebP picture, a .wav file or a tensor file such as .npy");
    if reader.format() == Some(ImageFormat::Jpeg) {
        tensorite::io::afford(usize::try_from(path.metadata()?.len())?, 1)?;
        ensure!(jpeg_ends(&std::fs::read(path)?), "the JPEG file is cut short; download or save it again");
    }
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let fits = Limits::default().reserve(decoder.total_bytes()).is_ok();
    ensure!(fits && width > 0 && height > 0, "a picture of {width}x{height} is empty or over the limit of 512 MiB");
    // It is decoded, turned, and copied without its transparency.
    tensorite::io::afford(decoder.total_bytes() as usize * 2 + 16 * width as usize * height as usize, 1)?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

fn has_16_bits(picture: &DynamicImage) -> bool {
    picture.color().bytes_per_pixel() > picture.color().channel_count()
}

/// The colours as they look on a white page, at the picture's own depth. What transparent pixels hold is arbitrary.
fn on_white(picture: &DynamicImage) -> DynamicImage {
    if !picture.color().has_alpha() {
        return picture.clone();
    }
    let colours = picture.to_rgba16();
    let flat = DynamicImage::from(ImageBuffer::from_fn(picture.width(), picture.height(), |x, y| {
        let Rgba([red, green, blue, alpha]) = *colours.get_pixel(x, y);
        Rgb([red, green, blue].map(|value| !(((u32::from(!value) * u32::from(alpha) + 32767) / 65535) as u16)))
    }));
    if has_16_bits(picture) { flat } else { flat.into_rgb8().into() }
}

/// The RGB or RGBA levels of a picture at another size.
fn resize(picture: DynamicImage, (width, height): (u32, u32), with_alpha: bool) -> Vec<u16> {
    let (filter, widen) = (FilterType::Triangle, |levels: Vec<u8>| levels.into_iter().map(u16::from).collect());
    match (has_16_bits(&picture), with_alpha) {
        (true, true) => imageops::resize(&picture.into_rgba16(), width, height, filter).into_raw(),
        (true, false) => imageops::resize(&picture.into_rgb16(), width, height, filter).into_raw(),
        (false, true) => widen(imageops::resize(&picture.into_rgba8(), width, height, filter).into_raw()),
        (false, false) => widen(imageops::resize(&picture.into_rgb8(), width, height, filter).into_raw()),
    }
}

/// Where a picture's axes lie in an input's shape.
struct Axes {
    rows: usize,
    channels: Option<usize>,
}

impl Axes {
    fn of(sizes: &[Option<usize>]) -> Option<Axes> {
        let (rows, channels) = match sizes {
            [None | Some(1), _, _, None | Some(1 | 3 | 4)] if !matches!(sizes[1..], [Some(1 | 3), _, None]) => {
                (1, Some(3))
            }
            [None | Some(1), Some(1 | 3 | 4), _, _] => (2, Some(1)),
            [None | Some(2..), _, Some(1 | 3 | 4)] => (0, Some(2)),
            [Some(3), _, _] => (1, Some(0)),
            [None | Some(1), Some(2..), Some(2..)] => (1, None),
            [Some(2..), Some(2..)] => (0, None),
            _ => return None,
        };
        (!sizes.contains(&Some(0))).then_some(Axes { rows, channels })
    }
}

/// How levels become real values: `(level - mean) / std`, with one value for all channels or one for each.
struct Scaling<'a> {
    mean: Vec<f64>,
    std: Vec<f64>,
    quantization: Option<&'a Quantization>,
    explanation: String,
}

impl<'a> Scaling<'a> {
    /// `white` is the picture's highest level: 255 or 65535.
    fn choose(port: &'a Port, dtype: DType, range: Option<(f32, f32)>, white: f64) -> Scaling<'a> {
        let (own, quantization) = (&port.metadata, port.info.quantization.as_ref());
        let spanning = |low: f64, high: f64, quantization, explanation| {
            let std = white / (high - low);
            Scaling { mean: vec![-low * std], std: vec![std], quantization, explanation }
        };
        let takes_reals = !dtype.is_integer() || quantization.is_some();
        if let Some((low, high)) = range {
            spanning(low.into(), high.into(), quantization, format!("scaled to {low}..{high}"))
        } else if takes_reals && !own.mean.is_empty() && !own.std.is_empty() && !own.std.contains(&0.0) {
            let explanation = format!("normalized by the model's mean {:?} and std {:?}", own.mean, own.std);
            // Metadata speaks of levels up to 255, unless its figures are beyond them.
            let unit = if own.mean.iter().chain(&own.std).all(|&figure| figure <= 256.0) { white / 255.0 } else { 1.0 };
            let levels = |figures: &[f32]| figures.iter().map(|&figure| f64::from(figure) * unit).collect();
            Scaling { mean: levels(&own.mean), std: levels(&own.std), quantization, explanation }
        } else if dtype == DType::I8 {
            spanning(-128.0, 127.0, None, "assumed to fill -128..127 of int8 (--range LO,HI sets real values)".into())
        } else if dtype == DType::U8 || !takes_reals {
            let high = if dtype == DType::U8 { 255.0 } else { white };
            spanning(0.0, high, None, format!("assumed to fill 0..{high} of {dtype} (--range LO,HI sets real values)"))
        } else {
            let explanation =
                format!("assumed to be scaled to 0..1 (many models need --range -1,1 or --range 0,{white})");
            spanning(0.0, 1.0, quantization, explanation)
        }
    }

    fn apply(&self, level: f64, channel: usize) -> f32 {
        ((level - self.mean[channel % self.mean.len()]) / self.std[channel % self.std.len()]) as f32
    }
}

impl Picture {
    pub fn load(path: &Path, port: &Port, dtype: DType, preparation: &Preparation) -> Result<Picture> {
        let decoded = decode(path)?;
        let flat = on_white(&decoded);
        let original = flat.to_rgb8();
        let sizes = super::sizes(port).unwrap_or(vec![None, None, None, Some(3)]);
        let Some(axes) = Axes::of(&sizes).filter(|_| dtype != DType::String) else {
            bail!(
                "input {:?} is {dtype} {:?}, which is not a picture; give it a tensor file",
                port.name,
                port.info.shape
            );
        };
        let (width, height) = match preparation.size {
            Some((width, height)) => (width as usize, height as usize),
            None => (
                sizes[axes.rows + 1].unwrap_or(original.width() as usize),
                sizes[axes.rows].unwrap_or(original.height() as usize),
            ),
        };
        ensure!(
            width.saturating_mul(height) <= MOST_PIXELS,
            "{width}x{height} is over the limit of {MOST_PIXELS} pixels"
        );
        let channels = axes.channels.map_or(1, |axis| sizes[axis].unwrap_or(3));
        let mut shape = vec![1; sizes.len()];
        (shape[axes.rows], shape[axes.rows + 1]) = (height, width);
        axes.channels.inspect(|&axis| shape[axis] = channels);

        // Resizing goes through four floats a pixel, first at the new height only.
        tensorite::io::afford(height * (width + original.width() as usize), 32)?;
        let resized = (width as u32, height as u32);
        let (white, depth) = if has_16_bits(&decoded) { (65535.0, "16-bit ") } else { (255.0, "") };
        let pixels = resize(if channels == 4 { decoded } else { flat }, resized, channels == 4);
        let scaling = Scaling::choose(port, dtype, preparation.range, white);
        let keeps_levels = dtype == DType::I16 && preparation.range.is_none() && port.info.quantization.is_none();
        ensure!(
            !keeps_levels || pixels.iter().all(|&level| i16::try_from(level).is_ok()),
            "it has levels past 32767, which int16 cannot hold; --range LO,HI scales them"
        );
        let is_planar = axes.channels.is_some_and(|axis| axis < axes.rows);
        let (pixel_step, channel_step) = if is_planar { (1, width * height) } else { (channels, 1) };
        let mut reals = vec![0.0; width * height * channels];
        for (index, pixel) in pixels.chunks(channels.max(3)).enumerate() {
            // The weights of ITU-R BT.601, as in TensorFlow and Pillow.
            let grey =
                || [0.299, 0.587, 0.114].iter().zip(pixel).map(|(weight, &value)| weight * f64::from(value)).sum();
            for (channel, &value) in pixel.iter().enumerate().take(channels) {
                let value = if channels == 1 { grey() } else { f64::from(value) };
                reals[index * pixel_step + channel * channel_step] = scaling.apply(value, channel);
            }
        }
        let is_open = preparation.size.is_none() && sizes[axes.rows..][..2].contains(&None);
        let size =
            if is_open { "at their own size (see --size)".into() } else { format!("resized to {width}x{height}") };
        let colours = ["grey", "", "RGB", "RGBA"][channels - 1];
        note(format_args!("input {:?}: {depth}{colours} pictures {size}, {}", port.name, scaling.explanation));
        Ok(Picture { original, resized, tensor: super::encode(reals, &shape, dtype, scaling.quantization)? })
    }
}
