//! Kernels compute in a few working types. These adapters serve the others.

use std::sync::Arc;

use smallvec::SmallVec;
use tensorite_buffer::{CastMode, DType, cast_bytes};
use tensorite_cpu::Isa;
use tensorite_graph::{Result, TensorType};

use super::elementwise::{Prepared, Step};
use super::{carve, room, width};
use crate::{Context, Kernel};

/// The type to compute in. It holds every value of `dtype`, and integer results wrap back to the right bits.
#[inline]
pub(super) fn working_type(dtype: DType) -> DType {
    use DType::*;
    match dtype {
        Bool | I8 | U8 | I16 | U16 => I32,
        U32 => I64,
        F16 | BF16 | F8E4M3 | F8E5M2 => F32,
        C64 => C128,
        other => other,
    }
}

/// Elementwise work at one end of a kernel, usually a change of type, done a few cached elements at a time.
#[derive(Clone)]
pub(crate) struct Convert {
    work: Option<Work>,
    /// The bytes of an element before and after.
    pub from: usize,
    pub to: usize,
}

#[derive(Clone)]
enum Work {
    Step(Step),
    Chain(Arc<Prepared>),
}

impl Work {
    fn scratch_bytes(&self) -> usize {
        if let Work::Chain(chain) = self { chain.scratch_bytes } else { 0 }
    }
}

impl Convert {
    pub fn new(step: Step, from: usize, to: usize) -> Convert {
        Convert { work: Some(Work::Step(step)), from, to }
    }

    /// Computes `f32` elements from all of a kernel's inputs.
    pub fn chain(chain: Prepared) -> Convert {
        Convert { work: Some(Work::Chain(Arc::new(chain))), from: size_of::<f32>(), to: size_of::<f32>() }
    }

    pub fn cast(from: DType, to: DType) -> Convert {
        let work = (from != to).then_some(Work::Step(Step::Cast(from, to, CastMode::Default)));
        Convert { work, from: width(from), to: width(to) }
    }

    /// From `dtype` to its working type, and back.
    pub fn both_ways(dtype: DType) -> [Convert; 2] {
        [Convert::cast(dtype, working_type(dtype)), Convert::cast(working_type(dtype), dtype)]
    }

    /// The bytes of the buffer that [`Convert::load`] needs for `count` elements: a multiple of 64.
    pub fn load_bytes(&self, count: usize) -> usize {
        self.work.as_ref().map_or(0, |work| room(&[count * self.to, work.scratch_bytes()]))
    }

    /// The bytes of the buffer that [`Convert::store`] needs for `count` elements.
    pub fn store_bytes(&self, count: usize) -> usize {
        self.work.as_ref().map_or(0, |work| room(&[count * self.from, work.scratch_bytes()]))
    }

    #[inline]
    fn run(&self, isa: Isa, inputs: &[&[u8]], first: usize, output: &mut [u8], scratch: &mut [u8]) -> Result<()> {
        match &self.work {
            Some(Work::Chain(chain)) => chain.run(inputs, first, output, scratch),
            Some(Work::Step(step)) => {
                let count = output.len() >> self.to.ilog2();
                step.run(isa, [&inputs[0][first * self.from..][..count * self.from], &[], &[]], output)
            }
            None => Ok(()),
        }
    }

    /// `count` elements from `first` on: those of the first input, or what the work makes in `buffer`.
    #[inline]
    pub fn load<'a>(
        &self,
        isa: Isa,
        inputs: &[&'a [u8]],
        [first, count]: [usize; 2],
        mut buffer: &'a mut [u8],
    ) -> Result<&'a [u8]> {
        if self.work.is_none() {
            return Ok(&inputs[0][first * self.to..][..count * self.to]);
        }
        let loaded = carve(&mut buffer, count * self.to);
        self.run(isa, inputs, first, loaded, buffer)?;
        Ok(loaded)
    }

    /// Has `compute` write the elements that become `output`, by way of `buffer` if they need converting.
    #[inline]
    pub fn store(
        &self,
        isa: Isa,
        output: &mut [u8],
        mut buffer: &mut [u8],
        compute: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        let computed = self.work.is_some().then(|| carve(&mut buffer, (output.len() >> self.to.ilog2()) * self.from));
        let Some(computed) = computed else {
            compute(output);
            return Ok(());
        };
        compute(computed);
        self.run(isa, &[computed], 0, output, buffer)
    }
}

/// Runs a kernel for another type on converted copies of whole operands.
struct Widened {
    inner: Box<dyn Kernel>,
    /// For each operand, its number of elements if it is converted.
    counts: SmallVec<[Option<usize>; 3]>,
    output_count: usize,
    stored: DType,
    working: DType,
    isa: Isa,
}

/// Prepares a kernel for some operands and a result.
type Lowering<'a> = dyn Fn(&[&TensorType], &TensorType) -> Result<Box<dyn Kernel>> + 'a;

/// Prepares an op on the working type with `lower`, and converts the operands that `converted` marks, and the result.
pub(super) fn widened(
    inputs: &[&TensorType],
    converted: &[bool],
    output: &TensorType,
    isa: Isa,
    lower: &Lowering<'_>,
) -> Result<Box<dyn Kernel>> {
    let (stored, working) = (output.dtype(), working_type(output.dtype()));
    if stored == working {
        return lower(inputs, output);
    }
    let marked = || inputs.iter().zip(converted);
    let types: Vec<_> = marked().map(|(ty, &wide)| ty.with_dtype(if wide { working } else { ty.dtype() })).collect();
    let inner = lower(&types.iter().collect::<Vec<_>>(), &output.with_dtype(working))?;
    let counts = marked().map(|(ty, wide)| wide.then_some(ty.count())).collect();
    Ok(Box::new(Widened { inner, counts, output_count: output.count(), stored, working, isa }))
}

impl Kernel for Widened {
    fn run(&self, Context { pool, mut scratch }: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
        let Widened { stored, working, isa, .. } = *self;
        let mut operands = SmallVec::<[&[u8]; 3]>::from_slice(inputs);
        for (operand, count) in operands.iter_mut().zip(&self.counts) {
            if let Some(count) = *count {
                let wide = carve(&mut scratch, count * width(working));
                cast_bytes(isa, pool, stored, operand, working, wide, count, CastMode::Default)?;
                *operand = wide;
            }
        }
        let result = carve(&mut scratch, self.output_count * width(working));
        self.inner.run(Context { pool, scratch }, &operands, result)?;
        Ok(cast_bytes(isa, pool, working, result, stored, output, self.output_count, CastMode::Default)?)
    }

    fn scratch_bytes(&self, threads: usize) -> usize {
        let counts = self.counts.iter().flatten().chain([&self.output_count]);
        counts.map(|count| room(&[count * width(self.working)])).sum::<usize>() + self.inner.scratch_bytes(threads)
    }
}
