//! The error bounds and edge cases of the `f32` functions.

use tensorite_graph::{Binary, Unary};

use super::*;

/// Both signs of every special value, and of numbers from each binade and from around 1.
fn samples() -> Vec<f32> {
    let mut rng = Rng::with_seed(1);
    let mut values = vec![0.0, 1.0, 9.0, 5e29, 88.7, 88.8, 89.4, 103.9, 1e-45, f32::MAX, f32::INFINITY, f32::NAN];
    values.extend((0..1500).map(|_| f32::from_bits(rng.u32(..0x7f80_0000))));
    values.extend((0..4000).map(|index| rng.f32() * [1.0, 2.0, 5.0, 20.0, 110.0][index % 5]));
    values.extend((1..200).map(|turns| turns as f32 * 31.0 * std::f32::consts::FRAC_PI_2));
    values.extend((1..200).map(|turns| turns as f32 * 419.0 * std::f32::consts::FRAC_PI_2));
    values.extend((0..500).map(|_| rng.f32() * 140_000.0));
    values.extend(values.clone().iter().map(|x| -x));
    // The special values come again in the tail of the last vector.
    values.extend_from_within(1..12);
    values
}

#[track_caller]
fn assert_within(found: f32, exact: f64, ulps: f64, least: f64, what: std::fmt::Arguments) {
    let rounded = exact as f32;
    let spacing = f64::from(rounded.abs().next_up() - rounded.abs()).min(2f64.powi(104));
    let agree = if exact.is_nan() {
        found.is_nan()
    } else if rounded.is_infinite() || exact == 0.0 {
        found.to_bits() == rounded.to_bits()
    } else {
        (f64::from(found) - exact).abs() <= (ulps * spacing).max(least)
    };
    assert!(agree, "{what} is {found:e}, not {exact:e}: {:.1} ulp", (f64::from(found) - exact).abs() / spacing);
}

#[test]
fn functions_of_one_number_hold_their_bounds() {
    use Unary::*;
    type Exact = fn(f64) -> f64;
    let cases: [(Unary, f64, Exact); 24] = [
        (Exp, 2.0, f64::exp),
        (Expm1, 3.0, f64::exp_m1),
        (Log, 2.0, f64::ln),
        (Log1p, 3.0, f64::ln_1p),
        (Sigmoid, 4.0, |x| 1.0 / (1.0 + (-x).exp())),
        (Softplus, 4.0, |x| if x > 40.0 { x } else { x.exp().ln_1p() }),
        (Elu, 3.0, |x| if x > 0.0 { x } else { x.exp_m1() }),
        (Erf, 3.0, libm::erf),
        (Sinh, 4.0, f64::sinh),
        (Cosh, 3.0, f64::cosh),
        (Tanh, 4.0, f64::tanh),
        (Asinh, 4.0, libm::asinh),
        (Acosh, 4.0, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        (Atanh, 4.0, libm::atanh),
        (Sin, 3.0, f64::sin),
        (Cos, 3.0, f64::cos),
        (Tan, 5.0, f64::tan),
        (Asin, 4.0, f64::asin),
        (Acos, 4.0, f64::acos),
        (Atan, 4.0, f64::atan),
        (Sqrt, 0.5, f64::sqrt),
        (Rsqrt, 1.5, |x| 1.0 / x.sqrt()),
        (Reciprocal, 0.5, f64::recip),
        (Round, 0.0, f64::round_ties_even),
    ];
    let values = samples();
    let input = Array::from_vec(values.clone(), &[values.len()]).unwrap();
    for isa in Isa::available() {
        for (kind, ulps, exact) in cases {
            let least = if matches!(kind, Sigmoid | Softplus) { 2e-38 } else { 0.0 };
            let output = run_on(isa, &Op::Unary(kind), &[&input]).unwrap();
            for (&x, &found) in values.iter().zip(output.buffer().as_slice::<f32>().unwrap()) {
                assert_within(found, exact(x.into()), ulps, least, format_args!("{kind:?}({x:e}) on {isa}"));
            }
        }
    }
}

#[test]
fn functions_of_two_numbers_hold_their_bounds() {
    let mut rng = Rng::with_seed(2);
    let all = samples();
    let mut values = vec![0.0, 0.5, 1.0, 2.0, 3.0, 10.0, 1e-45, 16_777_215.0, 1e30, f32::INFINITY, f32::NAN];
    values.extend(values.clone().iter().map(|x| -x));
    values.extend((0..90).map(|_| all[rng.usize(..all.len())]));
    let [column, row] =
        [[values.len(), 1], [1, values.len()]].map(|shape| Array::from_vec(values.clone(), &shape).unwrap());
    let cases = [(Binary::Atan2, 4.0, f64::atan2 as fn(f64, f64) -> f64), (Binary::Pow, 1.0, f64::powf)];
    for isa in Isa::available() {
        for (kind, ulps, exact) in cases {
            let output = run_on(isa, &Op::Binary(kind), &[&column, &row]).unwrap();
            for (index, &found) in output.buffer().as_slice::<f32>().unwrap().iter().enumerate() {
                let (a, b) = (values[index / values.len()], values[index % values.len()]);
                assert_within(
                    found,
                    exact(a.into(), b.into()),
                    ulps,
                    0.0,
                    format_args!("{kind:?}({a:e}, {b:e}) on {isa}"),
                );
            }
        }
    }
}

#[test]
fn limits_are_exact_in_bodies_and_tails() {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    let cases = [
        (Unary::Sigmoid, [5e29, -5e29, 0.0], [1.0, 0.0, 0.5]),
        (Unary::Sqrt, [inf, 9.0, -1.0], [inf, 3.0, nan]),
        (Unary::Tanh, [inf, -50.0, 0.0], [1.0, -1.0, 0.0]),
        (Unary::Erf, [inf, -7.0, 0.0], [1.0, -1.0, 0.0]),
        (Unary::Exp, [-inf, 0.0, 1000.0], [0.0, 1.0, inf]),
        (Unary::Cos, [0.0, inf, nan], [1.0, nan, nan]),
        (Unary::HardSwish, [-inf, 3.0, inf], [0.0, 3.0, inf]),
        (Unary::Clamp(0.0, 6.0), [nan, -inf, inf], [nan, 0.0, 6.0]),
    ];
    for (kind, inputs, expected) in cases {
        for dtype in [DType::F32, DType::F64] {
            check(&Op::Unary(kind), &[&array(dtype, &inputs.repeat(29), &[87])], &expected.repeat(29), 0.0);
        }
    }
}

#[test]
fn functions_of_one_double_hold_their_bounds() {
    let mut rng = Rng::with_seed(2);
    let mut values = vec![0.0, 1.0, 709.7, 709.8, 745.1, 745.2, 5e-324, 1e-310, f64::MAX, f64::INFINITY, f64::NAN];
    values.extend((0..1500).map(|_| f64::from_bits(rng.u64(..0x7ff0 << 48))));
    values.extend((0..6000).map(|index| rng.f64() * [1e-3, 0.4, 2.0, 5.0, 25.0, 750.0][index % 6]));
    values.extend(values.clone().iter().map(|x| -x));
    let x = Array::from_vec(values.clone(), &[values.len()]).unwrap();
    type Reference = fn(f64) -> f64;
    // The maths library has an error of its own, which is added to each bound.
    let cases: [(Unary, u64, Reference); 4] = [
        (Unary::Exp, 1 + 1, libm::exp),
        (Unary::Log, 1 + 1, libm::log),
        (Unary::Tanh, 3 + 1, libm::tanh),
        (Unary::Sigmoid, 3 + 1, |x| libm::exp(if x > 0.0 { 0.0 } else { x }) / (1.0 + libm::exp(-x.abs()))),
    ];
    for (kind, ulps, reference) in cases {
        for isa in Isa::available() {
            for (&x, found) in values.iter().zip(numbers(&run_on(isa, &Op::Unary(kind), &[&x]).unwrap())) {
                let (wanted, is_edge) = (reference(x), x == 0.0 || x.is_infinite());
                let close = found.to_bits().abs_diff(wanted.to_bits()) <= if is_edge { 0 } else { ulps };
                assert!(
                    if wanted.is_nan() { found.is_nan() } else { close },
                    "{kind:?} of {x:e} at {isa} is {found:e}"
                );
            }
        }
    }
}
