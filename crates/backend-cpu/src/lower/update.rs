//! Ops that replace part of a tensor. Their kernels find the old tensor in their output, and write only what changes.

use std::ops::Range;

use smallvec::SmallVec;
use tensorite_buffer::DType;
use tensorite_cpu::Isa;
use tensorite_graph::{Binary, Op, Reduce, Result, TensorType, strides_of};
use tensorite_kernels::copy::Walk;
use tensorite_kernels::elementwise::map::view;

use super::convert::widened;
use super::index::{Indices, tuples};
use super::{elementwise, no_kernel, whole, width};
use crate::{Context, Kernel};

pub(super) fn update_slice(inputs: &[&TensorType]) -> Box<dyn Kernel> {
    let (x, update, width) = (inputs[0], inputs[1], width(inputs[0].dtype()));
    let strides = strides_of(x.shape());
    let axes = x.shape().iter().zip(update.shape()).zip(&strides);
    Box::new(UpdateSlice {
        block: (update.count() > 0).then(|| Walk::new(update.shape(), &strides, 0, width)),
        axes: axes
            .map(|((whole, part), &stride)| Axis { room: whole - part, bytes: stride as usize * width })
            .collect(),
        long: inputs[2].dtype() == DType::I64,
    })
}

struct UpdateSlice {
    /// The block as it would lie at the tensor's start, unless it is empty.
    block: Option<Walk>,
    axes: SmallVec<[Axis; 4]>,
    long: bool,
}

struct Axis {
    /// The latest start.
    room: usize,
    /// From one index to the next.
    bytes: usize,
}

impl UpdateSlice {
    fn offset(&self, starts: &[u8]) -> usize {
        let start = |axis: usize| if self.long { view::<i64>(starts)[axis] } else { view::<i32>(starts)[axis].into() };
        self.axes
            .iter()
            .enumerate()
            .map(|(index, axis)| start(index).clamp(0, axis.room as i64) as usize * axis.bytes)
            .sum()
    }
}

impl Kernel for UpdateSlice {
    fn run(&self, _: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        self.block.iter().for_each(|block| block.write(inputs[1], 0, &mut output[self.offset(inputs[2])..]));
        Ok(())
    }

    fn updates(&self) -> bool {
        true
    }

    fn changes(&self, inputs: &[&[u8]], _: usize, visit: &mut dyn FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        let offset = self.offset(inputs[2]);
        self.block.iter().flat_map(Walk::runs).try_for_each(|run| visit(offset + run.start..offset + run.end))
    }
}

pub(super) fn scatter_nd(combine: Option<Reduce>, inputs: &[&TensorType], isa: Isa) -> Result<Box<dyn Kernel>> {
    let op = match combine {
        None => return Ok(Box::new(Scatter::new(None, inputs, isa))),
        Some(Reduce::Sum | Reduce::Mean) => Op::Binary(Binary::Add),
        Some(Reduce::Product) => Op::Binary(Binary::Mul),
        Some(Reduce::Max) => Op::Binary(Binary::Max),
        Some(Reduce::Min) => Op::Binary(Binary::Min),
    };
    let stored = inputs[0].dtype();
    widened(inputs, &[true, false, true], inputs[0], isa, &|inputs, output| {
        let step = elementwise::step(&op, output.dtype()).ok_or_else(|| no_kernel("ScatterNd", output.dtype()))?;
        let scatter = Scatter::new(Some(step), inputs, isa);
        if output.dtype() == stored {
            return Ok(Box::new(scatter));
        }
        // A narrow type combines in a wide copy, so that it is rounded once.
        Ok(whole(scatter.row_bytes, move |context, inputs, output| {
            output.copy_from_slice(inputs[0]);
            scatter.run(context, inputs, output)
        }))
    })
}

struct Scatter {
    isa: Isa,
    addressed: Indices,
    row_bytes: usize,
    combine: Option<elementwise::Step>,
}

impl Scatter {
    fn new(combine: Option<elementwise::Step>, inputs: &[&TensorType], isa: Isa) -> Scatter {
        let (addressed, _, row_bytes) = tuples(inputs[0], inputs[1]);
        Scatter { isa, addressed, row_bytes, combine }
    }

    fn row(&self, indices: &[u8], tuple: usize) -> Result<Range<usize>> {
        self.addressed.position(indices, tuple).map(|row| row * self.row_bytes..(row + 1) * self.row_bytes)
    }
}

impl Kernel for Scatter {
    fn run(&self, context: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        for (tuple, update) in inputs[2].chunks_exact(self.row_bytes).enumerate() {
            let target = &mut output[self.row(inputs[1], tuple)?];
            match &self.combine {
                None => target.copy_from_slice(update),
                Some(step) => {
                    let before = &mut context.scratch[..self.row_bytes];
                    before.copy_from_slice(target);
                    step.run(self.isa, [before, update, &[]], target)?;
                }
            }
        }
        Ok(())
    }

    fn scratch_bytes(&self, _threads: usize) -> usize {
        if self.combine.is_some() { self.row_bytes } else { 0 }
    }

    fn updates(&self) -> bool {
        true
    }

    fn changes(&self, inputs: &[&[u8]], _: usize, visit: &mut dyn FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        (0..inputs[2].len() / self.row_bytes).try_for_each(|tuple| visit(self.row(inputs[1], tuple)?))
    }
}
