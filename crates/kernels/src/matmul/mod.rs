//! Matrix products, and the GEMM microkernel that convolutions share.
//!
//! One register tile (`tile`) serves every product of `f32` or integers (`dot`). `f64` has its own (`double`).

mod batched;
pub(crate) mod dot;
mod double;
pub(crate) mod encoding;
pub(crate) mod epilogue;
mod generic;
pub(crate) mod hybrid;
mod int4;
pub(crate) mod matvec;
pub(crate) mod quantization;
pub(crate) mod requantize;
mod sizes;
pub(crate) mod tile;

pub use batched::{MatMul, Stored};
pub use double::DoubleMatMul;
pub use generic::add_row_product;
pub use int4::Int4MatMul;
pub use sizes::Sizes;
