//! The runtime's view of this crate: from a graph to a plan, and running that.

use std::any::Any;

use tensorite_cpu::sys::Instant;
use tensorite_cpu::{Isa, Pool};
use tensorite_graph::{Array, Error, Evaluate, Function, Graph, Op, Result};
use tensorite_runtime::{Backend, Executable, Launch, SHARED_THREADS, Workspace};

use crate::eager::{evaluate, evaluate_constant};
use crate::memory::{Arena, Plan, lay_out};
use crate::{batch, fuse};

/// Compiles for one instruction set and one size of cache.
#[derive(Clone, Copy, Debug)]
pub struct CpuBackend(pub Isa);

impl CpuBackend {
    /// For the best level that `TENSORITE_ISA` allows.
    pub fn requested() -> Result<CpuBackend> {
        Isa::requested().map(CpuBackend).map_err(Error::invalid)
    }
}

/// `cache_bytes` decides in how many parts a large batch runs.
pub(crate) fn plan(graph: Graph, isa: Isa, function: &Function, cache_bytes: usize) -> Result<Plan> {
    let (graph, parts) = batch::split(graph, cache_bytes);
    graph.verify()?;
    let (graph, fused) = fuse::select_kernels(graph, isa, function)?;
    lay_out(&graph, fused, &parts)
}

impl Backend for CpuBackend {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn evaluator(&self) -> Evaluate {
        evaluate_constant
    }

    fn compile(&self, graph: Graph, function: &Function) -> Result<Box<dyn Executable>> {
        Ok(Box::new(plan(graph, self.0, function, self.0.l2_bytes())?))
    }

    fn workspace(&self, threads: usize) -> Box<dyn Workspace> {
        let own_pool = (threads != SHARED_THREADS).then(|| Pool::new(threads));
        Box::new(CpuWorkspace { own_pool, arena: Arena::default() })
    }
}

impl Executable for Plan {
    fn multiply_adds(&self) -> u64 {
        self.tasks.iter().fold(0, |sum, task| sum.saturating_add(task.multiply_adds))
    }
}

fn as_plan(executable: &dyn Executable) -> Result<&Plan> {
    (executable as &dyn Any).downcast_ref().ok_or_else(|| Error::invalid("the plan is another back end's"))
}

struct CpuWorkspace {
    own_pool: Option<Pool>,
    arena: Arena,
}

fn or_global(own_pool: Option<&Pool>) -> &Pool {
    own_pool.unwrap_or_else(|| Pool::global())
}

impl Workspace for CpuWorkspace {
    fn threads(&self) -> usize {
        or_global(self.own_pool.as_ref()).threads()
    }

    fn bytes(&self) -> usize {
        self.arena.len()
    }

    fn reserve(&mut self, executable: &dyn Executable) -> Result<()> {
        self.arena.reserve(as_plan(executable)?, self.threads())
    }

    fn release(&mut self) {
        self.arena = Arena::default();
    }

    fn run(&mut self, executable: &dyn Executable, launch: Launch<'_>) -> Result<()> {
        let (plan, Launch { arguments, outputs, journal, interrupts, function, mut timings, .. }) =
            (as_plan(executable)?, launch);
        let pool = or_global(self.own_pool.as_ref());
        let mut run = self.arena.bind(plan, arguments, outputs)?;
        let first_timing = timings.as_ref().map_or(0, |timings| timings.len());
        for (index, part) in plan.schedule() {
            let task = &plan.tasks[index];
            interrupts.check()?;
            let started = timings.is_some().then(Instant::now);
            run.task(index, part, pool, journal).map_err(|error| error.within(function.describe(task.step)))?;
            if let (Some(timings), Some(started)) = (&mut timings, started) {
                match timings.get_mut(first_timing + index) {
                    Some(timing) => timing.time += started.elapsed(),
                    None => timings.push(task.timing(started.elapsed())),
                }
            }
        }
        Ok(())
    }

    fn evaluate(&self, op: &Op, inputs: &[&Array]) -> Result<Array> {
        evaluate(op, inputs, or_global(self.own_pool.as_ref()))
    }
}
