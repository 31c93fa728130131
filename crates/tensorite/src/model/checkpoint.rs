//! The `Save` and `Restore` ops of models that train, confined to one folder.

use std::path::{Path, PathBuf};

use tensorite_formats::{Entry, checkpoint};
use tensorite_graph::{bail, ensure};
use tensorite_tfjs::convert as file_error;

use super::{CustomNode, LoadOptions};
use crate::{DType, Error, Result, Tensor};

/// Supplies the two ops, unless the caller has.
pub(super) fn allow(mut options: LoadOptions, folder: PathBuf) -> LoadOptions {
    let own = std::mem::take(&mut options.import.custom_ops);
    let saved_in = folder.clone();
    options = options.custom_op("FlexSave", move |inputs: &[Tensor], _: &[u8]| save(&saved_in, inputs));
    options = options.custom_op_with("FlexRestore", move |node: &CustomNode| {
        let (folder, dtype) = (folder.clone(), node.outputs.first().and_then(|output| output.dtype));
        Ok(move |inputs: &[Tensor], _: &[u8]| restore(&folder, inputs, dtype))
    });
    options.import.custom_ops.extend(own);
    options
}

fn texts(tensor: &Tensor) -> Result<Vec<&str>> {
    tensor.buffer()?.strings()?.map(|text| str::from_utf8(text).map_err(Error::invalid)).collect()
}

/// The file that a tensor names, relative to the folder. Neither `..` nor a link may lead out of it.
fn locate(folder: &Path, name: &Tensor) -> Result<PathBuf> {
    let [name] = texts(name)?[..] else { bail!("the checkpoint's path must be one string") };
    let resolve = |path: &Path| path.canonicalize().map_err(|error| Error::from(error).within(path.display()));
    let folder = resolve(folder)?;
    let path = folder.join(name);
    let found = match (path.parent(), path.file_name()) {
        (Some(parent), Some(file)) if path.symlink_metadata().is_err() => resolve(parent)?.join(file),
        _ => resolve(&path)?,
    };
    ensure!(found.starts_with(&folder), "{name:?} is outside the folder for checkpoints, {}", folder.display());
    Ok(found)
}

fn save(folder: &Path, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    let [path, names, tensors @ ..] = inputs else { bail!("it needs a path and the tensors' names") };
    let (path, names) = (locate(folder, path)?, texts(names)?);
    ensure!(names.len() == tensors.len(), "it has {} names for {} tensors", names.len(), tensors.len());
    let entry = |(name, tensor): (&str, &Tensor)| {
        Entry::new(name, tensor.shape().to_vec(), tensor.buffer()?.clone()).map_err(file_error)
    };
    let entries = names.into_iter().zip(tensors).map(entry).collect::<Result<Vec<_>>>()?;
    checkpoint::write(&path, &entries).map_err(|error| file_error(error.within(path.display())))?;
    Ok(Vec::new())
}

fn restore(folder: &Path, inputs: &[Tensor], dtype: Option<DType>) -> Result<Vec<Tensor>> {
    let [path, name] = inputs else { bail!("it needs a path and a tensor's name") };
    let (path, [name]) = (locate(folder, path)?, &texts(name)?[..]) else { bail!("it restores one tensor") };
    let entry = checkpoint::read(&path, name).map_err(|error| file_error(error.within(path.display())))?;
    let (place, held) = (path.display(), entry.dtype());
    ensure!(
        dtype.is_none_or(|dtype| dtype == held),
        "{place}: tensor {name:?} is {held}, which the model does not take"
    );
    Ok(vec![Tensor::from_buffer(entry.load().map_err(file_error)?, entry.shape())?])
}
