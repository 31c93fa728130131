//! Decodes and encodes image files.

use napi::bindgen_prelude::{Uint8Array, Uint8ArraySlice};
use napi_derive::napi;
use tensorite::io::picture::{self, Encoding, Samples};

use crate::backend::Stored;
use crate::error::thrown;

/// `int32` samples as `[height, width, channels]`, after an axis of frames if `animated` is set and this is a GIF.
/// With 0 channels the file decides.
#[napi(catch_unwind)]
pub fn decode_image(bytes: Uint8ArraySlice, channels: u32, sixteen_bits: bool, animated: bool) -> napi::Result<Stored> {
    picture::decode(&bytes, Samples { channels: channels as usize, sixteen_bits, animated })
        .and_then(|picture| Ok(Stored::new(picture.load()?, picture.shape())))
        .map_err(|cause| thrown(format_args!("cannot decode the image: {cause}")))
}

fn encode(samples: &[u8], shape: &[u32], encoding: Encoding) -> napi::Result<Uint8Array> {
    let file = picture::encode(samples, shape, encoding);
    file.map(Uint8Array::new).map_err(|cause| thrown(format_args!("cannot encode the image: {cause}")))
}

#[napi(catch_unwind)]
pub fn encode_png(samples: Uint8ArraySlice, shape: Vec<u32>, compression: i32) -> napi::Result<Uint8Array> {
    encode(&samples, &shape, Encoding::Png { compression })
}

#[napi(catch_unwind)]
pub fn encode_jpeg(
    samples: Uint8ArraySlice,
    shape: Vec<u32>,
    quality: i32,
    density: (u16, u16),
    per_centimetre: bool,
) -> napi::Result<Uint8Array> {
    encode(&samples, &shape, Encoding::Jpeg { quality, density, per_centimetre })
}
