//! One typed table of the chained ops, with their defaults and docs.
//!
//! Internal to Tensorite. The bindings call an op by its TF.js name with dynamically typed arguments, and their builds
//! write its [`python`] and [`java`] methods from the same line of the table. Arguments come in TF.js's order and have
//! its defaults. Only the channels-last layout is offered, and `dimRoundingMode` is not.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "call")]
mod adapt;
#[macro_use]
mod op;
mod analysis;
#[cfg(feature = "call")]
mod argument;
pub mod java;
pub mod python;
#[cfg(feature = "call")]
mod read;
mod table;

pub use analysis::ANALYSIS;
#[cfg(feature = "call")]
pub use argument::{Arg, Output};
pub use op::{Kind, Op, Parameter, Results};
pub use table::OPS;

/// [`OPS`] and then [`ANALYSIS`]. Java calls an op by its place here.
pub fn all() -> impl Iterator<Item = &'static Op> {
    OPS.iter().chain(ANALYSIS)
}

#[cfg(feature = "call")]
impl Op {
    /// The op with this TF.js name.
    pub fn find(name: &str) -> tensorite::Result<&'static Op> {
        use std::{collections::HashMap, sync::LazyLock};
        static BY_NAME: LazyLock<HashMap<&str, &Op>> = LazyLock::new(|| all().map(|op| (op.name, op)).collect());
        let missing = || tensorite::Error::invalid(format_args!("there is no op called {name:?}"));
        BY_NAME.get(name).copied().ok_or_else(missing)
    }
}

/// [`Op::find`], then [`Op::call`].
#[cfg(feature = "call")]
pub fn call(name: &str, tensor: &tensorite::Tensor, arguments: &[Arg]) -> tensorite::Result<Output> {
    Op::find(name)?.call(tensor, arguments)
}
