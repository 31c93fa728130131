//! Decoding pictures to the samples that TensorFlow's `decode_image` gives, and encoding such samples.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{
    AnimationDecoder, DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageFormat,
    ImageReader, Limits,
};
use tensorite_buffer::{Buffer, DType};

use crate::error::bail;
use crate::{Entry, Error, Result};

/// The most samples in one picture, or in all the frames of an animation.
const MAX_SAMPLES: usize = 1 << 28;

/// What to decode a picture to.
#[derive(Clone, Copy, Debug)]
pub struct Samples {
    /// 1 for grey, 2 for grey and alpha, 3 for RGB and 4 for RGBA. With 0 the file decides.
    pub channels: usize,
    /// Whether samples run to 65535 and not to 255.
    pub sixteen_bits: bool,
    /// Whether a GIF gives all its frames, along a first axis.
    pub animated: bool,
}

impl From<ImageError> for Error {
    fn from(error: ImageError) -> Error {
        Error::new(error)
    }
}

/// `int32` samples as `[height, width, channels]`.
pub fn decode(bytes: &[u8], wanted: Samples) -> Result<Entry> {
    let format = image::guess_format(bytes)?;
    if format == ImageFormat::Jpeg && !jpeg_ends(bytes) {
        bail!("the JPEG file is cut short");
    }
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (is_gif, (width, height)) = (format == ImageFormat::Gif, decoder.dimensions());
    let own = if is_gif { 3 } else { decoder.color_type().channel_count().into() };
    let wanted = Samples { channels: if wanted.channels == 0 { own } else { wanted.channels }, ..wanted };
    let (mut shape, mut samples) = (vec![height as usize, width as usize, wanted.channels], Vec::new());
    check_size(&shape)?;
    if is_gif && wanted.animated {
        let mut animation = GifDecoder::new(Cursor::new(bytes))?;
        animation.set_limits(Limits::default())?;
        shape.insert(0, 0);
        for frame in animation.into_frames() {
            shape[0] += 1;
            check_size(&shape)?;
            samples.extend(samples_of(frame?.into_buffer().into(), wanted, format));
        }
    } else {
        samples = samples_of(DynamicImage::from_decoder(decoder)?, wanted, format);
    }
    Entry::new("", shape, Buffer::from_slice(DType::I32, &samples)?)
}

/// A file format with its settings, which are TensorFlow's.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Encoding {
    /// The compression is zlib's level, or -1 for its default.
    Png { compression: i32 },
    /// The quality runs to 100, and the density is in pixels to an inch unless `per_centimetre` is set.
    Jpeg { quality: i32, density: (u16, u16), per_centimetre: bool },
}

/// The file for 8-bit samples of shape `[height, width, channels]`.
pub fn encode(samples: &[u8], shape: &[u32], encoding: Encoding) -> Result<Vec<u8>> {
    let count = shape.iter().map(|&size| size as usize).fold(1, usize::saturating_mul);
    let (&[height, width, channels], true) = (shape, count == samples.len() && count > 0) else {
        bail!("{} samples of shape {shape:?} are no picture", samples.len());
    };
    let colour = match (channels, encoding) {
        (1, _) => ExtendedColorType::L8,
        (3, _) => ExtendedColorType::Rgb8,
        (2, Encoding::Png { .. }) => ExtendedColorType::La8,
        (4, Encoding::Png { .. }) => ExtendedColorType::Rgba8,
        _ => bail!("it has {channels} channels, but a JPEG has 1 or 3, and a PNG 1 to 4"),
    };
    let mut file = Vec::new();
    match encoding {
        Encoding::Png { compression } => {
            let compression = match compression {
                -1 => CompressionType::Default,
                0 => CompressionType::Uncompressed,
                1..=9 => CompressionType::Level(compression as u8),
                _ => bail!("the compression must be from -1 to 9, but is {compression}"),
            };
            PngEncoder::new_with_quality(&mut file, compression, FilterType::Adaptive)
                .write_image(samples, width, height, colour)?;
        }
        Encoding::Jpeg { quality: quality @ 0..=100, density, per_centimetre } => {
            let unit = if per_centimetre { PixelDensityUnit::Centimeters } else { PixelDensityUnit::Inches };
            let mut encoder = JpegEncoder::new_with_quality(&mut file, quality as u8);
            encoder.set_pixel_density(PixelDensity { density, unit });
            encoder.write_image(samples, width, height, colour)?;
        }
        Encoding::Jpeg { quality, .. } => bail!("the quality must be from 0 to 100, but is {quality}"),
    }
    Ok(file)
}

fn check_size(shape: &[usize]) -> Result<()> {
    if shape.iter().copied().fold(1, usize::saturating_mul) > MAX_SAMPLES {
        return Err(Error::limit(format_args!("shape {shape:?} is past the limit of {MAX_SAMPLES} samples")));
    }
    Ok(())
}

fn samples_of(picture: DynamicImage, wanted: Samples, format: ImageFormat) -> Vec<u16> {
    let colour = picture.color();
    let is_deep = colour.bytes_per_pixel() > colour.channel_count();
    let to_grey = wanted.channels < 3 && colour.has_color();
    let stored = wanted.channels + if to_grey { 2 } else { 0 };
    let widen = |bytes: Vec<u8>| bytes.into_iter().map(u16::from).collect();
    let mut samples: Vec<u16> = match (stored, is_deep) {
        (1, false) => widen(picture.into_luma8().into_raw()),
        (2, false) => widen(picture.into_luma_alpha8().into_raw()),
        (3, false) => widen(picture.into_rgb8().into_raw()),
        (_, false) => widen(picture.into_rgba8().into_raw()),
        (1, true) => picture.into_luma16().into_raw(),
        (2, true) => picture.into_luma_alpha16().into_raw(),
        (3, true) => picture.into_rgb16().into_raw(),
        (_, true) => picture.into_rgba16().into_raw(),
    };
    if to_grey {
        // Rec. 601 in libpng's fixed point, which rounds down at 8 bits. JPEG's luma is rounded to the nearest.
        let half = if format == ImageFormat::Png && !is_deep { 0 } else { 1 << 14 };
        let weigh = |(&sample, weight): (&u16, u32)| u32::from(sample) * weight;
        let grey = |pixel: &[u16]| (pixel.iter().zip([9797, 19234, 3737]).map(weigh).sum::<u32>() + half) >> 15;
        let pixels = samples.chunks_exact(stored);
        samples = pixels.flat_map(|pixel| [grey(pixel) as u16].into_iter().chain(pixel.get(3).copied())).collect();
    }
    match (is_deep, wanted.sixteen_bits) {
        (true, false) => samples.iter_mut().for_each(|sample| *sample >>= 8),
        (false, true) => samples.iter_mut().for_each(|sample| *sample *= 257),
        _ => {}
    }
    samples
}

/// Whether the end marker follows the start of the pixels. The decoder would fill what is missing with grey.
pub fn jpeg_ends(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    // Segments are skipped whole, since a thumbnail has an end marker too.
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let &[0xff, marker, high, low, ..] = rest
        && marker != START_OF_SCAN
    {
        let length = if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    rest.windows(2).rev().any(|pair| pair == [0xff, 0xd9])
}
