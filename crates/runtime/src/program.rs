//! A verified program with its back end and its plans: the half of a model that all its sessions share.

use std::collections::HashMap;
use std::sync::Arc;

use tensorite_buffer::Limits;
use tensorite_graph::{Error, Function, Program, Result, Value};

use crate::Backend;
use crate::plan_cache::PlanCache;

/// Calls recurse, and a thread's stack must hold this many.
const DEEPEST: usize = 256;

/// The immutable, shared half of a model.
pub struct LoadedProgram {
    program: Program,
    backend: Box<dyn Backend>,
    limits: Limits,
    /// For each function and slot, the last step that reads it; `usize::MAX` for results.
    last_reads: Vec<Vec<usize>>,
    pub(crate) plans: PlanCache,
}

impl LoadedProgram {
    /// Verifies `program`, whose sessions will each have `limits`.
    pub fn new(
        mut program: Program,
        backend: impl Backend + 'static,
        mut limits: Limits,
    ) -> Result<Arc<LoadedProgram>> {
        program.verify()?;
        limits.nesting = limits.nesting.min(DEEPEST);
        for slot in program.functions.iter().flat_map(|function| &function.slots) {
            limits
                .check_rank(slot.shape.len())
                .map_err(|error| Error::from(error).within(format_args!("tensor {:?}", slot.name)))?;
        }
        identify_weights(&mut program);
        let last_reads = program.functions.iter().map(last_reads).collect();
        let (backend, plans) = (Box::new(backend), PlanCache::default());
        Ok(Arc::new(LoadedProgram { program, backend, limits, last_reads, plans }))
    }

    /// What was imported.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// What compiles and runs its graphs.
    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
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
}

/// Gives slots that have the same data one identity, so that all functions share its packed forms.
fn identify_weights(program: &mut Program) {
    let mut seen = HashMap::new();
    let slots = program.functions.iter_mut().flat_map(|function| &mut function.slots);
    for value in slots.filter_map(|slot| slot.constant.as_mut()) {
        if let Value::Known(array) = value
            && let weights @ Value::Constant(_) = Value::weights(array.clone())
        {
            *value = seen.entry((array.bytes().as_ptr(), array.ty().clone())).or_insert(weights).clone();
        }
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
