use fastrand::Rng;
use smallvec::smallvec;
use tensorite_backend_cpu::Eager;
use tensorite_buffer::{DType, Quantization};
use tensorite_cpu::Isa;
use tensorite_graph::{Arithmetic, Array, Binary, Builder, Conv, Op, Reduce, Result, Unary, Value, Window};

use crate::{function, program, random, start_on, step};

type Network = fn(&dyn Builder, &Value, &mut Rng) -> Result<Value>;

/// Checks the plan at every level, and gives the names of the last one's kernels.
fn kernels_of(shape: &[usize], seed: u64, network: Network) -> Vec<String> {
    let input = random(&mut Rng::with_seed(seed + 1000), shape);
    let expected = network(&Eager, &input.clone().into(), &mut Rng::with_seed(seed)).unwrap();
    let (wanted, mut kernels) = (expected.to_vec::<f32>().unwrap(), Vec::new());
    let limit = 1e-4 * wanted.iter().fold(1f32, |most, x| most.max(x.abs()));
    for isa in Isa::available() {
        let steps = vec![step(&[0], 1, move |b, x| network(b, &x[0], &mut Rng::with_seed(seed)))];
        let mut session = start_on(isa, program(vec![function(shape, steps)])).unwrap();
        session.set_input(0, 0, &input).unwrap();
        kernels = session.profile(0).unwrap().into_iter().map(|timing| timing.kernel).collect();
        let output = session.tensor(0, 1).unwrap();
        assert_eq!(output.ty(), expected.ty());
        let close = output.buffer().to_vec::<f32>().unwrap().iter().zip(&wanted).all(|(a, b)| (a - b).abs() <= limit);
        assert!(close, "seed {seed} at {isa}: {kernels:?}");
    }
    kernels
}

fn pad(b: &dyn Builder, x: &Value, [pixels, channels]: [usize; 2], fill: f32) -> Result<Value> {
    b.emit(
        Op::Pad(smallvec![[0, 0], [pixels; 2], [pixels; 2], [0, channels]]),
        &[x, &Array::from_vec(vec![fill], &[])?.into()],
    )
}

/// A convolution that keeps the image's size, with its padding as an op of its own.
fn conv(b: &dyn Builder, x: &Value, rng: &mut Rng, [channels, size, depth]: [usize; 3], fill: f32) -> Result<Value> {
    let conv = Conv {
        window: Window { size: [size; 2], ..Window::POINT },
        arithmetic: Arithmetic::Float,
        clamp: [f32::NEG_INFINITY, f32::INFINITY],
    };
    let (x, weights) = (pad(b, x, [size / 2, 0], fill)?, random(rng, &[channels, size, size, depth]).into());
    b.emit(Op::Conv(Box::new(conv)), &[&x, &weights, &random(rng, &[channels]).into()])
}

#[test]
fn an_inverted_residual_is_one_kernel() {
    let kernels = kernels_of(&[1, 21, 22, 6], 0, |b, x, rng| {
        let wide = b.emit(Op::Unary(Unary::Clamp(0.0, 6.0)), &[&conv(b, x, rng, [20, 1, 6], 0.0)?])?;
        let mixed = b.emit(Op::Unary(Unary::HardSwish), &[&conv(b, &wide, rng, [20, 3, 1], 0.0)?])?;
        b.emit(Op::Binary(Binary::Add), &[&pad(b, x, [0, 3], 0.0)?, &conv(b, &mixed, rng, [9, 1, 20], 0.0)?])
    });
    assert_eq!(kernels, ["Conv 1x1 + Clamp, Depthwise 3x3 + HardSwish, Conv 1x1 + Add"]);
}

fn swish(b: &dyn Builder, x: &Value) -> Result<Value> {
    b.emit(Op::Binary(Binary::Mul), &[x, &b.emit(Op::Unary(Unary::Sigmoid), &[x])?])
}

#[test]
fn swish_does_not_break_a_chain() {
    let kernels = kernels_of(&[1, 21, 22, 6], 0, |b, x, rng| {
        let wide = swish(b, &conv(b, x, rng, [20, 1, 6], 0.0)?)?;
        swish(b, &conv(b, &wide, rng, [20, 3, 1], 0.0)?)
    });
    assert_eq!(kernels, ["Conv 1x1 + Swish, Depthwise 3x3 + Swish"]);
}

/// Sizes are equal on purpose, so that a constant along the wrong axis looks like one per channel.
#[test]
fn random_networks_keep_their_results() {
    for seed in 0..60 {
        kernels_of(&[1, 12, 12, 12], seed, |b, x, rng| {
            let mut earlier = vec![x.clone()];
            for _ in 0..9 {
                let x = &earlier[earlier.len() - 1];
                let shape = rng.choice([&[][..], &[12], &[12], &[12, 1], &[12, 12]]).unwrap();
                let other = if rng.usize(0..3) == 0 {
                    rng.choice(&earlier).unwrap().clone()
                } else {
                    random(rng, shape).into()
                };
                let binary = rng
                    .choice([Binary::Add, Binary::Add, Binary::Sub, Binary::Mul, Binary::Prelu, Binary::Max])
                    .unwrap();
                let layer = rng.choice([[12, 1, 12], [12, 3, 1]]).unwrap();
                earlier.push(match rng.usize(0..12) {
                    0..3 => conv(b, x, rng, layer, 0.0)?,
                    3 => conv(b, x, rng, layer, 0.5)?,
                    4 => b.emit(Op::Unary(Unary::Clamp(rng.f32() - 1.0, rng.f32())), &[x])?,
                    5 => b.matmul(x, &random(rng, &[12, 12]).into(), false, rng.bool())?,
                    10.. => swish(b, x)?,
                    6 => b.emit(Op::Binary(binary), &[&other, x])?,
                    _ => b.emit(Op::Binary(binary), &[x, &other])?,
                });
            }
            Ok(earlier.pop().unwrap())
        });
    }
}

#[test]
fn a_pooled_pixel_is_multiplied_once() {
    let kernels = kernels_of(&[2, 5, 6, 3], 0, |b, x, rng| {
        let pooled =
            b.emit(Op::Pool { average: true, window: Box::new(Window { size: [5, 6], ..Window::POINT }) }, &[x])?;
        let resize = Op::Resize { bilinear: true, size: [5, 6], align_corners: true, half_pixel_centers: false };
        let parts = [x, &b.emit(resize, &[&pooled])?, &conv(b, x, rng, [4, 1, 3], 0.0)?];
        conv(b, &b.emit(Op::Concat { axis: 3 }, &parts)?, rng, [7, 1, 10], 0.0)
    });
    assert!(!kernels.iter().any(|name| name.contains("Resize") || name.contains("Concat")), "{kernels:?}");
}

#[test]
fn a_pointwise_layer_runs_ahead_of_an_upsampling() {
    for seed in 0..16 {
        let kernels = kernels_of(&[2, 4, 3, 32], seed, |b, x, rng| {
            let (bilinear, is_joined) = (rng.bool(), rng.bool());
            let resize = Op::Resize { bilinear, size: [9, 6], align_corners: false, half_pixel_centers: true };
            let large = b.emit(resize.clone(), &[x])?;
            if !is_joined {
                return conv(b, &large, rng, [7, 1, 32], 0.0);
            }
            let other = b.neg(&b.emit(resize, &[&conv(b, x, rng, [5, 1, 32], 0.0)?])?)?;
            conv(b, &b.emit(Op::Concat { axis: 3 }, &[&other, &large])?, rng, [7, 1, 37], 0.0)
        });
        let position = |name: &str| kernels.iter().position(|kernel| kernel.contains(name));
        assert!(position("Conv") < position("Resize") && position("Concat").is_none(), "{kernels:?}");
    }
}

#[test]
fn an_infinite_bias_is_not_interpolated() {
    kernels_of(&[1, 4, 4, 32], 0, |b, x, rng| {
        let resize = Op::Resize { bilinear: true, size: [8, 8], align_corners: false, half_pixel_centers: true };
        let conv = Conv { window: Window::POINT, arithmetic: Arithmetic::Float, clamp: [-9.0, 9.0] };
        let bias = Array::from_vec(vec![f32::NEG_INFINITY, 0.0], &[2])?;
        b.emit(Op::Conv(Box::new(conv)), &[&b.emit(resize, &[x])?, &random(rng, &[2, 1, 1, 32]).into(), &bias.into()])
    });
}

#[test]
fn a_large_max_pool_takes_one_axis_at_a_time() {
    let kernels = kernels_of(&[2, 11, 14, 9], 0, |b, x, _| {
        let window = Window { size: [5, 7], dilation: [2, 1], padding: [[1, 4], [3, 2]], ..Window::POINT };
        b.emit(Op::Pool { average: false, window: Box::new(window) }, &[x])
    });
    assert_eq!(kernels, ["MaxPool"; 2]);
}

#[test]
fn extremes_of_quantized_values_are_taken_on_their_levels() {
    for seed in 0..12 {
        let kernels = kernels_of(&[3, 37, 70], seed, |b, x, rng| {
            let (dtype, kind) =
                (rng.choice([DType::I8, DType::U8]).unwrap(), [Reduce::Max, Reduce::Min][rng.usize(..2)]);
            let quantization = Quantization::per_tensor(0.02, 60);
            let levels = b.emit(Op::Quantize(dtype, quantization.clone()), &[x])?;
            let reals = b.emit(Op::Dequantize(quantization), &[&levels])?;
            b.emit(Op::Reduce(kind, smallvec![rng.usize(..3)]), &[&reals])
        });
        assert!(kernels.last().unwrap().contains("Dequantize"), "{kernels:?}");
    }
}

#[test]
fn two_quantized_tensors_keep_their_maximum_whether_or_not_their_levels_agree() {
    for seed in 0..12 {
        kernels_of(&[3, 37, 70], seed, |b, x, rng| {
            let rounded = |x: &Value, (dtype, zero_point)| {
                let quantization = Quantization::per_tensor(0.02, zero_point);
                b.dequantize(&b.emit(Op::Quantize(dtype, quantization.clone()), &[x])?, &quantization)
            };
            let kinds = [(DType::I8, 60), (DType::I8, 3), (DType::U8, 60)];
            b.maximum(&rounded(x, kinds[0])?, &rounded(&b.neg(x)?, rng.choice(kinds).unwrap())?)
        });
    }
}
