//! Ops that take elements from positions given by a tensor of indices.

use bytemuck::cast_slice_mut;
use tensorite_buffer::DType;
use tensorite_graph::{Error, Result, Shape, TensorType};
use tensorite_kernels::copy;
use tensorite_kernels::elementwise::map::view;
use tensorite_kernels::parallel::Split;

use super::{around, in_parts, moving, room, width};
use crate::Kernel;

/// How many offsets are worked out before their rows are copied.
const BATCH: usize = 64;
/// From this many on, slabs that share their indices share their offsets too.
const MANY_SLABS: usize = 4;

/// Reads tuples of indices into some axes.
pub(super) struct Indices {
    long: bool,
    sizes: Shape,
}

impl Indices {
    fn new(indices: &TensorType, sizes: &[usize]) -> Indices {
        Indices { long: indices.dtype() == DType::I64, sizes: Shape::from_slice(sizes) }
    }

    /// The flat position that the `tuple`-th tuple addresses.
    #[inline]
    pub fn position(&self, indices: &[u8], tuple: usize) -> Result<usize> {
        let mut position = 0;
        for (at, &size) in (tuple * self.sizes.len()..).zip(&self.sizes) {
            let index = if self.long { view::<i64>(indices)[at] } else { view::<i32>(indices)[at].into() };
            if index as u64 >= size as u64 {
                return Err(out_of_range(index, size));
            }
            position = position * size + index as usize;
        }
        Ok(position)
    }
}

#[cold]
fn out_of_range(index: i64, size: usize) -> Error {
    Error::invalid(format_args!("index {index} is out of range for an axis of size {size}"))
}

/// Copies rows of `run` bytes. Each group of `picks` rows comes from the next slab of the operand that `addressed`
/// spans, and `sharing` groups in a row use the same indices.
fn pick(addressed: Indices, run: usize, picks: usize, sharing: usize) -> Box<dyn Kernel> {
    let slab: usize = addressed.sizes.iter().product();
    in_parts(moving(run), move |inputs, first, output, _| {
        let (mut group, mut pick, mut offsets) = (first / picks, first % picks, [0; BATCH]);
        let mut first_tuple = group / sharing * picks;
        for rows in output.chunks_mut(BATCH * run) {
            let offsets = &mut offsets[..rows.len() / run];
            for offset in &mut *offsets {
                *offset = (group * slab + addressed.position(inputs[1], first_tuple + pick)?) * run;
                pick += 1;
                if pick == picks {
                    (group, pick) = (group + 1, 0);
                    first_tuple = if group < sharing { 0 } else { group / sharing * picks };
                }
            }
            copy::pick_rows(inputs[0], offsets, run, rows);
        }
        Ok(())
    })
}

pub(super) fn gather(axis: usize, batch_dims: usize, x: &TensorType, indices: &TensorType) -> Box<dyn Kernel> {
    let ([outer, size, inner], picks) = (around(x.shape(), axis), indices.shape()[batch_dims..].iter().product());
    let (addressed, run) = (Indices::new(indices, &[size]), inner * width(x.dtype()));
    if batch_dims == 0 && outer >= MANY_SLABS {
        return pick_alike(addressed, run, picks);
    }
    pick(addressed, run, picks, x.shape()[batch_dims..axis].iter().product())
}

/// Copies the same `picks` rows of `run` bytes from every slab, so each thread checks the indices once.
fn pick_alike(addressed: Indices, run: usize, picks: usize) -> Box<dyn Kernel> {
    let (slab, offset_bytes) = (addressed.sizes[0] * run, picks * size_of::<usize>());
    let split = Split { scratch_bytes: room(&[offset_bytes]), ..moving(picks * run) };
    in_parts(split, move |inputs, first, output, scratch| {
        let offsets: &mut [usize] = cast_slice_mut(&mut scratch[..offset_bytes]);
        for (pick, offset) in offsets.iter_mut().enumerate() {
            *offset = addressed.position(inputs[1], pick)? * run;
        }
        for (group, rows) in (first..).zip(output.chunks_exact_mut(picks * run)) {
            copy::pick_rows(&inputs[0][group * slab..], offsets, run, rows);
        }
        Ok(())
    })
}

/// The reader of index tuples, their number, and the bytes that each addresses.
pub(super) fn tuples(x: &TensorType, indices: &TensorType) -> (Indices, usize, usize) {
    let (leading, depth) = indices.shape().split_at(indices.shape().len() - 1);
    let (addressed, rest) = x.shape().split_at(depth[0]);
    (Indices::new(indices, addressed), leading.iter().product(), rest.iter().product::<usize>() * width(x.dtype()))
}

pub(super) fn gather_nd(x: &TensorType, indices: &TensorType) -> Box<dyn Kernel> {
    let (addressed, count, run) = tuples(x, indices);
    pick(addressed, run, count, 1)
}
