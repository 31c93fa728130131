//! TensorFlow ops that the converter leaves in a model, for which LiteRT needs all of TensorFlow linked in.

use tensorite_graph::{Builder, Result, Value};
use tensorite_tf_ops::{self as tf_ops, Attributes, OpCall, Operand};

use super::{CUSTOM, Definition, Lowering, Operands};
use crate::invocation::Invocation;
use crate::node_def::NodeDef;
use crate::option_map::OptionMap;

/// What comes before TensorFlow's name for the op.
pub const PREFIX: &str = "Flex";

/// How the converter saved an op.
#[derive(Clone, Copy)]
pub enum Form {
    Flex,
    /// Under TensorFlow's own name, as it does when custom ops are allowed and Flex ops are not.
    Custom,
}

pub fn find(name: &str) -> Option<Definition> {
    let (name, form) = name.strip_prefix(PREFIX).map_or((name, Form::Custom), |name| (name, Form::Flex));
    let (name, op) = tf_ops::all().get_key_value(name)?;
    let computes = op.operands.iter().any(|kind| matches!(kind, Operand::Float | Operand::Number | Operand::Numbers));
    let (operands, lowering) =
        (if computes { Operands::Real } else { Operands::Unpacked }, Lowering::TensorFlow(op.lower, form));
    Some(Definition { code: CUSTOM, name, newest: 1, lowering, operands, state: |_| &[] })
}

pub fn apply(lower: tf_ops::Lowering, form: Form, b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let (options, position) = (c.custom_options(), c.node.position);
    let attrs: &dyn Attributes = match form {
        Form::Flex => &NodeDef::read(options, position)?,
        Form::Custom => &OptionMap::read(options, position)?,
    };
    let mut results = lower(&OpCall { b, inputs: c.from(0), attrs })?;
    // One definition serves an op's versions, of which the older have fewer results.
    results.truncate(c.node.outputs.len());
    Ok(results)
}
