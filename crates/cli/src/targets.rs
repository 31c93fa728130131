//! Where a run writes.

use std::collections::HashSet;
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Context, Result, bail, ensure};
use tensorite::io::Format;

use crate::args::{RunArgs, Usage};
use crate::outputs::protect;
use crate::sources::Sources;

/// The files for one set of inputs.
pub struct Targets {
    pub output: Option<PathBuf>,
    pub drawing: Option<PathBuf>,
}

fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(is_separator)
}

/// Checks the files that the flags name, before anything takes time.
pub fn check(args: &RunArgs) -> Result<()> {
    if let Some(path) = args.output.as_ref().filter(|path| !is_folder(path)) {
        protect(path, Format::of_path(path), &args.model)?;
        let refusal = "--output must name a tensor file, such as OUT.npz or OUT.safetensors, or a FOLDER/";
        ensure!(Format::of_path(path).is_some(), Usage(refusal.into()));
    }
    if let Some(path) = args.draw.as_ref().filter(|path| !is_folder(path)) {
        protect(path, None, &args.model)?;
        #[cfg(feature = "media")]
        tensorite_media::files::drawing_format(path)
            .map_err(|error| Usage(format!("--draw: {error}, or a FOLDER/")))?;
    }
    Ok(())
}

/// The targets of each set of sources. In a folder they have the input's whole name and one more extension.
pub fn plan(args: &RunArgs, sources: &Sources) -> Result<Vec<Targets>> {
    let names: Vec<_> = match &sources.batch {
        Some(batch) => batch.files.iter().map(|(_, name)| name.clone()).collect(),
        None => vec![sources.sets().flatten().flatten().next().map_or("zeros".into(), |source| source.file_name())],
    };
    let mut taken: HashSet<_> = HashSet::new();
    if args.draw.is_some() || args.output.as_deref().is_some_and(is_folder) {
        taken.extend(sources.sets().flatten().flatten().filter_map(|source| source.path.canonicalize().ok()));
    }
    if let Some(path) = args.draw.as_ref().filter(|path| path.is_file()) {
        ensure!(
            !taken.contains(&path.canonicalize()?),
            "cannot draw on {}: it is an input; choose another name",
            path.display()
        );
    }
    let mut target = |given: &Option<PathBuf>, name: &Path, extension| match given {
        Some(folder) if is_folder(folder) => {
            let path = folder.join(name).with_added_extension(extension);
            let is_free = taken.insert(path.canonicalize().unwrap_or_else(|_| path.clone()));
            ensure!(is_free, "cannot write {}: it is an input, or two inputs have that name", path.display());
            Ok(Some(path))
        }
        Some(_) if sources.batch.is_some() => {
            bail!(Usage("for several inputs, --output and --draw must name a FOLDER/".into()))
        }
        file => Ok(file.clone()),
    };
    let both = |name: &PathBuf| {
        Ok(Targets { output: target(&args.output, name, "npz")?, drawing: target(&args.draw, name, "png")? })
    };
    names.iter().map(both).collect()
}

/// Makes way for a target that lies in a `given` folder.
pub fn prepare(target: &Path, given: Option<&Path>, model: &Path) -> Result<()> {
    if let Some(folder) = target.parent().filter(|_| given != Some(target)) {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        protect(target, Format::of_path(target), model)?;
    }
    Ok(())
}
