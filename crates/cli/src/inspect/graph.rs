//! A model's ops with all that they read and write.

use std::collections::HashMap;
use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};
use tensorite::{DType, Interpreter, InterpreterOptions, Model, OpInfo, Signature, TensorInfo};

use super::{quantization_json, quantization_text, shape_text};
use crate::statistics::{brief, number};
use crate::terminal::{line, short};

/// A constant of at most this many elements is shown, as a permutation or a padding is.
const SHOWN: usize = 8;

pub struct Operand {
    pub info: TensorInfo,
    pub is_constant: bool,
    values: Option<Vec<tensorite::Scalar>>,
}

pub struct Subgraph {
    pub index: usize,
    pub ops: Vec<OpInfo>,
    pub tensors: Vec<Operand>,
    /// Empty for a branch or a loop's body.
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

impl Operand {
    /// Whether it stands for an optional operand that was left out.
    pub fn is_absent(&self) -> bool {
        self.info.dtype.is_none() && self.info.name.is_empty()
    }

    pub fn ty(&self) -> String {
        format!("{} {}", self.info.dtype.map_or("?", DType::name), shape_text(&self.info))
    }

    /// Its type, and its values or quantization.
    pub fn summary(&self) -> String {
        let values =
            self.values.as_ref().map(|all| all.iter().map(|&value| brief(value)).collect::<Vec<_>>().join(", "));
        let constant =
            values.map_or(if self.is_constant { "constant" } else { "" }.into(), |values| format!("= [{values}]"));
        let parts = [self.ty(), constant, quantization_text(self.info.quantization.as_ref())];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
    }

    fn to_json(&self) -> Value {
        let Operand { info, is_constant, values } = self;
        json!({
            "index": info.index, "name": info.name, "dtype": info.dtype.map(DType::name), "shape": info.shape,
            "shape_signature": info.shape_signature, "quantization": info.quantization.as_ref().map(quantization_json),
            "constant": is_constant, "values": values.as_ref().map(|all| all.iter().copied().map(number).collect::<Value>()),
        })
    }
}

/// A TensorFlow.js file declares no types within its graph, so a run on zeros finds them.
fn measured(model: &Model) -> tensorite::Result<HashMap<usize, (DType, Vec<usize>)>> {
    let mut interpreter = Interpreter::new(model, InterpreterOptions::default().keep_all_tensors(true))?;
    interpreter.run()?;
    Ok(interpreter.tensors().map(|(index, view)| (index, (view.dtype(), view.shape().into()))).collect())
}

/// Every subgraph, or only that of `entry`.
pub fn subgraphs(model: &Model, entry: Option<&Signature>) -> Vec<Subgraph> {
    let is_tfjs = model.format() == tensorite::ModelFormat::Tfjs;
    let measured = is_tfjs.then(|| measured(model).ok()).flatten().unwrap_or_default();
    let entries: HashMap<_, _> =
        model.signatures().iter().map(|it| (it.subgraph(), [it.inputs(), it.outputs()])).collect();
    let read = |(index, infos): (usize, Vec<TensorInfo>)| {
        let operand = |mut info: TensorInfo| {
            if let Some((dtype, shape)) = measured.get(&info.index).filter(|_| index == 0 && info.dtype.is_none()) {
                (info.dtype, info.shape) = (Some(*dtype), shape.clone());
                info.shape_signature = Some(shape.iter().copied().map(Some).collect());
            }
            let constant = model.constant(index, info.index);
            let small =
                constant.as_ref().filter(|tensor| tensor.len() <= SHOWN).and_then(|tensor| tensor.buffer().ok());
            let values = small.and_then(|data| (0..data.len()).map(|at| data.get(at).ok()).collect());
            Operand { info, is_constant: constant.is_some(), values }
        };
        let ports = if index == 0 {
            [model.inputs(), model.outputs()]
        } else {
            entries.get(&index).copied().unwrap_or_default()
        };
        let [inputs, outputs] = ports.map(|infos| infos.iter().map(|info| info.index).collect());
        Subgraph {
            index,
            ops: model.subgraph_ops(index).collect(),
            tensors: infos.into_iter().map(operand).collect(),
            inputs,
            outputs,
        }
    };
    model
        .subgraphs()
        .enumerate()
        .filter(|(index, _)| entry.is_none_or(|entry| entry.subgraph() == *index))
        .map(read)
        .collect()
}

/// An op's attributes, as `name=value`.
pub fn attributes(op: &OpInfo) -> impl Iterator<Item = String> {
    op.attributes.iter().map(|(name, value)| format!("{name}={}", value.trim_matches('"')))
}

pub fn print(out: &mut dyn Write, subgraphs: &[Subgraph]) -> io::Result<()> {
    for Subgraph { index, ops, tensors, inputs, outputs } in subgraphs {
        let operands = |out: &mut dyn Write, role: &str, indices: &[usize]| {
            indices.iter().map(|&at| (at, &tensors[at])).filter(|(_, tensor)| !tensor.is_absent()).try_for_each(
                |(at, tensor)| {
                    line(out, format_args!("{role} %{at}  {}  {}", tensor.summary(), short(&tensor.info.name)))
                },
            )
        };
        line(out, format_args!("subgraph {index}:"))?;
        operands(out, "  input", inputs)?;
        for (position, op) in ops.iter().enumerate() {
            line(out, format_args!("  {position} {}  {}", op.name, attributes(op).collect::<Vec<_>>().join(" ")))?;
            operands(out, "      in ", &op.inputs)?;
            operands(out, "      out", &op.outputs)?;
        }
        operands(out, "  output", outputs)?;
    }
    Ok(())
}

pub fn to_json(subgraphs: &[Subgraph]) -> Result<Value> {
    let subgraph = |Subgraph { index, ops, tensors, inputs, outputs }: &Subgraph| {
        // A value in JSON takes far more room than its text.
        let numbers = tensors.iter().map(|it| it.info.quantization.as_ref().map_or(0, |it| 2 * it.scales().len()) + 32);
        tensorite::io::afford(numbers.sum::<usize>() + 64 * ops.len(), 2 * size_of::<Value>())?;
        let op = |(position, op): (usize, &OpInfo)| {
            let named = op
                .attributes
                .iter()
                .map(|(name, value)| (name, serde_json::from_str::<Value>(value).unwrap_or_default()));
            let inputs: Value = op.inputs.iter().map(|&at| (!tensors[at].is_absent()).then_some(at)).collect();
            json!({"index": position, "op": op.name, "inputs": inputs, "outputs": op.outputs, "attributes": named.collect::<Value>()})
        };
        let (ops, tensors): (Value, Value) =
            (ops.iter().enumerate().map(op).collect(), tensors.iter().map(Operand::to_json).collect());
        Ok(json!({"index": index, "inputs": inputs, "outputs": outputs, "ops": ops, "tensors": tensors}))
    };
    Ok(json!({"subgraphs": subgraphs.iter().map(subgraph).collect::<Result<Value>>()?}))
}
