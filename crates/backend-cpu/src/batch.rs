//! Runs the first layers of a large batch a part at a time, so that their tensors stay in cache.
//!
//! Later layers, whose weights outweigh their tensors, take the whole batch at once.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use tensorite_buffer::CastMode;
use tensorite_graph::{Graph, Node, Op, Result, Routine, Shape, Source, Strided, TensorType, ValueId, infer};

/// Which nodes of a graph run once for each part of the batch. They come first, and have the type of one part.
pub(crate) struct Parts {
    pub count: usize,
    /// The inputs that stand for one part of their argument, in order.
    inputs: Vec<ValueId>,
    /// The last of the repeated nodes. Each has the type of the whole batch, and each turn writes one part of it.
    pub joins: Range<ValueId>,
}

impl Parts {
    const WHOLE: Parts = Parts { count: 1, inputs: Vec::new(), joins: 0..0 };

    pub fn divides(&self, input: ValueId) -> bool {
        self.inputs.binary_search(&input).is_ok()
    }
}

pub(crate) fn split(graph: Graph, cache_bytes: usize) -> (Graph, Parts) {
    let first_input = graph.nodes.iter().find(|node| matches!(node.source, Source::Input(_)));
    let batch = first_input.and_then(|node| node.ty.shape().first().copied()).unwrap_or(1);
    // A smaller part would cost more in calls than it saves in cache misses.
    let largest = graph.nodes.iter().filter(|node| node.op().is_some()).map(|node| node.ty.byte_len()).max();
    let most = batch.min(largest.unwrap_or(0) / (cache_bytes / 2)).min(1 << 16);
    // One part's result could overwrite an input that the next still needs.
    let count = (2..=most).rfind(|&count| batch.is_multiple_of(count)).filter(|_| graph.aliases.is_empty());
    let Some(count) = count else { return (graph, Parts::WHOLE) };
    let last_reads = last_reads(&graph);
    let mut parts = leading_parts(&graph, &last_reads, batch, count);
    parts.truncate(best_cut(&graph, &last_reads, &parts, count, cache_bytes));
    // Elementwise ops alone stay in cache by being fused.
    let multiplies = parts.iter().flatten().any(|part| matches!(part.op(), Some(Op::Conv(_) | Op::MatMul { .. })));
    if multiplies { rebuild(graph, &last_reads, parts, count) } else { (graph, Parts::WHOLE) }
}

/// The last node that reads each node, or the number of nodes for an output. Dead ops and constants have none.
fn last_reads(graph: &Graph) -> Vec<Option<ValueId>> {
    let mut last = vec![None; graph.nodes.len()];
    graph.outputs.iter().for_each(|&id| last[id] = Some(graph.nodes.len()));
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        if let Source::Input(_) = node.source {
            last[id].get_or_insert(id);
        } else if last[id].is_some() {
            node.inputs().iter().for_each(|&input| _ = last[input].get_or_insert(id));
        }
    }
    last
}

/// For as many nodes as can run a part at a time, the node of one part; `None` if it is dead or the same for all.
fn leading_parts(graph: &Graph, last_reads: &[Option<ValueId>], batch: usize, count: usize) -> Vec<Option<Node>> {
    let mut parts: Vec<Option<Node>> = Vec::new();
    for (node, last_read) in graph.nodes.iter().zip(last_reads) {
        parts.push(match &node.source {
            _ if last_read.is_none() => None,
            Source::Input(_) if node.ty.shape().first() == Some(&batch) => {
                part_type(&node.ty, count).map(|ty| Node { ty, ..node.clone() })
            }
            Source::Input(_) | Source::Constant(_) => None,
            Source::Op(..) => match part_of_op(graph, node, &parts, count) {
                None => break,
                part => part,
            },
        });
    }
    parts
}

fn part_type(whole: &TensorType, count: usize) -> Option<TensorType> {
    let mut shape = Shape::from_slice(whole.shape());
    let first = shape.first_mut().filter(|size| size.is_multiple_of(count))?;
    *first /= count;
    TensorType::new(whole.dtype(), &shape).ok().filter(|ty| ty.count() > 0 && ty.dtype().size().is_some())
}

/// The node that computes each part of `node` from the same part of its operands, if there is one.
fn part_of_op(graph: &Graph, node: &Node, parts: &[Option<Node>], count: usize) -> Option<Node> {
    let (ty, inputs, rank) = (part_type(&node.ty, count)?, node.inputs(), node.ty.shape().len());
    let split: SmallVec<[&TensorType; 3]> = inputs.iter().filter_map(|&id| Some(&parts[id].as_ref()?.ty)).collect();
    let aligned = !split.is_empty() && split.iter().all(|operand| operand.shape()[0] == ty.shape()[0]);
    let same_rank = split.iter().all(|operand| operand.shape().len() == rank);
    let only = |position: usize| split.len() == 1 && parts[inputs[position]].is_some();
    let op = match node.op()? {
        Op::Reinterpret(_) if only(0) => Op::Reinterpret(ty.clone()),
        Op::Strided(pattern) if only(0) => {
            let step = usize::try_from(pattern.strides[0]).ok()?.checked_mul(ty.shape()[0])?;
            (step == split[0].count()).then(|| Op::Strided(Strided { shape: ty.shape().into(), ..pattern.clone() }))?
        }
        op => {
            let keeps_items_apart = match op {
                // Its error gives a position in the whole tensor.
                Op::Cast(_, mode) => *mode != CastMode::Checked,
                Op::Unary(_) | Op::Binary(_) | Op::Select => same_rank,
                Op::Quantize(_, quantization) | Op::Dequantize(quantization) => quantization.scales().len() == 1,
                Op::Conv(_) | Op::Pool { .. } | Op::Col2Im { .. } | Op::Resize { .. } => only(0),
                Op::Pad(amounts) => only(0) && amounts[0] == [0, 0],
                Op::Concat { axis } | Op::ArgReduce { axis, .. } | Op::Scan { axis, .. } => *axis > 0,
                Op::Reduce(_, axes) => !axes.contains(&0),
                Op::Softmax { .. } | Op::ArgSort { .. } | Op::Fft { .. } => rank > 1,
                Op::MatMul { .. } => same_rank && rank > 2,
                Op::Gather { axis, batch_dims: 0 } => only(usize::from(*axis == 0)),
                _ => false,
            };
            (aligned && keeps_items_apart).then(|| op.clone())?
        }
    };
    // This refuses operands that are whole but differ by item, and copies that reach into another part.
    let operands: SmallVec<[_; 3]> =
        inputs.iter().map(|&id| &parts[id].as_ref().unwrap_or(&graph.nodes[id]).ty).collect();
    (infer(&op, &operands).ok()? == ty).then(|| Node { ty, source: Source::Op(op, inputs.into()), step: node.step })
}

/// How many nodes to repeat for the least traffic: their results stay in cache, but their weights are read again.
fn best_cut(
    graph: &Graph,
    last_reads: &[Option<ValueId>],
    parts: &[Option<Node>],
    count: usize,
    cache_bytes: usize,
) -> usize {
    let bytes = |id: ValueId| graph.nodes[id].ty.byte_len() as f64;
    // A result that is read after the cut is copied, and then saves nothing.
    let mut saved_at = vec![0.0; graph.nodes.len() + 1];
    let (mut saved, mut best) = (0.0, (0.0, 0));
    for (id, part) in parts.iter().enumerate() {
        if part.as_ref().is_some_and(|part| part.op().is_some()) {
            let shared = graph.nodes[id].inputs().iter().filter(|&&input| parts[input].is_none());
            let weights = (count - 1) as f64 * shared.map(|&input| bytes(input)).sum::<f64>();
            saved += saved_at[id] - weights - 2.0 * bytes(id);
            let uncached = graph.nodes[id].ty.byte_len() > cache_bytes;
            saved_at[last_reads[id].unwrap_or(id)] += if uncached { 4.0 } else { 2.0 } * bytes(id);
        }
        if saved > best.0 {
            best = (saved, id + 1);
        }
    }
    best.1
}

/// The graph with `parts` in place of its first nodes, and without its dead ones.
fn rebuild(graph: Graph, last_reads: &[Option<ValueId>], parts: Vec<Option<Node>>, count: usize) -> (Graph, Parts) {
    let (mut new, mut renamed, cut) = (Graph::default(), vec![0; graph.nodes.len()], parts.len());
    let mut add = |renamed: &mut [ValueId], id: ValueId, mut node: Node| {
        if let Source::Op(_, inputs) = &mut node.source {
            inputs.iter_mut().for_each(|input| *input = renamed[*input]);
        }
        renamed[id] = new.push(node.ty, node.source, node.step);
        renamed[id]
    };
    let (mut old, mut end) = (graph.nodes.into_iter().enumerate(), 0);
    let (mut inputs, mut joins, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for (part, (id, whole)) in parts.into_iter().zip(&mut old).filter(|(_, (id, _))| last_reads[*id].is_some()) {
        let Some(part) = part else {
            end = add(&mut renamed, id, whole) + 1;
            continue;
        };
        end = add(&mut renamed, id, part) + 1;
        let read_later = last_reads[id] >= Some(cut);
        if whole.op().is_none() {
            inputs.push(end - 1);
            rest.extend(read_later.then_some((id, whole)));
        } else if read_later {
            let join = Op::Routine(Arc::new(Join(whole.ty.clone())));
            joins.push((id, Node { source: Source::Op(join, [id][..].into()), ..whole }));
        }
    }
    let parts = Parts { count, inputs, joins: end..end + joins.len() };
    for (id, node) in joins.into_iter().chain(rest).chain(old.filter(|(id, _)| last_reads[*id].is_some())) {
        add(&mut renamed, id, node);
    }
    new.outputs = graph.outputs.iter().map(|&id| renamed[id]).collect();
    (new, parts)
}

/// Copies one part to its place in a tensor of this type. No kernel fuses across it.
#[derive(Debug)]
struct Join(TensorType);

impl Routine for Join {
    fn output(&self, _: &[&TensorType]) -> Result<TensorType> {
        Ok(self.0.clone())
    }

    fn run(&self, _: &[&TensorType], inputs: &[&[u8]], output: &mut [u8], _: &mut [u8]) -> Result<()> {
        output.copy_from_slice(inputs[0]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;
    use tensorite_buffer::DType;
    use tensorite_graph::{Arithmetic, Binary, Conv, Reduce, Unary, Window};

    use super::*;
    use crate::test_graph::TestGraph;

    const SHAPE: [usize; 4] = [4; 4];

    /// An op that may or may not mix the items of a batch, with its result brought back to `SHAPE`.
    fn random_layer(case: &mut TestGraph, x: ValueId, other: ValueId) -> ValueId {
        let (axis, add) = (case.rng.usize(..4), Op::Binary(Binary::Add));
        let ty = |shape: &[usize]| TensorType::new(DType::F32, shape).unwrap();
        let view = |strides: &[isize], offset| {
            Op::Strided(Strided { shape: SHAPE[..].into(), strides: strides.into(), offset })
        };
        let mut longer = [64, 16, 4, 1];
        longer[..axis].iter_mut().for_each(|stride| *stride *= 2);
        match case.rng.usize(..12) {
            0 => case.op(add, &[x, other]),
            1 => {
                let mut strides = [64, 16, 4, 1];
                strides.swap(axis, case.rng.usize(..4));
                case.op(view(&strides, 0), &[x])
            }
            2 => case.op(view(&[-64, 16, 4, 1], 192), &[x]),
            3 => {
                let total = case.op(Op::Reduce(Reduce::Max, smallvec![axis]), &[x]);
                let kept = case.op(Op::Reinterpret(ty(&[4, 1, 4, 4])), &[total]);
                case.op(add, &[other, if axis % 2 == 0 { total } else { kept }])
            }
            4 => case.op(Op::Scan { kind: Reduce::Sum, axis, exclusive: false, reverse: false }, &[x]),
            5 => {
                let joined = case.op(Op::Concat { axis }, &[x, other]);
                case.op(view(&longer, 2 << (2 * (3 - axis))), &[joined])
            }
            6 => {
                let (mut amounts, fill) = (smallvec![[0, 0]; 4], case.scalar(1.0));
                amounts[axis] = [1, 3];
                let padded = case.op(Op::Pad(amounts), &[x, fill]);
                case.op(view(&longer, 0), &[padded])
            }
            7 => {
                let shape = case.rng.choice([&SHAPE[..], &[1, 4, 4, 4], &[4, 1, 1, 1], &[4]]).unwrap();
                let operand = if case.rng.bool() { case.input(DType::F32, shape) } else { case.constant(shape) };
                case.op(add, &[operand, x])
            }
            8 => {
                let rows = case.op(Op::Reinterpret(ty(&[256, 1, 1, 1][..axis + 1])), &[x]);
                let shares = case.op(Op::Softmax { log: false }, &[rows]);
                let shares = case.op(Op::Reinterpret(ty(&SHAPE)), &[shares]);
                case.op(add, &[x, shares])
            }
            9 => case.op(Op::MatMul { transpose_a: axis > 1, transpose_b: axis % 2 == 0 }, &[x, other]),
            _ => {
                let conv = Conv { window: Window::POINT, arithmetic: Arithmetic::Float, clamp: [-50.0, 50.0] };
                let weights = case.constant(&[4, 1, 1, 4]);
                case.op(Op::Conv(Box::new(conv)), &[x, weights])
            }
        }
    }

    #[test]
    fn a_batch_in_parts_gives_the_results_of_the_whole() {
        let mut divided = 0;
        for seed in 0..400 {
            let mut case = TestGraph::new(seed);
            let mut layers = vec![case.input(DType::F32, &SHAPE)];
            for _ in 0..7 {
                let other = *case.rng.choice(&layers).unwrap();
                let next = random_layer(&mut case, layers[layers.len() - 1], other);
                // Small numbers keep the sums of both orders close.
                layers.push(case.op(Op::Unary(Unary::Clamp(-9.0, 9.0)), &[next]));
            }
            let outputs = [*case.rng.choice(&layers).unwrap(), layers[case.rng.usize(6..8)]];
            divided += usize::from(case.check_plan(&outputs, [256, 1000][seed as usize % 2], 0.1) > 1);
        }
        assert!(divided > 100, "only {divided} plans were divided");
    }
}
