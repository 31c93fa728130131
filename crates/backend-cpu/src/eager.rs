//! Runs one op at once. Eager tensors, constant folding and the dynamic parts of models all come here.

use std::cell::{RefCell, RefMut};
use std::collections::HashMap;

use smallvec::SmallVec;
use tensorite_buffer::{Buffer, Charge, DType};
use tensorite_cpu::{Isa, Pool};
use tensorite_graph::{Array, Builder, Error, ErrorKind, Op, Result, State, TensorType, Value, infer};

use crate::lower::{elementwise, lower};
use crate::{Context, Kernel};

/// The most working memory that a thread keeps for its next op.
const KEPT_SCRATCH: usize = 1 << 20;
/// How many kernels a thread keeps, and the most elements of their tensors. Larger ops take longer to run than to lower.
const KEPT_KERNELS: usize = 16;
const SMALL: usize = 4096;

thread_local! {
    static WORKBENCH: RefCell<Workbench> = const { RefCell::new(Workbench::new()) };
}

/// What one op leaves for the next on the same thread.
struct Workbench {
    /// Not a buffer, which would count as the memory of a live tensor.
    scratch: Vec<u8>,
    /// The latest last.
    recent: Vec<Lowered>,
}

struct Lowered {
    op: Op,
    inputs: SmallVec<[TensorType; 2]>,
    kernel: Box<dyn Kernel>,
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
    let mut output = Array::for_overwrite(ty)?;
    match elementwise::run_directly(op, inputs, count, output.bytes_mut()?, Isa::current()) {
        Some(outcome) => outcome?,
        None => on_workbench(|workbench| workbench.run(op, inputs, &mut output, pool))?,
    }
    Ok(output)
}

/// Runs a kernel that the caller keeps.
pub(crate) fn run_prepared(kernel: &dyn Kernel, inputs: &[&Array], output: &mut Array, pool: &Pool) -> Result<()> {
    on_workbench(|workbench| run_kernel(kernel, inputs, output, pool, &mut workbench.scratch))
}

fn on_workbench(mut run: impl FnMut(&mut Workbench) -> Result<()>) -> Result<()> {
    // The thread's own is busy while a routine evaluates ops, and gone while the thread exits.
    let kept = WORKBENCH.try_with(|kept| kept.try_borrow_mut().ok().map(|mut kept| run(&mut kept)));
    kept.ok().flatten().unwrap_or_else(|| run(&mut Workbench::new()))
}

impl Workbench {
    const fn new() -> Workbench {
        Workbench { scratch: Vec::new(), recent: Vec::new() }
    }

    fn run(&mut self, op: &Op, inputs: &[&Array], output: &mut Array, pool: &Pool) -> Result<()> {
        let types = || inputs.iter().map(|input| input.ty());
        if let Some(found) = self.recent.iter().rfind(|kept| kept.op == *op && kept.inputs.iter().eq(types())) {
            return run_kernel(&*found.kernel, inputs, output, pool, &mut self.scratch);
        }
        let operands: SmallVec<[_; 4]> = types().collect();
        let kernel = lower(op, &operands, output.ty(), Isa::current())?;
        run_kernel(&*kernel, inputs, output, pool, &mut self.scratch)?;
        // A routine may own much, and must not outlive its model.
        if types().chain([output.ty()]).all(|ty| ty.count() <= SMALL) && !matches!(op, Op::Routine(_)) {
            if self.recent.len() == KEPT_KERNELS {
                self.recent.drain(..KEPT_KERNELS / 2);
            }
            self.recent.push(Lowered { op: op.clone(), inputs: types().cloned().collect(), kernel });
        }
        Ok(())
    }
}

/// Lends at least so many aligned bytes of working memory.
pub(crate) fn with_scratch(needed: usize, mut run: impl FnMut(&mut [u8]) -> Result<()>) -> Result<()> {
    on_workbench(|workbench| run(scratch(needed, &mut workbench.scratch, &mut None)?))
}

#[inline]
fn scratch<'a>(needed: usize, kept: &'a mut Vec<u8>, large: &'a mut Option<Buffer>) -> Result<&'a mut [u8]> {
    if needed > KEPT_SCRATCH {
        let buffer = Buffer::for_overwrite(DType::U8, needed).map_err(|error| Error::new(ErrorKind::Limit, error))?;
        return Ok(large.insert(buffer).as_bytes_mut()?);
    }
    kept.resize(kept.len().max(needed + 64), 0);
    let padding = kept.as_ptr().addr().wrapping_neg() % 64;
    Ok(&mut kept[padding..])
}

fn run_kernel(
    kernel: &dyn Kernel,
    inputs: &[&Array],
    output: &mut Array,
    pool: &Pool,
    kept: &mut Vec<u8>,
) -> Result<()> {
    let mut large = None;
    let scratch = scratch(kernel.scratch_bytes(pool.threads()), kept, &mut large)?;
    let (context, output) = (Context { pool, scratch }, output.bytes_mut()?);
    if kernel.updates() {
        output.copy_from_slice(inputs[0].bytes());
    }
    match inputs {
        [a] => kernel.run(context, &[a.bytes()], output),
        [a, b] => kernel.run(context, &[a.bytes(), b.bytes()], output),
        _ => kernel.run(context, &inputs.iter().map(|input| input.bytes()).collect::<SmallVec<[_; 4]>>(), output),
    }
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
        Op::Strided(pattern) if pattern.is_contiguous() => {
            inputs[0].buffer().slice(pattern.offset..pattern.offset + ty.count())?
        }
        _ => return Ok(None),
    }))
}

/// Numbers the distinct strings, runs the op on those numbers, and turns a result of numbers back into strings.
fn on_strings(op: &Op, inputs: &[&Array], ty: &TensorType, pool: &Pool) -> Result<Array> {
    if let Op::Routine(_) = op {
        return Err(Error::unsupported("a routine cannot take or give strings"));
    }
    // Each string has a number, and an entry in a map and a list that are growing.
    let _charge = Charge::new(inputs.iter().map(|input| input.ty().count()).fold(0, usize::saturating_add), 128)?;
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

/// Computes an op on a model's constants, on the thread that plans.
pub(crate) fn evaluate_constant(op: &Op, inputs: &[&Array]) -> Result<Array> {
    evaluate(op, inputs, Pool::serial())
}
