//! Matrix products in types other than `f32`.

use bytemuck::{Pod, cast_slice_mut};
use tensorite_buffer::{Complex64, DType};
use tensorite_cpu::Isa;
use tensorite_graph::{Op, Result, Shape, TensorType};
use tensorite_kernels::elementwise::map::view;
use tensorite_kernels::matmul::{DoubleMatMul, Sizes, add_row_product};
use tensorite_kernels::parallel::Split;

use super::convert::widened;
use super::window::per_thread;
use super::{GRAIN, in_parts, lower};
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
            DType::F64 if inputs[0].count() == 0 => per_thread(0, |_, _, output| output.fill(0)),
            DType::F64 => of_doubles(transposed, inputs, output, isa),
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

/// The sizes of each product, and the leading axes of the result and of both operands.
fn measure(transpose_a: bool, inputs: &[&TensorType], output: &TensorType) -> (Sizes, [Shape; 3]) {
    let from_end = |ty: &TensorType, back: usize| ty.shape()[ty.shape().len() - back];
    let depth = from_end(inputs[0], 1 + usize::from(transpose_a));
    let batches = [output, inputs[0], inputs[1]].map(|ty| Shape::from_slice(&ty.shape()[..ty.shape().len() - 2]));
    (Sizes { rows: from_end(output, 2), depth, columns: from_end(output, 1) }, batches)
}

fn of_doubles(transposed: [bool; 2], inputs: &[&TensorType], output: &TensorType, isa: Isa) -> Box<dyn Kernel> {
    let (sizes @ Sizes { rows, depth, columns }, [batch, batch_a, batch_b]) = measure(transposed[0], inputs, output);
    let product = DoubleMatMul::new(isa, sizes, transposed);
    per_thread(product.scratch_bytes(1), move |context, inputs, output| {
        let starts = |index| {
            let [a, b] = [&batch_a, &batch_b].map(|own| broadcast_index(index, &batch, own));
            [a * rows * depth, b * depth * columns]
        };
        product.run(context.pool, [view(inputs[0]), view(inputs[1])], &starts, cast_slice_mut(output), context.scratch);
    })
}

fn multiply<T: Pod>(
    [transpose_a, transpose_b]: [bool; 2],
    inputs: &[&TensorType],
    output: &TensorType,
    isa: Isa,
    add_product: impl Fn(T, T, T) -> T + Send + Sync + 'static,
) -> Box<dyn Kernel> {
    let (Sizes { rows, depth, columns }, [batch, batch_a, batch_b]) = measure(transpose_a, inputs, output);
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
            let factors = a[row % rows * down_a..].iter().copied().step_by(along_a).take(depth);
            add_row_product(isa, factors, b, transpose_b, sums, &add_product);
        }
        Ok(())
    })
}
