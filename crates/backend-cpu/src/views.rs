//! Elementwise ops that read strided views and write into one.
//!
//! The axes are put in the order of the target's memory, and the work goes a cached piece at a time. Pieces that lie in
//! one run are used where they are, and the others pass through working memory.

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tensorite_buffer::{CastMode, DType};
use tensorite_cpu::{Isa, Pool, dispatch};
use tensorite_graph::{Binary, Op, Result, Shape, Strided, TensorType, infer};
use tensorite_kernels::copy::Walk;
use tensorite_kernels::parallel::Split;
use tensorite_kernels::reduce::combine::accumulate;

use crate::eager::with_scratch;
use crate::lower::elementwise::{Chain, Link, Prepared, Step, step};
use crate::lower::{GRAIN, carve, room, width};

/// The bytes of a piece of the widest operand.
const PIECE_BYTES: usize = 8 << 10;
/// The most bytes that a piece grows to, so that an operand which is transposed is read in whole cache lines.
const TRANSPOSED_BYTES: usize = 128 << 10;

/// An operand, whose elements have a whole number of bytes.
pub struct Source<'a> {
    pub dtype: DType,
    /// The memory and the view of it, which lies within it and broadcasts to the target. `None` for the target itself.
    pub view: Option<(&'a [u8], &'a Strided)>,
}

/// Where the results go. The view lies within the memory and holds no element twice.
pub struct Target<'a> {
    pub dtype: DType,
    pub memory: &'a mut [u8],
    pub view: &'a Strided,
}

/// Applies an elementwise op to operands that are first cast to `types`, and casts its results to the target's type.
pub fn compute(op: &Op, types: &[DType], sources: &[Source], target: Target) -> Result<()> {
    let Target { dtype, memory, view } = target;
    let result = infer_type(op, types)?;
    let count: usize = view.shape.iter().product();
    if count == 0 {
        return Ok(());
    }
    let mut order: Shape = (0..view.shape.len()).filter(|&axis| view.shape[axis] > 1).collect();
    order.sort_unstable_by_key(|&axis| std::cmp::Reverse(view.strides[axis].unsigned_abs()));
    let walk = |own: &Strided, dtype: DType| {
        let (mut sizes, mut strides) = (Shape::new(), SmallVec::<[isize; 4]>::new());
        for &axis in &order {
            let place = (axis + own.shape.len()).checked_sub(view.shape.len()).filter(|&place| own.shape[place] > 1);
            sizes.push(view.shape[axis]);
            strides.push(place.map_or(0, |place| own.strides[place]));
        }
        Walk::new(&sizes, &strides, own.offset, width(dtype))
    };
    let mut job = Job { operands: SmallVec::new(), width: width(dtype), piece: count, work: Work::Copy };
    for source in sources {
        let view = source.view.map(|(memory, view)| (memory, walk(view, source.dtype)));
        job.operands.push(Operand { width: width(source.dtype), view });
    }
    let destination = walk(view, dtype);
    job.choose_piece(count, &destination);
    let casts = result != dtype || sources.iter().zip(types).any(|(source, &own)| source.dtype != own);
    let whole = destination.contiguous(0, count * job.width);
    let updates =
        !casts && whole.is_some() && matches!(sources, [Source { view: None, .. }, Source { view: Some(_), .. }]);
    job.work = match (op, step(op, types[types.len() - 1])) {
        (&Op::Binary(kind), Some(step)) if updates => update(kind, dtype).map_or(Work::Step(step), Work::Update),
        (Op::Cast(..), _) if !casts && sources[0].dtype == dtype => Work::Copy,
        (_, Some(step)) if !casts => Work::Step(step),
        _ => Work::Chain(chain(op, types, sources, [result, dtype], job.piece)?),
    };
    let (pool, scratch_bytes) = (Pool::global(), room(&job.pieces()));
    let Some(whole) = whole else {
        return with_scratch(scratch_bytes, |scratch| job.run(0..count, memory, Some(&destination), scratch));
    };
    let split = Split { row_bytes: job.piece * job.width, grain: GRAIN.div_ceil(job.piece), scratch_bytes };
    with_scratch(split.total_scratch(pool.threads()), |scratch| {
        split.run(pool, &mut memory[whole.clone()], scratch, &|piece, part, scratch| {
            let first = piece * job.piece;
            job.run(first..first + part.len() / job.width, part, None, scratch)
        })
    })
}

/// `dtype` if `op` takes it, and otherwise the type that bools or integers are widened to.
pub fn working_type(op: &Op, dtype: DType) -> DType {
    let takes = |dtype| infer_type(op, &[dtype; 2][..if let Op::Unary(_) = op { 1 } else { 2 }]).is_ok();
    match dtype {
        _ if dtype.is_float() || dtype.is_complex() || takes(dtype) => dtype,
        DType::Bool if takes(DType::I32) => DType::I32,
        _ => DType::F64,
    }
}

fn infer_type(op: &Op, types: &[DType]) -> Result<DType> {
    let scalar = |index: usize| TensorType::new(types[index.min(types.len() - 1)], &[]);
    Ok(infer(op, &[&scalar(0)?, &scalar(1)?, &scalar(2)?][..types.len()])?.dtype())
}

fn chain(op: &Op, types: &[DType], sources: &[Source], [result, stored]: [DType; 2], count: usize) -> Result<Prepared> {
    let mut chain = Chain::new(count);
    let cast = |chain: &mut Chain, link: Link, to: DType| match link.dtype == to {
        true => link,
        false => chain.push(Step::Cast(link.dtype, to, CastMode::Default), &[link], to),
    };
    let mut operands = SmallVec::<[Link; 3]>::new();
    for (index, (source, &to)) in sources.iter().zip(types).enumerate() {
        let link = chain.operand(index, &TensorType::new(source.dtype, &[count])?, &[count]);
        operands.push(cast(&mut chain, link, to));
    }
    let results = chain.apply(op, &operands, result)?;
    cast(&mut chain, results, stored);
    Ok(chain.prepare(Isa::current()))
}

/// Combines an operand into the target where it lies.
type Update = fn(Isa, &mut [u8], &[u8]);

/// A step needs a copy of the target's piece, which shows only in the ops that do little else.
fn update(kind: Binary, dtype: DType) -> Option<Update> {
    macro_rules! of_floats {
        ($operator:tt) => {
            match dtype {
                DType::F32 => Some(of_floats!(f32, $operator)),
                DType::F64 => Some(of_floats!(f64, $operator)),
                _ => None,
            }
        };
        ($float:ty, $operator:tt) => {
            |isa, own, other| dispatch!(isa, _ => accumulate::<$float>(cast_slice_mut(own), cast_slice(other), |a, b| a $operator b))
        };
    }
    match kind {
        Binary::Add => of_floats!(+),
        Binary::Sub => of_floats!(-),
        Binary::Mul => of_floats!(*),
        _ => None,
    }
}

struct Operand<'a> {
    width: usize,
    view: Option<(&'a [u8], Walk)>,
}

enum Work {
    Copy,
    Step(Step),
    Update(Update),
    Chain(Prepared),
}

struct Job<'a> {
    operands: SmallVec<[Operand<'a>; 3]>,
    /// The bytes of an element of the target.
    width: usize,
    /// The elements that are worked on together.
    piece: usize,
    work: Work,
}

impl Job<'_> {
    /// Pieces hold whole periods of a broadcast, whole tiles of a transpose, or else whole runs, as far as those fit.
    fn choose_piece(&mut self, count: usize, destination: &Walk) {
        let widest = self.operands.iter().fold(self.width, |widest, operand| widest.max(operand.width));
        let (mut most, mut unit) = (PIECE_BYTES / widest, 1);
        if count <= most {
            return;
        }
        let walks = self.operands.iter().filter_map(|operand| Some((&operand.view.as_ref()?.1, operand.width)));
        for (walk, width) in walks.chain([(destination, self.width)]) {
            let [run, period, granule] = [walk.run(), walk.period(), walk.granule()].map(|bytes| bytes / width);
            if granule * width > 64 && granule * widest <= TRANSPOSED_BYTES {
                (most, unit) = (most.max(granule), unit.max(granule));
            } else if period <= most {
                unit = unit.max(period);
            } else if run * width >= PIECE_BYTES / 8 && run <= most {
                (most, unit) = (run.max(unit), run.max(unit));
            }
        }
        self.piece = (most / unit * unit).min(count);
    }

    /// The working memory of each operand, of the results and of a chain.
    fn pieces(&self) -> [usize; 5] {
        let operand = |index: usize| self.operands.get(index).map_or(0, |operand| operand.width * self.piece);
        let chain = if let Work::Chain(chain) = &self.work { chain.scratch_bytes } else { 0 };
        [operand(0), operand(1), operand(2), self.width * self.piece, chain]
    }

    /// Computes some elements of the target: those that `walk` finds in `memory`, or else all of `memory`.
    fn run(
        &self,
        elements: std::ops::Range<usize>,
        memory: &mut [u8],
        walk: Option<&Walk>,
        mut scratch: &mut [u8],
    ) -> Result<()> {
        let [a, b, c, results, spare] = self.pieces().map(|len| carve(&mut scratch, len));
        let mut slots = [a, b, c];
        for first in elements.clone().step_by(self.piece) {
            let count = self.piece.min(elements.end - first);
            let (start, len) = (first * self.width, count * self.width);
            let place = match walk {
                Some(walk) => walk.contiguous(start, len),
                None => Some(start - elements.start * self.width..start - elements.start * self.width + len),
            };
            let mut inputs: [&[u8]; 3] = [&[]; 3];
            for ((input, slot), &Operand { width, ref view }) in inputs.iter_mut().zip(&mut slots).zip(&self.operands) {
                let slot = &mut slot[..count * width];
                match (view, place.clone(), walk) {
                    (Some((memory, walk)), ..) => match walk.contiguous(first * width, slot.len()) {
                        Some(range) => {
                            *input = &memory[range];
                            continue;
                        }
                        // Every piece of a short broadcast is the same.
                        None if first > elements.start && (self.piece * width).is_multiple_of(walk.period()) => {}
                        None => walk.read(memory, first * width, slot),
                    },
                    (None, None, Some(walk)) => walk.read(memory, start, slot),
                    (None, ..) if matches!(self.work, Work::Update(_)) => {}
                    (None, place, _) => slot.copy_from_slice(&memory[place.unwrap_or_default()]),
                }
                *input = slot;
            }
            let output = if let Some(range) = place.clone() { &mut memory[range] } else { &mut results[..len] };
            match &self.work {
                Work::Copy => output.copy_from_slice(inputs[0]),
                Work::Update(update) => update(Isa::current(), output, inputs[1]),
                Work::Step(step) => step.run(Isa::current(), inputs, output)?,
                Work::Chain(chain) => chain.run(&inputs, 0, output, spare)?,
            }
            if let (None, Some(walk)) = (place, walk) {
                walk.write(&results[..len], start, memory);
            }
        }
        Ok(())
    }
}
