//! Instruction-set dispatch, SIMD vectors, the thread pool and the platform's services.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

mod isa;
mod pool;
pub mod prefetch;
pub mod simd;
pub mod sys;

pub use isa::{Isa, Level};
pub use pool::Pool;
pub use simd::Simd;
