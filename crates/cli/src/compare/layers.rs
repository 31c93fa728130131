//! The tensors that a run computed, each with the op that made it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use tensorite::{DType, Tensor};
use tensorite_media::real_data;

use crate::outputs::tensor_name;
use crate::runner::Runner;

/// How many values stand for a layer while its partner is sought.
const SAMPLED: usize = 64;

#[derive(Clone, Default)]
pub struct Layer {
    /// The op's position; `None` for an input.
    pub op: Option<usize>,
    pub kind: String,
    pub tensor: usize,
    pub name: String,
    /// The tensors that its op reads.
    pub sources: Vec<usize>,
    pub shape: Vec<usize>,
    /// The real value of one level, if it has a single scale.
    pub step: Option<f64>,
    /// Its name among the model's outputs, if it is one.
    pub output: Option<String>,
    pub sample: Vec<f64>,
}

fn tensor(runner: &Runner, index: usize) -> Result<Option<Tensor>> {
    let view =
        runner.interpreter.tensor(index).ok().filter(|it| it.dtype() != DType::String && !it.dtype().is_complex());
    Ok(view.map(|view| view.to_tensor()).transpose()?)
}

/// A tensor's real values, if the last run gave it any.
pub fn values(runner: &Runner, index: usize) -> Result<Option<Vec<f64>>> {
    let Some(tensor) = tensor(runner, index)? else { return Ok(None) };
    tensorite::io::afford(tensor.len(), 2 * size_of::<f64>())?;
    Ok(Some(real_data(&tensor)?.to_vec()?))
}

/// The inputs, and then each op's results, less those that only unpack weights.
pub fn of(runner: &Runner) -> Result<Vec<Layer>> {
    let (model, subgraph) = (runner.interpreter.model(), runner.interpreter.signature().subgraph());
    let input =
        |port: &tensorite_media::Port| Layer { kind: "input".into(), tensor: port.info.index, ..Layer::default() };
    let (mut listed, mut weights): (Vec<_>, _) = (runner.inputs.iter().map(input).collect(), HashSet::new());
    for (position, op) in model.subgraph_ops(subgraph).enumerate() {
        let is_fixed = |&index: &usize| weights.contains(&index) || model.constant(subgraph, index).is_some();
        if !op.inputs.is_empty() && op.inputs.iter().all(is_fixed) {
            weights.extend(op.outputs);
            continue;
        }
        tensorite::io::afford(op.inputs.len().saturating_mul(op.outputs.len()), size_of::<usize>())?;
        let result = Layer { op: Some(position), kind: op.name, sources: op.inputs, ..Layer::default() };
        listed.extend(op.outputs.into_iter().map(|tensor| Layer { tensor, ..result.clone() }));
    }
    let outputs: HashMap<_, _> = runner.outputs.iter().map(|port| (port.info.index, &port.name)).collect();
    let mut layers = Vec::new();
    for layer in listed {
        let Some(values) = values(runner, layer.tensor)? else { continue };
        let view = runner.interpreter.tensor(layer.tensor)?;
        let scales = view.quantization().filter(|_| view.dtype().is_integer()).map_or(&[][..], |it| it.scales());
        layers.push(Layer {
            name: tensor_name(layer.tensor, &view),
            shape: view.shape().into(),
            step: (scales.len() == 1).then(|| scales[0].into()),
            output: outputs.get(&layer.tensor).map(|&name| name.clone()),
            // An odd stride visits every channel.
            sample: values.iter().step_by((values.len() / SAMPLED) | 1).take(SAMPLED).copied().collect(),
            ..layer
        });
    }
    Ok(layers)
}
