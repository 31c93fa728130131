//! What every call goes through: null checks, the catching of panics, and the error reporter.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tensorite::{Error, ErrorKind, Result};

/// `TfLiteStatus`. Callbacks may give any number, so this is not an enum.
pub type Status = c_int;
pub const OK: Status = 0;
pub const ERROR: Status = 1;
pub const APPLICATION_ERROR: Status = 3;
const CANCELLED: Status = 8;

/// A function of user data, a format and a `va_list`. Only C calls it.
pub type ReporterCallback = Option<unsafe extern "C" fn()>;

unsafe extern "C" {
    fn tensorite_call_reporter(callback: ReporterCallback, user_data: *mut c_void, format: *const c_char, ...);
}

/// A pointer that belongs to the caller, who gets it back in callbacks.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct UserData(pub *mut c_void);

// SAFETY: it is never read through here, and goes back only on the thread of the caller's own call.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

/// Where messages go: a callback, or else the standard error stream.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Reporter {
    pub callback: ReporterCallback,
    pub user_data: UserData,
}

impl Reporter {
    pub fn report(self, message: impl Display) {
        if self.callback.is_none() {
            // A closed stream must not take the program down.
            return drop(writeln!(std::io::stderr(), "tensorite: {message}"));
        }
        // The text goes in the format itself, because some reporters (go-tflite's) mishandle the arguments.
        let format = c_string(&message.to_string().replace('%', "%%"));
        // SAFETY: the callback is a reporter, and the format asks for no arguments.
        unsafe { tensorite_call_reporter(self.callback, self.user_data.0, format.as_ptr()) };
    }

    /// Runs the body of the API function `name`, and reports an error or a panic.
    pub fn guard<T>(self, name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Error::invalid(format_args!("a bug in Tensorite: {}", cause.unwrap_or("unknown"))))
        });
        outcome.inspect_err(|error| self.report(format_args!("{name}: {error}")))
    }
}

/// Something that C holds by pointer.
pub trait Handle {
    /// What messages call it.
    const NAME: &'static str;

    fn reporter(&self) -> Reporter {
        Reporter::default()
    }
}

impl<H: Handle> Handle for &H {
    const NAME: &'static str = H::NAME;

    fn reporter(&self) -> Reporter {
        H::reporter(self)
    }
}

impl<H: Handle> Handle for &mut H {
    const NAME: &'static str = H::NAME;

    fn reporter(&self) -> Reporter {
        H::reporter(self)
    }
}

/// Runs the body of the API function `name` on its handle. Any error has been reported when this returns.
pub fn call<H: Handle, T>(name: &str, handle: Option<H>, body: impl FnOnce(H) -> Result<T>) -> Result<T> {
    let reporter = handle.as_ref().map(H::reporter).unwrap_or_default();
    reporter.guard(name, || body(required(handle, H::NAME)?))
}

/// [`call`] for a function that returns a status.
pub fn status<H: Handle>(name: &str, handle: Option<H>, body: impl FnOnce(H) -> Result<()>) -> Status {
    match call(name, handle, body) {
        Ok(()) => OK,
        Err(error) if error.kind() == ErrorKind::Cancelled => CANCELLED,
        Err(_) => ERROR,
    }
}

/// [`call`] for a function that changes its handle and cannot fail otherwise.
pub fn update<H: Handle>(name: &str, handle: Option<H>, change: impl FnOnce(H)) -> Status {
    status(name, handle, |handle| {
        change(handle);
        Ok(())
    })
}

/// Drops a handle. Null is allowed, as with `free`.
pub fn delete<T>(name: &str, handle: Option<T>) {
    let _ = Reporter::default().guard(name, || {
        drop(handle);
        Ok(())
    });
}

pub fn required<T>(argument: Option<T>, what: &str) -> Result<T> {
    argument.ok_or_else(|| Error::invalid(format_args!("the {what} is null")))
}

/// The item at an index from C.
pub fn nth<'a, T>(items: &'a [T], index: c_int, what: &str) -> Result<&'a T> {
    let item = usize::try_from(index).ok().and_then(|index| items.get(index));
    item.ok_or_else(|| Error::invalid(format_args!("there is no {what} {index}; the count is {}", items.len())))
}

/// A size or a count for C.
pub fn int(size: usize) -> Result<c_int> {
    size.try_into().map_err(|_| Error::new(ErrorKind::Limit, format_args!("{size} does not fit the C API's int")))
}

/// An array that C passes as a pointer and a count.
///
/// # Safety
/// Unless it is null, `data` must point to `count` items that last for `'a`.
pub unsafe fn items<'a, T>(data: *const T, count: impl TryInto<usize> + Display + Copy, what: &str) -> Result<&'a [T]> {
    let size = count.try_into().ok().filter(|&size| std::alloc::Layout::array::<T>(size).is_ok());
    match size.ok_or_else(|| Error::invalid(format_args!("the {what} cannot have a size of {count}")))? {
        0 => Ok(&[]),
        _ if data.is_null() => required(None, what),
        // SAFETY: by this function's contract.
        size => Ok(unsafe { std::slice::from_raw_parts(data, size) }),
    }
}

/// A string from C: null, or ended by a zero.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self, what: &str) -> Result<&CStr> {
        // SAFETY: by the invariant of the type.
        required((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }), what)
    }
}

/// A string for C, which cannot hold a zero.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let literal = Reporter::default().guard::<()>("F", || panic!("fixed"));
        let formatted = Reporter::default().guard::<()>("F", || panic!("number {}", std::hint::black_box(7)));
        assert_eq!(literal.unwrap_err().to_string(), "a bug in Tensorite: fixed");
        assert_eq!(formatted.unwrap_err().to_string(), "a bug in Tensorite: number 7");
    }
}
