//! Models and interpreters.
//!
//! An entry point goes by its position among the signatures, or -1 for the main graph. A port is one of its inputs or
//! outputs: input `n` is `n`, and output `n` is `!n`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jni::objects::{JLongArray, JObjectArray, JString};
use jni::sys::jboolean;
use tensorite::{Canceller, DType, Interpreter, InterpreterOptions, Model, TensorInfo, TensorView};

use crate::boundary::{Handle, Result, new_longs, new_texts, size, sizes, text};
use crate::memory::Allocation;
use crate::tensor::{hold, layout, tensor};

struct LockedInterpreter {
    state: Mutex<State>,
    canceller: Canceller,
}

struct State {
    interpreter: Interpreter,
    entry: i32,
    /// The entry point of the last run, and where and how its ports lay afterwards.
    places: Vec<usize>,
    /// Those of the run before, kept so that a run allocates nothing.
    earlier: Vec<usize>,
}

fn enter(handle: &Handle, entry: i32) -> Result<MutexGuard<'_, State>> {
    let mut state = handle.get::<LockedInterpreter>()?.state.lock().unwrap_or_else(PoisonError::into_inner);
    if state.entry != entry {
        let model = state.interpreter.model().clone();
        state.interpreter.select_signature(usize::try_from(entry).ok().map(|at| model.signatures()[at].name()))?;
        state.entry = entry;
    }
    Ok(state)
}

impl State {
    fn info(&self, port: i32) -> Result<&TensorInfo> {
        let signature = self.interpreter.signature();
        Ok(if port < 0 { signature.output(!port as usize) } else { signature.input(port as usize) }?)
    }

    fn view(&self, port: i32) -> Result<TensorView<'_>> {
        Ok(self.interpreter.tensor(self.info(port)?.index)?)
    }

    /// Whether what Java knows of any port may be out of date since the last run.
    fn moved(&mut self) -> bool {
        let signature = self.interpreter.signature();
        let (mut places, mut copied) = (std::mem::take(&mut self.earlier), false);
        places.clear();
        places.push(self.entry as usize);
        for info in signature.inputs().iter().chain(signature.outputs()) {
            let Ok(view) = self.interpreter.tensor(info.index) else { continue };
            copied |= !view.buffer().is_unique();
            places.extend([view.buffer().as_ptr() as usize, view.dtype() as usize, view.shape().len()]);
            places.extend(view.shape());
        }
        self.earlier = std::mem::replace(&mut self.places, places);
        copied || self.places != self.earlier
    }
}

natives! {
    fn loadModel(env, path: JString<'j>) -> Handle {
        Ok(Handle::new(Model::load(text(env, &path)?)?))
    }

    fn parseModel(_env, bytes: Handle) -> Handle {
        Ok(Handle::new(Model::from_bytes(tensor(bytes)?.into_buffer()?)?))
    }

    fn newInterpreter(env, model: Handle, threads: i32, device: JString<'j>) -> Handle {
        let options = InterpreterOptions::default().threads(size(threads.into())?).resize_clears_state(true);
        let (model, device) = (model.get::<Model>()?, text(env, &device)?);
        let model = if device.is_empty() { model.clone() } else { model.on_device(device.parse()?)? };
        let interpreter = Interpreter::new(&model, options)?;
        let canceller = interpreter.canceller();
        let state = State { interpreter, entry: -1, places: Vec::new(), earlier: Vec::new() };
        Ok(Handle::new(LockedInterpreter { state: Mutex::new(state), canceller }))
    }

    fn signatureKeys(env, handle: Handle) -> JObjectArray<'j> {
        let state = enter(&handle, -1)?;
        new_texts(env, &state.interpreter.model().signatures().iter().map(|found| found.name()).collect::<Vec<_>>())
    }

    fn portKeys(env, handle: Handle, entry: i32, outputs: jboolean) -> JObjectArray<'j> {
        let state = enter(&handle, entry)?;
        let signature = state.interpreter.signature();
        new_texts(env, if outputs == 0 { signature.input_names() } else { signature.output_names() })
    }

    fn portName(env, handle: Handle, entry: i32, port: i32) -> JString<'j> {
        Ok(env.new_string(&enter(&handle, entry)?.info(port)?.name)?)
    }

    // The tensor's index, then its declared shape with -1 for sizes left open.
    fn portDeclaration(env, handle: Handle, entry: i32, port: i32) -> JLongArray<'j> {
        let state = enter(&handle, entry)?;
        let info = state.info(port)?;
        let declared = info.shape_signature.clone().unwrap_or_else(|| vec![None; info.shape.len()]);
        let sizes = declared.into_iter().map(|size| size.map_or(-1, |size| size as i64));
        new_longs(env, &[info.index as i64].into_iter().chain(sizes).collect::<Vec<_>>())
    }

    fn portLayout(env, handle: Handle, entry: i32, port: i32) -> JLongArray<'j> {
        let state = enter(&handle, entry)?;
        let info = state.info(port)?;
        // An output that depends on data has no memory until the first run, and shared memory is never lent.
        let (dtype, address, shape) = match state.view(port) {
            Ok(view) if view.buffer().is_unique() => (view.dtype(), view.buffer().as_ptr() as usize, view.shape()),
            Ok(view) => (view.dtype(), 0, view.shape()),
            Err(_) => (info.dtype.unwrap_or(DType::F32), 0, &info.shape[..]),
        };
        new_longs(env, &layout(dtype.tflite_type(), address, info.quantization.as_ref(), shape))
    }

    fn portBlock(_env, handle: Handle, entry: i32, port: i32) -> Handle {
        let mut state = enter(&handle, entry)?;
        if port >= 0 {
            state.interpreter.input_bytes_mut(port as usize)?;
        }
        // An output that is a weight of the model must not be written through.
        let buffer = state.view(port)?.buffer();
        Ok(if buffer.is_unique() { Allocation::of(buffer) } else { Allocation::of(&buffer.duplicate()?) })
    }

    fn portCopy(_env, handle: Handle, entry: i32, port: i32) -> Handle {
        Ok(hold(enter(&handle, entry)?.view(port)?.to_tensor()?))
    }

    fn setInput(_env, handle: Handle, entry: i32, port: i32, value: Handle) -> () {
        Ok(enter(&handle, entry)?.interpreter.set_input(port as usize, &tensor(value)?)?)
    }

    fn resizeInput(env, handle: Handle, entry: i32, port: i32, shape: JLongArray<'j>) -> () {
        Ok(enter(&handle, entry)?.interpreter.resize_input(port as usize, &sizes(env, &shape)?)?)
    }

    fn bindInPlace(_env, handle: Handle, entry: i32, input: i32, output: i32) -> () {
        Ok(enter(&handle, entry)?.interpreter.bind_in_place(input as usize, output as usize)?)
    }

    fn allocateTensors(_env, handle: Handle, entry: i32) -> () {
        let mut state = enter(&handle, entry)?;
        state.places.clear();
        Ok(state.interpreter.allocate()?)
    }

    fn run(_env, handle: Handle, entry: i32) -> jboolean {
        let mut state = enter(&handle, entry)?;
        state.interpreter.run().inspect_err(|_| state.places.clear())?;
        Ok(state.moved().into())
    }

    fn reset(_env, handle: Handle) -> () {
        Ok(enter(&handle, -1)?.interpreter.reset()?)
    }

    fn cancel(_env, handle: Handle) -> () {
        handle.get::<LockedInterpreter>()?.canceller.cancel();
        Ok(())
    }
}
