//! Eager tensors: making them, lending their memory, and calling ops.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jni::objects::{JLongArray, JObjectArray, JString};
use jni::sys::jboolean;
use tensorite::{Buffer, Quantization, Scalar, Tensor};
use tensorite_dispatch::{Arg, Output};

use crate::boundary::{Exception, Handle, Result, dtype, longs, new_longs, sizes, text};
use crate::memory::{Allocation, strings};

struct Held {
    tensor: Tensor,
    /// Java can write to its memory, which therefore must neither move nor be shared with the result of an op.
    lent: bool,
}

pub fn hold(tensor: Tensor) -> Handle {
    Handle::new(Mutex::new(Held { tensor, lent: false }))
}

fn lock(handle: &Handle) -> Result<MutexGuard<'_, Held>> {
    Ok(handle.get::<Mutex<Held>>()?.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn tensor(handle: Handle) -> Result<Tensor> {
    Ok(lock(&handle)?.tensor.clone())
}

fn duplicate(tensor: &Tensor) -> Result<Tensor> {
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

/// Reads what Java's `Arguments` wrote: for each argument a tag, a count and that many words.
#[derive(Default)]
struct Decoder {
    lent: Vec<Buffer>,
}

impl Decoder {
    fn tensor(&mut self, handle: Handle) -> Result<Tensor> {
        let held = lock(&handle)?;
        if held.lent {
            self.lent.push(held.tensor.buffer()?.clone());
        }
        Ok(held.tensor.clone())
    }

    fn arguments(&mut self, mut words: &[i64]) -> Result<Vec<Arg>> {
        let mut arguments = Vec::new();
        while let [tag, count, rest @ ..] = words {
            let body;
            (body, words) = rest.split_at(*count as usize);
            arguments.push(match (*tag as u8, body) {
                (b'-', []) => Arg::None,
                (b't', &[word]) => Arg::Tensor(self.tensor(Handle(word))?),
                (b'T', _) => Arg::Tensors(body.iter().map(|&word| self.tensor(Handle(word))).collect::<Result<_>>()?),
                (b'b', &[word]) => Arg::Scalar(Scalar::Bool(word != 0)),
                (b'i', &[word]) => Arg::Scalar(Scalar::Int(word)),
                (b'f', &[word]) => Arg::Scalar(Scalar::Float(f64::from_bits(word as u64))),
                (b'I', _) => Arg::Ints(body.to_vec()),
                (b's', _) => Arg::Text(body.iter().filter_map(|&word| char::from_u32(word as u32)).collect()),
                _ => return Err(Exception::argument("an argument of an unknown kind")),
            });
        }
        Ok(arguments)
    }

    fn detach(&self, result: Tensor) -> Result<Tensor> {
        let buffer = result.buffer()?;
        if self.lent.iter().any(|lent| lent.shares_memory(buffer)) { duplicate(&result) } else { Ok(result) }
    }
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

    fn call(env, name: JString<'j>, receiver: Handle, arguments: JLongArray<'j>) -> JLongArray<'j> {
        let mut decoder = Decoder::default();
        let (receiver, arguments) = (decoder.tensor(receiver)?, decoder.arguments(&longs(env, &arguments)?)?);
        let results = match tensorite_dispatch::call(&text(env, &name)?, &receiver, &arguments)? {
            Output::One(result) => vec![result],
            Output::Many(results) => results,
        };
        let results: Vec<_> = results.into_iter().map(|result| decoder.detach(result)).collect::<Result<_>>()?;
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
        crate::boundary::new_texts(env, &tensorite_dispatch::OPS.iter().map(|op| op.name).collect::<Vec<_>>())
    }
}
