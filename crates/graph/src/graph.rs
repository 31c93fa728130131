//! Core ops over concrete shapes.

use smallvec::SmallVec;

use crate::{Array, Op, Result, TensorType, ensure, infer};

/// An index into [`Graph::nodes`].
pub type ValueId = usize;

/// Tensors in running order, each with where it comes from.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// A node reads only earlier nodes.
    pub nodes: Vec<Node>,
    /// The tensors that the caller gets.
    pub outputs: Vec<ValueId>,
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
    Constant(Array),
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

    /// Its data, if that is fixed.
    pub fn constant(&self) -> Option<&Array> {
        if let Source::Constant(array) = &self.source { Some(array) } else { None }
    }
}

impl Graph {
    /// Appends a tensor whose source needs no check.
    pub fn push(&mut self, ty: TensorType, source: Source, step: usize) -> ValueId {
        self.nodes.push(Node { ty, source, step });
        self.nodes.len() - 1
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

    /// Establishes what kernels assume: each op reads earlier tensors, and has the type that inference gives.
    pub fn verify(&self) -> Result<()> {
        for (id, node) in self.nodes.iter().enumerate() {
            ensure!(node.inputs().iter().all(|&input| input < id), "node {id} reads a later node");
            let ty = match &node.source {
                Source::Input(_) => continue,
                Source::Constant(array) => array.ty().clone(),
                Source::Op(op, inputs) => infer(op, &self.types(inputs))?,
            };
            ensure!(ty == node.ty, "node {id} is marked {}, but is {ty}", node.ty);
        }
        ensure!(self.outputs.iter().all(|&id| id < self.nodes.len()), "an output is not in the graph");
        Ok(())
    }
}
