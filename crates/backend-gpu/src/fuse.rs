//! Groups a lowered graph into kernels: at most one op that is not elementwise, and the elementwise ops after it.

use std::collections::BTreeSet;

use tensorite_graph::{Evaluate, Graph, Op, ValueId};

use crate::GpuLimits;
use crate::operand::{Storage, beneath, scalar};
use crate::shader::{Kernel, generate};

/// Drivers take long over larger shaders.
const MOST_OPS: usize = 48;

/// The nodes that one shader computes. All have as many elements as its result.
pub(crate) struct Group {
    /// The one that is not elementwise.
    pub root: Option<ValueId>,
    /// The others, in running order.
    pub epilogue: Vec<ValueId>,
    pub result: ValueId,
}

fn is_elementwise(op: &Op) -> bool {
    matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Cast(..) | Op::Quantize(..) | Op::Dequantize(_))
}

/// The kernels that compute a graph's outputs, in running order.
pub(crate) fn fuse(graph: &Graph, evaluate: Evaluate, limits: GpuLimits) -> Vec<Kernel> {
    let (mut is_stored, mut readers) = (vec![false; graph.nodes.len()], vec![Vec::new(); graph.nodes.len()]);
    graph.outputs.iter().for_each(|&id| is_stored[beneath(graph, id)] = true);
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        if is_stored[id] || !readers[id].is_empty() {
            node.inputs().iter().for_each(|&input| readers[beneath(graph, input)].push(id));
        }
    }
    let mut kernels = Vec::new();
    // Going backwards, each kernel takes in what it can and asks only for what is left.
    for id in (0..graph.nodes.len()).rev() {
        if is_stored[id] && graph.nodes[id].op().is_some() {
            let kernel = generate(graph, &grow(graph, id, &readers, &is_stored, limits), evaluate, limits);
            for storage in &kernel.bindings {
                if let Storage::Node(input) = storage {
                    is_stored[*input] = true;
                }
            }
            kernels.push(kernel);
        }
    }
    kernels.reverse();
    kernels
}

fn grow(graph: &Graph, result: ValueId, readers: &[Vec<ValueId>], is_stored: &[bool], limits: GpuLimits) -> Group {
    let mut group = Group { root: None, epilogue: Vec::new(), result };
    // The latest candidate goes first, so that all of its readers have been decided.
    let (mut candidates, mut bound) = (BTreeSet::from([result]), 1);
    while let Some(id) = candidates.pop_last() {
        let node = &graph.nodes[id];
        let inputs = node.inputs().iter().filter(|&&input| scalar(graph, input).is_none());
        let needs = node.inputs().len() + usize::from(matches!(node.op(), Some(Op::Gather { .. })));
        let is_private = !is_stored[id] && readers[id].iter().all(|reader| group.epilogue.contains(reader));
        let fits = bound + candidates.len() + needs <= limits.bindings && group.epilogue.len() < MOST_OPS;
        let joins = id == result || is_private && fits && node.ty.count() == graph.nodes[result].ty.count();
        match node.op().filter(|_| joins) {
            Some(op) if is_elementwise(op) => {
                group.epilogue.push(id);
                candidates.extend(inputs.map(|&input| beneath(graph, input)));
            }
            Some(_) if group.root.is_none() => (group.root, bound) = (Some(id), bound + needs),
            _ => bound += 1,
        }
    }
    group.epilogue.reverse();
    group
}
