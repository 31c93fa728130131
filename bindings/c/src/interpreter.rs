//! `TfLiteInterpreter`.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{CString, c_int};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use tensorite::{Canceller, Error, InterpreterOptions, Result, Signature, TensorInfo};

use crate::array::shape_of;
use crate::boundary::{
    APPLICATION_ERROR, Handle, OK, Reporter, Status, c_string, call, delete, int, items, nth, required, status,
};
use crate::delegate::{Delegate, Request, request_of};
use crate::graph::Graph;
use crate::model::Model;
use crate::options::Options;
use crate::tensor::{ARENA, READ_ONLY, RawTensor, Tensors};

/// An input or output of an entry point.
pub struct Port {
    pub name: CString,
    pub index: usize,
    pub tensor: *mut RawTensor,
}

// SAFETY: the pointer is only handed to C.
unsafe impl Send for Port {}
// SAFETY: as above.
unsafe impl Sync for Port {}

/// The main graph, or a signature.
pub struct Entry {
    pub key: CString,
    pub subgraph: usize,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Entry {
    fn new(signature: &Signature, graph: &Graph) -> Entry {
        let ports = |names: &[String], tensors: &[TensorInfo]| {
            let port = |(name, info): (&String, &TensorInfo)| Port {
                name: c_string(name),
                index: info.index,
                tensor: graph.tensor(info.index).unwrap_or_default(),
            };
            names.iter().zip(tensors).map(port).collect()
        };
        Entry {
            key: c_string(signature.name()),
            subgraph: signature.subgraph(),
            inputs: ports(signature.input_names(), signature.inputs()),
            outputs: ports(signature.output_names(), signature.outputs()),
        }
    }

    /// TFLite lists a signature's inputs and outputs by name.
    fn sorted(mut self) -> Entry {
        self.inputs.sort_by(|a, b| a.name.cmp(&b.name));
        self.outputs.sort_by(|a, b| a.name.cmp(&b.name));
        self
    }
}

/// What a run changes.
struct State {
    engine: tensorite::Interpreter,
    graphs: BTreeMap<usize, Graph>,
    /// Every tensor of the main graph, made when first asked for. Inputs and outputs are served from `graphs`.
    others: Option<Tensors>,
    /// Whether nothing has been resized or allocated yet.
    is_fresh: bool,
}

impl State {
    fn graph(&mut self, entry: &Entry) -> Result<(&mut Graph, &mut tensorite::Interpreter)> {
        self.is_fresh = false;
        Ok((required(self.graphs.get_mut(&entry.subgraph), "subgraph")?, &mut self.engine))
    }

    fn tensor(&mut self, index: c_int, reporter: Reporter) -> Result<*mut RawTensor> {
        let port = usize::try_from(index).ok().and_then(|index| self.graphs.get(&0)?.tensor(index));
        if let Some(tensor) = port {
            return Ok(tensor);
        }
        let others = match &mut self.others {
            Some(others) => others,
            none => none.insert(describe_all(&mut self.engine, reporter)?),
        };
        nth(others.all(), index, "tensor")?;
        Ok(others.pointer(index as usize))
    }
}

/// The tensors of the main graph. Only constants get data: the rest is fused away, or moves.
fn describe_all(engine: &mut tensorite::Interpreter, reporter: Reporter) -> Result<Tensors> {
    engine.select_signature(None)?;
    let computed: HashSet<_> = engine.tensors().map(|(index, _)| index).collect();
    let describe = |info: &TensorInfo| {
        let mut tensor = RawTensor::declared(info, ARENA, reporter)?;
        if let Some(constant) = engine.tensor(info.index).ok().filter(|_| !computed.contains(&info.index)) {
            tensor.allocation_type = READ_ONLY;
            tensor.show(constant.buffer(), constant.shape())?;
        }
        Ok(tensor)
    };
    engine.model().tensors().iter().map(describe).collect::<Result<_>>().map(Tensors::new)
}

fn engine(model: &tensorite::Model, Request { threads, device }: Request) -> Result<tensorite::Interpreter> {
    let model = device.map_or(Ok(model.clone()), |device| model.on_device(device))?;
    tensorite::Interpreter::new(&model, InterpreterOptions::default().threads(threads).resize_clears_state(true))
}

pub struct Interpreter {
    reporter: Reporter,
    main: Entry,
    pub signatures: Vec<Entry>,
    input_indices: Vec<c_int>,
    output_indices: Vec<c_int>,
    /// Apart from `state`, which a run holds. `None` unless cancellation was enabled.
    canceller: Option<Mutex<Canceller>>,
    state: Mutex<State>,
}

/// What C holds. Signature runners hold it weakly.
pub type InterpreterHandle = Arc<Interpreter>;

impl Handle for InterpreterHandle {
    const NAME: &str = "interpreter";

    fn reporter(&self) -> Reporter {
        self.reporter
    }
}

impl Interpreter {
    fn new(model: &Model, options: &Options) -> Result<Interpreter> {
        options.check()?;
        let model = crate::custom::load(model, &options.custom_ops, options.reporter, options.threads())?;
        let engine = engine(&model, Request { threads: options.threads(), ..options.delegated })?;
        let mut entries = BTreeMap::from([(0, vec![(None, engine.signature())])]);
        for signature in model.signatures() {
            entries.entry(signature.subgraph()).or_default().push((Some(signature.name()), signature));
        }
        let graphs = entries.into_iter().map(|(index, entries)| Ok((index, Graph::new(&entries, options.reporter)?)));
        let graphs = graphs.collect::<Result<BTreeMap<_, _>>>()?;
        let entry = |signature: &Signature| Entry::new(signature, &graphs[&signature.subgraph()]);
        let indices = |tensors: &[TensorInfo]| tensors.iter().map(|info| int(info.index)).collect::<Result<_>>();
        Ok(Interpreter {
            reporter: options.reporter,
            main: entry(engine.signature()),
            signatures: model.signatures().iter().map(|signature| entry(signature).sorted()).collect(),
            input_indices: indices(model.inputs())?,
            output_indices: indices(model.outputs())?,
            canceller: options.cancellable.then(|| Mutex::new(engine.canceller())),
            state: Mutex::new(State { engine, graphs, others: None, is_fresh: true }),
        })
    }

    fn state(&self) -> Result<MutexGuard<'_, State>> {
        self.state.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::invalid("the interpreter is in another call; give each thread its own"),
            TryLockError::Poisoned(_) => Error::invalid("the interpreter met a bug earlier, and can only be deleted"),
        })
    }

    pub fn resize(&self, entry: &Entry, input: &Port, dims: &[c_int], strict: bool) -> Result<()> {
        let mut state = self.state()?;
        let (graph, engine) = state.graph(entry)?;
        graph.resize(engine, input.index, &shape_of(dims)?, strict)
    }

    pub fn allocate(&self, entry: &Entry) -> Result<()> {
        let mut state = self.state()?;
        let (graph, engine) = state.graph(entry)?;
        if graph.is_allocated() {
            return Ok(());
        }
        graph.allocate(engine)
    }

    pub fn bind_in_place(&self, entry: &Entry, input: &Port, output: &Port) -> Result<()> {
        let mut state = self.state()?;
        let (graph, engine) = state.graph(entry)?;
        graph.bind_in_place(engine, input.index, output.index)
    }

    pub fn invoke(&self, entry: &Entry) -> Result<()> {
        let mut state = self.state()?;
        let (graph, engine) = state.graph(entry)?;
        graph.invoke(engine)
    }

    pub fn cancel(&self) -> Result<()> {
        let disabled =
            || Error::invalid("call TfLiteInterpreterOptionsEnableCancellation before making the interpreter");
        self.canceller.as_ref().ok_or_else(disabled)?.lock().unwrap_or_else(PoisonError::into_inner).cancel();
        Ok(())
    }

    /// Working memory is laid out for a number of threads, so more of them take a new engine.
    fn delegate(&self, Request { threads, device }: Request) -> Result<()> {
        let mut state = self.state()?;
        let threads = threads.min(std::thread::available_parallelism().map_or(1, usize::from));
        if threads <= state.engine.threads() && device.is_none() {
            return Ok(());
        }
        if !state.is_fresh {
            return Err(Error::invalid(
                "the device and the thread count are fixed once tensors are resized or allocated",
            ));
        }
        state.engine = engine(state.engine.model(), Request { threads: threads.max(state.engine.threads()), device })?;
        if let Some(canceller) = &self.canceller {
            *canceller.lock().unwrap_or_else(PoisonError::into_inner) = state.engine.canceller();
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterCreate(
    model: Option<&Model>,
    options: Option<&Options>,
) -> Option<Box<InterpreterHandle>> {
    let defaults = Options::default();
    let options = options.unwrap_or(&defaults);
    let create = || Ok(Box::new(Arc::new(Interpreter::new(required(model, "model")?, options)?)));
    options.reporter.guard("TfLiteInterpreterCreate", create).ok()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterDelete(interpreter: Option<Box<InterpreterHandle>>) {
    delete("TfLiteInterpreterDelete", interpreter);
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetInputTensorCount(interpreter: Option<&InterpreterHandle>) -> i32 {
    call("TfLiteInterpreterGetInputTensorCount", interpreter, |it| int(it.main.inputs.len())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetOutputTensorCount(interpreter: Option<&InterpreterHandle>) -> i32 {
    call("TfLiteInterpreterGetOutputTensorCount", interpreter, |it| int(it.main.outputs.len())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterInputTensorIndices(interpreter: Option<&InterpreterHandle>) -> *const c_int {
    call("TfLiteInterpreterInputTensorIndices", interpreter, |it| Ok(it.input_indices.as_ptr())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOutputTensorIndices(interpreter: Option<&InterpreterHandle>) -> *const c_int {
    call("TfLiteInterpreterOutputTensorIndices", interpreter, |it| Ok(it.output_indices.as_ptr())).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetInputTensorIndex(interpreter: Option<&InterpreterHandle>, position: i32) -> i32 {
    call("TfLiteInterpreterGetInputTensorIndex", interpreter, |it| nth(&it.input_indices, position, "input").copied())
        .unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetOutputTensorIndex(interpreter: Option<&InterpreterHandle>, position: i32) -> i32 {
    call("TfLiteInterpreterGetOutputTensorIndex", interpreter, |it| {
        nth(&it.output_indices, position, "output").copied()
    })
    .unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetInputTensor(
    interpreter: Option<&InterpreterHandle>,
    position: i32,
) -> *mut RawTensor {
    call("TfLiteInterpreterGetInputTensor", interpreter, |it| Ok(nth(&it.main.inputs, position, "input")?.tensor))
        .unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetOutputTensor(
    interpreter: Option<&InterpreterHandle>,
    position: i32,
) -> *mut RawTensor {
    call("TfLiteInterpreterGetOutputTensor", interpreter, |it| Ok(nth(&it.main.outputs, position, "output")?.tensor))
        .unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetTensor(interpreter: Option<&InterpreterHandle>, index: c_int) -> *mut RawTensor {
    call("TfLiteInterpreterGetTensor", interpreter, |it| it.state()?.tensor(index, it.reporter)).unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteInterpreterResizeInputTensor(
    interpreter: Option<&InterpreterHandle>,
    position: i32,
    dims: *const c_int,
    rank: i32,
) -> Status {
    status("TfLiteInterpreterResizeInputTensor", interpreter, |it| {
        // SAFETY: the caller passes `rank` sizes.
        let dims = unsafe { items(dims, rank, "shape") }?;
        it.resize(&it.main, nth(&it.main.inputs, position, "input")?, dims, false)
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterAllocateTensors(interpreter: Option<&InterpreterHandle>) -> Status {
    status("TfLiteInterpreterAllocateTensors", interpreter, |it| it.allocate(&it.main))
}

#[unsafe(no_mangle)]
extern "C" fn TensoriteInterpreterBindInPlace(
    interpreter: Option<&InterpreterHandle>,
    input: i32,
    output: i32,
) -> Status {
    status("TensoriteInterpreterBindInPlace", interpreter, |it| {
        it.bind_in_place(&it.main, nth(&it.main.inputs, input, "input")?, nth(&it.main.outputs, output, "output")?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterInvoke(interpreter: Option<&InterpreterHandle>) -> Status {
    status("TfLiteInterpreterInvoke", interpreter, |it| it.invoke(&it.main))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterCancel(interpreter: Option<&InterpreterHandle>) -> Status {
    status("TfLiteInterpreterCancel", interpreter, |it| it.cancel())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterResetVariableTensors(interpreter: Option<&InterpreterHandle>) -> Status {
    status("TfLiteInterpreterResetVariableTensors", interpreter, |it| it.state()?.engine.reset())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetVariableTensorCount(interpreter: Option<&InterpreterHandle>) -> i32 {
    let count = |it: &InterpreterHandle| int(it.state()?.engine.model().state_tensors().count());
    call("TfLiteInterpreterGetVariableTensorCount", interpreter, count).unwrap_or_default()
}

/// Outputs are always in main memory, so there is nothing to allow.
#[unsafe(no_mangle)]
extern "C" fn TfLiteSetAllowBufferHandleOutput(interpreter: Option<&InterpreterHandle>, _allow: bool) {
    call("TfLiteSetAllowBufferHandleOutput", interpreter, |_| Ok(())).unwrap_or_default()
}

/// Any failure leaves the interpreter as it was, which is what `kTfLiteApplicationError` means.
#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteInterpreterModifyGraphWithDelegate(
    interpreter: Option<&InterpreterHandle>,
    delegate: *const Delegate,
) -> Status {
    // SAFETY: the caller passes a delegate.
    let apply = |it: &InterpreterHandle| it.delegate(unsafe { request_of(delegate) }?);
    call("TfLiteInterpreterModifyGraphWithDelegate", interpreter, apply).map_or(APPLICATION_ERROR, |()| OK)
}
