//! An op's options in a form for people to read. What is damaged is left out, since running the op reports it.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value as Json;
use tensorite_buffer::Buffer;
use tensorite_graph::Describe;

use crate::flatbuffer::{Field, FieldLayout, Layout, List, Scalar, Table};
use crate::flexbuffer::FlexValue;
use crate::node_def::NodeDef;

/// Where a list, a map or a text is cut off. Ops may share one vast table.
pub const MOST_ITEMS: usize = 64;
const MOST_TEXT_BYTES: usize = 256;

/// Describes the builtin options at `options`, or else the `custom` ones.
pub fn describer(file: Buffer, layout: &'static Layout, options: usize, custom: Range<usize>) -> Describe {
    Arc::new(move || {
        let bytes = file.as_bytes();
        let table = Table::at(bytes, options).unwrap_or_default();
        let field =
            |(number, field): (usize, &FieldLayout)| Some((field.name.to_lowercase(), read(table, number, field)?));
        let all = layout.fields.iter().enumerate().filter_map(field).chain(of_custom(&bytes[custom.clone()]));
        all.map(|(name, value)| (name, value.to_string())).collect()
    })
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_TEXT_BYTES)]).into()
}

/// The shortest digits that give this `f32`, which widening would bury under others.
pub fn real(value: f32) -> Json {
    value.to_string().parse::<f64>().ok().into()
}

fn read(table: Table, number: usize, field: &FieldLayout) -> Option<Json> {
    fn list<T: Scalar>(table: Table, number: usize, show: fn(T) -> Json) -> Option<Json> {
        Some(table.numbers(Field::<List<T>>::new(number, 0)).ok()?.take(MOST_ITEMS).map(show).collect())
    }
    let default = field.default;
    Some(match field.kind {
        "i8" => {
            let code = table.get(Field::<i8>::new(number, default));
            choices(field.name).get(code as usize).map_or(code.into(), |&name| name.into())
        }
        "i32" => table.get(Field::<i32>::new(number, default)).into(),
        "i64" => table.get(Field::<i64>::new(number, default)).into(),
        "bool" => table.get(Field::<bool>::new(number, default)).into(),
        "f32" => real(table.get(Field::new(number, default))),
        "Text" => text(table.bytes(Field::new(number, 0)).ok()?).into(),
        "List<i32>" => list::<i32>(table, number, Json::from)?,
        "List<i64>" => list::<i64>(table, number, Json::from)?,
        "List<f32>" => list(table, number, real)?,
        _ => return None,
    })
}

/// The names of an enumeration's values.
fn choices(field: &str) -> &'static [&'static str] {
    match field {
        "PADDING" => &["SAME", "VALID"],
        "FUSED_ACTIVATION_FUNCTION" => &["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"],
        "MODE" => &["REFLECT", "SYMMETRIC"],
        "COMBINER" => &["SUM", "MEAN", "SQRTN"],
        "KERNEL_TYPE" => &["FULL", "BASIC"],
        _ => &[],
    }
}

fn of_custom(options: &[u8]) -> Vec<(String, Json)> {
    let scalar = |value: FlexValue| {
        let number = || value.integer().map(Json::from).or_else(|| Some(real(value.number()? as f32)));
        value.data().map(|bytes| text(bytes).into()).or_else(number)
    };
    let any = |value: FlexValue| {
        scalar(value).unwrap_or_else(|| value.elements().take(MOST_ITEMS).filter_map(scalar).collect())
    };
    match FlexValue::root(options) {
        Ok(map) if map.is_map() => map.entries().take(MOST_ITEMS).map(|(key, value)| (text(key), any(value))).collect(),
        Ok(_) => NodeDef::read(options, 0).map_or(Vec::new(), |node| node.listed()),
        Err(_) => Vec::new(),
    }
}
