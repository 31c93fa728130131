//! Eager tensors: making them, lending their memory, and calling ops.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jni::objects::{JLongArray, JObjectArray, JString};
use jni::sys::jboolean;
use tensorite::{Quantization, Tensor};

use crate::arguments::{Decoder, entries, op_at};
use crate::boundary::{Handle, Result, dtype, longs, new_longs, sizes, text};
use crate::memory::{Allocation, strings};

pub struct Held {
    pub tensor: Tensor,
    /// Java can write to its memory, which therefore must neither move nor be shared with the result of an op.
    pub lent: bool,
}

pub fn hold(tensor: Tensor) -> Handle {
    Handle::new(Mutex::new(Held { tensor, lent: false }))
}

pub fn lock(handle: &Handle) -> Result<MutexGuard<'_, Held>> {
    Ok(handle.get::<Mutex<Held>>()?.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn tensor(handle: Handle) -> Result<Tensor> {
    Ok(lock(&handle)?.tensor.clone())
}

pub fn duplicate(tensor: &Tensor) -> Result<Tensor> {
    let copy = Tensor::from_buffer(tensor.buffer()?.duplicate()?, tensor.shape())?;
    Ok(copy.with_quantization(tensor.quantization().cloned())?)
}

/// What Java's `Layout` reads: type, address, scale, zero point and shape. As in TFLite, per-axis scales read as 0.
pub fn layout(kind: i32, address: usize, quantization: Option<&Quantization>, shape: &[usize]) -> Vec<i64> {
    let (scale, zero_point) = match quantization.map(|found| (found.scales(), found.zero_points())) {
        Some((&[scale], &[zero_point])) => (scale, zero_point),
        _ => (0.0, 0),
    };
    let head = [kind.into(), address as i64, scale.to_bits().into(), zero_point.into()];
    head.into_iter().chain(shape.iter().map(|&size| size as i64)).collect()
}

natives! {
    fn zeros(env, kind: i32, shape: JLongArray<'j>) -> Handle {
        let shape = sizes(env, &shape)?;
        Ok(hold(Tensor::zeros(&shape, dtype(kind)?)?))
    }

    fn range(_env, kind: i32, start: f64, stop: f64, step: f64) -> Handle {
        Ok(hold(Tensor::range(start, stop, step, dtype(kind)?)?))
    }

    fn random(env, normal: jboolean, shape: JLongArray<'j>, first: f64, second: f64, kind: i32, seed: i64) -> Handle {
        let draw = if normal == 0 { Tensor::random_uniform } else { Tensor::random_normal };
        Ok(hold(draw(&sizes(env, &shape)?, first, second, dtype(kind)?, seed as u64)?))
    }

    fn encodeStrings(env, values: JObjectArray<'j>, shape: JLongArray<'j>) -> Handle {
        Ok(hold(Tensor::from_buffer(strings(env, &values)?, &sizes(env, &shape)?)?))
    }

    fn quantize(_env, handle: Handle, kind: i32, scale: f32, zero_point: i32) -> Handle {
        Ok(hold(tensor(handle)?.quantize(dtype(kind)?, &Quantization::per_tensor(scale, zero_point))?))
    }

    fn tensorLayout(env, handle: Handle) -> JLongArray<'j> {
        let tensor = &lock(&handle)?.tensor;
        new_longs(env, &layout(tensor.dtype().tflite_type(), 0, tensor.quantization(), tensor.shape()))
    }

    fn tensorText(env, handle: Handle) -> JString<'j> {
        Ok(env.new_string(tensor(handle)?.to_string())?)
    }

    fn tensorBlock(_env, handle: Handle, lend: jboolean) -> Handle {
        let mut held = lock(&handle)?;
        if !held.lent && !held.tensor.buffer()?.is_unique() {
            held.tensor = duplicate(&held.tensor)?;
        }
        held.lent |= lend != 0;
        Ok(Allocation::of(held.tensor.buffer()?))
    }

    fn call(env, op: i32, receiver: Handle, arguments: JLongArray<'j>) -> JLongArray<'j> {
        let (mut decoder, words) = (Decoder::default(), longs(env, &arguments)?);
        let (receiver, arguments) = (decoder.tensor(receiver)?, decoder.arguments(env, entries(&words))?);
        let results = decoder.detach_all(op_at(op)?.call(&receiver, &arguments)?)?;
        new_longs(env, &results.into_iter().map(|result| hold(result).0).collect::<Vec<_>>())
    }

    fn einsum(env, equation: JString<'j>, operands: JLongArray<'j>) -> Handle {
        let mut decoder = Decoder::default();
        let operands = longs(env, &operands)?.into_iter().map(|word| decoder.tensor(Handle(word)));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let result = Tensor::einsum(&text(env, &equation)?, &operands.iter().collect::<Vec<_>>())?;
        Ok(hold(decoder.detach(result)?))
    }

    fn opNames(env) -> JObjectArray<'j> {
        crate::boundary::new_texts(env, &tensorite_dispatch::all().map(|op| op.name).collect::<Vec<_>>())
    }
}
