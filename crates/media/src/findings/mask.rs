//! A class for each place in the picture.

use std::collections::BTreeMap;

use super::{Class, Finding, Grid, Output, Rules, by_score};
use crate::Frame;

/// An output that is laid over the input picture.
pub struct Map<'a> {
    values: &'a [f32],
    /// Across and down.
    pub size: [usize; 2],
    pub channels: usize,
    is_planar: bool,
}

impl<'a> Map<'a> {
    /// The output as a map, if it has the input's proportions. Its channels are likeliest where the input has its own.
    pub fn of(output: &Output<'a>, frame: &Frame) -> Option<Map<'a>> {
        let read = |is_planar| {
            let (size, channels) = match *output.shape {
                [1, channels, height, width] if is_planar => ([width, height], channels),
                [1, height, width, channels] => ([width, height], channels),
                [1, height, width] => ([width, height], 1),
                _ => return None,
            };
            let [across, down] = [0, 1].map(|axis| size[axis] as f64 / f64::from(frame.seen[axis]));
            let map = Map { values: output.values, size, channels, is_planar };
            (channels > 0 && (0.9..1.1).contains(&(across / down))).then_some(map)
        };
        read(frame.is_planar).or_else(|| read(false))
    }

    pub fn at(&self, x: usize, y: usize) -> impl Iterator<Item = f32> {
        let ([width, height], channels) = (self.size, self.channels);
        let (start, step) =
            if self.is_planar { (y * width + x, width * height) } else { ((y * width + x) * channels, 1) };
        self.values[start..].iter().step_by(step).take(channels).copied()
    }
}

/// Scores by class, one probability, or class numbers; with the number of channels.
pub fn find(rules: &Rules<'_>, output: &Output<'_>, is_alone: bool) -> Option<(Finding, usize)> {
    let frame = rules.picture?;
    let map = Map::of(output, &frame).filter(|map| map.size.iter().all(|&size| size >= 16))?;
    let (given, info, channels) = (rules.labels_by_value(output), &output.port.info, map.channels);
    let is_numbered =
        channels == 1 && info.dtype.is_some_and(|dtype| dtype.is_integer()) && info.quantization.is_none();
    let are_chances = || output.values.iter().all(|&value| (0.0..=1.0).contains(&rules.chance(value)));
    let is_thresholded = channels == 1 && !is_numbered && are_chances();
    let labels = match () {
        () if is_numbered => given.into(),
        () if is_thresholded => vec!["background".into(), given.last().cloned().unwrap_or("foreground".into())],
        () => {
            // Without labels, three or four channels are more likely colours, and one of many outputs a feature map.
            let is_plausible = is_alone && !matches!(channels, 1 | 3 | 4);
            rules.labels_for_axis(output, channels).filter(|_| channels > 1).or(is_plausible.then_some(&[]))?.into()
        }
    };
    let class_at = |x, y| {
        let (best, value) = map.at(x, y).enumerate().min_by(|a, b| by_score(a.1, b.1)).unwrap_or_default();
        match (is_numbered, is_thresholded) {
            (true, _) => value as usize,
            (_, true) => usize::from(rules.chance(value) >= rules.threshold.unwrap_or(0.5)),
            _ => best,
        }
    };
    // A letterbox's bars are no part of the picture.
    let [columns, rows] = [0, 1].map(|axis| {
        let (span, cells) = (frame.target[axis], map.size[axis]);
        let cell = |at: u32| (f64::from(at) * cells as f64 / f64::from(frame.seen[axis])).round() as usize;
        let start = cell(span.start).min(cells - 1);
        start..cell(span.start + span.len).max(start + 1)
    });
    let cells: Vec<_> = rows.flat_map(|y| columns.clone().map(move |x| class_at(x, y))).collect();
    let mut areas = BTreeMap::new();
    cells.iter().for_each(|&class| *areas.entry(class).or_insert(0usize) += 1);
    let share = |(class, area)| Class::new(class, &labels, area as f32 / cells.len() as f32);
    let mut shares: Vec<_> = areas.into_iter().map(share).collect();
    shares.sort_by(|a, b| by_score(a.score, b.score));
    let [across, down] = frame.source;
    let covers = [across.start, down.start, across.start + across.len, down.start + down.len].map(|edge| edge as f32);
    let (title, classes) = (output.port.name.clone(), Grid { width: columns.len(), cells, covers });
    Some((Finding::Mask { output: output.position, title, classes, shares, is_thresholded }, channels))
}

/// One object's mask within its box `covers`, from its `weights` for each prototype, at the input's resolution.
pub fn of_instance(
    prototypes: &Map<'_>,
    weights: &[f32],
    covers: [f32; 4],
    frame: &Frame,
) -> tensorite::Result<Grid<bool>> {
    let ends = [[covers[0], covers[1]], [covers[2], covers[3]]].map(|corner| frame.to_input(corner));
    // For each cell, the prototypes' cell before it and the share of the one after.
    let [columns, rows] = [0, 1].map(|axis| -> Vec<(usize, f32)> {
        let (len, last) = (ends[1][axis] - ends[0][axis], prototypes.size[axis] - 1);
        let count = (len.round() as usize).clamp(1, frame.seen[axis] as usize);
        let scale = prototypes.size[axis] as f32 / frame.seen[axis] as f32;
        let place = |cell: usize| ((ends[0][axis] + (cell as f32 + 0.5) * len / count as f32) * scale - 0.5).max(0.0);
        (0..count).map(place).map(|at| ((at as usize).min(last), at.fract())).collect()
    });
    let [across, down] = [(&columns, 0), (&rows, 1)].map(|(taps, axis)| {
        let befores = || taps.iter().map(|tap| tap.0);
        befores().min().unwrap_or(0)..(befores().max().unwrap_or(0) + 2).min(prototypes.size[axis])
    });
    tensorite::io::afford(columns.len() * rows.len() + 4 * across.len() * down.len(), 1)?;
    let logit = |x, y| prototypes.at(x, y).zip(weights).map(|(value, weight)| value * weight).sum::<f32>();
    let logits: Vec<_> = down.clone().flat_map(|y| across.clone().map(move |x| logit(x, y))).collect();
    let at = |x: usize, y: usize| {
        logits[(y.min(down.end - 1) - down.start) * across.len() + x.min(across.end - 1) - across.start]
    };
    let between = |a: f32, b: f32, share: f32| a + (b - a) * share;
    let is_inside = |(x, right): (usize, f32), (y, below): (usize, f32)| {
        between(between(at(x, y), at(x + 1, y), right), between(at(x, y + 1), at(x + 1, y + 1), right), below) > 0.0
    };
    let cells = rows.iter().flat_map(|&row| columns.iter().map(move |&column| is_inside(column, row)));
    Ok(Grid { width: columns.len(), cells: cells.collect(), covers })
}
