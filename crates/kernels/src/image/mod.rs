//! Pooling and resizing of NHWC images.

mod geometry;
mod pixel;
mod pool;
mod resize;

pub use geometry::Geometry;
pub use pixel::Pixel;
pub use pool::pool;
pub use resize::{Resize, Sampling};
