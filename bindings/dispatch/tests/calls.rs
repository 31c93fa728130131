//! Names, defaults and argument checks. The ops themselves are tested in the `tensorite` crate.

use tensorite::{DType, Scalar, Tensor};
use tensorite_dispatch::{Arg, OPS, Op, Output, Parameter, call};

fn int(value: i64) -> Arg {
    Arg::Scalar(Scalar::Int(value))
}

fn matrix() -> Tensor {
    Tensor::new([[1f32, 2.0, 3.0], [4.0, 5.0, 6.0]]).unwrap()
}

fn values(name: &str, arguments: &[Arg]) -> Vec<f32> {
    let Output::One(result) = call(name, &matrix(), arguments).unwrap() else { panic!("{name} gave several") };
    result.to_vec().unwrap()
}

#[test]
fn names_are_distinct() {
    assert!(OPS.iter().all(|op| std::ptr::eq(Op::find(op.name).unwrap(), op)));
}

#[test]
fn missing_arguments_take_the_defaults_of_tfjs() {
    assert_eq!(values("sum", &[]), [21.0]);
    assert_eq!(values("sum", &[int(-1)]), [6.0, 15.0]);
    assert_eq!(values("argMax", &[]), [1.0; 3]);
    assert_eq!(values("slice", &[int(1)]), [4.0, 5.0, 6.0]);
    assert_eq!(values("stridedSlice", &[Arg::Ints(vec![0, 1]), Arg::Ints(vec![2, 2])]), [2.0, 5.0]);
    assert_eq!(values("gather", &[Arg::Ints(vec![2]), int(1)]), [3.0, 6.0]);
    assert_eq!(values("pad", &[Arg::Ints(vec![0, 0, 1, 0])]), [0.0, 1.0, 2.0, 3.0, 0.0, 4.0, 5.0, 6.0]);
    let Output::Many(top) = call("topk", &matrix(), &[]).unwrap() else { panic!("topk gave one") };
    assert_eq!((top[0].to_vec::<f32>().unwrap(), top[1].dtype()), (vec![3.0, 6.0], DType::I64));
}

#[test]
fn every_default_suits_its_kind_and_follows_the_required_parameters() {
    for op in OPS {
        assert!(op.parameters.is_sorted_by_key(|parameter| parameter.default.is_some()), "{}", op.name);
        if let Err(error) = op.call(&matrix(), &[]) {
            let blamed = |it: &&Parameter| error.to_string().contains(&format!(": {} must be", it.name));
            assert!(op.parameters.iter().find(blamed).is_none_or(|it| it.default.is_none()), "{error}");
        }
    }
}

#[test]
fn errors_name_the_op_and_the_parameter() {
    let error = |name, arguments: &[Arg]| call(name, &matrix(), arguments).unwrap_err().to_string();
    assert_eq!(error("add", &[]), "add: other must be a tensor or a number, but is missing");
    assert_eq!(error("tile", &[Arg::Ints(vec![1, -2])]), "tile: repeats must be zero or more, but is [1, -2]");
    assert_eq!(error("abs", &[int(1)]), "abs takes the arguments [], but got 1");
    assert_eq!(error("frobnicate", &[]), "there is no op called \"frobnicate\"");
}

#[test]
fn no_mix_of_arguments_panics() {
    let image = matrix().reshape([1, 2, 3, 1]).unwrap();
    let pool = [
        Arg::None,
        Arg::Tensor(matrix()),
        Arg::Tensor(image.clone()),
        Arg::Ints(vec![]),
        Arg::Ints(vec![1, 2]),
        Arg::Text("same".into()),
        int(0),
        int(-1),
        int(2),
        int(i64::MIN),
    ];
    let mut accepted = 0;
    for op in OPS {
        let count = op.parameters.len().min(3) as u32;
        for mix in 0..pool.len().pow(count) {
            let arguments: Vec<_> = (0..count).map(|at| pool[mix / pool.len().pow(at) % pool.len()].clone()).collect();
            accepted += usize::from(op.call(&image, &arguments).is_ok());
        }
    }
    assert!(accepted > OPS.len());
}
