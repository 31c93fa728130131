//! `TfLiteModel`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tensorite::{Buffer, DType, Result};

use crate::boundary::{Reporter, ReporterCallback, Text, UserData, delete, items};

pub struct Model {
    /// Interpreters share this, and with it the packed weights.
    pub loaded: tensorite::Model,
    /// An interpreter with custom ops loads these again, since each op's state is its own.
    pub bytes: Buffer,
}

impl Model {
    fn new(bytes: Buffer) -> Result<Box<Model>> {
        Ok(Box::new(Model { loaded: tensorite::Model::from_bytes(bytes.clone())?, bytes }))
    }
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
        Model::new(Buffer::from_owner(DType::U8, bytes)?)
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
        Model::new(Buffer::map_file(path)?).map_err(|error| error.within(path.display()))
    };
    Reporter { callback, user_data }.guard("TfLiteModelCreateFromFile", load).ok()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteModelDelete(model: Option<Box<Model>>) {
    delete("TfLiteModelDelete", model);
}
