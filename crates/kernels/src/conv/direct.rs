//! Runs one layer as a GEMM: bands of rows that fit the cache, shared among threads.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tensorite_cpu::{Isa, Pool};

use super::layer::{Layer, Numbers};
use super::prepared::{Convolution, Extents};
use super::product::{Product, Target};
use super::widened::widened;
use crate::image::Geometry;
use crate::math;
use crate::matmul::encoding::Encoding;
use crate::matmul::hybrid::ItemScale;
use crate::matmul::tile::{WHOLE_TILES, fast_inner};
use crate::parallel::{PARALLEL_WORK, SharedOutput, Shares};
use crate::weights::Refusal;

pub(super) struct Direct {
    isa: Isa,
    pub product: Product,
    /// For inputs with an infinity or a NaN, which the zeros of a [`widened`] product would pass to a neighbour.
    unwidened: Option<Box<Direct>>,
    extents: Extents,
    writes: Encoding,
    band_rows: usize,
    /// The most pixels that are balanced together.
    block_pixels: usize,
    /// One thread's scratch for staging, and in all.
    staging_bytes: usize,
    thread_bytes: usize,
}

impl Direct {
    pub fn new(isa: Isa, layer: &Layer<'_>) -> Result<Direct, Refusal> {
        Direct::with_geometry(isa, layer, layer.geometry.with_most_rows())
    }

    /// `geometry` is the layer's, or another view of it.
    pub fn with_geometry(isa: Isa, layer: &Layer<'_>, geometry: Geometry) -> Result<Direct, Refusal> {
        let plain = || Ok(Direct::of_product(isa, layer, Product::new(isa, layer, geometry)?));
        let Some(product) = widened(isa, layer, geometry)? else { return plain() };
        let unwidened = matches!(layer.numbers, Numbers::Float { .. }).then(|| plain().map(Box::new)).transpose()?;
        Ok(Direct { unwidened, ..Direct::of_product(isa, layer, product) })
    }

    fn of_product(isa: Isa, layer: &Layer<'_>, product: Product) -> Direct {
        // Every panel reads the band again, and every band reads the weights again: keep the smaller one near.
        let band_bytes = match product.weight_bytes() {
            ..=0x4000 => 12 << 10,
            bytes if bytes <= isa.l2_bytes() / 4 => 96 << 10,
            _ => isa.l2_bytes() / 8 * 3,
        };
        // Balancing copies a block at a time, so a band need not fit the cache.
        let band_rows = product.input.band_rows(if product.balanced_bytes() > 0 { 4 * band_bytes } else { band_bytes });
        let writes =
            if let Numbers::Quantized { output, .. } = layer.numbers { output.encoding() } else { Encoding::Float };
        let band_pixels = band_rows * product.input.geometry.output[1];
        let block_pixels = match band_bytes.checked_div(product.balanced_bytes()) {
            Some(fit) => {
                let unit = fast_inner::whole_tiles(isa);
                let blocks = (band_pixels / fit.max(2 * unit)).max(1);
                band_pixels.div_ceil(blocks).next_multiple_of(unit).min(band_pixels)
            }
            None => band_pixels,
        };
        let (extents, staging_bytes) = (Extents::of(layer, layer), product.input.scratch_bytes(band_rows));
        let thread_bytes = block_pixels.saturating_mul(product.balanced_bytes()).saturating_add(staging_bytes);
        Direct { isa, product, unwidened: None, extents, writes, band_rows, block_pixels, staging_bytes, thread_bytes }
    }

    /// Runs on an input in the product's stored encoding. `scales` is empty, or has one entry per batch item of the layer.
    ///
    /// # Safety
    /// The slices have the sizes that the layer and [`Convolution::scratch_bytes`] state.
    pub unsafe fn run_scaled(
        &self,
        pool: &Pool,
        [input, residual]: [&[u8]; 2],
        scales: &[ItemScale],
        output: &mut [u8],
        scratch: &mut [u8],
    ) {
        let (product, g) = (&self.product, &self.product.input.geometry);
        let (output, scratch) = (SharedOutput::new(output), Shares::new(scratch, pool));
        let (image_bytes, staging_bytes) =
            (g.input[0] * g.input[1] * g.in_channels * product.input.stored.bytes(), self.staging_bytes);
        let stride = g.out_channels * self.writes.bytes();
        let compute = |rows: Range<usize>, panels: Range<usize>, thread: usize| {
            // SAFETY: each thread has its own part of the scratch.
            let (staging, balanced) = unsafe { scratch.of(thread) }.split_at_mut(staging_bytes);
            for (row, item, band) in g.bands(rows, self.band_rows) {
                let (pixel, pixels) = (row * g.output[1], band.len() * g.output[1]);
                let scales = match scales.len() {
                    0 => scales,
                    count if count == g.batch => &scales[item..=item],
                    _ => &scales[pixel..pixel + pixels],
                };
                let zero_u8 = scales.first().map_or(product.zero_u8, |scale| scale.zero_u8 as u8);
                let image = &input[item * image_bytes..][..image_bytes];
                let mut windows = product.input.stage(image, &band, zero_u8, staging);
                let mut first = pixel;
                while first < pixel + pixels {
                    let count = self.block_pixels.min(pixel + pixels - first);
                    let residual = residual.as_ptr().cast::<f32>().wrapping_add(first * product.residual_channels);
                    let target =
                        Target { start: output.at(first * stride), stride, encoding: self.writes, residual, scales };
                    // SAFETY: the band lies within the output and the residual, and no other task has these rows and
                    // panels. It is several blocks only where balancing moves the windows on.
                    unsafe {
                        let rows = product.balance(&mut windows, count, balanced.as_mut_ptr());
                        product.multiply_panels(panels.clone(), rows, count, target);
                    }
                    first += count;
                }
            }
        };

        let (rows, panels, threads) = (g.batch * g.output[0], product.panels(), pool.threads());
        if threads == 1 || g.multiply_adds().saturating_add(product.weight_bytes()) < PARALLEL_WORK {
            compute(0..rows, 0..panels, 0);
        } else if panels >= threads && (product.weight_bytes() > 4 * input.len() || rows < threads) {
            // The weights outweigh the pixels, so each thread reads only its own.
            let parts = if self.thread_bytes > 0 { threads } else { panels.min(2 * threads) };
            pool.run(parts, &|part, thread| {
                compute(0..rows, panels * part / parts..panels * (part + 1) / parts, thread)
            });
        } else {
            let unit = if g.output[1] == 1 && rows >= 4 * WHOLE_TILES { WHOLE_TILES } else { 1 };
            let units = rows.div_ceil(unit);
            let parts = (rows / self.band_rows / threads).clamp(1, 4) * threads;
            let edge = |part: usize| ((units * part).div_ceil(parts) * unit).min(rows);
            pool.run(parts, &|part, thread| compute(edge(part)..edge(part + 1), 0..panels, thread));
        }
    }
}

impl Convolution for Direct {
    fn scratch_bytes(&self, threads: usize) -> usize {
        let own = threads.saturating_mul(self.thread_bytes);
        self.unwidened.as_ref().map_or(own, |other| own.max(other.scratch_bytes(threads)))
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let unwidened = self.unwidened.as_deref().filter(|_| !all_finite(self.isa, pool, bytemuck::cast_slice(input)));
        // SAFETY: the sizes were just checked.
        unsafe { unwidened.unwrap_or(self).run_scaled(pool, [input, residual], &[], output, scratch) };
    }
}

fn all_finite(isa: Isa, pool: &Pool, values: &[f32]) -> bool {
    let finite = AtomicBool::new(true);
    pool.run_ranges(values.len(), 2 * PARALLEL_WORK, &|range, _| {
        if !math::all_finite(isa, &values[range]) {
            finite.store(false, Relaxed);
        }
    });
    finite.into_inner()
}
