//! Recognising class scores, detections, keypoints and masks among a model's outputs, by their shapes, values and
//! metadata.

mod anchors;
mod boxes;
mod classes;
mod found;
mod json;
mod keypoints;
mod mask;
mod output;
mod rules;
mod suppression;
#[cfg(test)]
mod tests;
mod yolo;

pub use classes::Mean;
pub use found::{Class, Detection, Finding, Grid, Keypoint};
pub use json::findings_json;
pub use keypoints::{KeypointLayout, LIMBS};
use output::{Output, by_score};
pub use rules::{Activation, Decoding, Rules};
use tensorite::{DType, Result, Tensor};
use tensorite_graph::Detector;
pub(crate) use yolo::has_yolo_grid;

use crate::{Port, reals};

/// What one run's outputs mean.
#[derive(Default)]
pub struct Reading {
    pub findings: Vec<Finding>,
    /// What was a guess, with the flag that settles it.
    pub notes: Vec<String>,
}

impl Rules<'_> {
    /// For a window of sound, `mean` gathers the class scores.
    pub fn interpret(&self, ports: &[Port], tensors: &[Tensor], mean: Option<&mut Mean>) -> Result<Reading> {
        // Each value is a float, perhaps with a sum and a mean, and with a rank or a class.
        tensorite::io::afford(tensors.iter().map(Tensor::len).fold(0, usize::saturating_add), 24)?;
        let (values, names) = (tensors.iter().map(reals).collect::<Result<Vec<_>>>()?, class_names(tensors)?);
        let mut outputs = Vec::new();
        for (position, ((port, tensor), values)) in ports.iter().zip(tensors).zip(&values).enumerate() {
            let (shape, own) = (tensor.shape(), &port.metadata.labels[..]);
            let named = names.iter().find(|(like, _)| *like == shape && own.is_empty() && tensor.dtype().is_float());
            let labels = named.map_or(own, |(_, names)| names);
            outputs.extend((values.len() == tensor.len()).then_some(Output { position, port, shape, values, labels }));
        }
        let mut notes = Vec::new();
        let findings = match self.decoding {
            Some(Decoding::Raw) => Vec::new(),
            _ => match self.located(&outputs, &mut notes)? {
                Some(findings) => findings,
                None => self.classified(&outputs, mean, &mut notes)?,
            },
        };
        if findings.is_empty() && self.decoding.is_none() && (self.picture.is_some() || self.is_sound) {
            notes.extend(missing_anchors(&outputs).or_else(|| outputs.iter().find_map(advice)));
        }
        notes.extend(self.idle_flags(&findings));
        Ok(Reading { findings, notes })
    }

    /// Boxes or keypoints, which account for all outputs.
    fn located(&self, outputs: &[Output<'_>], notes: &mut Vec<String>) -> Result<Option<Vec<Finding>>> {
        if let Some(layout) = self.keypoints {
            return keypoints::as_given(self, outputs, layout).map(Some);
        }
        let declared = outputs.first().and_then(|output| output.port.detector.as_ref());
        let found = match (self.decoding, declared) {
            (Some(decoding), _) => yolo::decode(self, outputs, decoding.applied_to(declared, outputs), notes)?,
            (_, Some(Detector::Yolo(yolo))) => yolo::decode(self, outputs, *yolo, notes)?,
            (_, Some(Detector::Anchors(anchors))) => anchors::decode(self, outputs, anchors, notes),
            _ => None,
        };
        let found =
            found.or_else(|| keypoints::of_known_form(self, outputs)).or_else(|| boxes::finished(self, outputs));
        Ok(found.map(|finding| vec![finding]))
    }

    /// Masks and class scores, of which each output may hold its own.
    fn classified(
        &self,
        outputs: &[Output<'_>],
        mut mean: Option<&mut Mean>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Finding>> {
        let (mut findings, mut has_map) = (Vec::new(), false);
        let has_labelled = outputs.iter().any(|output| self.labels_for_axis(output, output.columns()).is_some());
        for output in outputs.iter().filter(|output| !output.values.is_empty()) {
            if let Some((mask, channels)) = mask::find(self, output, outputs.len() == 1) {
                has_map |= channels == 1;
                findings.push((mask, channels));
                continue;
            }
            for row in classes::rows(self, output, has_labelled, notes) {
                mean.iter_mut().for_each(|mean| mean.add(&row));
                findings.push((row.best(self.top), output.columns()));
            }
        }
        // Labels that suit no output would otherwise be ignored, or be off by one, in silence.
        let sizes: Vec<_> = outputs.iter().filter_map(|output| output.shape.last().copied()).collect();
        let mut counts = sizes.iter().chain(findings.iter().map(|(_, classes)| classes));
        match self.labels {
            Some(file) if !has_map && !counts.any(|&size| file.exactly(size).is_some()) => Err(file.mismatch(&sizes)),
            _ => Ok(findings.into_iter().map(|(finding, _)| finding).collect()),
        }
    }

    fn idle_flags(&self, findings: &[Finding]) -> impl Iterator<Item = String> {
        let none = |is: fn(&Finding) -> bool| !findings.iter().any(is);
        let is_listed = |finding: &Finding| matches!(finding, Finding::Classes { .. } | Finding::Detections { .. });
        let is_suppressed = |finding: &Finding| matches!(finding, Finding::Detections { is_suppressed: true, .. });
        let flags = [
            ("--top", self.top.is_some() && none(is_listed), "detections, or up to 64 rows of class scores"),
            (
                "--threshold",
                self.threshold.is_some() && none(Finding::is_thresholded),
                "detections, keypoints or a mask of one probability",
            ),
            ("--iou", self.overlap.is_some() && none(is_suppressed), "boxes that are yet to be chosen among"),
            ("--activation", self.activation.is_some() && findings.is_empty(), "scores"),
        ];
        let idle = flags.into_iter().filter(|&(_, is_idle, _)| is_idle);
        idle.map(|(flag, _, what)| format!("{flag} has no effect: no output holds {what}"))
    }
}

/// TensorFlow's classifiers give the names of their classes as strings in the shape of the scores.
fn class_names(tensors: &[Tensor]) -> Result<Vec<(&[usize], Vec<String>)>> {
    let mut lists = Vec::new();
    for names in tensors.iter().filter(|it| it.dtype() == DType::String && it.shape().last() == Some(&it.len())) {
        tensorite::io::afford(names.buffer()?.as_bytes().len() + 32 * names.len(), 3)?;
        lists.push((
            names.shape(),
            names.buffer()?.strings()?.map(|name| String::from_utf8_lossy(name).into()).collect(),
        ));
    }
    Ok(lists)
}

/// Offsets and scores for the same many boxes mean nothing without their anchors.
fn missing_anchors(outputs: &[Output<'_>]) -> Option<String> {
    let [a, b] = outputs else { return None };
    let is_pair = matches!((a.shape, b.shape), ([1, boxes @ (100..), _], [1, scores, _]) if boxes == scores);
    is_pair.then(|| "the outputs look like offsets from anchors, which the model's metadata does not hold".into())
}

/// The flag that would give an output a meaning, if its shape suggests one.
fn advice(output: &Output<'_>) -> Option<String> {
    let (name, count) = (&output.port.name, output.values.len());
    let meaning = match *output.shape {
        [.., points @ 4..=1000, 2 | 3] if count <= 3 * points => "keypoints, give their order, as in --keypoints xyz",
        [1, rows @ (5..), columns @ (5..)] if rows.max(columns) >= 100 => "YOLO's boxes, add --decode yolo",
        [.., columns @ (2..)] if columns == count => {
            "class scores, add --activation softmax or sigmoid for logits, or --top; for points, --keypoints"
        }
        _ => return None,
    };
    Some(format!("the model does not say what output {name:?} means; if it holds {meaning}"))
}
