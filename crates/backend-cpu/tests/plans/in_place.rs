//! State and bound inputs are updated where they lie, with the results that copies would give.

use fastrand::Rng;
use tensorite_backend_cpu::Eager;
use tensorite_buffer::DType;
use tensorite_cpu::Isa;
use tensorite_graph::{Array, Binary, Builder, Carried, Function, Op, Reduce, Result, Signature, Slot, Step, Value};
use tensorite_runtime::InferenceSession;

use crate::{program, random, start_on, step};

const SHAPE: [usize; 2] = [4, 6];

fn ints(values: &[i32], shape: &[usize]) -> Value {
    Array::from_vec(values.to_vec(), shape).unwrap().into()
}

fn function(shapes: &[&[usize]], inputs: &[usize], steps: Vec<Step>, outputs: &[usize]) -> Function {
    let slot = |shape: &[usize]| Slot { dtype: Some(DType::F32), shape: shape.into(), ..Slot::default() };
    let slots = shapes.iter().copied().chain(steps.iter().map(|_| shapes[0])).map(slot).collect();
    Function { slots, steps, inputs: inputs.to_vec(), outputs: outputs.to_vec(), ..Function::default() }
}

fn floats(session: &InferenceSession, function: usize, slot: usize) -> Vec<f32> {
    session.tensor(function, slot).unwrap().buffer().to_vec().unwrap()
}

fn kernels(session: &mut InferenceSession, function: usize) -> Vec<String> {
    session.profile(function).unwrap().into_iter().map(|timing| timing.kernel).collect()
}

/// A step from two earlier slots of `SHAPE` to a third.
fn random_step(rng: &mut Rng, output: usize) -> Step {
    let (kind, [row, column]) = (rng.usize(..8), [rng.i32(-1..5), rng.i32(-1..7)]);
    let inputs = [output - 1 - rng.usize(..3), rng.usize(..output)];
    step(&inputs, output, move |b, x| match kind {
        0..=2 => {
            let block = b.narrow(&b.narrow(&x[1], 0, 1, 2)?, 1, 0, [6, 3, 1][kind])?;
            b.emit(Op::UpdateSlice, &[&x[0], &block, &ints(&[row, column], &[2])])
        }
        3 | 4 => {
            let (rows, combine) = (ints(&[row & 3, column & 3], &[2, 1]), (kind == 4).then_some(Reduce::Sum));
            b.emit(Op::ScatterNd(combine), &[&x[0], &rows, &b.narrow(&x[1], 0, 2, 2)?])
        }
        5 => b.emit(Op::Binary(Binary::Sub), &[&x[0], &x[1]]),
        6 => Ok(x[0].clone()),
        // It needs data, so it cuts the plan.
        _ => x[0].array().and_then(|_| b.emit(Op::Binary(Binary::Max), &[&x[0], &x[1]])),
    })
}

#[test]
fn random_programs_with_state_agree_with_copies_in_every_tensor() {
    for seed in 0..1500 {
        // Slot 0 is an input, slot 1 a bound input, and slots 2 and 3 are carried.
        let rng = &mut Rng::with_seed(seed);
        let count = 4 + rng.usize(2..12);
        let steps: Vec<_> = (4..count).map(|output| random_step(rng, output)).collect();
        let (writes, output) = ([rng.usize(4..count), rng.usize(..count), rng.usize(2..count)], rng.usize(4..count));
        let mut values: Vec<Value> = (0..4).map(|_| random(rng, &SHAPE).into()).collect();
        let mut main = function(&[&SHAPE[..]; 4], &[0, 1], steps.clone(), &[writes[0], output]);
        for read in [2, 3] {
            let initial = values[read].array().unwrap().clone();
            main.carried.push(Carried {
                read,
                write: writes[read - 1],
                initial,
                variable: (seed % 3 == 0).then_some(read),
            });
        }
        let mut session = start_on(Isa::current(), program(vec![main])).unwrap();
        session.set_input(0, 1, values[1].array().unwrap()).unwrap();
        session.bind_in_place(0, 1, writes[0]).unwrap();
        let address = session.tensor(0, 1).unwrap().bytes().as_ptr();
        for run in 0..4 {
            values[0] = random(rng, &SHAPE).into();
            session.set_input(0, 0, values[0].array().unwrap()).unwrap();
            session.run(0).unwrap();
            for step in &steps {
                let inputs: Vec<_> = step.inputs.iter().map(|&slot| values[slot].clone()).collect();
                values.extend((step.recipe)(&Eager, &inputs).unwrap());
            }
            let exposed = (0..[0, 1, 12][rng.usize(..3)] * (run % 2)).map(|_| rng.usize(4..count));
            for slot in [0, writes[0], output].into_iter().chain(exposed) {
                session.expose(0, slot).unwrap();
                assert_eq!(
                    floats(&session, 0, slot),
                    values[slot].to_vec::<f32>().unwrap(),
                    "seed {seed}, slot {slot}"
                );
            }
            assert_eq!(session.tensor(0, writes[0]).unwrap().bytes().as_ptr(), address);
            values = [0, writes[0], writes[1], writes[2]].map(|slot| values[slot].clone()).to_vec();
        }
    }
}

/// Writes the row in slot 1 to the cache in slot 0, at the row that its first element gives.
fn write_row(b: &dyn Builder, x: &[Value]) -> Result<Value> {
    let index = b.cast(&b.narrow(&x[1], 1, 0, 1)?, DType::I32)?;
    b.emit(Op::ScatterNd(None), &[&x[0], &index, &x[1]])
}

fn set_row(session: &mut InferenceSession, function: usize, row: [f32; 2]) {
    session.set_input(function, 1, &Array::from_vec(row.to_vec(), &[1, 2]).unwrap()).unwrap();
}

#[test]
fn a_bound_cache_is_never_copied_and_a_failed_run_leaves_it_alone() {
    let later = step(&[2, 1], 3, |b, x| write_row(b, &[x[0].clone(), b.add_scalar(&x[1], 1.0)?]));
    let main = function(&[&[3, 2], &[1, 2]], &[0, 1], vec![step(&[0, 1], 2, write_row), later], &[3]);
    let mut session = start_on(Isa::current(), program(vec![main])).unwrap();
    assert_eq!(kernels(&mut session, 0).iter().filter(|kernel| *kernel == "Copy").count(), 1);
    assert_eq!(floats(&session, 0, 0), [0.0; 6], "an input that is not bound survives");
    session.bind_in_place(0, 0, 3).unwrap();
    set_row(&mut session, 0, [0.0, 5.0]);
    assert!(!kernels(&mut session, 0).contains(&"Copy".into()));
    set_row(&mut session, 0, [2.0, 7.0]);
    assert!(session.run(0).unwrap_err().to_string().contains("index 3 is out of range"));
    assert_eq!(floats(&session, 0, 3), [0.0, 5.0, 1.0, 6.0, 0.0, 0.0]);
}

#[test]
fn signatures_share_a_carried_variable() {
    let initial = Array::from_vec(vec![0f32; 6], &[3, 2]).unwrap();
    let carrying = |mut function: Function, write| {
        function.carried.push(Carried { read: 0, write, initial: initial.clone(), variable: Some(0) });
        function
    };
    let writer = function(&[&[3, 2], &[1, 2]], &[1], vec![step(&[0, 1], 2, write_row)], &[]);
    let reader = function(&[&[3, 2]], &[], vec![step(&[0], 1, |b, x| b.add_scalar(&x[0], 1.0))], &[1]);
    let mut both = program(vec![carrying(writer, 2), carrying(reader, 0)]);
    both.signatures.push(Signature { name: "read".into(), function: 1, inputs: vec![], outputs: vec![] });
    let mut session = start_on(Isa::current(), both).unwrap();
    for row in [[2.0, 7.0], [1.0, 4.0]] {
        set_row(&mut session, 0, row);
        assert!(!kernels(&mut session, 0).iter().any(|kernel| kernel == "Copy" || kernel == "unplanned"));
    }
    session.run(1).unwrap();
    assert_eq!(floats(&session, 1, 1), [1.0, 1.0, 2.0, 5.0, 3.0, 8.0]);
    session.reset().unwrap();
    session.run(1).unwrap();
    assert_eq!(floats(&session, 1, 1), [1.0; 6]);
}

#[test]
fn a_loop_updates_its_own_tensor_in_place() {
    let addresses = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let seen = addresses.clone();
    let keep_going = step(&[0, 1], 2, move |b, x| {
        seen.lock().unwrap().push(x[0].array()?.bytes().as_ptr().addr());
        b.constant(vec![x[1].to_vec::<f32>()?[0] < 5.0], &[])
    });
    let shapes: [&[usize]; 2] = [&[5, 2], &[1, 2]];
    let advance = step(&[1], 3, |b, x| b.add_scalar(&x[0], 1.0));
    let mut session = start_on(
        Isa::current(),
        program(vec![
            function(&shapes, &[0, 1], vec![step(&[0, 1], 2, |b, x| Ok(b.call_while(1, 2, x)?.remove(0)))], &[2]),
            function(&shapes, &[0, 1], vec![keep_going], &[2]),
            function(&shapes, &[0, 1], vec![step(&[0, 1], 2, write_row), advance], &[2, 3]),
        ]),
    )
    .unwrap();
    session.run(0).unwrap();
    assert_eq!(floats(&session, 0, 2), [0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0, 4.0]);
    let addresses = addresses.lock().unwrap();
    assert!(addresses.len() == 6 && addresses[1..].iter().all(|address| *address == addresses[1]), "{addresses:?}");
}

#[test]
fn a_slice_update_clamps_its_start() {
    let (x, block) = (ints(&[0; 12], &[3, 4]), ints(&[1, 2, 3, 4], &[2, 2]));
    let updated = |starts| Eager.emit(Op::UpdateSlice, &[&x, &block, &ints(starts, &[2])]).unwrap().to_vec::<i32>();
    assert_eq!(updated(&[-3, 1]).unwrap(), [0, 1, 2, 0, 0, 3, 4, 0, 0, 0, 0, 0]);
    assert_eq!(updated(&[2, i32::MAX]).unwrap(), [0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4]);
}
