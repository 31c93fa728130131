//! Instruction-set dispatch, SIMD vectors and the thread pool.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

mod cache;
mod isa;
mod pool;
pub mod prefetch;
pub mod simd;

pub use cache::l2_bytes;
pub use isa::{Isa, Level};
pub use pool::Pool;
pub use simd::Simd;
