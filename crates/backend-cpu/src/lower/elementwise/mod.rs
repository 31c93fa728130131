//! Elementwise ops. Each is a [`Step`] over equally long slices; a [`Chain`] broadcasts operands and runs steps.

#[macro_use]
mod step;

mod binary;
mod chain;
pub(crate) mod combined;
pub(crate) mod quantized;
mod unary;

pub(crate) use chain::{Chain, Link, Prepared};
pub(crate) use step::Step;

use bytemuck::cast_slice_mut;
use smallvec::SmallVec;
use tensorite_buffer::{CastMode, DType};
use tensorite_cpu::Isa;
use tensorite_graph::{Array, Binary, Op, Result, TensorType, Unary};
use tensorite_kernels::copy;
use tensorite_kernels::elementwise::map::view;

use super::convert::working_type;
use super::{GRAIN, in_parts, moving, no_kernel, width};
use crate::Kernel;

/// Whether a chain can apply `op` to a first operand of this type.
pub(crate) fn joins_chains(op: &Op, dtype: DType) -> bool {
    match op {
        Op::Unary(_) | Op::Binary(_) | Op::Select => dtype != DType::String,
        // A checked cast reports a position in the whole tensor.
        Op::Cast(to, mode) => to.size().is_some() && dtype.size().is_some() && *mode != CastMode::Checked,
        Op::Quantize(to, quantization) => quantized::has_loops(*to, quantization),
        Op::Dequantize(quantization) => quantized::has_loops(dtype, quantization),
        _ => false,
    }
}

/// The one step that applies `op` to values of `dtype`, if it has one for that type.
#[inline]
pub(crate) fn step(op: &Op, dtype: DType) -> Option<Step> {
    match op {
        Op::Unary(kind) => unary::step(*kind, dtype),
        Op::Binary(kind) => binary::step(*kind, dtype),
        Op::Select => Some(binary::select(width(dtype))),
        Op::Cast(to, mode) => Some(Step::Cast(dtype, *to, *mode)),
        Op::Quantize(to, quantization) => Some(quantized::quantize(*to, quantization, quantized::UNLIMITED)),
        Op::Dequantize(quantization) => Some(quantized::dequantize(dtype, quantization)),
        _ => None,
    }
}

impl Chain {
    /// Appends an op that [`joins_chains`], whose result has type `to`, widening its operands if need be.
    pub fn apply(&mut self, op: &Op, operands: &[Link], to: DType) -> Result<Link> {
        let from = operands[operands.len() - 1].dtype;
        if let Some(step) = step(op, from) {
            return Ok(self.push(step, operands, to));
        }
        let working = working_type(from);
        let step = step(op, working).ok_or_else(|| no_kernel(op.name(), from))?;
        let widen = |&operand: &Link| self.push(Step::Cast(from, working, CastMode::Default), &[operand], working);
        let operands: SmallVec<[Link; 2]> = operands.iter().map(widen).collect();
        let computed = match op {
            Op::Binary(Binary::Equal | Binary::NotEqual | Binary::Less | Binary::LessEqual) => DType::Bool,
            Op::Unary(Unary::IsNan | Unary::IsInf | Unary::IsFinite) => DType::Bool,
            _ if from.is_complex() && !to.is_complex() => DType::F64,
            _ => working,
        };
        let result = self.push(step, &operands, computed);
        let mode = if matches!(op, Op::Unary(Unary::Clamp(..))) { CastMode::Saturate } else { CastMode::Default };
        Ok(if computed == to { result } else { self.push(Step::Cast(computed, to, mode), &[result], to) })
    }
}

/// Scales or shifts many floats in one unbroken stream, with the number in a register.
fn with_number(op: &Op, inputs: &[&TensorType], isa: Isa) -> Option<Box<dyn Kernel>> {
    let &Op::Binary(kind @ (Binary::Add | Binary::Mul)) = op else { return None };
    let number = inputs.iter().position(|ty| ty.count() == 1 && ty.dtype() == DType::F32)?;
    Some(in_parts(moving(64), move |inputs, first, output, _| {
        let (value, floats) = (view::<f32>(inputs[number])[0], &inputs[1 - number][64 * first..][..output.len()]);
        let (scale, shift) = if kind == Binary::Mul { (value, -0.0) } else { (1.0, value) };
        combined::affine(scale, shift, quantized::UNLIMITED).run(isa, [floats, &[], &[]], output)
    }))
}

pub(super) fn lower(op: &Op, inputs: &[&TensorType], output: &TensorType, isa: Isa) -> Result<Box<dyn Kernel>> {
    if let Some(kernel) = with_number(op, inputs, isa) {
        return Ok(kernel);
    }
    let mut chain = Chain::new(output.count());
    let operands: SmallVec<[Link; 3]> =
        inputs.iter().enumerate().map(|(index, ty)| chain.operand(index, ty, output.shape())).collect();
    chain.apply(op, &operands, output.dtype())?;
    Ok(chain.prepare(isa).into_kernel())
}

/// Runs a small unary or binary op with nothing prepared or allocated. `None` if it needs a chain.
#[inline]
pub(crate) fn run_directly(
    op: &Op,
    inputs: &[&Array],
    count: usize,
    output: &mut [u8],
    isa: Isa,
) -> Option<Result<()>> {
    if !matches!(op, Op::Unary(_) | Op::Binary(_)) || count > GRAIN {
        return None;
    }
    let step = step(op, inputs[0].dtype())?;
    let mut operands = [inputs[0].bytes(), inputs[inputs.len() - 1].bytes(), &[]];
    let Some(short) = inputs.iter().position(|input| input.ty().count() != count) else {
        return Some(step.run(isa, operands, output));
    };
    if inputs[short].ty().count() != 1 {
        return None;
    }
    let mut repeated = [0u64; 32];
    let repeated = cast_slice_mut(&mut repeated).get_mut(..operands[1 - short].len())?;
    copy::fill(repeated, operands[short]);
    operands[short] = repeated;
    Some(step.run(isa, operands, output))
}
