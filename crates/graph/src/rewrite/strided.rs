//! Composes strided copies.

use smallvec::SmallVec;

use crate::{MAX_RANK, Strided};

/// Sizes and strides, innermost first, with no axis of size 1 and no two that could be one.
fn merged_axes(pattern: &Strided) -> SmallVec<[(usize, isize); 6]> {
    let mut axes: SmallVec<[(usize, isize); 6]> = SmallVec::new();
    for (&size, &stride) in pattern.shape.iter().zip(&pattern.strides).rev().filter(|(size, _)| **size != 1) {
        match axes.last_mut() {
            Some((inner, step)) if step.checked_mul(*inner as isize) == Some(stride) => *inner *= size,
            _ => axes.push((size, stride)),
        }
    }
    axes
}

/// One copy that gives the elements of `second` applied to the result of `first`, in the same order, if there is one.
///
/// Each axis of `second` is split into pieces that each move along one axis of `first`, without ever carrying into the next.
pub fn compose(first: &Strided, second: &Strided) -> Option<Strided> {
    let axes = merged_axes(first);
    let (mut rest, mut offset) = (second.offset, first.offset as isize);
    // The highest index that `second` reaches along each axis of `first`.
    let mut reach: SmallVec<[usize; 6]> = SmallVec::new();
    for &(size, stride) in &axes {
        reach.push(rest.checked_rem(size)?);
        offset += (rest % size) as isize * stride;
        rest /= size;
    }
    let mut both = Strided { shape: SmallVec::new(), strides: SmallVec::new(), offset: offset as usize };
    for (mut size, stride) in merged_axes(second) {
        let mut step = usize::try_from(stride).ok()?;
        for (&(extent, stride), reach) in axes.iter().zip(&mut reach) {
            if size == 1 || step == 0 {
                break;
            }
            if step.is_multiple_of(extent) {
                step /= extent;
                continue;
            }
            let fits = (size - 1) * step < extent;
            let piece = if fits {
                size
            } else {
                Some(extent / step).filter(|&piece| piece * step == extent && size % piece == 0)?
            };
            *reach += (piece - 1) * step;
            if *reach >= extent {
                return None;
            }
            both.shape.push(piece);
            both.strides.push(step as isize * stride);
            (size, step) = (size / piece, 1);
        }
        if size > 1 {
            both.shape.push(size);
            both.strides.push(if step == 0 { 0 } else { return None });
        }
    }
    both.shape.reverse();
    both.strides.reverse();
    (both.shape.len() <= MAX_RANK).then_some(both)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strides_of;

    fn positions(pattern: &Strided) -> Vec<usize> {
        pattern.shape.iter().zip(&pattern.strides).fold(vec![pattern.offset], |starts, (&size, &stride)| {
            starts
                .iter()
                .flat_map(|&start| (0..size).map(move |i| start.wrapping_add_signed(i as isize * stride)))
                .collect()
        })
    }

    /// Reshapes `count` elements at random, then slices, reverses, repeats and permutes the axes.
    fn random_pattern(rng: &mut fastrand::Rng, mut count: usize) -> Strided {
        let mut shape = Vec::new();
        while count > 1 {
            shape.push(rng.choice((2..=count).filter(|size| count.is_multiple_of(*size)).collect::<Vec<_>>()).unwrap());
            count /= shape[shape.len() - 1];
        }
        let (mut axes, mut offset) = (Vec::new(), 0);
        for (&size, stride) in shape.iter().zip(strides_of(&shape)) {
            let (start, size, step) = match rng.usize(0..12) {
                0 => (size - 1, size, -1),
                1 => (1, size - 1, 1),
                2 => (0, size.div_ceil(2), 2),
                3 => (1, 3, 0),
                _ => (0, size, 1),
            };
            offset += start * stride as usize;
            axes.push((size, stride * step));
        }
        rng.shuffle(&mut axes);
        let (shape, strides) = axes.into_iter().unzip();
        Strided { shape, strides, offset }
    }

    #[test]
    fn a_composed_copy_picks_the_same_elements() {
        let (mut rng, mut composed) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..3000 {
            let first = random_pattern(&mut rng, 144);
            let between = positions(&first);
            let second = random_pattern(&mut rng, between.len());
            if let Some(both) = compose(&first, &second) {
                assert_eq!(positions(&both), positions(&second).iter().map(|&i| between[i]).collect::<Vec<_>>());
                composed += 1;
            }
        }
        assert!(composed > 1000, "only {composed} pairs composed");
    }
}
