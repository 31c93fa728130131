//! Sums and means of quantized bytes, added up as integers.

use bytemuck::cast_slice_mut;
use tensorite_buffer::{DType, Quantization};
use tensorite_cpu::Isa;
use tensorite_graph::{Op, Reduce, TensorType};
use tensorite_kernels::reduce::bytes::{add_along_rows, add_rows};
use tensorite_kernels::reduce::combine::accumulate;

use super::rows::Rows;
use super::{Convert, carve, inner_count, room};
use crate::Kernel;

/// Narrower rows are taken several at a time, as one, if there are this many of them for each in such a group.
const WIDTH: usize = 256;
const ROWS_IN_TURN: usize = 32;

/// A reduction that suits these loops: `[outer, len, inner]` levels along their middle axis.
pub(crate) struct LevelSum<'a> {
    levels: &'a TensorType,
    len: usize,
    inner: usize,
    /// A result is `factor * (sum - offset)`, where the sum counts levels from the type's minimum.
    factor: f64,
    offset: f64,
}

impl<'a> LevelSum<'a> {
    /// `op` is applied to the reals of `levels`, a tensor of `shape` under any other shape.
    pub fn new(op: &Op, shape: &[usize], levels: &'a TensorType, quantization: &Quantization) -> Option<LevelSum<'a>> {
        let Op::Reduce(kind @ (Reduce::Sum | Reduce::Mean), axes) = op else { return None };
        let (&[scale], &[zero]) = (quantization.scales(), quantization.zero_points()) else { return None };
        let least = match levels.dtype() {
            DType::I8 => -128.0,
            DType::U8 => 0.0,
            _ => return None,
        };
        let (len, inner) = (axes.iter().map(|&axis| shape[axis]).product::<usize>(), inner_count(shape, axes)?);
        let factor = f64::from(scale) / if *kind == Reduce::Mean { len as f64 } else { 1.0 };
        let fewest = match inner {
            1 => 32,
            2..16 => 16 * ROWS_IN_TURN / inner,
            _ => 2,
        };
        let suits = (fewest..=i32::MAX as usize / 255).contains(&len);
        suits.then_some(LevelSum { levels, len, inner, factor, offset: (f64::from(zero) - least) * len as f64 })
    }

    /// `store` takes the `f32` results.
    pub fn into_kernel(self, store: Convert, isa: Isa) -> Box<dyn Kernel> {
        let LevelSum { levels, len, inner, factor, offset } = self;
        let flip = if levels.dtype() == DType::I8 { 0x80 } else { 0 };
        let rows = Rows::new(levels, [len * inner, inner], [Convert::cast(DType::U8, DType::U8), store]);
        let width = if inner == 1 { rows.batch } else { inner * WIDTH.div_ceil(inner).min(len.div_ceil(ROWS_IN_TURN)) };
        let finish = move |sums: &[u32], results: &mut [f32]| {
            results
                .iter_mut()
                .zip(sums)
                .for_each(|(result, &sum)| *result = (factor * (f64::from(sum as i32) - offset)) as f32)
        };
        let pieces = [width * size_of::<u16>(), width * size_of::<u32>()];
        rows.kernel(isa, room(&pieces), move |input, results, mut scratch| {
            let [partial, sums] = pieces.map(|len| carve(&mut scratch, len));
            let (sums, results) = (cast_slice_mut::<u8, u32>(sums), cast_slice_mut::<u8, f32>(results));
            if inner == 1 {
                add_along_rows(isa, input, len, flip, sums);
                return finish(sums, results);
            }
            for (block, results) in input.chunks_exact(len * inner).zip(results.chunks_exact_mut(inner)) {
                add_rows(isa, block, flip, cast_slice_mut(partial), sums);
                let (totals, others) = sums.split_at_mut(inner);
                others.chunks_exact(inner).for_each(|other| accumulate(totals, other, |a, b| a + b));
                finish(totals, results);
            }
        })
    }
}
