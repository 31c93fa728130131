//! `TfLiteInterpreterOptions`.

use std::ffi::c_int;
use std::ptr::NonNull;

use tensorite::{Error, Result};

use crate::boundary::{Handle, Reporter, ReporterCallback, Status, Text, UserData, call, delete, required, update};
use crate::custom::{Operator, Registration, Supplied};
use crate::delegate::{Delegate, Request, request_of};

#[derive(Clone, Default)]
pub struct Options {
    threads: usize,
    pub reporter: Reporter,
    pub cancellable: bool,
    pub custom_ops: Vec<Supplied>,
    pub delegated: Request,
    /// The setters return nothing, so a request that cannot be met fails the making of an interpreter.
    refusal: Option<Error>,
}

impl Handle for Options {
    const NAME: &str = "options handle";

    fn reporter(&self) -> Reporter {
        self.reporter
    }
}

impl Options {
    pub fn check(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// One unless more are asked for, as in TFLite.
    pub fn threads(&self) -> usize {
        self.threads.max(self.delegated.threads).max(1)
    }
}

/// Runs a setter that may refuse.
fn request(name: &str, options: Option<&mut Options>, change: impl FnOnce(&mut Options) -> Result<()>) {
    update(name, options, |options| {
        if let Err(error) = change(options) {
            options.refusal.get_or_insert(error.within(name));
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsCreate() -> Box<Options> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsCopy(options: Option<&Options>) -> Option<Box<Options>> {
    call("TfLiteInterpreterOptionsCopy", options, |options| Ok(Box::new(options.clone()))).ok()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsDelete(options: Option<Box<Options>>) {
    delete("TfLiteInterpreterOptionsDelete", options);
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetNumThreads(options: Option<&mut Options>, threads: i32) {
    update("TfLiteInterpreterOptionsSetNumThreads", options, |options| options.threads = threads.max(0) as usize);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteInterpreterOptionsAddDelegate(options: Option<&mut Options>, delegate: *const Delegate) {
    request("TfLiteInterpreterOptionsAddDelegate", options, |options| {
        // SAFETY: the caller passes a delegate.
        let (Request { threads, device }, earlier) = (unsafe { request_of(delegate) }?, options.delegated);
        options.delegated = Request { threads: threads.max(earlier.threads), device: device.or(earlier.device) };
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetErrorReporter(
    options: Option<&mut Options>,
    callback: ReporterCallback,
    user_data: UserData,
) {
    let reporter = Reporter { callback, user_data };
    update("TfLiteInterpreterOptionsSetErrorReporter", options, |options| options.reporter = reporter);
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsEnableCancellation(options: Option<&mut Options>, enable: bool) -> Status {
    update("TfLiteInterpreterOptionsEnableCancellation", options, |options| options.cancellable = enable)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsAddOperator(options: Option<&mut Options>, operator: Option<NonNull<Operator>>) {
    request("TfLiteInterpreterOptionsAddOperator", options, |options| {
        options.custom_ops.push(Supplied::Operator(required(operator, "operator")?));
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsAddCustomOp(
    options: Option<&mut Options>,
    name: Text,
    registration: Option<&Registration>,
    min_version: i32,
    max_version: i32,
) {
    request("TfLiteInterpreterOptionsAddCustomOp", options, |options| {
        let registration = required(registration, "registration")?;
        options.custom_ops.push(Supplied::registration(name.get("name")?, registration, min_version..=max_version));
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsAddBuiltinOp(
    options: Option<&mut Options>,
    code: c_int,
    _registration: Option<&Registration>,
    _min_version: i32,
    _max_version: i32,
) {
    request("TfLiteInterpreterOptionsAddBuiltinOp", options, |_| Err(crate::custom::builtin_refusal(code)));
}

/// This is a preference: TFLite too runs on the CPU where there is no NNAPI.
#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetUseNNAPI(options: Option<&mut Options>, _enable: bool) {
    update("TfLiteInterpreterOptionsSetUseNNAPI", options, |_| ());
}

/// Runs are on the CPU already, so there is never anything to fall back from.
#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetEnableDelegateFallback(options: Option<&mut Options>, _enable: bool) {
    update("TfLiteInterpreterOptionsSetEnableDelegateFallback", options, |_| ());
}
