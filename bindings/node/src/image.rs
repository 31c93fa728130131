//! Decodes image files.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;
use tensorite::{Buffer, DType};

use crate::store::Stored;
use crate::thrown;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The most samples in one image, or in all the frames of an animation.
const MAX_SAMPLES: usize = 1 << 28;

/// `int32` samples as `[height, width, channels]`, after an axis of frames if `animated` is set and this is a GIF.
/// With 0 channels the file decides.
#[napi(catch_unwind)]
pub fn decode_image(bytes: Uint8ArraySlice, channels: u32, animated: bool) -> napi::Result<Stored> {
    decode(&bytes, channels as usize, animated)
        .map_err(|cause| thrown(format_args!("cannot decode the image: {cause}")))
}

fn decode(bytes: &[u8], channels: usize, animated: bool) -> Result<Stored> {
    let format = image::guess_format(bytes)?;
    if format == ImageFormat::Jpeg && !tensorite_formats::jpeg_ends(bytes) {
        return Err("the JPEG file is cut short".into());
    }
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (is_gif, (width, height)) = (format == ImageFormat::Gif, decoder.dimensions());
    let own = if is_gif { 3 } else { decoder.color_type().channel_count().into() };
    let mut shape = [1, height as usize, width as usize, if channels == 0 { own } else { channels }];
    check_size(shape)?;
    if !(is_gif && animated) {
        return stored(&samples_of(DynamicImage::from_decoder(decoder)?, shape[3]), &shape[1..]);
    }
    let (mut animation, mut samples) = (GifDecoder::new(Cursor::new(bytes))?, Vec::new());
    animation.set_limits(Limits::default())?;
    shape[0] = 0;
    for frame in animation.into_frames() {
        shape[0] += 1;
        check_size(shape)?;
        samples.extend(samples_of(frame?.into_buffer().into(), shape[3]));
    }
    stored(&samples, &shape)
}

fn check_size(shape: [usize; 4]) -> Result<()> {
    if shape.into_iter().fold(1, usize::saturating_mul) > MAX_SAMPLES {
        return Err(format!("shape {shape:?} is past the limit of {MAX_SAMPLES} samples").into());
    }
    Ok(())
}

fn samples_of(image: DynamicImage, channels: usize) -> Vec<u8> {
    match channels {
        1 => image.into_luma8().into_raw(),
        2 => image.into_luma_alpha8().into_raw(),
        3 => image.into_rgb8().into_raw(),
        _ => image.into_rgba8().into_raw(),
    }
}

fn stored(samples: &[u8], shape: &[usize]) -> Result<Stored> {
    Ok(Stored::new(Buffer::from_slice(DType::I32, samples)?, shape))
}
