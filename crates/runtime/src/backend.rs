//! The seam between the runtime and what computes.

use std::any::Any;
use std::time::Duration;

use tensorite_graph::{Array, Evaluate, Function, Graph, Op, Result, Shape};

use crate::{Interrupts, Journal, Resident};

/// Compiles graphs for one kind of device. A model's sessions share it.
pub trait Backend: Send + Sync {
    /// What it runs on, for people to read.
    fn name(&self) -> &'static str;

    /// The name of its GPU, if it has one.
    fn adapter(&self) -> Option<&str> {
        None
    }

    /// What computes ops on constants.
    fn evaluator(&self) -> Evaluate;

    /// Takes a simplified graph, whose constants are still as the file stores them until something loads them.
    ///
    /// `function` is where the graph's steps come from, for errors.
    fn compile(&self, graph: Graph, function: &Function) -> Result<Box<dyn Executable>>;

    /// One session's threads and working memory; 0 threads means one per core.
    fn workspace(&self, threads: usize) -> Box<dyn Workspace>;
}

/// As a number of threads, asks for those of eager ops, so that a session starts none.
pub const SHARED_THREADS: usize = usize::MAX;

/// A compiled graph. It is immutable, so sessions share it.
pub trait Executable: Any + Send + Sync {
    /// Those of its products.
    fn multiply_adds(&self) -> u64;

    /// Adds what it runs on a GPU, and what it could not.
    fn place(&self, _placement: &mut Placement) {}

    /// Whether a tensor that is this argument and this output can stay on the GPU, since nothing else touches it.
    fn can_keep(&self, _argument: Option<usize>, _output: Option<usize>) -> bool {
        false
    }
}

/// How plans divide their work between a GPU and the CPU.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Those on the GPU.
    pub multiply_adds: u64,
    /// The shaders that one run starts.
    pub dispatches: usize,
    /// How often a run sends work to the GPU and waits for it.
    pub submissions: usize,
    /// Each step that stays on the CPU, wholly or in part, with the reason.
    pub on_cpu: Vec<(usize, String)>,
}

/// Runs the executables of the back end that made it.
pub trait Workspace: Send {
    /// The most threads that work on one op.
    fn threads(&self) -> usize;

    /// The working memory that it holds.
    fn bytes(&self) -> usize;

    /// Grows to what `executable` needs, so that running it allocates nothing.
    fn reserve(&mut self, executable: &dyn Executable) -> Result<()>;

    /// Frees the working memory, and so undoes every reservation.
    fn release(&mut self);

    /// Runs an executable that has been reserved for.
    fn run(&mut self, executable: &dyn Executable, launch: Launch<'_>) -> Result<()>;

    /// Copies the value that a run has left on the GPU into `array`.
    fn fetch(&mut self, _resident: &Resident, _array: &mut Array, _interrupts: &Interrupts) -> Result<()> {
        Ok(())
    }

    /// Runs one op at once, for a step that depends on data.
    fn evaluate(&self, op: &Op, inputs: &[&Array]) -> Result<Array>;
}

/// The tensors and the surroundings of one run of an executable.
pub struct Launch<'a> {
    /// The graph's inputs in order, with `None` for each that has an alias.
    pub arguments: &'a mut dyn Iterator<Item = Option<&'a Array>>,
    /// The graph's outputs. One with an alias starts as its input.
    pub outputs: &'a mut [Array],
    /// The arguments and outputs that stay on the GPU, as far as [`Executable::can_keep`] allows.
    pub residents: &'a mut [Resident],
    /// Takes the bytes of an output with an alias before they are overwritten.
    pub journal: &'a mut Journal,
    /// To be asked before each kernel.
    pub interrupts: &'a Interrupts,
    /// Where the steps come from, for errors.
    pub function: &'a Function,
    /// Takes the time of each kernel, in a profiled run.
    pub timings: Option<&'a mut Vec<Timing>>,
}

/// The time that one kernel, or one step outside any plan, took in a profiled run.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The step of the entry function that it belongs to; for fused ops, the main one.
    pub step: usize,
    /// What ran, such as `Conv 3x3 + Add`.
    pub kernel: String,
    /// The shape of its result.
    pub shape: Shape,
    /// Zero for ops that are not products.
    pub multiply_adds: u64,
    /// How long it took.
    pub time: Duration,
}
