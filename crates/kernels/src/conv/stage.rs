//! Presents an image to the GEMM, which reads windows at fixed offsets and knows nothing of padding.

use std::ops::Range;

use tensorite_cpu::{Isa, dispatch};

use crate::image::Geometry;
use crate::matmul::encoding::{Encoding, reencode};
use crate::matmul::tile::{STEP, WHOLE_TILES, Windows};
use crate::memory::{product, whole_lines};

pub(super) struct Stager {
    isa: Isa,
    pub geometry: Geometry,
    /// How the input tensor is stored, and how the kernel reads it.
    pub stored: Encoding,
    pub reads: Encoding,
    /// Whether rows are first copied: to pad them, to reencode them, or because whole steps overrun them.
    staged: bool,
}

impl Stager {
    /// `stretch` is the length of a window's contiguous pieces.
    pub fn new(isa: Isa, geometry: Geometry, stored: Encoding, reads: Encoding, stretch: usize) -> Stager {
        let overruns = !(stretch * reads.bytes()).is_multiple_of(STEP);
        let staged = geometry.is_padded(0) || geometry.is_padded(1) || stored != reads || overruns;
        Stager { isa, geometry, stored, reads, staged }
    }

    pub fn floats(isa: Isa, geometry: Geometry) -> Stager {
        Stager::new(isa, geometry, Encoding::Float, Encoding::Float, 1)
    }

    /// The pixels in a row as the kernel reads it.
    pub fn row_pixels(g: &Geometry) -> usize {
        if g.is_padded(1) { g.reach(1, g.output[1]) } else { g.input[1] }
    }

    /// The output rows whose input takes about `bytes`, but enough to fill tiles and to outweigh the rows that bands share.
    pub fn band_rows(&self, bytes: usize) -> usize {
        let g = &self.geometry;
        let fewest = (2 * WHOLE_TILES).div_ceil(g.output[1]).max(2 * g.span(0).saturating_sub(g.stride[0]));
        let rows = (bytes / self.row_bytes() / g.stride[0]).max(fewest);
        if g.output[1] == 1 { rows.next_multiple_of(WHOLE_TILES) } else { rows }.min(g.output[0])
    }

    /// The bytes of an input row as the tile reads it.
    fn row_bytes(&self) -> usize {
        product([Stager::row_pixels(&self.geometry), self.geometry.in_channels, self.reads.bytes()])
    }

    /// The scratch that [`Stager::stage`] needs for this many output rows. It saturates.
    pub fn scratch_bytes(&self, rows: usize) -> usize {
        let bytes = || self.geometry.reach(0, rows).saturating_mul(self.row_bytes());
        if self.staged { whole_lines(bytes().saturating_add(STEP)) } else { 0 }
    }

    /// The windows of some output rows of one image, whose data is copied to `scratch` if it has to be.
    pub fn stage(&self, image: &[u8], rows: &Range<usize>, zero_u8: u8, scratch: &mut [u8]) -> Windows {
        let g = &self.geometry;
        let (row_bytes, pixel_bytes) = (self.row_bytes(), g.in_channels * self.reads.bytes());
        let windows = |first| Windows::in_rows(first, g.stride[1] * pixel_bytes, g.output[1], g.stride[0] * row_bytes);
        if !self.staged {
            return windows(image[rows.start * g.stride[0] * row_bytes..].as_ptr());
        }
        let (real, total) = (g.input_rows(rows), g.reach(0, rows.len()));
        let above = g.padding[0].saturating_sub(rows.start * g.stride[0]).min(total);
        let (top, rest) = scratch[..total * row_bytes].split_at_mut(above * row_bytes);
        let (middle, bottom) = rest.split_at_mut(real.len() * row_bytes);
        let image_row = g.input[1] * g.in_channels * self.stored.bytes();
        let source = &image[real.start * image_row..real.end * image_row];
        dispatch!(self.isa, _ => {
            self.reads.fill_zero(top, zero_u8);
            self.reads.fill_zero(bottom, zero_u8);
            if g.is_padded(1) {
                let row_pixels = Stager::row_pixels(g);
                let before = g.padding[1].min(row_pixels);
                let pixels = g.input[1].min(row_pixels - before);
                for (from, to) in source.chunks_exact(image_row).zip(middle.chunks_exact_mut(row_bytes)) {
                    let (left, rest) = to.split_at_mut(before * pixel_bytes);
                    let (inside, right) = rest.split_at_mut(pixels * pixel_bytes);
                    self.reads.fill_zero(left, zero_u8);
                    reencode(&from[..pixels * g.in_channels * self.stored.bytes()], self.stored, inside, self.reads);
                    self.reads.fill_zero(right, zero_u8);
                }
            } else {
                reencode(source, self.stored, middle, self.reads);
            }
        });
        windows(scratch.as_ptr())
    }
}
