//! Where a plan's tensors lie: the layout, its verifier, and the arena that trusts it.

#[allow(unsafe_code)]
mod arena;
mod layout;
mod plan;
mod storage;

pub(crate) use self::arena::Arena;
pub(crate) use self::layout::lay_out;
pub(crate) use self::plan::Plan;
