//! A loaded model with its interpreter and its deadline.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tensorite::{Interpreter, InterpreterOptions, LoadOptions, Model};
use tensorite_media::Port;

use crate::args::FeedArgs;
use crate::watchdog::guard;

pub struct Runner {
    pub interpreter: Interpreter,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    path: PathBuf,
    timeout: Option<Duration>,
}

impl Runner {
    pub fn load(path: &Path, args: &FeedArgs, keep_all_tensors: bool) -> Result<Runner> {
        Runner::load_with(path, args, &args.loading.for_models(), keep_all_tensors)
    }

    pub fn load_with(path: &Path, args: &FeedArgs, loading: &LoadOptions, keep_all_tensors: bool) -> Result<Runner> {
        let (path, timeout) = (path.to_owned(), args.loading.timeout());
        let model = guard(timeout, || Ok(Model::load_with(&path, loading)?))?;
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
