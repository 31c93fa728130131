//! Says what a file is when it is not a .tflite model.

use tensorite_graph::{Result, bail};

/// Fails, naming the likely cause, unless `bytes` carry the format's identifier.
pub fn check(bytes: &[u8]) -> Result<()> {
    if bytes.get(4..8) == Some(b"TFL3") {
        return Ok(());
    }
    let starts = |prefix: &[u8]| bytes.starts_with(prefix);
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let cause = match bytes {
        [] => "the file is empty; download it again",
        _ if starts(b"version https://git-lfs") => "it is a Git LFS pointer; fetch the model with `git lfs pull`",
        _ if text.trim_ascii_start().starts_with(b"<") && bytes.get(1) != Some(&0) => {
            "it is a web page; download the raw file rather than the page that links to it"
        }
        _ if starts(b"\x89HDF") => "it is a Keras HDF5 model; convert it with tf.lite.TFLiteConverter",
        _ if starts(b"PK\x03\x04") || bytes.get(2..6) == Some(b"PK\x03\x04") => {
            "it is a zip archive with no .tflite model in it; convert a .keras or PyTorch model first"
        }
        _ if starts(b"\x1f\x8b") => "it is a gzip archive; unpack it first",
        _ if starts(b"GGUF") => "it is a GGUF model, which Tensorite does not run",
        _ if starts(b"\xff\xd8\xff") || starts(b"\x89PNG") => "it is a picture, which can only be an input",
        _ if starts(b"\x93NUMPY") => "it is a NumPy array, which can only be an input",
        // Both are protocol buffers that open with a small version number.
        [0x08, 1, 0x12, ..] => "it looks like a TensorFlow SavedModel; convert it with tf.lite.TFLiteConverter",
        [0x08, 2..=31, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a, ..] => {
            "it looks like an ONNX model; convert it to .tflite first"
        }
        _ if bytes.len() < 8 => "the file is cut short; download it again",
        _ => "it lacks the TFL3 identifier",
    };
    bail!("not a .tflite model: {cause}")
}
