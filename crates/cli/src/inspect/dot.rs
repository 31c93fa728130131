//! A model's graph in Graphviz's language.

use std::io::{self, Write};

use super::graph::{Subgraph, attributes};
use super::quantization_text;
use crate::terminal::plain;

/// Lines of text as one string, set flush left. Nothing in them acts as an escape, a quote or an entity.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    const LONGEST: usize = 100;
    let escape = |line: String| {
        let line: String = plain(line).chars().take(LONGEST).collect();
        line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l"
    };
    format!("\"{}\"", lines.into_iter().filter(|line| !line.is_empty()).take(LONGEST).map(escape).collect::<String>())
}

/// Ops are boxes that list their constants, and the other tensors are arrows.
pub fn write(out: &mut dyn Write, subgraphs: &[Subgraph]) -> io::Result<()> {
    writeln!(
        out,
        "digraph model {{\n  node [shape=box, fontname=Helvetica, fontsize=11]\n  edge [fontname=Helvetica, fontsize=9]"
    )?;
    for Subgraph { index, ops, tensors, inputs, outputs } in subgraphs {
        writeln!(out, "  subgraph cluster_{index} {{\n    label=\"subgraph {index}\"")?;
        let mut makers = vec![None; tensors.len()];
        let port = |at: usize| format!("[style=\"rounded,filled\", label={}]", label([tensors[at].info.name.clone()]));
        for &at in inputs {
            writeln!(out, "    {} {}", makers[at].insert(format!("input_{index}_{at}")), port(at))?;
        }
        let mut arrows = Vec::new();
        for (position, op) in ops.iter().enumerate() {
            let node = format!("op_{index}_{position}");
            let constants = op.inputs.iter().map(|&at| &tensors[at]).filter(|it| it.is_constant).map(|it| it.summary());
            writeln!(
                out,
                "    {node} [label={}]",
                label([format!("{position} {}", op.name)].into_iter().chain(attributes(op)).chain(constants))
            )?;
            arrows.extend(op.inputs.iter().map(|&at| (at, node.clone())));
            op.outputs.iter().for_each(|&at| makers[at] = Some(node.clone()));
        }
        for &at in outputs {
            writeln!(out, "    output_{index}_{at} {}", port(at))?;
            arrows.push((at, format!("output_{index}_{at}")));
        }
        for (maker, tensor, reader) in
            arrows.iter().filter_map(|(at, reader)| Some((makers[*at].as_ref()?, &tensors[*at], reader)))
        {
            let text = label([tensor.ty(), quantization_text(tensor.info.quantization.as_ref())]);
            writeln!(out, "    {maker} -> {reader} [label={text}]")?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}
