//! Shape and type inference.

use crate::{Error, Op, Result, TensorType};

/// Checks an op's attributes and operands, and gives the type of its result.
pub fn infer(op: &Op, _inputs: &[&TensorType]) -> Result<TensorType> {
    Err(Error::unsupported(format_args!("{op:?}")))
}
