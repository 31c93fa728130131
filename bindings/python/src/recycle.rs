//! Copies of a large tensor, each in the memory of an earlier copy that its caller has let go of.
//!
//! `malloc` hands large blocks back to the system, and faulting them in again costs several times the copy.

use std::sync::{Arc, Mutex, Weak};

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tensorite::{Buffer, Result};

use crate::arrays::owned_view;
use crate::gate::lock;

const LARGE: usize = 128 << 10;

/// One tensor's spare memory. A loop holds one copy while it makes the next, so one spare is enough.
#[derive(Clone, Default)]
pub struct Spare(Arc<Mutex<Option<Buffer>>>);

/// A copy, which becomes the spare when it is dropped.
pub struct Lease {
    buffer: Buffer,
    home: Weak<Mutex<Option<Buffer>>>,
}

impl Spare {
    pub fn suits(buffer: &Buffer) -> bool {
        buffer.dtype().size().is_some() && buffer.as_bytes().len() >= LARGE
    }

    pub fn copy(&self, source: &Buffer) -> Result<Lease> {
        let spare = lock(&self.0).take().filter(|spare| (spare.dtype(), spare.len()) == (source.dtype(), source.len()));
        let mut buffer = spare.map_or_else(|| Buffer::zeros(source.dtype(), source.len()), Ok)?;
        buffer.as_bytes_mut()?.copy_from_slice(source.as_bytes());
        Ok(Lease { buffer, home: Arc::downgrade(&self.0) })
    }
}

impl Lease {
    pub fn into_array<'py>(self, py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
        owned_view(&self.buffer.clone(), PyTuple::new(py, shape)?, false, Box::new(self))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.home.upgrade().inspect(|home| *lock(home) = Some(self.buffer.clone()));
    }
}
