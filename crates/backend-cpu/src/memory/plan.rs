//! A list of kernels with the places of their operands, and the verifier that it must pass.

use std::ops::{Deref, Range};
use std::time::Duration;

use tensorite_graph::{Array, Result, Shape, ensure};
use tensorite_runtime::Timing;

use crate::Kernel;

/// A [`Draft`] that has passed [`Draft::verify`], and cannot change. Sessions share it.
pub(crate) struct Plan(Draft);

impl Deref for Plan {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.0
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    pub tasks: Vec<Task>,
    /// The first `repeated` tasks run once for each of this many parts of the batch.
    pub parts: usize,
    pub repeated: usize,
    pub constants: Vec<Array>,
    /// The byte size of each argument, or `None` where an output stands for it.
    pub argument_lens: Vec<Option<usize>>,
    pub output_lens: Vec<usize>,
    pub arena_len: usize,
}

/// One kernel and where its operands are.
pub(crate) struct Task {
    pub kernel: Box<dyn Kernel>,
    pub inputs: Vec<Span>,
    pub output: Span,
    /// Whether it overwrites a caller's input, whose bytes go to the journal first.
    pub is_journaled: bool,
    pub name: String,
    pub shape: Shape,
    pub step: usize,
    pub multiply_adds: u64,
}

/// Some bytes of a region of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub region: Region,
    pub offset: usize,
    pub len: usize,
    /// How far they move with each part of the batch.
    pub stride: usize,
}

/// A separate allocation. Arguments and constants are read-only, so only they may overlap each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    Arena,
    Argument(usize),
    Output(usize),
    Constant(usize),
}

impl Draft {
    /// Establishes, for every part of the batch, that each span lies in its region, and that each result lies in
    /// writable memory and apart from what its kernel reads.
    pub fn verify(self) -> Result<Plan> {
        ensure!(self.parts > 0 && self.repeated <= self.tasks.len(), "a plan repeats tasks that it does not have");
        for (index, task) in self.tasks.iter().enumerate() {
            let (name, turns) = (&task.name, if index < self.repeated { self.parts } else { 1 });
            let reach = |span: &Span| {
                let reach = self.reach(span, turns);
                ensure!(reach.is_some(), "task {index} ({name}) of a plan reaches past its memory: {span:?}");
                Ok(reach.unwrap_or_default())
            };
            let (output, written) = (task.output.region, reach(&task.output)?);
            let is_writable = matches!(output, Region::Arena | Region::Output(_));
            ensure!(is_writable, "task {index} ({name}) of a plan writes to {output:?}");
            for input in &task.inputs {
                let read = reach(input)?;
                let is_apart = input.region != output || read.start.max(written.start) >= read.end.min(written.end);
                ensure!(is_apart, "task {index} ({name}) of a plan writes what it reads: {input:?}");
            }
        }
        Ok(Plan(self))
    }

    /// The bytes from a span's first turn to its last, if they lie in its region.
    fn reach(&self, span: &Span, turns: usize) -> Option<Range<usize>> {
        let len = match span.region {
            Region::Arena => self.arena_len,
            Region::Argument(index) => (*self.argument_lens.get(index)?)?,
            Region::Output(index) => *self.output_lens.get(index)?,
            Region::Constant(index) => self.constants.get(index)?.bytes().len(),
        };
        let end = span.stride.checked_mul(turns - 1)?.checked_add(span.offset)?.checked_add(span.len)?;
        (end <= len).then_some(span.offset..end)
    }

    /// Each task to run, with its part of the batch.
    pub fn schedule(&self) -> impl Iterator<Item = (usize, usize)> {
        let (repeated, rest) = (self.repeated, self.repeated..self.tasks.len());
        let turns = (0..self.parts).flat_map(move |part| (0..repeated).map(move |task| (task, part)));
        turns.chain(rest.map(|task| (task, 0)))
    }
}

impl Task {
    pub fn timing(&self, time: Duration) -> Timing {
        let (kernel, shape) = (self.name.clone(), self.shape.clone());
        Timing { step: self.step, kernel, shape, multiply_adds: self.multiply_adds, time }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::whole;

    fn passes(input: (Region, usize, usize), output: (Region, usize, usize), parts: usize) -> bool {
        let span = |(region, offset, stride)| Span { region, offset, len: 16, stride };
        let task = Task {
            kernel: whole(0, |_, _, _| Ok(())),
            inputs: vec![span(input)],
            output: span(output),
            is_journaled: false,
            name: String::new(),
            shape: Shape::new(),
            step: 0,
            multiply_adds: 0,
        };
        let (argument_lens, output_lens) = (vec![Some(32), None], vec![32]);
        Draft { tasks: vec![task], parts, repeated: 1, argument_lens, output_lens, arena_len: 64, ..Draft::default() }
            .verify()
            .is_ok()
    }

    #[test]
    fn spans_lie_in_their_regions_in_every_part() {
        let output = (Region::Output(0), 0, 16);
        assert!(passes((Region::Argument(0), 0, 16), output, 2));
        assert!(!passes((Region::Arena, 0, 0), output, 3));
        assert!(!passes((Region::Argument(0), 17, 0), output, 1));
        assert!(!passes((Region::Argument(0), usize::MAX, 0), output, 1));
        assert!(!passes((Region::Argument(0), 0, usize::MAX), output, 2));
        for missing in [Region::Argument(1), Region::Argument(2), Region::Output(1), Region::Constant(0)] {
            assert!(!passes((missing, 0, 0), output, 1));
        }
    }

    #[test]
    fn a_result_is_writable_and_apart_from_its_operands() {
        assert!(passes((Region::Arena, 16, 0), (Region::Arena, 0, 0), 1));
        assert!(!passes((Region::Arena, 15, 0), (Region::Arena, 0, 0), 1));
        assert!(!passes((Region::Arena, 16, 0), (Region::Arena, 0, 16), 2));
        assert!(!passes((Region::Output(0), 0, 0), (Region::Output(0), 0, 0), 1));
        assert!(!passes((Region::Arena, 0, 0), (Region::Argument(0), 0, 0), 1));
    }
}
