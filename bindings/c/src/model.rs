//! `TfLiteModel`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tensorite::{Error, ModelFormat};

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
        let path = Path::new(OsStr::from_bytes(path.get("path")?.to_bytes()));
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
