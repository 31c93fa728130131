//! How a call of a kernel and its reply are laid out.
//!
//! Calls and replies are numbers in one array, since reading JavaScript objects would cost more than a small op.
//! A call is the kernel, the type to give its first result or -1, and its operands. An operand is a tag, a rank and a
//! shape. The tag is a handle; or -1, alone, for an operand left out; or `-2 - type` if the values follow the shape.
//! A reply is a handle, a type, a rank and a shape for each result.

use serde_json::Value as Json;
use smallvec::SmallVec;
use tensorite_backend_cpu::Eager;
use tensorite_buffer::DType;
use tensorite_graph::{Array, Error, Result, Shape, Value, element_count, ensure};
use tensorite_tfjs::ops::{self, Attr, Attrs};

use crate::store::Store;

/// The type at this position of [`DType::ALL`].
pub fn dtype_of(code: usize) -> Result<DType> {
    DType::ALL.get(code).copied().ok_or_else(|| Error::invalid(format_args!("there is no type {code}")))
}

pub(crate) struct Request {
    pub kernel: usize,
    /// The type to give the first result.
    pub dtype: Option<DType>,
    pub inputs: SmallVec<[Value; 4]>,
}

impl Request {
    pub(crate) fn read(mut message: &[f64], store: &Store) -> Result<Request> {
        let head = take(&mut message, 2)?;
        let dtype = (head[1] >= 0.0).then(|| dtype_of(head[1] as usize)).transpose()?;
        let mut request = Request { kernel: head[0] as usize, dtype, inputs: SmallVec::new() };
        while !message.is_empty() {
            request.inputs.push(operand(&mut message, store)?);
        }
        Ok(request)
    }
}

pub(crate) fn put_result(reply: &mut Vec<f64>, handle: u32, array: &Array) {
    reply.extend([f64::from(handle), f64::from(array.dtype() as u8), array.shape().len() as f64]);
    reply.extend(array.shape().iter().map(|&size| size as f64));
}

fn take<'a>(message: &mut &'a [f64], count: usize) -> Result<&'a [f64]> {
    message.split_off(..count).ok_or_else(|| Error::invalid("the call is cut short"))
}

fn operand(message: &mut &[f64], store: &Store) -> Result<Value> {
    let tag = take(message, 1)?[0];
    if tag == -1.0 {
        return Ok(Value::Absent);
    }
    let rank = take(message, 1)?[0] as usize;
    let shape: Shape = take(message, rank)?.iter().map(|&size| size as usize).collect();
    if tag >= 0.0 {
        return Ok(Array::new(store.get(tag as u32)?, &shape)?.into());
    }
    ensure!(tag <= -2.0, "an operand is not a tensor");
    let values = Array::from_vec(take(message, element_count(&shape)?)?.to_vec(), &shape)?;
    ops::cast(&Eager, &values.into(), dtype_of((-2.0 - tag) as usize)?)
}

pub(crate) fn parse_attrs(json: &str) -> Result<Attrs> {
    fn attr(json: Json) -> Option<Attr> {
        Some(match json {
            Json::Bool(flag) => Attr::Flag(flag),
            Json::Number(number) => number.as_i64().map(Attr::Int).or(number.as_f64().map(Attr::Real))?,
            Json::String(text) => Attr::Bytes(text.into_bytes()),
            Json::Array(items) => Attr::List(items.into_iter().filter_map(attr).collect()),
            Json::Null | Json::Object(_) => return None,
        })
    }
    let fields: serde_json::Map<String, Json> = serde_json::from_str(json).map_err(Error::invalid)?;
    Ok(Attrs(fields.into_iter().filter_map(|(name, value)| Some((name, attr(value)?))).collect()))
}
