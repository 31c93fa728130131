//! Tensor files against bytes laid out by hand. `scripts/tools/check_files.py` checks them against NumPy.

mod csv;
mod damage;
mod layouts;
#[cfg(feature = "pictures")]
mod pictures;
mod round_trips;

use tensorite_buffer::{Buffer, Element};
use tensorite_formats::{Entry, ReadOptions, Result};

/// The name, shape and data of each tensor.
type Loaded = Vec<(String, Vec<usize>, Buffer)>;

fn load(path: &std::path::Path, options: &ReadOptions) -> Result<Loaded> {
    let entries = tensorite_formats::read(path, options)?.entries;
    entries.iter().map(|entry| Ok((entry.name.clone(), entry.shape().to_vec(), entry.load()?))).collect()
}

/// Reads `bytes` as a file with this extension.
fn read(extension: &str, bytes: &[u8]) -> Result<Loaded> {
    read_with(extension, bytes, &ReadOptions::default())
}

fn read_with(extension: &str, bytes: &[u8], options: &ReadOptions) -> Result<Loaded> {
    let file = tempfile::NamedTempFile::with_suffix(format!(".{extension}")).unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    load(file.path(), options)
}

/// The bytes of a file with this extension.
fn write(extension: &str, entries: Vec<Entry>) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("file.{extension}"));
    tensorite_formats::write(&path, None, &entries.into(), &|_| {})?;
    Ok(std::fs::read(path).unwrap())
}

fn entry<T: Element>(name: &str, shape: &[usize], values: &[T]) -> Entry {
    Entry::new(name, shape.to_vec(), Buffer::from_vec(values.to_vec())).unwrap()
}

fn unnamed<T: Element>(shape: &[usize], values: &[T]) -> Loaded {
    vec![(String::new(), shape.to_vec(), Buffer::from_vec(values.to_vec()))]
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}
