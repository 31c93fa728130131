//! Choosing boxes.

use std::sync::Arc;

use tensorite_buffer::{DType, afford};
use tensorite_graph::compose::{Suppression, dims_of, size_of};
use tensorite_graph::{Builder, Op, Reduce, Result, Routine, TensorType, Value, bail, ensure};

use super::{CUSTOM, Definition, Operands, many};
use crate::call::Call;
use crate::flexbuffer::Flex;

pub const OPS: &[Definition] = &[
    many(120, "NON_MAX_SUPPRESSION_V4", |b, c| suppress(b, c, 0.0).map(|[boxes, _, count]| vec![boxes, count])),
    many(121, "NON_MAX_SUPPRESSION_V5", |b, c| suppress(b, c, c[5].item()?).map(Vec::from)),
    many(CUSTOM, "TFLite_Detection_PostProcess", post_process).taking(Operands::Real),
];

fn suppress(b: &dyn Builder, c: &Call, soft_sigma: f32) -> Result<[Value; 3]> {
    let (limit, iou_threshold, score_threshold) = (size_of(c.int(2)?)?, c[3].item()?, c[4].item()?);
    b.non_max_suppression(&c[0], &c[1], Suppression { limit, iou_threshold, score_threshold, soft_sigma }, true)
}

/// From an SSD's box offsets, class scores and anchors to its boxes, their classes and scores, and their number.
fn post_process(b: &dyn Builder, c: &Call) -> Result<Vec<Value>> {
    let options = Flex::root(c.custom_options())?;
    let (limit, classes) = (options.size("max_detections")?, options.size("num_classes")?);
    let ([batch, boxes, _], [.., columns]) = (dims_of(&c[0], "the boxes")?, dims_of::<3>(&c[1], "the scores")?);
    ensure!(batch == 1, "it takes one image at a time, not {batch}");
    let Some(background @ 0..=1) = columns.checked_sub(classes) else {
        bail!("{columns} scores do not suit {classes} classes")
    };
    let is_regular = options.optional("use_regular_nms").is_some_and(|regular| regular != 0.0);
    let choice = Choice {
        // Here a score at the threshold stays, and so does an overlap.
        rule: Suppression {
            limit,
            iou_threshold: (options.real("nms_iou_threshold")? as f32).next_up(),
            score_threshold: (options.real("nms_score_threshold")? as f32).next_down(),
            soft_sigma: 0.0,
        },
        per_class: is_regular.then(|| options.optional("detections_per_class").map_or(100, |most| most as usize)),
        per_box: options.size("max_classes_per_detection")?.max(1),
        scales: [
            options.real("y_scale")?,
            options.real("x_scale")?,
            options.real("h_scale")?,
            options.real("w_scale")?,
        ],
        background,
    };
    let rows = choice.rows();
    let offsets = b.narrow(&b.index(&c[0], 0, 0)?, 1, 0, 4)?;
    let scores = b.with_shape(&c[1], &[boxes, columns])?;
    let best = b.reduce(Reduce::Max, &b.narrow(&scores, 1, background, classes)?, &[1], false)?;
    let packed = b.emit(Op::Routine(Arc::new(choice)), &[&offsets, &c[2], &scores, &best])?;
    let parts = b.split_sizes(&packed, &[4 * rows as i64, rows as i64, rows as i64, 1], 0)?;
    parts
        .iter()
        .zip([&[1, rows, 4][..], &[1, rows], &[1, rows], &[1]])
        .map(|(part, shape)| b.with_shape(part, shape))
        .collect()
}

/// Takes `[n, 4]` offsets and anchors, `[n, columns]` scores and each box's best score. Its results lie end to end.
#[derive(Debug)]
struct Choice {
    rule: Suppression,
    /// The most boxes of a class, if each class is suppressed by itself. Otherwise a box counts with its best class.
    per_class: Option<usize>,
    /// How many classes are listed for a box that counts with its best.
    per_box: usize,
    scales: [f64; 4],
    /// How many leading columns of scores belong to no class.
    background: usize,
}

#[derive(Clone, Copy)]
struct Detection {
    index: usize,
    class: usize,
    score: f32,
}

impl Choice {
    fn rows(&self) -> usize {
        self.rule.limit * self.per_box
    }

    /// The top, left, bottom and right of a box, from its offsets and its anchor's centre and size.
    fn corners(&self, offsets: [f32; 4], anchor: [f32; 4]) -> [f32; 4] {
        let [[top, bottom], [left, right]] = [0, 1].map(|axis| {
            let (scaled, size) = (|at: usize| f64::from(offsets[at]) / self.scales[at], f64::from(anchor[axis + 2]));
            let centre = (scaled(axis) * size + f64::from(anchor[axis])) as f32;
            let half = (0.5 * scaled(axis + 2).exp() * size) as f32;
            [centre - half, centre + half]
        });
        [top, left, bottom, right]
    }

    fn by_class(&self, most: usize, boxes: &[[f32; 4]], rows: &[&[f32]]) -> Vec<Detection> {
        let rule = Suppression { limit: most.min(self.rule.limit), ..self.rule };
        let mut found = Vec::new();
        for class in 0..rows.first().map_or(0, |row| row.len()) {
            let scores: Vec<f32> = rows.iter().map(|row| row[class]).collect();
            found.extend(rule.select(boxes, &scores).into_iter().map(|(index, score)| Detection {
                index,
                class,
                score,
            }));
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(self.rule.limit);
        found
    }
}

impl Routine for Choice {
    fn output(&self, inputs: &[&TensorType]) -> Result<TensorType> {
        let &[offsets, anchors, scores, best] = inputs else { bail!("expected four operands") };
        let fits = [offsets, anchors].iter().all(|boxes| boxes.shape() == [best.count(), 4])
            && matches!(*scores.shape(), [boxes, columns] if boxes == best.count() && columns > self.background)
            && inputs.iter().all(|input| input.dtype() == DType::F32);
        ensure!(fits, "boxes {offsets}, anchors {anchors} and scores {scores} do not go together");
        TensorType::new(DType::F32, &[self.rows().saturating_mul(6).saturating_add(1)])
    }

    fn run(&self, types: &[&TensorType], inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        // Each box has its corners and a place in a queue, and by class each score may be a detection.
        let (boxes, columns) = (types[3].count(), types[2].shape()[1]);
        afford(2 * boxes + columns * self.per_class.map_or(1, |most| most.min(boxes).min(self.rule.limit)), 64)?;
        let floats = |index: usize| bytemuck::try_cast_slice::<u8, f32>(inputs[index]).unwrap_or_default();
        let (offsets, anchors) = (floats(0).as_chunks().0, floats(1).as_chunks().0);
        let boxes: Vec<_> =
            offsets.iter().zip(anchors).map(|(&offsets, &anchor)| self.corners(offsets, anchor)).collect();
        let rows: Vec<_> = floats(2).chunks(columns).map(|row| &row[self.background..]).collect();

        let output: &mut [f32] = bytemuck::cast_slice_mut(output);
        output.fill(0.0);
        let size = self.rows();
        let mut write = |row: usize, Detection { index, class, score }| {
            output[4 * row..][..4].copy_from_slice(&boxes[index]);
            (output[4 * size + row], output[5 * size + row]) = (class as f32, score);
        };
        let count = match self.per_class {
            Some(most) => {
                let found = self.by_class(most, &boxes, &rows);
                found.iter().enumerate().for_each(|(row, &detection)| write(row, detection));
                found.len()
            }
            None => {
                let kept = self.rule.select(&boxes, floats(3));
                for (place, &(index, _)) in kept.iter().enumerate() {
                    let mut classes: Vec<_> = rows[index].iter().copied().enumerate().collect();
                    classes.sort_by(|a, b| b.1.total_cmp(&a.1));
                    for (rank, (class, score)) in classes.into_iter().take(self.per_box).enumerate() {
                        write(place * self.per_box + rank, Detection { index, class, score });
                    }
                }
                kept.len()
            }
        };
        output[6 * size] = count as f32;
        Ok(())
    }
}
