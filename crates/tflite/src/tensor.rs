//! What a file declares about a tensor, and its data.

use tensorite_buffer::{Buffer, DType, Quantization};
use tensorite_graph::{Array, Constant, Error, Op, Result, Shape, Slot, TensorType, Value, bail, ensure};

use crate::blocks::Blocks;
use crate::file::File;
use crate::flatbuffer::Table;
use crate::schema::{quantization, tensor};
use crate::sparse;

const RESOURCE: i8 = 13;
const VARIANT: i8 = 14;
const BLOCKWISE: u8 = 2;
const MULTI_AXIS: u8 = 3;

/// What recipes need to know of a tensor.
#[derive(Default)]
pub struct Tensor {
    /// Where its table is in the file.
    pub position: usize,
    /// `None` for handles and lists.
    pub dtype: Option<DType>,
    /// Its shape at conversion.
    pub shape: Shape,
    pub quantization: Option<Quantization>,
    pub blocks: Option<Blocks>,
    pub constant: Option<Value>,
    pub is_variable: bool,
}

impl Tensor {
    pub fn read(file: &File, table: Table) -> Result<Tensor> {
        let code = table.get(tensor::TYPE);
        let dtype = DType::from_tensor_type(code.into());
        if dtype.is_none() && !matches!(code, RESOURCE | VARIANT) {
            return Err(Error::unsupported(format_args!("element type {code} is not known")));
        }
        if table.get(tensor::EXTERNAL_BUFFER) != 0 {
            return Err(Error::unsupported("its data is in another file; convert the model with its weights inside"));
        }
        let sizes = file.numbers(table, tensor::SHAPE)?;
        let shape = sizes.iter().map(|&size| usize::try_from(size).unwrap_or(1)).collect();
        let mut tensor = Tensor {
            position: table.position(),
            dtype,
            shape,
            is_variable: table.get(tensor::IS_VARIABLE),
            ..Tensor::default()
        };
        if let Some(dtype) = dtype {
            tensor.read_quantization(file, table.table(tensor::QUANTIZATION)?)?;
            tensor.constant = constant(file, table, TensorType::new(dtype, &tensor.shape)?)?;
        }
        Ok(tensor)
    }

    fn read_quantization(&mut self, file: &File, table: Table) -> Result<()> {
        quantization::LAYOUT.check(table)?;
        match table.get(quantization::DETAILS_TYPE) {
            BLOCKWISE => {
                self.blocks = Some(Blocks::read(file, table.table(quantization::DETAILS)?, self.shape.len())?);
                return Ok(());
            }
            MULTI_AXIS => return Err(Error::unsupported("quantization along several axes is not supported")),
            // Custom details are a vendor's notes, beside the scales that LiteRT computes with.
            _ => {}
        }
        let scales = file.numbers(table, quantization::SCALE)?;
        let mut zero_points: Vec<i32> =
            table.numbers(quantization::ZERO_POINT)?.take(scales.len()).map(|zero| zero as i32).collect();
        if zero_points.len() <= 1 {
            zero_points.resize(scales.len(), zero_points.first().copied().unwrap_or(0));
        }
        self.quantization = match scales[..] {
            [] | [0.0] => None,
            [scale] => Some(Quantization::per_tensor(scale, zero_points[0])),
            _ => {
                // Old converters gave a depthwise bias the axis of its weights.
                let axis =
                    if self.shape.len() == 1 { 0 } else { table.get(quantization::QUANTIZED_DIMENSION) as usize };
                let (count, shape) = (scales.len(), &self.shape);
                ensure!(shape.get(axis) == Some(&count), "{count} scales do not fit axis {axis} of shape {shape:?}");
                Some(Quantization::per_axis(scales, zero_points, axis)?)
            }
        };
        Ok(())
    }

    pub fn slot(&self, file: &File, table: Table) -> Result<Slot> {
        let open = file.numbers(table, tensor::SHAPE_SIGNATURE)?;
        let shape_signature = match open.len() == self.shape.len() {
            true => open.into_iter().map(|size| usize::try_from(size).ok()).collect(),
            false => self.shape.iter().copied().map(Some).collect(),
        };
        Ok(Slot {
            name: file.text(table, tensor::NAME)?,
            dtype: self.dtype,
            shape: self.shape.clone(),
            shape_signature: Some(shape_signature),
            quantization: self.quantization.clone(),
            constant: None,
        })
    }

    /// What a variable holds at first: its data, or else the stored form of zero.
    pub fn initial_value(&self) -> Result<Array> {
        if let Some(constant) = &self.constant {
            return constant.array().cloned();
        }
        let Some(dtype) = self.dtype else { bail!("a handle cannot be a variable") };
        let mut zeros = Array::zeros(TensorType::new(dtype, &self.shape)?)?;
        if let (DType::I8, Some(quantization)) = (dtype, &self.quantization) {
            zeros.bytes_mut()?.fill(quantization.zero_points()[0] as u8);
        }
        Ok(zeros)
    }

    /// The value of a tensor that nothing sets: its data, or no elements, for which a file stores no data.
    pub fn fixed_value(&self) -> Result<Option<Value>> {
        let is_empty = self.dtype.is_some() && self.shape.contains(&0);
        match &self.constant {
            None if is_empty => Ok(Some(self.initial_value()?.into())),
            constant => Ok(constant.clone()),
        }
    }
}

fn constant(file: &File, table: Table, ty: TensorType) -> Result<Option<Value>> {
    let span = file.data_span(table.get(tensor::BUFFER))?;
    let sparsity = table.table(tensor::SPARSITY)?;
    if sparsity.position() != 0 {
        return Ok(Some(sparse::densify(file, sparsity, file.contents.data(span)?.as_bytes(), ty)?.into()));
    }
    if span.is_empty() {
        return Ok(None);
    }
    let size = if ty.dtype() == DType::String { span.len() } else { ty.byte_len() };
    ensure!(size <= span.len(), "{ty} needs {size} bytes, but the file has {}", span.len());
    if let Some(bytes) = file.contents.large(&span).filter(|_| ty.byte_len() == span.len()) {
        let evaluate = |op: &Op, inputs: &[&Array]| match op {
            Op::Reinterpret(ty) => typed(inputs[0].buffer(), ty),
            _ => unreachable!("only the op below is evaluated"),
        };
        return Ok(Some(Value::Constant(Constant::derive(
            Op::Reinterpret(ty),
            std::slice::from_ref(bytes),
            evaluate,
        )?)));
    }
    let bytes = file.contents.data(span)?.slice(0..size)?;
    let array = typed(&bytes, &ty)?;
    // The data was copied to align it, or its table of strings was checked.
    if !array.buffer().shares_memory(&bytes) || ty.dtype() == DType::String {
        file.spend(size)?;
    }
    Ok(Some(array.into()))
}

fn typed(bytes: &Buffer, ty: &TensorType) -> Result<Array> {
    let data = bytes.reinterpret(ty.dtype())?;
    // The last byte of a packed tensor may have room to spare.
    Array::new(if ty.dtype().is_packed() { data.slice(0..ty.count())? } else { data }, ty.shape())
}
