//! `tensorite bench`.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tensorite::OpProfile;
use tensorite_media::Port;

use crate::args::{BenchArgs, Usage};
use crate::runner::Runner;
use crate::terminal::{self, line, scaled, table};
use crate::{gpu, inputs, memory, random, sources};

/// Enough for any percentile; a model of a microsecond stops early.
const MOST_RUNS: usize = 2_000_000;

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// Billions of operations a second, with a multiply-add as two.
fn giga_ops(multiply_adds: u64, time: Duration) -> f64 {
    2.0 * multiply_adds as f64 / time.as_nanos().max(1) as f64
}

pub fn bench(args: &BenchArgs, out: &mut dyn Write) -> Result<()> {
    let resident = memory::peak();
    let start = Instant::now();
    let mut runner = Runner::load(&args.model, &args.feed, false)?;
    let opening = start.elapsed();
    fill_inputs(&mut runner, args)?;
    let start = Instant::now();
    runner.run()?;
    let first_run = start.elapsed();
    let added = memory::peak().zip(resident).map(|(peak, before)| peak.saturating_sub(before));

    // The watchdog's thread would be timed too, so later runs have only the library's own deadline.
    let interpreter = &mut runner.interpreter;
    let start = Instant::now();
    // The warm-up is a tenth of what is measured.
    let (seconds, runs) = args.runs.map_or((args.seconds, MOST_RUNS), |runs| (Duration::MAX, runs as usize));
    for _ in (0..runs / 10).take_while(|_| start.elapsed() + first_run < seconds / 10) {
        interpreter.run()?;
    }
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || (start.elapsed() < seconds && times.len() < runs) {
        let before = Instant::now();
        interpreter.run()?;
        times.push(before.elapsed());
    }
    times.sort_unstable();
    let (median, p90, best) = (times[times.len() / 2], times[times.len() * 9 / 10], times[0]);
    let profile = args.profile.then(|| profile(&mut runner, times.len().min(25))).transpose()?;

    let interpreter = &runner.interpreter;
    let (work, arena, peak) = (interpreter.multiply_adds(), interpreter.arena_bytes() as u64, memory::peak());
    let [opening_ms, first_ms, median_ms, p90_ms, best_ms] = [opening, first_run, median, p90, best].map(milliseconds);
    if args.json {
        let mut object = json!({
            "median_ms": median_ms, "p90_ms": p90_ms, "min_ms": best_ms, "runs": times.len(),
            "load_ms": opening_ms, "first_run_ms": first_ms, "threads": interpreter.threads(), "isa": interpreter.isa(),
            "multiply_adds": work, "arena_bytes": arena, "peak_memory_bytes": peak, "added_memory_bytes": added,
        });
        if let Some(usage) = interpreter.gpu_usage() {
            gpu::add_json(&mut object, &usage);
        }
        if let Some(profile) = &profile {
            object["profile"] = profile_json(profile);
        }
        return Ok(terminal::json(out, &object)?);
    }
    let peak = peak.map(|peak| format!(", {} at the process's peak", scaled(peak, "B"))).unwrap_or_default();
    let rows = [
        (
            "latency",
            format!("median {median_ms:.3} ms, p90 {p90_ms:.3} ms, best {best_ms:.3} ms in {} runs", times.len()),
        ),
        ("load", format!("{opening_ms:.2} ms, then {first_ms:.2} ms to plan and run once")),
        ("work", format!("{} multiply-adds, {:.1} GOP/s", scaled(work, ""), giga_ops(work, median))),
        ("memory", format!("{} of intermediate tensors{peak}", scaled(arena, "B"))),
        ("threads", format!("{} ({})", interpreter.threads(), interpreter.isa())),
    ];
    table(out, 0, "<<", &rows.map(|(name, value)| vec![name.into(), value]))?;
    interpreter.gpu_usage().map_or(Ok(()), |usage| line(out, gpu::summary(&usage)))?;
    profile.map_or(Ok(()), |profile| print_profile(out, &profile))
}

/// The shape that the flags give each input, if any.
fn asked_shapes(ports: &[Port], args: &BenchArgs) -> Result<Vec<Option<Vec<usize>>>> {
    let (mut shapes, names) = (vec![None; ports.len()], sources::names(ports));
    for (name, shape) in &args.shape {
        let position = match name {
            Some(name) => sources::input_named(ports, name)?,
            None if ports.len() == 1 => 0,
            None => bail!(Usage(format!("--shape needs one of the names {names:?}, as in NAME=1,128"))),
        };
        ensure!(
            shapes[position].replace(shape.clone()).is_none(),
            Usage(format!("input {:?} has two shapes", names[position]))
        );
    }
    Ok(shapes)
}

fn fill_inputs(runner: &mut Runner, args: &BenchArgs) -> Result<()> {
    let (mut random, given) = (fastrand::Rng::with_seed(0), sources::assign(&runner.inputs, &args.feed)?);
    ensure!(
        given.batch.is_none(),
        Usage("bench times one set of inputs, and not a folder or several files for one".into())
    );
    let (shapes, mut size_is_used) = (asked_shapes(&runner.inputs, args)?, false);
    for (position, (source, asked)) in given.sets().flatten().zip(shapes).enumerate() {
        let port = &runner.inputs[position];
        if let Some(source) = &source {
            ensure!(
                asked.is_none(),
                Usage(format!("input {:?} takes its shape from {source}, and not from --shape", port.name))
            );
            let input = inputs::load(port, source, &args.feed)?;
            inputs::feed(runner, position, source, &input, 0)?;
            continue;
        }
        let sized = random::sized(port, args.feed.preparation.size).filter(|_| asked.is_none());
        size_is_used |= sized.is_some();
        let is_open = port.info.shape_signature.iter().flatten().skip(1).any(Option::is_none);
        let shape = asked.or(sized).unwrap_or_else(|| {
            let (name, shape) = (&port.name, &port.info.shape);
            is_open.then(|| {
                terminal::note(format_args!("input {name:?} has open sizes, timed as {shape:?}; --shape sets them"))
            });
            shape.clone()
        });
        runner.interpreter.set_input(position, &random::input(port, &shape, &mut random)?)?;
    }
    sources::check_flags(&args.feed, &given.kinds(&runner.inputs), size_is_used)?;
    if args.feed.preparation.hop.is_some() {
        terminal::note("--hop has no effect: only the first window is timed");
    }
    Ok(())
}

/// Each kernel with its median time over several runs.
fn profile(runner: &mut Runner, rounds: usize) -> Result<Vec<OpProfile>> {
    let mut kernels = runner.interpreter.profile()?;
    let mut times: Vec<_> = kernels.iter().map(|kernel| vec![kernel.time]).collect();
    for _ in 1..rounds {
        // A run that took another path through the model cannot be matched up.
        let round = runner.interpreter.profile()?;
        if round.len() == kernels.len() {
            times.iter_mut().zip(round).for_each(|(times, kernel)| times.push(kernel.time));
        }
    }
    for (kernel, mut times) in kernels.iter_mut().zip(times) {
        times.sort_unstable();
        kernel.time = times[times.len() / 2];
    }
    Ok(kernels)
}

fn total_time(kernels: &[OpProfile]) -> Duration {
    kernels.iter().map(|kernel| kernel.time).sum::<Duration>().max(Duration::from_nanos(1))
}

fn profile_json(kernels: &[OpProfile]) -> Value {
    let total = total_time(kernels);
    let entry = |kernel: &OpProfile| {
        json!({
            "index": kernel.index, "op": kernel.op, "kernel": kernel.kernel, "shape": kernel.shape,
            "ms": milliseconds(kernel.time), "share": kernel.time.div_duration_f64(total),
            "multiply_adds": kernel.multiply_adds, "gops": giga_ops(kernel.multiply_adds, kernel.time),
        })
    };
    kernels.iter().map(entry).collect()
}

/// A row for each kernel, then one for each kind of op.
fn print_profile(out: &mut dyn Write, kernels: &[OpProfile]) -> Result<()> {
    let total = total_time(kernels);
    let figures = |time: Duration, work: u64| {
        let speed = if work == 0 { String::new() } else { format!("{:.1}", giga_ops(work, time)) };
        [format!("{:.4}", milliseconds(time)), format!("{:.1}%", 100.0 * time.div_duration_f64(total)), speed]
    };
    let heading = |names: &[&str]| names.iter().chain(&["ms", "share", "GOP/s"]).map(|&name| name.into()).collect();
    let (mut rows, mut kinds) = (vec![heading(&["#", "op", "kernel", "output"])], std::collections::BTreeMap::new());
    for OpProfile { index, op, kernel, shape, multiply_adds, time, .. } in kernels {
        let names = [index.to_string(), op.clone(), kernel.clone(), format!("{shape:?}")];
        rows.push([&names[..], &figures(*time, *multiply_adds)].concat());
        let (sum, count, work) = kinds.entry(op).or_insert((Duration::ZERO, 0, 0u64));
        (*sum, *count, *work) = (*sum + *time, *count + 1, work.saturating_add(*multiply_adds));
    }
    line(out, "")?;
    table(out, 0, "><<<>>>", &rows)?;
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|&(_, (time, ..))| std::cmp::Reverse(time));
    let mut rows = vec![heading(&["op", "kernels"])];
    rows.extend(
        kinds
            .into_iter()
            .map(|(op, (time, count, work))| [&[op.clone(), count.to_string()][..], &figures(time, work)].concat()),
    );
    line(out, "")?;
    Ok(table(out, 0, "<>>>>", &rows)?)
}
