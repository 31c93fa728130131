//! The files that hold several models, or a language model with its tokenizer: .litertlm, and MediaPipe's .task.

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use tensorite_buffer::afford;
use tensorite_graph::{Error, Result, bail, ensure};
use zip::{CompressionMethod, ZipArchive};

use crate::flatbuffer::Table;
use crate::schema::{bundle_entry, bundle_header, bundle_section, bundle_sections, bundle_text};

const MAGIC: &[u8] = b"LITERTLM";
const HEADER_START: u64 = 32;
const MOST_HEADER_BYTES: u64 = 1 << 20;
const MOST_SECTIONS: usize = 1024;
const MOST_NESTED: usize = 8;
/// The code of a string among the types of an entry's value.
const TEXT: u8 = 9;

/// The name of the section that reads tokens and predicts the next.
pub const MAIN_MODEL: &str = "tf_lite_prefill_decode";

/// What a section of a bundle holds.
///
/// ```
/// # use tensorite_tflite::SectionKind;
/// assert_ne!(SectionKind::Model, SectionKind::Other);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SectionKind {
    /// A .tflite model.
    Model,
    /// A SentencePiece model.
    SentencePiece,
    /// The size of a Hugging Face `tokenizer.json` in eight bytes, then that file compressed with zlib.
    HuggingFaceTokenizer,
    /// The protocol buffer `LlmMetadata`, with the chat template and the stop tokens.
    LlmMetadata,
    /// A .task bundle's `METADATA`: the protocol buffer `LlmParameters`, or `LlmMetadata`.
    TaskMetadata,
    /// Anything else.
    Other,
}

/// One part of a bundle.
///
/// ```
/// # use tensorite_tflite::Section;
/// fn size(section: &Section) -> u64 {
///     section.range.end - section.range.start
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// What it holds.
    pub kind: SectionKind,
    /// A model's role or file name in lower case, such as `tf_lite_embedder`; it may be empty for other sections.
    pub name: String,
    /// Its bytes in the file.
    pub range: Range<u64>,
}

/// The sections of a file of `len` bytes, unless it is no bundle.
pub fn sections(source: &mut (impl Read + Seek), len: u64) -> Result<Option<Vec<Section>>> {
    let mut start = Vec::new();
    source.rewind()?;
    source.by_ref().take(HEADER_START).read_to_end(&mut start)?;
    let sections = match start {
        _ if start.starts_with(MAGIC) => of_litertlm(source, &start)?,
        // A bundler may put zeros first, to align what follows.
        _ if start.windows(4).take(5).any(|window| window == b"PK\x03\x04") => match of_task(source, true) {
            Ok(sections) if sections.iter().all(|section| section.kind != SectionKind::Model) => return Ok(None),
            sections => sections?,
        },
        _ => return Ok(None),
    };
    for (index, Section { range: Range { start, end }, .. }) in sections.iter().enumerate() {
        let is_inside = start <= end && *end <= len;
        ensure!(
            is_inside,
            "the file is cut short or damaged: section {index} ends at byte {end} of {len}; download it again"
        );
    }
    Ok(Some(sections))
}

fn of_litertlm(source: &mut impl Read, start: &[u8]) -> Result<Vec<Section>> {
    let damaged = || Error::invalid("the .litertlm file is cut short or its header is damaged; download it again");
    let start: &[u8; HEADER_START as usize] = start.try_into().map_err(|_| damaged())?;
    let [major, minor] = [2, 3].map(|word| u32::from_le_bytes(start.as_chunks().0[word]));
    if major != 1 {
        return Err(Error::unsupported(format_args!(
            "it is a .litertlm file of version {major}.{minor}, and Tensorite reads version 1"
        )));
    }
    let len =
        u64::from_le_bytes(start.as_chunks().0[3]).checked_sub(HEADER_START).filter(|&len| len <= MOST_HEADER_BYTES);
    let mut header = vec![0; len.ok_or_else(damaged)? as usize];
    source.read_exact(&mut header).map_err(|_| damaged())?;
    let section = |table: Table| {
        let mut name = String::new();
        for entry in table.tables(bundle_section::ITEMS)?.into_iter().take(MOST_SECTIONS) {
            if entry.bytes(bundle_entry::KEY)? == b"model_type" && entry.get(bundle_entry::VALUE_TYPE) == TEXT {
                let text = entry.table(bundle_entry::VALUE)?.bytes(bundle_text::VALUE)?;
                name = String::from_utf8_lossy(&text[..text.len().min(256)]).to_lowercase();
            }
        }
        let kind = match table.get(bundle_section::DATA_TYPE) {
            3 => SectionKind::Model,
            4 => SectionKind::SentencePiece,
            5 => SectionKind::LlmMetadata,
            6 => SectionKind::HuggingFaceTokenizer,
            _ => SectionKind::Other,
        };
        // The first files had one model, and did not name it.
        let name = if kind == SectionKind::Model && name.is_empty() { MAIN_MODEL.into() } else { name };
        Ok(Section {
            kind,
            name,
            range: table.get(bundle_section::BEGIN_OFFSET)..table.get(bundle_section::END_OFFSET),
        })
    };
    let read = || -> Result<Vec<Section>> {
        let tables = Table::root(&header)?.table(bundle_header::SECTION_METADATA)?.tables(bundle_sections::OBJECTS)?;
        ensure!(tables.len() <= MOST_SECTIONS, "too many sections");
        tables.into_iter().map(section).collect()
    };
    read().map_err(|_| damaged())
}

/// A bundle may hold others, as MediaPipe's gesture recognizer does. Their parts go by paths, one level deep.
fn of_task(source: &mut dyn Source, may_nest: bool) -> Result<Vec<Section>> {
    let damaged = |cause| {
        let advice = "download a .task bundle again, and convert a .keras file to .tflite";
        Error::invalid(format_args!("the zip archive is cut short or damaged ({cause}); {advice}"))
    };
    let mut archive = ZipArchive::new(source).map_err(damaged)?;
    let mut sections = Vec::new();
    for index in 0..archive.len().min(MOST_SECTIONS) {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let (name, is_stored) = (entry.name().to_lowercase(), entry.compression() == CompressionMethod::Stored);
        let kind = match &*name {
            "tokenizer_model" => SectionKind::SentencePiece,
            "metadata" => SectionKind::TaskMetadata,
            // The Finder adds a file of attributes for each one that it zips.
            _ if name.starts_with("__macosx/") => SectionKind::Other,
            _ if name.starts_with("tf_lite_") || name.ends_with(".tflite") => SectionKind::Model,
            _ => SectionKind::Other,
        };
        if (kind != SectionKind::Other || name.ends_with(".task")) && !is_stored {
            let name = entry.name().escape_debug();
            bail!("{name} is compressed, which a bundle's parts may not be; unpack the archive, or zip it with -0");
        }
        let range = entry.data_start()..entry.data_start().saturating_add(entry.compressed_size());
        sections.push(Section { kind, name, range });
    }
    let (source, mut all) = (archive.into_inner(), Vec::new());
    let (len, mut nested) = (source.seek(SeekFrom::End(0))?, 0);
    for outer in sections {
        if !(may_nest && outer.name.ends_with(".task") && outer.range.end <= len && nested < MOST_NESTED) {
            all.push(outer);
            continue;
        }
        nested += 1;
        let inner = of_task(&mut Cursor::new(outer.read(&mut &mut *source)?), false);
        all.extend(inner.map_err(|error| error.within(outer.name.escape_debug()))?.into_iter().map(|mut inner| {
            let [start, end] = [inner.range.start, inner.range.end].map(|at| at.saturating_add(outer.range.start));
            (inner.name, inner.range) = (format!("{}/{}", outer.name, inner.name), start..end);
            inner
        }));
    }
    Ok(all)
}

trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

impl Section {
    /// Its bytes, from the file that listed it.
    #[doc(hidden)]
    pub fn read(&self, source: &mut (impl Read + Seek)) -> Result<Vec<u8>> {
        let len = usize::try_from(self.range.end.saturating_sub(self.range.start)).unwrap_or(usize::MAX);
        afford(len, 1)?;
        let mut bytes = vec![0; len];
        source.seek(SeekFrom::Start(self.range.start))?;
        source.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
