//! Prints what models cost while they run: allocations in a steady run, a second interpreter, and idle threads.
//!
//!     cargo run --release -p tensorite --example footprint -- MODEL...

#[allow(dead_code)]
#[path = "../tests/it/heap.rs"]
mod heap;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use heap::{ALLOCATIONS, LIVE};
use tensorite::{Interpreter, InterpreterOptions, Model, Result};

fn started(model: &Model) -> Result<Interpreter> {
    let mut interpreter = Interpreter::new(model, InterpreterOptions::default().threads(2))?;
    (0..3).try_for_each(|_| interpreter.run())?;
    Ok(interpreter)
}

/// The nanoseconds that all threads have run for. Only Linux tells.
fn busy_nanoseconds() -> Result<u64> {
    let mut total = 0;
    for thread in std::fs::read_dir("/proc/self/task")? {
        let statistics = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += statistics.split(' ').next().and_then(|field| field.parse::<u64>().ok()).unwrap_or(0);
    }
    Ok(total)
}

fn main() -> Result<()> {
    println!("{:>12}{:>16}{:>12}{:>12}  model", "allocations", "second adds kB", "tensors kB", "idle CPU");
    for path in std::env::args().skip(1) {
        let model = Model::load(&path)?;
        let mut first = started(&model)?;
        let before = ALLOCATIONS.load(Relaxed);
        first.run()?;
        let allocations = ALLOCATIONS.load(Relaxed) - before;

        let before = LIVE.load(Relaxed);
        let second = started(&model)?;
        let added = LIVE.load(Relaxed).saturating_sub(before) / 1000;
        let bytes =
            |count: usize, dtype: Option<tensorite::DType>| count * dtype.and_then(|dtype| dtype.size()).unwrap_or(0);
        let ends = model.inputs().iter().chain(model.outputs());
        let tensors =
            second.arena_bytes() + ends.map(|end| bytes(end.shape.iter().product(), end.dtype)).sum::<usize>();

        let (settle, pause) = (Duration::from_millis(10), Duration::from_millis(200));
        std::thread::sleep(settle);
        let before = busy_nanoseconds()?;
        std::thread::sleep(pause);
        let idle = 100.0 * (busy_nanoseconds()? - before) as f64 / pause.as_nanos() as f64;
        println!("{allocations:>12}{added:>16}{:>12}{idle:>11.2}%  {path}", tensors / 1000);
    }
    Ok(())
}
