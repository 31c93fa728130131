//! Pictures and sound as a model's inputs, and its outputs as classes, boxes, keypoints and masks. The command, Python
//! and the browser share it.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![forbid(unsafe_code)]

#[cfg(feature = "files")]
pub mod files;
mod findings;
mod frame;
mod labels;
pub mod picture;
mod port;
mod resize;

use std::io::Read;
use std::path::Path;

pub use findings::*;
pub use frame::{Fit, Frame};
pub use labels::LabelFile;
pub use port::{Port, encode, real_data, reals};
pub use strum::VariantNames as Choices;
use tensorite::{Error, Result};

/// The choice that `text` names, in either case. The error lists them all.
pub fn choice<T: std::str::FromStr + Choices>(text: &str) -> Result<T> {
    let unknown = |_| Error::invalid(format_args!("{text:?} is not one of {}", T::VARIANTS.join(", ")));
    text.trim().to_lowercase().parse().map_err(unknown)
}

/// A whole file, within the limit on memory.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    // Opening a pipe with no writer would wait forever.
    let found = path.metadata()?;
    tensorite_graph::ensure!(found.is_file(), "it is not a regular file");
    tensorite::io::afford(found.len().try_into().unwrap_or(usize::MAX), 1)?;
    let mut bytes = Vec::with_capacity(found.len() as usize);
    std::fs::File::open(path)?.take(found.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}
