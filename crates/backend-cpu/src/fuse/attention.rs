//! Runs attention a block of queries at a time, so that its scores stay in cache and take no room in the arena.
//!
//! The pattern is any matrix product whose left operand comes from another product through row-wise ops.

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tensorite_buffer::DType;
use tensorite_cpu::Pool;
use tensorite_graph::{Function, Graph, Op, Result, Shape, Source, TensorType, ValueId};
use tensorite_kernels::parallel::Split;

use super::product::operands;
use super::{Fused, Planner, select_kernels};
use crate::lower::gemm::{Matrices, Product};
use crate::lower::{broadcast_index, carve, holding, in_parts, room};
use crate::{Context, Kernel};

/// Smaller scores are in cache anyway.
const LEAST_BYTES: usize = 256 << 10;
/// Every tile's height divides this, and fewer queries do not pay for packing all keys and values first.
const LEAST_ROWS: usize = 24;
/// The most elements in a key and a value together. Past it, products need blocks of their own.
const MOST_WIDTH: usize = 1024;
const MOST_NODES: usize = 8;
/// The most operands of all those nodes together.
const MOST_SLICES: usize = 3 * MOST_NODES;
/// The kernel's inputs start with the queries, keys and values.
const FIRST_READ: usize = 3;

/// The kernel for `root` and the nodes back to the scores, if it is the second product of attention.
pub(super) fn fuse(planner: &Planner, root: ValueId, function: &Function) -> Result<Option<Fused>> {
    let Some(nodes) = find(planner, root) else { return Ok(None) };
    let (Some([(queries, left), (keys, right)]), Some([_, (values, last)])) =
        (operands(planner, nodes[0]), operands(planner, root))
    else {
        return Ok(None);
    };
    let (node, weights) = (planner.node(root), &planner.node(nodes[nodes.len() - 2]).ty);
    let ([rows, len], [_, width]) = (matrix_of(weights), matrix_of(&node.ty));
    if left.stored.transposed || left.sizes[1] + width > MOST_WIDTH {
        return Ok(None);
    }
    let blocks = rows.div_ceil((planner.isa.l2_bytes() / 8 / (4 * len)).max(2 * LEAST_ROWS));
    let block = [rows.div_ceil(blocks).next_multiple_of(LEAST_ROWS / 2).min(rows), len];
    let mut inputs = vec![queries, keys, values];
    let between = RowWise::new(planner, &nodes[..nodes.len() - 1], block, &mut inputs, function)?;
    let first = Product::new(planner.isa, &[left, right], &planner.node(nodes[0]).ty)?;
    let second = Product::new(planner.isa, &[Matrices::whole(weights, false), last], &node.ty)?;
    let multiply_adds = planner.multiply_adds(nodes[0]).saturating_add(planner.multiply_adds(root));
    let kernel = kernel(first, between, second, [rows, width], block);
    Ok(Some(Fused { kernel, inputs, name: "Attention".into(), step: node.step, multiply_adds }))
}

/// The last two axes, of which a missing one has size 1.
fn matrix_of(ty: &TensorType) -> [usize; 2] {
    match *ty.shape() {
        [.., rows, columns] => [rows, columns],
        _ => [1, ty.count()],
    }
}

/// The leading axes, and the last two.
fn split(ty: &TensorType) -> (&[usize], &[usize]) {
    ty.shape().split_at(ty.shape().len().saturating_sub(2))
}

/// The nodes from the first product to `root`, each of which reads the one before.
fn find(planner: &Planner, root: ValueId) -> Option<Vec<ValueId>> {
    let (Some(Op::MatMul { transpose_a: false, .. }), &[weights, _]) =
        (planner.node(root).op(), planner.node(root).inputs())
    else {
        return None;
    };
    let (scores, heads) = (&planner.node(weights).ty, split(&planner.node(root).ty).0.iter().product::<usize>());
    let each_head_has_its_own = split(scores).0.iter().product::<usize>() == heads;
    if scores.byte_len() < LEAST_BYTES || matrix_of(scores)[0] < LEAST_ROWS || !each_head_has_its_own {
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

/// An input of the row-wise ops, whose matrices are broadcast over the heads.
struct Read {
    /// The bytes of a matrix, of a row unless every query has the same, and of what a block reads.
    matrix_len: usize,
    row_len: usize,
    block_len: usize,
    /// The leading axes of the input, and of the node that reads it.
    batch: Shape,
    heads: Shape,
}

impl Read {
    fn block<'a>(&self, input: &'a [u8], head: usize, row: usize) -> &'a [u8] {
        let start = broadcast_index(head, &self.heads, &self.batch) * self.matrix_len + row * self.row_len;
        &input[start..][..self.block_len]
    }
}

/// The ops from a block of scores, which is its graph's first node, to their weights, which are its last.
struct RowWise {
    graph: Graph,
    chosen: Vec<Option<Fused>>,
    reads: Vec<Read>,
    /// The bytes of each node that a kernel computes.
    lens: Vec<usize>,
}

impl RowWise {
    /// `nodes` start with the scores. What else they read is added to `inputs`.
    fn new(
        planner: &Planner,
        nodes: &[ValueId],
        block: [usize; 2],
        inputs: &mut Vec<ValueId>,
        function: &Function,
    ) -> Result<RowWise> {
        let (mut graph, mut reads) = (Graph::default(), Vec::new());
        let mut last = graph.push(TensorType::new(DType::F32, &block)?, Source::Input(0), 0);
        for pair in nodes.windows(2) {
            let node = planner.node(pair[1]);
            let Some(op) = node.op().filter(|op| !matches!(op, Op::Reinterpret(_))) else { continue };
            let mut operands = SmallVec::<[ValueId; 3]>::new();
            for &input in node.inputs() {
                let source = planner.node(input);
                let [rows, columns] = matrix_of(&source.ty);
                let ty = TensorType::new(source.ty.dtype(), &[rows.min(block[0]), columns])?;
                operands.push(match source.constant() {
                    _ if input == pair[0] => last,
                    Some(constant) if source.ty.shape().len() <= 2 && source.ty.count() == 1 => {
                        graph.push_constant(constant.clone(), 0)
                    }
                    _ => {
                        let (block_len, row_len) = (ty.byte_len(), ty.byte_len() / ty.shape()[0]);
                        let (batch, heads) = (split(&source.ty).0.into(), split(&node.ty).0.into());
                        let (matrix_len, row_len) = (rows * row_len, if rows > 1 { row_len } else { 0 });
                        reads.push(Read { matrix_len, row_len, block_len, batch, heads });
                        inputs.push(input);
                        graph.push(ty, Source::Input(reads.len()), node.step)
                    }
                });
            }
            last = graph.apply(op.clone(), &operands, node.step)?;
        }
        graph.outputs.push(last);
        let (graph, chosen) = select_kernels(graph, planner.isa, function)?;
        let lens =
            graph.nodes.iter().zip(&chosen).map(|(node, fused)| fused.as_ref().map_or(0, |_| node.ty.byte_len()));
        Ok(RowWise { lens: lens.collect(), graph, chosen, reads })
    }

    fn scratch_bytes(&self) -> usize {
        room(&self.lens) + self.chosen.iter().flatten().map(|fused| fused.kernel.scratch_bytes(1)).max().unwrap_or(0)
    }

    /// The weights of the block that starts at `row` of `head`.
    fn run<'a>(
        &'a self,
        scores: &'a [u8],
        inputs: &[&'a [u8]],
        [head, row]: [usize; 2],
        mut scratch: &'a mut [u8],
    ) -> Result<&'a [u8]> {
        let mut values = SmallVec::<[&[u8]; MOST_SLICES]>::new();
        for (id, node) in self.graph.nodes.iter().enumerate() {
            let result = carve(&mut scratch, self.lens[id]);
            if let Some(fused) = &self.chosen[id] {
                let operands: SmallVec<[_; MOST_SLICES]> = fused.inputs.iter().map(|&input| values[input]).collect();
                fused.kernel.run(Context { pool: Pool::serial(), scratch }, &operands, result)?;
            }
            values.push(match &node.source {
                Source::Input(0) => scores,
                &Source::Input(input) => self.reads[input - 1].block(inputs[input - 1], head, row),
                Source::Constant(constant) => constant.array()?.bytes(),
                Source::Op(..) => result,
            });
        }
        Ok(values[values.len() - 1])
    }
}

/// Each head's result is `[rows, width]`, and scores are computed in blocks of `[height, len]`.
fn kernel(
    first: Product,
    between: RowWise,
    second: Product,
    [rows, width]: [usize; 2],
    [height, len]: [usize; 2],
) -> Box<dyn Kernel> {
    let (Product { kernel: first, charge }, Product { kernel: second, charge: other_charge }) = (first, second);
    let pieces = [first.packed_len(), second.packed_len(), height * len].map(|floats| 4 * floats);
    // Threads share whole heads, unless those take several blocks.
    let unit = if height == rows { rows } else { 1 };
    let split = Split {
        row_bytes: 4 * unit * width,
        grain: height / unit,
        scratch_bytes: room(&pieces) + between.scratch_bytes(),
    };
    let kernel = in_parts(split, move |inputs, part, output, mut scratch| {
        let [keys, values, scores] = pieces.map(|len| cast_slice_mut::<u8, f32>(carve(&mut scratch, len)));
        let (mut next, mut output, mut packed) = (part * unit, cast_slice_mut::<u8, f32>(output), [None; 2]);
        while !output.is_empty() {
            let (head, row) = (next / rows, next % rows);
            let ([query, key], [_, value]) = (first.pair(head), second.pair(head));
            // Neighbouring heads may share their keys and values.
            if packed[0].replace(key) != Some(key) {
                first.pack_right(&cast_slice(inputs[1])[key..], keys);
            }
            if packed[1].replace(value) != Some(value) {
                second.pack_right(&cast_slice(inputs[2])[value..], values);
            }
            // A block that would not fit is moved back to overlap its neighbour.
            let (start, count) = (row.min(rows - height), height.min(rows - row).min(output.len() / width));
            first.run_rows(&cast_slice(inputs[0])[query..], start, keys, scores);
            let weights = between.run(cast_slice(scores), &inputs[FIRST_READ..], [head, start], scratch)?;
            let results;
            (results, output) = output.split_at_mut(count * width);
            second.run_rows(cast_slice(weights), row - start, values, results);
            next += count;
        }
        Ok(())
    });
    holding(charge, holding(other_charge, kernel))
}

#[cfg(test)]
mod tests {
    use tensorite_graph::{Binary, Unary};

    use super::*;
    use crate::test_graph::TestGraph;

    #[test]
    fn heads_read_their_own_masks_and_shared_values() {
        for (rows, len, mask_rows) in [(60, 209, 1), (60, 209, 60), (131, 1500, 1), (131, 1500, 131)] {
            let mut case = TestGraph::new(1);
            let shapes = [[2, 3, rows, 1], [2, 1, len, 1], [2, 1, mask_rows, len], [1, 1, len, 2]];
            let [queries, keys, mask, values] = shapes.map(|shape| case.input(DType::F32, &shape));
            let scores = case.op(Op::MatMul { transpose_a: false, transpose_b: true }, &[queries, keys]);
            let gain = case.scalar(0.01);
            let scaled = case.op(Op::Binary(Binary::Mul), &[gain, scores]);
            let masked = case.op(Op::Binary(Binary::Sub), &[mask, scaled]);
            let merged = case.op(Op::Reinterpret(TensorType::new(DType::F32, &[6, rows, len]).unwrap()), &[masked]);
            let weights = case.op(Op::Softmax { log: false }, &[merged]);
            case.op(Op::MatMul { transpose_a: false, transpose_b: false }, &[weights, values]);
            assert_eq!(case.check(1e-2), [queries, keys, mask, values]);
        }
    }

    #[test]
    fn any_row_wise_ops_run_in_blocks() {
        for seed in 0..24 {
            let mut case = TestGraph::new(seed);
            let (rows, len) = (case.rng.usize(LEAST_ROWS..150), case.rng.choice([1, 9, 70, 900]).unwrap());
            let heads = LEAST_BYTES.div_ceil(4 * rows * len);
            let [queries, keys, values] =
                [[heads, rows, 3], [heads, 3, len], [heads, 2, len]].map(|shape| case.constant(&shape));
            let scores = case.op(Op::MatMul { transpose_a: false, transpose_b: false }, &[queries, keys]);
            let mut weights = scores;
            for _ in 0..case.rng.usize(0..4) {
                let shape = [heads, rows, len].map(|size| if case.rng.bool() { size } else { 1 });
                let shape = &shape[case.rng.usize(0..=3)..];
                let (other, mask) = (case.constant(shape), case.input(DType::Bool, shape));
                weights = match case.rng.usize(0..4) {
                    0 => case.op(Op::Unary(Unary::Tanh), &[weights]),
                    1 => case.op(Op::Softmax { log: false }, &[weights]),
                    2 => case.op(Op::Select, &[mask, other, weights]),
                    _ => case.op(Op::Binary(Binary::Sub), &[other, weights]),
                };
            }
            case.op(Op::MatMul { transpose_a: false, transpose_b: true }, &[weights, values]);
            let read = case.check(1e-2);
            assert!(read.contains(&queries) && !read.contains(&scores), "seed {seed}");
        }
    }
}
