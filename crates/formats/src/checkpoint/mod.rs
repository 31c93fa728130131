//! The checkpoints of TensorFlow's `Save` and `Restore` ops: a sorted table of protocol buffers.

mod table;

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use prost::Message;
use tensorite_buffer::{Buffer, CastMode, DType, Element, afford};

use crate::error::bail;
use crate::{Entry, Error, Result, write_atomically};

/// TensorFlow's code for each type that it saves.
const TYPES: [(DType, i32); 10] = [
    (DType::F32, 1),
    (DType::F64, 2),
    (DType::I32, 3),
    (DType::U8, 4),
    (DType::I16, 5),
    (DType::I8, 6),
    (DType::String, 7),
    (DType::I64, 9),
    (DType::Bool, 10),
    (DType::U16, 17),
];

/// A value of the table. The first lists the tensors, and each other holds one.
#[derive(Message)]
struct Record {
    #[prost(message, optional, tag = "1")]
    listing: Option<Listing>,
    #[prost(message, optional, tag = "2")]
    stored: Option<Stored>,
}

#[derive(Message)]
struct Listing {
    #[prost(message, repeated, tag = "1")]
    tensors: Vec<Listed>,
    #[prost(message, optional, tag = "2")]
    version: Option<Number>,
}

#[derive(Message)]
struct Listed {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    shape: Option<Shape>,
    #[prost(int32, tag = "3")]
    dtype: i32,
    #[prost(message, repeated, tag = "4")]
    slices: Vec<Slice>,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "2")]
    sizes: Vec<Number>,
}

/// A size, a version, or where a slice starts along an axis.
#[derive(Clone, Message)]
struct Number {
    #[prost(uint64, tag = "1")]
    value: u64,
}

#[derive(Message)]
struct Slice {
    #[prost(message, repeated, tag = "1")]
    starts: Vec<Number>,
}

#[derive(Message)]
struct Stored {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    slice: Option<Slice>,
    #[prost(message, optional, tag = "3")]
    elements: Option<Elements>,
}

#[derive(Message)]
struct Elements {
    #[prost(float, repeated, tag = "5")]
    floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    doubles: Vec<f64>,
    /// All integers of up to 32 bits.
    #[prost(int32, repeated, tag = "7")]
    ints: Vec<i32>,
    #[prost(bytes = "vec", repeated, tag = "8")]
    strings: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "10")]
    longs: Vec<i64>,
    #[prost(bool, repeated, tag = "11")]
    flags: Vec<bool>,
}

impl Elements {
    fn of(data: &Buffer) -> Result<Elements> {
        fn set<T: Element>(field: &mut Vec<T>, data: &Buffer) -> Result<()> {
            Ok(data.to_vec().map(|values| *field = values)?)
        }
        let mut own = Elements::default();
        match data.dtype() {
            DType::F32 => set(&mut own.floats, data)?,
            DType::F64 => set(&mut own.doubles, data)?,
            DType::I64 => set(&mut own.longs, data)?,
            DType::Bool => set(&mut own.flags, data)?,
            DType::String => own.strings = data.strings()?.map(<[u8]>::to_vec).collect(),
            _ => set(&mut own.ints, data)?,
        }
        Ok(own)
    }

    fn into_buffer(self, dtype: DType) -> Result<Buffer> {
        Ok(match dtype {
            DType::F32 => Buffer::from_vec(self.floats),
            DType::F64 => Buffer::from_vec(self.doubles),
            DType::I64 => Buffer::from_vec(self.longs),
            DType::Bool => Buffer::from_vec(self.flags),
            DType::String => Buffer::from_strings(self.strings)?,
            _ => Buffer::from_vec(self.ints).cast(dtype, CastMode::Checked)?,
        })
    }
}

/// The key of a whole tensor, in TensorFlow's order-keeping code: 0, the name, the rank, and 0 and -1 for each axis.
fn key(name: &str, rank: usize) -> Vec<u8> {
    let coded_rank: &[u8] = if rank == 0 { &[0] } else { &[1, rank as u8] };
    [&[0], name.as_bytes(), &[0, 1], coded_rank, &[0x80, 0x7f].repeat(rank)].concat()
}

/// Whether replacing what is at `path` loses nothing but a checkpoint.
fn is_replaceable(path: &Path) -> Result<bool> {
    let Ok(found) = path.metadata() else { return Ok(true) };
    if !found.is_file() || found.len() < table::MAGIC.len() as u64 {
        return Ok(found.is_file() && found.len() == 0);
    }
    let (mut file, mut end) = (File::open(path)?, [0; 8]);
    file.seek(SeekFrom::End(-8))?;
    file.read_exact(&mut end)?;
    Ok(end == table::MAGIC)
}

/// Writes a checkpoint in one step. It replaces no file of another kind.
pub fn write(path: &Path, tensors: &[Entry]) -> Result<()> {
    if !is_replaceable(path)? {
        bail!("it exists and is not a checkpoint, so it is left as it is");
    }
    let (mut listing, mut records) = (Listing { tensors: Vec::new(), version: Some(Number { value: 1 }) }, Vec::new());
    for tensor in tensors {
        let (name, rank) = (&tensor.name, tensor.shape().len());
        let Some(&(_, dtype)) = TYPES.iter().find(|own| own.0 == tensor.dtype()) else {
            return Err(tensor.unsupported("a checkpoint"));
        };
        if name.contains('\0') || listing.tensors.iter().any(|other| other.name == *name) {
            bail!("the name {name:?} is repeated or holds a zero byte");
        }
        let whole = || Slice { starts: vec![Number::default(); rank] };
        let sizes = tensor.shape().iter().map(|&size| Number { value: size as u64 }).collect();
        listing.tensors.push(Listed { name: name.clone(), shape: Some(Shape { sizes }), dtype, slices: vec![whole()] });
        let stored =
            Stored { name: name.clone(), slice: Some(whole()), elements: Some(Elements::of(&tensor.load()?)?) };
        records.push((key(name, rank), Record { listing: None, stored: Some(stored) }.encode_to_vec()));
    }
    records.push((Vec::new(), Record { listing: Some(listing), stored: None }.encode_to_vec()));
    records.sort_unstable();
    write_atomically(path, |out| table::write(out, &records))
}

/// Reads one tensor of a checkpoint.
pub fn read(path: &Path, name: &str) -> Result<Entry> {
    // Checked before opening, which would wait forever on a pipe with no writer.
    let found = path.metadata()?;
    if !found.is_file() {
        bail!("it is not a regular file");
    }
    afford(usize::try_from(found.len()).unwrap_or(usize::MAX), 8)?;
    let file = fs::read(path)?;
    let values = table::values(&file)?;
    let decode = |bytes: &[u8]| {
        Record::decode(bytes).map_err(|cause| Error::new(format_args!("the checkpoint is damaged: {cause}")))
    };
    let listing = values.first().map(|first| decode(first)).transpose()?.and_then(|record| record.listing);
    let listed = listing.unwrap_or_default().tensors;
    let Some(Listed { shape, dtype, slices, .. }) = listed.iter().find(|own| own.name == name) else {
        bail!("it has no tensor {name:?}, only {:?}", listed.iter().map(|own| &own.name).take(20).collect::<Vec<_>>());
    };
    let Some(&(dtype, _)) = TYPES.iter().find(|own| own.1 == *dtype).filter(|_| slices.len() == 1) else {
        bail!("tensor {name:?} is saved in slices, or has a type that is not supported");
    };
    let shape =
        shape.iter().flat_map(|shape| &shape.sizes).map(|size| size.value.try_into().unwrap_or(usize::MAX)).collect();
    // A record starts with its name, so the others need no decoding.
    let is_candidate = |value: &&&[u8]| {
        value[..value.len().min(name.len() + 16)].windows(name.len().max(1)).any(|own| own.starts_with(name.as_bytes()))
    };
    for value in values.iter().skip(1).filter(is_candidate) {
        if let Some(stored) = decode(value)?.stored.filter(|stored| stored.name == name) {
            return Entry::new(name, shape, stored.elements.unwrap_or_default().into_buffer(dtype)?);
        }
    }
    bail!("it lists tensor {name:?}, but does not hold it")
}
