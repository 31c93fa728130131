//! Fuses elementwise ops with each other, and with the reduction or softmax that they feed.
//!
//! This is also how quantized ops other than convolution become integer kernels.

mod emit;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Node, Op, Result, Unary, ValueId};

use super::fuse::{Fused, Planner, view_offset};
use crate::lower::elementwise::{self, joins_chains};
use crate::lower::{self, Convert, width};

/// The most nodes in one kernel, which keeps its chunks in the first-level cache.
const MOST_NODES: usize = 32;

/// The kernel for `root` and for as many of the nodes before it as it can absorb.
pub(super) fn fuse(planner: &Planner, root: ValueId) -> Result<Option<Fused>> {
    if let Some(fused) = along_axis(planner, root)? {
        return Ok(Some(fused));
    }
    if !is_elementwise(planner, planner.node(root)) {
        return Ok(None);
    }
    let region = Region::grow(planner, root);
    let (kernel, inputs) = emit::kernel(&region, root)?;
    Ok(Some(Fused { kernel, inputs, name: region.name(), step: planner.node(root).step, multiply_adds: 0 }))
}

fn is_elementwise(planner: &Planner, node: &Node) -> bool {
    let operand_type = node.inputs().last().map(|&input| planner.node(input).ty.dtype());
    node.op().zip(operand_type).is_some_and(|(op, dtype)| joins_chains(op, dtype))
}

/// Whether a node other than the root is best computed in a chain.
fn can_join(planner: &Planner, node: &Node) -> bool {
    use Binary::{Div, FloorDiv, FloorMod, Pow, Rem};
    match node.op() {
        Some(Op::Reinterpret(ty)) => planner.node(node.inputs()[0]).ty.dtype() == ty.dtype() && !ty.dtype().is_packed(),
        // A transpose is quicker in tiles than a chunk at a time.
        Some(Op::Strided(pattern)) => {
            let last = pattern.shape.iter().zip(&pattern.strides).rfind(|(size, _)| **size > 1);
            view_offset(node).is_none() && last.is_some_and(|(_, stride)| (0..=1).contains(stride))
        }
        // Its error must name its own step.
        Some(Op::Binary(Div | FloorDiv | FloorMod | Rem | Pow)) if node.ty.dtype().is_integer() => false,
        _ => is_elementwise(planner, node),
    }
}

/// The nodes that one chain computes. All have as many elements as the root, except broadcast `Dequantize` ops.
struct Region<'a> {
    planner: &'a Planner,
    nodes: BTreeSet<ValueId>,
}

impl<'a> Region<'a> {
    fn grow(planner: &'a Planner, root: ValueId) -> Region<'a> {
        let (mut nodes, count) = (BTreeSet::from([root]), planner.node(root).ty.count());
        // The nodes that no other kernel computes, and whose operands need not be in memory.
        let mut private = nodes.clone();
        let mut candidates: BTreeSet<ValueId> = planner.node(root).inputs().iter().copied().collect();
        // Latest first, so that all of a node's readers are decided before it is.
        while let Some(id) = candidates.pop_last().filter(|_| nodes.len() < MOST_NODES) {
            let node = planner.node(id);
            let only_read_here = || planner.readers[id].iter().all(|reader| private.contains(reader));
            if !planner.stored[id] && node.ty.count() == count && can_join(planner, node) && only_read_here() {
                nodes.insert(id);
                if !matches!(node.op(), Some(Op::Strided(_))) {
                    private.insert(id);
                    candidates.extend(node.inputs());
                }
            } else if matches!(node.op(), Some(Op::Dequantize(_))) && is_elementwise(planner, node) {
                // Doing it again for each reader costs less than reading floats.
                nodes.insert(id);
            }
        }
        Region { planner, nodes }
    }

    /// The op and operands of a node, if it is in the region.
    fn op(&self, id: ValueId) -> Option<(&'a Op, &'a [ValueId])> {
        let node = self.planner.node(id);
        node.op().filter(|_| self.nodes.contains(&id)).map(|op| (op, node.inputs()))
    }

    /// Its ops in order. Quantizing and dequantizing are left out unless there is nothing else.
    fn name(&self) -> String {
        let ops = || self.nodes.iter().filter_map(|&id| self.planner.node(id).op());
        let is_plumbing = |op: &&Op| matches!(op, Op::Quantize(..) | Op::Dequantize(_) | Op::Reinterpret(_));
        let mut names: Vec<_> = ops().filter(|op| !is_plumbing(op)).map(Op::name).collect();
        if names.is_empty() {
            names.extend(ops().map(Op::name));
        }
        if names.len() > 5 {
            names.splice(4.., ["..."]);
        }
        names.join("+")
    }
}

/// A reduction or softmax that converts its operand, and a softmax that quantizes its result, as it goes.
fn along_axis(planner: &Planner, root: ValueId) -> Result<Option<Fused>> {
    let only_read_once = |id: ValueId| planner.sole_reader(id).is_some();
    let convert = |id: ValueId| {
        let node = planner.node(id);
        let from = planner.node(*node.inputs().first()?).ty.dtype();
        let step = elementwise::step(node.op().filter(|op| joins_chains(op, from))?, from)?;
        Some(Convert::new(step, width(from), width(node.ty.dtype())))
    };
    let (core, store) = match (planner.node(root).op(), planner.node(root).inputs()) {
        (Some(Op::Quantize(..)), &[core]) if only_read_once(core) => (core, convert(root)),
        _ => (root, None),
    };
    let node = planner.node(core);
    let (Some(op @ (Op::Reduce(..) | Op::Softmax { .. })), &[x]) = (node.op(), node.inputs()) else { return Ok(None) };
    let load = match planner.node(x).op() {
        Some(Op::Dequantize(_)) => convert(x),
        Some(Op::Unary(Unary::Square | Unary::Abs | Unary::Exp) | Op::Cast(..)) if only_read_once(x) => convert(x),
        _ => None,
    };
    let ty = &planner.node(x).ty;
    if ty.dtype() != DType::F32 || ty.count() == 0 || (store.is_none() && (core != root || load.is_none())) {
        return Ok(None);
    }
    let inputs = if load.is_some() { planner.node(x).inputs().to_vec() } else { vec![x] };
    let ends = Some([load, store].map(|end| end.unwrap_or_else(|| Convert::cast(DType::F32, DType::F32))));
    let kernel = match op {
        Op::Reduce(kind, axes) => lower::reduce(*kind, axes, ty, ends, planner.isa)?,
        _ => lower::softmax(matches!(op, Op::Softmax { log: true }), ty, ends, planner.isa),
    };
    Ok(Some(Fused { kernel, inputs, name: op.name().to_string(), step: node.step, multiply_adds: 0 }))
}
