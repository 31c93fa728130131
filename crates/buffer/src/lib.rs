//! Data types, typed buffers, casts and quantization.
//!
//! Internal to Tensorite: depend on the `tensorite` crate, which re-exports these types.

#[cfg(target_endian = "big")]
compile_error!("Tensorite runs on little-endian processors only");

mod access;
mod budget;
mod buffer;
mod cast;
mod dtype;
mod element;
mod error;
mod limits;
mod minifloat;
mod quantize;
mod scalar;
mod storage;
mod strings;
mod view;

pub use budget::{Budget, Charge, afford};
pub use buffer::{Buffer, ByteOrder};
pub use cast::{CastMode, cast_bytes, cast_bytes_as_java};
pub use dtype::DType;
pub use element::Element;
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use limits::Limits;
pub use minifloat::{F8E4M3, F8E5M2};
pub use num_complex::{Complex32, Complex64};
pub use quantize::{Quantization, dequantize_bytes, quantize_bytes};
pub use scalar::Scalar;
pub use storage::{HUGE_BYTES, KeepAlive, free_spare_blocks, live_bytes};
pub use strings::Strings;
pub use view::{View, ViewMut};
