//! The ops of the bindings' table, by name.

use serde_json::{Value as Json, json};
use tensorite::tfjs_backend::Backend;
use tensorite::{Error, Result, Scalar, Tensor};
use tensorite_dispatch::{Arg, Output};

use crate::stored::{list, store, tensor};

pub fn call(backend: &mut Backend, name: &Json, x: &Json, arguments: &Json) -> Result<Json> {
    let arguments: Vec<_> = list(arguments).iter().map(|given| argument(backend, given)).collect::<Result<_>>()?;
    let (tensors, is_list) =
        match tensorite_dispatch::call(name.as_str().unwrap_or_default(), &tensor(backend, x)?, &arguments)? {
            Output::One(tensor) => (vec![tensor], false),
            Output::Many(tensors) => (tensors, true),
        };
    let buffers: Vec<_> = tensors.iter().map(Tensor::buffer).collect::<Result<_>>()?;
    let stored = buffers.into_iter().zip(&tensors).map(|(buffer, tensor)| store(backend, buffer, tensor.shape()));
    Ok(json!({"tensors": stored.collect::<Json>(), "isList": is_list}))
}

/// A float comes as `{float: text}`, since JSON lacks infinities and NaN. An empty list is one of integers.
fn argument(backend: &Backend, given: &Json) -> Result<Arg> {
    Ok(match given {
        Json::Null => Arg::None,
        Json::Bool(flag) => Arg::Scalar(Scalar::Bool(*flag)),
        Json::Number(number) => Arg::Scalar(Scalar::Int(number.as_i64().unwrap_or(i64::MAX))),
        Json::String(text) => Arg::Text(text.clone()),
        Json::Array(items) => match items.iter().map(Json::as_i64).collect() {
            Some(integers) => Arg::Ints(integers),
            None => Arg::Tensors(items.iter().map(|item| tensor(backend, item)).collect::<Result<_>>()?),
        },
        Json::Object(_) => match given["float"].as_str() {
            Some(text) => Arg::Scalar(Scalar::Float(text.parse().map_err(Error::invalid)?)),
            None => Arg::Tensor(tensor(backend, given)?),
        },
    })
}
