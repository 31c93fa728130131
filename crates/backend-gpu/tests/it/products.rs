use fastrand::Rng;
use tensorite_buffer::{CastMode, DType, DType::*, Quantization};
use tensorite_graph::{Arithmetic, Array, Binary, Conv, Op, Unary, Value, Window};

use crate::windows::{image, window};
use crate::{EXACT, SUMMED, check, compare, gpu, random};

const UNLIMITED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// A window, an input's shape and the weights': dense, grouped, depthwise or fully connected.
fn layer(rng: &mut Rng) -> (Window, [usize; 4], [usize; 4]) {
    let mut size = || rng.choice([1, 3, 4, 8, 21, 40]).unwrap();
    let ([groups, depth, columns], is_flat) = match (size(), size(), size()) {
        (1 | 3, depth, columns) => ([1, depth, columns], false),
        (4, depth, columns) => ([3, depth, columns], false),
        (8, depth, columns) => ([1, 20 * depth, columns], true),
        (_, groups, columns) => ([groups, 1, 1 + usize::from(columns == 3)], false),
    };
    let window = if is_flat { Window::POINT } else { window(rng) };
    let input = if is_flat { [rng.usize(1..4), 1, 1, depth] } else { image(rng, groups * depth) };
    (window, input, [groups * columns, window.size[0], window.size[1], depth])
}

fn conv(window: Window, arithmetic: Arithmetic, clamp: [f32; 2]) -> Op {
    Op::Conv(Box::new(Conv { window, arithmetic, clamp }))
}

fn scales(rng: &mut Rng, channels: usize, zero: i32) -> Quantization {
    Quantization::per_axis((0..channels).map(|_| 0.005 + 0.01 * rng.f32()).collect(), vec![zero; channels], 0).unwrap()
}

#[test]
fn float_layers() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(1));
    for round in 0..30 {
        let (window, input, weights) = layer(&mut rng);
        let operands = [&input[..], &weights, &weights[..1]].map(|shape| random(&mut rng, F32, shape));
        let (inputs, weights) = operands.split_at(if round % 5 == 0 { 3 } else { 1 });
        let clamp = if rng.bool() { [-1.0, 6.0] } else { UNLIMITED };
        check(&gpu, conv(window, Arithmetic::Float, clamp), inputs, weights, [2e-4, 1.0]);
    }
}

#[test]
fn quantized_layers_give_the_same_bits() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(2));
    for dtype in [I8, U8].repeat(18) {
        let (window, input, weights) = layer(&mut rng);
        let [zero_in, zero_weights, zero_out] = [(); 3].map(|()| rng.i32(-60..60) + if dtype == U8 { 128 } else { 0 });
        let arithmetic = Arithmetic::Quantized {
            input: Quantization::per_tensor(0.02, zero_in),
            weights: scales(&mut rng, weights[0], if dtype == U8 { zero_weights } else { 0 }),
            output: Quantization::per_tensor(0.03 * (weights[1..].iter().product::<usize>() as f32).sqrt(), zero_out),
        };
        let op = conv(window, arithmetic, if rng.bool() { [-0.5, 3.0] } else { UNLIMITED });
        let constants = [random(&mut rng, dtype, &weights), random(&mut rng, I32, &weights[..1])];
        check(&gpu, op, &[random(&mut rng, dtype, &input)], &constants[..rng.usize(1..3)], EXACT);
    }
}

#[test]
fn hybrid_layers_round_their_inputs_as_the_cpu_does() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(3));
    for _ in 0..8 {
        let (window, input, weights) = layer(&mut rng);
        let op = conv(window, Arithmetic::Dynamic { weights: scales(&mut rng, weights[0], 0) }, UNLIMITED);
        let constants = [random(&mut rng, I8, &weights), random(&mut rng, F32, &weights[..1])];
        check(&gpu, op, &[on_a_grid(&mut rng, &input)], &constants, [2e-4, 1.0]);
    }
    for (rows, columns, blocks) in [(1, 37, 4), (9, 16, 1), (20, 5, 8)] {
        let constants = [random(&mut rng, I4, &[columns, 64]), random(&mut rng, F32, &[columns, blocks])];
        check(&gpu, Op::Int4MatMul, &[on_a_grid(&mut rng, &[rows, 64])], &constants, [5e-4, 1.0]);
    }
}

/// Values a third of a step from their levels, so that rounding matters and no tie can fall either way.
fn on_a_grid(rng: &mut Rng, shape: &[usize]) -> Array {
    let len: usize = shape[1..].iter().product();
    let level = |index: usize| {
        [-100.0, 155.0].get(index % len).copied().unwrap_or_else(|| rng.i32(-99..154) as f32 + 0.33) / 64.0
    };
    Array::from_vec((0..shape[0] * len).map(level).collect(), shape).unwrap()
}

#[test]
fn matrices_in_batches() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(4));
    for round in 0..21 {
        let [rows, depth, columns] =
            if round < 20 { [(); 3].map(|()| rng.choice([1, 4, 7, 12, 45, 300]).unwrap()) } else { [260, 8, 132] };
        let (transpose_a, transpose_b) = (rng.bool(), rng.bool());
        let mut operand = |[down, across]: [usize; 2], is_transposed: bool| {
            let leading = [[2, 3], [1, 3], [2, 1], [1, 1]][rng.usize(..4)];
            random(&mut rng, F32, &[leading, if is_transposed { [across, down] } else { [down, across] }].concat())
        };
        let inputs = [operand([rows, depth], transpose_a), operand([depth, columns], transpose_b)];
        check(&gpu, Op::MatMul { transpose_a, transpose_b }, &inputs, &[], [2e-4, 1.0]);
    }
}

#[test]
fn an_infinity_stays_in_its_own_row() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(5));
    let mut x = random(&mut rng, F32, &[9, 7]);
    x.as_mut_slice::<f32>().unwrap()[3 * 7] = f32::INFINITY;
    check(&gpu, Op::MatMul { transpose_a: false, transpose_b: true }, &[x], &[random(&mut rng, F32, &[6, 7])], SUMMED);
}

#[test]
fn a_layer_takes_in_its_padding_residual_and_activation_and_reads_narrow_weights() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(6));
    let widenings: [(DType, Op); 2] =
        [(F16, Op::Cast(F32, CastMode::Default)), (I8, Op::Dequantize(Quantization::per_tensor(0.01, 2)))];
    for ((dtype, widen), depth) in widenings.into_iter().zip([8, 1]) {
        let weights = Value::weights(random(&mut rng, dtype, &[32, 3, 3, depth]));
        let inputs = [random(&mut rng, F32, &[1, 9, 9, 32])];
        let placement = compare(&gpu, &inputs, [1e-4, 1.0], &dtype, move |b, x| {
            let padded = b.emit(Op::Pad([[0, 0], [1, 1], [1, 1], [0, 0]].into()), &[&x[0], &crate::scalar(0f32)])?;
            let layer = conv(Window::valid([3, 3], [1, 1], [1, 1]), Arithmetic::Float, UNLIMITED);
            let sums = b.emit(layer, &[&padded, &b.emit(widen.clone(), &[&weights])?])?;
            b.emit(Op::Unary(Unary::HardSwish), &[&b.emit(Op::Binary(Binary::Add), &[&sums, &x[0]])?])
        });
        assert_eq!((placement.dispatches, placement.multiply_adds), (1, 81 * 32 * 9 * depth as u64));
    }
}

/// A driver may end a long loop without a word.
#[test]
fn the_longest_sums_are_whole() {
    let gpu = gpu!();
    let ones = |shape: &[usize]| Array::from_vec(vec![1f32; shape.iter().product()], shape).unwrap();
    for (rows, depth) in [(5, 1 << 15), (1, 1 << 21)] {
        let op = Op::MatMul { transpose_a: false, transpose_b: false };
        check(&gpu, op, &[ones(&[rows, depth]), ones(&[depth, 1])], &[], EXACT);
    }
    check(&gpu, Op::Reduce(tensorite_graph::Reduce::Sum, [0].into_iter().collect()), &[ones(&[1 << 21])], &[], EXACT);
}
