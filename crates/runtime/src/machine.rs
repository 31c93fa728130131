//! Runs a function: its segments through their plans, and the steps between them one by one.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use tensorite_buffer::Budget;
use tensorite_cpu::Pool;
use tensorite_graph::{Array, Builder, Error, ErrorKind, Function, Op, Result, Shape, State, Value};

use crate::eager::evaluate;
use crate::engine::Engine;
use crate::frame::Frame;
use crate::plan::Arena;
use crate::segment::Segment;
use crate::trace::{apply, check_arity};
use crate::watch::Watch;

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

/// What a session's functions share while they run.
pub(crate) struct Machine {
    pub engine: Arc<Engine>,
    pub pool: Pool,
    pub watch: Watch,
    pub budget: Budget,
    pub arena: RefCell<Arena>,
    state: RefCell<State>,
    /// The frame of each called function, while it is not running.
    idle: RefCell<Vec<Option<Frame>>>,
    /// Holds a plan's outputs while it writes them.
    outputs: RefCell<Vec<Array>>,
    /// How many calls are in progress.
    pub depth: Cell<usize>,
}

impl Machine {
    pub fn new(engine: Arc<Engine>, threads: usize) -> Machine {
        let idle = RefCell::new(engine.program().functions.iter().map(|_| None).collect());
        let (watch, budget) = (Watch::new(engine.limits().timeout), Budget::new(engine.limits().memory));
        let (arena, state, outputs, depth) = Default::default();
        Machine { engine, pool: Pool::new(threads), watch, budget, arena, state, idle, outputs, depth }
    }

    pub fn reset(&mut self) {
        *self.state.get_mut() = State::default();
        self.idle.get_mut().fill_with(|| None);
    }

    /// Makes the segment at `start` ready to run.
    pub fn prepare(&self, frame: &mut Frame, start: usize) -> Result<Arc<Segment>> {
        let segment = match &frame.recent[start] {
            Some(segment) if segment.fits(frame) => Arc::clone(segment),
            _ => {
                let segment = self.engine.segment(frame, start, self)?;
                self.arena.borrow_mut().reserve(&segment.plan, self.pool.threads())?;
                Arc::clone(frame.recent[start].insert(segment))
            }
        };
        segment.furnish(frame)?;
        Ok(segment)
    }

    pub fn run(&self, frame: &mut Frame, mut timings: Option<&mut Vec<Timing>>) -> Result<()> {
        let function = self.engine.function(frame.function)?;
        frame.load_carried(function)?;
        let mut next = 0;
        while next < function.steps.len() {
            let segment = self.prepare(frame, next)?;
            self.run_plan(function, &segment, frame, timings.as_deref_mut())?;
            next = segment.steps.end;
            if next < function.steps.len() {
                let started = timings.is_some().then(Instant::now);
                self.run_step(function, next, frame).map_err(|error| error.within(function.describe(next)))?;
                if let (Some(timings), Some(started)) = (&mut timings, started) {
                    let shape =
                        function.steps[next].outputs.first().map_or(&[][..], |&slot| frame.values[slot].shape());
                    let (kernel, time) = ("unplanned".into(), started.elapsed());
                    timings.push(Timing { step: next, kernel, shape: shape.into(), multiply_adds: 0, time });
                }
                next += 1;
            }
        }
        frame.save_carried(function)
    }

    fn run_plan(
        &self,
        function: &Function,
        segment: &Segment,
        frame: &mut Frame,
        timings: Option<&mut Vec<Timing>>,
    ) -> Result<()> {
        let mut outputs = self.outputs.borrow_mut();
        outputs.clear();
        for (slot, _) in &segment.results {
            if let Value::Known(array) = std::mem::take(&mut frame.values[*slot]) {
                outputs.push(array);
            }
        }
        let arguments = segment.arguments.iter().filter_map(|&slot| frame.values[slot].known());
        let mut arena = self.arena.borrow_mut();
        let outcome = arena.bind(&segment.plan, arguments, &mut outputs).and_then(|mut run| {
            let mut timings = timings;
            let first_timing = timings.as_ref().map_or(0, |timings| timings.len());
            for (index, part) in segment.plan.schedule() {
                let task = &segment.plan.tasks[index];
                self.watch.check()?;
                let started = timings.is_some().then(Instant::now);
                run.task(index, part, &self.pool).map_err(|error| error.within(function.describe(task.step)))?;
                if let (Some(timings), Some(started)) = (&mut timings, started) {
                    match timings.get_mut(first_timing + index) {
                        Some(timing) => timing.time += started.elapsed(),
                        None => timings.push(task.timing(started.elapsed())),
                    }
                }
            }
            Ok(())
        });
        segment.results.iter().zip(outputs.drain(..)).for_each(|((slot, _), array)| frame.values[*slot] = array.into());
        outcome
    }

    fn run_step(&self, function: &Function, index: usize, frame: &mut Frame) -> Result<()> {
        self.watch.check()?;
        let step = &function.steps[index];
        let inputs = step.inputs.iter().map(|&slot| frame.get(slot)).collect::<Result<Vec<_>>>()?;
        let outputs = apply(step, self, &inputs, self.engine.limits())?;
        step.outputs.iter().zip(&outputs).try_for_each(|(&slot, value)| frame.set(slot, value))
    }
}

impl Builder for Machine {
    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Value> {
        self.watch.check()?;
        let arrays = inputs.iter().map(|input| input.array()).collect::<Result<SmallVec<[_; 3]>>>()?;
        Ok(evaluate(&op, &arrays, &self.pool)?.into())
    }

    fn call(&self, index: usize, inputs: &[Value]) -> Result<Vec<Value>> {
        self.watch.check()?;
        let function = self.engine.function(index)?;
        check_arity(index, function, inputs)?;
        let limit = self.engine.limits().nesting;
        if self.depth.get() >= limit {
            return Err(Error::new(
                ErrorKind::Limit,
                format_args!("subgraphs nest past the limit of {limit} (--max-nesting or TENSORITE_MAX_NESTING)"),
            ));
        }
        let idle = self.idle.borrow_mut()[index].take();
        let mut frame = idle.map_or_else(|| Frame::new(index, function), Ok)?;
        function.inputs.iter().zip(inputs).for_each(|(&slot, input)| frame.values[slot] = input.clone());
        self.depth.set(self.depth.get() + 1);
        let outcome = self.run(&mut frame, None);
        self.depth.set(self.depth.get() - 1);
        let outputs = function.outputs.iter().map(|&slot| frame.values[slot].clone()).collect();
        // Letting go of the inputs lets whoever made them write to them again.
        function.inputs.iter().for_each(|&slot| frame.values[slot] = Value::Absent);
        self.idle.borrow_mut()[index] = Some(frame);
        outcome.map(|()| outputs).map_err(|error| error.within(format_args!("subgraph {index}")))
    }

    fn state(&self) -> Result<RefMut<'_, State>> {
        self.state.try_borrow_mut().map_err(|_| Error::invalid("the model's state is already in use"))
    }
}
