//! The buffers that one JavaScript thread holds, and the kernels that it has asked for.

use tensorite_backend_cpu::Eager;
use tensorite_buffer::{Buffer, ByteOrder, CastMode, DType};
use tensorite_graph::{Error, Result, Value};
use tensorite_tfjs::ops::{self, Definition, OpCall};

use crate::convolution::PackedFilters;
use crate::kernels;
use crate::message::{self, Request};
use crate::store::Store;

#[derive(Clone, Copy)]
enum Routine {
    Stateless(Definition),
    Convolution { depthwise: bool },
}

/// One back end. Dropping it frees all its buffers.
#[derive(Default)]
pub struct Backend {
    store: Store,
    filters: PackedFilters,
    routines: Vec<Routine>,
    reply: Vec<f64>,
}

impl Backend {
    /// Keeps `buffer` until its handle is freed.
    pub fn insert(&mut self, buffer: Buffer) -> u32 {
        self.store.insert(buffer)
    }

    /// Keeps a copy of little-endian elements. For `bool`, any byte but 0 is true.
    pub fn write(&mut self, dtype: DType, bytes: &[u8]) -> Result<u32> {
        let buffer = match dtype {
            DType::Bool => Buffer::from_slice(dtype, bytes),
            _ => Buffer::from_bytes(dtype, bytes, ByteOrder::Little),
        };
        Ok(self.insert(buffer?))
    }

    /// Shares the buffer of a handle.
    pub fn get(&self, handle: u32) -> Result<Buffer> {
        self.store.get(handle)
    }

    /// Gives a handle's elements another type. An integer that does not fit is an error.
    pub fn convert(&mut self, handle: u32, dtype: DType) -> Result<()> {
        let mode = if dtype.is_integer() { CastMode::Checked } else { CastMode::Default };
        let converted = self.get(handle)?.cast(dtype, mode)?;
        self.store.replace(handle, converted).inspect(|old| self.filters.forget(old));
        Ok(())
    }

    /// Drops a handle's buffer, and what was packed from it. A handle that is not in use is ignored.
    pub fn free(&mut self, handle: u32) {
        self.store.remove(handle).inspect(|old| self.filters.forget(old));
    }

    /// Drops all packed weights. Those still in use are packed again.
    pub fn forget_filters(&mut self) {
        self.filters = PackedFilters::default();
    }

    /// The number by which calls name a kernel of the back end, or else one of TensorFlow's ops.
    pub fn find_kernel(&mut self, name: &str) -> Result<u32> {
        let own = kernels::find(name).map(|kernel| ops::op("", &[], kernel));
        let stateless = || own.or_else(|| ops::find(name).copied()).map(Routine::Stateless);
        self.routines.push(match name {
            "conv" | "depthwiseConv" => Routine::Convolution { depthwise: name != "conv" },
            _ => stateless().ok_or_else(|| Error::invalid(format_args!("there is no kernel {name:?}")))?,
        });
        Ok(self.routines.len() as u32 - 1)
    }

    /// Runs a call, with its attributes as JSON, and keeps its results under the handles in [`Backend::reply`].
    pub fn run(&mut self, call: &[f64], attrs: Option<&str>) -> Result<()> {
        let Request { kernel, dtype, inputs } = Request::read(call, &self.store)?;
        let attrs = attrs.map(message::parse_attrs).transpose()?.unwrap_or_default();
        let call = OpCall { b: &Eager, inputs: &inputs, attrs: &attrs };
        let mut results = match *self.routines.get(kernel).ok_or_else(|| Error::invalid("the call names no kernel"))? {
            Routine::Stateless(op) => ops::apply(&op, &call)?,
            Routine::Convolution { depthwise } => vec![self.filters.convolve(&call, depthwise)?],
        };
        if let Some((first, dtype)) = results.first_mut().zip(dtype).filter(|(first, dtype)| first.dtype() != *dtype) {
            *first = ops::cast(&Eager, first, dtype)?;
        }
        self.reply.clear();
        for array in results.iter().filter_map(Value::known) {
            message::put_result(&mut self.reply, self.store.insert(array.buffer().clone()), array);
        }
        Ok(())
    }

    /// The reply to the last call that succeeded.
    pub fn reply(&self) -> &[f64] {
        &self.reply
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A 1x1 convolution of one pixel, without a bias or an activation.
    fn convolve(backend: &mut Backend, x: u32, filter: u32) -> Vec<f32> {
        let literal = -2.0 - f64::from(DType::F64 as u8);
        let (kernel, axis) = (backend.find_kernel("conv").unwrap(), [1.0, 1.0, 1.0, 1.0, 0.0, 0.0]);
        let pixel = |handle: u32| [handle.into(), 4.0, 1.0, 1.0, 1.0, 1.0];
        let (geometry, epilogue) = ([literal, 1.0, 13.0, 0.0], [-1.0, literal, 0.0, 0.0, -1.0]);
        let call = [&[kernel.into(), -1.0][..], &pixel(x), &pixel(filter), &geometry, &axis, &axis, &epilogue].concat();
        backend.run(&call, None).unwrap();
        backend.get(backend.reply()[0] as u32).unwrap().to_vec().unwrap()
    }

    #[test]
    fn packed_weights_last_as_long_as_their_filter() {
        let mut backend = Backend::default();
        let x = backend.insert(Buffer::from_vec(vec![2f32]));
        let mut weights = Buffer::from_vec(vec![0f32]);
        // Each filter lies where the last one did.
        for weight in [3.0, 5.0] {
            weights.as_mut_slice().unwrap()[0] = weight;
            let filter = backend.insert(weights.clone());
            assert_eq!([convolve(&mut backend, x, filter), convolve(&mut backend, x, filter)], [[2f32 * weight]; 2]);
            backend.free(filter);
        }
    }

    #[test]
    fn a_bad_call_is_an_error() {
        let mut backend = Backend::default();
        let (sign, x) = (f64::from(backend.find_kernel("sign").unwrap()), backend.write(DType::U8, &[1, 2]).unwrap());
        let mut failure = |call: &[f64]| backend.run(call, None).unwrap_err().to_string();
        assert!(failure(&[sign, -1.0, x.into(), 2.0, 2.0]).contains("cut short"));
        assert!(failure(&[sign, -1.0, 9.0, 0.0]).contains("disposed"));
        assert!(failure(&[sign, 99.0, x.into(), 1.0, 2.0]).contains("no type 99"));
        assert!(failure(&[9.0, -1.0]).contains("no kernel"));
    }
}
