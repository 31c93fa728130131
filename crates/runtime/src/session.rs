//! One thread's mutable half of a model: its inputs, outputs, arena and state.

use std::sync::Arc;

use tensorite_buffer::Budget;
use tensorite_graph::{Array, Error, Result, TensorType, Value, ensure};

use crate::engine::Engine;
use crate::frame::Frame;
use crate::machine::{Machine, Timing};
use crate::watch::Canceller;

/// How a session runs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The most threads that work on one op; 0 means one per core.
    pub threads: usize,
    /// Keeps every tensor of the entry function readable after a run, at the cost of fusion.
    pub keep_all: bool,
}

/// Runs the functions of an [`Engine`].
///
/// `function` is 0 or a signature's function, and tensors go by slot. Inputs and outputs keep their
/// addresses until their size changes, as long as nobody clones them: hand out `Array::duplicate`.
pub struct Session {
    machine: Machine,
    keep_all: bool,
    entries: Vec<Option<Frame>>,
}

impl Session {
    /// Fails, naming them all, if the program has ops that cannot run. Plans are made on first use.
    pub fn new(engine: Arc<Engine>, options: Options) -> Result<Session> {
        let machine = Machine::new(engine, options.threads);
        let program = machine.engine.program();
        if !program.unsupported.is_empty() {
            let ops = program.unsupported.join("; ");
            return Err(Error::unsupported(format_args!("the model has ops that Tensorite cannot run: {ops}")));
        }
        let mut entries: Vec<_> = program.functions.iter().map(|_| None).collect();
        for index in program.signatures.iter().map(|signature| signature.function).chain([0]) {
            if entries[index].is_none() {
                let frame = machine.budget.within(|| Frame::entry(index, &program.functions[index], options.keep_all));
                entries[index] = Some(frame?);
            }
        }
        Ok(Session { machine, keep_all: options.keep_all, entries })
    }

    /// The shared half.
    pub fn engine(&self) -> &Arc<Engine> {
        &self.machine.engine
    }

    /// The most threads that work on one op.
    pub fn threads(&self) -> usize {
        self.machine.pool.threads()
    }

    /// Whether every tensor stays readable after a run.
    pub fn keeps_all(&self) -> bool {
        self.keep_all
    }

    /// A handle that stops runs from another thread.
    pub fn canceller(&self) -> Canceller {
        self.machine.watch.canceller.clone()
    }

    /// The limit on its memory, and how much of that it uses.
    pub fn budget(&self) -> &Budget {
        &self.machine.budget
    }

    /// The bytes of working memory that plans have needed so far.
    pub fn arena_bytes(&self) -> usize {
        self.machine.arena.borrow().len()
    }

    /// An input, output, constant or carried tensor; any tensor after a run that keeps them all.
    pub fn tensor(&self, function: usize, slot: usize) -> Option<&Array> {
        self.entries.get(function)?.as_ref()?.values.get(slot)?.known()
    }

    /// The memory of an input or output, to write in place.
    pub fn bytes_mut(&mut self, function: usize, slot: usize) -> Result<&mut [u8]> {
        match entry(&mut self.entries, function)?.values.get_mut(slot) {
            Some(Value::Known(array)) => array.bytes_mut(),
            _ => Err(Error::invalid(format_args!("tensor {slot} has no memory of its own"))),
        }
    }

    /// Copies `array` into an input, which takes its type and shape.
    pub fn set_input(&mut self, function: usize, slot: usize, array: &Array) -> Result<()> {
        let (input, budget) = self.input(function, slot, array.shape())?;
        match input {
            Value::Known(old) if old.ty() == array.ty() && old.ty().byte_len() > 0 => {
                old.bytes_mut()?.copy_from_slice(array.bytes());
            }
            other => *other = budget.within(|| array.duplicate())?.into(),
        }
        Ok(())
    }

    /// Gives an input another shape, filled with zeros. The same shape changes nothing.
    pub fn resize_input(&mut self, function: usize, slot: usize, shape: &[usize]) -> Result<()> {
        let (input, budget) = self.input(function, slot, shape)?;
        if input.shape() != shape {
            *input = budget.within(|| Array::zeros(TensorType::new(input.dtype(), shape)?))?.into();
        }
        Ok(())
    }

    /// An input that is to take `shape`, and who pays for it.
    fn input(&mut self, function: usize, slot: usize, shape: &[usize]) -> Result<(&mut Value, &Budget)> {
        ensure!(self.machine.engine.function(function)?.inputs.contains(&slot), "tensor {slot} is not an input");
        self.machine.engine.limits().check_rank(shape.len())?;
        Ok((&mut entry(&mut self.entries, function)?.values[slot], &self.machine.budget))
    }

    /// Does `work` on an entry point, within the limits on time and memory.
    fn guarded(&mut self, function: usize, work: impl FnOnce(&Machine, &mut Frame) -> Result<()>) -> Result<()> {
        let frame = entry(&mut self.entries, function)?;
        self.machine.watch.start();
        self.machine.budget.within(|| work(&self.machine, frame))
    }

    /// Plans for the present input shapes and sizes the outputs, as far as shapes do not depend on data.
    pub fn allocate(&mut self, function: usize) -> Result<()> {
        self.guarded(
            function,
            |machine, frame| if frame.recent.is_empty() { Ok(()) } else { machine.prepare(frame, 0).map(drop) },
        )
    }

    /// The multiply-adds in the plans that [`Session::allocate`] or the last run used.
    pub fn multiply_adds(&self, function: usize) -> u64 {
        let segments = self.entries.get(function).into_iter().flatten().flat_map(|frame| frame.recent.iter().flatten());
        segments.flat_map(|segment| &segment.plan.tasks).fold(0, |sum, task| sum.saturating_add(task.multiply_adds))
    }

    /// Runs a function on its inputs, which survive the run.
    pub fn run(&mut self, function: usize) -> Result<()> {
        self.guarded(function, |machine, frame| machine.run(frame, None))
    }

    /// Runs a function, and times each kernel.
    pub fn profile(&mut self, function: usize) -> Result<Vec<Timing>> {
        let mut timings = Vec::new();
        self.guarded(function, |machine, frame| machine.run(frame, Some(&mut timings)))?;
        Ok(timings)
    }

    /// Puts variables, tables and recurrent state back as they were before the first run.
    pub fn reset(&mut self) -> Result<()> {
        self.machine.reset();
        for frame in self.entries.iter_mut().flatten() {
            let function = self.machine.engine.function(frame.function)?;
            frame.reset_carried(function);
            frame.load_carried(function)?;
        }
        Ok(())
    }
}

fn entry(entries: &mut [Option<Frame>], function: usize) -> Result<&mut Frame> {
    let frame = entries.get_mut(function).and_then(Option::as_mut);
    frame.ok_or_else(|| Error::invalid(format_args!("subgraph {function} is not an entry point")))
}
