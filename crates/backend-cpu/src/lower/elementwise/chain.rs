//! Runs a list of steps chunk by chunk, so that broadcast operands and partial results stay in the first-level cache.

use smallvec::SmallVec;
use tensorite_buffer::DType;
use tensorite_cpu::{Isa, prefetch};
use tensorite_graph::{Result, TensorType};
use tensorite_kernels::copy::Walk;
use tensorite_kernels::parallel::Split;

use super::Step;
use crate::Kernel;
use crate::lower::{GRAIN, in_parts, width};

/// The bytes of one value's chunk.
const CHUNK_BYTES: usize = 4096;
/// From this much traffic on, tensors are unlikely to be in the second-level cache.
const UNCACHED_BYTES: usize = 1 << 20;
/// Smaller chunks let prefetching overlap with arithmetic.
const UNCACHED_CHUNK_BYTES: usize = 1536;

/// A value of a [`Chain`].
#[derive(Clone, Copy)]
pub(crate) struct Link {
    index: usize,
    pub dtype: DType,
}

/// Elementwise steps over one number of elements. The last one gives the result.
pub(crate) struct Chain {
    count: usize,
    values: Vec<Value>,
}

struct Value {
    source: Source,
    width: usize,
    /// Where its chunk starts in the working memory.
    slot: usize,
}

enum Source {
    /// An input of the kernel that has every element.
    Whole(usize),
    /// A view of an input, copied to its slot whenever a chunk of it is not in one piece.
    View(usize, Walk),
    /// A view that is the same in every chunk, so it is copied once.
    Repeating(usize, Walk),
    Step(Step, SmallVec<[usize; 3]>),
}

impl Chain {
    /// A chain with no values yet. `count` is not zero.
    pub fn new(count: usize) -> Chain {
        Chain { count, values: Vec::with_capacity(4) }
    }

    fn add(&mut self, source: Source, dtype: DType) -> Link {
        self.values.push(Value { source, width: width(dtype), slot: 0 });
        Link { index: self.values.len() - 1, dtype }
    }

    /// The kernel's input with this index, broadcast to a shape that has the chain's number of elements.
    pub fn operand(&mut self, input: usize, ty: &TensorType, shape: &[usize]) -> Link {
        if ty.count() == self.count {
            return self.add(Source::Whole(input), ty.dtype());
        }
        let (mut strides, mut stride) = (SmallVec::<[isize; 4]>::from_elem(0, shape.len()), 1);
        for (slot, &size) in strides.iter_mut().rev().zip(ty.shape().iter().rev()) {
            *slot = if size == 1 { 0 } else { stride };
            stride *= size as isize;
        }
        self.view(input, Walk::new(shape, &strides, 0, width(ty.dtype())), ty.dtype())
    }

    /// A view, with as many elements as the chain, of the kernel's input with this index.
    pub fn view(&mut self, input: usize, walk: Walk, dtype: DType) -> Link {
        self.add(Source::View(input, walk), dtype)
    }

    /// Appends a step whose result has type `dtype`.
    pub fn push(&mut self, step: Step, operands: &[Link], dtype: DType) -> Link {
        self.add(Source::Step(step, operands.iter().map(|link| link.index).collect()), dtype)
    }

    /// Lays out the chain, whose last value must be a step.
    pub fn prepare(mut self, isa: Isa) -> Prepared {
        let widest = self.values.iter().map(|value| value.width).max().unwrap_or(1);
        let output_width = self.values[self.values.len() - 1].width;
        let wholes = self.values.iter().filter(|value| matches!(value.source, Source::Whole(_)));
        let traffic = self.count * (output_width + wholes.map(|value| value.width).sum::<usize>());
        // One step streams steadily, which the processor's own prefetcher follows.
        let (uncached, chunk_bytes) = match self.values.iter().filter(|value| !value.operands().is_empty()).count() {
            1 => (false, 2 * CHUNK_BYTES),
            _ if traffic >= UNCACHED_BYTES => (true, UNCACHED_CHUNK_BYTES),
            _ => (false, CHUNK_BYTES),
        };
        let chunk = self.choose_chunk(chunk_bytes / widest);
        let scratch_bytes = self.assign_slots((chunk * widest).next_multiple_of(64));
        Prepared { values: self.values, isa, chunk, uncached, scratch_bytes }
    }

    /// Gives a number of elements, at most `most`, that is a multiple of the period of each short repeating view.
    fn choose_chunk(&mut self, most: usize) -> usize {
        let (count, mut period) = (self.count, 1);
        for value in &mut self.values {
            if let Source::View(input, walk) = &value.source {
                let own = walk.period() / value.width;
                if own <= most && own < count && (own.is_multiple_of(period) || period.is_multiple_of(own)) {
                    (period, value.source) = (period.max(own), Source::Repeating(*input, walk.clone()));
                }
            }
        }
        // Whole vectors keep chunks aligned and leave loops no tail.
        let with_vectors = |lanes: usize| period << lanes.ilog2().saturating_sub(period.trailing_zeros());
        let unit = [64, 16].map(with_vectors).into_iter().find(|&unit| unit <= most).unwrap_or(period);
        (most / unit * unit).min(count)
    }

    /// Gives each value that needs one a slot, reusing those of values that are no longer read. Returns their size.
    fn assign_slots(&mut self, slot_bytes: usize) -> usize {
        let (mut end, mut free) = (0, SmallVec::<[usize; 8]>::new());
        let mut fresh = || {
            end += slot_bytes;
            end - slot_bytes
        };
        for index in 0..self.values.len() - 1 {
            self.values[index].slot = match self.values[index].source {
                Source::Whole(_) => continue,
                Source::Repeating(..) => fresh(),
                Source::View(..) | Source::Step(..) => free.pop().unwrap_or_else(&mut fresh),
            };
            for &operand in self.values[index].operands() {
                let Value { source, slot, .. } = &self.values[operand];
                let read_later = self.values[index + 1..].iter().any(|later| later.operands().contains(&operand));
                if matches!(source, Source::View(..) | Source::Step(..)) && !read_later && !free.contains(slot) {
                    free.push(*slot);
                }
            }
        }
        end
    }
}

impl Value {
    fn operands(&self) -> &[usize] {
        if let Source::Step(_, operands) = &self.source { operands } else { &[] }
    }

    /// Some of its elements, if they lie in an input in one piece.
    #[inline(always)]
    fn in_place<'a>(&self, inputs: &[&'a [u8]], first: usize, count: usize) -> Option<&'a [u8]> {
        let (start, len) = (first * self.width, count * self.width);
        match &self.source {
            Source::Whole(input) => Some(&inputs[*input][start..start + len]),
            Source::View(input, walk) => walk.contiguous(start, len).map(|range| &inputs[*input][range]),
            Source::Repeating(..) | Source::Step(..) => None,
        }
    }
}

/// A chain that is ready to run.
pub(crate) struct Prepared {
    values: Vec<Value>,
    isa: Isa,
    chunk: usize,
    uncached: bool,
    /// The working memory of one thread.
    pub scratch_bytes: usize,
}

impl Prepared {
    pub fn into_kernel(self) -> Box<dyn Kernel> {
        let steps = self.values.iter().filter(|value| matches!(value.source, Source::Step(..))).count();
        let row_bytes = self.chunk * self.values[self.values.len() - 1].width;
        let split = Split { row_bytes, grain: (GRAIN / steps).div_ceil(self.chunk), scratch_bytes: self.scratch_bytes };
        in_parts(split, move |inputs, first, output, scratch| self.run(inputs, first * self.chunk, output, scratch))
    }

    /// Fills `output` with the last value, from element `start` on.
    pub fn run(&self, inputs: &[&[u8]], start: usize, output: &mut [u8], scratch: &mut [u8]) -> Result<()> {
        let (values, last) = (&self.values[..], self.values.len() - 1);
        // With nothing to keep in the cache or to prefetch, there is no reason to stop between chunks.
        let chunk = if self.scratch_bytes == 0 && !self.uncached { output.len() } else { self.chunk };
        let (output_width, mut first) = (values[last].width, start);
        for output in output.chunks_mut(chunk * output_width) {
            let count = output.len() >> output_width.ilog2();
            for (index, value) in values.iter().enumerate() {
                let len = count * value.width;
                match &value.source {
                    Source::Whole(input) if self.uncached => {
                        prefetch::ahead_of(&inputs[*input][first * value.width..][..len], 2 * UNCACHED_CHUNK_BYTES);
                    }
                    Source::Whole(_) => {}
                    Source::Repeating(..) if first != start => {}
                    Source::Repeating(input, walk) | Source::View(input, walk) => {
                        if value.in_place(inputs, first, count).is_none() {
                            walk.read_wide(
                                self.isa,
                                inputs[*input],
                                first * value.width,
                                &mut scratch[value.slot..][..len],
                            );
                        }
                    }
                    Source::Step(step, operands) => {
                        let (below, target, above): (&[u8], &mut [u8], &[u8]) = if index == last {
                            if self.uncached {
                                prefetch::ahead_of(output, 2 * UNCACHED_CHUNK_BYTES);
                            }
                            (scratch, output, &[])
                        } else {
                            let (below, rest) = scratch.split_at_mut(value.slot);
                            let (target, above) = rest.split_at_mut(len);
                            (below, target, above)
                        };
                        let mut slices: [&[u8]; 3] = [&[]; 3];
                        for (slice, &operand) in slices.iter_mut().zip(operands) {
                            let Value { slot, width, .. } = values[operand];
                            *slice = match values[operand].in_place(inputs, first, count) {
                                Some(bytes) => bytes,
                                None if slot < below.len() => &below[slot..slot + count * width],
                                None => &above[slot - below.len() - len..][..count * width],
                            };
                        }
                        step.run(self.isa, slices, target)?;
                    }
                }
            }
            first += count;
        }
        Ok(())
    }
}
