//! `tensorite._native`: what the Python package cannot do in Python. Its stub, `_native.pyi`, lists the surface.

mod arrays;
mod dlpack;
mod error;
mod exit;
mod gate;
mod handle;
mod interrupt;
mod lite;
mod model;
mod tensors;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        dlpack::relabel,
        gate::{after_fork_in_child, after_fork_in_parent, before_fork},
        handle::Handle,
        interrupt::forget_main_thread,
        lite::BaseInterpreter,
        model::{Loaded, Runner},
        tensors::{einsum, eye, fill, linspace, load, memory, operations, random, range, save},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
