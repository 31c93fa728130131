//! Hybrid (dynamic-range) layers: float activations quantized on each run, to meet 8-bit weights.

use tensorite_cpu::{Isa, Pool, dispatch};

use super::direct::Direct;
use super::layer::Layer;
use super::prepared::{Convolution, Extents};
use crate::image::Geometry;
use crate::matmul::hybrid::{ItemScale, quantize};
use crate::memory::LINE;
use crate::parallel::SharedOutput;
use crate::weights::Refusal;

pub(super) struct Hybrid {
    isa: Isa,
    direct: Direct,
    extents: Extents,
    items: usize,
    item_len: usize,
}

impl Hybrid {
    pub fn new(isa: Isa, layer: &Layer<'_>) -> Result<Hybrid, Refusal> {
        let g = layer.geometry;
        let (items, item_len) = (g.batch, g.in_len() / g.batch);
        // Rows of a flattened layer find their scale by pixel, which needs one pixel an item, or one item.
        let keeps_items = g.is_pointwise() && items > 1 && g.output != [1, 1];
        let pixels = [g.output[0] * g.output[1], 1];
        let geometry = if keeps_items { Geometry { input: pixels, output: pixels, ..g } } else { g.with_most_rows() };
        let direct = Direct::with_geometry(isa, layer, geometry)?;
        Ok(Hybrid { isa, direct, extents: Extents::of(layer, layer), items, item_len })
    }

    /// The bytes that the scales and the quantized input take.
    fn own_scratch(&self) -> [usize; 2] {
        [self.items * size_of::<ItemScale>(), self.items * self.item_len].map(|bytes| bytes.next_multiple_of(LINE))
    }
}

impl Convolution for Hybrid {
    fn scratch_bytes(&self, threads: usize) -> usize {
        self.direct.scratch_bytes(threads).saturating_add(self.own_scratch().iter().sum())
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let (scales, scratch) = scratch.split_at_mut(self.own_scratch()[0]);
        let (quantized, scratch) = scratch.split_at_mut(self.own_scratch()[1]);
        let scales = &mut bytemuck::cast_slice_mut::<u8, ItemScale>(scales)[..self.items];
        let (input, quantized) = (bytemuck::cast_slice::<u8, f32>(input), &mut quantized[..self.items * self.item_len]);
        let (len, offset) = (self.item_len, self.direct.product.input.stored.offset());
        let convert = |from: &[f32], to: &mut [u8], item: Option<ItemScale>| dispatch!(self.isa, simd => quantize(simd, from, item, to, offset));
        if let [scale] = scales {
            *scale = ItemScale::fit_shared(self.isa, pool, input);
            let item = Some(*scale);
            pool.run_rows(quantized, 1, 32 << 10, &|first, to| _ = convert(&input[first..][..to.len()], to, item));
        } else {
            let shared = SharedOutput::new(quantized);
            pool.run_rows(scales, 1, (16 << 10) / len + 1, &|first, scales| {
                for (item, scale) in (first..).zip(scales) {
                    // SAFETY: each item has its own part of `quantized`.
                    let to = unsafe { std::slice::from_raw_parts_mut(shared.at(item * len), len) };
                    *scale = convert(&input[item * len..][..len], to, None);
                }
            });
        }
        // SAFETY: the sizes were checked above, and `quantized` is the input with one byte an element.
        unsafe { self.direct.run_scaled(pool, [quantized, residual], scales, output, scratch) };
    }
}
