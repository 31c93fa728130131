//! How the layers of a Sequential or Functional model connect.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;
use tensorite_graph::{Result, bail, ensure};

use super::assembler::{Assembler, Layer, Options, Tensor};
use super::config::{field, sequence};
use super::operations;
use crate::json::items;

/// A result of one call of a layer.
#[derive(Clone, Copy)]
struct Reference<'a> {
    layer: &'a str,
    call: usize,
    output: usize,
}

/// No call has more results.
const MOST_OUTPUTS: usize = 1 << 16;

/// Keras 3 spells out the masks that it passes along with these ops. The assembler derives the same masks.
const MASK_OPS: [&str; 6] = ["NotEqual", "Any", "All", "LogicalOr", "LogicalAnd", "ConvertToTensor"];

fn reference(json: &Json) -> Option<Reference<'_>> {
    let history = if json["class_name"] == "__keras_tensor__" { &json["config"]["keras_history"] } else { json };
    let [Json::String(layer), call, output, ..] = sequence(history) else { return None };
    let index = |json: &Json| json.as_u64().and_then(|index| index.try_into().ok()).unwrap_or(usize::MAX);
    (layer != "_CONSTANT_VALUE").then(|| Reference { layer, call: index(call), output: index(output) })
}

/// The tensors in any nesting of lists and dictionaries.
fn references(json: &Json) -> Vec<Reference<'_>> {
    match (reference(json), json) {
        (Some(found), _) => vec![found],
        (_, Json::Object(fields)) => fields.values().flat_map(references).collect(),
        _ if json[0] == "_CONSTANT_VALUE" => Vec::new(),
        _ => items(json).iter().flat_map(references).collect(),
    }
}

/// The positional and keyword arguments of an entry of `inbound_nodes`, in Keras 3's form or the older one.
fn split_call(call: &Json) -> (&Json, &Json) {
    match call.get("args") {
        Some(positional) => (positional, &call["kwargs"]),
        // A function of one tensor is saved without the list around it.
        None => (call, if call[0].is_string() { &call[3] } else { &call[0][3] }),
    }
}

fn layers_of<'a>(model: Layer<'a>) -> Result<Vec<Layer<'a>>> {
    let list = if model.config.0.is_array() { model.config.0 } else { model.config.get("layers") };
    let layers: Vec<Layer> = items(list).iter().map(Layer::new).collect::<Result<_>>()?;
    ensure!(!layers.is_empty(), "the model has no layers");
    Ok(layers)
}

/// The layer that declares each input of a model, and the input's name.
pub fn declared_inputs<'a>(model: Layer<'a>) -> Result<Vec<(String, Layer<'a>)>> {
    let layers = layers_of(model)?;
    if model.class == "Sequential" {
        return match layers[0] {
            first if first.is_model() => declared_inputs(first),
            first if first.class == "InputLayer" => Ok(vec![(first.name.to_owned(), first)]),
            first => Ok(vec![(format!("{}_input", first.name), first)]),
        };
    }
    let by_name: HashMap<&str, Layer> = layers.into_iter().map(|layer| (layer.name, layer)).collect();
    let declared = |input: Reference| match by_name.get(input.layer) {
        Some(layer) => Ok((layer.name.to_owned(), *layer)),
        None => bail!("input {:?} is not one of the model's layers", input.layer),
    };
    references(model.config.get("input_layers")).into_iter().map(declared).collect()
}

/// Applies every layer that a model's outputs need.
pub fn apply_model<'a>(assembler: &mut Assembler<'a>, model: Layer<'a>, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
    let layers = layers_of(model)?;
    if model.class == "Sequential" {
        return layers.into_iter().try_fold(inputs, |inputs, layer| assembler.apply(layer, inputs, Options::default()));
    }
    let (declared, outputs) =
        (references(model.config.get("input_layers")), references(model.config.get("output_layers")));
    ensure!(declared.len() == inputs.len(), "the model takes {} inputs, but gets {}", declared.len(), inputs.len());
    ensure!(!outputs.is_empty(), "the model has no outputs");
    let calls = layers.iter().flat_map(|layer| items(field(layer.json, "inbound_nodes")));
    let all_references = calls.map(split_call).flat_map(|(positional, named)| [positional, named]).flat_map(references);
    let all_references: Vec<_> = all_references.chain(outputs.iter().copied()).collect();
    let mut last_outputs = HashMap::new();
    for to in &all_references {
        let last = last_outputs.entry(to.layer).or_insert(0);
        *last = to.output.clamp(*last, MOST_OUTPUTS);
    }
    let mut graph = Functional {
        counted_from_zero: all_references.iter().filter(|to| to.call == 0).map(|to| to.layer).collect(),
        last_outputs,
        layers: layers.into_iter().map(|layer| (layer.name, layer)).collect(),
        results: declared.iter().zip(inputs).map(|(input, tensor)| ((input.layer, input.call), vec![tensor])).collect(),
    };
    let evaluate = |mut output: Reference<'a>| {
        // Keras 3 counts a Functional's calls from one in the list of outputs, even where it does not elsewhere.
        let is_functional = graph.layers.get(output.layer).is_some_and(|layer| layer.class == "Functional");
        if assembler.dialect.is_keras3() && is_functional && graph.counted_from_zero.contains(output.layer) {
            output.call = output.call.saturating_sub(1);
        }
        graph.evaluate(assembler, output)
    };
    outputs.into_iter().map(evaluate).collect()
}

struct Functional<'a> {
    layers: HashMap<&'a str, Layer<'a>>,
    /// Some versions count the making of a nested model as its first call, which they leave out of the file.
    counted_from_zero: HashSet<&'a str>,
    /// The last result of each layer that anything reads, since a function does not say how many it has.
    last_outputs: HashMap<&'a str, usize>,
    results: HashMap<(&'a str, usize), Vec<Tensor>>,
}

impl<'a> Functional<'a> {
    fn evaluate(&mut self, assembler: &mut Assembler<'a>, target: Reference<'a>) -> Result<Tensor> {
        let mut started = HashSet::new();
        let mut pending = vec![(target, false)];
        while let Some((next, resumed)) = pending.pop() {
            if self.results.contains_key(&(next.layer, next.call)) {
                continue;
            }
            ensure!(resumed || started.insert((next.layer, next.call)), "layer {:?} depends on itself", next.layer);
            let Some(&layer) = self.layers.get(next.layer) else { bail!("there is no layer named {:?}", next.layer) };
            let skipped = usize::from(layer.is_model() && !self.counted_from_zero.contains(next.layer));
            let Some(call) = items(field(layer.json, "inbound_nodes")).get(next.call.saturating_sub(skipped)) else {
                bail!("layer {:?} has no call {}, and is not an input of the model", next.layer, next.call);
            };
            let (positional, named) = split_call(call);
            let named_tensors = self.named_tensors(positional, named);
            let mut missing = references(positional);
            missing.retain(|source| self.tensor(*source).is_none());
            if missing.is_empty() {
                missing.extend(
                    named_tensors.iter().map(|(_, source)| *source).filter(|source| self.tensor(*source).is_none()),
                );
            }
            if let Some(source) = missing.iter().find(|source| self.results.contains_key(&(source.layer, source.call)))
            {
                bail!("layer {:?} has no output {}", source.layer, source.output);
            } else if !missing.is_empty() {
                pending.push((next, true));
                // TF.js computes a layer's last input first, and the order settles which mask lingers.
                if assembler.dialect.is_keras() {
                    missing.reverse();
                }
                pending.extend(missing.into_iter().map(|source| (source, false)));
                continue;
            }
            let results = if let Some(name) = operations::name_of(layer, assembler) {
                let count = self.last_outputs.get(next.layer).map_or(1, |last| last + 1);
                operations::apply(assembler, (layer, &name), call, count, &|json| self.tensor(reference(json)?))?
            } else {
                let inputs = references(positional).into_iter().filter_map(|source| self.tensor(source)).collect();
                let tensors =
                    named_tensors.into_iter().filter_map(|(name, source)| Some((name, self.tensor(source)?))).collect();
                assembler.apply(layer, inputs, Options { tensors, json: Some(named) })?
            };
            self.results.insert((next.layer, next.call), results);
        }
        let Some(tensor) = self.tensor(target) else {
            bail!("layer {:?} has no output {}", target.layer, target.output)
        };
        Ok(tensor)
    }

    fn tensor(&self, source: Reference<'a>) -> Option<Tensor> {
        self.results.get(&(source.layer, source.call))?.get(source.output).copied()
    }

    /// The tensors among the keyword arguments, but for masks that the positional ones already carry.
    fn named_tensors(&self, positional: &'a Json, named: &'a Json) -> Vec<(&'a str, Reference<'a>)> {
        let masked = references(positional)
            .into_iter()
            .any(|source| self.tensor(source).is_some_and(|tensor| tensor.mask.is_some()));
        let derived = |source: &Reference| {
            masked && self.layers.get(source.layer).is_some_and(|layer| MASK_OPS.contains(&layer.class))
        };
        let mut tensors = Vec::new();
        for (name, value) in named.as_object().into_iter().flatten() {
            // The old form of a lone tensor is itself a list.
            let values = if value[0].is_string() { std::slice::from_ref(value) } else { sequence(value) };
            let sources =
                values.iter().flat_map(references).filter(|source| !(name.ends_with("mask") && derived(source)));
            tensors.extend(sources.map(|source| (name.as_str(), source)));
        }
        tensors
    }
}
