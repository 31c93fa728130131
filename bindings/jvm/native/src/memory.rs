//! Blocks of memory, and conversion between them and Java's arrays.

use std::ptr::null_mut;

use jni::JNIEnv;
use jni::objects::{JByteArray, JByteBuffer, JObject, JObjectArray};
use jni::sys::{JNI_ABORT, jboolean};
use tensorite::{Buffer, ByteOrder, DType, Strings};
use tensorite_buffer::{KeepAlive, cast_bytes_as_java};

use crate::boundary::{Exception, Handle, Result, dtype, size};

/// Memory that stays where it is for as long as Java holds it.
pub struct Allocation {
    _memory: KeepAlive,
    address: usize,
    bytes: usize,
}

impl Allocation {
    /// The buffer must be unique.
    pub fn of(buffer: &Buffer) -> Handle {
        let (address, bytes) = (buffer.as_ptr() as usize, buffer.as_bytes().len());
        Handle::new(Allocation { _memory: buffer.keep_alive(), address, bytes })
    }
}

/// Bytes in a Java array, held in place, or at an address if there is no array.
pub struct Pinned<'a> {
    env: *mut jni::sys::JNIEnv,
    array: &'a JObject<'a>,
    base: *mut u8,
    pub start: *mut u8,
    len: usize,
}

impl<'a> Pinned<'a> {
    /// Until it is dropped, the only JNI calls may be those that pin other arrays.
    pub fn new(env: &JNIEnv<'_>, array: &'a JObject<'a>, at: i64, len: usize) -> Result<Pinned<'a>> {
        let (env, mut base) = (env.get_raw(), null_mut::<u8>());
        if !array.is_null() {
            // SAFETY: `env` is this thread's, its table is complete, and Java passes only primitive arrays.
            base = unsafe { (**env).GetPrimitiveArrayCritical.unwrap()(env, array.as_raw(), null_mut()).cast() };
            if base.is_null() {
                return Err(Exception::argument("the JVM could not lend the array"));
            }
        }
        let start = if base.is_null() { at as *mut u8 } else { base.wrapping_add(at as usize) };
        Ok(Pinned { env, array, base, start, len })
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: Java has checked the range, and keeps its memory alive.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    fn overlaps(&self, other: &Pinned<'_>) -> bool {
        self.start < other.start.wrapping_add(other.len) && other.start < self.start.wrapping_add(self.len)
    }

    /// Only a target's array is written back, should the JVM have lent a copy.
    pub fn release(&mut self, mode: i32) {
        let base = std::mem::replace(&mut self.base, null_mut());
        if !base.is_null() {
            // SAFETY: `base` came from pinning this array, and is released once.
            unsafe {
                (**self.env).ReleasePrimitiveArrayCritical.unwrap()(self.env, self.array.as_raw(), base.cast(), mode)
            }
        }
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        self.release(JNI_ABORT);
    }
}

fn order(big_endian: jboolean) -> ByteOrder {
    if big_endian == 0 { ByteOrder::Little } else { ByteOrder::Big }
}

/// The buffer of these UTF-8 strings.
pub fn strings(env: &mut JNIEnv<'_>, values: &JObjectArray<'_>) -> Result<Buffer> {
    let mut strings = Vec::new();
    for index in 0..env.get_array_length(values)? {
        let bytes = JByteArray::from(env.get_object_array_element(values, index)?);
        strings.push(env.convert_byte_array(&bytes)?);
        env.delete_local_ref(bytes)?;
    }
    Ok(Buffer::from_strings(strings)?)
}

natives! {
    fn allocate(_env, kind: i32, length: i64, zeroed: jboolean) -> Handle {
        let make = if zeroed == 0 { Buffer::for_overwrite } else { Buffer::zeros };
        Ok(Allocation::of(&make(dtype(kind)?, size(length)?)?))
    }

    fn blockAddress(_env, block: Handle) -> i64 {
        Ok(block.get::<Allocation>()?.address as i64)
    }

    fn blockBytes(_env, block: Handle) -> i64 {
        Ok(block.get::<Allocation>()?.bytes as i64)
    }

    fn directAddress(env, buffer: JByteBuffer<'j>) -> i64 {
        Ok(env.get_direct_buffer_address(&buffer)? as i64)
    }

    fn directBuffer(env, address: i64, bytes: i32) -> JByteBuffer<'j> {
        // SAFETY: Java keeps the memory alive for as long as it uses the buffer.
        Ok(unsafe { env.new_direct_byte_buffer(address as *mut u8, bytes as usize) }?)
    }

    fn convert(
        env,
        from: i32,
        from_array: JObject<'j>,
        from_at: i64,
        from_big_endian: jboolean,
        to: i32,
        to_array: JObject<'j>,
        to_at: i64,
        to_big_endian: jboolean,
        count: i64,
    ) -> () {
        let (from, to, count) = (dtype(from)?, dtype(to)?, size(count)?);
        let bytes = |dtype: DType| dtype.byte_len(count).ok_or(tensorite::BufferError::CannotCast { from, to });
        let (from_bytes, to_bytes) = (bytes(from)?, bytes(to)?);
        if count == 0 {
            return Ok(());
        }
        let source = Pinned::new(env, &from_array, from_at, from_bytes)?;
        let mut target = Pinned::new(env, &to_array, to_at, to_bytes)?;
        let staged = from_big_endian != 0 || source.overlaps(&target);
        let copy = staged.then(|| Buffer::from_bytes(from, source.bytes(), order(from_big_endian))).transpose()?;
        // SAFETY: Java has checked that the range is writable, and a source that overlaps it was copied.
        let written = unsafe { std::slice::from_raw_parts_mut(target.start, target.len) };
        cast_bytes_as_java(from, copy.as_ref().map_or_else(|| source.bytes(), Buffer::as_bytes), to, written, count)?;
        order(to_big_endian).swap(to, written);
        target.release(0);
        Ok(())
    }

    fn decodeStrings(env, address: i64, bytes: i64) -> JObjectArray<'j> {
        let no_array = JObject::null();
        let source = Pinned::new(env, &no_array, address, size(bytes)?)?;
        let texts: Vec<_> = Strings::parse(source.bytes())?.map(String::from_utf8_lossy).collect();
        crate::boundary::new_texts(env, &texts)
    }
}
