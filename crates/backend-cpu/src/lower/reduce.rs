//! Reductions and scans.
//!
//! A long axis is combined as a tree, so the error of a float sum grows with the logarithm of its length.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tensorite_buffer::{Complex64, DType};
use tensorite_cpu::{Isa, dispatch};
use tensorite_graph::{Reduce, Result, Shape, Strided, TensorType, ensure, strides_of};
use tensorite_kernels::elementwise::map::map1;
use tensorite_kernels::parallel::Split;
use tensorite_kernels::reduce::combine::Pass;
use tensorite_kernels::reduce::{extreme, softmax};
use tensorite_kernels::{copy, math};

use super::convert::{Convert, working_type};
use super::elementwise::Step;
use super::rows::Rows;
use super::{GRAIN, around, carve, in_parts, layout, no_kernel, room};
use crate::{Context, Kernel};

/// The most totals that are built side by side.
const TILE: usize = 1024;
/// The most rows that are combined one after another.
const LEAF: usize = 64;
/// The longest row that is reduced in one piece.
const SHORT_ROW: usize = 4096;
/// Rows shorter than this are reduced side by side.
const TINY_ROW: usize = 32;

type Combiner = fn(Isa, Pass, &mut [u8]);
/// Divides sums by their number of terms.
type Divide = fn(&mut [u8], usize);

macro_rules! combiner {
    (vector, $identity:expr, $combine:expr) => {
        |isa, pass, output| dispatch!(isa, _ => pass.run(output, $identity, $combine))
    };
    (plain, $identity:expr, $combine:expr) => {
        |_, pass, output| pass.run(output, $identity, $combine)
    };
}

macro_rules! combiners {
    ($kind:expr, $level:ident, $ty:ty, [$least:ident, $most:ident], $add:path, $multiply:path) => {
        match $kind {
            Reduce::Sum | Reduce::Mean => combiner!($level, 0 as $ty, $add),
            Reduce::Product => combiner!(plain, 1 as $ty, $multiply),
            Reduce::Max => combiner!($level, <$ty>::$least, math::max),
            Reduce::Min => combiner!($level, <$ty>::$most, math::min),
        }
    };
}

fn combine_extremes<const LARGEST: bool>(isa: Isa, pass: Pass, output: &mut [u8]) {
    let Pass::Rows { input, len } = pass else {
        let identity = if LARGEST { f32::NEG_INFINITY } else { f32::INFINITY };
        return dispatch!(isa, _ => pass.run(output, identity, math::extreme::<LARGEST>));
    };
    let rows = cast_slice_mut::<u8, f32>(output).iter_mut().zip(cast_slice(input).chunks_exact(len));
    dispatch!(isa, simd => for (total, row) in rows {
        *total = extreme::of_row::<_, LARGEST>(simd, row);
    })
}

fn combine_sums(isa: Isa, pass: Pass, output: &mut [u8]) {
    let Pass::Rows { input, len } = pass else {
        return dispatch!(isa, _ => pass.run(output, 0f32, std::ops::Add::add));
    };
    let rows = cast_slice_mut::<u8, f32>(output).iter_mut().zip(cast_slice(input).chunks_exact(len));
    dispatch!(isa, simd => for (total, row) in rows {
        *total = softmax::sum(simd, row);
    })
}

fn combiner_for(kind: Reduce, dtype: DType) -> Result<Combiner> {
    use std::ops::{Add, Mul};
    Ok(match (dtype, kind) {
        (DType::F32, Reduce::Max) => combine_extremes::<true>,
        (DType::F32, Reduce::Min) => combine_extremes::<false>,
        (DType::I8, Reduce::Max) => combiner!(vector, i8::MIN, Ord::max),
        (DType::I8, Reduce::Min) => combiner!(vector, i8::MAX, Ord::min),
        (DType::U8, Reduce::Max) => combiner!(vector, u8::MIN, Ord::max),
        (DType::U8, Reduce::Min) => combiner!(vector, u8::MAX, Ord::min),
        (DType::F32, Reduce::Product) => combiner!(plain, 1f32, Mul::mul),
        (DType::F32, _) => combine_sums,
        (DType::F64, _) => combiners!(kind, vector, f64, [NEG_INFINITY, INFINITY], Add::add, Mul::mul),
        (DType::I32, _) => combiners!(kind, vector, i32, [MIN, MAX], i32::wrapping_add, i32::wrapping_mul),
        (DType::U64, Reduce::Max) => combiner!(plain, u64::MIN, math::max),
        (DType::U64, Reduce::Min) => combiner!(plain, u64::MAX, math::min),
        (DType::I64 | DType::U64, _) => combiners!(kind, plain, i64, [MIN, MAX], i64::wrapping_add, i64::wrapping_mul),
        (DType::C128, Reduce::Sum | Reduce::Mean) => combiner!(plain, Complex64::ZERO, Add::add),
        (DType::C128, Reduce::Product) => combiner!(plain, Complex64::ONE, Mul::mul),
        _ => return Err(no_kernel("Reduce", dtype)),
    })
}

/// To the working type and back. A maximum or minimum of nothing is an end of the stored type's range.
fn ends_for(kind: Reduce, dtype: DType) -> [Convert; 2] {
    let ([load, store], working) = (Convert::both_ways(dtype), working_type(dtype));
    let narrow = match (kind, dtype) {
        (_, DType::Bool) => Step::with([], |call, output| {
            map1(&call.inputs, output, |x: i32| u8::from(x > 0));
            Ok(())
        }),
        (Reduce::Max | Reduce::Min, _) if working != dtype => {
            Step::Cast(working, dtype, tensorite_buffer::CastMode::Saturate)
        }
        _ => return [load, store],
    };
    [load, Convert::new(narrow, store.from, store.to)]
}

/// The loops of one reduction.
struct Arithmetic {
    combiner: Combiner,
    divide: Option<Divide>,
    ends: [Convert; 2],
}

macro_rules! divide {
    ($ty:ty) => {
        Some(|sums, count| cast_slice_mut::<u8, $ty>(sums).iter_mut().for_each(|sum| *sum /= count as $ty))
    };
}

/// Converts between a 64-bit integer and the 128 bits that hold a sum of them.
macro_rules! resize {
    ($from:ty => $to:ty) => {
        Convert::new(
            Step::with([], |call, output| {
                map1(&call.inputs, output, |x: $from| x as $to);
                Ok(())
            }),
            size_of::<$from>(),
            size_of::<$to>(),
        )
    };
}

impl Arithmetic {
    fn new(kind: Reduce, dtype: DType, count: usize) -> Result<Arithmetic> {
        let working = working_type(dtype);
        if matches!((kind, dtype), (Reduce::Max | Reduce::Min, DType::I8 | DType::U8)) {
            let ends = [Convert::cast(dtype, dtype), Convert::cast(dtype, dtype)];
            return Ok(Arithmetic { combiner: combiner_for(kind, dtype)?, divide: None, ends });
        }
        if kind == Reduce::Mean && dtype.is_integer() {
            ensure!(count > 0, "integers have no mean along an empty axis");
            let load = match dtype {
                DType::I64 => resize!(i64 => i128),
                DType::U64 => resize!(u64 => i128),
                _ => {
                    let ends = [Convert::cast(dtype, DType::I64), Convert::cast(DType::I64, dtype)];
                    return Ok(Arithmetic { combiner: combiner_for(kind, DType::I64)?, divide: divide!(i64), ends });
                }
            };
            let ends = [load, resize!(i128 => i64)];
            return Ok(Arithmetic { combiner: combiner!(plain, 0, i128::wrapping_add), divide: divide!(i128), ends });
        }
        let divide: Option<Divide> = match (kind, working) {
            (Reduce::Mean, DType::F32) => divide!(f32),
            (Reduce::Mean, _) => divide!(f64),
            _ => None,
        };
        Ok(Arithmetic { combiner: combiner_for(kind, working)?, divide, ends: ends_for(kind, dtype) })
    }
}

/// The elements after the reduced axes, if no kept axis lies between those.
pub(crate) fn inner_count(shape: &[usize], axes: &[usize]) -> Option<usize> {
    let len: usize = axes.iter().map(|&axis| shape[axis]).product();
    let mut long = axes.iter().copied().filter(|&axis| shape[axis] != 1);
    let (Some(first), true) = (long.next(), len > 0) else { return Some(1) };
    let end = long.next_back().unwrap_or(first) + 1;
    (shape[first..end].iter().product::<usize>() == len).then(|| shape[end..].iter().product())
}

/// `ends` replaces the conversions from and to `x`'s type, which is then `f32` and has an [`inner_count`].
pub(crate) fn reduce(
    kind: Reduce,
    axes: &[usize],
    x: &TensorType,
    ends: Option<[Convert; 2]>,
    isa: Isa,
) -> Result<Box<dyn Kernel>> {
    let shape = x.shape();
    let len = axes.iter().map(|&axis| shape[axis]).product();
    let mut arithmetic = Arithmetic::new(kind, x.dtype(), len)?;
    arithmetic.ends = ends.unwrap_or(arithmetic.ends);
    if let Some(inner) = inner_count(shape, axes) {
        return Ok(along_middle(arithmetic, x, len, inner, isa));
    }
    // Kept axes lie between the reduced ones, so those are first moved to the end.
    let order: Shape = (0..shape.len()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    let (strides, element) = (strides_of(shape), arithmetic.ends[0].from);
    let strides: SmallVec<_> = order.iter().map(|&axis| strides[axis]).collect();
    let pattern = Strided { shape: order.iter().map(|&axis| shape[axis]).collect(), strides, offset: 0 };
    let (first, second) = (layout::strided(&pattern, element), along_middle(arithmetic, x, len, 1, isa));
    Ok(Box::new(Sequence { first, between: x.count() * element, second }))
}

/// One kernel's result is the other's operand.
struct Sequence {
    first: Box<dyn Kernel>,
    between: usize,
    second: Box<dyn Kernel>,
}

impl Kernel for Sequence {
    fn run(&self, Context { pool, mut scratch }: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let between = carve(&mut scratch, self.between);
        self.first.run(Context { pool, scratch }, inputs, between)?;
        self.second.run(Context { pool, scratch }, &[between], output)
    }

    fn scratch_bytes(&self, threads: usize) -> usize {
        room(&[self.between]) + self.first.scratch_bytes(threads).max(self.second.scratch_bytes(threads))
    }
}

/// Reduces `[outer, len, inner]` elements along their middle axis.
fn along_middle(arithmetic: Arithmetic, x: &TensorType, len: usize, inner: usize, isa: Isa) -> Box<dyn Kernel> {
    let Arithmetic { combiner, divide, ends } = arithmetic;
    if inner == 1 && (1..=SHORT_ROW).contains(&len) && (len >= TINY_ROW || x.count() <= TINY_ROW) {
        return Rows::new(x, [len, 1], ends).kernel(isa, 0, move |input, totals, _| {
            combiner(isa, Pass::Rows { input, len }, totals);
            divide.inspect(|divide| divide(totals, len));
        });
    }
    if (1..TINY_ROW).contains(&len) && inner < 16 {
        // Vectors would be mostly empty, so a batch is transposed until the reduced axis comes first.
        let (element, rows) = (ends[1].from, Rows::new(x, [len * inner, inner], ends));
        let scratch = rows.batch * len * inner * element;
        return rows.kernel(isa, scratch, move |input, totals, turned| {
            copy::transpose(input, turned, [totals.len() / (inner * element), len], inner * element);
            totals.copy_from_slice(&turned[..totals.len()]);
            turned[..input.len()]
                .chunks_exact(totals.len())
                .skip(1)
                .for_each(|row| combiner(isa, Pass::One(row), totals));
            divide.inspect(|divide| divide(totals, len));
        });
    }
    let [load, store] = ends;
    // Narrow rows are taken several at a time, as one wide row; wide ones are cut into tiles and shared by threads.
    let narrow = inner < TILE / 4;
    let group = if narrow { (len / 8).clamp(1, TILE / inner) } else { 1 };
    let group = if group > 16 { group - group % 16 } else { group };
    let (most, unit) = if narrow { (inner, inner) } else { (inner.min(TILE), 64) };
    let tree = Tree { combiner, load, isa, stride: group * inner, tile: group * most };
    let depth = (len / group).div_ceil(LEAF).next_power_of_two().ilog2() as usize;
    let (element, tile_bytes) = (store.from, tree.tile * store.from);
    let pieces = [tile_bytes, depth * tile_bytes, 4 * tree.load.load_bytes(tree.tile), store.store_bytes(most)];
    let grain = GRAIN.div_ceil(len.max(1) * unit).max(if narrow { 1 } else { 4 });
    let split = Split { row_bytes: unit * store.to, grain, scratch_bytes: room(&pieces) };
    in_parts(split, move |inputs, first, mut output, mut scratch| {
        let [totals, spare, loaded, stored] = pieces.map(|len| carve(&mut scratch, len));
        let (mut outer, mut column) = (first * unit / inner, first * unit % inner);
        while !output.is_empty() {
            let columns = most.min(inner - column).min(output.len() / store.to);
            let (start, totals) = (outer * len * inner + column, &mut totals[..group * columns * element]);
            tree.combine(inputs, start, 0..len / group, totals, spare, loaded)?;
            if let left @ 1.. = len % group * inner {
                let row = tree.load.load(isa, inputs, [start + len * inner - left, left], loaded)?;
                combiner(isa, Pass::One(row), &mut totals[..row.len()]);
            }
            let (mut rows, row_bytes) = (group, columns * element);
            while rows > 1 {
                let (low, high) = totals[..rows * row_bytes].split_at_mut(rows.div_ceil(2) * row_bytes);
                combiner(isa, Pass::One(high), &mut low[..high.len()]);
                rows = rows.div_ceil(2);
            }
            let results;
            (results, output) = output.split_at_mut(columns * store.to);
            store.store(isa, results, stored, |results| {
                divide.inspect(|divide| divide(&mut totals[..row_bytes], len));
                results.copy_from_slice(&totals[..row_bytes]);
            })?;
            (outer, column) = if column + columns == inner { (outer + 1, 0) } else { (outer, column + columns) };
        }
        Ok(())
    })
}

/// Combines rows of at most `tile` elements that are `stride` apart.
struct Tree {
    combiner: Combiner,
    load: Convert,
    isa: Isa,
    stride: usize,
    tile: usize,
}

impl Tree {
    /// Sets `totals` from some rows, of which row 0 starts at element `start`. `spare` holds a tile for each level.
    fn combine(
        &self,
        inputs: &[&[u8]],
        start: usize,
        rows: Range<usize>,
        totals: &mut [u8],
        spare: &mut [u8],
        loaded: &mut [u8],
    ) -> Result<()> {
        let Tree { combiner, isa, stride, .. } = *self;
        if rows.len() > LEAF {
            let middle = rows.start + rows.len().div_ceil(LEAF).div_ceil(2) * LEAF;
            self.combine(inputs, start, rows.start..middle, totals, spare, loaded)?;
            let (later, spare) = spare.split_at_mut(totals.len());
            self.combine(inputs, start, middle..rows.end, later, spare, loaded)?;
            combiner(isa, Pass::One(later), totals);
            return Ok(());
        }
        combiner(isa, Pass::Start, totals);
        let (count, quarter) = (totals.len() / self.load.to, loaded.len() / 4);
        for first in rows.clone().step_by(4) {
            let (mut four, mut buffers) = ([&[][..]; 4], &mut *loaded);
            let present = (rows.end - first).min(4);
            for (row, slot) in (first..).zip(&mut four[..present]) {
                let buffer;
                (buffer, buffers) = buffers.split_at_mut(quarter);
                *slot = self.load.load(isa, inputs, [start + row * stride, count], buffer)?;
            }
            if present == 4 {
                combiner(isa, Pass::Four(four), totals);
            } else {
                four[..present].iter().for_each(|row| combiner(isa, Pass::One(row), totals));
            }
        }
        Ok(())
    }
}

pub(super) fn scan(
    kind: Reduce,
    axis: usize,
    [exclusive, reverse]: [bool; 2],
    ty: &TensorType,
    isa: Isa,
) -> Result<Box<dyn Kernel>> {
    let ([_, len, inner], combiner) = (around(ty.shape(), axis), combiner_for(kind, working_type(ty.dtype()))?);
    Ok(Rows::new(ty, [len * inner; 2], ends_for(kind, ty.dtype())).kernel(isa, 0, move |input, results, _| {
        combiner(isa, Pass::Scan { input, len, inner, exclusive, reverse }, results);
    }))
}
