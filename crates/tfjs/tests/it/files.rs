//! Finding a model and its shards on disk.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;
use tensorite_graph::ErrorKind;
use tensorite_tfjs::import;

use crate::cases::{run, start};

const VALUES: [f32; 5] = [1.0, -2.5, 3.25, 4.0, 5.5];

fn model(paths: &[&str]) -> String {
    let weights = json!([{"name": "w", "shape": [5], "dtype": "float32"}]);
    json!({"modelTopology": {"node": [{"name": "w", "op": "Const"}]}, "weightsManifest": [{"paths": paths, "weights": weights}]}).to_string()
}

/// A folder with a model whose one weight straddles three shards.
fn folder(file: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(file), model(&["a.bin", "./b.bin", "c.bin"])).unwrap();
    for (name, bytes) in ["a.bin", "b.bin", "c.bin"].iter().zip(VALUES.map(f32::to_le_bytes).as_flattened().chunks(7)) {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn assert_loads(path: &Path) {
    let outputs = run(&mut start(import(path, &Default::default()).unwrap()).unwrap(), &[]).unwrap();
    assert_eq!(outputs[0].buffer().to_vec::<f32>().unwrap(), VALUES);
}

#[track_caller]
fn assert_refused(path: &Path, cause: &str) -> ErrorKind {
    let error = import(path, &Default::default()).err().unwrap();
    assert!(error.to_string().contains(cause) && error.to_string().contains(path.to_str().unwrap()), "{error}");
    error.kind()
}

#[test]
fn loads_by_file_or_folder_under_any_name() {
    for name in ["model.json", "Face Mesh.JSON"] {
        let folder = folder(name);
        fs::write(folder.path().join("package.json"), "{}").unwrap();
        assert_loads(folder.path());
        assert_loads(&folder.path().join(name));
    }
}

#[test]
fn takes_a_byte_order_mark() {
    let folder = folder("model.json");
    let path = folder.path().join("model.json");
    fs::write(&path, format!("\u{feff}{}\r\n", fs::read_to_string(&path).unwrap())).unwrap();
    assert_loads(&path);
}

#[test]
fn a_folder_must_have_one_model() {
    assert_refused(TempDir::new().unwrap().path(), "has no model.json");
    let folder = folder("one.json");
    fs::write(folder.path().join("two.json"), model(&[])).unwrap();
    assert_refused(folder.path(), r#"2 models, such as "one.json" and "two.json""#);
}

#[test]
fn names_a_missing_or_short_shard() {
    for name in ["a.bin", "b.bin", "c.bin"] {
        let folder = folder("model.json");
        fs::write(folder.path().join(name), [0; 2]).unwrap();
        assert_refused(folder.path(), &format!("{name}\" is too short, at 2 bytes"));
        fs::write(folder.path().join(name), "version https://git-lfs.github.com/spec/v1\n").unwrap();
        assert_refused(folder.path(), &format!("{name}\": it is a Git LFS pointer"));
        fs::remove_file(folder.path().join(name)).unwrap();
        assert_eq!(assert_refused(folder.path(), name), ErrorKind::Io);
    }
}

#[test]
fn refuses_shards_outside_the_folder() {
    let outer = TempDir::new().unwrap();
    let (inner, outside) = (outer.path().join("model"), outer.path().join("outside.bin"));
    fs::create_dir(&inner).unwrap();
    fs::write(&outside, [0; 20]).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, inner.join("link.bin")).unwrap();
    let paths =
        ["../outside.bin", "..\\outside.bin", "a/../../outside.bin", outside.to_str().unwrap(), "file://outside.bin"];
    for path in paths.into_iter().chain(cfg!(unix).then_some("link.bin")) {
        fs::write(inner.join("model.json"), model(&[path])).unwrap();
        assert_refused(&inner, "leaves the model's folder");
    }
}

#[cfg(unix)]
#[test]
fn follows_a_folder_of_links_into_one_store() {
    let (store, links) = (folder("model.json"), TempDir::new().unwrap());
    for name in ["model.json", "a.bin", "b.bin", "c.bin"] {
        std::os::unix::fs::symlink(store.path().join(name), links.path().join(name)).unwrap();
    }
    assert_loads(links.path());
}

#[test]
fn says_what_a_wrong_file_is() {
    let folder = folder("model.json");
    let whole = model(&["a.bin"]);
    for (text, cause) in [
        ("", "empty"),
        ("<!DOCTYPE html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (&whole[..40], "ends too soon"),
        ("{\"name\": 1}", "no \"modelTopology\""),
        (&"[".repeat(100_000), "JSON depth 100000"),
        (&model(&["a.bin", "./a.bin"]), "lists it twice"),
        (&whole.replace("float32", "float128"), "weight \"w\": \"float128\" is not a type"),
        (&whole.replace("[5]", if usize::BITS == 64 { "[1000000,1000000]" } else { "[10000,10000]" }), "is too short"),
        (
            &whole.replace("\"float32\"", r#""int32","quantization":{"dtype":"float16"}"#),
            "int32 cannot be quantized to float16",
        ),
    ] {
        fs::write(folder.path().join("model.json"), text).unwrap();
        assert_refused(folder.path(), cause);
    }
}
