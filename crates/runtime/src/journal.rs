//! What a run overwrote, so that state can be updated in place and still be put back.
//!
//! A run that fails leaves the state as it found it, and a tensor that nobody kept can be computed again afterwards.
//! The cost follows what changes, not the size of the state.

use tensorite_buffer::Charge;
use tensorite_graph::{Result, Value};

/// The old contents of tensors, in the order in which they were overwritten. It keeps its memory from run to run.
#[derive(Default)]
pub struct Journal {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    /// Values that gave way to ones of another type, with their slots. That happens last in a run.
    replaced: Vec<(usize, Value)>,
    /// The slot of each output of the running plan, and the plan's first step.
    slots: Vec<usize>,
    step: usize,
    charge: Option<Charge>,
}

struct Entry {
    step: usize,
    slot: usize,
    offset: usize,
    len: usize,
}

impl Journal {
    /// Notes the bytes from `offset` on in one of the running plan's outputs.
    #[inline]
    pub fn record(&mut self, output: usize, offset: usize, old: &[u8]) -> Result<()> {
        let entry = Entry { step: self.step, slot: self.slots[output], offset, len: old.len() };
        let charge = self.charge.get_or_insert_default();
        reserve(&mut self.entries, 1, charge)?;
        reserve(&mut self.bytes, old.len(), charge)?;
        self.entries.push(entry);
        self.bytes.extend_from_slice(old);
        Ok(())
    }

    /// Says whose outputs the next records are.
    pub fn begin(&mut self, step: usize, slots: impl Iterator<Item = usize>) {
        self.step = step;
        self.slots.clear();
        self.slots.extend(slots);
    }

    pub(crate) fn record_replaced(&mut self, slot: usize, old: Value) {
        self.replaced.push((slot, old));
    }

    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
        self.replaced.clear();
    }

    /// Puts `values` back as they were before `step`.
    pub(crate) fn undo(&self, values: &mut [Value], step: usize) -> Result<()> {
        self.replaced.iter().for_each(|(slot, old)| values[*slot] = old.clone());
        let mut end = self.bytes.len();
        for entry in self.entries.iter().rev().take_while(|entry| entry.step >= step) {
            end -= entry.len;
            if let Value::Known(array) = &mut values[entry.slot] {
                array.bytes_mut()?[entry.offset..][..entry.len].copy_from_slice(&self.bytes[end..][..entry.len]);
            }
        }
        Ok(())
    }
}

/// Makes room for `more` items, within the memory limit.
#[inline]
fn reserve<T>(items: &mut Vec<T>, more: usize, charge: &mut Charge) -> Result<()> {
    if items.capacity() - items.len() < more {
        let added = more.max(items.capacity() / 2);
        charge.add(added, size_of::<T>())?;
        items.reserve_exact(items.capacity() - items.len() + added);
    }
    Ok(())
}
