//! What `inspect` says about a bundle in which no model is the main one.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use tensorite::{Bundle, Model, Section, SectionKind, TensorInfo};

use super::model::{ports_json, section_bytes};
use super::shape_text;
use crate::terminal::{self, line, scaled};

/// Whether it takes `--part` to choose among these sections.
pub fn has_several_models(sections: &[Section]) -> bool {
    sections.iter().filter(|section| section.kind == SectionKind::Model && section.name.ends_with(".tflite")).count()
        > 1
}

/// Lists each model with its inputs and outputs. One that does not load gives its error.
pub fn list(mut bundle: Bundle, as_json: bool, out: &mut dyn Write) -> Result<()> {
    let sections: Vec<_> =
        bundle.sections().iter().filter(|section| section.kind == SectionKind::Model).cloned().collect();
    let models = sections.iter().map(|section| (section, bundle.model(section)));
    if as_json {
        let entry = |(section, model): (&Section, tensorite::Result<Model>)| {
            let mut entry = json!({"name": section.name, "bytes": section_bytes(section)});
            match model {
                Ok(model) => {
                    [entry["inputs"], entry["outputs"]] =
                        [model.inputs(), model.outputs()].map(|it| ports_json(None, it, &[]))
                }
                Err(error) => entry["error"] = error.to_string().into(),
            }
            entry
        };
        return Ok(terminal::json(out, &json!({"format": "task", "models": models.map(entry).collect::<Value>()}))?);
    }
    line(out, format_args!("a bundle of {} models; --part NAME picks one", sections.len()))?;
    for (section, model) in models {
        line(out, format_args!("{}  {}", section.name, scaled(section_bytes(section), "B")))?;
        let port = |role, info: &TensorInfo| {
            format!("{role}  {}  {} {}", info.name, info.dtype.map_or("?", |it| it.name()), shape_text(info))
        };
        let lines = model.map_or_else(
            |error| vec![error.to_string()],
            |model| {
                model
                    .inputs()
                    .iter()
                    .map(|it| port("input ", it))
                    .chain(model.outputs().iter().map(|it| port("output", it)))
                    .collect()
            },
        );
        lines.iter().try_for_each(|text| line(out, format_args!("  {text}")))?;
    }
    Ok(())
}
