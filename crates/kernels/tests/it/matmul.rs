use bytemuck::{cast_slice, cast_slice_mut};
use fastrand::Rng;
use tensorite_cpu::{Isa, Pool};
use tensorite_kernels::matmul::{DoubleMatMul, Int4MatMul, MatMul, Sizes, Stored};

use crate::guarded::Guarded;
use crate::reference::{assert_close, floats};
use crate::store::Store;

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
                MatMul::new(isa, Sizes { rows: m, depth: k, columns: n }, [left, right], factor, pairs.clone()),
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
fn products_of_doubles() {
    let mut rng = Rng::with_seed(6);
    let edges = [[1, 1, 1], [1, 300, 700], [700, 300, 1], [30, 530, 50], [1100, 3, 26], [9, 20, 1100]];
    let random: Vec<_> = (0..40).map(|_| [0; 3].map(|_| if rng.u8(..5) == 0 { 1 } else { rng.usize(1..60) })).collect();
    for [m, k, n] in edges.into_iter().chain(random) {
        let (transposed, count) = ([rng.bool(), rng.bool()], rng.usize(1..3));
        // Sums of small integers are exact in any order.
        let [a, b] = [count * m * k, k * n].map(|len| (0..len).map(|_| f64::from(rng.i8(..))).collect::<Vec<_>>());
        let element = |index: usize| -> f64 {
            let (a, i, j) = (&a[index / n / m * m * k..], index / n % m, index % n);
            let at = |transposed, [y, x]: [usize; 2], [rows, columns]: [usize; 2]| {
                if transposed { x * rows + y } else { y * columns + x }
            };
            (0..k).map(|p| a[at(transposed[0], [i, p], [m, k])] * b[at(transposed[1], [p, j], [k, n])]).sum()
        };
        let expected: Vec<f64> = (0..count * m * n).map(element).collect();
        let [a, b] = [&a, &b].map(|values| Guarded::copy_of(cast_slice(values)));
        for isa in Isa::available() {
            let isa = isa.with_l2_bytes(rng.choice([64 << 10, 1 << 20]).unwrap());
            let product = DoubleMatMul::new(isa, Sizes { rows: m, depth: k, columns: n }, transposed);
            let threads = Pool::with_exactly(rng.usize(1..4));
            let [mut output, mut scratch] =
                [8 * expected.len(), product.scratch_bytes(threads.threads())].map(Guarded::dirty);
            let operands = [cast_slice(&a), cast_slice(&b)];
            product.run(&threads, operands, &|index| [index * m * k, 0], cast_slice_mut(&mut output), &mut scratch);
            assert!(cast_slice::<u8, f64>(&output) == expected, "{isa} {:?} {transposed:?}", [m, k, n]);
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
            let (mut product, threads) = (
                Int4MatMul::new(isa, Sizes { rows, depth, columns: channels }, blocks),
                Pool::with_exactly(rng.usize(1..4)),
            );
            if rng.bool() {
                product.keep_panels(&Store::new(&packed), &Store::new(&scales)).unwrap();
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
