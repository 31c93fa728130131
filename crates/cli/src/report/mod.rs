//! What a run found, as text and as JSON.

mod summary;

use std::io::{self, Write};

use anyhow::Result;
use serde_json::Value;
use summary::Summary;
use tensorite::Tensor;
use tensorite_media::{Class, Detection, Finding, Keypoint, findings_json};

use crate::terminal::{line, table};

/// The results of one run.
struct Window {
    /// The seconds of sound that it covers.
    span: Option<[f64; 2]>,
    findings: Vec<Finding>,
    outputs: Vec<Summary>,
    /// Every tensor, on request.
    tensors: Option<Vec<Summary>>,
}

/// The results for one set of files.
#[derive(Default)]
pub struct Report {
    windows: Vec<Window>,
    /// The classes by their mean score over the windows of a sound.
    pub overall: Vec<Finding>,
}

impl Report {
    pub fn add(
        &mut self,
        findings: Vec<Finding>,
        outputs: &[(String, Tensor)],
        tensors: Option<&[(String, Tensor)]>,
        span: Option<[f64; 2]>,
    ) -> Result<()> {
        let summarize = |named: &[(String, Tensor)]| -> Result<Vec<_>> {
            named.iter().map(|(name, tensor)| Summary::new(name, tensor)).collect()
        };
        let (outputs, tensors) = (summarize(outputs)?, tensors.map(summarize).transpose()?);
        self.windows.push(Window { span, findings, outputs, tensors });
        Ok(())
    }

    /// What the one run found or, for sound, what all windows found together.
    pub fn findings(&self) -> &[Finding] {
        if let [only] = &self.windows[..] { &only.findings } else { &self.overall }
    }

    pub fn print(&self, out: &mut dyn Write, indent: usize) -> io::Result<()> {
        if let [only] = &self.windows[..] {
            return only.print(out, indent);
        }
        self.overall.iter().try_for_each(|finding| print_finding(out, indent, finding, self.overall.len() > 1))?;
        for window in &self.windows {
            let [start, end] = window.span.unwrap_or_default();
            line(out, format_args!("{:indent$}{start:.2} to {end:.2} s:", ""))?;
            window.print(out, indent + 2)?;
        }
        Ok(())
    }

    pub fn to_json(&self) -> Value {
        match &self.windows[..] {
            [only] if only.span.is_none() => only.to_json(),
            windows => {
                let mut object = findings_json(self.findings());
                object["windows"] = windows.iter().map(Window::to_json).collect();
                object
            }
        }
    }
}

impl Window {
    fn print(&self, out: &mut dyn Write, indent: usize) -> io::Result<()> {
        let mut explained = vec![false; self.outputs.len()];
        for finding in &self.findings {
            finding.outputs().iter().for_each(|&position| explained[position] = true);
            print_finding(out, indent, finding, self.findings.len() > 1)?;
        }
        let others = self.outputs.iter().zip(explained).filter(|(_, explained)| !explained).map(|(summary, _)| summary);
        let rows: Vec<_> = match &self.tensors {
            Some(all) => all.iter().map(Summary::cells).collect(),
            None => others.map(Summary::cells).collect(),
        };
        table(out, indent, "<<<<", &rows)
    }

    fn to_json(&self) -> Value {
        let mut object = findings_json(&self.findings);
        if let Some([start, end]) = self.span {
            (object["start"], object["end"]) = (start.into(), end.into());
        }
        object["outputs"] = self.outputs.iter().map(Summary::to_json).collect();
        if let Some(tensors) = &self.tensors {
            object["tensors"] = tensors.iter().map(Summary::to_json).collect();
        }
        object
    }
}

fn print_finding(out: &mut dyn Write, mut indent: usize, finding: &Finding, titled: bool) -> io::Result<()> {
    if titled {
        line(out, format_args!("{:indent$}{}:", "", finding.title()))?;
        indent += 2;
    }
    let digits = |unit: &str| if unit == "pixels" { 0 } else { 3 };
    let scored = |class: &Class| vec![class.name(), format!("{:.3}", class.score)];
    let rows: Vec<_> = match finding {
        Finding::Classes { top, .. } => top.iter().map(scored).collect(),
        Finding::Detections { found, .. } if found.is_empty() => vec![vec!["nothing scored above --threshold".into()]],
        Finding::Detections { found, unit, .. } => {
            let row = |Detection { class, edges: [left, top, right, bottom], keypoints, .. }: &Detection| {
                let (digits, seen) = (digits(unit), keypoints.iter().filter(|point| point.is_seen).count());
                let points = if keypoints.is_empty() {
                    String::new()
                } else {
                    format!("{seen} of {} keypoints", keypoints.len())
                };
                let place = [
                    format!("x {left:.digits$} to {right:.digits$}"),
                    format!("y {top:.digits$} to {bottom:.digits$}"),
                    points,
                ];
                [scored(class), place.into()].concat()
            };
            found.iter().map(row).collect()
        }
        Finding::Keypoints { points, unit, .. } => {
            let row = |(index, Keypoint { label, at: [x, y], depth, score, .. }): (usize, &Keypoint)| {
                let (digits, name) = (digits(unit), label.map_or(format!("point {index}"), String::from));
                let score = score.map(|score| format!("{score:.3}")).unwrap_or_default();
                let depth = depth.map(|z| format!("z {z:.3}")).unwrap_or_default();
                vec![name, score, format!("x {x:.digits$}"), format!("y {y:.digits$}"), depth]
            };
            points.iter().enumerate().map(row).collect()
        }
        Finding::Mask { shares, .. } => shares
            .iter()
            .map(|class| vec![class.name(), format!("{:.1}% of the picture", class.score * 100.0)])
            .collect(),
    };
    table(out, indent, "<><<<", &rows)
}
