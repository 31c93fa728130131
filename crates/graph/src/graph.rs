//! Core ops over concrete shapes.

use smallvec::SmallVec;

use crate::{Array, Constant, Op, Result, TensorType, ensure, infer};

/// An index into [`Graph::nodes`].
pub type ValueId = usize;

/// Tensors in running order, each with where it comes from.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// A node reads only earlier nodes.
    pub nodes: Vec<Node>,
    /// The tensors that the caller gets.
    pub outputs: Vec<ValueId>,
    /// The outputs that take the place of inputs.
    pub aliases: Vec<Alias>,
}

/// An input and an output of the same size that the caller gives as one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias {
    /// The index in [`Source::Input`].
    pub input: usize,
    /// An index into [`Graph::outputs`].
    pub output: usize,
}

/// One tensor.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its element type and shape.
    pub ty: TensorType,
    /// Where it comes from.
    pub source: Source,
    /// The step of the program that emitted it.
    pub step: usize,
}

/// Where a tensor comes from.
#[derive(Clone, Debug)]
pub enum Source {
    /// The caller's argument with this index.
    Input(usize),
    /// Fixed data.
    Constant(Constant),
    /// An op on earlier tensors.
    Op(Op, SmallVec<[ValueId; 3]>),
}

impl Node {
    /// The op that computes it, if any.
    pub fn op(&self) -> Option<&Op> {
        if let Source::Op(op, _) = &self.source { Some(op) } else { None }
    }

    /// The tensors that it reads.
    pub fn inputs(&self) -> &[ValueId] {
        if let Source::Op(_, inputs) = &self.source { inputs } else { &[] }
    }

    /// Its identity, if its data is fixed.
    pub fn constant(&self) -> Option<&Constant> {
        if let Source::Constant(constant) = &self.source { Some(constant) } else { None }
    }

    /// Its data, if that is fixed. It then stays in memory, so this is not for weights that will be packed.
    pub fn data(&self) -> Option<&Array> {
        self.constant()?.array().ok()
    }
}

impl Graph {
    /// Appends a tensor whose source needs no check.
    pub fn push(&mut self, ty: TensorType, source: Source, step: usize) -> ValueId {
        self.nodes.push(Node { ty, source, step });
        self.nodes.len() - 1
    }

    /// Appends fixed data.
    pub fn push_constant(&mut self, constant: Constant, step: usize) -> ValueId {
        self.push(constant.ty().clone(), Source::Constant(constant), step)
    }

    /// Checks an op and appends it.
    pub fn apply(&mut self, op: Op, inputs: &[ValueId], step: usize) -> Result<ValueId> {
        let ty = infer(&op, &self.types(inputs))?;
        Ok(self.push(ty, Source::Op(op, inputs.into()), step))
    }

    /// The types of some tensors.
    pub fn types(&self, ids: &[ValueId]) -> SmallVec<[&TensorType; 3]> {
        ids.iter().map(|&id| &self.nodes[id].ty).collect()
    }

    /// The input that becomes `id` through updates and reshapes alone, with at least one update.
    pub fn updated_input(&self, mut id: ValueId) -> Option<usize> {
        let mut updated = false;
        loop {
            match &self.nodes[id].source {
                Source::Input(index) => return updated.then_some(*index),
                Source::Op(Op::UpdateSlice | Op::ScatterNd(_), inputs) => (id, updated) = (inputs[0], true),
                Source::Op(Op::Reinterpret(_), inputs) => id = inputs[0],
                _ => return None,
            }
        }
    }

    /// Establishes what kernels assume: each op reads earlier tensors, and has the type that inference gives.
    pub fn verify(&self) -> Result<()> {
        for (id, node) in self.nodes.iter().enumerate() {
            ensure!(node.inputs().iter().all(|&input| input < id), "node {id} reads a later node");
            let ty = match &node.source {
                Source::Input(_) => continue,
                Source::Constant(constant) => constant.ty().clone(),
                Source::Op(op, inputs) => infer(op, &self.types(inputs))?,
            };
            ensure!(ty == node.ty, "node {id} is marked {}, but is {ty}", node.ty);
        }
        ensure!(self.outputs.iter().all(|&id| id < self.nodes.len()), "an output is not in the graph");
        Ok(())
    }
}
