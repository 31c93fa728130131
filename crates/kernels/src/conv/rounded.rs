//! A hybrid layer as a float one, on inputs that are rounded as quantizing would.
//!
//! Without an instruction for byte products, integers are only half as fast again as floats. They then lose to
//! Winograd's method, and in a shallow layer to their own scaling.

use std::any::Any;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_cpu::{Isa, Pool, Simd, dispatch};

use super::layer::{Layer, Numbers};
use super::prepared::{Convolution, Extents};
use super::{prepare_fastest, winograd};
use crate::map_lanes;
use crate::math::ROUNDER;
use crate::math::lanes::Lanes;
use crate::matmul::hybrid::ItemScale;
use crate::matmul::quantization::{Centring, Weights8};
use crate::memory::{product, whole_lines};
use crate::weights::{Form, Refusal, WeightStore};

/// A layer this shallow spends as long on its ends as on its products.
const SHALLOW: usize = 64;

/// As floats, weights take four times the memory, or sixteen. Only layers with no more than this many become that.
const MOST_WEIGHTS: usize = 40 << 10;

pub(super) struct Rounded {
    isa: Isa,
    floats: Box<dyn Convolution>,
    extents: Extents,
    input_bytes: usize,
    item_len: usize,
}

impl Rounded {
    /// `None` unless the layer is hybrid, and faster this way.
    pub fn new(isa: Isa, layer: &Layer<'_>) -> Result<Option<Rounded>, Refusal> {
        let (Numbers::Hybrid { weights, bias }, g) = (layer.numbers, &layer.geometry) else { return Ok(None) };
        let has_slow_bytes = cfg!(target_arch = "x86_64") && isa.lanes() >= 8 && !isa.has_byte_dot();
        let gains = g.depth() <= SHALLOW || winograd::suits(isa, g);
        if !has_slow_bytes || !gains || layer.runs_depthwise() || layer.weights.byte_len() > MOST_WEIGHTS {
            return Ok(None);
        }
        let reals = Reals { bytes: layer.weights, weights, depth: g.depth() };
        let floats =
            prepare_fastest(isa, &Layer { weights: &reals, numbers: Numbers::Float { bias }, ..layer.clone() })?;
        Ok(Some(Rounded {
            isa,
            floats,
            extents: Extents::of(layer, layer),
            input_bytes: product([4, g.in_len()]),
            item_len: g.in_len() / g.batch,
        }))
    }
}

impl Convolution for Rounded {
    fn scratch_bytes(&self, threads: usize) -> usize {
        self.floats.scratch_bytes(threads).saturating_add(whole_lines(self.input_bytes))
    }

    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]) {
        self.extents.check([input, residual, output], scratch, self.scratch_bytes(pool.threads()));
        let (rounded, scratch) = scratch.split_at_mut(whole_lines(input.len()));
        let (rounded, len) = (&mut rounded[..input.len()], self.item_len);
        let round = |from: &[f32], to: &mut [f32], item: Option<ItemScale>| {
            dispatch!(self.isa, simd => {
                let item = item.unwrap_or_else(#[inline(always)] || ItemScale::fit(simd, from));
                map_lanes!(simd, Some(from), to, |x| nearest_level(simd, x, item))
            })
        };
        let input: &[f32] = cast_slice(input);
        if input.len() == len {
            let item = Some(ItemScale::fit_shared(self.isa, pool, input));
            pool.run_rows(cast_slice_mut(rounded), 1, 16 << 10, &|first, to| {
                round(&input[first..][..to.len()], to, item)
            });
        } else {
            pool.run_rows(cast_slice_mut(rounded), len, (16 << 10) / len + 1, &|first, items| {
                input[first * len..].chunks(len).zip(items.chunks_mut(len)).for_each(|(from, to)| round(from, to, None))
            });
        }
        self.floats.run(pool, rounded, residual, output, scratch);
    }
}

#[inline(always)]
fn nearest_level<S: Simd, L: Lanes<S>>(_: S, x: L, item: ItemScale) -> L {
    ((x * item.factor).within(-item.zero_u8, 255.0 - item.zero_u8) + ROUNDER - ROUNDER) * item.scale
}

/// Presents 8-bit weights as their real values.
struct Reals<'a> {
    bytes: &'a dyn WeightStore,
    weights: Weights8<'a>,
    depth: usize,
}

/// A form of the real values. Unlike that form itself, it does not claim to give the bytes back.
struct OfReals {
    scales: Vec<f32>,
    centring: Centring,
    form: Arc<dyn Form>,
}

impl Form for OfReals {
    fn bytes(&self) -> usize {
        self.form.bytes() + size_of_val(&self.scales[..])
    }
}

impl WeightStore for Reals<'_> {
    fn byte_len(&self) -> usize {
        4 * self.bytes.byte_len()
    }

    fn form(
        &self,
        room: usize,
        fits: &dyn Fn(&dyn Form) -> bool,
        pack: &mut dyn FnMut(&[u8]) -> Arc<dyn Form>,
    ) -> Result<Arc<dyn Form>, Refusal> {
        let (centring, scales) = (Centring::of(self.weights), self.weights.scales);
        let own = |form: &dyn Form| {
            let own = (form as &dyn Any).downcast_ref::<OfReals>()?;
            let is_same = cast_slice::<f32, u32>(&own.scales) == cast_slice(scales) && own.centring == centring;
            (is_same && fits(&*own.form)).then(|| Arc::clone(&own.form))
        };
        let found = self.bytes.form(room + self.byte_len(), &|form| own(form).is_some(), &mut |bytes| {
            let (mut reals, mut centred) = (Vec::with_capacity(bytes.len()), vec![0; self.depth]);
            for (channel, row) in bytes.chunks_exact(self.depth).enumerate() {
                centring.centre(channel, row, &mut centred);
                reals.extend(centred.iter().map(|&weight| f32::from(weight) * self.weights.scale(channel)));
            }
            Arc::new(OfReals { scales: scales.to_vec(), centring: centring.clone(), form: pack(cast_slice(&reals)) })
        })?;
        Ok(own(&*found).expect("the store gave another form"))
    }
}
