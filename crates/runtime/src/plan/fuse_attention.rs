//! Runs attention one head at a time, so that its scores stay in cache and take almost no room in the arena.
//!
//! The pattern is any matrix product whose left operand comes from another product through row-wise ops.

use smallvec::SmallVec;
use tensorite_buffer::DType;
use tensorite_cpu::Pool;
use tensorite_graph::{Function, Graph, Op, Result, Shape, Source, TensorType, ValueId};
use tensorite_kernels::parallel::Split;

use super::fuse::{Fused, Planner, select_kernels};
use crate::lower::{broadcast_index, carve, in_parts, room};
use crate::{Context, Kernel};

/// Smaller scores are in cache anyway.
const LEAST_BYTES: usize = 1 << 20;
/// Threads share heads, so there must be several.
const LEAST_HEADS: usize = 4;
const MOST_NODES: usize = 8;
/// The most operands of all those nodes together.
const MOST_SLICES: usize = 3 * MOST_NODES;

/// The kernel for `root` and the nodes back to the scores, if it is the second product of attention.
pub(super) fn fuse(planner: &Planner, root: ValueId, function: &Function) -> Result<Option<Fused>> {
    let Some(nodes) = find(planner, root) else { return Ok(None) };
    let (mut head, mut inputs, mut reads, mut last) = (Graph::default(), Vec::new(), Vec::new(), None);
    for &id in &nodes {
        let node = planner.node(id);
        let mut operands = SmallVec::<[ValueId; 3]>::new();
        for &input in node.inputs() {
            let source = planner.node(input);
            let (batch, matrix) = split(&source.ty);
            let ty = TensorType::new(source.ty.dtype(), matrix)?;
            operands.push(match (last, source.constant()) {
                (Some((previous, own)), _) if previous == input => own,
                (_, Some(array)) if batch.is_empty() && ty.count() == 1 => {
                    head.push(ty, Source::Constant(array.clone()), 0)
                }
                _ => {
                    reads.push(Read { len: ty.byte_len(), batch: batch.into(), heads: split(&node.ty).0.into() });
                    inputs.push(input);
                    head.push(ty, Source::Input(inputs.len() - 1), node.step)
                }
            });
        }
        let own = match node.op() {
            Some(Op::Reinterpret(_)) | None => operands[0],
            Some(op) => head.apply(op.clone(), &operands, node.step)?,
        };
        last = Some((id, own));
    }
    head.outputs.push(head.nodes.len() - 1);
    let (head, chosen) = select_kernels(head, planner.isa, function)?;
    let cost = |&id: &ValueId| {
        let node = planner.node(id);
        node.op().map_or(0, |op| op.multiply_adds(&planner.graph.types(node.inputs()), &node.ty))
    };
    let (step, multiply_adds) = (planner.node(root).step, nodes.iter().map(cost).fold(0, u64::saturating_add));
    Ok(Some(Fused { kernel: kernel(head, chosen, reads), inputs, name: "Attention".into(), step, multiply_adds }))
}

/// The leading axes, and the last two.
fn split(ty: &TensorType) -> (&[usize], &[usize]) {
    ty.shape().split_at(ty.shape().len().saturating_sub(2))
}

/// The nodes from the first product to `root`, each of which reads the one before.
fn find(planner: &Planner, root: ValueId) -> Option<Vec<ValueId>> {
    let (Some(Op::MatMul { .. }), &[weights, _]) = (planner.node(root).op(), planner.node(root).inputs()) else {
        return None;
    };
    let (scores, heads) = (&planner.node(weights).ty, split(&planner.node(root).ty).0.iter().product::<usize>());
    let each_head_has_its_own = split(scores).0.iter().product::<usize>() == heads;
    if scores.dtype() != DType::F32 || scores.byte_len() < LEAST_BYTES || heads < LEAST_HEADS || !each_head_has_its_own
    {
        return None;
    }
    let is_scores = |id: &ValueId| {
        let (node, ty) = (planner.node(*id), &planner.node(*id).ty);
        let known = matches!(
            node.op(),
            Some(
                Op::MatMul { .. } | Op::Softmax { .. } | Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Reinterpret(_)
            )
        );
        let alike = ty.dtype() == DType::F32 && ty.count() == scores.count() && split(ty).1 == split(scores).1;
        known && alike && planner.sole_reader(*id).is_some()
    };
    let mut nodes = vec![root, Some(weights).filter(is_scores)?];
    while nodes.len() <= MOST_NODES {
        let node = planner.node(nodes[nodes.len() - 1]);
        if matches!(node.op(), Some(Op::MatMul { .. })) {
            nodes.reverse();
            return Some(nodes);
        }
        nodes.push(node.inputs().iter().copied().find(is_scores)?);
    }
    None
}

/// An input whose matrices are broadcast over the heads.
struct Read {
    /// The bytes of a matrix.
    len: usize,
    /// The leading axes of the input, and of the node that reads it.
    batch: Shape,
    heads: Shape,
}

impl Read {
    fn matrix<'a>(&self, input: &'a [u8], head: usize) -> &'a [u8] {
        &input[broadcast_index(head, &self.heads, &self.batch) * self.len..][..self.len]
    }
}

/// Runs the kernels of one head's graph for each head. Its inputs are `reads`, and its last node is the result.
fn kernel(head: Graph, chosen: Vec<Option<Fused>>, reads: Vec<Read>) -> Box<dyn Kernel> {
    let last = head.nodes.len() - 1;
    let between = |id: ValueId| if chosen[id].is_some() && id != last { head.nodes[id].ty.byte_len() } else { 0 };
    let lens: Vec<usize> = (0..=last).map(between).collect();
    let most_scratch = chosen.iter().flatten().map(|fused| fused.kernel.scratch_bytes(1)).max().unwrap_or(0);
    let row_bytes = head.nodes[last].ty.byte_len();
    in_parts(
        Split { row_bytes, grain: 1, scratch_bytes: room(&lens) + most_scratch },
        move |inputs, first, output, scratch| {
            for (at, output) in (first..).zip(output.chunks_exact_mut(row_bytes)) {
                let (mut scratch, mut values) = (&mut *scratch, SmallVec::<[&[u8]; MOST_SLICES]>::new());
                for (id, node) in head.nodes.iter().enumerate() {
                    let result = carve(&mut scratch, lens[id]);
                    if let Some(fused) = &chosen[id] {
                        let operands: SmallVec<[_; MOST_SLICES]> =
                            fused.inputs.iter().map(|&input| values[input]).collect();
                        let context = Context { pool: Pool::serial(), scratch };
                        fused.kernel.run(context, &operands, if id == last { output } else { result })?;
                    }
                    values.push(match &node.source {
                        &Source::Input(input) => reads[input].matrix(inputs[input], at),
                        Source::Constant(array) => array.bytes(),
                        Source::Op(..) => result,
                    });
                }
            }
            Ok(())
        },
    )
}

#[cfg(test)]
mod tests {
    use tensorite_graph::Binary;

    use super::*;
    use crate::plan::case::Case;

    #[test]
    fn heads_read_their_own_masks_and_shared_values() {
        let mut case = Case::new(1);
        let shapes = [[2, 3, 210, 1], [2, 3, 209, 1], [2, 1, 1, 209], [1, 1, 209, 1]];
        let [queries, keys, mask, values] = shapes.map(|shape| case.input(DType::F32, &shape));
        let scores = case.op(Op::MatMul { transpose_a: false, transpose_b: true }, &[queries, keys]);
        let gain = case.scalar(0.01);
        let scaled = case.op(Op::Binary(Binary::Mul), &[gain, scores]);
        let masked = case.op(Op::Binary(Binary::Add), &[mask, scaled]);
        let merged = case.op(Op::Reinterpret(TensorType::new(DType::F32, &[6, 210, 209]).unwrap()), &[masked]);
        let weights = case.op(Op::Softmax { log: false }, &[merged]);
        case.op(Op::MatMul { transpose_a: false, transpose_b: false }, &[weights, values]);
        assert_eq!(case.check(1e-2), [queries, keys, mask, values]);
    }
}
