//! Safe calls that would make a raw kernel leave its slices are refused first.
//!
//! Each test names its refusal, since the panic of an overflow is not there in a release build.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use tensorite_cpu::{Isa, Pool};
use tensorite_kernels::conv::{Geometry, prepare, prepare_chain, prepare_fastest};
use tensorite_kernels::image::{Resize, Sampling, pool};
use tensorite_kernels::matmul::{Int4MatMul, MatMul, Sizes, Stored};

use crate::guarded::Guarded;
use crate::reference::{Case, Kind};

/// Twice this wraps to zero.
const HALF: usize = 1 << (usize::BITS - 1);
const BILINEAR: Sampling = Sampling { bilinear: true, align_corners: false, half_pixel: false };

#[track_caller]
fn assert_refused<R>(cause: &str, call: impl Fn(Isa) -> R) {
    for isa in Isa::available() {
        let Err(panic) = catch_unwind(AssertUnwindSafe(|| call(isa))) else { panic!("{isa} accepted it") };
        let message = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        assert!(message.is_some_and(|message| message.contains(cause)), "{isa}: {message:?}");
    }
}

#[test]
fn a_matrix_whose_stride_wraps() {
    // One row takes the matrix-vector kernels.
    for (rows, side, transposed) in [(3, 0, false), (3, 0, true), (3, 1, false), (1, 1, false), (1, 1, true)] {
        let mut stored = [Stored::densely([rows, 17], false), Stored::densely([17, 17], false)];
        stored[side] = Stored { transposed, stride: HALF };
        assert_refused("reaches past", |isa| {
            let product = MatMul::new(isa, Sizes { rows, depth: 17, columns: 17 }, stored, 1.0, vec![[0, 0]]);
            let (mut output, mut scratch) = (vec![0.0; rows * 17], Guarded::dirty(product.scratch_bytes(1)));
            product.run(Pool::serial(), &[0.0; 289], &[0.0; 289], &mut output, &mut scratch);
        });
    }
    let stored = [Stored { transposed: false, stride: HALF }; 2];
    let product = |isa| MatMul::new(isa, Sizes { rows: 3, depth: 3, columns: 1 }, stored, 1.0, vec![]);
    assert_refused("reaches past", |isa| product(isa).run_rows(&[0.0; 3], 0, &[0.0; 999], &mut [0.0; 3]));
    assert_refused("reaches past", |isa| product(isa).pack_right(&[0.0; 3], &mut [0.0; 999]));
}

#[test]
fn a_product_whose_size_wraps() {
    let (sizes, stored) = (Sizes { rows: HALF, depth: 8, columns: 2 }, Stored { transposed: false, stride: 0 });
    assert_refused("wrong size", |isa| {
        let product = MatMul::new(isa, sizes, [stored; 2], 1.0, vec![[0, 0]]);
        product.run(Pool::serial(), &[0.0; 8], &[0.0; 2], &mut [], &mut Guarded::dirty(4096));
    });
    assert_refused("wrong size", |isa| {
        Int4MatMul::new(isa, sizes, 1).run(Pool::serial(), &[], &[0; 8], &[1.0; 2], &mut [], &mut []);
    });
    assert_refused("uneven", |isa| Int4MatMul::new(isa, sizes, HALF + 1));
}

#[test]
fn a_resize_of_nothing_or_of_a_size_that_wraps() {
    for (sizes, channels) in [([[1, 0], [1, 2]], 1), ([[0, 1], [1, 2]], 1), ([[1, 1], [1, 0]], 1), ([[1, 1]; 2], 0)] {
        assert_refused("is zero", |isa| Resize::new(isa, sizes, channels, BILINEAR));
    }
    assert_refused("wrong size", |isa| {
        let resize = Resize::new(isa, [[1, HALF], [1, 2]], 2, BILINEAR);
        resize.bilinear::<f32>(Pool::serial(), &[], &mut [0.0; 4], &mut Guarded::dirty(4096));
    });
}

#[test]
fn a_pool_whose_sizes_wrap() {
    let one = Geometry::pointwise(1, 16, 16);
    let run = |isa, g: Geometry| pool(isa, Pool::serial(), &g, false, &[0f32; 16], &mut [0.0; 16]);
    assert_refused("wrong size", |isa| run(isa, Geometry { input: [HALF + 1, 1], ..one }));
    assert_refused("too far", |isa| run(isa, Geometry { size: [3, 1], dilation: [HALF, 1], ..one }));
    assert_refused("is zero", |isa| run(isa, Geometry { stride: [0, 1], ..one }));
}

#[test]
fn misaligned_floats_in_a_convolution() {
    let mut rng = Rng::with_seed(1);
    let g = Geometry { input: [14, 14], output: [12, 12], size: [3, 3], ..Geometry::pointwise(1, 16, 16) };
    let (narrow, depthwise) = (Geometry { out_channels: 1, ..g }, Geometry { groups: 16, ..g });
    for (kind, g) in [(Kind::Float, g), (Kind::Float, narrow), (Kind::Float, depthwise), (Kind::Hybrid, g)] {
        let mut case = Case::new(&mut rng, kind, g);
        case.activation.residual_channels = usize::from(g.groups == 1);
        let lens = [196 * 16, 144 * case.activation.residual_channels, 144 * g.out_channels].map(|len| 4 * len);
        for odd in (0..3).filter(|&odd| lens[odd] > 0) {
            assert_refused("misaligned", |isa| {
                let kernel = prepare_fastest(isa, &case.layer()).unwrap();
                let [x, residual, mut y] = [0, 1, 2].map(|at| Guarded::dirty(lens[at] + usize::from(at == odd)));
                let mut scratch = Guarded::dirty(kernel.scratch_bytes(1));
                kernel.run(Pool::serial(), &x[..lens[0]], &residual[..lens[1]], &mut y[..lens[2]], &mut scratch);
            });
        }
    }
}

#[test]
fn a_convolution_whose_sizes_wrap() {
    let (mut rng, one) = (Rng::with_seed(2), Geometry::pointwise(1, 4, 4));
    let mut case = Case::new(&mut rng, Kind::Float, one);
    case.geometry = Geometry { output: [3, 1], stride: [HALF, 1], ..one };
    assert_refused("too far", |isa| prepare(isa, &case.layer()).unwrap());
    case.geometry = Geometry { input: [HALF + 1, 1], ..one };
    let [input, scratch] = [16, 1 << 16];
    assert_refused("wrong size", |isa| {
        let [x, mut y, mut scratch] = [input, input, scratch].map(Guarded::dirty);
        prepare(isa, &case.layer()).unwrap().run(Pool::serial(), &x, &[], &mut y, &mut scratch);
    });
    // Only the padding, and what passes between the layers, is huge.
    case.geometry = Geometry { output: [1, HALF / 2], ..one };
    let mut depthwise = Case::new(&mut rng, Kind::Float, Geometry { groups: 4, ..one });
    depthwise.geometry.input = case.geometry.output;
    assert_refused("too short", |isa| {
        let [x, mut y, mut scratch] = [input, input, scratch].map(Guarded::dirty);
        let chain = prepare_chain(isa, Some(&case.layer()), &depthwise.layer(), None).unwrap();
        chain.run(Pool::serial(), &x, &[], &mut y, &mut scratch);
    });
}

#[test]
fn a_float_activation_on_bytes() {
    let mut case = Case::new(&mut Rng::with_seed(3), Kind::Signed, Geometry::pointwise(1, 4, 4));
    (case.activation.swish, case.activation.clamp) = (true, [f32::NAN, 1.0]);
    assert_refused("only clamp", |isa| prepare(isa, &case.layer()).unwrap());
}
