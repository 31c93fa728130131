//! The engine's errors as Python's exceptions.

use pyo3::exceptions::{PyMemoryError, PyNotImplementedError, PyOSError, PyValueError};
use pyo3::prelude::*;
use tensorite::{Error, ErrorKind};

pub trait OrRaise<T> {
    /// Raises the exception that suits the error's kind.
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let error: Error = error.into();
            let raise: fn(String) -> PyErr = match error.kind() {
                ErrorKind::Io => PyOSError::new_err,
                ErrorKind::Limit => PyMemoryError::new_err,
                ErrorKind::Unsupported => PyNotImplementedError::new_err,
                _ => PyValueError::new_err,
            };
            raise(error.to_string())
        })
    }
}
