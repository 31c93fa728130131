//! How time and memory grow with the size of a graph or a file: `cargo run --release --example scaling`.

#[allow(dead_code)]
#[path = "../tests/it/heap.rs"]
mod heap;
#[path = "../tests/it/writer.rs"]
mod writer;

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use tensorite::{DType, Interpreter, InterpreterOptions, Model, Result, Tensor, io};

const ROUNDS: usize = 5;
const WIDTH: usize = 16;

/// What is timed.
type Work = Box<dyn Fn() -> Result<()>>;
/// Makes the work of a given size, perhaps with files in a folder.
type Case = fn(usize, &Path) -> Result<Work>;

const CASES: [(&str, Case); 9] = [
    (".tflite, a chain of n layers", |n, _| Ok(tflite(n, false))),
    (".tflite, n layers alive at once", |n, _| Ok(tflite(n, true))),
    ("TF.js graph, a chain of n nodes", |n, _| Ok(tfjs_graph(n))),
    ("TF.js layers, a chain of n layers", |n, _| Ok(tfjs_layers(n))),
    (".npz of n tensors", |n, folder| file(&folder.join(format!("{n}.npz")), n, 1)),
    (".safetensors of n tensors", |n, folder| file(&folder.join(format!("{n}.safetensors")), n, 1)),
    // Smaller tensors would reuse freed memory, which is neither counted nor faulted in.
    (".npy of 1,100 n rows", |n, folder| file(&folder.join(format!("{n}.npy")), 1, 1100 * n)),
    ("ND4J .bin of 1,100 n rows", |n, folder| file(&folder.join(format!("{n}.bin")), 1, 1100 * n)),
    (".csv of n rows", |n, folder| file(&folder.join(format!("{n}.csv")), 1, n)),
];

fn run_once(model: Result<Model>) -> Result<()> {
    Interpreter::new(&model?, InterpreterOptions::default().threads(1))?.run()
}

/// Fully connected layers, one after another or side by side, and then a concatenation.
fn tflite(count: usize, side_by_side: bool) -> Work {
    let ([fully_connected, concatenation], mut file) = ([9, 2], writer::Tflite::default());
    let x = file.tensor(0, &[1, WIDTH], &[]);
    let mut results = vec![x];
    for last in 0..count {
        let weights = file.tensor(0, &[WIDTH, WIDTH], &[0; 4 * WIDTH * WIDTH]);
        results.push(file.op(fully_connected, &[if side_by_side { x } else { results[last] }, weights], 0));
    }
    let y = file.op(concatenation, &results[if side_by_side { 0 } else { count }..], 0);
    let bytes: std::sync::Arc<[u8]> = file.finish(&[x], &[y]).into();
    Box::new(move || run_once(Model::from_bytes(bytes.clone())))
}

fn tfjs(json: &Json, weights: Vec<u8>) -> Work {
    let text = json.to_string();
    Box::new(move || run_once(Model::from_tfjs(text.as_bytes(), &weights)))
}

fn tfjs_graph(count: usize) -> Work {
    let name = |index: usize| if index == 0 { "x".into() } else { format!("n{index}") };
    let node = |index: usize| match index % 3 {
        0 => json!({"name": name(index), "op": "Add", "input": [name(index - 1), name(index - 3)]}),
        1 => json!({"name": name(index), "op": "Tanh", "input": [name(index - 1)]}),
        _ => json!({"name": name(index), "op": "Softmax", "input": [name(index - 1)]}),
    };
    let (json, weights) = writer::graph((1..=count).map(node).chain([writer::placeholder(&[1, WIDTH])]).collect(), &[]);
    tfjs(&json, weights)
}

fn tfjs_layers(count: usize) -> Work {
    let layer = |index| {
        let config = json!({"name": format!("d{index}"), "use_bias": false, "batch_input_shape": [1, WIDTH]});
        json!({"class_name": "Dense", "config": config})
    };
    let kernel = |index| json!({"name": format!("d{index}/kernel"), "dtype": "float32", "shape": [WIDTH, WIDTH]});
    let model = json!({
        "modelTopology": {"class_name": "Sequential", "config": (0..count).map(layer).collect::<Json>()},
        "weightsManifest": [{"paths": [], "weights": (0..count).map(kernel).collect::<Json>()}],
    });
    tfjs(&model, vec![0; 4 * WIDTH * WIDTH * count])
}

fn file(path: &Path, tensors: usize, rows: usize) -> Result<Work> {
    let (tensor, path) = (Tensor::random_uniform(&[rows, WIDTH], 0.0, 1.0, DType::F32, 1)?, path.to_owned());
    io::save(&path, (0..tensors).map(|index| (format!("t{index}"), &tensor)))?;
    Ok(Box::new(move || io::load(&path).map(drop)))
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    println!("| Work | ms, n = 1,000 | n = 10,000 | Ratio | MB, n = 1,000 | n = 10,000 | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (name, case) in CASES {
        let works = [case(1000, folder.path())?, case(10_000, folder.path())?];
        let (mut times, mut peaks) = ([Duration::MAX; 2], [0; 2]);
        for size in [0, 1].repeat(ROUNDS) {
            let start = Instant::now();
            let (outcome, peak) = heap::peak_of(&works[size]);
            (times[size], peaks[size]) = (times[size].min(start.elapsed()), peaks[size].max(peak));
            outcome?;
        }
        let cells = |[small, large]: [f64; 2]| format!("{small:.1} | {large:.1} | {:.1}", large / small);
        let (milliseconds, megabytes) =
            (times.map(|time| time.as_secs_f64() * 1e3), peaks.map(|peak| peak as f64 / 1e6));
        println!("| {name} | {} | {} |", cells(milliseconds), cells(megabytes));
    }
    Ok(())
}
