//! Products in the types that have no register tile.

use tensorite_cpu::{Isa, dispatch};

/// Adds the product of a row of `factors` and the matrix that starts `b` to `sums`.
pub fn add_row_product<T: Copy>(
    isa: Isa,
    factors: impl ExactSizeIterator<Item = T> + Clone,
    b: &[T],
    transposed: bool,
    sums: &mut [T],
    add_product: impl Fn(T, T, T) -> T,
) {
    if transposed {
        for (sum, line) in sums.iter_mut().zip(b.chunks_exact(factors.len())) {
            *sum = factors.clone().zip(line).fold(*sum, |sum, (a, &b)| add_product(sum, a, b));
        }
    } else {
        dispatch!(isa, _ => for (a, line) in factors.zip(b.chunks_exact(sums.len())) {
            sums.iter_mut().zip(line).for_each(|(sum, &b)| *sum = add_product(*sum, a, b));
        });
    }
}
