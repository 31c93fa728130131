//! NumPy's .npy: a magic string, a Python dictionary that describes the array, and its bytes.

use std::io::{Read, Write};
use std::sync::Arc;

use tensorite_buffer::{Buffer, ByteOrder, DType, afford};

use crate::error::bail;
use crate::input::{Input, read_buffer};
use crate::layout::{element_count, fortran_strides, is_c_order, to_c_order};
use crate::{Entry, Error, ReadOptions, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER: u32 = 1 << 20;

#[rustfmt::skip]
const CODES: [(&str, DType); 14] = [
    ("b1", DType::Bool), ("i1", DType::I8), ("i2", DType::I16), ("i4", DType::I32), ("i8", DType::I64),
    ("u1", DType::U8), ("u2", DType::U16), ("u4", DType::U32), ("u8", DType::U64),
    ("f2", DType::F16), ("f4", DType::F32), ("f8", DType::F64), ("c8", DType::C64), ("c16", DType::C128),
];

enum Item {
    Number(DType),
    /// A string padded with zeros to `width` units of this type: bytes, or code points.
    Text {
        unit: DType,
        width: usize,
    },
}

struct Header {
    item: Item,
    order: ByteOrder,
    fortran: bool,
    shape: Vec<usize>,
    /// Where the data starts.
    len: u64,
}

/// What follows `key` in the dictionary. The three values are flat, so no Python parser is needed.
fn value_of<'a>(dictionary: &'a str, key: &str) -> Result<&'a str> {
    let rest =
        dictionary.split_once(key).and_then(|(_, rest)| rest.trim_start_matches(['\'', '"', ' ']).strip_prefix(':'));
    rest.map(str::trim_start).ok_or_else(|| Error::new(format!("the .npy header has no {key}")))
}

fn parse_item(code: &str, options: &ReadOptions) -> Result<Item> {
    if let Some(&(_, dtype)) = CODES.iter().find(|(known, _)| *known == code) {
        return Ok(Item::Number(dtype));
    }
    let (kind, width) = code.split_at_checked(1).unwrap_or_default();
    Ok(match (kind, width.parse()) {
        ("S", Ok(width)) => Item::Text { unit: DType::U8, width },
        ("U", Ok(width)) => Item::Text { unit: DType::U32, width },
        // This and the next are what NumPy writes for the types of ml_dtypes.
        ("f", Ok(1)) => Item::Number(DType::F8E5M2),
        ("V", Ok(size)) => match options.dtype.filter(|dtype| dtype.size() == Some(size)) {
            Some(dtype) => Item::Number(dtype),
            None => {
                bail!(
                    "it holds untyped {size}-byte items, as NumPy saves bfloat16 and float8; give their type (--input-dtype)"
                )
            }
        },
        ("O", _) => bail!("it holds pickled Python objects; save it with a numeric or string dtype"),
        _ => bail!("NumPy type {code:?} is not supported; save it with a numeric or string dtype"),
    })
}

fn read_header(reader: &mut dyn Read, options: &ReadOptions) -> Result<Header> {
    let (mut start, mut length) = ([0; 8], [0; 4]);
    reader.read_exact(&mut start)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some(version) => bail!(".npy version {} is not supported", version[0]),
        None => bail!("this is not a .npy file: it does not start with \\x93NUMPY"),
    };
    reader.read_exact(&mut length[..length_bytes])?;
    let length = u32::from_le_bytes(length);
    if length > MAX_HEADER {
        bail!("the .npy header of {length} bytes is over the limit of {MAX_HEADER}");
    }
    let mut text = vec![0; length as usize];
    reader.read_exact(&mut text)?;
    let text = String::from_utf8_lossy(&text);

    let Some(descr) = value_of(&text, "descr")?.strip_prefix(['\'', '"']) else {
        bail!("it is a structured array; save each field as an array of its own");
    };
    let descr = descr.split(['\'', '"']).next().unwrap_or_default();
    let item = parse_item(descr.trim_start_matches(['<', '>', '|', '=']), options)?;
    let fortran = match value_of(&text, "fortran_order")? {
        value if value.starts_with("True") => true,
        value if value.starts_with("False") => false,
        _ => bail!("fortran_order in the .npy header is neither True nor False"),
    };
    let sizes = value_of(&text, "shape")?.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    // Python 2 wrote long integers with an L.
    let shape = sizes.and_then(|(sizes, _)| {
        sizes.trim().split_terminator(',').map(|size| size.trim().trim_end_matches('L').parse().ok()).collect()
    });
    let Some::<Vec<usize>>(shape) = shape else { bail!("the shape in the .npy header is not a tuple of sizes") };
    element_count(&shape)?;
    let order = if descr.starts_with('>') { ByteOrder::Big } else { ByteOrder::Little };
    Ok(Header { item, order, fortran, shape, len: 8 + length_bytes as u64 + u64::from(length) })
}

/// Reads the data that follows `header` in a file of `file_len` bytes.
fn read_data(reader: &mut dyn Read, header: Header, file_len: u64) -> Result<Entry> {
    let Header { item, order, fortran, shape, len } = header;
    let count = element_count(&shape)?;
    let (unit, width) = match item {
        Item::Number(dtype) => (dtype, 1),
        Item::Text { unit, width } => (unit, width),
    };
    let units = count.saturating_mul(width);
    if unit.byte_len(units).is_none_or(|needed| needed as u64 > file_len.saturating_sub(len)) {
        bail!("the file is too short for shape {shape:?}; was it fully downloaded?");
    }
    if width == 0 && count as u64 > file_len {
        bail!("its {count} strings have a width of 0, which NumPy never writes");
    }
    let mut data = read_buffer(reader, unit, units, order)?;
    if let Item::Text { .. } = item {
        data = if width == 0 { Buffer::zeros(DType::String, count)? } else { unpad(&data, width)? };
    }
    if fortran {
        data = to_c_order(&data, &shape, &fortran_strides(shape.iter().copied()))?;
    }
    Entry::new("", shape, data)
}

fn unpad(padded: &Buffer, width: usize) -> Result<Buffer> {
    fn trim<T: Default + PartialEq>(units: &[T]) -> &[T] {
        &units[..units.iter().rposition(|unit| *unit != T::default()).map_or(0, |last| last + 1)]
    }
    if padded.dtype() == DType::U8 {
        return Ok(Buffer::from_strings(padded.as_bytes().chunks(width).map(trim))?);
    }
    afford(width, 8)?;
    let character = |&point: &u32| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER);
    let text = |points| trim(points).iter().map(character).collect::<String>();
    Ok(Buffer::from_strings(padded.as_slice::<u32>()?.chunks(width).map(text))?)
}

/// Reads a whole .npy of `len` bytes from a stream.
pub(crate) fn read_stream(reader: &mut dyn Read, len: u64, options: &ReadOptions) -> Result<Entry> {
    let header = read_header(reader, options)?;
    read_data(reader, header, len)
}

/// Reads a whole .npy from memory.
pub fn read_bytes(mut bytes: &[u8]) -> Result<Entry> {
    let len = bytes.len() as u64;
    read_stream(&mut bytes, len, &ReadOptions::default())
}

pub(crate) fn read(input: &Arc<Input>, options: &ReadOptions) -> Result<Entry> {
    input.at(0, |file| {
        let header = read_header(file, options)?;
        let in_order = !header.fortran || is_c_order(&header.shape, &fortran_strides(header.shape.iter().copied()));
        match header.item {
            Item::Number(dtype) if in_order => Entry::in_file(input, header.len, dtype, header.shape, header.order),
            _ => read_data(file, header, input.len),
        }
    })
}

fn write_header(out: &mut dyn Write, descr: &str, shape: &[usize]) -> Result<()> {
    let sizes: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let sizes = sizes.trim_end_matches(if shape.len() == 1 { &[' '][..] } else { &[' ', ','] });
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({sizes}), }}");
    // The data starts on a multiple of 64. The limit on rank keeps the length within version 1's 16 bits.
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    out.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    Ok(writeln!(out, "{text:0$}", length - 1)?)
}

/// Fails for a type that NumPy does not have.
pub(crate) fn check(entry: &Entry) -> Result<()> {
    match entry.dtype() {
        dtype if dtype == DType::String || CODES.iter().any(|&(_, known)| known == dtype) => Ok(()),
        _ => Err(entry.unsupported("a NumPy file")),
    }
}

/// Writes one tensor in C order.
pub fn write(out: &mut dyn Write, entry: &Entry, progress: &dyn Fn(usize)) -> Result<()> {
    check(entry)?;
    if let Some((code, dtype)) = CODES.iter().find(|&&(_, dtype)| dtype == entry.dtype()) {
        write_header(out, &format!("{}{code}", if dtype.bits() == 8 { '|' } else { '<' }), entry.shape())?;
        return entry.write_to(out, ByteOrder::Little, progress);
    }
    let data = entry.load()?;
    if let Some(index) = data.strings()?.position(|string| string.ends_with(&[0])) {
        let problem = format!("string {index} ends in a zero byte, which NumPy drops; write TF.js weights instead");
        return Err(entry.locate(Error::new(problem)));
    }
    let padding = vec![0; data.strings()?.map(<[u8]>::len).fold(1, usize::max)];
    write_header(out, &format!("|S{}", padding.len()), entry.shape())?;
    for string in data.strings()? {
        out.write_all(string)?;
        out.write_all(&padding[string.len()..])?;
    }
    progress(data.len());
    Ok(())
}
