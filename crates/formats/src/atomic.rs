//! Replacing a file in one step.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Calls `fill` on a temporary file and renames that to `path`, so a failure or a kill leaves the old file whole.
///
/// A link is followed, and a device or a pipe is written to rather than replaced.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
) -> Result<(), E> {
    let write = |file: &File| -> Result<(), E> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        Ok(out.flush()?)
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&File::create(path)?);
    }
    let path = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    // Made by hand, because a temporary file's usual permissions are too private for an output.
    let temporary = tempfile::Builder::new()
        .prefix(".tensorite-")
        .suffix(".part")
        .make_in(path.parent().unwrap_or(&path), |name| File::create_new(name))?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    write(temporary.as_file())?;
    // Some file systems report a full disk only now.
    temporary.as_file().sync_data()?;
    match temporary.persist(&path) {
        Err(failure) if cfg!(windows) && is_writable(&path) => Ok(replace_open_file(failure.file, &path)?),
        outcome => Ok(outcome.map(drop).map_err(|failure| failure.error)?),
    }
}

fn is_writable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.permissions().readonly())
}

/// Windows will not replace a file that is open, as an input may be, but lets it move aside.
fn replace_open_file(new: NamedTempFile, path: &Path) -> io::Result<()> {
    let aside = new.path().with_extension("old");
    fs::rename(path, &aside)?;
    if let Err(failure) = new.persist(path) {
        fs::rename(&aside, path)?;
        return Err(failure.error);
    }
    // It goes once its readers close it. A mapped one stays, which is no reason to call the write a failure.
    let _ = fs::remove_file(&aside);
    Ok(())
}
