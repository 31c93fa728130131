//! Moves a pointwise layer ahead of an upsampling, where it has fewer pixels to multiply.
//!
//! Both are linear, and a resize keeps a constant. Decoders also join the upsampled image to others, and segmentation
//! networks join one pooled pixel to every pixel; each part then meets its own weights.

use smallvec::smallvec;

use super::Rewriter;
use crate::{Arithmetic, Binary, Conv, Op, Result, Strided, Unary, ValueId, Window, strides_of};

/// Resizing an element, and passing over it again, costs as much as this many products.
const RESIZE_COST: usize = 12;

const UNCLAMPED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

impl Rewriter {
    /// The images that are joined into a layer's input, which may be the one.
    fn parts(&self, input: ValueId) -> Vec<ValueId> {
        let node = &self.graph.nodes[input];
        if node.op() == Some(&Op::Concat { axis: 3 }) { node.inputs().to_vec() } else { vec![input] }
    }

    /// What `part` is upsampled from, if a layer with this many outputs is cheaper there.
    fn small_source(&self, part: ValueId, outputs: usize) -> Option<ValueId> {
        let node = &self.graph.nodes[part];
        let &source = node.inputs().first().filter(|_| matches!(node.op(), Some(Op::Resize { .. })))?;
        let (small, depth) = (self.graph.nodes[source].ty.count(), node.ty.shape()[3]);
        let added = if small == depth * node.ty.shape()[0] { 0 } else { outputs.saturating_sub(depth / 2) };
        (small <= node.ty.count() / 2 && added.saturating_mul(2 * RESIZE_COST) <= outputs.saturating_mul(depth))
            .then_some(source)
    }

    /// Interpolation would turn an infinite bias into NaN.
    fn is_finite(&self, bias: ValueId) -> bool {
        let values = self.graph.nodes[bias].constant().and_then(|bias| bias.load().ok()?.buffer().to_vec::<f32>().ok());
        values.is_some_and(|values| values.iter().all(|value| value.is_finite()))
    }

    pub(super) fn reads_upsampled(&self, conv: &Conv, inputs: &[ValueId]) -> bool {
        let (input, weights) = (&self.graph.nodes[inputs[0]], &self.graph.nodes[inputs[1]]);
        let (parts, shape) = (self.parts(inputs[0]), weights.ty.shape());
        (conv.window == Window::POINT && conv.arithmetic == Arithmetic::Float)
            && (weights.constant().is_some() && weights.ty.count() > 0 && shape[3] == input.ty.shape()[3])
            && parts.iter().all(|&part| self.graph.nodes[part].ty.count() > 0)
            && parts.iter().filter(|&&part| self.small_source(part, shape[0]).is_some()).count() == 1
            && inputs[2..].iter().all(|&bias| self.is_finite(bias))
    }

    pub(super) fn convolve_first(&mut self, conv: &Conv, inputs: &[ValueId]) -> Result<ValueId> {
        let weights = self.graph.nodes[inputs[1]].constant().cloned().expect("the weights are fixed");
        let (linear, outputs) =
            (Op::Conv(Box::new(Conv { clamp: UNCLAMPED, ..conv.clone() })), weights.ty().shape()[0]);
        let (parts, mut offset, mut terms, mut pixel) = (self.parts(inputs[0]), 0, Vec::new(), None);
        for &part in &parts {
            let shape = smallvec![outputs, 1, 1, self.graph.nodes[part].ty.shape()[3]];
            let own = Strided { shape, strides: strides_of(weights.ty().shape()), offset };
            offset += own.shape[3];
            let own = if parts.len() == 1 { inputs[1] } else { self.rearranged(weights.clone(), own)? };
            // The upsampled part comes first, so that the others' kernels can add it. A lone pixel is broadcast instead.
            let source = self.small_source(part, outputs);
            let is_pixel = |source: ValueId| self.graph.nodes[source].ty.shape()[1..3] == [1, 1];
            match source.map(is_pixel) {
                Some(true) => pixel = Some((part, own, source)),
                Some(false) => terms.insert(0, (part, own, source)),
                None => terms.push((part, own, source)),
            }
        }
        let mut sum = None;
        for (part, own, source) in terms.into_iter().chain(pixel) {
            let bias = if source.is_some() { &inputs[2..] } else { &[] };
            let mut term =
                self.graph.apply(linear.clone(), &[&[source.unwrap_or(part), own], bias].concat(), self.step)?;
            if let (Some(_), None, Some(resize)) = (source, sum, self.graph.nodes[part].op()) {
                term = self.graph.apply(resize.clone(), &[term], self.step)?;
            }
            sum = Some(sum.map_or(Ok(term), |sum| self.graph.apply(Op::Binary(Binary::Add), &[sum, term], self.step))?);
        }
        let (sum, [low, high]) = (sum.expect("there is a part"), conv.clamp);
        if conv.clamp == UNCLAMPED {
            Ok(sum)
        } else {
            self.graph.apply(Op::Unary(Unary::Clamp(low, high)), &[sum], self.step)
        }
    }
}
