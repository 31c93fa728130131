use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tensorite_cpu::Isa;
use tensorite_graph::{Array, Binary, Builder, Carried, ErrorKind, Op, Program, Reduce, Result, Value};
use tensorite_runtime::{InferenceSession, Options};

use crate::{function, program, start_on, step};

fn start(program: Program) -> InferenceSession {
    start_on(Isa::current(), program).unwrap()
}

fn run(session: &mut InferenceSession, input: &[f32], output: usize) -> Vec<f32> {
    session.set_input(0, 0, &Array::from_vec(input.to_vec(), &[input.len()]).unwrap()).unwrap();
    session.run(0).unwrap();
    session.tensor(0, output).unwrap().buffer().to_vec().unwrap()
}

fn add(b: &dyn Builder, x: &[Value]) -> Result<Value> {
    b.emit(Op::Binary(Binary::Add), &[&x[0], &x[1]])
}

#[test]
fn steps_after_a_data_dependent_shape_are_planned_once_per_shape() {
    let plans = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&plans);
    let positives = step(&[0], 1, |_, x| {
        let kept: Vec<f32> = x[0].to_vec()?.into_iter().filter(|&x| x > 0.0).collect();
        Ok(Array::from_vec(kept.clone(), &[kept.len()])?.into())
    });
    let doubled = step(&[1, 1], 2, move |b, x| {
        counter.fetch_add(1, Ordering::Relaxed);
        add(b, x)
    });
    let mut session = start(program(vec![function(&[3], vec![positives, doubled])]));
    assert_eq!(run(&mut session, &[1.0, -1.0, 2.0], 2), [2.0, 4.0]);
    assert_eq!(run(&mut session, &[-1.0; 3], 2), []);
    assert_eq!(run(&mut session, &[-1.0, 4.0, 3.0], 2), [8.0, 6.0]);
    assert_eq!(plans.load(Ordering::Relaxed), 2);
}

#[test]
fn inputs_and_outputs_keep_their_addresses_when_a_step_passes_its_input_on() {
    let mut session =
        start(program(vec![function(&[2], vec![step(&[0], 1, |_, x| Ok(x[0].array()?.clone().into()))])]));
    let addresses = |session: &InferenceSession| [0, 1].map(|slot| session.tensor(0, slot).unwrap().bytes().as_ptr());
    let before = addresses(&session);
    for value in [1.0, 2.0] {
        assert_eq!(run(&mut session, &[value; 2], 1), [value; 2]);
        assert_eq!(addresses(&session), before);
    }
}

#[test]
fn carried_state_lasts_until_a_reset() {
    let mut total = function(&[1], vec![step(&[0, 1], 2, add)]);
    total.carried.push(Carried {
        read: 1,
        write: 2,
        initial: Array::from_vec(vec![10f32], &[1]).unwrap(),
        variable: None,
    });
    let mut session = start(program(vec![total]));
    assert_eq!([run(&mut session, &[1.0], 2), run(&mut session, &[2.0], 2)], [[11.0], [13.0]]);
    session.reset().unwrap();
    assert_eq!(run(&mut session, &[5.0], 2), [15.0]);
}

#[test]
fn endless_recursion_meets_the_nesting_limit() {
    let mut session = start(program(vec![function(&[1], vec![step(&[0], 1, |b, x| Ok(b.call(0, x)?.remove(0)))])]));
    assert_eq!(session.run(0).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_slot_that_is_read_too_early_is_named() {
    let error = start_on(Isa::current(), program(vec![function(&[1], vec![step(&[0, 1], 1, add)])])).err().unwrap();
    assert!(error.to_string().contains("op 0 (TEST): tensor 1"), "{error}");
}

#[test]
fn a_shape_in_use_outlasts_many_that_come_once() {
    let plans = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&plans);
    let doubled = step(&[0, 0], 1, move |b, x| {
        counter.fetch_add(1, Ordering::Relaxed);
        add(b, x)
    });
    let mut session = start(program(vec![function(&[1], vec![doubled])]));
    for len in 2..202 {
        run(&mut session, &[1.0], 1);
        run(&mut session, &vec![1.0; len], 1);
    }
    assert_eq!(plans.load(Ordering::Relaxed), 201);
    run(&mut session, &[1.0; 2], 1);
    assert_eq!(plans.load(Ordering::Relaxed), 202, "the oldest was evicted");
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "it starts threads")]
fn planning_one_shape_stalls_no_other() {
    let gate = Arc::new(std::sync::Barrier::new(2));
    let planner = Arc::clone(&gate);
    let doubled = step(&[0, 0], 1, move |b, x| {
        if x[0].count() == 3 {
            planner.wait();
            planner.wait();
        }
        add(b, x)
    });
    let mut slow = start(program(vec![function(&[1], vec![doubled])]));
    let mut other = InferenceSession::new(Arc::clone(slow.program()), Default::default()).unwrap();
    run(&mut slow, &[1.0], 1);
    std::thread::scope(|scope| {
        scope.spawn(|| run(&mut slow, &[1.0; 3], 1));
        gate.wait();
        assert_eq!([run(&mut other, &[2.0], 1), run(&mut other, &[3.0; 2], 1)], [vec![4.0], vec![6.0; 2]]);
        gate.wait();
    });
}

#[test]
fn exposing_a_tensor_repeats_no_effect_and_never_guesses() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let effect = step(&[0], 1, move |b, x| {
        x[0].array()?;
        b.add_scalar(&x[0], counter.fetch_add(1, Ordering::Relaxed) as f64)
    });
    let steps = vec![effect, step(&[1, 1], 2, add), step(&[2, 2], 3, add), step(&[3, 3], 4, add)];
    let mut session = start(program(vec![function(&[1], steps)]));
    assert_eq!([run(&mut session, &[1.0], 4), run(&mut session, &[1.0], 4)], [[8.0], [16.0]]);
    session.expose(0, 2).unwrap();
    assert_eq!(session.tensor(0, 2).unwrap().buffer().to_vec::<f32>().unwrap(), [4.0]);
    assert_eq!(calls.load(Ordering::Relaxed), 2);
    session.bytes_mut(0, 0).unwrap().fill(0);
    assert!(session.expose(0, 3).unwrap_err().to_string().contains("run again"));
    assert_eq!(run(&mut session, &[1.0], 3), [12.0]);
}

#[test]
fn a_resize_clears_recurrent_state_but_no_variable_if_asked() {
    for (resize_clears_state, variable, expected) in [(true, None, 12.0), (true, Some(0), 13.0), (false, None, 13.0)] {
        let sum = step(&[0, 1], 2, |b, x| b.add(&b.reduce(Reduce::Sum, &x[0], &[0], true)?, &x[1]));
        let mut total = function(&[1], vec![sum]);
        total.carried.push(Carried {
            read: 1,
            write: 2,
            initial: Array::from_vec(vec![10f32], &[1]).unwrap(),
            variable,
        });
        let loaded = Arc::clone(start(program(vec![total])).program());
        let mut session = InferenceSession::new(loaded, Options { resize_clears_state, ..Options::default() }).unwrap();
        assert_eq!([run(&mut session, &[1.0], 2), run(&mut session, &[1.0; 2], 2)], [[11.0], [expected]]);
    }
}
