//! One thread's mutable half of a model: its inputs, outputs, working memory and state.

use std::sync::Arc;

use tensorite_buffer::{Budget, Buffer};
use tensorite_graph::{Array, Error, Function, Result, TensorType, Value, ensure};

use crate::entry::Entry;
use crate::executor::Executor;
use crate::frame::{Feedback, Frame};
use crate::{Canceller, LoadedProgram, Placement, Resident, Side, Timing};

/// How a session runs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The most threads that work on one op; 0 means one per core.
    pub threads: usize,
    /// Keeps every tensor of the entry function readable after a run, at the cost of fusion.
    pub keep_all: bool,
    /// Giving an input another shape resets its function's recurrent state, but no variable, as in LiteRT.
    pub resize_clears_state: bool,
}

/// Runs the functions of a [`LoadedProgram`].
///
/// `function` is 0 or a signature's function, and tensors go by slot. Inputs and outputs keep their
/// addresses until their size changes, as long as nobody clones them: hand out `Array::duplicate`.
pub struct InferenceSession {
    executor: Executor,
    options: Options,
    entries: Vec<Option<Entry>>,
}

impl InferenceSession {
    /// Fails, naming them all, if every entry point has ops that cannot run. Plans are made on first use.
    pub fn new(program: Arc<LoadedProgram>, options: Options) -> Result<InferenceSession> {
        let executor = Executor::new(program, options.threads);
        let program = executor.program.program();
        let entry_points = program.signatures.iter().map(|signature| signature.function).chain([0]);
        if entry_points.clone().all(|index| !program.functions[index].unsupported.is_empty()) {
            let ops = program.unsupported.join("; ");
            return Err(Error::unsupported(format_args!("the model has ops that Tensorite cannot run: {ops}")));
        }
        let mut entries: Vec<_> = program.functions.iter().map(|_| None).collect();
        for index in entry_points {
            if entries[index].is_none() {
                let frame = executor.budget.within(|| Frame::entry(index, &program.functions[index], options.keep_all));
                entries[index] = Some(Entry::new(frame?));
            }
        }
        Ok(InferenceSession { executor, options, entries })
    }

    /// The shared half.
    pub fn program(&self) -> &Arc<LoadedProgram> {
        &self.executor.program
    }

    /// The most threads that work on one op.
    pub fn threads(&self) -> usize {
        self.executor.workspace.borrow().threads()
    }

    /// A handle that stops runs from another thread.
    pub fn canceller(&self) -> Canceller {
        self.executor.interrupts.canceller.clone()
    }

    /// The limit on its memory, and how much of that it uses.
    pub fn budget(&self) -> &Budget {
        &self.executor.budget
    }

    /// The bytes of working memory that plans have needed so far.
    pub fn arena_bytes(&self) -> usize {
        self.executor.workspace.borrow().bytes()
    }

    /// Whether the runs so far may have left something that changes later ones.
    pub fn has_state(&self) -> bool {
        self.executor.has_state() || self.entries.iter().flatten().any(|entry| !entry.frame.interface.bound.is_empty())
    }

    fn frame(&self, function: usize) -> Option<&Frame> {
        Some(&self.entries.get(function)?.as_ref()?.frame)
    }

    /// Whether an intermediate tensor stays readable after a run.
    pub fn keeps(&self, function: usize, slot: usize) -> bool {
        self.frame(function).is_some_and(|frame| frame.keeps(slot))
    }

    /// An input, output, constant, recurrent state, or a tensor that it [keeps](Self::keeps).
    ///
    /// If it [is on the device](Self::is_on_device), only its type is right.
    pub fn tensor(&self, function: usize, slot: usize) -> Option<&Array> {
        self.entries.get(function)?.as_ref()?.tensor(self.executor.program.function(function).ok()?, slot)
    }

    /// Does `work` on an entry point, within the limits on time and memory.
    fn on_entry<T>(
        &mut self,
        index: usize,
        work: impl FnOnce(&Executor, &Function, &mut Entry) -> Result<T>,
    ) -> Result<T> {
        let (executor, entry) = (&self.executor, entry(&mut self.entries, index)?);
        executor.interrupts.start();
        executor.budget.within(|| work(executor, executor.program.function(index)?, entry))
    }

    /// The memory of an input, to write in place.
    pub fn bytes_mut(&mut self, function: usize, slot: usize) -> Result<&mut [u8]> {
        self.bring_home(function, slot)?;
        let entry = entry(&mut self.entries, function)?;
        entry.outdate();
        match entry.frame.values.get_mut(slot) {
            Some(Value::Known(array)) => array.bytes_mut(),
            _ => Err(Error::invalid(format_args!("tensor {slot} has no memory of its own"))),
        }
    }

    /// Copies `array` into an input, which takes its type and shape.
    pub fn set_input(&mut self, function: usize, slot: usize, array: &Array) -> Result<()> {
        if self.input(function, slot)?.ty() == array.ty() && array.ty().byte_len() > 0 {
            entry(&mut self.entries, function)?.frame.forget_copy(slot);
            return self.bytes_mut(function, slot).map(|bytes| bytes.copy_from_slice(array.bytes()));
        }
        self.replace_input(function, slot, array.shape(), &|| array.duplicate())
    }

    /// Gives an input another shape, filled with zeros. The same shape changes nothing.
    pub fn resize_input(&mut self, function: usize, slot: usize, shape: &[usize]) -> Result<()> {
        let (dtype, is_same) = self.input(function, slot).map(|input| (input.dtype(), input.shape() == shape))?;
        if is_same {
            return Ok(());
        }
        self.replace_input(function, slot, shape, &|| Array::zeros(TensorType::new(dtype, shape)?))
    }

    fn input(&mut self, function: usize, slot: usize) -> Result<&Value> {
        ensure!(self.executor.program.function(function)?.inputs.contains(&slot), "tensor {slot} is not an input");
        Ok(&entry(&mut self.entries, function)?.frame.values[slot])
    }

    fn replace_input(
        &mut self,
        function: usize,
        slot: usize,
        shape: &[usize],
        make: &dyn Fn() -> Result<Array>,
    ) -> Result<()> {
        self.executor.program.limits().check_rank(shape.len())?;
        let clears_state = self.options.resize_clears_state && self.input(function, slot)?.shape() != shape;
        self.on_entry(function, |executor, function, entry| {
            entry.frame.values[slot] = executor.making_room(&mut entry.frame, |_| make())?.into();
            entry.frame.forget_copy(slot);
            entry.outdate();
            if clears_state { entry.frame.reset_recurrent_state(function) } else { Ok(()) }
        })
    }

    /// Makes an input and an output one buffer: each run leaves the output's value in the input.
    pub fn bind_in_place(&mut self, function: usize, input: usize, output: usize) -> Result<()> {
        let dtype = self.input(function, input)?.dtype();
        self.on_entry(function, |_, function, entry| {
            let (feedback, frame) = (Feedback { read: input, write: output }, &mut entry.frame);
            if input == output || frame.interface.bound.contains(&feedback) {
                return Ok(());
            }
            ensure!(function.outputs.contains(&output), "tensor {output} is not an output");
            let [from, to] = [output, input].map(|slot| &function.slots[slot].name);
            let is_bound = frame.interface.bound.iter().any(|other| other.read == input || other.write == output);
            ensure!(!is_bound, "output {from:?} or input {to:?} is already bound to another tensor");
            let gives = function.slots[output].dtype.unwrap_or(dtype);
            ensure!(gives == dtype, "output {from:?} is {gives}, but input {to:?} is {dtype}");
            ensure!(!function.outputs.contains(&input), "input {to:?} is also an output, so it must survive the run");
            ensure!(function.producer(output).is_some(), "no op computes output {from:?}");
            frame.bind(feedback);
            entry.outdate();
            Ok(())
        })
    }

    /// Gives each bound output memory of its own again.
    pub fn unbind(&mut self, function: usize) -> Result<()> {
        self.on_entry(function, |_, _, entry| {
            entry.outdate();
            entry.frame.unbind()
        })
    }

    /// Exchanges the memory of an input or an output with a buffer of the same type and length.
    pub fn swap(&mut self, function: usize, slot: usize, buffer: &mut Buffer) -> Result<()> {
        self.bring_home(function, slot)?;
        let (name, entry) =
            (&self.executor.program.function(function)?.slots[slot].name, entry(&mut self.entries, function)?);
        entry.outdate();
        match &mut entry.frame.values[slot] {
            Value::Known(array) if entry.frame.pinned[slot] => array.swap_buffer(buffer),
            _ => Err(Error::invalid("it has no memory of its own")),
        }
        .map_err(|error| error.within(format_args!("tensor {name:?}")))
    }

    /// Exchanges the values of two inputs or outputs of one type, each given as a function and a slot.
    pub fn exchange(&mut self, pair: [(usize, usize); 2]) -> Result<()> {
        let [first, second] = pair.map(|(function, slot)| {
            let array =
                self.frame(function).filter(|own| own.pinned.get(slot) == Some(&true)).map(|own| &own.values[slot]);
            array
                .and_then(Value::known)
                .ok_or_else(|| Error::invalid(format_args!("tensor {slot} has no memory of its own")))
        });
        let (first, second) = (first?.ty(), second?.ty());
        ensure!(first == second, "a tensor of {first} cannot be exchanged with one of {second}");
        let is_kept =
            |(function, slot)| self.frame(function).is_some_and(|own| own.residents.iter().any(|own| own.slot == slot));
        if !pair.into_iter().all(is_kept) {
            pair.into_iter().try_for_each(|(function, slot)| self.bring_home(function, slot))?;
        }
        let (mut value, mut copy) = (Value::Absent, Resident::default());
        for (function, slot) in [pair[0], pair[1], pair[0]].into_iter().filter(|_| pair[0] != pair[1]) {
            let entry = entry(&mut self.entries, function)?;
            entry.outdate();
            std::mem::swap(&mut entry.frame.values[slot], &mut value);
            if let Some(resident) = entry.frame.resident(slot) {
                copy = std::mem::replace(resident, Resident { slot, ..copy });
            }
        }
        Ok(())
    }

    /// Lets an input or an output stay on the GPU between runs.
    pub fn keep_on_device(&mut self, function: usize, slot: usize) -> Result<()> {
        let frame = &mut entry(&mut self.entries, function)?.frame;
        let slot = frame.holder(slot);
        ensure!(frame.pinned.get(slot) == Some(&true), "tensor {slot} is neither an input nor an output");
        if self.executor.program.backend().adapter().is_some() && frame.resident(slot).is_none() {
            frame.residents.push(Resident { slot, ..Resident::default() });
        }
        Ok(())
    }

    /// Whether only the GPU has a tensor's value.
    #[inline]
    pub fn is_on_device(&self, function: usize, slot: usize) -> bool {
        self.frame(function).is_some_and(|frame| {
            frame.residents.iter().any(|own| own.newest == Side::Device && own.slot == frame.holder(slot))
        })
    }

    /// Copies a tensor's value from the GPU, if only that has it.
    pub fn fetch(&mut self, function: usize, slot: usize) -> Result<()> {
        if !self.is_on_device(function, slot) {
            return Ok(());
        }
        self.on_entry(function, |executor, _, Entry { frame, .. }| executor.fetch(frame, frame.holder(slot)))
    }

    /// Readies a tensor for the host to change.
    fn bring_home(&mut self, function: usize, slot: usize) -> Result<()> {
        self.fetch(function, slot)?;
        entry(&mut self.entries, function).map(|entry| entry.frame.forget_copy(slot))
    }

    /// Makes an intermediate tensor one more output, with the value that it had in the last run.
    pub fn expose(&mut self, function: usize, slot: usize) -> Result<()> {
        if self.tensor(function, slot).is_some() {
            return Ok(());
        }
        self.on_entry(function, |executor, function, entry| entry.expose(executor, function, slot))
    }

    /// Plans for the present input shapes and sizes the outputs, as far as shapes do not depend on data.
    pub fn allocate(&mut self, function: usize) -> Result<()> {
        // LiteRT's users allocate the main graph before they choose a signature, so only a run is refused.
        if self.require_supported(function).is_err() {
            return Ok(());
        }
        self.on_entry(function, |executor, function, entry| entry.allocate(executor, function))
    }

    /// The multiply-adds in the plans that [`InferenceSession::allocate`] or the last run used.
    pub fn multiply_adds(&self, function: usize) -> u64 {
        let segments = self.frame(function).into_iter().flat_map(|frame| frame.recent.iter().flatten());
        segments.fold(0, |sum, (segment, _)| sum.saturating_add(segment.plan.multiply_adds()))
    }

    /// Where those plans run.
    pub fn placement(&self, function: usize) -> Placement {
        let (mut placement, recent) =
            (Placement::default(), self.frame(function).map_or(&[][..], |frame| &frame.recent));
        for (segment, _) in recent.iter().flatten() {
            segment.plan.place(&mut placement);
            if segment.steps.end < recent.len() {
                placement.on_cpu.push((segment.steps.end, "it depends on data".into()));
            }
        }
        placement
    }

    /// Runs a function on its inputs, which survive the run unless they are bound to outputs.
    pub fn run(&mut self, function: usize) -> Result<()> {
        self.run_timed(function, None)
    }

    /// Runs a function, and times each kernel.
    pub fn profile(&mut self, function: usize) -> Result<Vec<Timing>> {
        let mut timings = Vec::new();
        self.run_timed(function, Some(&mut timings)).map(|()| timings)
    }

    fn require_supported(&self, function: usize) -> Result<()> {
        let ops = &self.executor.program.function(function)?.unsupported;
        if ops.is_empty() {
            return Ok(());
        }
        let signature = self.executor.program.program().signatures.iter().find(|own| own.function == function);
        let name = signature.map_or("the main graph".into(), |own| format!("signature {:?}", own.name));
        Err(Error::unsupported(format_args!("{name} has ops that Tensorite cannot run: {}", ops.join("; "))))
    }

    fn run_timed(&mut self, function: usize, timings: Option<&mut Vec<Timing>>) -> Result<()> {
        self.require_supported(function)?;
        if self.executor.program.function(function)?.carried.iter().any(|carried| carried.variable.is_some()) {
            self.entries.iter_mut().flatten().for_each(Entry::outdate);
        }
        self.on_entry(function, |executor, _, entry| entry.run(executor, timings))
    }

    /// Puts a function's recurrent state back as it was before the first run, and leaves variables and tables alone.
    pub fn reset_recurrent_state(&mut self, function: usize) -> Result<()> {
        self.on_entry(function, |_, function, entry| {
            entry.outdate();
            entry.frame.reset_recurrent_state(function)
        })
    }

    /// Puts variables, tables and recurrent state back as they were before the first run.
    pub fn reset(&mut self) -> Result<()> {
        self.executor.reset();
        (0..self.entries.len()).try_for_each(|function| match self.entries[function] {
            Some(_) => self.reset_recurrent_state(function),
            None => Ok(()),
        })
    }
}

fn entry(entries: &mut [Option<Entry>], function: usize) -> Result<&mut Entry> {
    let entry = entries.get_mut(function).and_then(Option::as_mut);
    entry.ok_or_else(|| Error::invalid(format_args!("subgraph {function} is not an entry point")))
}
