//! Plans against the same recipes run one op at a time, and what sessions promise.

mod fusion;
mod in_place;
mod session;

use std::sync::Arc;

use fastrand::Rng;
use tensorite_backend_cpu::CpuBackend;
use tensorite_buffer::{DType, Limits};
use tensorite_cpu::Isa;
use tensorite_graph::{Array, Builder, Function, Program, Result, Slot, Step, Value};
use tensorite_runtime::{InferenceSession, LoadedProgram, Options};

fn random(rng: &mut Rng, shape: &[usize]) -> Array {
    Array::from_vec((0..shape.iter().product()).map(|_: usize| rng.f32() * 2.0 - 1.0).collect(), shape).unwrap()
}

fn step(
    inputs: &[usize],
    output: usize,
    recipe: impl Fn(&dyn Builder, &[Value]) -> Result<Value> + Send + Sync + 'static,
) -> Step {
    let recipe = Arc::new(move |b: &dyn Builder, inputs: &[Value]| Ok(vec![recipe(b, inputs)?]));
    Step { kind: "TEST".into(), inputs: inputs.to_vec(), outputs: vec![output], recipe, attributes: None }
}

/// A function from slot 0, of this shape, to its last step's slot.
fn function(shape: &[usize], steps: Vec<Step>) -> Function {
    let outputs = steps[steps.len() - 1].outputs.clone();
    let slots = vec![Slot { dtype: Some(DType::F32), shape: shape.into(), ..Slot::default() }; outputs[0] + 1];
    Function { slots, steps, inputs: vec![0], outputs, ..Function::default() }
}

fn program(functions: Vec<Function>) -> Program {
    Program { functions, ..Program::default() }
}

fn start_on(isa: Isa, program: Program) -> Result<InferenceSession> {
    InferenceSession::new(LoadedProgram::new(program, CpuBackend(isa), Limits::default())?, Options::default())
}
