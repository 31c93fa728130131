//! Sums and means of quantized bytes, added up as integers.

use bytemuck::cast_slice_mut;
use tensorite_buffer::{DType, Quantization};
use tensorite_cpu::Isa;
use tensorite_graph::{Op, Reduce, TensorType};
use tensorite_kernels::reduce::bytes::add_rows;

use super::rows::Rows;
use super::{Convert, carve, inner_count, room};
use crate::Kernel;

/// The fewest sums that are built side by side.
const WIDTH: usize = 256;
/// A smaller block does not pay for folding those sums together.
const SMALLEST_BLOCK: usize = 16 * WIDTH;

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
        let suits = len * inner >= SMALLEST_BLOCK && (16..=u32::MAX as usize / 255).contains(&len);
        suits.then_some(LevelSum { levels, len, inner, factor, offset: (f64::from(zero) - least) * len as f64 })
    }

    /// `store` takes the `f32` results.
    pub fn into_kernel(self, store: Convert, isa: Isa) -> Box<dyn Kernel> {
        let LevelSum { levels, len, inner, factor, offset } = self;
        let (flip, width) = (if levels.dtype() == DType::I8 { 0x80 } else { 0 }, WIDTH.next_multiple_of(inner));
        let pieces = [width * size_of::<u16>(), inner * size_of::<u32>()];
        let rows = Rows::new(levels, [len * inner, inner], [Convert::cast(DType::U8, DType::U8), store]);
        rows.kernel(isa, room(&pieces), move |input, results, mut scratch| {
            let [partial, sums] = pieces.map(|len| carve(&mut scratch, len));
            let (partial, sums) = (cast_slice_mut(partial), cast_slice_mut(sums));
            let results = cast_slice_mut::<u8, f32>(results).chunks_exact_mut(inner);
            for (block, results) in input.chunks_exact(len * inner).zip(results) {
                add_rows(isa, block, flip, partial, sums);
                for (result, &sum) in results.iter_mut().zip(&*sums) {
                    *result = (factor * (f64::from(sum) - offset)) as f32;
                }
            }
        })
    }
}
