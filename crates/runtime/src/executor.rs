//! Runs a function: its segments through their plans, and the steps between them one by one.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;

use smallvec::SmallVec;
use tensorite_buffer::Budget;
use tensorite_cpu::sys::Instant;
use tensorite_graph::{Array, Builder, Error, ErrorKind, Function, Op, Result, State, Value, ensure};

use crate::frame::Frame;
use crate::segment::Segment;
use crate::trace::trace;
use crate::tracer::{Tracer, apply, check_arity};
use crate::{Interrupts, Launch, LoadedProgram, Timing, Workspace};

/// What a session's functions share while they run.
pub(crate) struct Executor {
    pub program: Arc<LoadedProgram>,
    pub interrupts: Interrupts,
    pub budget: Budget,
    pub workspace: RefCell<Box<dyn Workspace>>,
    /// How often the workspace has been released.
    generation: Cell<u64>,
    state: RefCell<State>,
    /// The carried variables by number, each but while a frame has borrowed it.
    variables: RefCell<Vec<Value>>,
    /// The frame of each called function, while it is not running.
    idle: RefCell<Vec<Option<Frame>>>,
    /// Holds a plan's outputs while it writes them.
    outputs: RefCell<Vec<Array>>,
    /// How many calls are in progress.
    depth: Cell<usize>,
}

impl Executor {
    pub fn new(program: Arc<LoadedProgram>, threads: usize) -> Executor {
        let idle = RefCell::new(program.program().functions.iter().map(|_| None).collect());
        let (interrupts, budget) = (Interrupts::new(program.limits().timeout), Budget::new(program.limits().memory));
        let workspace = RefCell::new(program.backend().workspace(threads));
        let (generation, state, variables, outputs, depth) = Default::default();
        let mut executor =
            Executor { program, interrupts, budget, workspace, generation, state, variables, idle, outputs, depth };
        executor.reset();
        executor
    }

    pub fn reset(&mut self) {
        *self.state.get_mut() = State::default();
        self.idle.get_mut().fill_with(|| None);
        let variables = self.variables.get_mut();
        for carried in self.program.program().functions.iter().flat_map(|function| &function.carried) {
            let Some(number) = carried.variable else { continue };
            variables.resize(variables.len().max(number + 1), Value::Absent);
            variables[number] = carried.initial.clone().into();
        }
    }

    /// Whether an op has used a variable, a table or a generator, or the model carries values from run to run.
    pub fn has_state(&self) -> bool {
        let functions = &self.program.program().functions;
        !self.state.borrow().is_empty() || functions.iter().any(|function| !function.carried.is_empty())
    }

    /// Does `work`, and if that meets a limit, does it again without the memory that earlier shapes left behind.
    pub fn making_room<T>(&self, frame: &mut Frame, mut work: impl FnMut(&mut Frame) -> Result<T>) -> Result<T> {
        match work(frame) {
            Err(error) if error.kind() == ErrorKind::Limit && self.interrupts.check().is_ok() => {
                self.workspace.borrow_mut().release();
                self.generation.set(self.generation.get() + 1);
                self.program.plans.clear();
                frame.recent.fill(None);
                work(frame)
            }
            outcome => outcome,
        }
    }

    /// Does `work` while `frame` holds the variables that its function carries.
    pub fn with_variables<T>(&self, frame: &mut Frame, work: impl FnOnce(&mut Frame) -> Result<T>) -> Result<T> {
        let carried = &self.program.function(frame.function)?.carried;
        let shared = carried.iter().filter_map(|carried| Some((carried.variable?, carried.read)));
        let are_free = shared.clone().all(|(number, _)| self.variables.borrow()[number].present().is_some());
        ensure!(are_free, "subgraph {} uses a variable that its caller is using", frame.function);
        let swap = |frame: &mut Frame| {
            let mut variables = self.variables.borrow_mut();
            shared.clone().for_each(|(number, slot)| std::mem::swap(&mut variables[number], &mut frame.values[slot]));
        };
        swap(frame);
        let outcome = work(frame);
        swap(frame);
        outcome
    }

    /// Makes the segment at `start` ready to run.
    pub fn prepare(&self, frame: &mut Frame, start: usize) -> Result<Arc<Segment>> {
        self.making_room(frame, |frame| {
            let segment = match &frame.recent[start] {
                Some((segment, generation)) if *generation == self.generation.get() && segment.fits(frame) => {
                    Arc::clone(segment)
                }
                _ => {
                    let segment = self.segment(frame, start)?;
                    self.workspace.borrow_mut().reserve(&*segment.plan)?;
                    frame.recent[start] = Some((Arc::clone(&segment), self.generation.get()));
                    segment
                }
            };
            self.program.plans.mark_used(&segment);
            segment.provide_outputs(frame).map(|()| segment)
        })
    }

    fn segment(&self, frame: &Frame, start: usize) -> Result<Arc<Segment>> {
        if let Some(segment) = self.program.plans.find(frame, start) {
            return Ok(segment);
        }
        let tracer = Tracer::new(&self.program, &self.interrupts, &self.budget, self.depth.get());
        Ok(self.program.plans.insert(frame, trace(tracer, frame, start)?))
    }

    /// Runs a function. If that fails, its carried state and bound inputs are as they were.
    pub fn run(&self, frame: &mut Frame, timings: Option<&mut Vec<Timing>>) -> Result<()> {
        let function = self.program.function(frame.function)?;
        self.with_variables(frame, |frame| {
            frame.journal.clear();
            let outcome = self.run_steps(function, frame, timings).and_then(|()| frame.feed_back(function));
            if outcome.is_err() {
                frame.journal.undo(&mut frame.values, 0)?;
            }
            outcome
        })
    }

    fn run_steps(&self, function: &Function, frame: &mut Frame, mut timings: Option<&mut Vec<Timing>>) -> Result<()> {
        let mut next = 0;
        frame.segment_starts.clear();
        while next < function.steps.len() {
            frame.segment_starts.push(next);
            next = self.run_segment(function, frame, next, timings.as_deref_mut())?;
            if next < function.steps.len() {
                let started = timings.is_some().then(Instant::now);
                self.run_step(function, next, frame).map_err(|error| error.within(function.describe(next)))?;
                if let (Some(timings), Some(started)) = (&mut timings, started) {
                    let shape = function.steps[next].outputs.first().map_or(&[][..], |&slot| frame.value(slot).shape());
                    let (kernel, time) = ("unplanned".into(), started.elapsed());
                    timings.push(Timing { step: next, kernel, shape: shape.into(), multiply_adds: 0, time });
                }
                next += 1;
            }
        }
        Ok(())
    }

    /// Runs the segment at `start`, which has no effect outside `frame`, and gives the step after it.
    pub fn run_segment(
        &self,
        function: &Function,
        frame: &mut Frame,
        start: usize,
        timings: Option<&mut Vec<Timing>>,
    ) -> Result<usize> {
        let segment = self.prepare(frame, start)?;
        if !frame.residents.is_empty() {
            self.place_residents(function, frame, &segment)?;
        }
        let Frame { values, homes, journal, residents, .. } = frame;
        let targets = segment.outputs.iter().map(|output| homes[output.slot]);
        journal.begin(start, targets.clone());
        let mut outputs = self.outputs.borrow_mut();
        outputs.clear();
        for slot in targets.clone() {
            outputs.push(match std::mem::take(&mut values[slot]) {
                Value::Known(array) => array,
                weights => weights.array()?.clone(),
            });
        }
        let arguments = &mut segment.arguments.iter().map(|&slot| values[homes[slot]].known());
        let interrupts = &self.interrupts;
        let launch = Launch { arguments, outputs: &mut outputs, residents, journal, interrupts, function, timings };
        let outcome = self.workspace.borrow_mut().run(&*segment.plan, launch);
        targets.zip(outputs.drain(..)).for_each(|(slot, array)| values[slot] = array.into());
        outcome.map(|()| segment.steps.end)
    }

    fn run_step(&self, function: &Function, index: usize, frame: &mut Frame) -> Result<()> {
        self.interrupts.check()?;
        let step = &function.steps[index];
        let inputs = step.inputs.iter().map(|&slot| frame.get(slot)).collect::<Result<Vec<_>>>()?;
        let outputs = apply(step, self, &inputs, self.program.limits())?;
        step.outputs.iter().zip(&outputs).try_for_each(|(&slot, value)| frame.set(slot, value))
    }
}

impl Builder for Executor {
    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Value> {
        self.interrupts.check()?;
        let arrays = inputs.iter().map(|input| input.array()).collect::<Result<SmallVec<[_; 3]>>>()?;
        Ok(self.workspace.borrow().evaluate(&op, &arrays)?.into())
    }

    fn call(&self, index: usize, inputs: &[Value]) -> Result<Vec<Value>> {
        self.call_owned(index, inputs.to_vec())
    }

    fn call_owned(&self, index: usize, inputs: Vec<Value>) -> Result<Vec<Value>> {
        self.interrupts.check()?;
        let function = self.program.function(index)?;
        check_arity(index, function, &inputs)?;
        let limit = self.program.limits().nesting;
        if self.depth.get() >= limit {
            return Err(Error::new(
                ErrorKind::Limit,
                format_args!("subgraphs nest past the limit of {limit} (--max-nesting or TENSORITE_MAX_NESTING)"),
            ));
        }
        let idle = self.idle.borrow_mut()[index].take();
        let mut frame = idle.map_or_else(|| Frame::new(index, function), Ok)?;
        function.inputs.iter().zip(inputs).for_each(|(&slot, input)| frame.values[slot] = input);
        self.depth.set(self.depth.get() + 1);
        let outcome = self.run(&mut frame, None);
        self.depth.set(self.depth.get() - 1);
        let outputs = function.outputs.iter().map(|&slot| frame.value(slot).clone()).collect();
        // Letting go of the inputs lets whoever made them write to them again.
        function.inputs.iter().for_each(|&slot| frame.values[slot] = Value::Absent);
        self.idle.borrow_mut()[index] = Some(frame);
        outcome.map(|()| outputs).map_err(|error| error.within(format_args!("subgraph {index}")))
    }

    fn state(&self) -> Result<RefMut<'_, State>> {
        self.state.try_borrow_mut().map_err(|_| Error::invalid("the model's state is already in use"))
    }
}
