//! The inputs of a few neighbouring outputs.

/// A patch of padded input, which is as many pixels high and wide as there are points.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub start: *const f32,
    /// Floats from one row to the next, and from one pixel to the next.
    pub row_len: usize,
    pub channels: usize,
    /// The row and column of its first output.
    pub corner: [usize; 2],
    /// The rows and columns of its outputs that lie within the image.
    pub outputs: [usize; 2],
}

impl Patch {
    #[inline(always)]
    pub fn pixel(&self, y: usize, x: usize) -> *const f32 {
        self.start.wrapping_add(y * self.row_len + x * self.channels)
    }
}

/// The first channel of each vector that covers `channels`, the last overlapping the one before.
#[inline(always)]
pub(super) fn vectors(channels: usize, lanes: usize) -> impl Iterator<Item = usize> {
    (0..channels.div_ceil(lanes)).map(move |vector| (vector * lanes).min(channels - lanes))
}
