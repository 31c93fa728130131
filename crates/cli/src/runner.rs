//! A loaded model with its interpreter and its deadline.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tensorite::{ErrorKind, Interpreter, InterpreterOptions, Model, TensorInfo, TensorMetadata};

use crate::args::ModelArgs;

/// One input or output of the chosen entry point.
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
        let (model, path) = (Model::load(&args.model)?, args.model.clone());
        let options = InterpreterOptions::default().threads(args.threads).keep_all_tensors(keep_all_tensors);
        let mut interpreter = Interpreter::new(&model, options).with_context(|| path.display().to_string())?;
        interpreter.select_signature(args.signature.as_deref())?;
        let (entry, metadata) = (interpreter.signature(), model.metadata());
        let inputs = ports(entry.input_names(), entry.inputs(), model.inputs(), &metadata.inputs);
        let outputs = ports(entry.output_names(), entry.outputs(), model.outputs(), &metadata.outputs);
        Ok(Runner { interpreter, inputs, outputs, path, timeout: args.timeout })
    }

    /// Runs once, within the deadline.
    pub fn run(&mut self) -> Result<()> {
        let outcome = match self.timeout {
            None => self.interpreter.run(),
            Some(timeout) => std::thread::scope(|scope| {
                let (canceller, (_running, finished)) = (self.interpreter.canceller(), mpsc::channel::<()>());
                std::thread::Builder::new().spawn_scoped(scope, move || {
                    let mut wait = timeout;
                    // A cancel that comes before the run has started is lost, so it is repeated.
                    while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                        canceller.cancel();
                        wait = Duration::from_millis(10);
                    }
                })?;
                self.interpreter.run()
            }),
        };
        let explain = |error: tensorite::Error| match (error.kind(), self.timeout) {
            (ErrorKind::Cancelled, Some(timeout)) => {
                anyhow!("the run took longer than --timeout {}", timeout.as_secs_f64())
            }
            _ => error.into(),
        };
        outcome.map_err(explain).with_context(|| self.path.display().to_string())
    }
}
