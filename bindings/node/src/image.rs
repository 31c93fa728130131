//! Decodes image files.

use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;
use tensorite::io::picture::{self, Samples};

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
