//! A file of several models, section by section.

use std::fs::File;
use std::path::{Path, PathBuf};

use tensorite_buffer::Budget;
use tensorite_tflite::bundle::{MAIN_MODEL, sections};
pub use tensorite_tflite::{Section, SectionKind};

use super::load::{ModelFile, tflite};
use super::{LoadOptions, Model};
use crate::{Error, Result};

/// A .litertlm file or a .task bundle: models, and for a language model a tokenizer and metadata.
///
/// [`Model::load`] gives the main model of such a file. This gives the other parts too.
///
/// ```
/// # use tensorite::*;
/// let mut bundle = Bundle::open("../chat/tests/models/tiny.litertlm", &LoadOptions::default())?.unwrap();
/// let metadata = bundle.sections().iter().find(|section| section.kind == SectionKind::LlmMetadata).cloned().unwrap();
/// assert!(!bundle.read(&metadata)?.is_empty());
/// assert!(bundle.main_model()?.signature("decode").is_ok());
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Bundle {
    path: PathBuf,
    file: ModelFile,
    sections: Vec<Section>,
    options: LoadOptions,
}

/// The model that `part` names, by its path or its file's name. With none it is a language model's, or the only one.
fn main_section<'a>(sections: &'a [Section], part: Option<&str>) -> Result<&'a Section> {
    let models: Vec<_> = sections.iter().filter(|section| section.kind == SectionKind::Model).collect();
    let wanted = part.unwrap_or(MAIN_MODEL).to_lowercase();
    let is_wanted = |name: &str| name == wanted || name.strip_suffix(".tflite") == Some(&wanted);
    let mut found: Vec<_> = models.iter().filter(|model| is_wanted(&model.name)).collect();
    if found.is_empty() {
        found.extend(models.iter().filter(|model| model.name.rsplit('/').next().is_some_and(is_wanted)));
    }
    let names: Vec<_> = models.iter().map(|model| &model.name).collect();
    match (&found[..], &models[..], part) {
        ([only], ..) | ([only, ..], _, None) => Ok(only),
        (_, _, Some(part)) => Err(Error::invalid(format_args!("{part:?} does not name one of its models, {names:?}"))),
        _ if names.iter().all(|name| !name.ends_with(".tflite")) => Err(Error::unsupported(format_args!(
            "the file has no {MAIN_MODEL} model, which is the one for CPUs; it has {names:?}"
        ))),
        (_, [only], _) => Ok(only),
        _ => Err(Error::invalid(format_args!(
            "it holds several models; choose one with --part, or a program's option `part`: {names:?}"
        ))),
    }
}

/// The section to load, if the file is a bundle.
pub(super) fn chosen<'a>(sections: Option<&'a [Section]>, options: &LoadOptions) -> Result<Option<&'a Section>> {
    match (sections, options.part.as_deref()) {
        (None, Some(part)) => {
            Err(Error::invalid(format_args!("it is one model and no bundle, so it has no part {part:?}")))
        }
        (sections, part) => sections.map(|sections| main_section(sections, part)).transpose(),
    }
}

impl Bundle {
    /// Reads the list of sections; `None` if the file is of another kind. See [`Bundle`] for an example.
    pub fn open(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Option<Bundle>> {
        let path = path.as_ref();
        let open = || {
            let mut file = ModelFile::open(path)?;
            let found = file.read(|file: &mut File, len| sections(file, len))?;
            Ok(found.map(|sections| Bundle { path: path.into(), file, sections, options: options.clone() }))
        };
        if path.is_dir() { Ok(None) } else { open().map_err(|error: Error| error.within(path.display())) }
    }

    /// Its parts, in the file's order.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The bytes of a section, within the limit on memory.
    pub fn read(&mut self, section: &Section) -> Result<Vec<u8>> {
        let budget = Budget::new(self.options.limits_in_force()?.memory);
        budget
            .within(|| self.file.read(|file, _| section.read(file)))
            .map_err(|error| error.within(self.path.display()))
    }

    /// Loads a section that is a model.
    pub fn model(&mut self, section: &Section) -> Result<Model> {
        let model = self.file.contents(Some(section)).and_then(|contents| tflite(contents, &self.options));
        model.map_err(|error| error.within(format_args!("{}: {}", self.path.display(), section.name.escape_debug())))
    }

    /// Loads the model that has the signatures for prefilling and decoding, or the options' [part](LoadOptions::part).
    pub fn main_model(&mut self) -> Result<Model> {
        let section = main_section(&self.sections, self.options.part.as_deref());
        let section = section.map_err(|error| error.within(self.path.display()))?.clone();
        self.model(&section)
    }
}
