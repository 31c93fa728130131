use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tensorite_graph::{Array, Binary, Builder, Carried, ErrorKind, Op, Program, Result, Value};
use tensorite_runtime::{Engine, Options, Session};

use crate::{function, program, step};

fn start(program: Program) -> Session {
    Session::new(Engine::new(program).unwrap(), Options::default()).unwrap()
}

fn run(session: &mut Session, input: &[f32], output: usize) -> Vec<f32> {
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
    let addresses = |session: &Session| [0, 1].map(|slot| session.tensor(0, slot).unwrap().bytes().as_ptr());
    let before = addresses(&session);
    for value in [1.0, 2.0] {
        assert_eq!(run(&mut session, &[value; 2], 1), [value; 2]);
        assert_eq!(addresses(&session), before);
    }
}

#[test]
fn carried_state_lasts_until_a_reset() {
    let mut total = function(&[1], vec![step(&[0, 1], 2, add)]);
    total.carried.push(Carried { read: 1, write: 2, initial: Array::from_vec(vec![10f32], &[1]).unwrap() });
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
    let error = Engine::new(program(vec![function(&[1], vec![step(&[0, 1], 1, add)])])).err().unwrap();
    assert!(error.to_string().contains("op 0 (TEST): tensor 1"), "{error}");
}
