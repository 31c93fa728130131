//! Numeric kernels on plain slices. They know nothing of tensors or graphs.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

/// Repeats a body for each of the listed indices that is below a constant. Arrays of vectors stay in registers only if
/// every index is a constant, and the compiler does not unroll long bodies by itself.
macro_rules! unroll {
    ($name:ident < $count:expr, among [$($index:literal)*] => $body:block) => {{
        const { assert!($count <= [$($index),*].len()) };
        $(if const { $index < $count } {
            let $name: usize = $index;
            $body
        })*
    }};
}

pub mod attention;
pub mod conv;
pub mod copy;
pub mod elementwise;
pub mod fft;
pub mod image;
pub mod math;
pub mod math_f64;
pub mod matmul;
mod memory;
pub mod parallel;
pub mod reduce;
pub mod sort;
pub mod weights;
