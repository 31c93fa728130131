//! Which ops the shaders compute as the CPU would, edge values included.

use tensorite_buffer::DType::{self, Bool, F16, F32, I8, I32, U8};
use tensorite_buffer::{CastMode, Quantization};
use tensorite_graph::{Arithmetic, Binary, Graph, Node, Op, Reduce, Unary, Window};

use crate::GpuLimits;
use crate::lower::{groups, is_product};
use crate::operand::scalar;

/// The most terms of one result. Drivers stop a shader that loops for much longer.
const MOST_TERMS: usize = 1 << 21;

/// Why `node` stays on the CPU, if it does.
pub(crate) fn refusal(graph: &Graph, node: &Node, limits: GpuLimits) -> Option<String> {
    let (op, inputs) = (node.op()?, graph.types(node.inputs()));
    let (name, dtype) = (op.name(), inputs[0].dtype());
    let refuse = |reason: &str| Some(format!("{name}: {reason}"));
    if inputs.iter().any(|ty| ty.count() == 0) || node.ty.count() == 0 {
        return refuse("a tensor is empty");
    }
    if !is_held(node.ty.dtype()) || !has_shader(graph, node, op, dtype) {
        return refuse(&format!("no shader computes it from {dtype} to {}", node.ty.dtype()));
    }
    // Bytes are widened between kernels, and a product's columns are padded to whole vectors.
    let is_padded = is_product(op) && !(node.ty.shape().last()? / groups(op, &inputs)).is_multiple_of(4);
    let bytes = |&id: &usize| match &graph.nodes[id] {
        input if input.constant().is_some() => input.ty.byte_len(),
        input => input.ty.count().saturating_mul(4),
    };
    let result = node.ty.count().saturating_mul(if is_padded { 16 } else { 4 });
    if node.inputs().iter().map(bytes).chain([result]).any(|bytes| bytes > limits.tensor_bytes) {
        return refuse(&format!("a tensor is past the adapter's limit of {} bytes", limits.tensor_bytes));
    }
    let terms = match op {
        Op::Reduce(..) => inputs[0].count() / node.ty.count(),
        Op::Softmax { .. } => *node.ty.shape().last()?,
        Op::Pool { window, .. } | Op::Col2Im { window, .. } => window.size[0].saturating_mul(window.size[1]),
        _ => (op.multiply_adds(&inputs, &node.ty) / node.ty.count() as u64).min(u32::MAX.into()) as usize,
    };
    let item = match op {
        Op::Conv(conv) if matches!(conv.arithmetic, Arithmetic::Dynamic { .. }) => {
            inputs[0].count() / inputs[0].shape()[0]
        }
        _ => 0,
    };
    (terms.max(item) > MOST_TERMS).then(|| format!("{name}: a result has over {MOST_TERMS} terms"))
}

/// Whether kernels can write this type.
fn is_held(dtype: DType) -> bool {
    matches!(dtype, F32 | I32 | I8 | U8 | Bool)
}

/// Whether it is per tensor, and so a pair of parameters.
pub(crate) fn is_simple(quantization: &Quantization) -> bool {
    matches!((quantization.scales(), quantization.zero_points()), ([scale], [-255..=255]) if scale.is_normal())
}

/// Positions in a larger one could overflow 32 bits.
fn is_modest(Window { size, stride, dilation, padding }: &Window) -> bool {
    [size, stride, dilation, &padding[0], &padding[1]].into_iter().flatten().all(|&n| n < 1 << 15)
}

fn has_shader(graph: &Graph, node: &Node, op: &Op, dtype: DType) -> bool {
    use {Binary::*, Unary::*};
    let is_byte = |dtype| matches!(dtype, I8 | U8);
    match op {
        Op::Cast(F32, _) if dtype == F16 => true,
        _ if !is_held(dtype) => false,
        Op::Unary(Not) => dtype != F32 && !is_byte(dtype),
        Op::Unary(Abs | Neg | Square) => matches!(dtype, F32 | I32),
        // WGSL bounds the error of its trigonometry only near zero.
        Op::Unary(Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Asinh | Acosh | Atanh | Real | Imag) => false,
        Op::Unary(_) => dtype == F32,
        Op::Binary(Max | Min | Equal | NotEqual | Less | LessEqual | And | Or | Xor) => true,
        Op::Binary(Add | Sub | Mul) => matches!(dtype, F32 | I32),
        Op::Binary(Div | SquaredDifference | Prelu) => dtype == F32,
        Op::Binary(Pow) => {
            let exponent = scalar(graph, node.inputs()[1]).map(f32::from_bits);
            dtype == F32 && matches!(exponent, Some(2.0 | 3.0))
        }
        Op::Cast(to, mode) => matches!(to, F32 | Bool) || *mode == CastMode::Default,
        Op::Quantize(to, quantization) => is_byte(*to) && is_simple(quantization),
        Op::Dequantize(quantization) => is_byte(dtype) && is_simple(quantization),
        Op::Reinterpret(to) => to.dtype() == dtype,
        Op::Select | Op::Strided(_) | Op::Concat { .. } | Op::Pad(_) | Op::UpdateSlice => true,
        Op::Gather { .. } | Op::Resize { .. } | Op::Reduce(Reduce::Max | Reduce::Min, _) => true,
        Op::Reduce(Reduce::Sum, _) => matches!(dtype, F32 | I32),
        Op::Reduce(..) | Op::Softmax { .. } | Op::MatMul { .. } | Op::Int4MatMul => dtype == F32,
        Op::Conv(conv) => {
            let has_one_zero = match &conv.arithmetic {
                Arithmetic::Quantized { weights, .. } => {
                    weights.zero_points().windows(2).all(|pair| pair[0] == pair[1])
                }
                _ => true,
            };
            has_one_zero && is_modest(&conv.window)
        }
        Op::Pool { window, .. } | Op::Col2Im { window, .. } => is_modest(window),
        _ => false,
    }
}
