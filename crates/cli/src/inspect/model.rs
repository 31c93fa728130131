//! What `inspect` says about a model.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;

use serde_json::{Value, json};
use tensorite::{Model, ModelFormat, Section, SectionKind, Signature, TensorInfo, TensorMetadata};

use super::{quantization_json, quantization_text, shape_text};
use crate::terminal::{line, scaled, table};

pub struct Facts {
    pub model: Model,
    pub entry: Option<Signature>,
    /// Empty unless the file is a bundle.
    pub sections: Vec<Section>,
    pub multiply_adds: Option<u64>,
    /// Why the model cannot be planned at its default shapes.
    pub problem: Option<String>,
}

fn section_kind(section: &Section) -> &'static str {
    match section.kind {
        SectionKind::Model => "model",
        SectionKind::SentencePiece => "SentencePiece tokenizer",
        SectionKind::HuggingFaceTokenizer => "Hugging Face tokenizer",
        SectionKind::LlmMetadata | SectionKind::TaskMetadata => "metadata",
        _ => "other",
    }
}

pub fn section_bytes(section: &Section) -> u64 {
    section.range.end - section.range.start
}

fn metadata_text(metadata: &TensorMetadata) -> String {
    let facts = [
        metadata.description.clone().or(metadata.name.clone()),
        (!metadata.labels.is_empty()).then(|| format!("{} labels", metadata.labels.len())),
        (!metadata.mean.is_empty()).then(|| format!("mean {:?}, std {:?}", metadata.mean, metadata.std)),
        metadata.sample_rate.map(|rate| format!("{rate} Hz")),
    ];
    facts.iter().flatten().map(|fact| fact.trim_end_matches('.')).collect::<Vec<_>>().join("; ")
}

/// Names that differ only in their numbers, such as a decoder's caches, as the first and the last of them.
///
/// Each comes with the position of its first. Only names that have the same `kind` are folded together.
fn folded<K: Eq + Hash>(names: &[&str], kind: impl Fn(usize) -> K) -> Vec<(usize, String)> {
    const FEWEST_FOLDED: usize = 5;
    let mut groups = HashMap::<_, Vec<usize>>::new();
    for (position, name) in names.iter().enumerate() {
        groups.entry((name.replace(|c: char| c.is_ascii_digit(), ""), kind(position))).or_default().push(position);
    }
    let mut lines = Vec::new();
    for mut group in groups.into_values() {
        if group.len() < FEWEST_FOLDED {
            lines.extend(group.into_iter().map(|position| (position, names[position].into())));
            continue;
        }
        let first = group[0];
        group.sort_by_key(|&position| (names[position].len(), names[position]));
        lines.push((first, format!("{} ... {} ({})", names[group[0]], names[group[group.len() - 1]], group.len())));
    }
    lines.sort();
    lines
}

fn names_text(names: &[String]) -> String {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    folded(&names, |_| ()).into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(", ")
}

/// The inputs or the outputs of an entry point.
struct Ports<'a> {
    /// Those in a signature, if one was asked for.
    names: Option<&'a [String]>,
    infos: &'a [TensorInfo],
    metadata: &'a [TensorMetadata],
}

impl Ports<'_> {
    fn print(&self, out: &mut dyn Write, title: &str) -> std::io::Result<()> {
        line(out, format_args!("{title}:"))?;
        let name = |(position, info): (usize, &'_ TensorInfo)| {
            self.names.map_or(info.name.clone(), |names| names[position].clone())
        };
        let names: Vec<_> = self.infos.iter().enumerate().map(name).collect();
        let about = |position: usize| {
            let info = &self.infos[position];
            let (dtype, quantization) =
                (info.dtype.map_or("?", |dtype| dtype.name()), quantization_text(info.quantization.as_ref()));
            (
                format!("{dtype} {}  {quantization}", shape_text(info)),
                self.metadata.get(position).map(metadata_text).unwrap_or_default(),
            )
        };
        for (position, name) in folded(&names.iter().map(String::as_str).collect::<Vec<_>>(), about) {
            let (ty, notes) = about(position);
            line(out, format_args!("  {name}  {ty}"))?;
            if !notes.is_empty() {
                line(out, format_args!("    {notes}"))?;
            }
        }
        Ok(())
    }
}

pub fn ports_json(names: Option<&[String]>, infos: &[TensorInfo], metadata: &[TensorMetadata]) -> Value {
    let port = |(position, info): (usize, &TensorInfo)| {
        let mut port = json!({
            "name": names.and_then(|names| names.get(position)).unwrap_or(&info.name),
            "dtype": info.dtype.map(|dtype| dtype.name()),
            "shape": info.shape,
            "shape_signature": info.shape_signature,
            "quantization": info.quantization.as_ref().map(quantization_json),
        });
        if let Some(own) = metadata.get(position) {
            port["metadata"] = json!({
                "name": own.name, "description": own.description, "labels": own.labels,
                "mean": own.mean, "std": own.std, "sample_rate": own.sample_rate, "channels": own.channels,
            });
        }
        port
    };
    infos.iter().enumerate().map(port).collect()
}

impl Facts {
    /// The format and what the metadata says of the model as a whole.
    fn about(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let own = self.model.metadata();
        let format = if self.model.format() == ModelFormat::Tflite { "tflite" } else { "tfjs" };
        let notes = [
            ("name", &own.name),
            ("description", &own.description),
            ("task", &own.task),
            ("version", &own.version),
            ("author", &own.author),
            ("license", &own.license),
        ];
        [("format", format)]
            .into_iter()
            .chain(notes.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?))))
    }

    fn ports(&self) -> [Ports<'_>; 2] {
        let (model, metadata) = (&self.model, self.model.metadata());
        match &self.entry {
            Some(entry) => [(entry.input_names(), entry.inputs()), (entry.output_names(), entry.outputs())]
                .map(|(names, infos)| Ports { names: Some(names), infos, metadata: &[] }),
            None => [(model.inputs(), &metadata.inputs), (model.outputs(), &metadata.outputs)]
                .map(|(infos, metadata)| Ports { names: None, infos, metadata }),
        }
    }

    pub fn print(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let model = &self.model;
        self.about().try_for_each(|(key, text)| line(out, format_args!("{key}: {text}")))?;
        if !self.sections.is_empty() {
            line(out, "sections:")?;
        }
        let row = |section: &Section| {
            vec![scaled(section_bytes(section), "B"), section_kind(section).into(), section.name.clone()]
        };
        table(out, 2, "><<", &self.sections.iter().map(row).collect::<Vec<_>>())?;
        self.ports().iter().zip(["inputs", "outputs"]).try_for_each(|(ports, title)| ports.print(out, title))?;
        for signature in model.signatures() {
            let (inputs, outputs) = (names_text(signature.input_names()), names_text(signature.output_names()));
            line(out, format_args!("signature {}: ({inputs}) -> ({outputs})", signature.name()))?;
        }
        let mut counts: Vec<_> = model.op_counts().into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        line(out, format_args!("ops: {}", counts.iter().map(|(_, count)| count).sum::<usize>()))?;
        table(out, 2, "><", &counts.iter().map(|&(op, count)| vec![count.to_string(), op.into()]).collect::<Vec<_>>())?;
        let composites: Vec<_> =
            model.composite_counts().iter().map(|(name, count)| format!("{count} {name}")).collect();
        if !composites.is_empty() {
            line(out, format_args!("composites: {}", composites.join(", ")))?;
        }
        let (elements, bytes) = self.model.weight_size();
        line(out, format_args!("weights: {} in {}", scaled(elements, ""), scaled(bytes, "B")))?;
        if let Some(count) = self.multiply_adds {
            line(out, format_args!("multiply-adds: {}", scaled(count, "")))?;
        }
        if let Some(problem) = &self.problem {
            line(out, format_args!("cannot run at its default input shapes: {problem}"))?;
        }
        if !model.unsupported_ops().is_empty() {
            line(out, "ops that cannot run:")?;
        }
        model.unsupported_ops().iter().try_for_each(|op| line(out, format_args!("  {op}")))
    }

    pub fn to_json(&self) -> Value {
        let (model, (elements, bytes)) = (&self.model, self.model.weight_size());
        let signature = |entry: &Signature| {
            let inputs = ports_json(Some(entry.input_names()), entry.inputs(), &[]);
            json!({"name": entry.name(), "inputs": inputs, "outputs": ports_json(Some(entry.output_names()), entry.outputs(), &[])})
        };
        let [inputs, outputs] = self.ports().map(|ports| ports_json(ports.names, ports.infos, ports.metadata));
        let section = |it: &Section| json!({"kind": section_kind(it), "name": it.name, "bytes": section_bytes(it)});
        let rest = [
            ("sections", self.sections.iter().map(section).collect()),
            ("inputs", inputs),
            ("outputs", outputs),
            ("signatures", model.signatures().iter().map(signature).collect()),
            ("ops", model.op_counts().into_iter().collect()),
            ("composites", model.composite_counts().into_iter().collect()),
            ("weights", json!({"elements": elements, "bytes": bytes})),
            ("multiply_adds", self.multiply_adds.into()),
            ("planning_error", self.problem.clone().into()),
            ("unsupported_ops", model.unsupported_ops().into()),
        ];
        self.about().map(|(key, text)| (key, text.into())).chain(rest).collect()
    }
}
