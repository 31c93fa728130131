//! Reads the calls that scripts/fixtures/tensor recorded.

use serde_json::Value as Json;
use tensorite::{DType, Result, Tensor};

/// A recorded call. Its arguments refer to `tensors` by position.
#[derive(Clone)]
pub struct Call {
    pub method: String,
    pub args: Vec<Json>,
    pub tensors: Vec<Tensor>,
    pub expected: Vec<Tensor>,
}

#[derive(Default)]
pub struct Fixture {
    pub chained: Vec<String>,
    pub calls: Vec<Call>,
    pub printed: Vec<(Tensor, String)>,
}

pub fn load(name: &str) -> Fixture {
    let text = std::fs::read_to_string(format!("tests/fixtures/{name}.jsonl")).unwrap();
    let (mut fixture, mut all) = (Fixture::default(), Vec::new());
    for line in text.lines() {
        let mut line: Json = serde_json::from_str(line).unwrap();
        if line.get("dtype").is_some() {
            all.push(tensor(&line).unwrap());
        } else if let Some(names) = line.get("chained") {
            fixture.chained = serde_json::from_value(names.clone()).unwrap();
        } else {
            let (mut tensors, mut expected) = (Vec::new(), Vec::new());
            collect(&mut line["args"], &all, &mut tensors);
            collect(&mut line["results"], &all, &mut expected);
            if let Some(printed) = line["printed"].as_str() {
                fixture.printed.push((tensors.remove(0), printed.into()));
            } else {
                let (method, args) =
                    (line["method"].as_str().unwrap().into(), line["args"].as_array().unwrap().clone());
                fixture.calls.push(Call { method, args, tensors, expected });
            }
        }
    }
    fixture
}

/// Copies the tensors that `value` refers to into `own`, and renumbers the references to suit.
fn collect(value: &mut Json, all: &[Tensor], own: &mut Vec<Tensor>) {
    if let Some(items) = value.as_array_mut() {
        items.iter_mut().for_each(|item| collect(item, all, own));
    } else if let Some(number) = value.get_mut("tensor") {
        own.push(all[number.as_u64().unwrap() as usize].clone());
        *number = (own.len() - 1).into();
    }
}

fn tensor(line: &Json) -> Result<Tensor> {
    let dtype: DType = line["dtype"].as_str().unwrap().parse()?;
    let shape: Vec<usize> = serde_json::from_value(line["shape"].clone()).unwrap();
    let words = line["data"].as_str().unwrap().split_whitespace();
    if dtype.is_integer() {
        return Tensor::from_vec(words.map(|word| word.parse::<i128>().unwrap() as i64).collect(), &shape)?.cast(dtype);
    }
    let reals: Vec<f64> = words.map(|word| word.parse().unwrap()).collect();
    if dtype.is_complex() {
        let pairs = reals.chunks(2).map(|pair| tensorite::Complex64::new(pair[0], pair[1]));
        return Tensor::from_vec(pairs.collect(), &shape)?.cast(dtype);
    }
    Tensor::from_vec(reals, &shape)?.cast(dtype)
}

/// The error to allow in `dtype`, relative to the largest finite magnitude or to 1.
pub fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::BF16 => 2e-2,
        DType::F16 => 3e-3,
        DType::F32 | DType::C64 => 3e-6,
        _ => 1e-13,
    }
}

/// Whether the shapes agree, and the values too: exactly for integers, else within `tolerance`.
pub fn close(actual: &Tensor, expected: &Tensor, tolerance: f64) -> bool {
    let exact = |tensor: &Tensor| !tensor.dtype().is_float() && !tensor.dtype().is_complex();
    if actual.shape() != expected.shape() {
        return false;
    }
    if exact(actual) && exact(expected) {
        return actual.to_vec::<i64>().unwrap() == expected.to_vec::<i64>().unwrap();
    }
    let parts = |tensor: &Tensor| -> Vec<f64> {
        tensor.to_vec::<tensorite::Complex64>().unwrap().iter().flat_map(|z| [z.re, z.im]).collect()
    };
    let (actual, expected) = (parts(actual), parts(expected));
    let scale = expected.iter().filter(|value| value.is_finite()).fold(1.0, |most: f64, value| most.max(value.abs()));
    let agree = |(a, e): (&f64, &f64)| a == e || (a.is_nan() && e.is_nan()) || (a - e).abs() <= tolerance * scale;
    actual.iter().zip(&expected).all(agree)
}
