//! A language model's file, section by section.

use std::fs::File;
use std::path::{Path, PathBuf};

use tensorite_buffer::Budget;
use tensorite_tflite::bundle::{MAIN_MODEL, sections};
pub use tensorite_tflite::{Section, SectionKind};

use super::load::{ModelFile, tflite};
use super::{LoadOptions, Model};
use crate::{Error, Result};

/// A .litertlm file, or a language model's .task bundle: models, a tokenizer and metadata.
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

/// The section that a plain load of a bundle means.
pub(super) fn main_section(sections: &[Section]) -> Result<&Section> {
    let models = || sections.iter().filter(|section| section.kind == SectionKind::Model);
    models().find(|section| section.name == MAIN_MODEL).ok_or_else(|| {
        let names: Vec<_> = models().map(|section| &section.name).collect();
        Error::unsupported(format_args!(
            "the file has no {MAIN_MODEL} model, which is the one for CPUs; it has {names:?}"
        ))
    })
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

    /// Loads the model that has the signatures for prefilling and decoding.
    pub fn main_model(&mut self) -> Result<Model> {
        let section = main_section(&self.sections).map_err(|error| error.within(self.path.display()))?.clone();
        self.model(&section)
    }
}
