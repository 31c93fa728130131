//! Convolutions, matrix products, pooling and resizing over NHWC images.
//!
//! One register tile (`tile`) serves every dense product, in float or integer arithmetic (`dot`).
//! Depthwise layers slide along rows in `f32`, which is exact for 8-bit data too. A depthwise layer
//! and its neighbours run as one `chain`, band by band, so that what passes between them stays in cache.

/// Repeats a body for each of the listed indices that is below a constant. Arrays of vectors stay in registers only if
/// every index is a constant, and the compiler does not unroll long bodies by itself.
macro_rules! unroll {
    ($name:ident < $count:expr, among [$($index:literal)*] => $body:block) => {{
        const { assert!($count <= [$($index),*].len()) };
        $(if const { $index < $count } {
            let $name: usize = $index;
            $body
        })*
    }};
}

mod chain;
mod codes;
mod depthwise;
mod dot;
mod dynamic;
mod epilogue;
mod layer;
mod matmul;
mod matvec;
mod memory;
mod narrow;
mod nibbles;
mod pack;
mod pool;
mod product;
mod resize;
mod single;
mod stage;
mod tile;
mod winograd;

use tensorite_cpu::{Isa, Pool};

pub use layer::{Activation, Geometry, Layer, Numbers, Scaling, Weights8};
pub use matmul::{MatMul, Stored};
pub use nibbles::NibbleProduct;
pub use pool::{Pixel, pool};
pub use resize::Resize;

/// One or more layers with their weights packed.
pub trait Convolution: Send + Sync {
    /// The working memory that a run on this many threads needs.
    fn scratch_bytes(&self, threads: usize) -> usize;

    /// Computes the last layer's output. `scratch` is aligned to 64; the others are aligned for their types.
    ///
    /// # Panics
    /// If a slice does not have the size that the layers state.
    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]);
}

/// Prepares one layer.
pub fn prepare(isa: Isa, layer: &Layer<'_>) -> Box<dyn Convolution> {
    layer.check();
    if layer.slides() {
        return Box::new(chain::Chain::new(isa, None, layer, None));
    }
    match layer.numbers {
        Numbers::Dynamic { .. } => Box::new(dynamic::Dynamic::new(isa, layer)),
        _ if narrow::Narrow::suits(isa, layer) => Box::new(narrow::Narrow::new(isa, layer)),
        _ => Box::new(single::Single::new(isa, layer)),
    }
}

/// [`prepare`] for a layer that will run many times: Winograd's method, where it pays, is slower to prepare.
pub fn prepare_fastest(isa: Isa, layer: &Layer<'_>) -> Box<dyn Convolution> {
    layer.check();
    match winograd::Winograd::new(isa, layer) {
        Some(winograd) => Box::new(winograd),
        None => prepare(isa, layer),
    }
}

/// Prepares a depthwise layer together with the layer that feeds it, the one that it feeds, or both.
///
/// # Panics
/// Unless [`Layer::slides`] holds for `depthwise`, and [`Layer::can_lead`] and [`Layer::can_follow`] for the others.
pub fn prepare_chain(
    isa: Isa,
    head: Option<&Layer<'_>>,
    depthwise: &Layer<'_>,
    tail: Option<&Layer<'_>>,
) -> Box<dyn Convolution> {
    head.into_iter().chain([depthwise]).chain(tail).for_each(Layer::check);
    assert!(depthwise.slides());
    assert!(head.is_none_or(|head| head.can_lead(depthwise)) && tail.is_none_or(|tail| tail.can_follow(depthwise)));
    Box::new(chain::Chain::new(isa, head, depthwise, tail))
}
