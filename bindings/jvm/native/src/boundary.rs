//! What every native method shares: handles, arrays, and turning errors and panics into exceptions.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jni::JNIEnv;
use jni::objects::{JLongArray, JObjectArray, JString};
use tensorite::{DType, ErrorKind};

/// A Java exception that is about to be thrown.
pub struct Exception {
    class: &'static str,
    message: String,
}

pub type Result<T> = std::result::Result<T, Exception>;

const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";
const ILLEGAL_STATE: &str = "java/lang/IllegalStateException";
const IO: &str = "java/io/IOException";

impl Exception {
    fn new(class: &'static str, message: impl ToString) -> Exception {
        Exception { class, message: message.to_string() }
    }

    pub fn argument(message: impl ToString) -> Exception {
        Exception::new(ILLEGAL_ARGUMENT, message)
    }

    /// For input that cannot be read, whatever the cause.
    pub fn unreadable(message: impl ToString) -> Exception {
        Exception::new(IO, message)
    }
}

impl From<tensorite::Error> for Exception {
    fn from(error: tensorite::Error) -> Exception {
        let class = match error.kind() {
            ErrorKind::Cancelled | ErrorKind::Disposed => ILLEGAL_STATE,
            ErrorKind::Io => IO,
            _ => ILLEGAL_ARGUMENT,
        };
        Exception::new(class, error)
    }
}

impl From<tensorite::BufferError> for Exception {
    fn from(error: tensorite::BufferError) -> Exception {
        Exception::argument(error)
    }
}

impl From<tensorite_formats::Error> for Exception {
    fn from(error: tensorite_formats::Error) -> Exception {
        Exception::new(if error.io_kind().is_some() { IO } else { ILLEGAL_ARGUMENT }, error)
    }
}

impl From<jni::errors::Error> for Exception {
    fn from(error: jni::errors::Error) -> Exception {
        Exception::new(ILLEGAL_STATE, error)
    }
}

/// Runs the body of a native method. After a failure, Java sees an exception and ignores the value.
pub fn guard<'j, T: Default>(env: &mut JNIEnv<'j>, body: impl FnOnce(&mut JNIEnv<'j>) -> Result<T>) -> T {
    let exception = match catch_unwind(AssertUnwindSafe(|| body(env))) {
        Ok(Ok(value)) => return value,
        Ok(Err(exception)) => exception,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Exception::new(ILLEGAL_STATE, format!("a bug in Tensorite: {}", text.unwrap_or("a panic")))
        }
    };
    // One that Java threw, from a stream or for want of memory, says more. If throwing fails, that too leaves one.
    if !env.exception_check().unwrap_or(true) {
        let _ = env.throw_new(exception.class, exception.message);
    }
    T::default()
}

/// Exports static methods of `org.tensorite.Native`, each under [`guard`].
macro_rules! natives {
    ($(fn $name:ident($env:ident $(, $argument:ident: $kind:ty)* $(,)?) -> $result:ty $body:block)*) => {$(
        #[unsafe(export_name = concat!("Java_org_tensorite_Native_", stringify!($name)))]
        #[allow(non_snake_case)]
        extern "system" fn $name<'j>(
            mut env: jni::JNIEnv<'j>,
            _: jni::objects::JClass<'j>,
            $($argument: $kind),*
        ) -> $result {
            crate::boundary::guard(&mut env, |$env| $body)
        }
    )*};
}

type Boxed = Box<dyn Any + Send + Sync>;

/// A Rust value that Java owns, as a `long`. It lives until Java passes it to `drop`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(pub i64);

impl Handle {
    pub fn new(value: impl Any + Send + Sync) -> Handle {
        Handle(Box::into_raw(Box::<Boxed>::new(Box::new(value))) as i64)
    }

    pub fn get<T: Any>(&self) -> Result<&T> {
        // SAFETY: Java passes only handles that it has not dropped, and drops none during a call that uses it.
        let value = unsafe { &*(self.0 as *const Boxed) };
        value.downcast_ref().ok_or_else(|| Exception::new(ILLEGAL_STATE, "a handle of the wrong kind"))
    }
}

natives! {
    fn drop(_env, handle: Handle) -> () {
        // SAFETY: Java drops each handle once, after its last use.
        let _dropped = unsafe { Box::from_raw(handle.0 as *mut Boxed) };
        Ok(())
    }
}

/// The type with this `TfLiteType` code, which is how types cross the boundary.
pub fn dtype(code: i32) -> Result<DType> {
    DType::from_tflite_type(code).ok_or_else(|| Exception::argument(format!("no type has the code {code}")))
}

pub fn size(value: i64) -> Result<usize> {
    value.try_into().map_err(|_| Exception::argument(format!("a size cannot be {value}")))
}

pub fn longs(env: &JNIEnv<'_>, array: &JLongArray<'_>) -> Result<Vec<i64>> {
    let mut values = vec![0; env.get_array_length(array)? as usize];
    env.get_long_array_region(array, 0, &mut values)?;
    Ok(values)
}

pub fn sizes(env: &JNIEnv<'_>, array: &JLongArray<'_>) -> Result<Vec<usize>> {
    longs(env, array)?.into_iter().map(size).collect()
}

pub fn text(env: &mut JNIEnv<'_>, string: &JString<'_>) -> Result<String> {
    Ok(env.get_string(string)?.into())
}

pub fn new_longs<'j>(env: &JNIEnv<'j>, values: &[i64]) -> Result<JLongArray<'j>> {
    let array = env.new_long_array(values.len().try_into().map_err(Exception::argument)?)?;
    env.set_long_array_region(&array, 0, values)?;
    Ok(array)
}

pub fn new_texts<'j>(env: &mut JNIEnv<'j>, texts: &[impl AsRef<str>]) -> Result<JObjectArray<'j>> {
    let count = texts.len().try_into().map_err(Exception::argument)?;
    let array = env.new_object_array(count, "java/lang/String", JString::default())?;
    for (index, text) in (0..).zip(texts) {
        let text = env.auto_local(env.new_string(text)?);
        env.set_object_array_element(&array, index, &text)?;
    }
    Ok(array)
}
