//! Buffers, casts and quantization against naive references.

mod buffers;
mod casts;
mod quantization;
mod reference;
