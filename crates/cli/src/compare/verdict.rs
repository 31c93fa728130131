//! Each layer's error, and where it first grows.

use std::collections::HashMap;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Comparison, Difference, Layer};
use crate::statistics::number;
use crate::terminal::{line, short, table};

pub struct Row {
    reference: Layer,
    pub layer: Layer,
    is_by_name: bool,
    pub difference: Difference,
    /// The largest relative error among what its op reads.
    inherited: f64,
}

pub struct Verdict {
    /// In B's order.
    pub rows: Vec<Row>,
    pub tolerance: f64,
    /// The first row past the tolerance that doubles the error, or else the first past it at all.
    pub first: Option<usize>,
    /// Among those past it, the row that adds most.
    largest: Option<usize>,
    /// How many layers of A and of B have no partner.
    unmatched: [usize; 2],
    runs: usize,
}

/// Three digits, with an exponent only where it is shorter.
pub fn figure(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        0.001..1000.0 => format!("{value:.*}", (2.0 - value.log10().floor()) as usize),
        _ => format!("{value:.2e}"),
    }
}

impl Row {
    pub fn place(&self) -> String {
        self.layer.op.map_or("input".into(), |op| format!("op {op}, {}", self.layer.kind))
    }

    /// The error in levels of the quantized side.
    fn steps(&self) -> Option<f64> {
        self.layer.step.or(self.reference.step).map(|step| self.difference.rms() / step)
    }

    fn to_json(&self) -> Value {
        let (Row { reference, layer, difference, .. }, real) = (self, |value: f64| number(value.into()));
        json!({
            "index": layer.op, "op": layer.kind, "name": layer.name, "shape": layer.shape, "output": layer.output,
            "reference": {"index": reference.op, "op": reference.kind, "name": reference.name},
            "matched_by": if self.is_by_name { "name" } else { "place" },
            "max_error": real(difference.largest), "rms_error": real(difference.rms()),
            "relative_error": real(difference.relative()), "inherited_error": real(self.inherited),
            "steps": self.steps().map(real),
        })
    }
}

impl Verdict {
    pub fn new(Comparison { layers, pairs }: &Comparison, tolerance: f64, runs: usize) -> Result<Verdict> {
        let (mut rows, mut errors, mut waiting) = (Vec::new(), HashMap::new(), pairs.iter().peekable());
        for (position, layer) in layers[1].iter().enumerate() {
            let inherited = layer.sources.iter().filter_map(|source| errors.get(source).copied()).fold(0.0, f64::max);
            let pair = waiting.next_if(|(pair, _)| pair.layers[1] == position);
            errors.insert(layer.tensor, pair.map_or(inherited, |(_, difference)| difference.relative()));
            rows.extend(pair.map(|&(pair, difference)| {
                let (reference, layer) = (layers[0][pair.layers[0]].clone(), layer.clone());
                Row { reference, layer, is_by_name: pair.is_by_name, difference, inherited }
            }));
        }
        ensure!(
            rows.iter().any(|row| row.layer.op.is_some()),
            "no tensor of B has the name or the shape of one of A's"
        );
        let past = || (0..rows.len()).filter(|&at| rows[at].difference.relative() > tolerance);
        let added = |at: usize| (rows[at].difference.relative() - rows[at].inherited).max(0.0);
        let first = past().find(|&at| added(at) >= rows[at].inherited).or(past().next());
        let largest = past().rev().max_by(|&a, &b| added(a).total_cmp(&added(b)));
        let unmatched = [0, 1].map(|side| layers[side].len() - rows.len());
        Ok(Verdict { rows, tolerance, first, largest, unmatched, runs })
    }

    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_quantized = self.rows.iter().any(|row| row.steps().is_some());
        let heading = [
            "",
            "#",
            "op",
            "shape",
            "max error",
            "RMS error",
            "relative",
            if is_quantized { "steps" } else { "" },
            "tensor",
        ];
        let cells = |(at, row @ Row { layer, difference, .. }): (usize, &Row)| {
            let mark = if [self.first, self.largest].contains(&Some(at)) { ">" } else { "" };
            let errors = [difference.largest, difference.rms(), difference.relative()].map(figure);
            let start = [
                mark.into(),
                layer.op.map(|op| op.to_string()).unwrap_or_default(),
                layer.kind.clone(),
                format!("{:?}", layer.shape),
            ];
            let name = if row.is_by_name {
                short(&layer.name)
            } else {
                format!("{} ~ {}", short(&layer.name), short(&row.reference.name))
            };
            [&start[..], &errors, &[row.steps().map(figure).unwrap_or_default(), name]].concat()
        };
        let rows: Vec<_> =
            [heading.map(String::from).into()].into_iter().chain(self.rows.iter().enumerate().map(cells)).collect();
        table(out, 0, "<><<>>>><", &rows)?;

        let (by_name, [only_a, only_b]) = (self.rows.iter().filter(|row| row.is_by_name).count(), self.unmatched);
        let (by_place, runs) = (self.rows.len() - by_name, self.runs);
        line(out, "")?;
        line(
            out,
            format_args!(
                "matched {by_name} by name and {by_place} by place (~); only in A: {only_a}; only in B: {only_b}; runs: {runs}"
            ),
        )?;
        for row in self.rows.iter().filter(|row| row.layer.output.is_some()) {
            let (name, Row { difference, .. }) = (row.layer.output.as_deref().unwrap_or_default(), row);
            line(
                out,
                format_args!(
                    "output {name:?}: relative error {}, at most {} apart",
                    figure(difference.relative()),
                    figure(difference.largest)
                ),
            )?;
        }
        let growth = |at: usize| {
            let row = &self.rows[at];
            format!(
                "{} ({:?}), from {} to {}",
                row.place(),
                short(&row.layer.name),
                figure(row.inherited),
                figure(row.difference.relative())
            )
        };
        let Some(first) = self.first else {
            return line(out, format_args!("no layer's relative error passes {}", self.tolerance));
        };
        line(out, format_args!("with a tolerance of {}, the error first grows at {}", self.tolerance, growth(first)))?;
        let largest = self.largest.filter(|&largest| largest != first);
        largest.map_or(Ok(()), |largest| line(out, format_args!("it grows most at {}", growth(largest))))
    }

    pub fn to_json(&self) -> Value {
        let row = |at: Option<usize>| at.map(|at| self.rows[at].to_json());
        json!({
            "tolerance": self.tolerance, "runs": self.runs, "only_in_a": self.unmatched[0], "only_in_b": self.unmatched[1],
            "first_growth": row(self.first), "largest_growth": row(self.largest),
            "layers": self.rows.iter().map(Row::to_json).collect::<Value>(),
        })
    }
}
