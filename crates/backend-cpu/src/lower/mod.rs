//! Turns one op, whose types inference has accepted, into a kernel.

mod col2im;
mod convert;
pub(crate) mod elementwise;
pub(crate) mod gemm;
mod index;
mod layout;
mod level_sum;
mod order;
mod product;
mod reduce;
mod rows;
#[cfg(test)]
pub(crate) mod tests;
mod update;
pub(crate) mod window;

use smallvec::SmallVec;
use tensorite_buffer::{DType, cast_bytes, dequantize_bytes, quantize_bytes};
use tensorite_cpu::Isa;
use tensorite_graph::{Error, Op, Result, TensorType};
use tensorite_kernels::parallel::Split;

pub(crate) use self::level_sum::LevelSum;
pub(crate) use self::{convert::Convert, product::broadcast_index, reduce::inner_count, reduce::reduce, rows::softmax};
use crate::{Context, Kernel};

/// The fewest elements of a cheap op that are worth a thread.
pub(crate) const GRAIN: usize = 1 << 14;

/// Prepares an op whose result, of type `output`, is not empty. Kernels take no strings.
pub fn lower(op: &Op, types: &[&TensorType], output: &TensorType, isa: Isa) -> Result<Box<dyn Kernel>> {
    if output.dtype() == DType::String || types.iter().any(|ty| ty.dtype() == DType::String) {
        return Err(Error::unsupported(format_args!("{} has no kernel for strings", op.name())));
    }
    let (to, count) = (output.dtype(), output.count());
    Ok(match op {
        Op::Unary(_) | Op::Binary(_) | Op::Select => elementwise::lower(op, types, output, isa)?,
        Op::Quantize(..) | Op::Dequantize(_) if elementwise::joins_chains(op, types[0].dtype()) => {
            elementwise::lower(op, types, output, isa)?
        }
        &Op::Cast(_, mode) => {
            let from = types[0].dtype();
            whole(0, move |context, inputs, output| {
                Ok(cast_bytes(isa, context.pool, from, inputs[0], to, output, count, mode)?)
            })
        }
        Op::Quantize(_, quantization) => {
            let (quantization, ty) = (quantization.clone(), output.clone());
            whole(0, move |context, inputs, output| {
                Ok(quantize_bytes(isa, context.pool, ty.shape(), &quantization, inputs[0], to, output)?)
            })
        }
        Op::Dequantize(quantization) => {
            let (quantization, ty) = (quantization.clone(), types[0].clone());
            whole(0, move |context, inputs, output| {
                Ok(dequantize_bytes(isa, context.pool, ty.shape(), &quantization, ty.dtype(), inputs[0], output)?)
            })
        }
        Op::Reinterpret(_) => copy_bytes(),
        Op::Strided(pattern) => layout::strided(pattern, width(to)),
        Op::Concat { axis } => layout::concat(*axis, types, output),
        Op::Pad(amounts) => layout::pad(amounts, types[0], output),
        Op::Gather { axis, batch_dims } => index::gather(*axis, *batch_dims, types[0], types[1]),
        Op::GatherNd => index::gather_nd(types[0], types[1]),
        Op::ScatterNd(combine) => update::scatter_nd(*combine, types, isa)?,
        Op::UpdateSlice => update::update_slice(types),
        Op::Reduce(kind, axes) => reduce(*kind, axes, types[0], None, isa)?,
        &Op::Scan { kind, axis, exclusive, reverse } => reduce::scan(kind, axis, [exclusive, reverse], output, isa)?,
        Op::ArgReduce { largest, axis } => order::arg_reduce(*largest, *axis, types[0], isa),
        Op::ArgSort { largest, count } => order::arg_sort(*largest, *count, types[0], isa),
        Op::Sort { descending } => order::sort(*descending, output, isa),
        Op::Softmax { log } => softmax(*log, output, None, isa),
        Op::Fft { inverse } => rows::fft(*inverse, output, isa)?,
        Op::Col2Im { window, size } => col2im::col2im(window, *size, types[0], output, isa)?,
        &Op::MatMul { transpose_a, transpose_b } if to != DType::F32 => {
            product::mat_mul([transpose_a, transpose_b], types, output, isa)?
        }
        Op::Conv(_) | Op::Pool { .. } | Op::Resize { .. } | Op::MatMul { .. } | Op::Int4MatMul => {
            window::lower(op, types, output, isa)?
        }
        Op::Routine(routine) => {
            let (routine, scratch_bytes) = (routine.clone(), routine.scratch_bytes(types));
            let types: Vec<TensorType> = types.iter().map(|&ty| ty.clone()).collect();
            whole(scratch_bytes, move |context, inputs, output| {
                let types: SmallVec<[&TensorType; 8]> = types.iter().collect();
                routine.run(&types, inputs, output, &mut context.scratch[..scratch_bytes])
            })
        }
    })
}

/// The bytes of one element of a type that is not packed.
#[inline]
pub(crate) fn width(dtype: DType) -> usize {
    dtype.bits() / 8
}

/// The elements before, along and after an axis.
fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

#[cold]
fn no_kernel(op: &str, dtype: DType) -> Error {
    Error::unsupported(format_args!("{op} has no kernel for {dtype}"))
}

/// A kernel that is one function and a fixed amount of working memory.
pub(crate) fn whole<F>(scratch_bytes: usize, run: F) -> Box<dyn Kernel>
where
    F: Fn(Context, &[&[u8]], &mut [u8]) -> Result<()> + Send + Sync + 'static,
{
    struct Whole<F>(usize, F);

    impl<F: Fn(Context, &[&[u8]], &mut [u8]) -> Result<()> + Send + Sync> Kernel for Whole<F> {
        fn run(&self, context: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
            self.1(context, inputs, output)
        }

        fn scratch_bytes(&self, _threads: usize) -> usize {
            self.0
        }
    }

    Box::new(Whole(scratch_bytes, run))
}

/// The kernel that copies its operand.
pub(crate) fn copy_bytes() -> Box<dyn Kernel> {
    whole(0, |_, inputs, output| {
        output.copy_from_slice(inputs[0]);
        Ok(())
    })
}

/// A kernel with what must live as long: the charge for its tables, or the weights whose forms it uses.
pub(crate) fn holding<T: Send + Sync + 'static>(held: T, kernel: Box<dyn Kernel>) -> Box<dyn Kernel> {
    struct Holding<T> {
        kernel: Box<dyn Kernel>,
        _held: T,
    }
    impl<T: Send + Sync> Kernel for Holding<T> {
        fn run(&self, context: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
            self.kernel.run(context, inputs, output)
        }

        fn scratch_bytes(&self, threads: usize) -> usize {
            self.kernel.scratch_bytes(threads)
        }
    }
    Box::new(Holding { kernel, _held: held })
}

/// A kernel whose threads each call `run(inputs, first_row, rows, scratch)` on parts of the output.
pub(crate) fn in_parts<F>(split: Split, run: F) -> Box<dyn Kernel>
where
    F: Fn(&[&[u8]], usize, &mut [u8], &mut [u8]) -> Result<()> + Send + Sync + 'static,
{
    struct InParts<F>(Split, F);

    impl<F: Fn(&[&[u8]], usize, &mut [u8], &mut [u8]) -> Result<()> + Send + Sync> Kernel for InParts<F> {
        fn run(&self, context: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
            self.0.run(context.pool, output, context.scratch, &|first, rows, scratch| {
                self.1(inputs, first, rows, scratch)
            })
        }

        fn scratch_bytes(&self, threads: usize) -> usize {
            self.0.total_scratch(threads)
        }
    }

    Box::new(InParts(split, run))
}

/// The split for a kernel that only moves rows of this many bytes.
fn moving(row_bytes: usize) -> Split {
    Split { row_bytes, grain: (2 * GRAIN).div_ceil(row_bytes), scratch_bytes: 0 }
}

/// Takes `len` bytes off the front of working memory, leaving the rest aligned.
#[inline]
pub(crate) fn carve<'a>(scratch: &mut &'a mut [u8], len: usize) -> &'a mut [u8] {
    let taken;
    (taken, *scratch) = std::mem::take(scratch).split_at_mut(len.next_multiple_of(64));
    &mut taken[..len]
}

/// The working memory that [`carve`] needs to give pieces of these lengths.
pub(crate) fn room(pieces: &[usize]) -> usize {
    pieces.iter().map(|len| len.next_multiple_of(64)).sum()
}
