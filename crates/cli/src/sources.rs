//! Which file on the command line goes to which input, and what kind of file it is.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tensorite::DType;
use tensorite::io::{Format, TensorFile};
use tensorite_media::Port;

use crate::args::{ModelArgs, Usage};

/// Where one input comes from.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// The tensor's position, in a file of several.
    pub member: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tensors(Format),
    Text,
    Sound,
    Picture,
}

impl Source {
    pub fn file(path: impl Into<PathBuf>) -> Source {
        Source { path: path.into(), member: None }
    }

    /// What its extension says. Anything but a tensor file, text or sound is tried as a picture.
    pub fn kind(&self, port: &Port) -> Kind {
        let (extension, takes_text) =
            (self.path.extension().unwrap_or_default(), port.info.dtype == Some(DType::String));
        let is_sound = ["wav", "wave", "mp3", "m4a", "ogg", "flac", "opus", "aac"];
        match Format::of_path(&self.path) {
            // A .txt file holds a table for an input of numbers, but text for one of strings.
            Some(format) if !takes_text || format == Format::Npy || holds_named(format) => Kind::Tensors(format),
            _ if takes_text => Kind::Text,
            _ if is_sound.iter().any(|known| extension.eq_ignore_ascii_case(known)) => Kind::Sound,
            _ => Kind::Picture,
        }
    }
}

fn holds_named(format: Format) -> bool {
    matches!(format, Format::Npz | Format::Safetensors)
}

fn position_of(ports: &[Port], name: &str) -> Option<usize> {
    let by_tensor = || ports.iter().position(|port| port.info.name == name);
    ports.iter().position(|port| port.name == name).or_else(by_tensor)
}

fn names(ports: &[Port]) -> Vec<&str> {
    ports.iter().map(|port| port.name.as_str()).collect()
}

/// The source of each input. Named files are placed first, and the others fill the rest in order.
pub fn assign(ports: &[Port], args: &ModelArgs) -> Result<Vec<Option<Source>>> {
    let mut given = Vec::new();
    for argument in &args.inputs {
        let path = Path::new(argument);
        if let Some((name, file)) = path.to_str().filter(|_| !path.exists()).and_then(|text| text.split_once('=')) {
            let position = position_of(ports, name);
            ensure!(position.is_some(), "there is no input {name:?}; the model has {:?}", names(ports));
            given.push((position, Source::file(file)));
        } else if Format::of_path(path).is_some_and(holds_named) {
            given.extend(members(ports, path, &TensorFile::open_with(path, &args.limits.for_files())?)?);
        } else {
            given.push((None, Source::file(path)));
        }
    }
    ensure!(given.len() <= ports.len(), "{} inputs were given, but the model takes {:?}", given.len(), names(ports));
    given.sort_by_key(|(position, _)| position.is_none());
    let (mut sources, mut free) = (vec![None; ports.len()], 0..ports.len());
    for (position, source) in given {
        let position = position.or_else(|| free.find(|&next| sources[next].is_none())).context("too many inputs")?;
        ensure!(sources[position].replace(source).is_none(), "input {:?} is given twice", ports[position].name);
    }
    Ok(sources)
}

/// The tensors of a file, each with the input that it names. Only a lone tensor, and NumPy's `arr_0`, `arr_1` and
/// so on, name none; these come in the order of their numbers, whatever the file's.
fn members(ports: &[Port], path: &Path, file: &TensorFile) -> Result<Vec<(Option<usize>, Source)>> {
    const LISTED: usize = 20;
    let own: Vec<_> = file.tensors.iter().map(|tensor| tensor.name()).collect();
    let source = |member| Source { path: path.into(), member: Some(member) };
    let named = own.iter().enumerate().filter_map(|(member, name)| Some((Some(position_of(ports, name)?), member)));
    let mut found: Vec<_> = named.collect();
    let numbered =
        (0..ports.len()).map(|number| format!("arr_{number}")).filter(|name| position_of(ports, name).is_none());
    found.extend(numbered.map_while(|name| Some((None, own.iter().position(|own| *own == name)?))));
    if own.len() == 1 && found.is_empty() {
        found.push((None, 0));
    }
    ensure!(
        found.len() == own.len(),
        "{} has {:?}{}, but the model takes {:?}; name the tensors for its inputs, or arr_0, arr_1 and so on",
        path.display(),
        &own[..own.len().min(LISTED)],
        if own.len() > LISTED { " and more" } else { "" },
        names(ports)
    );
    Ok(found.into_iter().map(|(position, member)| (position, source(member))).collect())
}

/// Refuses a flag that prepares a kind of file which is not among the inputs.
pub fn check_flags(args: &ModelArgs, kinds: &[Kind], size_is_used: bool) -> Result<()> {
    let (flags, has_picture, has_sound) =
        (&args.preparation, kinds.contains(&Kind::Picture), kinds.contains(&Kind::Sound));
    let has_tensors = kinds.iter().any(|kind| matches!(kind, Kind::Tensors(_)));
    let needs = [
        ("--range", flags.range.is_some() && !has_picture && !has_sound, "a picture or sound"),
        ("--size", flags.size.is_some() && !has_picture && !size_is_used, "a picture"),
        ("--sample-rate", flags.sample_rate.is_some() && !has_sound, "sound"),
        ("--hop", flags.hop.is_some() && !has_sound, "sound"),
    ];
    if let Some((flag, _, what)) = needs.into_iter().find(|&(_, is_idle, _)| is_idle) {
        bail!(Usage(format!("{flag} needs {what} among the inputs; tensors go to the model as they are")));
    } else if flags.quantize && !has_tensors {
        crate::terminal::note("--quantize has no effect: it is for tensor files, and none is among the inputs");
    }
    args.table.check(kinds.contains(&Kind::Tensors(Format::Csv)))
}
