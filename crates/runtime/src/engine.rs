//! A program and the plans made for it, shared by all its sessions.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use tensorite_buffer::Limits;
use tensorite_cpu::Isa;
use tensorite_graph::{Error, ErrorKind, Function, Program, Result};

use crate::frame::Frame;
use crate::machine::Machine;
use crate::segment::Segment;
use crate::trace::trace;

/// How many sets of input shapes keep their plan at each point of a function.
const PLANS_KEPT: usize = 8;
/// Calls recurse, and a thread's stack must hold this many.
const DEEPEST: usize = 256;

/// The step at which a segment starts, and whether it keeps every tensor.
type Start = (usize, bool);

/// The immutable, shared half of a model.
pub struct Engine {
    program: Program,
    isa: Isa,
    limits: Limits,
    /// For each function and slot, the last step that reads it; `usize::MAX` for results.
    last_reads: Vec<Vec<usize>>,
    /// For each function, its segments, most recently made first.
    segments: Vec<Mutex<HashMap<Start, VecDeque<Arc<Segment>>>>>,
}

impl Engine {
    /// Verifies `program`, to run at the level that `TENSORITE_ISA` allows.
    pub fn new(program: Program) -> Result<Arc<Engine>> {
        Engine::with_limits(program, Limits::default())
    }

    /// [`Engine::new`], for sessions that have other limits than the default.
    pub fn with_limits(program: Program, limits: Limits) -> Result<Arc<Engine>> {
        Engine::build(program, limits, Isa::requested().map_err(Error::invalid)?)
    }

    /// Verifies `program`, to run at one level.
    pub fn with_isa(program: Program, isa: Isa) -> Result<Arc<Engine>> {
        Engine::build(program, Limits::default(), isa)
    }

    fn build(program: Program, mut limits: Limits, isa: Isa) -> Result<Arc<Engine>> {
        program.verify()?;
        limits.nesting = limits.nesting.min(DEEPEST);
        for slot in program.functions.iter().flat_map(|function| &function.slots) {
            limits
                .check_rank(slot.shape.len())
                .map_err(|error| Error::from(error).within(format_args!("tensor {:?}", slot.name)))?;
        }
        let last_reads = program.functions.iter().map(last_reads).collect();
        let segments = program.functions.iter().map(|_| Mutex::default()).collect();
        Ok(Arc::new(Engine { program, isa, limits, last_reads, segments }))
    }

    /// What was imported.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The instructions that its kernels use.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// What each of its sessions may take.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn function(&self, index: usize) -> Result<&Function> {
        self.program.functions.get(index).ok_or_else(|| Error::invalid(format_args!("there is no subgraph {index}")))
    }

    pub(crate) fn last_read(&self, function: usize, slot: usize) -> usize {
        self.last_reads[function][slot]
    }

    /// The segment that starts at step `start` for the values now in `frame`, made if need be.
    pub(crate) fn segment(&self, frame: &Frame, start: usize, machine: &Machine) -> Result<Arc<Segment>> {
        // Planning under the lock makes threads that start together share one copy of the packed weights.
        let mut segments = self.segments[frame.function].lock().unwrap_or_else(PoisonError::into_inner);
        let kept = segments.entry((start, frame.keep_all)).or_default();
        if let Some(segment) = kept.iter().find(|segment| segment.fits(frame)) {
            return Ok(Arc::clone(segment));
        }
        let segment = Arc::new(match trace(machine, frame, start) {
            // Plans for earlier shapes give way, rather than use up the memory limit.
            Err(error) if error.kind() == ErrorKind::Limit && !kept.is_empty() => {
                kept.clear();
                trace(machine, frame, start)?
            }
            traced => traced?,
        });
        kept.truncate(PLANS_KEPT - 1);
        kept.push_front(Arc::clone(&segment));
        Ok(segment)
    }
}

fn last_reads(function: &Function) -> Vec<usize> {
    let mut last = vec![0; function.slots.len()];
    for (index, step) in function.steps.iter().enumerate() {
        step.inputs.iter().for_each(|&slot| last[slot] = index);
    }
    function.results().for_each(|slot| last[slot] = usize::MAX);
    last
}
