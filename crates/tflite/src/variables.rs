//! Turns resource variables into carried slots where that changes nothing, so that each entry point is one plan.

use std::collections::{HashMap, HashSet};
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

/// A variable's number in the program, and its first value.
struct Variable {
    number: usize,
    initial: Array,
}

/// Rewrites the entry points if they alone use the variables, and each starts by calling one initializer of constants.
pub fn carry(program: &mut Program, handles: &[Handles]) -> Option<()> {
    let entries: HashSet<_> = program.signatures.iter().map(|signature| signature.function).chain([0]).collect();
    let &(_, initializer) = handles.iter().find_map(|own| own.initializers.first())?;
    let carried = program.functions.iter().flat_map(|function| &function.carried);
    let first = carried.filter_map(|carried| carried.variable).max().map_or(0, |last| last + 1);
    let variables = constant_starts(program.functions.get(initializer)?, &handles[initializer], first)?;
    let takes_part = |&index: &usize| !handles[index].names.is_empty() || !handles[index].initializers.is_empty();
    let users: Vec<_> = (0..handles.len()).filter(|&index| index != initializer).filter(takes_part).collect();
    let is_simple = |&index: &usize| {
        let (function, Handles { names, initializers }) = (&program.functions[index], &handles[index]);
        let only_reads_and_assigns = |step: &Step| match (step.kind.as_str(), &step.inputs[..], &step.outputs[..]) {
            ("READ_VARIABLE", [handle], [value]) | ("ASSIGN_VARIABLE", [handle, value], []) => {
                function.slots[*value].dtype.is_some()
                    && names.get(handle).is_some_and(|name| variables.contains_key(name))
            }
            _ => !step.inputs.iter().any(|slot| names.contains_key(slot)),
        };
        (entries.contains(&index) && *initializers == [(0, initializer)])
            && function.steps.iter().all(only_reads_and_assigns)
            && !function.outputs.iter().any(|slot| names.contains_key(slot))
    };
    if entries.contains(&initializer) || !users.iter().all(is_simple) {
        return None;
    }
    users.into_iter().for_each(|index| rewire(&mut program.functions[index], &handles[index].names, &variables));
    Some(())
}

/// The variables, numbered from `first`, if the initializer does nothing but assign constants.
fn constant_starts<'a>(
    initializer: &Function,
    handles: &'a Handles,
    first: usize,
) -> Option<HashMap<&'a Name, Variable>> {
    let start = |(number, step): (usize, &Step)| match (step.kind.as_str(), &step.inputs[..]) {
        ("ASSIGN_VARIABLE", &[handle, value]) => {
            let initial = initializer.slots[value].constant.as_ref()?.known()?.clone();
            Some((handles.names.get(&handle)?, Variable { number, initial }))
        }
        _ => None,
    };
    (first..).zip(initializer.steps.iter().filter(|step| step.kind != "VAR_HANDLE")).map(start).collect()
}

/// Steps stay in place, so that errors and profiles keep the file's op numbers.
fn rewire(function: &mut Function, names: &HashMap<usize, Name>, variables: &HashMap<&Name, Variable>) {
    let Function { slots, steps, carried, .. } = function;
    let pass = |_: &dyn tensorite_graph::Builder, inputs: &[Value]| Ok(inputs.to_vec());
    steps[0].recipe = Arc::new(pass);
    let mut places = HashMap::new();
    for step in steps {
        let Some(name) = step.inputs.first().and_then(|handle| names.get(handle)) else { continue };
        let place = *places.entry(name).or_insert_with(|| {
            let (slot, Variable { number, initial }) = (slots.len(), &variables[name]);
            slots.push(Slot { name: name.1.clone(), ..Slot::default() });
            carried.push(Carried { read: slot, write: slot, initial: initial.clone(), variable: Some(*number) });
            carried.len() - 1
        });
        if let Some(&value) = step.inputs.get(1) {
            carried[place].write = value;
        }
        step.inputs = vec![carried[place].write];
        step.recipe = Arc::new(pass);
    }
}
