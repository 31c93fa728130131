//! Inputs and outputs that stay on a GPU between runs.

use std::any::Any;

use tensorite_graph::{Function, Result, Value};

use crate::executor::Executor;
use crate::frame::Frame;
use crate::segment::Segment;

/// An input or an output that has a copy on a device.
#[derive(Default)]
pub struct Resident {
    pub(crate) slot: usize,
    /// Its place among the arguments of the plan that is about to run, if that plan is to read the copy.
    pub argument: Option<usize>,
    /// Likewise among the outputs.
    pub output: Option<usize>,
    /// The back end's own.
    pub memory: Option<Box<dyn Any + Send>>,
    /// Which copy has its value.
    pub newest: Side,
}

/// Where a tensor's value is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Side {
    /// The copy on the device, if any, is stale.
    #[default]
    Host,
    /// The array is stale.
    Device,
    /// They are equal.
    Both,
}

impl Frame {
    pub fn resident(&mut self, slot: usize) -> Option<&mut Resident> {
        self.residents.iter_mut().find(|resident| resident.slot == slot)
    }

    /// The slot that holds the value of an input or an output, which is another for a bound output.
    pub fn holder(&self, slot: usize) -> usize {
        self.interface.bound.iter().find(|feedback| feedback.write == slot).map_or(slot, |feedback| feedback.read)
    }

    /// Notes that the array in `slot` has a new value.
    pub fn forget_copy(&mut self, slot: usize) {
        if let Some(resident) = self.resident(slot) {
            resident.newest = Side::Host;
        }
    }
}

impl Executor {
    /// Brings the array in `slot` up to date.
    pub fn fetch(&self, frame: &mut Frame, slot: usize) -> Result<()> {
        let resident = frame.residents.iter_mut().find(|own| own.slot == slot && own.newest == Side::Device);
        if let (Some(resident), Some(Value::Known(array))) = (resident, frame.values.get_mut(slot)) {
            self.workspace.borrow_mut().fetch(resident, array, &self.interrupts)?;
            resident.newest = Side::Both;
        }
        Ok(())
    }

    /// Tells each resident where `segment` reads and writes it. Those that the host would touch go back to it.
    pub fn place_residents(&self, function: &Function, frame: &mut Frame, segment: &Segment) -> Result<()> {
        // Steps outside a plan work on arrays, and so does the copying of state that no plan has written in place.
        let is_alone = segment.steps == (0..function.steps.len())
            && frame.feedbacks(function).all(|feedback| frame.homes[feedback.write] == feedback.read);
        for index in 0..frame.residents.len() {
            let slot = frame.residents[index].slot;
            let argument = segment.arguments.iter().position(|&other| frame.homes[other] == slot);
            let output = segment.outputs.iter().position(|other| frame.homes[other.slot] == slot);
            let is_input = function.inputs.contains(&slot);
            let stays = is_alone && (is_input || output.is_some()) && segment.plan.can_keep(argument, output);
            if !stays {
                if is_input {
                    self.fetch(frame, slot)?;
                }
                frame.forget_copy(slot);
            }
            let resident = &mut frame.residents[index];
            (resident.argument, resident.output) = if stays { (argument, output) } else { (None, None) };
        }
        Ok(())
    }
}
