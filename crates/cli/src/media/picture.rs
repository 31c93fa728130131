//! A picture, resized and scaled for an input.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage, Rgba};
use tensorite::{Buffer, DType, Quantization, Tensor};
use tensorite_formats::jpeg_ends;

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
    ensure!(is_known, "this is not a JPEG, PNG, BMP or WebP picture, a .wav file or a tensor file such as .npy");
    let is_cut = reader.format() == Some(ImageFormat::Jpeg) && !jpeg_ends(Buffer::map_file(path)?.as_bytes());
    ensure!(!is_cut, "the JPEG file is cut short; download or save it again");
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let fits = Limits::default().reserve(decoder.total_bytes()).is_ok();
    ensure!(fits && width > 0 && height > 0, "a picture of {width}x{height} is empty or over the limit of 512 MiB");
    // It is decoded, turned, and copied without its transparency.
    tensorite::io::afford(decoder.total_bytes() as usize * 2 + 8 * width as usize * height as usize, 1)?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// The colours as they look on a white page. What transparent pixels hold is arbitrary.
fn on_white(picture: &DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.to_rgb8();
    }
    let colours = picture.to_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let Rgba([red, green, blue, alpha]) = *colours.get_pixel(x, y);
        Rgb([red, green, blue].map(|value| 255 - ((u32::from(255 - value) * u32::from(alpha) + 127) / 255) as u8))
    })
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

/// How pixels become real values: `(pixel - mean) / std`, with one value for all channels or one for each.
struct Scaling<'a> {
    mean: Vec<f32>,
    std: Vec<f32>,
    quantization: Option<&'a Quantization>,
    explanation: String,
}

impl<'a> Scaling<'a> {
    fn choose(port: &'a Port, dtype: DType, range: Option<(f32, f32)>) -> Scaling<'a> {
        let (own, quantization) = (&port.metadata, port.info.quantization.as_ref());
        let spanning = |low: f32, high: f32, quantization, explanation| {
            let std = 255.0 / (high - low);
            Scaling { mean: vec![-low * std], std: vec![std], quantization, explanation }
        };
        let takes_reals = !dtype.is_integer() || quantization.is_some();
        if let Some((low, high)) = range {
            spanning(low, high, quantization, format!("scaled to {low}..{high}"))
        } else if takes_reals && !own.mean.is_empty() && !own.std.is_empty() && !own.std.contains(&0.0) {
            let explanation = format!("normalized by the model's mean {:?} and std {:?}", own.mean, own.std);
            Scaling { mean: own.mean.clone(), std: own.std.clone(), quantization, explanation }
        } else if dtype == DType::I8 {
            spanning(-128.0, 127.0, None, "assumed to fill -128..127 of int8 (--range LO,HI sets real values)".into())
        } else if dtype == DType::U8 || !takes_reals {
            spanning(0.0, 255.0, None, format!("assumed to fill 0..255 of {dtype} (--range LO,HI sets real values)"))
        } else {
            let explanation = "assumed to be scaled to 0..1 (many models need --range -1,1 or --range 0,255)";
            spanning(0.0, 1.0, quantization, explanation.into())
        }
    }

    fn apply(&self, value: f32, channel: usize) -> f32 {
        (value - self.mean[channel % self.mean.len()]) / self.std[channel % self.std.len()]
    }
}

impl Picture {
    pub fn load(path: &Path, port: &Port, dtype: DType, preparation: &Preparation) -> Result<Picture> {
        let decoded = decode(path)?;
        let original = on_white(&decoded);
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
        tensorite::io::afford(height * (width + original.width() as usize), 24)?;
        let resized = (width as u32, height as u32);
        let pixels = match channels {
            4 => imageops::resize(&decoded.to_rgba8(), resized.0, resized.1, FilterType::Triangle).into_raw(),
            _ => imageops::resize(&original, resized.0, resized.1, FilterType::Triangle).into_raw(),
        };
        let scaling = Scaling::choose(port, dtype, preparation.range);
        let is_planar = axes.channels.is_some_and(|axis| axis < axes.rows);
        let (pixel_step, channel_step) = if is_planar { (1, width * height) } else { (channels, 1) };
        let mut reals = vec![0.0; width * height * channels];
        for (index, pixel) in pixels.chunks(channels.max(3)).enumerate() {
            // The weights of ITU-R BT.601, as in TensorFlow and Pillow.
            let grey =
                || [0.299, 0.587, 0.114].iter().zip(pixel).map(|(weight, &value)| weight * f32::from(value)).sum();
            for (channel, &value) in pixel.iter().enumerate().take(channels) {
                let value = if channels == 1 { grey() } else { f32::from(value) };
                reals[index * pixel_step + channel * channel_step] = scaling.apply(value, channel);
            }
        }
        let is_open = preparation.size.is_none() && sizes[axes.rows..][..2].contains(&None);
        let size =
            if is_open { "at their own size (see --size)".into() } else { format!("resized to {width}x{height}") };
        let colours = ["grey", "", "RGB", "RGBA"][channels - 1];
        note(format_args!("input {:?}: {colours} pictures {size}, {}", port.name, scaling.explanation));
        Ok(Picture { original, resized, tensor: super::encode(reals, &shape, dtype, scaling.quantization)? })
    }
}
