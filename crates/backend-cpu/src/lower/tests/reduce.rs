//! Ops that combine elements.

use tensorite_buffer::Complex64;
use tensorite_graph::{Reduce, Window};

use super::*;

fn combine(kind: Reduce, dtype: DType, values: &[f64]) -> f64 {
    let sum: f64 = values.iter().sum();
    match kind {
        Reduce::Sum => sum,
        Reduce::Mean if dtype.is_integer() => (sum / values.len() as f64).trunc(),
        Reduce::Mean => sum / values.len() as f64,
        Reduce::Product => values.iter().product(),
        Reduce::Max => values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        Reduce::Min => values.iter().copied().fold(f64::INFINITY, f64::min),
    }
}

/// For each position along the kept axes, the elements along the others.
fn groups(x: &Array, axes: &[usize]) -> Vec<Vec<f64>> {
    let kept: Vec<_> =
        x.shape().iter().enumerate().map(|(axis, &n)| if axes.contains(&axis) { 1 } else { n }).collect();
    let mut groups = vec![Vec::new(); kept.iter().product()];
    indices(x.shape()).zip(numbers(x)).for_each(|(index, value)| groups[position(&kept, &index)].push(value));
    groups
}

#[test]
fn reductions_take_any_axes() {
    let mut rng = Rng::with_seed(8);
    let large = [vec![1, 9001, 1], vec![3, 4099, 3], vec![2, 135, 300], vec![2, 21, 1100], vec![900, 49, 1]];
    for round in 0..250 {
        let shape = large.get(round / 2).cloned().unwrap_or_else(|| random_shape(&mut rng));
        let axes: Vec<_> = (0..shape.len()).filter(|&axis| if round < 10 { axis == 1 } else { rng.bool() }).collect();
        let dtype = if round % 2 == 0 { DType::F32 } else { rng.choice([&INTEGERS[..], &FLOATS].concat()).unwrap() };
        let kind = match rng.choice([Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Min]).unwrap() {
            Reduce::Sum if dtype.bits() < 32 => Reduce::Mean,
            kind => kind,
        };
        let x = random(&mut rng, dtype, &shape, if dtype.is_float() { 1.0 } else { 120.0 });
        let expected: Vec<_> = groups(&x, &axes).iter().map(|group| combine(kind, dtype, group)).collect();
        let tolerance = tolerance(dtype) * if kind == Reduce::Sum { 10.0 } else { 1.0 };
        check(&Op::Reduce(kind, axes.into()), &[&x], &expected, tolerance);
    }
}

#[test]
fn long_sums_stay_accurate_and_integer_ones_exact() {
    let over = |kind, axis: usize| Op::Reduce(kind, [axis][..].into());
    let tenths = array(DType::F32, &vec![0.1; 300_000], &[150_000, 2]);
    check(&over(Reduce::Sum, 0), &[&tenths], &[15_000.0; 2], 3e-7);
    let large = Array::from_vec(vec![u64::MAX, u64::MAX - 2, u64::MAX - 4], &[3]).unwrap();
    let mean = run_on(Isa::current(), &over(Reduce::Mean, 0), &[&large]).unwrap();
    assert_eq!(mean.buffer().as_slice::<u64>().unwrap(), [u64::MAX - 2]);
    check(&over(Reduce::Sum, 0), &[&array(DType::I32, &[16_777_217.0; 101], &[101])], &[1_694_498_917.0], 0.0);
    check(&over(Reduce::Product, 1), &[&array(DType::U8, &[2.0, 3.0, 16.0, 17.0], &[2, 2])], &[6.0, 16.0], 0.0);
}

#[test]
fn nan_wins_wherever_it_is_and_empty_axes_give_identities() {
    let over = |kind| Op::Reduce(kind, [0][..].into());
    for len in [5, 37, 150, 5000] {
        for at in [0, 1, len / 2, len - 1] {
            let values: Vec<_> = (0..len).map(|index| if index == at { f64::NAN } else { index as f64 }).collect();
            let x = array(DType::F32, &values, &[len]);
            for (kind, largest) in [(Reduce::Max, true), (Reduce::Min, false)] {
                check(&over(kind), &[&x], &[f64::NAN], 0.0);
                check(&Op::ArgReduce { largest, axis: 0 }, &[&x], &[at as f64], 0.0);
            }
        }
    }
    let cases = [
        (Reduce::Sum, DType::F32, 0.0),
        (Reduce::Mean, DType::F32, f64::NAN),
        (Reduce::Product, DType::I16, 1.0),
        (Reduce::Max, DType::F16, f64::NEG_INFINITY),
        (Reduce::Max, DType::I8, -128.0),
        (Reduce::Max, DType::Bool, 0.0),
        (Reduce::Min, DType::Bool, 1.0),
    ];
    for (kind, dtype, identity) in cases {
        check(&over(kind), &[&array(dtype, &[], &[0, 3])], &[identity; 3], 0.0);
    }
}

#[test]
fn positions_are_the_first_among_ties() {
    let mut rng = Rng::with_seed(9);
    for round in 0..130 {
        let shape = if round < 26 { vec![30, 300] } else { random_shape(&mut rng) };
        let dtype = [&[DType::Bool][..], &INTEGERS, &FLOATS].concat()[round % 13];
        let (x, largest, axis) = (random(&mut rng, dtype, &shape, 60.0), rng.bool(), rng.usize(..shape.len()));
        let axis = if round < 13 { 1 } else { axis };
        let sorted = |group: &Vec<f64>| {
            let mut order: Vec<_> = (0..group.len()).collect();
            order.sort_by(|&a, &b| if largest { group[b].total_cmp(&group[a]) } else { group[a].total_cmp(&group[b]) });
            order.into_iter().map(|index| index as f64)
        };
        let expected: Vec<_> = groups(&x, &[axis]).iter().flat_map(|group| sorted(group).take(1)).collect();
        check(&Op::ArgReduce { largest, axis }, &[&x], &expected, 0.0);
        let count = rng.usize(..=shape[shape.len() - 1]);
        let expected: Vec<_> = groups(&x, &[shape.len() - 1]).iter().flat_map(|row| sorted(row).take(count)).collect();
        check(&Op::ArgSort { largest, count }, &[&x], &expected, 0.0);
        let rows = groups(&x, &[shape.len() - 1]);
        let expected: Vec<_> = rows.iter().flat_map(|row| sorted(row).map(|index| row[index as usize])).collect();
        check(&Op::Sort { descending: largest }, &[&x], &expected, 0.0);
    }
}

#[test]
fn scans_run_both_ways() {
    let mut rng = Rng::with_seed(10);
    for round in 0..40 {
        let (shape, dtype) = (random_shape(&mut rng), [DType::F32, DType::I16, DType::F64][round % 3]);
        let (x, axis) = (random(&mut rng, dtype, &shape, 2.5), rng.usize(..shape.len()));
        let kind = if dtype == DType::F64 { Reduce::Product } else { Reduce::Sum };
        let (exclusive, reverse, lines) = (rng.bool(), rng.bool(), groups(&x, &[axis]));
        let mut kept = shape.clone();
        kept[axis] = 1;
        let element = |index: Vec<usize>| {
            let (before, after) =
                lines[position(&kept, &index)].split_at(index[axis] + usize::from(exclusive == reverse));
            combine(kind, dtype, if reverse { after } else { before })
        };
        let expected: Vec<_> = indices(&shape).map(element).collect();
        check(&Op::Scan { kind, axis, exclusive, reverse }, &[&x], &expected, 10.0 * tolerance(dtype));
    }
}

#[test]
fn softmax_takes_rows_of_any_length_and_masks() {
    let mut rng = Rng::with_seed(11);
    for (rows, len) in [(3, 1), (5000, 2), (131, 21), (1, 31), (1, 10), (300, 15), (70, 33), (3, 1001), (2, 5000)] {
        for (dtype, log) in [(DType::F32, false), (DType::F32, true), (DType::F16, false), (DType::F64, true)] {
            let mut values = numbers(&random(&mut rng, DType::F32, &[rows, len], 8.0));
            values.iter_mut().for_each(|x| *x += 500.0);
            (values[1], values[rows * len - 1]) = (f64::NEG_INFINITY, if rows > 2 { f64::NAN } else { 0.0 });
            let x = array(dtype, &values, &[rows, len]);
            let of_row = |row: &[f64]| {
                let total: f64 = row.iter().map(|x| (x - 500.0).exp()).sum();
                row.iter().map(|x| x - 500.0 - total.ln()).map(|x| if log { x } else { x.exp() }).collect::<Vec<_>>()
            };
            let expected: Vec<_> = numbers(&x).chunks(len).flat_map(of_row).collect();
            check(&Op::Softmax { log }, &[&x], &expected, tolerance(dtype));
        }
    }
}

#[test]
fn fourier_transforms_match_the_definition() {
    let mut rng = Rng::with_seed(12);
    for (len, dtype, inverse) in
        [(1, DType::C64, false), (64, DType::C64, true), (45, DType::C128, false), (37, DType::C128, true)]
    {
        let values: Vec<_> = (0..19 * len).map(|_| Complex64::new(rng.f64(), rng.f64())).collect();
        let x = Array::new(Buffer::from_slice(dtype, &values).unwrap(), &[19, len]).unwrap();
        let found =
            run_on(Isa::current(), &Op::Fft { inverse }, &[&x]).unwrap().buffer().to_vec::<Complex64>().unwrap();
        let (turn, scale) = if inverse { (1.0, 1.0 / len as f64) } else { (-1.0, 1.0) };
        for (index, found) in found.into_iter().enumerate() {
            let angle = |n: usize| turn * std::f64::consts::TAU * (n * index % len) as f64 / len as f64;
            let wanted: Complex64 = (0..len).map(|n| values[index / len * len + n] * Complex64::cis(angle(n))).sum();
            assert!((found - wanted * scale).norm() < 10.0 * tolerance(dtype), "{len} points of {dtype}");
        }
    }
}

#[test]
fn matrix_products_broadcast_and_transpose() {
    let mut rng = Rng::with_seed(13);
    for round in 0..24 {
        let (dtype, [rows, depth, columns]) = ([DType::I16, DType::I64, DType::F64][round % 3], [3, round % 7, 19]);
        let (transpose_a, transpose_b) = (rng.bool(), rng.bool());
        let shape =
            |lead: &[usize], a: usize, b: usize, swap: bool| [lead, &if swap { [b, a] } else { [a, b] }].concat();
        let a = random(&mut rng, dtype, &shape(&[2, 1], rows, depth, transpose_a), 9.0);
        let b = random(&mut rng, dtype, &shape(&[3], depth, columns, transpose_b), 9.0);
        let (left, right) = (numbers(&a), numbers(&b));
        let term = |at: &[usize], k: usize| {
            left[position(a.shape(), &shape(&at[..2], at[2], k, transpose_a))]
                * right[position(b.shape(), &shape(&at[..2], k, at[3], transpose_b))]
        };
        let expected: Vec<f64> =
            indices(&[2, 3, rows, columns]).map(|at| (0..depth).map(|k| term(&at, k)).sum()).collect();
        check(&Op::MatMul { transpose_a, transpose_b }, &[&a, &b], &expected, tolerance(dtype));
    }
}

#[test]
fn fold_adds_overlapping_patches() {
    let mut rng = Rng::with_seed(14);
    for round in 0..40 {
        let mut pair = |range: std::ops::Range<usize>| [rng.usize(range.clone()), rng.usize(range)];
        let window =
            Window { size: pair(1..4), stride: pair(1..4), dilation: pair(1..3), padding: [pair(0..3), pair(0..3)] };
        let (grid, size, channels) = (pair(1..5), pair(1..10), [1, 3, 20][round % 3]);
        let (window, size) = match round {
            0..6 => {
                (Window::valid(window.size, window.size, [1, 1]), [0, 1].map(|axis| grid[axis] * window.size[axis]))
            }
            _ => (window, size),
        };
        let shape = [2, grid[0], grid[1], window.size[0], window.size[1], channels];
        let (x, image) = (random(&mut rng, FLOATS[round % 4], &shape, 1.0), [2, size[0], size[1], channels]);
        let mut expected = vec![0.0; image.iter().product()];
        for (at, value) in indices(&shape).zip(numbers(&x)) {
            let place = |n: usize| at[1 + n] * window.stride[n] + at[3 + n] * window.dilation[n];
            let [y, x] = [0, 1].map(|axis| place(axis).wrapping_sub(window.padding[axis][0]));
            if y < size[0] && x < size[1] {
                expected[position(&image, &[at[0], y, x, at[5]])] += value;
            }
        }
        check(&Op::Col2Im { window: Box::new(window), size }, &[&x], &expected, tolerance(x.dtype()));
    }
}
