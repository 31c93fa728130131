//! From a model's outputs to files.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tensorite::io::{self, Format, StoredTensor, TensorFile};
use tensorite::{Buffer, ByteOrder, CastMode, DType, Tensor, TensorView};

use crate::runner::Runner;
use crate::terminal::note;

pub type Outputs = Vec<(String, Tensor)>;

/// Fails if writing `path` would replace a model or a shard, be it of `source` or of another.
pub fn protect(path: &Path, format: Option<Format>, source: &Path) -> Result<()> {
    io::protect_models(path, format, Some(source)).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a text file in one step.
pub fn write_text(path: &Path, fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    io::write_atomically(path, |file| fill(file)).with_context(|| format!("cannot write {}", path.display()))
}

/// The name that the graph gives a tensor, or else one from its index.
pub fn tensor_name(index: usize, view: &TensorView<'_>) -> String {
    if view.name().is_empty() { format!("tensor_{index}") } else { view.name().into() }
}

/// Every tensor that the last run computed, by the name that the graph gives it.
pub fn all_tensors(runner: &Runner) -> Result<Outputs> {
    let named = |(index, view): (usize, TensorView<'_>)| Ok((tensor_name(index, &view), view.to_tensor()?));
    runner.interpreter.tensors().map(named).collect()
}

/// The outputs, under the names and at the positions that they have without `--all-tensors`, and then the rest.
pub fn with_all_tensors(runner: &Runner, mut outputs: Outputs, all: Outputs) -> Outputs {
    let is_there = |index, name: &str| runner.outputs.iter().any(|port| port.info.index == index && port.name == name);
    let indexed = runner.interpreter.tensors().map(|(index, _)| index).zip(all);
    outputs.extend(indexed.filter(|(index, (name, _))| !is_there(*index, name)).map(|(_, named)| named));
    outputs
}

/// Writes the outputs of one run, or of each window of a sound.
pub fn save(path: &Path, runs: &[Outputs]) -> Result<()> {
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
