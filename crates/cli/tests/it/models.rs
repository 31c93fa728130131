use serde_json::{Value, json};
use tensorite::{DType, Tensor, io};

use crate::Desk;

pub fn desk_with(model: &str) -> Desk {
    let desk = Desk::new();
    desk.bring(&format!("crates/tensorite/tests/models/{model}"));
    desk
}

#[test]
fn run_takes_any_tensor_file_and_resizes_the_input() {
    let desk = desk_with("dense.tflite");
    desk.save("x.npy", Tensor::new([[1f64, 1.0]]));
    desk.write("x.csv", "a;b\r\n1;1\r\n0;0\r\n");
    desk.run("run dense.tflite x.npy --threads 1 --output out.npz");
    assert_eq!(desk.load("out.npz"), Tensor::new([[3.5f32, 7.5, 11.5]]).unwrap());
    let output = &desk.json("run dense.tflite x=x.csv --signature serving_default")["outputs"][0];
    assert_eq!((&output["shape"], &output["values"]), (&json!([2, 3]), &json!([3.5, 7.5, 11.5, 0.5, 0.5, 0.5])));
    desk.run("run dense.tflite x.npy --all-tensors --output all.npz");
    let names: Vec<_> = io::load(desk.path("all.npz")).unwrap().into_iter().map(|named| named.0).collect();
    assert_eq!(names, ["y", "features", "logits", "scores"]);
    assert_eq!(io::load(desk.path("all.npz")).unwrap()[0], io::load(desk.path("out.npz")).unwrap()[0]);
}

#[test]
fn mistakes_say_what_to_do() {
    let desk = desk_with("dense.tflite");
    desk.save("x.npy", Tensor::new([[1f32, 1.0]]));
    desk.save("bytes.npy", Tensor::new([[1u8, 1]]));
    desk.write("short.txt", "a\nb\n");
    desk.write("sideways.csv", "1,2,3\n4,5,6\n");
    desk.fails(1, "run dense.tflite", "--zeros");
    desk.fails(1, "run dense.tflite y=x.npy", "there is no input \"y\"");
    desk.fails(1, "run dense.tflite bytes.npy", "--dtype float32");
    desk.fails(1, "run dense.tflite sideways.csv", "rows of 3 values");
    desk.fails(1, "run dense.tflite x.npy --labels short.txt", "has 2 labels, but the model has 3 classes");
    desk.fails(1, "run dense.tflite x.npy --signature other", "serving_default");
    desk.fails(1, "run x.npy x.npy", "x.npy");
    desk.fails(2, "run dense.tflite x.npy --range 1", "-1,1");
    desk.fails(2, "run dense.tflite x.npy --draw out.png", "needs a picture");
}

#[test]
fn the_tensors_of_a_file_go_by_name_or_by_numpys_numbers() {
    let desk = Desk::new();
    desk.echo_model(&[("left", &[1]), ("right", &[1])]);
    let (one, two) = (Tensor::new([1f32]).unwrap(), Tensor::new([2f32]).unwrap());
    let values = |inputs: &str| {
        let outputs = &desk.json(&format!("run echo.json {inputs}"))["outputs"];
        json!([outputs[0]["values"][0], outputs[1]["values"][0]])
    };
    for file in ["in.npz", "in.safetensors"] {
        for (first, second) in [("left", "right"), ("arr_0", "arr_1"), ("arr_0", "right")] {
            io::save(desk.path(file), [(second, &two), (first, &one)]).unwrap();
            assert_eq!(values(file), json!([1.0, 2.0]), "{first}, {second}");
        }
        for (first, second) in [("a", "b"), ("left", "rihgt"), ("arr_0", "arr_2")] {
            io::save(desk.path(file), [(first, &one), (second, &two)]).unwrap();
            let both = format!("has [{first:?}, {second:?}], but the model takes [\"left\", \"right\"]");
            desk.fails(1, &format!("run echo.json {file}"), &both);
        }
        desk.save("right.npy", Ok(two.clone()));
        io::save(desk.path(file), [("lone", &one)]).unwrap();
        assert_eq!(values(&format!("{file} right.npy")), json!([1.0, 2.0]));
    }
}

#[test]
fn no_flag_is_without_effect_in_silence() {
    let desk = desk_with("dense.tflite");
    desk.save("x.npy", Tensor::new([[1f32, 1.0]]));
    desk.save("q.npz", Tensor::new([1i8, 2]));
    for (line, flag) in [
        ("convert q.npz out.npz", "--dequantize"),
        ("convert q.npz out.npz", "--input-dtype uint8"),
        ("convert q.npz out.npz", "--header"),
        ("convert q.npz out.npz", "--mode wrap"),
        ("convert dense.tflite out.npz", "--shape 6"),
        ("inspect dense.tflite", "--shape 6"),
        ("inspect x.npy", "--input-dtype int32"),
        ("run dense.tflite x.npy", "--range -1,1"),
        ("run dense.tflite x.npy", "--size 2x2"),
        ("run dense.tflite x.npy", "--sample-rate 8000"),
        ("run dense.tflite x.npy", "--hop 1"),
        ("run dense.tflite x.npy", "--separator ;"),
        ("bench dense.tflite", "--size 2x2"),
    ] {
        desk.fails(2, &format!("{line} {flag}"), flag.split(' ').next().unwrap());
    }
    assert!(!desk.path("out.npz").exists());
    desk.echo_model(&[("x", &[1])]);
    for (line, flag) in [
        ("convert dense.tflite out.npz", "--dequantize"),
        ("run dense.tflite x.npy", "--quantize"),
        ("run dense.tflite x.npy", "--threshold 0.1"),
        ("run echo.json --zeros", "--top 1"),
    ] {
        desk.fails(0, &format!("{line} {flag}"), &format!("{} has no effect", flag.split(' ').next().unwrap()));
    }
}

#[test]
fn the_flags_that_a_doubtful_table_names_settle_it() {
    let desk = desk_with("dense.tflite");
    desk.write("x.csv", "0,1\n1.0,1.0\n");
    desk.fails(1, "run dense.tflite x.csv", "--header or --no-header");
    assert_eq!(desk.json("run dense.tflite x.csv --header")["outputs"][0]["values"], json!([3.5, 7.5, 11.5]));
    assert_eq!(desk.json("inspect x.csv --no-header")["tensors"][0]["shape"], json!([2, 2]));
    desk.write("x.csv", "depth\n1,5\n2,25\n");
    desk.fails(1, "convert x.csv x.npy", "--separator ';'");
    desk.run("convert x.csv x.npy --separator ;");
    assert_eq!(desk.load("x.npy"), Tensor::new([1.5, 2.25]).unwrap());
}

#[test]
fn floats_for_a_quantized_input_need_a_flag() {
    let desk = desk_with("classifier_i8.tflite");
    let input = tensorite::Model::load(desk.path("classifier_i8.tflite")).unwrap().inputs()[0].clone();
    desk.save("x.npy", Tensor::zeros(&input.shape, DType::F32));
    desk.fails(1, "run classifier_i8.tflite x.npy", "--quantize");
    desk.save("gaps.npy", Tensor::from_buffer(vec![f32::NAN; input.shape.iter().product()].into(), &input.shape));
    desk.fails(1, "run classifier_i8.tflite gaps.npy --quantize", "element 0 is missing");
    desk.run("run classifier_i8.tflite x.npy --quantize --all-tensors --output all.npz");
    let levels = io::TensorFile::open(desk.path("all.npz")).unwrap().get(&input.name).unwrap().load().unwrap();
    assert_eq!(levels.to_vec::<i32>().unwrap()[0], input.quantization.unwrap().zero_points()[0]);
}

#[test]
fn labels_are_printed_best_first() {
    let desk = desk_with("dense.tflite");
    desk.save("x.npy", Tensor::new([[1f32, 1.0]]));
    desk.write("labels.txt", "\u{feff}low\r\nmiddle\r\nhigh\r\n\r\n");
    assert_eq!(desk.run("run dense.tflite x.npy --labels labels.txt --top 2"), "high    11.500\nmiddle   7.500\n");
    std::fs::write(desk.path("labels.txt"), b"caf\xe9\r\nb\r\nc").unwrap();
    assert!(desk.exits(0, "run dense.tflite x.npy --labels labels.txt").1.contains("save it as UTF-8"));
}

#[test]
fn a_bad_file_in_a_folder_does_not_stop_the_rest() {
    let desk = desk_with("dense.tflite");
    std::fs::create_dir_all(desk.path("in/more")).unwrap();
    desk.write("in/a.npy", "junk");
    desk.write("in/.hidden", "junk");
    desk.save("in/more/b.npy", Tensor::new([[1f32, 1.0]]));
    let (out, error) = desk.exits(1, "run dense.tflite in");
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines[0]["error"].as_str().unwrap().contains("a.npy") && error.contains("1 of 2 files failed"));
    assert_eq!(lines[1]["outputs"][0]["max"], 11.5);
}

#[test]
fn detections_are_found_in_any_order_of_outputs() {
    let desk = Desk::new();
    desk.echo_model(&[("a", &[1, 3]), ("b", &[1, 3, 4]), ("c", &[1]), ("d", &[1, 3])]);
    desk.save("a.npy", Tensor::new([[0.25f32, 0.75, 0.9]]));
    desk.save("b.npy", Tensor::new([[[0f32; 4], [0.0, 0.25, 0.5, 1.0], [0.0; 4]]]));
    desk.save("c.npy", Tensor::new([2f32]));
    desk.save("d.npy", Tensor::new([[0f32, 1.0, 0.0]]));
    desk.write("labels.txt", "cat\ndog\n");
    let text = desk.run("run echo.json d=d.npy a.npy b.npy c.npy --labels labels.txt");
    assert_eq!(text, "dog  0.750  x 0.250 to 1.000  y 0.000 to 0.500\n");
}

#[test]
fn bench_and_inspect_count_the_same_work() {
    let desk = desk_with("dense.tflite");
    let (bench, facts) = (desk.json("bench dense.tflite --seconds 0.01 --profile"), desk.json("inspect dense.tflite"));
    assert!(bench["median_ms"].as_f64() > Some(0.0) && bench["median_ms"].as_f64() <= bench["p90_ms"].as_f64());
    assert_eq!([&bench["multiply_adds"], &bench["profile"][0]["multiply_adds"], &facts["multiply_adds"]], [6; 3]);
    assert_eq!(
        (&facts["ops"]["FULLY_CONNECTED"], &facts["inputs"][0]["shape_signature"]),
        (&json!(1), &json!([null, 2]))
    );
    desk.run("convert dense.tflite weights.npz");
    assert!(io::load(desk.path("weights.npz")).unwrap().iter().any(|named| named.1.shape() == [3, 2]));
}

#[test]
fn inspect_names_ops_that_cannot_run() {
    let desk = desk_with("custom.tflite");
    assert!(desk.run("inspect custom.tflite").split_once("ops that cannot run:").unwrap().1.contains("Twice"));
    desk.fails(1, "run custom.tflite --zeros", "Twice");
}

/// Writes `model.json` with a string input for each name, and these further nodes.
fn text_model(desk: &Desk, names: &[&str], others: &[Value]) {
    let attr = json!({"dtype": {"type": "DT_STRING"}, "shape": {"shape": {"dim": [{"size": "-1"}]}}});
    let inputs = names.iter().map(|name| json!({"name": name, "op": "Placeholder", "attr": attr}));
    let nodes: Value = inputs.chain(others.iter().cloned()).collect();
    desk.write("model.json", &json!({"modelTopology": {"node": nodes}}).to_string());
}

#[test]
fn a_text_file_is_one_string_however_it_was_saved() {
    let desk = desk_with("dense.tflite");
    text_model(&desk, &["text"], &[json!({"name": "same", "op": "Identity", "input": ["text"]})]);
    desk.write("plain.rs", "café\nau lait");
    desk.write("marked.txt", "\u{feff}café\r\nau lait");
    let wide: Vec<u8> = "\u{feff}café\r\nau lait".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(desk.path("wide.csv"), wide).unwrap();
    for file in ["plain.rs", "marked.txt", "wide.csv"] {
        assert_eq!(desk.json(&format!("run model.json {file}"))["outputs"][0]["values"], json!(["café\nau lait"]));
    }
    desk.fails(1, "run dense.tflite marked.txt", "takes float32 [1, 2]");
}

#[test]
fn an_output_of_strings_labels_the_scores() {
    let desk = Desk::new();
    let others = [
        json!({"name": "x", "op": "Placeholder"}),
        json!({"name": "scores", "op": "Identity", "input": ["x"]}),
        json!({"name": "classes", "op": "Identity", "input": ["names"]}),
    ];
    text_model(&desk, &["names"], &others);
    desk.save("x.npy", Tensor::new([0.5f32, 2.0]));
    desk.save("names.npy", Tensor::from_strings(["no", "yes"], &[2]));
    assert_eq!(desk.json("run model.json x=x.npy names=names.npy")["classes"][0]["label"], "yes");
}
