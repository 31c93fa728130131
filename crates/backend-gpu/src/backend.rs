//! The runtime's view of this crate: a graph as stages on two devices, and the tensors that pass between them.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use tensorite_graph::{Alias, Array, Error, Evaluate, Function, Graph, Op, Result, Source, TensorType, ValueId};
use tensorite_runtime::{Backend, Executable, Interrupts, Launch, Placement, Resident, Workspace};

use crate::adapter::{Run, Submission};
use crate::plan::Plan;
use crate::platform::Runner;
use crate::stages::{cut, multiply_adds};
use crate::{Gpu, resident};

/// Runs what it can on a GPU, and the rest on another back end.
pub struct GpuBackend<B> {
    gpu: Arc<Gpu>,
    cpu: B,
}

impl<B: Backend> GpuBackend<B> {
    /// `cpu` takes the ops that have no shader, the constants, and the steps that depend on data.
    pub fn new(gpu: Arc<Gpu>, cpu: B) -> GpuBackend<B> {
        GpuBackend { gpu, cpu }
    }
}

struct Compiled {
    placement: Placement,
    multiply_adds: u64,
    work: Work,
}

enum Work {
    /// Nothing suits the GPU, so the CPU's plan keeps its updates in place.
    Cpu(Box<dyn Executable>),
    Staged(Arc<Schedule>),
}

struct Schedule {
    stages: Vec<CompiledStage>,
    /// Where each of the graph's outputs is.
    outputs: Vec<Home>,
    aliases: Vec<Alias>,
    /// The arguments that only the GPU reads, and the outputs that it writes and no later stage reads.
    keepable: HashSet<Home>,
}

impl Schedule {
    fn new(stages: Vec<CompiledStage>, outputs: Vec<Home>, aliases: Vec<Alias>) -> Schedule {
        let is_on_gpu = |stage: &CompiledStage| Runner::KEEPS && matches!(stage.plan, StagePlan::Gpu(_));
        let mut keepable = HashSet::new();
        let mut needed = HashSet::new();
        for &home in &outputs {
            if !matches!(home, Home::Result { stage, .. } if is_on_gpu(&stages[stage])) || !keepable.insert(home) {
                needed.insert(home);
            }
        }
        for (stage, &home) in stages.iter().flat_map(|stage| stage.inputs.iter().map(move |home| (stage, home))) {
            let stays = is_on_gpu(stage) && matches!(home, Home::Argument(_));
            if stays { &mut keepable } else { &mut needed }.insert(home);
        }
        Schedule { stages, outputs, aliases, keepable: &keepable - &needed }
    }
}

struct CompiledStage {
    plan: StagePlan,
    inputs: Vec<Home>,
    outputs: Vec<TensorType>,
}

enum StagePlan {
    Cpu(Box<dyn Executable>),
    Gpu(Arc<<Runner as Run>::Loaded>),
}

/// Where the host has a tensor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    Argument(usize),
    Result { stage: usize, index: usize },
}

impl<B: Backend> Backend for GpuBackend<B> {
    fn name(&self) -> &'static str {
        self.cpu.name()
    }

    fn adapter(&self) -> Option<&str> {
        Some(self.gpu.name())
    }

    fn evaluator(&self) -> Evaluate {
        self.cpu.evaluator()
    }

    fn compile(&self, mut graph: Graph, function: &Function) -> Result<Box<dyn Executable>> {
        graph.verify()?;
        // An output that is an input must be copied before any state is overwritten.
        for index in 0..graph.outputs.len() {
            let (id, node) = (graph.outputs[index], &graph.nodes[graph.outputs[index]]);
            if node.op().is_none() {
                graph.outputs[index] = graph.apply(Op::Reinterpret(node.ty.clone()), &[id], node.step)?;
            }
        }
        let (stages, on_cpu) = cut(&graph, self.gpu.limits);
        let mut placement = Placement { on_cpu, ..Placement::default() };
        if stages.iter().all(|stage| !stage.on_gpu) {
            let plan = self.cpu.compile(graph, function)?;
            return Ok(Box::new(Compiled { placement, multiply_adds: plan.multiply_adds(), work: Work::Cpu(plan) }));
        }
        let argument = |id: ValueId| {
            if let Source::Input(index) = graph.nodes[id].source { Some((id, Home::Argument(index))) } else { None }
        };
        let mut homes: HashMap<_, _> = (0..graph.nodes.len()).filter_map(argument).collect();
        let (mut compiled, mut total) = (Vec::new(), 0u64);
        for (number, stage) in stages.into_iter().enumerate() {
            let work =
                (0..stage.graph.nodes.len()).fold(0u64, |sum, id| sum.saturating_add(multiply_adds(&stage.graph, id)));
            total = total.saturating_add(work);
            let plan = if stage.on_gpu {
                let plan = Plan::new(&stage.graph, self.evaluator(), self.gpu.limits)?;
                placement.multiply_adds += work;
                placement.dispatches += plan.dispatches.len();
                placement.submissions += 1;
                StagePlan::Gpu(Arc::new(Runner::load(&self.gpu, plan, function)?))
            } else {
                StagePlan::Cpu(self.cpu.compile(stage.graph, function)?)
            };
            let inputs = stage.inputs.iter().map(|id| homes[id]).collect();
            homes.extend(
                stage.outputs.iter().enumerate().map(|(index, &id)| (id, Home::Result { stage: number, index })),
            );
            compiled.push(CompiledStage {
                plan,
                inputs,
                outputs: stage.outputs.iter().map(|&id| graph.nodes[id].ty.clone()).collect(),
            });
        }
        let schedule = Schedule::new(compiled, graph.outputs.iter().map(|id| homes[id]).collect(), graph.aliases);
        Ok(Box::new(Compiled { placement, multiply_adds: total, work: Work::Staged(Arc::new(schedule)) }))
    }

    fn workspace(&self, threads: usize) -> Box<dyn Workspace> {
        Box::new(GpuWorkspace {
            cpu: self.cpu.workspace(threads),
            gpu: Arc::clone(&self.gpu),
            runner: Runner::new(Arc::clone(&self.gpu)),
            results: HashMap::new(),
        })
    }
}

impl Executable for Compiled {
    fn multiply_adds(&self) -> u64 {
        self.multiply_adds
    }

    fn place(&self, placement: &mut Placement) {
        placement.multiply_adds += self.placement.multiply_adds;
        placement.dispatches += self.placement.dispatches;
        placement.submissions += self.placement.submissions;
        placement.on_cpu.extend_from_slice(&self.placement.on_cpu);
    }

    fn can_keep(&self, argument: Option<usize>, output: Option<usize>) -> bool {
        let Work::Staged(schedule) = &self.work else { return false };
        let mut homes = argument.map(Home::Argument).into_iter().chain(output.map(|index| schedule.outputs[index]));
        homes.all(|home| schedule.keepable.contains(&home))
    }
}

fn work_of(executable: &dyn Executable) -> Result<&Work> {
    let compiled = (executable as &dyn Any).downcast_ref::<Compiled>();
    compiled.map(|compiled| &compiled.work).ok_or_else(|| Error::invalid("the plan is another back end's"))
}

struct GpuWorkspace {
    cpu: Box<dyn Workspace>,
    gpu: Arc<Gpu>,
    runner: Runner,
    /// For each schedule by its address, the outputs of each stage.
    results: HashMap<usize, (Weak<Schedule>, Vec<Vec<Array>>)>,
}

impl Workspace for GpuWorkspace {
    fn threads(&self) -> usize {
        self.cpu.threads()
    }

    fn bytes(&self) -> usize {
        let results = self.results.values().flat_map(|(_, stages)| stages.iter().flatten());
        self.cpu.bytes() + self.runner.bytes() + results.map(|array| array.bytes().len()).sum::<usize>()
    }

    fn reserve(&mut self, executable: &dyn Executable) -> Result<()> {
        let schedule = match work_of(executable)? {
            Work::Cpu(plan) => return self.cpu.reserve(&**plan),
            Work::Staged(schedule) => schedule,
        };
        self.results.retain(|_, (schedule, _)| schedule.strong_count() > 0);
        let mut results = Vec::new();
        for stage in &schedule.stages {
            match &stage.plan {
                StagePlan::Cpu(plan) => self.cpu.reserve(&**plan)?,
                StagePlan::Gpu(plan) => self.runner.reserve(plan)?,
            }
            results.push(stage.outputs.iter().map(|ty| Array::zeros(ty.clone())).collect::<Result<_>>()?);
        }
        self.results.insert(Arc::as_ptr(schedule).addr(), (Arc::downgrade(schedule), results));
        Ok(())
    }

    fn release(&mut self) {
        self.cpu.release();
        self.runner = Runner::new(Arc::clone(&self.gpu));
        self.results.clear();
    }

    fn run(&mut self, executable: &dyn Executable, launch: Launch<'_>) -> Result<()> {
        let schedule = match work_of(executable)? {
            Work::Cpu(plan) => return self.cpu.run(&**plan, launch),
            Work::Staged(schedule) => schedule,
        };
        let Launch { arguments, outputs, residents, journal, interrupts, function, mut timings } = launch;
        let (_, results) = self
            .results
            .get_mut(&Arc::as_ptr(schedule).addr())
            .ok_or_else(|| Error::invalid("the plan has no memory"))?;
        let mut arguments: Vec<_> = arguments.collect();
        schedule.aliases.iter().for_each(|alias| arguments[alias.input] = Some(&outputs[alias.output]));
        for own in residents.iter_mut() {
            if let Some(array) = own.output.map(|index| &outputs[index]).or_else(|| arguments[own.argument?]) {
                resident::prepare(&self.runner, own, array)?;
            }
        }
        let sources = residents.iter().filter_map(|own| Some((Home::Argument(own.argument?), resident::to_read(own)?)));
        let targets =
            residents.iter().filter_map(|own| Some((schedule.outputs[own.output?], resident::to_write(own)?)));
        let memory: HashMap<_, _> = sources.chain(targets).collect();
        for (number, stage) in schedule.stages.iter().enumerate() {
            let (earlier, own) = results.split_at_mut(number);
            let mut inputs = stage.inputs.iter().map(|home| match *home {
                Home::Argument(index) => arguments[index],
                Home::Result { stage, index } => Some(&earlier[stage][index]),
            });
            let (outputs, timings) = (&mut own[0][..], timings.as_deref_mut());
            match &stage.plan {
                StagePlan::Gpu(plan) => {
                    let written = (0..outputs.len()).map(|index| Home::Result { stage: number, index });
                    let homes = stage.inputs.iter().copied().chain(written);
                    let kept = &homes.map(|home| memory.get(&home).copied()).collect::<Vec<_>>();
                    let inputs = &mut inputs.flatten();
                    self.runner.run(plan, Submission { inputs, outputs, kept, interrupts, function, timings })?;
                }
                StagePlan::Cpu(plan) => {
                    let (arguments, residents) = (&mut inputs, &mut []);
                    let launch = Launch { arguments, outputs, residents, journal, interrupts, function, timings };
                    self.cpu.run(&**plan, launch)?;
                }
            }
        }
        let comes_back = |output: usize| !memory.contains_key(&schedule.outputs[output]);
        for alias in schedule.aliases.iter().filter(|alias| comes_back(alias.output)) {
            journal.record(alias.output, 0, outputs[alias.output].bytes())?;
        }
        for (position, output) in outputs.iter_mut().enumerate().filter(|(position, _)| comes_back(*position)) {
            let Home::Result { stage, index } = schedule.outputs[position] else {
                unreachable!("every output is an op's result")
            };
            output.bytes_mut()?.copy_from_slice(results[stage][index].bytes());
        }
        residents.iter_mut().filter(|own| own.output.is_some()).for_each(resident::commit);
        Ok(())
    }

    fn fetch(&mut self, resident: &Resident, array: &mut Array, interrupts: &Interrupts) -> Result<()> {
        resident::fetch(&mut self.runner, resident, array, interrupts)
    }

    fn evaluate(&self, op: &Op, inputs: &[&Array]) -> Result<Array> {
        self.cpu.evaluate(op, inputs)
    }
}
