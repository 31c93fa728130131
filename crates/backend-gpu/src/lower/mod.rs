//! Rewrites a stage into the ops that have shaders: bare products, folds, moves and elementwise ops.
//!
//! The result is for `fuse` alone. Its products break the rules of inference, as `product` says.

mod product;

use std::collections::HashMap;

use tensorite_buffer::{DType, Element, Quantization};
use tensorite_graph::{
    Array, Binary, Constant, Evaluate, Graph, Node, Op, Reduce, Result, Source, Strided, TensorType, Unary, ValueId,
    strides_of,
};

use crate::GpuLimits;
use crate::operand::{beneath, scalar};
pub(crate) use product::{groups, is_depthwise, is_product, is_tiled};

struct Lowering {
    graph: Graph,
    evaluate: Evaluate,
    limits: GpuLimits,
    step: usize,
    /// Tensors as hybrid layers round them, by the tensor and its number of batch items.
    rounded: HashMap<(ValueId, usize), ValueId>,
}

pub(crate) fn lower(graph: &Graph, evaluate: Evaluate, limits: GpuLimits) -> Result<Graph> {
    let mut lowering = Lowering { graph: Graph::default(), evaluate, limits, step: 0, rounded: HashMap::new() };
    let mut renamed = Vec::with_capacity(graph.nodes.len());
    for Node { ty, source, step } in &graph.nodes {
        lowering.step = *step;
        renamed.push(match source {
            Source::Op(op, inputs) => lowering.op(op, &inputs.iter().map(|&id| renamed[id]).collect::<Vec<_>>(), ty)?,
            source => lowering.graph.push(ty.clone(), source.clone(), *step),
        });
    }
    let outputs = graph.outputs.iter().map(|&id| lowering.in_arena(renamed[id])).collect();
    Ok(Graph { outputs, ..lowering.graph })
}

impl Lowering {
    fn op(&mut self, op: &Op, inputs: &[ValueId], ty: &TensorType) -> Result<ValueId> {
        let x = inputs[0];
        match op {
            Op::Conv(conv) => self.conv(conv, inputs, ty),
            Op::MatMul { .. } => self.product(op.clone(), inputs, ty),
            Op::Int4MatMul => {
                let (rounded, weights) = (self.round_items(x)?, self.centre(inputs[1], 0)?);
                self.product(op.clone(), &[rounded, weights, inputs[2]], ty)
            }
            Op::Softmax { log } => self.softmax(x, *log),
            Op::Reduce(Reduce::Mean, axes) => {
                let sum = self.apply(Op::Reduce(Reduce::Sum, axes.clone()), &[x])?;
                self.with_scalar(Binary::Div, sum, (self.ty(x).count() / ty.count()) as f32)
            }
            Op::Binary(Binary::Pow) => {
                let is_cube = scalar(&self.graph, inputs[1]) == Some(3f32.to_bits());
                let square = self.unary(Unary::Square, x)?;
                let power = if is_cube { self.binary(Binary::Mul, square, x)? } else { square };
                self.reshape(power, ty.shape())
            }
            Op::Pool { .. } | Op::Resize { bilinear: true, .. } if ty.dtype() != DType::F32 => {
                let levels = self.centre(x, 0)?;
                let result = self.apply(op.clone(), &[levels])?;
                self.apply(Op::Quantize(ty.dtype(), Quantization::per_tensor(1.0, 0)), &[result])
            }
            Op::Concat { .. } if inputs.len() >= self.limits.bindings => {
                let parts = inputs.chunks(self.limits.bindings - 1).map(|parts| self.apply(op.clone(), parts));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                self.op(op, &parts, ty)
            }
            _ => Ok(self.graph.push(ty.clone(), Source::Op(op.clone(), inputs.into()), self.step)),
        }
    }

    /// `id`, or a copy of it if it is a constant.
    fn in_arena(&mut self, id: ValueId) -> ValueId {
        if self.graph.nodes[beneath(&self.graph, id)].constant().is_none() {
            return id;
        }
        let ty = self.ty(id);
        let whole = Strided { shape: ty.shape().into(), strides: strides_of(ty.shape()), offset: 0 };
        self.graph.push(ty, Source::Op(Op::Strided(whole), [id].into_iter().collect()), self.step)
    }

    fn softmax(&mut self, x: ValueId, log: bool) -> Result<ValueId> {
        let peak = self.reduce_rows(Reduce::Max, x)?;
        let shifted = self.binary(Binary::Sub, x, peak)?;
        let powers = self.unary(Unary::Exp, shifted)?;
        let sum = self.reduce_rows(Reduce::Sum, powers)?;
        if !log {
            return self.binary(Binary::Div, powers, sum);
        }
        // Subtracting again is cheaper than storing the first difference.
        let (shifted, log_sum) = (self.binary(Binary::Sub, x, peak)?, self.unary(Unary::Log, sum)?);
        self.binary(Binary::Sub, shifted, log_sum)
    }

    fn ty(&self, id: ValueId) -> TensorType {
        self.graph.nodes[id].ty.clone()
    }

    /// Appends an op, or a constant if its operands are such.
    fn apply(&mut self, op: Op, inputs: &[ValueId]) -> Result<ValueId> {
        match inputs.iter().map(|&id| self.graph.nodes[id].constant().cloned()).collect::<Option<Vec<_>>>() {
            Some(constants) => {
                Ok(self.graph.push_constant(Constant::derive(op, &constants, self.evaluate)?, self.step))
            }
            None => self.graph.apply(op, inputs, self.step),
        }
    }

    fn vector<T: Element>(&mut self, values: Vec<T>) -> Result<ValueId> {
        let shape = if values.len() == 1 { vec![] } else { vec![values.len()] };
        Ok(self.graph.push_constant(Constant::new(Array::from_vec(values, &shape)?), self.step))
    }

    fn unary(&mut self, kind: Unary, x: ValueId) -> Result<ValueId> {
        self.apply(Op::Unary(kind), &[x])
    }

    fn binary(&mut self, kind: Binary, a: ValueId, b: ValueId) -> Result<ValueId> {
        self.apply(Op::Binary(kind), &[a, b])
    }

    fn with_scalar<T: Element>(&mut self, kind: Binary, x: ValueId, value: T) -> Result<ValueId> {
        let value = self.vector(vec![value])?;
        self.binary(kind, x, value)
    }

    fn reshape(&mut self, x: ValueId, shape: &[usize]) -> Result<ValueId> {
        self.apply(Op::Reinterpret(TensorType::new(self.ty(x).dtype(), shape)?), &[x])
    }

    /// Integers less `zero`, as floats. Readers do this as they load.
    fn centre(&mut self, x: ValueId, zero: i32) -> Result<ValueId> {
        self.apply(Op::Dequantize(Quantization::per_tensor(1.0, zero)), &[x])
    }

    /// Reduces the last axis, and keeps it.
    fn reduce_rows(&mut self, kind: Reduce, x: ValueId) -> Result<ValueId> {
        let mut shape = self.ty(x).shape().to_vec();
        let last = shape.len() - 1;
        let reduced = self.apply(Op::Reduce(kind, [last].into_iter().collect()), &[x])?;
        shape[last] = 1;
        self.reshape(reduced, &shape)
    }
}
