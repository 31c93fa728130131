//! Choosing what a model runs on, keeping tensors there, and seeing where its ops went.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use tensorite_backend_cpu::CpuBackend;
use tensorite_graph::{Function, Program};
use tensorite_runtime::{LoadedProgram, Placement};

use crate::{Error, Interpreter, Limits, Result};

/// What a model runs on. See [`LoadOptions::device`](crate::LoadOptions::device).
///
/// ```
/// # use tensorite::*;
/// assert_eq!("GPU".parse::<Device>()?, Device::Gpu);
/// assert_eq!(Device::default().to_string(), "cpu");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The processor.
    #[default]
    Cpu,
    /// The fastest adapter that Vulkan, Metal or DirectX 12 offers. Ops that it cannot run stay on the CPU.
    Gpu,
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Device> {
        let found =
            [Device::Cpu, Device::Gpu].into_iter().find(|own| own.to_string().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| Error::invalid(format_args!("there is no device {text:?}; choose cpu or gpu")))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Device::Gpu { "gpu" } else { "cpu" })
    }
}

impl Device {
    pub(super) fn from_env() -> Result<Device> {
        let name = std::env::var("TENSORITE_DEVICE").ok().filter(|name| !name.is_empty());
        name.map_or(Ok(Device::Cpu), |name| name.parse().map_err(|error: Error| error.within("TENSORITE_DEVICE")))
    }

    pub(super) fn load(self, program: Program, cpu: CpuBackend, limits: Limits) -> Result<Arc<LoadedProgram>> {
        match self {
            Device::Cpu => LoadedProgram::new(program, cpu, limits),
            #[cfg(feature = "gpu")]
            Device::Gpu => {
                use tensorite_backend_gpu::{Gpu, GpuBackend};
                LoadedProgram::new(program, GpuBackend::new(Gpu::shared()?, cpu), limits)
            }
            #[cfg(not(feature = "gpu"))]
            Device::Gpu => {
                Err(Error::unsupported("a GPU was asked for, but this build was made without its feature \"gpu\""))
            }
        }
    }
}

/// How a run divides its work between the GPU and the CPU. See [`Interpreter::gpu_usage`](crate::Interpreter::gpu_usage).
///
/// ```
/// # use tensorite::*;
/// let model = Model::load_with("tests/models/dense.tflite", &LoadOptions::default().device(Device::Cpu))?;
/// assert!(model.interpreter()?.gpu_usage().is_none());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuUsage {
    /// The adapter and its API, for people to read.
    pub adapter: String,
    /// The share of the multiply-adds that run on the GPU; 0 if there are none.
    pub share: f64,
    /// The shaders that one run starts.
    pub dispatches: usize,
    /// How often one run sends work to the GPU and waits for it.
    pub submissions: usize,
    /// Each op that stays on the CPU, wholly or in part: its position, its name in the model's format, and the reason.
    pub cpu_ops: Vec<(usize, String, String)>,
}

impl GpuUsage {
    fn new(adapter: &str, placement: Placement, multiply_adds: u64, function: &Function) -> GpuUsage {
        let Placement { dispatches, submissions, mut on_cpu, .. } = placement;
        on_cpu.sort_by_key(|&(step, _)| step);
        on_cpu.dedup_by_key(|(step, _)| *step);
        let cpu_ops =
            on_cpu.into_iter().map(|(step, reason)| (step, function.steps[step].kind.clone(), reason)).collect();
        let share = placement.multiply_adds as f64 / multiply_adds.max(1) as f64;
        GpuUsage { adapter: adapter.into(), share, dispatches, submissions, cpu_ops }
    }
}

impl Interpreter {
    /// Where the plans of [`allocate`](Self::allocate) or of the last run compute; `None` for a model on the CPU.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let mut interpreter = Model::load("tests/models/dense.tflite")?.interpreter()?;
    /// interpreter.run()?;
    /// if let Some(usage) = interpreter.gpu_usage() {
    ///     println!("{:.0}% on {}", 100.0 * usage.share, usage.adapter);
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gpu_usage(&self) -> Option<GpuUsage> {
        let (adapter, function) = (self.model.0.loaded.backend().adapter()?, self.function());
        let placement = self.session.placement(function);
        Some(GpuUsage::new(adapter, placement, self.multiply_adds(), &self.model.program().functions[function]))
    }

    /// Lets the input or output with this index stay on the GPU between runs. On the CPU it does nothing.
    ///
    /// An input is then uploaded only after it has been written, and an output is read back only by
    /// [`fetch`](Self::fetch). One that an op on the CPU needs still travels.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mut interpreter = Model::load("tests/models/cache.tflite")?.interpreter()?;
    /// let cache = interpreter.signature().input("cache")?.index;
    /// interpreter.bind_in_place("cache", "updated")?;
    /// interpreter.keep_on_device(cache)?;
    /// interpreter.set_input("row", &Tensor::new([[1f32, 2.0]])?)?;
    /// interpreter.run()?;
    /// interpreter.fetch(cache)?;
    /// assert_eq!(interpreter.tensor(cache)?.as_slice::<f32>()?[..2], [1.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keep_on_device(&mut self, index: usize) -> Result<()> {
        self.session.keep_on_device(self.function(), index)
    }

    /// Makes a tensor that is [kept on the GPU](Self::keep_on_device) readable, until a run writes it again.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let mut interpreter = Model::load("tests/models/dense.tflite")?.interpreter()?;
    /// let scores = interpreter.signature().output(0)?.index;
    /// interpreter.keep_on_device(scores)?;
    /// interpreter.run()?;
    /// interpreter.fetch(scores)?;
    /// assert_eq!(interpreter.output(0)?.to_vec::<f32>()?, [0.5; 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fetch(&mut self, index: usize) -> Result<()> {
        self.session.fetch(self.function(), index)
    }

    /// Exchanges the input or output with this index for one of the same type and shape in `signature`, with no copy.
    ///
    /// If both are [kept on the GPU](Self::keep_on_device), their values stay there.
    ///
    /// ```
    /// # use tensorite::*;
    /// let model = Model::load("tests/models/cache.tflite")?;
    /// let (mut interpreter, signature) = (model.interpreter()?, &model.signatures()[0]);
    /// interpreter.set_input("row", &Tensor::new([[1f32, 2.0]])?)?;
    /// interpreter.run()?;
    /// interpreter.exchange(signature.input("cache")?.index, signature.name(), signature.output("updated")?.index)?;
    /// assert_eq!(interpreter.input_view("cache")?.as_slice::<f32>()?[..2], [1.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn exchange(&mut self, index: usize, signature: &str, other: usize) -> Result<()> {
        self.session.exchange([(self.function(), index), (self.model.signature(signature)?.function, other)])
    }
}
