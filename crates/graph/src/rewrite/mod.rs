//! Rewrites a graph into fewer or cheaper ops with the same results.

mod strided;
mod upsampling;

use std::collections::HashMap;

use smallvec::{SmallVec, smallvec};
use tensorite_buffer::DType;

pub use self::strided::compose;
use crate::{
    Arithmetic, Binary, Constant, Conv, Evaluate, Graph, Node, Op, Reduce, Result, Source, Strided, TensorType,
    ValueId, Window,
};

/// Applies the rewrites that suit any back end. Nodes that they leave unread stay in the graph.
pub fn simplify(graph: Graph, evaluate: Evaluate) -> Result<Graph> {
    let rewritten = Graph { aliases: graph.aliases, ..Graph::default() };
    let mut rewriter = Rewriter { graph: rewritten, evaluate, weights: HashMap::new(), step: 0 };
    let mut renamed: Vec<ValueId> = Vec::with_capacity(graph.nodes.len());
    for Node { ty, source, step } in graph.nodes {
        rewriter.step = step;
        renamed.push(match source {
            Source::Op(op, inputs) => rewriter.rewrite(op, inputs.iter().map(|&id| renamed[id]).collect(), ty)?,
            source => rewriter.graph.push(ty, source, step),
        });
    }
    rewriter.graph.outputs = graph.outputs.iter().map(|&id| renamed[id]).collect();
    Ok(rewriter.graph)
}

/// Whether two passes, down and then across, read much less than whole windows that overlap.
fn is_worth_separating(window: &Window) -> bool {
    window.stride == [1, 1] && window.size.iter().all(|&size| size >= 5)
}

struct Rewriter {
    graph: Graph,
    evaluate: Evaluate,
    /// Constant matrices, and whether they are transposed, as convolution weights.
    weights: HashMap<(ValueId, bool), ValueId>,
    step: usize,
}

impl Rewriter {
    fn rewrite(&mut self, op: Op, inputs: SmallVec<[ValueId; 3]>, ty: TensorType) -> Result<ValueId> {
        match op {
            Op::Reinterpret(_) => Ok(self.reinterpret(inputs[0], ty)),
            Op::Strided(pattern) => self.strided(inputs[0], pattern, ty),
            Op::Concat { .. } | Op::Pad(_) if self.graph.nodes[inputs[0]].ty == ty => Ok(inputs[0]),
            Op::UpdateSlice if self.graph.nodes[inputs[1]].ty == ty => Ok(inputs[1]),
            Op::Fft { .. } if ty.shape().last() == Some(&1) => Ok(inputs[0]),
            Op::MatMul { transpose_a: false, transpose_b } if self.is_weight_matrix(inputs[1]) => {
                self.fully_connected(inputs[0], inputs[1], transpose_b, ty)
            }
            Op::Conv(conv) if self.reads_upsampled(&conv, &inputs) => self.convolve_first(&conv, &inputs),
            Op::Pool { average: false, window } if is_worth_separating(&window) => {
                self.max_pool_by_axis(&window, inputs[0])
            }
            Op::Reduce(Reduce::Max | Reduce::Min, _) | Op::Binary(Binary::Max | Binary::Min) => {
                let Some((dequantize, levels)) = self.ordered_levels(&inputs) else {
                    return Ok(self.graph.push(ty, Source::Op(op, inputs), self.step));
                };
                let extreme = self.graph.apply(op, &levels, self.step)?;
                self.graph.apply(dequantize, &[extreme], self.step)
            }
            op => Ok(self.graph.push(ty, Source::Op(op, inputs), self.step)),
        }
    }

    /// The tensor whose bytes `id` is.
    fn beneath(&self, id: ValueId) -> ValueId {
        let node = &self.graph.nodes[id];
        if let Some(Op::Reinterpret(_)) = node.op() { node.inputs()[0] } else { id }
    }

    fn reinterpret(&mut self, input: ValueId, ty: TensorType) -> ValueId {
        let source = self.beneath(input);
        if self.graph.nodes[source].ty == ty {
            return source;
        }
        self.graph.push(ty.clone(), Source::Op(Op::Reinterpret(ty), smallvec![source]), self.step)
    }

    /// Two rearrangements in a row become one, or none.
    fn strided(&mut self, mut input: ValueId, mut pattern: Strided, ty: TensorType) -> Result<ValueId> {
        let earlier = &self.graph.nodes[self.beneath(input)];
        if let (Some(Op::Strided(first)), true) = (earlier.op(), earlier.ty.dtype() == ty.dtype())
            && let Some(both) = compose(first, &pattern)
        {
            (input, pattern) = (earlier.inputs()[0], both);
        }
        if pattern.is_contiguous() && self.graph.nodes[input].ty.count() == ty.count() {
            return Ok(self.reinterpret(input, ty));
        }
        let copy = self.graph.apply(Op::Strided(pattern), &[input], self.step)?;
        Ok(self.reinterpret(copy, ty))
    }

    /// The op that gives all of `reals` from bytes of one type, and those bytes, if a larger one gives a larger real.
    fn ordered_levels(&self, reals: &[ValueId]) -> Option<(Op, SmallVec<[ValueId; 2]>)> {
        let (nodes, first) = (&self.graph.nodes, &self.graph.nodes[reals[0]]);
        let op @ Op::Dequantize(quantization) = first.op()? else { return None };
        let dtype = nodes[first.inputs()[0]].ty.dtype();
        let rises = matches!(quantization.scales(), [scale] if scale.is_normal() && *scale > 0.0);
        if !(rises && matches!(dtype, DType::I8 | DType::U8)) {
            return None;
        }
        let levels = reals.iter().map(|&id| {
            let &bytes = nodes[id].inputs().first().filter(|_| nodes[id].op() == Some(op))?;
            (nodes[bytes].ty.dtype() == dtype && nodes[bytes].ty.count() > 0).then_some(bytes)
        });
        Some((op.clone(), levels.collect::<Option<_>>()?))
    }

    fn max_pool_by_axis(&mut self, window: &Window, mut x: ValueId) -> Result<ValueId> {
        for axis in [0, 1] {
            let mut line = Window::POINT;
            (line.size[axis], line.dilation[axis]) = (window.size[axis], window.dilation[axis]);
            line.padding[axis] = window.padding[axis];
            x = self.graph.apply(Op::Pool { average: false, window: Box::new(line) }, &[x], self.step)?;
        }
        Ok(x)
    }

    fn rearranged(&mut self, weights: Constant, pattern: Strided) -> Result<ValueId> {
        Ok(self.graph.push_constant(Constant::derive(Op::Strided(pattern), &[weights], self.evaluate)?, self.step))
    }

    fn is_weight_matrix(&self, id: ValueId) -> bool {
        let node = &self.graph.nodes[id];
        let one_matrix = node.ty.shape().iter().rev().skip(2).all(|&size| size == 1);
        node.constant().is_some() && node.ty.dtype() == DType::F32 && node.ty.count() > 0 && one_matrix
    }

    /// As a convolution, the product gets its weights packed once, and what follows it fused.
    fn fully_connected(
        &mut self,
        input: ValueId,
        matrix: ValueId,
        transposed: bool,
        ty: TensorType,
    ) -> Result<ValueId> {
        let columns = ty.shape()[ty.shape().len() - 1];
        let depth = self.graph.nodes[matrix].ty.count() / columns;
        let weights = match (self.weights.get(&(matrix, transposed)), self.graph.nodes[matrix].constant()) {
            (None, Some(constant)) => {
                let [across, down] = if transposed { [depth as isize, 1] } else { [1, columns as isize] };
                let pattern = Strided {
                    shape: smallvec![columns, 1, 1, depth],
                    strides: smallvec![across, 0, 0, down],
                    offset: 0,
                };
                self.rearranged(constant.clone(), pattern)?
            }
            (known, _) => known.copied().unwrap_or(matrix),
        };
        self.weights.insert((matrix, transposed), weights);
        let rows = self.reinterpret(input, TensorType::new(DType::F32, &[ty.count() / columns, 1, 1, depth])?);
        let conv =
            Conv { window: Window::POINT, arithmetic: Arithmetic::Float, clamp: [f32::NEG_INFINITY, f32::INFINITY] };
        let product = self.graph.apply(Op::Conv(Box::new(conv)), &[rows, weights], self.step)?;
        Ok(self.reinterpret(product, ty))
    }
}
