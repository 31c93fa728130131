//! The shape of a matrix product.

/// `[rows, depth]` times `[depth, columns]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
}

impl Sizes {
    pub(super) fn is_empty(self) -> bool {
        [self.rows, self.depth, self.columns].contains(&0)
    }
}
