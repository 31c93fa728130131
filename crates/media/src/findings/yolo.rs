//! The outputs of YOLO's detectors, from version 5 on.

use tensorite::{Error, Result};
use tensorite_graph::{Extras, Yolo};

use super::keypoints::{enclosing, points};
use super::mask::{Map, of_instance};
use super::rules::are_pixels;
use super::suppression::{Candidate, Rivals, suppress};
use super::{Class, Detection, Finding, Output, Rules};
use crate::Frame;

/// Ultralytics's own defaults.
const USUAL_THRESHOLD: f32 = 0.25;
const USUAL_OVERLAP: f32 = 0.7;
/// The channels of a pose model for one class and a body's 17 points.
const POSE_CHANNELS: usize = 56;

/// Whether an output has one candidate for each cell of YOLO's grids over such an input, or version 5's three.
pub fn has_yolo_grid(shape: &[usize], input: [u32; 2]) -> bool {
    matches!(*shape, [1, rows @ (5..), columns @ (5..)] if is_grid(columns, 1, input) || is_grid(rows, 3, input))
}

/// Whether there are `each` candidates for every cell.
fn is_grid(count: usize, each: u64, input: [u32; 2]) -> bool {
    let cells = |&stride: &u32| input.iter().map(|size| u64::from(size.div_ceil(stride))).product::<u64>();
    let grids: [&[u32]; 3] = [&[8, 16, 32], &[8, 16, 32, 64], &[4, 8, 16, 32]];
    let mut totals = grids.iter().map(|strides| strides.iter().map(cells).sum::<u64>());
    input.iter().all(|size| size % 32 == 0) && totals.any(|total| each * total == count as u64)
}

/// What lies between a candidate's box and its extras.
#[derive(Clone, Copy, PartialEq)]
enum Scores {
    /// One for each class.
    ByClass,
    /// The chance of any object, and then one for each class, as in version 5.
    Objectness,
    /// A score and a class number.
    Finished,
}

/// Where things are in the output of candidates.
struct Layout<'a> {
    values: &'a [f32],
    count: usize,
    channels: usize,
    /// Whether each candidate is a column.
    is_planar: bool,
    scores: Scores,
    /// The channel at which the extras start.
    extras: usize,
}

impl<'a> Layout<'a> {
    /// `classes` is how many there are labels for, and `extra` the number of channels after the scores, if known.
    fn of(
        output: &Output<'a>,
        yolo: Yolo,
        classes: Option<usize>,
        extra: Option<usize>,
        frame: Option<Frame>,
    ) -> Option<Layout<'a>> {
        let &[1, rows, columns] = output.shape else { return None };
        let fits = |channels, before: usize| {
            Some(channels) == classes.zip(extra).map(|(a, b)| before.saturating_add(a).saturating_add(b))
        };
        let is_planar =
            !yolo.is_finished && (fits(rows, 4) || !fits(columns, 4) && !fits(columns, 5) && rows <= columns);
        let (count, channels) = if is_planar { (columns, rows) } else { (rows, columns) };
        let has_class_numbers = || channels >= 6 && output.values.chunks(channels).all(|row| row[5].fract() == 0.0);
        let is_list =
            || extra.is_none_or(|extra| channels == extra.saturating_add(6)) && count <= 1000 && has_class_numbers();
        let [has_one_each, has_three_each] = [1, 3].map(|each| frame.is_some_and(|it| is_grid(count, each, it.seen)));
        let (scores, before) = match () {
            () if yolo.is_finished || !is_planar && !has_one_each && !has_three_each && is_list() => {
                (Scores::Finished, 5)
            }
            () if is_planar || fits(channels, 4) || has_one_each && !fits(channels, 5) => (Scores::ByClass, 4),
            () => (Scores::Objectness, 5),
        };
        let listed = if scores == Scores::Finished { 1 } else { classes.unwrap_or(1) };
        let extras = extra.map_or(Some(before + listed), |extra| channels.checked_sub(extra))?;
        (before < extras && extras <= channels).then_some(Layout {
            values: output.values,
            count,
            channels,
            is_planar,
            scores,
            extras,
        })
    }

    fn get(&self, index: usize, channel: usize) -> f32 {
        self.values[if self.is_planar { channel * self.count + index } else { index * self.channels + channel }]
    }

    /// The channels of the classes' scores; none if the model has chosen a class.
    fn classes(&self) -> std::ops::Range<usize> {
        match self.scores {
            Scores::ByClass => 4..self.extras,
            Scores::Objectness => 5..self.extras,
            Scores::Finished => 0..0,
        }
    }

    /// `scale` takes coordinates to the input's pixels, in which angles are true.
    fn candidates(&self, rules: &Rules<'_>, yolo: Yolo, scale: [f32; 2]) -> Vec<Candidate> {
        let (mut chances, is_turned) = (vec![0.0; self.classes().len()], yolo.extras == Some(Extras::Angle));
        let read = |index| {
            chances.iter_mut().zip(self.classes()).for_each(|(chance, channel)| *chance = self.get(index, channel));
            let (class, score) = match (self.scores, rules.best(&mut chances)) {
                (Scores::ByClass, best) => best,
                (Scores::Objectness, (class, score)) => (class, score * rules.chance(self.get(index, 4))),
                (Scores::Finished, _) => (self.get(index, 5) as usize, rules.chance(self.get(index, 4))),
            };
            let [mut centre, mut size] = [0, 2].map(|at| [0, 1].map(|axis| self.get(index, at + axis) * scale[axis]));
            if self.scores == Scores::Finished && !is_turned && !yolo.is_transformer {
                let (start, end) = (centre, size);
                (centre, size) =
                    ([0, 1].map(|axis| start[axis].midpoint(end[axis])), [0, 1].map(|axis| end[axis] - start[axis]));
            }
            Candidate { index, class, score, centre, size, angle: is_turned.then(|| self.get(index, self.extras)) }
        };
        (0..self.count).map(read).filter(|it| it.score >= rules.threshold.unwrap_or(USUAL_THRESHOLD)).collect()
    }
}

/// Nothing if the outputs do not fit, unless the user asked for this reading.
pub fn decode(
    rules: &Rules<'_>,
    outputs: &[Output<'_>],
    mut yolo: Yolo,
    notes: &mut Vec<String>,
) -> Result<Option<Finding>> {
    let misfit = || {
        let shapes: Vec<_> = outputs.iter().map(|output| output.shape).collect();
        let error = Error::invalid(format_args!("outputs of shapes {shapes:?} are not those of such a YOLO model"));
        rules.decoding.map_or(Ok(None), |_| Err(error))
    };
    let Some(output) = outputs.iter().find(|output| output.shape.len() == 3) else { return misfit() };
    let (labels, prototypes) = (rules.labels_by_value(output), outputs.iter().find(|output| output.shape.len() == 4));
    let map = prototypes.zip(rules.picture).and_then(|(prototypes, frame)| Map::of(prototypes, &frame));
    let is_guess = yolo.extras.is_none();
    let extras = *yolo.extras.get_or_insert(match () {
        () if prototypes.is_some() => Extras::Mask,
        () if output.shape[1] == POSE_CHANNELS && labels.len() <= 1 => Extras::Keypoints { count: None, values: 3 },
        () => Extras::None,
    });
    let extra = match extras {
        Extras::None => Some(0),
        Extras::Angle => Some(1),
        Extras::Keypoints { count, values } => count.map(|count| count.saturating_mul(values)),
        // Without a picture to go by, prototypes are fewer than their pixels.
        Extras::Mask => {
            Some(map.as_ref().map_or(prototypes.map_or(0, |it| it.shape[1].min(it.shape[3])), |it| it.channels))
        }
    };
    // The model's own labels say how many classes it has, whatever the user's do.
    let known = [output.labels.len(), labels.len()].into_iter().find(|&count| count > 0);
    let Some(layout) = Layout::of(output, yolo, known, extra, rules.picture) else { return misfit() };
    let classes = layout.classes().len();
    let labels = match rules.labels.filter(|_| classes > 0) {
        Some(file) => file.exactly(classes).ok_or_else(|| file.mismatch(&[classes]))?,
        None => labels,
    };

    let in_pixels = are_pixels((0..layout.count).flat_map(|index| [0, 1].map(|axis| layout.get(index, axis))));
    let scale = rules.picture.filter(|_| !in_pixels).map_or([1.0; 2], |frame| frame.seen.map(|size| size as f32));
    let candidates = layout.candidates(rules, yolo, scale);
    let name = &output.port.name;
    if candidates.iter().any(|candidate| candidate.score > 1.1) {
        notes.push(format!("the scores of {name:?} are not probabilities; for logits, add --activation sigmoid"));
    }
    if is_guess {
        let what = if extra.is_none() { "poses".into() } else { format!("boxes (classes: {classes})") };
        notes.push(format!(
            "by its shape, {name:?} is read as YOLO's {what}; --decode settles it, and --labels names the classes"
        ));
    }
    let rivals = if layout.scores == Scores::Finished { Rivals::None } else { Rivals::SameClass };
    let mut found = Vec::new();
    for kept in suppress(candidates, rivals, rules.overlap.unwrap_or(USUAL_OVERLAP), rules.top) {
        let rest: Vec<_> = (layout.extras..layout.channels).map(|channel| layout.get(kept.index, channel)).collect();
        let edges = rules.place_box(enclosing(kept.corners().into_iter()), true);
        let mut detection = Detection::new(Class::new(kept.class, labels, kept.score), edges);
        match (extras, map.as_ref().zip(rules.picture)) {
            (Extras::Angle, _) => detection.corners = Some(kept.corners().map(|corner| rules.place(corner, true))),
            (Extras::Mask, Some((map, frame))) => detection.mask = Some(of_instance(map, &rest, edges, &frame)?),
            (Extras::Keypoints { values, .. }, _) => {
                let place = |point: &[f32]| ([point[0], point[1]], point.get(2).copied());
                let places: Vec<_> = rest.chunks_exact(values.max(2)).map(place).collect();
                // Some exports scale the boxes and not the points.
                let in_pixels = in_pixels || are_pixels(places.iter().flat_map(|(at, _)| *at));
                detection.keypoints = points(rules, &places, in_pixels, None);
            }
            _ => {}
        }
        found.push(detection);
    }
    let outputs = [Some(output), prototypes.filter(|_| extras == Extras::Mask)].into_iter().flatten();
    let (outputs, is_suppressed) = (outputs.map(|output| output.position).collect(), rivals != Rivals::None);
    Ok(Some(Finding::Detections { outputs, found, unit: rules.unit(), is_suppressed }))
}
