//! Pooling and resizing of NHWC images.

mod col2im;
mod geometry;
mod pixel;
mod pool;
mod resize;

pub use col2im::Patches;
pub use geometry::Geometry;
pub use pixel::Pixel;
pub use pool::pool;
pub use resize::{Resize, Sampling};
