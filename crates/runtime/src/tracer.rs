//! The builder that records ops into a graph, folds constants and inlines calls.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;

use smallvec::SmallVec;
use tensorite_buffer::{Budget, Charge, DType, Limits};
use tensorite_graph::{
    Arithmetic, Array, Builder, Constant, Error, Function, Graph, Op, Result, State, Step, TensorType, Value, ValueId,
    ensure, infer,
};

use crate::{Interrupts, LoadedProgram};

/// Calls that one step may inline. A longer loop runs its body's plan repeatedly instead.
const MOST_INLINED_CALLS: usize = 512;
/// What a node, and each of its operands, takes at the height of planning.
const NODE_BYTES: usize = 1024;
const OPERAND_BYTES: usize = 64;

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

pub(crate) struct Tracer<'a> {
    pub program: &'a LoadedProgram,
    interrupts: &'a Interrupts,
    budget: &'a Budget,
    charge: RefCell<Charge>,
    /// The bytes of data that were folded for this graph alone.
    own_bytes: Cell<usize>,
    pub graph: RefCell<Graph>,
    /// Identities by the address of their data, so that an array that is used many times has one.
    arrays: RefCell<HashMap<(*const u8, TensorType), Constant>>,
    /// Nodes by their constants' addresses.
    nodes: RefCell<HashMap<usize, ValueId>>,
    step: Cell<usize>,
    calls: Cell<usize>,
    /// How many calls are in progress, inlined or not.
    depth: Cell<usize>,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a LoadedProgram, interrupts: &'a Interrupts, budget: &'a Budget, depth: usize) -> Tracer<'a> {
        let (charge, own_bytes, graph, arrays, nodes, step, calls) = Default::default();
        let depth = Cell::new(depth);
        Tracer { program, interrupts, budget, charge, own_bytes, graph, arrays, nodes, step, calls, depth }
    }

    /// Records the step with this index.
    pub fn record(&self, index: usize, step: &Step, inputs: &[Value]) -> Result<Vec<Value>> {
        self.step.set(index);
        self.calls.set(0);
        self.count(inputs.len() + step.outputs.len())?;
        apply(step, self, inputs, self.program.limits())
    }

    /// The graph, what it is charged, and about how many bytes its plan will hold for itself.
    pub fn finish(self) -> (Graph, Charge, usize) {
        let graph = self.graph.into_inner();
        let bytes = self.own_bytes.get() + graph.nodes.len() * NODE_BYTES / 2;
        (graph, self.charge.into_inner(), bytes)
    }

    /// Charges for a node or a step with this many operands.
    fn count(&self, operands: usize) -> Result<()> {
        Ok(self.charge.borrow_mut().add(1, NODE_BYTES + operands * OPERAND_BYTES)?)
    }

    fn constant(&self, value: &Value) -> Result<Constant> {
        if let Value::Constant(constant) = value {
            return Ok(constant.clone());
        }
        let array = value.array()?;
        if array.dtype() == DType::String {
            return Err(Error::deferred());
        }
        let mut arrays = self.arrays.borrow_mut();
        let constant = arrays.entry((array.bytes().as_ptr(), array.ty().clone())).or_insert_with(|| {
            self.own_bytes.set(self.own_bytes.get() + array.bytes().len());
            Constant::new(array.clone())
        });
        Ok(constant.clone())
    }

    fn node(&self, value: &Value) -> Result<ValueId> {
        if let Value::Traced(id, _) = value {
            return Ok(*id);
        }
        let (constant, mut nodes) = (self.constant(value)?, self.nodes.borrow_mut());
        let push = || self.graph.borrow_mut().push_constant(constant.clone(), self.step.get());
        Ok(*nodes.entry(constant.address()).or_insert_with(push))
    }

    /// An op on weights waits until something needs its data, which a back end that has packed it before does not.
    fn fold_constants(&self, op: Op, inputs: &[&Value]) -> Result<Value> {
        let evaluate = self.program.backend().evaluator();
        let has_weights = inputs.iter().any(|input| matches!(input, Value::Constant(_)));
        if has_weights && inputs.iter().all(|input| input.dtype() != DType::String) {
            let ty = infer(&op, &inputs.iter().map(|input| input.ty()).collect::<SmallVec<[_; 3]>>())?;
            if ty.byte_len() >= Constant::LEAST_BYTES {
                self.budget.check(ty.byte_len())?;
                self.count(inputs.len())?;
                let inputs = inputs.iter().map(|input| self.constant(input)).collect::<Result<SmallVec<[_; 3]>>>()?;
                return Constant::derive(op, &inputs, evaluate).map(Value::Constant);
            }
        }
        let arrays = inputs.iter().map(|input| input.array()).collect::<Result<SmallVec<[_; 3]>>>()?;
        evaluate(&op, &arrays).map(Value::Known)
    }

    fn inline(&self, function: &Function, inputs: &[Value]) -> Result<Vec<Value>> {
        let _values = Charge::new(function.slots.len(), size_of::<Value>())?;
        let mut values: Vec<_> = function.slots.iter().map(|slot| slot.constant.clone().unwrap_or_default()).collect();
        function.inputs.iter().zip(inputs).for_each(|(&slot, input)| values[slot] = input.clone());
        for (index, step) in function.steps.iter().enumerate() {
            let inputs: Vec<_> = step.inputs.iter().map(|&slot| values[slot].clone()).collect();
            let outputs = apply(step, self, &inputs, self.program.limits())
                .map_err(|error| error.within(function.describe(index)))?;
            step.outputs.iter().zip(outputs).for_each(|(&slot, output)| values[slot] = output);
        }
        Ok(function.outputs.iter().map(|&slot| values[slot].clone()).collect())
    }
}

impl Builder for Tracer<'_> {
    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Value> {
        self.interrupts.check()?;
        if inputs.iter().all(|input| input.is_known()) {
            return self.fold_constants(op, inputs);
        }
        self.count(inputs.len())?;
        self.charge.borrow_mut().add(scales_in(&op), size_of::<(f32, i32)>())?;
        let ids = inputs.iter().map(|input| self.node(input)).collect::<Result<SmallVec<[_; 3]>>>()?;
        let mut graph = self.graph.borrow_mut();
        let id = graph.apply(op, &ids, self.step.get())?;
        let ty = graph.nodes[id].ty.clone();
        // Even a tensor that fusion would keep out of memory is refused, since its kernel could not be stopped.
        self.budget.check(ty.byte_len())?;
        Ok(if ty.count() == 0 { Array::zeros(ty)?.into() } else { Value::Traced(id, ty) })
    }

    fn call(&self, index: usize, inputs: &[Value]) -> Result<Vec<Value>> {
        self.interrupts.check()?;
        let function = self.program.function(index)?;
        check_arity(index, function, inputs)?;
        self.calls.set(self.calls.get() + 1);
        if self.calls.get() > MOST_INLINED_CALLS
            || self.depth.get() >= self.program.limits().nesting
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
