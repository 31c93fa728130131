//! `tensorite run`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tensorite_media::{Decoding, LabelFile, Mean, Rules};

use crate::args::{MeaningArgs, RunArgs, Usage};
use crate::inputs::{self, Input};
use crate::outputs::{Outputs, all_tensors, save, with_all_tensors};
use crate::report::Report;
use crate::runner::Runner;
use crate::source::Source;
use crate::sources;
use crate::targets::{self, Targets};
use crate::terminal::{self, line, note, tell};

pub fn run(args: &RunArgs, out: &mut dyn Write) -> Result<()> {
    targets::check(args)?;
    let MeaningArgs { labels, top, threshold, iou, activation, decode, keypoints } = &args.meaning;
    let labels = labels.as_deref().map(read_labels).transpose()?;
    let rules = Rules {
        labels: labels.as_ref(),
        top: top.map(|top| top as usize),
        threshold: *threshold,
        overlap: *iou,
        activation: *activation,
        decoding: *decode,
        keypoints: keypoints.as_ref(),
        ..Rules::default()
    };
    let mut runner = Runner::load(&args.model, &args.feed, args.all_tensors)?;
    if let Some(fit) = decode.and_then(Decoding::fit) {
        runner.inputs.iter_mut().for_each(|port| port.fit = fit);
    }
    let sources = sources::assign(&runner.inputs, &args.feed)?;
    if let Some((_, port)) = runner.inputs.iter().enumerate().find(|&(at, _)| !sources.is_given(at) && !args.zeros) {
        let (name, shape, dtype) = (&port.name, &port.info.shape, port.dtype());
        bail!("input {name:?} ({dtype} {shape:?}) was not given; name a file for it, or add --zeros");
    }
    sources::check_flags(&args.feed, &sources.kinds(&runner.inputs), false)?;
    let mut runs = sources.sets().zip(targets::plan(args, &sources)?);
    let Some(batch) = &sources.batch else {
        return runs.try_for_each(|(set, targets)| {
            let report = run_once(&mut runner, &set, &targets, args, rules)?;
            Ok(if args.json { terminal::json(out, &report.to_json()) } else { report.print(out, 0) }?)
        });
    };

    let (bar, mut failures) = (terminal::progress(batch.files.len() as u64), 0);
    for ((set, targets), (file, _)) in runs.zip(&batch.files) {
        runner.interpreter.reset()?;
        let outcome = run_once(&mut runner, &set, &targets, args, rules);
        failures += usize::from(outcome.is_err());
        bar.suspend(|| print_one_of_many(out, file, outcome, args.json || batch.has_folder))?;
        bar.inc(1);
    }
    ensure!(failures == 0, "{failures} of {} files failed", batch.files.len());
    Ok(())
}

fn print_one_of_many(
    out: &mut dyn Write,
    file: &Source,
    outcome: Result<Report>,
    as_json: bool,
) -> std::io::Result<()> {
    if as_json {
        let mut object = outcome.map_or_else(|error| json!({"error": format!("{error:#}")}), |report| report.to_json());
        object.as_object_mut().map(|object| object.shift_insert(0, "file".into(), file.path.to_string_lossy().into()));
        return terminal::json(out, &object);
    }
    line(out, format_args!("{file}:"))?;
    outcome.map_err(|error| tell("error", format_args!("{error:#}"))).map_or(Ok(()), |report| report.print(out, 2))
}

/// Runs on one set of files: once, or once for each window of sound.
fn run_once(
    runner: &mut Runner,
    sources: &[Option<Source>],
    targets: &Targets,
    args: &RunArgs,
    rules: Rules<'_>,
) -> Result<Report> {
    let mut loaded: Vec<(usize, &Source, Input)> = Vec::new();
    for (position, source) in sources.iter().enumerate().filter_map(|(at, source)| Some((at, source.as_ref()?))) {
        loaded.push((position, source, inputs::load(&runner.inputs[position], source, &args.feed)?));
    }
    let picture = loaded.iter().map(|(_, _, input)| input).find(|input| input.frame().is_some());
    ensure!(targets.drawing.is_none() || picture.is_some(), Usage("--draw needs a picture among the inputs".into()));

    let (mut report, mut mean, mut runs) = (Report::default(), Mean::default(), Vec::new());
    let windows = loaded.iter().map(|(_, _, input)| input.windows()).fold(1, usize::max);
    for window in 0..windows {
        let mut span = None;
        for (position, source, input) in &loaded {
            span = span.or(inputs::feed(runner, *position, source, input, window)?);
        }
        runner.run()?;
        let tensors = runner.interpreter.outputs()?;
        let rules = Rules { picture: picture.and_then(Input::frame), is_sound: span.is_some(), ..rules };
        let reading = rules.interpret(&runner.outputs, &tensors, span.map(|_| &mut mean))?;
        reading.notes.iter().for_each(note);
        let outputs: Outputs = runner.outputs.iter().map(|port| port.name.clone()).zip(tensors).collect();
        let all = args.all_tensors.then(|| all_tensors(runner)).transpose()?;
        report.add(reading.findings, &outputs, all.as_deref(), span)?;
        if targets.output.is_some() {
            runs.push(with_all_tensors(runner, outputs, all.unwrap_or_default()));
        }
    }
    report.overall = mean.findings(windows, rules.top);
    if let Some(path) = &targets.output {
        targets::prepare(path, args.output.as_deref(), &args.model)?;
        save(path, &runs)?;
    }
    #[cfg(feature = "media")]
    if let (Some(path), Some(Input::Picture(picture))) = (&targets.drawing, picture) {
        let drawing = tensorite_media::files::draw(&picture.original, report.findings())?;
        targets::prepare(path, args.draw.as_deref(), &args.model)?;
        tensorite_media::files::save_drawing(path, &drawing)?;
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
