//! What the importer does with a model as a whole.

use std::sync::Arc;

use tensorite_buffer::Buffer;
use tensorite_cpu::Isa;
use tensorite_graph::{Array, Recipe};
use tensorite_tflite::{CustomUse, Options, import};

use crate::fixtures::{load, named, run, start};

#[test]
fn weights_share_the_files_memory() {
    for name in ["CONV_2D", "FULLY_CONNECTED trailing weights"] {
        let file = Buffer::from_vec(named(name).model.clone());
        let program = import(file.clone(), &Options::default()).unwrap();
        let constants = program.functions[0].slots.iter().filter_map(|slot| slot.constant.as_ref()?.known());
        assert_eq!(constants.filter(|array| array.buffer().shares_memory(&file)).count(), 2);
    }
}

#[test]
fn all_unknown_ops_are_listed_at_once() {
    let program = load(&named("every unknown op is named").model).unwrap();
    let names: Vec<_> = program.unsupported.iter().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(names, ["Mine", "STABLEHLO_SORT"]);
}

#[test]
fn a_users_op_gets_its_options_and_replaces_ours() {
    let case = named("AudioSpectrogram");
    let mut options = Options::default();
    let make = |custom: CustomUse<'_>| {
        assert!(custom.options.windows(11).any(|key| key == b"window_size"));
        Ok(Arc::new(|b: &dyn tensorite_graph::Builder, inputs: &[_]| Ok(vec![b.neg(&inputs[0])?])) as Recipe)
    };
    options.custom_ops.insert("AudioSpectrogram".into(), Arc::new(make));
    let program = import(Buffer::from_vec(case.model.clone()), &options).unwrap();
    let outputs = run(&mut start(program, Isa::PORTABLE).unwrap(), 0, &case.inputs).unwrap();
    let negated: Vec<f32> = case.inputs[0].buffer().to_vec::<f32>().unwrap().iter().map(|value| -value).collect();
    assert_eq!(outputs[0].buffer().to_vec::<f32>().unwrap(), negated);
}

#[test]
fn only_simple_variables_become_carried_slots() {
    let carried = |name| load(&named(name).model).unwrap().functions[0].carried.len();
    assert_eq!(carried("variable"), 1);
    assert_eq!(carried("variable with a computed start"), 0);
}

#[test]
fn signatures_share_variables() {
    let program = load(&named("signatures").model).unwrap();
    let signature = |name| program.signatures.iter().find(|signature| signature.name == name).unwrap().clone();
    let (deposit, report) = (signature("deposit"), signature("report"));
    assert_eq!((deposit.inputs[0].0.as_str(), report.outputs[0].0.as_str()), ("amount", "scaled"));
    let mut session = start(program, Isa::PORTABLE).unwrap();
    let mut call =
        |function, value: f32| run(&mut session, function, &[Array::from_vec(vec![value], &[1]).unwrap()]).unwrap();
    call(deposit.function, 2.0);
    call(deposit.function, 3.0);
    assert_eq!(call(report.function, 10.0)[0].buffer().to_vec::<f32>().unwrap(), [60.0]);
}

fn example() -> Vec<u8> {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/shapes.tflite")).unwrap()
}

#[test]
fn metadata_gives_labels_and_normalization() {
    let metadata = load(&example()).unwrap().metadata;
    assert_eq!(metadata.name.as_deref(), Some("Shapes"));
    assert_eq!((&metadata.inputs[0].mean[..], &metadata.inputs[0].std[..]), (&[127.5][..], &[127.5][..]));
    assert_eq!(metadata.outputs[0].labels, ["circle", "triangle", "square", "star", "cross", "ring"]);
}

#[test]
fn a_model_loads_without_its_archive() {
    let model = example();
    let archive = model.windows(4).rposition(|magic| magic == b"PK\x03\x04").unwrap();
    let metadata = load(&model[..archive]).unwrap().metadata;
    assert_eq!((metadata.inputs[0].mean.len(), metadata.outputs[0].labels.len()), (1, 0));
}
