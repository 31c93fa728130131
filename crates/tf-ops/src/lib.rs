//! TensorFlow's ops, with TensorFlow's meaning, for both importers.
//!
//! An op knows nothing of graphs or files. It takes operands and [`Attributes`], and emits core ops into any builder.
//! It promotes no types, but says what each [`Operand`] must be, so that a caller can. The importers' recorded cases
//! test every op.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![forbid(unsafe_code)]

mod aggregate;
mod attributes;
mod boxes;
mod call;
mod containers;
mod create;
mod ctc;
mod elementwise;
mod gradients;
mod image;
mod neural;
mod ragged;
pub mod random;
mod shape;
mod sparse;
mod text;
mod unicode;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use tensorite_graph::{Result, Value};

pub use self::aggregate::matmul;
pub use self::attributes::{Attributes, OpenShape};
pub use self::boxes::{Overlap, suppress};
pub use self::call::{OpCall, one};
pub use self::containers::TABLE_IMPORTS;
pub use self::image::transform;
pub use self::neural::{batch_norm, channels_last, padding, per_channel, sliding};
pub use self::shape::IDENTITIES;
pub use self::sparse::bincount;
pub use self::text::{regex_replace, valid_utf8};

/// Computes one op.
pub type Lowering = fn(&OpCall) -> Result<Vec<Value>>;

/// What an op needs of an operand's type.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Any,
    /// A float or a complex number.
    Float,
    /// A number, of the same type as the op's other operands of this kind.
    Number,
    /// This operand and all after it are each a `Number`.
    Numbers,
    /// Anything, of the same type as the op's other operands of this kind.
    Same,
    Bool,
    Index,
}

/// One op, under any number of names.
#[derive(Clone, Copy)]
pub struct Definition {
    /// Spaces separate them.
    names: &'static str,
    /// Those past the last are [`Operand::Any`].
    pub operands: &'static [Operand],
    pub lower: Lowering,
}

/// Defines an op. Spaces separate its names.
pub const fn op(names: &'static str, operands: &'static [Operand], lower: Lowering) -> Definition {
    Definition { names, operands, lower }
}

impl Definition {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    /// What the operand at `index` must be.
    pub fn operand(&self, index: usize) -> Operand {
        match self.operands {
            [.., Operand::Numbers] if index + 1 >= self.operands.len() => Operand::Number,
            listed => listed.get(index).copied().unwrap_or(Operand::Any),
        }
    }
}

/// Ops that the manual lists together.
pub struct Group {
    pub title: &'static str,
    pub ops: &'static [Definition],
}

/// Every op.
pub const GROUPS: &[Group] = &[
    Group { title: "Tensor arrays, lists and hash tables", ops: containers::OPS },
    Group { title: "Creation", ops: create::OPS },
    Group { title: "Elementwise", ops: elementwise::OPS },
    Group { title: "Reductions, matrices and spectra", ops: aggregate::OPS },
    Group { title: "Shapes, slices and joins", ops: shape::OPS },
    Group { title: "Convolution, pooling and normalization", ops: neural::OPS },
    Group { title: "Images", ops: image::OPS },
    Group { title: "Boxes", ops: boxes::OPS },
    Group { title: "Sparse tensors and sets", ops: sparse::OPS },
    Group { title: "Ragged tensors", ops: ragged::OPS },
    Group { title: "Strings", ops: text::OPS },
    Group { title: "Characters", ops: unicode::OPS },
    Group { title: "Sequence decoders", ops: ctc::OPS },
    Group { title: "Gradients and losses", ops: gradients::OPS },
];

/// Ops by name. Not a hash map: valgrind takes a static one for a leak in the programs that link us.
pub type Index = BTreeMap<&'static str, &'static Definition>;

/// Indexes ops by name. Of two with one name, the later stays.
pub fn index(ops: impl IntoIterator<Item = &'static Definition>) -> Index {
    ops.into_iter().flat_map(|op| op.names().map(move |name| (name, op))).collect()
}

/// Every op, by name.
pub fn all() -> &'static Index {
    static ALL: LazyLock<Index> = LazyLock::new(|| index(GROUPS.iter().flat_map(|group| group.ops)));
    &ALL
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_op_is_defined_twice() {
        let names = super::GROUPS.iter().flat_map(|group| group.ops).flat_map(|op| op.names());
        assert_eq!(names.count(), super::all().len());
    }
}
