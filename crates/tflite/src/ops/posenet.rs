//! Coral's decoder of PoseNet's maps into poses, and of BodyPix's into a mask for each.

use std::array;

use tensorite_buffer::afford;
use tensorite_graph::compose::dims_of;
use tensorite_graph::{Builder, Result, Value, ensure};

use super::{CUSTOM, Definition, Operands, many};
use crate::flexbuffer::FlexValue;
use crate::invocation::Invocation;

pub const OPS: &[Definition] = &[many(CUSTOM, "PosenetDecoderOp", decode).taking(Operands::Real)];

const PARTS: usize = 17;
/// The skeleton, from the nose outward, in the order of the offsets' channels. Parts have COCO's numbers.
#[rustfmt::skip]
const LIMBS: [[usize; 2]; 16] = [
    [0, 1], [1, 3], [0, 2], [2, 4],
    [0, 5], [5, 7], [7, 9], [5, 11], [11, 13], [13, 15],
    [0, 6], [6, 8], [8, 10], [6, 12], [12, 14], [14, 16],
];

/// A row and a column, in cells.
type Point = [f32; 2];

fn squared_distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
}

fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// Values on the grid of cells. A map of offsets has a channel of rows for each of its items, then one of columns.
struct Map {
    values: Vec<f32>,
    size: [usize; 2],
    channels: usize,
}

impl Map {
    fn new(x: &Value, size: [usize; 2], channels: usize, unit: f32) -> Result<Map> {
        let shape = [1, size[0], size[1], channels];
        ensure!(x.shape() == shape && x.count() > 0, "expected a map of shape {shape:?}, but got {}", x.ty());
        Ok(Map { values: x.to_vec::<f32>()?.into_iter().map(|value| value * unit).collect(), size, channels })
    }

    fn at(&self, [row, column]: [usize; 2], channel: usize) -> f32 {
        self.values[(row * self.size[1] + column) * self.channels + channel]
    }

    fn sample(&self, point: Point, channel: usize) -> f32 {
        let [[top, bottom], [left, right]] = [0, 1]
            .map(|axis| [f32::floor, f32::ceil].map(|round| (round(point[axis]) as usize).min(self.size[axis] - 1)));
        let [down, across] = point.map(f32::fract);
        let row = |row| (1.0 - across) * self.at([row, left], channel) + across * self.at([row, right], channel);
        (1.0 - down) * row(top) + down * row(bottom)
    }

    /// Moves a point by the offset that two channels have there, `times` times over, without leaving the grid.
    fn follow(&self, point: Point, channels: [usize; 2], times: usize) -> Point {
        let last = self.size.map(|size| (size - 1) as f32);
        let step = |point: Point, _| {
            [0, 1].map(|axis| (point[axis] + self.sample(point, channels[axis])).clamp(0.0, last[axis]))
        };
        (0..times).fold(point, step)
    }

    fn cells(&self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.size[0]).flat_map(|row| (0..self.size[1]).map(move |column| [row, column]))
    }

    fn is_peak(&self, cell: [usize; 2], channel: usize) -> bool {
        let around = |axis: usize| cell[axis].saturating_sub(1)..self.size[axis].min(cell[axis] + 2);
        !around(0).any(|row| around(1).any(|column| self.at([row, column], channel) > self.at(cell, channel)))
    }
}

struct Pose {
    points: [Point; PARTS],
    scores: [f32; PARTS],
    score: f32,
}

struct Decoder {
    logits: Map,
    /// To the nearest part of each kind, and along each limb: outward, then inward.
    nearby: Map,
    limbs: Map,
    threshold: f32,
    squared_radius: f32,
}

impl Decoder {
    /// The pose that has one part at a point. The skeleton is a tree, so each other part has one way to it.
    fn grow(&self, root: usize, point: Point) -> Pose {
        let (mut points, mut pending) = ([point; PARTS], vec![(root, root)]);
        while let Some((part, previous)) = pending.pop() {
            for (limb, ends) in LIMBS.iter().enumerate() {
                let Some(side) = (0..2).find(|&side| ends[side] == part && ends[1 - side] != previous) else {
                    continue;
                };
                let (next, channel) = (ends[1 - side], limb + 2 * side * LIMBS.len());
                let guess = self.limbs.follow(points[part], [channel, channel + LIMBS.len()], 1);
                points[next] = self.nearby.follow(guess, [next, next + PARTS], 5);
                pending.push((next, part));
            }
        }
        let scores: [f32; PARTS] = array::from_fn(|part| sigmoid(self.logits.sample(points[part], part)));
        Pose { points, scores, score: scores.iter().sum::<f32>() / PARTS as f32 }
    }

    fn is_taken(&self, poses: &[Pose], part: usize, point: Point) -> bool {
        poses.iter().any(|pose| squared_distance(pose.points[part], point) <= self.squared_radius)
    }

    fn poses(&self, most: usize) -> Vec<Pose> {
        let least = -(1.0 / (self.threshold + 1e-6) - 1.0).ln();
        let all = self.logits.cells().flat_map(|cell| (0..PARTS).map(move |part| (cell, part)));
        let mut roots: Vec<_> = all
            .filter(|&(cell, part)| self.logits.at(cell, part) >= least && self.logits.is_peak(cell, part))
            .collect();
        roots.sort_by(|a, b| self.logits.at(b.0, b.1).total_cmp(&self.logits.at(a.0, a.1)));
        let mut poses = Vec::new();
        for (cell, part) in roots {
            let point = self.nearby.follow(cell.map(|along| along as f32), [part, part + PARTS], 1);
            if poses.len() < most && !self.is_taken(&poses, part, point) {
                poses.extend(Some(self.grow(part, point)).filter(|pose| pose.score >= self.threshold));
            }
        }
        // A part that a better pose also has counts for nothing.
        let best_first = |a: &Pose, b: &Pose| b.score.total_cmp(&a.score);
        poses.sort_by(best_first);
        for index in 0..poses.len() {
            let (better, own) = (&poses[..index], &poses[index]);
            let free = (0..PARTS).filter(|&part| !self.is_taken(better, part, own.points[part]));
            poses[index].score = free.map(|part| own.scores[part]).sum::<f32>() / PARTS as f32;
        }
        poses.sort_by(best_first);
        poses.retain(|pose| pose.score >= self.threshold);
        poses
    }
}

/// Gives each cell to the pose whose parts are nearest to where the cell's offsets lead.
fn masks(b: &dyn Builder, offsets: &Map, poses: &[Pose], most: usize) -> Result<Value> {
    let cells = offsets.size[0] * offsets.size[1];
    afford(most, 4 * cells)?;
    let mut masks = vec![0f32; most * cells];
    for (index, cell) in offsets.cells().enumerate() {
        let led: [Point; PARTS] =
            array::from_fn(|part| offsets.follow(cell.map(|along| along as f32), [part, part + PARTS], 3));
        let distance = |pose: &Pose| led.iter().zip(pose.points).map(|(&a, b)| squared_distance(a, b)).sum::<f32>();
        if let Some((nearest, _)) = poses.iter().map(distance).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
            masks[nearest * cells + index] = 1.0;
        }
    }
    b.constant(masks, &[1, most, offsets.size[0], offsets.size[1]])
}

/// Gives the parts' pixels and scores, the poses' scores, their number, and for a fourth operand the masks.
fn decode(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let options = FlexValue::root(c.custom_options())?;
    let (most, stride) = (options.size("max_detections")?, options.size("stride")? as f32);
    ensure!(stride > 0.0, "its stride is 0");
    afford(most, 16 * PARTS)?;
    let [_, height, width, _] = dims_of(&c[0], "the heat maps")?;
    let offsets = |index: usize, items: usize| Map::new(&c[index], [height, width], 2 * items, stride.recip());
    let decoder = Decoder {
        logits: Map::new(&c[0], [height, width], PARTS, 1.0)?,
        nearby: offsets(1, PARTS)?,
        limbs: offsets(2, 2 * LIMBS.len())?,
        threshold: options.real("score_threshold")? as f32,
        squared_radius: (options.real("nms_radius")? as f32 / stride).powi(2),
    };
    let poses = decoder.poses(most);
    let padded = |mut values: Vec<f32>, each: &[usize]| {
        values.resize(most * each.iter().product::<usize>(), 0.0);
        b.constant(values, &[&[1, most], each].concat())
    };
    let mut results = vec![
        padded(poses.iter().flat_map(|pose| pose.points).flatten().map(|along| along * stride).collect(), &[PARTS, 2])?,
        padded(poses.iter().flat_map(|pose| pose.scores).collect(), &[PARTS])?,
        padded(poses.iter().map(|pose| pose.score).collect(), &[])?,
        b.constant(vec![poses.len() as f32], &[1])?,
    ];
    if c.has(3) {
        results.push(masks(b, &offsets(3, PARTS)?, &poses, most)?);
    }
    Ok(results)
}
