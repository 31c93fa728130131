//! Java's `StridedArray`: views of memory that Java owns, as operands and as targets.
//!
//! An array crosses as words: its type, where its first element is, its shape and its strides, none negative.
//! Small ones lie in a `byte[]`. Those are copied in, and pinned only to be written, so no long op holds up the collector.

use std::ptr::NonNull;

use jni::JNIEnv;
use jni::objects::{JByteArray, JLongArray, JObject, JObjectArray};
use smallvec::SmallVec;
use tensorite::array::{Array, Binary, Source, Unary};
use tensorite::{Buffer, DType, Scalar, Tensor};

use crate::arguments::{Decoder, entries, op_at};
use crate::boundary::{Exception, Handle, Result, dtype, longs, new_texts};
use crate::memory::{Allocation, Pinned};
use crate::tensor::{duplicate, hold, tensor};

/// The most bytes of an array on Java's heap; `Storage.HEAP_BYTES`.
const HEAP_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
enum Function {
    Copy,
    CopyWhere,
    Unary(Unary),
    Binary(Binary),
}

macro_rules! functions {
    ($($kind:ident: $($name:ident)*;)*) => {
        /// Java finds each function's place by its name, once.
        const FUNCTIONS: &[(&str, Function)] = &[
            ("Copy", Function::Copy),
            ("CopyWhere", Function::CopyWhere),
            $($((stringify!($name), Function::$kind($kind::$name)),)*)*
        ];
    };
}

functions! {
    Unary: Abs Neg Sign Square Sqrt Rsqrt Reciprocal Floor Ceil Round Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh
        Cosh Tanh Asinh Acosh Atanh Erf Sigmoid Softplus Elu IsNan IsInf IsFinite;
    Binary: Add Sub Mul Div FloorDiv FloorMod Rem Pow Max Min SquaredDifference Atan2 Prelu And Or Xor Equal NotEqual Less
        LessEqual;
}

/// What the words of an array say.
pub struct View {
    dtype: DType,
    /// An address, or a byte's index in a Java array.
    at: i64,
    bytes: usize,
    shape: SmallVec<[usize; 4]>,
    strides: SmallVec<[isize; 4]>,
}

impl View {
    pub fn parse(words: &[i64]) -> Result<View> {
        let [kind, at, ref axes @ ..] = *words else { return Err(Exception::argument("an array without a type")) };
        let (dtype, (shape, strides)) = (dtype(kind as i32)?, axes.split_at(axes.len() / 2));
        let reach = shape.iter().zip(strides).map(|(size, stride)| (size - 1) * stride).sum::<i64>() + 1;
        let bytes = if shape.contains(&0) { 0 } else { reach as usize * dtype.bits() / 8 };
        let (shape, strides) =
            shape.iter().zip(strides).map(|(&size, &stride)| (size as usize, stride as isize)).unzip();
        Ok(View { dtype, at, bytes, shape, strides })
    }

    /// The memory that starts at `start`, which Java has checked and keeps alive during the call.
    fn borrow(&self, start: *mut u8) -> Result<Buffer> {
        Ok(match NonNull::new(start).filter(|_| self.bytes > 0) {
            // SAFETY: as above. No other operand overlaps a target; what other threads do to it is the program's race.
            Some(start) => unsafe { Buffer::from_raw_parts(self.dtype, start, self.bytes, ()) },
            None => Buffer::zeros(self.dtype, 0),
        }?)
    }

    fn over(&self, buffer: Buffer) -> Result<Array> {
        Ok(Array::from_buffer(buffer, &self.shape, &self.strides, 0)?)
    }

    /// The array to read, and its memory if that is Java's own.
    pub fn read(&self, env: &JNIEnv<'_>, heap: &JByteArray<'_>) -> Result<(Array, Option<Buffer>)> {
        if heap.is_null() {
            let lent = self.borrow(self.at as *mut u8)?;
            return Ok((self.over(lent.clone())?, Some(lent)));
        }
        let mut copy = Buffer::for_overwrite(self.dtype, self.bytes * 8 / self.dtype.bits())?;
        if self.bytes > 0 {
            env.get_byte_array_region(heap, self.at as i32, bytemuck::cast_slice_mut(copy.as_bytes_mut()?))?;
        }
        Ok((self.over(copy)?, None))
    }

    fn overlaps(&self, other: &View) -> bool {
        self.at < other.at + other.bytes as i64 && other.at < self.at + self.bytes as i64
    }
}

enum Operand {
    Target,
    Array(Array),
    Number(Scalar),
}

/// Gives Java some results: for each its type, rank, block, address and shape, and its elements if it has no block.
fn hand_over<'j>(env: &JNIEnv<'j>, results: &[Tensor], padding: i32) -> Result<JByteArray<'j>> {
    let mut bytes = vec![0; padding as usize];
    let owned = |result: &Tensor| match result.buffer()? {
        buffer if buffer.dtype().size().is_none() => {
            Err(Exception::argument(format!("an array cannot hold {}", buffer.dtype())))
        }
        buffer if buffer.as_bytes().len() <= HEAP_BYTES || buffer.is_unique() => Ok(None),
        _ => duplicate(result).map(Some),
    };
    let copies = results.iter().map(owned).collect::<Result<SmallVec<[_; 3]>>>()?;
    for (result, copy) in results.iter().zip(&copies) {
        let buffer = copy.as_ref().unwrap_or(result).buffer()?;
        let small = buffer.as_bytes().len() <= HEAP_BYTES;
        let block = if small { Handle(0) } else { Allocation::of(buffer) };
        let head = [result.dtype().tflite_type().into(), result.rank() as i64, block.0, buffer.as_ptr() as i64];
        bytes.extend(head.into_iter().chain(result.shape().iter().map(|&size| size as i64)).flat_map(i64::to_le_bytes));
        if small {
            bytes.extend_from_slice(buffer.as_bytes());
            bytes.resize(bytes.len() + buffer.as_bytes().len().wrapping_neg() % 8, 0);
        }
    }
    Ok(env.byte_array_from_slice(&bytes)?)
}

natives! {
    fn functionNames(env) -> JObjectArray<'j> {
        new_texts(env, &FUNCTIONS.iter().map(|function| function.0).collect::<Vec<_>>())
    }

    fn arrayPadding(env, probe: JObject<'j>) -> i32 {
        Ok((Pinned::new(env, &probe, 0, 0)?.start.addr().wrapping_neg() % 8) as i32)
    }

    fn compute(
        env,
        function: i32,
        encoded: JLongArray<'j>,
        count: i32,
        heap: JObject<'j>,
        first: JByteArray<'j>,
        second: JByteArray<'j>,
    ) -> () {
        let mut words = SmallVec::<[i64; 64]>::from_elem(0, count as usize);
        env.get_long_array_region(&encoded, 0, &mut words)?;
        let mut entries = entries(&words);
        let target = View::parse(entries.next().unwrap_or_default().1)?;
        let mut operands = [Operand::Target, Operand::Target];
        for ((operand, (tag, body)), own_heap) in operands.iter_mut().zip(entries).zip([&first, &second]) {
            *operand = match (tag, body) {
                (b'-', _) => Operand::Target,
                (b'i', &[word]) => Operand::Number(Scalar::Int(word)),
                (b'f', &[word]) => Operand::Number(Scalar::Float(f64::from_bits(word as u64))),
                _ => {
                    let view = View::parse(body)?;
                    let (array, lent) = view.read(env, own_heap)?;
                    let overlaps = lent.is_some() && heap.is_null() && view.overlaps(&target);
                    Operand::Array(if overlaps { array.copy(Default::default())? } else { array })
                }
            };
        }
        let mut pinned = Pinned::new(env, &heap, target.at, target.bytes)?;
        let target = target.over(target.borrow(pinned.start)?)?;
        let [a, b] = operands.each_ref().map(|operand| match operand {
            Operand::Target => Source::Array(&target),
            Operand::Array(array) => Source::Array(array),
            Operand::Number(number) => Source::Number(*number),
        });
        match FUNCTIONS[function as usize].1 {
            Function::Copy => target.assign(a),
            Function::CopyWhere => target.assign_where(a, b),
            // The last bit of an exponential shows in the four decimals that ND4J prints.
            Function::Unary(Unary::Exp) => target.assign_unary_wide(Unary::Exp, a),
            Function::Unary(function) => target.assign_unary(function, a),
            Function::Binary(function) => target.assign_binary(function, a, b),
        }?;
        pinned.release(0);
        Ok(())
    }

    fn callOnArrays(env, op: i32, words: JLongArray<'j>, heaps: JObjectArray<'j>, padding: i32) -> JByteArray<'j> {
        let (op, words, mut decoder) = (op_at(op)?, longs(env, &words)?, Decoder::new(heaps));
        let mut entries = entries(&words);
        let receiver = decoder.array(env, entries.next().unwrap_or_default().1)?;
        let arguments = decoder.arguments(env, entries)?;
        let results = decoder.detach_all(op.call_on_array(&receiver, arguments)?)?;
        drop(receiver);
        hand_over(env, &results, padding)
    }

    fn arrayOfTensor(env, handle: Handle, padding: i32) -> JByteArray<'j> {
        hand_over(env, &[tensor(handle)?], padding)
    }

    fn tensorOfArray(env, words: JLongArray<'j>, heaps: JObjectArray<'j>) -> Handle {
        let (words, mut decoder) = (longs(env, &words)?, Decoder::new(heaps));
        let tensor = decoder.array(env, entries(&words).next().unwrap_or_default().1)?.to_tensor()?;
        Ok(hold(decoder.detach(tensor)?))
    }
}
