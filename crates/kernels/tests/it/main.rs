//! The kernels against naive references, at every level and several thread counts.

mod attention;
mod convolution;
mod fast_inner;
mod guarded;
mod image;
mod levels;
mod matmul;
#[cfg(panic = "unwind")]
mod misuse;
mod outliers;
mod reference;
mod sort;
mod store;
