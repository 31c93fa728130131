//! Tensors in files and in Java's streams.

use std::io::{self, BufWriter, Read, Write};

use jni::JNIEnv;
use jni::objects::{JByteArray, JObject, JString, JValue};
use jni::sys::jboolean;
use tensorite::Tensor;
use tensorite::io::TensorFile;
use tensorite_formats::{Entry, nd4j, npy};

use crate::boundary::{Exception, Handle, Result, text};
use crate::tensor::{hold, tensor};

const CHUNK: usize = 1 << 16;

/// An `InputStream` or `OutputStream`. What it throws stays pending, and reaches the caller as it is.
struct Stream<'a, 'j> {
    env: &'a mut JNIEnv<'j>,
    stream: JObject<'j>,
}

impl Stream<'_, '_> {
    fn attempt(
        &mut self,
        step: impl FnOnce(&mut JNIEnv<'_>, &JObject<'_>) -> jni::errors::Result<usize>,
    ) -> io::Result<usize> {
        if self.env.exception_check().unwrap_or(true) {
            return Err(io::Error::other("the stream has failed"));
        }
        self.env.with_local_frame(2, |env| step(env, &self.stream)).map_err(io::Error::other)
    }
}

impl Read for Stream<'_, '_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.attempt(|env, stream| {
            let wanted = JValue::Int(target.len().min(CHUNK) as i32);
            let chunk = env.call_method(stream, "readNBytes", "(I)[B", &[wanted])?.l()?;
            let chunk = env.convert_byte_array(JByteArray::from(chunk))?;
            target[..chunk.len()].copy_from_slice(&chunk);
            Ok(chunk.len())
        })
    }
}

impl Write for Stream<'_, '_> {
    fn write(&mut self, source: &[u8]) -> io::Result<usize> {
        let source = &source[..source.len().min(CHUNK)];
        self.attempt(|env, stream| {
            let chunk = env.byte_array_from_slice(source)?;
            env.call_method(stream, "write", "([B)V", &[(&chunk).into()]).map(|_| source.len())
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|env, stream| env.call_method(stream, "flush", "()V", &[]).map(|_| 0)).map(|_| ())
    }
}

fn entry(handle: Handle) -> Result<Entry> {
    let tensor = tensor(handle)?;
    Ok(Entry::new("", tensor.shape().to_vec(), tensor.into_buffer()?)?)
}

fn load(entry: &Entry) -> Result<Handle> {
    Ok(hold(Tensor::from_buffer(entry.load().map_err(Exception::unreadable)?, entry.shape())?))
}

natives! {
    fn readNd4j(env, stream: JObject<'j>, record: jboolean) -> Handle {
        let read = if record == 0 { nd4j::read_stream } else { nd4j::read_record };
        load(&read(&mut Stream { env, stream }).map_err(Exception::unreadable)?)
    }

    fn readNpy(env, bytes: JByteArray<'j>) -> Handle {
        load(&npy::read_bytes(&env.convert_byte_array(bytes)?).map_err(Exception::unreadable)?)
    }

    fn writeStream(env, handle: Handle, stream: JObject<'j>, layout: u16) -> () {
        let (entry, mut out) = (entry(handle)?, BufWriter::new(Stream { env, stream }));
        match layout as u8 {
            b'c' => nd4j::write(&mut out, &entry, &|_| ())?,
            b'f' => nd4j::write_column_major(&mut out, &entry)?,
            b'n' => npy::write(&mut out, &entry, &|_| ())?,
            _ => nd4j::write_record(&mut out, &entry, &|_| ())?,
        }
        Ok(out.flush().map_err(tensorite_formats::Error::from)?)
    }

    fn loadTensor(env, path: JString<'j>, name: JString<'j>) -> Handle {
        let path = text(env, &path)?;
        let loaded = if name.is_null() {
            Tensor::load(path)
        } else {
            let name = text(env, &name)?;
            TensorFile::open(path).and_then(|file| file.get(&name)?.load())
        };
        Ok(hold(loaded.map_err(Exception::unreadable)?))
    }

    fn saveTensor(env, handle: Handle, path: JString<'j>) -> () {
        Ok(tensor(handle)?.save(text(env, &path)?)?)
    }
}
