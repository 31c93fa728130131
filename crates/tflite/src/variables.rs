//! Turns resource variables into carried slots where that changes nothing, so that a streaming model is one plan.

use std::collections::HashMap;
use std::sync::Arc;

use tensorite_graph::{Array, Carried, Function, Program, Result, Slot, Step, Value};

use crate::file::File;
use crate::flatbuffer::Table;
use crate::schema::{call_once, operator, var_handle};

/// A variable's container and name.
pub type Name = (String, String);

/// What a subgraph's ops say about variables.
#[derive(Default)]
pub struct Handles {
    /// The variable that each handle slot names.
    names: HashMap<usize, Name>,
    /// The steps that call an initializer, and the subgraph that each calls.
    initializers: Vec<(usize, usize)>,
}

impl Handles {
    pub fn note(&mut self, file: &File, index: usize, step: &Step, op: Table) -> Result<()> {
        match (step.kind.as_str(), &step.outputs[..]) {
            ("VAR_HANDLE", &[slot]) => {
                let text = |field| file.text(op.table(operator::BUILTIN_OPTIONS)?, field);
                self.names.insert(slot, (text(var_handle::CONTAINER)?, text(var_handle::SHARED_NAME)?));
            }
            ("CALL_ONCE", []) => self
                .initializers
                .push((index, op.table(operator::BUILTIN_OPTIONS)?.get(call_once::INIT_SUBGRAPH_INDEX) as usize)),
            _ => {}
        }
        Ok(())
    }
}

/// Rewrites the main function if it alone uses the variables, which start as constants and keep their shapes.
pub fn carry(program: &mut Program, handles: &[Handles]) -> Option<()> {
    let &[(0, initializer)] = &handles[0].initializers[..] else { return None };
    let mut others = handles.iter().enumerate().filter(|&(index, _)| index != 0 && index != initializer);
    if initializer == 0 || others.any(|(_, other)| !other.names.is_empty() || !other.initializers.is_empty()) {
        return None;
    }
    let starts = constant_starts(program.functions.get(initializer)?, &handles[initializer])?;
    let (main, names) = (&mut program.functions[0], &handles[0].names);
    let keeps_shape = |handle: &usize, value: usize| {
        let (slot, start) = (&main.slots[value], names.get(handle).and_then(|name| starts.get(name)));
        let is_fixed = slot.shape_signature.iter().flatten().all(Option::is_some);
        start.is_some_and(|start| is_fixed && slot.dtype == Some(start.dtype()) && *slot.shape == *start.shape())
    };
    let is_simple = |step: &Step| match (step.kind.as_str(), &step.inputs[..], &step.outputs[..]) {
        ("READ_VARIABLE", &[handle], &[value]) | ("ASSIGN_VARIABLE", &[handle, value], []) => {
            keeps_shape(&handle, value)
        }
        _ => !step.inputs.iter().any(|slot| names.contains_key(slot)),
    };
    if main.steps.iter().all(is_simple) && !main.outputs.iter().any(|slot| names.contains_key(slot)) {
        rewire(main, names, &starts);
    }
    Some(())
}

/// The first value of each variable, if the initializer does nothing but assign constants.
fn constant_starts<'a>(initializer: &Function, handles: &'a Handles) -> Option<HashMap<&'a Name, Array>> {
    let start = |step: &Step| match (step.kind.as_str(), &step.inputs[..]) {
        ("ASSIGN_VARIABLE", &[handle, value]) => {
            Some((handles.names.get(&handle)?, initializer.slots[value].constant.as_ref()?.known()?.clone()))
        }
        _ => None,
    };
    initializer.steps.iter().filter(|step| step.kind != "VAR_HANDLE").map(start).collect()
}

/// Steps stay in place, so that errors and profiles keep the file's op numbers.
fn rewire(main: &mut Function, names: &HashMap<usize, Name>, starts: &HashMap<&Name, Array>) {
    let Function { slots, steps, carried, .. } = main;
    let pass = |_: &dyn tensorite_graph::Builder, inputs: &[Value]| Ok(inputs.to_vec());
    steps[0].recipe = Arc::new(pass);
    let mut places = HashMap::new();
    for step in steps {
        let Some(name) = step.inputs.first().and_then(|handle| names.get(handle)) else { continue };
        let place = *places.entry(name).or_insert_with(|| {
            slots.push(Slot { name: name.1.clone(), ..Slot::default() });
            carried.push(Carried { read: slots.len() - 1, write: slots.len() - 1, initial: starts[name].clone() });
            carried.len() - 1
        });
        if let Some(&value) = step.inputs.get(1) {
            carried[place].write = value;
        }
        step.inputs = vec![carried[place].write];
        step.recipe = Arc::new(pass);
    }
}
