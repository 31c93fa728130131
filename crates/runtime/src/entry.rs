//! An entry point's tensors, and the recovery of those that its last run did not keep.

use std::collections::HashMap;

use tensorite_graph::{Array, Function, Result, TensorType, Value, bail};

use crate::executor::Executor;
use crate::frame::Frame;
use crate::{Side, Timing};

/// A caller who asks for more intermediate tensors than this is going through them all, and gets one plan for that.
const MOST_EXPOSED: usize = 8;

pub(crate) struct Entry {
    pub frame: Frame,
    last_run: LastRun,
    /// The tensors that were asked for since the last run, and their values in it as far as those could be had.
    recovered: HashMap<usize, Option<Array>>,
}

#[derive(Clone, Copy, PartialEq)]
enum LastRun {
    Never,
    Repeatable,
    /// It failed, or its inputs or state have changed since.
    Outdated,
}

impl Entry {
    pub fn new(frame: Frame) -> Entry {
        Entry { frame, last_run: LastRun::Never, recovered: HashMap::new() }
    }

    /// Notes that the last run can no longer be repeated.
    pub fn outdate(&mut self) {
        if self.last_run == LastRun::Repeatable {
            self.last_run = LastRun::Outdated;
        }
    }

    pub fn tensor(&self, function: &Function, slot: usize) -> Option<&Array> {
        let frame = &self.frame;
        if *frame.pinned.get(slot)? || frame.is_fed[slot] || function.slots[slot].constant.is_some() {
            return frame.values[slot].known();
        }
        if frame.holder(slot) != slot {
            return frame.values[frame.holder(slot)].known();
        }
        match self.recovered.get(&slot) {
            Some(recovered) => recovered.as_ref(),
            None => frame.keeps(slot).then(|| frame.value(slot).known())?,
        }
    }

    pub fn allocate(&mut self, executor: &Executor, function: &Function) -> Result<()> {
        match self.last_run {
            // The plan for the new outputs moves what the last one left.
            LastRun::Repeatable if !self.recovered.is_empty() => self.outdate(),
            LastRun::Never => self.recovered.clear(),
            _ => {}
        }
        if function.steps.is_empty() {
            return Ok(());
        }
        executor.with_variables(&mut self.frame, |frame| executor.prepare(frame, 0).map(drop))
    }

    pub fn run(&mut self, executor: &Executor, timings: Option<&mut Vec<Timing>>) -> Result<()> {
        self.last_run = LastRun::Outdated;
        executor.run(&mut self.frame, timings)?;
        // What stays on a GPU is in no journal, so such a run cannot be repeated.
        if self.frame.residents.iter().all(|resident| resident.newest != Side::Device) {
            self.last_run = LastRun::Repeatable;
        }
        self.recovered.clear();
        Ok(())
    }

    /// Makes `slot` one more output, with the value that it had in the last run.
    pub fn expose(&mut self, executor: &Executor, function: &Function, slot: usize) -> Result<()> {
        let name = function.slots.get(slot).map_or("", |slot| &slot.name);
        let Some(step) = function.producer(slot) else { bail!("no op computes tensor {slot} {name:?}") };
        if !self.frame.keeps(slot) {
            let wants_all = self.frame.interface.exposed.len() >= MOST_EXPOSED;
            let steps = if wants_all { 0..function.steps.len() } else { step..step + 1 };
            let is_new = |&(_, other): &(usize, usize)| (wants_all || other == slot) && !self.frame.keeps(other);
            let slots = steps.flat_map(|step| function.steps[step].outputs.iter().map(move |&slot| (step, slot)));
            let wanted: Vec<_> = slots.filter(is_new).collect();
            let interface = self.frame.interface_mut();
            interface.exposed.insert(slot);
            interface.keep_all = wants_all;
            self.recovered.extend(wanted.iter().map(|&(_, slot)| (slot, None)));
            if self.last_run == LastRun::Repeatable {
                self.recover(executor, function, &wanted)?;
            }
        }
        match (self.last_run, self.tensor(function, slot), function.slots[slot].dtype) {
            (_, Some(_), _) => {}
            (LastRun::Never, _, Some(dtype)) => {
                let zeros = Array::zeros(TensorType::new(dtype, &function.slots[slot].shape)?)?;
                self.recovered.insert(slot, Some(zeros));
            }
            (LastRun::Outdated, _, Some(_)) => {
                bail!("tensor {slot} {name:?} was not kept, and the inputs or the state have changed since; run again")
            }
            _ => bail!("tensor {slot} {name:?} has no data: it is a list or a handle"),
        }
        Ok(())
    }

    /// Finds the slots of some steps, which are in order, by running their segments again on a copy of the frame.
    ///
    /// A segment has no effects, and the frame still has what it read and what the unplanned steps gave. So no
    /// state advances and no custom op is called.
    fn recover(&mut self, executor: &Executor, function: &Function, wanted: &[(usize, usize)]) -> Result<()> {
        let starts = self.frame.segment_starts.clone();
        let start_of = |step: usize| starts[starts.partition_point(|&start| start <= step) - 1];
        for group in wanted.chunk_by(|a, b| start_of(a.0) == start_of(b.0)) {
            let mut copy = executor.with_variables(&mut self.frame, |frame| frame.scratch_copy(function))?;
            let start = start_of(group[0].0);
            self.frame.journal.undo(&mut copy.values, start)?;
            executor.run_segment(function, &mut copy, start, None)?;
            let own = |value: &Value| value.known().map(Array::duplicate).transpose();
            for &(_, slot) in group {
                self.recovered.insert(slot, own(copy.value(slot))?);
            }
        }
        Ok(())
    }
}
