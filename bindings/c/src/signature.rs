//! `TfLiteSignatureRunner`.

use std::ffi::{CString, c_char, c_int};
use std::sync::{Arc, Weak};

use tensorite::{Error, Result};

use crate::boundary::{Handle, Reporter, Status, Text, call, delete, int, items, nth, status};
use crate::interpreter::{Entry, Interpreter, InterpreterHandle, Port};
use crate::tensor::RawTensor;

struct Runner {
    interpreter: Weak<Interpreter>,
    position: usize,
}

impl Handle for Runner {
    const NAME: &str = "signature runner";

    fn reporter(&self) -> Reporter {
        self.interpreter.upgrade().as_ref().map(InterpreterHandle::reporter).unwrap_or_default()
    }
}

/// Turns a body that takes the interpreter and the signature into one that takes their runner.
fn on<T>(body: impl FnOnce(&Interpreter, &Entry) -> Result<T>) -> impl FnOnce(&Runner) -> Result<T> {
    |runner| {
        let interpreter = runner.interpreter.upgrade().ok_or_else(|| Error::invalid("its interpreter was deleted"))?;
        body(&interpreter, &interpreter.signatures[runner.position])
    }
}

fn position<'a>(names: impl Iterator<Item = &'a CString> + Clone, name: Text, what: &str) -> Result<usize> {
    let name = name.get("name")?;
    names.clone().position(|own| **own == *name).ok_or_else(|| {
        Error::invalid(format_args!("there is no {what} {name:?}; the model has {:?}", names.collect::<Vec<_>>()))
    })
}

fn named<'a>(ports: &'a [Port], name: Text, what: &str) -> Result<&'a Port> {
    Ok(&ports[position(ports.iter().map(|port| &port.name), name, what)?])
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetSignatureCount(interpreter: Option<&InterpreterHandle>) -> i32 {
    call("TfLiteInterpreterGetSignatureCount", interpreter, |it| int(it.signatures.len())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetSignatureKey(interpreter: Option<&InterpreterHandle>, index: i32) -> *const c_char {
    let key = |it: &InterpreterHandle| Ok(nth(&it.signatures, index, "signature")?.key.as_ptr());
    call("TfLiteInterpreterGetSignatureKey", interpreter, key).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetSignatureRunner(
    interpreter: Option<&InterpreterHandle>,
    key: Text,
) -> Option<Box<Runner>> {
    let create = |it: &InterpreterHandle| {
        let position = position(it.signatures.iter().map(|entry| &entry.key), key, "signature")?;
        Ok(Box::new(Runner { interpreter: Arc::downgrade(it), position }))
    };
    call("TfLiteInterpreterGetSignatureRunner", interpreter, create).ok()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerDelete(runner: Option<Box<Runner>>) {
    delete("TfLiteSignatureRunnerDelete", runner);
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetInputCount(runner: Option<&Runner>) -> usize {
    call("TfLiteSignatureRunnerGetInputCount", runner, on(|_, entry| Ok(entry.inputs.len()))).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetOutputCount(runner: Option<&Runner>) -> usize {
    call("TfLiteSignatureRunnerGetOutputCount", runner, on(|_, entry| Ok(entry.outputs.len()))).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetInputName(runner: Option<&Runner>, index: i32) -> *const c_char {
    let name = on(|_, entry| Ok(nth(&entry.inputs, index, "input")?.name.as_ptr()));
    call("TfLiteSignatureRunnerGetInputName", runner, name).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetOutputName(runner: Option<&Runner>, index: i32) -> *const c_char {
    let name = on(|_, entry| Ok(nth(&entry.outputs, index, "output")?.name.as_ptr()));
    call("TfLiteSignatureRunnerGetOutputName", runner, name).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetInputTensor(runner: Option<&Runner>, name: Text) -> *mut RawTensor {
    let tensor = on(|_, entry| Ok(named(&entry.inputs, name, "input")?.tensor));
    call("TfLiteSignatureRunnerGetInputTensor", runner, tensor).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetOutputTensor(runner: Option<&Runner>, name: Text) -> *mut RawTensor {
    let tensor = on(|_, entry| Ok(named(&entry.outputs, name, "output")?.tensor));
    call("TfLiteSignatureRunnerGetOutputTensor", runner, tensor).unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteSignatureRunnerResizeInputTensor(
    runner: Option<&Runner>,
    name: Text,
    dims: *const c_int,
    rank: i32,
) -> Status {
    let resize = on(|interpreter, entry| {
        // SAFETY: the caller passes `rank` sizes.
        let dims = unsafe { items(dims, rank, "shape") }?;
        interpreter.resize(entry, named(&entry.inputs, name, "input")?, dims, true)
    });
    status("TfLiteSignatureRunnerResizeInputTensor", runner, resize)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerAllocateTensors(runner: Option<&Runner>) -> Status {
    status("TfLiteSignatureRunnerAllocateTensors", runner, on(Interpreter::allocate))
}

#[unsafe(no_mangle)]
extern "C" fn TensoriteSignatureRunnerBindInPlace(runner: Option<&Runner>, input: Text, output: Text) -> Status {
    let bind = on(|interpreter, entry| {
        interpreter.bind_in_place(
            entry,
            named(&entry.inputs, input, "input")?,
            named(&entry.outputs, output, "output")?,
        )
    });
    status("TensoriteSignatureRunnerBindInPlace", runner, bind)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerInvoke(runner: Option<&Runner>) -> Status {
    status("TfLiteSignatureRunnerInvoke", runner, on(Interpreter::invoke))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerCancel(runner: Option<&Runner>) -> Status {
    status("TfLiteSignatureRunnerCancel", runner, on(|interpreter, _| interpreter.cancel()))
}
