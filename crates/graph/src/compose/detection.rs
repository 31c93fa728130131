//! Non-max suppression.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use tensorite_buffer::DType;

use crate::{Array, Builder, Result, TensorType, Value, ensure};

/// Which boxes to keep.
#[derive(Clone, Copy, Debug)]
pub struct Suppression {
    /// The most boxes to keep.
    pub limit: usize,
    /// A box goes when its intersection over union with a better one reaches this.
    pub iou_threshold: f32,
    /// A box goes unless its score is above this.
    pub score_threshold: f32,
    /// If positive, lesser overlaps lower a box's score by a Gaussian of this width.
    pub soft_sigma: f32,
}

/// A box that is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoredBox {
    /// Its place among those given.
    pub index: usize,
    /// Its score, perhaps lowered.
    pub score: f32,
}

/// The boxes that are kept, as tensors.
pub struct Survivors {
    /// Their places among those given, as `i32`.
    pub indices: Value,
    /// Their scores.
    pub scores: Value,
    /// Their number, without any padding.
    pub count: Value,
}

/// A box in line for soft suppression.
#[derive(PartialEq)]
struct Candidate {
    score: f32,
    index: usize,
    /// How many of the kept boxes have already lowered its score.
    compared: usize,
}

impl Eq for Candidate {}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then(other.index.cmp(&self.index))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The intersection over union of two boxes, each given by two opposite corners; 0 if either has no area.
fn intersection_over_union(a: [f32; 4], b: [f32; 4]) -> f32 {
    let ordered = |c: [f32; 4]| [c[0].min(c[2]), c[1].min(c[3]), c[0].max(c[2]), c[1].max(c[3])];
    let area = |c: [f32; 4]| (c[2] - c[0]).max(0.0) * (c[3] - c[1]).max(0.0);
    let (a, b) = (ordered(a), ordered(b));
    if area(a) <= 0.0 || area(b) <= 0.0 {
        return 0.0;
    }
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    shared / (area(a) + area(b) - shared)
}

impl Suppression {
    /// Hard suppression, in place and without allocating: moves the candidates to keep to the front, best first, and
    /// gives their number. They have all passed the score threshold, and `rank` orders the better one first.
    pub fn retain<T: Copy>(
        &self,
        candidates: &mut [T],
        rank: impl Fn(&T, &T) -> Ordering,
        corners: impl Fn(&T) -> [f32; 4],
    ) -> usize {
        let (mut kept, mut sorted) = (0, 0);
        for next in 0..candidates.len() {
            if kept == self.limit {
                break;
            }
            // Most candidates are never reached, so they are sorted in batches that grow.
            if next == sorted {
                let rest = &mut candidates[next..];
                let batch = (4 * next).max(256).min(rest.len());
                if batch < rest.len() {
                    rest.select_nth_unstable_by(batch, &rank);
                }
                rest[..batch].sort_unstable_by(&rank);
                sorted += batch;
            }
            let own = corners(&candidates[next]);
            if !candidates[..kept]
                .iter()
                .any(|better| intersection_over_union(own, corners(better)) >= self.iou_threshold)
            {
                candidates[kept] = candidates[next];
                kept += 1;
            }
        }
        kept
    }

    /// The boxes to keep, best first. Of equal scores the earlier box wins.
    pub fn select(&self, boxes: &[[f32; 4]], scores: &[f32]) -> Vec<ScoredBox> {
        let scored = scores.iter().take(boxes.len()).enumerate().map(|(index, &score)| ScoredBox { index, score });
        let passing = scored.filter(|one| one.score > self.score_threshold);
        if self.soft_sigma > 0.0 {
            return self.select_softly(boxes, passing);
        }
        let mut passing: Vec<_> = passing.collect();
        let rank = |a: &ScoredBox, b: &ScoredBox| b.score.total_cmp(&a.score).then(a.index.cmp(&b.index));
        let kept = self.retain(&mut passing, rank, |one| boxes[one.index]);
        passing.truncate(kept);
        passing
    }

    /// A box whose score is lowered goes back in line.
    fn select_softly(&self, boxes: &[[f32; 4]], passing: impl Iterator<Item = ScoredBox>) -> Vec<ScoredBox> {
        let mut queue: BinaryHeap<_> =
            passing.map(|ScoredBox { index, score }| Candidate { score, index, compared: 0 }).collect();
        let mut kept: Vec<ScoredBox> = Vec::new();
        'candidates: while kept.len() < self.limit {
            let Some(Candidate { score, index, compared }) = queue.pop() else { break };
            let mut lowered = score;
            for better in kept[compared..].iter().rev() {
                let overlap = intersection_over_union(boxes[index], boxes[better.index]);
                lowered *= (-0.5 / self.soft_sigma * overlap * overlap).exp();
                if overlap >= self.iou_threshold || lowered <= self.score_threshold || lowered.is_nan() {
                    continue 'candidates;
                }
            }
            if lowered == score {
                kept.push(ScoredBox { index, score });
            } else {
                queue.push(Candidate { score: lowered, index, compared: kept.len() });
            }
        }
        kept
    }
}

impl dyn Builder + '_ {
    /// Chooses among `[n, 4]` boxes with `[n]` scores.
    ///
    /// With `pad`, zeros fill the indices and the scores up to the limit.
    pub fn non_max_suppression(
        &self,
        boxes: &Value,
        scores: &Value,
        rule: Suppression,
        pad: bool,
    ) -> Result<Survivors> {
        let fits = boxes.shape() == [scores.count(), 4] && scores.rank() == 1;
        ensure!(fits, "expected [n, 4] boxes and [n] scores, but got {} and {}", boxes.ty(), scores.ty());
        let kept = rule.select(boxes.to_vec::<f32>()?.as_chunks().0, &scores.to_vec()?);
        let len = if pad { rule.limit } else { kept.len() };
        let column = |dtype, bytes: fn(&ScoredBox) -> [u8; 4]| -> Result<Value> {
            let mut array = Array::zeros(TensorType::new(dtype, &[len])?)?;
            array.bytes_mut()?.as_chunks_mut().0.iter_mut().zip(&kept).for_each(|(to, from)| *to = bytes(from));
            Ok(array.into())
        };
        Ok(Survivors {
            indices: column(DType::I32, |one| (one.index as i32).to_ne_bytes())?,
            scores: column(DType::F32, |one| one.score.to_ne_bytes())?,
            count: Array::from_vec(vec![kept.len() as i32], &[])?.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts reach past the first sorted batches, and the scores tie often.
    #[test]
    fn hard_suppression_keeps_what_a_full_sort_would() {
        for (count, limit) in [(0, 5), (7, 0), (256, 300), (257, 300), (3000, 40), (3000, 3000)] {
            let number = |seed: usize| (seed.wrapping_mul(2_654_435_761) >> 7 & 63) as f32;
            let corner = |at: usize| [number(3 * at), number(7 * at + 1)];
            let boxes: Vec<_> = (0..count).map(corner).map(|[y, x]| [y, x, y + 6.0, x + 5.0]).collect();
            let scores: Vec<_> = (0..count).map(|at| number(11 * at + 2)).collect();
            let mut order: Vec<_> = (0..count).filter(|&at| scores[at] > 3.0).collect();
            order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            let mut expected: Vec<usize> = Vec::new();
            for at in order {
                if expected.iter().all(|&better| intersection_over_union(boxes[at], boxes[better]) < 0.4) {
                    expected.push(at);
                }
            }
            expected.truncate(limit);
            let rule = Suppression { limit, iou_threshold: 0.4, score_threshold: 3.0, soft_sigma: 0.0 };
            assert_eq!(rule.select(&boxes, &scores).iter().map(|one| one.index).collect::<Vec<_>>(), expected);
        }
    }
}
