//! Every recorded case must give the recorded answer at every ISA level.

use tensorite_buffer::DType;
use tensorite_cpu::Isa;
use tensorite_graph::{Array, Result, ensure};

use crate::fixtures::{CASES, Case, load, run, start};

fn numbers(array: &Array) -> Vec<f64> {
    let parts = match array.dtype() {
        DType::C64 => array.buffer().reinterpret(DType::F32).unwrap(),
        DType::C128 => array.buffer().reinterpret(DType::F64).unwrap(),
        _ => array.buffer().clone(),
    };
    parts.to_vec().unwrap()
}

/// Floats may differ by a share of the largest value, quantized integers by `steps`, and nothing else at all.
fn compare(got: &Array, want: &Array, steps: Option<f64>) -> Result<()> {
    ensure!(got.ty() == want.ty(), "got {}, expected {}", got.ty(), want.ty());
    let share = match want.dtype() {
        // One unit in the last place.
        DType::BF16 => 1.0 / 128.0,
        DType::F16 => 1.0 / 1024.0,
        dtype if dtype.is_float() || dtype.is_complex() || steps.is_some() => 1e-4,
        _ => {
            ensure!(got.buffer() == want.buffer(), "got {:?}, expected {:?}", got.buffer(), want.buffer());
            return Ok(());
        }
    };
    let (got, want) = (numbers(got), numbers(want));
    let largest = want.iter().filter(|value| value.is_finite()).fold(0.0, |most, value| value.abs().max(most));
    let limit = steps.unwrap_or(share * largest);
    for (index, (got, want)) in got.into_iter().zip(want).enumerate() {
        let agrees = got == want || (got - want).abs() <= limit || (got.is_nan() && want.is_nan());
        ensure!(agrees, "element {index} is {got}, expected {want} within {limit}");
    }
    Ok(())
}

fn check(case: &Case, isa: Isa) -> Result<()> {
    if let Some(text) = &case.error {
        let outcome = load(&case.model).and_then(|program| run(&mut start(program, isa)?, 0, &case.inputs));
        let message = outcome.err().map(|error| error.to_string());
        ensure!(message.as_ref().is_some_and(|message| message.contains(text)), "expected {text:?} in {message:?}");
        return Ok(());
    }
    let program = load(&case.model)?;
    let main = &program.functions[0];
    let is_quantized =
        |slot: usize| main.slots[slot].quantization.is_some() && !main.slots[slot].dtype.is_some_and(DType::is_float);
    let steps: Vec<_> = main.outputs.iter().map(|&slot| is_quantized(slot).then_some(case.steps)).collect();
    let mut session = start(program, isa)?;
    // After a reset, a model with state starts over.
    for (pass, runs) in [&case.runs[..], &case.runs[..1]].into_iter().enumerate() {
        for (turn, expected) in runs.iter().enumerate() {
            let outputs = run(&mut session, 0, &case.inputs)?;
            ensure!(outputs.len() == expected.len(), "got {} outputs, expected {}", outputs.len(), expected.len());
            for (index, (got, want)) in outputs.iter().zip(expected).enumerate() {
                let place = format_args!("run {turn} after {pass} resets, output {index}");
                compare(got, want, steps[index]).map_err(|error| error.within(place))?;
            }
        }
        session.reset()?;
    }
    Ok(())
}

fn check_group(group: &str) {
    let cases: Vec<_> = CASES.iter().filter(|case| case.group == group).collect();
    let failure = |case: &&Case| {
        let levels = if cfg!(feature = "gpu") { vec![Isa::current()] } else { Isa::available() };
        let (isa, error) = levels.into_iter().find_map(|isa| Some((isa, check(case, isa).err()?)))?;
        Some(format!("{} [{}] at {isa:?}: {error}", case.name, case.kind))
    };
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(!cases.is_empty());
    assert!(failures.is_empty(), "{} of {} cases fail:\n{}", failures.len(), cases.len(), failures.join("\n"));
}

macro_rules! groups {
    ($($group:ident)*) => {$(
        #[test]
        fn $group() {
            check_group(stringify!($group));
        }
    )*};
}
groups!(arithmetic movement layers recurrent programs custom genai quantization right_values text_and_poses);
groups!(converted flex_graphs flex_families);
