//! Kernels against naive references, at every level and on several numbers of threads.

mod eager;
mod elementwise;
#[allow(unsafe_code)]
#[path = "../../../../kernels/tests/it/guarded.rs"]
mod guarded;
mod layout;
mod math;
mod reduce;

use fastrand::Rng;
use tensorite_buffer::{Buffer, DType};
use tensorite_cpu::{Isa, Pool};
use tensorite_graph::{Array, Op, Result, TensorType, infer};

use self::guarded::Guarded;
use super::lower;
use crate::{Context, Kernel};

const INTEGERS: [DType; 8] = {
    use DType::*;
    [I8, U8, I16, U16, I32, U32, I64, U64]
};
const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// Runs a kernel over dirty memory that ends at a guard page, alone and on three threads, which must agree in every bit.
pub fn run_kernel(kernel: &dyn Kernel, inputs: &[&Array], ty: &TensorType) -> Result<Array> {
    static THREE: Pool = Pool::with_exactly(3);
    let copies: Vec<_> = inputs.iter().map(|input| Guarded::copy_of(input.bytes())).collect();
    let bytes: Vec<_> = copies.iter().map(|copy| &copy[..]).collect();
    let [alone, shared] = [(Pool::serial(), 0xa5), (&THREE, 0xff)].map(|(pool, dirt)| {
        let mut output = Array::zeros(ty.clone())?;
        let [scratch, target] =
            &mut [kernel.scratch_bytes(pool.threads()).next_multiple_of(64), ty.byte_len()].map(Guarded::dirty);
        scratch.fill(dirt);
        target.fill(dirt);
        if kernel.updates() {
            target.copy_from_slice(bytes[0]);
        }
        kernel.run(Context { pool, scratch }, &bytes, target)?;
        output.bytes_mut()?.copy_from_slice(target);
        Ok(output)
    });
    assert!(alone.as_ref().map(bits) == shared.as_ref().map(bits), "threads changed the result");
    alone
}

/// WebAssembly leaves a NaN's bits open, and they change when the engine recompiles a hot function.
fn bits(array: &Array) -> Vec<u8> {
    if cfg!(target_family = "wasm") && FLOATS.contains(&array.dtype()) {
        numbers(array).into_iter().flat_map(|x| if x.is_nan() { f64::NAN } else { x }.to_le_bytes()).collect()
    } else {
        array.bytes().to_vec()
    }
}

fn run_on(isa: Isa, op: &Op, inputs: &[&Array]) -> Result<Array> {
    let ty = infer(op, &inputs.iter().map(|input| input.ty()).collect::<Vec<_>>())?;
    if ty.count() == 0 {
        return Array::zeros(ty);
    }
    let operands: Vec<_> = inputs.iter().map(|input| input.ty()).collect();
    run_kernel(&*lower(op, &operands, &ty, isa)?, inputs, &ty)
}

/// Checks the result at each level against numbers, to within `tolerance` times one plus their size.
#[track_caller]
fn check(op: &Op, inputs: &[&Array], expected: &[f64], tolerance: f64) {
    let types: Vec<_> = inputs.iter().map(|input| input.ty().to_string()).collect();
    for isa in Isa::available() {
        let found = numbers(&run_on(isa, op, inputs).unwrap());
        assert_eq!(found.len(), expected.len(), "{op:?} of {types:?}");
        for (index, (&found, &wanted)) in found.iter().zip(expected).enumerate() {
            let close = wanted.is_finite() && (found - wanted).abs() <= tolerance * (1.0 + wanted.abs());
            let agree = close || found == wanted || (found.is_nan() && wanted.is_nan());
            assert!(agree, "{op:?} of {types:?} on {isa}: element {index} is {found}, not {wanted}");
        }
    }
}

fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::BF16 => 8e-3,
        DType::F16 => 1e-3,
        DType::F32 | DType::C64 => 2e-6,
        DType::F64 | DType::C128 => 1e-13,
        _ => 0.0,
    }
}

pub fn array(dtype: DType, values: &[f64], shape: &[usize]) -> Array {
    Array::new(Buffer::from_slice(dtype, values).unwrap(), shape).unwrap()
}

pub fn numbers(array: &Array) -> Vec<f64> {
    array.buffer().to_vec().unwrap()
}

/// Numbers between `-reach` and `reach`, as far as the type holds them.
pub fn random(rng: &mut Rng, dtype: DType, shape: &[usize], reach: f64) -> Array {
    let low = if dtype.is_signed() { -reach } else { 0.0 };
    let draw = |_| if dtype == DType::Bool { f64::from(rng.u8(..2)) } else { low + rng.f64() * (reach - low) };
    array(dtype, &(0..shape.iter().product()).map(draw).collect::<Vec<_>>(), shape)
}

/// Up to four axes, now and then a long one, with at most a few thousand elements.
fn random_shape(rng: &mut Rng) -> Vec<usize> {
    loop {
        let shape: Vec<_> = (0..rng.usize(1..5)).map(|_| [1, 1, 2, 3, 4, 5, 8, 17, 24, 70][rng.usize(..10)]).collect();
        if shape.iter().product::<usize>() < 3000 {
            return shape;
        }
    }
}

/// The indices of every element, in order.
fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = shape.to_vec();
        for slot in index.iter_mut().rev() {
            (*slot, flat) = (flat % *slot, flat / *slot);
        }
        index
    })
}

/// The flat position of an index, which is broadcast to the shape.
fn position(shape: &[usize], index: &[usize]) -> usize {
    shape.iter().zip(&index[index.len() - shape.len()..]).fold(0, |flat, (size, index)| flat * size + index % size)
}
