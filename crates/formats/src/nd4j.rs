//! What `Nd4j.write` and `Nd4j.saveBinary` produce: a record of shape information, then a record of data.
//!
//! A record is an allocation mode, a count, a type name and the elements, all big-endian.

use std::io::{Read, Write};
use std::sync::Arc;

use tensorite_buffer::{Buffer, ByteOrder, CastMode, DType};

use crate::error::bail;
use crate::input::{Input, read_buffer};
use crate::layout::{c_strides, element_count, fortran_strides, is_c_order, to_c_order};
use crate::{Entry, Error, Result};

/// ND4J's own limit.
const MAX_RANK: usize = 32;
const CURRENT_MODE: &str = "MIXED_DATA_TYPES";
const SPARSE: i64 = 2;
const EMPTY: i64 = 8;
const NOT_ND4J: &str =
    "this is not an array saved by ND4J; if it is raw bytes, give their type and shape (--input-dtype, --shape)";

fn read_array<const N: usize>(reader: &mut dyn Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// A name as Java's `writeUTF` writes it.
fn read_name(reader: &mut dyn Read) -> Result<String> {
    let mut name = [0; 32];
    let name = name.get_mut(..u16::from_be_bytes(read_array(reader)?).into()).ok_or_else(|| Error::new(NOT_ND4J))?;
    reader.read_exact(name)?;
    Ok(String::from_utf8_lossy(name).into_owned())
}

fn size(value: i64) -> Result<usize> {
    value.try_into().map_err(|_| Error::new(format!("{value} is not a valid size or stride")))
}

fn sizes(values: &[i64]) -> Result<Vec<usize>> {
    values.iter().map(|&value| size(value)).collect()
}

/// The type and the count of the record that starts here.
fn read_record_header(reader: &mut dyn Read) -> Result<(DType, usize)> {
    let count = match read_name(reader)?.as_str() {
        CURRENT_MODE | "LONG_SHAPE" => i64::from_be_bytes(read_array(reader)?),
        "JAVACPP" | "HEAP" | "DIRECT" => i32::from_be_bytes(read_array(reader)?).into(),
        _ => bail!("{NOT_ND4J}"),
    };
    let name = read_name(reader)?;
    match DType::from_nd4j_name(&name) {
        Some(DType::String) => bail!("ND4J saves no data for arrays of strings"),
        Some(dtype) => Ok((dtype, size(count)?)),
        None if name == "COMPRESSED" => {
            bail!("it is compressed with {:?}; decompress it in ND4J and save it again", read_name(reader)?)
        }
        None => bail!("ND4J type {name:?} is not supported"),
    }
}

struct Layout {
    shape: Vec<usize>,
    strides: Vec<usize>,
    offset: usize,
    /// The type of an array from `Nd4j.empty`, which has no record of data.
    void: Option<DType>,
}

/// The first record, from 0.4-rc3.9 on: rank, shape, strides, extras or offset, element-wise stride, order.
fn read_shape_record(reader: &mut dyn Read) -> Result<Layout> {
    let (dtype, count) = read_record_header(reader)?;
    if !matches!(dtype, DType::I32 | DType::I64) || !(4..=2 * MAX_RANK + 4).contains(&count) {
        bail!("the first record, {count} of {dtype}, is not ND4J's shape information");
    }
    let info: Vec<i64> = read_buffer(reader, dtype, count, ByteOrder::Big)?.to_vec()?;
    let rank = size(info[0])?;
    if rank > (count - 4) / 2 {
        bail!("{count} values of shape information are too few for rank {rank}");
    }
    let (extras, offset) = if dtype == DType::I64 { (info[count - 3], 0) } else { (0, size(info[count - 3])?) };
    if extras & SPARSE != 0 {
        bail!("it is a sparse array; make it dense in ND4J and save it again");
    }
    let shape = sizes(&info[1..][..rank])?;
    if extras & EMPTY != 0 && !shape.contains(&0) {
        let void = DType::from_nd4j_extras(extras).filter(|_| rank == 0);
        return Ok(Layout { shape: vec![0], strides: vec![1], offset, void });
    }
    Ok(Layout { shape, strides: sizes(&info[1 + rank..][..rank])?, offset, void: None })
}

/// What came before the data until 0.4-rc3.8: rank, shape, strides, "float" or "double", and "real".
fn read_bare_shape(reader: &mut dyn Read) -> Result<Layout> {
    let rank = u32::from_be_bytes(read_array(reader)?) as usize;
    if rank > MAX_RANK {
        bail!("{NOT_ND4J}");
    }
    let info: Vec<i64> = read_buffer(reader, DType::I32, 2 * rank, ByteOrder::Big)?.to_vec()?;
    if !matches!(read_name(reader)?.as_str(), "float" | "double" | "int") {
        bail!("{NOT_ND4J}");
    }
    match read_name(reader)?.as_str() {
        "real" => Ok(Layout { shape: sizes(&info[..rank])?, strides: sizes(&info[rank..])?, offset: 0, void: None }),
        kind => bail!("{kind:?} arrays of ND4J 0.4 are not supported"),
    }
}

/// Reads up to the elements, and then has `data` find them from their type and count.
fn read_with<R: Read>(reader: &mut R, data: impl FnOnce(&mut R, DType, usize) -> Result<Entry>) -> Result<Entry> {
    // A rank starts with two zero bytes, and the length of a mode's name does not.
    let start: [u8; 2] = read_array(reader)?;
    let oldest = start == [0, 0];
    let read_layout = if oldest { read_bare_shape } else { read_shape_record };
    let Layout { shape, strides, offset, void } = read_layout(&mut start.as_slice().chain(&mut *reader))?;
    if let Some(dtype) = void {
        return Entry::new("", shape, Buffer::zeros(dtype, 0)?);
    }
    let (dtype, stored) = read_record_header(reader)?;
    let count = element_count(&shape)?;
    // That version wrote integers as floats.
    let stored_as = if oldest && dtype == DType::I32 { DType::F32 } else { dtype };
    let flat = data(reader, stored_as, stored)?.cast(dtype, CastMode::Default);
    if (count, offset) == (stored, 0) && is_c_order(&shape, &strides) {
        return flat.reshape(shape);
    }
    let data = to_c_order(&flat.load()?.slice(offset..stored)?, &shape, &strides)?;
    Entry::new("", shape, data)
}

/// A place in a file that does not keep the file locked between reads.
struct Place<'a> {
    input: &'a Input,
    offset: u64,
}

impl Read for Place<'_> {
    fn read(&mut self, target: &mut [u8]) -> std::io::Result<usize> {
        let count = self.input.at(self.offset, |file| Ok(file.read(target))).map_err(std::io::Error::other)??;
        self.offset += count as u64;
        Ok(count)
    }
}

pub(crate) fn read(input: &Arc<Input>) -> Result<Entry> {
    read_with(&mut Place { input, offset: 0 }, |place, dtype, count| {
        Entry::in_file(input, place.offset, dtype, vec![count], ByteOrder::Big)
    })
}

fn read_elements(reader: &mut dyn Read, dtype: DType, count: usize) -> Result<Entry> {
    Entry::new("", vec![count], read_buffer(reader, dtype, count, ByteOrder::Big)?)
}

/// Reads one array, as `Nd4j.read` does, and not a byte more.
pub fn read_stream(mut reader: &mut dyn Read) -> Result<Entry> {
    read_with(&mut reader, |reader, dtype, count| read_elements(reader, dtype, count))
}

/// Reads one record, which is what ND4J's `DataBuffer.write` gives, as a vector.
pub fn read_record(reader: &mut dyn Read) -> Result<Entry> {
    let (dtype, count) = read_record_header(reader)?;
    read_elements(reader, dtype, count)
}

fn write_record_header(out: &mut dyn Write, count: usize, type_name: &str) -> Result<()> {
    let name = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    Ok(out.write_all(&[name(CURRENT_MODE), (count as u64).to_be_bytes().into(), name(type_name)].concat())?)
}

/// ND4J's name and extras bits for the type of a tensor that it can hold.
fn type_marks(entry: &Entry) -> Result<(&'static str, i64)> {
    let dtype = entry.dtype();
    let marks = dtype.nd4j_name().zip(dtype.nd4j_extras()).filter(|_| dtype != DType::String);
    marks.ok_or_else(|| entry.unsupported("an ND4J file"))
}

fn write_shape_record(out: &mut dyn Write, entry: &Entry, strides: &[usize], order: u8) -> Result<()> {
    let (shape, (_, extras)) = (entry.shape(), type_marks(entry)?);
    if shape.len() > MAX_RANK {
        bail!("ND4J cannot hold rank {}; write .npy instead", shape.len());
    }
    let mut info = vec![shape.len() as i64];
    info.extend(shape.iter().chain(strides).map(|&size| size as i64));
    info.extend([if entry.count() == 0 { extras | EMPTY } else { extras }, 1, order.into()]);
    write_record_header(out, info.len(), "LONG")?;
    Ok(info.iter().try_for_each(|value| out.write_all(&value.to_be_bytes()))?)
}

/// Writes the elements without the shape, as ND4J's `DataBuffer.write` does.
pub fn write_record(out: &mut dyn Write, entry: &Entry, progress: &dyn Fn(usize)) -> Result<()> {
    write_record_header(out, entry.count(), type_marks(entry)?.0)?;
    entry.write_to(out, ByteOrder::Big, progress)
}

/// Writes an array in ND4J's c order.
pub fn write(out: &mut dyn Write, entry: &Entry, progress: &dyn Fn(usize)) -> Result<()> {
    write_shape_record(out, entry, &c_strides(entry.shape()), b'c')?;
    write_record(out, entry, progress)
}

/// Writes an array in ND4J's f order, where the first index varies fastest.
pub fn write_column_major(out: &mut dyn Write, entry: &Entry) -> Result<()> {
    let shape = entry.shape();
    write_shape_record(out, entry, &fortran_strides(shape.iter().copied()), b'f')?;
    let reversed = |sizes: &[usize]| sizes.iter().rev().copied().collect::<Vec<_>>();
    let data = to_c_order(&entry.load()?, &reversed(shape), &reversed(&c_strides(shape)))?;
    write_record(out, &Entry::new("", reversed(shape), data)?, &|_| ())
}
