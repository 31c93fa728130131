//! A layer's weights, mapped to Winograd's points.

use std::sync::Arc;

use bytemuck::cast_slice;
use tensorite_cpu::Isa;

use super::super::layer::Numbers;
use super::super::panels::{Layout, Panels};
use super::fallback::Fallback;
use super::outliers::Gains;
use super::points::map_weights;
use crate::image::Geometry;
use crate::weights::{Form, Refusal, WeightStore, form_of};

pub(super) struct MappedWeights {
    pub panels: Arc<Panels>,
    pub fallback: Fallback,
    pub gains: Gains,
}

/// The outcome of mapping, which is kept even where the weights turned out not to suit.
struct Mapping {
    points: [usize; 2],
    layout: Layout,
    weights: Option<Arc<MappedWeights>>,
}

impl Form for Mapping {
    fn bytes(&self) -> usize {
        self.weights.as_ref().map_or(0, |weights| weights.panels.bytes() + weights.fallback.bytes())
    }
}

impl MappedWeights {
    /// For a layer of geometry `g`, whose points meet their weights in the layer `middle`. `None` unless they are finite.
    pub fn of(
        isa: Isa,
        store: &dyn WeightStore,
        [g, middle]: [&Geometry; 2],
        points: [usize; 2],
    ) -> Result<Option<Arc<MappedWeights>>, Refusal> {
        let layout = Layout::new(isa, Numbers::Float { bias: &[] }, middle);
        let map = |weights: &[f32]| {
            let gains = Gains::new(isa, g, weights)?;
            let panels = Panels::pack(layout.clone(), cast_slice(&map_weights(isa, g, points, weights)), false);
            Some(Arc::new(MappedWeights {
                panels: Arc::new(panels),
                fallback: Fallback::new(isa, g, points, weights),
                gains,
            }))
        };
        let fits = |mapping: &Mapping| mapping.points == points && mapping.layout == layout;
        let pack = |weights: &[u8]| Mapping { points, layout: layout.clone(), weights: map(cast_slice(weights)) };
        Ok(form_of(store, layout.room().saturating_mul(2), fits, pack)?.weights.clone())
    }
}
