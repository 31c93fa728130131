//! What holds for every op, type and shape.

use fastrand::Rng;
use serde_json::Value as Json;
use tensorite::{DType, ErrorKind, Result, SliceMasks, Tensor, promote};

use crate::fixture::{self, Call};

fn numeric_types() -> impl Iterator<Item = DType> + Clone {
    DType::ALL.into_iter().filter(|&dtype| dtype != DType::String)
}

fn random_shape(rng: &mut Rng, rank: usize) -> Vec<usize> {
    (0..rank).map(|_| [0, 1, 1, 2, 2, 3, 3, 4, 5][rng.usize(..9)]).collect()
}

fn random(rng: &mut Rng, shape: &[usize], dtype: DType) -> Tensor {
    let values: Vec<i64> = (0..shape.iter().product()).map(|_| rng.i64(-2..4)).collect();
    match dtype {
        DType::String => Tensor::from_strings(values.iter().map(i64::to_string), shape),
        _ => Tensor::from_vec(values, shape).and_then(|tensor| tensor.cast(dtype)),
    }
    .unwrap()
}

/// The coordinates of each element of `shape`, in order.
fn coordinates(shape: &[usize]) -> Vec<Vec<usize>> {
    let extend = |all: Vec<Vec<usize>>, &size: &usize| {
        all.iter().flat_map(|outer| (0..size).map(move |at| [outer, &[at][..]].concat())).collect()
    };
    shape.iter().fold(vec![vec![]], extend)
}

/// Runs a call that may fail, and names it if it panics.
fn attempt(call: &Call) -> Result<Vec<Tensor>> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call.run()));
    outcome.unwrap_or_else(|_| panic!("{} panicked", call.describe()))
}

#[test]
fn every_op_refuses_a_disposed_tensor_in_any_position() {
    for call in fixture::load("tfjs").calls {
        for position in 0..call.tensors.len() {
            let mut call = call.clone();
            call.tensors[position].dispose();
            let error = call.run().expect_err(&call.method);
            assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::Disposed, "Tensor is disposed."));
        }
    }
}

#[test]
fn every_op_takes_every_real_type() {
    let mut rng = Rng::with_seed(1);
    for call in fixture::load("tfjs").calls.into_iter().filter(|call| call.tensors[0].dtype() == DType::F32) {
        for dtype in DType::ALL {
            let mut call = call.clone();
            for tensor in call.tensors.iter_mut().filter(|tensor| tensor.dtype() == DType::F32) {
                *tensor = random(&mut rng, tensor.shape(), dtype);
            }
            match attempt(&call) {
                Ok(results) if call.method == "unique" => assert_eq!(results.len(), 2),
                Ok(results) => assert_eq!(results[0].shape(), call.expected[0].shape(), "{}", call.describe()),
                Err(error) => {
                    let by_value = error.to_string().contains("by zero") || error.to_string().contains("negative");
                    assert!(dtype.is_complex() || dtype == DType::String || by_value, "{}: {error}", call.describe());
                }
            }
        }
    }
}

#[test]
fn no_shape_makes_an_op_panic() {
    let (mut rng, mut accepted) = (Rng::with_seed(2), 0);
    for call in fixture::load("tfjs").calls {
        for round in 0..24 {
            let mut call = call.clone();
            let float = [DType::F32, DType::F64, DType::U8][round % 3];
            for tensor in &mut call.tensors {
                let mut shape = tensor.shape().to_vec();
                match rng.usize(..4) {
                    0 => {
                        shape = {
                            let rank = rng.usize(..6);
                            random_shape(&mut rng, rank)
                        }
                    }
                    1 | 2 if !shape.is_empty() => shape[rng.usize(..tensor.rank())] = rng.usize(..2),
                    _ => {}
                }
                *tensor = random(&mut rng, &shape, if tensor.dtype() == DType::F32 { float } else { tensor.dtype() });
            }
            accepted += usize::from(attempt(&call).is_ok());
        }
    }
    assert!(accepted > 2000, "only {accepted} calls got past the checks");
}

#[test]
fn no_argument_makes_an_op_panic() {
    fn integers<'a>(value: &'a mut Json, found: &mut Vec<&'a mut Json>) {
        match value {
            Json::Array(items) => items.iter_mut().for_each(|item| integers(item, found)),
            _ if value.is_i64() => found.push(value),
            _ => {}
        }
    }
    let mut refused = 0;
    for call in fixture::load("tfjs").calls {
        for dtype in [DType::F32, DType::F64] {
            'positions: for position in 0.. {
                for extreme in [0, -1, 9, -9, 1 << 47, 1 << 62, i64::MAX, i64::MIN] {
                    let (mut call, mut found) = (call.clone(), Vec::new());
                    call.args.iter_mut().for_each(|arg| integers(arg, &mut found));
                    let Some(argument) = found.into_iter().nth(position) else { break 'positions };
                    *argument = extreme.into();
                    for tensor in call.tensors.iter_mut().filter(|tensor| tensor.dtype() == DType::F32) {
                        *tensor = tensor.cast(dtype).unwrap();
                    }
                    refused += usize::from(attempt(&call).is_err());
                }
            }
        }
    }
    assert!(refused > 2000, "only {refused} calls were refused");
}

#[test]
fn promotion_is_symmetric_and_loses_no_integer() -> Result<()> {
    for (a, b) in numeric_types().flat_map(|a| numeric_types().map(move |b| (a, b))) {
        let met = promote(a, b)?;
        assert_eq!((promote(b, a)?, promote(met, a)?), (met, met));
        assert_eq!(Tensor::zeros(&[2], a)?.equal(Tensor::zeros(&[], b)?)?, Tensor::new([true, true])?);
        if let (Some(whole), Some(part)) = (met.integer_range(), a.integer_range()) {
            assert!(whole.0 <= part.0 && part.1 <= whole.1, "{a} and {b} meet in {met}");
        }
        assert!(promote(a, DType::String).is_err());
    }
    Ok(())
}

#[test]
fn moving_elements_is_exact_in_every_type() -> Result<()> {
    let mut rng = Rng::with_seed(3);
    for dtype in numeric_types().cycle().take(300) {
        let rank = rng.usize(1..5);
        let shape = random_shape(&mut rng, rank);
        let x = random(&mut rng, &shape, dtype);
        let mut order: Vec<usize> = (0..rank).collect();
        rng.shuffle(&mut order);
        let axis = rng.usize(..rank);
        let repeats: Vec<_> = (0..rank).map(|_| rng.usize(1..3)).collect();
        let (moved, reversed, tiled) = (x.transpose(&order)?, x.reverse(axis)?, x.tile(&repeats)?);
        for mut at in coordinates(&shape) {
            let value = x.get(&at)?;
            assert_eq!(moved.get(&order.iter().map(|&axis| at[axis]).collect::<Vec<_>>())?, value);
            assert_eq!(tiled.get(&(0..rank).map(|a| at[a] + (repeats[a] - 1) * shape[a]).collect::<Vec<_>>())?, value);
            at[axis] = shape[axis] - 1 - at[axis];
            assert_eq!(reversed.get(&at)?, value);
        }
        if let [first, rest @ ..] = &x.unstack(axis as isize)?[..] {
            assert_eq!(first.stack(&rest.iter().collect::<Vec<_>>(), axis as isize - rank as isize)?, x);
        }
        let halves = x.split_sizes([rng.isize(0..=shape[axis] as isize), -1], axis as isize)?;
        assert_eq!(halves[0].concat(&[&halves[1]], axis as isize)?, x);
    }
    Ok(())
}

#[test]
fn broadcasts_and_sums_match_plain_loops() -> Result<()> {
    let mut rng = Rng::with_seed(4);
    for dtype in [DType::I8, DType::I32, DType::I64, DType::F16, DType::F32, DType::F64].into_iter().cycle().take(150) {
        let rank = rng.usize(1..5);
        let shape = random_shape(&mut rng, rank);
        let skipped = rng.usize(..=rank);
        let small: Vec<_> = shape[skipped..].iter().map(|&size| if rng.bool() { size } else { 1 }).collect();
        let (a, b) = (random(&mut rng, &shape, dtype), random(&mut rng, &small, dtype));
        let axes: Vec<usize> = (0..rank).filter(|_| rng.bool()).collect();
        let (difference, sums) = (b.sub(&a)?, a.sum(&axes, true)?);
        let mut expected = vec![0; sums.len()];
        for at in coordinates(&shape) {
            let inner: Vec<_> = at[skipped..].iter().zip(&small).map(|(at, size)| at % size).collect();
            let value = a.get(&at)?.to::<i64>();
            assert_eq!(difference.get(&at)?.to::<i64>(), b.get(&inner)?.to::<i64>() - value);
            expected[at.iter().zip(sums.shape()).fold(0, |index, (at, size)| index * size + at % size)] += value;
        }
        assert_eq!(sums.to_vec::<i64>()?, expected);
    }
    Ok(())
}

#[test]
fn strided_slices_follow_python() -> Result<()> {
    let x = Tensor::range(0, 5, 1, DType::I64)?;
    for (begin, end) in (-7..8).flat_map(|begin| (-7..8).map(move |end| (begin, end))) {
        for step in [-3i64, -1, 1, 2, 9] {
            let absolute = |position: i64| if position < 0 { position + 5 } else { position };
            let walk = |from: i64, to: i64| -> Vec<i64> {
                let inside = std::iter::successors(Some(from), |at| Some(at + step)).take(5);
                inside.take_while(|&at| (0..5).contains(&at) && (to - at) * step > 0).collect()
            };
            let first = if step > 0 { absolute(begin).max(0) } else { absolute(begin).min(4) };
            assert_eq!(x.strided_slice(begin, end, step)?.to_vec::<i64>()?, walk(first, absolute(end)));
            let open_end = x.strided_slice_masked(begin, end, step, SliceMasks { end: 1, ..SliceMasks::default() })?;
            assert_eq!(open_end.to_vec::<i64>()?, walk(first, 99 * step));
        }
    }
    Ok(())
}
