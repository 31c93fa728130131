//! The recorded cases: small models, their inputs, and the answers of LiteRT, TensorFlow or NumPy.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use serde_json::Value as Json;
use tensorite_backend_cpu::CpuBackend;
use tensorite_buffer::{Buffer, ByteOrder, DType};
use tensorite_cpu::Isa;
use tensorite_graph::{Array, Program, Result};
use tensorite_runtime::{InferenceSession, LoadedProgram};
use tensorite_tflite::{Options, import};

pub const GROUPS: [&str; 13] = [
    "arithmetic",
    "movement",
    "layers",
    "recurrent",
    "programs",
    "custom",
    "genai",
    "quantization",
    "right_values",
    "converted",
    "text_and_poses",
    "flex_graphs",
    "flex_families",
];

pub struct Case {
    pub group: &'static str,
    pub name: String,
    /// The element types that it is about, with a "q" in front of quantized ones.
    pub kind: String,
    pub model: Vec<u8>,
    pub inputs: Vec<Array>,
    /// The outputs of each run in a row.
    pub runs: Vec<Vec<Array>>,
    /// The difference allowed in quantized outputs.
    pub steps: f64,
    /// Text of the error that it must give instead of outputs.
    pub error: Option<String>,
}

pub static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| GROUPS.into_iter().flat_map(read_group).collect());

pub fn named(name: &str) -> &'static Case {
    CASES.iter().find(|case| case.name == name).unwrap()
}

fn read_group(group: &'static str) -> impl Iterator<Item = Case> {
    let file = File::open(format!("{}/tests/fixtures/{group}.jsonl.gz", env!("CARGO_MANIFEST_DIR"))).unwrap();
    BufReader::new(GzDecoder::new(file)).lines().map(move |line| {
        let json: Json = serde_json::from_str(&line.unwrap()).unwrap();
        Case {
            group,
            name: text(&json["name"]).into(),
            kind: text(&json["kind"]).into(),
            model: from_hex(&json["model"]),
            inputs: items(&json["inputs"]).map(array).collect(),
            runs: items(&json["runs"]).map(|outputs| items(outputs).map(array).collect()).collect(),
            steps: json["steps"].as_f64().unwrap_or(1.0),
            error: json["error"].as_str().map(Into::into),
        }
    })
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().unwrap().iter()
}

fn from_hex(json: &Json) -> Vec<u8> {
    let digits = text(json);
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

fn array(json: &Json) -> Array {
    let shape: Vec<_> = items(&json["shape"]).map(|size| size.as_u64().unwrap() as usize).collect();
    let buffer = match text(&json["dtype"]).parse().unwrap() {
        DType::String => Buffer::from_strings(items(&json["data"]).map(text)),
        dtype => Buffer::from_bytes(dtype, &from_hex(&json["data"]), ByteOrder::Little),
    };
    Array::new(buffer.unwrap(), &shape).unwrap()
}

pub fn load(model: &[u8]) -> Result<Program> {
    import(Buffer::from_vec(model.to_vec()), &Options::default())
}

pub fn start(program: Program, isa: Isa) -> Result<InferenceSession> {
    let backend = CpuBackend(isa);
    #[cfg(feature = "gpu")]
    let backend = tensorite_backend_gpu::GpuBackend::new(tensorite_backend_gpu::Gpu::shared()?, backend);
    InferenceSession::new(LoadedProgram::new(program, backend, Default::default())?, Default::default())
}

pub fn run(session: &mut InferenceSession, function: usize, inputs: &[Array]) -> Result<Vec<Array>> {
    let loaded = session.program().clone();
    let declared = &loaded.program().functions[function];
    for (&slot, input) in declared.inputs.iter().zip(inputs) {
        session.set_input(function, slot, input)?;
    }
    session.run(function)?;
    Ok(declared.outputs.iter().filter_map(|&slot| session.tensor(function, slot).cloned()).collect())
}
