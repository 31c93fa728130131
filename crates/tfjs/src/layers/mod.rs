//! Layers models, for inference: those that TF.js loads, and those that Keras 3 exports.

mod activation;
mod assembler;
mod attention;
mod basic;
mod cell;
mod class;
mod config;
mod convolution;
mod dialect;
mod merge;
mod operations;
mod parameters;
mod preprocessing;
mod recurrent;
mod simple_attention;
mod topology;

use serde_json::Value as Json;
use tensorite_buffer::DType;
use tensorite_graph::{Program, Result, Signature, ensure};

use self::assembler::{Assembler, Layer, Options, Tensor};
pub use self::class::names;
use self::config::{Config, sequence};
use self::dialect::Dialect;
use crate::json::integer;
use crate::ops::OpenShape;
use crate::{Weights, declare};

/// Imports the layers model that `model`, the whole of model.json, describes.
pub fn import(model: &Json, weights: &Weights) -> Result<Program> {
    let topology = &model["modelTopology"];
    let root = Layer::new(topology.get("model_config").unwrap_or(topology))?;
    ensure!(root.is_model(), "a layers model must be Sequential or Functional, but this is {:?}", root.class);
    let declared = topology::declared_inputs(root)?;
    let dialect = Dialect::of(topology, declared.iter().any(|(_, layer)| layer.config.0.get("batch_shape").is_some()));

    let mut assembler = Assembler::new(weights, dialect);
    for (name, layer) in &declared {
        let slot = assembler.slot(name);
        declare(
            &mut assembler.function.slots[slot],
            Some(input_type(layer.config)),
            input_shape(layer.config, root.config),
        );
        assembler.function.inputs.push(slot);
    }
    let inputs = assembler.function.inputs.iter().map(|&slot| Tensor { slot, mask: None }).collect();
    let outputs = assembler.apply(root, inputs, Options::default())?;

    let Assembler { mut function, mut unsupported, .. } = assembler;
    function.name = root.name.to_owned();
    function.outputs = outputs.iter().map(|tensor| tensor.slot).collect();
    let named = |slots: &[usize]| slots.iter().map(|&slot| (function.slots[slot].name.clone(), slot)).collect();
    let signature = Signature {
        name: "serving_default".into(),
        function: 0,
        inputs: named(&function.inputs),
        outputs: named(&function.outputs),
    };
    unsupported.sort();
    unsupported.dedup();
    function.unsupported.clone_from(&unsupported);
    let mut program =
        Program { functions: vec![function], signatures: vec![signature], unsupported, ..Program::default() };
    program.metadata.name = Some(root.name.to_owned()).filter(|name| !name.is_empty());
    Ok(program)
}

fn input_type(layer: Config) -> DType {
    let declared = [layer.get("dtype"), layer.get("input_dtype"), &layer.get("dtype")["config"]["name"]];
    narrow_type(declared.into_iter().find_map(Json::as_str).unwrap_or_default())
}

/// The type that TF.js computes in for one of Keras's.
fn narrow_type(name: &str) -> DType {
    match name {
        "bool" => DType::Bool,
        "string" => DType::String,
        name if name.contains("int") => DType::I32,
        _ => DType::F32,
    }
}

fn input_shape(layer: Config, model: Config) -> OpenShape {
    let declared = [layer.get("batch_input_shape"), layer.get("batch_shape"), model.get("build_input_shape")];
    let sizes = sequence(declared.into_iter().find(|shape| !shape.is_null())?);
    Some(sizes.iter().map(|size| usize::try_from(integer(size)?).ok()).collect())
}
