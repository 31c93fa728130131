//! Inputs, outputs, errors, and ops whose answers no peer can record.

use serde_json::{Value as Json, json};
use tensorite_buffer::{Buffer, DType};
use tensorite_graph::{Array, ErrorKind, Program, Result};

use crate::cases::{run, start};

pub const TESTED_WITHOUT_A_PEER: &str = "PlaceholderWithDefault NoOp Assert RandomWidth RandomHeight";

fn import(model: &Json, weights: &[u8]) -> Result<Program> {
    tensorite_tfjs::import_from_memory(model.to_string().as_bytes(), weights, &Default::default())
}

fn graph(nodes: Json) -> Json {
    json!({"modelTopology": {"node": nodes}})
}

fn sequential(layers: Json) -> Json {
    json!({"modelTopology": {"class_name": "Sequential", "config": {"layers": layers}}})
}

fn input(name: &str) -> Json {
    json!({"name": name, "op": "Placeholder"})
}

fn vector<T: tensorite_buffer::Element>(values: &[T]) -> Array {
    Array::from_vec(values.to_vec(), &[values.len()]).unwrap()
}

fn names(program: &Program, slots: &[usize]) -> Vec<String> {
    slots.iter().map(|&slot| program.functions[0].slots[slot].name.clone()).collect()
}

/// The first error in importing and running `model` on one vector.
fn failure(model: &Json) -> String {
    import(model, &[])
        .and_then(start)
        .and_then(|mut session| run(&mut session, &[vector(&[1f32, 2.0])]))
        .unwrap_err()
        .to_string()
}

#[test]
fn the_signature_orders_inputs_and_outputs() {
    let shape = json!({"shape": {"dim": [{"size": "-1"}, {"size": 3}]}});
    let mut model = graph(json!([
        input("a"),
        {"name": "b", "op": "PlaceholderWithDefault", "input": ["a"], "attr": {"dtype": {"type": "DT_INT64"}, "shape": shape}},
        {"name": "sum", "op": "Add", "input": ["a", "b"]},
        {"name": "7", "op": "Identity", "input": ["a"]},
        {"name": "unused", "op": "NoSuchOp", "input": ["a"]},
    ]));
    let program = import(&model, &[]).unwrap();
    assert_eq!(names(&program, &program.functions[0].outputs), ["7", "sum", "unused"]);

    model["userDefinedMetadata"] = json!({"signature": {
        "inputs": {"second": {"name": "b:0"}, "first": {"name": "a:0"}, "pruned": {"name": "gone:0"}},
        "outputs": {"total": {"name": "sum:0"}, "same": {"name": "7:0"}},
    }});
    let program = import(&model, &[]).unwrap();
    let main = &program.functions[0];
    assert_eq!(names(&program, &main.inputs), ["b", "a"]);
    assert_eq!(names(&program, &main.outputs), ["sum", "7"]);
    assert_eq!(program.signatures[0].outputs[0], ("total".into(), main.outputs[0]));
    let slot = &main.slots[main.inputs[0]];
    assert_eq!(
        (slot.dtype, &slot.shape[..], slot.shape_signature.clone()),
        (Some(DType::I32), &[1, 3][..], Some(vec![None, Some(3)]))
    );
    assert!(program.unsupported.is_empty());
}

#[test]
fn the_initializer_supplies_tables_by_resource_id() {
    let mut model = graph(json!([
        input("key"),
        input("handle"),
        {"name": "found", "op": "LookupTableFindV2", "input": ["handle", "key", "missing"]},
        {"name": "missing", "op": "Const"},
    ]));
    model["signature"] = json!({"inputs": {"k": {"name": "key"}, "h": {"name": "handle", "resourceId": 4}}, "outputs": {"y": {"name": "found"}}});
    model["modelInitializer"] = json!({"node": [
        {"name": "table", "op": "HashTableV2"},
        {"name": "keys", "op": "Const"},
        {"name": "values", "op": "Const"},
        {"name": "fill", "op": "LookupTableImportV2", "input": ["table", "keys", "values"]},
    ]});
    model["initializerSignature"] = json!({"outputs": {"t": {"name": "table", "resourceId": 4}}});
    let weight = |name, shape: &[usize]| json!({"name": name, "shape": shape, "dtype": "int32"});
    model["weightsManifest"] =
        json!([{"weights": [weight("missing", &[]), weight("keys", &[2]), weight("values", &[2])]}]);
    let program = import(&model, Buffer::from_vec(vec![-1, 5, 6, 50, 60]).as_bytes()).unwrap();
    assert_eq!(names(&program, &program.functions[0].inputs), ["key"]);
    let outputs = run(&mut start(program).unwrap(), &[vector(&[6, 7, 5])]).unwrap();
    assert_eq!(outputs[0].buffer().to_vec::<i32>().unwrap(), [60, -1, 50]);
}

#[test]
fn picking_strings_replaces_broken_characters_as_in_tfjs() {
    let strings = |items: &[&[u8]]| Array::new(Buffer::from_strings(items).unwrap(), &[items.len()]).unwrap();
    let text = json!({"name": "text", "op": "Placeholder", "attr": {"dtype": {"type": "DT_STRING"}}});
    let model = graph(json!([text, input("at"), {"name": "picked", "op": "Gather", "input": ["text", "at"]}]));
    let inputs = [strings(&[b"f \xc3", "é".as_bytes()]), vector(&[1f32, 0.0])];
    let outputs = run(&mut start(import(&model, &[]).unwrap()).unwrap(), &inputs).unwrap();
    assert_eq!(outputs[0].buffer().strings().unwrap().collect::<Vec<_>>(), ["é", "f \u{fffd}"].map(str::as_bytes));
}

#[test]
fn ops_without_results_are_not_outputs() {
    let nodes = ["NoOp", "Assert", "TensorArrayCloseV3", "Neg"].map(|op| json!({"name": op, "op": op, "input": ["x"]}));
    let program = import(&graph([&[input("x")], &nodes[..]].concat().into()), &[]).unwrap();
    assert_eq!(names(&program, &program.functions[0].outputs), ["Neg"]);
}

#[test]
fn random_layers_do_nothing_at_inference() {
    let model = sequential(
        ["RandomWidth", "RandomHeight"].map(|class| json!({"class_name": class, "config": {"factor": 0.5}})).into(),
    );
    let x = Array::from_vec(vec![1f32, 2.0, 3.0, 4.0], &[1, 2, 2, 1]).unwrap();
    let outputs = run(&mut start(import(&model, &[]).unwrap()).unwrap(), std::slice::from_ref(&x)).unwrap();
    assert_eq!(crate::cases::difference(&outputs, &[x]), None);
}

#[test]
fn random_ops_have_their_distributions() {
    let (count, logits) =
        (vector(&[4000]), Array::from_vec(vec![0f32, f32::NEG_INFINITY, 3f32.ln()], &[1, 3]).unwrap());
    for (op, operands, range, mean, deviation) in [
        ("RandomUniform", vec![count.clone()], 0.0..1.0, 0.5, 0.289),
        ("RandomUniformInt", vec![count.clone(), vector(&[2]), vector(&[5])], 2.0..5.0, 3.0, 0.816),
        ("RandomStandardNormal", vec![count.clone()], -6.0..6.0, 0.0, 1.0),
        ("TruncatedNormal", vec![count.clone()], -2.0..2.0, 0.0, 0.88),
        ("Multinomial", vec![logits, count.clone()], 0.0..3.0, 1.5, 0.866),
    ] {
        let names = &["a", "b", "c"][..operands.len()];
        let node = json!({"name": "y", "op": op, "input": names, "attr": {"seed": {"i": "3"}}});
        let mut session =
            start(import(&graph(names.iter().map(|name| input(name)).chain([node]).collect()), &[]).unwrap()).unwrap();
        let draw = |session: &mut _| run(session, &operands).unwrap()[0].buffer().to_vec::<f64>().unwrap();
        let values = draw(&mut session);
        let average = |term: &dyn Fn(f64) -> f64| values.iter().map(|&value| term(value)).sum::<f64>() / 4000.0;
        assert!(values.iter().all(|value| range.contains(value)), "{op}");
        assert!((average(&|value| value) - mean).abs() < 0.05, "{op}");
        assert!((average(&|value| (value - mean).powi(2)).sqrt() - deviation).abs() < 0.05, "{op}");
        assert_ne!(draw(&mut session), values, "{op}");
        session.reset().unwrap();
        assert_eq!(draw(&mut session), values, "{op}");
    }
}

#[test]
fn unknown_ops_and_layers_load_but_do_not_run() {
    let nodes = json!([input("x"), {"name": "a", "op": "Foo", "input": ["x"]}, {"name": "b", "op": "Bar\u{1b}", "input": ["a"]}]);
    let layers = json!([{"class_name": "Foo", "config": {}}, {"class_name": "Activation", "config": {"activation": "Bar\u{1b}"}}]);
    for model in [graph(nodes), sequential(layers)] {
        let error = start(import(&model, &[]).unwrap()).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains("Foo") && error.to_string().contains(r"Bar\u{1b}"), "{error}");
    }
}

#[test]
fn errors_name_the_node_or_layer() {
    let node = |op: &str, inputs: &[&str]| graph(json!([input("x"), {"name": "y", "op": op, "input": inputs}]));
    let mut cycle = node("Add", &["x", "y"]);
    cycle["signature"] = json!({"outputs": {"y": {"name": "y"}}});
    let mut call = node("While", &["x"]);
    call["modelTopology"]["node"][1]["attr"] = json!({"cond": {"func": {"name": "test"}}});
    let layer = |class: &str| sequential(json!([{"class_name": class, "config": {"name": "first", "n": -2}}]));
    let looped = json!({"modelTopology": {"class_name": "Functional", "config": {
        "layers": [{"class_name": "Add", "name": "sum", "inbound_nodes": [[["sum", 0, 0, {}]]]}],
        "output_layers": [["sum", 0, 0]],
    }}});
    for (model, message) in [
        (node("Neg", &["z"]), r#"node "y": there is no node named "z""#),
        (node("Add", &["x"]), r#"(Add, output "y"): it needs at least 2 inputs"#),
        (node("Const", &[]), r#"constant "y" is not among the weights"#),
        (node("TensorListLength", &["x"]), "expected a tensor list"),
        (cycle, r#"node "y" depends on itself"#),
        (call, r#"function "test" is not in the graph's library"#),
        (layer("Dense"), r#"layer "first": its weight "kernel" is not in the manifest"#),
        (layer("RepeatVector"), r#"(RepeatVector, output "first"): n must be"#),
        (looped, r#"layer "sum" depends on itself"#),
    ] {
        assert!(failure(&model).contains(message), "{}", failure(&model));
    }
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    let name = |index: usize| format!("n{index}");
    let nodes = (1..=10_000).map(|index| json!({"name": name(index), "op": "Neg", "input": [name(index - 1)]}));
    let chain = graph(nodes.chain([input("n0")]).collect());
    let layers = (1..=10_000).map(
        |index| json!({"class_name": "Dropout", "name": name(index), "inbound_nodes": [[[name(index - 1), 0, 0]]]}),
    );
    let layers: Json = layers.chain([json!({"class_name": "InputLayer", "name": "n0"})]).collect();
    let config = json!({"layers": layers, "input_layers": ["n0", 0, 0], "output_layers": ["n10000", 0, 0]});
    for model in [chain, json!({"modelTopology": {"class_name": "Functional", "config": config}})] {
        assert_eq!(import(&model, &[]).unwrap().functions[0].steps.len(), 10_000);
    }
}

#[test]
fn a_merge_does_not_wait_for_the_branch_not_taken() {
    let model = graph(json!([
        input("x"),
        {"name": "test", "op": "Equal", "input": ["x", "x"]},
        {"name": "fork", "op": "Switch", "input": ["x", "test"]},
        {"name": "complaint", "op": "Neg", "input": ["fork"]},
        {"name": "passed", "op": "Merge", "input": ["fork:1", "fork", "^complaint"]},
        {"name": "y", "op": "Square", "input": ["x", "^passed"]},
    ]));
    let outputs = run(&mut start(import(&model, &[]).unwrap()).unwrap(), &[vector(&[3f32])]).unwrap();
    assert_eq!(outputs[0].buffer().to_vec::<f32>().unwrap(), [9.0]);
}

#[test]
fn a_function_that_cannot_run_is_named() {
    let model = json!({"modelTopology": {"class_name": "Functional", "config": {
        "layers": [
            {"class_name": "InputLayer", "name": "x", "config": {}},
            {"class_name": "TFOpLambda", "name": "y", "config": {"function": "linalg.det"}, "inbound_nodes": [["x", 0, 0, {}]]},
        ],
        "input_layers": [["x", 0, 0]],
        "output_layers": [["y", 0, 0]],
    }}});
    assert!(failure(&model).contains("TFOpLambda \"linalg.det\" (a function that is not supported)"));
}
