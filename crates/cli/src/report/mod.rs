//! What a run found, as text and as JSON.

mod summary;

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use serde_json::Value;
use summary::Summary;
use tensorite::{DType, Tensor};
use tensorite_media::{Class, Finding, Port, Rules, findings_json, reals};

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
    /// Each output's elements, summed over the windows of a sound; `None` once its shape has changed.
    sums: Vec<Option<Vec<f32>>>,
    /// The classes by their mean score over those windows.
    overall: Vec<Finding>,
}

/// TensorFlow's classifiers give the names of their classes as strings in the shape of the scores.
fn with_output_labels<'a>(ports: &'a [Port], outputs: &[(String, Tensor)]) -> Result<Cow<'a, [Port]>> {
    let mut ports = Cow::Borrowed(ports);
    let is_row = |names: &&Tensor| names.dtype() == DType::String && names.shape().last() == Some(&names.len());
    for names in outputs.iter().map(|(_, tensor)| tensor).filter(is_row) {
        for (position, (_, scores)) in outputs.iter().enumerate() {
            if scores.shape() == names.shape()
                && scores.dtype().is_float()
                && ports[position].metadata.labels.is_empty()
            {
                tensorite::io::afford(names.buffer()?.as_bytes().len() + 32 * names.len(), 3)?;
                let labels = names.buffer()?.strings()?.map(|name| String::from_utf8_lossy(name).into());
                ports.to_mut()[position].metadata.labels = labels.collect();
            }
        }
    }
    Ok(ports)
}

impl Report {
    pub fn add(
        &mut self,
        rules: &Rules<'_>,
        ports: &[Port],
        outputs: &[(String, Tensor)],
        tensors: Option<&[(String, Tensor)]>,
        span: Option<[f64; 2]>,
    ) -> Result<()> {
        let summarize = |named: &[(String, Tensor)]| -> Result<Vec<_>> {
            named.iter().map(|(name, tensor)| Summary::new(name, tensor)).collect()
        };
        // Each value is a float, perhaps with a sum and a mean, and with a rank or a class.
        let values = outputs.iter().map(|(_, tensor)| tensor.len()).fold(0, usize::saturating_add);
        tensorite::io::afford(values, if span.is_some() { 32 } else { 20 })?;
        let reals: Vec<_> = outputs.iter().map(|(_, tensor)| reals(tensor)).collect::<Result<_, _>>()?;
        let shapes = || outputs.iter().map(|(_, tensor)| tensor.shape());
        let ports = &with_output_labels(ports, outputs)?;
        let findings = rules.interpret(ports, shapes().zip(reals.iter().map(Vec::as_slice)))?;
        self.windows.push(Window {
            span,
            findings,
            outputs: summarize(outputs)?,
            tensors: tensors.map(summarize).transpose()?,
        });
        if span.is_some() {
            self.sums.resize_with(reals.len(), || None);
            for (sum, values) in self.sums.iter_mut().zip(&reals) {
                let earlier = if self.windows.len() == 1 { Some(vec![0.0; values.len()]) } else { sum.take() };
                let earlier = earlier.filter(|earlier| earlier.len() == values.len());
                *sum = earlier.map(|earlier| earlier.iter().zip(values).map(|(a, b)| a + b).collect());
            }
            let mean =
                |sum: &Option<Vec<f32>>| sum.iter().flatten().map(|sum| sum / self.windows.len() as f32).collect();
            let means: Vec<Vec<f32>> = self.sums.iter().map(mean).collect();
            self.overall = rules.interpret(ports, shapes().zip(means.iter().map(Vec::as_slice)))?;
            self.overall.retain(|finding| matches!(finding, Finding::Classes { .. }));
        }
        Ok(())
    }

    /// What the one run found or, for sound, what all windows found together.
    pub fn findings(&self) -> &[Finding] {
        if let [only] = &self.windows[..] { &only.findings } else { &self.overall }
    }

    /// What each window found.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.windows.iter().flat_map(|window| &window.findings)
    }

    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        if let [only] = &self.windows[..] {
            return only.print(out, 0);
        }
        self.overall.iter().try_for_each(|finding| print_finding(out, 0, finding, self.overall.len() > 1))?;
        for window in &self.windows {
            let [start, end] = window.span.unwrap_or_default();
            line(out, format_args!("{start:.2} to {end:.2} s:"))?;
            window.print(out, 2)?;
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
    let scored = |class: &Class| vec![class.name(), format!("{:.3}", class.score)];
    let rows: Vec<_> = match finding {
        Finding::Classes { top, .. } => top.iter().map(scored).collect(),
        Finding::Detections { found, .. } if found.is_empty() => vec![vec!["nothing scored above --threshold".into()]],
        Finding::Detections { found, unit, .. } => {
            let digits = if *unit == "pixels" { 0 } else { 3 };
            let place = |[left, top, right, bottom]: [f32; 4]| {
                [format!("x {left:.digits$} to {right:.digits$}"), format!("y {top:.digits$} to {bottom:.digits$}")]
            };
            found.iter().map(|(class, edges)| [scored(class), place(*edges).into()].concat()).collect()
        }
        Finding::Mask { shares, .. } => shares
            .iter()
            .map(|class| vec![class.name(), format!("{:.1}% of the picture", class.score * 100.0)])
            .collect(),
    };
    table(out, indent, "<><<", &rows)
}
