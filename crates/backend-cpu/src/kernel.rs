//! An op that has been prepared for fixed types, shapes and instructions.

use std::ops::Range;

use tensorite_cpu::Pool;
use tensorite_graph::Result;

/// What a kernel may use while it runs.
pub struct Context<'a> {
    pub pool: &'a Pool,
    /// At least [`Kernel::scratch_bytes`], aligned to 64, holding anything.
    pub scratch: &'a mut [u8],
}

/// Prepared code for one op, or for several fused. It is immutable, so interpreters share it.
pub trait Kernel: Send + Sync {
    /// Writes all of `output`, which is not empty, without allocating.
    ///
    /// Operands have the prepared sizes and are aligned for their types. The number of threads changes no bit.
    fn run(&self, context: Context<'_>, inputs: &[&[u8]], output: &mut [u8]) -> Result<()>;

    /// The working memory that a run on this many threads needs.
    fn scratch_bytes(&self, _threads: usize) -> usize {
        0
    }

    /// Whether `output` must start as a copy of the first operand, which `run` then does not read.
    fn updates(&self) -> bool {
        false
    }

    /// Visits the bytes that `run` would write in an output of `len` bytes.
    fn changes(&self, _inputs: &[&[u8]], len: usize, visit: &mut dyn FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        visit(0..len)
    }
}
