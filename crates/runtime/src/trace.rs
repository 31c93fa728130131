//! Makes a segment: records steps until one of them needs data, and decides where the results go.

use std::collections::{BTreeMap, HashMap, HashSet};

use tensorite_graph::rewrite::simplify;
use tensorite_graph::{Alias, ErrorKind, Function, Result, Source, Value};

use crate::frame::{Feedback, Frame};
use crate::segment::{Assumption, Output, Segment};
use crate::tracer::Tracer;

/// The slots from before a segment that it reads.
struct Reads<'a> {
    tracer: &'a Tracer<'a>,
    frame: &'a Frame,
    values: HashMap<usize, Option<Value>>,
    assumptions: Vec<(usize, Assumption)>,
    arguments: Vec<usize>,
}

impl Reads<'_> {
    /// `None` for what no plan can hold.
    fn read(&mut self, slot: usize, step: usize) -> Option<Value> {
        let first_read = || {
            let assumption = Assumption::about(self.frame, slot);
            let value = match &assumption {
                Assumption::Constant(value) => Some(value.clone()),
                Assumption::Opaque => None,
                Assumption::Type(ty) => {
                    let id = self.tracer.graph.borrow_mut().push(ty.clone(), Source::Input(self.arguments.len()), step);
                    self.arguments.push(slot);
                    Some(Value::Traced(id, ty.clone()))
                }
            };
            self.assumptions.push((slot, assumption));
            value
        };
        self.values.entry(slot).or_insert_with(first_read).clone()
    }

    /// Lets outputs take the memory of slots that nothing reads from step `end` on: the state that they replace, or
    /// the intermediate tensor that they update.
    fn alias(&mut self, function: &Function, outputs: &mut [Output], end: usize) {
        let (frame, program) = (self.frame, self.tracer.program);
        let is_dead = |slot: usize| program.last_read(frame.function, slot) < end;
        let old_state: HashMap<_, _> =
            frame.feedbacks(function).map(|Feedback { read, write }| (write, read)).collect();
        let mut taken = HashSet::new();
        let can_move = |slot: usize| !frame.pinned[slot] && !frame.keeps(slot);
        for (index, output) in outputs.iter_mut().enumerate().filter(|(_, output)| can_move(output.slot)) {
            let updated = || {
                let graph = self.tracer.graph.borrow();
                let slot = self.arguments[graph.updated_input(graph.outputs[index])?];
                (can_move(slot) && !frame.is_fed[slot]).then_some(slot)
            };
            let Some(slot) = old_state.get(&output.slot).copied().or_else(updated) else { continue };
            if !is_dead(slot) || !taken.insert(slot) {
                continue;
            }
            let Some(Value::Traced(id, ty)) = self.read(slot, end - 1) else { continue };
            let mut graph = self.tracer.graph.borrow_mut();
            if let (&Source::Input(input), true) = (&graph.nodes[id].source, ty == output.ty) {
                graph.aliases.push(Alias { input, output: index });
                output.overwrites = Some(slot);
            }
        }
    }
}

/// Compiles the longest run of steps from `start` whose shapes follow from what is in `frame`.
pub(crate) fn trace(tracer: Tracer<'_>, frame: &Frame, start: usize) -> Result<Segment> {
    let program = tracer.program;
    let function = program.function(frame.function)?;
    let (values, assumptions, arguments) = Default::default();
    let (mut reads, mut made) = (Reads { tracer: &tracer, frame, values, assumptions, arguments }, BTreeMap::new());

    let mut end = start;
    while let Some(step) = function.steps.get(end) {
        let read = |slot: &usize| {
            made.get(slot).or(function.slots[*slot].constant.as_ref()).cloned().or_else(|| reads.read(*slot, end))
        };
        let Some(inputs) = step.inputs.iter().map(read).collect::<Option<Vec<_>>>() else { break };
        match tracer.record(end, step, &inputs) {
            Ok(outputs) => made.extend(step.outputs.iter().copied().zip(outputs)),
            Err(error) if error.kind() == ErrorKind::Deferred => break,
            Err(error) => return Err(error.within(function.describe(end))),
        }
        end += 1;
    }

    let (mut outputs, mut constants) = (Vec::new(), Vec::new());
    made.retain(|&slot, _| frame.keeps(slot) || program.last_read(frame.function, slot) >= end);
    for (slot, value) in made {
        if let Value::Traced(id, ty) = value {
            tracer.graph.borrow_mut().outputs.push(id);
            outputs.push(Output { slot, ty, overwrites: None });
        } else {
            constants.push((slot, value));
        }
    }
    reads.alias(function, &mut outputs, end);
    let Reads { assumptions, arguments, .. } = reads;
    let (graph, _charge, bytes) = tracer.finish();
    let plan = program.backend().compile(simplify(graph, program.backend().evaluator())?, function)?;
    let (interface, last_used) = (frame.interface.clone(), Default::default());
    Ok(Segment {
        steps: start..end,
        interface,
        assumptions,
        arguments,
        outputs,
        constants,
        plan,
        bytes,
        last_used,
        is_reused: false.into(),
        _charge,
    })
}
