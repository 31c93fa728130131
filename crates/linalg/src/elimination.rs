//! What Gaussian elimination gives.

use faer::linalg::solvers::{DenseSolveCore, PartialPivLu, Solve};
use faer::{Mat, MatRef, Side};

use crate::{Error, Matrix, Result, largest, scale_of, store};

/// The factors of a square matrix whose rows and then columns were scaled to a magnitude near one.
///
/// That makes the test for singularity blind to the units of equations and unknowns.
struct Balanced {
    factors: PartialPivLu<f64>,
    rows: Vec<f64>,
    columns: Vec<f64>,
}

impl Balanced {
    fn new(a: Matrix) -> Result<Balanced> {
        let (matrix, size) = (a.finite()?, a.rows);
        let rows: Vec<f64> = a.elements.chunks(size).map(|row| scale_of(largest(row.iter().copied()))).collect();
        let mut scaled = Mat::from_fn(size, size, |i, j| matrix[(i, j)] / rows[i]);
        let (mut columns, mut norm) = (Vec::with_capacity(size), 0f64);
        for column in 0..size {
            let column = scaled.col_as_slice_mut(column);
            let scale = scale_of(largest(column.iter().copied()));
            column.iter_mut().for_each(|x| *x /= scale);
            columns.push(scale);
            norm = norm.max(column.iter().map(|x| x.abs()).sum());
        }
        let factors = scaled.partial_piv_lu();
        // A zero pivot makes this NaN or infinite.
        let is_regular = norm * inverse_norm(&factors, size) < f64::EPSILON.recip();
        if is_regular { Ok(Balanced { factors, rows, columns }) } else { Err(Error::Singular) }
    }
}

/// Estimates the 1-norm of the inverse from below, by one step of Hager's method.
fn inverse_norm(factors: &PartialPivLu<f64>, size: usize) -> f64 {
    // Irregular entries are unlikely to be at right angles to a null vector.
    let probe = factors.solve_transpose(Mat::from_fn(size, 1, |i, _| ((i + 1) as f64).sin()));
    let probe = probe.col_as_slice(0);
    let peak = (0..size).max_by(|&i, &j| probe[i].abs().total_cmp(&probe[j].abs()));
    let column = factors.solve(Mat::from_fn(size, 1, |i, _| f64::from(Some(i) == peak)));
    column.col_as_slice(0).iter().map(|x| x.abs()).sum()
}

/// The `x` of `b`'s shape for which `a x = b`. `a` is square.
pub fn solve(a: Matrix, b: Matrix, x: &mut [f64]) -> Result {
    let (Balanced { factors, rows, columns }, b) = (Balanced::new(a)?, b.view());
    let scaled = factors.solve(Mat::from_fn(b.nrows(), b.ncols(), |i, j| b[(i, j)] / rows[i]));
    store(scaled.as_ref(), x);
    x.chunks_mut(b.ncols().max(1)).zip(columns).for_each(|(row, scale)| row.iter_mut().for_each(|x| *x /= scale));
    Ok(())
}

/// The inverse of a square matrix.
pub fn inverse(a: Matrix, inverse: &mut [f64]) -> Result {
    let Balanced { factors, rows, columns } = Balanced::new(a)?;
    store(factors.inverse().as_ref(), inverse);
    for (row, down) in inverse.chunks_mut(a.rows).zip(columns) {
        row.iter_mut().zip(&rows).for_each(|(x, across)| *x = *x / down / across);
    }
    Ok(())
}

/// Both triangular factors in one matrix, and the row of `a` that each of its rows came from.
fn eliminate(a: MatRef<f64>) -> (Mat<f64>, Vec<usize>) {
    let (rows, columns, factors) = (a.nrows(), a.ncols(), a.partial_piv_lu());
    let both = Mat::from_fn(rows, columns, |i, j| if i > j { factors.L()[(i, j)] } else { factors.U()[(i, j)] });
    if both.is_all_finite() {
        return (both, factors.P().arrays().0.to_vec());
    }
    // faer divides by a zero pivot, whose column needs no elimination at all.
    let (mut both, mut order): (_, Vec<_>) = (a.to_owned(), (0..rows).collect());
    for step in 0..rows.min(columns) {
        let size = |row: &usize| both[(*row, step)].abs();
        let pivot = (step..rows).rev().max_by(|i, j| size(i).total_cmp(&size(j))).unwrap_or(step);
        order.swap(step, pivot);
        (0..columns).for_each(|column| both.col_as_slice_mut(column).swap(step, pivot));
        let pivot = both[(step, step)];
        if pivot != 0.0 {
            both.col_as_slice_mut(step)[step + 1..].iter_mut().for_each(|x| *x /= pivot);
            let multipliers = both.col_as_slice(step)[step + 1..].to_vec();
            for column in step + 1..columns {
                let (head, below) = both.col_as_slice_mut(column).split_at_mut(step + 1);
                below.iter_mut().zip(&multipliers).for_each(|(x, multiplier)| *x -= multiplier * head[step]);
            }
        }
    }
    (both, order)
}

/// `a = p l u`, for a `[rows, rows]` permutation, a `[rows, k]` unit lower factor and a `[k, columns]` upper one.
pub fn lu(a: Matrix, [p, l, u]: [&mut [f64]; 3]) -> Result {
    let ((both, order), k) = (eliminate(a.finite()?), a.rows.min(a.columns));
    p.fill(0.0);
    order.iter().enumerate().for_each(|(step, row)| p[row * a.rows + step] = 1.0);
    store(Mat::from_fn(a.rows, k, |i, j| if i > j { both[(i, j)] } else { f64::from(i == j) }).as_ref(), l);
    store(Mat::from_fn(k, a.columns, |i, j| if i > j { 0.0 } else { both[(i, j)] }).as_ref(), u);
    Ok(())
}

/// The determinant of a square matrix. It is NaN if an element is not finite.
pub fn determinant(a: Matrix) -> f64 {
    let Ok(matrix) = a.finite() else { return f64::NAN };
    let (both, mut order) = eliminate(matrix);
    // The exponent is kept apart, so that no partial product overflows or vanishes.
    let (mut product, mut exponent) = (1.0, 0i64);
    for step in 0..a.rows {
        while order[step] != step {
            let other = order[step];
            order.swap(step, other);
            product = -product;
        }
        let scale = scale_of(both[(step, step)].abs());
        product *= both[(step, step)] / scale;
        let carry = scale_of(product.abs());
        (product, exponent) = (product / carry, exponent + scale.log2() as i64 + carry.log2() as i64);
    }
    let exponent = exponent.clamp(-2000, 2000) as i32;
    product * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2) + 0.0
}

/// The lower triangular `l` for which `a = l lᵀ`. Only the lower triangle of the square matrix is used.
pub fn cholesky(a: Matrix, l: &mut [f64]) -> Result {
    store(a.finite()?.llt(Side::Lower).map_err(|_| Error::NotPositiveDefinite)?.L(), l);
    Ok(())
}
