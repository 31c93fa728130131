//! One use of a custom op in one interpreter: its state, and the order of its callbacks.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use tensorite::{CustomNode, CustomOp, Error, Result, Tensor, TensorInfo};

use super::context::{Context, Node};
use super::operator::Callbacks;
use crate::array::Array;
use crate::boundary::{OK, Reporter, Status, int};
use crate::tensor::{ARENA, DYNAMIC, RawTensor, Tensors};

/// The most tensors that one op may add for itself.
const TEMPORARIES: usize = 16;

pub struct Instance {
    callbacks: Callbacks,
    /// Boxed, because ops keep these addresses.
    context: Box<UnsafeCell<Context>>,
    node: Box<UnsafeCell<Node>>,
    tensors: Tensors,
    inputs: usize,
    outputs: usize,
    options: Vec<u8>,
    is_prepared: bool,
}

// SAFETY: TFLite lets an interpreter, and so its ops, move between threads.
unsafe impl Send for Instance {}

impl Instance {
    /// Calls the op's `init`.
    pub fn start(
        callbacks: Callbacks,
        declared: &CustomNode,
        reporter: Reporter,
        threads: usize,
    ) -> Result<impl CustomOp + use<>> {
        let describe = |info: Option<&TensorInfo>, allocation_type| {
            info.map_or(Ok(RawTensor::blank(reporter)), |info| RawTensor::declared(info, allocation_type, reporter))
        };
        let tensors = (declared.inputs.iter().map(|info| describe(info.as_ref(), ARENA)))
            .chain(declared.outputs.iter().map(|info| describe(Some(info), DYNAMIC)))
            .chain((0..TEMPORARIES).map(|_| describe(None, DYNAMIC)));
        let mut tensors = Tensors::new(tensors.collect::<Result<_>>()?);
        let (inputs, outputs, options) = (declared.inputs.len(), declared.outputs.len(), declared.options.clone());
        let given = (0..).zip(&declared.inputs).map(|(index, info)| if info.is_some() { index } else { -1 });
        let node = Node {
            inputs: Array::new(&given.collect::<Vec<c_int>>())?,
            outputs: Array::new(&(int(inputs)?..int(inputs + outputs)?).collect::<Vec<_>>())?,
            intermediates: Array::new(&[])?,
            temporaries: Array::new(&[])?,
            custom_initial_data: if options.is_empty() { std::ptr::null() } else { options.as_ptr() },
            custom_initial_data_size: int(options.len())?,
            ..Node::default()
        };
        let context = Box::new(UnsafeCell::new(Context::new(&mut tensors, declared, int(threads)?, reporter)));
        let node = Box::new(UnsafeCell::new(node));
        let mut instance = Instance { callbacks, context, node, tensors, inputs, outputs, options, is_prepared: false };
        let node = instance.node.get_mut();
        // SAFETY: the context and the options live until `free` has been called.
        node.user_data =
            unsafe { callbacks.init(instance.context.get(), node.custom_initial_data, instance.options.len()) };
        let instance = Mutex::new(instance);
        Ok(move |inputs: &[Tensor], _: &[u8]| instance.lock().unwrap_or_else(PoisonError::into_inner).run(inputs))
    }

    fn run(&mut self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let outputs = self.lend(inputs).and_then(|()| self.prepare()).and_then(|()| self.invoke());
        self.tensors.all()[..self.inputs].iter_mut().for_each(RawTensor::release);
        outputs
    }

    fn lend(&mut self, inputs: &[Tensor]) -> Result<()> {
        for (tensor, input) in self.tensors.all().iter_mut().zip(inputs) {
            self.is_prepared &= tensor.has_shape(input.shape());
            tensor.show(input.buffer()?, input.shape())?;
        }
        Ok(())
    }

    /// Calls `prepare` at first, and when the shape of an input has changed.
    fn prepare(&mut self) -> Result<()> {
        if self.is_prepared {
            return Ok(());
        }
        // SAFETY: the context and the node are live, and nothing else borrows them.
        check("prepare", unsafe { self.callbacks.prepare(self.context.get(), self.node.get()) })?;
        // An op need not resize outputs that the file already gives the right shapes.
        let context = self.context.get_mut();
        let own = self.tensors.all().iter_mut().take(context.tensors_size).skip(self.inputs);
        own.filter(|tensor| tensor.data.is_null()).try_for_each(|tensor| context.allocate_data(tensor))?;
        self.is_prepared = true;
        Ok(())
    }

    fn invoke(&mut self) -> Result<Vec<Tensor>> {
        // SAFETY: as in `prepare`.
        let status = unsafe { self.callbacks.invoke(self.context.get(), self.node.get()) };
        check("invoke", status.ok_or_else(|| Error::invalid("it has no invoke callback"))?)?;
        self.tensors.all()[self.inputs..][..self.outputs].iter().map(RawTensor::to_tensor).collect()
    }
}

fn check(callback: &str, status: Status) -> Result<()> {
    if status == OK { Ok(()) } else { Err(Error::invalid(format_args!("its {callback} gave status {status}"))) }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the context is live, and the state is what `init` gave.
        unsafe { self.callbacks.free(self.context.get(), self.node.get_mut().user_data) };
        self.tensors.all()[self.inputs..].iter_mut().for_each(RawTensor::reclaim);
    }
}
