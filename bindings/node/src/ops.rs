//! The ops of the bindings' table, by name.

use napi::bindgen_prelude::Either6;
use napi_derive::napi;
use tensorite::{Result, Scalar};
use tensorite_dispatch::{Arg, OPS, Output};

use crate::backend::Stored;
use crate::error::thrown;

/// An empty list is one of integers.
type Argument = Option<Either6<bool, f64, String, Vec<i64>, Vec<Stored>, Stored>>;

#[napi]
pub fn op_names() -> Vec<&'static str> {
    OPS.iter().map(|op| op.name).collect()
}

#[napi(object)]
pub struct Results {
    pub tensors: Vec<Stored>,
    /// Whether the op gives a list, be it of one tensor.
    pub is_list: bool,
}

#[napi(catch_unwind)]
pub fn call_op(name: String, x: Stored, arguments: Vec<Argument>) -> napi::Result<Results> {
    let call = || {
        let arguments: Vec<_> = arguments.into_iter().map(argument).collect::<Result<_>>()?;
        Result::Ok(match tensorite_dispatch::call(&name, &x.tensor()?, &arguments)? {
            Output::One(tensor) => Results { tensors: Stored::all(&[tensor])?, is_list: false },
            Output::Many(tensors) => Results { tensors: Stored::all(&tensors)?, is_list: true },
        })
    };
    call().map_err(|error: tensorite::Error| thrown(error))
}

fn argument(given: Argument) -> Result<Arg> {
    Ok(match given {
        None => Arg::None,
        Some(Either6::A(flag)) => Arg::Scalar(Scalar::Bool(flag)),
        // JavaScript has one type of number. Minus zero stays a float.
        Some(Either6::B(number)) if (number as i64 as f64).to_bits() == number.to_bits() => {
            Arg::Scalar(Scalar::Int(number as i64))
        }
        Some(Either6::B(number)) => Arg::Scalar(Scalar::Float(number)),
        Some(Either6::C(text)) => Arg::Text(text),
        Some(Either6::D(integers)) => Arg::Ints(integers),
        Some(Either6::E(tensors)) => Arg::Tensors(tensors.iter().map(Stored::tensor).collect::<Result<_>>()?),
        Some(Either6::F(tensor)) => Arg::Tensor(tensor.tensor()?),
    })
}
