//! The memory of inputs and outputs that stay on the GPU between runs.

use tensorite_graph::{Array, Result};
use tensorite_runtime::{Interrupts, Resident, Side};

use crate::adapter::Run;
use crate::platform::Runner;

type Memory = <Runner as Run>::Memory;

struct Copies {
    len: usize,
    current: Memory,
    /// What a run writes, so that one that fails leaves the value as it was.
    next: Option<Memory>,
}

fn copies(resident: &Resident) -> Option<&Copies> {
    resident.memory.as_ref()?.downcast_ref()
}

/// Makes the memory that a run needs, and uploads `array` if the run is to read it and it has changed.
pub(crate) fn prepare(runner: &Runner, resident: &mut Resident, array: &Array) -> Result<()> {
    let len = array.bytes().len();
    if copies(resident).is_none_or(|copies| copies.len != len) {
        // The old memory goes first, so that both need not fit the limit.
        (resident.memory, resident.newest) = (None, Side::Host);
        resident.memory = Some(Box::new(Copies { len, current: runner.allocate(len)?, next: None }));
    }
    let copies: &mut Copies = resident.memory.as_mut().and_then(|own| own.downcast_mut()).expect("it was just made");
    if resident.output.is_some() && copies.next.is_none() {
        copies.next = Some(runner.allocate(len)?);
    }
    if resident.argument.is_some() && resident.newest == Side::Host {
        runner.write(&copies.current, array.bytes())?;
        resident.newest = Side::Both;
    }
    Ok(())
}

pub(crate) fn to_read(resident: &Resident) -> Option<&Memory> {
    Some(&copies(resident)?.current)
}

pub(crate) fn to_write(resident: &Resident) -> Option<&Memory> {
    copies(resident)?.next.as_ref()
}

/// Makes what a run has written the value.
pub(crate) fn commit(resident: &mut Resident) {
    if let Some(Copies { current, next: Some(next), .. }) = resident.memory.as_mut().and_then(|own| own.downcast_mut())
    {
        std::mem::swap(current, next);
        resident.newest = Side::Device;
    }
}

pub(crate) fn fetch(
    runner: &mut Runner,
    resident: &Resident,
    array: &mut Array,
    interrupts: &Interrupts,
) -> Result<()> {
    // An output that has been resized since the last run has no value yet.
    match copies(resident).filter(|copies| copies.len == array.bytes().len()) {
        Some(copies) => runner.read(&copies.current, array.bytes_mut()?, interrupts),
        None => Ok(()),
    }
}
