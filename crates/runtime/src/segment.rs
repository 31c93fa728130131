//! A run of steps whose shapes are all known beforehand, compiled to one plan.

use std::ops::Range;
use std::sync::Arc;

use tensorite_buffer::Charge;
use tensorite_graph::{Array, Result, TensorType, Value};

use crate::frame::Frame;
use crate::plan::Plan;

/// Consecutive steps of a function, specialised for what they read.
pub(crate) struct Segment {
    /// The step after these, if there is one, needs data and runs by itself.
    pub steps: Range<usize>,
    /// The earlier slots that shaped this segment.
    pub assumptions: Vec<(usize, Assumption)>,
    /// The slots that are the plan's arguments.
    pub arguments: Vec<usize>,
    /// The slots that take the plan's outputs.
    pub results: Vec<(usize, TensorType)>,
    /// The slots whose values folded, and that later steps or the caller read.
    pub constants: Vec<(usize, Value)>,
    pub plan: Plan,
    /// For all but the buffers and the packed weights, which carry their own.
    pub _charge: Charge,
}

/// What a segment takes for granted about a slot.
pub(crate) enum Assumption {
    Type(TensorType),
    Constant(Value),
    /// Strings or an object: something that no plan can hold.
    Opaque,
}

impl Assumption {
    pub fn about(frame: &Frame, slot: usize) -> Assumption {
        match (frame.folded[slot], frame.plannable(slot)) {
            (true, _) => Assumption::Constant(frame.values[slot].clone()),
            (false, Some(array)) => Assumption::Type(array.ty().clone()),
            (false, None) => Assumption::Opaque,
        }
    }

    fn holds(&self, frame: &Frame, slot: usize) -> bool {
        match (self, frame.folded[slot]) {
            (Assumption::Constant(value), true) => same(value, &frame.values[slot]),
            (Assumption::Type(ty), false) => frame.plannable(slot).is_some_and(|array| array.ty() == ty),
            (Assumption::Opaque, false) => frame.plannable(slot).is_none(),
            _ => false,
        }
    }
}

fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Known(a), Value::Known(b)) => {
            a.ty() == b.ty() && (std::ptr::eq(a.bytes(), b.bytes()) || a.bytes() == b.bytes())
        }
        (Value::Object(a), Value::Object(b)) => Arc::ptr_eq(a, b),
        (Value::Absent, Value::Absent) => true,
        _ => false,
    }
}

impl Segment {
    /// Whether it is right for the values now in `frame`.
    pub fn fits(&self, frame: &Frame) -> bool {
        self.assumptions.iter().all(|(slot, assumption)| assumption.holds(frame, *slot))
    }

    /// Gives each slot that it sets a constant, or an array for the plan to write.
    pub fn furnish(&self, frame: &mut Frame) -> Result<()> {
        for (slot, value) in &self.constants {
            frame.set_folded(*slot, value)?;
        }
        for (slot, ty) in &self.results {
            if !frame.values[*slot].known().is_some_and(|array| array.ty() == ty && array.buffer().is_unique()) {
                frame.values[*slot] = Array::zeros(ty.clone())?.into();
            }
            frame.folded[*slot] = false;
        }
        Ok(())
    }
}
