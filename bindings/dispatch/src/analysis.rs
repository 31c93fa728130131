//! The ops for analysis and linear algebra, in the form of `table`.

use crate::op::{Kind, Op, Parameter, Results};
#[cfg(feature = "analysis")]
use crate::{
    argument::{Arg, Output},
    read,
};

ops! {
    /// The ops that Python and Java have beyond TF.js's, with NumPy's defaults.
    ANALYSIS if "analysis": |x|

    var(axis: Axes = None, keepdims: Flag = false, ddof: Size = 0)
        "The variance: the sum of squared distances from the mean, over their number less `ddof`."
        => x.variance(axis, keepdims, ddof);
    std(axis: Axes = None, keepdims: Flag = false, ddof: Size = 0) "The standard deviation: the root of `var`."
        => x.std(axis, keepdims, ddof);
    median(axis: Axes = None, keepdims: Flag = false) "The middle element, or the mean of the middle two."
        => x.median(axis, keepdims);
    quantile(share: Real, axis: Axes = None, keepdims: Flag = false)
        "The value a `share` of the way through the sorted elements, interpolated linearly."
        => x.quantile(share, axis, keepdims);
    sort(axis: Int = -1, descending: Flag = false) "The elements in order, with NaN above every number."
        => x.sort(axis, descending);
    argsort(axis: Int = -1, descending: Flag = false) "The positions that would `sort`. Equal elements keep their order."
        => x.arg_sort(axis, descending);
    nonzero() "The coordinates of the elements that are not zero, one row for each." => x.nonzero();
    booleanMask(mask: Tensor) "The parts where a mask of the leading axes is true." => x.boolean_mask(&mask);
    diagonal(offset: Int = 0) "The diagonal of each matrix, `offset` places above the main one." => x.diagonal(offset);
    diag() "Square matrices with the last axis on their diagonals." => x.diag();
    trace(offset: Int = 0) "The sum of a `diagonal`." => x.trace(offset);

    solve(b: Tensor) "The `x` for which this matrix times `x` is `b`. A singular matrix is an error." => x.solve(&b);
    lstsq(b: Tensor) "The shortest `x` that brings this matrix times `x` closest to `b`." => x.lstsq(&b);
    inverse() "The inverse of each matrix. A singular one is an error." => x.inverse();
    pinv() "The Moore-Penrose inverse." => x.pinv();
    det() "The determinant." => x.det();
    cholesky() "The lower factor of a positive definite matrix, of which only the lower triangle is used." => x.cholesky();
    lu() -> Three "The permutation, unit lower and upper factors `p`, `l` and `u`, whose product is the matrix." => x.lu();
    qr(full_matrices: Flag = false) -> Two "The orthonormal and upper triangular factors `q` and `r`."
        => x.qr(full_matrices);
    svd(full_matrices: Flag = true) -> Three "`u`, the singular values from the largest down, and the transpose of `v`."
        => x.svd(full_matrices);
    singularValues() "The singular values alone, from the largest down." => x.singular_values();
    eigh() -> Two "The eigenvalues from the least up, and the eigenvectors as columns, from a symmetric matrix's lower triangle."
        => x.eigh();
}
