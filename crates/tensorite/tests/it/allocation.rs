//! Counts of allocations and live memory. They are process-wide, so each test runs alone in a child process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use tensorite::{DType, Interpreter, InterpreterOptions, Model, Result, Tensor, memory};

use crate::models::{path, random_input};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs the test called `name` in a process of its own, where this calls `test`.
fn alone(name: &str, test: fn() -> Result<()>) -> Result<()> {
    const MARK: &str = "TENSORITE_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let arguments = ["--exact", &format!("allocation::{name}"), "--test-threads=1"];
    let child = Command::new(std::env::current_exe()?).args(arguments).env(MARK, "1").output()?;
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && report.contains("1 passed"), "{report}");
    Ok(())
}

#[test]
fn a_steady_run_allocates_nothing() -> Result<()> {
    alone("a_steady_run_allocates_nothing", || {
        for (name, threads) in [("dense", 1), ("classifier_f32", 1), ("classifier_f32", 2), ("classifier_i8", 2)] {
            let model = Model::load(path(name))?;
            let (input, mut counts) = (random_input(&model, 0)?, Vec::with_capacity(4));
            let mut interpreter = Interpreter::new(&model, InterpreterOptions::default().threads(threads))?;
            for _ in 0..4 {
                let before = ALLOCATIONS.load(Ordering::Relaxed);
                interpreter.set_input(&model.inputs()[0].name, &input)?;
                interpreter.input_bytes_mut(0)?[0] = 0;
                interpreter.run()?;
                assert!(!interpreter.output_view(0)?.buffer().is_empty());
                counts.push(ALLOCATIONS.load(Ordering::Relaxed) - before);
            }
            assert!(counts[0] > 0 && counts[1..] == [0; 3], "{name} on {threads} threads: {counts:?}");
        }
        Ok(())
    })
}

#[test]
fn memory_follows_tensors_and_counts_shared_data_once() -> Result<()> {
    alone("memory_follows_tensors_and_counts_shared_data_once", || {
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
