//! TensorFlow's ops as TF.js computes them: in `f32`, `i32`, `bool`, complex and string, with promotion.

mod attrs;
mod control;
mod deviations;
mod fused;
mod promotion;

use std::sync::LazyLock;

use tensorite_tf_ops::{self as tf_ops, Group, Index};
pub use tensorite_tf_ops::{Attributes, Definition, Lowering, OpCall, OpenShape, bincount, one, op};

pub use self::attrs::{Attr, Attrs, parse_dtype, parse_shape};
pub use self::fused::BLOCKED;
pub use self::promotion::{Promoting, apply, cast, promote};

/// The ops that TensorFlow's table lacks.
const OWN_GROUPS: &[Group] = &[
    Group { title: "Graph and control flow", ops: control::OPS },
    Group { title: "Made by the TF.js converter", ops: fused::OPS },
];

fn groups() -> impl Iterator<Item = &'static Group> {
    OWN_GROUPS.iter().chain(tf_ops::GROUPS)
}

/// The op with this name, which [`apply`] runs.
pub fn find(name: &str) -> Option<&'static Definition> {
    static ALL: LazyLock<Index> = LazyLock::new(|| {
        let ops = groups().flat_map(|group| group.ops);
        let mut all = tf_ops::index(ops.chain(deviations::OPS).chain(fused::CONVOLUTIONS));
        // Its result depends on widths that TF.js's five types do not keep.
        all.remove("Bitcast");
        all
    });
    ALL.get(name).copied()
}

/// The title of each group of ops that a graph model may use, and the names of its ops.
pub fn names() -> Vec<(&'static str, Vec<&'static str>)> {
    let names =
        |group: &Group| group.ops.iter().flat_map(Definition::names).filter(|name| find(name).is_some()).collect();
    let mut groups: Vec<(_, Vec<_>)> = groups().map(|group| (group.title, names(group))).collect();
    groups[0].1.extend(["Const", "Placeholder"]);
    groups.iter_mut().for_each(|(_, names)| names.sort_unstable());
    groups
}

/// Whether an op's results are its operands.
pub fn is_identity(op: &str) -> bool {
    [tf_ops::IDENTITIES, control::IDENTITIES].iter().flat_map(|names| names.split(' ')).any(|name| name == op)
}

/// Whether an op must run although nothing reads its result.
pub fn has_effect(op: &str) -> bool {
    tf_ops::TABLE_IMPORTS.split(' ').any(|name| name == op)
}

/// Whether an op has no tensor to give.
pub fn gives_nothing(op: &str) -> bool {
    has_effect(op) || matches!(op, "NoOp" | "Assert" | "TensorArrayCloseV3" | "HashTable" | "HashTableV2")
}

/// The names by which a function's body tells an op's results apart, where they are not just one list.
pub fn output_names(op: &str) -> &'static [&'static str] {
    match op {
        "TopKV2" => &["values", "indices"],
        "Unique" | "UniqueV2" => &["y", "idx"],
        "ListDiff" => &["out", "idx"],
        "MaxPoolWithArgmax" => &["output", "argmax"],
        "NonMaxSuppressionV4" => &["selected_indices", "valid_outputs"],
        "NonMaxSuppressionV5" => &["selected_indices", "selected_scores", "valid_outputs"],
        "CombinedNonMaxSuppression" => &["nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"],
        "Switch" => &["output_false", "output_true"],
        "Merge" => &["output", "value_index"],
        "TensorArrayV3" => &["handle", "flow"],
        "TensorArrayConcatV3" => &["value", "lengths"],
        "TensorListConcat" | "TensorListConcatV2" => &["tensor", "lengths"],
        "TensorListPopBack" => &["output_handle", "tensor"],
        "SparseFillEmptyRows" => &["output_indices", "output_values", "empty_row_indicator", "reverse_index_map"],
        "SparseReshape" => &["output_indices", "output_shape"],
        "StringNGrams" => &["ngrams", "ngrams_splits"],
        "StringSplit" => &["indices", "values", "shape"],
        _ => &[],
    }
}
