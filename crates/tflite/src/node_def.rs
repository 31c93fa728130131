//! The attributes of a Flex op, which are a TensorFlow `NodeDef` protocol buffer inside its options.

use tensorite_buffer::DType;
use tensorite_graph::{Error, Result};

use crate::flexbuffer::Flex;

/// A field's value: its bytes, or its number.
#[derive(Clone, Copy)]
enum Wire<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

/// Each value of a numbered field, up to the end of the message or any damage.
fn fields(mut message: &[u8], wanted: u64) -> impl Iterator<Item = Wire<'_>> {
    let all = std::iter::from_fn(move || {
        let tag = varint(&mut message)?;
        let length = match tag & 7 {
            0 => return Some((tag >> 3, Wire::Number(varint(&mut message)?))),
            1 => 8,
            2 => varint(&mut message)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        Some((tag >> 3, Wire::Bytes(message.split_off(..length)?)))
    });
    all.filter_map(move |(field, value)| (field == wanted).then_some(value))
}

fn nested(message: &[u8], field: u64) -> impl Iterator<Item = &[u8]> {
    fields(message, field).filter_map(|value| if let Wire::Bytes(bytes) = value { Some(bytes) } else { None })
}

/// Attributes by name. One that is left out reads as zero, false or empty.
pub struct NodeDef<'a>(&'a [u8]);

impl<'a> NodeDef<'a> {
    pub fn read(options: &'a [u8]) -> Result<NodeDef<'a>> {
        let message = Flex::root(options)?.element(1).and_then(|message| message.data());
        message.map(NodeDef).ok_or_else(|| Error::invalid("the op's TensorFlow attributes are damaged"))
    }

    fn value(&self, name: &str) -> &'a [u8] {
        let entry = nested(self.0, 5).find(|entry| nested(entry, 1).next() == Some(name.as_bytes()));
        entry.and_then(|entry| nested(entry, 2).next()).unwrap_or_default()
    }

    fn number(&self, name: &str, field: u64) -> i64 {
        if let Some(Wire::Number(number)) = fields(self.value(name), field).next() { number as i64 } else { 0 }
    }

    pub fn text(&self, name: &str) -> &'a [u8] {
        nested(self.value(name), 2).next().unwrap_or_default()
    }

    pub fn int(&self, name: &str) -> i64 {
        self.number(name, 3)
    }

    pub fn float(&self, name: &str) -> Option<f32> {
        Some(f32::from_le_bytes(nested(self.value(name), 4).next()?.try_into().ok()?))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.number(name, 5) != 0
    }

    pub fn ints(&self, name: &str) -> Vec<i64> {
        let list = nested(self.value(name), 1).next().unwrap_or_default();
        let mut packed = nested(list, 3).next().unwrap_or_default();
        std::iter::from_fn(|| varint(&mut packed)).map(|number| number as i64).collect()
    }

    pub fn dtype(&self, name: &str) -> Result<DType> {
        Ok(match self.number(name, 6) {
            1 => DType::F32,
            2 => DType::F64,
            3 => DType::I32,
            4 => DType::U8,
            5 => DType::I16,
            6 => DType::I8,
            7 => DType::String,
            8 => DType::C64,
            9 => DType::I64,
            10 => DType::Bool,
            14 => DType::BF16,
            17 => DType::U16,
            18 => DType::C128,
            19 => DType::F16,
            22 => DType::U32,
            23 => DType::U64,
            code => {
                return Err(Error::unsupported(format_args!(
                    "{name} is TensorFlow's type {code}, which is not supported"
                )));
            }
        })
    }
}
