//! Each limit refuses by name what is past it, and can be moved.

use std::time::Duration;

use serde_json::{Value as Json, json};
use tensorite::{DType, ErrorKind, Limits, LoadOptions, Model, Result, Tensor};
use tensorite_backend_cpu::CpuBackend;
use tensorite_cpu::Isa;

use crate::models::path;
use crate::writer::{Tflite, graph, placeholder};

pub fn limited(change: impl FnOnce(&mut Limits)) -> LoadOptions {
    let mut limits = Limits::default();
    change(&mut limits);
    LoadOptions::default().limits(limits)
}

pub fn run_tfjs((json, weights): &(Json, Vec<u8>), options: &LoadOptions) -> Result<()> {
    Model::from_tfjs_with(json.to_string().as_bytes(), weights, options)?.interpreter()?.run()
}

#[track_caller]
pub fn assert_past<T>(outcome: Result<T>, limit: &str) {
    let error = outcome.err().expect("it is past a limit");
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(limit), "{error}");
}

/// A limit of 1 MiB at every level, with the caches of small and of large cores.
fn tight_on_every_processor() -> impl Iterator<Item = LoadOptions> {
    let processors =
        Isa::available().into_iter().flat_map(|isa| [64, 512, 2048].map(|kib| isa.with_l2_bytes(kib << 10)));
    processors.map(|isa| limited(|limits| limits.memory = 1 << 20).backend(CpuBackend(isa)))
}

#[test]
fn each_interpreter_has_its_own_memory_and_outlives_a_refusal() -> Result<()> {
    // Rows of 8 bytes in and 12 out.
    let [fitting, too_large] = [40_000, 60_000].map(|rows| Tensor::ones(&[rows, 2], DType::F32).unwrap());
    for options in tight_on_every_processor() {
        let model = Model::load_with(path("dense"), &options)?;
        let (mut first, mut second) = (model.interpreter()?, model.interpreter()?);
        let kept: Vec<_> = (0..4).map(|_| first.predict(&[&fitting])).collect::<Result<_>>()?;
        assert_past(second.predict(&[&too_large]), "memory limit of 1048576");
        assert_eq!(second.predict(&[&fitting])?, kept[0]);
    }
    Ok(())
}

#[test]
fn any_number_of_shapes_fit_where_one_copy_of_the_weights_does() -> Result<()> {
    for options in tight_on_every_processor() {
        let (fully_connected, mut file) = (9, Tflite::default());
        let (x, weights) = (file.tensor(0, &[1, 256], &[]), file.tensor(0, &[256, 256], &[0; 1 << 18]));
        let y = file.op(fully_connected, &[x, weights], 0);
        let mut interpreter = Model::from_bytes_with(file.finish(&[x], &[y]), &options)?.interpreter()?;
        (1..9).try_for_each(|rows| interpreter.predict(&[&Tensor::ones(&[rows, 256], DType::F32)?]).map(drop))?;
    }
    Ok(())
}

#[test]
fn rank_is_limited_in_files_inputs_and_results() -> Result<()> {
    let options = limited(|limits| limits.rank = 3);
    assert_past(Model::load_with(path("classifier_f32"), &options), "rank 4 is past the limit of 3");
    assert_past(Model::load_with(path("dense"), &options)?.interpreter()?.resize_input(0, &[1; 4]), "limit of 3");
    let reshape = json!({"name": "y", "op": "Reshape", "input": ["x", "shape"]});
    let model = |rank| graph(vec![placeholder(&[1]), reshape.clone()], &[("shape", &vec![1; rank])]);
    run_tfjs(&model(3), &options)?;
    assert_past(run_tfjs(&model(4), &options), "limit of 3");
    run_tfjs(&model(32), &LoadOptions::default())?;
    assert_past(run_tfjs(&model(33), &LoadOptions::default()), "limit of 32");
    Ok(())
}

/// A model whose function `f{n}` calls `f{next(n)}`, or gives its argument back.
fn calling(count: usize, next: impl Fn(usize) -> Option<usize>) -> (Json, Vec<u8>) {
    let call = |to: Option<usize>| match to {
        Some(to) => {
            json!({"name": "y", "op": "PartitionedCall", "input": ["x"], "attr": {"f": {"func": {"name": format!("f{to}")}}}})
        }
        None => json!({"name": "y", "op": "Neg", "input": ["x"]}),
    };
    let function = |index: usize| {
        let signature = json!({"name": format!("f{index}"), "inputArg": [{"name": "x"}], "outputArg": [{"name": "y"}]});
        json!({"signature": signature, "nodeDef": [call(next(index))], "ret": {"y": "y"}})
    };
    let mut model = graph(vec![placeholder(&[1]), call(Some(0))], &[]);
    model.0["modelTopology"]["library"]["function"] = (0..count).map(function).collect();
    model
}

#[test]
fn nesting_is_limited_and_never_outgrows_the_stack() -> Result<()> {
    let chain = calling(200, |index| (index < 199).then_some(index + 1));
    run_tfjs(&chain, &limited(|limits| limits.nesting = 200))?;
    assert_past(run_tfjs(&chain, &LoadOptions::default()), "nest past the limit of 64");
    assert_past(run_tfjs(&chain, &limited(|limits| limits.nesting = 199)), "nest past the limit of 199");
    assert_past(run_tfjs(&calling(1, Some), &limited(|limits| limits.nesting = usize::MAX)), "limit of 256");
    Ok(())
}

#[test]
fn json_depth_is_limited_and_never_outgrows_the_stack() {
    let load = |wrappers: usize, depth: usize| {
        let open = r#"{"class_name": "TimeDistributed", "note": "\"[[", "config": {"layer":"#.repeat(wrappers);
        let layer = format!(r#"{open} {{"class_name": "ReLU"}} {}"#, "}}".repeat(wrappers));
        let text = format!(r#"{{"modelTopology": {{"class_name": "Sequential", "config": [{layer}]}}}}"#);
        Model::from_tfjs_with(text.as_bytes(), &[], &limited(|limits| limits.json_depth = depth))
    };
    for (wrappers, depth) in [(3, 10), (62, 128), (254, 512)] {
        assert_eq!(load(wrappers, depth).unwrap().ops().len(), 2 * wrappers + 1);
        assert_past(load(wrappers, depth - 1), &format!("JSON depth {depth} is past the limit of {}", depth - 1));
    }
    assert_past(load(100_000, usize::MAX), "limit of 512");
}

#[test]
fn each_run_has_its_own_deadline() -> Result<()> {
    let options = limited(|limits| limits.timeout = Some(Duration::from_secs(1)));
    let mut interpreter = Model::load_with(path("countdown"), &options)?.interpreter()?;
    assert_past(interpreter.predict(&[&Tensor::scalar(i64::MAX)?]), "limit of 1 s");
    assert_eq!(interpreter.predict(&[&Tensor::scalar(1i64)?])?, [Tensor::scalar(0i64)?]);
    Ok(())
}
