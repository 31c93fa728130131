//! Splits a layer into a bare product and the elementwise ops that finish it.
//!
//! A bare product has no bias and no limits. A quantized one gives `i32` sums of stored activations, as `i8`, times
//! centred weights. A tiled one pads each group's columns to whole vectors. A depthwise one has `[taps, out]` weights.

use tensorite_buffer::{CastMode, DType, Quantization};
use tensorite_graph::{Arithmetic, Binary, Conv, Op, Reduce, Result, Source, Strided, TensorType, Unary, ValueId};

use super::Lowering;
use crate::operand::{beneath, scalar};

const UNLIMITED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

pub(crate) fn is_product(op: &Op) -> bool {
    matches!(op, Op::Conv(_) | Op::MatMul { .. } | Op::Int4MatMul)
}

/// The groups of a convolution, and 1 for another product.
pub(crate) fn groups(op: &Op, inputs: &[&TensorType]) -> usize {
    match (op, inputs[1].shape()) {
        (Op::Conv(_), &[.., depth]) if inputs[1].shape().len() == 4 => inputs[0].shape()[3] / depth,
        _ => 1,
    }
}

/// Whether a bare product is depthwise.
pub(crate) fn is_depthwise(op: &Op, inputs: &[&TensorType]) -> bool {
    matches!(op, Op::Conv(_)) && inputs[1].shape().len() == 2
}

/// Whether a product with this result runs in tiles. With few rows, its threads share each sum instead.
pub(crate) fn is_tiled(op: &Op, inputs: &[&TensorType], result: &TensorType) -> bool {
    let leading = &result.shape()[..result.shape().len() - 1];
    let rows = if matches!(op, Op::Conv(_)) { leading.iter().product() } else { leading[leading.len() - 1] };
    !is_depthwise(op, inputs) && rows > 4 && op.multiply_adds(inputs, result) / result.count() as u64 <= 1 << 15
}

impl Lowering {
    pub(super) fn conv(&mut self, conv: &Conv, inputs: &[ValueId], ty: &TensorType) -> Result<ValueId> {
        let (x, weights, bias) = (inputs[0], inputs[1], inputs.get(2).copied());
        let sums = match &conv.arithmetic {
            Arithmetic::Float => self.float_conv(conv, x, weights, ty)?,
            Arithmetic::Dynamic { weights: quantization } => {
                let (rounded, levels) = (self.round_items(x)?, self.centre(weights, 0)?);
                let (sums, scales) =
                    (self.float_conv(conv, rounded, levels, ty)?, self.vector(quantization.scales().to_vec())?);
                self.binary(Binary::Mul, sums, scales)?
            }
            Arithmetic::Quantized { input, weights: quantization, output } => {
                let sums = self.integer_conv(conv, inputs, [input, quantization].map(|q| q.zero_points()[0]), ty)?;
                let [from, to] = [input, output].map(|quantization| quantization.scales()[0]);
                let scale = |own: &f32| Some(from * own / to).filter(|scale| scale.is_finite()).unwrap_or(0.0);
                let scales = self.vector(quantization.scales().iter().map(scale).collect())?;
                let scaled = self.binary(Binary::Mul, sums, scales)?;
                let [low, high] = conv.clamp.map(|limit| (limit / to).round());
                let limited = self.unary(Unary::Clamp(low.max(f32::MIN).min(high), high.min(f32::MAX)), scaled)?;
                return self.apply(
                    Op::Quantize(ty.dtype(), Quantization::per_tensor(1.0, output.zero_points()[0])),
                    &[limited],
                );
            }
        };
        let biased = bias.map_or(Ok(sums), |bias| self.binary(Binary::Add, sums, bias))?;
        if conv.clamp == UNLIMITED {
            Ok(biased)
        } else {
            self.unary(Unary::Clamp(conv.clamp[0], conv.clamp[1]), biased)
        }
    }

    fn has_one_input_a_group(&self, x: ValueId, weights: ValueId) -> bool {
        self.ty(weights).shape()[3] == 1 && self.ty(x).shape()[3] > 1
    }

    fn float_conv(&mut self, conv: &Conv, x: ValueId, mut weights: ValueId, ty: &TensorType) -> Result<ValueId> {
        let (mut window, mut x) = (conv.window, x);
        if let (Some(Op::Pad(amounts)), &[inner, fill]) = (self.graph.nodes[x].op(), self.graph.nodes[x].inputs())
            && let [[0, 0], down, across, [0, 0]] = amounts[..]
            && scalar(&self.graph, fill) == Some(0)
            && [down, across].as_flattened().iter().all(|&amount| amount < 1 << 15)
        {
            let wider = |axis: usize, more: [usize; 2]| [0, 1].map(|end| window.padding[axis][end] + more[end]);
            (window.padding, x) = ([wider(0, down), wider(1, across)], inner);
        }
        if self.has_one_input_a_group(x, weights) {
            let (channels, taps) = (ty.shape()[3], window.size[0] * window.size[1]);
            weights = self.strided(weights, &[(taps, 1), (channels, taps)])?;
        }
        let bare = Conv { window, arithmetic: Arithmetic::Float, clamp: UNLIMITED };
        self.product(Op::Conv(Box::new(bare)), &[x, weights], &ty.with_dtype(DType::F32))
    }

    /// The sums with their bias, as floats.
    fn integer_conv(&mut self, conv: &Conv, inputs: &[ValueId], zeros: [i32; 2], ty: &TensorType) -> Result<ValueId> {
        let (x, weights, bias) = (inputs[0], inputs[1], inputs.get(2).copied());
        let cast = |dtype| Op::Cast(dtype, CastMode::Default);
        if self.has_one_input_a_group(x, weights) {
            // So few products are exact in floats.
            let (x, weights) = (self.centre(x, zeros[0])?, self.centre(weights, zeros[1])?);
            let sums = self.float_conv(conv, x, weights, ty)?;
            let Some(bias) = bias else { return Ok(sums) };
            let bias = self.apply(cast(DType::F32), &[bias])?;
            return self.binary(Binary::Add, sums, bias);
        }
        let sums = self.product(Op::Conv(Box::new(conv.clone())), &[x, weights], &ty.with_dtype(DType::I32))?;
        // The bias takes out the input's zero point.
        let (wide, depth) = (self.apply(cast(DType::I32), &[weights])?, self.ty(weights).count() / ty.shape()[3]);
        let totals = self.apply(Op::Reduce(Reduce::Sum, [1, 2, 3].into_iter().collect()), &[wide])?;
        let centred = self.with_scalar(Binary::Sub, totals, zeros[1].wrapping_mul(depth as i32))?;
        let signed_zero = zeros[0] - if ty.dtype() == DType::U8 { 128 } else { 0 };
        let excess = self.with_scalar(Binary::Mul, centred, -signed_zero)?;
        let bias = bias.map_or(Ok(excess), |bias| self.binary(Binary::Add, excess, bias))?;
        let biased = self.binary(Binary::Add, sums, bias)?;
        self.apply(cast(DType::F32), &[biased])
    }

    /// Appends a bare product, and a slice of it if its columns are padded.
    pub(super) fn product(&mut self, op: Op, inputs: &[ValueId], ty: &TensorType) -> Result<ValueId> {
        let (types, mut shape) = (self.graph.types(inputs), ty.shape().to_vec());
        let (groups, last) = (groups(&op, &types), shape.len() - 1);
        let columns = shape[last] / groups;
        let pitch = if is_tiled(&op, &types, ty) { columns.next_multiple_of(4) } else { columns };
        drop(types);
        shape[last] = groups * pitch;
        let padded = self.graph.push(TensorType::new(ty.dtype(), &shape)?, Source::Op(op, inputs.into()), self.step);
        if pitch == columns {
            return Ok(padded);
        }
        let sliced = self.strided(padded, &[(ty.count() / columns, pitch), (columns, 1)])?;
        self.reshape(sliced, ty.shape())
    }

    /// `axes` are sizes with their strides.
    fn strided(&mut self, x: ValueId, axes: &[(usize, usize)]) -> Result<ValueId> {
        let (shape, strides) = axes.iter().map(|&(size, stride)| (size, stride as isize)).unzip();
        self.apply(Op::Strided(Strided { shape, strides, offset: 0 }), &[x])
    }

    /// Rounds each batch item to 256 levels of its own range, as the CPU does before a hybrid product.
    pub(super) fn round_items(&mut self, x: ValueId) -> Result<ValueId> {
        use Binary::*;
        let ty = self.ty(x);
        let (items, source) = (ty.shape()[0], beneath(&self.graph, x));
        if let Some(&rounded) = self.rounded.get(&(source, items)) {
            return self.reshape(rounded, ty.shape());
        }
        let rows = self.reshape(x, &[items, ty.count() / items])?;
        let (least, most) = (self.reduce_rows(Reduce::Min, rows)?, self.reduce_rows(Reduce::Max, rows)?);
        let (low, high) = (self.with_scalar(Min, least, 0f32)?, self.with_scalar(Max, most, 0f32)?);
        let (levels, one) = (self.vector(vec![255f32])?, self.vector(vec![1f32])?);
        let (range, has_range) = (self.binary(Sub, high, low)?, self.binary(Less, low, high)?);
        let factor = self.binary(Div, levels, range)?;
        let factor = self.apply(Op::Select, &[has_range, factor, one])?;
        let lowest = self.binary(Mul, low, factor)?;
        let lowest = self.unary(Unary::Round, lowest)?;
        let (highest, steps) = (self.binary(Add, lowest, levels)?, self.binary(Mul, rows, factor)?);
        let steps = self.binary(Max, steps, lowest)?;
        let steps = self.binary(Min, steps, highest)?;
        let steps = self.unary(Unary::Round, steps)?;
        let rounded = self.binary(Div, steps, factor)?;
        self.rounded.insert((source, items), rounded);
        self.reshape(rounded, ty.shape())
    }
}
