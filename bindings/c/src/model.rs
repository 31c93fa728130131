//! `TfLiteModel`.

use std::ffi::CStr;
use std::path::Path;

use tensorite::{Error, ModelFormat, Result};

use crate::boundary::{Reporter, ReporterCallback, Text, UserData, delete, items};

pub struct Model {
    /// Interpreters share this, and with it the packed weights.
    pub loaded: tensorite::Model,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteModelCreate(data: *const u8, size: usize) -> Option<Box<Model>> {
    // SAFETY: the two functions have one contract.
    unsafe { TfLiteModelCreateWithErrorReporter(data, size, None, UserData::default()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteModelCreateWithErrorReporter(
    data: *const u8,
    size: usize,
    callback: ReporterCallback,
    user_data: UserData,
) -> Option<Box<Model>> {
    let load = || {
        // SAFETY: the caller keeps the bytes unchanged until the model and its interpreters are gone.
        let bytes: &'static [u8] = unsafe { items(data, size, "model's data") }?;
        Ok(Box::new(Model { loaded: tensorite::Model::from_bytes(bytes)? }))
    };
    Reporter { callback, user_data }.guard("TfLiteModelCreate", load).ok()
}

#[cfg(unix)]
fn path_of(text: &CStr) -> Result<&Path> {
    use std::os::unix::ffi::OsStrExt;
    Ok(Path::new(std::ffi::OsStr::from_bytes(text.to_bytes())))
}

#[cfg(not(unix))]
fn path_of(text: &CStr) -> Result<&Path> {
    text.to_str().map(Path::new).map_err(|_| Error::invalid(format_args!("the path {text:?} is not UTF-8")))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteModelCreateFromFile(path: Text) -> Option<Box<Model>> {
    TfLiteModelCreateFromFileWithErrorReporter(path, None, UserData::default())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteModelCreateFromFileWithErrorReporter(
    path: Text,
    callback: ReporterCallback,
    user_data: UserData,
) -> Option<Box<Model>> {
    let load = || {
        let path = path_of(path.get("path")?)?;
        let loaded = tensorite::Model::load(path)?;
        match loaded.format() {
            ModelFormat::Tflite => Ok(Box::new(Model { loaded })),
            _ => Err(Error::invalid("not a .tflite model").within(path.display())),
        }
    };
    Reporter { callback, user_data }.guard("TfLiteModelCreateFromFile", load).ok()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteModelDelete(model: Option<Box<Model>>) {
    delete("TfLiteModelDelete", model);
}
