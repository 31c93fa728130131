//! Wrong files, limits, and a system that runs short.

use serde_json::json;
use tensorite::{DType, Tensor, io};

use crate::Desk;
use crate::models::desk_with;

#[test]
fn what_is_not_a_model_is_named_whatever_its_extension() {
    let desk = desk_with("classifier_f32.tflite");
    desk.echo_model(&[("x", &[1])]);
    let [flat, text] = ["classifier_f32.tflite", "echo.json"].map(|name| std::fs::read(desk.path(name)).unwrap());
    let files: [(&[u8], &str); 9] = [
        (b"", "download"),
        (&flat[..flat.len() / 2], "download"),
        (&text[..text.len() / 2], "download"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "git lfs pull"),
        (b"\n<!DOCTYPE html>\n<html>", "download the raw file"),
        (b"\xef\xbb\xbf<!DOCTYPE html>\n<html>", "download the raw file"),
        (b"\x08\x07\x12\x07pytorch\x1a\x031.9", "ONNX model; convert it"),
        (b"\x89HDF\r\n\x1a\n", "Keras HDF5 model; convert it"),
        (b"PK\x03\x04\x14\0\0\0\0\0", ".keras"),
    ];
    for (bytes, advice) in files {
        for name in ["model.tflite", "model.json", "model.onnx"] {
            std::fs::write(desk.path(name), bytes).unwrap();
            desk.fails(1, &format!("run {name} --zeros"), advice);
        }
        desk.fails(1, "inspect model.tflite", advice);
    }
}

#[test]
fn an_edge_tpu_model_and_an_nchw_input_say_what_to_do() {
    let desk = desk_with("classifier_f32.tflite");
    desk.save("x.npy", Tensor::zeros(&[1, 3, 16, 16], DType::F32));
    desk.fails(1, "run classifier_f32.tflite x.npy", "transpose it by [0, 2, 3, 1]");
    desk.bring("crates/tensorite/tests/models/edge_tpu.tflite");
    desk.fails(1, "run edge_tpu.tflite --zeros", "compiled for the Edge TPU; use the file from before that step");
}

#[test]
fn a_model_json_may_be_saved_as_windows_does() {
    let desk = Desk::new();
    desk.echo_model(&[("x", &[1])]);
    let (text, expected) =
        (std::fs::read_to_string(desk.path("echo.json")).unwrap(), desk.run("run echo.json --zeros"));
    let marked = format!("\u{feff}\r\n{text}\r\n");
    for bytes in [marked.clone().into_bytes(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(desk.path("echo.json"), bytes).unwrap();
        assert_eq!(desk.run("run echo.json --zeros"), expected);
    }
}

#[test]
fn names_from_a_model_stay_text_and_stay_inside_an_archive() {
    let (desk, name) = (Desk::new(), "../\x1b[2J\",\"x");
    desk.echo_model(&[(name, &[1])]);
    for line in ["run echo.json --zeros --all-tensors -o out.npz", "inspect echo.json", "inspect out.npz"] {
        assert!(!desk.run(line).contains('\x1b'), "{line}");
    }
    assert!(!desk.exits(1, "run echo.json").1.contains('\x1b'));
    assert_eq!(desk.json("inspect echo.json")["inputs"][0]["name"], name);
    assert_eq!(io::load(desk.path("out.npz")).unwrap()[0].0, "_/_[2J\",\"x_out");
}

#[test]
fn each_limit_has_a_flag_and_a_variable_that_its_refusal_names() {
    let desk = desk_with("countdown.tflite");
    desk.echo_model(&[("x", &[1, 1000, 1000])]);
    desk.save("endless.npy", Tensor::scalar(i64::MAX));
    desk.run("run echo.json --zeros --max-memory 1G");
    for (line, flag) in [
        ("run echo.json --zeros", "--max-memory 1.5MiB"),
        ("bench echo.json", "--max-rank 2"),
        ("convert echo.json out.npz", "--max-json-depth 3"),
        ("run countdown.tflite endless.npy", "--max-nesting 0"),
        ("run countdown.tflite endless.npy", "--timeout 0.1"),
    ] {
        let (name, value) = flag.split_once(' ').unwrap();
        desk.fails(1, &format!("{line} {flag}"), name);
        let variable = format!("TENSORITE{}", name[1..].replace('-', "_").to_uppercase());
        for (value, status) in [(value, 1), ("lots", 2)] {
            let output = desk.command(line).env(&variable, value).output().unwrap();
            let error = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(status) && error.contains(&variable), "{variable}={value}: {error}");
        }
    }
    let mut overridden = desk.command("run echo.json --zeros --max-memory 1G");
    assert!(
        overridden.env("TENSORITE_MAX_MEMORY", "1K").env("TENSORITE_TIMEOUT", "").output().unwrap().status.success()
    );
    desk.fails(2, "inspect echo.json --max-decompressed lots", "512M");
}

#[test]
fn the_timeout_stops_even_one_vast_op() {
    let desk = Desk::new();
    desk.echo_model(&[("x", &[1, 3000, 3000, 1])]);
    let mut model: serde_json::Value = serde_json::from_slice(&std::fs::read(desk.path("echo.json")).unwrap()).unwrap();
    // Windows of the whole image, with SAME padding.
    let attr = json!({"ksize": {"list": {"i": [1, 3000, 3000, 1]}}, "padding": {"s": "U0FNRQ=="}});
    model["modelTopology"]["node"][1] = json!({"name": "y", "op": "MaxPool", "input": ["x"], "attr": attr});
    desk.write("vast.json", &model.to_string());
    desk.fails(1, "run vast.json --zeros --threads 1 --timeout 0.2", "--timeout");
}

/// The exit status and the errors of a command that a shell runs after `setup`.
#[cfg(target_os = "linux")]
fn after(desk: &Desk, setup: &str, line: &str) -> (Option<i32>, String) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$@\" {line}"), "sh"]).args(crate::program());
    let output = shell.current_dir(desk.path("")).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
#[cfg(target_os = "linux")]
fn a_capped_address_space_gives_a_refusal_and_no_abort() {
    if crate::program().len() > 1 {
        return eprintln!("skipped: the emulator itself needs more address space than the cap");
    }
    let desk = Desk::new();
    // Tensors that do not fit; and ones that do, but leave no room for the report.
    for count in [200_000_000, 12_000_000] {
        desk.echo_model(&[("x", &[count])]);
        let (status, error) = after(&desk, "ulimit -v 300000", "run echo.json --zeros --threads 1");
        assert!(status == Some(1) && error.contains("out of memory"), "{status:?}: {error}");
    }
    desk.write("list.json", &format!("{{\"modelTopology\": [{}0]}}", "0,".repeat(5_000_000)));
    let (status, error) = after(&desk, "ulimit -v 300000", "inspect list.json");
    assert!(status == Some(1) && error.contains("out of memory"), "{status:?}: {error}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_a_kill_leaves_the_old_file_whole() {
    let (desk, old) = (Desk::new(), Tensor::new([1f32, 2.0]).unwrap());
    desk.save("in.npy", Tensor::ones(&[100_000], DType::F32));
    for name in ["out.npy", "out.npz", "out.safetensors", "out.json"] {
        old.save(desk.path(name)).unwrap();
        let (line, files) = (format!("convert in.npy {name}"), || desk.path("").read_dir().unwrap().count());
        // A write past the cap on file size fails if its signal is ignored, and otherwise kills.
        let (before, (status, error)) = (files(), after(&desk, "ulimit -f 8; trap '' XFSZ", &line));
        assert!(status == Some(1) && error.contains(&format!("cannot write {name}")), "{status:?}: {error}");
        assert_eq!((files(), &desk.load(name)), (before, &old));
        assert_eq!(after(&desk, "ulimit -c 0; ulimit -f 8", &line).0, None);
        assert_eq!(desk.load(name), old);
    }
}
