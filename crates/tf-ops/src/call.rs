//! What an op sees: its operands and its attributes.

use tensorite_buffer::DType;
use tensorite_graph::compose::{size_of, sizes_of};
use tensorite_graph::{Builder, Error, Result, Shape, Value, ensure};

use crate::Attributes;

/// One use of an op.
#[derive(Clone, Copy)]
pub struct OpCall<'a> {
    /// Where core ops go.
    pub b: &'a dyn Builder,
    pub inputs: &'a [Value],
    pub attrs: &'a dyn Attributes,
}

impl<'a> OpCall<'a> {
    pub fn input(&self, index: usize) -> Result<&'a Value> {
        let missing =
            || Error::invalid(format_args!("it needs at least {} inputs, but has {}", index + 1, self.inputs.len()));
        self.inputs.get(index).ok_or_else(missing)
    }

    pub fn rest(&self, first: usize) -> &'a [Value] {
        self.inputs.get(first..).unwrap_or_default()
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
    pub fn margins(&self, index: usize) -> Result<Vec<[usize; 2]>> {
        let sizes = self.sizes(index)?;
        ensure!(sizes.len() % 2 == 0, "expected pairs of amounts, but got {sizes:?}");
        Ok(sizes.as_chunks().0.to_vec())
    }

    /// The type that an attribute names, `f32` by default.
    pub fn dtype(&self, name: &str) -> DType {
        self.attrs.dtype(name).unwrap_or(DType::F32)
    }

    /// An operand in the type that an attribute names, if there is one.
    pub(crate) fn typed(&self, index: usize, name: &str) -> Result<Value> {
        let x = self.input(index)?;
        self.b.cast(x, self.attrs.dtype(name).unwrap_or(x.dtype()))
    }

    /// Positions in the index type.
    pub(crate) fn positions(&self, x: &Value) -> Result<Value> {
        self.b.cast(x, self.attrs.index_type())
    }

    /// Sizes or positions as a tensor of the index type.
    pub fn counts(&self, values: impl IntoIterator<Item = usize>, shape: &[usize]) -> Result<Value> {
        self.wide_counts(values.into_iter().map(|value| value as i64), shape)
    }

    /// The same for numbers that may not fit in a `usize`.
    pub fn wide_counts(&self, values: impl IntoIterator<Item = i64>, shape: &[usize]) -> Result<Value> {
        if self.attrs.index_type() == DType::I64 {
            return self.b.constant(values.into_iter().collect(), shape);
        }
        let narrow =
            |value| i32::try_from(value).map_err(|_| Error::invalid(format_args!("{value} does not fit in int32")));
        self.b.constant(values.into_iter().map(narrow).collect::<Result<_>>()?, shape)
    }

    /// The results of an op that gives one size.
    pub fn count(&self, value: usize) -> Result<Vec<Value>> {
        one(self.counts([value], &[]))
    }
}

/// The results of an op that has one.
pub fn one(value: Result<impl Into<Value>>) -> Result<Vec<Value>> {
    Ok(vec![value?.into()])
}
