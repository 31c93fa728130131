//! The values of one function's slots, kept from run to run so that their memory is reused.

use std::collections::BTreeSet;
use std::sync::Arc;

use tensorite_buffer::{Buffer, Charge, DType};
use tensorite_graph::{Array, Function, Result, TensorType, Value};

use crate::segment::Segment;
use crate::{Journal, Resident};

/// What the caller of a function asks of it besides its outputs. Plans differ by it.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Interface {
    pub is_entry: bool,
    /// Whether every slot stays readable after a run; otherwise, which do.
    pub keep_all: bool,
    pub exposed: BTreeSet<usize>,
    /// Inputs that take the value of an output.
    pub bound: Vec<Feedback>,
}

/// A slot that takes the value of another by the end of each run: carried state, or a bound input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Feedback {
    pub read: usize,
    pub write: usize,
}

pub(crate) struct Frame {
    pub function: usize,
    pub interface: Interface,
    pub values: Vec<Value>,
    /// For each slot, the one that holds its value: itself, or the one that it overwrote.
    pub homes: Vec<usize>,
    /// Slots whose value depends on no data, so that plans may build it in.
    pub folded: Vec<bool>,
    /// Slots that callers address directly. They share memory with nothing, and move only when resized.
    pub pinned: Vec<bool>,
    /// Slots that are the `read` of a [`Feedback`].
    pub is_fed: Vec<bool>,
    /// The first step of each segment in the last run.
    pub segment_starts: Vec<usize>,
    /// The segment last used at each step, and the workspace's generation when it was reserved for.
    pub recent: Vec<Option<(Arc<Segment>, u64)>>,
    pub journal: Journal,
    pub residents: Vec<Resident>,
    /// New state on its way to its slot. It waits here, since one value may be another's old one.
    staged: Vec<(usize, Value)>,
    _charge: Charge,
}

impl Frame {
    /// A frame for calls from other functions.
    pub fn new(index: usize, function: &Function) -> Result<Frame> {
        let mut frame = Frame {
            _charge: Charge::new(function.slots.len() + function.steps.len(), size_of::<Value>() + 16)?,
            function: index,
            interface: Interface::default(),
            values: function.slots.iter().map(|slot| slot.constant.clone().unwrap_or_default()).collect(),
            homes: (0..function.slots.len()).collect(),
            folded: function.slots.iter().map(|slot| slot.constant.is_some()).collect(),
            pinned: vec![false; function.slots.len()],
            is_fed: vec![false; function.slots.len()],
            segment_starts: Vec::new(),
            recent: vec![None; function.steps.len()],
            journal: Journal::default(),
            residents: Vec::new(),
            staged: Vec::new(),
        };
        function.carried.iter().for_each(|carried| frame.is_fed[carried.read] = true);
        frame.reset_recurrent_state(function)?;
        Ok(frame)
    }

    /// A frame for an entry point, with zeros of the declared type in its inputs and outputs.
    pub fn entry(index: usize, function: &Function, keep_all: bool) -> Result<Frame> {
        let interface = Interface { is_entry: true, keep_all, ..Interface::default() };
        let mut frame = Frame { interface, ..Frame::new(index, function)? };
        for &index in function.inputs.iter().chain(&function.outputs) {
            if std::mem::replace(&mut frame.pinned[index], true) {
                continue;
            }
            let slot = &function.slots[index];
            let array = match frame.values[index].known() {
                Some(present) => present.duplicate(),
                None => TensorType::new(slot.dtype.unwrap_or(DType::F32), &slot.shape).and_then(blank),
            };
            frame.values[index] = array.map_err(|error| error.within(format_args!("tensor {:?}", slot.name)))?.into();
        }
        Ok(frame)
    }

    /// The values and their places, to run part of the function again without disturbing this frame.
    pub fn scratch_copy(&self, function: &Function) -> Result<Frame> {
        let (interface, values) = (self.interface.clone(), self.values.clone());
        let [folded, pinned, is_fed] = [&self.folded, &self.pinned, &self.is_fed].map(Vec::clone);
        Ok(Frame {
            interface,
            values,
            homes: self.homes.clone(),
            folded,
            pinned,
            is_fed,
            ..Frame::new(self.function, function)?
        })
    }

    /// Makes an input and an output one buffer.
    pub fn bind(&mut self, feedback: Feedback) {
        self.interface_mut().bound.push(feedback);
        self.is_fed[feedback.read] = true;
        self.residents.retain(|resident| resident.slot != feedback.write);
        (self.pinned[feedback.write], self.values[feedback.write]) = (false, Value::Absent);
    }

    pub fn unbind(&mut self) -> Result<()> {
        while let Some(&Feedback { read, write }) = self.interface.bound.last() {
            self.values[write] = blank(self.values[read].ty().clone())?.into();
            (self.is_fed[read], self.pinned[write], self.homes[write]) = (false, true, write);
            self.interface_mut().bound.pop();
        }
        Ok(())
    }

    /// Changes what the caller asks for, which the plans in use did not know.
    pub fn interface_mut(&mut self) -> &mut Interface {
        self.recent.fill(None);
        &mut self.interface
    }

    /// Whether `slot` must have its value after a run even if no step reads it.
    pub fn keeps(&self, slot: usize) -> bool {
        self.interface.keep_all || self.interface.exposed.contains(&slot)
    }

    pub fn feedbacks<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Feedback> + 'a {
        let carried = function.carried.iter().map(|carried| Feedback { read: carried.read, write: carried.write });
        carried.chain(self.interface.bound.iter().copied())
    }

    #[inline]
    pub fn value(&self, slot: usize) -> &Value {
        &self.values[self.homes[slot]]
    }

    /// The array in `slot`, if it is of a kind that a plan can read.
    #[inline]
    pub fn plannable(&self, slot: usize) -> Option<&Array> {
        self.value(slot).known().filter(|array| array.dtype() != DType::String)
    }

    /// The value of `slot` for a recipe, which may keep it.
    pub fn get(&self, slot: usize) -> Result<Value> {
        match self.value(slot) {
            Value::Known(array) if self.pinned[self.homes[slot]] => Ok(array.duplicate()?.into()),
            value => Ok(value.clone()),
        }
    }

    pub fn set(&mut self, slot: usize, value: &Value) -> Result<()> {
        (self.folded[slot], self.homes[slot]) = (false, slot);
        if self.pinned[slot] {
            return overwrite(&mut self.values[slot], value);
        }
        self.values[slot] = value.clone();
        Ok(())
    }

    /// Sets a slot to a constant. A pinned one counts as data, since a plan must not share it.
    pub fn set_folded(&mut self, slot: usize, value: &Value) -> Result<()> {
        self.set(slot, value)?;
        self.folded[slot] = !self.pinned[slot];
        Ok(())
    }

    /// Ends a run: moves to its slot each piece of new state that no plan has written there.
    pub fn feed_back(&mut self, function: &Function) -> Result<()> {
        if function.carried.is_empty() && self.interface.bound.is_empty() {
            return Ok(());
        }
        let mut staged = std::mem::take(&mut self.staged);
        for Feedback { read, write } in self.feedbacks(function).filter(|pair| self.homes[pair.write] != pair.read) {
            let value = self.value(write);
            let is_overwritten = self.is_fed[self.homes[write]] && value.is_known();
            staged.push((read, if is_overwritten { value.array()?.duplicate()?.into() } else { value.clone() }));
        }
        self.journal.begin(usize::MAX, staged.iter().map(|(slot, _)| *slot));
        for (index, (slot, value)) in staged.drain(..).enumerate() {
            match &self.values[slot] {
                Value::Known(old) if fits_in(old, &value) => self.journal.record(index, 0, old.bytes())?,
                old => self.journal.record_replaced(slot, old.clone()),
            }
            overwrite(&mut self.values[slot], &value)?;
        }
        self.staged = staged;
        Ok(())
    }

    pub fn reset_recurrent_state(&mut self, function: &Function) -> Result<()> {
        let mut own = function.carried.iter().filter(|carried| carried.variable.is_none());
        own.try_for_each(|carried| overwrite(&mut self.values[carried.read], &carried.initial.clone().into()))
    }
}

/// Zeros for an input or an output. Most of a cache is never written, and a signature may never run.
fn blank(ty: TensorType) -> Result<Array> {
    // Large blocks come fresh from the system anyway, and gain from huge pages.
    if ty.byte_len() >= 4 << 20 {
        return Array::zeros(ty);
    }
    Array::new(Buffer::untouched_zeros(ty.dtype(), ty.count())?, ty.shape())
}

fn fits_in(old: &Array, new: &Value) -> bool {
    new.is_known() && old.ty() == new.ty() && old.dtype() != DType::String
}

/// Makes `target` an unshared copy of `source`, at the same address if the size allows.
fn overwrite(target: &mut Value, source: &Value) -> Result<()> {
    match target {
        Value::Known(old) if fits_in(old, source) => old.bytes_mut()?.copy_from_slice(source.array()?.bytes()),
        _ if source.is_known() => *target = source.array()?.duplicate()?.into(),
        _ => *target = source.clone(),
    }
    Ok(())
}
