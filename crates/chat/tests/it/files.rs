use std::io::Write;
use std::path::Path;

use tensorite::{Bundle, LoadOptions, Model, SectionKind};
use tensorite_chat::LanguageModel;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::{MODELS, ask, greedy, load, path};

/// A protocol buffer's field of a few bytes.
fn field(number: u8, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&[number << 3 | 2, bytes.as_ref().len() as u8], bytes.as_ref()].concat()
}

/// tiny_gemma as MediaPipe's bundler lays it out, with a part for pictures that is no model at all.
fn write_task(target: &Path, method: CompressionMethod) {
    let mut bundle = Bundle::open(path("tiny_gemma"), &LoadOptions::default()).unwrap().unwrap();
    let turn = [field(2, "<turn>user\n"), field(3, "<done>\n<turn>assistant\n")].concat();
    let metadata = [field(5, "<done>"), field(5, "<eos>"), field(6, "<bos>"), field(8, turn)].concat();
    let mut parts = vec![("METADATA".into(), metadata), ("TF_LITE_VISION_ENCODER".into(), vec![7; 99])];
    for section in bundle.sections().to_vec() {
        match section.kind {
            SectionKind::Model => parts.push((section.name.to_uppercase(), bundle.read(&section).unwrap())),
            SectionKind::SentencePiece => parts.push(("TOKENIZER_MODEL".into(), bundle.read(&section).unwrap())),
            _ => {}
        }
    }
    let mut archive = zip::ZipWriter::new(std::fs::File::create(target).unwrap());
    for (name, bytes) in parts {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap();
}

#[test]
fn a_task_bundle_answers_as_the_same_model_in_a_litertlm_file() {
    let folder = tempfile::tempdir().unwrap();
    let task = folder.path().join("tiny.task");
    write_task(&task, CompressionMethod::Stored);
    let reply = |model: LanguageModel| ask(&mut model.conversation(greedy(8)).unwrap(), "Hello there");
    assert_eq!(reply(LanguageModel::load(&task).unwrap()), reply(load("tiny_gemma")));
    assert!(Model::load(&task).unwrap().signature("decode").is_ok());

    write_task(&task, CompressionMethod::Deflated);
    assert!(LanguageModel::load(&task).unwrap_err().to_string().contains("is compressed"));
}

#[test]
fn a_model_without_a_tokenizer_is_told_so() {
    let error = LanguageModel::load("../../examples/shapes.tflite").unwrap_err().to_string();
    assert!(error.contains("shapes.tflite") && error.contains("no tokenizer"), "{error}");
    for other in ["tests/models", "tests/models/tiny.json"] {
        let error = LanguageModel::load(other).unwrap_err().to_string();
        assert!(error.contains(other) && error.contains("needs a .litertlm file"), "{error}");
    }
}

#[test]
fn damage_gives_an_error_that_names_the_file() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(0));
    let damaged = folder.path().join("damaged.litertlm");
    let outcome = |bytes: &[u8]| {
        std::fs::write(&damaged, bytes).unwrap();
        let outcome = LanguageModel::load(&damaged).and_then(|model| model.tokenize("Hello there"));
        outcome.inspect_err(|error| assert!(error.to_string().contains("damaged.litertlm"), "{error}")).is_ok()
    };
    for name in MODELS {
        let bytes = std::fs::read(path(name)).unwrap();
        for len in [0, 8, 31, 100, 20_000, bytes.len() / 2] {
            assert!(!outcome(&bytes[..len]), "{name} cut to {len}");
        }
        let bundle = Bundle::open(path(name), &LoadOptions::default()).unwrap().unwrap();
        let texts = bundle.sections().iter().filter(|section| section.kind != SectionKind::Model);
        let ranges: Vec<_> = texts.map(|section| section.range.clone()).chain(Some(0..600)).collect();
        for range in ranges.iter().cycle().take(45) {
            let mut bytes = bytes.clone();
            bytes[rng.u64(range.clone()) as usize] = rng.u8(..);
            outcome(&bytes);
        }
    }
}
