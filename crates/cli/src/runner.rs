//! A loaded model with its interpreter and its deadline.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tensorite::{Interpreter, InterpreterOptions, Model};
use tensorite_media::Port;

use crate::args::ModelArgs;
use crate::watchdog::guard;

pub struct Runner {
    pub interpreter: Interpreter,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    path: PathBuf,
    timeout: Option<Duration>,
}

impl Runner {
    pub fn load(args: &ModelArgs, keep_all_tensors: bool) -> Result<Runner> {
        let (path, timeout) = (args.model.clone(), args.limits.timeout());
        let model = guard(timeout, || Ok(Model::load_with(&path, &args.limits.for_models())?))?;
        let options = InterpreterOptions::default().threads(args.threads).keep_all_tensors(keep_all_tensors);
        let mut interpreter = Interpreter::new(&model, options).with_context(|| path.display().to_string())?;
        interpreter.select_signature(args.signature.as_deref())?;
        let [inputs, outputs] = Port::all(&interpreter);
        Ok(Runner { interpreter, inputs, outputs, path, timeout })
    }

    /// Runs once, within the deadline.
    pub fn run(&mut self) -> Result<()> {
        guard(self.timeout, || self.interpreter.run().with_context(|| self.path.display().to_string()))
    }
}
