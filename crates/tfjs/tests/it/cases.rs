//! Models with recorded answers, which the scripts in scripts/fixtures/tfjs write.

use std::io::{BufRead, BufReader};
use std::path::Path;

use base64::Engine as _;
use serde_json::Value as Json;
use tensorite_backend_cpu::CpuBackend;
use tensorite_buffer::{Buffer, DType};
use tensorite_graph::{Array, Program, Result};
use tensorite_runtime::{InferenceSession, LoadedProgram, Options};

pub const FILES: [&str; 5] = ["graphs", "tensorflow", "layers", "keras2", "keras3"];

pub struct Case {
    pub name: String,
    pub model: Json,
    pub weights: Vec<u8>,
    /// Inputs and outputs, of consecutive runs.
    pub runs: Vec<[Vec<Array>; 2]>,
}

impl Case {
    pub fn import(&self) -> Result<Program> {
        tensorite_tfjs::import_from_memory(self.model.to_string().as_bytes(), &self.weights, &Default::default())
    }
}

pub fn load(file: &str) -> Vec<Case> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{file}.jsonl.gz"));
    let lines = BufReader::new(flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap())).lines();
    let case = |mut json: Json| Case {
        name: json["name"].as_str().unwrap().to_owned(),
        weights: base64::prelude::BASE64_STANDARD.decode(json["weights"].as_str().unwrap()).unwrap(),
        runs: each(&json["runs"], |run| ["inputs", "outputs"].map(|side| each(&run[side], array))),
        model: json["model"].take(),
    };
    lines.map(|line| case(serde_json::from_str(&line.unwrap()).unwrap())).collect()
}

fn each<T>(list: &Json, convert: impl Fn(&Json) -> T) -> Vec<T> {
    list.as_array().unwrap().iter().map(convert).collect()
}

fn array(json: &Json) -> Array {
    let number = |json: &Json| json.as_f64().unwrap_or_else(|| json.as_str().unwrap().parse().unwrap());
    let buffer = match DType::from_tfjs_name(json["dtype"].as_str().unwrap()).unwrap() {
        DType::String => Buffer::from_strings(each(&json["data"], |text| text.as_str().unwrap().to_owned())),
        DType::C64 => Buffer::from_slice(DType::F32, &each(&json["data"], number)).unwrap().reinterpret(DType::C64),
        dtype => Buffer::from_slice(dtype, &each(&json["data"], number)),
    };
    Array::new(buffer.unwrap(), &each(&json["shape"], |size| number(size) as usize)).unwrap()
}

pub fn start(program: Program) -> Result<InferenceSession> {
    let backend = CpuBackend::requested()?;
    #[cfg(feature = "gpu")]
    let backend = tensorite_backend_gpu::GpuBackend::new(tensorite_backend_gpu::Gpu::shared()?, backend);
    let loaded = LoadedProgram::new(program, backend, Default::default())?;
    InferenceSession::new(loaded, Options { threads: 1, ..Options::default() })
}

pub fn run(session: &mut InferenceSession, inputs: &[Array]) -> Result<Vec<Array>> {
    let engine = session.program().clone();
    let main = &engine.program().functions[0];
    for (&slot, input) in main.inputs.iter().zip(inputs) {
        session.set_input(0, slot, input)?;
    }
    session.run(0)?;
    main.outputs.iter().filter_map(|&slot| session.tensor(0, slot)).map(Array::duplicate).collect()
}

/// Says how two lists of tensors differ by more than rounding, if they do.
pub fn difference(got: &[Array], wanted: &[Array]) -> Option<String> {
    if got.len() != wanted.len() {
        return Some(format!("{} outputs instead of {}", got.len(), wanted.len()));
    }
    got.iter().zip(wanted).enumerate().find_map(|(index, (got, wanted))| {
        if got.ty() != wanted.ty() {
            return Some(format!("output {index} is {} instead of {}", got.ty(), wanted.ty()));
        } else if !matches!(got.dtype(), DType::F32 | DType::C64) {
            return (got.bytes() != wanted.bytes()).then(|| format!("output {index} is {got:?} instead of {wanted:?}"));
        }
        let [got, wanted] =
            [got, wanted].map(|array| array.buffer().reinterpret(DType::F32).unwrap().to_vec::<f32>().unwrap());
        let close = |(a, b): (&f32, &f32)| {
            a == b || a.is_nan() && b.is_nan() || b.is_finite() && (a - b).abs() <= 2e-5 * b.abs().max(1.0)
        };
        let at = got.iter().zip(&wanted).position(|pair| !close(pair))?;
        Some(format!("element {at} of output {index} is {} instead of {}", got[at], wanted[at]))
    })
}
