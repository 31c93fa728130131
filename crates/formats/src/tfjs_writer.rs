//! Writing TF.js weights: a manifest, and one shard beside it.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tensorite_buffer::{ByteOrder, DType};

use crate::error::bail;
use crate::{Entry, Format, Result, protect_models, write_atomically};

/// Types that TF.js only stores are described as the quantized form of the type that it computes in.
fn describe(entry: &Entry) -> Result<Value> {
    let dtype = entry.dtype();
    let mut weight = json!({"name": entry.name, "shape": entry.shape(), "dtype": dtype.name()});
    let (loaded_as, quantization) = match dtype {
        _ if dtype.tfjs_name().is_some() => return Ok(weight),
        DType::F16 => ("float32", json!({"dtype": "float16"})),
        DType::U8 | DType::U16 => ("int32", json!({"dtype": dtype.name(), "scale": 1, "min": 0})),
        _ => return Err(entry.unsupported("TF.js weights")),
    };
    (weight["dtype"], weight["quantization"]) = (loaded_as.into(), quantization);
    Ok(weight)
}

fn write_data(out: &mut dyn Write, entry: &Entry, progress: &dyn Fn(usize)) -> Result<()> {
    if entry.dtype() != DType::String {
        return entry.write_to(out, ByteOrder::Little, progress);
    }
    for string in entry.load()?.strings()? {
        out.write_all(&(string.len() as u32).to_le_bytes())?;
        out.write_all(string)?;
    }
    progress(entry.count());
    Ok(())
}

/// The shard of `NAME.json` is `NAME.weights.bin`, as TF.js itself names it.
pub(crate) fn shard_of(manifest: &Path) -> PathBuf {
    manifest.with_extension("weights.bin")
}

pub(crate) fn write(path: &Path, entries: &[Entry], progress: &dyn Fn(usize)) -> Result<()> {
    let weights = entries.iter().map(describe).collect::<Result<Vec<_>>>()?;
    protect_models(path, Some(Format::Tfjs), None)?;
    let shard = shard_of(path);
    let Some(shard_name) = shard.file_name().and_then(|name| name.to_str()) else {
        bail!("a TF.js manifest needs a file name in UTF-8");
    };
    let manifest = json!({"weightsManifest": [{"paths": [shard_name], "weights": weights}]});
    // The manifest is on disk before the shard is replaced, so a full disk leaves both old files.
    write_atomically(path, |out| {
        writeln!(out, "{manifest}")?;
        out.flush()?;
        write_atomically(&shard, |out| entries.iter().try_for_each(|entry| write_data(out, entry, progress)))
    })
}
