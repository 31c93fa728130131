//! `tensorite run`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tensorite::io::{Format, StoredTensor, TensorFile};
use tensorite::{Buffer, ByteOrder, CastMode, DType, Tensor};

use crate::args::{RunArgs, Usage};
use crate::inputs::{self, Input, Source};
use crate::labels::LabelFile;
use crate::report::{Report, Rules};
use crate::runner::Runner;
use crate::terminal::{self, note};

type Outputs = Vec<(String, Tensor)>;

pub fn run(args: &RunArgs, out: &mut dyn Write) -> Result<()> {
    if args.output.as_ref().is_some_and(|path| Format::of_path(path).is_none()) {
        bail!(Usage("--output must name a tensor file, such as OUT.npz or OUT.safetensors".into()));
    }
    let labels = args.labels.as_deref().map(LabelFile::read).transpose()?;
    let mut runner = Runner::load(&args.model, args.all_tensors)?;
    let mut sources = inputs::assign(&runner.inputs, &args.model)?;
    if let Some((port, _)) = runner.inputs.iter().zip(&sources).find(|(_, source)| source.is_none() && !args.zeros) {
        let (name, shape, dtype) = (&port.name, &port.info.shape, port.info.dtype.unwrap_or(DType::F32));
        bail!("input {name:?} ({dtype} {shape:?}) was not given; name a file for it, or add --zeros");
    }
    let is_folder = |source: &Option<Source>| source.as_ref().is_some_and(|source| source.path.is_dir());
    let Some(position) = sources.iter().position(is_folder) else {
        let report = run_once(&mut runner, &sources, args, labels.as_ref())?;
        return Ok(if args.json { terminal::json(out, &report.to_json()) } else { report.print(out) }?);
    };
    if args.output.is_some() || args.draw.is_some() || sources[position + 1..].iter().any(is_folder) {
        bail!(Usage("a folder of inputs cannot go with another folder, --output or --draw".into()));
    }

    let (folder, mut files) = (sources[position].take().map(|source| source.path).unwrap_or_default(), Vec::new());
    list_files(&folder, &mut files).with_context(|| folder.display().to_string())?;
    ensure!(!files.is_empty(), "{} has no files", folder.display());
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
    let (top, threshold) = (args.top.map(|top| top as usize), args.threshold);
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
            runs.push(all.unwrap_or(outputs));
        }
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

fn all_tensors(runner: &Runner) -> Result<Outputs> {
    let named = |(index, view): (usize, tensorite::TensorView<'_>)| {
        let name = if view.name().is_empty() { format!("tensor_{index}") } else { view.name().into() };
        Ok((name, view.to_tensor()?))
    };
    runner.interpreter.tensors().map(named).collect()
}

fn save(path: &Path, runs: &[Outputs]) -> Result<()> {
    let is_numpy = matches!(Format::of_path(path), Some(Format::Npy | Format::Npz));
    let mut file = TensorFile::default();
    for (position, (name, first)) in runs.first().into_iter().flatten().enumerate() {
        let windows = runs.iter().filter_map(|outputs| Some(&outputs.get(position)?.1));
        let tensor = if runs.len() == 1 {
            first.clone()
        } else {
            stack(first, windows).with_context(|| format!("output {name:?}"))?
        };
        let mut stored = StoredTensor::new(name, &tensor)?;
        let dtype = tensor.dtype();
        if dtype.is_packed() || (is_numpy && matches!(dtype, DType::BF16 | DType::F8E4M3 | DType::F8E5M2)) {
            let wider = if dtype.is_packed() { DType::I8 } else { DType::F32 };
            note(format_args!("{} cannot hold {dtype}, so {name:?} is written as {wider}", path.display()));
            stored = stored.cast(wider, CastMode::Default);
        }
        file.tensors.push(stored);
    }
    Ok(file.save(path)?)
}

/// Joins the results of all windows along a new first axis.
fn stack<'a>(first: &Tensor, windows: impl Iterator<Item = &'a Tensor>) -> Result<Tensor> {
    let (mut bytes, mut shape) = (Vec::new(), [&[0], first.shape()].concat());
    for window in windows {
        ensure!(window.shape() == first.shape() && window.dtype().size().is_some(), "its windows cannot be stacked");
        bytes.extend_from_slice(window.buffer()?.as_bytes());
        shape[0] += 1;
    }
    Ok(Tensor::from_buffer(Buffer::from_bytes(first.dtype(), &bytes, ByteOrder::Little)?, &shape)?)
}
