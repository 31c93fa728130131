//! Decodes image files.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, Limits};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;
use tensorite::{Buffer, DType};

use crate::store::Stored;
use crate::thrown;

/// The most samples in one image, or in all the frames of an animation.
const MAX_SAMPLES: usize = 1 << 28;

/// `int32` samples as `[height, width, channels]`, after an axis of frames if `animated` is set and this is a GIF.
/// With 0 channels the file decides.
#[napi(catch_unwind)]
pub fn decode_image(bytes: Uint8ArraySlice, channels: u32, animated: bool) -> napi::Result<Stored> {
    decode(&bytes, channels as usize, animated)
        .map_err(|cause| thrown(format_args!("cannot decode the image: {cause}")))
}

fn decode(bytes: &[u8], channels: usize, animated: bool) -> Result<Stored, Box<dyn std::error::Error>> {
    let is_gif = image::guess_format(bytes)? == ImageFormat::Gif;
    let frames: Box<dyn Iterator<Item = _>> = if is_gif && animated {
        let mut decoder = GifDecoder::new(Cursor::new(bytes))?;
        decoder.set_limits(Limits::default())?;
        Box::new(decoder.into_frames().map(|frame| frame.map(|frame| DynamicImage::from(frame.into_buffer()))))
    } else {
        Box::new(std::iter::once(image::load_from_memory(bytes)))
    };
    let (mut samples, mut shape) = (Vec::new(), [0; 4]);
    for frame in frames {
        let frame = frame?;
        let own = if is_gif { 3 } else { frame.color().channel_count().into() };
        shape =
            [shape[0] + 1, frame.height() as usize, frame.width() as usize, if channels == 0 { own } else { channels }];
        if shape.iter().product::<usize>() > MAX_SAMPLES {
            return Err(format!("shape {shape:?} is past the limit of {MAX_SAMPLES} samples").into());
        }
        samples.extend(match shape[3] {
            1 => frame.into_luma8().into_raw(),
            2 => frame.into_luma_alpha8().into_raw(),
            3 => frame.into_rgb8().into_raw(),
            _ => frame.into_rgba8().into_raw(),
        });
    }
    Ok(Stored::new(Buffer::from_slice(DType::I32, &samples)?, &shape[usize::from(!(is_gif && animated))..]))
}
