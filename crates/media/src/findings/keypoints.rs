//! Keypoints: MoveNet's and PoseNet's, and those of any layout that the user spells out.

use std::str::FromStr;

use tensorite::{Error, Result};
use tensorite_graph::ensure;

use super::classes::MOST_ROWS;
use super::rules::are_pixels;
use super::{Class, Detection, Finding, Keypoint, Output, Rules, by_score};

/// The points of a body in the COCO data set.
const BODY: [&str; 17] = [
    "nose",
    "left eye",
    "right eye",
    "left ear",
    "right ear",
    "left shoulder",
    "right shoulder",
    "left elbow",
    "right elbow",
    "left wrist",
    "right wrist",
    "left hip",
    "right hip",
    "left knee",
    "right knee",
    "left ankle",
    "right ankle",
];

/// The pairs of those points that a drawing joins.
#[rustfmt::skip]
pub const LIMBS: [[usize; 2]; 16] = [
    [0, 1], [0, 2], [1, 3], [2, 4], [5, 6], [5, 7], [7, 9], [6, 8], [8, 10], [5, 11], [6, 12], [11, 12], [11, 13],
    [13, 15], [12, 14], [14, 16],
];

/// MoveNet scores a point that is in plain sight from about 0.3 up.
const USUAL_THRESHOLD: f32 = 0.2;
const MOST_POINTS: usize = 1 << 12;

/// What each of a point's values is: `x`, `y`, `z`, `s` for its score, or `_` for one to skip.
#[derive(Clone, Debug)]
pub struct KeypointLayout(Vec<u8>);

impl FromStr for KeypointLayout {
    type Err = Error;

    fn from_str(text: &str) -> Result<KeypointLayout> {
        let letters = text.trim().to_ascii_lowercase().into_bytes();
        let count = |letter| letters.iter().filter(|&&own| own == letter).count();
        let [x, y, z, s, skipped] = b"xyzs_".map(count);
        ensure!(
            (x, y) == (1, 1) && z.max(s) <= 1 && x + y + z + s + skipped == letters.len(),
            "expected a letter for each of a point's values, such as yxs or xyz: x, y, z, s for a score, and _ for any other"
        );
        Ok(KeypointLayout(letters))
    }
}

impl KeypointLayout {
    fn read(&self, rules: &Rules<'_>, values: &[f32], threshold: Option<f32>) -> Vec<Keypoint> {
        let get = |point: &[f32], letter| self.0.iter().position(|&own| own == letter).map(|at| point[at]);
        let place = |point| ([b'x', b'y'].map(|axis| get(point, axis).unwrap_or(0.0)), get(point, b's'));
        let places: Vec<_> = values.chunks_exact(self.0.len()).map(place).collect();
        let mut found = points(rules, &places, are_pixels(places.iter().flat_map(|(at, _)| *at)), threshold);
        found.iter_mut().zip(values.chunks(self.0.len())).for_each(|(point, values)| point.depth = get(values, b'z'));
        found
    }
}

/// Points in the picture, from their places in the model's coordinates and their scores.
pub fn points(
    rules: &Rules<'_>,
    places: &[([f32; 2], Option<f32>)],
    in_pixels: bool,
    threshold: Option<f32>,
) -> Vec<Keypoint> {
    let point = |(index, &(at, score)): (usize, &([f32; 2], Option<f32>))| {
        let score = score.map(|score| rules.chance(score));
        Keypoint {
            label: (places.len() == BODY.len()).then(|| BODY[index]),
            at: rules.place(at, in_pixels),
            depth: None,
            score,
            is_seen: score.is_none_or(|score| score >= threshold.unwrap_or(USUAL_THRESHOLD)),
        }
    };
    places.iter().enumerate().map(point).collect()
}

/// The points of the first output that `layout` fits. Axes before theirs count as rows.
pub fn as_given(rules: &Rules<'_>, outputs: &[Output<'_>], layout: &KeypointLayout) -> Result<Vec<Finding>> {
    let each = layout.0.len();
    let row_len = |output: &Output<'_>| match *output.shape {
        [.., points, last] if last == each => Some(points * each),
        [.., last] if last % each == 0 => Some(last),
        _ => None,
    };
    let fits = |output: &Output<'_>, len: usize| {
        (each..=MOST_POINTS * each).contains(&len) && (1..=MOST_ROWS * len).contains(&output.values.len())
    };
    let Some((output, len)) = outputs.iter().find_map(|it| Some((it, row_len(it).filter(|&len| fits(it, len))?)))
    else {
        let shapes: Vec<_> = outputs.iter().map(|output| output.shape).collect();
        return Err(Error::invalid(format_args!(
            "no output holds keypoints of {each} values; their shapes are {shapes:?}"
        )));
    };
    let row = |(index, values): (usize, &[f32])| {
        let name = &output.port.name;
        let title = if output.values.len() == len { name.clone() } else { format!("{name}, row {index}") };
        let points = layout.read(rules, values, rules.threshold);
        Finding::Keypoints { output: output.position, title, points, unit: rules.unit() }
    };
    Ok(output.values.chunks(len).enumerate().map(row).collect())
}

/// The forms that a shape gives away.
pub fn of_known_form(rules: &Rules<'_>, outputs: &[Output<'_>]) -> Option<Finding> {
    let (layout, shapes) = (KeypointLayout(b"yxs".into()), outputs.iter().map(|it| it.shape).collect::<Vec<_>>());
    let is_normalized = || outputs[0].values.iter().all(|value| (-1.0..=2.0).contains(value));
    let person = |score, edges, keypoints| Detection {
        keypoints,
        ..Detection::new(Class::new(0, &["person".into()], score), edges)
    };
    let mut found: Vec<_> = match shapes[..] {
        // MoveNet, for one person.
        [[1, 1, 17, 3]] if is_normalized() => {
            let (Output { position, port, values, .. }, unit) = (&outputs[0], rules.unit());
            let points = layout.read(rules, values, rules.threshold);
            return Some(Finding::Keypoints { output: *position, title: port.name.clone(), points, unit });
        }
        // MoveNet, for six: each has the points, a box and a score.
        [[1, 6, 56]] if is_normalized() => {
            let read = |row: &[f32; 56]| {
                let [.., top, left, bottom, right, score] = *row;
                person(score, rules.place_box([left, top, right, bottom], false), layout.read(rules, &row[..51], None))
            };
            outputs[0].values.as_chunks().0.iter().map(read).collect()
        }
        // PoseNet's decoder: points in pixels, their scores, each person's score, and a count.
        [[1, people, 17, 2], [1, scored, 17], [1, listed], [] | [1]] if people == scored && people == listed => {
            let read = |index: usize| {
                let (pairs, scores) =
                    (outputs[0].values[34 * index..].chunks(2), &outputs[1].values[17 * index..][..17]);
                let places: Vec<_> =
                    pairs.zip(scores).map(|(pair, &score)| ([pair[1], pair[0]], Some(score))).collect();
                let edges = rules.place_box(enclosing(places.iter().map(|(at, _)| *at)), true);
                person(outputs[2].values[index], edges, points(rules, &places, true, None))
            };
            (0..(outputs[3].values[0] as usize).min(*people)).map(read).collect()
        }
        _ => return None,
    };
    found.retain(|person| person.class.score >= rules.threshold.unwrap_or(USUAL_THRESHOLD));
    found.sort_by(|a, b| by_score(a.class.score, b.class.score));
    found.truncate(rules.top.unwrap_or(usize::MAX));
    let outputs = outputs.iter().map(|output| output.position).collect();
    Some(Finding::Detections { outputs, found, unit: rules.unit(), is_suppressed: false })
}

/// The least box around some points.
pub fn enclosing(points: impl Iterator<Item = [f32; 2]>) -> [f32; 4] {
    let widen =
        |[left, top, right, bottom]: [f32; 4], [x, y]: [f32; 2]| [left.min(x), top.min(y), right.max(x), bottom.max(y)];
    points.fold([f32::NAN; 4], widen)
}
