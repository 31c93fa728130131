//! Recognises attention in its usual form: a product, scaling or capping, perhaps a mask, a softmax, and a product.

use bytemuck::{cast_slice, cast_slice_mut};
use tensorite_buffer::{Charge, DType};
use tensorite_graph::{Binary, Op, Result, Unary, ValueId};
use tensorite_kernels::attention::{Attention, AttentionLayer, LEAST_POSITIONS, Masking, ScoreOp};

use super::product::operands;
use super::{Fused, Planner};
use crate::lower::{broadcast_index, holding};
use crate::{Context, Kernel};

/// The most elements in a key and a value together. Past it, products need blocks of their own.
const MOST_WIDTH: usize = 1024;
const MOST_SCORE_OPS: usize = 6;

struct Pattern {
    /// The first product, and the softmax's operand.
    scores: ValueId,
    masked: ValueId,
    mask: Option<ValueId>,
    masking: Masking,
    score_ops: Vec<ScoreOp>,
}

/// The kernel for `root` and the nodes back to the scores, if it is the second product of such attention.
pub(super) fn fuse(planner: &Planner, root: ValueId) -> Result<Option<Fused>> {
    let Some(Pattern { scores, masked, mask, masking, mut score_ops }) = find(planner, root) else { return Ok(None) };
    let (Some([(queries, left), (keys, right)]), Some([(_, weights), (values, last)])) =
        (operands(planner, scores), operands(planner, root))
    else {
        return Ok(None);
    };
    let ([rows, depth], [positions, width]) = (left.sizes, last.sizes);
    let [first_batch, batch] =
        [scores, root].map(|id| planner.node(id).ty.shape().split_last_chunk::<2>().map_or(&[][..], |parts| parts.0));
    let heads: usize = batch.iter().product();
    let agree =
        weights.sizes == [rows, positions] && right.sizes[1] == positions && heads == first_batch.iter().product();
    if !agree
        || left.stored.transposed
        || depth + width > MOST_WIDTH
        || !(LEAST_POSITIONS..=1 << 31).contains(&positions)
    {
        return Ok(None);
    }
    let charge = Charge::new(heads, (rows + 3) * size_of::<usize>())?;
    let source = mask.map(|mask| mask_source(planner, mask));
    let [masked_rows, own_rows] = [masked, mask.unwrap_or(masked)]
        .map(|id| planner.node(id).ty.shape().split_last().map_or(&[][..], |parts| parts.1));
    let period = source.map_or(1, |source| planner.node(source).ty.count() / positions);
    score_ops.splice(..0, (right.factor != 1.0).then_some(ScoreOp::Multiply(right.factor)));
    let starts = |head| [left.start(head, first_batch), right.start(head, first_batch), last.start(head, batch)];
    let layer = AttentionLayer {
        rows,
        depth,
        positions,
        width,
        query_stride: left.stored.stride,
        keys: right.stored,
        values: last.stored,
        heads: (0..heads).map(starts).collect(),
        score_ops,
        masking,
        mask_rows: (0..heads * rows).map(|row| broadcast_index(row, masked_rows, own_rows) % period).collect(),
        value_factor: last.factor,
    };
    Ok(Some(Fused {
        kernel: holding(charge, Box::new(Attention::new(planner.isa, layer))),
        inputs: [queries, keys, values].into_iter().chain(source).collect(),
        name: if mask.is_some() { "Masked attention" } else { "Attention" }.into(),
        step: planner.node(root).step,
        multiply_adds: planner.multiply_adds(scores).saturating_add(planner.multiply_adds(root)),
    }))
}

fn find(planner: &Planner, root: ValueId) -> Option<Pattern> {
    let (Some(Op::MatMul { transpose_a: false, .. }), &[weights, _]) =
        (planner.node(root).op(), planner.node(root).inputs())
    else {
        return None;
    };
    let ty = &planner.node(weights).ty;
    // The op that makes these scores, under any shape with the same rows, if nothing else needs them.
    let origin = |mut id: ValueId| loop {
        let node = planner.node(id);
        let alike = node.ty.dtype() == DType::F32 && node.ty.count() == ty.count();
        match planner.sole_reader(id).filter(|_| alike).and(node.op())? {
            Op::Reinterpret(_) => id = node.inputs()[0],
            op => return (node.ty.shape().last() == ty.shape().last()).then_some((id, op, node.inputs())),
        }
    };
    let (_, Op::Softmax { log: false }, &[masked]) = origin(weights)? else { return None };
    let (masked, op, inputs) = origin(masked)?;
    let select = |keep: bool, fill: ValueId| Some(Masking::Select { keep, fill: planner.scalar(fill)? });
    let readings = match (op, inputs) {
        (Op::Binary(Binary::Add), &[a, b]) => [(a, Some(b), Some(Masking::Add)), (b, Some(a), Some(Masking::Add))],
        (Op::Select, &[mask, a, b]) => [(a, Some(mask), select(true, b)), (b, Some(mask), select(false, a))],
        _ => [(masked, None, Some(Masking::None)), (masked, None, None)],
    };
    readings.into_iter().find_map(|(mut id, mask, masking)| {
        let (mut score_ops, masking) = (Vec::new(), masking?);
        let has_rows = mask.is_none_or(|mask| planner.node(mask).ty.shape().last() == ty.shape().last());
        while score_ops.len() <= MOST_SCORE_OPS && has_rows {
            let (score_op, operand) = match origin(id)? {
                (scores, Op::MatMul { .. }, _) => return Some(Pattern { scores, masked, mask, masking, score_ops }),
                (_, Op::Unary(Unary::Tanh), &[x]) => (ScoreOp::Tanh, x),
                (_, Op::Binary(Binary::Div), &[x, by]) => (ScoreOp::Divide(planner.scalar(by)?), x),
                (_, Op::Binary(Binary::Mul), &[a, b]) => {
                    planner.with_scalar([a, b]).map(|(x, by)| (ScoreOp::Multiply(by), x))?
                }
                _ => return None,
            };
            score_ops.insert(0, score_op);
            id = operand;
        }
        None
    })
}

/// The earliest tensor of the mask's type whose elements, repeated, are the mask's.
///
/// Grouped queries get a copy of the mask for each head of a group, which some exporters make by way of floats.
fn mask_source(planner: &Planner, mask: ValueId) -> ValueId {
    let (ty, mut id, mut source) = (&planner.node(mask).ty, mask, mask);
    loop {
        let (node, dtype) = (planner.node(id), |id: ValueId| planner.node(id).ty.dtype());
        id = match (node.op(), node.inputs()) {
            (Some(Op::Reinterpret(_)), &[x]) if dtype(x) == dtype(id) => x,
            (Some(&Op::Concat { axis }), &[x, ref others @ ..])
                if others.iter().all(|&other| other == x) && node.ty.shape()[..axis].iter().all(|&size| size == 1) =>
            {
                x
            }
            (Some(Op::Binary(Binary::NotEqual)), &[x, zero]) if planner.scalar(zero) == Some(0.0) => x,
            (Some(Op::Cast(DType::F32, _)), &[x]) if ty.dtype() == DType::Bool && dtype(x) == DType::Bool => x,
            _ => return source,
        };
        let found = &planner.node(id).ty;
        if found.dtype() == ty.dtype() && ty.shape().last().is_some_and(|&len| found.count().is_multiple_of(len)) {
            source = id;
        }
    }
}

impl Kernel for Attention {
    fn run(&self, Context { pool, scratch }: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let mask = inputs.get(3).copied().unwrap_or_default();
        self.run(pool, [0, 1, 2].map(|input| cast_slice(inputs[input])), mask, cast_slice_mut(output), scratch);
        Ok(())
    }

    fn scratch_bytes(&self, threads: usize) -> usize {
        self.scratch_bytes(threads)
    }
}

#[cfg(test)]
mod tests {
    use tensorite_buffer::CastMode;
    use tensorite_graph::{Array, TensorType};

    use super::*;
    use crate::test_graph::TestGraph;

    const GROUP: usize = 2;

    /// For each row, a window of positions with a hole in it, or none at all.
    fn windows(case: &mut TestGraph, rows: usize, positions: usize) -> Vec<bool> {
        let (last, reach) = (case.rng.usize(0..positions), case.rng.usize(1..positions));
        let blank = case.rng.usize(0..4 * rows);
        let is_live = |row: usize, at: usize| at <= last + row && at + reach > last + row && at != 5 && row != blank;
        (0..rows * positions).map(|index| is_live(index / positions, index % positions)).collect()
    }

    fn matrices(case: &mut TestGraph, [rows, columns]: [usize; 2], transposed: bool) -> ValueId {
        case.constant(&if transposed { [2, columns, rows] } else { [2, rows, columns] })
    }

    #[test]
    fn any_mask_gives_what_the_separate_ops_do() {
        for seed in 0..120 {
            let mut case = TestGraph::new(seed);
            let (rows, positions) =
                (case.rng.choice([1, 3, 4, 21, 40]).unwrap(), case.rng.choice([64, 70, 333, 640]).unwrap());
            let [depth, width] = [(); 2].map(|()| case.rng.choice([3, 16, 37, 80]).unwrap());
            let (key_rows, value_columns) = (case.rng.bool(), case.rng.bool());
            let queries = matrices(&mut case, [GROUP * rows, depth], false);
            let keys = matrices(&mut case, [depth, positions], key_rows);
            let values = matrices(&mut case, [positions, width], value_columns);
            let mut scores = case.op(Op::MatMul { transpose_a: false, transpose_b: key_rows }, &[queries, keys]);
            let gain = case.scalar(3.0);
            if case.rng.bool() {
                let scaled = case.op(Op::Binary(Binary::Div), &[scores, gain]);
                let capped = case.op(Op::Unary(Unary::Tanh), &[scaled]);
                scores = case.op(Op::Binary(Binary::Mul), &[gain, capped]);
            }
            let (live, low) = (windows(&mut case, rows, positions), case.rng.choice([-1e4, -1e30, -3.0]).unwrap());
            let (masked, mask) = if case.rng.bool() {
                let terms = live.iter().map(|&live| if live { 0.5 } else { low as f32 }).collect();
                let mask = case.given(Array::from_vec(terms, &[1, rows, positions]).unwrap());
                let repeated = case.op(Op::Concat { axis: 1 }, &[mask; GROUP]);
                (case.op(Op::Binary(Binary::Add), &[repeated, scores]), mask)
            } else {
                let (keep, fill, zero) = (case.rng.bool(), case.scalar(low), case.scalar(0.0));
                let flags = live.iter().map(|&live| live == keep).collect();
                let mask = case.given(Array::from_vec(flags, &[1, rows, positions]).unwrap());
                let floats = case.op(Op::Cast(DType::F32, CastMode::Default), &[mask]);
                let repeated = case.op(Op::Concat { axis: 0 }, &[floats; GROUP]);
                let flags = case.op(Op::Binary(Binary::NotEqual), &[repeated, zero]);
                let flags = case
                    .op(Op::Reinterpret(TensorType::new(DType::Bool, &[GROUP * rows, positions]).unwrap()), &[flags]);
                (case.op(Op::Select, &if keep { [flags, scores, fill] } else { [flags, fill, scores] }), mask)
            };
            let weights = case.op(Op::Softmax { log: false }, &[masked]);
            case.op(Op::MatMul { transpose_a: false, transpose_b: value_columns }, &[weights, values]);
            assert_eq!(case.check(2e-3), [queries, keys, values, mask], "seed {seed}");
        }
    }

    #[test]
    fn attention_with_no_mask_is_one_kernel_too() {
        for (rows, positions, width) in [(1, 64, 16), (9, 77, 3), (50, 333, 20), (100, 2100, 32)] {
            let mut case = TestGraph::new(1);
            let [queries, keys, values] =
                [rows, positions, positions].map(|count| matrices(&mut case, [count, width], false));
            let (scores, gain) =
                (case.op(Op::MatMul { transpose_a: false, transpose_b: true }, &[queries, keys]), case.scalar(0.3));
            let scaled = case.op(Op::Binary(Binary::Mul), &[scores, gain]);
            let weights = case.op(Op::Softmax { log: false }, &[scaled]);
            case.op(Op::MatMul { transpose_a: false, transpose_b: false }, &[weights, values]);
            assert_eq!(case.check(2e-3), [queries, keys, values]);
        }
    }

    #[test]
    fn a_hidden_position_counts_where_scores_are_as_large_as_the_mask() {
        for rows in [1, 9] {
            let mut case = TestGraph::new(0);
            let mut given = |values: Vec<f32>, shape: [usize; 2]| case.given(Array::from_vec(values, &shape).unwrap());
            let ramp: Vec<f32> = (0..256).map(|at| 5e3 + 100.0 * at as f32).collect();
            let (queries, keys) = (given(vec![1.0; rows], [rows, 1]), given(ramp.clone(), [1, 256]));
            let values = given(ramp.repeat(16), [16, 256]);
            let mask = given((0..256).map(|at| if at < 10 { 0.0 } else { -1e4 }).collect(), [1, 256]);
            let scores = case.op(Op::MatMul { transpose_a: false, transpose_b: false }, &[queries, keys]);
            let masked = case.op(Op::Binary(Binary::Add), &[scores, mask]);
            let weights = case.op(Op::Softmax { log: false }, &[masked]);
            case.op(Op::MatMul { transpose_a: false, transpose_b: true }, &[weights, values]);
            assert_eq!(case.check(0.1), [queries, keys, values, mask]);
        }
    }
}
