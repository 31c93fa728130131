//! From a path or bytes to a model.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::time::SystemTime;

use tensorite_buffer::Budget;
use tensorite_tflite::bundle::sections;
use tensorite_tflite::{Contents, Section};

use super::bundle::chosen;
use super::{LoadOptions, Model};
use crate::{Buffer, DType, Error, ErrorKind, Result};

impl Model {
    /// Loads a .tflite file, a TensorFlow.js `model.json` under any name, or the folder that holds one.
    ///
    /// A .litertlm file or a .task bundle gives its main model, or the one that [`LoadOptions::part`] names. The
    /// contents tell the format. Once this returns, the model needs its files no more.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Model::load("tests/models/dense.tflite")?.inputs().len(), 1);
    /// assert!(Model::load("Cargo.toml").is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Model> {
        Model::load_with(path, &LoadOptions::default())
    }

    /// [`Model::load`] with options.
    ///
    /// ```
    /// # use tensorite::*;
    /// let model = Model::load_with("tests/models/dense.tflite", &LoadOptions::default())?;
    /// assert_eq!(model.outputs().len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn load_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Model> {
        load(path.as_ref(), options)
    }

    /// Loads a .tflite model, or a bundle's main model, from bytes, which it keeps and does not copy.
    ///
    /// ```
    /// # use tensorite::*;
    /// let model = Model::from_bytes(std::fs::read("tests/models/dense.tflite")?)?;
    /// assert_eq!(model.inputs()[0].shape, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Model> {
        Model::from_bytes_with(bytes, &LoadOptions::default())
    }

    /// [`Model::from_bytes`] with options.
    ///
    /// ```
    /// # use tensorite::*;
    /// let bytes = std::fs::read("tests/models/dense.tflite")?;
    /// assert_eq!(Model::from_bytes_with(bytes, &LoadOptions::default())?.format(), ModelFormat::Tflite);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_bytes_with(bytes: impl AsRef<[u8]> + Send + Sync + 'static, options: &LoadOptions) -> Result<Model> {
        let mut bytes = Buffer::from_owner(DType::U8, bytes)?;
        let sections = sections(&mut Cursor::new(bytes.as_bytes()), bytes.len() as u64)?;
        if let Some(Section { range, .. }) = chosen(sections.as_deref(), options)? {
            bytes = bytes.slice(range.start as usize..range.end as usize)?;
        }
        tflite(bytes.into(), options)
    }

    /// The same .tflite model under other options, sharing its weights.
    #[doc(hidden)]
    pub fn reload_with(&self, options: &LoadOptions) -> Result<Model> {
        tflite(self.0.contents.clone().ok_or_else(|| Error::invalid("it is not a .tflite model"))?, options)
    }

    /// Loads a TensorFlow.js model from the text of its `model.json`, and its shards joined in the manifest's order.
    ///
    /// ```
    /// # use tensorite::*;
    /// let json = r#"{"modelTopology": {"class_name": "Sequential", "config": {"name": "model", "layers": [
    ///     {"class_name": "ReLU", "config": {"name": "relu", "batch_input_shape": [null, 2]}}
    /// ]}}, "weightsManifest": []}"#;
    /// let outputs = Model::from_tfjs(json.as_bytes(), &[])?.interpreter()?.predict(&[&Tensor::new([[-1f32, 2.0]])?])?;
    /// assert_eq!(outputs[0].to_vec::<f32>()?, [0.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_tfjs(json: &[u8], weights: &[u8]) -> Result<Model> {
        Model::from_tfjs_with(json, weights, &LoadOptions::default())
    }

    /// [`Model::from_tfjs`] with options.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut limits = Limits::default();
    /// limits.json_depth = 2;
    /// let refusal = Model::from_tfjs_with(b"[[[]]]", &[], &LoadOptions::default().limits(limits)).unwrap_err();
    /// assert_eq!(refusal.kind(), ErrorKind::Limit);
    /// ```
    pub fn from_tfjs_with(json: &[u8], weights: &[u8], options: &LoadOptions) -> Result<Model> {
        let limits = options.limits_in_force()?;
        Budget::new(limits.memory)
            .within(|| Model::from_program(tensorite_tfjs::import_from_memory(json, weights, &limits)?, None, options))
    }
}

fn load(path: &Path, options: &LoadOptions) -> Result<Model> {
    let locate = |error: Error| error.within(path.display());
    if !path.is_dir()
        && let Some(contents) = read_unless_json(path, options).map_err(locate)?
    {
        return tflite(contents, options).map_err(locate);
    }
    chosen(None, options).map_err(locate)?;
    let limits = options.limits_in_force()?;
    Budget::new(limits.memory)
        .within(|| Model::from_program(tensorite_tfjs::import(path, &limits)?, None, options).map_err(locate))
}

fn read_unless_json(path: &Path, options: &LoadOptions) -> Result<Option<Contents>> {
    let (mut file, mut start) = (ModelFile::open(path)?, Vec::new());
    file.read(|file, _| Ok(file.take(4096).read_to_end(&mut start)?))?;
    if is_json(&start) {
        return Ok(None);
    }
    let sections = file.read(sections)?;
    file.contents(chosen(sections.as_deref(), options)?).map(Some)
}

/// An open file that must stay as it was opened.
#[derive(Debug)]
pub(super) struct ModelFile {
    file: File,
    /// Its length and its time of change.
    opened: (u64, Option<SystemTime>),
}

fn version(file: &File) -> Result<(u64, Option<SystemTime>)> {
    Ok(file.metadata().map(|found| (found.len(), found.modified().ok()))?)
}

impl ModelFile {
    pub fn open(path: &Path) -> Result<ModelFile> {
        // Checked before opening, which would wait forever on a pipe with no writer.
        if !path.metadata()?.is_file() {
            return Err(Error::new(ErrorKind::Io, "not a regular file"));
        }
        let file = File::open(path)?;
        Ok(ModelFile { opened: version(&file)?, file })
    }

    /// Calls `read` with the file and its length.
    pub fn read<T>(&mut self, read: impl FnOnce(&mut File, u64) -> Result<T>) -> Result<T> {
        let outcome = read(&mut self.file, self.opened.0);
        if version(&self.file)? != self.opened {
            return Err(Error::new(ErrorKind::Io, "the file changed while it was being read; load it again"));
        }
        outcome
    }

    /// The .tflite model that is a section, or else the whole file.
    pub fn contents(&mut self, section: Option<&Section>) -> Result<Contents> {
        self.read(|file, len| Contents::read(file, section.map_or(0..len, |section| section.range.clone())))
    }
}

pub(super) fn tflite(contents: Contents, options: &LoadOptions) -> Result<Model> {
    Budget::new(options.limits_in_force()?.memory).within(|| {
        Model::from_program(tensorite_tflite::import(contents.clone(), &options.for_import())?, Some(contents), options)
    })
}

fn is_json(bytes: &[u8]) -> bool {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    bytes.get(4..8) != Some(b"TFL3") && (is_utf16 || text.trim_ascii_start().starts_with(b"{"))
}
