//! Chooses the kernels that compute a graph, fusing several nodes into one where that pays.

mod attention;
mod conv;
mod conv_block;
mod elementwise;
mod masked_attention;
mod product;

use tensorite_cpu::Isa;
use tensorite_graph::{Function, Graph, Node, Op, Result, ValueId};

use self::conv::fuse_convolutions;
use crate::Kernel;
use crate::lower::lower;

/// A kernel that computes one node, perhaps from tensors several nodes back.
pub(crate) struct Fused {
    pub kernel: Box<dyn Kernel>,
    /// What the kernel reads when it runs.
    pub inputs: Vec<ValueId>,
    /// For profiles.
    pub name: String,
    /// The step that errors and profiles name.
    pub step: usize,
    pub multiply_adds: u64,
}

/// A graph while its kernels are chosen.
pub(crate) struct Planner {
    pub graph: Graph,
    pub isa: Isa,
    /// For each node, the live nodes that read it, once per operand.
    pub readers: Vec<Vec<ValueId>>,
    /// Nodes that exist in memory whatever else is fused: outputs, and results of kernels already chosen.
    pub stored: Vec<bool>,
}

impl Planner {
    fn new(graph: Graph, isa: Isa) -> Planner {
        let (mut readers, mut stored) = (vec![Vec::new(); graph.nodes.len()], vec![false; graph.nodes.len()]);
        graph.outputs.iter().for_each(|&id| stored[id] = true);
        for (id, node) in graph.nodes.iter().enumerate().rev() {
            if stored[id] || !readers[id].is_empty() {
                node.inputs().iter().for_each(|&input| readers[input].push(id));
            }
        }
        Planner { graph, isa, readers, stored }
    }

    pub fn node(&self, id: ValueId) -> &Node {
        &self.graph.nodes[id]
    }

    /// The one node that reads `id`, if nothing else needs it in memory.
    pub fn sole_reader(&self, id: ValueId) -> Option<ValueId> {
        if let ([reader], false) = (&self.readers[id][..], self.stored[id]) { Some(*reader) } else { None }
    }

    /// The number that a node holds, if it is one constant `f32` other than NaN.
    pub fn scalar(&self, id: ValueId) -> Option<f32> {
        match Some(self.node(id)).filter(|node| node.ty.count() == 1)?.data()?.buffer().as_slice::<f32>() {
            Ok(&[value]) if !value.is_nan() => Some(value),
            _ => None,
        }
    }

    /// Of two operands, one of which is such a number, the other and the number.
    pub fn with_scalar(&self, [a, b]: [ValueId; 2]) -> Option<(ValueId, f32)> {
        self.scalar(b).map(|scalar| (a, scalar)).or_else(|| self.scalar(a).map(|scalar| (b, scalar)))
    }

    pub fn multiply_adds(&self, id: ValueId) -> u64 {
        let node = self.node(id);
        node.op().map_or(0, |op| op.multiply_adds(&self.graph.types(node.inputs()), &node.ty))
    }

    /// Runs one node on its own kernel.
    fn unfused(&self, id: ValueId, op: &Op) -> Result<Fused> {
        let node = self.node(id);
        let operands = self.graph.types(node.inputs());
        Ok(Fused {
            kernel: lower(op, &operands, &node.ty, self.isa)?,
            inputs: node.inputs().to_vec(),
            name: op.name().to_string(),
            step: node.step,
            multiply_adds: self.multiply_adds(id),
        })
    }
}

/// If `node` is only some consecutive bytes of its operand, and they are sure to be aligned for it, where they start.
pub(crate) fn view_offset(graph: &Graph, node: &Node) -> Option<usize> {
    match node.op()? {
        // A wider type may not start where a narrower one does; and an output of the narrower may hold the wider.
        Op::Reinterpret(ty) => {
            (ty.dtype().alignment() == graph.nodes[node.inputs()[0]].ty.dtype().alignment()).then_some(0)
        }
        Op::Strided(pattern) if pattern.is_contiguous() => node.ty.dtype().size().map(|size| pattern.offset * size),
        _ => None,
    }
}

/// The kernel of each node that must be computed. Views, constants, dead and fused-away nodes have none.
pub(crate) fn select_kernels(graph: Graph, isa: Isa, function: &Function) -> Result<(Graph, Vec<Option<Fused>>)> {
    let mut planner = Planner::new(graph, isa);
    let count = planner.graph.nodes.len();
    let mut chosen: Vec<Option<Fused>> = (0..count).map(|_| None).collect();
    fuse_convolutions(&mut planner, &mut chosen)?;
    let mut needed = vec![false; count];
    planner.graph.outputs.iter().for_each(|&id| needed[id] = true);
    // Going backwards, each kernel absorbs what it can and asks only for what is left.
    for id in (0..count).rev() {
        let node = planner.node(id);
        let (true, Some(op)) = (needed[id], node.op()) else { continue };
        if let Some(fused) = &chosen[id] {
            fused.inputs.iter().for_each(|&input| needed[input] = true);
            continue;
        }
        if view_offset(&planner.graph, node).is_some() {
            needed[node.inputs()[0]] = true;
            continue;
        }
        let fused = masked_attention::fuse(&planner, id).transpose();
        let fused = fused.or_else(|| attention::fuse(&planner, id, function).transpose());
        let fused = fused.or_else(|| product::fuse(&planner, id).transpose());
        let fused = fused.or_else(|| elementwise::fuse(&planner, id).transpose());
        let fused = fused.unwrap_or_else(|| planner.unfused(id, op));
        let fused = fused.map_err(|error| error.within(function.describe(node.step)))?;
        fused.inputs.iter().for_each(|&input| needed[input] = true);
        chosen[id] = Some(fused);
    }
    Ok((planner.graph, chosen))
}
