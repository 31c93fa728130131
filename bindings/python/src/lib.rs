//! `tensorite._native`: what the Python package cannot do in Python. Its stub, `_native.pyi`, lists the surface.

mod arrays;
#[cfg(feature = "chat")]
mod chat;
mod compiled;
mod dlpack;
mod error;
mod exit;
mod gate;
mod handle;
mod interrupt;
mod lite;
mod media;
mod model;
mod recycle;
mod tensors;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[cfg(feature = "chat")]
    #[pymodule_export]
    use crate::chat::{BaseConversation, BaseLanguageModel};
    #[pymodule_export]
    use crate::{
        compiled::{Compiled, blank_bytes},
        dlpack::relabel,
        gate::{after_fork_in_child, after_fork_in_parent, before_fork},
        handle::Handle,
        interrupt::forget_main_thread,
        lite::BaseInterpreter,
        media::{BasePicture, BaseSound, Ports, Reading},
        model::{Loaded, Runner},
        tensors::{contract, eye, fill, linspace, live_memory, operations, random, read_file, steps, write_file},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
