//! No command replaces a model, or a shard of one.

use serde_json::json;
use tensorite::Tensor;

use crate::Desk;
use crate::models::desk_with;

const MODEL_FILES: [&str; 5] = ["dense.tflite", "m/model.json", "m/w.weights.bin", "m/parts/b.bin", "m/under.another"];

/// `dense.tflite`, `x.npy`, and in `m` a TF.js model with two shards.
fn desk_with_models() -> Desk {
    let desk = desk_with("dense.tflite");
    std::fs::create_dir_all(desk.path("m/parts")).unwrap();
    let model = json!({
        "modelTopology": {"node": [{"name": "w", "op": "Const"}, {"name": "y", "op": "Identity", "input": ["w"]}]},
        "weightsManifest": [{"paths": ["w.weights.bin", "parts/b.bin"], "weights": [{"name": "w", "shape": [2], "dtype": "float32"}]}],
    });
    desk.write("m/model.json", &model.to_string());
    desk.write("m/under.another", &model.to_string());
    desk.write("m/w.weights.bin", "abcA");
    desk.write("m/parts/b.bin", "efgA");
    desk.save("x.npy", Tensor::new([[1f32, 1.0]]));
    desk
}

#[track_caller]
fn assert_refused(desk: &Desk, lines: &[&str]) {
    let contents = || MODEL_FILES.map(|name| std::fs::read(desk.path(name)).ok());
    let before = contents();
    for line in lines {
        desk.fails(1, line, "would replace");
        assert_eq!(contents(), before, "{line}");
    }
}

#[test]
fn a_model_and_its_shards_are_kept_whichever_model_is_read() {
    let desk = desk_with_models();
    let lines = [
        "convert m/model.json m/model.json --dtype float16",
        "run m -o m/model.json",
        "run m -o ./m/parts/../model.json",
        "run m -o m/w.weights.bin",
        "run dense.tflite x.npy -o m/model.json",
        "run dense.tflite x.npy -o m/parts/b.bin",
        "run dense.tflite x.npy -o m/w.json",
        "convert x.npy m/w.json",
        "convert x.npy m/under.another --to npy",
        "convert dense.tflite dense.tflite --to npz",
    ];
    assert_refused(&desk, &lines);
    assert!(!desk.path("m/w.json").exists());
    assert!(desk.load("x.npy").save(desk.path("m/model.json")).is_err());
    std::fs::remove_file(desk.path("m/model.json")).unwrap();
    assert_refused(&desk, &["convert m/under.another m/parts/b.bin"]);
}

#[test]
#[cfg(unix)]
fn so_they_are_through_a_link() {
    let desk = desk_with_models();
    let links =
        [("dense.tflite", "a.npz"), ("m/parts/b.bin", "b.png"), ("m/w.weights.bin", "c.weights.bin"), ("m", "d")];
    for (target, link) in links {
        std::os::unix::fs::symlink(target, desk.path(link)).unwrap();
    }
    let lines =
        ["convert x.npy a.npz", "run dense.tflite x.npy --draw b.png", "convert x.npy c.json", "run m -o d/model.json"];
    assert_refused(&desk, &lines);
}

#[test]
fn other_files_beside_a_model_are_replaced() {
    let desk = desk_with_models();
    for line in ["convert m m/out.json", "run m -o m/out.bin"].repeat(2) {
        desk.run(line);
    }
    desk.run("convert m/out.json m/out.json --dtype float16");
    desk.fails(1, "convert x.npy m/out.weights.bin", "a shard of");
}
