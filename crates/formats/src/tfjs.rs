//! Reading TF.js weights: a JSON manifest, and shards that hold the weights back to back.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde_json::Value as Json;
use tensorite_buffer::{Buffer, ByteOrder, CastMode, DType, Limits, afford};

use crate::error::bail;
use crate::input::Input;
use crate::layout::element_count;
use crate::{Document, Entry, Error, Result, decode_text};

const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// Parses a model.json or a bare manifest.
pub fn parse_json(bytes: &[u8], limits: &Limits) -> Result<Document> {
    let text = decode_text(bytes)?;
    crate::json::parse(text.as_bytes(), limits, |error| match text.trim_start().as_bytes() {
        [] => Error::new("the file is empty"),
        [b'<', ..] => Error::new("this is a web page, not JSON; download the raw file"),
        start if start.starts_with(LFS_POINTER) => Error::new("this is a Git LFS pointer; run `git lfs pull`"),
        _ if error.is_eof() => Error::new("the JSON ends too soon; was the file fully downloaded?"),
        _ => Error::new(format_args!("this is not valid JSON: {error}")),
    })
}

/// The weights that `manifest`, which was read from `path`, lists. Quantized ones come as the type they stand for.
pub fn read_weights(manifest: &Json, path: &Path) -> Result<Vec<Entry>> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // A download cache keeps a model as a folder of links into one store, so the manifest's real folder counts too.
    let homes = [folder.canonicalize()?, path.canonicalize()?.parent().map(Path::to_owned).unwrap_or_default()];
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for group in groups(manifest)? {
        let mut shards = Vec::new();
        for name in list(group, "paths")? {
            let Some(name) = name.as_str() else { bail!("a shard's path is not a string") };
            shards.push(find_shard(name, &homes, &mut seen).map_err(|error| in_shard(name, error))?);
        }
        let mut data = Data { bytes: join(&shards)?, used: 0, exhausted: false };
        if let Err(error) = data.decode_group(group, &mut entries) {
            return Err(match short_shard(&shards).filter(|_| data.exhausted) {
                Some(Shard { name, len, .. }) => {
                    error.within(format_args!("shard {name:?} is too short, at {len} bytes"))
                }
                None => error,
            });
        }
    }
    Ok(entries)
}

/// [`read_weights`] from the bytes of all the shards, joined in order.
pub fn decode_weights(manifest: &Json, bytes: &[u8]) -> Result<Vec<Entry>> {
    let mut data = Data { bytes: Buffer::from_bytes(DType::U8, bytes, ByteOrder::Little)?, used: 0, exhausted: false };
    let mut entries = Vec::new();
    groups(manifest)?.iter().try_for_each(|group| data.decode_group(group, &mut entries))?;
    Ok(entries)
}

fn groups(manifest: &Json) -> Result<&[Json]> {
    match (manifest, &manifest["weightsManifest"]) {
        (Json::Array(groups), _) | (_, Json::Array(groups)) => Ok(groups),
        (_, Json::Null) if manifest.get("modelTopology").is_some() => Ok(&[]),
        _ => bail!("it has no \"weightsManifest\" list"),
    }
}

fn list<'a>(object: &'a Json, key: &str) -> Result<&'a [Json]> {
    let Some(list) = object[key].as_array() else { bail!("the manifest's {key:?} is missing or not a list") };
    Ok(list)
}

/// The paths that a manifest gives its shards, relative to its folder.
pub(crate) fn shard_paths(manifest: &Json) -> impl Iterator<Item = String> {
    let names = groups(manifest).unwrap_or_default().iter().flat_map(|group| list(group, "paths").unwrap_or_default());
    names.filter_map(|name| Some(name.as_str()?.replace('\\', "/")))
}

struct Shard<'a> {
    name: &'a str,
    path: PathBuf,
    len: usize,
}

fn in_shard(name: &str, error: Error) -> Error {
    error.within(format_args!("shard {name:?}"))
}

fn find_shard<'a>(name: &'a str, homes: &[PathBuf; 2], seen: &mut HashSet<PathBuf>) -> Result<Shard<'a>> {
    let relative = name.replace('\\', "/");
    let parts = Path::new(&relative).components().filter(|part| *part != Component::CurDir);
    if name.contains("://") || !parts.clone().all(|part| matches!(part, Component::Normal(_))) {
        bail!("its path leaves the model's folder");
    }
    if !seen.insert(parts.collect()) {
        bail!("the manifest lists it twice");
    }
    let real = homes[0].join(&relative).canonicalize()?;
    if !homes.iter().any(|home| real.starts_with(home)) {
        bail!("it is a link that leaves the model's folder");
    } else if !real.is_file() {
        bail!("it is not a file");
    }
    Ok(Shard { name, len: real.metadata()?.len().try_into().unwrap_or(usize::MAX), path: real })
}

/// Reads the shards into one block of our own. A mapping would end the process if a shard were cut meanwhile.
fn join(shards: &[Shard<'_>]) -> Result<Buffer> {
    let total = shards.iter().map(|shard| shard.len).fold(0, usize::saturating_add);
    let mut joined = Buffer::for_overwrite(DType::U8, total)?;
    let mut rest = joined.as_bytes_mut()?;
    for shard in shards {
        let (target, after) = rest.split_at_mut(shard.len);
        let read = Input::open(&shard.path).and_then(|input| input.at(0, |file| Ok(file.read_exact(target)?)));
        read.map_err(|error| in_shard(shard.name, error))?;
        if target.starts_with(LFS_POINTER) {
            return Err(in_shard(shard.name, Error::new("it is a Git LFS pointer; run `git lfs pull`")));
        }
        rest = after;
    }
    Ok(joined)
}

/// The manifest gives no sizes, but writers make every shard but the last equally long.
fn short_shard<'a>(shards: &'a [Shard<'a>]) -> Option<&'a Shard<'a>> {
    let longest = shards.iter().map(|shard| shard.len).max()?;
    shards.iter().find(|shard| shard.len < longest).or(shards.last())
}

/// Bytes that weights are taken from, in order.
struct Data {
    bytes: Buffer,
    used: usize,
    /// Whether a weight asked for more than was left.
    exhausted: bool,
}

impl Data {
    fn decode_group(&mut self, group: &Json, entries: &mut Vec<Entry>) -> Result<()> {
        for weight in list(group, "weights")? {
            let Some(name) = weight["name"].as_str() else { bail!("a weight has no name") };
            entries.push(self.decode(name, weight).map_err(|error| error.within(format_args!("weight {name:?}")))?);
        }
        Ok(())
    }

    fn take(&mut self, dtype: DType, count: usize) -> Result<Buffer> {
        let (needed, left) = (dtype.byte_len(count).unwrap_or(usize::MAX), self.bytes.len() - self.used);
        if needed > left {
            self.exhausted = true;
            bail!("it needs {needed} bytes, but only {left} are left");
        }
        self.used += needed;
        Ok(self.bytes.slice(self.used - needed..self.used)?.reinterpret(dtype)?)
    }

    fn decode(&mut self, name: &str, weight: &Json) -> Result<Entry> {
        let size = |size: &Json| usize::try_from(size.as_u64()?).ok();
        let Some(shape) = list(weight, "shape")?.iter().map(size).collect::<Option<Vec<_>>>() else {
            bail!("its shape must hold whole numbers that are not negative");
        };
        let (count, dtype) = (element_count(&shape)?, dtype_of(weight)?);
        let data = match dtype {
            _ if weight["quantization"].is_object() => self.dequantize(&weight["quantization"], dtype, count)?,
            DType::String => {
                // Each takes four bytes or more.
                afford(count.min(self.bytes.len() / 4), 2 * size_of::<Buffer>())?;
                let mut strings = Vec::new();
                for _ in 0..count {
                    let len = self.take(DType::U32, 1)?.get_as::<u32>(0)?;
                    strings.push(self.take(DType::U8, len as usize)?);
                }
                Buffer::from_strings(strings)?
            }
            DType::Bool => self.take(DType::U8, count)?.cast(DType::Bool, CastMode::Default)?,
            _ => self.take(dtype, count)?,
        };
        Entry::new(name, shape, data)
    }

    fn dequantize(&mut self, quantization: &Json, dtype: DType, count: usize) -> Result<Buffer> {
        let stored = dtype_of(quantization)?;
        match (stored, dtype, quantization["scale"].as_f64(), quantization["min"].as_f64()) {
            (DType::F16, DType::F32, ..) => Ok(self.take(stored, count)?.cast(dtype, CastMode::Default)?),
            (DType::U8 | DType::U16, DType::F32 | DType::I32, Some(scale), Some(min)) => {
                let levels = self.take(stored, count)?.to_vec::<u16>()?;
                afford(count, size_of::<f32>())?;
                let reals = levels.into_iter().map(|level| f64::from(level) * scale + min);
                Ok(match dtype {
                    DType::F32 => Buffer::from_vec(reals.map(|real| real as f32).collect()),
                    _ => Buffer::from_vec(reals.map(|real| (real + 0.5).floor() as i64 as i32).collect()),
                })
            }
            (DType::U8 | DType::U16, DType::F32 | DType::I32, ..) => {
                bail!("its quantization has no \"scale\" and \"min\"")
            }
            _ => bail!("{dtype} cannot be quantized to {stored}"),
        }
    }
}

fn dtype_of(object: &Json) -> Result<DType> {
    let name = object["dtype"].as_str().unwrap_or_default();
    DType::from_tfjs_name(name).ok_or_else(|| Error::new(format_args!("{name:?} is not a type of TF.js weights")))
}
