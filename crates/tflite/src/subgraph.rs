//! Turns a subgraph into a function.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tensorite_graph::{Carried, Error, Function, Recipe, Result, Slot, Step, Value, ensure};

use crate::attributes::describer;
use crate::file::{File, builtin_code};
use crate::flatbuffer::{Field, Layout, List, Table};
use crate::invocation::Node;
use crate::ops::{self, CUSTOM, genai};
use crate::schema::{self, hlo_composite, operator, operator_code, subgraph, tensor};
use crate::tensor::Tensor;
use crate::variables::Handles;
use crate::{CustomUse, Options};

pub struct Subgraph {
    pub function: Function,
    pub handles: Handles,
    /// The name of each composite op.
    pub composites: Vec<String>,
    /// Why each op that cannot run cannot.
    refusals: Vec<String>,
    callees: Vec<usize>,
}

/// A function under construction. Ops may overwrite tensors, but a slot is set once, so a rewrite gets a new one.
struct Wiring {
    function: Function,
    tensors: Arc<[Tensor]>,
    /// The slot that now holds each tensor.
    latest: Vec<Option<usize>>,
    absent: Option<usize>,
    composites: Vec<String>,
    callees: Vec<usize>,
}

impl Wiring {
    fn add_slot(&mut self, slot: Slot) -> usize {
        self.function.slots.push(slot);
        self.function.slots.len() - 1
    }

    /// A list of tensor indices, with `None` for those left out.
    fn indices(&self, file: &File, table: Table, field: Field<List<i32>>) -> Result<Vec<Option<usize>>> {
        let check = |index: i32| match usize::try_from(index) {
            Ok(index) if index < self.tensors.len() => Ok(Some(index)),
            Err(_) if index == -1 => Ok(None),
            _ => Err(Error::invalid(format_args!("tensor {index} does not exist"))),
        };
        // Each may come to have a slot of its own.
        file.charge(table.span(field, 4)?.len() / 4, size_of::<Slot>())?;
        file.numbers(table, field)?.into_iter().map(check).collect()
    }

    fn read(&mut self, tensor: Option<usize>, is_state: bool) -> Result<usize> {
        let Some(index) = tensor else {
            let absent = Slot { constant: Some(Value::Absent), ..Slot::default() };
            let slot = self.absent.unwrap_or_else(|| self.add_slot(absent));
            return Ok(*self.absent.insert(slot));
        };
        if self.latest[index].is_none() {
            let tensor = &self.tensors[index];
            if is_state || tensor.is_variable {
                let initial = tensor.initial_value()?;
                self.function.carried.push(Carried { read: index, write: index, initial, variable: None });
            } else {
                self.function.slots[index].constant = tensor.fixed_value()?;
            }
        }
        Ok(*self.latest[index].get_or_insert(index))
    }

    /// Makes variables of a layer's keys and values, which `outputs` replace, and gives the slots to read them from.
    fn carry_cache(&mut self, node: &Node, outputs: &[usize]) -> Result<[usize; 2]> {
        let (layer, initial) = genai::own_cache(node)?;
        let is_new = self.function.carried.iter().all(|carried| carried.variable != Some(2 * layer));
        ensure!(is_new, "the cache of layer {layer} is updated twice");
        Ok([0, 1].map(|half| {
            let (read, variable) = (self.add_slot(Slot::default()), Some(2 * layer + half));
            self.function.carried.push(Carried { read, write: outputs[half], initial: initial.clone(), variable });
            read
        }))
    }

    fn write(&mut self, tensor: Option<usize>) -> usize {
        let Some(index) = tensor else { return self.add_slot(Slot::default()) };
        let slot = match self.latest[index] {
            None => index,
            Some(_) => {
                let Tensor { dtype, quantization, .. } = &self.tensors[index];
                self.add_slot(Slot { dtype: *dtype, quantization: quantization.clone(), ..Slot::default() })
            }
        };
        *self.latest[index].insert(slot)
    }
}

pub fn read(file: &File, table: Table, options: &Options) -> Result<Subgraph> {
    let mut function = Function { name: file.text(table, subgraph::NAME)?, ..Function::default() };
    let mut tensors = Vec::new();
    for (index, table) in file.tables(table, subgraph::TENSORS)?.into_iter().enumerate() {
        let locate = |error: Error| {
            error.within(format_args!("tensor {index} {:?}", table.text(tensor::NAME).unwrap_or_default()))
        };
        let tensor = Tensor::read(file, table).map_err(locate)?;
        function.slots.push(tensor.slot(file, table)?);
        tensors.push(tensor);
    }
    let mut wiring = Wiring {
        function,
        latest: vec![None; tensors.len()],
        tensors: tensors.into(),
        absent: None,
        composites: Vec::new(),
        callees: Vec::new(),
    };
    wiring.function.inputs =
        wiring.indices(file, table, subgraph::INPUTS)?.into_iter().map(|input| wiring.write(input)).collect();

    let (mut handles, mut refusals) = (Handles::default(), Vec::new());
    for (index, op) in file.tables(table, subgraph::OPERATORS)?.into_iter().enumerate() {
        let step = read_op(file, op, options, &mut wiring, &mut refusals);
        let step = step.map_err(|error| error.within(format_args!("op {index}")))?;
        handles.note(file, index, &step, op)?;
        wiring.function.steps.push(step);
    }

    for output in wiring.indices(file, table, subgraph::OUTPUTS)? {
        let slot = wiring.read(output, false)?;
        wiring.function.outputs.push(slot);
    }
    let Wiring { mut function, latest, tensors, composites, callees, .. } = wiring;
    for carried in function.carried.iter_mut().filter(|carried| carried.variable.is_none()) {
        carried.write = latest[carried.read].unwrap_or(carried.read);
    }
    // Callers may ask for a constant that no op reads.
    for ((slot, tensor), _) in function.slots.iter_mut().zip(&*tensors).zip(latest).filter(|(_, used)| used.is_none()) {
        slot.constant = tensor.constant.clone();
    }
    Ok(Subgraph { function, handles, composites, refusals, callees })
}

/// An op's options, which are in one of two unions, and their layout.
fn builtin_options(op: Table<'_>) -> Result<(&'static Layout, Table<'_>)> {
    let (union, code, table) = match op.get(operator::BUILTIN_OPTIONS_2_TYPE) {
        0 => (schema::OPTIONS, op.get(operator::BUILTIN_OPTIONS_TYPE), operator::BUILTIN_OPTIONS),
        code => (schema::OPTIONS_2, code, operator::BUILTIN_OPTIONS_2),
    };
    Ok((schema::options_layout(union, code), if code == 0 { Table::default() } else { op.table(table)? }))
}

fn read_op(file: &File, op: Table, options: &Options, wiring: &mut Wiring, refusals: &mut Vec<String>) -> Result<Step> {
    let number = op.get(operator::OPCODE_INDEX);
    let missing = || Error::invalid(format_args!("op code {number} does not exist"));
    let op_code = *file.op_codes.get(number as usize).ok_or_else(missing)?;
    let code = builtin_code(op_code);
    let kind = if code == CUSTOM { file.text(op_code, operator_code::CUSTOM_CODE)? } else { ops::builtin_name(code) };
    let (layout, builtin_options) = builtin_options(op)?;
    let node = Node {
        file: file.contents.skeleton.clone(),
        position: op.position(),
        options: builtin_options.position(),
        custom_options: file.custom_options(op)?,
        version: op_code.get(operator_code::VERSION),
        tensors: wiring.tensors.clone(),
        inputs: wiring.indices(file, op, operator::INPUTS)?,
        outputs: wiring.indices(file, op, operator::OUTPUTS)?,
        intermediates: wiring.indices(file, op, operator::INTERMEDIATES)?,
    };
    // A page cannot list ops, so it need not download the code that describes them.
    let describe = || describer(node.file.clone(), layout, node.options, node.custom_options.clone());
    let attributes = cfg!(not(target_family = "wasm")).then(describe);
    let users = options.custom_ops.get(&kind).filter(|_| code == CUSTOM);
    let ours = ops::find(code, &kind)
        .and_then(|definition| definition.admit(node.version, layout, builtin_options).map(|()| definition));
    let state = ours
        .as_ref()
        .ok()
        .filter(|_| users.is_none())
        .map_or(&[][..], |definition| (definition.state)(node.inputs.len()));
    // An op that cannot run may name tensors that nothing sets, as an accelerator's working memory.
    let mut read: Vec<_> = node.inputs.iter().copied().enumerate().collect();
    read.retain(|(_, input)| users.is_some() || ours.is_ok() || input.is_some_and(|at| wiring.latest[at].is_some()));
    let inputs = read.into_iter().map(|(index, input)| wiring.read(input, state.contains(&index)));
    let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
    wiring.callees.extend(ops::callees(file, layout, builtin_options)?);
    let outputs: Vec<_> = node.results(state).map(|output| wiring.write(output)).collect();
    if kind == genai::OWN_CACHE && users.is_none() {
        inputs.extend(wiring.carry_cache(&node, &outputs).map_err(|error| error.within(&kind))?);
    }
    let recipe: Recipe = match (users, ours) {
        (Some(make), _) => {
            let (options, function) = (&file.bytes[node.custom_options], &wiring.function);
            make(CustomUse { options, version: node.version, function, inputs: &inputs, outputs: &outputs })
                .map_err(|error| error.within(kind.escape_debug()))?
        }
        (None, Ok(definition)) => Arc::new(move |b, inputs| node.apply(&definition, b, inputs)),
        (None, Err(reason)) => {
            let refusal = format!("{}: {reason}", kind.escape_debug());
            refusals.push(refusal.clone());
            Arc::new(move |_, _| Err(Error::unsupported(&refusal)))
        }
    };
    let composite =
        (layout.name == hlo_composite::LAYOUT.name).then(|| file.text(builtin_options, hlo_composite::NAME));
    wiring.composites.extend(composite.transpose()?);
    Ok(Step { kind, inputs, outputs, recipe, attributes })
}

/// One line for each kind of op that cannot run, in order of first use.
pub fn unsupported<'a>(subgraphs: impl Iterator<Item = &'a Subgraph>) -> Vec<String> {
    let mut first_uses = HashMap::new();
    for (index, refusal) in subgraphs.flat_map(|subgraph| &subgraph.refusals).enumerate() {
        first_uses.entry(refusal).or_insert(index);
    }
    let in_order: BTreeMap<_, _> = first_uses.into_iter().map(|(refusal, index)| (index, refusal.clone())).collect();
    in_order.into_values().collect()
}

/// Tells an entry point's function which ops, of all that it may reach, cannot run.
pub fn note_unsupported(file: &File, subgraphs: &mut [Subgraph], entry: usize) -> Result<()> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![entry]);
    while let Some(index) = pending.pop() {
        if let Some(Subgraph { callees, refusals, .. }) = subgraphs.get(index).filter(|_| !reached.contains(&index)) {
            // Many entry points may share many subgraphs.
            file.charge(1, size_of_val(&callees[..]) + refusals.iter().map(String::len).sum::<usize>() + 1)?;
            reached.insert(index);
            pending.extend(callees);
        }
    }
    let needed = unsupported(reached.iter().map(|&index| &subgraphs[index]));
    subgraphs.get_mut(entry).into_iter().for_each(|subgraph| subgraph.function.unsupported.clone_from(&needed));
    Ok(())
}
