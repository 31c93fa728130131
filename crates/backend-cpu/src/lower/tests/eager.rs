//! What evaluation adds to kernels: shared memory, strings, empty tensors and the path for small ones.

use tensorite_graph::{Binary, Strided};

use super::*;
use crate::eager::evaluate;

fn eager(op: Op, inputs: &[&Array]) -> Array {
    evaluate(&op, inputs, Pool::serial()).unwrap()
}

fn view(size: usize, stride: isize, offset: usize) -> Op {
    Op::Strided(Strided { shape: [size][..].into(), strides: [stride][..].into(), offset })
}

#[test]
fn reshapes_and_contiguous_slices_share_memory() {
    let x = array(DType::I32, &[1.0, 17_378_479.0, 3.0, 4.0], &[4]);
    let middle = eager(view(2, 1, 1), &[&x]);
    let bytes = eager(Op::Reinterpret(TensorType::new(DType::U8, &[4, 4]).unwrap()), &[&x]);
    assert!(middle.buffer().shares_memory(x.buffer()) && bytes.buffer().shares_memory(x.buffer()));
    assert_eq!(numbers(&middle), [17_378_479.0, 3.0]);
    assert_eq!(numbers(&eager(view(2, 2, 1), &[&x])), [17_378_479.0, 4.0]);
    assert_eq!(eager(view(0, 1, 99), &[&x]).shape(), [0]);
}

#[test]
fn a_scalar_on_either_side_serves_any_length() {
    for dtype in [DType::F32, DType::I64, DType::I16] {
        for len in [1, 4, 32, 33, 64, 65, 20_000] {
            let (values, scalar): (Vec<_>, _) = ((0..len).map(|x| x as f64).collect(), array(dtype, &[3.0], &[]));
            let x = array(dtype, &values, &[len]);
            let after = numbers(&eager(Op::Binary(Binary::Sub), &[&x, &scalar]));
            let before = numbers(&eager(Op::Binary(Binary::Sub), &[&scalar, &x]));
            assert!((0..len).all(|at| after[at] == values[at] - 3.0 && before[at] == 3.0 - values[at]));
        }
    }
}

#[test]
fn strings_move_and_compare() {
    let strings = |texts: &[&str]| Array::new(Buffer::from_strings(texts).unwrap(), &[texts.len()]).unwrap();
    let (words, one) = (strings(&["a", "", "ccc"]), strings(&["ccc"]));
    let expect =
        |op, inputs: &[&Array], texts: &[&str]| assert_eq!(eager(op, inputs).buffer(), strings(texts).buffer());
    expect(view(3, -1, 2), &[&words], &["ccc", "", "a"]);
    expect(Op::Concat { axis: 0 }, &[&one, &words], &["ccc", "a", "", "ccc"]);
    expect(Op::Gather { axis: 0, batch_dims: 0 }, &[&words, &array(DType::I32, &[2.0, 0.0], &[2])], &["ccc", "a"]);
    expect(Op::Select, &[&array(DType::Bool, &[1.0, 0.0, 1.0], &[3]), &words, &one], &["a", "ccc", "ccc"]);
    assert_eq!(eager(Op::Binary(Binary::Equal), &[&words, &one]).bytes(), [0, 0, 1]);
}

#[test]
fn a_kept_kernel_serves_only_its_own_op_and_types() {
    for round in 0..60 {
        let (len, dtype) = (2 + round % 5, [DType::F32, DType::I16][round % 2]);
        let values: Vec<_> = (0..len).map(|x| (x + round) as f64).collect();
        let reversed = eager(view(2, -1, 1 + round % 3 % (len - 1)), &[&array(dtype, &values, &[len])]);
        assert_eq!(numbers(&reversed), [values[1 + round % 3 % (len - 1)], values[round % 3 % (len - 1)]]);
    }
}
