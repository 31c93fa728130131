//! A session's working memory, and the one place where a plan's spans become slices.

use std::marker::PhantomData;

use tensorite_buffer::{Buffer, DType};
use tensorite_cpu::Pool;
use tensorite_graph::{Array, Error, ErrorKind, Result, ensure};

use super::memory::ALIGNMENT;
use super::{Block, Plan, Span};
use crate::Context;

/// Intermediate tensors, then the kernels' scratch. Every plan of a session uses the same bytes in turn.
#[derive(Default)]
pub(crate) struct Arena {
    memory: Option<Buffer>,
    /// The addresses of the running plan's arguments, then of its outputs.
    addresses: Vec<usize>,
    /// Always empty between tasks: only its capacity is kept.
    operands: Vec<&'static [u8]>,
}

/// A plan with its arguments and outputs in place.
pub(crate) struct Run<'a> {
    plan: &'a Plan,
    base: *mut u8,
    len: usize,
    addresses: &'a [usize],
    operands: &'a mut Vec<&'static [u8]>,
    borrowed: PhantomData<&'a mut [Array]>,
}

impl Arena {
    pub fn len(&self) -> usize {
        self.memory.as_ref().map_or(0, Buffer::len)
    }

    /// Grows to what `plan` needs.
    pub fn reserve(&mut self, plan: &Plan, threads: usize) -> Result<()> {
        let scratch = plan.tasks.iter().map(|task| task.kernel.scratch_bytes(threads)).max().unwrap_or(0);
        let needed = plan.arena_len.saturating_add(scratch).max(ALIGNMENT);
        if needed > self.len() {
            let grown = Buffer::zeros(DType::U8, needed);
            self.memory = Some(grown.map_err(|error| Error::new(ErrorKind::Limit, error).within("the model's arena"))?);
        }
        Ok(())
    }

    pub fn bind<'a>(
        &'a mut self,
        plan: &'a Plan,
        arguments: impl Iterator<Item = &'a Array>,
        outputs: &'a mut [Array],
    ) -> Result<Run<'a>> {
        let mut expected = plan.argument_lens.iter().chain(&plan.output_lens);
        let mut fits = true;
        self.addresses.clear();
        for bytes in arguments.take(plan.argument_lens.len()).map(Array::bytes) {
            fits &= expected.next() == Some(&bytes.len());
            self.addresses.push(bytes.as_ptr().expose_provenance());
        }
        fits &= self.addresses.len() == plan.argument_lens.len();
        for output in outputs {
            let bytes = output.bytes_mut()?;
            fits &= expected.next() == Some(&bytes.len());
            self.addresses.push(bytes.as_mut_ptr().expose_provenance());
        }
        let memory = self.memory.as_mut().map_or(Ok(&mut [][..]), Buffer::as_bytes_mut)?;
        ensure!(fits && expected.next().is_none() && memory.len() >= plan.arena_len, "a plan does not fit its tensors");
        let (base, len) = (memory.as_mut_ptr(), memory.len());
        Ok(Run { plan, base, len, addresses: &self.addresses, operands: &mut self.operands, borrowed: PhantomData })
    }
}

impl Run<'_> {
    fn address(&self, span: Span, part: usize) -> *mut u8 {
        let block = match span.block {
            Block::Arena => self.base,
            Block::Argument(index) => std::ptr::with_exposed_provenance_mut(self.addresses[index]),
            Block::Output(index) => {
                std::ptr::with_exposed_provenance_mut(self.addresses[self.plan.argument_lens.len() + index])
            }
            Block::Constant(index) => self.plan.constants[index].bytes().as_ptr().cast_mut(),
        };
        block.wrapping_add(span.offset + part * span.stride)
    }

    pub fn task(&mut self, index: usize, part: usize, pool: &Pool) -> Result<()> {
        assert!(part < self.plan.parts);
        let (task, arena_len) = (&self.plan.tasks[index], self.plan.arena_len);
        self.operands.clear();
        for &span in &task.inputs {
            // SAFETY: the layout keeps each span inside its block, whose size `bind` checked and which is
            // borrowed for as long as `self`. The slice is gone before anything else writes there.
            self.operands.push(unsafe { std::slice::from_raw_parts(self.address(span, part), span.len) });
        }
        // SAFETY: as above. A result lies in the arena or in an output, apart from every tensor that is
        // still to be read, and the scratch lies past all tensors.
        let (output, scratch) = unsafe {
            (
                std::slice::from_raw_parts_mut(self.address(task.output, part), task.output.len),
                std::slice::from_raw_parts_mut(self.base.add(arena_len), self.len - arena_len),
            )
        };
        let outcome = task.kernel.run(Context { pool, scratch }, self.operands, output);
        self.operands.clear();
        outcome
    }
}
