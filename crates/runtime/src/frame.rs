//! The values of one function's slots, kept from run to run so that their memory is reused.

use std::sync::Arc;

use tensorite_buffer::{Charge, DType};
use tensorite_graph::{Array, Function, Result, TensorType, Value};

use crate::segment::Segment;

pub(crate) struct Frame {
    pub function: usize,
    pub keep_all: bool,
    pub values: Vec<Value>,
    /// Slots whose value depends on no data, so that plans may build it in.
    pub folded: Vec<bool>,
    /// Slots that callers address directly. They share memory with nothing, and move only when resized.
    pinned: Vec<bool>,
    /// The segment last used at each step.
    pub recent: Vec<Option<Arc<Segment>>>,
    /// What the next run starts from. Staged apart, since one carried value may be another's old one.
    carried: Vec<Value>,
    _charge: Charge,
}

impl Frame {
    /// A frame for calls from other functions.
    pub fn new(index: usize, function: &Function) -> Result<Frame> {
        Ok(Frame {
            _charge: Charge::new(function.slots.len() + function.steps.len(), size_of::<Value>())?,
            function: index,
            keep_all: false,
            values: function.slots.iter().map(|slot| slot.constant.clone().unwrap_or_default()).collect(),
            folded: function.slots.iter().map(|slot| slot.constant.is_some()).collect(),
            pinned: vec![false; function.slots.len()],
            recent: vec![None; function.steps.len()],
            carried: function.carried.iter().map(|carried| carried.initial.clone().into()).collect(),
        })
    }

    /// A frame for an entry point, with zeros of the declared type in its inputs and outputs.
    pub fn entry(index: usize, function: &Function, keep_all: bool) -> Result<Frame> {
        let mut frame = Frame { keep_all, ..Frame::new(index, function)? };
        for &index in function.inputs.iter().chain(&function.outputs) {
            if std::mem::replace(&mut frame.pinned[index], true) {
                continue;
            }
            let slot = &function.slots[index];
            let array = match slot.constant.as_ref().and_then(Value::known) {
                Some(constant) => constant.duplicate(),
                None => TensorType::new(slot.dtype.unwrap_or(DType::F32), &slot.shape).and_then(Array::zeros),
            };
            frame.values[index] = array.map_err(|error| error.within(format_args!("tensor {:?}", slot.name)))?.into();
        }
        frame.load_carried(function)?;
        Ok(frame)
    }

    /// The array in `slot`, if it is of a kind that a plan can read.
    pub fn plannable(&self, slot: usize) -> Option<&Array> {
        self.values[slot].known().filter(|array| array.dtype() != DType::String)
    }

    /// The value of `slot` for a recipe, which may keep it.
    pub fn get(&self, slot: usize) -> Result<Value> {
        match &self.values[slot] {
            Value::Known(array) if self.pinned[slot] => Ok(array.duplicate()?.into()),
            value => Ok(value.clone()),
        }
    }

    pub fn set(&mut self, slot: usize, value: &Value) -> Result<()> {
        self.folded[slot] = false;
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

    pub fn load_carried(&mut self, function: &Function) -> Result<()> {
        let mut pairs = function.carried.iter().zip(&self.carried);
        pairs.try_for_each(|(carried, value)| overwrite(&mut self.values[carried.read], value))
    }

    pub fn save_carried(&mut self, function: &Function) -> Result<()> {
        let mut pairs = function.carried.iter().zip(&mut self.carried);
        pairs.try_for_each(|(carried, value)| overwrite(value, &self.values[carried.write]))
    }

    pub fn reset_carried(&mut self, function: &Function) {
        self.carried = function.carried.iter().map(|carried| carried.initial.clone().into()).collect();
    }
}

/// Makes `target` an unshared copy of `source`, at the same address if the size allows.
fn overwrite(target: &mut Value, source: &Value) -> Result<()> {
    match (target, source) {
        (Value::Known(old), Value::Known(new)) if old.ty() == new.ty() && new.dtype() != DType::String => {
            old.bytes_mut()?.copy_from_slice(new.bytes());
        }
        (target, Value::Known(new)) => *target = new.duplicate()?.into(),
        (target, other) => *target = other.clone(),
    }
    Ok(())
}
