//! Shape and type inference. It is also the verifier: kernels assume whatever it accepts.

mod elementwise;
mod layout;
mod reduce;
#[cfg(test)]
mod tests;
mod window;

pub use elementwise::broadcast_shapes;

use tensorite_buffer::DType;

use crate::{Error, Op, Result, TensorType, ensure};

/// Checks an op's attributes and operands, and gives the type of its result.
pub fn infer(op: &Op, inputs: &[&TensorType]) -> Result<TensorType> {
    if !matches!(op, Op::Cast(..) | Op::Dequantize(_) | Op::Int4MatMul | Op::Reinterpret(_) | Op::Routine(_)) {
        for input in inputs {
            ensure!(!input.dtype().is_packed(), "{} cannot read packed {}; cast it first", op.name(), input.dtype());
        }
    }
    result_type(op, inputs).map_err(|error| if matches!(op, Op::Routine(_)) { error } else { error.within(op.name()) })
}

#[inline]
fn result_type(op: &Op, inputs: &[&TensorType]) -> Result<TensorType> {
    match op {
        Op::Unary(kind) => elementwise::unary(*kind, exactly(inputs)?),
        Op::Binary(kind) => elementwise::binary(*kind, exactly(inputs)?),
        Op::Select => elementwise::select(exactly(inputs)?),
        Op::Cast(dtype, _) => elementwise::cast(*dtype, exactly(inputs)?),
        Op::Quantize(dtype, quantization) => elementwise::quantize(*dtype, quantization, exactly(inputs)?),
        Op::Dequantize(quantization) => elementwise::dequantize(quantization, exactly(inputs)?),
        Op::Reinterpret(ty) => layout::reinterpret(ty, exactly(inputs)?),
        Op::Strided(pattern) => layout::strided(pattern, exactly(inputs)?),
        Op::Concat { axis } => layout::concat(*axis, inputs),
        Op::Pad(amounts) => layout::pad(amounts, exactly(inputs)?),
        Op::Gather { axis, batch_dims } => layout::gather(*axis, *batch_dims, exactly(inputs)?),
        Op::GatherNd => layout::gather_nd(exactly(inputs)?),
        Op::ScatterNd(combine) => layout::scatter_nd(*combine, exactly(inputs)?),
        Op::UpdateSlice => layout::update_slice(exactly(inputs)?),
        Op::Reduce(kind, axes) => reduce::reduce(*kind, axes, exactly(inputs)?),
        Op::ArgReduce { axis, .. } => reduce::arg_reduce(*axis, exactly(inputs)?),
        Op::ArgSort { count, .. } => reduce::arg_sort(*count, exactly(inputs)?),
        Op::Scan { kind, axis, .. } => reduce::scan(*kind, *axis, exactly(inputs)?),
        Op::Sort { .. } => reduce::along_last_axis(ORDERED, exactly(inputs)?),
        Op::Softmax { .. } => reduce::along_last_axis(FLOAT, exactly(inputs)?),
        Op::Fft { .. } => reduce::along_last_axis(COMPLEX, exactly(inputs)?),
        Op::MatMul { transpose_a, transpose_b } => reduce::mat_mul([*transpose_a, *transpose_b], exactly(inputs)?),
        Op::Int4MatMul => reduce::int4_mat_mul(exactly(inputs)?),
        Op::Conv(conv) => window::conv(conv, inputs),
        Op::Pool { window, .. } => window::pool(window, exactly(inputs)?),
        Op::Col2Im { window, size } => window::col2im(window, *size, exactly(inputs)?),
        Op::Resize { bilinear, size, .. } => window::resize(*bilinear, *size, exactly(inputs)?),
        Op::Routine(routine) => routine.output(inputs),
    }
}

#[inline]
fn exactly<'a, const N: usize>(inputs: &[&'a TensorType]) -> Result<[&'a TensorType; N]> {
    inputs.try_into().map_err(|_| Error::invalid(format_args!("expected {N} operands, but got {}", inputs.len())))
}

/// A set of families of element types.
type Families = u8;

const BOOL: Families = 1;
const INTEGER: Families = 2;
const FLOAT: Families = 4;
const COMPLEX: Families = 8;
const STRING: Families = 16;
const REAL: Families = INTEGER | FLOAT;
const NUMBER: Families = REAL | COMPLEX;
const ORDERED: Families = BOOL | REAL;

#[inline]
fn family(dtype: DType) -> Families {
    match dtype {
        DType::Bool => BOOL,
        DType::String => STRING,
        _ if dtype.is_complex() => COMPLEX,
        _ if dtype.is_float() => FLOAT,
        _ => INTEGER,
    }
}

#[inline]
fn require(ty: &TensorType, families: Families) -> Result<()> {
    if family(ty.dtype()) & families != 0 { Ok(()) } else { Err(wrong_family(ty, families)) }
}

#[cold]
fn wrong_family(ty: &TensorType, families: Families) -> Error {
    let names = [(BOOL, "bool"), (INTEGER, "integer"), (FLOAT, "float"), (COMPLEX, "complex"), (STRING, "string")];
    let wanted: Vec<_> = names.iter().filter(|(family, _)| family & families != 0).map(|(_, name)| *name).collect();
    Error::invalid(format_args!("expected {} elements, but got {ty}", wanted.join(" or ")))
}

#[inline]
fn same_dtype(a: &TensorType, b: &TensorType) -> Result<()> {
    ensure!(a.dtype() == b.dtype(), "the element types of {a} and {b} differ");
    Ok(())
}

fn has_axis(ty: &TensorType, axis: usize) -> Result<()> {
    ensure!(axis < ty.shape().len(), "{ty} has no axis {axis}");
    Ok(())
}
