//! Choosing a format, and reading or writing a whole file in it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use tensorite_buffer::{ByteOrder, DType, Limits, afford};

use crate::error::bail;
use crate::input::Input;
use crate::layout::byte_count;
use crate::{Entry, Error, Result, csv, nd4j, npy, npz, protect, safetensors, write_atomically};

/// A kind of tensor file.
///
/// ```
/// # use tensorite_formats::Format;
/// assert_eq!(Format::of_path("weights.NPZ"), Some(Format::Npz));
/// assert_eq!("nd4j".parse::<Format>().ok(), Some(Format::Nd4j));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's single array: `.npy`.
    Npy,
    /// NumPy's archive of arrays: `.npz`.
    Npz,
    /// Hugging Face's `.safetensors`.
    Safetensors,
    /// ND4J's `saveBinary`: `.bin`.
    Nd4j,
    /// A TF.js weights manifest, with its shards beside it: `.json`.
    Tfjs,
    /// A table of numbers: `.csv`, `.tsv` or `.txt`.
    Csv,
    /// Little-endian elements and nothing else: `.raw`.
    Raw,
}

/// Each format's name and extensions.
const FORMATS: [(Format, &str, &[&str]); 7] = [
    (Format::Npy, "npy", &["npy"]),
    (Format::Npz, "npz", &["npz"]),
    (Format::Safetensors, "safetensors", &["safetensors"]),
    (Format::Nd4j, "nd4j", &["bin"]),
    (Format::Tfjs, "tfjs", &["json"]),
    (Format::Csv, "csv", &["csv", "tsv", "txt"]),
    (Format::Raw, "raw", &["raw"]),
];

impl Format {
    /// The format that a path's extension stands for, in any letter case.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Format> {
        let extension = path.as_ref().extension()?.to_str()?.to_ascii_lowercase();
        FORMATS.iter().find(|(_, _, extensions)| extensions.contains(&extension.as_str())).map(|found| found.0)
    }

    /// Whether a file holds any number of named tensors, rather than one.
    pub fn holds_many(self) -> bool {
        matches!(self, Format::Npz | Format::Safetensors | Format::Tfjs)
    }

    fn or_of_path(given: Option<Format>, path: &Path) -> Result<Format> {
        given.or_else(|| Format::of_path(path)).ok_or_else(|| {
            let extensions: Vec<_> = FORMATS.iter().map(|(_, _, extensions)| extensions[0]).collect();
            Error::new(format!(
                "cannot tell the format; end the name in .{}, or give one (--from)",
                extensions.join(", .")
            ))
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(FORMATS[*self as usize].1)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Format, String> {
        let found = FORMATS.iter().find(|(_, name, _)| name.eq_ignore_ascii_case(text));
        let names = || FORMATS.map(|(_, name, _)| name).join(", ");
        found.map(|found| found.0).ok_or_else(|| format!("unknown format {text:?}; the formats are {}", names()))
    }
}

/// What a file does not say about itself.
///
/// ```
/// # use tensorite_buffer::DType;
/// # use tensorite_formats::{Format, ReadOptions};
/// let mut options = ReadOptions::default();
/// options.format = Some(Format::Raw);
/// options.dtype = Some(DType::F32);
/// options.shape = Some(vec![2, 3]);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The format, if not the one that the extension names.
    pub format: Option<Format>,
    /// The type of raw bytes, of CSV numbers, or of untyped NumPy items. A `.bin` file with a type is raw bytes.
    pub dtype: Option<DType>,
    /// The shape to give a file's one tensor. Raw bytes are a vector without it.
    pub shape: Option<Vec<usize>>,
    /// Whether a CSV table has a header. With `true` its first row is one even if it holds numbers, and with `false`
    /// any text above it is a title.
    pub header: Option<bool>,
    /// What separates the cells of a CSV table, if not what its first row of numbers shows.
    pub separator: Option<char>,
    /// What the file may ask for. Memory is limited only for a model: other files take what their size says.
    pub limits: Limits,
}

/// The tensors of a file.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// The tensors, in the file's order.
    pub entries: Vec<Entry>,
    /// Notes about the file as a whole. Only safetensors stores them.
    pub metadata: Vec<(String, String)>,
}

impl From<Vec<Entry>> for Contents {
    fn from(entries: Vec<Entry>) -> Contents {
        Contents { entries, metadata: Vec::new() }
    }
}

/// The text of a file: UTF-8, or outside WebAssembly UTF-16 with its byte order mark.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Ok(text.strip_prefix('\u{feff}').unwrap_or(text).into());
    }
    // The decoder reserves three bytes for each, rounded up.
    afford(bytes.len(), 4)?;
    // That crate brings the tables of every encoding, which a page would download for nothing.
    Ok(if cfg!(target_family = "wasm") { String::from_utf8_lossy(bytes) } else { encoding_rs::UTF_8.decode(bytes).0 })
}

/// Opens a file and reads its table of contents. Where the format allows, data is read only when it is asked for.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Contents> {
    read_unlocated(path, options).map_err(|error| error.within(path.display()))
}

fn read_unlocated(path: &Path, options: &ReadOptions) -> Result<Contents> {
    let input = Input::open(path)?;
    let format = match Format::or_of_path(options.format, path) {
        Ok(Format::Nd4j) | Err(_) if options.format.is_none() && options.dtype.is_some() => Format::Raw,
        format => format?,
    };
    if format != Format::Raw {
        // Only a table that is known to have no cells is rightly empty.
        let is_blank = format == Format::Csv && options.shape.as_ref().is_some_and(|shape| shape.contains(&0));
        refuse_stand_ins(&input, is_blank)?;
    }
    let mut contents: Contents = match format {
        Format::Npy => vec![npy::read(&input, options)?].into(),
        Format::Npz => npz::read(&input, options)?.into(),
        Format::Safetensors => safetensors::read(&input, &options.limits)?,
        Format::Nd4j => vec![nd4j::read(&input)?].into(),
        Format::Tfjs => {
            let manifest = crate::tfjs::parse_json(input.whole()?.as_bytes(), &options.limits)?;
            crate::tfjs::read_weights(&manifest.root, path)?.into()
        }
        Format::Csv => vec![csv::read(&decode_text(input.whole()?.as_bytes())?, options)?].into(),
        Format::Raw => vec![read_raw(&input, options)?].into(),
    };
    if let Some(shape) = &options.shape {
        let [entry] = &mut contents.entries[..] else {
            bail!("a shape suits a file of one tensor, and this has {}", contents.entries.len());
        };
        *entry = entry.clone().reshape(shape.clone())?;
    }
    for entry in &contents.entries {
        options.limits.check_rank(entry.shape().len()).map_err(|error| entry.locate(error.into()))?;
    }
    Ok(contents)
}

/// Names what a failed download leaves in place of a file.
fn refuse_stand_ins(input: &Input, may_be_empty: bool) -> Result<()> {
    let start = input.start()?;
    let text = start.trim_ascii_start().to_ascii_lowercase();
    if start.is_empty() && !may_be_empty {
        bail!("the file is empty; was it fully downloaded?");
    } else if text.starts_with(b"version https://git-lfs") {
        bail!("this is a Git LFS pointer; run `git lfs pull` to get the file itself");
    } else if text.starts_with(b"<!doctype html") || text.starts_with(b"<html") {
        bail!("this is a web page; download the raw file instead");
    }
    Ok(())
}

fn read_raw(input: &Arc<Input>, options: &ReadOptions) -> Result<Entry> {
    let Some(dtype) = options.dtype.filter(|&dtype| dtype != DType::String) else {
        bail!("raw bytes do not say what they are; give their numeric type and shape (--input-dtype, --shape)");
    };
    let shape =
        options.shape.clone().unwrap_or_else(|| vec![(u128::from(input.len) * 8 / dtype.bits() as u128) as usize]);
    let needed = byte_count(dtype, &shape)?;
    if needed as u64 != input.len {
        bail!("{dtype} {shape:?} takes {needed} bytes, but the file has {}", input.len);
    }
    Entry::in_file(input, 0, dtype, shape, ByteOrder::Little)
}

/// Replaces `path` in one step, streaming each tensor and telling `progress` how many elements each piece had.
///
/// Tensors without a name are called `arr_0` and so on, as in NumPy; a repeated name gets the tensor's index added.
pub fn write(path: &Path, format: Option<Format>, contents: &Contents, progress: &dyn Fn(usize)) -> Result<()> {
    let outcome = Format::or_of_path(format, path).and_then(|format| {
        protect::refuse_model(path)?;
        if format.holds_many() {
            return write_many(path, format, &uniquely_named(contents), progress);
        }
        let [entry] = &contents.entries[..] else {
            bail!("{format} holds one tensor, not {}; pick one, or write .npz or .safetensors", contents.entries.len());
        };
        write_atomically(path, |out| match format {
            Format::Npy => npy::write(out, entry, progress),
            Format::Nd4j => nd4j::write(out, entry, progress),
            Format::Csv => {
                let tabs = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tsv"));
                csv::write(out, entry, if tabs { '\t' } else { ',' }, progress)
            }
            _ if entry.dtype() == DType::String => Err(entry.unsupported("a raw file")),
            _ => entry.write_to(out, ByteOrder::Little, progress),
        })
    });
    outcome.map_err(|error| error.within(format_args!("cannot write {}", path.display())))
}

fn write_many(path: &Path, format: Format, contents: &Contents, progress: &dyn Fn(usize)) -> Result<()> {
    match format {
        Format::Npz => write_atomically(path, |out| npz::write(out, &contents.entries, progress)),
        Format::Safetensors => write_atomically(path, |out| safetensors::write(out, contents, progress)),
        _ => crate::tfjs_writer::write(path, &contents.entries, progress),
    }
}

fn uniquely_named(contents: &Contents) -> Contents {
    let (mut contents, mut used) = (contents.clone(), HashSet::new());
    for (index, entry) in contents.entries.iter_mut().enumerate() {
        if entry.name.is_empty() {
            entry.name = format!("arr_{index}");
        }
        while !used.insert(entry.name.clone()) {
            entry.name = format!("{}_{index}", entry.name);
        }
    }
    contents
}
