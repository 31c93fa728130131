//! The GPU back end: compiles graphs to compute shaders, and runs them through wgpu or a page's WebGPU.
//!
//! A graph is cut into stages (`stages`). Those for the GPU are rewritten into a few kinds of kernel (`lower`), which
//! take in the elementwise ops after them (`fuse`) and become WGSL (`shader`). Another back end runs the other stages.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![deny(unsafe_code)]

mod adapter;
mod backend;
mod fuse;
mod lower;
mod operand;
mod plan;
#[cfg_attr(target_family = "wasm", path = "hosted.rs", allow(unsafe_code))]
#[cfg_attr(not(target_family = "wasm"), path = "native/mod.rs")]
mod platform;
mod resident;
mod shader;
mod stages;
mod support;
mod weights;

pub use adapter::GpuLimits;
pub use backend::GpuBackend;
pub use platform::Gpu;
