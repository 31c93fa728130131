use bytemuck::{cast_slice, cast_slice_mut};
use fastrand::Rng;
use tensorite_cpu::{Isa, Pool};
use tensorite_kernels::dense::{MatMul, NibbleProduct, Resize, Stored, pool};

use crate::guarded::Guarded;
use crate::reference::{assert_close, floats, geometry, taps};

#[test]
fn matrix_products() {
    let mut rng = Rng::with_seed(5);
    for most_rows in [1, 59, 59].repeat(20) {
        let ([m, k, n], transposed) =
            ([rng.usize(1..=most_rows), rng.usize(1..70), rng.usize(1..90)], [rng.bool(), rng.bool()]);
        // Rows of the operands may have gaps between them.
        let lie = |rng: &mut Rng, [rows, columns]: [usize; 2], transposed: bool| {
            let (count, len) = if transposed { (columns, rows) } else { (rows, columns) };
            let stride = len + rng.usize(0..2) * rng.usize(0..9);
            (Stored { transposed, stride }, floats(rng, 7 + (count - 1) * stride + len))
        };
        let ((left, a), (right, b)) = (lie(&mut rng, [m, k], transposed[0]), lie(&mut rng, [k, n], transposed[1]));
        let pairs: Vec<_> = (0..rng.usize(1..4)).map(|_| [7 * rng.usize(0..2), 7 * rng.usize(0..2)]).collect();
        let factor = rng.choice([1.0, -0.7]).unwrap();
        let element = |index: usize| -> f32 {
            let (starts, i, j) = (pairs[index / n / m], index / n % m, index % n);
            let at = |Stored { transposed, stride }, y, x| if transposed { x * stride + y } else { y * stride + x };
            (0..k).map(|p| a[starts[0] + at(left, i, p)] * b[starts[1] + at(right, p, j)] * factor).sum()
        };
        let expected: Vec<f32> = (0..pairs.len() * m * n).map(element).collect();
        let [a, b] = [&a, &b].map(|values| Guarded::copy_of(cast_slice(values)));
        for isa in Isa::available() {
            let (product, threads) = (
                MatMul::new(isa, [m, k, n], [left, right], factor, pairs.clone()),
                Pool::with_exactly(rng.usize(1..4)),
            );
            let (mut output, mut scratch) =
                (Guarded::dirty(4 * expected.len()), Guarded::dirty(product.scratch_bytes(threads.threads())));
            product.run(&threads, cast_slice(&a), cast_slice(&b), cast_slice_mut(&mut output), &mut scratch);
            assert_close(&output, cast_slice(&expected), &(isa, [m, k, n], transposed));
        }
    }
}

#[test]
fn products_with_4_bit_weights() {
    let mut rng = Rng::with_seed(8);
    for _ in 0..60 {
        let [rows, blocks, size, channels] = [rng.usize(1..16), rng.usize(1..6), 8 * rng.usize(1..6), rng.usize(1..80)];
        let depth = blocks * size;
        // Each row spans 255 whole steps, so quantizing it is exact.
        let mut row = || {
            let (low, step) = (rng.i32(-255..=0), 0.5f32.powi(rng.i32(6..9)));
            let mut levels: Vec<_> = (2..depth).map(|_| rng.i32(0..256)).chain([0, 255]).collect();
            rng.shuffle(&mut levels);
            levels.into_iter().map(move |level| (low + level) as f32 * step)
        };
        let x: Vec<f32> = (0..rows).flat_map(|_| row()).collect();
        let weights: Vec<i8> = (0..channels * depth).map(|_| rng.i8(-8..8)).collect();
        let scales: Vec<f32> = floats(&mut rng, channels * blocks).iter().map(|scale| scale / 8.0).collect();
        let element = |index: usize| -> f32 {
            let (row, first) = (&x[index / channels * depth..][..depth], index % channels * depth);
            (first..).zip(row).map(|(at, x)| x * f32::from(weights[at]) * scales[at / size]).sum()
        };
        let expected: Vec<f32> = (0..rows * channels).map(element).collect();
        let packed: Vec<u8> = weights.chunks(2).map(|pair| (pair[0] & 15 | pair[1] << 4) as u8).collect();
        let [x, packed, scales] = [cast_slice(&x), &packed[..], cast_slice(&scales)].map(Guarded::copy_of);
        for isa in Isa::available() {
            let (mut product, threads) =
                (NibbleProduct::new(isa, [rows, depth, channels], blocks), Pool::with_exactly(rng.usize(1..4)));
            if rng.bool() {
                product.keep_panels(&packed, cast_slice(&scales));
            }
            let [mut output, mut scratch] =
                [4 * expected.len(), product.scratch_bytes(threads.threads())].map(Guarded::dirty);
            product.run(
                &threads,
                cast_slice(&x),
                &packed,
                cast_slice(&scales),
                cast_slice_mut(&mut output),
                &mut scratch,
            );
            assert_close(&output, cast_slice(&expected), &(isa, [rows, blocks, size, channels]));
        }
    }
}

#[test]
fn pooling() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..40 {
        let (channels, size, average) = (rng.usize(1..100), [rng.usize(1..4), rng.usize(1..4)], rng.bool());
        let g = geometry(&mut rng, [2, 5, 7, channels], channels, 1, size);
        let input: Vec<i8> = (0..70 * channels).map(|_| rng.i8(..)).collect();
        let element = |index: usize| {
            let values: Vec<f32> =
                taps(&g, index / channels).iter().flatten().map(|at| input[at + index % channels].into()).collect();
            if average {
                values.iter().sum::<f32>() / values.len().max(1) as f32
            } else {
                values.into_iter().fold(-128.0, f32::max)
            }
        };
        let expected: Vec<f32> = (0..2 * g.output[0] * g.output[1] * channels).map(element).collect();
        for isa in Isa::available() {
            let (mut bytes, mut reals) = (vec![0i8; expected.len()], vec![0f32; expected.len()]);
            pool(isa, Pool::serial(), &g, average, &input, &mut bytes);
            pool(isa, Pool::serial(), &g, average, &input.iter().map(|&x| x.into()).collect::<Vec<_>>(), &mut reals);
            assert!(
                bytes.iter().zip(&expected).all(|(&got, want)| f32::from(got) == want.round_ties_even()),
                "{isa} {g:?}"
            );
            assert!(reals.iter().zip(&expected).all(|(got, &want)| got.max(-128.0) == want), "{isa} {g:?}");
        }
    }
}

#[test]
fn max_pooling_keeps_nan() {
    let g = tensorite_kernels::dense::Geometry {
        input: [3, 1],
        size: [3, 1],
        ..tensorite_kernels::dense::Geometry::pointwise(1, 17, 17)
    };
    for (isa, position) in Isa::available().into_iter().flat_map(|isa| (0..3).map(move |position| (isa, position))) {
        let (mut input, mut output) = ([7.0; 3 * 17], [0.0f32; 17]);
        input[17 * position..][..17].fill(f32::NAN);
        pool(isa, Pool::serial(), &g, false, &input, &mut output);
        assert!(output.iter().all(|x| x.is_nan()));
    }
}

/// Bilinear interpolation reproduces a plane, and the nearest pixel's value names that pixel.
#[test]
fn resizing_a_plane() {
    let mut rng = Rng::with_seed(7);
    for _ in 0..40 {
        let [from, to] = [(); 2].map(|()| [rng.usize(2..9), rng.usize(2..19)]);
        let (channels, half_pixel) = (rng.usize(1..40), rng.bool());
        let plane = |size: [usize; 2], position: &dyn Fn(usize, usize) -> f32| -> Vec<f32> {
            let value = |index: usize| {
                let (pixel, item) = (index / channels, index / channels / size[1] / size[0]);
                20.0 * position(0, pixel / size[1] % size[0])
                    + position(1, pixel % size[1])
                    + (index % channels + 7 * item) as f32
            };
            (0..2 * size[0] * size[1] * channels).map(value).collect()
        };
        let (input, shift) = (plane(from, &|_, index| index as f32), if half_pixel { 0.5 } else { 0.0 });
        let centre = |axis: usize, index: usize| (index as f32 + shift) * (from[axis] as f32 / to[axis] as f32);
        let smooth = plane(to, &|axis, index| (centre(axis, index) - shift).clamp(0.0, (from[axis] - 1) as f32));
        let blocky = plane(to, &|axis, index| centre(axis, index).floor());
        for isa in Isa::available() {
            let (resize, mut output) =
                (Resize::new(isa, [from, to], channels, true, false, half_pixel), vec![0f32; smooth.len()]);
            resize.bilinear(Pool::serial(), &input, &mut output, &mut Guarded::dirty(resize.scratch_bytes(1)));
            assert_close(cast_slice(&output), cast_slice(&smooth), &(isa, from, to));
            let resize = Resize::new(isa, [from, to], 4 * channels, false, false, half_pixel);
            resize.nearest(Pool::serial(), cast_slice(&input), cast_slice_mut(&mut output));
            assert_eq!(output, blocky);
        }
    }
}
