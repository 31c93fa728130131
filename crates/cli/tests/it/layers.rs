//! `compare` and `inspect --graph`.

use serde_json::{Value, json};
use tensorite::{Model, Tensor};

use crate::Desk;
use crate::models::desk_with;

/// Writes a TF.js model that maps `x` through these ops in turn, each as a name and an op.
fn chain(desk: &Desk, file: &str, steps: &[(&str, &str)]) {
    let attr = json!({"dtype": {"type": "DT_FLOAT"}, "shape": {"shape": {"dim": [{"size": "2"}]}}});
    let mut nodes = vec![json!({"name": "x", "op": "Placeholder", "attr": attr})];
    for (name, op) in steps {
        nodes.push(
            json!({"name": name, "op": op, "input": [nodes.last().unwrap()["name"]], "attr": {"alpha": {"f": 0.25}}}),
        );
    }
    desk.write(file, &json!({"format": "graph-model", "modelTopology": {"node": nodes}}).to_string());
}

#[test]
fn the_layer_that_differs_is_found_with_its_error() {
    let desk = Desk::new();
    chain(&desk, "a.json", &[("one", "Neg"), ("two", "Abs"), ("three", "Square")]);
    chain(&desk, "b.json", &[("first", "Neg"), ("two", "Abs"), ("<b>&", "Relu6"), ("three", "Square")]);
    desk.write("x.csv", "6,8");
    let found = desk.json("compare a.json b.json x.csv --chart out.svg");
    let column =
        |key: &str| found["layers"].as_array().unwrap().iter().map(|layer| layer[key].clone()).collect::<Value>();
    assert_eq!(column("name"), json!(["x", "first", "two", "three"]));
    assert_eq!(column("matched_by"), json!(["name", "place", "name", "name"]));
    assert_eq!(column("max_error"), json!([0.0, 0.0, 0.0, 28.0]));
    let relative = found["first_growth"]["relative_error"].as_f64().unwrap();
    assert!((relative - 28.0 / 36f64.hypot(64.0)).abs() < 1e-12, "{relative}");
    assert_eq!((&found["first_growth"]["op"], &found["only_in_b"]), (&json!("Square"), &json!(1)));
    assert!(
        desk.run("compare a.json b.json x.csv")
            .contains("0.0001, the error first grows at op 3, Square (\"three\"), from 0 to 0.381")
    );
    assert!(
        desk.run("compare a.json b.json x.csv --tolerance 0.5").ends_with("no layer's relative error passes 0.5\n")
    );

    desk.write("small.csv", "1,2");
    assert_eq!(desk.json("compare a.json b.json small.csv")["first_growth"], json!(null));
    assert_eq!(desk.json("compare a.json b.json small.csv x.csv")["layers"][3]["rms_error"], json!(14.0));
    desk.run("compare b.json b.json --chart out.svg");
    let chart = std::fs::read_to_string(desk.path("out.svg")).unwrap();
    assert!(chart.contains("&lt;b&gt;&amp;") && !chart.contains("<b>") && chart.matches("<circle").count() == 5);
    desk.fails(2, "compare a.json b.json --chart out.png", ".svg");
}

#[test]
fn a_float_and_a_quantized_model_get_the_same_real_values() {
    let desk = desk_with("classifier_f32.tflite");
    desk.bring("crates/tensorite/tests/models/classifier_i8.tflite");
    let input = Model::load(desk.path("classifier_i8.tflite")).unwrap().inputs()[0].clone();
    let quantization = input.quantization.unwrap();
    let levels = Tensor::new((0..768).map(|at| at as i8).collect::<Vec<_>>()).unwrap().reshape([1, 16, 16, 3]).unwrap();
    let reals = levels.clone().with_quantization(Some(quantization)).unwrap().dequantize();
    desk.save("levels.npy", Ok(levels));
    desk.save("reals.npy", reals);
    for pair in ["classifier_f32.tflite classifier_i8.tflite", "classifier_i8.tflite classifier_f32.tflite"] {
        for input in [" levels.npy", " reals.npy", ""] {
            let found = desk.json(&format!("compare {pair}{input}"));
            assert_eq!((&found["layers"][0]["max_error"], &found["tolerance"]), (&json!(0.0), &json!(0.05)), "{input}");
            assert!(found["layers"][1]["steps"].is_f64());
        }
    }
}

#[test]
fn the_graph_has_attributes_constants_and_quantization() {
    let desk = desk_with("classifier_i8.tflite");
    let graph = &desk.json("inspect classifier_i8.tflite --graph")["subgraphs"][0];
    let (op, tensor) = (&graph["ops"][0], |index: &Value| &graph["tensors"][index.as_u64().unwrap() as usize]);
    assert_eq!((&op["op"], &op["attributes"]["padding"]), (&json!("CONV_2D"), &json!("SAME")));
    assert_eq!(
        (&tensor(&op["inputs"][0])["shape"], &tensor(&op["inputs"][1])["constant"]),
        (&json!([1, 16, 16, 3]), &json!(true))
    );
    let text = desk.run("inspect classifier_i8.tflite --graph");
    assert!(
        text.contains("0 CONV_2D  padding=SAME stride_w=") && text.contains("int8 [1, 16, 16, 3]  scale "),
        "{text}"
    );

    desk.bring("crates/tensorite/tests/models/detector.tflite");
    assert!(desk.run("inspect detector.tflite --graph").contains(" num_classes="));
    chain(&desk, "a.json", &[("a\"]; \\N", "LeakyRelu")]);
    assert!(
        desk.run("inspect a.json --graph")
            .contains("0 LeakyRelu  alpha=0.25\n      in  %0  float32 [2]  x\n      out %1  float32 [2]")
    );
    desk.run("inspect a.json --dot out.dot");
    let dot = std::fs::read_to_string(desk.path("out.dot")).unwrap();
    assert_eq!(dot, desk.run("inspect a.json --dot -"));
    assert!(dot.contains(r#"label="a\"]; \\N\l""#) && dot.contains("input_0_0 -> op_0_0"), "{dot}");
}
