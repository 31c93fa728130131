//! Choosing boxes.

use std::cmp::Ordering;
use std::mem;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use tensorite_buffer::DType;
use tensorite_graph::compose::{Suppression, Survivors, dims_of, size_of};
use tensorite_graph::{Builder, Op, Reduce, Result, Routine, TensorType, Value, bail, ensure};

use super::{CUSTOM, Definition, Operands, many};
use crate::flexbuffer::FlexValue;
use crate::invocation::Invocation;

pub const OPS: &[Definition] = &[
    many(120, "NON_MAX_SUPPRESSION_V4", |b, c| suppress(b, c, 0.0).map(|kept| vec![kept.indices, kept.count])),
    many(121, "NON_MAX_SUPPRESSION_V5", |b, c| {
        suppress(b, c, c[5].item()?).map(|kept| vec![kept.indices, kept.scores, kept.count])
    }),
    many(CUSTOM, "TFLite_Detection_PostProcess", post_process).taking(Operands::Real),
];

fn suppress(b: &dyn Builder, c: &Invocation, soft_sigma: f32) -> Result<Survivors> {
    let (limit, iou_threshold, score_threshold) = (size_of(c.int(2)?)?, c[3].item()?, c[4].item()?);
    b.non_max_suppression(&c[0], &c[1], Suppression { limit, iou_threshold, score_threshold, soft_sigma }, true)
}

/// From an SSD's box offsets, class scores and anchors to its boxes, their classes and scores, and their number.
fn post_process(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let options = FlexValue::root(c.custom_options())?;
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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Detection {
    score: f64,
    class: usize,
    index: usize,
}

/// The better one comes first. Of equal scores the earlier class wins, and then the earlier box.
fn rank(a: &Detection, b: &Detection) -> Ordering {
    b.score.total_cmp(&a.score).then((a.class, a.index).cmp(&(b.class, b.index)))
}

/// Lists some detections in the front of `room`.
fn listed(room: &mut [Detection], detections: impl Iterator<Item = Detection>) -> &mut [Detection] {
    let count = room.iter_mut().zip(detections).map(|(slot, detection)| *slot = detection).count();
    &mut room[..count]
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

    /// The most detections that are reported.
    fn most(&self, boxes: usize, columns: usize) -> usize {
        self.rule.limit.min(self.per_class.map_or(boxes, |most| most.min(boxes) * columns))
    }

    /// Leaves the boxes of one class that survive in the front of `room`, and gives their number.
    fn suppress(
        &self,
        limit: usize,
        boxes: &[[f32; 4]],
        scores: impl Iterator<Item = f32>,
        class: usize,
        room: &mut [Detection],
    ) -> usize {
        let passing = scores.enumerate().filter(|&(_, score)| score > self.rule.score_threshold);
        let queue = listed(room, passing.map(|(index, score)| Detection { score: score.into(), class, index }));
        Suppression { limit, ..self.rule }.retain(queue, rank, |detection| boxes[detection.index])
    }

    /// As [`Choice::suppress`], for each class in turn.
    fn by_class(
        &self,
        limit: usize,
        boxes: &[[f32; 4]],
        scores: &[f32],
        columns: usize,
        room: &mut [Detection],
    ) -> usize {
        let (most, mut count) = (self.most(boxes.len(), columns), 0);
        for (class, column) in (self.background..columns).enumerate() {
            let scores = scores.iter().copied().skip(column).step_by(columns);
            count += self.suppress(limit.min(most), boxes, scores, class, &mut room[count..]);
            if count > 2 * most {
                room[..count].sort_unstable_by(rank);
                count = most;
            }
        }
        room[..count].sort_unstable_by(rank);
        count.min(most)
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

    /// Each box's corners, and room for detections: those kept so far, and a class's boxes or a box's classes.
    fn scratch_bytes(&self, inputs: &[&TensorType]) -> usize {
        let (boxes, columns) = (inputs[3].count(), inputs[2].shape()[1]);
        let detections = 2 * self.most(boxes, columns) + boxes.max(columns);
        mem::size_of::<[f32; 4]>() * boxes + mem::size_of::<Detection>() * detections
    }

    fn run(&self, types: &[&TensorType], inputs: &[&[u8]], output: &mut [u8], scratch: &mut [u8]) -> Result<()> {
        let floats = |index: usize| bytemuck::try_cast_slice::<u8, f32>(inputs[index]).unwrap_or_default();
        let (offsets, anchors, scores) = (floats(0).as_chunks().0, floats(1).as_chunks().0, floats(2));
        let (boxes, room) = scratch.split_at_mut(size_of_val(offsets));
        let (boxes, room, columns) = (cast_slice_mut(boxes), cast_slice_mut(room), types[2].shape()[1]);
        for (corners, (&offsets, &anchor)) in boxes.iter_mut().zip(offsets.iter().zip(anchors)) {
            *corners = self.corners(offsets, anchor);
        }
        let count = match self.per_class {
            Some(limit) => self.by_class(limit, boxes, scores, columns, room),
            None => self.suppress(self.rule.limit, boxes, floats(3).iter().copied(), 0, room),
        };

        let (output, size) = (cast_slice_mut::<u8, f32>(output), self.rows());
        output.fill(0.0);
        output[6 * size] = count as f32;
        let mut write = |row: usize, Detection { score, class, index }| {
            output[4 * row..][..4].copy_from_slice(&boxes[index]);
            (output[4 * size + row], output[5 * size + row]) = (class as f32, score as f32);
        };
        let (kept, room) = room.split_at_mut(count);
        for (place, &detection) in kept.iter().enumerate() {
            if self.per_class.is_some() {
                write(place, detection);
                continue;
            }
            let classes = scores[detection.index * columns..][self.background..columns].iter().enumerate();
            let classes = classes.map(|(class, &score)| Detection { score: score.into(), class, ..detection });
            let classes = listed(room, classes);
            classes.sort_unstable_by(rank);
            for (row, &best) in (place * self.per_box..).zip(classes.iter().take(self.per_box)) {
                write(row, best);
            }
        }
        Ok(())
    }
}
