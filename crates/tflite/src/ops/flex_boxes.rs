//! TensorFlow's forms of non-max suppression.

use tensorite_buffer::{DType, afford};
use tensorite_graph::compose::{Suppression, dims_of, size_of};
use tensorite_graph::{Builder, Result, TensorType, Value, ensure};

use super::flex::node;
use super::{CUSTOM, Definition, many, raw};
use crate::invocation::Invocation;

pub const OPS: &[Definition] = &[
    raw(CUSTOM, "FlexNonMaxSuppressionV3", |b, c| suppress(b, c, 0.0).map(|[boxes, ..]| boxes)),
    many(CUSTOM, "FlexNonMaxSuppressionV4", |b, c| suppress(b, c, 0.0).map(|[boxes, _, count]| vec![boxes, count])),
    many(CUSTOM, "FlexNonMaxSuppressionV5", |b, c| suppress(b, c, c[5].item()?).map(Vec::from)),
    many(CUSTOM, "FlexCombinedNonMaxSuppression", suppress_by_class),
];

/// The rule whose overlap and score thresholds are the operands from `thresholds` on.
fn rule(c: &Invocation, thresholds: usize, soft_sigma: f32) -> Result<Suppression> {
    // An overlap at the threshold stays, and soft suppression has no threshold.
    let iou_threshold = if soft_sigma > 0.0 { f32::INFINITY } else { c[thresholds].item::<f32>()?.next_up() };
    Ok(Suppression {
        limit: size_of(c.int(2)?)?,
        iou_threshold,
        score_threshold: c[thresholds + 1].item()?,
        soft_sigma,
    })
}

fn suppress(b: &dyn Builder, c: &Invocation, soft_sigma: f32) -> Result<[Value; 3]> {
    b.non_max_suppression(&c[0], &c[1], rule(c, 3, soft_sigma)?, node(c)?.flag("pad_to_max_output_size"))
}

/// Suppresses each class by itself. Gives each image's best boxes, their scores and classes, and their number.
fn suppress_by_class(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let ([images, count, classes], [.., variants, _]) =
        (dims_of(&c[1], "the scores")?, dims_of::<4>(&c[0], "the boxes")?);
    let fits = c[0].shape() == [images, count, variants, 4] && (variants == 1 || variants == classes);
    ensure!(fits, "boxes {} do not suit scores {}", c[0].ty(), c[1].ty());
    let (rule, mut rows) = (rule(c, 4, 0.0)?, size_of(c.int(3)?)?);
    if node(c)?.flag("pad_per_class") {
        rows = rows.min(rule.limit.saturating_mul(classes));
    }
    let places = TensorType::new(DType::F32, &[images, rows])?.count();
    afford(places.max(images).saturating_add(c[1].count()), 64)?;
    let (all_corners, all_scores) = (c[0].to_vec::<f32>()?, c[1].to_vec::<f32>()?);
    let all_corners = all_corners.as_chunks::<4>().0;

    let (mut boxes, mut scores, mut labels) = (vec![[0.0; 4]; places], vec![0.0; places], vec![0.0; places]);
    let mut found = vec![0; images];
    for (image, found) in found.iter_mut().enumerate().filter(|_| count > 0) {
        let (candidates, mut kept) = (image * count..(image + 1) * count, Vec::new());
        for class in 0..classes {
            let corners: Vec<_> = candidates.clone().map(|at| all_corners[at * variants + class % variants]).collect();
            let own: Vec<_> = candidates.clone().map(|at| all_scores[at * classes + class]).collect();
            kept.extend(rule.select(&corners, &own).into_iter().map(|(at, score)| (corners[at], score, class as f32)));
        }
        kept.sort_by(|a, b| b.1.total_cmp(&a.1));
        *found = kept.len().min(rows) as i32;
        for (place, detection) in (image * rows..(image + 1) * rows).zip(kept) {
            (boxes[place], scores[place], labels[place]) = detection;
        }
    }
    let mut boxes = b.constant(boxes.into_flattened(), &[images, rows, 4])?;
    if node(c)?.flag("clip_boxes") {
        boxes = b.clamp(&boxes, 0.0, 1.0)?;
    }
    let per_box = |values: Vec<f32>| b.constant(values, &[images, rows]);
    Ok(vec![boxes, per_box(scores)?, per_box(labels)?, b.constant(found, &[images])?])
}
