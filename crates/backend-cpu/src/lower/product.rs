//! Matrix products in types other than `f32`, and the sums of overlapping patches.

use std::ops::AddAssign;

use bytemuck::{Pod, cast_slice_mut};
use tensorite_buffer::{Complex64, DType};
use tensorite_cpu::{Isa, dispatch};
use tensorite_graph::{Op, Result, Shape, Strided, TensorType, Window, strides_of};
use tensorite_kernels::elementwise::map::view;
use tensorite_kernels::parallel::Split;

use super::convert::widened;
use super::layout::strided;
use super::{GRAIN, in_parts, lower, width};
use crate::Kernel;

pub(super) fn mat_mul(
    transposed: [bool; 2],
    inputs: &[&TensorType],
    output: &TensorType,
    isa: Isa,
) -> Result<Box<dyn Kernel>> {
    widened(inputs, &[true, true], output, isa, &|inputs, output| {
        Ok(match output.dtype() {
            DType::F32 => {
                let op = Op::MatMul { transpose_a: transposed[0], transpose_b: transposed[1] };
                lower(&op, &inputs[..2], output, isa)?
            }
            DType::F64 => multiply(transposed, inputs, output, isa, |sum: f64, a, b| sum + a * b),
            DType::C128 => multiply(transposed, inputs, output, isa, |sum: Complex64, a, b| sum + a * b),
            DType::I32 => {
                multiply(transposed, inputs, output, isa, |sum: i32, a, b| sum.wrapping_add(a.wrapping_mul(b)))
            }
            _ => multiply(transposed, inputs, output, isa, |sum: i64, a, b| sum.wrapping_add(a.wrapping_mul(b))),
        })
    })
}

/// Which matrix of an operand with these leading axes goes into matrix `index` of the result.
pub(crate) fn broadcast_index(mut index: usize, result: &[usize], operand: &[usize]) -> usize {
    let (mut position, mut stride) = (0, 1);
    for (&size, &own) in result.iter().rev().zip(operand.iter().rev()) {
        position += index % size % own * stride;
        (index, stride) = (index / size, stride * own);
    }
    position
}

fn multiply<T: Pod>(
    [transpose_a, transpose_b]: [bool; 2],
    inputs: &[&TensorType],
    output: &TensorType,
    isa: Isa,
    add_product: impl Fn(T, T, T) -> T + Send + Sync + 'static,
) -> Box<dyn Kernel> {
    let from_end = |ty: &TensorType, back: usize| ty.shape()[ty.shape().len() - back];
    let [batch, batch_a, batch_b] =
        [output, inputs[0], inputs[1]].map(|ty| Shape::from_slice(&ty.shape()[..ty.shape().len() - 2]));
    let (rows, columns) = (from_end(output, 2), from_end(output, 1));
    let depth = from_end(inputs[0], 1 + usize::from(transpose_a));
    let (down_a, along_a) = if transpose_a { (1, rows) } else { (depth, 1) };
    let grain = GRAIN.div_ceil(columns.saturating_mul(depth.max(1)));
    in_parts(Split { row_bytes: columns * size_of::<T>(), grain, scratch_bytes: 0 }, move |inputs, first, output, _| {
        output.fill(0);
        if depth == 0 {
            return Ok(());
        }
        for (row, sums) in (first..).zip(cast_slice_mut::<u8, T>(output).chunks_exact_mut(columns)) {
            let a = &view::<T>(inputs[0])[broadcast_index(row / rows, &batch, &batch_a) * rows * depth..];
            let b = &view::<T>(inputs[1])[broadcast_index(row / rows, &batch, &batch_b) * depth * columns..];
            let factors = a[row % rows * down_a..].iter().step_by(along_a).take(depth);
            if transpose_b {
                for (sum, line) in sums.iter_mut().zip(b.chunks_exact(depth)) {
                    *sum = factors.clone().zip(line).fold(*sum, |sum, (&a, &b)| add_product(sum, a, b));
                }
            } else {
                dispatch!(isa, _ => for (&a, line) in factors.zip(b.chunks_exact(columns)) {
                    sums.iter_mut().zip(line).for_each(|(sum, &b)| *sum = add_product(*sum, a, b));
                });
            }
        }
        Ok(())
    })
}

pub(super) fn fold(
    window: &Window,
    [height, width_out]: [usize; 2],
    patches: &TensorType,
    output: &TensorType,
    isa: Isa,
) -> Result<Box<dyn Kernel>> {
    let shape = patches.shape();
    let exactly_covers = |axis: usize| {
        (window.size[axis], window.dilation[axis], window.padding[axis][0]) == (window.stride[axis], 1, 0)
            && shape[1 + axis] * window.size[axis] == output.shape()[1 + axis]
    };
    if exactly_covers(0) && exactly_covers(1) {
        // Nothing overlaps, so the patches only move.
        let (order, strides) = ([0, 1, 3, 2, 4, 5], strides_of(shape));
        let (shape, strides) = order.iter().map(|&axis| (shape[axis], strides[axis])).unzip();
        return Ok(strided(&Strided { shape, strides, offset: 0 }, width(output.dtype())));
    }
    let layout = Patches { window: *window, grid: [shape[1], shape[2]], channels: shape[5], height };
    widened(&[patches], &[true], output, isa, &|_, output| {
        let (row_len, dtype) = (width_out * layout.channels, output.dtype());
        let split = Split { row_bytes: row_len * width(dtype), grain: (GRAIN / 2).div_ceil(row_len), scratch_bytes: 0 };
        Ok(in_parts(split, move |inputs, first, output, _| {
            for (row, sums) in (first..).zip(output.chunks_exact_mut(split.row_bytes)) {
                sums.fill(0);
                match dtype {
                    DType::F32 => dispatch!(isa, _ => layout.add_to::<f32>(row, view(inputs[0]), cast_slice_mut(sums))),
                    _ => layout.add_to::<f64>(row, view(inputs[0]), cast_slice_mut(sums)),
                }
            }
            Ok(())
        }))
    })
}

/// Where patches lie over an image.
#[derive(Clone, Copy)]
struct Patches {
    window: Window,
    /// How many there are, down and across.
    grid: [usize; 2],
    channels: usize,
    /// The height of the image.
    height: usize,
}

impl Patches {
    /// Adds what falls on one row, counted through the whole batch of images.
    #[inline(always)]
    fn add_to<T: Copy + AddAssign>(&self, row: usize, patches: &[T], sums: &mut [T]) {
        let Patches { window: Window { size, stride, dilation, padding }, grid, channels, height } = *self;
        let (image, y, left) = (row / height, row % height + padding[0][0], padding[1][0].saturating_mul(channels));
        // With no gaps between its taps, a line of a patch is added in one piece.
        let (taps, run) = if dilation[1] == 1 { (1, size[1] * channels) } else { (size[1], channels) };
        for tap_y in (0..size[0]).take_while(|tap_y| tap_y * dilation[0] <= y) {
            let top = y - tap_y * dilation[0];
            if top % stride[0] != 0 || top / stride[0] >= grid[0] {
                continue;
            }
            let patch = size[0] * size[1] * channels;
            let first_line = ((image * grid[0] + top / stride[0]) * grid[1] * size[0] + tap_y) * size[1] * channels;
            if run < 16 {
                // Each element of the line goes across all the patches, which makes the longer loop.
                let step = stride[1] * channels;
                for (at, (tap, channel)) in
                    (0..size[1]).flat_map(|tap| (0..channels).map(move |c| (tap, c))).enumerate()
                {
                    let start = tap * dilation[1] * channels + channel;
                    let skipped = left.saturating_sub(start).div_ceil(step).min(grid[1]);
                    let (mut from, mut to) =
                        (first_line + at + skipped * patch, (start + skipped * step).wrapping_sub(left));
                    for _ in skipped..grid[1] {
                        let Some(sum) = sums.get_mut(to) else { break };
                        *sum += patches[from];
                        (from, to) = (from + patch, to + step);
                    }
                }
                continue;
            }
            for x in 0..grid[1] {
                for tap in 0..taps {
                    let start = (x * stride[1] + tap * dilation[1]).saturating_mul(channels);
                    let values =
                        &patches[first_line + x * patch + tap * run..][..run][left.saturating_sub(start).min(run)..];
                    let targets = sums.get_mut(start.saturating_sub(left)..).unwrap_or_default();
                    targets.iter_mut().zip(values).for_each(|(sum, &value)| *sum += value);
                }
            }
        }
    }
}
