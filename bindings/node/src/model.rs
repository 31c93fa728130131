//! Whole models.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use napi::bindgen_prelude::{AsyncTask, Uint8ArraySlice};
use napi::{Env, Task};
use napi_derive::napi;
use tensorite::{
    Canceller, Error, Interpreter, InterpreterOptions, Limits, LoadOptions, Model, Result, Tensor, TensorInfo,
};

use crate::backend::Stored;
use crate::error::thrown;

/// An input or output of a model.
#[napi(object)]
pub struct Port {
    pub name: String,
    pub dtype: Option<String>,
    /// With -1 for an open size, and missing if the rank is open too.
    pub shape: Option<Vec<f64>>,
    pub quantization: Option<PortQuantization>,
}

#[napi(object)]
pub struct PortQuantization {
    pub scales: Vec<f64>,
    pub zero_points: Vec<i32>,
    pub axis: Option<u32>,
}

fn ports(names: &[String], tensors: &[TensorInfo]) -> Vec<Port> {
    let port = |(name, info): (&String, &TensorInfo)| Port {
        name: name.clone(),
        dtype: info.dtype.map(|dtype| dtype.name().into()),
        shape: (info.shape_signature.as_ref())
            .map(|sizes| sizes.iter().map(|size| size.map_or(-1.0, |size| size as f64)).collect()),
        quantization: info.quantization.as_ref().map(|quantization| PortQuantization {
            scales: quantization.scales().iter().copied().map(f64::from).collect(),
            zero_points: quantization.zero_points().to_vec(),
            axis: quantization.axis().map(|axis| axis as u32),
        }),
    };
    names.iter().zip(tensors).map(port).collect()
}

#[napi(object)]
pub struct Description {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub signatures: Vec<String>,
}

#[napi(object)]
pub struct Options {
    pub threads: Option<u32>,
    /// Whether it runs on the back end's threads instead.
    pub shares_threads: Option<bool>,
    pub signature: Option<String>,
    pub limits: Option<GivenLimits>,
    pub device: Option<String>,
}

/// The limits that differ from the defaults.
#[napi(object)]
#[derive(Clone, Copy, Default)]
pub struct GivenLimits {
    pub memory: Option<f64>,
    pub rank: Option<f64>,
    pub nesting: Option<f64>,
    pub json_depth: Option<f64>,
    pub timeout_ms: Option<f64>,
}

impl Options {
    fn for_loading(&self) -> Result<LoadOptions> {
        let (given, mut limits) = (self.limits.unwrap_or_default(), Limits::from_env()?);
        limits.memory = given.memory.map_or(limits.memory, |bytes| bytes as u64);
        limits.rank = given.rank.map_or(limits.rank, |axes| axes as usize);
        limits.nesting = given.nesting.map_or(limits.nesting, |depth| depth as usize);
        limits.json_depth = given.json_depth.map_or(limits.json_depth, |depth| depth as usize);
        limits.timeout = given.timeout_ms.map_or(limits.timeout, |ms| Duration::try_from_secs_f64(ms / 1e3).ok());
        LoadOptions::default().limits(limits).device_named(self.device.as_deref())
    }
}

/// The models that any thread may open, by the id of the runner that shared each.
static SHARED: Mutex<BTreeMap<u64, Model>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Empty once the model is disposed.
type Slot = Arc<Mutex<Option<Interpreter>>>;

fn disposed() -> napi::Error {
    thrown("the model is disposed")
}

/// An interpreter, until it is disposed. No method takes `&mut self`, which napi refuses during an asynchronous run.
#[napi]
pub struct Runner {
    id: u64,
    interpreter: Slot,
    /// These stand beside the interpreter, which is locked for as long as it runs.
    model: RefCell<Option<Model>>,
    canceller: Canceller,
}

#[napi]
impl Runner {
    #[napi(factory, catch_unwind)]
    pub fn from_path(path: String, options: Options) -> napi::Result<Runner> {
        Runner::new(Model::load_with(path, &options.for_loading().map_err(thrown)?), options).map_err(thrown)
    }

    /// A .tflite file, or with `weights` a model.json.
    #[napi(factory, catch_unwind)]
    pub fn from_bytes(
        bytes: Uint8ArraySlice,
        weights: Option<Uint8ArraySlice>,
        options: Options,
    ) -> napi::Result<Runner> {
        let loading = options.for_loading().map_err(thrown)?;
        let model = match weights {
            Some(weights) => Model::from_tfjs_with(&bytes, &weights, &loading),
            None => Model::from_bytes_with(bytes.to_vec(), &loading),
        };
        Runner::new(model, options).map_err(thrown)
    }

    /// Another interpreter of the model that `share` gave this id for.
    #[napi(factory, catch_unwind)]
    pub fn from_shared(id: f64, options: Options) -> napi::Result<Runner> {
        let model = lock(&SHARED).get(&(id as u64)).cloned();
        let model = model.ok_or_else(|| Error::invalid("the shared model is disposed, or belongs to another process"));
        Runner::new(model, options).map_err(thrown)
    }

    fn new(model: Result<Model>, options: Options) -> Result<Runner> {
        let model = model?;
        let threads = match options.shares_threads {
            Some(true) => InterpreterOptions::default().shared_threads(),
            _ => InterpreterOptions::default().threads(options.threads.unwrap_or(0) as usize),
        };
        let mut interpreter = Interpreter::new(&model, threads)?;
        interpreter.select_signature(options.signature.as_deref())?;
        Ok(Runner {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            model: RefCell::new(Some(model)),
            canceller: interpreter.canceller(),
            interpreter: Arc::new(Mutex::new(Some(interpreter))),
        })
    }

    /// Lets any thread open the model until `dispose`, even if this runner is collected first.
    #[napi(catch_unwind)]
    pub fn share(&self) -> napi::Result<f64> {
        lock(&SHARED).insert(self.id, self.model.borrow().clone().ok_or_else(disposed)?);
        Ok(self.id as f64)
    }

    #[napi(catch_unwind)]
    pub fn describe(&self) -> napi::Result<Description> {
        let slot = lock(&self.interpreter);
        let interpreter = slot.as_ref().ok_or_else(disposed)?;
        let signature = interpreter.signature();
        Ok(Description {
            inputs: ports(signature.input_names(), signature.inputs()),
            outputs: ports(signature.output_names(), signature.outputs()),
            signatures: interpreter.model().signatures().iter().map(|signature| signature.name().into()).collect(),
        })
    }

    fn prediction(&self, inputs: Vec<Option<Stored>>, outputs: Vec<u32>) -> napi::Result<Prediction> {
        let inputs = inputs.iter().map(|input| input.as_ref().map(Stored::tensor).transpose());
        let inputs = inputs.collect::<Result<_>>().map_err(thrown)?;
        Ok(Prediction { interpreter: Arc::clone(&self.interpreter), inputs, outputs })
    }

    /// Sets the inputs that are given, runs, and gives the outputs at these positions.
    #[napi(catch_unwind)]
    pub fn predict(&self, inputs: Vec<Option<Stored>>, outputs: Vec<u32>) -> napi::Result<Vec<Stored>> {
        Stored::all(&self.prediction(inputs, outputs)?.compute()?).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn predict_async(&self, inputs: Vec<Option<Stored>>, outputs: Vec<u32>) -> napi::Result<AsyncTask<Prediction>> {
        self.prediction(inputs, outputs).map(AsyncTask::new)
    }

    #[napi(catch_unwind)]
    pub fn bind_in_place(&self, input: u32, output: u32) -> napi::Result<()> {
        let mut slot = lock(&self.interpreter);
        slot.as_mut().ok_or_else(disposed)?.bind_in_place(input as usize, output as usize).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn output(&self, position: u32) -> napi::Result<Vec<Stored>> {
        let output = lock(&self.interpreter).as_ref().ok_or_else(disposed)?.output(position as usize);
        output.and_then(|output| Stored::all(&[output])).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn reset(&self) -> napi::Result<()> {
        lock(&self.interpreter).as_mut().ok_or_else(disposed)?.reset().map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn dispose(&self) {
        lock(&SHARED).remove(&self.id);
        self.model.take();
        // A run that is just starting would miss a single request to stop.
        while matches!(self.interpreter.try_lock().map(|mut slot| slot.take()), Err(TryLockError::WouldBlock)) {
            self.canceller.cancel();
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

/// One run, which may take place on another thread.
pub struct Prediction {
    interpreter: Slot,
    inputs: Vec<Option<Tensor>>,
    outputs: Vec<u32>,
}

impl Prediction {
    fn run(&self, interpreter: &mut Interpreter) -> Result<Vec<Tensor>> {
        for (position, input) in self.inputs.iter().enumerate() {
            input.iter().try_for_each(|input| interpreter.set_input(position, input))?;
        }
        interpreter.run()?;
        self.outputs.iter().map(|&position| interpreter.output(position as usize)).collect()
    }
}

impl Task for Prediction {
    type Output = Vec<Tensor>;
    type JsValue = Vec<Stored>;

    fn compute(&mut self) -> napi::Result<Vec<Tensor>> {
        let run = || self.run(lock(&self.interpreter).as_mut().ok_or_else(disposed)?).map_err(thrown);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
        outcome.unwrap_or_else(|_| Err(thrown("the run failed with an internal error")))
    }

    fn resolve(&mut self, _env: Env, outputs: Vec<Tensor>) -> napi::Result<Vec<Stored>> {
        Stored::all(&outputs).map_err(thrown)
    }
}
