//! What the fuzz targets share. docs/safety.md says how to run them.

pub mod files;
#[cfg(feature = "models")]
pub mod json;
#[cfg(feature = "models")]
pub mod media;
#[cfg(feature = "models")]
pub mod models;

/// A TF.js input is its JSON, a zero byte, and its weights.
pub fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.iter().position(|&byte| byte == 0).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}
