//! Runs one kernel for the TF.js back end.
//!
//! Calls and replies are numbers in one array, since reading JavaScript objects would cost more than a small op.
//! A call is the kernel, the type to give its first result or -1, and its operands. An operand is a tag, a rank and a
//! shape. The tag is a handle; or -1, alone, for an operand left out; or `-2 - type` if the values follow the shape.
//! A reply is a handle, a type, a rank and a shape for each result.

use std::cell::RefCell;

use napi::bindgen_prelude::Float64ArraySlice;
use napi_derive::napi;
use serde_json::Value as Json;
use smallvec::SmallVec;
use tensorite_graph::{Array, Error, Result, Shape, Value, element_count, ensure};
use tensorite_runtime::Eager;
use tensorite_tfjs::ops::{self, Attr, Attrs, Call, Kernel};

use crate::{kernels, store, thrown};

thread_local! {
    static KERNELS: RefCell<Vec<Kernel>> = RefCell::default();
    static REPLY: RefCell<Vec<f64>> = RefCell::default();
}

/// The number by which calls name a kernel of the back end, or else one of TensorFlow's ops.
#[napi(catch_unwind)]
pub fn find_kernel(name: String) -> napi::Result<u32> {
    let kernel = kernels::find(&name).or_else(|| ops::find(&name));
    let kernel = kernel.ok_or_else(|| thrown(format_args!("there is no kernel {name:?}")))?;
    KERNELS.with_borrow_mut(|kernels| {
        kernels.push(kernel);
        Ok(kernels.len() as u32 - 1)
    })
}

/// Runs the call in the first `length` numbers of `message`, with attributes as JSON, and then does as [`reply`].
#[napi(catch_unwind)]
pub fn run(message: Float64ArraySlice, length: u32, attrs: Option<String>) -> napi::Result<u32> {
    let results = call(message.get(..length as usize).unwrap_or_default(), attrs.as_deref()).map_err(thrown)?;
    REPLY.with_borrow_mut(|reply| {
        reply.clear();
        for result in results {
            let Value::Known(array) = result else { continue };
            let handle = store::insert(array.buffer().clone());
            reply.extend([f64::from(handle), f64::from(array.dtype() as u8), array.shape().len() as f64]);
            reply.extend(array.shape().iter().map(|&size| size as f64));
        }
    });
    Ok(reply(message))
}

/// Gives the length of the last reply, and copies it to `message` if it fits.
#[napi(catch_unwind)]
pub fn reply(mut message: Float64ArraySlice) -> u32 {
    REPLY.with_borrow(|reply| {
        // SAFETY: no JavaScript runs during this call, and the package does not share the message between threads.
        if let Some(target) = unsafe { message.as_mut() }.get_mut(..reply.len()) {
            target.copy_from_slice(reply);
        }
        reply.len() as u32
    })
}

fn take<'a>(message: &mut &'a [f64], count: usize) -> Result<&'a [f64]> {
    message.split_off(..count).ok_or_else(|| Error::invalid("the call is cut short"))
}

fn call(mut message: &[f64], attrs: Option<&str>) -> Result<Vec<Value>> {
    let head = take(&mut message, 2)?;
    let kernel = KERNELS.with_borrow(|kernels| kernels.get(head[0] as usize).copied());
    let kernel = kernel.ok_or_else(|| Error::invalid("the call names no kernel"))?;
    let mut inputs = SmallVec::<[Value; 4]>::new();
    while !message.is_empty() {
        inputs.push(operand(&mut message)?);
    }
    let attrs = attrs.map(parse_attrs).transpose()?.unwrap_or_default();
    let mut results = kernel(&Call { b: &Eager, inputs: &inputs, attrs: &attrs })?;
    if let Some(first) = results.first_mut().filter(|first| head[1] >= 0.0 && head[1] != f64::from(first.dtype() as u8))
    {
        *first = ops::cast(&Eager, first, store::dtype_of(head[1] as usize)?)?;
    }
    Ok(results)
}

fn operand(message: &mut &[f64]) -> Result<Value> {
    let tag = take(message, 1)?[0];
    if tag == -1.0 {
        return Ok(Value::Absent);
    }
    let rank = take(message, 1)?[0] as usize;
    let shape: Shape = take(message, rank)?.iter().map(|&size| size as usize).collect();
    if tag >= 0.0 {
        return Ok(Array::new(store::get(tag as u32)?, &shape)?.into());
    }
    ensure!(tag <= -2.0, "an operand is not a tensor");
    let values = Array::from_vec(take(message, element_count(&shape)?)?.to_vec(), &shape)?;
    ops::cast(&Eager, &values.into(), store::dtype_of((-2.0 - tag) as usize)?)
}

fn parse_attrs(json: &str) -> Result<Attrs> {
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
