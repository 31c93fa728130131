//! What runs plans: wgpu, or in a browser the page's WebGPU.

use std::sync::Arc;

use tensorite_graph::{Array, Function, Result};
use tensorite_runtime::{Interrupts, Timing};

use crate::plan::Plan;

/// What an adapter allows, as far as plans depend on it.
#[derive(Clone, Copy, Debug)]
pub struct GpuLimits {
    /// The bytes of one tensor. A buffer can hold twice that.
    pub tensor_bytes: usize,
    /// The tensors that one shader can read and write.
    pub bindings: usize,
    /// The workgroups along one axis of a dispatch.
    pub workgroups: usize,
}

impl GpuLimits {
    /// From the limits of WebGPU that have these names.
    pub(crate) fn new(buffer_size: u64, storage_binding_size: u64, storage_buffers: u32, workgroups: u32) -> GpuLimits {
        GpuLimits {
            // Shaders count elements in 32 bits, and a byte can hold two.
            tensor_bytes: storage_binding_size.min(buffer_size / 2).min(1 << 29) as usize / 256 * 256,
            bindings: storage_buffers.min(16) as usize,
            workgroups: workgroups as usize,
        }
    }
}

/// The tensors and the surroundings of one run of a plan.
pub(crate) struct Submission<'a, Memory> {
    pub inputs: &'a mut dyn Iterator<Item = &'a Array>,
    pub outputs: &'a mut [Array],
    /// For each input and then each output, the memory that takes the place of its array.
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a page keeps nothing"))]
    pub kept: &'a [Option<&'a Memory>],
    pub interrupts: &'a Interrupts,
    pub function: &'a Function,
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a page has no profiles"))]
    pub timings: Option<&'a mut Vec<Timing>>,
}

/// One session's memory on a GPU.
pub(crate) trait Run: Send {
    /// A plan with its pipelines and its weights on the GPU.
    type Loaded: Send + Sync;

    /// Holds one tensor between runs.
    type Memory: Send;

    /// Whether there is such memory.
    const KEEPS: bool;

    fn new(gpu: Arc<crate::Gpu>) -> Self;

    /// `function` is where the plan's steps come from, for errors.
    fn load(gpu: &Arc<crate::Gpu>, plan: Plan, function: &Function) -> Result<Self::Loaded>;

    fn bytes(&self) -> usize;

    /// Makes what `plan` needs, unless that is there.
    fn reserve(&mut self, plan: &Arc<Self::Loaded>) -> Result<()>;

    /// Sends one command buffer, and waits for its results.
    fn run(&mut self, plan: &Arc<Self::Loaded>, submission: Submission<'_, Self::Memory>) -> Result<()>;

    fn allocate(&self, len: usize) -> Result<Self::Memory>;

    fn write(&self, memory: &Self::Memory, bytes: &[u8]) -> Result<()>;

    fn read(&mut self, memory: &Self::Memory, bytes: &mut [u8], interrupts: &Interrupts) -> Result<()>;
}
