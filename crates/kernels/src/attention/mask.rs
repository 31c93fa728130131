//! Finds the positions that a row of a mask leaves in play.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice};

/// A mask's value from here down puts a position out of play. Older models use -10,000, and newer ones far less.
const DEAD: f32 = -1e4;

/// How a mask changes a score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Masking {
    /// There is no mask.
    None,
    /// Its floats are added.
    Add,
    /// Scores stay where its bools equal `keep`, and the others become `fill`.
    Select { keep: bool, fill: f32 },
}

/// The positions from the first in play to the last.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Live {
    start: u32,
    end: u32,
    /// The highest value of the mask outside them.
    level: f32,
}

// SAFETY: three 32-bit numbers, with no padding.
unsafe impl Zeroable for Live {}
// SAFETY: as above.
unsafe impl Pod for Live {}

impl Live {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether the positions outside get no weight beside a score of `peak`. It fails for scores of the mask's own size.
    pub fn outweighs_the_rest(self, peak: f32) -> bool {
        peak.abs() < self.level / -8.0
    }
}

/// What is left of a row once whole pieces that are `dead` are gone from both ends.
#[inline(always)]
fn trim<T>(row: &[T], mut dead: impl FnMut(&[T]) -> bool) -> Range<usize> {
    let (mut start, mut end) = (0, row.len());
    for size in [256, 16] {
        while start < end && dead(&row[start.max((end - 1) / size * size)..end]) {
            end = start.max((end - 1) / size * size);
        }
        while start < end && dead(&row[start..end.min(start + size)]) {
            start = end.min(start + size);
        }
    }
    start..end
}

impl Masking {
    pub(super) fn element_bytes(self) -> usize {
        match self {
            Masking::None => 0,
            Masking::Add => 4,
            Masking::Select { .. } => 1,
        }
    }

    /// A row with nothing in play still shares its weight out, so all of it counts.
    #[inline(always)]
    pub(super) fn live(self, row: &[u8], positions: usize) -> Live {
        let (range, level) = match self {
            Masking::Add => {
                // Of two negative floats, the higher has the lower bits.
                let mut highest = f32::NEG_INFINITY.to_bits();
                let range = trim(
                    cast_slice::<u8, u32>(row),
                    #[inline(always)]
                    |piece| {
                        let (low, high) = piece.iter().fold((u32::MAX, 0), |(low, high), &x| (low.min(x), high.max(x)));
                        let is_dead = low >= DEAD.to_bits() && high <= f32::NEG_INFINITY.to_bits();
                        highest = if is_dead { highest.min(low) } else { highest };
                        is_dead
                    },
                );
                (range, f32::from_bits(highest))
            }
            Masking::Select { keep, fill } if fill <= DEAD => {
                let range = trim(
                    row,
                    #[inline(always)]
                    |piece| piece.iter().fold(0, |kept, &x| kept | u8::from((x != 0) == keep)) == 0,
                );
                (range, fill)
            }
            Masking::None | Masking::Select { .. } => (0..0, f32::NEG_INFINITY),
        };
        let range = if range.is_empty() { 0..positions } else { range };
        Live { start: range.start as u32, end: range.end as u32, level }
    }

    /// Masks the scores of the positions from `start` on.
    #[inline(always)]
    pub(super) fn apply(self, row: &[u8], start: usize, scores: &mut [f32]) {
        match self {
            Masking::None => {}
            Masking::Add => {
                scores.iter_mut().zip(&cast_slice::<u8, f32>(row)[start..]).for_each(|(x, mask)| *x += mask)
            }
            Masking::Select { keep, fill } => scores
                .iter_mut()
                .zip(&row[start..])
                .for_each(|(x, &mask)| *x = if (mask != 0) == keep { *x } else { fill }),
        }
    }
}
