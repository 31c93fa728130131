//! Buffers, casts and quantization against naive references.

mod buffers;
mod casts;
#[path = "../../../kernels/tests/it/guarded.rs"]
mod guarded;
mod quantization;
mod reference;
