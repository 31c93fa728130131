//! Decompositions, by their residuals. Python's tests compare them with NumPy's.

use tensorite::{DType, Result, Tensor};

/// A matrix of this rank.
fn matrix(rows: usize, columns: usize, rank: usize) -> Result<Tensor> {
    let draw = |shape: &[usize], seed| Tensor::random_normal(shape, 0.0, 1.0, DType::F64, seed);
    draw(&[rows, rank], 1)?.mat_mul(&draw(&[rank, columns], 2)?)
}

#[track_caller]
fn assert_close(found: &Tensor, wanted: &Tensor) {
    assert_eq!(found.shape(), wanted.shape());
    let errors = found.sub(wanted).unwrap().to_vec::<f64>().unwrap();
    assert!(errors.iter().all(|error| error.abs() < 1e-10), "{found} is not {wanted}");
}

#[track_caller]
fn assert_orthonormal(q: &Tensor) {
    let size = q.shape()[1];
    assert_close(&q.mat_mul_transposed(q, true, false).unwrap(), &Tensor::eye(size, size, DType::F64).unwrap());
}

#[test]
fn factors_multiply_back_whatever_the_shape_and_rank() -> Result<()> {
    let sizes = [
        [1, 1, 1],
        [5, 5, 5],
        [5, 5, 2],
        [9, 4, 4],
        [4, 9, 4],
        [9, 4, 1],
        [4, 9, 2],
        [3, 3, 0],
        [0, 3, 0],
        [3, 0, 0],
        [70, 50, 20],
    ];
    for [rows, columns, rank] in sizes {
        // A column of zeros in the middle gives an exact zero pivot.
        let gap = Tensor::range(0, columns as i64, 1, DType::I32)?.not_equal(1)?;
        for a in [matrix(rows, columns, rank)?, matrix(rows, columns, rank)?.mul(&gap)?] {
            let (p, l, u) = a.lu()?;
            assert_close(&p.mat_mul(&l)?.mat_mul(&u)?, &a);
            for full in [false, true] {
                let (q, r) = a.qr(full)?;
                assert_close(&q.mat_mul(&r)?, &a);
                let ((u, s, vt), k) = (a.svd(full)?, rows.min(columns) as isize);
                assert_close(&u.slice([0, 0], [-1, k])?.mul(&s)?.mat_mul(&vt.slice(0, k)?)?, &a);
                assert_close(&a.singular_values()?, &s);
                [q, u, vt.transpose(..)?].iter().for_each(assert_orthonormal);
            }
            assert_close(&a.mat_mul(&a.pinv()?)?.mat_mul(&a)?, &a);
            let gram = a.mat_mul_transposed(&a, true, false)?;
            let (values, vectors) = gram.eigh()?;
            assert_close(&vectors.mul(&values)?.mat_mul_transposed(&vectors, false, true)?, &gram);
        }
    }
    Ok(())
}

#[test]
fn singular_matrices_are_errors_but_badly_scaled_ones_are_not() -> Result<()> {
    let counting = Tensor::range(1, 10, 1, DType::F32)?.reshape([3, 3])?;
    for singular in [counting, matrix(60, 60, 59)?, matrix(4, 4, 0)?] {
        assert!(singular.inverse().unwrap_err().to_string().contains("singular"));
    }
    let (a, units) = (matrix(3, 3, 3)?, Tensor::new([1e-100, 1.0, 1e100])?);
    let inverse = a.mul(&units.expand_dims(1)?)?.inverse()?;
    assert_close(&a.mat_mul(&inverse.mul(&units)?)?, &Tensor::eye(3, 3, DType::F64)?);
    assert_close(&Tensor::new([1e300, 1e300, 1e-300, -1e-300])?.diag()?.det()?, &Tensor::scalar(-1.0)?);
    Ok(())
}

#[test]
fn errors_name_the_matrix_and_the_cause() -> Result<()> {
    let stack = Tensor::new([[[1.0, 0.0], [0.0, 1.0]], [[1.0, 2.0], [2.0, 1.0]]])?;
    let failures = [
        (stack.cholesky(), "matrix 1 of shape [2, 2, 2]: the matrix is not positive definite"),
        (matrix(2, 3, 2)?.det(), "expected a square matrix, but got shape [2, 3]"),
        (Tensor::new([1.0])?.inverse(), "expected a matrix, but got shape [1]"),
        (stack.solve(&Tensor::new([1, 2, 3])?), "a right side of shape [3] does not suit shape [2, 2, 2]"),
        (Tensor::new([[f64::NAN]])?.singular_values(), "the matrix holds an infinity or a NaN"),
    ];
    failures.into_iter().for_each(|(outcome, message)| assert_eq!(outcome.unwrap_err().to_string(), message));
    Ok(())
}
