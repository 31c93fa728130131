//! What every prepared convolution offers, and checks.

use tensorite_cpu::Pool;

use super::layer::Layer;
use crate::memory::{LINE, product};

/// One or more layers with their weights packed.
pub trait Convolution: Send + Sync {
    /// The working memory that a run on this many threads needs.
    fn scratch_bytes(&self, threads: usize) -> usize;

    /// Computes the last layer's output. `scratch` is aligned to 64; the others are aligned for their types.
    ///
    /// # Panics
    /// If a slice does not have the size that the layers state, or is misaligned.
    fn run(&self, pool: &Pool, input: &[u8], residual: &[u8], output: &mut [u8], scratch: &mut [u8]);
}

/// The byte sizes of a convolution's operands.
#[derive(Clone, Copy)]
pub(super) struct Extents {
    input: usize,
    residual: usize,
    output: usize,
    element: usize,
}

impl Extents {
    pub fn of(first: &Layer<'_>, last: &Layer<'_>) -> Extents {
        let (pixels, element) = (last.geometry.out_pixels(), last.element_bytes());
        Extents {
            input: product([first.geometry.in_len(), element]),
            residual: product([pixels, last.activation.residual_channels, element]),
            output: product([pixels, last.geometry.out_channels, element]),
            element,
        }
    }

    /// Panics unless the input, residual and output are what the raw kernels will assume.
    #[inline]
    pub fn check(self, operands: [&[u8]; 3], scratch: &[u8], scratch_bytes: usize) {
        assert_eq!(operands.map(<[u8]>::len), [self.input, self.residual, self.output], "a slice has the wrong size");
        let aligned = |bytes: &&[u8]| bytes.is_empty() || bytes.as_ptr().addr() & (self.element - 1) == 0;
        assert!(operands.iter().all(aligned), "a slice is misaligned");
        assert!(scratch.len() >= scratch_bytes, "the scratch is too short");
        assert!(scratch_bytes == 0 || scratch.as_ptr().addr().is_multiple_of(LINE), "the scratch is misaligned");
    }
}
