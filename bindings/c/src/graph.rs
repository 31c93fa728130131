//! Keeps the `TfLiteTensor`s of one subgraph in step with the engine's inputs and outputs.

use std::collections::BTreeMap;

use tensorite::{Error, Interpreter, Result, Signature, TensorInfo};

use crate::boundary::Reporter;
use crate::tensor::{ARENA, DYNAMIC, RawTensor, Tensors};

/// How to reach a tensor in the engine.
struct Link {
    index: usize,
    /// If it is an input: an entry point that has it, and its position there.
    input: Option<(Option<String>, usize)>,
    /// The engine's address for it, as last published. If `data` differs, the caller has put in memory of its own.
    published: usize,
}

/// The inputs and outputs of one subgraph. All its entry points share them.
pub struct Graph {
    /// An entry point that runs it; `None` for the main graph.
    signature: Option<String>,
    /// In order of their indices, and parallel to `tensors`.
    links: Vec<Link>,
    tensors: Tensors,
    allocated: bool,
}

impl Graph {
    /// `entries` are the subgraph's entry points, each with the name that selects it.
    pub fn new(entries: &[(Option<&str>, &Signature)], reporter: Reporter) -> Result<Graph> {
        let mut found = BTreeMap::<usize, (&TensorInfo, _)>::new();
        for &(name, signature) in entries.iter().rev() {
            for info in signature.outputs() {
                found.entry(info.index).or_insert((info, None));
            }
            for (position, info) in signature.inputs().iter().enumerate() {
                found.insert(info.index, (info, Some((name.map(String::from), position))));
            }
        }
        let tensors = found.values().map(|(info, _)| RawTensor::declared(info, ARENA, reporter));
        let tensors = Tensors::new(tensors.collect::<Result<_>>()?);
        let links = found.into_iter().map(|(index, (_, input))| Link { index, input, published: 0 }).collect();
        let signature = entries.first().and_then(|(name, _)| name.map(String::from));
        Ok(Graph { signature, links, tensors, allocated: false })
    }

    fn place(&self, index: usize) -> Option<usize> {
        self.links.binary_search_by_key(&index, |link| link.index).ok()
    }

    /// The input or output with this index.
    pub fn tensor(&self, index: usize) -> Option<*mut RawTensor> {
        self.place(index).map(|place| self.tensors.pointer(place))
    }

    /// Gives an input a shape. With `strict`, only sizes that the file leaves open may change.
    pub fn resize(&mut self, engine: &mut Interpreter, index: usize, shape: &[usize], strict: bool) -> Result<()> {
        let input = self.place(index).and_then(|place| Some((place, self.links[place].input.as_ref()?)));
        let (place, (signature, position)) = input.ok_or_else(|| Error::invalid("the tensor is not an input"))?;
        let tensor = &mut self.tensors.all()[place];
        if tensor.has_shape(shape) {
            return Ok(());
        }
        let open = tensor.dims_signature.as_slice();
        let fits = |(&own, &size): (&i32, &usize)| own == -1 || own as usize == size;
        if strict && !(open.len() == shape.len() && !open.is_empty() && open.iter().zip(shape).all(fits)) {
            let declared = tensor.signature();
            return Err(tensor.error(format_args!("takes {declared:?}, where only -1 may change, but got {shape:?}")));
        }
        engine.select_signature(signature.as_deref())?;
        engine.resize_input(*position, shape)?;
        (self.allocated, self.links[place].published) = (false, 0);
        tensor.release();
        tensor.set_shape(shape)?;
        tensor.bytes = tensor.needed_bytes()?.unwrap_or(0);
        Ok(())
    }

    /// Makes an input and an output one buffer, which then needs allocating.
    pub fn bind_in_place(&mut self, engine: &mut Interpreter, input: usize, output: usize) -> Result<()> {
        let reach = self.place(input).and_then(|place| self.links[place].input.as_ref());
        let (signature, position) = reach.ok_or_else(|| Error::invalid("the tensor is not an input"))?;
        engine.select_signature(signature.as_deref())?;
        let output = engine.signature().outputs().iter().position(|info| info.index == output);
        engine.bind_in_place(*position, output.ok_or_else(|| Error::invalid("the tensor is not an output"))?)?;
        self.allocated = false;
        self.publish(engine, false)
    }

    pub fn is_allocated(&self) -> bool {
        self.allocated
    }

    pub fn allocate(&mut self, engine: &mut Interpreter) -> Result<()> {
        engine.select_signature(self.signature.as_deref())?;
        let outcome = engine.allocate();
        // Even a failure may have moved outputs.
        self.publish(engine, false)?;
        self.allocated = outcome.is_ok();
        outcome
    }

    pub fn invoke(&mut self, engine: &mut Interpreter) -> Result<()> {
        if !self.allocated {
            return Err(Error::invalid("tensors are not allocated; allocate them first, and again after a resize"));
        }
        self.collect(engine)?;
        engine.select_signature(self.signature.as_deref())?;
        let outcome = engine.run();
        let published = self.publish(engine, true);
        outcome.and(published)
    }

    /// Hands the engine those inputs that the caller did not write in the engine's own memory.
    fn collect(&mut self, engine: &mut Interpreter) -> Result<()> {
        for (link, tensor) in self.links.iter().zip(self.tensors.all()) {
            let Some((signature, position)) = &link.input else { continue };
            if tensor.holds_strings() {
                let strings = tensor.to_tensor()?;
                engine.select_signature(signature.as_deref())?;
                engine.resize_input(*position, strings.shape())?;
                engine.set_input(*position, &strings)?;
            } else if tensor.data.addr() != link.published {
                engine.select_signature(signature.as_deref())?;
                let own = engine.input_bytes_mut(*position)?;
                tensor.check_size(own.len())?;
                own.copy_from_slice(tensor.contents()?);
            }
        }
        Ok(())
    }

    /// Points the tensors at the engine's memory. After a run, it fills those that have memory of their own.
    fn publish(&mut self, engine: &Interpreter, has_run: bool) -> Result<()> {
        // One tensor's error must not leave the others pointing at freed memory.
        let mut outcome = Ok(());
        for (link, tensor) in self.links.iter_mut().zip(self.tensors.all()) {
            outcome = outcome.and(link.publish(engine, tensor, has_run));
        }
        outcome
    }
}

impl Link {
    fn publish(&mut self, engine: &Interpreter, tensor: &mut RawTensor, has_run: bool) -> Result<()> {
        let is_result = has_run && self.input.is_none();
        // A handle or a list has no data to show.
        let view = engine.tensor(self.index).ok();
        if tensor.holds_strings() || tensor.allocation_type == DYNAMIC {
            return view.filter(|_| is_result).map_or(Ok(()), |view| tensor.show(view.buffer(), view.shape()));
        }
        let is_callers = !tensor.data.is_null() && tensor.data.addr() != self.published;
        match view {
            Some(view) if is_callers && is_result => {
                tensor.overwrite(view.buffer().as_bytes())?;
                tensor.set_shape(view.shape())
            }
            Some(view) if is_callers && tensor.has_shape(view.shape()) => Ok(()),
            _ => {
                tensor.release();
                self.published = view.map_or(0, |view| view.buffer().as_ptr().addr());
                view.map_or(Ok(()), |view| tensor.show(view.buffer(), view.shape()))
            }
        }
    }
}
