//! The native base of `tensorite.lite.Interpreter`: tensors by index, and LiteRT's order of calls and exceptions.
//!
//! The three methods of the inner loop are public here, since a Python frame would add a quarter to a small copy.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ptr::NonNull;
use std::sync::Mutex;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tensorite::{Buffer, CastMode, DType, Error, Interpreter, InterpreterOptions, Result, TensorView};

use crate::arrays::{self, Incoming, unpacked};
use crate::error::OrRaise;
use crate::exit::protect_thread;
use crate::gate::{lock, lock_attached, released};
use crate::interrupt::{Pace, Run};
use crate::model::Loaded;
use crate::recycle::Spare;

fn value_error(message: impl Display) -> PyErr {
    PyValueError::new_err(message.to_string())
}

fn runtime_error(message: impl Display) -> PyErr {
    PyRuntimeError::new_err(message.to_string())
}

/// A subgraph that can be run.
struct Entry {
    subgraph: usize,
    signature: Option<String>,
    /// Tensor indices, by position.
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    /// Whether it was allocated since the last resize.
    ready: bool,
    /// The shapes given to tensors that are not inputs. They show until the next allocation works out the true ones.
    requested: BTreeMap<usize, Vec<usize>>,
}

impl Entry {
    fn input(&self, index: isize) -> Result<usize> {
        let position = self.inputs.iter().position(|&input| input as isize == index);
        position.ok_or_else(|| Error::invalid(format_args!("tensor {index} is not among the inputs {:?}", self.inputs)))
    }

    /// As in LiteRT, any tensor but a constant takes a shape, though only an input's has a lasting effect.
    fn resize(&mut self, interpreter: &mut Interpreter, index: isize, shape: Vec<usize>) -> Result<()> {
        if let Ok(position) = self.input(index) {
            self.ready &= interpreter.input_view(position)?.shape() == shape;
            return interpreter.resize_input(position, &shape);
        }
        let count = interpreter.model().subgraphs().nth(self.subgraph).map_or(0, |tensors| tensors.len());
        let index = usize::try_from(index)
            .ok()
            .filter(|index| *index < count)
            .ok_or_else(|| Error::invalid(format_args!("there is no tensor {index}; the subgraph has {count}")))?;
        let present = interpreter.tensor(index).ok();
        if present.is_some_and(|present| present.shape() == shape) && !self.requested.contains_key(&index) {
            return Ok(());
        } else if present.is_some() && interpreter.tensors().all(|(computed, _)| computed != index) {
            return Err(Error::invalid(format_args!("tensor {index} is a constant, whose size is fixed")));
        }
        self.requested.insert(index, shape);
        self.ready = false;
        Ok(())
    }
}

struct State {
    /// A model that cannot run can still be inspected, so the failure waits for the first call that needs more.
    interpreter: Result<Interpreter>,
    entries: Vec<Entry>,
}

impl State {
    fn select(&mut self, subgraph: usize) -> Result<(&mut Interpreter, &mut Entry)> {
        let interpreter = self.interpreter.as_mut().map_err(|error| error.clone())?;
        let entry = self.entries.iter_mut().find(|entry| entry.subgraph == subgraph);
        let entry = entry.ok_or_else(|| Error::invalid(format_args!("subgraph {subgraph} is not an entry point")))?;
        interpreter.select_signature(entry.signature.as_deref())?;
        Ok((interpreter, entry))
    }

    fn tensor(&mut self, subgraph: usize, index: isize) -> Result<TensorView<'_>> {
        let (interpreter, entry) = self.select(subgraph)?;
        let index = index.try_into().map_err(|_| Error::invalid(format_args!("there is no tensor {index}")))?;
        if !entry.ready && (entry.inputs.contains(&index) || entry.outputs.contains(&index)) {
            return Err(Error::invalid(format_args!("tensor {index} is unallocated; call allocate_tensors() first")));
        }
        interpreter.tensor(index)
    }

    /// As [`State::tensor`], but an intermediate tensor becomes one more output when it is first asked for.
    fn exposed(&mut self, subgraph: usize, index: isize) -> Result<TensorView<'_>> {
        if let (interpreter, Entry { ready: true, .. }) = self.select(subgraph)?
            && let Ok(index) = usize::try_from(index)
        {
            interpreter.expose(index)?;
        }
        self.tensor(subgraph, index)
    }
}

/// A NumPy view that `get_tensor` copies from, which is quicker than making an array and filling it.
struct Source {
    /// The view keeps its memory, so no other tensor can come to have this address.
    address: usize,
    shape: Vec<usize>,
    view: Py<PyAny>,
}

#[pyclass(frozen, subclass, module = "tensorite._native")]
pub struct BaseInterpreter {
    state: Mutex<State>,
    /// By subgraph and index. Python is never called under either lock.
    sources: Mutex<BTreeMap<(usize, isize), Source>>,
    /// By subgraph and index, for the tensors that are too large to copy through a view.
    spares: Mutex<BTreeMap<(usize, isize), Spare>>,
    pace: Pace,
}

impl BaseInterpreter {
    /// A tensor's data and shape, and whether it may be written.
    fn share(&self, py: Python<'_>, subgraph: usize, index: isize) -> PyResult<(Buffer, Vec<usize>, bool)> {
        let mut state = lock_attached(py, &self.state);
        let tensor = state.exposed(subgraph, index).map_err(value_error)?;
        let (buffer, shape) = (tensor.buffer(), tensor.shape().to_vec());
        let Some(data) = NonNull::new(buffer.as_ptr()).filter(|_| buffer.dtype().size().is_some()) else {
            return Ok((buffer.duplicate().or_raise()?, shape, false));
        };
        if !buffer.is_unique() {
            return Ok((buffer.clone(), shape, false));
        }
        // A clone would make the next run move the tensor, and leave the caller's views behind.
        // SAFETY: the handle keeps the memory. As in LiteRT, the caller must not use it while another thread invokes.
        let alias =
            unsafe { Buffer::from_raw_parts(buffer.dtype(), data, buffer.as_bytes().len(), buffer.keep_alive()) };
        Ok((alias.or_raise()?, shape, true))
    }

    /// A copy of a tensor.
    fn copy<'py>(&self, py: Python<'py>, subgraph: usize, index: isize) -> PyResult<Bound<'py, PyAny>> {
        // LiteRT gives a NumPy scalar for a tensor without axes.
        let copy = |view: Bound<'py, PyAny>, has_axes: bool| match has_axes {
            true => view.call_method0(intern!(py, "copy")),
            false => view.get_item(PyTuple::empty(py)),
        };
        {
            let mut state = lock_attached(py, &self.state);
            let tensor = state.exposed(subgraph, index).map_err(value_error)?;
            if Spare::suits(tensor.buffer()) {
                let spare = lock(&self.spares).entry((subgraph, index)).or_default().clone();
                let (lease, shape) = (spare.copy(tensor.buffer()).or_raise()?, tensor.shape().to_vec());
                drop(state);
                return lease.into_array(py, &shape);
            }
            let is_current =
                |it: &&Source| (it.address, &it.shape[..]) == (tensor.buffer().as_ptr().addr(), tensor.shape());
            let view =
                lock(&self.sources).get(&(subgraph, index)).filter(is_current).map(|it| it.view.bind(py).clone());
            if let Some(view) = view {
                let has_axes = !tensor.shape().is_empty();
                drop(state);
                return copy(view, has_axes);
            }
        }
        let (buffer, shape, _) = self.share(py, subgraph, index)?;
        let (view, has_axes) = (arrays::view(py, &buffer, &shape, true)?, !shape.is_empty());
        if buffer.dtype().size().is_some() {
            let source = Source { address: buffer.as_ptr().addr(), shape, view: view.clone().unbind() };
            let _dropped_after_the_lock = lock(&self.sources).insert((subgraph, index), source);
        }
        copy(view, has_axes)
    }
}

#[pymethods]
impl BaseInterpreter {
    /// Has no model until `_open`.
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(*args, **kwargs)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> BaseInterpreter {
        let state = State { interpreter: Err(Error::invalid("the interpreter has no model")), entries: Vec::new() };
        BaseInterpreter {
            state: Mutex::new(state),
            sources: Mutex::default(),
            spares: Mutex::default(),
            pace: Pace::default(),
        }
    }

    fn _open(&self, py: Python<'_>, model: &Bound<'_, Loaded>, threads: usize, keep_all: bool) {
        let model = &model.get().0;
        self.pace.start(model);
        let indices = |tensors: &[tensorite::TensorInfo]| tensors.iter().map(|info| info.index).collect();
        let named =
            model.signatures().iter().map(|it| (it.subgraph(), Some(it.name().into()), it.inputs(), it.outputs()));
        let entries = [(0, None, model.inputs(), model.outputs())].into_iter().chain(named);
        let entries = entries.map(|(subgraph, signature, inputs, outputs)| Entry {
            subgraph,
            signature,
            inputs: indices(inputs),
            outputs: indices(outputs),
            ready: false,
            requested: BTreeMap::new(),
        });
        let options =
            InterpreterOptions::default().threads(threads).keep_all_tensors(keep_all).resize_clears_state(true);
        let state = State { interpreter: Interpreter::new(model, options), entries: entries.collect() };
        let _dropped_after_the_lock = std::mem::replace(&mut *lock_attached(py, &self.state), state);
    }

    /// Copies a value of exactly the input's type and shape into it.
    fn set_tensor(&self, py: Python<'_>, tensor_index: isize, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self._set(py, 0, tensor_index, value)
    }

    /// Computes the outputs, with the GIL released. Views from `tensor` may be held meanwhile.
    fn invoke(&self, py: Python<'_>) -> PyResult<()> {
        self._invoke(py, 0)
    }

    fn _allocate(&self, py: Python<'_>, subgraph: usize) -> PyResult<()> {
        let allocate = || {
            let mut state = lock(&self.state);
            let (interpreter, entry) = state.select(subgraph)?;
            if !entry.ready {
                self.pace.forget();
                entry.requested.clear();
                interpreter.allocate()?;
                entry.ready = true;
            }
            Ok::<_, Error>(())
        };
        released(py, allocate).map_err(runtime_error)
    }

    fn _invoke(&self, py: Python<'_>, subgraph: usize) -> PyResult<()> {
        let invoke = |run: Run| match lock(&self.state).select(subgraph)? {
            (interpreter, Entry { ready: true, .. }) => run(interpreter),
            _ => Err(Error::invalid("invoke was called on a model that is not ready; call allocate_tensors() first")),
        };
        self.pace.interruptible(py, subgraph, invoke)?.map_err(runtime_error)
    }

    fn _reset(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || lock(&self.state).select(0)?.0.reset_recurrent_state()).map_err(runtime_error)
    }

    fn _resize(&self, py: Python<'_>, subgraph: usize, index: isize, shape: Vec<isize>) -> PyResult<()> {
        let sizes = shape.iter().map(|&size| usize::try_from(size)).collect::<Result<Vec<_>, _>>();
        let sizes = sizes.map_err(|_| runtime_error(format_args!("cannot resize tensor {index} to {shape:?}")))?;
        let mut state = lock_attached(py, &self.state);
        let resize = || {
            let (interpreter, entry) = state.select(subgraph)?;
            entry.resize(interpreter, index, sizes)
        };
        resize().map_err(runtime_error)
    }

    /// The present shape, if the tensor has data.
    fn _shape(&self, py: Python<'_>, subgraph: usize, index: usize) -> Option<Vec<usize>> {
        let mut state = lock_attached(py, &self.state);
        let (interpreter, entry) = state.select(subgraph).ok()?;
        entry.requested.get(&index).cloned().or_else(|| Some(interpreter.tensor(index).ok()?.shape().to_vec()))
    }

    fn _set(&self, py: Python<'_>, subgraph: usize, index: isize, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let refuse = |cause: Error| value_error(format_args!("Cannot set tensor: {cause}"));
        let given = Incoming::new(value).map_err(|error| refuse(Error::invalid(error.value(py))))?;
        let check = |state: &mut State| {
            let tensor = state.tensor(subgraph, index)?;
            let (name, dtype, shape) = (tensor.name(), tensor.dtype(), tensor.shape());
            if given.dtype != unpacked(dtype) {
                let cause = format_args!("Got value of type {} but expected type {dtype}", given.dtype);
                return Err(Error::invalid(format_args!("{cause} for input {index}, name: {name}")));
            } else if given.shape() != shape {
                let cause = format_args!("Dimension mismatch. Got {:?} but expected {shape:?}", given.shape());
                return Err(Error::invalid(format_args!("{cause} for input {index}, name: {name}")));
            }
            Ok((state.select(subgraph)?.1.input(index)?, dtype))
        };
        let mut state = lock_attached(py, &self.state);
        let (position, dtype): (usize, DType) = check(&mut state).map_err(refuse)?;
        if dtype.size().is_some() {
            let target = state.select(subgraph).and_then(|(interpreter, _)| interpreter.input_bytes_mut(position));
            given.copy_to(target.map_err(refuse)?);
            return Ok(());
        }
        drop(state);
        let tensor = given.into_tensor().map_err(value_error)?;
        let set =
            || lock(&self.state).select(subgraph)?.0.set_input(position, &tensor.cast_with(dtype, CastMode::Checked)?);
        released(py, set).map_err(refuse)
    }

    /// A copy of a tensor. An intermediate one has the last run's value, and is one more output from then on.
    #[pyo3(signature = (tensor_index, subgraph_index = 0))]
    fn get_tensor<'py>(
        &self,
        py: Python<'py>,
        tensor_index: isize,
        subgraph_index: isize,
    ) -> PyResult<Bound<'py, PyAny>> {
        protect_thread();
        let missing = |_| value_error(format_args!("there is no subgraph {subgraph_index}"));
        self.copy(py, usize::try_from(subgraph_index).map_err(missing)?, tensor_index)
    }

    /// Unlike LiteRT's, a view without axes stays an array, so that it can be written.
    fn _view<'py>(&self, py: Python<'py>, subgraph: usize, index: isize) -> PyResult<Bound<'py, PyAny>> {
        let (buffer, shape, writable) = self.share(py, subgraph, index)?;
        if buffer.dtype().size().is_none() {
            return Err(value_error(format_args!("NumPy cannot view {}; use get_tensor", buffer.dtype())));
        }
        arrays::view(py, &buffer, &shape, !writable)
    }
}
