//! safetensors: the length of a JSON header, the header, and the tensors' bytes.

use std::cmp::Reverse;
use std::io::{Read, Write};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use tensorite_buffer::{ByteOrder, DType, Limits};

use crate::error::bail;
use crate::input::{Input, read_buffer};
use crate::layout::byte_count;
use crate::{Contents, Entry, Error, Result};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;
const METADATA: &str = "__metadata__";

#[rustfmt::skip]
const NAMES: [(&str, DType); 16] = [
    ("BOOL", DType::Bool), ("I8", DType::I8), ("I16", DType::I16), ("I32", DType::I32), ("I64", DType::I64),
    ("U8", DType::U8), ("U16", DType::U16), ("U32", DType::U32), ("U64", DType::U64),
    ("F16", DType::F16), ("BF16", DType::BF16), ("F32", DType::F32), ("F64", DType::F64),
    ("F8_E4M3", DType::F8E4M3), ("F8_E5M2", DType::F8E5M2), ("C64", DType::C64),
];

fn sizes(list: &Value) -> Option<Vec<usize>> {
    list.as_array()?.iter().map(|size| size.as_u64()?.try_into().ok()).collect()
}

/// One tensor, with the range of its bytes after the header.
fn read_entry(input: &Arc<Input>, data_start: u64, info: &Value) -> Result<(usize, usize, Entry)> {
    let Some(&(_, dtype)) = NAMES.iter().find(|(name, _)| info["dtype"] == *name) else {
        bail!("type {} is not supported", info["dtype"]);
    };
    let (Some(shape), Some(&[start, end])) = (sizes(&info["shape"]), sizes(&info["data_offsets"]).as_deref()) else {
        bail!("its shape or data_offsets are missing or are not lists of sizes");
    };
    if end.checked_sub(start) != Some(byte_count(dtype, &shape)?) {
        bail!("bytes {start}..{end} are not the size of {dtype} {shape:?}");
    }
    Ok((start, end, Entry::in_file(input, data_start.saturating_add(start as u64), dtype, shape, ByteOrder::Little)?))
}

pub(crate) fn read(input: &Arc<Input>, limits: &Limits) -> Result<Contents> {
    let header = input.at(0, |file| {
        let mut length = [0; 8];
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER {
            bail!("this is not a safetensors file: its header would be over the limit of {MAX_HEADER} bytes");
        }
        read_buffer(file, DType::U8, length.min(input.len) as usize, ByteOrder::Little)
    })?;
    const NOT_AN_OBJECT: &str = "the safetensors header is not a JSON object";
    let document = crate::json::parse(header.as_bytes(), limits, |error| Error::new(error).within(NOT_AN_OBJECT))?;
    let Value::Object(mut table) = document.root else { bail!("{NOT_AN_OBJECT}") };
    let notes = table.shift_remove(METADATA).unwrap_or_default();
    let notes = notes.as_object().into_iter().flatten();
    let metadata = notes.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect();

    let (mut entries, mut ranges) = (Vec::new(), Vec::new());
    for (name, info) in table {
        let (start, end, mut entry) = read_entry(input, 8 + header.len() as u64, &info)
            .map_err(|error| error.within(format_args!("tensor {name:?}")))?;
        entry.name = name;
        ranges.push((start, end, entries.len()));
        entries.push(entry);
    }
    // Tensors that shared bytes would let a small file stand for an enormous one.
    ranges.sort_unstable();
    if let Some(pair) = ranges.windows(2).find(|pair| pair[1].0 < pair[0].1) {
        bail!("tensors {:?} and {:?} overlap", entries[pair[0].2].name, entries[pair[1].2].name);
    }
    Ok(Contents { entries, metadata })
}

pub(crate) fn write(out: &mut dyn Write, contents: &Contents, progress: &dyn Fn(usize)) -> Result<()> {
    let mut table = Map::new();
    if !contents.metadata.is_empty() {
        table.insert(METADATA.into(), contents.metadata.iter().cloned().collect());
    }
    for entry in &contents.entries {
        let Some((name, _)) = NAMES.iter().find(|&&(_, dtype)| dtype == entry.dtype()) else {
            return Err(entry.unsupported("a safetensors file"));
        };
        if entry.name == METADATA {
            bail!("safetensors reserves the name {METADATA}; write .npz instead");
        }
        table.insert(entry.name.clone(), json!({"dtype": name, "shape": entry.shape()}));
    }
    // The format allows no gaps, so the widest types go first to keep every tensor aligned.
    let mut stored: Vec<_> = contents.entries.iter().collect();
    stored.sort_by_key(|entry| Reverse(entry.dtype().bits()));
    let mut offset = 0;
    for entry in &stored {
        let end = offset + byte_count(entry.dtype(), entry.shape())?;
        table[&entry.name]["data_offsets"] = json!([offset, end]);
        offset = end;
    }
    let mut header = Value::Object(table).to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    if header.len() as u64 > MAX_HEADER {
        bail!("the names need a header over safetensors' limit of {MAX_HEADER} bytes; write .npz instead");
    }
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    stored.iter().try_for_each(|entry| entry.write_to(out, ByteOrder::Little, progress))
}
