//! The GPU's results against the CPU's. Without an adapter these are skipped, unless `TENSORITE_DEVICE` is `gpu`.

mod elementwise;
mod moves;
mod products;
mod residents;
mod sessions;
mod windows;

use std::io::Write;
use std::sync::Arc;

use fastrand::Rng;
use tensorite_backend_cpu::CpuBackend;
use tensorite_backend_gpu::{Gpu, GpuBackend};
use tensorite_buffer::{Buffer, CastMode, DType, Limits};
use tensorite_graph::{Array, Builder, Function, Op, Program, Result, Slot, Step, Value};
use tensorite_runtime::{InferenceSession, LoadedProgram, Options, Placement};

/// The shared GPU, or a return from the test.
#[macro_export]
macro_rules! gpu {
    () => {
        match $crate::shared_gpu() {
            Some(gpu) => gpu,
            None => return,
        }
    };
}

fn shared_gpu() -> Option<Arc<Gpu>> {
    let skip = |error: &_| {
        assert_ne!(std::env::var("TENSORITE_DEVICE").as_deref(), Ok("gpu"), "{error}");
        #[expect(clippy::explicit_write, reason = "unlike `eprintln!`, this shows when the test passes")]
        writeln!(std::io::stderr(), "skipped: {error}").unwrap();
    };
    Gpu::shared().inspect_err(skip).ok()
}

/// Floats within ±2, and bytes over their whole range.
fn random(rng: &mut Rng, dtype: DType, shape: &[usize]) -> Array {
    let value = |_| match dtype {
        DType::Bool => f32::from(rng.u8(..2)),
        DType::U8 => f32::from(rng.u8(..)),
        DType::I4 => f32::from(rng.i8(-8..8)),
        _ if dtype.is_float() => rng.f32() * 4.0 - 2.0,
        _ => f32::from(rng.i8(..)),
    };
    let values = Buffer::from_vec((0..shape.iter().product::<usize>()).map(value).collect());
    Array::new(values.cast(dtype, CastMode::Default).unwrap(), shape).unwrap()
}

fn scalar<T: tensorite_buffer::Element>(value: T) -> Value {
    Array::from_vec(vec![value], &[]).unwrap().into()
}

/// One step from the inputs to the slot after them.
fn program(
    inputs: &[Array],
    recipe: impl Fn(&dyn Builder, &[Value]) -> Result<Value> + Send + Sync + 'static,
) -> Program {
    let slot = |array: &Array| Slot { dtype: Some(array.dtype()), shape: array.shape().into(), ..Slot::default() };
    let slots = inputs.iter().map(slot).chain([Slot::default()]).collect();
    let (inputs, outputs): (Vec<_>, _) = ((0..inputs.len()).collect(), vec![inputs.len()]);
    let recipe = Arc::new(move |b: &dyn Builder, inputs: &[Value]| Ok(vec![recipe(b, inputs)?]));
    let steps =
        vec![Step { kind: "TEST".into(), inputs: inputs.clone(), outputs: outputs.clone(), recipe, attributes: None }];
    Program { functions: vec![Function { slots, steps, inputs, outputs, ..Function::default() }], ..Program::default() }
}

fn start(gpu: Option<&Arc<Gpu>>, program: Program, inputs: &[Array], limits: Limits) -> InferenceSession {
    let cpu = CpuBackend::requested().unwrap();
    let loaded = match gpu {
        Some(gpu) => LoadedProgram::new(program, GpuBackend::new(Arc::clone(gpu), cpu), limits),
        None => LoadedProgram::new(program, cpu, limits),
    };
    let mut session = InferenceSession::new(loaded.unwrap(), Options { threads: 1, ..Options::default() }).unwrap();
    inputs.iter().enumerate().for_each(|(slot, input)| session.set_input(0, slot, input).unwrap());
    session
}

/// Checks that both devices agree within `tolerance`, relative to each value or to `floor`.
#[track_caller]
fn compare(
    gpu: &Arc<Gpu>,
    inputs: &[Array],
    [tolerance, floor]: [f64; 2],
    what: &dyn std::fmt::Debug,
    recipe: impl Fn(&dyn Builder, &[Value]) -> Result<Value> + Clone + Send + Sync + 'static,
) -> Placement {
    let [on_gpu, on_cpu] = [Some(gpu), None].map(|gpu| {
        let mut session = start(gpu, program(inputs, recipe.clone()), inputs, Limits::default());
        session.run(0).unwrap_or_else(|error| panic!("{what:?}: {error}"));
        session
    });
    let [found, wanted] = [&on_gpu, &on_cpu].map(|session| session.tensor(0, inputs.len()).unwrap());
    assert_eq!(found.ty(), wanted.ty());
    let [found, wanted] = [found, wanted].map(|array| array.buffer().to_vec::<f64>().unwrap());
    for (index, (found, wanted)) in found.into_iter().zip(wanted).enumerate() {
        let is_near = wanted.is_finite() && (found - wanted).abs() <= tolerance * wanted.abs().max(floor);
        let types: Vec<_> = inputs.iter().map(|input| input.ty().to_string()).collect();
        assert!(
            is_near || found == wanted || found.is_nan() && wanted.is_nan(),
            "{what:?} {types:?}: {index} is {found}, not {wanted}"
        );
    }
    on_gpu.placement(0)
}

/// As [`compare`] for one op, which must run on the GPU. Its later operands are `weights`.
#[track_caller]
fn check(gpu: &Arc<Gpu>, op: Op, inputs: &[Array], weights: &[Array], tolerance: [f64; 2]) {
    let (own, weights) = (op.clone(), weights.iter().cloned().map(Value::weights).collect::<Vec<_>>());
    let recipe = move |b: &dyn Builder, x: &[Value]| b.emit(own.clone(), &x.iter().chain(&weights).collect::<Vec<_>>());
    assert_eq!(compare(gpu, inputs, tolerance, &op, recipe).on_cpu, [], "{op:?}");
}

const EXACT: [f64; 2] = [0.0; 2];
const SUMMED: [f64; 2] = [2e-5, 1.0];
