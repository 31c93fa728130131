//! Non-max suppression.

use tensorite_buffer::{DType, afford};
use tensorite_graph::compose::{Suppression, dims_of};
use tensorite_graph::{Result, TensorType, Value, ensure};

use crate::{Definition, OpCall, op};

pub const OPS: &[Definition] = &[
    op("NonMaxSuppressionV2", &[], |c| suppress(c, 2, Overlap::StaysAtThreshold)),
    op("NonMaxSuppressionV3", &[], |c| suppress(c, 3, Overlap::StaysAtThreshold)),
    op("NonMaxSuppressionV4", &[], |c| suppress(c, 4, Overlap::StaysAtThreshold)),
    op("NonMaxSuppressionV5", &[], |c| suppress(c, 5, Overlap::StaysAtThreshold)),
    op("CombinedNonMaxSuppression", &[], suppress_by_class),
];

/// What the overlap threshold means.
#[derive(Clone, Copy)]
pub enum Overlap {
    /// As in TensorFlow, where soft suppression has no threshold at all.
    StaysAtThreshold,
    /// As in TF.js.
    DropsAtThreshold,
}

/// `NonMaxSuppressionV2` to `V5`, of which each adds an operand or a result.
pub fn suppress(c: &OpCall, version: u8, overlap: Overlap) -> Result<Vec<Value>> {
    let soft_sigma = if version >= 5 { c.real(5)? as f32 } else { 0.0 };
    let rule = Suppression {
        limit: c.size(2)?,
        iou_threshold: match overlap {
            Overlap::StaysAtThreshold if soft_sigma > 0.0 => f32::INFINITY,
            Overlap::StaysAtThreshold => (c.real(3)? as f32).next_up(),
            Overlap::DropsAtThreshold => c.real(3)? as f32,
        },
        score_threshold: if version >= 3 { c.real(4)? as f32 } else { f32::NEG_INFINITY },
        soft_sigma,
    };
    let kept = c.b.non_max_suppression(c.input(0)?, c.input(1)?, rule, c.attrs.flag("pad_to_max_output_size"))?;
    Ok(match version {
        ..4 => vec![kept.indices],
        4 => vec![kept.indices, kept.count],
        _ => vec![kept.indices, kept.scores, kept.count],
    })
}

struct Detection {
    corners: [f32; 4],
    score: f32,
    class: usize,
}

/// Suppresses each class by itself. Gives each image's best boxes, their scores and classes, and their number.
fn suppress_by_class(c: &OpCall) -> Result<Vec<Value>> {
    let (b, given_boxes, given_scores) = (c.b, c.input(0)?, c.input(1)?);
    let ([images, count, classes], [.., variants, _]) =
        (dims_of(given_scores, "the scores")?, dims_of::<4>(given_boxes, "the boxes")?);
    let fits = given_boxes.shape() == [images, count, variants, 4] && (variants == 1 || variants == classes);
    ensure!(fits, "boxes {} do not suit scores {}", given_boxes.ty(), given_scores.ty());
    let (iou_threshold, score_threshold) = ((c.real(4)? as f32).next_up(), c.real(5)? as f32);
    let rule = Suppression { limit: c.size(2)?, iou_threshold, score_threshold, soft_sigma: 0.0 };
    let mut rows = c.size(3)?;
    if c.attrs.flag("pad_per_class") {
        rows = rows.min(rule.limit.saturating_mul(classes));
    }
    let places = TensorType::new(DType::F32, &[images, rows])?.count();
    afford(places.max(images).saturating_add(given_scores.count()), 64)?;
    let (all_corners, all_scores) = (given_boxes.to_vec::<f32>()?, given_scores.to_vec::<f32>()?);
    let all_corners = all_corners.as_chunks::<4>().0;

    let (mut boxes, mut scores, mut labels) = (vec![[0.0; 4]; places], vec![0.0; places], vec![0.0; places]);
    let mut found = vec![0; images];
    for (image, found) in found.iter_mut().enumerate().filter(|_| count > 0) {
        let (candidates, mut kept) = (image * count..(image + 1) * count, Vec::new());
        for class in 0..classes {
            let corners: Vec<_> = candidates.clone().map(|at| all_corners[at * variants + class % variants]).collect();
            let own: Vec<_> = candidates.clone().map(|at| all_scores[at * classes + class]).collect();
            let chosen = rule.select(&corners, &own).into_iter();
            kept.extend(chosen.map(|one| Detection { corners: corners[one.index], score: one.score, class }));
        }
        kept.sort_by(|a, b| b.score.total_cmp(&a.score));
        *found = kept.len().min(rows) as i32;
        for (place, detection) in (image * rows..(image + 1) * rows).zip(kept) {
            (boxes[place], scores[place], labels[place]) = (detection.corners, detection.score, detection.class as f32);
        }
    }
    let mut boxes = b.constant(boxes.into_flattened(), &[images, rows, 4])?;
    if c.attrs.flag_or("clip_boxes", true) {
        boxes = b.clamp(&boxes, 0.0, 1.0)?;
    }
    let per_box = |values: Vec<f32>| b.constant(values, &[images, rows]);
    Ok(vec![boxes, per_box(scores)?, per_box(labels)?, b.constant(found, &[images])?])
}
