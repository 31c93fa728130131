//! The most that a file may ask for.

use std::time::Duration;

/// What a model or a tensor file may ask for. Past a limit comes an error of kind `Limit` that names it.
///
/// ```
/// # use tensorite_buffer::Limits;
/// let mut limits = Limits::default();
/// limits.memory = 256 << 20;
/// limits.timeout = Some(std::time::Duration::from_secs(2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes that loading a model may take, and that each of its interpreters may hold: 8 GiB by default.
    ///
    /// An interpreter answers for its tensors, state and working memory, and for the plans that it makes.
    pub memory: u64,
    /// The axes of a tensor: 32 by default, which is also the most that any op can work on.
    pub rank: usize,
    /// How deep branches, loops and calls may nest: 64 by default. More than 256 counts as 256, to spare the stack.
    pub nesting: usize,
    /// How deep JSON lists and objects may nest: 128 by default. More than 512 counts as 512, to spare the stack.
    pub json_depth: usize,
    /// The bytes that decompressing may add to a file's size: 16 GiB by default.
    pub decompressed: u64,
    /// How long one run may take, planning included: no limit by default. It is checked before each op.
    pub timeout: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { memory: 8 << 30, rank: 32, nesting: 64, json_depth: 128, decompressed: 16 << 30, timeout: None }
    }
}

impl Limits {
    /// Refuses a tensor with too many axes.
    #[doc(hidden)]
    #[inline]
    pub fn check_rank(&self, rank: usize) -> crate::Result<()> {
        if rank <= self.rank { Ok(()) } else { Err(crate::Error::RankLimit { rank, limit: self.rank }) }
    }
}
