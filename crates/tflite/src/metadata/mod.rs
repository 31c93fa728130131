//! The descriptions that a model carries, and the label files in the zip archive appended to it.

mod anchors;
mod ultralytics;

use std::collections::HashMap;
use std::io::{Cursor, Read};

use tensorite_graph::{Metadata, Result, TensorMetadata};
use zip::ZipArchive;

use crate::file::File;
use crate::flatbuffer::{Field, Table, Text};
use crate::schema::{
    associated_file, audio_properties, content, metadata_entry, model, model_metadata, normalization, process_unit,
    subgraph_metadata, tensor_metadata,
};

/// The most bytes unpacked for one label file.
const LABELS_LIMIT: u64 = 16 << 20;
const RECORD_LIMIT: u64 = 1 << 20;

const AUDIO_PROPERTIES: u8 = 4;
const NORMALIZATION: u8 = 1;
const AXIS_LABELS: i8 = 2;
const VALUE_LABELS: i8 = 3;

/// Reads the metadata of a model whose default entry point has this many inputs and outputs.
pub fn read(file: &File, inputs: usize, outputs: usize) -> Metadata {
    let mut labels = Labels { file, archive: None, unpacked: HashMap::new() };
    // LiteRT runs a model whatever the state of its metadata.
    let mut metadata = read_tables(file, inputs, outputs, &mut labels).unwrap_or_default();
    if let Some(record) = labels.record() {
        ultralytics::read(&record, &mut metadata, [inputs, outputs]);
    }
    metadata
}

fn read_tables(file: &File, inputs: usize, outputs: usize, labels: &mut Labels) -> Result<Metadata> {
    let mut metadata = Metadata::default();
    let entries = file.model.tables(model::METADATA)?;
    let Some(entry) = entries.iter().find(|entry| entry.bytes(metadata_entry::NAME) == Ok(b"TFLITE_METADATA")) else {
        return Ok(metadata);
    };
    let data = file.contents.data(file.data_span(entry.get(metadata_entry::BUFFER))?)?;
    let root = Table::root(data.as_bytes())?;
    metadata.name = text(file, root, model_metadata::NAME)?;
    metadata.description = text(file, root, model_metadata::DESCRIPTION)?;
    metadata.version = text(file, root, model_metadata::VERSION)?;
    metadata.author = text(file, root, model_metadata::AUTHOR)?;
    metadata.license = text(file, root, model_metadata::LICENSE)?;

    let subgraph = root.tables(model_metadata::SUBGRAPH_METADATA)?.first().copied().unwrap_or_default();
    metadata.detector = anchors::read(file, subgraph).unwrap_or_default();
    for (field, count, list) in [
        (subgraph_metadata::INPUT_TENSOR_METADATA, inputs, &mut metadata.inputs),
        (subgraph_metadata::OUTPUT_TENSOR_METADATA, outputs, &mut metadata.outputs),
    ] {
        let tensors = subgraph.tables(field)?;
        if tensors.len() == count {
            *list = tensors.into_iter().map(|tensor| describe(file, tensor, labels)).collect::<Result<_>>()?;
        }
    }
    Ok(metadata)
}

fn text(file: &File, table: Table, field: Field<Text>) -> Result<Option<String>> {
    Ok(Some(file.text(table, field)?).filter(|text| !text.is_empty()))
}

fn describe(file: &File, tensor: Table, labels: &mut Labels) -> Result<TensorMetadata> {
    let mut about = TensorMetadata::default();
    about.name = text(file, tensor, tensor_metadata::NAME)?;
    about.description = text(file, tensor, tensor_metadata::DESCRIPTION)?;
    let content = tensor.table(tensor_metadata::CONTENT)?;
    if content.get(content::CONTENT_PROPERTIES_TYPE) == AUDIO_PROPERTIES {
        let audio = content.table(content::CONTENT_PROPERTIES)?;
        [about.sample_rate, about.channels] = [audio_properties::SAMPLE_RATE, audio_properties::CHANNELS]
            .map(|field| Some(audio.get(field)).filter(|&value| value > 0));
    }
    let units = file.tables(tensor, tensor_metadata::PROCESS_UNITS)?;
    if let Some(unit) = units.iter().find(|unit| unit.get(process_unit::OPTIONS_TYPE) == NORMALIZATION) {
        let options = unit.table(process_unit::OPTIONS)?;
        about.mean = file.numbers(options, normalization::MEAN)?;
        about.std = file.numbers(options, normalization::STD)?;
    }
    // A model may carry ids and then names in several languages. English names read best; else take the first list.
    let mut lists = file.tables(tensor, tensor_metadata::ASSOCIATED_FILES)?;
    lists.retain(|list| matches!(list.get(associated_file::TYPE), AXIS_LABELS | VALUE_LABELS));
    if let Some(list) = lists.iter().find(|list| list.bytes(associated_file::LOCALE) == Ok(b"en")).or(lists.first()) {
        about.labels = labels.lines(file.text(*list, associated_file::NAME)?)?;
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

impl<'a> Labels<'a> {
    fn archive(&mut self) -> Option<&mut ZipArchive<Cursor<&'a [u8]>>> {
        self.archive.get_or_insert_with(|| ZipArchive::new(Cursor::new(self.file.bytes)).ok()).as_mut()
    }

    fn unpack(&mut self, name: &str, limit: u64) -> Option<String> {
        let mut bytes = Vec::new();
        let outcome = self.archive()?.by_name(name).ok()?.take(limit).read_to_end(&mut bytes);
        self.file.spend(bytes.len()).ok().and(outcome.ok())?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The file that could be Ultralytics's record. Its name has changed over the years, but always has "meta" in it.
    fn record(&mut self) -> Option<String> {
        let ends_with_archive = self.file.bytes.last_chunk::<22>()?.starts_with(b"PK\x05\x06");
        let mut names = ends_with_archive.then(|| self.archive())??.file_names();
        let name = names.find(|name| name.to_lowercase().contains("meta"))?.to_owned();
        drop(names);
        let text = self.unpack(&name, RECORD_LIMIT)?;
        // Parsing makes a value of 72 bytes from as little as two.
        self.file.charge(text.len(), 80).ok().map(|()| text)
    }

    /// No lines if the archive or the file is gone: tools that rewrite models often drop it.
    fn lines(&mut self, name: String) -> Result<Vec<String>> {
        if !self.unpacked.contains_key(&name) {
            let text = self.unpack(&name, LABELS_LIMIT).unwrap_or_default();
            self.unpacked.insert(name.clone(), text);
        }
        let text = &self.unpacked[&name];
        self.file.spend(text.len())?;
        self.file.charge(text.lines().count(), 3 * size_of::<String>())?;
        Ok(text.trim_start_matches('\u{feff}').trim_end().lines().map(|line| line.trim().to_owned()).collect())
    }
}
