//! Lets a matrix product read its operands where they lie, or pack them once.
//!
//! Attention slices, transposes, repeats and scales its keys and values. With a long cache and a single query, those
//! copies cost several times as much as the products.

use smallvec::smallvec;
use tensorite_buffer::DType;
use tensorite_graph::rewrite::compose;
use tensorite_graph::{Binary, Op, Result, Strided, ValueId};

use super::{Fused, Planner};
use crate::lower::gemm::{self, Matrices};
use crate::lower::holding;
use crate::lower::window::int4_mat_mul;
use crate::weights::{ModelWeights, refused};

/// The kernel for `root`, if it is a product that gains from knowing its operands.
pub(super) fn fuse(planner: &Planner, root: ValueId) -> Result<Option<Fused>> {
    let node = planner.node(root);
    let fused = |kernel, inputs| {
        let name = node.op().map_or("", Op::name).into();
        Some(Fused { kernel, inputs, name, step: node.step, multiply_adds: planner.multiply_adds(root) })
    };
    if let Some([(a, left), (b, right)]) = operands(planner, root) {
        return Ok(fused(gemm::mat_mul(planner.isa, [left, right], &node.ty)?, vec![a, b]));
    }
    if let (Some(Op::Int4MatMul), &[x, weights, scales]) = (node.op(), node.inputs())
        && let (Some(weights), Some(scales)) = (planner.node(weights).constant(), planner.node(scales).constant())
        && node.ty.count() > 0
    {
        let mut product = int4_mat_mul(planner.isa, &planner.graph.types(node.inputs()));
        let stores = [weights, scales].map(|constant| ModelWeights(constant.clone()));
        product.keep_panels(&stores[0], &stores[1]).map_err(refused)?;
        return Ok(fused(holding(stores, Box::new(product)), vec![x]));
    }
    Ok(None)
}

/// For each operand of a float product, the earliest tensor from which it can be read, and how.
pub(super) fn operands(planner: &Planner, id: ValueId) -> Option<[(ValueId, Matrices); 2]> {
    let node = planner.node(id);
    let (Some(&Op::MatMul { transpose_a, transpose_b }), &[a, b]) = (node.op(), node.inputs()) else { return None };
    let has_elements = [a, b].iter().all(|&input| planner.node(input).ty.count() > 0);
    (node.ty.dtype() == DType::F32 && has_elements)
        .then(|| [trace(planner, a, transpose_a, false), trace(planner, b, transpose_b, true)])
}

fn trace(planner: &Planner, mut id: ValueId, transposed: bool, is_right: bool) -> (ValueId, Matrices) {
    let (ty, mut factor) = (&planner.node(id).ty, None);
    let mut best = (id, Matrices::whole(ty, transposed));
    let mut pattern = Strided { shape: smallvec![ty.count()], strides: smallvec![1], offset: 0 };
    let is_float = |id: ValueId| planner.node(id).ty.dtype() == DType::F32;
    while planner.sole_reader(id).is_some() {
        let node = planner.node(id);
        id = match (node.op(), node.inputs()) {
            (Some(Op::Reinterpret(_)), &[x]) if is_float(x) => x,
            (Some(Op::Strided(earlier)), &[x]) => {
                let Some(both) = compose(earlier, &pattern) else { break };
                pattern = both;
                x
            }
            (Some(Op::Binary(Binary::Mul)), &[x, y]) if is_right && factor.is_none() => {
                let Some((x, by)) = planner.with_scalar([x, y]) else { break };
                factor = Some(by);
                x
            }
            _ => break,
        };
        // Each thread would turn a transposed left-hand matrix upright again.
        let viewed = Matrices::viewed(ty, transposed, pattern.clone());
        if let Some(viewed) = viewed.filter(|viewed| is_right || !viewed.stored.transposed) {
            best = (id, viewed);
            best.1.factor = factor.unwrap_or(1.0);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use tensorite_graph::strides_of;

    use super::*;
    use crate::test_graph::TestGraph;

    /// A `[2, 3, rows, columns]` view of an input, and that input.
    fn operand(case: &mut TestGraph, [rows, columns]: [usize; 2]) -> [ValueId; 2] {
        let (shape, mut order) = ([2, 3, rows, columns], [0, 1, 2, 3]);
        case.rng.shuffle(&mut order);
        let stored = order.map(|axis| shape[axis] + case.rng.usize(0..2));
        let mut pattern = Strided { shape: shape[..].into(), strides: smallvec![0; 4], offset: 0 };
        for (axis, stride) in order.into_iter().zip(strides_of(&stored)) {
            pattern.strides[axis] = stride * case.rng.choice([1, 1, 1, 1, 1, 0, -1]).unwrap();
            pattern.offset += (shape[axis] - 1) * pattern.strides[axis].min(0).unsigned_abs();
        }
        let input = case.input(DType::F32, &stored);
        let (mut view, gain) = (case.op(Op::Strided(pattern), &[input]), case.scalar(0.25));
        if case.rng.bool() {
            view = case.op(Op::Binary(Binary::Mul), &[gain, view]);
        }
        [view, input]
    }

    #[test]
    fn products_read_through_slices_transposes_repeats_and_scales() {
        let mut read_in_place = [0; 2];
        for seed in 0..300 {
            let mut case = TestGraph::new(seed);
            let [rows, depth, columns] = [(); 3].map(|()| case.rng.choice([1, 1, 3, 17, 40]).unwrap());
            let (transpose_a, transpose_b) = (case.rng.bool(), case.rng.bool());
            let a = operand(&mut case, if transpose_a { [depth, rows] } else { [rows, depth] });
            let b = operand(&mut case, if transpose_b { [columns, depth] } else { [depth, columns] });
            case.op(Op::MatMul { transpose_a, transpose_b }, &[a[0], b[0]]);
            let read = case.check(0.5);
            for (count, [_, input]) in read_in_place.iter_mut().zip([a, b]) {
                *count += usize::from(read.contains(&input));
            }
        }
        assert!(read_in_place[0] > 30 && read_in_place[1] > 100, "{read_in_place:?}");
    }
}
