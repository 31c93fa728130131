//! The GEMM microkernel, a register tile: a few pixels times a few vectors of output channels.

pub(crate) mod fast_inner;
mod job;
#[cfg(target_arch = "aarch64")]
mod octets;
mod steps;

use std::ops::Range;

use tensorite_cpu::{Isa, Simd};

use super::dot::{self, Dot, FromDot, Storage};
use super::requantize::TileOutput;
use crate::memory::opaque;
pub(crate) use job::{GemmJob, Run, Units, Windows};

/// A number of pixels that every tile's height divides, but for the fast inner product's.
pub(crate) const WHOLE_TILES: usize = 24;

/// Bytes of activations in one step.
pub(crate) const STEP: usize = 4;

/// A way to multiply in registers.
trait Tile: Copy + Send + Sync + 'static {
    type Simd: Simd;
    /// Whether the sums are floats, which need no scaling.
    const FLOAT: bool;
    /// The registers that a product needs besides its operands.
    const TEMPORARIES: usize;
    /// With 32 registers, the pixels in a tile that is one to four vectors wide: 4, 6 or 8.
    const HEIGHTS: [usize; 4];

    fn simd(self) -> Self::Simd;

    /// Runs `body` compiled for the instructions that the product needs.
    fn enter(self, body: impl FnOnce());

    /// The sums of the next `rows` pixels of `job`, as floats. The last pixel is repeated to make up `ROWS`.
    ///
    /// # Safety
    /// As [`Microkernel::multiply`].
    unsafe fn sums<const ROWS: usize, const VECTORS: usize>(
        self,
        job: &mut GemmJob<'_>,
        rows: usize,
    ) -> [[Floats<Self>; VECTORS]; ROWS];
}

type Floats<T> = <<T as Tile>::Simd as Simd>::F;

/// The tiles of every size for one way to multiply.
pub(crate) trait Microkernel: Send + Sync {
    fn lanes(&self) -> usize;

    /// The number of panels for this many vectors of output channels.
    fn panels(&self, vectors: usize) -> usize;

    /// Whether a lone pixel should take two panels of two vectors at once, to have enough sums in flight.
    fn joins_panels(&self) -> bool;

    /// Computes the next `pixels` pixels of `job`.
    ///
    /// # Safety
    /// Every run of those windows is readable, and the job's other pointers are valid as their docs say.
    unsafe fn multiply(&self, job: &mut GemmJob<'_>, pixels: usize);
}

impl FromDot for Box<dyn Microkernel> {
    fn from_dot<D: Dot>(dot: D) -> Self {
        Box::new(dot)
    }
}

pub(crate) fn float_microkernel(isa: Isa) -> Box<dyn Microkernel> {
    dot::of_floats(isa)
}

pub(crate) fn integer_microkernel(isa: Isa, storage: Storage) -> Box<dyn Microkernel> {
    #[cfg(target_arch = "aarch64")]
    if storage == Storage::Octets {
        return Box::new(octets::Octets::new(isa));
    }
    dot::of_integers(isa, storage)
}

/// Splits each group's output channels into panels of nearly equal width.
pub(crate) fn split_channels(channels: usize, groups: usize, microkernel: &dyn Microkernel) -> Vec<Range<usize>> {
    let (per_group, lanes) = (channels / groups, microkernel.lanes());
    let vectors = per_group.div_ceil(lanes);
    let count = microkernel.panels(vectors);
    let edge = move |panel: usize| ((vectors * panel).div_ceil(count) * lanes).min(per_group);
    let of_group =
        |group| (0..count).map(move |panel| group * per_group + edge(panel)..group * per_group + edge(panel + 1));
    (0..groups).flat_map(of_group).collect()
}

/// With 32 registers, the most vectors in a tile. Four would leave the fast inner product too few pixels for each weight.
const fn widest<T: Tile>() -> usize {
    if T::FLOAT && !has_three_wide::<T>() { 3 } else { 4 }
}

/// With 16 registers, whether a tile can be three vectors wide.
const fn has_three_wide<T: Tile>() -> bool {
    T::FLOAT && T::TEMPORARIES <= 2
}

impl<T: Tile> Microkernel for T {
    fn lanes(&self) -> usize {
        T::Simd::LANES
    }

    fn joins_panels(&self) -> bool {
        T::Simd::REGISTERS < 32
    }

    fn panels(&self, vectors: usize) -> usize {
        match (T::Simd::REGISTERS == 32, has_three_wide::<T>()) {
            (true, _) => vectors.div_ceil(widest::<T>()),
            // An odd vector joins a panel, since alone it would need a load for each product.
            (_, true) => (vectors / 2).max(1),
            _ => vectors.div_ceil(2),
        }
    }

    unsafe fn multiply(&self, job: &mut GemmJob<'_>, pixels: usize) {
        let (tile, vectors) = (*self, job.channels.div_ceil(T::Simd::LANES));
        // SAFETY: as the caller vouches. Tiles leave registers for weights, activations and partial products.
        unsafe {
            if const { T::Simd::REGISTERS == 32 } {
                match vectors {
                    1 => cover_tallest::<T, 1>(tile, job, pixels),
                    2 => cover_tallest::<T, 2>(tile, job, pixels),
                    3 => cover_tallest::<T, 3>(tile, job, pixels),
                    _ if const { widest::<T>() == 4 } => cover_tallest::<T, 4>(tile, job, pixels),
                    _ => unreachable!("no panel is that wide"),
                }
            } else if vectors == 1 {
                cover::<T, 1, 8, 4>(tile, job, pixels);
            } else if vectors == 4 {
                tiles::<T, 1, 4>(tile, job, pixels);
            } else if const { has_three_wide::<T>() } {
                match vectors {
                    2 => cover::<T, 2, 6, 3>(tile, job, pixels),
                    _ => cover::<T, 3, 3, 2>(tile, job, pixels),
                }
            } else if const { T::FLOAT } {
                cover::<T, 2, 5, 3>(tile, job, pixels);
            } else if const { T::TEMPORARIES <= 1 } {
                cover::<T, 2, 6, 3>(tile, job, pixels);
            } else {
                cover::<T, 2, 4, 2>(tile, job, pixels);
            }
        }
    }
}

/// As [`cover`], with the height from [`Tile::HEIGHTS`].
#[inline(always)]
unsafe fn cover_tallest<T: Tile, const VECTORS: usize>(tile: T, job: &mut GemmJob<'_>, pixels: usize) {
    // SAFETY: as the caller vouches.
    unsafe {
        if const { T::HEIGHTS[VECTORS - 1] == 8 } {
            cover::<T, VECTORS, 8, 4>(tile, job, pixels);
        } else if const { T::HEIGHTS[VECTORS - 1] == 6 } {
            cover::<T, VECTORS, 6, 3>(tile, job, pixels);
        } else {
            cover::<T, VECTORS, 4, 2>(tile, job, pixels);
        }
    }
}

/// Covers the pixels with tall tiles, and what is left with the shortest that will do.
#[inline(always)]
unsafe fn cover<T: Tile, const VECTORS: usize, const TALL: usize, const SHORT: usize>(
    tile: T,
    job: &mut GemmJob<'_>,
    pixels: usize,
) {
    let left = Some(pixels % TALL).filter(|&left| left <= SHORT).unwrap_or(0);
    // SAFETY: as the caller vouches.
    unsafe {
        if pixels > left {
            tiles::<T, TALL, VECTORS>(tile, job, pixels - left);
        }
        match left {
            0 => {}
            1 => tiles::<T, 1, VECTORS>(tile, job, 1),
            _ => tiles::<T, SHORT, VECTORS>(tile, job, left),
        }
    }
}

#[inline(always)]
unsafe fn tiles<T: Tile, const ROWS: usize, const VECTORS: usize>(tile: T, job: &mut GemmJob<'_>, mut pixels: usize) {
    tile.enter(
        #[inline(always)]
        move || {
            while pixels > 0 {
                let rows = pixels.min(ROWS);
                // SAFETY: as the caller vouches.
                unsafe {
                    let mut sums = tile.sums::<ROWS, VECTORS>(job, rows);
                    finish::<T, ROWS, VECTORS>(tile.simd(), job, &mut sums, rows);
                }
                pixels -= rows;
            }
        },
    );
}

#[inline(always)]
unsafe fn finish<T: Tile, const ROWS: usize, const VECTORS: usize>(
    simd: T::Simd,
    job: &mut GemmJob<'_>,
    sums: &mut [[Floats<T>; VECTORS]; ROWS],
    rows: usize,
) {
    let lanes = T::Simd::LANES;
    let last = (VECTORS - 1) * lanes;
    let (output, stride, tail) = (job.output, job.output_stride, job.channels - last);
    job.output = output.wrapping_add(rows * stride);
    // SAFETY: as the caller vouches; rows past `rows` and lanes past the channels are left alone.
    unsafe {
        match &mut job.units {
            _ if const { T::FLOAT } => {}
            Units::Real => {}
            Units::Hybrid(rescaler, scales) => {
                rescaler.apply(simd, sums, job.first, scales);
                *scales = &scales[rows.min(scales.len() - 1)..];
            }
            &mut Units::Quantized(requantizer, encoding) => {
                let spot = TileOutput { start: output, stride, encoding, pixels: rows, last_lanes: tail };
                return requantizer.write(simd, sums, job.first, spot);
            }
        }
        if const { T::FLOAT && T::Simd::FUSED && ROWS * VECTORS >= 8 }
            && rows == ROWS
            && job.residual_channels == VECTORS * lanes
        {
            for row in sums.iter_mut() {
                for (vector, sum) in row.iter_mut().enumerate() {
                    *sum = simd.add(*sum, simd.load(job.residual.add(vector * lanes)));
                }
                job.residual = job.residual.wrapping_add(job.residual_stride);
            }
        } else if job.residual_channels > 0 {
            unroll!(vector < VECTORS, among [0 1 2 3] => {
                let count = job.residual_channels.saturating_sub(vector * lanes).min(lanes);
                unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
                    let from = job.residual.wrapping_add(row.min(rows - 1) * job.residual_stride + vector * lanes);
                    sums[row][vector] = simd.add(sums[row][vector], simd.load_first(from, count));
                });
            });
            job.residual = job.residual.wrapping_add(rows * job.residual_stride);
        }
        job.epilogue.apply(simd, sums, job.first);
        // A shallow tile is bound by the instructions around its products, and nearly all tiles are whole.
        if const { T::FLOAT && T::Simd::FUSED && ROWS * VECTORS >= 8 } && rows == ROWS && tail == lanes {
            let mut to = output;
            for row in sums {
                for (vector, &sum) in row.iter().enumerate() {
                    simd.store(to.cast::<f32>().add(vector * lanes), sum);
                }
                to = to.with_addr(opaque(to.addr() + stride));
            }
            return;
        }
        unroll!(row < ROWS, among [0 1 2 3 4 5 6 7] => {
            if row < rows {
                let to = output.add(row * stride).cast::<f32>();
                for (vector, &sum) in sums[row][..VECTORS - 1].iter().enumerate() {
                    simd.store(to.add(vector * lanes), sum);
                }
                simd.store_first(to.add(last), sums[row][VECTORS - 1], tail);
            }
        });
    }
}
