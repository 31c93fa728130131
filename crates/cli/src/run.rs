//! `tensorite run`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tensorite::DType;
use tensorite_media::{Finding, LabelFile, Rules};

use crate::args::{RunArgs, Usage};
use crate::inputs::{self, Input};
use crate::outputs::{Outputs, all_tensors, save, with_all_tensors};
use crate::report::Report;
use crate::runner::Runner;
use crate::sources::{self, Source};
use crate::terminal::{self, note};

pub fn run(args: &RunArgs, out: &mut dyn Write) -> Result<()> {
    let labels = args.labels.as_deref().map(read_labels).transpose()?;
    let mut runner = Runner::load(&args.model, args.all_tensors)?;
    let mut sources = sources::assign(&runner.inputs, &args.model)?;
    if let Some((port, _)) = runner.inputs.iter().zip(&sources).find(|(_, source)| source.is_none() && !args.zeros) {
        let (name, shape, dtype) = (&port.name, &port.info.shape, port.info.dtype.unwrap_or(DType::F32));
        bail!("input {name:?} ({dtype} {shape:?}) was not given; name a file for it, or add --zeros");
    }
    let is_folder = |source: &Option<Source>| source.as_ref().is_some_and(|source| source.path.is_dir());
    let given = runner.inputs.iter().zip(&sources).filter(|(_, source)| !is_folder(source));
    let mut kinds: Vec<_> = given.filter_map(|(port, source)| Some(source.as_ref()?.kind(port))).collect();
    let Some(position) = sources.iter().position(is_folder) else {
        sources::check_flags(&args.model, &kinds, false)?;
        let report = run_once(&mut runner, &sources, args, labels.as_ref())?;
        return Ok(if args.json { terminal::json(out, &report.to_json()) } else { report.print(out) }?);
    };
    if args.output.is_some() || args.draw.is_some() || sources[position + 1..].iter().any(is_folder) {
        bail!(Usage("a folder of inputs cannot go with another folder, --output or --draw".into()));
    }

    let (folder, mut files) = (sources[position].take().map(|source| source.path).unwrap_or_default(), Vec::new());
    list_files(&folder, &mut files).with_context(|| folder.display().to_string())?;
    ensure!(!files.is_empty(), "{} has no files", folder.display());
    kinds.extend(files.iter().map(|file| Source::file(file).kind(&runner.inputs[position])));
    sources::check_flags(&args.model, &kinds, false)?;
    let (bar, mut failures) = (terminal::progress(files.len() as u64), 0);
    for file in &files {
        sources[position] = Some(Source::file(file));
        runner.interpreter.reset()?;
        let result = run_once(&mut runner, &sources, args, labels.as_ref()).map(|report| report.to_json());
        let mut result = result.unwrap_or_else(|error| {
            failures += 1;
            json!({"error": format!("{error:#}")})
        });
        result.as_object_mut().map(|object| object.shift_insert(0, "file".into(), file.to_string_lossy().into()));
        bar.suspend(|| terminal::json(out, &result))?;
        bar.inc(1);
    }
    ensure!(failures == 0, "{failures} of {} files failed", files.len());
    Ok(())
}

/// Adds the files below `folder` in order of name, without hidden ones. Links to folders are not followed.
fn list_files(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = folder.read_dir()?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        // A folder that cannot be read is listed, so that it is reported as one bad input.
        if !entry.file_type()?.is_dir() || list_files(&entry.path(), files).is_err() {
            files.push(entry.path());
        }
    }
    Ok(())
}

/// Runs on one set of files: once, or once for each window of sound.
fn run_once(
    runner: &mut Runner,
    sources: &[Option<Source>],
    args: &RunArgs,
    labels: Option<&LabelFile>,
) -> Result<Report> {
    let mut loaded: Vec<(usize, &Source, Input)> = Vec::new();
    for (position, source) in sources.iter().enumerate().filter_map(|(at, source)| Some((at, source.as_ref()?))) {
        loaded.push((position, source, inputs::load(&runner.inputs[position], source, &args.model)?));
    }
    let picture = loaded.iter().map(|(_, _, input)| input).find(|input| input.picture_sizes().is_some());
    if args.draw.is_some() && picture.is_none() {
        bail!(Usage("--draw needs a picture among the inputs".into()));
    }
    let (top, threshold) = (args.top.map(|top| top as usize), args.threshold.unwrap_or(0.5));
    let rules = Rules { labels, top, threshold, picture: picture.and_then(Input::picture_sizes) };

    let (mut report, mut runs) = (Report::default(), Vec::new());
    for window in 0..loaded.iter().map(|(_, _, input)| input.windows()).fold(1, usize::max) {
        let mut span = None;
        for (position, source, input) in &loaded {
            span = span.or(inputs::feed(runner, *position, source, input, window)?);
        }
        runner.run()?;
        let names = runner.outputs.iter().map(|port| port.name.clone());
        let outputs: Outputs = names.zip(runner.interpreter.outputs()?).collect();
        let all = args.all_tensors.then(|| all_tensors(runner)).transpose()?;
        report.add(&rules, &runner.outputs, &outputs, all.as_deref(), span)?;
        if args.output.is_some() {
            runs.push(with_all_tensors(runner, outputs, all.unwrap_or_default()));
        }
    }
    if top.is_some() && report.all_findings().all(|finding| matches!(finding, Finding::Mask { .. })) {
        note("--top has no effect: no output holds detections, or up to 64 rows of class scores");
    }
    if args.threshold.is_some() && !report.all_findings().any(Finding::is_thresholded) {
        note("--threshold has no effect: no output holds detections or a mask of one probability");
    }
    if let Some(path) = &args.output {
        save(path, &runs)?;
    }
    #[cfg(feature = "media")]
    if let (Some(path), Some(Input::Picture(picture))) = (&args.draw, picture) {
        crate::media::draw(path, &picture.original, report.findings())?;
    }
    Ok(report)
}

fn read_labels(path: &Path) -> Result<LabelFile> {
    let (name, bytes) = (path.display().to_string(), std::fs::read(path));
    let bytes = bytes.with_context(|| name.clone())?;
    let text = tensorite::io::decode_text(&bytes)?;
    if text.contains(char::REPLACEMENT_CHARACTER) {
        note(format_args!("{name} is not UTF-8, so some letters are lost; save it as UTF-8"));
    }
    Ok(LabelFile::parse(name, &text)?)
}
