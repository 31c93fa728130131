//! Runs one op at once. Eager tensors, constant folding and the dynamic parts of models all come here.

use std::cell::{Cell, RefMut};
use std::collections::HashMap;

use smallvec::SmallVec;
use tensorite_buffer::{Buffer, DType};
use tensorite_cpu::{Isa, Pool};
use tensorite_graph::{Array, Builder, Error, ErrorKind, Op, Result, State, Strided, TensorType, Value, infer};

use crate::Context;
use crate::lower::{Operand, elementwise, lower};

/// The most working memory that a thread keeps for its next op.
const KEPT_SCRATCH: usize = 1 << 20;

thread_local! {
    static SCRATCH: Cell<Option<Buffer>> = const { Cell::new(None) };
}

/// Checks an op and gives its result, which may share memory with an operand.
pub fn evaluate(op: &Op, inputs: &[&Array], pool: &Pool) -> Result<Array> {
    let ty = match inputs {
        [a] => infer(op, &[a.ty()]),
        [a, b] => infer(op, &[a.ty(), b.ty()]),
        _ => infer(op, &inputs.iter().map(|input| input.ty()).collect::<SmallVec<[_; 4]>>()),
    }?;
    let count = ty.count();
    if count == 0 {
        return Array::zeros(ty);
    }
    if let Some(buffer) = shared(op, inputs, &ty)? {
        return Array::new(buffer, ty.shape());
    }
    if inputs.iter().any(|input| input.dtype() == DType::String) || ty.dtype() == DType::String {
        return on_strings(op, inputs, &ty, pool);
    }
    let isa = Isa::current();
    let mut output = Array::for_overwrite(ty)?;
    let outcome = match elementwise::run_directly(op, inputs, count, output.bytes_mut()?, isa) {
        Some(outcome) => outcome,
        None => run_kernel(op, inputs, &mut output, pool, isa),
    };
    outcome.map(|()| output)
}

/// The result of an op that changes no byte.
#[inline]
fn shared(op: &Op, inputs: &[&Array], ty: &TensorType) -> Result<Option<Buffer>> {
    Ok(Some(match op {
        Op::Cast(..) | Op::Reinterpret(_) | Op::Concat { .. }
            if inputs.len() == 1 && inputs[0].dtype() == ty.dtype() =>
        {
            inputs[0].buffer().clone()
        }
        // A packed type may leave part of its last byte unused.
        Op::Reinterpret(_) => inputs[0].buffer().reinterpret(ty.dtype())?.slice(0..ty.count())?,
        Op::Strided(pattern) if is_contiguous(pattern) => {
            inputs[0].buffer().slice(pattern.offset..pattern.offset + ty.count())?
        }
        _ => return Ok(None),
    }))
}

fn is_contiguous(Strided { shape, strides, .. }: &Strided) -> bool {
    let dense =
        |span: usize, (&size, &stride): (&usize, &isize)| (size == 1 || stride == span as isize).then(|| span * size);
    shape.iter().zip(strides).rev().try_fold(1, dense).is_some()
}

fn run_kernel(op: &Op, inputs: &[&Array], output: &mut Array, pool: &Pool, isa: Isa) -> Result<()> {
    let operands: SmallVec<[_; 4]> = inputs.iter().map(|input| Operand { ty: input.ty(), constant: None }).collect();
    let kernel = lower(op, &operands, output.ty(), isa)?;
    let bytes: SmallVec<[&[u8]; 4]> = inputs.iter().map(|input| input.bytes()).collect();
    let needed = kernel.scratch_bytes(pool.threads());
    let mut scratch = match SCRATCH.try_with(Cell::take).ok().flatten() {
        Some(kept) if kept.len() >= needed => kept,
        _ => Buffer::for_overwrite(DType::U8, needed).map_err(|error| Error::new(ErrorKind::Limit, error))?,
    };
    let outcome = kernel.run(Context { pool, scratch: scratch.as_bytes_mut()? }, &bytes, output.bytes_mut()?);
    if scratch.len() <= KEPT_SCRATCH {
        // This fails only while the thread exits.
        _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
    }
    outcome
}

/// Numbers the distinct strings, runs the op on those numbers, and turns a result of numbers back into strings.
fn on_strings(op: &Op, inputs: &[&Array], ty: &TensorType, pool: &Pool) -> Result<Array> {
    if let Op::Routine(_) = op {
        return Err(Error::unsupported("a routine cannot take or give strings"));
    }
    let (mut numbers, mut strings) = (HashMap::new(), Vec::new());
    let mut numbered = Vec::with_capacity(inputs.len());
    for &input in inputs {
        let Ok(texts) = input.buffer().strings() else {
            numbered.push(input.clone());
            continue;
        };
        let number = |text| {
            *numbers.entry(text).or_insert_with(|| {
                strings.push(text);
                strings.len() as u64 - 1
            })
        };
        numbered.push(Array::from_vec(texts.map(number).collect(), input.shape())?);
    }
    let result = evaluate(op, &numbered.iter().collect::<Vec<_>>(), pool)?;
    if ty.dtype() != DType::String {
        return Ok(result);
    }
    let picked = result.buffer().as_slice::<u64>()?.iter().map(|&number| strings[number as usize]);
    Array::new(Buffer::from_strings(picked)?, ty.shape())
}

/// The builder of eager tensors: it runs each op at once, on the global pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Eager;

impl Builder for Eager {
    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Value> {
        let pool = Pool::global();
        let result = match inputs {
            [a] => evaluate(&op, &[a.array()?], pool),
            [a, b] => evaluate(&op, &[a.array()?, b.array()?], pool),
            _ => evaluate(&op, &inputs.iter().map(|input| input.array()).collect::<Result<SmallVec<[_; 4]>>>()?, pool),
        };
        result.map(Value::Known)
    }

    fn call(&self, _function: usize, _inputs: &[Value]) -> Result<Vec<Value>> {
        Err(Error::unsupported("only a model has functions to call"))
    }

    fn state(&self) -> Result<RefMut<'_, State>> {
        Err(Error::unsupported("only a model keeps state between runs"))
    }
}
