//! A matrix of `f64` times one vector. The matrix is read once, so it is not packed.

use super::vector::{Doubles, load, store};

/// The lines of the matrix that are read side by side.
const ABREAST: usize = 4;

/// Result `i` is the product of `vector` and row `i` of a matrix whose rows are as long.
#[inline(always)]
pub(super) fn with_rows<S: Doubles>(simd: S, vector: &[f64], matrix: &[f64], results: &mut [f64]) {
    let (depth, whole) = (vector.len(), vector.len() - vector.len() % (2 * S::WIDTH));
    for (first, results) in (0..).step_by(ABREAST).zip(results.chunks_mut(ABREAST)) {
        let row = |index: usize| &matrix[(first + index.min(results.len() - 1)) * depth..][..depth];
        let (rows, mut sums) = ([row(0), row(1), row(2), row(3)], [[simd.spread(0.0); 2]; ABREAST]);
        for start in (0..whole).step_by(2 * S::WIDTH) {
            unroll!(half < 2, among [0 1] => {
                let at = start + half * S::WIDTH;
                // SAFETY: the vectors lie within `whole` elements, which every row has.
                unsafe {
                    let x = load(simd, vector.as_ptr().add(at));
                    unroll!(index < ABREAST, among [0 1 2 3] => {
                        sums[index][half] = simd.times_plus(x, load(simd, rows[index].as_ptr().add(at)), sums[index][half]);
                    });
                }
            });
        }
        for ((result, [low, high]), row) in results.iter_mut().zip(sums).zip(rows) {
            let mut lanes = [0.0; 8];
            // SAFETY: no vector has more lanes.
            unsafe { store(simd, lanes.as_mut_ptr(), simd.plus(low, high)) };
            let tail = vector[whole..].iter().zip(&row[whole..]).map(|(x, y)| x * y);
            *result = lanes[..S::WIDTH].iter().copied().chain(tail).sum();
        }
    }
}

/// Result `i` is the product of `vector` and every `stride`-th element from `matrix[i]` on.
#[inline(always)]
pub(super) fn with_columns<S: Doubles>(_: S, vector: &[f64], matrix: &[f64], stride: usize, results: &mut [f64]) {
    let times_plus = |a: f64, b: f64, c: f64| if S::FUSED { a.mul_add(b, c) } else { a * b + c };
    let len = results.len();
    let row = |index: usize| &matrix[index * stride..][..len];
    let (fours, rest) = vector.as_chunks::<ABREAST>();
    results.fill(0.0);
    for (first, &[a, b, c, d]) in (0..).step_by(ABREAST).zip(fours) {
        let rows = row(first).iter().zip(row(first + 1)).zip(row(first + 2).iter().zip(row(first + 3)));
        for (sum, ((&w, &x), (&y, &z))) in results.iter_mut().zip(rows) {
            *sum = times_plus(d, z, times_plus(c, y, times_plus(b, x, times_plus(a, w, *sum))));
        }
    }
    for (index, &factor) in (fours.len() * ABREAST..).zip(rest) {
        for (sum, &x) in results.iter_mut().zip(row(index)) {
            *sum = times_plus(factor, x, *sum);
        }
    }
}
