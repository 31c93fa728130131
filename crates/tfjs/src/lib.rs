//! Imports TensorFlow.js graph and layers models.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![forbid(unsafe_code)]

mod graph;
mod json;
mod layers;
pub mod ops;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use tensorite_buffer::{DType, Limits};
use tensorite_formats::{Document, Entry, tfjs};
use tensorite_graph::{Array, Error, ErrorKind, Program, Result, Slot, bail};

pub use layers::names as layer_names;

/// Imports a model.json, under any name, with the shards beside it. `path` may also be its folder.
pub fn import(path: &Path, limits: &Limits) -> Result<Program> {
    let file = if path.is_dir() {
        find_model(path, limits).map_err(|error| error.within(path.display()))?
    } else {
        path.to_owned()
    };
    let read = || {
        let model = parse(&std::fs::read(&file)?, limits)?;
        assemble(&model.root, tfjs::read_weights(&model.root, &file).map_err(convert)?)
    };
    read().map_err(|error| error.within(file.display()))
}

/// Imports the contents of a model.json, with all its shards joined in the manifest's order.
pub fn import_from_memory(json: &[u8], weights: &[u8], limits: &Limits) -> Result<Program> {
    let model = parse(json, limits)?;
    assemble(&model.root, tfjs::decode_weights(&model.root, weights).map_err(convert)?)
}

/// The folder's model.json, or else its only JSON file that holds a model.
fn find_model(folder: &Path, limits: &Limits) -> Result<PathBuf> {
    if folder.join("model.json").is_file() {
        return Ok(folder.join("model.json"));
    }
    let mut models = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let is_json =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) && path.is_file();
        if is_json && parse(&std::fs::read(&path)?, limits).is_ok() {
            models.push(path);
        }
    }
    models.sort();
    match &models[..] {
        [] => bail!("the folder has no model.json, and no other JSON file with a TF.js model"),
        [only] => Ok(only.clone()),
        [first, second, ..] => {
            let [first, second] = [first, second].map(|path| path.file_name().unwrap_or_default());
            bail!("the folder has {} models, such as {first:?} and {second:?}; name one of them", models.len())
        }
    }
}

fn parse(bytes: &[u8], limits: &Limits) -> Result<Document> {
    let model = tfjs::parse_json(bytes, limits).map_err(convert)?;
    if !model.root["modelTopology"].is_object() {
        bail!("this JSON file is not a TF.js model: it has no \"modelTopology\"");
    }
    Ok(model)
}

fn assemble(model: &Json, entries: Vec<Entry>) -> Result<Program> {
    let mut weights = Weights::default();
    for entry in entries {
        weights.by_name.insert(entry.name.clone(), weights.all.len());
        let array = Array::new(entry.load().map_err(convert)?, entry.shape());
        weights
            .all
            .push((entry.name.clone(), array.map_err(|error| error.within(format_args!("weight {:?}", entry.name)))?));
    }
    let is_graph = model["modelTopology"].get("node").is_some();
    let program = if is_graph { graph::import(model, &weights) } else { layers::import(model, &weights) }?;
    program.verify()?;
    Ok(program)
}

/// The error of a file's reader, with its kind.
pub fn convert(error: tensorite_formats::Error) -> Error {
    let kind = match error.io_kind() {
        Some(_) => ErrorKind::Io,
        None if error.is_limit() => ErrorKind::Limit,
        None => ErrorKind::Invalid,
    };
    Error::new(kind, error)
}

/// What a slot or a step takes besides its name, in a list that is growing.
const ENTRY_BYTES: usize = 3 * size_of::<Slot>();

/// A model's weights, in the manifest's order.
#[derive(Default)]
struct Weights {
    all: Vec<(String, Array)>,
    by_name: HashMap<String, usize>,
}

impl Weights {
    fn get(&self, name: &str) -> Option<&Array> {
        self.by_name.get(name).map(|&index| &self.all[index].1)
    }
}

/// Records what a file says about a tensor's type.
fn declare(slot: &mut Slot, dtype: Option<DType>, shape: ops::OpenShape) {
    slot.dtype = dtype;
    slot.shape = shape.iter().flatten().map(|size| size.unwrap_or(1)).collect();
    slot.shape_signature = shape;
}

fn constant_slot(name: &str, array: &Array) -> Slot {
    let mut slot = Slot { name: name.to_owned(), constant: Some(array.clone().into()), ..Slot::default() };
    declare(&mut slot, Some(array.dtype()), Some(array.shape().iter().copied().map(Some).collect()));
    slot
}
