//! TensorFlow's ops as TF.js computes them: in `f32`, `i32`, `bool`, complex and string, with promotion.
//!
//! A [`Kernel`] knows nothing of graphs. It takes operands and attributes, and emits core ops into any builder.

mod attrs;
mod control;
mod create;
mod image;
mod math;
mod neural;
mod shape;
mod sparse;
mod text;

use std::collections::HashMap;
use std::sync::LazyLock;

use tensorite_buffer::{CastMode, DType};
use tensorite_graph::compose::{size_of, sizes_of};
use tensorite_graph::{Builder, Error, Result, Shape, Value, ensure};

pub use self::attrs::{Attr, Attrs, OpenShape, parse_dtype, parse_shape};
pub use self::neural::BLOCKED;
pub use self::sparse::bincount;

/// Computes one op.
pub type Kernel = fn(&Call) -> Result<Vec<Value>>;

/// Kernels, each after the names of its ops, which spaces separate.
type Table = &'static [(&'static str, Kernel)];

const GROUPS: [(&str, Table); 10] = [
    ("Graph and control flow", control::FLOW),
    ("Tensor arrays, lists and hash tables", control::CONTAINERS),
    ("Creation", create::OPS),
    ("Elementwise", math::ELEMENTWISE),
    ("Reductions, matrices and spectra", math::AGGREGATES),
    ("Shapes, slices and joins", shape::OPS),
    ("Convolution, pooling and normalization", neural::OPS),
    ("Images and boxes", image::OPS),
    ("Sparse tensors and sets", sparse::OPS),
    ("Strings", text::OPS),
];

/// The kernel of the op with this name.
pub fn find(op: &str) -> Option<Kernel> {
    static KERNELS: LazyLock<HashMap<&str, Kernel>> = LazyLock::new(|| {
        let entries = GROUPS.iter().flat_map(|(_, table)| table.iter());
        entries.flat_map(|(names, kernel)| names.split(' ').map(|name| (name, *kernel))).collect()
    });
    KERNELS.get(op).copied()
}

/// The title of each group of ops that a graph model may use, and the names of its ops.
pub fn names() -> Vec<(&'static str, Vec<&'static str>)> {
    let names = |table: Table| table.iter().flat_map(|(names, _)| names.split(' ')).collect();
    let mut groups: Vec<(_, Vec<_>)> = GROUPS.iter().map(|(title, table)| (*title, names(table))).collect();
    groups[0]
        .1
        .extend(["Const", "Placeholder", "PlaceholderWithDefault"].into_iter().filter(|name| find(name).is_none()));
    groups.iter_mut().for_each(|(_, names)| names.sort_unstable());
    groups
}

/// Whether an op's results are its operands.
pub fn is_identity(op: &str) -> bool {
    control::IDENTITIES.split(' ').any(|name| name == op)
}

/// Whether an op must run although nothing reads its result.
pub fn has_effect(op: &str) -> bool {
    control::TABLE_IMPORTS.split(' ').any(|name| name == op)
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

/// Converts as TF.js does: integers wrap, and a complex number loses its imaginary part.
pub fn cast(b: &dyn Builder, x: &Value, dtype: DType) -> Result<Value> {
    if x.dtype().is_complex() && !dtype.is_complex() {
        return cast(b, &b.unary(tensorite_graph::Unary::Real, x)?, dtype);
    }
    let wraps = x.dtype().is_float() && dtype.is_integer();
    b.cast_with(x, dtype, if wraps { CastMode::Wrap } else { CastMode::Default })
}

/// Converts tensors to the widest of their types: bool, then int32, float32 and complex64.
pub fn promote<'a>(b: &dyn Builder, operands: impl IntoIterator<Item = &'a Value> + Clone) -> Result<Vec<Value>> {
    let width = |dtype: &DType| (*dtype == DType::String, dtype.is_complex(), dtype.is_float(), dtype.is_integer());
    let widest = operands.clone().into_iter().map(Value::dtype).max_by_key(width).unwrap_or(DType::F32);
    operands.into_iter().map(|x| cast(b, x, widest)).collect()
}

/// One use of an op.
pub struct Call<'a> {
    /// Where core ops go.
    pub b: &'a dyn Builder,
    /// The operands.
    pub inputs: &'a [Value],
    /// The attributes.
    pub attrs: &'a Attrs,
}

impl Call<'_> {
    pub fn input(&self, index: usize) -> Result<&Value> {
        let missing =
            || Error::invalid(format_args!("it needs at least {} inputs, but has {}", index + 1, self.inputs.len()));
        self.inputs.get(index).ok_or_else(missing)
    }

    pub fn rest(&self, first: usize) -> &[Value] {
        self.inputs.get(first..).unwrap_or_default()
    }

    /// An operand as `f32`, unless it is complex.
    pub fn float(&self, index: usize) -> Result<Value> {
        let x = self.input(index)?;
        self.b.cast(x, if x.dtype().is_complex() { x.dtype() } else { DType::F32 })
    }

    /// An operand with `bool` as `i32`.
    pub fn number(&self, index: usize) -> Result<Value> {
        let x = self.input(index)?;
        self.b.cast(x, if x.dtype() == DType::Bool { DType::I32 } else { x.dtype() })
    }

    pub fn indices(&self, index: usize) -> Result<Value> {
        cast(self.b, self.input(index)?, DType::I32)
    }

    fn flags(&self, index: usize) -> Result<Value> {
        cast(self.b, self.input(index)?, DType::Bool)
    }

    /// Two consecutive operands in their common type.
    pub fn pair(&self, first: usize) -> Result<(Value, Value)> {
        let mut both = promote(self.b, [self.input(first)?, self.input(first + 1)?])?;
        Ok((both.remove(0), both.remove(0)))
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        self.input(index)?.item()
    }

    pub fn real(&self, index: usize) -> Result<f64> {
        self.input(index)?.item()
    }

    pub fn size(&self, index: usize) -> Result<usize> {
        size_of(self.int(index)?)
    }

    pub fn ints(&self, index: usize) -> Result<Vec<i64>> {
        self.input(index)?.to_vec()
    }

    pub fn sizes(&self, index: usize) -> Result<Shape> {
        sizes_of(&self.ints(index)?)
    }

    /// A height and a width.
    pub fn extent(&self, index: usize) -> Result<[usize; 2]> {
        let sizes = self.sizes(index)?;
        sizes[..]
            .try_into()
            .map_err(|_| Error::invalid(format_args!("expected a height and a width, but got {sizes:?}")))
    }

    /// Amounts before and after each axis.
    fn margins(&self, index: usize) -> Result<Vec<[usize; 2]>> {
        let sizes = self.sizes(index)?;
        ensure!(sizes.len() % 2 == 0, "expected pairs of amounts, but got {sizes:?}");
        Ok(sizes.as_chunks().0.to_vec())
    }

    /// The type that an attribute names, `f32` by default.
    fn dtype(&self, name: &str) -> DType {
        self.attrs.dtype(name).unwrap_or(DType::F32)
    }

    fn to_i32(&self, x: &Value) -> Result<Value> {
        self.b.cast(x, DType::I32)
    }

    /// Sizes or positions as an `i32` tensor.
    fn counts(&self, values: impl IntoIterator<Item = usize>, shape: &[usize]) -> Result<Value> {
        let narrow =
            |value| i32::try_from(value).map_err(|_| Error::invalid(format_args!("{value} does not fit in int32")));
        self.b.constant(values.into_iter().map(narrow).collect::<Result<_>>()?, shape)
    }

    fn count(&self, value: usize) -> Result<Vec<Value>> {
        one(self.counts([value], &[]))
    }
}

/// The results of an op that has one.
pub fn one(value: Result<impl Into<Value>>) -> Result<Vec<Value>> {
    Ok(vec![value?.into()])
}
