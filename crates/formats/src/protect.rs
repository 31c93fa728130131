//! Keeping an output from replacing a model or one of its shards.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use tensorite_buffer::Limits;
use zip::ZipArchive;

use crate::error::bail;
use crate::input::Input;
use crate::{Document, Format, Result, decode_text, tfjs, tfjs_writer};

/// How .npy, .npz, PNG and JPEG files start. These are no shards, which spares most outputs the search for a manifest.
const SIGNATURES: [&[u8]; 4] = [b"\x93NUMPY", b"PK\x03\x04", b"\x89PNG\r\n", b"\xff\xd8\xff\xe0"];

/// Whether a file is a .tflite model, a bundle of them or a TF.js `model.json`, by its contents and under any name.
pub fn holds_model(path: &Path) -> bool {
    let Ok(input) = Input::open(path) else { return false };
    input.start().is_ok_and(|start| start.get(4..8) == Some(b"TFL3") || is_bundle(&input, &start))
        || json_with(&input, "\"modelTopology\"").is_some()
}

/// A .litertlm file, or a zip archive with a model in it.
fn is_bundle(input: &Input, start: &[u8]) -> bool {
    let is_model = |name: String| name.starts_with("tf_lite_") || name.ends_with(".tflite") || name.ends_with(".task");
    let has_model = |file: &mut File| {
        Ok(ZipArchive::new(BufReader::new(file))
            .is_ok_and(|archive| archive.file_names().map(str::to_lowercase).any(is_model)))
    };
    let is_zip = start.windows(4).take(5).any(|window| window == b"PK\x03\x04");
    start.starts_with(b"LITERTLM") || is_zip && input.at(0, has_model).unwrap_or(false)
}

/// The text of a file that starts like JSON and mentions `key`.
fn json_with(input: &Input, key: &str) -> Option<String> {
    let start = input.start().ok()?;
    let start = decode_text(&start).ok()?;
    // A safetensors file starts with a length, whose low byte may be a bracket.
    if !matches!(start.trim_start().chars().next(), None | Some('{' | '[')) || start.contains('\0') {
        return None;
    }
    let bytes = input.whole().ok()?;
    Some(decode_text(bytes.as_bytes()).ok().filter(|text| text.contains(key))?.into_owned())
}

pub(crate) fn refuse_model(path: &Path) -> Result<()> {
    if holds_model(path) {
        bail!("that would replace a model; choose another name");
    }
    Ok(())
}

/// Fails if writing `path` in this format would replace a model, or a shard that a TF.js manifest lists.
///
/// Manifests are the .json files in the folders above the output, and `source`, the file that is being read.
pub fn protect_models(path: &Path, format: Option<Format>, source: Option<&Path>) -> Result<()> {
    refuse_model(path)?;
    refuse_shard(path, source, None)?;
    if format == Some(Format::Tfjs) {
        // Weights that are written again replace their own shard.
        let shard = tfjs_writer::shard_of(path);
        let outcome = refuse_model(&shard).and_then(|()| refuse_shard(&shard, source, path.canonicalize().ok()));
        outcome.map_err(|error| error.within(format_args!("its weights go in {}", shard.display())))?;
    }
    Ok(())
}

fn refuse_shard(path: &Path, source: Option<&Path>, own_manifest: Option<PathBuf>) -> Result<()> {
    let Ok(start) = Input::open(path).and_then(|input| input.start()) else { return Ok(()) };
    if SIGNATURES.iter().any(|signature| start.starts_with(signature)) {
        return Ok(());
    }
    // If the output is a link, a manifest may lie beside either end of it.
    let (real, named) = (path.canonicalize()?, std::path::absolute(path)?);
    let named_folder = named.parent().unwrap_or(&named).canonicalize()?;
    let mut folders: BTreeSet<_> = real.ancestors().skip(1).chain(named_folder.ancestors()).collect();
    folders.extend(source);
    let files = folders.into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let manifests = files.map(|file| file.path()).filter(|file| Format::of_path(file) == Some(Format::Tfjs));
    for manifest in manifests.chain(source.map(Path::to_owned)) {
        if manifest.canonicalize().ok() != own_manifest && lists(&manifest, &real) {
            bail!("that would replace a shard of {}; choose another name", manifest.display());
        }
    }
    Ok(())
}

/// Whether `manifest` has a shard whose real path is `real`.
fn lists(manifest: &Path, real: &Path) -> bool {
    let parse = || -> Option<Document> {
        let text = json_with(&*Input::open(manifest).ok()?, "\"paths\"")?;
        let mut limits = Limits::default();
        limits.json_depth = usize::MAX;
        tfjs::parse_json(text.as_bytes(), &limits).ok()
    };
    let is_real = |shard: String| {
        manifest.parent().and_then(|folder| folder.join(shard).canonicalize().ok()).as_deref() == Some(real)
    };
    parse().is_some_and(|document| tfjs::shard_paths(&document.root).any(is_real))
}
