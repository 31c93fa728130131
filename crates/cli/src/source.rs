//! Where one input comes from, and what kind of file it is.

use std::fmt;
use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};
use tensorite::DType;
use tensorite::io::{Format, ReadOptions, TensorFile};
use tensorite_media::Port;

use crate::args::Usage;

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// The tensor's position, in a file of several.
    pub member: Option<usize>,
    /// All of standard input, if it is that.
    piped: Option<Rc<Vec<u8>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tensors(Format),
    Text,
    Sound,
    Picture,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.piped.is_some() { f.write_str("standard input") } else { self.path.display().fmt(f) }
    }
}

impl Source {
    pub fn file(path: impl Into<PathBuf>) -> Source {
        Source { path: path.into(), member: None, piped: None }
    }

    pub fn standard_input(most_bytes: u64) -> Result<Source> {
        let (input, mut bytes) = (std::io::stdin(), Vec::new());
        ensure!(!input.is_terminal(), Usage("- reads standard input, so pipe or redirect a file to it".into()));
        // Its copies must fit too.
        input.lock().take(most_bytes / 4 + 1).read_to_end(&mut bytes).context("standard input")?;
        ensure!(
            bytes.len() as u64 <= most_bytes / 4,
            "standard input is past a quarter of the limit on memory (--max-memory)"
        );
        Ok(Source { piped: Some(bytes.into()), ..Source::file("-") })
    }

    pub fn member(&self, member: usize) -> Source {
        Source { member: Some(member), ..self.clone() }
    }

    pub fn is_folder(&self) -> bool {
        self.piped.is_none() && self.path.is_dir()
    }

    /// What its results are named after.
    pub fn file_name(&self) -> PathBuf {
        self.path.file_name().filter(|_| self.piped.is_none()).unwrap_or("stdin".as_ref()).into()
    }

    /// A file goes by its extension, and standard input by how it starts.
    fn format(&self) -> Option<Format> {
        match self.piped.as_deref().map(Vec::as_slice) {
            None => Format::of_path(&self.path),
            Some([0x93, b'N', b'U', b'M', b'P', b'Y', ..]) => Some(Format::Npy),
            Some([b'P', b'K', 3, 4, ..]) => Some(Format::Npz),
            Some([_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..]) => Some(Format::Safetensors),
            Some(_) => None,
        }
    }

    /// Its format, if that holds tensors by name.
    pub fn format_of_named(&self) -> Option<Format> {
        self.format().filter(|format| matches!(format, Format::Npz | Format::Safetensors))
    }

    /// Anything but a tensor file, text or sound is tried as a picture.
    pub fn kind(&self, port: &Port) -> Kind {
        let (extension, takes_text) = (self.path.extension().unwrap_or_default(), port.dtype() == DType::String);
        let is_sound = ["wav", "wave", "mp3", "m4a", "ogg", "oga", "flac", "opus", "aac"];
        match (self.format(), &self.piped) {
            // A .txt file holds a table for an input of numbers, but text for one of strings.
            (Some(format), _) if !takes_text || format == Format::Npy || self.format_of_named().is_some() => {
                Kind::Tensors(format)
            }
            _ if takes_text => Kind::Text,
            (_, Some(bytes)) => kind_of_contents(bytes, port),
            _ if is_sound.iter().any(|known| extension.eq_ignore_ascii_case(known)) => Kind::Sound,
            _ => Kind::Picture,
        }
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(self.piped.as_ref().map_or_else(|| tensorite_media::read_file(&self.path), |bytes| Ok(bytes.to_vec()))?)
    }

    /// Calls `read` with its tensors, which must be loaded by the time that returns.
    pub fn with_tensors<T>(
        &self,
        format: Format,
        mut options: ReadOptions,
        read: impl FnOnce(TensorFile) -> Result<T>,
    ) -> Result<T> {
        options.format = Some(format);
        let Some(bytes) = &self.piped else { return read(TensorFile::open_with(&self.path, &options)?) };
        ensure!(!bytes.is_empty(), "standard input is empty");
        // The readers seek, so they need a file.
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(bytes)?;
        let outcome = TensorFile::open_with(file.path(), &options).map_err(Into::into).and_then(read);
        outcome.map_err(|error| {
            anyhow!(format!("{error:#}").replace(&file.path().display().to_string(), &self.to_string()))
        })
    }
}

fn kind_of_contents(bytes: &[u8], port: &Port) -> Kind {
    let is_pnm = matches!(bytes, [b'P', b'1'..=b'7', b' ' | b'\t' | b'\r' | b'\n', ..]);
    let is_text = str::from_utf8(bytes).is_ok_and(|text| text.chars().all(|it| !it.is_control() || it.is_whitespace()));
    let count = port.info.shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
    match () {
        () if is_text && !is_pnm => Kind::Tensors(Format::Csv),
        () if port.dtype().size().and_then(|size| size.checked_mul(count)) == Some(bytes.len()) => {
            Kind::Tensors(Format::Raw)
        }
        () if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => Kind::Tensors(Format::Csv),
        #[cfg(feature = "media")]
        () if tensorite_media::files::is_sound(bytes) => Kind::Sound,
        () => Kind::Picture,
    }
}
