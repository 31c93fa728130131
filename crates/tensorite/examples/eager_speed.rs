//! Times eager ops through the public API. scripts/bench/eager_speed.py drives it and compares with NumPy.
//!
//! For each case named on standard input, it prints the best time of one call in seconds.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tensorite::{DType, Error, Result, Tensor};
use tensorite_cpu::simd::Simd;
use tensorite_cpu::{Isa, dispatch};

const SIDE: usize = 1024;

/// The best time of one call, over batches that are long enough for the clock.
fn best(batch: u32, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let (started, mut best) = (Instant::now(), Duration::MAX);
    while started.elapsed() < Duration::from_millis(30) {
        let start = Instant::now();
        (0..batch).try_for_each(|_| call())?;
        best = best.min(start.elapsed());
    }
    Ok(best.as_secs_f64() / f64::from(batch))
}

/// Does as many multiply-adds as the matrix product, all in registers, on enough chains to hide their latency.
#[inline(always)]
fn peak<S: Simd>(simd: S) -> f32 {
    const CHAINS: usize = 12;
    let (factor, term) = (simd.splat(black_box(0.5)), simd.splat(black_box(1.0)));
    let mut sums = black_box([term; CHAINS]);
    for _ in 0..SIDE.pow(3) / S::LANES / CHAINS {
        for sum in &mut sums {
            *sum = simd.mul_add(*sum, factor, term);
        }
    }
    let mut total = term;
    for sum in sums {
        total = simd.add(total, sum);
    }
    simd.sum(total)
}

fn main() -> Result<()> {
    let random = |shape: &[usize], seed| Tensor::random_uniform(shape, 0.1, 2.0, DType::F32, seed);
    let (small, a, b, row) = (random(&[4], 0)?, random(&[SIDE; 2], 1)?, random(&[SIDE; 2], 2)?, random(&[SIDE], 3)?);
    let [wide_a, wide_b, column] = [&a, &b, &row.expand_dims(1)?].map(|x| x.cast(DType::F64));
    let (wide_a, wide_b, column) = (wide_a?, wide_b?, column?);
    for name in std::io::stdin().lines() {
        let name = name?;
        let op: &dyn Fn() -> Result<Tensor> = match name.as_str() {
            "small add" => &|| small.add(&small),
            "small mul by a number" => &|| small.mul(2.0),
            "small relu" => &|| small.relu(),
            "small exp" => &|| small.exp(),
            "small to_int" => &|| small.to_int(),
            "small reshape" => &|| small.reshape([2, 2]),
            "small sum" => &|| small.sum(.., false),
            "add" => &|| a.add(&b),
            "add a row" => &|| a.add(&row),
            "mul by a number" => &|| a.mul(2.0),
            "div" => &|| a.div(&b),
            "less" => &|| a.less(&b),
            "relu" => &|| a.relu(),
            "sqrt" => &|| a.sqrt(),
            "exp" => &|| a.exp(),
            "log" => &|| a.log(),
            "tanh" => &|| a.tanh(),
            "sin" => &|| a.sin(),
            "sum of all" => &|| a.sum(.., false),
            "sum of columns" => &|| a.sum(0, false),
            "sum of rows" => &|| a.sum(1, false),
            "max of columns" => &|| a.max(0, false),
            "max of rows" => &|| a.max(1, false),
            "arg_max of rows" => &|| a.arg_max(1),
            "transpose" => &|| a.transpose(..),
            "softmax" => &|| a.softmax(-1),
            "sort of all" => &|| a.flatten()?.sort(0, false),
            "sort of rows" => &|| a.sort(1, false),
            "arg_sort of all" => &|| a.flatten()?.arg_sort(0, false),
            "variance of all" => &|| a.variance(.., false, 0),
            "f64 add" => &|| wide_a.add(&wide_b),
            "f64 exp" => &|| wide_a.exp(),
            "f64 log" => &|| wide_a.log(),
            "f64 sum of rows" => &|| wide_a.sum(1, false),
            "f64 sort of all" => &|| wide_a.flatten()?.sort(0, false),
            "f64 mat_mul" => &|| wide_a.mat_mul(&wide_b),
            "f64 times a column" => &|| wide_a.mat_mul(&column),
            "mat_mul" => &|| a.mat_mul(&b),
            "peak" => &|| Tensor::scalar(dispatch!(Isa::current(), simd => peak(simd))),
            _ => return Err(Error::invalid(format_args!("there is no case {name:?}"))),
        };
        let batch = if name.starts_with("small") { 1000 } else { 1 };
        println!("{}", best(batch, || black_box(op()).map(drop))?);
    }
    Ok(())
}
