//! Elementwise ops in every type, and broadcasting.

use tensorite_buffer::{CastMode, Complex64, Quantization};
use tensorite_graph::Binary::{self, *};
use tensorite_graph::Unary::{self, *};

use super::*;

fn exact_integers(array: &Array) -> Vec<i128> {
    match array.dtype() {
        DType::U64 => array.buffer().to_vec::<u64>().unwrap().into_iter().map(i128::from).collect(),
        _ => array.buffer().to_vec::<i64>().unwrap().into_iter().map(i128::from).collect(),
    }
}

fn integer_array(dtype: DType, values: &[i128], shape: &[usize]) -> Array {
    let bits = Buffer::from_vec(values.iter().map(|&value| value as i64).collect::<Vec<_>>());
    Array::new(bits.cast(dtype, CastMode::Wrap).unwrap(), shape).unwrap()
}

#[test]
fn integer_ops_wrap_in_every_type() {
    fn floor_div(a: i128, b: i128) -> i128 {
        (a * b.signum()).div_euclid(b.abs())
    }
    type Exact = fn(i128, i128) -> i128;
    let cases: [(Binary, Exact); 20] = [
        (Add, |a, b| a + b),
        (Sub, |a, b| a - b),
        (Mul, i128::wrapping_mul),
        (Div, |a, b| a / b),
        (FloorDiv, floor_div),
        (FloorMod, |a, b| a - floor_div(a, b) * b),
        (Rem, |a, b| a % b),
        (Max, i128::max),
        (Min, i128::min),
        (SquaredDifference, |a, b| (a - b).wrapping_pow(2)),
        (Prelu, |a, b| if a < 0 { a * b } else { a }),
        (And, |a, b| a & b),
        (Or, |a, b| a | b),
        (Xor, |a, b| a ^ b),
        (ShiftLeft, |a, b| if (0..64).contains(&b) { a << b } else { 0 }),
        (ShiftRight, |a, b| a >> if (0..64).contains(&b) { b } else { 64 }),
        (Equal, |a, b| (a == b).into()),
        (NotEqual, |a, b| (a != b).into()),
        (Less, |a, b| (a < b).into()),
        (LessEqual, |a, b| (a <= b).into()),
    ];
    for dtype in INTEGERS {
        let (least, most) = dtype.integer_range().unwrap();
        let left = integer_array(dtype, &[least, most, 0, -1, -7, 1, 2, 7, 100, 17_378_479], &[10, 1]);
        let right = integer_array(dtype, &[most / 2 + 1, most + 1, -1, -3, 1, 2, 7, 9, 33], &[9]);
        let (a, b) = (exact_integers(&left), exact_integers(&right));
        let (right, b) =
            (integer_array(dtype, &b.iter().map(|&b| b | i128::from(b == 0)).collect::<Vec<_>>(), &[9]), b);
        let expect = |op: Op, inputs: &[&Array], exact: Vec<i128>| {
            for isa in Isa::available() {
                let found = run_on(isa, &op, inputs).unwrap();
                let wanted = integer_array(found.dtype(), &exact, found.shape());
                assert_eq!(exact_integers(&found), exact_integers(&wanted), "{op:?} in {dtype} on {isa}");
            }
        };
        for (kind, exact) in cases {
            let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| exact(a, b | i128::from(b == 0))));
            expect(Op::Binary(kind), &[&left, &right], pairs.collect());
        }
        let powers = a.iter().flat_map(|a| [0, 1, 5].map(|n| a.wrapping_pow(n))).collect();
        expect(Op::Binary(Pow), &[&left, &integer_array(dtype, &[0, 1, 5], &[3])], powers);
        let unary = [
            (Abs, i128::abs as fn(i128) -> i128),
            (Neg, |x| -x),
            (Sign, i128::signum),
            (Square, |x| x.wrapping_mul(x)),
            (Not, |x| !x),
            (Round, |x| x),
            (IsFinite, |_| 1),
            (Clamp(0.5, f32::INFINITY), |x| x.max(1)),
            (Clamp(-6.0, 6.5), |x| x.clamp(-6, 6)),
        ];
        for (kind, exact) in unary {
            expect(Op::Unary(kind), &[&left], a.iter().copied().map(exact).collect());
        }
    }
}

#[test]
fn dividing_an_integer_by_zero_is_an_error_and_a_float_gives_infinity() {
    for kind in [Div, FloorDiv, FloorMod, Rem] {
        for dtype in INTEGERS {
            let (a, b) = (array(dtype, &[5.0], &[]), array(dtype, &[1.0, 0.0], &[2]));
            let error = run_on(Isa::current(), &Op::Binary(kind), &[&a, &b]).unwrap_err();
            assert_eq!(error.to_string(), "integer division by zero");
        }
    }
    let (a, zero) = (array(DType::F32, &[2.0; 19], &[19]), array(DType::F32, &[0.0], &[]));
    check(&Op::Binary(Div), &[&a, &zero], &[f64::INFINITY; 19], 0.0);
}

#[test]
fn float_ops_agree_in_every_type() {
    type Exact = fn(f64, f64) -> f64;
    let cases: [(Binary, Exact); 15] = [
        (Add, |a, b| a + b),
        (Sub, |a, b| a - b),
        (Mul, |a, b| a * b),
        (Div, |a, b| a / b),
        (FloorDiv, |a, b| (a / b).floor()),
        (FloorMod, |a, b| a - (a / b).floor() * b),
        (Rem, |a, b| a % b),
        (Pow, f64::powf),
        (Atan2, f64::atan2),
        (Max, |a, b| if (a + b).is_nan() { f64::NAN } else { a.max(b) }),
        (Min, |a, b| if (a + b).is_nan() { f64::NAN } else { a.min(b) }),
        (SquaredDifference, |a, b| (a - b).powi(2)),
        (Prelu, |a, b| if a < 0.0 { a * b } else { a }),
        (NotEqual, |a, b| u8::from(a != b).into()),
        (LessEqual, |a, b| u8::from(a <= b).into()),
    ];
    let values = [-3.5, -2.0, -0.75, 0.25, 1.0, 2.5, 4.0, f64::NAN];
    for dtype in FLOATS {
        let (left, right) = (array(dtype, &values, &[8, 1]), array(dtype, &values, &[8]));
        for (kind, exact) in cases {
            let expected: Vec<_> = values.iter().flat_map(|&a| values.map(|b| exact(a, b))).collect();
            check(&Op::Binary(kind), &[&left, &right], &expected, tolerance(dtype));
        }
        let unary: [(Unary, Exact); 10] = [
            (Abs, |x, _| x.abs()),
            (Sign, |x, _| x.signum()),
            (Floor, |x, _| x.floor()),
            (Ceil, |x, _| x.ceil()),
            (Sigmoid, |x, _| 0.5 + 0.5 * (x / 2.0).tanh()),
            (Softplus, |x, _| (1.0 + x.exp()).ln()),
            (HardSwish, |x, _| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
            (Asinh, |x, _| (x + (x * x + 1.0).sqrt()).ln()),
            (IsNan, |x, _| u8::from(x.is_nan()).into()),
            (IsFinite, |x, _| u8::from(x.is_finite()).into()),
        ];
        for (kind, exact) in unary {
            check(&Op::Unary(kind), &[&right], &values.map(|x| exact(x, 0.0)), tolerance(dtype));
        }
    }
}

#[test]
fn any_byte_but_zero_is_true() {
    let bools =
        |bytes: &[u8]| Array::new(Buffer::from_vec(bytes.to_vec()).reinterpret(DType::Bool).unwrap(), &[4]).unwrap();
    let (a, b) = (bools(&[0, 0, 2, 255]), bools(&[0, 4, 0, 1]));
    let cases =
        [(And, [0, 0, 0, 1]), (Or, [0, 1, 1, 1]), (Xor, [0, 1, 1, 0]), (Equal, [1, 0, 0, 1]), (Less, [0, 1, 0, 0])];
    for (kind, expected) in cases {
        assert_eq!(run_on(Isa::current(), &Op::Binary(kind), &[&a, &b]).unwrap().bytes(), expected, "{kind:?}");
    }
    assert_eq!(run_on(Isa::current(), &Op::Unary(Not), &[&a]).unwrap().bytes(), [1, 1, 0, 0]);
}

#[test]
fn complex_numbers_have_arithmetic_and_parts() {
    for part in [DType::F32, DType::F64] {
        let run = |op: Op, inputs: &[&Array]| run_on(Isa::current(), &op, inputs).unwrap();
        let z = run(Op::Binary(Complex), &[&array(part, &[3.0, 0.0], &[2]), &array(part, &[4.0, -2.0], &[2])]);
        check(&Op::Unary(Abs), &[&z], &[5.0, 2.0], 0.0);
        check(&Op::Unary(Real), &[&z], &[3.0, 0.0], 0.0);
        check(&Op::Unary(Imag), &[&z], &[4.0, -2.0], 0.0);
        let square = run(Op::Binary(Mul), &[&z, &z]);
        assert_eq!(square.buffer().to_vec::<Complex64>().unwrap(), [Complex64::new(-7.0, 24.0), (-4.0).into()]);
        check(&Op::Binary(Equal), &[&run(Op::Binary(Div), &[&square, &z]), &z], &[1.0, 1.0], 0.0);
    }
}

#[test]
fn operands_broadcast_in_any_pattern() {
    let mut rng = Rng::with_seed(3);
    let large = [vec![9000, 3], vec![1500, 24], vec![3, 5, 1500], vec![2, 300, 40]];
    for round in 0..120 {
        let shape = large.get(round).cloned().unwrap_or_else(|| random_shape(&mut rng));
        let dtype = [DType::F32, DType::U8, DType::F16, DType::I64, DType::C128][round % 5];
        let [test, a, b] = [DType::Bool, dtype, dtype].map(|dtype| {
            let own =
                shape[rng.usize(..shape.len().min(2))..].iter().map(|&size| if rng.u8(..3) == 0 { 1 } else { size });
            let own: Vec<_> = own.collect();
            random(&mut rng, dtype, &own, 100.0)
        });
        let a = if round < large.len() { random(&mut rng, dtype, &shape, 100.0) } else { a };
        let [tests, left, right] = [&test, &a, &b].map(numbers);
        let pair = |index: &[usize]| (left[position(a.shape(), index)], right[position(b.shape(), index)]);
        let result = infer(&Op::Select, &[test.ty(), a.ty(), b.ty()]).unwrap();
        let choose = |at: Vec<usize>| if tests[position(test.shape(), &at)] != 0.0 { pair(&at).0 } else { pair(&at).1 };
        check(&Op::Select, &[&test, &a, &b], &indices(result.shape()).map(choose).collect::<Vec<_>>(), 0.0);
        let result = infer(&Op::Binary(Add), &[a.ty(), b.ty()]).unwrap();
        let sums: Vec<_> = indices(result.shape()).map(|at| pair(&at)).map(|(a, b)| a + b).collect();
        check(&Op::Binary(Add), &[&a, &b], &sums, tolerance(dtype));
    }
}

#[test]
fn quantization_has_the_bits_of_the_buffer_conversions() {
    let mut values: Vec<f64> = (-700..700).map(|step| f64::from(step) * 0.125).collect();
    values.extend([f64::NAN, f64::INFINITY, -1e30]);
    let reals = array(DType::F32, &values, &[values.len()]);
    for (dtype, zero) in [(DType::U8, 120), (DType::I8, -7), (DType::I16, 0), (DType::I32, 5), (DType::I4, 1)] {
        let quantization = Quantization::per_tensor(0.25, zero);
        let levels = reals.buffer().quantize(dtype, reals.shape(), &quantization).unwrap();
        let back = levels.dequantize(reals.shape(), &quantization).unwrap();
        check(&Op::Quantize(dtype, quantization.clone()), &[&reals], &levels.to_vec().unwrap(), 0.0);
        let levels = Array::new(levels, reals.shape()).unwrap();
        check(&Op::Dequantize(quantization), &[&levels], &back.to_vec().unwrap(), 0.0);
    }
}
