use tensorite_buffer::{CastMode, DType};
use tensorite_graph::{Binary, Op, Reduce, Strided, TensorType, Unary, strides_of};

use crate::test_graph::TestGraph;

#[test]
fn random_expressions_keep_their_bits() {
    for seed in 0..300 {
        let (mut case, shape) = (TestGraph::new(seed), [[2, 5, 3], [3, 37, 24], [2, 2, 1030]][seed as usize % 3]);
        let mut whole = vec![case.input(DType::F32, &shape)];
        for _ in 0..case.rng.usize(1..12) {
            let x = whole[case.rng.usize(whole.len().saturating_sub(2)..whole.len())];
            let other = match case.rng.u8(..7) {
                0 => case.input(DType::F32, &shape[2..]),
                1 => case.input(DType::F32, &[shape[0], shape[1], 1]),
                2 => {
                    let levels = case.input(DType::I8, &[shape[0], 1, shape[2]]);
                    case.dequantize(levels, 0.3, 5)
                }
                3 | 4 => whole[case.rng.usize(..whole.len())],
                _ => case.scalar([-1.5, 0.25, 7.0][whole.len() % 3]),
            };
            let kinds = [Binary::Add, Binary::Add, Binary::Sub, Binary::Mul, Binary::Max, Binary::Min, Binary::Prelu];
            let (kind, swap) = (case.rng.choice(kinds).unwrap(), case.rng.bool());
            whole.push(match case.rng.u8(..12) {
                0 => case.op(Op::Unary(Unary::Clamp(-20.0, 60.0)), &[x]),
                1 => {
                    let (dtype, zero) =
                        (case.rng.choice([DType::I8, DType::U8, DType::I16]).unwrap(), case.rng.i32(..100));
                    let clamped = case.op(Op::Unary(Unary::Clamp(if swap { 0.0 } else { 3.0 }, 50.0)), &[x]);
                    let absolute = case.op(Op::Unary(Unary::Abs), &[clamped]);
                    let levels = case.quantize(absolute, dtype, 0.7, zero.rem_euclid(100));
                    case.dequantize(levels, 0.4, 3)
                }
                2 => {
                    let narrow = case.op(Op::Cast(DType::F16, CastMode::Default), &[x]);
                    let negated = case.op(Op::Unary(Unary::Neg), &[narrow]);
                    case.op(Op::Cast(DType::F32, CastMode::Default), &[negated])
                }
                3 => {
                    let less = case.op(Op::Binary(Binary::Less), &[x, other]);
                    case.op(Op::Select, &[less, other, whole[0]])
                }
                _ => case.op(Op::Binary(kind), &if swap { [other, x] } else { [x, other] }),
            });
        }
        case.check(0.0);
    }
}

#[test]
fn a_function_of_one_byte_reads_only_that_tensor() {
    for (from, to, len) in [(DType::I8, DType::I8, 3001), (DType::U8, DType::I8, 40_000), (DType::I8, DType::U8, 7)] {
        let mut case = TestGraph::new(1);
        let levels = case.input(from, &[len]);
        let (x, gain) = (case.dequantize(levels, 0.05, 11), case.scalar(1.7));
        let scaled = case.op(Op::Binary(Binary::Mul), &[x, gain]);
        let gate = case.op(Op::Unary(Unary::Sigmoid), &[scaled]);
        let gate = case.quantize(gate, DType::U8, 1.0 / 256.0, 0);
        let gate = case.dequantize(gate, 1.0 / 256.0, 0);
        let product = case.op(Op::Binary(Binary::Mul), &[x, gate]);
        case.quantize(product, to, 0.045, 9);
        assert_eq!(case.check(0.0), [levels]);
    }
    let mut case = TestGraph::new(2);
    let levels = case.input(DType::U8, &[999]);
    let x = case.dequantize(levels, 0.5, 128);
    case.quantize(x, DType::I8, 0.5, 0);
    assert_eq!(case.check(0.0), [levels]);
}

#[test]
fn quantized_arithmetic_is_within_a_step_and_saturates() {
    for (seed, kind) in (0..).zip([Binary::Add, Binary::Sub, Binary::Mul].repeat(4)) {
        let (mut case, dtype) = (TestGraph::new(seed), [DType::I8, DType::U8][seed as usize % 2]);
        let a = case.input(dtype, &[2, 50, 24]);
        let b = case.input(dtype, if seed < 6 { &[2, 50, 24] } else { &[2, 1, 24] });
        let operands = [case.dequantize(a, 0.021, 100), case.dequantize(b, 0.033, 17)];
        let result = case.op(Op::Binary(kind), &operands);
        let clamped = case.op(Op::Unary(Unary::Clamp(-1.0, 60.0)), &[result]);
        case.quantize(clamped, dtype, 0.017, 64);
        assert_eq!(case.check(1.0), [a, b]);
    }
}

#[test]
fn activations_fuse_through_reshapes_and_slices() {
    let mut case = TestGraph::new(3);
    let gates = case.input(DType::F32, &[5, 2, 40]);
    let half = |offset| Op::Strided(Strided { shape: [5, 40][..].into(), strides: strides_of(&[5, 80]), offset });
    let (a, b) = (case.op(half(0), &[gates]), case.op(half(40), &[gates]));
    let gate = case.op(Op::Unary(Unary::Sigmoid), &[a]);
    let swish = case.op(Op::Binary(Binary::Mul), &[gate, a]);
    let sum = case.op(Op::Binary(Binary::Add), &[swish, b]);
    let folded = case.op(Op::Reinterpret(TensorType::new(DType::F32, &[50, 4]).unwrap()), &[sum]);
    let (scales, two) = (case.input(DType::F32, &[4]), case.scalar(2.0));
    let scaled = case.op(Op::Binary(Binary::Div), &[folded, scales]);
    let bounded = case.op(Op::Unary(Unary::Tanh), &[scaled]);
    case.op(Op::Binary(Binary::Pow), &[bounded, two]);
    assert_eq!(case.check(1e-5), [gates, scales]);
}

#[test]
fn gelu_in_one_step_stays_close_to_its_definition() {
    for (spread, tolerance) in [(0.05, 3e-6), (1e20, 0.0)] {
        let mut case = TestGraph::new(7);
        let mut x = case.input(DType::F32, &[20_000]);
        let with = |case: &mut TestGraph, kind, x, scalar| {
            let scalar = case.scalar(scalar);
            case.op(Op::Binary(kind), &[x, scalar])
        };
        x = with(&mut case, Binary::Mul, x, spread);
        let scaled = with(&mut case, Binary::Mul, x, std::f64::consts::FRAC_1_SQRT_2);
        let erf = case.op(Op::Unary(Unary::Erf), &[scaled]);
        let half = with(&mut case, Binary::Mul, erf, 0.5);
        let share = with(&mut case, Binary::Add, half, 0.5);
        case.op(Op::Binary(Binary::Mul), &[x, share]);
        case.check(tolerance);
    }
}

#[test]
fn quantized_values_are_summed_as_integers() {
    let shapes = [[2, 3001, 24], [1, 70_001, 1], [3, 600, 300], [90, 45, 1], [5, 7, 16], [2, 301, 3]];
    for (dtype, shape) in [DType::I8, DType::U8].into_iter().flat_map(|dtype| shapes.map(|shape| (dtype, shape))) {
        for (kind, tolerance) in [(Reduce::Mean, 1e-4), (Reduce::Sum, 1.0)] {
            let mut case = TestGraph::new(8);
            let levels = case.input(dtype, &shape);
            let x = case.dequantize(levels, 0.125, 7);
            case.op(Op::Reduce(kind, [1][..].into()), &[x]);
            assert_eq!(case.check(tolerance), [levels]);
        }
    }
}

#[test]
fn a_value_needed_elsewhere_stays_in_memory() {
    let mut case = TestGraph::new(4);
    let x = case.input(DType::F32, &[9]);
    let shared = case.op(Op::Unary(Unary::Neg), &[x]);
    let total = case.op(Op::Reduce(Reduce::Sum, [0][..].into()), &[shared]);
    case.op(Op::Binary(Binary::Div), &[shared, total]);
    assert_eq!(case.check(0.0), [shared, total]);
}

#[test]
fn quantized_means_and_softmaxes_need_no_float_tensor() {
    let ops = [
        (Op::Reduce(Reduce::Mean, [1, 2][..].into()), 0.01),
        (Op::Reduce(Reduce::Max, [0, 1][..].into()), 0.1),
        (Op::Softmax { log: false }, 1.0 / 256.0),
    ];
    for (op, scale) in ops {
        let mut case = TestGraph::new(5);
        let levels = case.input(DType::I8, &[2, 13, 11, 40]);
        let x = case.dequantize(levels, 0.1, -3);
        let result = case.op(op, &[x]);
        case.quantize(result, DType::I8, scale, -20);
        assert_eq!(case.check(1.0), [levels]);
    }
}

#[test]
fn a_reduction_or_softmax_computes_its_operand_as_it_goes() {
    let over = |axis: usize| Op::Reduce(Reduce::Sum, [axis][..].into());
    for shape in [[3, 70, 24], [2, 3, 1100], [400, 110, 5]] {
        for op in [over(0), over(1), over(2), Op::Softmax { log: true }] {
            let mut case = TestGraph::new(6);
            let inputs = [&shape[..], &shape[2..], &[shape[0], shape[1], 1]].map(|shape| case.input(DType::F32, shape));
            let scaled = case.op(Op::Binary(Binary::Mul), &inputs[..2]);
            let x = case.op(Op::Binary(Binary::SquaredDifference), &[scaled, inputs[2]]);
            // Each level sums a row in the order of its own vectors. The sums reach 1e11.
            let tolerance = if op == over(2) { 1e5 } else { 0.0 };
            case.op(op, &[x]);
            assert_eq!(case.check(tolerance), inputs);
        }
    }
}
