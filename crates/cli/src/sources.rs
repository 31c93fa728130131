//! Which file on the command line goes to which input.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tensorite::io::{Format, TensorFile};
use tensorite_media::Port;

use crate::args::{FeedArgs, Usage};
use crate::source::{Kind, Source};

/// The source of each input, for one run or for several.
pub struct Sources {
    /// With `None` also for the input that the batch fills.
    fixed: Vec<Option<Source>>,
    pub batch: Option<Batch>,
}

/// Files that take turns at one input.
pub struct Batch {
    position: usize,
    /// Each with its name below the folder that it was found in.
    pub files: Vec<(Source, PathBuf)>,
    pub has_folder: bool,
}

impl Sources {
    /// Each run's sources.
    pub fn sets(&self) -> impl Iterator<Item = Vec<Option<Source>>> {
        (0..self.batch.as_ref().map_or(1, |batch| batch.files.len())).map(|turn| {
            let mut set = self.fixed.clone();
            self.batch.iter().for_each(|batch| set[batch.position] = Some(batch.files[turn].0.clone()));
            set
        })
    }

    pub fn kinds(&self, ports: &[Port]) -> Vec<Kind> {
        let turns =
            self.batch.iter().flat_map(|batch| batch.files.iter().map(|(file, _)| file.kind(&ports[batch.position])));
        ports
            .iter()
            .zip(&self.fixed)
            .filter_map(|(port, source)| Some(source.as_ref()?.kind(port)))
            .chain(turns)
            .collect()
    }

    pub fn is_given(&self, position: usize) -> bool {
        self.fixed[position].is_some() || self.batch.as_ref().is_some_and(|batch| batch.position == position)
    }
}

fn position_of(ports: &[Port], name: &str) -> Option<usize> {
    let by_tensor = || ports.iter().position(|port| port.info.name == name);
    ports.iter().position(|port| port.name == name).or_else(by_tensor)
}

/// The position of an input that the user named.
pub fn input_named(ports: &[Port], name: &str) -> Result<usize> {
    position_of(ports, name).with_context(|| format!("there is no input {name:?}; the model has {:?}", names(ports)))
}

pub fn names(ports: &[Port]) -> Vec<&str> {
    ports.iter().map(|port| port.name.as_str()).collect()
}

/// Named files are placed first, and the others fill the rest in order. If one input is left, they all go to it.
pub fn assign(ports: &[Port], args: &FeedArgs) -> Result<Sources> {
    let (mut given, mut has_piped) = (Vec::new(), false);
    for argument in &args.inputs {
        let (mut position, mut path) = (None, Path::new(argument));
        if let Some((name, file)) = path.to_str().filter(|_| !path.exists()).and_then(|text| text.split_once('=')) {
            (position, path) = (Some(input_named(ports, name)?), Path::new(file));
        }
        let is_piped = path == Path::new("-");
        ensure!(!(is_piped && has_piped), Usage("standard input can be given only once".into()));
        has_piped |= is_piped;
        let source = if is_piped { Source::standard_input(args.loading.max_memory)? } else { Source::file(path) };
        // Among several files for one input, a bad one must not stop the rest.
        match source.format_of_named().filter(|_| position.is_none() && (ports.len() > 1 || args.inputs.len() == 1)) {
            Some(format) => {
                let listed =
                    source.with_tensors(format, args.loading.for_files(), |file| members(ports, &source, &file));
                given.extend(listed?);
            }
            None => given.push((position, source)),
        }
    }
    let (named, unnamed): (Vec<_>, Vec<_>) = given.into_iter().partition(|(position, _)| position.is_some());
    let mut lists = vec![Vec::new(); ports.len()];
    for (position, source) in named.into_iter().filter_map(|(position, source)| Some((position?, source))) {
        ensure!(lists[position].is_empty(), "input {:?} is given twice", ports[position].name);
        lists[position].push(source);
    }
    let free: Vec<_> = (0..ports.len()).filter(|&position| lists[position].is_empty()).collect();
    let count = ports.len() - free.len() + unnamed.len();
    ensure!(
        count <= ports.len() || free.len() == 1,
        "{count} inputs were given, but the model takes {:?}",
        names(ports)
    );
    free.iter().cycle().zip(unnamed).for_each(|(&position, (_, source))| lists[position].push(source));

    let mut several = (0..ports.len()).filter(|&at| lists[at].len() > 1 || lists[at].iter().any(Source::is_folder));
    let (position, another) = (several.next(), several.next());
    ensure!(another.is_none(), Usage("only one input can take a folder, or several files".into()));
    let batch = position.map(|position| batch(position, std::mem::take(&mut lists[position]))).transpose()?;
    Ok(Sources { fixed: lists.into_iter().map(|mut list| list.pop()).collect(), batch })
}

fn batch(position: usize, given: Vec<Source>) -> Result<Batch> {
    let (mut files, has_folder) = (Vec::new(), given.iter().any(Source::is_folder));
    for source in given {
        if !source.is_folder() {
            files.push((source.clone(), source.file_name()));
            continue;
        }
        let mut paths = Vec::new();
        list_files(&source.path, &mut paths).with_context(|| source.to_string())?;
        ensure!(!paths.is_empty(), "{source} has no files");
        files.extend(
            paths.iter().map(|path| (Source::file(path), path.strip_prefix(&source.path).unwrap_or(path).into())),
        );
    }
    Ok(Batch { position, files, has_folder })
}

/// Adds the files below `folder` in order of name, without hidden ones. Links to folders are not followed.
fn list_files(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = folder.read_dir()?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        // A folder that cannot be read is listed, so that it is reported as one bad input.
        if !entry.file_type()?.is_dir() || list_files(&entry.path(), files).is_err() {
            files.push(entry.path());
        }
    }
    Ok(())
}

/// The tensors of a file, each with the input that it names. Only a lone tensor, and NumPy's `arr_0`, `arr_1` and
/// so on, name none; these come in the order of their numbers, whatever the file's.
fn members(ports: &[Port], whole: &Source, file: &TensorFile) -> Result<Vec<(Option<usize>, Source)>> {
    const LISTED: usize = 20;
    let own: Vec<_> = file.tensors.iter().map(|tensor| tensor.name()).collect();
    let source = |member| whole.member(member);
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
        "{whole} has {:?}{}, but the model takes {:?}; name the tensors for its inputs, or arr_0, arr_1 and so on",
        &own[..own.len().min(LISTED)],
        if own.len() > LISTED { " and more" } else { "" },
        names(ports)
    );
    Ok(found.into_iter().map(|(position, member)| (position, source(member))).collect())
}

/// Refuses a flag that prepares a kind of file which is not among the inputs.
pub fn check_flags(args: &FeedArgs, kinds: &[Kind], size_is_used: bool) -> Result<()> {
    let (flags, has_picture, has_sound) =
        (&args.preparation, kinds.contains(&Kind::Picture), kinds.contains(&Kind::Sound));
    let has_tensors = kinds.iter().any(|kind| matches!(kind, Kind::Tensors(_)));
    let needs = [
        ("--range", flags.range.is_some() && !has_picture && !has_sound, "a picture or sound"),
        ("--size", flags.size.is_some() && !has_picture && !size_is_used, "a picture"),
        ("--fit", flags.fit.is_some() && !has_picture, "a picture"),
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
