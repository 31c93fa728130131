//! The native base of `tensorite.compiled_model`: runs that read and write the caller's own memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use tensorite::{Buffer, DType, Error, Interpreter, InterpreterOptions, Result, TensorView};

use crate::arrays::{self, Incoming};
use crate::error::OrRaise;
use crate::gate::{lock, released};
use crate::interrupt::{Pace, Run};
use crate::model::Loaded;

/// Zero bytes, which take memory only as they are written.
#[pyfunction]
pub fn blank_bytes(py: Python<'_>, count: usize) -> PyResult<Bound<'_, PyAny>> {
    arrays::view(py, &Buffer::untouched_zeros(DType::U8, count).or_raise()?, &[count], false)
}

/// The bytes of an array that the caller gave for an input or an output.
struct Port {
    is_input: bool,
    position: usize,
    bytes: Buffer,
}

impl Port {
    fn addresses(&self) -> Range<usize> {
        self.bytes.as_ptr().addr()..self.bytes.as_ptr().addr() + self.bytes.len()
    }

    fn view<'a>(&self, interpreter: &'a Interpreter) -> Result<TensorView<'a>> {
        if self.is_input { interpreter.input_view(self.position) } else { interpreter.output_view(self.position) }
    }

    /// The bytes that its tensor has now, if it has room for them.
    fn needs(&self, interpreter: &Interpreter) -> Result<usize> {
        let view = self.view(interpreter)?;
        match (view.buffer().as_bytes().len(), self.bytes.len()) {
            _ if view.dtype() == DType::String => Err(Error::unsupported("a tensor buffer cannot hold strings")),
            (needed, has) if needed > has => Err(Error::invalid(format_args!(
                "tensor {:?} has {needed} bytes, but its buffer has {has}",
                view.name()
            ))),
            (needed, _) => Ok(needed),
        }
    }

    fn swap(&self, interpreter: &mut Interpreter, buffer: &mut Buffer) -> Result<()> {
        match self.is_input {
            true => interpreter.swap_input(self.position, buffer),
            false => interpreter.swap_output(self.position, buffer),
        }
    }

    /// Lends its memory to the interpreter if the tensor can use that, and gives the tensor's own.
    fn lend(&self, interpreter: &mut Interpreter) -> Option<Buffer> {
        let (dtype, len) = (self.view(interpreter).ok()?.dtype(), self.needs(interpreter).ok()?);
        let data = std::ptr::NonNull::new(self.bytes.as_ptr()).filter(|_| self.bytes.is_unique())?;
        // SAFETY: the bytes are writable, and the handle keeps them. Nothing else in this run overlaps them.
        let mut buffer = unsafe { Buffer::from_raw_parts(dtype, data, len, self.bytes.keep_alive()) }.ok()?;
        self.swap(interpreter, &mut buffer).ok().map(|()| buffer)
    }
}

/// The ports, in runs whose memory overlaps.
fn overlapping(ports: &mut [Port]) -> Vec<&mut [Port]> {
    ports.sort_by_key(|port| (port.addresses().start, !port.is_input));
    let end = std::cell::Cell::new(0);
    let joins = |last: &Port, next: &Port| {
        end.set(end.get().max(last.addresses().end));
        next.addresses().start < end.get()
    };
    ports.chunk_by_mut(joins).collect()
}

struct State {
    interpreter: Interpreter,
    /// By subgraph, the positions of the inputs and outputs that were one buffer in the last run.
    pairs: BTreeMap<usize, Vec<(usize, usize)>>,
}

impl State {
    /// Binds each input and output that are the same bytes, where the engine can.
    fn bind(&mut self, groups: &[&mut [Port]]) -> Result<()> {
        let (interpreter, mut pairs) = (&mut self.interpreter, Vec::new());
        for group in groups {
            if let [input @ Port { is_input: true, .. }, output @ Port { is_input: false, .. }] = &**group
                && input.addresses() == output.addresses()
                && interpreter.signature().outputs()[output.position].shape == input.view(interpreter)?.shape()
            {
                pairs.push((input.position, output.position));
            }
        }
        pairs.sort_unstable();
        let last = self.pairs.entry(interpreter.signature().subgraph()).or_default();
        if *last != pairs {
            interpreter.unbind()?;
            // A pair that is refused, such as one of two types, is copied.
            pairs.iter().for_each(|&(input, output)| _ = interpreter.bind_in_place(input, output));
            *last = pairs;
        }
        Ok(())
    }

    fn run(&mut self, signature: Option<&str>, ports: &mut [Port], run: Run) -> Result<()> {
        self.interpreter.select_signature(signature)?;
        let mut groups = overlapping(ports);
        self.bind(&groups)?;
        let interpreter = &mut self.interpreter;
        interpreter.allocate()?;
        groups.iter().flat_map(|group| &**group).try_for_each(|port| port.needs(interpreter).map(drop))?;

        let mut loans = Vec::new();
        let mut attempt = || {
            for (index, group) in groups.iter().enumerate() {
                let address = |port: &Port| port.view(interpreter).map(|view| view.buffer().as_ptr());
                let is_alone = match &**group {
                    [input, output] => input.addresses() == output.addresses() && address(input)? == address(output)?,
                    group => group.len() == 1,
                };
                if is_alone && let Some(own) = group[0].lend(interpreter) {
                    loans.push((index, own));
                    continue;
                }
                for port in group.iter().filter(|port| port.is_input) {
                    let target = interpreter.input_bytes_mut(port.position)?;
                    target.copy_from_slice(&port.bytes.as_bytes()[..target.len()]);
                }
            }
            run(interpreter)?;
            for port in groups.iter_mut().flat_map(|group| &mut **group).filter(|port| !port.is_input) {
                let (len, result) = (port.needs(interpreter)?, port.view(interpreter)?);
                if result.buffer().as_ptr() != port.bytes.as_ptr() {
                    port.bytes.as_bytes_mut()?[..len].copy_from_slice(result.buffer().as_bytes());
                }
            }
            Ok(())
        };
        let outcome = attempt();
        for (index, mut own) in loans {
            // This fails only if the run gave the tensor another size, and so other memory.
            _ = groups[index][0].swap(interpreter, &mut own);
        }
        outcome
    }
}

#[pyclass(frozen, module = "tensorite._native")]
pub struct Compiled {
    state: Mutex<State>,
    pace: Pace,
}

fn runtime_error(error: Error) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}

#[pymethods]
impl Compiled {
    #[new]
    fn new(model: &Bound<'_, Loaded>, threads: usize) -> PyResult<Compiled> {
        let options = InterpreterOptions::default().threads(threads).resize_clears_state(true);
        let (interpreter, pace) = (Interpreter::new(&model.get().0, options).map_err(runtime_error)?, Pace::default());
        pace.start(interpreter.model());
        Ok(Compiled { state: Mutex::new(State { interpreter, pairs: BTreeMap::new() }), pace })
    }

    /// The shapes of the outputs that the inputs' lead to.
    fn shapes(&self, py: Python<'_>, signature: Option<&str>) -> PyResult<Vec<Vec<usize>>> {
        let shapes = || {
            let interpreter = &mut lock(&self.state).interpreter;
            interpreter.select_signature(signature).and_then(|()| interpreter.allocate())?;
            let shape = |info: &tensorite::TensorInfo| Ok(interpreter.tensor(info.index)?.shape().to_vec());
            interpreter.signature().outputs().iter().map(shape).collect::<Result<_>>()
        };
        released(py, shapes).map_err(runtime_error)
    }

    fn resize(&self, py: Python<'_>, signature: Option<&str>, position: usize, shape: Vec<usize>) -> PyResult<()> {
        self.pace.forget();
        let resize = || {
            let State { interpreter, pairs } = &mut *lock(&self.state);
            interpreter.select_signature(signature).and_then(|()| interpreter.unbind())?;
            pairs.remove(&interpreter.signature().subgraph());
            interpreter.resize_input(position, &shape)
        };
        released(py, resize).map_err(runtime_error)
    }

    /// Runs on arrays of bytes, by position. An input that is `None` is zeros.
    fn run(
        &self,
        py: Python<'_>,
        signature: Option<&str>,
        inputs: Vec<Option<Bound<'_, PyAny>>>,
        outputs: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let inputs = inputs.iter().enumerate().filter_map(|(position, array)| Some((true, position, array.as_ref()?)));
        let port = |(is_input, position, array): (bool, _, _)| match Incoming::new(array)? {
            array if !is_input && array.is_read_only() => {
                Err(PyValueError::new_err(format!("the buffer of output {position} is read-only")))
            }
            array => Ok(Port { is_input, position, bytes: array.into_tensor()?.into_buffer().or_raise()? }),
        };
        let outputs = outputs.iter().enumerate().map(|(position, array)| (false, position, array));
        let mut ports = inputs.chain(outputs).map(port).collect::<PyResult<Vec<_>>>()?;
        let job = ports.iter().map(|port| port.bytes.len()).sum();
        let run = |run| lock(&self.state).run(signature, &mut ports, run);
        self.pace.interruptible(py, job, run)?.map_err(runtime_error)
    }
}
