//! Convolutions and fully connected layers over NHWC images.
//!
//! Most are a GEMM whose rows are windows. Depthwise layers slide along rows in `f32`, which is exact for 8-bit data
//! too. A depthwise layer and its neighbours run as one `chain`, band by band, so that what passes between them stays
//! in cache.

mod balance;
mod chain;
mod depthwise;
mod depthwise_input;
mod depthwise_weights;
mod direct;
mod hybrid;
mod layer;
mod narrow;
mod pack;
mod panels;
mod prepared;
mod product;
mod pruned;
mod rounded;
mod sparse;
mod stage;
mod widened;
mod winograd;

use tensorite_cpu::Isa;

pub use crate::image::Geometry;
pub use crate::matmul::epilogue::Activation;
pub use crate::matmul::quantization::{Scaling, Weights8};
use crate::weights::Refusal;
pub use layer::{Layer, Numbers};
pub use prepared::Convolution;

/// Prepares one layer.
pub fn prepare(isa: Isa, layer: &Layer<'_>) -> Result<Box<dyn Convolution>, Refusal> {
    layer.check();
    Ok(match layer.numbers {
        _ if layer.runs_depthwise() => Box::new(chain::Chain::new(isa, None, layer, None)?),
        Numbers::Hybrid { .. } => Box::new(hybrid::Hybrid::new(isa, layer)?),
        _ if narrow::Narrow::suits(isa, layer) => Box::new(narrow::Narrow::new(isa, layer)?),
        _ => Box::new(direct::Direct::new(isa, layer)?),
    })
}

/// [`prepare`] for a layer that will run many times: Winograd's method, where it pays, is slower to prepare.
pub fn prepare_fastest(isa: Isa, layer: &Layer<'_>) -> Result<Box<dyn Convolution>, Refusal> {
    layer.check();
    if let Some(rounded) = rounded::Rounded::new(isa, layer)? {
        return Ok(Box::new(rounded));
    }
    match winograd::Winograd::new(isa, layer)? {
        Some(winograd) => Ok(Box::new(winograd)),
        None => prepare(isa, layer),
    }
}

/// Prepares a layer to skip its weights that are zero, if that is faster. Ask first, of a store that keeps its forms.
pub fn prepare_pruned(isa: Isa, layer: &Layer<'_>) -> Result<Option<Box<dyn Convolution>>, Refusal> {
    layer.check();
    Ok(pruned::Pruned::new(isa, layer)?.map(|pruned| Box::new(pruned) as _))
}

/// Prepares a depthwise layer together with the layer that feeds it, the one that it feeds, or both.
///
/// # Panics
/// Unless [`Layer::runs_depthwise`] holds for `depthwise`, and [`Layer::can_lead`] and [`Layer::can_follow`] for the others.
pub fn prepare_chain(
    isa: Isa,
    head: Option<&Layer<'_>>,
    depthwise: &Layer<'_>,
    tail: Option<&Layer<'_>>,
) -> Result<Box<dyn Convolution>, Refusal> {
    head.into_iter().chain([depthwise]).chain(tail).for_each(Layer::check);
    assert!(depthwise.runs_depthwise());
    assert!(head.is_none_or(|head| head.can_lead(depthwise)) && tail.is_none_or(|tail| tail.can_follow(depthwise)));
    Ok(Box::new(chain::Chain::new(isa, head, depthwise, tail)?))
}
