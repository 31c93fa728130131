//! Small models that ask for vast memory, or for what the kernels must never be given.

use serde_json::{Value as Json, json};
use tensorite::{LoadOptions, Model, Result, Tensor};

use crate::allocation::alone;
use crate::heap::peak_of;
use crate::limits::{assert_past, limited, run_tfjs};
use crate::writer::{Tflite, graph, placeholder};

const LIMIT: usize = 8 << 20;
const MANY: i32 = 1 << 22;

fn node(name: &str, op: &str, inputs: &[&str]) -> Json {
    json!({"name": name, "op": op, "input": inputs})
}

fn with(mut node: Json, attributes: Json) -> Json {
    node["attr"] = attributes;
    node
}

fn conv(inputs: &[&str], dilation: i32) -> Json {
    // The padding is SAME.
    with(
        node("y", "Conv2D", inputs),
        json!({"padding": {"s": "U0FNRQ=="}, "dilations": {"list": {"i": [1, dilation, dilation, 1]}}}),
    )
}

/// An LSTM over so many steps of a batch of this size.
fn unrolled(batch: usize, steps: usize) -> (Json, Vec<u8>) {
    let config = json!({"name": "l", "units": 1, "use_bias": false, "batch_input_shape": [batch, steps, 1]});
    let weights =
        ["l/kernel", "l/recurrent_kernel"].map(|name| json!({"name": name, "dtype": "float32", "shape": [1, 4]}));
    let topology = json!({"class_name": "Sequential", "config": [{"class_name": "LSTM", "config": config}]});
    (json!({"modelTopology": topology, "weightsManifest": [{"paths": [], "weights": weights}]}), vec![0; 32])
}

/// Each takes its memory in a way of its own, mostly outside any tensor.
fn greedy_models() -> Vec<(&'static str, (Json, Vec<u8>))> {
    let (pixel, spread) = (placeholder(&[1; 4]), node("wide", "BroadcastTo", &["x", "n"]));
    let (zeros, list) = (node("z", "Zeros", &["n"]), node("list", "TensorListReserve", &["one", "n"]));
    let last_outputs = (0..100).flat_map(|at| {
        [node(&format!("u{at}"), "Unpack", &["x"]), node(&format!("y{at}"), "Neg", &[&format!("u{at}:65535")])]
    });
    let rows = if usize::BITS == 64 { MANY } else { 32 };
    let sum = node("y", "Sum", &["wide", "axes"]);
    vec![
        ("a constant", graph(vec![zeros.clone()], &[("n", &[MANY])])),
        (
            "a fused tensor",
            graph(vec![placeholder(&[]), spread.clone(), sum], &[("n", &[MANY, rows]), ("axes", &[0, 1])]),
        ),
        ("parts", graph(vec![placeholder(&[MANY as usize, 0]), node("y", "Unpack", &["x"])], &[])),
        ("slots", graph([placeholder(&[1])].into_iter().chain(last_outputs).collect(), &[])),
        ("a list", graph(vec![list, node("y", "TensorListStack", &["list", "one"])], &[("one", &[0]), ("n", &[MANY])])),
        ("a shape", graph(vec![zeros.clone(), node("y", "Zeros", &["z"])], &[("n", &[MANY / 4])])),
        ("keys", graph(vec![zeros.clone(), node("y", "ListDiff", &["z", "z"])], &[("n", &[MANY / 4])])),
        ("samples", graph(vec![pixel.clone(), node("y", "ResizeBilinear", &["x", "n"])], &[("n", &[1, MANY / 2])])),
        (
            "pairs",
            graph(
                vec![placeholder(&[]), spread, node("y", "BatchMatMul", &["wide", "wide"])],
                &[("n", &[MANY / 2, 1, 1])],
            ),
        ),
        ("twiddles", graph(vec![placeholder(&[1]), node("y", "RFFT", &["x", "n"])], &[("n", &[(1 << 19) + 1])])),
        (
            "packed weights",
            graph(
                vec![placeholder(&[1, 1, 1, 1 << 16]), zeros.clone(), conv(&["x", "z"], 1)],
                &[("n", &[3, 1, 1, 1 << 17])],
            ),
        ),
        ("padding", graph(vec![pixel, zeros, conv(&["x", "z"], 1 << 12)], &[("n", &[3, 3, 1, 1])])),
        ("nodes", unrolled(1, 10_000)),
        ("empty steps", unrolled(0, 1 << (usize::BITS * 5 / 8))),
        ("JSON", (json!({"modelTopology": vec![0; 200_000]}), Vec::new())),
    ]
}

#[test]
fn memory_is_refused_before_it_is_taken() -> Result<()> {
    alone("hostile::memory_is_refused_before_it_is_taken", || {
        for (name, model) in greedy_models() {
            let (outcome, peak) = peak_of(|| run_tfjs(&model, &limited(|limits| limits.memory = LIMIT as u64)));
            assert!(outcome.is_err() && peak <= LIMIT, "{name}: {outcome:?} after {peak} bytes");
            assert_past(outcome.map_err(|error| error.within(name)), "memory limit");
        }
        Ok(())
    })
}

#[test]
fn one_output_listed_many_times_is_not_copied_past_the_limit() -> Result<()> {
    let mut file = Tflite::default();
    let x = file.tensor(0, &[LIMIT / 8], &[]);
    let model = Model::from_bytes_with(file.finish(&[x], &[x; 1000]), &limited(|limits| limits.memory = LIMIT as u64))?;
    assert_past(model.interpreter()?.outputs(), "memory limit");
    Ok(())
}

#[test]
fn offsets_through_the_padding_cannot_overflow() {
    let nodes = vec![placeholder(&[1, 1, 1, 64]), node("z", "Zeros", &["n"]), conv(&["x", "z"], (1 << 30) - 1)];
    let limit = if usize::BITS == 64 { "the padded input" } else { "limit on elements" };
    assert_past(run_tfjs(&graph(nodes, &[("n", &[3, 3, 64, 1])]), &LoadOptions::default()), limit);
}

#[test]
fn an_error_quotes_only_the_start_of_a_long_list() {
    let model = graph(vec![placeholder(&[1]), node("y", "Transpose", &["x", "order"])], &[("order", &[7; 100_000])]);
    let message = run_tfjs(&model, &LoadOptions::default()).unwrap_err().to_string();
    assert!(message.contains("Transpose") && message.len() < 20_000, "{} bytes", message.len());
}

#[test]
fn bytes_at_an_odd_offset_can_be_read_as_floats() -> Result<()> {
    const FLOAT: u32 = 0;
    const INT: u32 = 2;
    const BYTE: u32 = 3;
    let ([slice, bitcast, neg], mut file) = ([65, 159, 59], Tflite::default());
    let x = file.tensor(BYTE, &[5], &[]);
    let [start, size] = [1, 4].map(|number| file.tensor(INT, &[1], &[number, 0, 0, 0]));
    let bytes = file.op(slice, &[x, start, size], BYTE);
    let real = file.op(bitcast, &[bytes], FLOAT);
    let y = file.op(neg, &[real], FLOAT);
    let [a, b, c, d] = 1.5f32.to_le_bytes();
    let outputs =
        Model::from_bytes(file.finish(&[x], &[y]))?.interpreter()?.predict(&[&Tensor::new([9, a, b, c, d])?])?;
    assert_eq!(outputs[0].item::<f32>()?, -1.5);
    Ok(())
}
