//! What an op's definition sees: its operands, its options, and what the file declares about its tensors.

use std::borrow::Cow;
use std::ops::{Index, Range};
use std::sync::{Arc, LazyLock};

use tensorite_buffer::{Buffer, DType, Quantization};
use tensorite_graph::compose::{size_of, sizes_of};
use tensorite_graph::{Builder, Error, ErrorKind, Result, Shape, Value, bail, ensure};

use crate::flatbuffer::{Field, Table};
use crate::ops::{Definition, Lowering, Operands, flex};
use crate::quantization::{dequantize_for, store, unpack};
use crate::schema;
use crate::tensor::Tensor;

/// One op of a file. Its options are read when its recipe runs, which keeps loading quick.
pub struct Node {
    pub file: Buffer,
    /// Where its table is in the file.
    pub position: usize,
    /// Where the table of its builtin options is.
    pub options: usize,
    pub custom_options: Range<usize>,
    pub version: i32,
    /// All of its subgraph's tensors, which the lists below index.
    pub tensors: Arc<[Tensor]>,
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<Option<usize>>,
    pub intermediates: Vec<Option<usize>>,
}

impl Node {
    /// The tensors that it sets: its outputs, then the inputs at the positions in `state`.
    pub fn results(&self, state: &[usize]) -> impl Iterator<Item = Option<usize>> {
        self.outputs.iter().copied().chain(state.iter().map(|&input| self.inputs.get(input).copied().flatten()))
    }

    pub fn tensor(&self, index: Option<usize>) -> &Tensor {
        static NONE: LazyLock<Tensor> = LazyLock::new(Tensor::default);
        index.and_then(|index| self.tensors.get(index)).unwrap_or(&NONE)
    }

    /// Prepares the operands as `definition` asks, runs it, and gives each result the type that the file declares.
    pub fn apply(&self, definition: &Definition, b: &dyn Builder, inputs: &[Value]) -> Result<Vec<Value>> {
        let options = Table::at(self.file.as_bytes(), self.options)?;
        let mut call = Invocation { node: self, options, operands: Cow::Borrowed(inputs) };
        for (index, input) in inputs.iter().enumerate() {
            let is_narrow = input.dtype().bits() <= 16 && input.dtype() != DType::Bool;
            let prepared = match definition.operands {
                Operands::Real if is_narrow => call.real(b, index)?,
                Operands::Unpacked if input.dtype().is_packed() => unpack(b, input)?,
                _ => continue,
            };
            call.operands.to_mut()[index] = prepared;
        }
        let results = match definition.lowering {
            Lowering::One(lower) => lower(b, &call).map(|result| vec![result]),
            Lowering::Many(lower) => lower(b, &call),
            Lowering::TensorFlow(lower, form) => flex::apply(lower, form, b, &call),
        };
        let mut results = results.map_err(|error| self.explain_resize(error, inputs))?;
        let state = (definition.state)(self.inputs.len());
        let (given, declared) = (results.len().saturating_sub(state.len()), self.outputs.len());
        ensure!(results.len() == declared + state.len(), "it gives {given} results, but the file lists {declared}");
        for (result, tensor) in results.iter_mut().zip(self.results(state)) {
            *result = match self.tensor(tensor) {
                Tensor { blocks: Some(blocks), dtype: Some(dtype), .. }
                    if dtype.is_integer() && result.dtype().is_float() =>
                {
                    blocks.quantize(b, &self.tensors, &b.cast(result, DType::F32)?, *dtype)?
                }
                tensor => store(b, result, tensor)?,
            };
        }
        Ok(results)
    }

    /// Adds the likely cause to an error of an op that has constants, if its input is not the size it was made for.
    fn explain_resize(&self, error: Error, inputs: &[Value]) -> Error {
        let operands = || self.inputs.iter().map(|&input| self.tensor(input)).zip(inputs);
        let resized = operands().find(|(tensor, value)| tensor.dtype.is_some() && *tensor.shape != *value.shape());
        let constant = operands().find(|(tensor, _)| tensor.constant.is_some());
        let (ErrorKind::Invalid, Some((before, now)), Some((constant, _))) = (error.kind(), resized, constant) else {
            return error;
        };
        let name =
            Table::at(self.file.as_bytes(), constant.position).and_then(|table| table.text(schema::tensor::NAME));
        Error::invalid(format_args!(
            "{error}; its input has gone from {:?} to {:?}, but the constant {:?}, fixed when the model was converted, \
             cannot follow",
            before.shape,
            now.shape(),
            name.unwrap_or_default(),
        ))
    }
}

/// One application of a node. Indexing gives an operand, which is [`Value::Absent`] past the last.
pub struct Invocation<'a> {
    pub node: &'a Node,
    pub options: Table<'a>,
    operands: Cow<'a, [Value]>,
}

impl Index<usize> for Invocation<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        static ABSENT: Value = Value::Absent;
        self.operands.get(index).unwrap_or(&ABSENT)
    }
}

impl<'a> Invocation<'a> {
    /// The operands from `first` on.
    pub fn from(&self, first: usize) -> &[Value] {
        self.operands.get(first..).unwrap_or_default()
    }

    pub fn has(&self, index: usize) -> bool {
        self[index].present().is_some()
    }

    pub fn input(&self, index: usize) -> &'a Tensor {
        self.node.tensor(self.node.inputs.get(index).copied().flatten())
    }

    pub fn output(&self, index: usize) -> &'a Tensor {
        self.node.tensor(self.node.outputs.get(index).copied().flatten())
    }

    pub fn intermediate(&self, index: usize) -> &'a Tensor {
        self.node.tensor(self.node.intermediates.get(index).copied().flatten())
    }

    pub fn output_type(&self, index: usize) -> Result<DType> {
        self.output(index).dtype.ok_or_else(|| Error::invalid(format_args!("output {index} must be a tensor")))
    }

    pub fn custom_options(&self) -> &'a [u8] {
        &self.node.file.as_bytes()[self.node.custom_options.clone()]
    }

    /// An `int` field of the options.
    pub fn option(&self, field: Field<i32>) -> i64 {
        self.options.get(field).into()
    }

    /// An `int` field of the options that cannot be negative.
    pub fn size_option(&self, field: Field<i32>) -> Result<usize> {
        size_of(self.option(field))
    }

    /// The data of an operand that holds one integer.
    pub fn int(&self, index: usize) -> Result<i64> {
        self[index].item()
    }

    /// The data of an operand that holds integers.
    pub fn ints(&self, index: usize) -> Result<Vec<i64>> {
        self[index].to_vec()
    }

    /// The data of an operand that holds sizes.
    pub fn sizes(&self, index: usize) -> Result<Shape> {
        sizes_of(&self.ints(index)?)
    }

    /// The data of an operand that holds `N` sizes.
    pub fn array<const N: usize>(&self, index: usize) -> Result<[usize; N]> {
        let sizes = self.sizes(index)?;
        sizes[..].try_into().map_err(|_| Error::invalid(format_args!("expected {N} sizes, but got {sizes:?}")))
    }

    /// The data of an operand that holds amounts before and after each axis.
    pub fn pairs(&self, index: usize) -> Result<Vec<[usize; 2]>> {
        let sizes = self.sizes(index)?;
        let (pairs, []) = sizes.as_chunks() else { bail!("expected pairs of amounts, but got {}", self[index].ty()) };
        Ok(pairs.to_vec())
    }

    /// The scale of an operand, or of its first channel; 1 if it has none.
    pub fn scale(&self, index: usize) -> f32 {
        self.input(index).quantization.as_ref().map_or(1.0, |quantization| quantization.scales()[0])
    }

    /// An operand as the numbers that it stands for: quantized integers and narrow floats become `f32`.
    pub fn real(&self, b: &dyn Builder, index: usize) -> Result<Value> {
        let (x, tensor) = (&self[index], self.input(index));
        match (&tensor.blocks, &tensor.quantization) {
            _ if !self.has(index) => Ok(Value::Absent),
            _ if x.dtype().is_float() && x.dtype().bits() < 32 => b.cast(x, DType::F32),
            _ if !x.dtype().is_integer() => Ok(x.clone()),
            (Some(blocks), _) => blocks.dequantize(b, &self.node.tensors, x, None),
            (None, Some(quantization)) => b.dequantize(x, quantization),
            (None, None) => unpack(b, x),
        }
    }

    /// An operand as reals that are precise enough to be stored as the first output with one rounding.
    pub fn real_for_output(&self, b: &dyn Builder, index: usize) -> Result<Value> {
        match &self.input(index).quantization {
            Some(quantization) if self[index].dtype().is_integer() => {
                dequantize_for(b, &self[index], quantization, self.output_type(0)?)
            }
            _ if self[index].dtype() == DType::F64 => Ok(self[index].clone()),
            _ => b.cast(&self.real(b, index)?, DType::F32),
        }
    }

    /// The zero of the first operand in its stored form, for padding.
    pub fn stored_zero(&self, b: &dyn Builder) -> Result<Option<Value>> {
        let quantization = self.output(0).quantization.as_ref().filter(|_| self[0].dtype().is_integer());
        let zero = |quantization: &Quantization| b.scalar(quantization.zero_points()[0].into(), self[0].dtype());
        quantization.map(zero).transpose()
    }
}
