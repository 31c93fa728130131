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
pub fn intersection_over_union(a: [f32; 4], b: [f32; 4]) -> f32 {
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
    /// The index and final score of each box to keep, best first. Of equal scores the earlier box wins.
    pub fn select(&self, boxes: &[[f32; 4]], scores: &[f32]) -> Vec<(usize, f32)> {
        let passing = scores.iter().take(boxes.len()).enumerate().filter(|(_, score)| **score > self.score_threshold);
        let mut queue: BinaryHeap<_> = passing.map(|(index, &score)| Candidate { score, index, compared: 0 }).collect();
        let mut kept: Vec<(usize, f32)> = Vec::new();
        'candidates: while kept.len() < self.limit {
            let Some(Candidate { score, index, compared }) = queue.pop() else { break };
            let mut lowered = score;
            for &(better, _) in kept[compared..].iter().rev() {
                let overlap = intersection_over_union(boxes[index], boxes[better]);
                if self.soft_sigma > 0.0 {
                    lowered *= (-0.5 / self.soft_sigma * overlap * overlap).exp();
                }
                if overlap >= self.iou_threshold || lowered <= self.score_threshold || lowered.is_nan() {
                    continue 'candidates;
                }
            }
            if lowered == score {
                kept.push((index, score));
            } else {
                queue.push(Candidate { score: lowered, index, compared: kept.len() });
            }
        }
        kept
    }
}

impl dyn Builder + '_ {
    /// From `[n, 4]` boxes and `[n]` scores, the `i32` indices of those to keep, their scores, and their number.
    ///
    /// With `pad`, zeros fill the first two up to the limit.
    pub fn non_max_suppression(
        &self,
        boxes: &Value,
        scores: &Value,
        rule: Suppression,
        pad: bool,
    ) -> Result<[Value; 3]> {
        let fits = boxes.shape() == [scores.count(), 4] && scores.rank() == 1;
        ensure!(fits, "expected [n, 4] boxes and [n] scores, but got {} and {}", boxes.ty(), scores.ty());
        let kept = rule.select(boxes.to_vec::<f32>()?.as_chunks().0, &scores.to_vec()?);
        let len = if pad { rule.limit } else { kept.len() };
        let column = |dtype, bytes: fn(&(usize, f32)) -> [u8; 4]| -> Result<Value> {
            let mut array = Array::zeros(TensorType::new(dtype, &[len])?)?;
            array.bytes_mut()?.as_chunks_mut().0.iter_mut().zip(&kept).for_each(|(to, from)| *to = bytes(from));
            Ok(array.into())
        };
        Ok([
            column(DType::I32, |(index, _)| (*index as i32).to_ne_bytes())?,
            column(DType::F32, |(_, score)| score.to_ne_bytes())?,
            Array::from_vec(vec![kept.len() as i32], &[])?.into(),
        ])
    }
}
