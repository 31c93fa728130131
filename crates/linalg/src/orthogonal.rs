//! The decompositions with orthogonal factors, and what they solve.

use faer::{Mat, MatRef, Side};

use crate::{Error, Matrix, Result, largest, scale_of, store};

/// The matrix over a scale that keeps squares from overflowing or vanishing, and that scale.
fn normalized(a: Matrix) -> Result<(Mat<f64>, f64)> {
    let (matrix, scale) = (a.finite()?, scale_of(largest(a.elements.iter().copied())));
    Ok((Mat::from_fn(a.rows, a.columns, |i, j| matrix[(i, j)] / scale), scale))
}

fn store_scaled(matrix: MatRef<f64>, scale: f64, output: &mut [f64]) {
    store(matrix, output);
    output.iter_mut().for_each(|x| *x *= scale);
}

/// `a = q r`, for `[rows, k]` orthonormal columns and a `[k, columns]` upper triangle. If `full`, `k` is `rows`.
pub fn qr(a: Matrix, full: bool, [q, r]: [&mut [f64]; 2]) -> Result {
    let (matrix, scale) = normalized(a)?;
    let factors = matrix.qr();
    store(if full { factors.compute_Q() } else { factors.compute_thin_Q() }.as_ref(), q);
    let (triangle, below) = r.split_at_mut(a.rows.min(a.columns) * a.columns);
    store_scaled(factors.thin_R(), scale, triangle);
    below.fill(0.0);
    Ok(())
}

/// `a = u diag(s) vt`, with the `k` singular values largest first. The factors are square if `full`, else `k` wide.
pub fn svd(a: Matrix, full: bool, [u, s, vt]: [&mut [f64]; 3]) -> Result {
    let (matrix, scale) = normalized(a)?;
    let factors = if full { matrix.svd() } else { matrix.thin_svd() }.map_err(|_| Error::NoConvergence)?;
    store(factors.U(), u);
    store_scaled(factors.S().column_vector().as_mat(), scale, s);
    store(factors.V().transpose(), vt);
    Ok(())
}

/// The `k` singular values alone, largest first.
pub fn singular_values(a: Matrix, s: &mut [f64]) -> Result {
    let (matrix, scale) = normalized(a)?;
    let values = matrix.singular_values().map_err(|_| Error::NoConvergence)?;
    s.iter_mut().zip(values).for_each(|(result, value)| *result = value * scale);
    Ok(())
}

/// The eigenvalues, least first, and the eigenvectors as columns. Only the lower triangle of the square matrix is used.
pub fn eigh(a: Matrix, [values, vectors]: [&mut [f64]; 2]) -> Result {
    let (matrix, scale) = normalized(a)?;
    let factors = matrix.self_adjoint_eigen(Side::Lower).map_err(|_| Error::NoConvergence)?;
    store_scaled(factors.S().column_vector().as_mat(), scale, values);
    store(factors.U(), vectors);
    Ok(())
}

/// `v diag(1 / s)` and `u`, without the singular values that are at most `cutoff` times the largest.
fn inverted(a: Matrix, cutoff: f64) -> Result<[Mat<f64>; 2]> {
    let (matrix, scale) = normalized(a)?;
    let factors = matrix.thin_svd().map_err(|_| Error::NoConvergence)?;
    let (s, v) = (factors.S().column_vector(), factors.V());
    let rank = s.iter().take_while(|&&value| value > cutoff * s[0]).count();
    Ok([Mat::from_fn(a.columns, rank, |i, j| v[(i, j)] / s[j] / scale), factors.U().subcols(0, rank).to_owned()])
}

/// The shortest `[columns, b's columns]` solution that brings `a x` closest to `b`. See [`pseudo_inverse`] for `cutoff`.
pub fn least_squares(a: Matrix, b: Matrix, cutoff: f64, x: &mut [f64]) -> Result {
    let [v, u] = inverted(a, cutoff)?;
    store((v * (u.transpose() * b.view())).as_ref(), x);
    Ok(())
}

/// The `[columns, rows]` Moore-Penrose inverse. Singular values up to `cutoff` times the largest count as zero.
pub fn pseudo_inverse(a: Matrix, cutoff: f64, inverse: &mut [f64]) -> Result {
    let [v, u] = inverted(a, cutoff)?;
    store((v * u.transpose()).as_ref(), inverse);
    Ok(())
}
