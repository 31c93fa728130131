//! Calls a chained [`Tensor`] op by its TF.js name, with dynamically typed arguments.
//!
//! Internal to Tensorite: the Python and JVM bindings share it. Arguments come in TF.js's order and have its defaults.
//! Only the channels-last layout is offered, and `dimRoundingMode` is not.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod arguments;
mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use arguments::Arg;
use arguments::Args;
pub use table::OPS;
use tensorite::{Error, ErrorKind, Result, Tensor};

/// What an op gives.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// Most ops.
    One(Tensor),
    /// `split` and `unstack` give their parts; `topk` and `unique` give values, then indices.
    Many(Vec<Tensor>),
}

/// A chained op.
pub struct Op {
    /// Its name in TF.js, such as `matMul`.
    pub name: &'static str,
    /// The names of its parameters in TF.js, in order.
    pub parameters: &'static [&'static str],
    run: fn(&Tensor, Args<'_>) -> Result<Output>,
}

impl Op {
    /// The op with this TF.js name.
    pub fn find(name: &str) -> Result<&'static Op> {
        static BY_NAME: LazyLock<HashMap<&str, &Op>> = LazyLock::new(|| OPS.iter().map(|op| (op.name, op)).collect());
        BY_NAME.get(name).copied().ok_or_else(|| Error::invalid(format_args!("there is no op called {name:?}")))
    }

    /// Runs it on `tensor`. Arguments left off the end are [`Arg::None`]. Errors name the op.
    pub fn call(&self, tensor: &Tensor, arguments: &[Arg]) -> Result<Output> {
        let (name, names) = (self.name, self.parameters);
        if arguments.len() > names.len() {
            let given = arguments.len();
            return Err(Error::invalid(format_args!("{name} takes the arguments {names:?}, but got {given}")));
        }
        // TF.js's wording for a disposed tensor stays as it is.
        let locate = |error: Error| if error.kind() == ErrorKind::Disposed { error } else { error.within(name) };
        (self.run)(tensor, Args { names, values: arguments }).map_err(locate)
    }
}

/// [`Op::find`], then [`Op::call`].
pub fn call(name: &str, tensor: &Tensor, arguments: &[Arg]) -> Result<Output> {
    Op::find(name)?.call(tensor, arguments)
}
