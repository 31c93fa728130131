//! Which layer of one model is which of another.

use std::collections::HashMap;
use std::ops::Range;

use super::{Difference, Layer};

/// The most pairs of layers that one alignment weighs. Longer lists are halved first.
const MOST_CELLS: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// Positions in A's layers and in B's.
    pub layers: [usize; 2],
    pub is_by_name: bool,
}

/// Whether an op only changes how numbers are stored, so that the other model need not have it.
fn is_conversion(layer: &Layer) -> bool {
    matches!(&*layer.kind, "QUANTIZE" | "DEQUANTIZE")
}

/// The pairs, in B's order: by name, and the rest by place and shape.
pub fn pairs(a: &[Layer], b: &[Layer]) -> Vec<Pair> {
    let mut table = Table { a, b, of_a: vec![None; a.len()], of_b: vec![None; b.len()] };
    table.join(true, |layer| layer.output.as_deref());
    table.join(false, |layer| layer.op.is_none().then_some(""));
    table.join(false, |layer| layer.output.as_ref().map(|_| ""));
    table.join_namesakes();
    table.align(0..a.len(), 0..b.len());
    table.of_b.into_iter().flatten().collect()
}

struct Table<'a> {
    a: &'a [Layer],
    b: &'a [Layer],
    of_a: Vec<Option<usize>>,
    of_b: Vec<Option<Pair>>,
}

impl<'a> Table<'a> {
    fn pair(&mut self, layers @ [a, b]: [usize; 2], is_by_name: bool) {
        (self.of_a[a], self.of_b[b]) = (Some(b), Some(Pair { layers, is_by_name }));
    }

    /// Pairs the free layers that have the same `key` and shape, in order.
    fn join(&mut self, is_by_name: bool, key: impl Fn(&'a Layer) -> Option<&'a str>) {
        let mut waiting = HashMap::<_, Vec<usize>>::new();
        for (at, layer) in self.a.iter().enumerate().rev().filter(|&(at, _)| self.of_a[at].is_none()) {
            key(layer).into_iter().for_each(|key| waiting.entry((key, &layer.shape)).or_default().push(at));
        }
        for (at, layer) in self.b.iter().enumerate() {
            let list =
                key(layer).filter(|_| self.of_b[at].is_none()).and_then(|key| waiting.get_mut(&(key, &layer.shape)));
            if let Some(other) = list.and_then(Vec::pop) {
                self.pair([other, at], is_by_name || self.a[other].name == layer.name);
            }
        }
    }

    /// Names that are only numbered can fall on other layers, so the ops or the values must agree too.
    fn join_namesakes(&mut self) {
        let named: HashMap<_, _> = self.a.iter().enumerate().map(|(at, layer)| (&*layer.name, at)).collect();
        for (at, layer) in self.b.iter().enumerate().filter(|(_, layer)| !layer.name.is_empty()) {
            let Some(&other) = named.get(&*layer.name) else { continue };
            let (own, is_free) = (&self.a[other], self.of_a[other].is_none() && self.of_b[at].is_none());
            if is_free && own.shape == layer.shape && (own.kind == layer.kind || likeness(own, layer) > 0.9) {
                self.pair([other, at], true);
            }
        }
    }

    /// What it is worth to pair two layers. The pairs that there are hold the others in place.
    fn worth(&self, at_a: usize, at_b: usize) -> f32 {
        let (a, b) = (&self.a[at_a], &self.b[at_b]);
        if self.of_a[at_a].is_some() || self.of_b[at_b].is_some() {
            return if self.of_a[at_a] == Some(at_b) { 10.0 } else { 0.0 };
        } else if a.shape != b.shape || is_conversion(a) || is_conversion(b) {
            return 0.0;
        }
        // One format may fuse what another keeps apart. Only the values tell which of those steps is the layer.
        match likeness(a, b) {
            likeness if a.kind == b.kind => 2.0 + likeness,
            likeness if likeness > 0.5 => likeness,
            _ => 0.0,
        }
    }

    /// Adds the pairs that keep both lists in order and are worth most.
    fn align(&mut self, a: Range<usize>, b: Range<usize>) {
        if self.of_a[a.clone()].iter().all(Option::is_some) || self.of_b[b.clone()].iter().all(Option::is_some) {
            return;
        } else if a.len().saturating_mul(b.len()) > MOST_CELLS {
            let middle = [a.start.midpoint(a.end), b.start.midpoint(b.end)];
            self.align(a.start..middle[0], b.start..middle[1]);
            return self.align(middle[0]..a.end, middle[1]..b.end);
        }
        let width = b.len() + 1;
        let mut best = vec![0f32; (a.len() + 1) * width];
        for (row, column) in (0..a.len()).rev().flat_map(|row| (0..b.len()).rev().map(move |column| (row, column))) {
            let at = row * width + column;
            best[at] = best[at + 1]
                .max(best[at + width])
                .max(best[at + width + 1] + self.worth(a.start + row, b.start + column));
        }
        let (mut row, mut column) = (0, 0);
        while row < a.len() && column < b.len() {
            let (at, layers) = (row * width + column, [a.start + row, b.start + column]);
            let worth = self.worth(layers[0], layers[1]);
            let is_paired = worth > 0.0 && best[at] == best[at + width + 1] + worth;
            if is_paired && self.of_a[layers[0]].is_none() {
                self.pair(layers, false);
            }
            let skips_a = best[at] == best[at + width];
            (row, column) = (row + usize::from(is_paired || skips_a), column + usize::from(is_paired || !skips_a));
        }
    }
}

/// 1 for the same values, down to 0 for an error as large as they are.
fn likeness(a: &Layer, b: &Layer) -> f32 {
    let mut difference = Difference::default();
    difference.add(&a.sample, &b.sample);
    (1.0 - difference.relative()).max(0.0) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each layer is its op, its name, its one size and its one value.
    fn matched(a: &[(&str, &str, usize, f64)], b: &[(&str, &str, usize, f64)]) -> Vec<([usize; 2], bool)> {
        let layer = |&(kind, name, size, value): &(&str, &str, usize, f64)| {
            let (kind, name, op) = (kind.into(), name.into(), Some(0));
            Layer { op, kind, name, shape: vec![size], sample: vec![value], ..Layer::default() }
        };
        let [a, b] = [a, b].map(|list| list.iter().map(layer).collect::<Vec<_>>());
        pairs(&a, &b).into_iter().map(|pair| (pair.layers, pair.is_by_name)).collect()
    }

    #[test]
    fn a_wrong_layer_is_still_paired_by_its_place() {
        let a = [("CONV_2D", "a", 4, 1.0), ("CONV_2D", "b", 4, 2.0), ("ADD", "sum", 4, 3.0), ("MEAN", "d", 1, 4.0)];
        let b =
            [("QUANTIZE", "q", 4, 1.0), ("CONV_2D", "x", 4, 1.0), ("CONV_2D", "y", 4, -9.0), ("ADD", "sum", 4, 0.0)];
        assert_eq!(matched(&a, &b), [([0, 1], false), ([1, 2], false), ([2, 3], true)]);
    }

    #[test]
    fn a_fused_layer_goes_with_the_last_of_its_steps() {
        let a = [("Conv2D", "a", 4, 0.8), ("BiasAdd", "b", 4, 1.2), ("Relu6", "c", 4, 1.0), ("Pad", "d", 6, 1.0)];
        assert_eq!(matched(&a, &[("CONV_2D", "a", 4, 1.01)]), [([2, 0], false)]);
    }
}
