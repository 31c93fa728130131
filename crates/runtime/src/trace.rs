//! Records steps into a graph, folding constants, until one of them needs data.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, HashMap};

use smallvec::SmallVec;
use tensorite_buffer::{Charge, DType, Limits};
use tensorite_cpu::Pool;
use tensorite_graph::{
    Arithmetic, Array, Builder, Error, ErrorKind, Function, Graph, Op, Result, Source, State, Step, Value, ValueId,
    ensure,
};

use crate::eager::evaluate;
use crate::frame::Frame;
use crate::machine::Machine;
use crate::plan::Plan;
use crate::segment::{Assumption, Segment};

/// Calls that one step may inline. A longer loop runs its body's plan repeatedly instead.
const MOST_INLINED_CALLS: usize = 512;
/// The ways of rearranging one constant that are remembered.
const MOST_REARRANGEMENTS: usize = 64;
/// What a node, and each of its operands, takes at the height of planning.
const NODE_BYTES: usize = 1024;
const OPERAND_BYTES: usize = 64;

/// Compiles the longest run of steps from `start` whose shapes follow from what is in `frame`.
pub(crate) fn trace(machine: &Machine, frame: &Frame, start: usize) -> Result<Segment> {
    let engine = &machine.engine;
    let function = engine.function(frame.function)?;
    let tracer = Tracer::new(machine);
    let (mut assumptions, mut arguments) = (Vec::new(), Vec::new());
    let (mut outer, mut made) = (HashMap::new(), BTreeMap::new());

    let mut end = start;
    while let Some(step) = function.steps.get(end) {
        tracer.step.set(end);
        tracer.calls.set(0);
        let read = |&slot: &usize| {
            if let Some(value) = made.get(&slot).or(function.slots[slot].constant.as_ref()) {
                return Some(value.clone());
            }
            let first_read = || {
                let assumption = Assumption::about(frame, slot);
                let value = match &assumption {
                    Assumption::Constant(value) => Some(value.clone()),
                    Assumption::Opaque => None,
                    Assumption::Type(ty) => {
                        let id = tracer.graph.borrow_mut().push(ty.clone(), Source::Input(arguments.len()), end);
                        arguments.push(slot);
                        Some(Value::Traced(id, ty.clone()))
                    }
                };
                assumptions.push((slot, assumption));
                value
            };
            outer.entry(slot).or_insert_with(first_read).clone()
        };
        let Some(inputs) = step.inputs.iter().map(read).collect::<Option<Vec<_>>>() else { break };
        match tracer
            .count(inputs.len() + step.outputs.len())
            .and_then(|()| apply(step, &tracer, &inputs, engine.limits()))
        {
            Ok(outputs) => made.extend(step.outputs.iter().copied().zip(outputs)),
            Err(error) if error.kind() == ErrorKind::Deferred => break,
            Err(error) => return Err(error.within(function.describe(end))),
        }
        end += 1;
    }

    let (mut graph, _charge) = tracer.finish();
    let (mut results, mut constants) = (Vec::new(), Vec::new());
    for (slot, value) in made {
        if !frame.keep_all && engine.last_read(frame.function, slot) < end {
            continue;
        }
        if let Value::Traced(id, ty) = value {
            graph.outputs.push(id);
            results.push((slot, ty));
        } else {
            constants.push((slot, value));
        }
    }
    drop(outer);
    let plan = Plan::new(graph, engine.isa(), function)?;
    Ok(Segment { steps: start..end, assumptions, arguments, results, constants, plan, _charge })
}

/// Runs one step's recipe, and checks that it gave enough results, within the limit on rank.
pub(crate) fn apply(step: &Step, builder: &dyn Builder, inputs: &[Value], limits: &Limits) -> Result<Vec<Value>> {
    let outputs = (step.recipe)(builder, inputs)?;
    let (given, wanted) = (outputs.len(), step.outputs.len());
    ensure!(given >= wanted, "it has {given} outputs, but the model asks for {wanted}");
    outputs.iter().try_for_each(|output| limits.check_rank(output.rank()))?;
    Ok(outputs)
}

pub(crate) fn check_arity(index: usize, function: &Function, inputs: &[Value]) -> Result<()> {
    let (given, wanted) = (inputs.len(), function.inputs.len());
    ensure!(given == wanted, "subgraph {index} takes {wanted} inputs, but is given {given}");
    Ok(())
}

/// The number of scales that an op holds for its weights.
fn scales_in(op: &Op) -> usize {
    match op {
        Op::Conv(conv) => match &conv.arithmetic {
            Arithmetic::Quantized { weights, .. } | Arithmetic::Dynamic { weights } => weights.scales().len(),
            Arithmetic::Float => 0,
        },
        Op::Dequantize(quantization) => quantization.scales().len(),
        _ => 0,
    }
}

/// A constant, an op, and their result.
type Rearrangement = (Array, Op, Array);

struct Tracer<'a> {
    machine: &'a Machine,
    charge: RefCell<Charge>,
    graph: RefCell<Graph>,
    /// Constant nodes by the address of their data, so that weights used many times are packed once.
    constants: RefCell<HashMap<*const u8, SmallVec<[ValueId; 1]>>>,
    /// Rearranged constants of inlined functions, with what they were made from: each turn of a loop reuses them.
    rearranged: RefCell<HashMap<*const u8, Vec<Rearrangement>>>,
    step: Cell<usize>,
    calls: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Tracer<'a> {
    fn new(machine: &'a Machine) -> Tracer<'a> {
        let (charge, graph, constants, rearranged, step, calls, depth) = Default::default();
        Tracer { machine, charge, graph, constants, rearranged, step, calls, depth }
    }

    fn finish(self) -> (Graph, Charge) {
        (self.graph.into_inner(), self.charge.into_inner())
    }

    /// Charges for a node or a step with this many operands.
    fn count(&self, operands: usize) -> Result<()> {
        Ok(self.charge.borrow_mut().add(1, NODE_BYTES + operands * OPERAND_BYTES)?)
    }

    fn node(&self, value: &Value) -> Result<ValueId> {
        if let Value::Traced(id, _) = value {
            return Ok(*id);
        }
        let array = value.array()?;
        if array.dtype() == DType::String {
            return Err(Error::deferred());
        }
        let (mut graph, mut constants) = (self.graph.borrow_mut(), self.constants.borrow_mut());
        let same_data = constants.entry(array.bytes().as_ptr()).or_default();
        Ok(same_data.iter().copied().find(|&id| graph.nodes[id].ty == *array.ty()).unwrap_or_else(|| {
            let id = graph.push(array.ty().clone(), Source::Constant(array.clone()), self.step.get());
            same_data.push(id);
            id
        }))
    }

    fn fold(&self, op: Op, inputs: &[&Array]) -> Result<Array> {
        let (Op::Strided(pattern), [input], true) = (&op, inputs, self.depth.get() > 0) else {
            let result = evaluate(&op, inputs, Pool::serial());
            inputs.iter().for_each(|input| input.buffer().release_pages());
            return result;
        };
        let mut rearranged = self.rearranged.borrow_mut();
        let earlier = rearranged.entry(input.bytes().as_ptr()).or_default();
        let repeats = |(from, op, _): &&(Array, Op, Array)| {
            from.ty() == input.ty() && matches!(op, Op::Strided(other) if other == pattern)
        };
        if let Some((.., result)) = earlier.iter().find(repeats) {
            return Ok(result.clone());
        }
        let result = evaluate(&op, inputs, Pool::serial())?;
        if earlier.len() < MOST_REARRANGEMENTS {
            self.count(1)?;
            earlier.push(((*input).clone(), op, result.clone()));
        }
        Ok(result)
    }

    fn inline(&self, function: &Function, inputs: &[Value]) -> Result<Vec<Value>> {
        let _values = Charge::new(function.slots.len(), size_of::<Value>())?;
        let mut values: Vec<_> = function.slots.iter().map(|slot| slot.constant.clone().unwrap_or_default()).collect();
        function.inputs.iter().zip(inputs).for_each(|(&slot, input)| values[slot] = input.clone());
        for (index, step) in function.steps.iter().enumerate() {
            let inputs: Vec<_> = step.inputs.iter().map(|&slot| values[slot].clone()).collect();
            let outputs = apply(step, self, &inputs, self.machine.engine.limits())
                .map_err(|error| error.within(function.describe(index)))?;
            step.outputs.iter().zip(outputs).for_each(|(&slot, output)| values[slot] = output);
        }
        Ok(function.outputs.iter().map(|&slot| values[slot].clone()).collect())
    }
}

impl Builder for Tracer<'_> {
    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Value> {
        self.machine.watch.check()?;
        if let Some(arrays) = inputs.iter().map(|input| input.known()).collect::<Option<SmallVec<[_; 3]>>>() {
            return Ok(self.fold(op, &arrays)?.into());
        }
        self.count(inputs.len())?;
        self.charge.borrow_mut().add(scales_in(&op), size_of::<(f32, i32)>())?;
        let ids = inputs.iter().map(|input| self.node(input)).collect::<Result<SmallVec<[_; 3]>>>()?;
        let mut graph = self.graph.borrow_mut();
        let id = graph.apply(op, &ids, self.step.get())?;
        let ty = graph.nodes[id].ty.clone();
        // Even a tensor that fusion would keep out of memory is refused, since its kernel could not be stopped.
        self.machine.budget.check(ty.byte_len())?;
        Ok(if ty.count() == 0 { Array::zeros(ty)?.into() } else { Value::Traced(id, ty) })
    }

    fn call(&self, index: usize, inputs: &[Value]) -> Result<Vec<Value>> {
        self.machine.watch.check()?;
        let function = self.machine.engine.function(index)?;
        check_arity(index, function, inputs)?;
        self.calls.set(self.calls.get() + 1);
        if self.calls.get() > MOST_INLINED_CALLS
            || self.machine.depth.get() + self.depth.get() >= self.machine.engine.limits().nesting
            || !function.carried.is_empty()
        {
            return Err(Error::deferred());
        }
        self.depth.set(self.depth.get() + 1);
        let outputs = self.inline(function, inputs);
        self.depth.set(self.depth.get() - 1);
        outputs.map_err(|error| error.within(format_args!("subgraph {index}")))
    }

    fn state(&self) -> Result<RefMut<'_, State>> {
        Err(Error::deferred())
    }
}
