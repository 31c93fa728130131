//! A session's working memory, and the one place where a plan's spans become slices.

use std::marker::PhantomData;
use std::ops::Range;

use tensorite_buffer::{Buffer, DType, HUGE_BYTES};
use tensorite_cpu::Pool;
use tensorite_graph::{Array, Error, ErrorKind, Result, ensure};
use tensorite_runtime::Journal;

use super::plan::{Plan, Region, Span};
use crate::Context;
use tensorite_runtime::offsets::ALIGNMENT;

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
            // An outgrown arena would stay in the allocator's heap. A large one does not, and gains from huge pages.
            let allocate = if needed < HUGE_BYTES { Buffer::untouched_zeros } else { Buffer::zeros };
            let grown = allocate(DType::U8, needed);
            self.memory = Some(grown.map_err(|error| Error::new(ErrorKind::Limit, error).within("the model's arena"))?);
        }
        Ok(())
    }

    pub fn bind<'a, 'b: 'a>(
        &'a mut self,
        plan: &'a Plan,
        arguments: impl Iterator<Item = Option<&'b Array>>,
        outputs: &'a mut [Array],
    ) -> Result<Run<'a>> {
        let mut fits = outputs.len() == plan.output_lens.len();
        self.addresses.clear();
        for (&len, bytes) in plan.argument_lens.iter().zip(arguments.map(|array| array.map(Array::bytes))) {
            fits &= len == bytes.map(<[u8]>::len);
            self.addresses.push(bytes.unwrap_or_default().as_ptr().expose_provenance());
        }
        fits &= self.addresses.len() == plan.argument_lens.len();
        for (&len, output) in plan.output_lens.iter().zip(outputs) {
            let bytes = output.bytes_mut()?;
            fits &= len == bytes.len();
            self.addresses.push(bytes.as_mut_ptr().expose_provenance());
        }
        let memory = self.memory.as_mut().map_or(Ok(&mut [][..]), Buffer::as_bytes_mut)?;
        ensure!(fits && memory.len() >= plan.arena_len, "a plan does not fit its tensors");
        let (base, len) = (memory.as_mut_ptr(), memory.len());
        Ok(Run { plan, base, len, addresses: &self.addresses, operands: &mut self.operands, borrowed: PhantomData })
    }
}

impl Run<'_> {
    fn address(&self, span: Span, part: usize) -> *mut u8 {
        let region = match span.region {
            Region::Arena => self.base,
            Region::Argument(index) => std::ptr::with_exposed_provenance_mut(self.addresses[index]),
            Region::Output(index) => {
                std::ptr::with_exposed_provenance_mut(self.addresses[self.plan.argument_lens.len() + index])
            }
            Region::Constant(index) => self.plan.constants[index].bytes().as_ptr().cast_mut(),
        };
        region.wrapping_add(span.offset + part * span.stride)
    }

    pub fn task(&mut self, index: usize, part: usize, pool: &Pool, journal: &mut Journal) -> Result<()> {
        assert!(part < if index < self.plan.repeated { self.plan.parts } else { 1 });
        let (task, arena_len) = (&self.plan.tasks[index], self.plan.arena_len);
        self.operands.clear();
        for &span in &task.inputs {
            // SAFETY: `Draft::verify` keeps each span inside its region, whose size `bind` checked and which is
            // borrowed for as long as `self`. The slice is gone before anything else writes there.
            self.operands.push(unsafe { std::slice::from_raw_parts(self.address(span, part), span.len) });
        }
        // SAFETY: as above. `Draft::verify` also puts the result in memory that `bind` borrowed exclusively, and
        // apart from the operands. The scratch lies past all tensors.
        let (output, scratch) = unsafe {
            (
                std::slice::from_raw_parts_mut(self.address(task.output, part), task.output.len),
                std::slice::from_raw_parts_mut(self.base.add(arena_len), self.len - arena_len),
            )
        };
        let saved = match (task.is_journaled, task.output) {
            (true, Span { region: Region::Output(index), offset, len, .. }) => {
                let mut save = |bytes: Range<usize>| journal.record(index, offset + bytes.start, &output[bytes]);
                task.kernel.changes(self.operands, len, &mut save)
            }
            _ => Ok(()),
        };
        let outcome = saved.and_then(|()| task.kernel.run(Context { pool, scratch }, self.operands, output));
        self.operands.clear();
        outcome
    }
}
