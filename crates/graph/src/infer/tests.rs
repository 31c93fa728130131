use tensorite_buffer::DType::{self, *};
use tensorite_buffer::Quantization;

use crate::{Arithmetic, Binary, Conv, Op, Reduce, Strided, TensorType, Unary, Window, infer};

type Operands<'a> = &'a [(DType, &'a [usize])];

/// The type of the result, or the error.
fn outcome(op: &Op, operands: Operands) -> std::string::String {
    let types: Vec<_> = operands.iter().map(|&(dtype, shape)| TensorType::new(dtype, shape).unwrap()).collect();
    infer(op, &types.iter().collect::<Vec<_>>()).map_or_else(|error| error.to_string(), |ty| ty.to_string())
}

fn conv(window: Window, arithmetic: Arithmetic) -> Op {
    Op::Conv(Box::new(Conv { window, arithmetic, clamp: [0.0, 6.0] }))
}

fn strided(size: usize, stride: isize, offset: usize) -> Op {
    Op::Strided(Strided { shape: [size][..].into(), strides: [stride][..].into(), offset })
}

#[test]
fn results_have_the_expected_types() {
    let halving = Window::same([3, 3], [2, 2], [1, 1], [7, 8]).unwrap();
    let cases: [(Op, Operands, &str); 8] = [
        (Op::Binary(Binary::Less), &[(I8, &[4, 1, 0]), (I8, &[3, 1])], "bool[4, 3, 0]"),
        (Op::Unary(Unary::Abs), &[(C64, &[2])], "float32[2]"),
        (strided(3, -2, 4), &[(String, &[5])], "string[3]"),
        (Op::Gather { axis: 2, batch_dims: 1 }, &[(F16, &[2, 3, 4, 5]), (I32, &[2, 7])], "float16[2, 3, 7, 5]"),
        (Op::Reduce(Reduce::Max, [0, 2][..].into()), &[(Bool, &[2, 3, 4])], "bool[3]"),
        (
            Op::MatMul { transpose_a: true, transpose_b: false },
            &[(F64, &[5, 1, 3, 2]), (F64, &[6, 3, 4])],
            "float64[5, 6, 2, 4]",
        ),
        (
            conv(halving, Arithmetic::Float),
            &[(F32, &[1, 7, 8, 6]), (F32, &[9, 3, 3, 2]), (F32, &[9])],
            "float32[1, 4, 4, 9]",
        ),
        (Op::Reinterpret(TensorType::new(I4, &[8]).unwrap()), &[(F32, &[])], "int4[8]"),
    ];
    for (op, operands, expected) in cases {
        assert_eq!(outcome(&op, operands), expected);
    }
}

#[test]
fn what_a_kernel_could_not_run_is_refused() {
    let scales = |count: usize, axis| Quantization::per_axis(vec![1.0; count], vec![0; count], axis).unwrap();
    let dynamic = |weights| conv(Window::POINT, Arithmetic::Dynamic { weights });
    let pool = |stride| Op::Pool { average: true, window: Box::new(Window::valid([2, 2], stride, [1, 1])) };
    let cases: [(Op, Operands, &str); 20] = [
        (Op::Binary(Binary::Add), &[(F32, &[2, 3]), (F32, &[4])], "Add: shapes [2, 3] and [4] do not broadcast"),
        (Op::Binary(Binary::Add), &[(F32, &[1]), (I32, &[1])], "float32[1] and int32[1] differ"),
        (Op::Binary(Binary::Add), &[(F32, &[1])], "expected 2 operands"),
        (Op::Unary(Unary::Erf), &[(I32, &[1])], "expected float elements"),
        (Op::Unary(Unary::Neg), &[(I4, &[2])], "packed"),
        (strided(3, -2, 3), &[(U8, &[5])], "reaches outside"),
        (strided(3, isize::MAX, usize::MAX), &[(U8, &[5])], "reaches outside"),
        (Op::Concat { axis: 0 }, &[(U8, &[1, 2]), (U8, &[1])], "must match"),
        (Op::Pad([[usize::MAX, 1]][..].into()), &[(U8, &[1]), (U8, &[])], "too many elements"),
        (Op::Reduce(Reduce::Sum, [1, 0][..].into()), &[(F32, &[2, 2])], "ascending"),
        (Op::ArgReduce { largest: true, axis: 0 }, &[(F32, &[0, 2])], "is empty"),
        (Op::ArgSort { largest: true, count: 3 }, &[(F32, &[2])], "cannot take 3"),
        (Op::Gather { axis: 1, batch_dims: 1 }, &[(F32, &[2, 3]), (I32, &[])], "batch axes"),
        (
            Op::ScatterNd(None),
            &[(F32, &[4, 3]), (I32, &[2, 1]), (F32, &[2, 4])],
            "[2, 3], but the updates have shape [2, 4]",
        ),
        (Op::MatMul { transpose_a: false, transpose_b: false }, &[(F32, &[2, 3]), (F32, &[4, 2])], "[2, 3] and [4, 2]"),
        (Op::Dequantize(scales(3, 1)), &[(I8, &[3, 2])], "3 scales do not fit axis 1"),
        (dynamic(scales(4, 3)), &[(F32, &[1, 1, 1, 4]), (I8, &[4, 1, 1, 4])], "along axis 0"),
        (dynamic(scales(1, 0)), &[(F32, &[1, 1, 1, 4]), (I8, &[3, 1, 1, 2])], "groups"),
        (dynamic(scales(1, 0)), &[(F32, &[1, 1, 1, 4]), (I8, &[3, 1, 1, 4]), (F32, &[4])], "does not suit"),
        (pool([1, 0]), &[(F32, &[1, 4, 4, 1])], "stride [1, 0]"),
    ];
    for (op, operands, expected) in cases {
        let message = outcome(&op, operands);
        assert!(message.contains(expected), "{op:?} gave {message:?}");
    }
}

#[test]
fn same_padding_is_the_least_that_gives_a_window_for_each_stride() {
    for code in 0..4 * 4 * 3 * 12 {
        let [size, stride, dilation, input]: [usize; 4] =
            [code % 4 + 1, code / 4 % 4 + 1, code / 16 % 3 + 1, code / 48 + 1];
        let window = Window::same([size; 2], [stride; 2], [dilation; 2], [input; 2]).unwrap();
        let needed = ((input.div_ceil(stride) - 1) * stride + (size - 1) * dilation + 1).saturating_sub(input);
        assert_eq!(window.padding, [[needed / 2, needed.div_ceil(2)]; 2]);
        assert_eq!(window.output_size([input; 2]), Ok([input.div_ceil(stride); 2]));
    }
}
