//! A run of steps whose shapes are all known beforehand, compiled to one plan.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tensorite_buffer::Charge;
use tensorite_graph::{Array, Result, TensorType, Value};

use crate::Executable;
use crate::frame::{Frame, Interface};

/// Consecutive steps of a function, specialised for what they read.
pub(crate) struct Segment {
    /// The step after these, if there is one, needs data and runs by itself.
    pub steps: Range<usize>,
    pub interface: Interface,
    /// The earlier slots that shaped this segment.
    pub assumptions: Vec<(usize, Assumption)>,
    /// The slots that are the plan's arguments.
    pub arguments: Vec<usize>,
    pub outputs: Vec<Output>,
    /// The slots whose values folded, and that later steps or the caller read.
    pub constants: Vec<(usize, Value)>,
    pub plan: Box<dyn Executable>,
    /// About what it holds that other segments do not.
    pub bytes: usize,
    /// A time of the plan cache's clock.
    pub last_used: AtomicU64,
    /// Whether the plan cache has been asked for it since it was made.
    pub is_reused: AtomicBool,
    /// For all but the buffers and the packed weights, which carry their own.
    pub _charge: Charge,
}

/// Where one of a plan's outputs goes.
pub(crate) struct Output {
    pub slot: usize,
    pub ty: TensorType,
    /// The argument whose memory it takes over.
    pub overwrites: Option<usize>,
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
        if frame.folded[slot] {
            return Assumption::Constant(frame.value(slot).clone());
        }
        frame.plannable(slot).map_or(Assumption::Opaque, |array| Assumption::Type(array.ty().clone()))
    }

    fn holds(&self, frame: &Frame, slot: usize) -> bool {
        match (self, frame.folded[slot]) {
            (Assumption::Constant(value), true) => same(value, frame.value(slot)),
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
        (Value::Constant(a), Value::Constant(b)) => a == b,
        (Value::Object(a), Value::Object(b)) => Arc::ptr_eq(a, b),
        (Value::Absent, Value::Absent) => true,
        _ => false,
    }
}

impl Segment {
    /// Whether it is right for the values now in `frame`, for whose interface it was made.
    pub fn fits(&self, frame: &Frame) -> bool {
        self.assumptions.iter().all(|(slot, assumption)| assumption.holds(frame, *slot))
    }

    /// [`Segment::fits`] for any frame of its function.
    pub fn suits(&self, frame: &Frame) -> bool {
        self.fits(frame) && self.interface == frame.interface
    }

    /// Gives each slot that it sets a constant, or an array for the plan to write.
    pub fn provide_outputs(&self, frame: &mut Frame) -> Result<()> {
        for (slot, value) in &self.constants {
            frame.set_folded(*slot, value)?;
        }
        for &Output { slot, ref ty, overwrites } in &self.outputs {
            (frame.folded[slot], frame.homes[slot]) = (false, overwrites.map_or(slot, |other| frame.homes[other]));
            let value = &mut frame.values[slot];
            if overwrites.is_some() {
                *value = Value::Absent;
            } else if !matches!(value, Value::Known(array) if array.ty() == ty && array.buffer().is_unique()) {
                // The old array goes first, so that both need not fit the limit.
                *value = Array::zeros(TensorType::new(ty.dtype(), &[0])?)?.into();
                *value = Array::zeros(ty.clone())?.into();
            }
        }
        Ok(())
    }
}
