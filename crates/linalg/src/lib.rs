//! Solvers and decompositions of one row-major matrix, on one thread.
//!
//! Internal to Tensorite: depend on the `tensorite` crate, with its `linalg` feature, instead.
//!
//! As in NumPy, the arithmetic is `f64` whatever the tensor's type. Each function fills slices of the sizes that it
//! states, where `k` is the lesser of `rows` and `columns`. A matrix has at least one element.

#![forbid(unsafe_code)]

mod elimination;
mod orthogonal;

pub use elimination::{cholesky, determinant, inverse, lu, solve};
use faer::{MatMut, MatRef};
pub use orthogonal::{eigh, least_squares, pseudo_inverse, qr, singular_values, svd};

/// A matrix, row by row.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub elements: &'a [f64],
    pub rows: usize,
    pub columns: usize,
}

/// Why a matrix has no answer.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the matrix is singular to working precision")]
    Singular,
    #[error("the matrix is not positive definite")]
    NotPositiveDefinite,
    #[error("the matrix holds an infinity or a NaN")]
    NotFinite,
    #[error("the iteration did not converge")]
    NoConvergence,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl<'a> Matrix<'a> {
    fn view(self) -> MatRef<'a, f64> {
        MatRef::from_row_major_slice(self.elements, self.rows, self.columns)
    }

    fn finite(self) -> Result<MatRef<'a, f64>> {
        if self.elements.iter().all(|x| x.is_finite()) { Ok(self.view()) } else { Err(Error::NotFinite) }
    }
}

/// Writes a matrix row by row.
fn store(matrix: MatRef<f64>, output: &mut [f64]) {
    MatMut::from_row_major_slice_mut(output, matrix.nrows(), matrix.ncols()).copy_from(matrix);
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, x| most.max(x.abs()))
}

/// A power of two near a magnitude, which divides without rounding; 1 for zero.
fn scale_of(magnitude: f64) -> f64 {
    if magnitude == 0.0 { 1.0 } else { f64::from_bits(magnitude.max(f64::MIN_POSITIVE).to_bits() >> 52 << 52) }
}
