//! `tensorite inspect`.

mod bundle;
mod dot;
mod graph;
mod model;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tensorite::io::{Budget, TensorFile};
use tensorite::{Bundle, Interpreter, InterpreterOptions, Model, Quantization, Signature, TensorInfo};

use self::model::Facts;
use crate::args::{InspectArgs, Usage};
use crate::gpu;
use crate::outputs::{protect, write_text};
use crate::statistics::Statistics;
use crate::terminal::{self, line, progress, scaled, table};
use crate::watchdog::guard;

pub fn inspect(args: &InspectArgs, out: &mut dyn Write) -> Result<()> {
    let (options, limits) = (args.reading.options(), &args.reading.loading);
    args.reading.check(&args.file)?;
    let is_about_one_model = args.signature.is_some() || args.graph || args.dot.is_some();
    if args.weights || !args.reading.is_model(&args.file) {
        ensure!(!is_about_one_model, Usage("--signature, --graph and --dot need a model".into()));
        let file = guard(limits.timeout(), || args.reading.open(&args.file, &options))?;
        args.reading.check_types(&file)?;
        return tensors(&file, args.json, out);
    }
    let sections = match Bundle::open(&args.file, &limits.for_models())? {
        Some(found) if limits.part.is_none() && !is_about_one_model && bundle::has_several_models(found.sections()) => {
            return guard(limits.timeout(), || bundle::list(found, args.json, out));
        }
        found => found.map_or(Vec::new(), |found| found.sections().to_vec()),
    };
    let model = guard(limits.timeout(), || Ok(Model::load_with(&args.file, &limits.for_models())?))?;
    let entry = args.signature.as_deref().map(|name| model.signature(name).cloned()).transpose()?;
    if args.graph || args.dot.is_some() {
        return Budget::new(limits.max_memory).within(|| show_graph(args, &model, entry.as_ref(), out));
    }
    let count = || {
        let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().threads(1))?;
        interpreter.select_signature(args.signature.as_deref())?;
        interpreter.allocate().map(|()| (interpreter.multiply_adds(), interpreter.gpu_usage()))
    };
    // Counting plans the model, which can fail where reading it did not.
    let work = guard(limits.timeout(), || Ok(model.unsupported_ops().is_empty().then(count)))?;
    let (counted, problem) =
        (work.clone().and_then(Result::ok), work.and_then(Result::err).map(|error| error.to_string()));
    let (multiply_adds, usage) = counted.unzip();
    let (facts, usage) = (Facts { model, entry, sections, multiply_adds, problem }, usage.flatten());
    if args.json {
        let mut object = facts.to_json();
        usage.iter().for_each(|usage| gpu::add_json(&mut object, usage));
        return Ok(terminal::json(out, &object)?);
    }
    facts.print(out)?;
    Ok(usage.map_or(Ok(()), |usage| gpu::print(out, &usage))?)
}

fn show_graph(args: &InspectArgs, model: &Model, entry: Option<&Signature>, out: &mut dyn Write) -> Result<()> {
    let subgraphs = guard(args.reading.loading.timeout(), || Ok(graph::subgraphs(model, entry)))?;
    match &args.dot {
        Some(path) if path == Path::new("-") => {
            ensure!(!args.json, Usage("--dot - and --json cannot both have standard output".into()));
            Ok(dot::write(out, &subgraphs)?)
        }
        dot => {
            if let Some(path) = dot {
                protect(path, None, &args.file)?;
                write_text(path, |file| dot::write(file, &subgraphs))?;
            }
            match (args.json, args.graph) {
                (true, _) => Ok(terminal::json(out, &graph::to_json(&subgraphs)?)?),
                (_, true) => Ok(graph::print(out, &subgraphs)?),
                _ => Ok(()),
            }
        }
    }
}

fn shape_text(info: &TensorInfo) -> String {
    let Some(sizes) = &info.shape_signature else { return "[...]".into() };
    let sizes: Vec<_> = sizes.iter().map(|size| size.map_or("?".into(), |size| size.to_string())).collect();
    format!("[{}]", sizes.join(", "))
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
