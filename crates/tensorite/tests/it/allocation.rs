//! Counts of allocations and live memory. They are process-wide, so each test runs alone in a child process.

use std::process::Command;
use std::sync::Barrier;
use std::sync::atomic::Ordering;

use tensorite::{DType, Interpreter, InterpreterOptions, Model, Result, Tensor, memory};

use crate::heap::{ALLOCATIONS, LIVE, ignore_main_thread};
use crate::models::{path, random_input};

/// Runs the test called `name` in a process of its own, where this calls `test`.
pub fn alone(name: &str, test: fn() -> Result<()>) -> Result<()> {
    const MARK: &str = "TENSORITE_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        // A thread of its own, as the harness may call this on the main one.
        ignore_main_thread();
        return std::thread::spawn(test).join().unwrap();
    }
    let arguments = ["--exact", name, "--test-threads=1"];
    let emulator = std::env::var_os("TENSORITE_EMULATOR").filter(|_| cfg!(unix));
    let line: Vec<_> = emulator.into_iter().chain([std::env::current_exe()?.into()]).collect();
    let child = Command::new(&line[0]).args(&line[1..]).args(arguments).env(MARK, "1").output()?;
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && report.contains("1 passed"), "{report}");
    Ok(())
}

#[test]
fn a_steady_run_allocates_nothing() -> Result<()> {
    alone("allocation::a_steady_run_allocates_nothing", || {
        let serial = ["dense", "classifier_f32", "detector", "detector_by_class"].map(|name| (name, 1));
        for (name, threads) in serial.into_iter().chain([("classifier_f32", 2), ("classifier_i8", 2)]) {
            let model = Model::load(path(name))?;
            let (input, mut counts) = (random_input(&model, 0)?, Vec::with_capacity(10));
            let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().threads(threads))?;
            for _ in 0..10 {
                let before = ALLOCATIONS.load(Ordering::Relaxed);
                interpreter.set_input(&model.inputs()[0].name, &input)?;
                interpreter.input_bytes_mut(0)?[0] = 0;
                interpreter.run()?;
                assert!(!interpreter.output_view(0)?.buffer().is_empty());
                counts.push(ALLOCATIONS.load(Ordering::Relaxed) - before);
            }
            assert!(counts[0] > 0 && counts[1..] == [0; 9], "{name} on {threads} threads: {counts:?}");
        }
        Ok(())
    })
}

#[test]
fn memory_follows_tensors_and_counts_shared_data_once() -> Result<()> {
    alone("allocation::memory_follows_tensors_and_counts_shared_data_once", || {
        let start = memory();
        let live = || (memory().tensors - start.tensors, memory().bytes - start.bytes);
        let mut x = Tensor::zeros(&[10, 100], DType::F32)?;
        let (view, doubled) = (x.flatten()?, x.mul(2)?.add(1)?);
        assert_eq!(live(), (3, 8000));
        x.dispose();
        assert_eq!(live(), (2, 8000));
        drop(view);
        assert_eq!(live(), (1, 4000));
        let total = doubled.sum(.., false)?;
        assert_eq!(live(), (2, 4004));
        drop((x, doubled, total));
        assert_eq!(memory(), start);
        Ok(())
    })
}

#[test]
fn eight_threads_run_100_000_inferences_in_flat_memory() -> Result<()> {
    const THREADS: usize = 8;
    alone("allocation::eight_threads_run_100_000_inferences_in_flat_memory", || {
        let (model, pause) = (Model::load(path("dense"))?, Barrier::new(THREADS));
        // The batch size keeps changing, so threads look up each other's plans all along.
        let case = |rows: usize| {
            let (x, y) =
                (vec![[rows as f32, 1.0]; rows], vec![[1.0, 3.0, 5.0].map(|w| w * rows as f32 + w + 1.5); rows]);
            Ok((Tensor::from_buffer(x.concat().into(), &[rows, 2])?, y.concat()))
        };
        let cases = (1..=3).map(case).collect::<Result<Vec<_>>>()?;
        let serve = |first: usize| {
            let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().threads(1)).unwrap();
            [30, 100_000 / THREADS + 1].map(|runs| {
                let mut is_right = |(x, y): &&(Tensor, Vec<f32>)| {
                    interpreter.predict(&[x]).and_then(|outputs| outputs[0].to_vec()).as_ref() == Ok(y)
                };
                let right = cases.iter().cycle().skip(first).take(runs).filter(&mut is_right).count();
                pause.wait();
                let live = LIVE.load(Ordering::Relaxed);
                pause.wait();
                (runs - right, live)
            })
        };
        let reports = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..THREADS).map(|first| scope.spawn(move || serve(first))).collect();
            workers.into_iter().map(|worker| worker.join().unwrap()).collect::<Vec<_>>()
        });
        for [(early_wrong, early), (wrong, late)] in reports {
            assert!(early_wrong + wrong == 0 && late <= early, "{wrong} wrong; from {early} bytes to {late}");
        }
        Ok(())
    })
}

#[test]
fn a_thousand_loads_leave_nothing_behind() -> Result<()> {
    alone("allocation::a_thousand_loads_leave_nothing_behind", || {
        let (json, weights) = crate::writer::graph(vec![], &[("y", &[1, 2])]);
        let cycle = || {
            for model in [Model::load(path("dense"))?, Model::load(path("counter"))?] {
                model.interpreter()?.run()?;
            }
            Model::from_tfjs(json.to_string().as_bytes(), &weights)?.interpreter()?.run()?;
            Ok(LIVE.load(Ordering::Relaxed))
        };
        let first: Result<usize> = cycle();
        (0..1000).try_for_each(|_| cycle().map(drop))?;
        assert_eq!(cycle(), first);
        Ok(())
    })
}
