//! Our tensors against recorded answers of TF.js and NumPy.

use std::collections::BTreeSet;

use tensorite::{DType, Tensor};

use crate::fixture::{self, Call, close, tolerance};
use crate::methods::METHODS;

/// Fails, listing them all, unless every call's results pass `check` against the recorded ones.
fn compare(calls: &[Call], check: impl Fn(&Call, &Tensor, &Tensor) -> bool) {
    assert!(calls.len() > 40);
    let wrong = calls.iter().filter_map(|call| {
        let results = call.run();
        let same = |found: &Vec<Tensor>| {
            found.len() == call.expected.len() && found.iter().zip(&call.expected).all(|(a, b)| check(call, a, b))
        };
        (!results.as_ref().is_ok_and(same))
            .then(|| format!("{}\n gives {results:?}\n not {:?}\n", call.describe(), call.expected))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} calls differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn each_of_the_137_chained_methods_exists_and_is_compared() {
    let fixture = fixture::load("tfjs");
    let theirs: BTreeSet<_> = fixture.chained.iter().map(String::as_str).collect();
    assert_eq!(theirs.len(), 137);
    assert_eq!(METHODS.iter().map(|(name, _)| *name).collect::<BTreeSet<_>>(), theirs);
    assert_eq!(fixture.calls.iter().map(|call| call.method.as_str()).collect::<BTreeSet<_>>(), theirs);
}

#[test]
fn results_match_tfjs() {
    compare(&fixture::load("tfjs").calls, |call, actual, expected| {
        // Positions and integer sums are wider here, and floats stay floats when they divide.
        let instead_of_int = if call.method == "floorDiv" { DType::F32 } else { DType::I64 };
        let same_type =
            actual.dtype() == expected.dtype() || (actual.dtype(), expected.dtype()) == (instead_of_int, DType::I32);
        same_type && close(actual, expected, tolerance(DType::F32))
    });
}

#[test]
fn results_match_numpy() {
    compare(&fixture::load("numpy").calls, |_, actual, expected| {
        actual.dtype() == expected.dtype() && close(actual, expected, tolerance(expected.dtype()))
    });
}

/// The TF.js calls, with their tensors of type `from` cast to `to`.
fn retyped(from: DType, to: DType, keep: impl Fn(&Call) -> bool) -> Vec<Call> {
    let mut calls = fixture::load("tfjs").calls;
    calls.retain(|call| call.tensors[0].dtype() == from && keep(call));
    for tensor in calls.iter_mut().flat_map(|call| &mut call.tensors).filter(|tensor| tensor.dtype() == from) {
        *tensor = tensor.cast(to).unwrap();
    }
    calls
}

#[test]
fn every_float_type_gives_what_tfjs_gives_in_float32() {
    // These answers have only float32's precision. NumPy's, and the next test, hold float64 to its own.
    for dtype in [DType::F16, DType::BF16, DType::F64] {
        compare(&retyped(DType::F32, dtype, |_| true), |call, actual, expected| {
            let kept = expected.dtype() != DType::F32 || actual.dtype() == dtype || call.method == "toFloat";
            kept && close(actual, expected, tolerance(dtype).max(tolerance(DType::F32)))
        });
    }
}

/// What NumPy has not answered in float64 only moves, picks or adds values, so a third of its input gives a third.
#[test]
fn no_method_loses_the_precision_of_float64() {
    let is_double = |tensor: &Tensor| matches!(tensor.dtype(), DType::F64 | DType::C128);
    let in_doubles = fixture::load("numpy").calls.into_iter().filter(|call| is_double(&call.expected[0]));
    let mut answered: BTreeSet<_> = in_doubles.map(|call| call.method).collect();
    answered.retain(|method| !["gather", "max", "slice", "topk", "transpose"].contains(&method.as_str()));
    let thirds = |tensors: &[Tensor]| -> Vec<_> {
        tensors.iter().map(|x| if is_double(x) { x.div(3).unwrap() } else { x.clone() }).collect()
    };
    let mut calls =
        retyped(DType::F32, DType::F64, |call| !answered.contains(&call.method) && call.method != "onesLike");
    for call in &mut calls {
        (call.expected, call.tensors) = (thirds(&call.run().unwrap()), thirds(&call.tensors));
    }
    calls.retain(|call| is_double(&call.expected[0]));
    compare(&calls, |_, actual, expected| close(actual, expected, tolerance(DType::F64)));
}

#[test]
fn integers_give_what_floats_give_on_whole_numbers() {
    // These keep an integer type, where a float result has a fraction.
    let rounding = ["div", "divNoNan", "pow"];
    for dtype in [DType::I16, DType::I32, DType::I64] {
        let whole = |call: &Call| {
            !rounding.contains(&call.method.as_str())
                && call.tensors[0].is_finite().unwrap().all(.., false).unwrap().item().unwrap()
        };
        let mut calls = retyped(DType::F32, DType::F32, whole);
        for call in &mut calls {
            // Adding zero removes the negative zeros that integers lack.
            let floats: Vec<_> = (0..call.tensors.len()).filter(|&at| call.tensors[at].dtype() == DType::F32).collect();
            floats
                .iter()
                .for_each(|&at| call.tensors[at] = call.tensors[at].mul(1.5).unwrap().round().unwrap().add(0).unwrap());
            call.expected = call.run().unwrap();
            floats.iter().for_each(|&at| call.tensors[at] = call.tensors[at].cast(dtype).unwrap());
        }
        compare(&calls, |_, actual, expected| close(actual, expected, tolerance(DType::F32)));
    }
}

#[test]
fn tensors_print_as_in_numpy() {
    let printed = fixture::load("numpy").printed;
    assert!(printed.len() > 20);
    for (tensor, expected) in printed {
        assert_eq!(tensor.to_string(), expected);
    }
}
