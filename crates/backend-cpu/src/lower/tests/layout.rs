//! Ops that move elements.

use tensorite_graph::{Reduce, Strided, strides_of};

use super::*;

const WIDTHS: [DType; 5] = [DType::U8, DType::I16, DType::F32, DType::I64, DType::C128];

#[test]
fn strided_views_transpose_slice_reverse_and_repeat() {
    let mut rng = Rng::with_seed(4);
    let large = [vec![300, 270], vec![131, 257], vec![70, 3, 90], vec![35, 21, 18], vec![3, 2000]];
    for round in 0..300 {
        let shape = large.get(round).cloned().unwrap_or_else(|| random_shape(&mut rng));
        let x = random(&mut rng, WIDTHS[round % 5], &shape, 250.0);
        let (mut axes, mut offset): (Vec<_>, _) = (shape.iter().copied().zip(strides_of(&shape)).collect(), 0);
        for (size, stride) in axes.iter_mut().filter(|_| round >= 60) {
            match rng.u8(..6) {
                0 => (offset, *stride) = (offset + (*size - 1) * *stride as usize, -*stride),
                1 => (*size, *stride) = (size.div_ceil(2), *stride * 2),
                2 => (offset, *size) = (offset + *size / 3 * *stride as usize, *size - *size / 3),
                3 => *stride = 0,
                _ => {}
            }
        }
        if round < large.len() {
            axes.reverse();
        } else if round % 3 != 0 {
            rng.shuffle(&mut axes);
        }
        let (shape, strides) = axes.iter().copied().unzip();
        let (pattern, values) = (Strided { shape, strides, offset }, numbers(&x));
        let at = |index: Vec<usize>| index.iter().zip(&axes).map(|(&i, axis)| i as isize * axis.1).sum::<isize>();
        let expected: Vec<_> =
            indices(&pattern.shape).map(|index| values[(offset as isize + at(index)) as usize]).collect();
        check(&Op::Strided(pattern), &[&x], &expected, 0.0);
    }
}

#[test]
fn concat_joins_rows_of_any_length() {
    let mut rng = Rng::with_seed(5);
    for round in 0..100 {
        let mut shape = if round == 2 { vec![3000, 1] } else { random_shape(&mut rng) };
        let axis = if round == 2 { 1 } else { rng.usize(..shape.len()) };
        let part = |_| {
            shape[axis] = rng.usize(..12);
            random(&mut rng, WIDTHS[round % 5], &shape, 250.0)
        };
        let parts: Vec<_> = (0..1 + round % 4).map(part).collect();
        let (outer, values): (usize, Vec<_>) = (shape[..axis].iter().product(), parts.iter().map(numbers).collect());
        let row =
            |row: usize| values.iter().flat_map(move |part| &part[row * part.len() / outer..][..part.len() / outer]);
        let expected: Vec<_> = (0..outer).flat_map(row).copied().collect();
        check(&Op::Concat { axis }, &parts.iter().collect::<Vec<_>>(), &expected, 0.0);
    }
}

#[test]
fn pad_surrounds_with_a_value() {
    let mut rng = Rng::with_seed(6);
    let special = [vec![], vec![0, 3], vec![2, 60, 200], vec![2, 0, 1]];
    for round in 0..120 {
        let shape = special.get(round).cloned().unwrap_or_else(|| random_shape(&mut rng));
        let (x, fill) = (random(&mut rng, WIDTHS[round % 5], &shape, 250.0), (round % 2 * 7) as f64);
        let amounts: Vec<_> = shape.iter().map(|_| [0, 1].map(|_| rng.usize(..5).saturating_sub(2))).collect();
        let padded: Vec<_> = shape.iter().zip(&amounts).map(|(size, [before, after])| size + before + after).collect();
        let values = numbers(&x);
        let element = |index: Vec<usize>| {
            let inner: Vec<_> = index.iter().zip(&amounts).map(|(i, [before, _])| i.wrapping_sub(*before)).collect();
            if inner.iter().zip(&shape).all(|(i, size)| i < size) { values[position(&shape, &inner)] } else { fill }
        };
        let expected: Vec<_> = indices(&padded).map(element).collect();
        check(&Op::Pad(amounts.into()), &[&x, &array(x.dtype(), &[fill], &[])], &expected, 0.0);
    }
}

#[test]
fn gather_picks_along_any_axis_with_batches() {
    let mut rng = Rng::with_seed(7);
    for round in 0..100 {
        let shape = if round == 4 { vec![3, 20, 9, 8] } else { random_shape(&mut rng) };
        let (x, axis) = (random(&mut rng, WIDTHS[round % 5], &shape, 250.0), rng.usize(..shape.len()));
        let (batch_dims, count) = (rng.usize(..=axis), if round == 4 { 30 } else { rng.usize(..5) });
        let picks_shape = [&shape[..batch_dims], &[count]].concat();
        let picks: Vec<_> = indices(&picks_shape).map(|_| rng.usize(..shape[axis]) as f64).collect();
        let (mut result, values) = (shape.clone(), numbers(&x));
        result[axis] = count;
        let element = |mut index: Vec<usize>| {
            index[axis] = picks[position(&picks_shape, &[&index[..batch_dims], &[index[axis]]].concat())] as usize;
            values[position(&shape, &index)]
        };
        let expected: Vec<_> = indices(&result).map(element).collect();
        let picks = array([DType::I32, DType::I64][round % 2], &picks, &picks_shape);
        check(&Op::Gather { axis, batch_dims }, &[&x, &picks], &expected, 0.0);
    }
}

#[test]
fn tuples_gather_and_scatter_in_order() {
    for dtype in [DType::U8, DType::F16, DType::F32, DType::I64] {
        let x = array(dtype, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[3, 2]);
        let rows = array(DType::I32, &[2.0, 0.0, 2.0], &[3, 1]);
        check(&Op::GatherNd, &[&x, &rows], &[5.0, 6.0, 1.0, 2.0, 5.0, 6.0], 0.0);
        check(&Op::GatherNd, &[&x, &array(DType::I64, &[2.0, 1.0, 1.0, 0.0], &[2, 2])], &[6.0, 3.0], 0.0);
        check(&Op::GatherNd, &[&x, &array(DType::I64, &[], &[0])], &numbers(&x), 0.0);
        check(&Op::ScatterNd(None), &[&x, &rows, &x], &[3.0, 4.0, 3.0, 4.0, 5.0, 6.0], 0.0);
        check(&Op::ScatterNd(Some(Reduce::Sum)), &[&x, &rows, &x], &[4.0, 6.0, 3.0, 4.0, 11.0, 14.0], 0.0);
        check(&Op::ScatterNd(Some(Reduce::Min)), &[&x, &rows, &x], &[1.0, 2.0, 3.0, 4.0, 1.0, 2.0], 0.0);
    }
}

#[test]
fn an_index_out_of_range_is_an_error() {
    let x = array(DType::F32, &[1.0, 2.0, 3.0], &[3]);
    for bad in [-1.0, 3.0, 1e15] {
        let (picks, update) = (array(DType::I64, &[bad], &[1, 1]), array(DType::F32, &[0.0], &[1]));
        let gather = Op::Gather { axis: 0, batch_dims: 0 };
        for (op, count) in [(gather, 2), (Op::GatherNd, 2), (Op::ScatterNd(None), 3)] {
            let error = run_on(Isa::current(), &op, &[&x, &picks, &update][..count]).unwrap_err();
            assert_eq!(error.to_string(), format!("index {bad} is out of range for an axis of size 3"));
        }
    }
}
