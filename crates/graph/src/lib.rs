//! What a model computes, apart from how a processor computes it.
//!
//! An importer makes a [`Program`]: steps whose [`Recipe`]s say, given concrete input shapes, which
//! core [`Op`]s to emit into a [`Builder`]. One builder records a [`Graph`] to optimise and run many
//! times; another runs each op at once. The functions in [`compose`] serve both.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![forbid(unsafe_code)]

mod builder;
pub mod compose;
mod constant;
mod describe;
mod error;
mod graph;
mod infer;
mod metadata;
mod op;
mod program;
pub mod rewrite;
mod value;

pub use builder::{Builder, State};
pub use constant::{Constant, Evaluate, Packed};
pub use error::{Error, ErrorKind, Result};
pub use graph::{Alias, Graph, Node, Source, ValueId};
pub use infer::{broadcast_shapes, infer};
pub use metadata::*;
pub use op::*;
pub use program::{Carried, Describe, Function, Program, Recipe, Signature, Slot, Step};
pub use value::{Array, MAX_RANK, Shape, TensorType, Value, element_count, strides_of};
