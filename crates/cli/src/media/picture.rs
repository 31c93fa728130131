//! A picture file, decoded for an input.

use std::path::Path;

use anyhow::{Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage};
use tensorite::io::picture::jpeg_ends;
use tensorite::{DType, Tensor};
use tensorite_media::Port;
use tensorite_media::picture::{Level, Options, Pixels};

use crate::args::Preparation;
use crate::terminal::note;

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

impl Picture {
    pub fn load(path: &Path, port: &Port, dtype: DType, preparation: &Preparation) -> Result<Picture> {
        let (decoded, options) = (decode(path)?, Options { range: preparation.range, size: preparation.size });
        let size = (decoded.width(), decoded.height());
        if decoded.color().bytes_per_pixel() > decoded.color().channel_count() {
            Picture::of(Pixels::new(&decoded.into_rgba16(), size)?, port, dtype, options)
        } else {
            Picture::of(Pixels::new(&decoded.into_rgba8(), size)?, port, dtype, options)
        }
    }

    fn of<T: Level>(pixels: Pixels<'_, T>, port: &Port, dtype: DType, options: Options) -> Result<Picture> {
        let prepared = pixels.prepare(port, dtype, options)?;
        note(format_args!("input {:?}: {}", port.name, prepared.explanation));
        let mut original = RgbImage::new(pixels.size.0, pixels.size.1);
        for (to, from) in original.pixels_mut().zip(pixels.on_white()?.iter()) {
            to.0 = [0, 1, 2].map(|channel| u8::from_wide(from[channel].wide()));
        }
        Ok(Picture { original, resized: prepared.resized, tensor: prepared.tensor })
    }
}
