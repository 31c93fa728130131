//! Fuses elementwise ops with each other, and with the reduction or softmax that they feed.
//!
//! This is also how quantized ops other than convolution become integer kernels.

mod emit;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BinaryHeap;

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Node, Op, Result, ValueId};

use super::{Fused, Planner, view_offset};
use crate::lower::elementwise::{self, joins_chains};
use crate::lower::{self, Convert, LevelSum, width};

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
    let (chain, inputs) = emit::chain(&region, root)?;
    Ok(Some(Fused {
        kernel: chain.into_kernel(),
        inputs,
        name: region.name(),
        step: planner.node(root).step,
        multiply_adds: 0,
    }))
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
            view_offset(&planner.graph, node).is_none() && last.is_some_and(|(_, stride)| (0..=1).contains(stride))
        }
        // Its error must name its own step.
        Some(Op::Binary(Div | FloorDiv | FloorMod | Rem | Pow)) if node.ty.dtype().is_integer() => false,
        _ => is_elementwise(planner, node),
    }
}

/// The nodes that one chain computes. All have as many elements as the root, except broadcast `Dequantize` ops.
struct Region<'a> {
    planner: &'a Planner,
    /// In running order.
    nodes: Vec<ValueId>,
}

impl<'a> Region<'a> {
    fn grow(planner: &'a Planner, root: ValueId) -> Region<'a> {
        let (mut nodes, count) = (vec![root], planner.node(root).ty.count());
        // The nodes that no other kernel computes, and whose operands need not be in memory.
        let mut private = nodes.clone();
        let mut candidates: BinaryHeap<ValueId> = planner.node(root).inputs().iter().copied().collect();
        // Latest first, so that all of a node's readers are decided before it is.
        while let Some(id) = candidates.pop().filter(|_| nodes.len() < MOST_NODES) {
            if candidates.peek() == Some(&id) {
                continue;
            }
            let node = planner.node(id);
            let only_read_here = || planner.readers[id].iter().all(|reader| private.contains(reader));
            if !planner.stored[id] && node.ty.count() == count && can_join(planner, node) && only_read_here() {
                nodes.push(id);
                if !matches!(node.op(), Some(Op::Strided(_))) {
                    private.push(id);
                    candidates.extend(node.inputs());
                }
            } else if matches!(node.op(), Some(Op::Dequantize(_))) && is_elementwise(planner, node) {
                // Doing it again for each reader costs less than reading floats.
                nodes.push(id);
            }
        }
        nodes.reverse();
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

/// A reduction or softmax that computes its operand, and quantizes its result, as it goes.
fn along_axis(planner: &Planner, root: ValueId) -> Result<Option<Fused>> {
    let only_read_once = |id: ValueId| planner.sole_reader(id).is_some();
    let (core, store) = match (planner.node(root).op(), planner.node(root).inputs()) {
        (Some(op @ Op::Quantize(to, _)), &[core]) if only_read_once(core) && joins_chains(op, DType::F32) => {
            (core, elementwise::step(op, DType::F32).map(|step| Convert::new(step, width(DType::F32), width(*to))))
        }
        _ => (root, None),
    };
    let node = planner.node(core);
    let (Some(op), &[x]) = (node.op(), node.inputs()) else { return Ok(None) };
    let ty = &planner.node(x).ty;
    let reads_in_order = match op {
        Op::Reduce(_, axes) => lower::inner_count(ty.shape(), axes).is_some(),
        _ => matches!(op, Op::Softmax { .. }),
    };
    if !reads_in_order || ty.dtype() != DType::F32 || ty.count() == 0 {
        return Ok(None);
    }
    let mut source = x;
    while only_read_once(source)
        && matches!(planner.node(source).op(), Some(Op::Reinterpret(_)))
        && can_join(planner, planner.node(source))
    {
        source = planner.node(source).inputs()[0];
    }
    let unchanged = || Convert::cast(DType::F32, DType::F32);
    let fused =
        |kernel, inputs| Fused { kernel, inputs, name: op.name().to_string(), step: node.step, multiply_adds: 0 };
    if let (Some(Op::Dequantize(quantization)), &[levels]) = (planner.node(source).op(), planner.node(source).inputs())
        && let Some(sum) = LevelSum::new(op, ty.shape(), &planner.node(levels).ty, quantization)
    {
        return Ok(Some(fused(sum.into_kernel(store.unwrap_or_else(unchanged), planner.isa), vec![levels])));
    }
    let region = match planner.node(source) {
        before if !is_elementwise(planner, before) => None,
        _ if only_read_once(source) => Some(Region::grow(planner, source)),
        before => matches!(before.op(), Some(Op::Dequantize(_))).then(|| Region { planner, nodes: vec![source] }),
    };
    let (load, inputs) = match region {
        Some(region) => emit::chain(&region, source).map(|(chain, inputs)| (Convert::chain(chain), inputs))?,
        None if store.is_some() => (unchanged(), vec![x]),
        None => return Ok(None),
    };
    let ends = Some([load, store.unwrap_or_else(unchanged)]);
    let kernel = match op {
        Op::Reduce(kind, axes) => lower::reduce(*kind, axes, ty, ends, planner.isa)?,
        _ => lower::softmax(matches!(op, Op::Softmax { log: true }), ty, ends, planner.isa),
    };
    Ok(Some(fused(kernel, inputs)))
}
