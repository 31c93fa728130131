use fastrand::Rng;
use tensorite_buffer::{CastMode, DType, DType::*, Quantization};
use tensorite_graph::{Array, Binary, Op, Reduce, Unary};

use crate::{EXACT, SUMMED, check, compare, gpu, random, scalar};

const EDGES: [f32; 12] =
    [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 1.0, -1.0, 0.5, 2.5, -3.5, 3e9, -300.0];

fn every_magnitude() -> Array {
    let mut rng = Rng::with_seed(1);
    let spread = (0..4000)
        .map(|index| (rng.f32() - 0.5) * 2f32.powi(if index % 2 == 0 { rng.i32(-4..8) } else { rng.i32(-60..60) }));
    Array::from_vec(EDGES.into_iter().chain(spread).collect(), &[4012]).unwrap()
}

#[test]
fn functions_keep_their_edge_values() {
    use Unary::*;
    let (gpu, x) = (gpu!(), [every_magnitude()]);
    for kind in [Abs, Neg, Sign, Floor, Ceil, Round, IsNan, IsInf, IsFinite, Clamp(0.0, 6.0), Clamp(0.0, f32::INFINITY)]
    {
        check(&gpu, Op::Unary(kind), &x, &[], EXACT);
    }
    for kind in [Square, Sqrt, Rsqrt, Reciprocal, Expm1, Log, Log1p, Tanh, Erf, Sigmoid, Softplus, Elu] {
        check(&gpu, Op::Unary(kind), &x, &[], [2e-6, 1e-31]);
    }
    // WGSL allows an error that grows with the argument.
    check(&gpu, Op::Unary(Exp), &x, &[], [2e-5, 1e-31]);
    check(&gpu, Op::Unary(HardSwish), &x, &[], [1e-6, 1.0]);
}

#[test]
fn pairs_of_edge_values() {
    use Binary::*;
    let gpu = gpu!();
    let pair = [[12, 1], [1, 12]].map(|shape| Array::from_vec(EDGES.to_vec(), &shape).unwrap());
    for kind in [Add, Sub, Mul, Div, Max, Min, SquaredDifference, Prelu, Equal, NotEqual, Less, LessEqual] {
        check(&gpu, Op::Binary(kind), &pair, &[], [1e-6, 0.0]);
    }
}

#[test]
fn casts_and_quantization_are_exact() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(2));
    for to in [F32, I32, I8, U8, Bool] {
        check(&gpu, Op::Cast(to, CastMode::Default), &[every_magnitude()], &[], EXACT);
        for from in [I32, I8, U8, Bool].into_iter().filter(|&from| from != to) {
            check(&gpu, Op::Cast(to, CastMode::Default), &[random(&mut rng, from, &[301])], &[], EXACT);
        }
    }
    check(&gpu, Op::Cast(F32, CastMode::Default), &[random(&mut rng, F16, &[301])], &[], EXACT);
    for (dtype, zero) in [(I8, -7), (U8, 131)] {
        check(&gpu, Op::Quantize(dtype, Quantization::per_tensor(0.5, zero)), &[every_magnitude()], &[], EXACT);
        check(
            &gpu,
            Op::Dequantize(Quantization::per_tensor(0.3, zero)),
            &[random(&mut rng, dtype, &[301])],
            &[],
            EXACT,
        );
    }
}

fn stretchable(rng: &mut Rng, dtype: DType, shape: &[usize]) -> Array {
    let own: Vec<_> =
        shape[rng.usize(..shape.len())..].iter().map(|&size| if rng.u8(..3) == 0 { 1 } else { size }).collect();
    random(rng, dtype, &own)
}

#[test]
fn operands_broadcast() {
    use Binary::*;
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(3));
    let ops = [(Sub, F32), (Mul, I32), (Max, I8), (Less, U8), (Xor, Bool), (And, I8), (Equal, I32)];
    for (kind, dtype) in ops.repeat(5) {
        let shape = [(); 3].map(|()| rng.choice([2, 3, 4, 8]).unwrap());
        let [a, b] = [(); 2].map(|()| stretchable(&mut rng, dtype, &shape));
        check(&gpu, Op::Binary(kind), &[a.clone(), b.clone()], &[], EXACT);
        if kind == Sub || kind == Max {
            check(&gpu, Op::Select, &[stretchable(&mut rng, Bool, &shape), a], &[b], EXACT);
        }
    }
}

#[test]
fn a_chain_is_one_dispatch() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(4));
    let inputs = [random(&mut rng, I8, &[5, 7]), random(&mut rng, F32, &[7])];
    let placement = compare(&gpu, &inputs, SUMMED, &"chain", |b, x| {
        let real = b.emit(Op::Dequantize(Quantization::per_tensor(0.02, 3)), &[&x[0]])?;
        let sum = b.emit(Op::Binary(Binary::Add), &[&real, &x[1]])?;
        let cube = b.emit(Op::Binary(Binary::Pow), &[&sum, &scalar(3f32)])?;
        b.emit(Op::Binary(Binary::Mul), &[&b.emit(Op::Unary(Unary::Tanh), &[&cube])?, &sum])
    });
    assert_eq!((placement.dispatches, placement.on_cpu), (1, vec![]));
}

#[test]
fn reductions_along_any_axes() {
    use Reduce::*;
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(5));
    for (kind, dtype) in [(Sum, F32), (Mean, F32), (Max, F32), (Min, I8), (Sum, I32), (Max, Bool)].repeat(6) {
        let shape = [(); 3].map(|()| rng.choice([1, 3, 4, 8, 70]).unwrap());
        let axes = (0..3).filter(|_| rng.bool()).collect();
        check(&gpu, Op::Reduce(kind, axes), &[random(&mut rng, dtype, &shape)], &[], [2e-4, 1.0]);
    }
    let edges = [Array::from_vec(EDGES.to_vec(), &[4, 3]).unwrap()];
    for op in [Sum, Product, Max, Min].map(|kind| Op::Reduce(kind, [1].into_iter().collect())) {
        check(&gpu, op, &edges, &[], SUMMED);
    }
    for (log, len) in [(false, 10), (true, 1001), (false, 1)] {
        check(&gpu, Op::Softmax { log }, &[random(&mut rng, F32, &[3, len])], &[], [1e-5, 1e-6]);
        check(&gpu, Op::Softmax { log }, &edges, &[], SUMMED);
    }
}
