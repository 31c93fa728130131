//! Names and costs of ops, for errors and profiles.

use crate::{Op, Reduce, TensorType};

impl Op {
    /// A short name that tells kinds of one family apart, such as `Tanh` or `ReduceMean`.
    pub fn name(&self) -> &'static str {
        match self {
            Op::Unary(kind) => kind.into(),
            Op::Binary(kind) => kind.into(),
            Op::Select => "Select",
            Op::Cast(..) => "Cast",
            Op::Quantize(..) => "Quantize",
            Op::Dequantize(_) => "Dequantize",
            Op::Reinterpret(_) => "Reshape",
            Op::Strided(_) => "Strided",
            Op::Concat { .. } => "Concat",
            Op::Pad(_) => "Pad",
            Op::Reduce(Reduce::Sum, _) => "ReduceSum",
            Op::Reduce(Reduce::Mean, _) => "ReduceMean",
            Op::Reduce(Reduce::Product, _) => "ReduceProduct",
            Op::Reduce(Reduce::Max, _) => "ReduceMax",
            Op::Reduce(Reduce::Min, _) => "ReduceMin",
            Op::ArgReduce { largest: true, .. } => "ArgMax",
            Op::ArgReduce { largest: false, .. } => "ArgMin",
            Op::ArgSort { .. } => "ArgSort",
            Op::Sort { .. } => "Sort",
            Op::Scan { .. } => "Scan",
            Op::Softmax { log: false } => "Softmax",
            Op::Softmax { log: true } => "LogSoftmax",
            Op::Gather { .. } => "Gather",
            Op::GatherNd => "GatherNd",
            Op::ScatterNd(_) => "ScatterNd",
            Op::UpdateSlice => "UpdateSlice",
            Op::MatMul { .. } => "MatMul",
            Op::Int4MatMul => "Int4MatMul",
            Op::Conv(_) => "Conv",
            Op::Pool { average: true, .. } => "AveragePool",
            Op::Pool { average: false, .. } => "MaxPool",
            Op::Col2Im { .. } => "Col2Im",
            Op::Resize { bilinear: true, .. } => "ResizeBilinear",
            Op::Resize { bilinear: false, .. } => "ResizeNearest",
            Op::Fft { .. } => "Fft",
            Op::Routine(_) => "Routine",
        }
    }

    /// The multiply-adds of a convolution or matrix product whose types inference accepted; 0 for other ops.
    pub fn multiply_adds(&self, inputs: &[&TensorType], output: &TensorType) -> u64 {
        let per_output = match (self, inputs) {
            (Op::Conv(_) | Op::Int4MatMul, [_, weights, ..]) => weights.shape().iter().skip(1).product(),
            (Op::MatMul { transpose_a, .. }, [a, _]) => {
                a.shape().iter().rev().nth(usize::from(*transpose_a)).copied().unwrap_or(0)
            }
            _ => 0,
        };
        (output.count() as u64).saturating_mul(per_output as u64)
    }
}
