//! The three number systems of layers with weights: float, integer, and float with integer weights (hybrid).

use tensorite_buffer::{DType, Quantization, afford};
use tensorite_graph::compose::Sliding;
use tensorite_graph::{Arithmetic, Builder, Op, Reduce, Result, Unary, Value, bail, ensure};

use super::elementwise::Activation;
use crate::invocation::Invocation;
use crate::quantization::unpack;
use crate::schema::fully_connected;

/// Whether operand `index` holds integer weights for a float first operand.
pub fn is_hybrid(c: &Invocation, index: usize) -> bool {
    c.input(0).dtype.is_some_and(DType::is_float) && c.has(index) && c[index].dtype().is_integer()
}

/// Operand `index` as bytes with its quantization, if that is whole or along `axis`, which becomes axis 0.
pub fn byte_weights(
    b: &dyn Builder,
    c: &Invocation,
    index: usize,
    axis: usize,
) -> Result<Option<(Value, Quantization)>> {
    let quantization = match &c.input(index).quantization {
        Some(_) if !c[index].dtype().is_integer() || c[index].dtype().bits() > 8 => return Ok(None),
        Some(whole) if whole.axis().is_none() => whole.clone(),
        Some(each) if each.axis() == Some(axis) => {
            Quantization::per_axis(each.scales().into(), each.zero_points().into(), 0)?
        }
        _ => return Ok(None),
    };
    if is_hybrid(c, index) && c[index].dtype() == DType::U8 {
        // The first hybrid models marked their symmetric signed weights as unsigned.
        let signed = b.emit(Op::Reinterpret(c[index].ty().with_dtype(DType::I8)), &[&c[index]])?;
        return Ok(Some((signed, Quantization::per_tensor(c.scale(index), 0))));
    }
    Ok(Some((unpack(b, &c[index])?, quantization)))
}

/// Operand `index` as real weights.
pub fn real_weights(b: &dyn Builder, c: &Invocation, index: usize) -> Result<Value> {
    match byte_weights(b, c, index, 0)? {
        Some((bytes, quantization)) => b.dequantize(&bytes, &quantization),
        None => c.real(b, index),
    }
}

/// Operand `index` as a real bias. An integer one counts in the products of `input_scale` and the weights' scales.
pub fn real_bias(
    b: &dyn Builder,
    c: &Invocation,
    index: usize,
    input_scale: f32,
    weights: usize,
) -> Result<Option<Value>> {
    if !c.has(index) || c[index].count() == 0 {
        return Ok(None);
    }
    match &c.input(weights).quantization {
        Some(quantization) if c[index].dtype().is_integer() => {
            let scales: Vec<f32> = quantization.scales().iter().map(|scale| scale * input_scale).collect();
            let count = scales.len();
            b.mul(&b.flatten(&b.cast(&c[index], DType::F32)?)?, &b.constant(scales, &[count])?).map(Some)
        }
        _ => c.real(b, index).map(Some),
    }
}

/// Rounds `x` as a hybrid layer does: to 8 bits that cover the range of each part along `axes`.
pub fn round_to_bytes(b: &dyn Builder, x: &Value, axes: &[i64], asymmetric: bool) -> Result<Value> {
    let step_of = |range: &Value, steps: f64| b.clamp(&b.mul_scalar(range, 1.0 / steps)?, 1e-30, f64::INFINITY);
    let levels = |x: &Value, step: &Value| b.unary(Unary::Round, &b.div(x, step)?);
    if !asymmetric {
        let step = step_of(&b.reduce(Reduce::Max, &b.abs(x)?, axes, true)?, 127.0)?;
        return b.mul(&levels(x, &step)?, &step);
    }
    let low = b.clamp(&b.reduce(Reduce::Min, x, axes, true)?, f64::NEG_INFINITY, 0.0)?;
    let step = step_of(&b.sub(&b.relu(&b.reduce(Reduce::Max, x, axes, true)?)?, &low)?, 255.0)?;
    b.mul(&b.minimum(&levels(x, &step)?, &b.add_scalar(&levels(&low, &step)?, 255.0)?)?, &step)
}

/// A layer whose operands are its input, its weights and perhaps a bias, as a convolution.
pub struct Layer<'a> {
    /// The axis of the stored weights that runs over output channels.
    pub channel_axis: usize,
    /// Lays the stored weights out as `[out, height, width, in / groups]`.
    pub arrange: &'a dyn Fn(&Value) -> Result<Value>,
    pub sliding: Sliding,
    pub activation: Activation,
}

impl Layer<'_> {
    /// Applies it to `x`, the first operand as NHWC, in the fastest arithmetic that its types allow.
    pub fn apply(&self, b: &dyn Builder, c: &Invocation, x: &Value) -> Result<Value> {
        let product = Product::new(b, c, x, [0, 2], self.channel_axis, self.activation)?;
        product.convolve(b, &(self.arrange)(&product.weights)?, self.sliding)
    }
}

/// A layer's operands in the fastest arithmetic that their types allow.
pub struct Product {
    x: Value,
    /// In their stored shape.
    pub weights: Value,
    bias: Option<Value>,
    arithmetic: Arithmetic,
    clamp: [f32; 2],
    /// What a clamp cannot do.
    rest: Activation,
}

impl Product {
    /// `x` is operand `input` as NHWC, and operand 1 is the weights.
    pub fn new(
        b: &dyn Builder,
        c: &Invocation,
        x: &Value,
        [input, bias]: [usize; 2],
        channel_axis: usize,
        activation: Activation,
    ) -> Result<Product> {
        let (clamp, rest) = match activation {
            Activation::Clamp(limits) => (limits, Activation::NONE),
            other => (Activation::UNLIMITED, other),
        };
        let bytes = byte_weights(b, c, 1, channel_axis)?;
        let (scaling, output) = (c.input(input).quantization.as_ref(), c.output(0).quantization.as_ref());
        let is_8_bit = matches!(x.dtype(), DType::I8 | DType::U8) && c.output(0).dtype == Some(x.dtype());
        if let (true, Some((bytes, weights)), Some(input), Some(output)) = (is_8_bit, &bytes, scaling, output)
            && rest == Activation::NONE
        {
            let arithmetic =
                Arithmetic::Quantized { input: input.clone(), weights: weights.clone(), output: output.clone() };
            let bias = c[bias].present().filter(|bias| bias.count() > 0).cloned();
            return Ok(Product { x: x.clone(), weights: bytes.clone(), bias, arithmetic, clamp, rest });
        }

        let hybrid = x.dtype().is_float() && c[1].dtype().is_integer();
        let x = match scaling {
            Some(quantization) if x.dtype().is_integer() => b.dequantize(x, quantization)?,
            _ => b.cast(x, DType::F32)?,
        };
        let bias = real_bias(b, c, bias, c.scale(input), 1)?;
        let (x, weights, arithmetic) = match bytes {
            Some((bytes, weights)) if hybrid && is_symmetric(&bytes, &weights) => {
                (x, bytes, Arithmetic::Dynamic { weights })
            }
            _ => {
                let x = if hybrid { round_to_bytes(b, &x, &[1, 2, 3], true)? } else { x };
                (x, b.cast(&c.real(b, 1)?, DType::F32)?, Arithmetic::Float)
            }
        };
        Ok(Product { x, weights, bias, arithmetic, clamp, rest })
    }

    /// `weights` are taken from this product's, as `[out, height, width, in / groups]`.
    pub fn convolve(&self, b: &dyn Builder, weights: &Value, sliding: Sliding) -> Result<Value> {
        let y = b.conv(&self.x, weights, self.bias.as_ref(), sliding, self.arithmetic.clone(), self.clamp)?;
        self.rest.apply(b, &y)
    }
}

/// A fully connected layer and its bias, if its weights have 4 bits and are best left that way.
pub fn int4_mat_mul(b: &dyn Builder, c: &Invocation, [rows, depth, out]: [usize; 3]) -> Result<Option<Value>> {
    let (DType::F32, DType::I4) = (c[0].dtype(), c[1].dtype()) else { return Ok(None) };
    let (scales, size) = match (&c.input(1).blocks, &c.input(1).quantization) {
        (Some(blocks), _) => match blocks.symmetric_runs(&c.node.tensors)? {
            Some((size, scales)) => (scales, size),
            None => return Ok(None),
        },
        // Bytes multiply faster, but few rows wait only for the weights to arrive.
        (None, Some(each)) if rows < 16 && each.axis() == Some(0) && is_centred(each) => {
            (b.constant(each.scales().to_vec(), &[each.scales().len()])?, depth)
        }
        _ => return Ok(None),
    };
    if !(size.is_multiple_of(8) && depth.is_multiple_of(size) && scales.count() == out * (depth / size)) {
        return Ok(None);
    }
    let scales = b.with_shape(&b.cast(&scales, DType::F32)?, &[out, depth / size])?;
    let product = b.emit(Op::Int4MatMul, &[&b.with_shape(&c[0], &[rows, depth])?, &c[1], &scales])?;
    match real_bias(b, c, 2, c.scale(0), 1)? {
        Some(bias) => b.add(&product, &b.with_shape(&bias, &[out])?).map(Some),
        None => Ok(Some(product)),
    }
}

/// A fully connected layer and its bias, if its input is rounded around zero.
///
/// Only blocks with a shape heed that option in LiteRT. A large layer is better left at 4 bits, with finer rounding.
pub fn symmetric_block_product(b: &dyn Builder, c: &Invocation, rows: usize, depth: usize) -> Result<Option<Value>> {
    let Some(blocks) = c.input(1).blocks.as_ref().filter(|blocks| blocks.has_shape) else { return Ok(None) };
    let is_large = c[1].count() >= 1 << 16 && c[1].dtype() == DType::I4;
    if !is_hybrid(c, 1)
        || c.options.get(fully_connected::ASYMMETRIC_QUANTIZE_INPUTS)
        || is_large && blocks.symmetric_runs(&c.node.tensors)?.is_some()
    {
        return Ok(None);
    }
    let x = round_to_bytes(b, &b.with_shape(&c.real(b, 0)?, &[rows, depth])?, &[1], false)?;
    b.fully_connected(&x, &c.real(b, 1)?, real_bias(b, c, 2, 1.0, 1)?.as_ref()).map(Some)
}

fn is_centred(quantization: &Quantization) -> bool {
    quantization.zero_points().iter().all(|&zero| zero == 0)
}

fn is_symmetric(bytes: &Value, quantization: &Quantization) -> bool {
    bytes.dtype() == DType::I8 && is_centred(quantization)
}

/// `[out, in]` matrices of a recurrent layer, stacked once for use at every step.
pub enum Matrix {
    Float(Value),
    /// Real weights, for inputs that are first rounded to 8 bits around zero.
    Symmetric(Value),
    /// `[out, 1, 1, in]` bytes, for inputs that are first quantized to their own range.
    Asymmetric(Value, Quantization),
}

impl Matrix {
    /// Stacks the operands at `indices`. `asymmetric` is the op's option for hybrid weights.
    pub fn stack(b: &dyn Builder, c: &Invocation, indices: &[usize], asymmetric: bool) -> Result<Matrix> {
        let hybrid = indices.iter().all(|&index| is_hybrid(c, index));
        if !(hybrid && asymmetric) {
            let parts = indices.iter().map(|&index| real_weights(b, c, index)).collect::<Result<Vec<_>>>()?;
            return b.concat(&parts, 0).map(if hybrid { Matrix::Symmetric } else { Matrix::Float });
        }
        let (mut parts, mut scales) = (Vec::new(), Vec::new());
        for &index in indices {
            let part = byte_weights(b, c, index, 0)?.filter(|(bytes, _)| bytes.rank() == 2 && bytes.count() > 0);
            let Some((bytes, quantization)) = part else { bail!("input {index} is not a matrix of bytes") };
            ensure!(is_symmetric(&bytes, &quantization), "the weights in input {index} must be symmetric");
            afford(scales.len() + bytes.shape()[0], 4 * size_of::<f32>())?;
            scales.extend(quantization.scales().iter().cycle().take(bytes.shape()[0]));
            parts.push(b.with_shape(&bytes, &[bytes.shape()[0], 1, 1, bytes.shape()[1]])?);
        }
        let zero_points = vec![0; scales.len()];
        Ok(Matrix::Asymmetric(b.concat(&parts, 0)?, Quantization::per_axis(scales, zero_points, 0)?))
    }

    /// The products with the last axis of `x`, plus `bias`.
    pub fn apply(&self, b: &dyn Builder, x: &Value, bias: Option<&Value>) -> Result<Value> {
        match self {
            Matrix::Float(weights) => b.fully_connected(x, weights, bias),
            Matrix::Symmetric(weights) => b.fully_connected(&round_to_bytes(b, x, &[-1], false)?, weights, bias),
            Matrix::Asymmetric(bytes, weights) => {
                let Some((&width, leading)) = x.shape().split_last() else { bail!("the input is a scalar") };
                let rows = b.with_shape(x, &[leading.iter().product(), 1, 1, width])?;
                let arithmetic = Arithmetic::Dynamic { weights: weights.clone() };
                let y = b.conv(&rows, bytes, bias, Sliding::default(), arithmetic, Activation::UNLIMITED)?;
                b.with_shape(&y, &[leading, &bytes.shape()[..1]].concat())
            }
        }
    }
}
