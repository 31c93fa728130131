//! TensorFlow ops that the converter leaves in a model, for which LiteRT needs all of TensorFlow linked in.

use tensorite_graph::{Builder, Result, Value};
use tensorite_tf_ops::{self as tf_ops, OpCall, Operand};

use super::{CUSTOM, Definition, Lowering, Operands};
use crate::invocation::Invocation;
use crate::node_def::NodeDef;

/// What comes before TensorFlow's name for the op.
pub const PREFIX: &str = "Flex";

pub fn find(name: &str) -> Option<Definition> {
    let (name, op) = tf_ops::all().get_key_value(name.strip_prefix(PREFIX)?)?;
    let computes = op.operands.iter().any(|kind| matches!(kind, Operand::Float | Operand::Number | Operand::Numbers));
    let operands = if computes { Operands::Real } else { Operands::Unpacked };
    Some(Definition { code: CUSTOM, name, newest: 1, lowering: Lowering::Flex(op.lower), operands, state: |_| &[] })
}

pub fn apply(lower: tf_ops::Lowering, b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let attrs = NodeDef::read(c.custom_options(), c.node.position)?;
    let mut results = lower(&OpCall { b, inputs: c.from(0), attrs: &attrs })?;
    // One definition serves an op's versions, of which the older have fewer results.
    results.truncate(c.node.outputs.len());
    Ok(results)
}
