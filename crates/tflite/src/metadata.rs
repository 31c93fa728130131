//! The descriptions that a model carries, and the label files in the zip archive appended to it.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use tensorite_graph::{Metadata, Result, TensorMetadata};
use zip::ZipArchive;

use crate::file::File;
use crate::flatbuffer::Table;

/// The most bytes unpacked for one label file.
const LABELS_LIMIT: u64 = 16 << 20;

const AUDIO_PROPERTIES: u8 = 4;
const NORMALIZATION: u8 = 1;
const AXIS_LABELS: i8 = 2;
const VALUE_LABELS: i8 = 3;

/// Reads the metadata of a model whose default entry point has this many inputs and outputs.
pub fn read(file: &File, inputs: usize, outputs: usize) -> Result<Metadata> {
    let mut metadata = Metadata::default();
    let entries = file.model.tables(6)?;
    let Some(entry) = entries.iter().find(|entry| entry.bytes(0) == Ok(b"TFLITE_METADATA")) else {
        return Ok(metadata);
    };
    let root = Table::root(&file.bytes[file.data_span(entry.get(1))?])?;
    metadata.name = text(file, root, 0)?;
    metadata.description = text(file, root, 1)?;
    metadata.version = text(file, root, 2)?;
    metadata.author = text(file, root, 4)?;
    metadata.license = text(file, root, 5)?;

    let subgraph = root.tables(3)?.first().copied().unwrap_or_default();
    let mut labels = Labels { file, archive: None, unpacked: HashMap::new() };
    for (field, count, list) in [(2, inputs, &mut metadata.inputs), (3, outputs, &mut metadata.outputs)] {
        let tensors = subgraph.tables(field)?;
        if tensors.len() == count {
            *list = tensors.into_iter().map(|tensor| describe(file, tensor, &mut labels)).collect::<Result<_>>()?;
        }
    }
    Ok(metadata)
}

fn text(file: &File, table: Table, field: usize) -> Result<Option<String>> {
    Ok(Some(file.text(table, field)?).filter(|text| !text.is_empty()))
}

fn describe(file: &File, tensor: Table, labels: &mut Labels) -> Result<TensorMetadata> {
    let mut about = TensorMetadata::default();
    about.name = text(file, tensor, 0)?;
    about.description = text(file, tensor, 1)?;
    let content = tensor.table(3)?;
    if content.get::<u8>(0) == AUDIO_PROPERTIES {
        let audio = content.table(1)?;
        [about.sample_rate, about.channels] = [0, 1].map(|field| Some(audio.get(field)).filter(|&value| value > 0));
    }
    if let Some(unit) = file.tables(tensor, 4)?.iter().find(|unit| unit.get::<u8>(0) == NORMALIZATION) {
        about.mean = file.numbers(unit.table(1)?, 0)?;
        about.std = file.numbers(unit.table(1)?, 1)?;
    }
    // A model may carry ids and then names in several languages. English names read best; else take the first list.
    let mut lists = file.tables(tensor, 6)?;
    lists.retain(|list| matches!(list.get(2), AXIS_LABELS | VALUE_LABELS));
    if let Some(list) = lists.iter().find(|list| list.bytes(3) == Ok(b"en")).or(lists.first()) {
        about.labels = labels.lines(file.text(*list, 0)?)?;
    }
    Ok(about)
}

/// The label files, each unpacked once.
struct Labels<'a> {
    file: &'a File<'a>,
    /// Opened at the first need, since looking for it may read the whole file.
    archive: Option<Option<ZipArchive<Cursor<&'a [u8]>>>>,
    unpacked: HashMap<String, String>,
}

impl Labels<'_> {
    /// No lines if the archive or the file is gone: tools that rewrite models often drop it.
    fn lines(&mut self, name: String) -> Result<Vec<String>> {
        let mut unpack = |name: &String| {
            let archive = self.archive.get_or_insert_with(|| ZipArchive::new(Cursor::new(self.file.bytes)).ok());
            let mut bytes = Vec::new();
            let outcome = archive.as_mut()?.by_name(name).ok()?.take(LABELS_LIMIT).read_to_end(&mut bytes);
            self.file.spend(bytes.len()).ok().and(outcome.ok())?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let text = self.unpacked.entry(name).or_insert_with_key(|name| unpack(name).unwrap_or_default());
        self.file.spend(text.len())?;
        self.file.charge(text.lines().count(), 3 * size_of::<String>())?;
        Ok(text.trim_start_matches('\u{feff}').trim_end().lines().map(|line| line.trim().to_owned()).collect())
    }
}
