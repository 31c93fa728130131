//! Several files, standard input, bundles, and the shapes that `bench` takes.

use std::fs::File;

use serde_json::{Value, json};
use tensorite::{Tensor, io};

use crate::Desk;
use crate::models::desk_with;

#[test]
fn several_files_take_turns_and_a_bad_one_stops_none() {
    let desk = desk_with("dense.tflite");
    desk.save("a.npy", Tensor::new([[1f32, 1.0]]));
    desk.write("bad.npz", "junk");
    desk.write("c.csv", "0,0");
    let (out, error) = desk.exits(1, "run dense.tflite a.npy bad.npz c.csv --output results/");
    let lines: Vec<_> = out.lines().map(|line| line.split_whitespace().last().unwrap()).collect();
    assert_eq!(lines, ["a.npy:", "11.5", "bad.npz:", "c.csv:", "0.5"]);
    assert!(error.contains("error: bad.npz") && error.contains("1 of 3 files failed"), "{error}");
    assert_eq!(desk.load("results/c.csv.npz"), Tensor::new([[0.5f32; 3]]).unwrap());

    let file = |line| serde_json::from_str::<Value>(line).unwrap()["file"].clone();
    assert_eq!(
        desk.run("run dense.tflite c.csv a.npy --json").lines().map(file).collect::<Value>(),
        json!(["c.csv", "a.npy"])
    );
    desk.fails(2, "run dense.tflite a.npy c.csv --output out.npz", "FOLDER/");
    desk.fails(1, "run dense.tflite a.npy ./a.npy --output other/", "two inputs have that name");
    desk.save("a.npy.npz", Tensor::new([[2f32, 2.0]]));
    desk.fails(1, "run dense.tflite a.npy a.npy.npz --output .", "it is an input");
    desk.fails(2, "bench dense.tflite a.npy c.csv", "one set of inputs");
}

#[test]
fn several_files_go_to_the_one_input_that_is_left() {
    let desk = Desk::new();
    desk.echo_model(&[("left", &[1]), ("right", &[1])]);
    ["1", "2", "3"].iter().for_each(|number| desk.write(&format!("{number}.csv"), number));
    let values = |line| {
        let outputs = &serde_json::from_str::<Value>(line).unwrap()["outputs"];
        json!([outputs[0]["values"][0], outputs[1]["values"][0]])
    };
    let out = desk.run("run echo.json 2.csv 3.csv left=1.csv --json");
    assert_eq!(out.lines().map(values).collect::<Value>(), json!([[1.0, 2.0], [1.0, 3.0]]));
    desk.fails(1, "run echo.json 1.csv 2.csv 3.csv", "3 inputs were given");
}

impl Desk {
    /// Standard output and standard error, with a file on standard input.
    pub fn piped(&self, file: &str, line: &str) -> [String; 2] {
        let output = self.command(line).stdin(File::open(self.path(file)).unwrap()).output().unwrap();
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    }
}

#[test]
fn standard_input_is_known_by_its_contents() {
    let desk = desk_with("dense.tflite");
    for name in ["x.npy", "x.npz", "x.safetensors", "x.csv", "x.raw"] {
        io::save(desk.path(name), [("x", &Tensor::new([[1f32, 1.0]]).unwrap())]).unwrap();
        for input in ["-", "x=-"] {
            let [out, error] = desk.piped(name, &format!("run dense.tflite {input}"));
            assert!(out.ends_with("3.5 7.5 11.5\n"), "{name}: {out}{error}");
        }
    }
    std::fs::write(desk.path("cut"), &std::fs::read(desk.path("x.npy")).unwrap()[..20]).unwrap();
    assert!(desk.piped("cut", "run dense.tflite -")[1].starts_with("error: standard input: "));
    desk.fails(1, "run dense.tflite -", "standard input is empty");
    desk.fails(2, "run dense.tflite - -", "only once");
}

#[test]
fn a_bundle_lists_its_models_and_a_flag_picks_one() {
    let desk = desk_with("pair.task");
    let models = &desk.json("inspect pair.task")["models"];
    assert_eq!((&models[0]["name"], &models[1]["name"]), (&json!("dense.tflite"), &json!("inner.task/cache.tflite")));
    assert!(desk.run("inspect pair.task").contains("input   features  float32 [?, 2]"));
    assert!(desk.run("run pair.task --part Dense --zeros").ends_with("0.5 0.5 0.5\n"));
    for part in ["cache", "inner.task/cache.tflite"] {
        assert_eq!(desk.json(&format!("inspect pair.task --part {part}"))["inputs"], models[1]["inputs"]);
    }
    desk.run("convert pair.task weights.npz --part dense");
    assert_eq!(io::load(desk.path("weights.npz")).unwrap()[0].0, "weights");
    desk.fails(1, "run pair.task --zeros", "choose one with --part");
    desk.fails(1, "run pair.task --part sparse", "\"sparse\" does not name one of its models");
    desk.fails(1, "inspect pair.task --part dense --dot pair.task", "would replace a model");
    desk.bring("crates/tensorite/tests/models/dense.tflite");
    desk.fails(1, "run dense.tflite --part dense", "no bundle");
}

#[test]
fn bench_takes_a_shape_and_a_count() {
    let desk = desk_with("dense.tflite");
    for shape in ["x=5,2", "5x2"] {
        let facts = desk.json(&format!("bench dense.tflite --shape {shape} --runs 7"));
        assert_eq!((&facts["runs"], &facts["multiply_adds"]), (&json!(7), &json!(30)));
    }
    desk.fails(1, "bench dense.tflite --shape y=5,2", "there is no input \"y\"");
    desk.fails(2, "bench dense.tflite --runs 7 --seconds 1", "cannot be used with");
}

#[test]
fn completions_know_the_flags_and_their_values() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Desk::new().run(&format!("completions {shell}"));
        assert!(["compare", "activation", "letterbox"].iter().all(|word| script.contains(word)), "{shell}");
    }
}
