use serde_json::json;
use tensorite::{DType, Tensor, io};

use crate::Desk;

#[test]
fn convert_is_checked_unless_told_otherwise() {
    let desk = Desk::new();
    desk.save("in.npy", Tensor::new([1.9f32, 300.7, -1.0]));
    desk.fails(1, "convert in.npy out.npy --dtype uint8", "element 1 is 300.7, which uint8 cannot hold");
    assert!(!desk.path("out.npy").exists());
    for (mode, expected) in [("saturate", [1u8, 255, 0]), ("wrap", [1, 44, 255])] {
        desk.run(&format!("convert in.npy out.npy --dtype uint8 --mode {mode}"));
        assert_eq!(desk.load("out.npy"), Tensor::new(expected).unwrap());
    }
    desk.fails(1, "convert in.npy out.npy --dtype bfloat16", "write .safetensors instead");
    desk.fails(2, "convert in.npy out.npy --dtype float33", "float32");
    desk.fails(2, "convert in.npy out.xyz", "--to");
    desk.fails(1, "convert missing.npy out.npy", "missing.npy");
}

#[test]
fn a_float_type_spares_the_integers_of_a_collection_only() {
    let desk = Desk::new();
    let (weights, steps) = (Tensor::new([0.5f32]).unwrap(), Tensor::new([7i64]).unwrap());
    io::save(desk.path("in.safetensors"), [("w", &weights), ("step", &steps)]).unwrap();
    desk.run("convert in.safetensors in.safetensors --dtype bfloat16");
    let types: Vec<_> = io::load(desk.path("in.safetensors")).unwrap().iter().map(|named| named.1.dtype()).collect();
    assert_eq!(types, [DType::BF16, DType::I64]);
    desk.fails(1, "convert in.safetensors one.npy", "--tensor");
    desk.run("convert in.safetensors one.npy --tensor step --dtype float32");
    assert_eq!(desk.load("one.npy"), Tensor::new([7f32]).unwrap());
}

#[test]
fn raw_bytes_take_a_type_and_a_shape() {
    let desk = Desk::new();
    desk.write("in.raw", "abcd");
    desk.fails(1, "convert in.raw out.csv", "--input-dtype");
    desk.fails(1, "convert in.raw out.csv --dtype uint8 --shape 3", "the file has 4");
    desk.run("convert in.raw out.csv --dtype uint8 --shape 2,2");
    assert_eq!(std::fs::read(desk.path("out.csv")).unwrap(), b"97,98\n99,100\n");
}

#[test]
fn inspect_gives_ranges_and_keeps_names_as_text() {
    let desk = Desk::new();
    let (reals, large) = (Tensor::new([1f32, f32::NAN, -3.0]).unwrap(), Tensor::new([u64::MAX]).unwrap());
    io::save(desk.path("in.safetensors"), [("\x1b[2J\"", &reals), ("large", &large)]).unwrap();
    let tensors = &desk.json("inspect in.safetensors")["tensors"];
    let expected =
        json!({"name": "\x1b[2J\"", "dtype": "float32", "shape": [3], "min": -3.0, "max": 1.0, "mean": -1.0, "nan": 1});
    assert_eq!((&tensors[0], &tensors[1]["max"]), (&expected, &json!(u64::MAX)));
    assert!(desk.run("inspect in.safetensors").contains("\\u{1b}[2J\"  float32"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let desk = Desk::new();
    desk.save("in.npy", Tensor::new([1, 2]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("inspect in.npy").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
