//! A loaded model with its interpreter and its deadline.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tensorite::{Interpreter, InterpreterOptions, Model, TensorInfo, TensorMetadata};

use crate::args::ModelArgs;
use crate::watchdog::guard;

/// One input or output of the chosen entry point.
#[derive(Clone)]
pub struct Port {
    pub name: String,
    pub info: TensorInfo,
    /// Empty if the model has none.
    pub metadata: TensorMetadata,
}

pub struct Runner {
    pub interpreter: Interpreter,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    path: PathBuf,
    timeout: Option<Duration>,
}

/// Pairs the tensors of an entry point with their metadata, which is in the order of the `main` graph's.
fn ports(names: &[String], infos: &[TensorInfo], main: &[TensorInfo], metadata: &[TensorMetadata]) -> Vec<Port> {
    let port = |(name, info): (&String, &TensorInfo)| {
        let described = main.iter().zip(metadata).find(|(own, _)| *own == info);
        let metadata = described.map(|(_, metadata)| metadata.clone()).unwrap_or_default();
        Port { name: name.clone(), info: info.clone(), metadata }
    };
    names.iter().zip(infos).map(port).collect()
}

impl Runner {
    pub fn load(args: &ModelArgs, keep_all_tensors: bool) -> Result<Runner> {
        let (path, timeout) = (args.model.clone(), args.limits.timeout());
        let model = guard(timeout, || Ok(Model::load_with(&path, &args.limits.for_models())?))?;
        let options = InterpreterOptions::default().threads(args.threads).keep_all_tensors(keep_all_tensors);
        let mut interpreter = Interpreter::new(&model, options).with_context(|| path.display().to_string())?;
        interpreter.select_signature(args.signature.as_deref())?;
        let (entry, metadata) = (interpreter.signature(), model.metadata());
        let inputs = ports(entry.input_names(), entry.inputs(), model.inputs(), &metadata.inputs);
        let outputs = ports(entry.output_names(), entry.outputs(), model.outputs(), &metadata.outputs);
        Ok(Runner { interpreter, inputs, outputs, path, timeout })
    }

    /// Runs once, within the deadline.
    pub fn run(&mut self) -> Result<()> {
        guard(self.timeout, || self.interpreter.run().with_context(|| self.path.display().to_string()))
    }
}
