//! The largest or smallest float of a row, and where it is.

use tensorite_cpu::{Simd, prefetch};

use super::combine;
use crate::math;

/// Far enough to keep memory busy while a row is searched again.
const BYTES_AHEAD: usize = 4096;

/// The extreme of a row that is not empty; NaN if any element is.
#[inline(always)]
pub fn of_row<S: Simd, const LARGEST: bool>(simd: S, row: &[f32]) -> f32 {
    if row.len() >= 2 * S::LANES {
        let (extreme, sum) = scan::<S, LARGEST>(simd, row);
        // A vector maximum may drop a NaN, but a sum keeps it.
        if !sum.is_nan() {
            return extreme;
        }
    }
    combine::row(row, math::extreme::<LARGEST>)
}

/// The position of the first extreme of a row that is not empty, or of its first NaN.
#[inline(always)]
pub fn position<S: Simd, const LARGEST: bool>(simd: S, row: &[f32]) -> usize {
    let extreme = of_row::<S, LARGEST>(simd, row);
    if extreme.is_nan() || row.len() < 2 * S::LANES {
        return row.iter().take_while(|&&x| x != extreme && !x.is_nan()).count();
    }
    let (wanted, last, mut start) = (simd.splat(extreme), row.len() - 2 * S::LANES, 0);
    loop {
        // SAFETY: no pair of vectors starts after `last`.
        let [a, b] = unsafe { pair(simd, row, start) };
        let found = simd.equal_lanes(a, wanted) | simd.equal_lanes(b, wanted) << S::LANES;
        if found != 0 || start == last {
            return start + (found.trailing_zeros() as usize).min(2 * S::LANES - 1);
        }
        start = last.min(start + 2 * S::LANES);
    }
}

/// # Safety
/// `row` has two vectors from `start`.
#[inline(always)]
unsafe fn pair<S: Simd>(simd: S, row: &[f32], start: usize) -> [S::F; 2] {
    // SAFETY: as the caller vouches.
    unsafe { [simd.load(row.as_ptr().add(start)), simd.load(row.as_ptr().add(start + S::LANES))] }
}

/// The extreme of two vectors or more, if none holds a NaN, and a sum in which every element is.
#[inline(always)]
fn scan<S: Simd, const LARGEST: bool>(simd: S, row: &[f32]) -> (f32, f32) {
    macro_rules! better {
        ($a:expr, $b:expr) => {
            if LARGEST { simd.at_least($a, $b) } else { simd.at_most($a, $b) }
        };
    }
    let last = row.len().checked_sub(2 * S::LANES).expect("two vectors");
    // SAFETY: no pair of vectors starts after `last`.
    let [a, b] = unsafe { pair(simd, row, last) };
    let (mut best, mut sum, mut start) = (better!(a, b), simd.add(a, b), 0);
    while start < last {
        prefetch::span(row.as_ptr().wrapping_add(start).wrapping_byte_add(BYTES_AHEAD).cast(), 16 * S::LANES);
        // SAFETY: as above.
        let ([a, b], [c, d]) = unsafe { (pair(simd, row, start), pair(simd, row, last.min(start + 2 * S::LANES))) };
        best = better!(best, better!(better!(a, b), better!(c, d)));
        sum = simd.add(sum, simd.add(simd.add(a, b), simd.add(c, d)));
        start += 4 * S::LANES;
    }
    (if LARGEST { simd.peak(best) } else { -simd.peak(simd.mul(best, simd.splat(-1.0))) }, simd.sum(sum))
}

#[cfg(test)]
mod tests {
    use tensorite_cpu::{Isa, dispatch};

    use super::*;

    #[test]
    fn every_length_finds_the_first_extreme() {
        let mut rng = fastrand::Rng::with_seed(1);
        let odd = [f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, f32::NAN];
        for len in (1..140).cycle().take(1400) {
            let mut row: Vec<_> = (0..len).map(|_| f32::from(rng.i8(-40..40))).collect();
            for _ in 0..rng.usize(0..4) {
                row[rng.usize(0..len)] = rng.choice(odd).unwrap();
            }
            let first = |wanted: Option<f32>| {
                row.iter().position(|x| x.is_nan()).or(row.iter().position(|&x| Some(x) == wanted)).unwrap()
            };
            let expected = [f32::max, f32::min].map(|better| first(row.iter().copied().reduce(better)));
            for isa in Isa::available() {
                let found = dispatch!(isa, simd => [position::<_, true>(simd, &row), position::<_, false>(simd, &row)]);
                assert_eq!(found, expected, "{isa}: {row:?}");
                let values = dispatch!(isa, simd => [of_row::<_, true>(simd, &row), of_row::<_, false>(simd, &row)]);
                assert_eq!(format!("{values:?}"), format!("{:?}", expected.map(|at| row[at])), "{isa}: {row:?}");
            }
        }
    }
}
