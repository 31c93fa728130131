//! Hand-overs, limits and failures.

use std::sync::Arc;

use fastrand::Rng;
use tensorite_backend_gpu::{Gpu, GpuLimits};
use tensorite_buffer::{DType::F32, Limits};
use tensorite_graph::{Array, Binary, Builder, ErrorKind, Op, Result, Unary, Value};

use crate::{SUMMED, compare, gpu, program, random, scalar, start};

fn product(b: &dyn Builder, x: &Value, y: &Value) -> Result<Value> {
    b.emit(Op::MatMul { transpose_a: false, transpose_b: false }, &[x, y])
}

#[test]
fn parallel_branches_share_their_hand_overs() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(1));
    let inputs = [random(&mut rng, F32, &[8, 8]), random(&mut rng, F32, &[8, 8])];
    let placement = compare(&gpu, &inputs, [1e-4, 1.0], &"branches", |b, x| {
        let branch = |first: &Value| product(b, &b.emit(Op::Unary(Unary::Sin), &[&product(b, first, &x[1])?])?, &x[0]);
        let sum = b.emit(Op::Binary(Binary::Add), &[&branch(&x[0])?, &branch(&x[1])?])?;
        b.emit(Op::Unary(Unary::Abs), &[&b.emit(Op::Unary(Unary::Cos), &[&sum])?])
    });
    assert_eq!((placement.submissions, placement.multiply_adds), (2, 4 * 512));
    let reasons: Vec<_> = placement.on_cpu.iter().map(|(_, reason)| &reason[..4]).collect();
    assert_eq!(reasons, ["Sin:", "Sin:", "Cos:", "it i"]);
}

#[test]
fn a_small_adapter_splits_the_work() {
    gpu!();
    let limits = GpuLimits { tensor_bytes: 16 << 10, bindings: 5, workgroups: 7 };
    let (gpu, mut rng) = (Arc::new(Gpu::open().unwrap().with_limits(limits)), Rng::with_seed(2));
    let inputs = [(); 9].map(|()| random(&mut rng, F32, &[60, 60]));
    let sum = |b: &dyn Builder, x: &[Value]| {
        x[2..].iter().try_fold(product(b, &x[0], &x[1])?, |sum, x| b.emit(Op::Binary(Binary::Add), &[&sum, x]))
    };
    let placement = compare(&gpu, &inputs, [1e-4, 1.0], &limits, sum);
    assert!(placement.dispatches > 1 && placement.on_cpu.is_empty());
    let placement = compare(&gpu, &[random(&mut rng, F32, &[5000])], SUMMED, &limits, |b, x| {
        b.emit(Op::Unary(Unary::Abs), &[&x[0]])
    });
    assert_eq!(placement.on_cpu, [(0, "Abs: a tensor is past the adapter's limit of 16384 bytes".into())]);
}

#[test]
fn other_sizes_use_the_same_pipelines_and_old_plans_survive_a_larger_arena() {
    gpu!();
    let (gpu, mut rng) = (Arc::new(Gpu::open().unwrap()), Rng::with_seed(3));
    let inputs = [random(&mut rng, F32, &[40, 40])];
    let mut session = start(Some(&gpu), program(&inputs, |b, x| product(b, &x[0], &x[0])), &inputs, Limits::default());
    let results = [inputs[0].clone(), random(&mut rng, F32, &[100, 100]), inputs[0].clone()].map(|input| {
        session.set_input(0, 0, &input).and_then(|()| session.run(0)).unwrap();
        session.tensor(0, 1).unwrap().bytes().to_vec()
    });
    assert_eq!((gpu.pipelines(), &results[0]), (1, &results[2]));
    let timings = session.profile(0).unwrap();
    assert!(
        matches!(&timings[..], [only] if only.kernel == "GPU MatMul" && only.multiply_adds == 64_000 && !only.time.is_zero())
    );
}

#[test]
fn bound_state_advances() {
    let gpu = gpu!();
    let inputs = [Array::from_vec(vec![1f32, 2.0], &[2]).unwrap()];
    let double = program(&inputs, |b, x| b.emit(Op::Binary(Binary::Mul), &[&x[0], &scalar(2f32)]));
    let mut session = start(Some(&gpu), double, &inputs, Limits::default());
    session.bind_in_place(0, 0, 1).unwrap();
    (0..3).for_each(|_| session.run(0).unwrap());
    assert_eq!(session.tensor(0, 0).unwrap().buffer().to_vec::<f32>().unwrap(), [8.0, 16.0]);
    assert_eq!(session.placement(0).dispatches, 1);
}

#[test]
fn memory_on_the_gpu_counts_against_the_limit() {
    let (gpu, mut limits) = (gpu!(), Limits::default());
    limits.memory = 3 << 20;
    let inputs = [random(&mut Rng::with_seed(4), F32, &[1 << 18])];
    let run =
        |gpu| start(gpu, program(&inputs, |b, x| b.emit(Op::Unary(Unary::Abs), &[&x[0]])), &inputs, limits).run(0);
    run(None).unwrap();
    assert_eq!(run(Some(&gpu)).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_lost_device_is_an_error_that_leaves_the_state_alone() {
    gpu!();
    let (gpu, inputs) = (Arc::new(Gpu::open().unwrap()), [random(&mut Rng::with_seed(5), F32, &[6, 6])]);
    let mut session = start(Some(&gpu), program(&inputs, |b, x| product(b, &x[0], &x[0])), &inputs, Limits::default());
    session.bind_in_place(0, 0, 1).and_then(|()| session.run(0)).unwrap();
    let before = session.tensor(0, 0).unwrap().bytes().to_vec();
    gpu.destroy();
    for _ in 0..2 {
        let error = session.run(0).unwrap_err().to_string();
        assert!(error.starts_with("the GPU (") && error.contains("failed"), "{error}");
    }
    assert_eq!(session.tensor(0, 0).unwrap().bytes(), before);
    session.resize_input(0, 0, &[9, 9]).unwrap();
    assert!(session.run(0).is_err());
}

#[test]
fn a_result_that_folds_to_a_constant_still_arrives() {
    let (gpu, mut rng) = (gpu!(), Rng::with_seed(6));
    let whole = Value::weights(random(&mut rng, F32, &[100]));
    compare(&gpu, &[random(&mut rng, F32, &[100])], SUMMED, &"constant", move |b, x| {
        let starts = Array::from_vec(vec![0i32], &[1])?.into();
        b.emit(Op::Softmax { log: false }, &[&b.emit(Op::UpdateSlice, &[&x[0], &whole, &starts])?])
    });
}

#[test]
fn a_cancelled_run_leaves_the_session_usable() {
    let (gpu, inputs) = (gpu!(), [random(&mut Rng::with_seed(7), F32, &[512, 512])]);
    let mut session = start(Some(&gpu), program(&inputs, |b, x| product(b, &x[0], &x[0])), &inputs, Limits::default());
    session.run(0).unwrap();
    let (expected, canceller) = (session.tensor(0, 1).unwrap().bytes().to_vec(), session.canceller());
    std::thread::scope(|scope| {
        let running = scope.spawn(|| std::iter::repeat_with(|| session.run(0)).find_map(Result::err));
        while !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(5));
            canceller.cancel();
        }
        assert_eq!(running.join().unwrap().unwrap().kind(), ErrorKind::Cancelled);
    });
    session.run(0).unwrap();
    assert!(session.tensor(0, 1).unwrap().bytes() == expected);
}
