//! Inputs and outputs that stay on the GPU.

use fastrand::Rng;
use tensorite_buffer::{Buffer, DType::F32, Limits};
use tensorite_graph::{Array, Binary, Builder, Op, Result, Unary, Value};
use tensorite_runtime::InferenceSession;

use crate::{gpu, program, random, start};

fn add(b: &dyn Builder, x: &[Value]) -> Result<Value> {
    b.emit(Op::Binary(Binary::Add), &[&x[0], &x[1]])
}

fn read(session: &mut InferenceSession, slot: usize) -> Vec<f32> {
    session.fetch(0, slot).unwrap();
    session.tensor(0, slot).unwrap().buffer().to_vec().unwrap()
}

#[test]
fn bound_state_comes_back_only_when_it_is_fetched() {
    let (gpu, inputs) = (gpu!(), [[1f32, 2.0], [10.0, 20.0]].map(|row| Array::from_vec(row.into(), &[2]).unwrap()));
    let mut session = start(Some(&gpu), program(&inputs, add), &inputs, Limits::default());
    session.bind_in_place(0, 0, 2).and_then(|()| session.keep_on_device(0, 2)).unwrap();
    (0..3).for_each(|_| session.run(0).unwrap());
    assert!(session.is_on_device(0, 0) && session.is_on_device(0, 2));
    assert_eq!(session.tensor(0, 0).unwrap().bytes(), inputs[0].bytes());
    assert_eq!(read(&mut session, 2), [31.0, 62.0]);
    assert!(!session.is_on_device(0, 0));
}

#[test]
fn a_run_that_fails_leaves_the_kept_value() {
    let gpu = gpu!();
    let indices = |values: [i32; 2]| Array::from_vec(values.into(), &[2]).unwrap();
    let inputs = [Array::from_vec(vec![1f32, 2.0], &[2]).unwrap(), indices([1, 0])];
    let permute = program(&inputs, |b, x| b.emit(Op::Gather { axis: 0, batch_dims: 0 }, &[&x[0], &x[1]]));
    let mut session = start(Some(&gpu), permute, &inputs, Limits::default());
    session.bind_in_place(0, 0, 2).and_then(|()| session.keep_on_device(0, 0)).unwrap();
    session.run(0).and_then(|()| session.set_input(0, 1, &indices([1, 7]))).unwrap();
    assert!(session.run(0).is_err() && session.is_on_device(0, 0));
    assert_eq!(read(&mut session, 0), [2.0, 1.0]);
}

#[test]
fn any_calls_give_what_they_give_on_the_cpu() {
    let gpu = gpu!();
    for seed in 0..40 {
        let [found, wanted] = [Some(&gpu), None].map(|gpu| {
            let mut rng = Rng::with_seed(seed);
            let (inputs, needs_cpu) = ([(); 2].map(|()| random(&mut rng, F32, &[5])), rng.usize(..4) == 0);
            let recipe = move |b: &dyn Builder, x: &[Value]| match needs_cpu {
                true => add(b, &[x[0].clone(), b.emit(Op::Unary(Unary::Sin), &[&x[1]])?]),
                false => add(b, x),
            };
            let mut session = start(gpu, program(&inputs, recipe), &inputs, Limits::default());
            let mut seen = Vec::new();
            for _ in 0..60 {
                let (input, any, other) = (rng.usize(..2), rng.usize(..3), rng.usize(..3));
                let outcome = match rng.usize(..12) {
                    0 | 1 => session.keep_on_device(0, any),
                    2 => session.set_input(0, input, &random(&mut rng, F32, &[5])),
                    3 => session.bytes_mut(0, input).map(|bytes| bytes[..4].fill(0)),
                    4 => session.exchange([(0, any), (0, other)]),
                    5 => session.bind_in_place(0, input, 2),
                    6 => session.unbind(0),
                    7 => {
                        let mut buffer = Buffer::from_vec(vec![1f32; 5]);
                        session.swap(0, any, &mut buffer).map(|()| seen.push(buffer.to_vec().ok()))
                    }
                    8 => session.fetch(0, any).map(|()| seen.push(Some(read(&mut session, any)))),
                    _ => session.run(0),
                };
                seen.extend(outcome.err().map(|_| None));
            }
            seen
        });
        assert_eq!(found, wanted, "seed {seed}");
    }
}
