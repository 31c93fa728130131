//! `tensorite inspect`.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use tensorite::io::TensorFile;
use tensorite::{Model, ModelFormat, Quantization, Signature, TensorInfo, TensorMetadata};

use crate::args::InspectArgs;
use crate::statistics::Statistics;
use crate::terminal::{self, line, progress, scaled, table};
use crate::watchdog::guard;

pub fn inspect(args: &InspectArgs, out: &mut dyn Write) -> Result<()> {
    let (options, limits) = (args.reading.options(), &args.reading.limits);
    args.reading.check(&args.file)?;
    if args.weights || !args.reading.is_model(&args.file) {
        let file = guard(limits.timeout(), || Ok(TensorFile::open_with(&args.file, &options)?))?;
        args.reading.check_types(&file)?;
        return tensors(&file, args.json, out);
    }
    let model = guard(limits.timeout(), || Ok(Model::load_with(&args.file, &limits.for_models())?))?;
    // Counting plans the model, which can fail where reading it did not.
    let work = guard(limits.timeout(), || Ok(model.unsupported_ops().is_empty().then(|| model.multiply_adds())))?;
    let (multiply_adds, problem) =
        (work.clone().and_then(Result::ok), work.and_then(Result::err).map(|error| error.to_string()));
    let facts = Facts { model, multiply_adds, problem };
    Ok(if args.json { terminal::json(out, &facts.to_json()) } else { facts.print(out) }?)
}

fn quantization_json(quantization: &Quantization) -> Value {
    json!({"scales": quantization.scales(), "zero_points": quantization.zero_points(), "axis": quantization.axis()})
}

fn quantization_text(quantization: Option<&Quantization>) -> String {
    let Some(quantization) = quantization else { return String::new() };
    match (quantization.scales(), quantization.zero_points()) {
        ([scale], [zero_point]) => format!("scale {scale}, zero point {zero_point}"),
        (scales, _) => format!("{} scales along axis {}", scales.len(), quantization.axis().unwrap_or(0)),
    }
}

fn tensors(file: &TensorFile, as_json: bool, out: &mut dyn Write) -> Result<()> {
    let elements = file.tensors.iter().map(|tensor| tensor.len() as u64).sum();
    let (bar, mut measured) = (progress(elements), Vec::new());
    for tensor in &file.tensors {
        let mut statistics = Statistics::default();
        for piece in tensor.pieces() {
            let piece = piece?;
            statistics.add(&piece)?;
            bar.inc(piece.len() as u64);
        }
        measured.push((tensor, statistics));
    }
    drop(bar);
    if as_json {
        let entries = measured.iter().map(|(tensor, statistics)| {
            let mut entry = json!({"name": tensor.name(), "dtype": tensor.dtype().name(), "shape": tensor.shape()});
            statistics.add_to(&mut entry);
            if let Some(quantization) = tensor.quantization() {
                entry["quantization"] = quantization_json(quantization);
            }
            entry
        });
        let metadata: Value = file.metadata.iter().cloned().collect();
        return Ok(terminal::json(out, &json!({"tensors": entries.collect::<Value>(), "metadata": metadata}))?);
    }
    let named = if file.tensors.iter().any(|tensor| !tensor.name().is_empty()) { "name" } else { "" };
    let mut rows = vec![[named, "type", "shape", "min", "max", "mean", "NaN"].map(String::from).to_vec()];
    for (tensor, statistics) in &measured {
        let start = [tensor.name().into(), tensor.dtype().to_string(), format!("{:?}", tensor.shape())];
        rows.push(
            [&start[..], &statistics.cells(), &[statistics.nan.to_string(), quantization_text(tensor.quantization())]]
                .concat(),
        );
    }
    table(out, 0, "<<<>>>><", &rows)?;
    if file.tensors.len() > 1 {
        line(out, format_args!("{} tensors, {} elements", file.tensors.len(), scaled(elements, "")))?;
    }
    Ok(file.metadata.iter().try_for_each(|(key, value)| line(out, format_args!("{key}: {value}")))?)
}

struct Facts {
    model: Model,
    multiply_adds: Option<u64>,
    /// Why the model cannot be planned at its default shapes.
    problem: Option<String>,
}

fn shape_text(info: &TensorInfo) -> String {
    let Some(sizes) = &info.shape_signature else { return "[...]".into() };
    let sizes: Vec<_> = sizes.iter().map(|size| size.map_or("?".into(), |size| size.to_string())).collect();
    format!("[{}]", sizes.join(", "))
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

fn print_ports(
    out: &mut dyn Write,
    title: &str,
    infos: &[TensorInfo],
    metadata: &[TensorMetadata],
) -> std::io::Result<()> {
    line(out, format_args!("{title}:"))?;
    for (position, info) in infos.iter().enumerate() {
        let dtype = info.dtype.map_or("?", |dtype| dtype.name());
        let quantization = quantization_text(info.quantization.as_ref());
        line(out, format_args!("  {}  {dtype} {}  {quantization}", info.name, shape_text(info)))?;
        if let Some(text) = metadata.get(position).map(metadata_text).filter(|text| !text.is_empty()) {
            line(out, format_args!("    {text}"))?;
        }
    }
    Ok(())
}

fn ports_json(names: Option<&[String]>, infos: &[TensorInfo], metadata: &[TensorMetadata]) -> Value {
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
            ("version", &own.version),
            ("author", &own.author),
            ("license", &own.license),
        ];
        [("format", format)]
            .into_iter()
            .chain(notes.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?))))
    }

    /// The elements of all constants, and their bytes.
    fn weights(&self) -> (u64, u64) {
        let weights = self.model.weights();
        let data = || weights.iter().filter_map(|(_, tensor)| tensor.buffer().ok());
        (data().map(|data| data.len() as u64).sum(), data().map(|data| data.as_bytes().len() as u64).sum())
    }

    fn print(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let model = &self.model;
        self.about().try_for_each(|(key, text)| line(out, format_args!("{key}: {text}")))?;
        print_ports(out, "inputs", model.inputs(), &model.metadata().inputs)?;
        print_ports(out, "outputs", model.outputs(), &model.metadata().outputs)?;
        for signature in model.signatures() {
            let (inputs, outputs) = (signature.input_names().join(", "), signature.output_names().join(", "));
            line(out, format_args!("signature {}: ({inputs}) -> ({outputs})", signature.name()))?;
        }
        let mut counts: Vec<_> = model.op_counts().into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        line(out, format_args!("ops: {}", counts.iter().map(|(_, count)| count).sum::<usize>()))?;
        table(out, 2, "><", &counts.iter().map(|&(op, count)| vec![count.to_string(), op.into()]).collect::<Vec<_>>())?;
        let (elements, bytes) = self.weights();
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

    fn to_json(&self) -> Value {
        let (model, (elements, bytes)) = (&self.model, self.weights());
        let signature = |entry: &Signature| {
            let inputs = ports_json(Some(entry.input_names()), entry.inputs(), &[]);
            json!({"name": entry.name(), "inputs": inputs, "outputs": ports_json(Some(entry.output_names()), entry.outputs(), &[])})
        };
        let rest = [
            ("inputs", ports_json(None, model.inputs(), &model.metadata().inputs)),
            ("outputs", ports_json(None, model.outputs(), &model.metadata().outputs)),
            ("signatures", model.signatures().iter().map(signature).collect()),
            ("ops", model.op_counts().into_iter().collect()),
            ("weights", json!({"elements": elements, "bytes": bytes})),
            ("multiply_adds", self.multiply_adds.into()),
            ("planning_error", self.problem.clone().into()),
            ("unsupported_ops", model.unsupported_ops().into()),
        ];
        self.about().map(|(key, text)| (key, text.into())).chain(rest).collect()
    }
}
