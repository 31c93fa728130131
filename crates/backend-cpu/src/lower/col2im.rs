//! Lowers the sums of overlapping patches.

use bytemuck::cast_slice_mut;
use tensorite_buffer::DType;
use tensorite_cpu::{Isa, dispatch};
use tensorite_graph::{Result, Strided, TensorType, Window, strides_of};
use tensorite_kernels::elementwise::map::view;
use tensorite_kernels::image::Patches;
use tensorite_kernels::parallel::Split;

use super::convert::widened;
use super::layout::strided;
use super::{GRAIN, in_parts, width};
use crate::Kernel;

pub(super) fn col2im(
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
    let Window { size, stride, dilation, padding } = *window;
    let layout = Patches {
        size,
        stride,
        dilation,
        padding: padding.map(|[before, _]| before),
        grid: [shape[1], shape[2]],
        channels: shape[5],
        height,
    };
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
