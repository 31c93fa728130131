//! Reads what Java's `Arguments` wrote: for each argument a tag, a count and that many words.

use jni::JNIEnv;
use jni::objects::{JByteArray, JObjectArray};
use tensorite::array::Array;
use tensorite::{Buffer, Scalar, Tensor};
use tensorite_dispatch::{Arg, Op, Output};

use crate::boundary::{Exception, Handle, Result};
use crate::strided::View;
use crate::tensor::{duplicate, lock};

/// The op at a place of the table.
pub fn op_at(place: i32) -> Result<&'static Op> {
    tensorite_dispatch::all().nth(place as usize).ok_or_else(|| Exception::argument(format!("there is no op {place}")))
}

/// The tag and the body of each argument.
pub fn entries(mut words: &[i64]) -> impl Iterator<Item = (u8, &[i64])> {
    std::iter::from_fn(move || {
        let ([tag, count], rest) = words.split_first_chunk()?;
        let body;
        (body, words) = rest.split_at(*count as usize);
        Some((*tag as u8, body))
    })
}

#[derive(Default)]
pub struct Decoder<'j> {
    /// The memory that Java can write, which no result may share.
    lent: Vec<Buffer>,
    /// For each strided array in turn, the `byte[]` that holds it, or null.
    heaps: JObjectArray<'j>,
    arrays: i32,
}

impl<'j> Decoder<'j> {
    pub fn new(heaps: JObjectArray<'j>) -> Decoder<'j> {
        Decoder { heaps, ..Decoder::default() }
    }

    pub fn tensor(&mut self, handle: Handle) -> Result<Tensor> {
        let held = lock(&handle)?;
        if held.lent {
            self.lent.push(held.tensor.buffer()?.clone());
        }
        Ok(held.tensor.clone())
    }

    pub fn array(&mut self, env: &mut JNIEnv<'_>, body: &[i64]) -> Result<Array> {
        let heap = JByteArray::from(env.get_object_array_element(&self.heaps, self.arrays)?);
        let (array, lent) = View::parse(body)?.read(env, &heap)?;
        self.lent.extend(lent);
        self.arrays += 1;
        Ok(array)
    }

    pub fn arguments<'a>(
        &mut self,
        env: &mut JNIEnv<'_>,
        entries: impl Iterator<Item = (u8, &'a [i64])>,
    ) -> Result<Vec<Arg>> {
        let argument = |(tag, body): (u8, &[i64])| {
            Ok(match (tag, body) {
                (b'-', []) => Arg::None,
                (b'a', _) => Arg::Tensor(self.array(env, body)?.to_tensor()?),
                (b't', &[word]) => Arg::Tensor(self.tensor(Handle(word))?),
                (b'T', _) => Arg::Tensors(body.iter().map(|&word| self.tensor(Handle(word))).collect::<Result<_>>()?),
                (b'b', &[word]) => Arg::Scalar(Scalar::Bool(word != 0)),
                (b'i', &[word]) => Arg::Scalar(Scalar::Int(word)),
                (b'f', &[word]) => Arg::Scalar(Scalar::Float(f64::from_bits(word as u64))),
                (b'I', _) => Arg::Ints(body.to_vec()),
                (b's', _) => Arg::Text(body.iter().filter_map(|&word| char::from_u32(word as u32)).collect()),
                _ => return Err(Exception::argument("an argument of an unknown kind")),
            })
        };
        entries.map(argument).collect()
    }

    pub fn detach(&self, result: Tensor) -> Result<Tensor> {
        let buffer = result.buffer()?;
        if self.lent.iter().any(|lent| lent.shares_memory(buffer)) { duplicate(&result) } else { Ok(result) }
    }

    pub fn detach_all(&self, output: Output) -> Result<Vec<Tensor>> {
        match output {
            Output::One(result) => Ok(vec![self.detach(result)?]),
            Output::Many(results) => results.into_iter().map(|result| self.detach(result)).collect(),
        }
    }
}
