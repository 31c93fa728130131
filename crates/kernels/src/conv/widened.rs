//! A layer with too few channels to fill a vector, as one that computes two neighbouring pixels at once.

use std::sync::Arc;

use tensorite_cpu::Isa;

use super::layer::{Layer, Numbers};
use super::panels::{Layout, Panels};
use super::product::Product;
use crate::image::Geometry;
use crate::matmul::epilogue::Activation;
use crate::matmul::quantization::Weights8;
use crate::memory::Aligned;
use crate::weights::{Form, Refusal, form_of};

struct WidenedPanels {
    /// The window's height and width, and the step from a pixel's window to its neighbour's.
    window: [usize; 3],
    panels: Arc<Panels>,
}

impl Form for WidenedPanels {
    fn bytes(&self) -> usize {
        self.panels.bytes()
    }
}

/// `None` if the layer would not gain. `g` is its geometry, or another view of that.
pub(super) fn widened(isa: Isa, layer: &Layer<'_>, g: Geometry) -> Result<Option<Product>, Refusal> {
    let (channels, width) = (g.out_channels, g.size[1] + g.stride[1]);
    let pays = 2 * channels <= isa.lanes() && 4 * width < 7 * g.size[1];
    let residual_channels = layer.activation.residual_channels;
    if !pays || g.groups != 1 || g.dilation[1] != 1 || !g.output[1].is_multiple_of(2) || residual_channels != 0 {
        return Ok(None);
    }
    let geometry = Geometry {
        output: [g.output[0], g.output[1] / 2],
        out_channels: 2 * channels,
        size: [g.size[0], width],
        stride: [g.stride[0], 2 * g.stride[1]],
        ..g
    };
    let activation = Activation { slopes: layer.activation.slopes.repeat(2), ..layer.activation.clone() };
    let product = |numbers: Numbers<'_>, zero: &dyn Fn(usize) -> u8| {
        let (layout, window) = (Layout::new(isa, numbers, &geometry), [g.size[0], g.size[1], g.stride[1]]);
        let fits = |form: &WidenedPanels| form.window == window && form.panels.layout == layout;
        let pack = |weights: &[u8]| {
            let wide = spread(weights, &g, layer.element_bytes(), zero);
            WidenedPanels { window, panels: Arc::new(Panels::pack(layout.clone(), wide.as_bytes(), false)) }
        };
        let panels = Arc::clone(&form_of(layer.weights, 2 * layout.room(), fits, pack)?.panels);
        Ok(Some(Product::with_panels(isa, panels, geometry, numbers, &activation)))
    };
    match layer.numbers {
        Numbers::Quantized { weights, bias, input, output } => {
            let zero_point = |channel: usize| weights.zero_points[channel % weights.zero_points.len()];
            let zero_points: Vec<_> = (0..2 * channels).map(zero_point).collect();
            let scales: Vec<_> = (0..2 * channels).map(|channel| weights.scale(channel % channels)).collect();
            let weights = Weights8 { scales: &scales, zero_points: &zero_points, ..weights };
            product(Numbers::Quantized { weights, bias: &bias.repeat(2), input, output }, &|channel| {
                zero_point(channel) as u8
            })
        }
        // Only windows that overlap almost entirely repay the search for infinities.
        Numbers::Float { bias } if g.size[1] >= 8 * g.stride[1] => {
            product(Numbers::Float { bias: &bias.repeat(2) }, &|_| 0)
        }
        _ => Ok(None),
    }
}

/// The weights of both pixels over their joint window. `zero` gives the byte that fills a channel's gaps.
fn spread(weights: &[u8], g: &Geometry, element_bytes: usize, zero: &dyn Fn(usize) -> u8) -> Aligned {
    let [row, gap] = [g.size[1], g.stride[1]].map(|pixels| pixels * g.in_channels * element_bytes);
    let rows = weights.len() / row;
    let mut wide = Aligned::zeros(2 * rows * (row + gap));
    for (index, to) in wide.as_mut_slice::<u8>().chunks_exact_mut(row + gap).take(2 * rows).enumerate() {
        to.fill(zero(index % rows / g.size[0]));
        to[index / rows * gap..][..row].copy_from_slice(&weights[index % rows * row..][..row]);
    }
    wide
}
