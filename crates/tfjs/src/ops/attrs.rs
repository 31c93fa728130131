//! The attributes of a TensorFlow node.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value as Json;
use tensorite_buffer::DType;
use tensorite_graph::{Error, Result};
use tensorite_tf_ops::{Attributes, OpenShape};

use crate::json::{integer, items, real};

/// One attribute.
#[derive(Clone, Debug)]
pub enum Attr {
    Int(i64),
    Real(f64),
    Flag(bool),
    Bytes(Vec<u8>),
    Type(DType),
    Shape(OpenShape),
    /// The name of a function. Lowering turns it into an `Int`, the function's index.
    Function(String),
    List(Vec<Attr>),
}

/// Attributes by name.
#[derive(Clone, Debug, Default)]
pub struct Attrs(pub HashMap<String, Attr>);

/// The type that TF.js computes in for a TensorFlow type, given by name or number.
pub fn parse_dtype(json: &Json) -> Option<DType> {
    const TYPES: [(DType, &[(&str, i64)]); 5] = [
        (DType::F32, &[("FLOAT", 1), ("DOUBLE", 2), ("BFLOAT16", 14), ("HALF", 19)]),
        (
            DType::I32,
            &[("INT32", 3), ("UINT8", 4), ("INT16", 5), ("INT8", 6), ("INT64", 9), ("UINT16", 17), ("UINT32", 22)],
        ),
        (DType::String, &[("STRING", 7)]),
        (DType::C64, &[("COMPLEX64", 8), ("COMPLEX128", 18)]),
        (DType::Bool, &[("BOOL", 10)]),
    ];
    let (name, number) = (json.as_str().and_then(|name| name.strip_prefix("DT_")), json.as_i64());
    let matches = |known: &(&str, i64)| Some(known.0) == name || Some(known.1) == number;
    TYPES.iter().find(|(_, known)| known.iter().any(matches)).map(|(dtype, _)| *dtype)
}

/// Reads a `TensorShapeProto`, in which a size of 0 is left out.
pub fn parse_shape(json: &Json) -> OpenShape {
    let size = |dim: &Json| usize::try_from(integer(&dim["size"]).unwrap_or(0)).ok();
    (json.is_object() && json["unknownRank"] != true).then(|| items(&json["dim"]).iter().map(size).collect())
}

fn parse_bytes(json: &Json) -> Option<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    match json {
        Json::String(text) => BASE64.decode(text).ok(),
        _ => json.as_array()?.iter().map(|byte| u8::try_from(byte.as_u64()?).ok()).collect(),
    }
}

/// `None` for what no op reads: tensors, which the weights hold, and the types of handles.
fn parse_field(field: &str, json: &Json) -> Result<Option<Attr>> {
    let attr = match field {
        "i" => integer(json).map(Attr::Int),
        "f" => real(json).map(Attr::Real),
        "b" => json.as_bool().map(Attr::Flag),
        "s" => parse_bytes(json).map(Attr::Bytes),
        "func" => json["name"].as_str().map(|name| Attr::Function(name.to_owned())),
        "shape" => Some(Attr::Shape(parse_shape(json))),
        "type" => return Ok(parse_dtype(json).map(Attr::Type)),
        "list" => {
            let mut list = Vec::new();
            for (field, values) in json.as_object().into_iter().flatten() {
                for value in items(values) {
                    list.extend(parse_field(field, value)?);
                }
            }
            Some(Attr::List(list))
        }
        _ => return Ok(None),
    };
    attr.map(Some).ok_or_else(|| Error::invalid(format_args!("its {field:?} field is malformed")))
}

impl Attr {
    fn to_json(&self) -> Json {
        match self {
            Attr::Int(value) => (*value).into(),
            Attr::Real(value) => (*value).into(),
            Attr::Flag(value) => (*value).into(),
            Attr::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
            Attr::Type(dtype) => dtype.name().into(),
            Attr::Shape(sizes) => sizes.clone().into(),
            Attr::Function(name) => name.as_str().into(),
            Attr::List(list) => list.iter().map(Attr::to_json).collect(),
        }
    }

    fn size(&self) -> usize {
        size_of::<Attr>()
            + match self {
                Attr::Bytes(bytes) => bytes.len(),
                Attr::Function(name) => name.len(),
                Attr::Shape(sizes) => sizes.as_deref().map_or(0, size_of_val),
                Attr::List(list) => list.iter().map(Attr::size).sum(),
                _ => 0,
            }
    }
}

impl Attrs {
    /// About how many bytes a copy takes.
    pub(crate) fn size(&self) -> usize {
        self.0.iter().map(|(name, attr)| name.len() + 2 * attr.size()).sum()
    }

    /// Each as JSON, in order of name.
    pub(crate) fn listed(&self) -> Vec<(String, String)> {
        let named = self.0.iter().map(|(name, attr)| (name.clone(), attr.to_json().to_string()));
        named.collect::<BTreeMap<_, _>>().into_iter().collect()
    }

    /// Reads a node's `attr` object.
    pub fn parse(json: &Json) -> Result<Attrs> {
        let mut attrs = Attrs::default();
        for (name, fields) in json.as_object().into_iter().flatten().filter(|(name, _)| !name.starts_with('_')) {
            for (field, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
                let attr =
                    parse_field(field, value).map_err(|error| error.within(format_args!("attribute {name:?}")))?;
                attrs.0.extend(attr.map(|attr| (name.clone(), attr)));
            }
        }
        Ok(attrs)
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &Attr> {
        if let Some(Attr::List(list)) = self.0.get(name) { list.iter() } else { [].iter() }
    }
}

impl Attributes for Attrs {
    fn integer(&self, name: &str) -> Option<i64> {
        if let Some(Attr::Int(value)) = self.0.get(name) { Some(*value) } else { None }
    }

    fn float(&self, name: &str) -> Option<f64> {
        if let Some(Attr::Real(value)) = self.0.get(name) { Some(*value) } else { None }
    }

    fn boolean(&self, name: &str) -> Option<bool> {
        if let Some(Attr::Flag(value)) = self.0.get(name) { Some(*value) } else { None }
    }

    fn dtype(&self, name: &str) -> Option<DType> {
        if let Some(Attr::Type(value)) = self.0.get(name) { Some(*value) } else { None }
    }

    fn shape(&self, name: &str) -> OpenShape {
        if let Some(Attr::Shape(shape)) = self.0.get(name) { shape.clone() } else { None }
    }

    fn bytes(&self, name: &str) -> &[u8] {
        if let Some(Attr::Bytes(bytes)) = self.0.get(name) { bytes } else { &[] }
    }

    fn ints(&self, name: &str) -> Vec<i64> {
        self.list(name).filter_map(|item| if let Attr::Int(value) = item { Some(*value) } else { None }).collect()
    }

    fn strings(&self, name: &str) -> Vec<&[u8]> {
        self.list(name).filter_map(|item| if let Attr::Bytes(bytes) = item { Some(&bytes[..]) } else { None }).collect()
    }

    fn index_type(&self) -> DType {
        DType::I32
    }
}
