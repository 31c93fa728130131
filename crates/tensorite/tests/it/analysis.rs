//! Edges of the ops for analysis. Python's tests hold them to NumPy on random data.

use tensorite::{DType, Tensor};

#[test]
fn variance_survives_a_large_mean() {
    let x = Tensor::new([1e6f32, 1e6 + 1.0, 1e6 + 2.0]).unwrap();
    assert_eq!(x.variance(.., false, 1).unwrap().item::<f32>().unwrap(), 1.0);
    let whole = Tensor::new([1i64 << 40, (1 << 40) + 2]).unwrap();
    assert_eq!(whole.std(.., false, 0).unwrap(), Tensor::scalar(1f64).unwrap());
}

#[test]
fn nan_of_either_sign_sorts_last_and_spoils_a_median() {
    let x = Tensor::new([2.0, -f64::NAN, f64::NEG_INFINITY, f64::INFINITY, -0.5]).unwrap();
    assert_eq!(format!("{:?}", x.sort(0, false).unwrap().to_vec::<f64>().unwrap()), "[-inf, -0.5, 2.0, inf, NaN]");
    assert_eq!(x.arg_sort(0, true).unwrap().to_vec::<i64>().unwrap(), [1, 3, 0, 4, 2]);
    assert!(x.median(.., false).unwrap().item::<f64>().unwrap().is_nan());
}

#[test]
fn empty_tensors_give_empty_or_undefined_results() {
    let x = Tensor::zeros(&[2, 0], DType::F32).unwrap();
    assert_eq!(x.sort(1, false).unwrap(), x);
    assert_eq!(x.diagonal(isize::MIN).unwrap().shape(), [0]);
    assert_eq!(x.boolean_mask(&Tensor::new([true, false]).unwrap()).unwrap().shape(), [1, 0]);
    for undefined in [x.median(1, false), x.variance(1, false, 0)] {
        assert_eq!(undefined.unwrap().is_nan().unwrap(), Tensor::new([true; 2]).unwrap());
    }
}

#[test]
fn a_long_product_of_vectors_keeps_its_digits() {
    let x = Tensor::fill(&[1 << 21, 1], 1.1f32, DType::F32).unwrap();
    let exact = f64::from(1.1f32).powi(2) * f64::from(1 << 21);
    let found = x.mat_mul_transposed(&x, true, false).unwrap().item::<f64>().unwrap();
    assert!((found / exact - 1.0).abs() < 1e-4, "{found} is not {exact}");
}
