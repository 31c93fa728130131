//! Ops that work on each row of a tensor by itself.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tensorite_buffer::{Charge, DType};
use tensorite_cpu::Isa;
use tensorite_graph::{Result, TensorType};
use tensorite_kernels::fft::{ABREAST, Fft, Part};
use tensorite_kernels::parallel::Split;
use tensorite_kernels::reduce::softmax::{self as single, softmax_f64};

use super::convert::Convert;
use super::{GRAIN, carve, holding, in_parts, room};
use crate::Kernel;

/// The elements that a batch of short rows may have.
const BATCH: usize = 2048;
/// The complex numbers, for each of its points, that planning a transform takes if its length is not a power of two.
const CHIRP_TABLES: usize = 16;

/// Rows of an operand, each of which gives a row of the result.
pub(super) struct Rows {
    /// The elements in a row of the operand, and of the result.
    lens: [usize; 2],
    /// How many rows are worked on together.
    pub batch: usize,
    /// To the working type, and from it.
    ends: [Convert; 2],
}

impl Rows {
    pub fn new(input: &TensorType, lens: [usize; 2], ends: [Convert; 2]) -> Rows {
        Rows { lens, batch: (BATCH.min(input.count()) / lens[0]).max(1), ends }
    }

    /// The kernel that calls `body(rows, results, scratch)` on each batch, in the working type.
    pub fn kernel(
        self,
        isa: Isa,
        body_scratch: usize,
        body: impl Fn(&[u8], &mut [u8], &mut [u8]) + Send + Sync + 'static,
    ) -> Box<dyn Kernel> {
        let Rows { lens: [len, result_len], batch, ends: [load, store] } = self;
        let pieces = [load.load_bytes(batch * len), store.store_bytes(batch * result_len), body_scratch];
        let row_bytes = result_len * store.to;
        let split = Split { row_bytes, grain: (GRAIN / 4).div_ceil(len), scratch_bytes: room(&pieces) };
        in_parts(split, move |inputs, mut first, output, mut scratch| {
            let [loaded, stored, spare] = pieces.map(|len| carve(&mut scratch, len));
            for results in output.chunks_mut(batch * row_bytes) {
                let rows = load.load(isa, inputs, [first * len, results.len() / row_bytes * len], loaded)?;
                store.store(isa, results, stored, |results| body(rows, results, spare))?;
                first += batch;
            }
            Ok(())
        })
    }
}

/// The size of the last axis.
pub(super) fn row_len(ty: &TensorType) -> usize {
    ty.shape().last().copied().unwrap_or(1)
}

/// `ends` replaces the conversions from and to `ty`, which is then `f32`.
pub(crate) fn softmax(log: bool, ty: &TensorType, ends: Option<[Convert; 2]>, isa: Isa) -> Box<dyn Kernel> {
    let len = row_len(ty);
    let rows = Rows::new(ty, [len, len], ends.unwrap_or_else(|| Convert::both_ways(ty.dtype())));
    if ty.dtype() == DType::F64 {
        return rows.kernel(isa, 0, move |rows, results, _| {
            softmax_f64(cast_slice(rows), cast_slice_mut(results), len, log);
        });
    }
    let scratch = single::scratch_len(rows.batch, len, log) * size_of::<f32>();
    rows.kernel(isa, scratch, move |rows, results, scratch| {
        single::softmax(isa, cast_slice(rows), cast_slice_mut(results), len, log, view_mut(scratch));
    })
}

/// Aligned working memory, which may be empty, as elements.
fn view_mut<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    if bytes.is_empty() { &mut [] } else { cast_slice_mut(bytes) }
}

pub(super) fn fft(inverse: bool, ty: &TensorType, isa: Isa) -> Result<Box<dyn Kernel>> {
    let len = row_len(ty);
    let charge = Charge::new(if len.is_power_of_two() { len } else { CHIRP_TABLES * len }, super::width(ty.dtype()))?;
    let transform = if ty.dtype() == DType::C64 { transform::<f32> } else { transform::<f64> };
    Ok(holding(charge, transform(inverse, ty, isa)))
}

fn transform<T: Part>(inverse: bool, ty: &TensorType, isa: Isa) -> Box<dyn Kernel> {
    let (len, unchanged) = (row_len(ty), Convert::cast(ty.dtype(), ty.dtype()));
    let (mut rows, fft) = (Rows::new(ty, [len, len], [unchanged.clone(), unchanged]), Fft::<T>::new(isa, len, inverse));
    rows.batch = rows.batch.next_multiple_of(ABREAST).min(ty.count() / len);
    let scratch = rows.batch * fft.scratch_len() * size_of::<[T; 2]>();
    rows.kernel(isa, scratch, move |rows, results, scratch| {
        fft.run(cast_slice(rows), cast_slice_mut(results), cast_slice_mut(scratch));
    })
}
