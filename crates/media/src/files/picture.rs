//! A picture file, decoded for an input.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use tensorite::io::picture::jpeg_ends;
use tensorite::{DType, Error, Result, Tensor};
use tensorite_graph::{bail, ensure};

use super::guarded;
use crate::Port;
use crate::picture::{Level, Options, Pixels, Prepared};

pub struct Picture {
    /// Upright, and without transparency.
    pub original: RgbImage,
    pub prepared: Prepared,
}

fn explain(fault: ImageError) -> Error {
    match fault {
        ImageError::Unsupported(what) => {
            Error::unsupported(format_args!("it cannot be read, so save it as PNG, or floats as .npy: {what}"))
        }
        fault => Error::invalid(fault),
    }
}

fn decode(bytes: &[u8]) -> Result<DynamicImage> {
    let Some(format) = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled) else {
        bail!(
            "this is not a JPEG, PNG, BMP, GIF, WebP, TIFF or PNM picture, a sound file or a tensor file such as .npy"
        )
    };
    ensure!(format != ImageFormat::Jpeg || jpeg_ends(bytes), "the JPEG file is cut short; download or save it again");
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(explain)?;
    let (width, height) = decoder.dimensions();
    let fits = Limits::default().reserve(decoder.total_bytes()).is_ok();
    ensure!(fits && width > 0 && height > 0, "a picture of {width}x{height} is empty or over the limit of 512 MiB");
    // It is decoded, turned, and copied without its transparency.
    tensorite::io::afford(
        width as usize * height as usize,
        16 + 2 * usize::from(decoder.color_type().bytes_per_pixel()),
    )?;
    let orientation = decoder.orientation().map_err(Error::invalid)?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(explain)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

impl Picture {
    pub fn decode(bytes: &[u8], port: &Port, options: Options) -> Result<Picture> {
        let decoded = guarded(|| decode(bytes))?;
        let (size, colour) = ([decoded.width(), decoded.height()], decoded.color());
        match colour.bytes_per_pixel() / colour.channel_count() {
            1 => Picture::of(Pixels::new(&decoded.into_rgba8(), size)?, port, options),
            2 => Picture::of(Pixels::new(&decoded.into_rgba16(), size)?, port, options),
            _ => bail!("its samples are floats, which have no black or white; save them as a tensor file such as .npy"),
        }
    }

    /// From levels of 8 or 16 bits, as `[height, width]` or with 1 to 4 channels after those.
    pub fn from_levels(levels: &Tensor, port: &Port, options: Options) -> Result<Picture> {
        fn widened<T: Level>(levels: &[T], channels: usize) -> Vec<T> {
            let pixel = |own: &[T]| {
                let alpha = if channels.is_multiple_of(2) { own[channels - 1] } else { T::from_wide(u16::MAX) };
                if channels < 3 { [own[0], own[0], own[0], alpha] } else { [own[0], own[1], own[2], alpha] }
            };
            levels.chunks(channels).flat_map(pixel).collect()
        }
        let (dtype, shape) = (levels.dtype(), levels.shape());
        let refusal = || {
            Error::invalid(format_args!(
                "a picture is uint8 or uint16 [height, width, channels], not {dtype} {shape:?}"
            ))
        };
        let (size, channels) = match *shape {
            [height, width] => ([width, height], 1),
            [height, width, channels @ 1..=4] => ([width, height], channels),
            _ => return Err(refusal()),
        };
        let size = size.map(|len| u32::try_from(len).unwrap_or(0));
        match dtype {
            DType::U8 => Picture::of(Pixels::new(&widened(levels.as_slice::<u8>()?, channels), size)?, port, options),
            DType::U16 => Picture::of(Pixels::new(&widened(levels.as_slice::<u16>()?, channels), size)?, port, options),
            _ => Err(refusal()),
        }
    }

    fn of<T: Level>(pixels: Pixels<'_, T>, port: &Port, options: Options) -> Result<Picture> {
        let prepared = pixels.prepare(port, options)?;
        let mut original = RgbImage::new(pixels.size[0], pixels.size[1]);
        for (to, from) in original.pixels_mut().zip(pixels.on_white()?.iter()) {
            to.0 = [0, 1, 2].map(|channel| u8::from_wide(from[channel].wide()));
        }
        Ok(Picture { original, prepared })
    }
}
