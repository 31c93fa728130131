//! Recognising class scores, detections and masks among a model's outputs, by their shapes, values and metadata.

use std::collections::BTreeMap;

use tensorite::Result;

use crate::{LabelFile, Port};

/// A larger batch of class scores is only summarised.
const MOST_ROWS: usize = 64;

pub struct Class {
    pub index: usize,
    pub label: Option<String>,
    pub score: f32,
}

impl Class {
    fn new(index: usize, labels: &[String], score: f32) -> Class {
        Class { index, label: labels.get(index).filter(|label| !label.is_empty()).cloned(), score }
    }

    pub fn name(&self) -> String {
        self.label.clone().unwrap_or_else(|| format!("class {}", self.index))
    }
}

/// The meaning of some outputs, which go by their positions.
pub enum Finding {
    Classes {
        output: usize,
        title: String,
        top: Vec<Class>,
    },
    /// Each box is left, top, right and bottom, in pixels of the picture or else in the model's own numbers.
    Detections {
        outputs: Vec<usize>,
        found: Vec<(Class, [f32; 4])>,
        unit: &'static str,
    },
    /// A class for each pixel, and the share of the picture that each class covers.
    Mask {
        output: usize,
        title: String,
        width: usize,
        pixels: Vec<usize>,
        shares: Vec<Class>,
        is_thresholded: bool,
    },
}

impl Finding {
    pub fn outputs(&self) -> &[usize] {
        match self {
            Finding::Classes { output, .. } | Finding::Mask { output, .. } => std::slice::from_ref(output),
            Finding::Detections { outputs, .. } => outputs,
        }
    }

    /// Whether it depends on the least score.
    pub fn is_thresholded(&self) -> bool {
        matches!(self, Finding::Detections { .. } | Finding::Mask { is_thresholded: true, .. })
    }

    pub fn title(&self) -> &str {
        match self {
            Finding::Classes { title, .. } | Finding::Mask { title, .. } => title,
            Finding::Detections { .. } => "detections",
        }
    }
}

struct Output<'a> {
    position: usize,
    port: &'a Port,
    shape: &'a [usize],
    values: &'a [f32],
}

impl Output<'_> {
    fn is_named(&self, words: &[&str]) -> bool {
        let names = [self.port.metadata.name.as_deref().unwrap_or_default(), &self.port.name, &self.port.info.name];
        names.iter().any(|name| words.iter().any(|word| name.to_lowercase().contains(word)))
    }

    fn is_whole(&self) -> bool {
        self.values.iter().all(|value| *value >= 0.0 && value.fract() == 0.0)
    }

    fn is_fractions(&self) -> bool {
        self.values.iter().all(|value| (0.0..=1.0).contains(value))
    }
}

/// What the user said about the outputs.
pub struct Rules<'a> {
    pub labels: Option<&'a LabelFile>,
    pub top: Option<usize>,
    pub threshold: f32,
    /// The width and height of the input picture: its own, and as the model saw it.
    pub picture: Option<[(u32, u32); 2]>,
}

/// Puts the best first, keeping the order of ties, with NaN last.
fn by_score(a: f32, b: f32) -> std::cmp::Ordering {
    b.partial_cmp(&a).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

impl Rules<'_> {
    /// `outputs` has each port's shape and real values.
    pub fn interpret<'a>(
        &self,
        ports: &'a [Port],
        outputs: impl Iterator<Item = (&'a [usize], &'a [f32])>,
    ) -> Result<Vec<Finding>> {
        let outputs: Vec<_> = (ports.iter().zip(outputs).enumerate())
            .map(|(position, (port, (shape, values)))| Output { position, port, shape, values })
            .filter(|output| output.values.len() == output.shape.iter().product::<usize>())
            .collect();
        if let Some(detections) = self.detections(&outputs) {
            return Ok(vec![detections]);
        }
        let mut findings = Vec::new();
        for output in outputs.iter().filter(|output| !output.values.is_empty()) {
            match self.mask(output, outputs.len() == 1) {
                Some(mask) => findings.push(mask),
                None => findings.extend(self.classes(output)),
            }
        }
        // Labels that suit no output would otherwise be ignored, or be off by one, in silence.
        let sizes: Vec<usize> = outputs.iter().filter_map(|output| output.shape.last().copied()).collect();
        let is_map = |finding: &Finding| {
            matches!(finding, Finding::Mask { output, pixels, .. }
            if outputs.iter().any(|own| own.position == *output && own.values.len() == pixels.len()))
        };
        match self.labels {
            Some(file) if !sizes.iter().any(|&size| file.exactly(size).is_some()) && !findings.iter().any(is_map) => {
                Err(file.mismatch(&sizes))
            }
            _ => Ok(findings),
        }
    }

    fn labels_by_value<'a>(&'a self, port: &'a Port) -> &'a [String] {
        self.labels.map_or(&port.metadata.labels, LabelFile::by_value)
    }

    fn labels_for_axis<'a>(&'a self, port: &'a Port, classes: usize) -> Option<&'a [String]> {
        let own = Some(&port.metadata.labels[..]).filter(|labels| labels.len() == classes);
        self.labels.and_then(|file| file.exactly(classes)).or(own)
    }

    /// Scores along the last axis: if they have labels, look like probabilities, or `--top` asks for them.
    fn classes(&self, output: &Output<'_>) -> Vec<Finding> {
        let count = output.shape.last().copied().unwrap_or(1);
        let (labels, rows) = (self.labels_for_axis(output.port, count), output.values.chunks(count));
        // Quantized probabilities add up only roughly, because the small ones round to zero.
        let slack = if output.port.info.quantization.is_some() { 0.3 } else { 0.01 };
        let sums_to_one = |row: &[f32]| (row.iter().sum::<f32>() - 1.0).abs() < slack;
        let are_scores =
            labels.is_some() || self.top.is_some() || (output.is_fractions() && rows.clone().all(sums_to_one));
        if count < 2 || rows.len() > MOST_ROWS || !are_scores {
            return Vec::new();
        }
        let (name, single) = (&output.port.name, rows.len() == 1);
        let best = |(row, scores): (usize, &[f32])| {
            let mut order: Vec<usize> = (0..count).collect();
            order.sort_by(|&a, &b| by_score(scores[a], scores[b]));
            order.truncate(self.top.unwrap_or(5));
            let top = order.into_iter().map(|index| Class::new(index, labels.unwrap_or_default(), scores[index]));
            let title = if single { name.clone() } else { format!("{name}, row {row}") };
            Finding::Classes { output: output.position, title, top: top.collect() }
        };
        rows.enumerate().map(best).collect()
    }

    /// TensorFlow's convention: boxes `[1, N, 4]` as top, left, bottom and right, scores and perhaps classes
    /// `[1, N]`, and perhaps a count.
    fn detections(&self, outputs: &[Output<'_>]) -> Option<Finding> {
        let mut boxes = outputs.iter().filter(|output| matches!(output.shape, [1, _, 4] | [_, 4]));
        let (boxes, mut columns) = boxes.find_map(|boxes| {
            let count = boxes.values.len() / 4;
            let is_column = |output: &&Output<'_>| output.shape == &boxes.shape[..boxes.shape.len() - 1];
            let columns: Vec<_> =
                outputs.iter().filter(is_column).filter(|output| output.values.len() == count).collect();
            (columns.iter().any(|column| column.is_fractions())).then_some((boxes, columns))
        })?;
        // Without a name to go by, scores have fractions; where all are zero, they come after the classes.
        let likeness = |column: &&Output<'_>| (column.is_fractions(), column.is_named(&["score"]), !column.is_whole());
        let scores = columns.iter().copied().max_by_key(likeness)?;
        columns.retain(|column| column.position != scores.position && column.is_whole());
        let classes =
            columns.iter().min_by_key(|column| (!column.is_named(&["class", "categor"]), total(column.values)));
        let count =
            outputs.iter().find(|output| output.shape.len() < boxes.shape.len() - 1 && output.values.len() == 1);
        if boxes.shape.len() == 2 && !scores.is_named(&["score"]) {
            return None;
        }

        let valid = count.map_or(usize::MAX, |count| count.values[0] as usize);
        let mut order: Vec<usize> = (0..scores.values.len().min(valid)).collect();
        order.retain(|&index| scores.values[index] >= self.threshold);
        order.sort_by(|&a, &b| by_score(scores.values[a], scores.values[b]));
        order.truncate(self.top.unwrap_or(usize::MAX));
        let corners = boxes.values.as_chunks::<4>().0;
        let in_pixels = order.iter().any(|&index| corners[index].iter().any(|edge| edge.abs() > 4.0));
        let place = |edge: f32, own: u32, seen: u32| {
            (edge / if in_pixels { seen as f32 } else { 1.0 }).clamp(0.0, 1.0) * own as f32
        };
        let labels = self.labels_by_value(classes.unwrap_or(&scores).port);
        let found = order.into_iter().map(|index| {
            let class =
                Class::new(classes.map_or(0, |classes| classes.values[index] as usize), labels, scores.values[index]);
            let [top, left, bottom, right] = corners[index];
            let Some([own, seen]) = self.picture else { return (class, [left, top, right, bottom]) };
            let (x, y) = (|edge| place(edge, own.0, seen.0).round(), |edge| place(edge, own.1, seen.1).round());
            (class, [x(left), y(top), x(right), y(bottom)])
        });
        let used = [Some(boxes), Some(scores), classes.copied(), count].into_iter().flatten();
        let (outputs, unit) =
            (used.map(|output| output.position).collect(), self.picture.map_or("model", |_| "pixels"));
        Some(Finding::Detections { outputs, found: found.collect(), unit })
    }

    /// An output with the proportions of the input picture: scores by class, one probability, or class numbers.
    fn mask(&self, output: &Output<'_>, is_alone: bool) -> Option<Finding> {
        let (seen_width, seen_height) = self.picture?[1];
        let (height, width, channels) = match *output.shape {
            [1, height, width, channels] => (height, width, channels),
            [1, height, width] => (height, width, 1),
            _ => return None,
        };
        let proportion = (width as f64 / f64::from(seen_width)) / (height as f64 / f64::from(seen_height));
        if height.min(width) < 16 || !(0.9..1.1).contains(&proportion) {
            return None;
        }
        let given = self.labels_by_value(output.port);
        let is_integer =
            output.port.info.dtype.is_some_and(|dtype| dtype.is_integer()) && output.port.info.quantization.is_none();
        let is_thresholded = channels == 1 && !is_integer && output.is_fractions();
        let (pixels, labels): (Vec<usize>, Vec<String>) = if channels == 1 && is_integer {
            (output.values.iter().map(|&class| class as usize).collect(), given.into())
        } else if is_thresholded {
            let labels = vec!["background".into(), given.last().cloned().unwrap_or("foreground".into())];
            (output.values.iter().map(|&chance| usize::from(chance >= self.threshold)).collect(), labels)
        } else {
            // Without labels, three or four channels are more likely colours, and one of many outputs a feature map.
            let plausible = is_alone && !matches!(channels, 1 | 3 | 4);
            let labels =
                self.labels_for_axis(output.port, channels).filter(|_| channels > 1).or(plausible.then_some(&[]))?;
            let best = |scores: &[f32]| (0..channels).min_by(|&a, &b| by_score(scores[a], scores[b])).unwrap_or(0);
            (output.values.chunks(channels).map(best).collect(), labels.into())
        };
        let mut areas = BTreeMap::new();
        pixels.iter().for_each(|&class| *areas.entry(class).or_insert(0usize) += 1);
        let share = |(class, area)| Class::new(class, &labels, area as f32 / pixels.len() as f32);
        let mut shares: Vec<_> = areas.into_iter().map(share).collect();
        shares.sort_by(|a, b| by_score(a.score, b.score));
        let title = output.port.name.clone();
        Some(Finding::Mask { output: output.position, title, width, pixels, shares, is_thresholded })
    }
}

/// Class numbers add up to less than the other whole numbers that detectors give, which are anchor indices.
fn total(values: &[f32]) -> u64 {
    values.iter().sum::<f32>() as u64
}
