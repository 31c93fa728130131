//! Instruction-set dispatch, SIMD vectors and the thread pool.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

mod isa;
mod pool;
pub mod simd;

pub use isa::{Isa, Level};
pub use pool::Pool;
pub use simd::Simd;
