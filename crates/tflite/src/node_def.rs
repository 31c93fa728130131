//! The attributes of a Flex op, which are a TensorFlow `NodeDef` protocol buffer inside its options.

use serde_json::Value as Json;
use tensorite_buffer::DType;
use tensorite_graph::{Error, Result};
use tensorite_tf_ops::{Attributes, OpenShape};

use crate::attributes::{MOST_ITEMS, real, text};
use crate::flexbuffer::FlexValue;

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

fn number(message: &[u8], field: u64) -> Option<i64> {
    if let Wire::Number(number) = fields(message, field).next()? { Some(number.cast_signed()) } else { None }
}

// Field numbers: of a node, of an entry in its map of attributes, of an attribute's value or list, and of a shape.
const NODE_NAME: u64 = 1;
const NODE_ATTRIBUTES: u64 = 5;
const ENTRY_KEY: u64 = 1;
const ENTRY_VALUE: u64 = 2;
const LIST: u64 = 1;
const STRING: u64 = 2;
const INT: u64 = 3;
const FLOAT: u64 = 4;
const BOOL: u64 = 5;
const TYPE: u64 = 6;
const SHAPE: u64 = 7;
const SHAPE_DIMENSIONS: u64 = 2;
const SHAPE_UNKNOWN_RANK: u64 = 3;
const DIMENSION_SIZE: u64 = 1;

pub struct NodeDef<'a> {
    message: &'a [u8],
    /// Where its op is in the file.
    position: usize,
}

impl<'a> NodeDef<'a> {
    /// The options are a FlexBuffer vector of the op's name and the message. An op without any has every default.
    pub fn read(options: &'a [u8], position: usize) -> Result<NodeDef<'a>> {
        if options.is_empty() {
            return Ok(NodeDef { message: options, position });
        }
        let message = FlexValue::root(options)?.element(1).and_then(|message| message.data());
        let message = message.ok_or_else(|| Error::invalid("the op's TensorFlow attributes are damaged"))?;
        Ok(NodeDef { message, position })
    }

    /// The attributes that are numbers, flags, types, text, or lists of integers or text.
    pub fn listed(&self) -> Vec<(String, Json)> {
        let show = |name: &str| -> Option<Json> {
            let string = || nested(self.value(name), STRING).next().map(|bytes| text(bytes).into());
            let list = || {
                let strings = self.strings(name).into_iter().map(|bytes| text(bytes).into());
                self.ints(name).into_iter().map(Json::from).chain(strings).take(MOST_ITEMS).collect::<Vec<_>>()
            };
            (self.integer(name).map(Json::from))
                .or_else(|| self.float(name).map(|value| real(value as f32)))
                .or_else(|| self.boolean(name).map(Json::from))
                .or_else(|| self.dtype(name).map(|dtype| dtype.name().into()))
                .or_else(string)
                .or_else(|| Some(list()).filter(|list| !list.is_empty()).map(Json::from))
        };
        let entries = nested(self.message, NODE_ATTRIBUTES).take(MOST_ITEMS);
        let names = entries.filter_map(|entry| nested(entry, ENTRY_KEY).next().map(text));
        names.filter_map(|name| show(&name).map(|value| (name, value))).collect()
    }

    fn value(&self, name: &str) -> &'a [u8] {
        let mut entries = nested(self.message, NODE_ATTRIBUTES);
        let entry = entries.find(|entry| nested(entry, ENTRY_KEY).next() == Some(name.as_bytes()));
        entry.and_then(|entry| nested(entry, ENTRY_VALUE).next()).unwrap_or_default()
    }

    fn list(&self, name: &str) -> &'a [u8] {
        nested(self.value(name), LIST).next().unwrap_or_default()
    }
}

impl Attributes for NodeDef<'_> {
    fn integer(&self, name: &str) -> Option<i64> {
        number(self.value(name), INT)
    }

    fn float(&self, name: &str) -> Option<f64> {
        Some(f32::from_le_bytes(nested(self.value(name), FLOAT).next()?.try_into().ok()?).into())
    }

    fn boolean(&self, name: &str) -> Option<bool> {
        number(self.value(name), BOOL).map(|flag| flag != 0)
    }

    fn dtype(&self, name: &str) -> Option<DType> {
        Some(match number(self.value(name), TYPE)? {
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
            _ => return None,
        })
    }

    fn shape(&self, name: &str) -> OpenShape {
        let shape = nested(self.value(name), SHAPE).next()?;
        let size = |dimension| usize::try_from(number(dimension, DIMENSION_SIZE).unwrap_or(0)).ok();
        (number(shape, SHAPE_UNKNOWN_RANK) != Some(1)).then(|| nested(shape, SHAPE_DIMENSIONS).map(size).collect())
    }

    fn bytes(&self, name: &str) -> &[u8] {
        match nested(self.value(name), STRING).next().unwrap_or_default() {
            // A table without a name to share goes by its node's.
            [] if name == "shared_name" => nested(self.message, NODE_NAME).next().unwrap_or_default(),
            bytes => bytes,
        }
    }

    fn ints(&self, name: &str) -> Vec<i64> {
        let mut packed = nested(self.list(name), INT).next().unwrap_or_default();
        std::iter::from_fn(|| varint(&mut packed)).map(u64::cast_signed).collect()
    }

    fn strings(&self, name: &str) -> Vec<&[u8]> {
        nested(self.list(name), STRING).collect()
    }

    /// Each result is then converted to the type that the file declares.
    fn index_type(&self) -> DType {
        DType::I64
    }

    fn node_id(&self) -> usize {
        self.position
    }
}
